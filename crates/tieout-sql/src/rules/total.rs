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
use tieout_values::{Float, Number, Value, Width, cell, text};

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
        Ok(Box::new(Running { to, mean: self.mean, tally: Tally::default(), distinct }))
    }
}

/// What has been added up.
#[derive(Debug, Clone)]
struct Tally {
    sum: Number,
    /// How many values were finite, infinite, infinite below 0, and NaN.
    counts: [i64; 4],
}

impl Default for Tally {
    fn default() -> Self {
        Self { sum: 0.into(), counts: [0; 4] }
    }
}

impl Tally {
    fn of(value: &Value) -> Self {
        let mut tally = Self::default();
        match (value.as_decimal(), value) {
            (Some(number), _) => (tally.sum, tally.counts[0]) = (number.trimmed(), 1),
            (None, Value::Float(float)) if float.value().is_nan() => tally.counts[3] = 1,
            (None, Value::Float(float)) => tally.counts[if float.value() > 0.0 { 1 } else { 2 }] = 1,
            _ => {}
        }
        tally
    }

    /// Adds `other`, or takes it out if `sign` is -1.
    fn add(&mut self, other: &Self, sign: i64) {
        self.sum = if sign < 0 { &self.sum - &other.sum } else { &self.sum + &other.sum };
        self.counts.iter_mut().zip(other.counts).for_each(|(count, theirs)| *count += sign * theirs);
    }

    fn to_text(&self) -> String {
        self.counts.iter().fold(self.sum.to_string(), |text, count| format!("{text} {count}"))
    }

    fn from_text(text: &str) -> Option<Self> {
        let (sum, counts) = text.split_once(' ')?;
        let counts: Vec<i64> = counts.split(' ').map(|count| count.parse().ok()).collect::<Option<_>>()?;
        Some(Self { sum: text::plain_number(sum)?, counts: counts.try_into().ok()? })
    }
}

#[derive(Debug)]
struct Running {
    to: DataType,
    mean: bool,
    tally: Tally,
    /// Under `DISTINCT`, how often each value has come, by the text of its own tally.
    distinct: Option<BTreeMap<String, i64>>,
}

impl Running {
    fn add(&mut self, tally: &Tally, sign: i64) {
        if let Some(distinct) = &mut self.distinct {
            let copies = distinct.entry(tally.to_text()).or_default();
            *copies += sign;
            // Only the first copy to come and the last to go count.
            if *copies != sign.max(0) {
                return;
            }
        }
        self.tally.add(tally, sign);
    }

    fn add_all(&mut self, array: &ArrayRef, sign: i64) -> Planned<()> {
        let array = if let DataType::Duration(_) = self.to { &cast(array, &DataType::Int64)? } else { array };
        let field = unnamed(array.data_type());
        (0..array.len()).for_each(|row| self.add(&Tally::of(&cell(array, row, &field)), sign));
        Ok(())
    }

    fn value(&self) -> Option<Value<'static>> {
        let float = |float| Value::Float(Float::new(float, Width::Double));
        Some(match self.tally.counts {
            [0, 0, 0, 0] => Value::Null,
            [count, 0, 0, 0] if self.mean => {
                let mean = self.tally.sum.divided(&count.into(), NonZeroU64::new(100)?)?;
                Value::Number(if self.to.is_floating() {
                    mean
                } else {
                    rounded(&mean, Digits::of_type(&self.to).places)
                })
            }
            [_, 0, 0, 0] => Value::Number(self.tally.sum.clone()),
            [_, _, 0, 0] => float(f64::INFINITY),
            [_, 0, _, 0] => float(f64::NEG_INFINITY),
            _ => float(f64::NAN),
        })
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

    /// One tally a line: that of all values, or that of each distinct one.
    fn state(&mut self) -> Planned<Vec<ScalarValue>> {
        let each = self.distinct.as_ref().map(|distinct| distinct.keys().map(|tally| format!("{tally}\n")).collect());
        Ok(vec![ScalarValue::Utf8(Some(each.unwrap_or_else(|| self.tally.to_text())))])
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Planned<()> {
        for line in states[0].as_string::<i32>().iter().flatten().flat_map(str::lines) {
            self.add(&Tally::from_text(line).ok_or_else(|| carry(Error::internal("a partial sum does not read")))?, 1);
        }
        Ok(())
    }

    fn evaluate(&mut self) -> Planned<ScalarValue> {
        let stored = if let DataType::Duration(_) = self.to { &DataType::Int64 } else { &self.to };
        let total = build(std::iter::once(self.value()), stored).map_err(|_| carry(overflow()))?;
        ScalarValue::try_from_array(&cast(&total, &self.to)?, 0)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.distinct.as_ref().map_or(0, |distinct| distinct.len() * 96)
    }
}
