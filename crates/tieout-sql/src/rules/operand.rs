//! Operands that must have one type, brought to it without loss.

use std::sync::Arc;

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::{DataFusionError, ScalarValue};
use datafusion::logical_expr::{Expr, cast, lit};
use tieout_model::Error;
use tieout_values::column::Mark;
use tieout_values::{Value, text};

use super::convert::{Cause, Convert};
use crate::column::Column;
use crate::error::{Planned, carry};
use crate::reading::Reading;
use crate::survey::Shape;
use crate::types::{Digits, Family, build, fits_int64, name_of};

/// An expression, with what is known about it.
pub struct Operand {
    pub expr: Expr,
    pub data_type: DataType,
    /// The column that it is, if it is just that.
    pub origin: Option<Arc<Column>>,
}

/// Why operands must have one type.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// They are tested for equality.
    Equality,
    /// They are put in order.
    Order,
    /// Any of them may be the result.
    Choice,
}

impl Operand {
    fn family(&self) -> Family {
        Family::of(&self.data_type)
    }

    fn written_text(&self) -> Option<&str> {
        if let Expr::Literal(constant, _) = &self.expr { constant.try_as_str()? } else { None }
    }

    /// How messages name it.
    fn name(&self) -> String {
        match (&self.origin, &self.expr) {
            (Some(column), _) => format!("the column `{}`", column.name),
            (None, Expr::Column(column)) => format!("the column `{}`", column.name),
            (None, Expr::Literal(constant, _)) => format!("`{constant}`"),
            (None, expr) => format!("`{}`", expr.human_display()),
        }
    }

    /// The error for an operand that is used as one of another `family`.
    pub fn not_a(&self, family: Family) -> DataFusionError {
        let error =
            Error::new(format!("{} is {}, but is used as {}", self.name(), name_of(&self.data_type), family.noun()));
        carry(
            error.help(match self.origin.as_deref() {
                Some(Column { masked: true, .. }) => "it is masked, so the query cannot use its values".to_owned(),
                Some(Column { spoiled: Some((_, word)), .. }) => {
                    format!("a word in it keeps it text; if that means NULL, say --read nulls={word}")
                }
                Some(column) if Mark::Undeclared.is_on(&column.stored) && self.family() == Family::Text => {
                    "some of its values are words or codes; say --read nulls=NA for a word that means NULL, or use CAST"
                        .to_owned()
                }
                _ => "say how to convert it with CAST".to_owned(),
            }),
        )
    }

    /// Refuses to order numbers or dates as the text that a word such as `NA` has made of them.
    pub fn check_order(&self) -> Planned<()> {
        match self.origin.as_ref().and_then(|column| column.spoiled.as_ref()) {
            Some(&(family @ (Family::Number | Family::Instant), _)) => Err(self.not_a(family)),
            _ => Ok(()),
        }
    }

    /// The expression cast to `to`. Text is read as its column spells it.
    pub fn cast(self, to: &DataType, cause: Cause) -> Expr {
        // The optimizer can see through its own cast, which it needs to do to turn a subquery into a join.
        if matches!(cause, Cause::Implied | Cause::Equality) && only_widens(&self.data_type, to) {
            return cast(self.expr, to.clone());
        }
        let column = self.origin.as_ref().filter(|_| self.family() == Family::Text);
        let reading = column.map_or_else(Reading::unsettled, |column| column.reading.clone());
        Convert { to: to.clone(), cause, reading }.of(self.expr)
    }

    /// The operand, where one of `family` is needed. Quoted text is read, and any other text is an error.
    pub fn expect(self, family: Family) -> Planned<Self> {
        let operand = self.read_as(family)?;
        if operand.family() == Family::Text { Err(operand.not_a(family)) } else { Ok(operand) }
    }

    /// Quoted text as the constant of `family` that it spells, in a type that holds it. Others stay as they are.
    fn read_as(self, family: Family) -> Planned<Self> {
        let Some(text) = self.written_text() else { return Ok(self) };
        let value = Reading::unsettled().read(text, family);
        let data_type = match &value {
            // As NULL, a word such as `NA` would quietly match nothing.
            Some(Value::Null) if !text.is_empty() => None,
            Some(Value::Float(_)) => Some(DataType::Float64),
            Some(Value::Time(_)) => Some(DataType::Time64(TimeUnit::Nanosecond)),
            value => value.as_ref().and_then(|value| Shape::of(value).data_type()),
        };
        let Some(array) = data_type.and_then(|data_type| build(std::iter::once(value), &data_type).ok()) else {
            return Err(carry(Error::new(format!("'{}' is not {}", text.escape_debug(), family.noun())).help(
                "write numbers as 1234.5 and dates as '2024-03-31', or compare as text with CAST(... AS TEXT)",
            )));
        };
        Ok(Self {
            expr: lit(ScalarValue::try_from_array(&array, 0)?),
            data_type: array.data_type().clone(),
            origin: None,
        })
    }
}

/// Whether both types are exact numbers, and `to` holds every value of `from`.
fn only_widens(from: &DataType, to: &DataType) -> bool {
    let room = Digits::of_type(to);
    let holds =
        (to.is_decimal() && room.or(Digits::of_type(from)) == room) || (*to == DataType::Int64 && fits_int64(from));
    holds && (from.is_integer() || from.is_decimal())
}

/// The operands in one type that holds them all. Those of kinds that tieout has no rule for are left as they are.
pub fn unify(mut operands: Vec<Operand>, purpose: Purpose) -> Planned<Vec<Expr>> {
    let families = || operands.iter().map(Operand::family);
    // A diff holds 1 and `yes` equal to true, so a condition does too.
    let truth = families().find(|&family| family == Family::Boolean && purpose == Purpose::Equality);
    let family = truth.or(families().find(|family| family.is_read()));
    let Some(family) = family.filter(|_| families().all(|family| family != Family::Other)) else {
        if purpose == Purpose::Order {
            operands.iter().try_for_each(Operand::check_order)?;
        }
        respell_uuids(&mut operands);
        return Ok(operands.into_iter().map(|operand| operand.expr).collect());
    };

    let operands = operands.into_iter().map(|operand| operand.read_as(family)).collect::<Planned<Vec<_>>>()?;
    let reads_as_truth =
        |operand: &Operand| truth.is_some() && matches!(operand.family(), Family::Text | Family::Number);
    let is_stranger =
        |operand: &&Operand| ![family, Family::Null].contains(&operand.family()) && !reads_as_truth(operand);
    if let Some(stranger) = operands.iter().find(is_stranger) {
        return Err(stranger.not_a(family));
    }
    let to = common_type(family, operands.iter().map(|operand| &operand.data_type).filter(|side| !side.is_null()));
    let cause = if purpose == Purpose::Equality { Cause::Equality } else { Cause::Implied };
    // A float that has been worked out may be -0.
    let is_ready = |operand: &Operand| operand.data_type == to && (!to.is_floating() || operand.origin.is_some());
    Ok(operands
        .into_iter()
        .map(|operand| if is_ready(&operand) { operand.expr } else { operand.cast(&to, cause) })
        .collect())
}

fn common_type<'a>(family: Family, mut types: impl Iterator<Item = &'a DataType> + Clone) -> DataType {
    let first = types.clone().next().cloned().unwrap_or(DataType::Null);
    match family {
        Family::Boolean => DataType::Boolean,
        _ if types.clone().all(|other| *other == first) => first,
        Family::Number if types.clone().any(DataType::is_floating) => DataType::Float64,
        Family::Number if types.clone().all(fits_int64) => DataType::Int64,
        Family::Number => types.map(Digits::of_type).fold(Digits::default(), Digits::or).decimal(),
        Family::Time => DataType::Time64(TimeUnit::Nanosecond),
        _ => {
            let unit =
                |side: &DataType| if let DataType::Timestamp(unit, _) = side { *unit } else { TimeUnit::Millisecond };
            let finest = types.clone().map(unit).max().unwrap_or(TimeUnit::Microsecond);
            let zone = types.find_map(|side| if let DataType::Timestamp(_, zone) = side { zone.clone() } else { None });
            DataType::Timestamp(finest, zone)
        }
    }
}

/// A column of UUIDs is text in one spelling, so quoted text beside it takes that spelling.
fn respell_uuids(operands: &mut [Operand]) {
    if operands.iter().flat_map(|operand| &operand.origin).any(|column| Mark::Uuid.is_on(&column.stored)) {
        for operand in operands {
            if let Some(uuid) = operand.written_text().and_then(text::uuid) {
                operand.expr = lit(Value::Uuid(uuid).to_string());
            }
        }
    }
}
