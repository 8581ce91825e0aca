//! The options of the rules that take several.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::written::given;
use super::{Named, Names, Scalar};

/// What a check's failure means for the run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The run fails.
    #[default]
    Fail,
    /// The run warns, and exits with 0.
    Warn,
}

/// A kind of text that has a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TextFormat {
    /// An address such as `ann@example.com`, with a dot in its domain.
    Email,
    /// 32 hexadecimal digits in groups of 8, 4, 4, 4 and 12, in any case.
    Uuid,
    /// A day of the calendar, as `2024-03-31`.
    Date,
    /// A day and a time, as `2024-03-31T09:30:00`, with a `T` or a space, and perhaps a fraction and a zone.
    Timestamp,
    /// A time of day, as `09:30:00`, perhaps with a fraction.
    Time,
    /// An absolute address with a host, such as `https://example.com/a`.
    Url,
    /// Anything with a scheme, such as `urn:isbn:0451450523`.
    Uri,
    /// A name such as `db1.example.com`.
    Hostname,
    /// An address such as `192.0.2.1`.
    Ipv4,
    /// An address such as `2001:db8::1`.
    Ipv6,
    /// Either kind of IP address.
    Ip,
    /// An international number: a plus and 7 to 15 digits, which spaces or hyphens may group.
    Phone,
    /// 12 to 19 digits that pass the Luhn test, which spaces or hyphens may group.
    CreditCard,
    /// A bank account number whose check digits are right.
    Iban,
    /// A security's number whose check digit is right.
    Isin,
    /// Standard Base64, with its padding.
    Base64,
    /// Text that is not empty, and has no white space at either end.
    Trimmed,
}

/// How each value stands to the one before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// Greater.
    Increasing,
    /// Greater or equal.
    NotDecreasing,
    /// Less.
    Decreasing,
    /// Less or equal.
    NotIncreasing,
}

/// Limits on one measured value.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Bounds {
    /// The one value that passes.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub equals: Option<Scalar>,
    /// The least value that passes.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub min: Option<Scalar>,
    /// The greatest value that passes.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub max: Option<Scalar>,
    /// Only greater values pass.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub above: Option<Scalar>,
    /// Only lesser values pass.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub below: Option<Scalar>,
}

impl Bounds {
    /// Each limit that is set, after the SQL operator that a passing value meets it with.
    pub fn limits(&self) -> impl Iterator<Item = (&'static str, &Scalar)> {
        [("=", &self.equals), (">=", &self.min), (">", &self.above), ("<=", &self.max), ("<", &self.below)]
            .into_iter()
            .filter_map(|(operator, limit)| Some((operator, limit.as_ref()?)))
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limits: Vec<_> = self.limits().map(|(operator, limit)| format!("{operator} {limit}")).collect();
        f.write_str(&limits.join(" and "))
    }
}

/// Limits on a quantile.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Quantile {
    /// Which quantile, from 0 to 1 or as a percentage: 0.5 is the median.
    pub at: Scalar,
    /// The least value that passes.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub min: Option<Scalar>,
    /// The greatest value that passes.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub max: Option<Scalar>,
}

/// Another dataset.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Source {
    /// Where it is. A path starts from the rule file's folder.
    pub data: String,
    /// Its reading options, as for `--read`.
    #[serde(default, skip_serializing_if = "Named::is_empty")]
    pub read: Named<Scalar>,
    /// A SQL condition that chooses its rows.
    #[serde(rename = "where", default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
}

impl Source {
    /// All rows of the dataset at `data`.
    pub fn new(data: impl Into<String>) -> Self {
        Self { data: data.into(), ..Self::default() }
    }
}

/// Columns of another dataset.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Reference {
    /// Where it is, or its name under `datasets`. The name `data` is the dataset under test.
    pub data: String,
    /// Its column. By default, the one of the same name.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    /// Its columns, where there are several.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub columns: Option<Names>,
    /// A SQL condition that chooses its rows.
    #[serde(rename = "where", default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
}

impl Reference {
    /// The named columns of the dataset at `data`.
    pub fn new(data: impl Into<String>, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let (column, columns) = match Names::from_iter(columns) {
            Names(mut names) if names.len() < 2 => (names.pop(), None),
            names => (None, Some(names)),
        };
        Self { data: data.into(), column, columns, filter: None }
    }
}

/// How far a column's distribution may lie from that of another dataset.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Drift {
    /// Where the other dataset is, or its name under `datasets`.
    pub data: String,
    /// Its column. By default, the one of the same name.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    /// The greatest distance that passes, from 0 to 1 or as a percentage.
    pub max: Scalar,
    /// How the distance is measured. By default `ks` for numbers, dates and times, and `shares` for anything else.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub measure: Option<DriftMeasure>,
}

/// A distance between two distributions, from 0 for the same to 1 for nothing in common.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DriftMeasure {
    /// Kolmogorov-Smirnov: the greatest difference between the shares of rows up to any value.
    Ks,
    /// Total variation: the share of rows that would have to change their value for the two to agree.
    Shares,
}

/// The two columns that make each row a range.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Ranges {
    /// The column where a range starts.
    pub from: String,
    /// The column where it ends. NULL there means that it has no end.
    pub to: String,
    /// Whether a range holds its end, so that the next may not start there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inclusive: bool,
}
