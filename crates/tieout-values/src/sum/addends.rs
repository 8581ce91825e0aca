//! The cells of one array, ready to be added up.

use arrow::array::{Array, AsArray};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::datatypes::*;

use super::rank_of;
use super::shortest::{PLACES, shortest};
use crate::column::Kind;
use crate::{Number, Value, cell};

/// The cells of one array. Each row is a finite number, or stands in exactly one of the lists.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Addends {
    /// The rows that are NULL.
    pub nulls: Vec<u32>,
    /// The rows that hold something other than a number.
    pub not_numbers: Vec<u32>,
    /// The rows that are NaN, infinite, and infinite below 0.
    pub not_finite: [Vec<u32>; 3],
    pub(super) rows: usize,
    /// Most numbers, as counts of 10^-`scale`, with 0 for every other row.
    pub(super) digits: Digits,
    pub(super) scale: i32,
    /// The finite numbers that `digits` lacks.
    pub(super) others: Vec<(u32, Number)>,
}

#[derive(Debug, Default)]
pub(super) enum Digits {
    /// All are 0.
    #[default]
    None,
    Short(ScalarBuffer<i64>),
    Long(ScalarBuffer<i128>),
}

/// The rows that `nulls` marks as NULL.
pub(super) fn null_rows(nulls: Option<&NullBuffer>) -> Vec<u32> {
    let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
    nulls.map_or_else(Vec::new, |nulls| (!nulls.inner()).set_indices_u32().collect())
}

impl Addends {
    /// The cells of `array` as they are stored.
    pub fn stored(array: &dyn Array, field: &Field) -> Self {
        Self::of_numbers(array, field).unwrap_or_else(|| Self::of_values(array.len(), |row| cell(array, row, field)))
    }

    /// The slow and obvious way, with which every kernel agrees.
    pub(super) fn of_values<'a>(rows: usize, value: impl Fn(usize) -> Value<'a>) -> Self {
        let mut addends = Self { rows, ..Self::default() };
        (0..rows).for_each(|row| addends.put(row, value(row)));
        addends
    }

    /// Files a row that `digits` does not hold.
    pub(super) fn put(&mut self, row: usize, value: Value) {
        match value {
            Value::Null => self.nulls.push(row as u32),
            Value::Number(number) => self.others.push((row as u32, number)),
            Value::Float(float) => match float.shortest() {
                Some(number) => self.others.push((row as u32, number)),
                None => self.not_finite[rank_of(float.value())].push(row as u32),
            },
            _ => self.not_numbers.push(row as u32),
        }
    }

    /// The cells of a plain array of numbers, if there is a kernel for it.
    pub(super) fn of_numbers(array: &dyn Array, field: &Field) -> Option<Self> {
        use DataType::*;
        macro_rules! values {
            ($type:ty) => {
                array.as_primitive::<$type>().values()
            };
        }
        macro_rules! widened {
            ($type:ty, $to:ident) => {
                Digits::$to(values!($type).iter().map(|&value| value.into()).collect())
            };
        }
        let (digits, scale) = match array.data_type() {
            _ if !Kind::of(field).is_number() => return None,
            Int8 => (widened!(Int8Type, Short), 0),
            Int16 => (widened!(Int16Type, Short), 0),
            Int32 => (widened!(Int32Type, Short), 0),
            Int64 => (Digits::Short(values!(Int64Type).clone()), 0),
            UInt8 => (widened!(UInt8Type, Short), 0),
            UInt16 => (widened!(UInt16Type, Short), 0),
            UInt32 => (widened!(UInt32Type, Short), 0),
            UInt64 => (widened!(UInt64Type, Long), 0),
            Decimal32(_, scale) => (widened!(Decimal32Type, Short), *scale),
            Decimal64(_, scale) => (Digits::Short(values!(Decimal64Type).clone()), *scale),
            Decimal128(_, scale) => (Digits::Long(values!(Decimal128Type).clone()), *scale),
            Float32 => return Some(Self::of_floats(values!(Float32Type), f32::MANTISSA_DIGITS, array, field)),
            Float64 => return Some(Self::of_floats(values!(Float64Type), f64::MANTISSA_DIGITS, array, field)),
            _ => return None,
        };
        Some(Self::of_digits(digits, scale.into(), array))
    }

    /// One number for each row of `array`. Whatever stands under its NULLs is cleared.
    pub(super) fn of_digits(digits: Digits, scale: i32, array: &dyn Array) -> Self {
        fn cleared<T: ArrowNativeType>(digits: ScalarBuffer<T>, rows: &[u32]) -> ScalarBuffer<T> {
            let mut digits = Vec::from(digits);
            rows.iter().for_each(|&row| digits[row as usize] = T::default());
            digits.into()
        }
        let nulls = null_rows(array.nulls());
        let digits = match digits {
            Digits::Short(digits) if !nulls.is_empty() => Digits::Short(cleared(digits, &nulls)),
            Digits::Long(digits) if !nulls.is_empty() => Digits::Long(cleared(digits, &nulls)),
            digits => digits,
        };
        Self { nulls, rows: array.len(), digits, scale, ..Self::default() }
    }

    #[inline(always)]
    fn of_floats<T: Copy + Into<f64>>(floats: &[T], bits: u32, array: &dyn Array, field: &Field) -> Self {
        let mut unusual = Vec::new();
        let digits = |(row, &float): (usize, &T)| {
            shortest(float.into(), bits).unwrap_or_else(|| {
                unusual.push(row);
                0
            })
        };
        let digits = Digits::Long(floats.iter().enumerate().map(digits).collect());
        let mut addends = Self::of_digits(digits, PLACES, array);
        unusual
            .into_iter()
            .filter(|&row| array.is_valid(row))
            .for_each(|row| addends.put(row, cell(array, row, field)));
        addends
    }

    /// Whether the digits of every number make less than `limit`.
    pub(super) fn are_below(&self, limit: u64) -> bool {
        self.others.is_empty()
            && match &self.digits {
                Digits::None => true,
                Digits::Short(digits) => digits.iter().all(|digits| digits.unsigned_abs() < limit),
                Digits::Long(digits) => digits.iter().all(|digits| digits.unsigned_abs() < limit.into()),
            }
    }

    /// Takes out most of the numbers, as counts of 10^-scale with 0 for every other row, if those fit 64 bits and have
    /// this `scale`. Any scale will do for `None`, which then becomes theirs.
    pub fn take_short(&mut self, scale: &mut Option<i32>) -> Option<ScalarBuffer<i64>> {
        let Digits::Short(digits) = &self.digits else { return None };
        let digits = (*scale.get_or_insert(self.scale) == self.scale).then(|| digits.clone())?;
        self.digits = Digits::None;
        Some(digits)
    }

    /// How many rows are finite numbers.
    pub fn finite(&self) -> usize {
        self.rows - self.nulls.len() - self.not_numbers.len() - self.not_finite.iter().map(Vec::len).sum::<usize>()
    }

    /// The sum of the finite numbers.
    pub fn total(&self) -> Number {
        let most = match &self.digits {
            Digits::None => 0.into(),
            Digits::Short(digits) => Number::new(digits.iter().map(|&digits| i128::from(digits)).sum(), self.scale),
            Digits::Long(digits) => match digits.iter().try_fold(0i128, |sum, &digits| sum.checked_add(digits)) {
                Some(sum) => Number::new(sum, self.scale),
                None => {
                    // Neither half can overflow by itself.
                    let high = digits.iter().map(|digits| digits >> 64).sum();
                    let low = digits.iter().map(|&digits| i128::from(digits as u64)).sum();
                    &(&Number::new(high, 0) * &Number::new(1 << 64, self.scale)) + &Number::new(low, self.scale)
                }
            },
        };
        self.others.iter().fold(most, |sum, (_, number)| &sum + number)
    }
}
