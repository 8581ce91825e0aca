//! The types of columns, as options and reports name them.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::names::choose;
use crate::{Error, Result};

/// What a column of text holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ValueType {
    /// Text, compared by code points.
    Text,
    /// Whole numbers, which may have leading zeros or a plus.
    Integer,
    /// Any numbers, which may have leading zeros or a plus.
    Number,
    /// True or false.
    Boolean,
    /// Days.
    Date,
    /// Instants.
    Timestamp,
    /// Times of day.
    Time,
    /// UUIDs, in any case, with or without hyphens.
    Uuid,
    /// JSON documents.
    Json,
}

impl ValueType {
    pub(crate) const NAMES: &[(&str, ValueType)] = &[
        ("text", Self::Text),
        ("integer", Self::Integer),
        ("number", Self::Number),
        ("boolean", Self::Boolean),
        ("date", Self::Date),
        ("timestamp", Self::Timestamp),
        ("time", Self::Time),
        ("uuid", Self::Uuid),
        ("json", Self::Json),
    ];

    /// The word for it in options and rule files.
    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|choice| choice.1 == self).map_or("", |choice| choice.0)
    }
}

impl FromStr for ValueType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        choose("type", text, Self::NAMES)
    }
}

/// How a column's declared type changed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TypeChange {
    /// It did not, or one is the usual stand-in for the other.
    #[default]
    Same,
    /// At least one side declares no type.
    Undeclared,
    /// The target's type holds every value of the source's, and more.
    Widened,
    /// The target's type is of the same kind, and cannot hold every value of the source's.
    Narrowed,
    /// The types are of different kinds. This fails the diff.
    Different,
}
