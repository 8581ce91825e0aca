//! What `tieout check` is asked, and what it answers.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::rules::{Rules, Severity};
use crate::{Cell, Data, ErrorDetail, Health, Input, Percent, Place, Verdict};

/// Where the rules of a check are.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum RuleSource {
    /// In a file: tieout's own, whose paths start from its folder, or an ODCS contract or a dbt `schema.yml`, where
    /// `#TABLE` after the path chooses a table.
    File(PathBuf),
    /// Right here. The paths in them start from the working folder.
    Given(Box<Rules>),
}

impl RuleSource {
    /// The file and the table that a path such as `schema.yml#orders` names.
    pub fn split(path: &Path) -> (&Path, Option<&str>) {
        let parts = path.to_str().and_then(|text| text.rsplit_once('#')).filter(|_| !path.exists());
        parts.map_or((path, None), |(file, table)| (Path::new(file), Some(table)))
    }
}

impl From<Rules> for RuleSource {
    fn from(rules: Rules) -> Self {
        Self::Given(Box::new(rules))
    }
}

impl From<&str> for RuleSource {
    fn from(path: &str) -> Self {
        Self::File(path.into())
    }
}

impl From<&Path> for RuleSource {
    fn from(path: &Path) -> Self {
        Self::File(path.into())
    }
}

/// Hold a dataset against rules.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CheckRequest {
    /// The data under test.
    pub data: Data,
    /// What must be true of it.
    pub rules: RuleSource,
    /// Other datasets, by the names that the rules use for them. One with no reading options of its own takes those of
    /// the data that a whole export has in common, such as its encoding.
    pub tables: Vec<(String, Data)>,
    /// Pass when the data has no rows.
    pub allow_empty: bool,
    /// The date or time that `freshness`, `now` and `today` start from. By default, that of the run.
    pub as_of: Option<String>,
    /// A folder to write every failure to.
    pub breaks: Option<PathBuf>,
    /// A file to write the rows that passed to. Its name gives the format.
    pub out: Option<PathBuf>,
    /// The share of broken rows from which to recommend `remigrate` rather than `repair`.
    pub remigrate_from: Percent,
    /// How many examples the report keeps for each check.
    pub examples: usize,
}

impl CheckRequest {
    /// A check of all rows, which writes no file.
    pub fn new(data: impl Into<Data>, rules: impl Into<RuleSource>) -> Self {
        Self {
            data: data.into(),
            rules: rules.into(),
            tables: Vec::new(),
            allow_empty: false,
            as_of: None,
            breaks: None,
            out: None,
            remigrate_from: Percent::whole(30),
            examples: 20,
        }
    }
}

/// The findings of `tieout check`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CheckReport {
    /// What was read.
    pub data: Input,
    /// The rule file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rules: Option<String>,
    /// How many rows the data has.
    pub row_count: u64,
    /// One result for each declared check, in the order of the rules.
    pub checks: Vec<CheckResult>,
    /// A row is broken if it fails any check whose severity is `fail`.
    pub health: Health,
    /// Whether the run failed for having no rows.
    pub empty: bool,
    /// Whatever, beside the checks, turns a pass into a warning.
    pub warnings: Vec<String>,
    /// The columns whose values are hidden.
    pub columns_masked: Vec<String>,
    /// The folder that holds every failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub breaks: Option<String>,
    /// The file that holds the rows that passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub out: Option<String>,
}

impl CheckReport {
    /// The result of the check with this name.
    pub fn check(&self, name: &str) -> Option<&CheckResult> {
        self.checks.iter().find(|check| check.name == name)
    }
}

/// The result of one check.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CheckResult {
    /// Its name, such as `age.max`.
    pub name: String,
    /// How it ended. A check that had nothing to evaluate warns.
    pub verdict: Verdict,
    /// How many rows fail it, for a check that judges rows. For `sql`, how many its query returned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_rows: Option<u64>,
    /// How many rows it looked at, which leaves out those that it passed over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evaluated_rows: Option<u64>,
    /// How many groups fail it, for a check that judges the groups of `by`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_groups: Option<u64>,
    /// How many groups it looked at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evaluated_groups: Option<u64>,
    /// What it asks, in words.
    pub rule: String,
    /// What was found, such as `avg(price) is 12.5`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// What its author wrote about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// What its failure means for the run.
    pub severity: Severity,
    /// How many failures it allows, as a count or a share.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allow: Option<String>,
    /// The names of the values in its examples.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    /// Its first failures.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<CheckExample>,
    /// Why it could not be run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<ErrorDetail>,
}

impl CheckResult {
    /// The result of a check that has not been run.
    pub fn new(name: impl Into<String>, rule: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            verdict: Verdict::Error,
            failed_rows: None,
            evaluated_rows: None,
            failed_groups: None,
            evaluated_groups: None,
            rule: rule.into(),
            detail: None,
            description: None,
            severity: Severity::Fail,
            allow: None,
            columns: Vec::new(),
            examples: Vec::new(),
            error: None,
        }
    }
}

/// A row or a group that fails a check.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CheckExample {
    /// Where it stands, if it is a row of the data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Place>,
    /// One value for each of the check's `columns`.
    pub values: Vec<Cell>,
}

impl CheckExample {
    /// An example with these values.
    pub fn new(at: Option<Place>, values: Vec<Cell>) -> Self {
        Self { at, values }
    }
}
