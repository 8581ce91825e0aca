//! The binary format of `COPY`, decoded into arrays. The server sends one row in each message.

use arrow::datatypes::{DataType, IntervalMonthDayNano};
use tieout_base::{Error, Result};
use tieout_values::calendar::DAY;
use tieout_values::{Float, Number, Value, Width, text};

use crate::server::{Cells, Gatherer};

const SIGNATURE: &[u8] = b"PGCOPY\n\xff\r\n\0";
/// The days from 1970 to 2000, from which the server counts.
const EPOCH: i32 = 10_957;
const MICROS_A_DAY: i64 = 86_400_000_000;

/// Where a stream of messages stands.
#[derive(Default, PartialEq)]
pub enum Decoder {
    #[default]
    Start,
    Rows,
    End,
}

impl Decoder {
    /// Adds the rows of one message.
    pub fn read(&mut self, mut message: &[u8], rows: &mut Gatherer) -> Result<()> {
        let malformed = || Error::new("the server sent rows in a form that tieout does not know");
        if *self == Self::Start {
            let mut header = message.strip_prefix(SIGNATURE).ok_or_else(malformed)?;
            take::<4>(&mut header).and_then(|_flags| sized(&mut header)).ok_or_else(malformed)?;
            (message, *self) = (header, Self::Rows);
        }
        while !message.is_empty() {
            let length = message.len();
            match take(&mut message).map(i16::from_be_bytes).filter(|_| *self == Self::Rows).ok_or_else(malformed)? {
                -1 => *self = Self::End,
                // A query for no columns selects a constant.
                1 if rows.columns.is_empty() => {
                    sized(&mut message).ok_or_else(malformed).and_then(|_| rows.end_row(1))?
                }
                count if count as usize == rows.columns.len() => {
                    for cells in &mut rows.columns {
                        next_cell(&mut message, cells).ok_or_else(|| cells.misfit())?;
                    }
                    rows.end_row(length - message.len())?;
                }
                _ => return Err(malformed()),
            }
        }
        Ok(())
    }

    /// An error unless the server has said that there are no more rows.
    pub fn finish(self) -> Result<()> {
        if self == Self::End { Ok(()) } else { Err(Error::new("the server stopped before the last row")) }
    }
}

#[inline(always)]
fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (taken, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*taken)
}

/// The bytes that stand after their length, or `Some(None)` for NULL.
#[inline(always)]
fn sized<'a>(bytes: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match i32::from_be_bytes(take(bytes)?) {
        -1 => Some(None),
        length => bytes.split_off(..usize::try_from(length).ok()?).map(Some),
    }
}

#[inline]
fn next_cell(row: &mut &[u8], cells: &mut Cells) -> Option<()> {
    let Some(bytes) = sized(row)? else {
        cells.null();
        return Some(());
    };
    match cells.data_type() {
        DataType::Utf8 | DataType::Binary => cells.push_bytes(bytes),
        DataType::Boolean => cells.push(u8::from_be_bytes(bytes.try_into().ok()?)),
        DataType::Int16 => cells.push(i16::from_be_bytes(bytes.try_into().ok()?)),
        DataType::Int32 | DataType::Float32 => cells.push(u32::from_be_bytes(bytes.try_into().ok()?)),
        DataType::Int64 | DataType::Float64 | DataType::Time64(_) => {
            cells.push(u64::from_be_bytes(bytes.try_into().ok()?))
        }
        DataType::FixedSizeBinary(_) if bytes.len() == 16 => cells.push_bytes(bytes),
        DataType::Decimal64(..) | DataType::Decimal128(..) | DataType::Decimal256(..) => numeric(bytes, cells)?,
        DataType::Date32 => match i32::from_be_bytes(bytes.try_into().ok()?) {
            day @ (i32::MIN | i32::MAX) => cells.push_odd(infinity(day < 0)),
            day => cells.push(day.checked_add(EPOCH)?),
        },
        DataType::Timestamp(..) => match i64::from_be_bytes(bytes.try_into().ok()?) {
            micros @ (i64::MIN | i64::MAX) => cells.push_odd(infinity(micros < 0)),
            micros => match micros.checked_add(i64::from(EPOCH) * MICROS_A_DAY) {
                Some(micros) => cells.push(micros),
                None => cells.push_odd(Value::Instant(i128::from(micros) * 1000 + i128::from(EPOCH) * DAY)),
            },
        },
        DataType::Interval(_) => interval(bytes, cells)?,
        DataType::List(_) => cells.push_list(|elements| array(bytes, elements))?,
        _ => return None,
    }
    Some(())
}

fn infinity(negative: bool) -> Value<'static> {
    Value::text(if negative { "-infinity" } else { "infinity" })
}

/// A `numeric` is groups of four digits, and the power of 10,000 at which the first stands.
#[inline]
fn numeric(mut bytes: &[u8], cells: &mut Cells) -> Option<()> {
    let mut word = || take(&mut bytes).map(u16::from_be_bytes);
    let (count, weight, sign, _shown_places) = (word()?, word()? as i16, word()?, word()?);
    let groups = bytes.as_chunks().0.iter().map(|&group| u16::from_be_bytes(group));
    if bytes.len() != 2 * usize::from(count) {
        return None;
    }
    let (negative, scale) = (sign == 0x4000, 4 * (i32::from(count) - i32::from(weight) - 1));
    if sign != 0 && !negative {
        let float = [(0xc000, f64::NAN), (0xd000, f64::INFINITY), (0xf000, f64::NEG_INFINITY)];
        cells.push_odd(Value::Float(Float::new(float.iter().find(|float| float.0 == sign)?.1, Width::Double)));
    } else if let (&DataType::Decimal64(precision, places), ..=4) = (cells.data_type(), count)
        && let Some(digits) =
            shifted(groups.clone().fold(0, |sum, group| sum * 10_000 + i64::from(group)), i32::from(places) - scale)
        && digits < POWERS[usize::from(precision)]
    {
        cells.push(if negative { -digits } else { digits });
    } else if count <= 9 {
        let digits = groups.fold(0, |sum, group| sum * 10_000 + i128::from(group));
        cells.push_number(Number::new(if negative { -digits } else { digits }, scale));
    } else {
        let digits: String = groups.map(|group| format!("{group:04}")).collect();
        let whole = text::plain_number(digits.trim_start_matches('0'))?;
        cells.push_number(&whole * &Number::new(if negative { -1 } else { 1 }, scale));
    }
    Some(())
}

const POWERS: [i64; 19] = {
    let (mut powers, mut index) = ([1; 19], 1);
    while index < powers.len() {
        (powers[index], index) = (powers[index - 1] * 10, index + 1);
    }
    powers
};

/// `digits` x 10^`exponent`, if that is whole and fits. Division by a constant is far quicker than by a variable.
#[inline(always)]
fn shifted(digits: i64, exponent: i32) -> Option<i64> {
    let divided = |by: i64| (digits % by == 0).then(|| digits / by);
    match exponent {
        -1 => divided(10),
        -2 => divided(100),
        -3 => divided(1000),
        _ => digits.checked_mul(*POWERS.get(usize::try_from(exponent).ok()?)?),
    }
}

fn interval(mut bytes: &[u8], cells: &mut Cells) -> Option<()> {
    let micros = i64::from_be_bytes(take(&mut bytes)?);
    let (days, months) = (i32::from_be_bytes(take(&mut bytes)?), i32::from_be_bytes(bytes.try_into().ok()?));
    match ((micros, days, months), micros.checked_mul(1000)) {
        ((i64::MAX, i32::MAX, i32::MAX) | (i64::MIN, i32::MIN, i32::MIN), _) => cells.push_odd(infinity(micros < 0)),
        (_, Some(nanos)) => cells.push(IntervalMonthDayNano::new(months, days, nanos)),
        (_, None) => cells.push_odd(Value::Interval(months.into(), i128::from(days) * DAY + i128::from(micros) * 1000)),
    }
    Some(())
}

/// Any array may have several dimensions, and may count from a number other than 1, whatever its column declares.
fn array(mut bytes: &[u8], elements: &mut Cells) -> Option<()> {
    let mut word = || take(&mut bytes).map(i32::from_be_bytes);
    let (dimensions, _has_nulls, _type) = (word()?, word()?, word()?);
    let bounds =
        (0..dimensions).map(|_| Some((usize::try_from(word()?).ok()?, word()?))).collect::<Option<Vec<_>>>()?;
    if bounds.iter().any(|&(_, first)| first != 1) {
        let firsts = bounds.iter().map(|&(_, first)| Value::Number(i64::from(first).into())).collect();
        elements.push_odd(Value::Record(vec![(Value::text("lower bounds"), Value::List(firsts))]));
    }
    let mut fill = |cells: &mut Cells| {
        while !bytes.is_empty() {
            next_cell(&mut bytes, cells)?;
        }
        Some(())
    };
    if bounds.len() <= 1 {
        return fill(elements);
    }
    let mut values = elements.values_of(fill)?;
    for &(length, _) in bounds[1..].iter().rev() {
        values = values.chunks(length.max(1)).map(|inner| Value::List(inner.to_vec())).collect();
    }
    values.into_iter().for_each(|value| elements.push_odd(value));
    Some(())
}
