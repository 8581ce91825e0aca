//! What `tieout test` is asked, and what it answers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Findings, Report, ReportKind, Verdict};

/// Run suites and scenarios.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct TestRequest {
    /// Suites, feature files, and folders to search for both. Empty means the current folder.
    pub paths: Vec<PathBuf>,
    /// Run only the tests whose tags meet all of these, such as `smoke and not slow`.
    pub tags: Vec<String>,
    /// Run only the tests whose name holds one of these, in any case.
    pub names: Vec<String>,
    /// Whether each of `names` is a whole name.
    pub exact: bool,
    /// Values that take the place of those in the suites.
    pub variables: Vec<(String, String)>,
    /// How many tests run at once. 0 is taken as 1.
    pub jobs: usize,
    /// A folder in which the tests' scratch folders are made and kept. By default they are temporary.
    pub scratch: Option<PathBuf>,
    /// Where results are kept.
    pub history: History,
    /// Take this run's figures as the usual ones from now on.
    pub accept: bool,
}

/// Where the results of tests are kept.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum History {
    /// In `.tieout/history.db` under the current folder.
    #[default]
    Default,
    /// In this file.
    File(PathBuf),
    /// Nowhere.
    None,
}

/// The findings of `tieout test`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TestsReport {
    /// Each test that was chosen, in the order of the files. A suite's setup or teardown is among them if it did not pass.
    pub tests: Vec<TestReport>,
    /// How many tests the filters left out.
    pub tests_left_out: u64,
    /// How long the run took.
    pub seconds: f64,
    /// Whatever, beside the tests, turns a pass into a warning.
    pub warnings: Vec<String>,
}

/// The result of one test.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TestReport {
    /// Its name, with that of its case in brackets.
    pub name: String,
    /// The name of its case, if it is one of several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
    /// The suite or feature file.
    pub file: String,
    /// The name of the feature, for a scenario.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feature: Option<String>,
    /// Where it starts in its file.
    pub line: u64,
    /// Its tags, without `@`.
    pub tags: Vec<String>,
    /// The worst verdict of its steps, or `error` if it was not run.
    pub verdict: Verdict,
    /// How long it took.
    pub seconds: f64,
    /// The first stage that did not pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_failed_stage: Option<String>,
    /// Why it was not run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_run: Option<String>,
    /// Its scratch folder, if that was kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scratch: Option<String>,
    /// Its steps. One that has several parts, such as a drill, stands here once for each.
    pub steps: Vec<StepReport>,
}

impl TestReport {
    /// A test that has not been run.
    pub fn new(name: impl Into<String>, file: impl Into<String>, line: u64) -> Self {
        Self {
            name: name.into(),
            case: None,
            file: file.into(),
            feature: None,
            line,
            tags: Vec::new(),
            verdict: Verdict::Error,
            seconds: 0.0,
            first_failed_stage: None,
            not_run: None,
            scratch: None,
            steps: Vec::new(),
        }
    }

    /// Its name without that of its case.
    pub fn base_name(&self) -> &str {
        let base = self.case.as_ref().and_then(|case| self.name.strip_suffix(&format!(" [{case}]")));
        base.unwrap_or(&self.name)
    }
}

/// The result of one step. A step that ran a command also has the fields of that command's report.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct StepReport {
    /// Its `name`, or else how it was written.
    pub name: String,
    /// What it did, such as `run` or `diff`.
    pub step: String,
    /// In a scenario, the word that it starts with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keyword: Option<String>,
    /// Where it stands in its file.
    pub line: u64,
    /// The stage that it checks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    /// How it ended, or `null` if it was skipped.
    pub verdict: Option<Verdict>,
    /// How long it took. For `run`, the job alone.
    pub seconds: f64,
    /// Reasons for its verdict beside those in its findings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    /// What else there is to say of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    /// What it measured, such as `rows` or `peak_memory` in bytes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<String, f64>,
    /// The last lines that a job printed, unless it passed or a mask is in force.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub printed: Vec<String>,
    /// How each rule of its mapping fared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mapping: Option<MappingReport>,
    /// The runs of a growth drill.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub growth: Vec<GrowthRun>,
    /// The kind of its findings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<ReportKind>,
    /// What its command found, or the error that stopped it.
    #[serde(flatten)]
    pub findings: Option<Findings>,
}

impl From<Report> for StepReport {
    fn from(Report { kind, verdict, findings, .. }: Report) -> Self {
        Self { verdict: Some(verdict), kind: Some(kind), findings: Some(findings), ..Self::default() }
    }
}

/// How a target stands to its mapping.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct MappingReport {
    /// The file that holds it, unless the suite does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Each rule that was recomputed. None are at the depth `types`.
    pub rules: Vec<MappingRule>,
    /// Target columns without a rule that the source has too.
    pub by_name: Vec<String>,
    /// Target columns that neither a rule nor the source's names cover.
    pub uncovered: Vec<String>,
}

/// One rule of a mapping.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct MappingRule {
    /// The target column, or `null` for the rule that says which rows there are.
    pub column: Option<String>,
    /// What it says.
    pub rule: String,
    /// Its line or row in the mapping.
    pub line: u64,
    /// How many rows break it.
    pub broken_rows: u64,
}

/// One run of a job on so many times its input.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct GrowthRun {
    /// How many copies of the input it had.
    pub times: u64,
    /// How many rows those are.
    pub rows: u64,
    /// How long it took.
    pub seconds: f64,
    /// Its peak memory in bytes, unless it was too brief to be seen.
    pub peak_memory: Option<u64>,
}

/// The names of metrics that more than one part of tieout knows.
pub mod metric {
    /// A step's time.
    pub const SECONDS: &str = "seconds";
    /// The rows of the data that a step looked at: for a diff, the target's.
    pub const ROWS: &str = "rows";
    /// The rows of a job's input.
    pub const INPUT_ROWS: &str = "input_rows";
    /// The bytes of a job's input files.
    pub const INPUT_BYTES: &str = "input_bytes";
    /// A job's peak memory in bytes.
    pub const PEAK_MEMORY: &str = "peak_memory";
}

impl Report {
    /// The findings of `tieout test`, if its tests could be read.
    pub fn tests(&self) -> Option<&TestsReport> {
        match &self.findings {
            Findings::Tests(tests) => Some(tests),
            _ => None,
        }
    }
}
