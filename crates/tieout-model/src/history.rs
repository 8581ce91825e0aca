//! What `tieout history` is asked, and what it answers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Verdict;

/// Show past runs of tests.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct HistoryRequest {
    /// The history. By default `.tieout/history.db` under the current folder.
    pub file: Option<PathBuf>,
    /// Show only the tests whose name holds this, in any case.
    pub name: Option<String>,
    /// How many runs of each test to show.
    pub last: usize,
    /// Estimate the time of each job on an input of this size.
    pub estimate: Option<InputSize>,
}

impl Default for HistoryRequest {
    fn default() -> Self {
        Self { file: None, name: None, last: 20, estimate: None }
    }
}

/// The size of a job's input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum InputSize {
    /// So many rows.
    Rows(u64),
    /// Files of so many bytes.
    Bytes(u64),
}

/// The findings of `tieout history`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct HistoryReport {
    /// The file that was read.
    pub history: String,
    /// Each test, by file and name.
    pub trends: Vec<Trend>,
    /// An estimate for each job whose input was measured, if one was asked for.
    pub estimates: Vec<Estimate>,
}

/// The last runs of one test.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Trend {
    /// Its suite or feature file.
    pub file: String,
    /// Its name.
    pub name: String,
    /// Its runs, the oldest first.
    pub runs: Vec<PastRun>,
}

/// One run of a test.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PastRun {
    /// When it ended, in UTC.
    pub at: String,
    /// How it ended.
    pub verdict: Verdict,
    /// How long it took.
    pub seconds: f64,
    /// The steps that ran.
    pub steps: Vec<PastStep>,
}

/// One step of a past run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PastStep {
    /// Its name.
    pub name: String,
    /// How it ended.
    pub verdict: Verdict,
    /// What it measured, its `seconds` included.
    pub metrics: BTreeMap<String, f64>,
}

/// How long a job will take.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Estimate {
    /// The suite or feature file.
    pub file: String,
    /// The test, whose cases count as one.
    pub test: String,
    /// The step that runs the job.
    pub step: String,
    /// The input that it is for.
    pub size: InputSize,
    /// The time to expect.
    pub seconds: f64,
    /// How many runs it rests on.
    pub runs: u64,
    /// The least and the greatest input of those runs.
    pub sizes: [u64; 2],
}
