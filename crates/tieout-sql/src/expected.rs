//! Columns of text whose type the user has given.

use std::sync::Arc;

use arrow::datatypes::Field;
use tieout_dataset::{Dataset, View};
use tieout_model::ValueType;
use tieout_values::Value;
use tieout_values::column::{Kind, Mark};

use crate::types::Family;

const KEY: &str = "tieout.expected";

/// `dataset`, of which SQL reads each column of text as the type that `type_of` gives for its index, if that is
/// text, a number, a date, a timestamp or a boolean. A value that does not read is NULL.
pub fn expecting(dataset: Arc<dyn Dataset>, type_of: impl Fn(usize) -> Option<ValueType>) -> Arc<dyn Dataset> {
    Arc::new(View::whole(dataset).marked(|index, field| {
        let untyped = Mark::Untyped.is_on(field) && matches!(Kind::of(field), Kind::Text | Kind::Mixed);
        if let Some(value_type) = type_of(index).filter(|_| untyped || Mark::Undeclared.is_on(field)) {
            field.metadata_mut().insert(KEY.to_owned(), value_type.name().to_owned());
        }
    }))
}

/// The family that the text of `field` is expected to be of.
pub fn family_of(field: &Field) -> Option<Family> {
    match field.metadata().get(KEY)?.parse().ok()? {
        ValueType::Integer | ValueType::Number => Some(Family::Number),
        ValueType::Date | ValueType::Timestamp => Some(Family::Instant),
        ValueType::Boolean => Some(Family::Boolean),
        ValueType::Text => Some(Family::Text),
        _ => None,
    }
}

/// `stored`, or NULL if it is neither text nor of the `expected` family.
#[inline]
pub fn only(stored: Value, expected: Option<Family>) -> Value {
    match (stored, expected) {
        (value @ Value::Text(_), _)
        | (value, None)
        | (value @ Value::Bool(_), Some(Family::Boolean))
        | (value @ (Value::Date(_) | Value::Instant(_)), Some(Family::Instant)) => value,
        (value, Some(Family::Number)) => {
            value.as_decimal().map_or(Value::Null, |number| Value::Number(number.into_owned()))
        }
        _ => Value::Null,
    }
}
