//! One changed cell, in each of the ways that causes look at it.

use std::borrow::Cow;

use tieout_model::{Side, Sides};
use tieout_values::spelling::{Evidence, Spelling};
use tieout_values::{Form, Number, Value, text};

use crate::collector::Cells;

/// An old value and a new one.
pub struct Change<'a> {
    /// The canonical values.
    pub values: Sides<Value<'a>>,
    /// How each was written, if either is text.
    pub texts: Option<Sides<Cow<'a, str>>>,
    /// Both as decimals, if both are finite numbers.
    pub numbers: Option<Sides<Number>>,
    /// Both in nanoseconds, if both are dates, timestamps or times.
    pub times: Option<Sides<i128>>,
}

impl<'a> Change<'a> {
    pub fn of(form: &'a Form, cells: &'a Cells, row: usize) -> Self {
        let mut stored = Sides::from_fn(|side| form.cell(side, cells.values(side), row));
        let mut values = Sides::from_fn(|side| form.canonical(side, stored[side].clone()));
        if let Some(leaves) = only_difference(values.as_ref()) {
            values = leaves.map(Value::clone);
            stored = values.clone();
        }
        let written = |value: Value<'a>| if let Value::Text(text) = value { text } else { value.to_string().into() };
        let has_text = stored.iter().any(|value| matches!(value, Value::Text(_)));
        Self {
            texts: has_text.then(|| stored.map(written)),
            numbers: Sides::try_from_fn(|side| values[side].as_decimal().map(Cow::into_owned).ok_or(())).ok(),
            times: Sides::try_from_fn(|side| values[side].as_nanos().ok_or(())).ok().or_else(|| written_times(&values)),
            values,
        }
    }

    /// How far the arithmetic of floats may have moved one side's number: nothing for a decimal, unless it has so
    /// many digits that it was printed from a float.
    pub fn slack(&self, side: Side) -> f64 {
        match &self.values[side] {
            Value::Float(float) => float.error(),
            Value::Number(number) if (15..=17).contains(&number.significant_digits()) && number.places() > 6 => {
                number.to_f64().abs() * f64::EPSILON
            }
            _ => 0.0,
        }
    }
}

/// Two texts as the different instants that they spell in ISO 8601, which is how SQLite and JSON hold a timestamp.
fn written_times(values: &Sides<Value>) -> Option<Sides<i128>> {
    let instant = |value: &Value| match value {
        Value::Text(text) if text.get(4..5) == Some("-") => {
            text::stamp(text, &Spelling::default(), false, &mut Evidence::default()).map(|stamp| stamp.instant(None))
        }
        _ => None,
    };
    let times = Sides { source: instant(&values.source)?, target: instant(&values.target)? };
    (times.source != times.target).then_some(times)
}

/// For two nested values that differ in just one place, the values there.
fn only_difference<'v, 'a>(values: Sides<&'v Value<'a>>) -> Option<Sides<&'v Value<'a>>> {
    let parts: Vec<Sides<&Value>> = match (values.source, values.target) {
        (Value::List(a), Value::List(b)) if a.len() == b.len() => {
            a.iter().zip(b).map(|(source, target)| Sides { source, target }).collect()
        }
        (Value::Record(a), Value::Record(b)) if a.iter().map(|entry| &entry.0).eq(b.iter().map(|entry| &entry.0)) => {
            a.iter().zip(b).map(|(source, target)| Sides { source: &source.1, target: &target.1 }).collect()
        }
        _ => return None,
    };
    let mut differing = parts.into_iter().filter(|part| part.source != part.target);
    let only = differing.next().filter(|_| differing.next().is_none())?;
    only_difference(only).or(Some(only))
}
