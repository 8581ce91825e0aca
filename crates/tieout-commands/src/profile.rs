//! The options of `tieout profile`.

use std::path::PathBuf;

use tieout::{ProfileRequest, Result};

use crate::scope::Scope;
use crate::words::data;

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
    #[command(flatten)]
    pub scope: Scope,
}

impl ProfileArgs {
    pub fn request(&self) -> Result<ProfileRequest> {
        let mut request = ProfileRequest::new(data(&self.data, &self.scope.read)?);
        request.data.filter.clone_from(&self.scope.filter);
        request.suggest.clone_from(&self.suggest);
        (request.columns, request.ignore) = self.scope.columns()?;
        request.allow_empty = self.scope.allow_empty;
        Ok(request)
    }
}
