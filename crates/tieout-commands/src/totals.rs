//! The options of `tieout totals`.

use tieout::{Result, TotalsRequest};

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
    /// Count only the rows that meet a SQL condition
    #[arg(long = "where", value_name = "SQL", help_heading = "Rows", allow_hyphen_values = true)]
    filter: Option<String>,
    /// The same, for the source only
    #[arg(long, value_name = "SQL", help_heading = "Rows", allow_hyphen_values = true)]
    where_source: Option<String>,
    /// The same, for the target only
    #[arg(long, value_name = "SQL", help_heading = "Rows", allow_hyphen_values = true)]
    where_target: Option<String>,
    /// The same, for the rejects only
    #[arg(long, value_name = "SQL", help_heading = "Rows", allow_hyphen_values = true, requires = "rejects")]
    where_rejects: Option<String>,

    /// Sum only these columns, which must hold nothing but numbers [default: every column with numbers]
    #[arg(long, value_name = "COLS", help_heading = "Columns")]
    sum: Vec<String>,
    /// Reconcile only these columns, and those of --by and --sum
    #[arg(long, value_name = "COLS", help_heading = "Columns")]
    columns: Vec<String>,
    /// Leave these columns out
    #[arg(long, value_name = "COLS", help_heading = "Columns")]
    ignore: Vec<String>,
    /// Pair a source column with a target column of another name
    #[arg(long, value_name = "SOURCE=TARGET", help_heading = "Columns")]
    map: Vec<String>,
    /// Say what a column of text holds, as for diff
    #[arg(long = "type", value_name = "COL=TYPE", help_heading = "Columns")]
    types: Vec<String>,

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

    /// Set a reading option for every dataset, as for diff
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Reading")]
    read: Vec<String>,
    /// The same, for the source only
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Reading")]
    read_source: Vec<String>,
    /// The same, for the target only
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Reading")]
    read_target: Vec<String>,
    /// The same, for the rejects only
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Reading", requires = "rejects")]
    read_rejects: Vec<String>,
}

impl TotalsArgs {
    pub fn locations(&self) -> Vec<&str> {
        [&self.source, &self.target].into_iter().chain(&self.rejects).map(String::as_str).collect()
    }

    pub fn filters(&self) -> Vec<&str> {
        let filters = [&self.filter, &self.where_source, &self.where_target, &self.where_rejects];
        filters.into_iter().filter_map(Option::as_deref).collect()
    }

    pub fn request(&self) -> Result<TotalsRequest> {
        let given: [(&str, &[String]); _] = [
            ("rejects", self.rejects.as_slice()),
            ("by", &self.by),
            ("where", self.filter.as_slice()),
            ("where-source", self.where_source.as_slice()),
            ("where-target", self.where_target.as_slice()),
            ("where-rejects", self.where_rejects.as_slice()),
            ("sum", &self.sum),
            ("columns", &self.columns),
            ("ignore", &self.ignore),
            ("map", &self.map),
            ("type", &self.types),
            ("abs-tol", &self.abs_tol),
            ("rel-tol", &self.rel_tol),
            ("read", &self.read),
            ("read-source", &self.read_source),
            ("read-target", &self.read_target),
            ("read-rejects", &self.read_rejects),
        ];
        let mut request = TotalsRequest::new(&*self.source, &*self.target);
        for (name, values) in given {
            values.iter().try_for_each(|value| request.set(name, value))?;
        }
        (request.allow_empty, request.examples) = (self.allow_empty, self.examples);
        Ok(request)
    }
}
