//! The answer to any request. Its JSON form is a stored format: fields may be added, never changed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Cell, CheckReport, DiffReport, Error, ErrorDetail, Input, ManifestReport, TotalsReport};

/// The version of the JSON form of a [`Report`].
pub const FORMAT_VERSION: u32 = 1;

/// The answer of one command.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Report {
    /// The version of this format.
    pub format_version: u32,
    /// The command that ran.
    pub kind: ReportKind,
    /// How it ended.
    pub verdict: Verdict,
    /// What it found.
    #[serde(flatten)]
    pub findings: Findings,
    /// The shell command that gives this report again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

impl Report {
    /// A report of the current format.
    pub fn new(kind: ReportKind, verdict: Verdict, findings: Findings) -> Self {
        Self { format_version: FORMAT_VERSION, kind, verdict, findings, command: None }
    }

    /// The report of a run that could not reach a verdict.
    pub fn error(kind: ReportKind, error: &Error) -> Self {
        let mut error = error.detail().clone();
        for text in [Some(&mut error.message), error.file.as_mut(), error.help.as_mut()].into_iter().flatten() {
            *text = crate::location::shown(text);
        }
        Self::new(kind, Verdict::Error, Findings::Error { error })
    }

    /// The findings of a check, if this is one that ran to its end.
    pub fn check(&self) -> Option<&CheckReport> {
        match &self.findings {
            Findings::Check(check) => Some(check),
            _ => None,
        }
    }

    /// The findings of a profile, if this is one that ran to its end.
    pub fn profile(&self) -> Option<&crate::ProfileReport> {
        match &self.findings {
            Findings::Profile(profile) => Some(profile),
            _ => None,
        }
    }

    /// The findings of a diff, if this is one that ran to its end.
    pub fn diff(&self) -> Option<&DiffReport> {
        match &self.findings {
            Findings::Diff(diff) => Some(diff),
            _ => None,
        }
    }
}

/// A command.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReportKind {
    /// `tieout diff`.
    Diff,
    /// `tieout check`.
    Check,
    /// `tieout profile`.
    Profile,
    /// `tieout dedupe`.
    Dedupe,
    /// `tieout generate`.
    Generate,
    /// `tieout sql`.
    Sql,
    /// `tieout diff` of every table.
    Tables,
    /// `tieout totals`.
    Totals,
    /// `tieout manifest`.
    Manifest,
    /// `tieout sample`.
    Sample,
    /// `tieout test`.
    Test,
    /// `tieout history`.
    History,
    /// A command line that names no command.
    Usage,
}

/// How a run ended. Later verdicts outrank earlier ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Everything was read, and nothing is wrong.
    Pass,
    /// As `pass`, with something to look at.
    Warn,
    /// The data is wrong.
    Fail,
    /// tieout could not tell.
    Error,
}

impl Verdict {
    /// The exit status of a process that ends with this verdict.
    pub fn exit_code(self) -> u8 {
        match self {
            Verdict::Pass | Verdict::Warn => 0,
            Verdict::Fail => 1,
            Verdict::Error => 2,
        }
    }
}

/// What a command found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Findings {
    /// The run stopped.
    Error {
        /// Why.
        error: ErrorDetail,
    },
    /// How two datasets differ.
    Diff(Box<DiffReport>),
    /// Which rules the data meets.
    Check(Box<CheckReport>),
    /// How the tables of two databases or folders differ.
    Tables(Box<crate::TablesReport>),
    /// What a dataset holds.
    Profile(Box<crate::ProfileReport>),
    /// How many copies were dropped.
    Dedupe(DedupeReport),
    /// Which synthetic rows were written.
    Generate(crate::GenerateReport),
    /// The result of a query.
    Sql(SqlReport),
    /// Whether counts and sums agree.
    Totals(Box<TotalsReport>),
    /// How suites and scenarios ended.
    Tests(Box<crate::TestsReport>),
    /// How tests ended in the past.
    History(Box<crate::HistoryReport>),
    /// Whether files arrived whole.
    Manifest(Box<ManifestReport>),
    /// Which rows cover some tables.
    Sample(Box<crate::SampleReport>),
}

/// The findings of `tieout dedupe`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct DedupeReport {
    /// What was read.
    pub data: Input,
    /// The file that was written.
    pub out: String,
    /// The columns that make rows copies of each other; empty for all.
    pub key: Vec<String>,
    /// Rows read.
    pub rows_read: u64,
    /// Rows written.
    pub rows_written: u64,
    /// Written rows that stand for more than one.
    pub rows_repeated: u64,
}

/// The findings of `tieout sql`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SqlReport {
    /// The datasets that the query read.
    pub inputs: Vec<Input>,
    /// The names of the result's columns.
    pub columns: Vec<String>,
    /// How many rows the result has.
    pub row_count: u64,
    /// Its first rows; fewer than `row_count` when the result is long, and none when it went to `out`.
    pub rows: Vec<Vec<Cell>>,
    /// The file that holds the result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub out: Option<String>,
}
