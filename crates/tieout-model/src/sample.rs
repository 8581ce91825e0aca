//! The request and the findings of `tieout sample`.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Data, Input, RuleSource};

/// Choose a few real rows that cover some tables.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SampleRequest {
    /// The tables. A database stands for all of its own.
    pub data: Vec<Data>,
    /// The folder to write to.
    pub out: PathBuf,
    /// Patterns that choose tables. With any, a folder or a workbook holds tables rather than being one.
    pub tables: Vec<String>,
    /// Rules, each with the table that they are for. Without one, the name of a file tells; a folder has a file for
    /// each table.
    pub rules: Vec<(Option<String>, RuleSource)>,
    /// How many blocks make a combination that must be covered, from 1 to 3.
    pub strength: u8,
    /// Add rows until the largest table has so many.
    pub rows: Option<u64>,
    /// Files of SQL queries to cover too, or folders of them.
    pub queries: Vec<PathBuf>,
    /// Keep the rows of the sample that is in `out`, and add only what it lacks.
    pub update: bool,
    /// Only these columns have blocks. Empty means all. All columns are written in any case.
    pub columns: Vec<String>,
    /// These columns have no blocks.
    pub ignore: Vec<String>,
    /// The columns whose values are replaced.
    pub pseudonymize: Vec<String>,
    /// The secret that decides what they are replaced with.
    pub pseudonym_key: Option<PseudonymKey>,
    /// Pass when there are no rows.
    pub allow_empty: bool,
}

impl SampleRequest {
    /// A sample that covers every pair of blocks.
    pub fn new(data: impl IntoIterator<Item = impl Into<Data>>, out: impl Into<PathBuf>) -> Self {
        Self {
            data: data.into_iter().map(Into::into).collect(),
            out: out.into(),
            tables: Vec::new(),
            rules: Vec::new(),
            strength: 2,
            rows: None,
            queries: Vec::new(),
            update: false,
            columns: Vec::new(),
            ignore: Vec::new(),
            pseudonymize: Vec::new(),
            pseudonym_key: None,
            allow_empty: false,
        }
    }
}

/// A secret, which is never printed.
#[derive(Clone, PartialEq, Eq)]
pub struct PseudonymKey(pub String);

impl PseudonymKey {
    /// The environment variable from which the command takes it.
    pub const VARIABLE: &str = "TIEOUT_PSEUDONYM_KEY";
}

impl fmt::Debug for PseudonymKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(crate::location::HIDDEN)
    }
}

/// The findings of `tieout sample`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SampleReport {
    /// The folder that was written to.
    pub out: String,
    /// How many blocks make a combination.
    pub strength: u8,
    /// Each table.
    pub sampled: Vec<SampledTable>,
    /// The references that were kept whole.
    pub references: Vec<KeptReference>,
    /// The queries that were covered.
    pub queries: Vec<CoveredQuery>,
    /// Why the verdict is not `pass`.
    pub warnings: Vec<String>,
}

/// One table of a sample.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SampledTable {
    /// Its name, as queries know it.
    pub name: String,
    /// What was read.
    pub data: Input,
    /// The file or folder that holds its sample.
    pub file: String,
    /// The rule file that holds its blocks.
    pub model: String,
    /// Rows read.
    pub rows_read: u64,
    /// Rows written.
    pub rows_written: u64,
    /// The written rows, by the first reason for which each is there.
    pub reasons: SampleReasons,
    /// Rows of an earlier sample that are no longer in the data.
    pub rows_gone: u64,
    /// Single blocks, then pairs and triples as far as the strength goes.
    pub coverage: Vec<BlockCoverage>,
    /// The blocks, column by column.
    pub blocks: Vec<SampledBlock>,
    /// What the data shows of how its columns depend on each other.
    pub dependencies: Vec<String>,
    /// The columns whose values were replaced.
    pub pseudonymized: Vec<String>,
}

/// Why rows are in a sample.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SampleReasons {
    /// They were in the sample that was updated.
    pub earlier: u64,
    /// A query needs them.
    pub queries: u64,
    /// They cover blocks.
    pub blocks: u64,
    /// Other rows refer to them.
    pub references: u64,
    /// They fill it up.
    pub filling: u64,
}

/// The combinations of so many blocks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct BlockCoverage {
    /// How many occur in the data.
    pub in_data: u64,
    /// How many occur in the sample.
    pub in_sample: u64,
}

/// One block, in the data and in the sample.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SampledBlock {
    /// Its column or nested field; none for a block of whole rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    /// What it holds.
    pub name: String,
    /// Whether it is covered by itself only, and not in combinations.
    pub alone: bool,
    /// Its rows in the data.
    pub in_data: u64,
    /// Its rows in the sample.
    pub in_sample: u64,
}

/// A reference from one table of a sample to another, or to itself.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct KeptReference {
    /// The table that refers.
    pub table: String,
    /// Its columns.
    pub columns: Vec<String>,
    /// The table that is referred to.
    pub to_table: String,
    /// Its columns.
    pub to_columns: Vec<String>,
    /// Rows of the sample that refer to nothing, since they do so in the data.
    pub orphans: u64,
}

/// One query that a sample is for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CoveredQuery {
    /// Its file, with its number if that has several.
    pub name: String,
    /// How many rows it gives on the sample, if it runs there.
    pub rows: Option<u64>,
    /// How many of its cases the sample covers.
    pub covered: u64,
    /// Its cases for which no rows were found in the data.
    pub not_covered: Vec<String>,
    /// Why some or all of it could not be followed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}
