//! The options of `tieout profile`.

use std::path::PathBuf;

use tieout::{ProfileRequest, Result};

use crate::words::{columns, data};

const EXAMPLES: &str = "Examples:
  tieout profile orders.csv --report orders.html
  tieout profile orders.csv --suggest orders-rules.yml";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct ProfileArgs {
    /// The dataset, or - for standard input
    pub data: String,
    /// Draft rules that the data passes, and write them to this file
    #[arg(long, value_name = "RULES")]
    suggest: Option<PathBuf>,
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
    allow_empty: bool,
    /// Set a reading option, as for diff
    #[arg(long, value_name = "NAME=VALUE")]
    read: Vec<String>,
}

impl ProfileArgs {
    pub fn request(&self) -> Result<ProfileRequest> {
        let mut request = ProfileRequest::new(data(&self.data, &self.read)?);
        request.data.filter.clone_from(&self.filter);
        request.suggest.clone_from(&self.suggest);
        (request.columns, request.ignore) = (columns(&self.columns)?, columns(&self.ignore)?);
        request.allow_empty = self.allow_empty;
        Ok(request)
    }
}
