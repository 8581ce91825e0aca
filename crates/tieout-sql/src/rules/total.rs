//! Sums and averages that neither overflow nor depend on the order of rows.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::ScalarValue;
use datafusion::functions_aggregate::sum::sum_udaf;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Expr, Signature};
use tieout_model::Error;
use tieout_values::sum::Sum;
use tieout_values::{Number, Value};

use super::QUOTIENT_PLACES;
use super::convert::{ANYTHING, Cause, Convert};
use super::operand::Operand;
use crate::error::{Planned, carry, overflow};
use crate::types::{Digits, Family, build, name_of, unnamed};

/// The digits that DataFusion's `sum` adds to the type of its argument.
const HEADROOM: i32 = 10;

/// `sum`, `avg` and `mean`, as the SQL is first planned.
pub fn functions() -> impl Iterator<Item = Arc<AggregateUDF>> {
    let totals = [("sum", false), ("avg", true), ("mean", true)];
    totals.into_iter().map(|(name, mean)| Arc::new(Total { name, mean }.into()))
}

/// The function and the argument that work out a call of `function`, if it is one of [`functions`].
pub fn plan(function: &AggregateUDF, argument: Operand) -> Planned<(Arc<AggregateUDF>, Expr)> {
    let data_type = argument.data_type.clone();
    match Family::of(&data_type) {
        Family::Text => return Err(argument.not_a(Family::Number)),
        Family::Number | Family::Null => {}
        _ if matches!(data_type, DataType::Duration(_)) => {}
        _ => return Err(carry(Error::new(format!("{}() cannot add up {}", function.name(), name_of(&data_type))))),
    }
    Ok(match (function.name(), summand(&data_type)) {
        // DataFusion's own sum is far quicker, and cannot wrap around with this much room.
        ("sum", Some(digits)) => (sum_udaf(), Convert::new(digits.decimal(), Cause::Implied).of(argument.expr)),
        // The optimizer would split anything called `sum` into two rounds, and so round twice.
        ("sum", None) => (Arc::new(Total { name: "total", mean: false }.into()), argument.expr),
        _ => (Arc::new(function.clone()), argument.expr),
    })
}

/// The decimal in which exact numbers of a type are summed.
fn summand(data_type: &DataType) -> Option<Digits> {
    let Digits { whole, places } = Digits::of_type(data_type);
    let precision = if whole + places <= 24 { 38 } else { Digits::MAX } - HEADROOM;
    let exact = data_type.is_null() || data_type.is_integer() || data_type.is_decimal();
    (exact && whole + places <= precision - 4).then_some(Digits { whole: precision - places, places })
}

/// A sum or an average, worked out in numbers of any size. A float counts as its shortest decimal.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Total {
    name: &'static str,
    mean: bool,
}

impl AggregateUDFImpl for Total {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &ANYTHING
    }

    fn return_type(&self, types: &[DataType]) -> Planned<DataType> {
        let [data_type] = types else { return Err(carry(Error::new(format!("{}() takes one argument", self.name)))) };
        let digits = Digits::of_type(data_type);
        Ok(match (data_type, summand(data_type)) {
            (DataType::Duration(_), _) => data_type.clone(),
            _ if data_type.is_floating() => DataType::Float64,
            _ if self.mean => Digits { places: digits.places.max(QUOTIENT_PLACES), ..digits }.decimal(),
            (_, Some(summand)) => Digits { whole: summand.whole + HEADROOM, ..summand }.decimal(),
            (_, None) => Digits { whole: Digits::MAX, ..digits }.decimal(),
        })
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Planned<Vec<FieldRef>> {
        Ok(vec![Arc::new(Field::new(format!("{}[total]", args.name), DataType::Utf8, true))])
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Planned<Box<dyn Accumulator>> {
        let (to, distinct) = (args.return_type().clone(), args.is_distinct.then(BTreeMap::new));
        Ok(Box::new(Running { to, mean: self.mean, sum: Sum::default(), distinct }))
    }
}

#[derive(Debug)]
struct Running {
    to: DataType,
    mean: bool,
    sum: Sum,
    /// Under `DISTINCT`, how often each value has come, by the text of its own sum.
    distinct: Option<BTreeMap<String, i64>>,
}

impl Running {
    /// Adds `sum`, or takes it out if `sign` is -1.
    fn add(&mut self, sum: &Sum, sign: i64) {
        if let Some(distinct) = &mut self.distinct {
            let copies = distinct.entry(sum.to_string()).or_default();
            *copies += sign;
            // Only the first copy to come and the last to go count.
            if *copies != sign.max(0) {
                return;
            }
        }
        if sign < 0 { self.sum.remove(sum) } else { self.sum.merge(sum) }
    }

    fn add_all(&mut self, array: &ArrayRef, sign: i64) -> Planned<()> {
        let array = if let DataType::Duration(_) = self.to { &cast(array, &DataType::Int64)? } else { array };
        let field = unnamed(array.data_type());
        let at_once = if self.distinct.is_some() { 1 } else { array.len().max(1) };
        for start in (0..array.len()).step_by(at_once) {
            let mut sum = Sum::default();
            sum.add_array(&array.slice(start, at_once), &field);
            self.add(&sum, sign);
        }
        Ok(())
    }

    fn value(&self) -> Value<'static> {
        const DIGITS: NonZeroU64 = NonZeroU64::new(100).unwrap();
        match if self.mean { self.sum.mean(DIGITS) } else { self.sum.value() } {
            Value::Number(mean) if self.mean && !self.to.is_floating() => {
                Value::Number(rounded(&mean, Digits::of_type(&self.to).places))
            }
            value => value,
        }
    }
}

/// Rounded half away from zero, as quotients are.
fn rounded(number: &Number, places: i32) -> Number {
    (number + &Number::new(if number.is_negative() { -5 } else { 5 }, places + 1)).truncated(places)
}

impl Accumulator for Running {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Planned<()> {
        self.add_all(&values[0], 1)
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Planned<()> {
        self.add_all(&values[0], -1)
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    /// One sum a line: that of all values, or that of each distinct one.
    fn state(&mut self) -> Planned<Vec<ScalarValue>> {
        let each = self.distinct.as_ref().map(|distinct| distinct.keys().map(|sum| format!("{sum}\n")).collect());
        Ok(vec![ScalarValue::Utf8(Some(each.unwrap_or_else(|| self.sum.to_string())))])
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Planned<()> {
        for line in states[0].as_string::<i32>().iter().flatten().flat_map(str::lines) {
            self.add(&Sum::parse(line).ok_or_else(|| carry(Error::internal("a partial sum does not read")))?, 1);
        }
        Ok(())
    }

    fn evaluate(&mut self) -> Planned<ScalarValue> {
        let stored = if let DataType::Duration(_) = self.to { &DataType::Int64 } else { &self.to };
        let total = build(std::iter::once(Some(self.value())), stored).map_err(|_| carry(overflow()))?;
        ScalarValue::try_from_array(&cast(&total, &self.to)?, 0)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.distinct.as_ref().map_or(0, |distinct| distinct.len() * 96)
    }
}
