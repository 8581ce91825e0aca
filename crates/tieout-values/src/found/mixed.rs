//! The cells of a mixed column. Each is JSON, in which a string that starts with U+0000 stands for a value that JSON
//! lacks: the next letter gives its kind.

use std::fmt::Write;

use crate::{Float, Number, Value, Width, text};

/// Appends the text that stands for `value`. A finite float stands as the decimal that it equals.
pub fn encode(value: &Value, out: &mut String) {
    let mut tagged = |tag: char, payload: &dyn std::fmt::Display| quote(&format!("\0{tag}{payload}"), out);
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(_) | Value::Number(_) => _ = write!(out, "{value}"),
        Value::Float(float) => match float.shortest() {
            // The shortest decimal of a large float can be an integer that the float is not.
            Some(_) if (2f64.powi(53)..2f64.powi(64)).contains(&float.value().abs()) => {
                _ = write!(out, "{}", Number::exactly(float.value()));
            }
            Some(decimal) => _ = write!(out, "{decimal}"),
            None => tagged('f', &float.value()),
        },
        Value::Date(day) => tagged('d', day),
        Value::Instant(nanos) => tagged('i', nanos),
        Value::Time(nanos) => tagged('t', nanos),
        Value::Interval(months, nanos) => tagged('v', &format_args!("{months} {nanos}")),
        Value::Uuid(uuid) => tagged('u', uuid),
        Value::Bytes(bytes) => tagged('x', &bytes.iter().map(|&byte| char::from(byte)).collect::<String>()),
        Value::Text(text) | Value::Unreadable(text) if text.starts_with('\0') => tagged('s', text),
        Value::Text(text) | Value::Unreadable(text) => quote(text, out),
        Value::List(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index > 0 { "," } else { "" });
                encode(item, out);
            }
            out.push(']');
        }
        Value::Record(entries) => {
            out.push('{');
            for (index, (key, value)) in entries.iter().enumerate() {
                out.push_str(if index > 0 { "," } else { "" });
                if let Value::Text(_) = key {
                    encode(key, out);
                } else {
                    let mut encoded = "\0k".to_owned();
                    encode(key, &mut encoded);
                    quote(&encoded, out);
                }
                out.push(':');
                encode(value, out);
            }
            out.push('}');
        }
    }
}

fn quote(text: &str, out: &mut String) {
    _ = write!(out, "{}", serde_json::Value::from(text));
}

/// The value that `cell` stands for.
pub fn decode(cell: &str) -> Value<'_> {
    if let Some(text) = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'))
        && !text.contains('\\')
    {
        return Value::text(text);
    }
    match text::json(cell) {
        Some(value) if cell.contains("\\u0000") => untagged(value),
        Some(value) => value,
        None => Value::Unreadable(cell.into()),
    }
}

fn untagged(value: Value<'static>) -> Value<'static> {
    match value {
        Value::List(items) => Value::List(items.into_iter().map(untagged).collect()),
        Value::Record(entries) => {
            Value::Record(entries.into_iter().map(|(key, value)| (untagged(key), untagged(value))).collect())
        }
        Value::Text(text) => text.strip_prefix('\0').and_then(read_tagged).unwrap_or(Value::Text(text)),
        value => value,
    }
}

fn read_tagged(text: &str) -> Option<Value<'static>> {
    let (tag, payload) = text.split_at_checked(1)?;
    Some(match tag {
        "f" => Value::Float(Float::new(payload.parse().ok()?, Width::Double)),
        "d" => Value::Date(payload.parse().ok()?),
        "i" => Value::Instant(payload.parse().ok()?),
        "t" => Value::Time(payload.parse().ok()?),
        "v" => {
            let (months, nanos) = payload.split_once(' ')?;
            Value::Interval(months.parse().ok()?, nanos.parse().ok()?)
        }
        "u" => Value::Uuid(payload.parse().ok()?),
        "x" => Value::Bytes(payload.chars().map(|byte| byte as u8).collect()),
        "k" => decode(payload).into_owned(),
        _ => Value::Text(payload.to_owned().into()),
    })
}
