//! The options of `tieout generate`.

use std::path::PathBuf;

use tieout::{Error, GenerateRequest, Result, RuleSource, names};

use crate::words::{assignments, columns};

const EXAMPLES: &str = "Examples:
  tieout generate orders.yml --rows 1000000 --out orders.parquet
  tieout generate orders.yml --strength 2 --invalid --out cases.xlsx
  tieout generate customers.yml orders.yml --rows customers=500 --rows orders=9000 --out 'shop/{table}.csv'
  tieout generate volumes.pict --strength 3 --out volumes.csv";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct GenerateArgs {
    /// A rule file or a PICT model, one for each table
    #[arg(required = true, value_name = "MODEL")]
    model: Vec<String>,
    /// The file to write: .parquet, .xlsx, .csv, .tsv, .jsonl or .json. In it, {table} is a table's name
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Cover every combination of the values of so many columns [default: 2 for a PICT model]
    #[arg(long, value_name = "T")]
    strength: Option<usize>,
    /// Write so many rows that keep the rules [default: 1000 for a rule file]
    #[arg(long, value_name = "[TABLE=]N")]
    rows: Vec<String>,
    /// Add rows that each break one rule, and name it in the column _invalid
    #[arg(long)]
    invalid: bool,
    /// Another seed gives other rows
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Leave these rules out
    #[arg(long, value_name = "NAMES")]
    skip: Vec<String>,
    /// Say where an existing table is that the rules refer to
    #[arg(long, value_name = "NAME=DATA")]
    table: Vec<String>,
    /// Take this date or time for freshness, now and today [default: the time of the run]
    #[arg(long, value_name = "TIME")]
    as_of: Option<String>,
}

impl GenerateArgs {
    pub fn locations(&self) -> Vec<&str> {
        let tables = self.table.iter().filter_map(|table| Some(names::split_assignment(table).ok()?.1));
        tables.chain(self.model.iter().filter_map(|model| RuleSource::split(model.as_ref()).0.to_str())).collect()
    }

    pub fn request(&self) -> Result<GenerateRequest> {
        let mut request = GenerateRequest::new("", &self.out);
        request.models = self.model.iter().map(|model| model.as_str().into()).collect();
        (request.strength, request.invalid, request.seed) = (self.strength, self.invalid, self.seed);
        (request.skip, request.as_of) = (columns(&self.skip)?, self.as_of.clone());
        request.tables = assignments(&self.table, "--table NAME=DATA", |location| Ok(location.into()))?;
        for rows in &self.rows {
            let (table, count) = names::split_assignment(rows)?;
            let count = count.trim().replace('_', "").parse().map_err(|_| {
                Error::new(format!("`{count}` is not a number of rows")).help("write it like 1000000 or orders=5000")
            })?;
            match table {
                Some(table) => request.table_rows.push((table, count)),
                None => request.rows = Some(count),
            }
        }
        Ok(request)
    }
}
