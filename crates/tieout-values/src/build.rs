//! Values as Arrow arrays of a flat type.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, PrimitiveArray, StringArray, new_null_array};
use arrow::compute::cast;
use arrow::datatypes::*;

use crate::calendar::DAY;
use crate::column::{Kind, nanos_in};
use crate::{Number, Value};

/// The room that exact numbers need.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Digits {
    /// Digits before the point.
    pub whole: i32,
    /// Digits after it.
    pub places: i32,
}

impl Digits {
    /// The most digits that a decimal has.
    pub const MAX: i32 = DECIMAL256_MAX_PRECISION as i32;

    /// The room of an integer or decimal type; none for any other.
    pub fn of_type(data_type: &DataType) -> Self {
        match Kind::of_type(data_type) {
            Kind::Integer { bits, signed } => {
                Self { whole: (1u128 << (bits - u8::from(signed))).ilog10() as i32 + 1, places: 0 }
            }
            Kind::Decimal { precision, scale } => {
                Self { whole: i32::from(precision) - i32::from(scale), places: i32::from(scale).max(0) }
            }
            _ => Self::default(),
        }
    }

    /// The room that `number` needs as it is written.
    pub fn of(number: &Number) -> Self {
        Self { whole: (number.significant_digits() as i32 - number.places()).max(0), places: number.scale().max(0) }
    }

    /// Room for both.
    #[inline]
    pub fn or(self, other: Self) -> Self {
        Self { whole: self.whole.max(other.whole), places: self.places.max(other.places) }
    }

    /// Digits in all.
    pub fn total(self) -> i32 {
        self.whole + self.places
    }

    /// The decimal with this room. Past the widest it has fewer whole digits, and a value that needs them is an error.
    pub fn decimal(self) -> DataType {
        let (precision, scale) = (self.total().clamp(1, Self::MAX) as u8, self.places.min(Self::MAX) as i8);
        if precision <= DECIMAL128_MAX_PRECISION {
            DataType::Decimal128(precision, scale)
        } else {
            DataType::Decimal256(precision, scale)
        }
    }
}

/// The values as an array of type `to`, or else the index of the first that it cannot hold exactly.
/// `None` stands for a value that did not read. Any number becomes the nearest float, and anything becomes text.
pub fn build<'a>(values: impl ExactSizeIterator<Item = Option<Value<'a>>>, to: &DataType) -> Result<ArrayRef, usize> {
    let count = |unit: i128| {
        move |value: &Value| {
            let nanos = value.as_nanos()?;
            (nanos % unit == 0).then(|| i64::try_from(nanos / unit).ok())?
        }
    };
    let array: ArrayRef = match *to {
        DataType::Null => return Ok(new_null_array(to, cells(values, |_| None::<()>)?.len())),
        DataType::Boolean => Arc::new(BooleanArray::from(cells(values, boolean)?)),
        DataType::Date32 => primitive::<Date32Type>(values, |value| count(DAY)(value)?.try_into().ok())?,
        DataType::Date64 => primitive::<Int64Type>(values, count(nanos_in(&TimeUnit::Millisecond)))?,
        DataType::Timestamp(unit, _) | DataType::Time64(unit) => {
            primitive::<Int64Type>(values, count(nanos_in(&unit)))?
        }
        DataType::Time32(unit) => {
            primitive::<Int32Type>(values, |value| count(nanos_in(&unit))(value)?.try_into().ok())?
        }
        DataType::Int64 => primitive::<Int64Type>(values, |value| value.as_decimal()?.at_scale(0)?.try_into().ok())?,
        DataType::Decimal128(precision, scale) => {
            return decimals::<Decimal128Type>(values, precision, scale, |number| number.at_scale(scale.into()));
        }
        DataType::Decimal256(precision, scale) => {
            return decimals::<Decimal256Type>(values, precision, scale, |number| wide(number, scale.into()));
        }
        _ if to.is_floating() => primitive::<Float64Type>(values, float)?,
        _ if to.is_numeric() => build(values, &Digits::of_type(to).decimal())?,
        _ => Arc::new(StringArray::from(cells(values, |value| Some(value.to_string()))?)),
    };
    // This cast gives NULL for a value that does not fit.
    let narrowed = cast(&array, to).map_err(|_| 0usize)?;
    if narrowed.null_count() == array.null_count() {
        return Ok(narrowed);
    }
    Err((0..array.len()).position(|row| array.is_valid(row) && narrowed.is_null(row)).unwrap_or(0))
}

fn cells<'a, T>(
    values: impl ExactSizeIterator<Item = Option<Value<'a>>>,
    store: impl Fn(&Value) -> Option<T>,
) -> Result<Vec<Option<T>>, usize> {
    let mut cells = Vec::with_capacity(values.len());
    for value in values {
        cells.push(match value.ok_or(cells.len())? {
            Value::Null => None,
            value => Some(store(&value).ok_or(cells.len())?),
        });
    }
    Ok(cells)
}

fn primitive<'a, T: ArrowPrimitiveType>(
    values: impl ExactSizeIterator<Item = Option<Value<'a>>>,
    store: impl Fn(&Value) -> Option<T::Native>,
) -> Result<ArrayRef, usize> {
    Ok(Arc::new(cells(values, store)?.into_iter().collect::<PrimitiveArray<T>>()))
}

fn decimals<'a, T: DecimalType>(
    values: impl ExactSizeIterator<Item = Option<Value<'a>>>,
    precision: u8,
    scale: i8,
    store: impl Fn(&Number) -> Option<T::Native>,
) -> Result<ArrayRef, usize> {
    let fitted = |value: &Value| {
        store(value.as_decimal()?.as_ref()).filter(|&digits| T::is_valid_decimal_precision(digits, precision))
    };
    let array: PrimitiveArray<T> = cells(values, fitted)?.into_iter().collect();
    Ok(Arc::new(array.with_data_type(T::TYPE_CONSTRUCTOR(precision, scale))))
}

/// The number as a count of 10^-`scale`, if that is whole and fits.
fn wide(number: &Number, scale: i32) -> Option<i256> {
    let by_text = || i256::from_string(&(number * &Number::new(1, -scale)).trimmed().to_string());
    number.at_scale(scale).map(i256::from_i128).or_else(by_text)
}

fn boolean(value: &Value) -> Option<bool> {
    match value {
        Value::Bool(value) => Some(*value),
        value => value.as_decimal()?.at_scale(0).filter(|bit| matches!(bit, 0 | 1)).map(|bit| bit == 1),
    }
}

/// A narrower float widens to its shortest decimal, so that its 0.1 is still 0.1.
fn float(value: &Value) -> Option<f64> {
    match (value.as_decimal(), value) {
        (Some(number), _) => Some(number.to_f64()).filter(|float| float.is_finite()),
        (None, Value::Float(float)) => Some(plain(float.value())),
        _ => None,
    }
}

/// One zero and one NaN, since Arrow sorts and matches floats by their bits.
pub fn plain(float: f64) -> f64 {
    if float.is_nan() { f64::NAN } else { float + 0.0 }
}
