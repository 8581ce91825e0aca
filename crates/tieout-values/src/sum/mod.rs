//! Exact sums, which neither overflow nor depend on the order of their values. A float counts as its shortest decimal.
//!
//! A [`Sum`] is one total. [`Addends`] are the cells of an array made ready for adding, which an [`Adder`] reads
//! under a [`Form`](crate::Form), and [`Sums`] adds them up for many groups at once.

mod addends;
mod adder;
mod many;
mod shortest;
#[cfg(test)]
mod tests;

use std::fmt;
use std::num::NonZeroU64;

use arrow::array::Array;
use arrow::datatypes::Field;

pub use self::addends::Addends;
pub use self::adder::Adder;
pub use self::many::Sums;
use crate::{Float, Number, Value, Width, text};

/// The floats that have no decimal, in the order in which they are counted.
const NOT_FINITE: [f64; 3] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY];

/// Where a float that is not finite stands in [`NOT_FINITE`].
fn rank_of(float: f64) -> usize {
    if float.is_nan() { 0 } else { 1 + usize::from(float < 0.0) }
}

/// A running total. Its text form, which [`Sum::parse`] reads, is the same for any two that are `==`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sum {
    finite: Number,
    /// How many values were finite.
    count: i64,
    /// How many were each of [`NOT_FINITE`].
    not_finite: [i64; 3],
}

impl Default for Sum {
    fn default() -> Self {
        Self { finite: 0.into(), count: 0, not_finite: [0; 3] }
    }
}

impl Sum {
    /// Adds `value` if it is a number, and says whether it was one.
    pub fn add(&mut self, value: &Value) -> bool {
        match (value.as_decimal(), value) {
            (Some(number), _) => (self.finite, self.count) = (&self.finite + &number, self.count + 1),
            (None, Value::Float(float)) => self.not_finite[rank_of(float.value())] += 1,
            (None, _) => return false,
        }
        true
    }

    /// Adds `count` finite numbers whose sum is `total`.
    #[inline]
    pub fn add_total(&mut self, total: &Number, count: u64) {
        (self.finite, self.count) = (&self.finite + total, self.count + count as i64);
    }

    /// Adds the numbers in `array` as they are stored, and gives how many of its cells were neither NULL nor a number.
    /// Text is not read: an [`Adder`] does that.
    pub fn add_array(&mut self, array: &dyn Array, field: &Field) -> usize {
        let addends = Addends::stored(array, field);
        self.add_all(&addends);
        addends.not_numbers.len()
    }

    /// Adds the numbers among `addends`.
    pub fn add_all(&mut self, addends: &Addends) {
        self.finite = &self.finite + &addends.total();
        self.count += addends.finite() as i64;
        self.not_finite.iter_mut().zip(&addends.not_finite).for_each(|(count, rows)| *count += rows.len() as i64);
    }

    /// Adds everything that `other` has added.
    pub fn merge(&mut self, other: &Self) {
        (self.finite, self.count) = (&self.finite + &other.finite, self.count + other.count);
        self.not_finite.iter_mut().zip(other.not_finite).for_each(|(count, theirs)| *count += theirs);
    }

    /// Takes out again everything that `other` has added.
    pub fn remove(&mut self, other: &Self) {
        self.merge(&Self { finite: -&other.finite, count: -other.count, not_finite: other.not_finite.map(|n| -n) });
    }

    /// How many numbers have been added, NaN and the infinities among them.
    pub fn count(&self) -> u64 {
        (self.count + self.not_finite.iter().sum::<i64>()).unsigned_abs()
    }

    /// The sum of the finite numbers alone.
    pub fn finite(&self) -> &Number {
        &self.finite
    }

    /// The sum: NULL if nothing was added, and NaN or an infinity where floats make it one.
    pub fn value(&self) -> Value<'static> {
        let float = |rank: usize| Value::Float(Float::new(NOT_FINITE[rank], Width::Double));
        match self.not_finite {
            [0, 0, 0] if self.count == 0 => Value::Null,
            [0, 0, 0] => Value::Number(self.finite.clone()),
            [0, _, 0] => float(1),
            [0, 0, _] => float(2),
            _ => float(0),
        }
    }

    /// The mean to so many significant `digits`, or what [`Sum::value`] gives where that is no finite number.
    pub fn mean(&self, digits: NonZeroU64) -> Value<'static> {
        match self.value() {
            Value::Number(sum) => sum.divided(&self.count.into(), digits).map_or(Value::Null, Value::Number),
            other => other,
        }
    }

    /// The sum whose text form this is.
    pub fn parse(text: &str) -> Option<Self> {
        let (finite, counts) = text.split_once(' ')?;
        let counts: Vec<i64> = counts.split(' ').map(|count| count.parse().ok()).collect::<Option<_>>()?;
        let (&count, not_finite) = counts.split_first()?;
        Some(Self { finite: text::plain_number(finite)?, count, not_finite: not_finite.try_into().ok()? })
    }
}

impl fmt::Display for Sum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.finite.trimmed(), self.count)?;
        self.not_finite.iter().try_for_each(|count| write!(f, " {count}"))
    }
}
