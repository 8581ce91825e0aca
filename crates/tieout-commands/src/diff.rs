//! The options of `tieout diff`.

use std::path::PathBuf;

use tieout::{DiffRequest, Result};

use crate::sides::{Filters, Given, Pairing, Reading};

const EXAMPLES: &str = "Examples:
  tieout diff before.csv after.parquet
  tieout diff before.csv after.csv --key id --ignore loaded_at --abs-tol amount=0.01
  tieout diff before.csv after.csv --report diff.html --breaks breaks/
  tieout diff shop.db postgres://ann@db/shop --tables '!audit_*'

COLS is a comma-separated list, and the option repeats. A name in double quotes may hold anything.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct DiffArgs {
    /// The data as it was: a file, a folder, a glob, a URL, or - for standard input
    pub source: String,
    /// The data under test
    pub target: String,

    /// Compare these tables of two databases or folders: names, patterns with *, or !name to leave one out
    #[arg(long, value_name = "NAMES", help_heading = "Rows")]
    tables: Vec<String>,
    /// Pair rows by these columns [default: a key that tieout finds]
    #[arg(short, long, value_name = "COLS", help_heading = "Rows")]
    key: Vec<String>,
    /// Use no key: every copy of a row counts
    #[arg(long, conflicts_with = "key", help_heading = "Rows")]
    no_key: bool,
    #[command(flatten)]
    filters: Filters,

    /// Compare only these columns, and the key
    #[arg(long, value_name = "COLS", help_heading = "Columns")]
    columns: Vec<String>,
    #[command(flatten)]
    pairing: Pairing,
    /// Accept declared types of different kinds
    #[arg(long, help_heading = "Columns")]
    ignore_types: bool,

    /// Let numbers differ by up to X
    #[arg(long, value_name = "[COL=]X", help_heading = "Values")]
    abs_tol: Vec<String>,
    /// Let numbers differ by up to a share of the source value, such as 1e-6 or 0.5%
    #[arg(long, value_name = "[COL=]X", help_heading = "Values")]
    rel_tol: Vec<String>,
    /// Let dates and times differ by up to a duration, such as 500ms or 1h
    #[arg(long, value_name = "[COL=]DURATION", help_heading = "Values")]
    time_tol: Vec<String>,
    /// Ignore letter case in text
    #[arg(long, help_heading = "Values")]
    ignore_case: bool,
    /// Ignore white space around text
    #[arg(long, help_heading = "Values")]
    trim: bool,
    /// Count two spellings of one value, such as 1.50 and 1.5, as a difference
    #[arg(long, help_heading = "Values")]
    exact: bool,

    /// Pass with up to so many broken rows, or such a share of them
    #[arg(long, value_name = "N|P%", help_heading = "Verdict")]
    allow: Option<String>,
    /// Pass when neither side has a row
    #[arg(long, help_heading = "Verdict")]
    allow_empty: bool,
    /// Recommend remigrating from this share of broken rows
    #[arg(long, value_name = "P%", default_value = "30%", help_heading = "Verdict")]
    remigrate_from: String,
    /// Keep so many examples of each kind of break
    #[arg(long, value_name = "N", default_value_t = 20, help_heading = "Verdict")]
    examples: usize,
    /// Write every break to Parquet files in a folder
    #[arg(long, value_name = "DIR", help_heading = "Verdict")]
    breaks: Option<PathBuf>,

    #[command(flatten)]
    reading: Reading,
    /// Between two databases, fetch only rows whose checksums differ [default: where that measures quicker]
    #[arg(long, help_heading = "Reading")]
    narrow: bool,
    /// Fetch every row
    #[arg(long, conflicts_with = "narrow", help_heading = "Reading")]
    no_narrow: bool,
}

impl DiffArgs {
    pub fn filters(&self) -> Vec<&str> {
        self.filters.sql().collect()
    }

    pub fn request(&self) -> Result<DiffRequest> {
        let on = |is_on: bool| Vec::from_iter(is_on.then(|| "true".to_owned()));
        let given: [Given; _] = [
            ("tables", &self.tables),
            ("key", &self.key),
            ("no-key", &on(self.no_key)),
            ("columns", &self.columns),
            ("ignore-types", &on(self.ignore_types)),
            ("abs-tol", &self.abs_tol),
            ("rel-tol", &self.rel_tol),
            ("time-tol", &self.time_tol),
            ("ignore-case", &on(self.ignore_case)),
            ("trim", &on(self.trim)),
            ("exact", &on(self.exact)),
            ("allow", self.allow.as_slice()),
            ("allow-empty", &on(self.allow_empty)),
            ("remigrate-from", std::slice::from_ref(&self.remigrate_from)),
            ("narrow", &on(self.narrow)),
            ("no-narrow", &on(self.no_narrow)),
        ];
        let mut request = DiffRequest::new(&*self.source, &*self.target);
        let shared = [self.filters.given(), self.pairing.given(), self.reading.given()];
        for (name, values) in shared.concat().into_iter().chain(given) {
            values.iter().try_for_each(|value| request.set(name, value))?;
        }
        request.examples = self.examples;
        request.breaks.clone_from(&self.breaks);
        Ok(request)
    }
}
