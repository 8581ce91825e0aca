//! What `tieout generate` is asked, and what it answers.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Cell, Data, RuleSource};

/// Make synthetic rows from models.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct GenerateRequest {
    /// One model for each table: rules, or a file in the language of PICT. A table is named after its model's file.
    pub models: Vec<RuleSource>,
    /// The file to write, whose name gives the format. In it `{table}` stands for a table's name. A folder gets a
    /// Parquet file for each table.
    pub out: PathBuf,
    /// Cover every combination of the values of so many columns. A PICT model has 2, unless rows are asked for.
    pub strength: Option<usize>,
    /// How many rows that keep the rules each table has. Those that cover combinations come first.
    pub rows: Option<u64>,
    /// The same for single tables, by name.
    pub table_rows: Vec<(String, u64)>,
    /// Add rows that each break one rule, and name it in the column `_invalid`.
    pub invalid: bool,
    /// What all chance comes from.
    pub seed: u64,
    /// The names of the rules that need not hold.
    pub skip: Vec<String>,
    /// Existing datasets, by the names that the rules use for them.
    pub tables: Vec<(String, Data)>,
    /// The date or time that `freshness`, `now` and `today` start from. By default, that of the run.
    pub as_of: Option<String>,
}

impl GenerateRequest {
    /// One table, of the size that its model suggests.
    pub fn new(model: impl Into<RuleSource>, out: impl Into<PathBuf>) -> Self {
        Self {
            models: vec![model.into()],
            out: out.into(),
            strength: None,
            rows: None,
            table_rows: Vec::new(),
            invalid: false,
            seed: 0,
            skip: Vec::new(),
            tables: Vec::new(),
            as_of: None,
        }
    }
}

/// The findings of `tieout generate`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct GenerateReport {
    /// The seed that gives these rows again.
    pub seed: u64,
    /// Each table that was written, in the order of the models.
    pub generated: Vec<Generated>,
}

/// One table that was generated.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Generated {
    /// Its name.
    pub name: String,
    /// The file of its model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The file that was written.
    pub out: String,
    /// The names of its columns.
    pub columns: Vec<String>,
    /// How many rows it has, with the invalid ones.
    pub row_count: u64,
    /// What its first rows cover.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub covering: Option<Covering>,
    /// The rules that its last rows break, or were meant to.
    pub invalid: Vec<BrokenRule>,
    /// The rules that were skipped.
    pub skipped: Vec<String>,
    /// Whatever turns a pass into a warning.
    pub warnings: Vec<String>,
    /// What else is worth knowing.
    pub notes: Vec<String>,
}

/// A covering array.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Covering {
    /// How many columns each combination has.
    pub strength: u64,
    /// How many rows the array has.
    pub rows: u64,
    /// No such array has fewer rows than this.
    pub least_rows: u64,
    /// How many combinations it covers, which is all that the constraints allow.
    pub covered: u64,
    /// How many combinations the constraints rule out.
    pub ruled_out: u64,
    /// The columns whose values it combines.
    pub factors: Vec<Factor>,
}

/// One column of a covering array.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Factor {
    /// Its name.
    pub name: String,
    /// The values, or kinds of value, that are combined.
    pub values: Vec<Cell>,
    /// Those that the constraints allow in no row.
    pub ruled_out: Vec<Cell>,
}

/// A rule that rows were to break on purpose.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct BrokenRule {
    /// Its name, as the column `_invalid` has it.
    pub name: String,
    /// How many rows break it and nothing else.
    pub rows: u64,
    /// Why none does, if none does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why_not: Option<String>,
}
