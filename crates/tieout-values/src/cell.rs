//! Cells of Arrow arrays as values.
//!
//! A dataset may hand over any array that casts to its field's type without loss, such as a dictionary or a
//! narrower integer. So the array's type says how a cell is stored, and the field says what it means.

use std::borrow::Cow;

use arrow::array::{Array, ArrayRef, AsArray, OffsetSizeTrait, downcast_run_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::*;
use arrow::downcast_dictionary_array;
use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;
use tieout_base::{Cell, Error, Result};

use crate::calendar::DAY;
use crate::column::{Mark, element_of, entry_of, members_of, nanos_in};
use crate::found::mixed;
use crate::{Float, Number, Value, Width};

/// `array` as exactly the type of `field`.
pub fn conform(array: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    if array.data_type() == field.data_type() {
        return Ok(array.clone());
    }
    let options = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(array, field.data_type(), &options).map_err(|_| {
        Error::new(format!("a value in the column `{}` does not fit its declared type", field.name()))
            .help("the data is probably damaged; copy or export it again")
    })
}

/// The cell as reports show it: text as it was written, and an empty undeclared field as NULL.
pub fn show(array: &dyn Array, row: usize, field: &Field) -> Cell {
    match cell(array, row, field) {
        Value::Null => None,
        Value::Text(text) if text.is_empty() && Mark::Undeclared.is_on(field) => None,
        value => Some(value.to_string()),
    }
}

/// The value of one cell as it is stored, before any rule has been applied to it.
pub fn cell<'a>(array: &'a dyn Array, row: usize, field: &'a Field) -> Value<'a> {
    use DataType::*;
    if array.is_null(row) {
        return Value::Null;
    }
    macro_rules! at {
        ($type:ty) => {
            array.as_primitive::<$type>().value(row)
        };
    }
    let number = |digits: i128, scale: &i8| match Number::new(digits, (*scale).into()) {
        // How it is shown must not depend on the places that other rows needed.
        number if *scale > 0 && Mark::Unbounded.is_on(field) => Value::Number(number.trimmed()),
        number => Value::Number(number),
    };
    let ticks = |unit: &TimeUnit| i128::from(ticks(array, row)) * nanos_in(unit);
    match array.data_type() {
        Utf8 => text(array.as_string::<i32>().value(row), field),
        LargeUtf8 => text(array.as_string::<i64>().value(row), field),
        Utf8View => text(array.as_string_view().value(row), field),
        Null => Value::Null,
        Boolean => Value::Bool(array.as_boolean().value(row)),
        Int8 => number(at!(Int8Type).into(), &0),
        Int16 => number(at!(Int16Type).into(), &0),
        Int32 => number(at!(Int32Type).into(), &0),
        Int64 => number(at!(Int64Type).into(), &0),
        UInt8 => number(at!(UInt8Type).into(), &0),
        UInt16 => number(at!(UInt16Type).into(), &0),
        UInt32 => number(at!(UInt32Type).into(), &0),
        UInt64 => number(at!(UInt64Type).into(), &0),
        Decimal32(_, scale) => number(at!(Decimal32Type).into(), scale),
        Decimal64(_, scale) => number(at!(Decimal64Type).into(), scale),
        Decimal128(..) if Mark::WideTimestamp.is_on(field) => Value::Instant(at!(Decimal128Type)),
        Decimal128(_, scale) => number(at!(Decimal128Type), scale),
        Decimal256(_, scale) => {
            at!(Decimal256Type).to_i128().map(|digits| number(digits, scale)).unwrap_or_else(|| {
                let digits = BigInt::from_signed_bytes_le(&at!(Decimal256Type).to_le_bytes());
                Value::Number(BigDecimal::new(digits, (*scale).into()).into())
            })
        }
        Float16 => Value::Float(Float::new(at!(Float16Type).to_f64(), Width::Half)),
        Float32 => Value::Float(Float::new(at!(Float32Type).into(), Width::Single)),
        Float64 => Value::Float(Float::new(at!(Float64Type), Width::Double)),
        Date32 => Value::Date(at!(Date32Type).into()),
        Date64 => match ticks(&TimeUnit::Millisecond) {
            nanos if nanos % DAY == 0 => Value::Date((nanos / DAY) as i64),
            nanos => Value::Instant(nanos),
        },
        Timestamp(unit, _) => Value::Instant(ticks(unit)),
        Time32(unit) | Time64(unit) => Value::Time(ticks(unit)),
        Duration(unit) => Value::Interval(0, ticks(unit)),
        Interval(IntervalUnit::YearMonth) => Value::Interval(at!(IntervalYearMonthType).into(), 0),
        Interval(IntervalUnit::DayTime) => {
            let span = at!(IntervalDayTimeType);
            Value::Interval(0, i128::from(span.days) * DAY + i128::from(span.milliseconds) * 1_000_000)
        }
        Interval(IntervalUnit::MonthDayNano) => {
            let span = at!(IntervalMonthDayNanoType);
            Value::Interval(span.months.into(), i128::from(span.days) * DAY + i128::from(span.nanoseconds))
        }
        Binary => bytes(array.as_binary::<i32>().value(row), field),
        LargeBinary => bytes(array.as_binary::<i64>().value(row), field),
        BinaryView => bytes(array.as_binary_view().value(row), field),
        FixedSizeBinary(_) => bytes(array.as_fixed_size_binary().value(row), field),
        List(_) => list(array.as_list::<i32>().values(), span(array.as_list::<i32>().offsets(), row), field),
        LargeList(_) => list(array.as_list::<i64>().values(), span(array.as_list::<i64>().offsets(), row), field),
        FixedSizeList(_, size) => {
            list(array.as_fixed_size_list().values(), row * *size as usize..(row + 1) * *size as usize, field)
        }
        ListView(_) => list_view::<i32>(array, row, field),
        LargeListView(_) => list_view::<i64>(array, row, field),
        Struct(_) => {
            let members = members_of(field).into_iter().zip(array.as_struct().columns());
            Value::Record(
                members.map(|(member, values)| (Value::text(member.name()), cell(values, row, member))).collect(),
            )
        }
        Map(..) => {
            let (map, (key, value)) = (array.as_map(), entry_of(field).unwrap_or((field, field)));
            let entry = |index| (cell(map.keys(), index, key), cell(map.values(), index, value));
            Value::Record(span(map.offsets(), row).map(entry).collect())
        }
        Union(members, _) => {
            let (union, id) = (array.as_union(), array.as_union().type_id(row));
            let member = members.iter().find(|member| member.0 == id).map_or(field, |member| member.1);
            cell(union.child(id), union.value_offset(row), member)
        }
        Dictionary(..) => downcast_dictionary_array!(
            array => array.key(row).map_or(Value::Null, |key| cell(array.values(), key, field)),
            other => unreachable!("{other} is not a dictionary")
        ),
        RunEndEncoded(..) => downcast_run_array!(
            array => cell(array.values(), array.get_physical_index(row), field),
            other => unreachable!("{other} is not run-end encoded")
        ),
    }
}

/// The stored count of a date, timestamp, time or duration.
fn ticks(array: &dyn Array, row: usize) -> i64 {
    macro_rules! first_of {
        ($($type:ty),*) => {
            None$(.or_else(|| array.as_primitive_opt::<$type>().map(|array| i64::from(array.value(row)))))*
        };
    }
    first_of!(
        TimestampMicrosecondType,
        TimestampMillisecondType,
        TimestampNanosecondType,
        TimestampSecondType,
        Time64MicrosecondType,
        Time64NanosecondType,
        Time32MillisecondType,
        Time32SecondType,
        DurationMicrosecondType,
        DurationNanosecondType,
        DurationMillisecondType,
        DurationSecondType,
        Date64Type
    )
    .expect("the array holds a kind of time")
}

#[inline]
fn text<'a>(text: &'a str, field: &Field) -> Value<'a> {
    if Mark::Mixed.is_on(field) { mixed::decode(text) } else { Value::text(text) }
}

fn bytes<'a>(bytes: &'a [u8], field: &Field) -> Value<'a> {
    match (<[u8; 16]>::try_from(bytes), std::str::from_utf8(bytes)) {
        (Ok(uuid), _) if Mark::Uuid.is_on(field) => Value::Uuid(u128::from_be_bytes(uuid)),
        (_, Ok(text)) => Value::text(text),
        (_, Err(_)) => Value::Bytes(Cow::Borrowed(bytes)),
    }
}

pub(crate) fn span<O: OffsetSizeTrait>(offsets: &[O], row: usize) -> std::ops::Range<usize> {
    offsets[row].as_usize()..offsets[row + 1].as_usize()
}

fn list<'a>(values: &'a ArrayRef, span: std::ops::Range<usize>, field: &'a Field) -> Value<'a> {
    let element = element_of(field).unwrap_or(field);
    Value::List(span.map(|index| cell(values, index, element)).collect())
}

fn list_view<'a, O: OffsetSizeTrait>(array: &'a dyn Array, row: usize, field: &'a Field) -> Value<'a> {
    let lists = array.as_list_view::<O>();
    let start = lists.value_offset(row).as_usize();
    list(lists.values(), start..start + lists.value_size(row).as_usize(), field)
}
