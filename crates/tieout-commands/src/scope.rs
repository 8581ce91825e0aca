//! The options by which `profile` and `sample` are told what to look at.

use tieout::Result;

use crate::words::columns;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Scope {
    /// Describe only these columns
    #[arg(long, value_name = "COLS")]
    columns: Vec<String>,
    /// Leave these columns out
    #[arg(long, value_name = "COLS")]
    ignore: Vec<String>,
    /// Describe only the rows for which this condition is true
    #[arg(long = "where", value_name = "SQL")]
    pub filter: Option<String>,
    /// Pass when there are no rows
    #[arg(long)]
    pub allow_empty: bool,
    /// Set a reading option, as for diff
    #[arg(long, value_name = "NAME=VALUE")]
    pub read: Vec<String>,
}

impl Scope {
    /// The columns that were chosen, and those that were left out.
    pub fn columns(&self) -> Result<(Vec<String>, Vec<String>)> {
        Ok((columns(&self.columns)?, columns(&self.ignore)?))
    }
}
