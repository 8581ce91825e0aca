//! The findings of a diff of every table.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{DiffReport, Error, ErrorDetail, Findings, Report, ReportKind, Side, Verdict};

/// How the tables of two databases or folders differ.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TablesReport {
    /// The database or the folder of the source, without its credentials.
    pub source: String,
    /// The same of the target.
    pub target: String,
    /// Every table that was chosen, in order of name.
    pub tables: Vec<TableReport>,
    /// Tables that the target lacks. Any fails the run.
    pub tables_only_in_source: Vec<String>,
    /// Tables that the source lacks. Any fails the run.
    pub tables_only_in_target: Vec<String>,
    /// Tables that `--tables` did not choose.
    pub tables_left_out: Vec<String>,
    /// Whether the run failed because no table has a row.
    pub empty: bool,
    /// The folder that holds a folder of breaks for each table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub breaks: Option<String>,
}

/// How one table differs. It has the fields of a diff's report, or else `only_in` or `error`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TableReport {
    /// Its name in the source, or in the target if only that has it.
    pub name: String,
    /// Always `diff`.
    pub kind: ReportKind,
    /// How its diff ended.
    pub verdict: Verdict,
    /// The one side that has it, where the other does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only_in: Option<Side>,
    /// Why it could not be compared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<ErrorDetail>,
    /// What its diff found.
    #[serde(flatten)]
    pub diff: Option<Box<DiffReport>>,
}

impl TableReport {
    /// A table that only `side` has.
    pub fn alone(name: String, side: Side) -> Self {
        Self { name, kind: ReportKind::Diff, verdict: Verdict::Fail, only_in: Some(side), error: None, diff: None }
    }

    /// A table whose diff ended so.
    pub fn compared(name: String, outcome: Result<Report, Error>) -> Self {
        let (verdict, diff, error) = match outcome {
            Ok(Report { verdict, findings: Findings::Diff(diff), .. }) => (verdict, Some(diff), None),
            Ok(_) => (Verdict::Error, None, Some(Error::internal("a diff gave other findings").detail().clone())),
            Err(error) => (Verdict::Error, None, Some(error.detail().clone())),
        };
        Self { name, kind: ReportKind::Diff, verdict, only_in: None, error, diff }
    }
}

impl Report {
    /// The findings of a diff of every table, if this is one that ran to its end.
    pub fn tables(&self) -> Option<&TablesReport> {
        match &self.findings {
            Findings::Tables(tables) => Some(tables),
            _ => None,
        }
    }
}
