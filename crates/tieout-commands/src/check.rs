//! The options of `tieout check`.

use std::path::PathBuf;

use tieout::{CheckRequest, Result, RuleSource, names};

use crate::words::{assignments, data};

const EXAMPLES: &str = "Examples:
  tieout check orders.csv orders-rules.yml
  tieout check orders.parquet orders-rules.yml --breaks breaks/ --out good.parquet
  tieout check orders.csv 'models/schema.yml#orders' --table customers=crm/people.csv

A rule file:
  columns:
    id: {type: integer, required: true, unique: true}
    status: {in: [open, closed]}
    email: {format: email, allow: 0.5%, severity: warn}
  checks:
    - name: closed has a date
      when: status = 'closed'
      row: closed_on is not null";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct CheckArgs {
    /// The data under test, or - for standard input
    pub data: String,
    /// The rule file, an ODCS contract or a dbt schema.yml; FILE#TABLE chooses one of its tables
    pub rules: String,
    /// Say where a table is that the rules refer to
    #[arg(long, value_name = "NAME=DATA")]
    table: Vec<String>,
    /// Check only the rows that meet a SQL condition
    #[arg(long = "where", value_name = "SQL", allow_hyphen_values = true)]
    pub filter: Option<String>,
    /// Pass when the data has no rows
    #[arg(long)]
    allow_empty: bool,
    /// Judge freshness, now and today as at this date or time [default: the time of the run]
    #[arg(long, value_name = "TIME")]
    as_of: Option<String>,
    /// Write every failure to failed.parquet in a folder
    #[arg(long, value_name = "DIR")]
    breaks: Option<PathBuf>,
    /// Write the rows that passed to a file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Recommend remigrating from this share of broken rows
    #[arg(long, value_name = "P%", default_value = "30%")]
    remigrate_from: String,
    /// Keep so many examples for each check
    #[arg(long, value_name = "N", default_value_t = 20)]
    examples: usize,
    /// Set a reading option for the data, as for diff
    #[arg(long, value_name = "NAME=VALUE")]
    read: Vec<String>,
}

impl CheckArgs {
    pub fn locations(&self) -> Vec<&str> {
        let tables = self.table.iter().filter_map(|table| Some(names::split_assignment(table).ok()?.1));
        tables.chain([&*self.data]).chain(RuleSource::split(self.rules.as_ref()).0.to_str()).collect()
    }

    pub fn request(&self) -> Result<CheckRequest> {
        let mut request = CheckRequest::new(data(&self.data, &self.read)?, self.rules.as_str());
        (request.data.filter, request.as_of) = (self.filter.clone(), self.as_of.clone());
        (request.breaks, request.out) = (self.breaks.clone(), self.out.clone());
        (request.allow_empty, request.examples) = (self.allow_empty, self.examples);
        request.remigrate_from = self.remigrate_from.parse()?;
        request.tables = assignments(&self.table, "--table NAME=DATA", |location| Ok(location.into()))?;
        Ok(request)
    }
}
