//! Covering arrays and synthetic rows.

use std::path::Path;

use tieout_check::Opener;
use tieout_dataset::Context;
use tieout_model::{Error, GenerateReport, GenerateRequest, Result};

/// Writes the tables that `request` asks for. `may_write` is asked about each file, once all inputs have been opened.
pub fn generate(
    _request: &GenerateRequest,
    _open: Opener,
    _may_write: &dyn Fn(&Path) -> Result<()>,
    _context: &Context,
) -> Result<GenerateReport> {
    Err(Error::new("this build cannot generate rows"))
}
