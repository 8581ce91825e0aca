//! One value, apart from how it was stored.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use crate::calendar::{self, DAY};
use crate::{Float, Number};

/// One value. Two canonical values of one [`Form`](crate::Form) are `==` exactly when their cells are equal.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value<'a> {
    /// NULL.
    Null,
    /// True or false.
    Bool(bool),
    /// An integer or a decimal.
    Number(Number),
    /// A binary float.
    Float(Float),
    /// Days since 1970-01-01.
    Date(i64),
    /// Nanoseconds since 1970-01-01 00:00 UTC.
    Instant(i128),
    /// Nanoseconds since midnight.
    Time(i128),
    /// Months and nanoseconds. A day is 24 hours.
    Interval(i64, i128),
    /// A UUID.
    Uuid(u128),
    /// Text.
    Text(Cow<'a, str>),
    /// Bytes that are not text.
    Bytes(Cow<'a, [u8]>),
    /// Elements in order.
    List(Vec<Value<'a>>),
    /// The entries of a struct, a map or an object.
    Record(Vec<(Value<'a>, Value<'a>)>),
    /// Text that does not read as the kind opposite it.
    Unreadable(Cow<'a, str>),
}

impl<'a> Value<'a> {
    /// Borrowed text.
    pub fn text(text: &'a str) -> Self {
        Value::Text(Cow::Borrowed(text))
    }

    /// The same value, borrowing nothing.
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Value::Null => Value::Null,
            Value::Bool(value) => Value::Bool(value),
            Value::Number(value) => Value::Number(value),
            Value::Float(value) => Value::Float(value),
            Value::Date(value) => Value::Date(value),
            Value::Instant(value) => Value::Instant(value),
            Value::Time(value) => Value::Time(value),
            Value::Interval(months, nanos) => Value::Interval(months, nanos),
            Value::Uuid(value) => Value::Uuid(value),
            Value::Text(text) => Value::Text(text.into_owned().into()),
            Value::Bytes(bytes) => Value::Bytes(bytes.into_owned().into()),
            Value::List(items) => Value::List(items.into_iter().map(Value::into_owned).collect()),
            Value::Record(entries) => {
                Value::Record(entries.into_iter().map(|(key, value)| (key.into_owned(), value.into_owned())).collect())
            }
            Value::Unreadable(text) => Value::Unreadable(text.into_owned().into()),
        }
    }

    /// A number as it is, and a finite float as its shortest decimal.
    pub fn as_decimal(&self) -> Option<Cow<'_, Number>> {
        match self {
            Value::Number(number) => Some(Cow::Borrowed(number)),
            Value::Float(float) => float.shortest().map(Cow::Owned),
            _ => None,
        }
    }

    /// An instant, a date or a time of day in nanoseconds.
    pub fn as_nanos(&self) -> Option<i128> {
        match *self {
            Value::Instant(nanos) | Value::Time(nanos) => Some(nanos),
            Value::Date(day) => Some(i128::from(day) * DAY),
            _ => None,
        }
    }

    /// The order of values in which floats and decimals interleave by size.
    pub fn cmp_by_size(&self, other: &Self) -> Ordering {
        let across = |float: &Float, number: &Number| match float.shortest() {
            Some(decimal) => decimal.cmp(number).then(Ordering::Greater),
            None if float.value() < 0.0 => Ordering::Less,
            None => Ordering::Greater,
        };
        match (self, other) {
            (Value::Float(float), Value::Number(number)) => across(float, number),
            (Value::Number(number), Value::Float(float)) => across(float, number).reverse(),
            _ => self.cmp(other),
        }
    }

    /// Appends bytes that two values share exactly when they are `==`.
    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        fn put(out: &mut Vec<u8>, tag: u8, bytes: &[u8]) {
            out.push(tag);
            out.extend((bytes.len() as u64).to_le_bytes());
            out.extend(bytes);
        }
        match self {
            Value::Null => out.push(0),
            Value::Bool(value) => out.extend([1, u8::from(*value)]),
            Value::Number(number) => match number.parts() {
                Some((digits, scale)) => put(out, 2, bytemuck::bytes_of(&[digits, scale.into()])),
                None => put(out, 3, number.scientific().as_bytes()),
            },
            Value::Float(float) => put(out, 4, &Float::bits(float.value()).to_le_bytes()),
            Value::Date(day) => put(out, 5, &day.to_le_bytes()),
            Value::Instant(nanos) => put(out, 6, &nanos.to_le_bytes()),
            Value::Time(nanos) => put(out, 7, &nanos.to_le_bytes()),
            Value::Interval(months, nanos) => put(out, 8, bytemuck::bytes_of(&[(*months).into(), *nanos])),
            Value::Uuid(uuid) => put(out, 9, &uuid.to_le_bytes()),
            Value::Text(text) => put(out, 10, text.as_bytes()),
            Value::Bytes(bytes) => put(out, 11, bytes),
            Value::Unreadable(text) => put(out, 12, text.as_bytes()),
            Value::List(items) => {
                put(out, 13, &items.len().to_le_bytes());
                items.iter().for_each(|item| item.encode(out));
            }
            Value::Record(entries) => {
                put(out, 14, &entries.len().to_le_bytes());
                entries.iter().flat_map(|(key, value)| [key, value]).for_each(|part| part.encode(out));
            }
        }
    }

    /// Writes the value as it stands inside a nested one, which is as JSON.
    fn write_nested(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Null => f.write_str("null"),
            Value::Float(float) if float.value().is_finite() => write!(f, "{self}"),
            Value::Bool(_) | Value::Number(_) | Value::List(_) | Value::Record(_) => write!(f, "{self}"),
            _ => self.write_quoted(f),
        }
    }

    fn write_quoted(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", serde_json::Value::String(self.to_string()))
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Null => f.write_str("NULL"),
            Value::Bool(value) => value.fmt(f),
            Value::Number(number) => number.fmt(f),
            Value::Float(float) => float.fmt(f),
            Value::Date(day) => calendar::write_date(f, *day),
            Value::Instant(nanos) => {
                let (day, time) = calendar::split(*nanos);
                calendar::write_date(f, day)?;
                f.write_str(" ")?;
                calendar::write_time(f, time)
            }
            Value::Time(nanos) => calendar::write_time(f, *nanos),
            Value::Interval(months, nanos) => {
                for (count, unit) in [(i128::from(*months), "month"), (nanos / DAY, "day")] {
                    if count != 0 {
                        write!(f, "{count} {unit}{} ", if count.abs() == 1 { "" } else { "s" })?;
                    }
                }
                calendar::write_time(f, nanos % DAY)
            }
            Value::Uuid(uuid) => {
                let hex = format!("{uuid:032x}");
                write!(f, "{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..])
            }
            Value::Text(text) | Value::Unreadable(text) => f.write_str(text),
            Value::Bytes(bytes) => {
                f.write_str("\\x")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
            }
            Value::List(items) => {
                f.write_str("[")?;
                for (index, item) in items.iter().enumerate() {
                    f.write_str(if index > 0 { ", " } else { "" })?;
                    item.write_nested(f)?;
                }
                f.write_str("]")
            }
            Value::Record(entries) => {
                f.write_str("{")?;
                for (index, (key, value)) in entries.iter().enumerate() {
                    f.write_str(if index > 0 { ", " } else { "" })?;
                    key.write_quoted(f)?;
                    f.write_str(": ")?;
                    value.write_nested(f)?;
                }
                f.write_str("}")
            }
        }
    }
}
