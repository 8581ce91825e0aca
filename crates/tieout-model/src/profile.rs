//! What `tieout profile` is asked, and what it finds.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Data, Input};

/// Describe a dataset, and perhaps draft rules from it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ProfileRequest {
    /// The rows.
    pub data: Data,
    /// Describe only these columns. Empty means all.
    pub columns: Vec<String>,
    /// Leave these columns out.
    pub ignore: Vec<String>,
    /// A file to write drafted rules to.
    pub suggest: Option<PathBuf>,
    /// Pass when there is no row.
    pub allow_empty: bool,
}

impl ProfileRequest {
    /// A profile of all columns.
    pub fn new(data: impl Into<Data>) -> Self {
        Self { data: data.into(), columns: Vec::new(), ignore: Vec::new(), suggest: None, allow_empty: false }
    }
}

/// The findings of `tieout profile`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ProfileReport {
    /// What was read.
    pub data: Input,
    /// How many rows it has.
    pub row_count: u64,
    /// Each column, followed by the fields inside it.
    pub columns: Vec<ColumnProfile>,
    /// Sets of columns that hold no NULL and are different in every row, the likeliest key first.
    pub candidate_keys: Vec<Vec<String>>,
    /// The rule file that was drafted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggested: Option<Suggested>,
}

/// A rule file that was drafted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Suggested {
    /// Where it was written.
    pub file: String,
    /// How many rules it has.
    pub rules: u64,
}

/// What one column holds, or one field inside a column. Whatever does not apply to its type is left out.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct ColumnProfile {
    /// Its name, or a path such as `address.zip` or `items[].price`.
    pub name: String,
    /// What all its values are: a type as rules name it, or `list`, `struct`, `map`, `binary`, `interval`, `mixed`, or
    /// `empty` where nothing says.
    #[serde(rename = "type")]
    pub value_type: String,
    /// The type that the data declares.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declared: Option<String>,
    /// How many cells it has: one for each row or, inside a list, for each element.
    pub cells: u64,
    /// How many of them are NULL.
    pub nulls: u64,
    /// How many different values it has, without NULL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distinct: Option<u64>,
    /// Its least value, apart from NaN and the infinities.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<String>,
    /// Its greatest value, apart from NaN and the infinities.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<String>,
    /// The mean of all its finite numbers, rounded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean: Option<String>,
    /// The fewest characters in a text, or elements in a list or a map.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_length: Option<u64>,
    /// The most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_length: Option<u64>,
    /// Its quantiles, in rising order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quantiles: Vec<Percentile>,
    /// How its values are spread over equal stretches of its range.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub histogram: Vec<Bin>,
    /// The values that it has most often.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commonest: Vec<Frequency>,
    /// The commonest shapes of its text: `9` is a digit, `A` a capital, and `a` any run of small letters.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub patterns: Vec<Frequency>,
    /// Where its values are of several types, how many are of each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub types: Vec<Frequency>,
    /// The figures above that are estimates. All others are exact.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub estimated: Vec<Estimated>,
    /// Whether it is masked, so that nothing is said of its values but how many they are.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub masked: bool,
    /// What is worth a look.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Why its values could not be read as the numbers or dates that they seem to be, and what to try.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
}

/// A figure of a [`ColumnProfile`] that can be an estimate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Estimated {
    /// The number of different values.
    Distinct,
    /// The quantiles.
    Quantiles,
    /// The counts of the histogram.
    Histogram,
    /// The commonest values, and their counts.
    Commonest,
    /// The patterns, and their counts.
    Patterns,
}

/// The least value that a share of all values does not exceed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Percentile {
    /// The share, in percent: 50 is the median.
    pub percent: u8,
    /// The value.
    pub value: String,
}

impl Percentile {
    /// The quantile at so many `percent`.
    pub fn new(percent: u8, value: String) -> Self {
        Self { percent, value }
    }
}

/// One bar of a histogram.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Bin {
    /// The least value that it holds.
    pub from: String,
    /// Where the next bar starts.
    pub below: String,
    /// How many cells it holds.
    pub count: u64,
}

impl Bin {
    /// The bar of the values from `from` and below `below`.
    pub fn new(from: String, below: String, count: u64) -> Self {
        Self { from, below, count }
    }
}

/// How many cells have one value, pattern or type.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Frequency {
    /// The value, the pattern or the type.
    pub value: String,
    /// How many cells have it.
    pub count: u64,
}

impl Frequency {
    /// `count` cells have `value`.
    pub fn new(value: String, count: u64) -> Self {
        Self { value, count }
    }
}
