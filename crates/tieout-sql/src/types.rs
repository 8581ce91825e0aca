//! The types that SQL works in.

use arrow::datatypes::*;
pub use tieout_values::build::{Digits, build, plain};
use tieout_values::column::{Kind, type_name};

/// The kinds of value that compare with each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Null,
    Text,
    Number,
    Instant,
    Time,
    Boolean,
    /// Left to DataFusion.
    Other,
}

impl Family {
    pub fn of(data_type: &DataType) -> Self {
        match Kind::of(&unnamed(data_type)) {
            Kind::Null => Family::Null,
            Kind::Text => Family::Text,
            Kind::Boolean => Family::Boolean,
            Kind::Time(_) => Family::Time,
            kind if kind.is_number() => Family::Number,
            kind if kind.is_instant() => Family::Instant,
            _ => Family::Other,
        }
    }

    /// Whether tieout's value rules read it from text.
    pub fn is_read(self) -> bool {
        !matches!(self, Family::Null | Family::Text | Family::Other)
    }

    /// What one of its values is called.
    pub fn noun(self) -> &'static str {
        match self {
            Family::Null => "NULL",
            Family::Text => "text",
            Family::Number => "a number",
            Family::Instant => "a date or a timestamp",
            Family::Time => "a time of day",
            Family::Boolean => "true or false",
            Family::Other => "a value of another kind",
        }
    }
}

/// A field for values that belong to no column.
pub fn unnamed(data_type: &DataType) -> Field {
    Field::new("", data_type.clone(), true)
}

/// The type as messages name it.
pub fn name_of(data_type: &DataType) -> String {
    type_name(&unnamed(data_type)).unwrap_or_default()
}

/// Whether every value of the type is a 64-bit integer.
pub fn fits_int64(data_type: &DataType) -> bool {
    data_type.is_null() || (data_type.is_integer() && *data_type != DataType::UInt64)
}
