//! The options of `tieout totals`.

use tieout::{Result, TotalsRequest};

use crate::sides::{Filters, Given, Pairing, Reading};

const EXAMPLES: &str = "Examples:
  tieout totals before.csv after.parquet
  tieout totals before.csv after.parquet --by region,day --sum amount --abs-tol 0.01
  tieout totals input.csv output.parquet --rejects rejected.csv";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct TotalsArgs {
    /// The data as it was
    source: String,
    /// The data under test
    target: String,

    /// Also reconcile each group of rows that are equal in these columns
    #[arg(long, value_name = "COLS", help_heading = "Rows")]
    by: Vec<String>,
    /// The rows that were kept out of the target: each total of the source must be the target's plus theirs
    #[arg(long, value_name = "DATA", help_heading = "Rows")]
    rejects: Option<String>,
    #[command(flatten)]
    filters: Filters,
    /// The same, for the rejects only
    #[arg(long, value_name = "SQL", help_heading = "Rows", allow_hyphen_values = true, requires = "rejects")]
    where_rejects: Option<String>,

    /// Sum only these columns, which must hold nothing but numbers [default: every column with numbers]
    #[arg(long, value_name = "COLS", help_heading = "Columns")]
    sum: Vec<String>,
    /// Reconcile only these columns, and those of --by and --sum
    #[arg(long, value_name = "COLS", help_heading = "Columns")]
    columns: Vec<String>,
    #[command(flatten)]
    pairing: Pairing,

    /// Let each sum differ by up to X
    #[arg(long, value_name = "[COL=]X", help_heading = "Verdict")]
    abs_tol: Vec<String>,
    /// Let each sum differ by up to a share of the source's, such as 1e-6 or 0.5%
    #[arg(long, value_name = "[COL=]X", help_heading = "Verdict")]
    rel_tol: Vec<String>,
    /// Pass when there is no row
    #[arg(long, help_heading = "Verdict")]
    allow_empty: bool,
    /// List so many groups, those that break first
    #[arg(long, value_name = "N", default_value_t = 100, help_heading = "Verdict")]
    examples: usize,

    #[command(flatten)]
    reading: Reading,
    /// The same, for the rejects only
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Reading", requires = "rejects")]
    read_rejects: Vec<String>,
}

impl TotalsArgs {
    pub fn locations(&self) -> Vec<&str> {
        [&self.source, &self.target].into_iter().chain(&self.rejects).map(String::as_str).collect()
    }

    pub fn filters(&self) -> Vec<&str> {
        self.filters.sql().chain(self.where_rejects.as_deref()).collect()
    }

    pub fn request(&self) -> Result<TotalsRequest> {
        let given: [Given; _] = [
            ("rejects", self.rejects.as_slice()),
            ("by", &self.by),
            ("sum", &self.sum),
            ("columns", &self.columns),
            ("abs-tol", &self.abs_tol),
            ("rel-tol", &self.rel_tol),
        ];
        // An option for one dataset comes after that for all.
        let for_rejects: [Given; _] =
            [("where-rejects", self.where_rejects.as_slice()), ("read-rejects", &self.read_rejects)];
        let mut request = TotalsRequest::new(&*self.source, &*self.target);
        let shared = [self.filters.given(), self.pairing.given(), self.reading.given()];
        for (name, values) in given.into_iter().chain(shared.concat()).chain(for_rejects) {
            values.iter().try_for_each(|value| request.set(name, value))?;
        }
        (request.allow_empty, request.examples) = (self.allow_empty, self.examples);
        Ok(request)
    }
}
