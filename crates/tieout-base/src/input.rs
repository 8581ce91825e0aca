//! How data is named and quoted in a report.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What stands in place of each value of a masked column.
pub const MASKED: &str = "[masked]";

/// A value from the data, as text, or `None` for NULL.
pub type Cell = Option<String>;

/// A dataset, and how it was read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Input {
    /// Its name, as the user gave it.
    pub name: String,
    /// Its format, such as `csv`.
    pub format: String,
    /// The reading options in force, whether given or found.
    pub read: BTreeMap<String, String>,
    /// The condition that chose its rows.
    #[serde(rename = "where", default, skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
    /// Whatever was out of the ordinary in reading it, such as `skipped 2 title lines`.
    pub notes: Vec<String>,
    /// A digest of the values that stand outside the rows, as in the header of an XML document. It is not reported.
    #[serde(skip)]
    pub outside_rows: Option<u64>,
}

impl Input {
    /// A dataset with nothing to note yet.
    pub fn new(name: impl Into<String>, format: impl Into<String>) -> Self {
        Self { name: name.into(), format: format.into(), ..Self::default() }
    }
}

/// Where a row stands in its dataset.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Place {
    /// The file, where the dataset has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line on which the row starts in a text file, else its row number. Both count from 1.
    pub line: u64,
}

impl Place {
    /// A line or row of a dataset that is one file.
    pub fn at(line: u64) -> Self {
        Self { file: None, line }
    }
}
