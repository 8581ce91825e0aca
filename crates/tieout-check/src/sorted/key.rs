//! Values as bytes that sort as the values do, and of which none is the start of another.

use std::io::Write;

use tieout_values::calendar::DAY;
use tieout_values::{Float, Number, Value, Width, text};

const NULL: u8 = 0;
const BOOL: u8 = 1;
const NUMBER: u8 = 2;
const INSTANT: u8 = 3;
const TIME: u8 = 4;
const INTERVAL: u8 = 5;
const TEXT: u8 = 6;
/// What follows has no place in any order.
const NESTED: u8 = 7;
const UNREADABLE: u8 = 8;
const NAN: u8 = 9;

/// The byte after [`NUMBER`].
const LEAST: u8 = 0;
const NEGATIVE: u8 = 1;
const ZERO: u8 = 2;
const POSITIVE: u8 = 3;
const GREATEST: u8 = 4;

/// Appends the key of a canonical value. A float counts as its shortest decimal.
pub fn put(value: &Value, out: &mut Vec<u8>) {
    let mut nanos = |tag, nanos: i128| {
        out.push(tag);
        out.extend((nanos ^ i128::MIN).to_be_bytes());
    };
    match value {
        Value::Instant(instant) => nanos(INSTANT, *instant),
        Value::Date(day) => nanos(INSTANT, i128::from(*day) * DAY),
        Value::Time(time) => nanos(TIME, *time),
        Value::Interval(0, span) => nanos(INTERVAL, *span),
        Value::Null => out.push(NULL),
        Value::Bool(truth) => out.extend([BOOL, u8::from(*truth)]),
        Value::Number(number) => put_number(number, out),
        Value::Float(float) => match float.shortest() {
            Some(number) => put_number(&number, out),
            None if float.value().is_nan() => out.push(NAN),
            None => out.extend([NUMBER, if float.value() < 0.0 { LEAST } else { GREATEST }]),
        },
        Value::Text(text) => put_text(TEXT, text, out),
        Value::Unreadable(text) => put_text(UNREADABLE, text, out),
        Value::Uuid(_) | Value::Bytes(_) => put_text(TEXT, &value.to_string(), out),
        Value::Interval(..) | Value::List(_) | Value::Record(_) => put_text(NESTED, &value.to_string(), out),
    }
}

/// No byte of UTF-8 is 255, so each can move up by one and leave 0 to end the text.
fn put_text(tag: u8, text: &str, out: &mut Vec<u8>) {
    out.push(tag);
    out.extend(text.bytes().map(|byte| byte + 1));
    out.push(0);
}

/// The number of digits before the point, and then the digits from the first to the last that is not zero.
fn put_number(number: &Number, out: &mut Vec<u8>) {
    if number.is_zero() {
        return out.extend([NUMBER, ZERO]);
    }
    out.extend([NUMBER, if number.is_negative() { NEGATIVE } else { POSITIVE }, 0, 0, 0, 0]);
    let start = out.len();
    // Writing to memory cannot fail.
    let _ = match number.parts() {
        Some((digits, _)) => write!(out, "{}", digits.unsigned_abs()),
        None => write!(out, "{}", (&number.abs() * &Number::new(1, -number.places())).trimmed()),
    };
    let magnitude = (out.len() - start) as i32 - number.places();
    out[start - 4..start].copy_from_slice(&(magnitude ^ i32::MIN).to_be_bytes());
    out.push(0);
    if number.is_negative() {
        invert(&mut out[start - 4..]);
    }
}

/// Turns the order of a key around, or back again.
pub fn invert(key: &mut [u8]) {
    key.iter_mut().for_each(|byte| *byte = !*byte);
}

pub fn is_null(key: &[u8]) -> bool {
    key == [NULL]
}

/// Whether the key is of a value that has a place in an order.
pub fn is_ordered(key: &[u8]) -> bool {
    key.first().is_some_and(|tag| (BOOL..NESTED).contains(tag))
}

/// Whether the key is of a number, a date or a time.
pub fn is_measure(key: &[u8]) -> bool {
    key.first().is_some_and(|tag| (NUMBER..TEXT).contains(tag))
}

/// Whether two keys are of values that can be put in order.
pub fn are_comparable(a: &[u8], b: &[u8]) -> bool {
    is_ordered(a) && a.first() == b.first()
}

/// The values whose keys follow one another in `keys`.
pub fn values(mut keys: &[u8]) -> impl Iterator<Item = Value<'static>> {
    std::iter::from_fn(move || take(&mut keys))
}

/// The value of one key; NULL for none.
pub fn value(key: &[u8]) -> Value<'static> {
    values(key).next().unwrap_or(Value::Null)
}

/// An instant at midnight as its date, and any other value as it is.
pub fn shown(value: Value) -> Value {
    match value {
        Value::Instant(nanos) if nanos % DAY == 0 => Value::Date((nanos / DAY) as i64),
        value => value,
    }
}

fn take(keys: &mut &[u8]) -> Option<Value<'static>> {
    let float = |float| Value::Float(Float::new(float, Width::Double));
    Some(match *keys.split_off_first()? {
        NULL => Value::Null,
        NAN => float(f64::NAN),
        BOOL => Value::Bool(*keys.split_off_first()? == 1),
        NUMBER => match *keys.split_off_first()? {
            LEAST => float(f64::NEG_INFINITY),
            GREATEST => float(f64::INFINITY),
            ZERO => Value::Number(0.into()),
            NEGATIVE => Value::Number(-&take_number(keys, 0xff)?),
            _ => Value::Number(take_number(keys, 0)?),
        },
        tag @ (INSTANT | TIME | INTERVAL) => {
            let nanos = i128::from_be_bytes(keys.split_off(..16)?.try_into().ok()?) ^ i128::MIN;
            match tag {
                INSTANT => Value::Instant(nanos),
                TIME => Value::Time(nanos),
                _ => Value::Interval(0, nanos),
            }
        }
        tag => {
            let text = String::from_utf8(take_until(keys, 0)?.iter().map(|byte| byte - 1).collect()).ok()?.into();
            if tag == TEXT { Value::Text(text) } else { Value::Unreadable(text) }
        }
    })
}

fn take_until<'a>(keys: &mut &'a [u8], end: u8) -> Option<&'a [u8]> {
    let taken = keys.split_off(..=keys.iter().position(|&byte| byte == end)?)?;
    Some(&taken[..taken.len() - 1])
}

/// The size of a number whose bytes were all flipped by `flip`.
fn take_number(keys: &mut &[u8], flip: u8) -> Option<Number> {
    let magnitude = <[u8; 4]>::try_from(keys.split_off(..4)?).ok()?.map(|byte| byte ^ flip);
    let digits = take_until(keys, flip)?.iter().map(|byte| byte ^ flip);
    let places = digits.len() as i32 - (i32::from_be_bytes(magnitude) ^ i32::MIN);
    if digits.len() <= 38 {
        return Some(Number::new(digits.fold(0, |number, digit| number * 10 + i128::from(digit - b'0')), places));
    }
    Some(&text::plain_number(&digits.map(char::from).collect::<String>())? * &Number::new(1, places))
}
