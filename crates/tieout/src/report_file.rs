//! Reports as files.

use std::path::{Path, PathBuf};

use tieout_files::write::{Output, refuse_inputs};
use tieout_model::{Report, Result};
use tieout_report::ReportFormat;

/// A file for a report, whose name gives the format: `.html`, `.xml` for JUnit, `.json`, `.md` or `.xlsx`.
#[derive(Debug, Clone)]
pub struct ReportFile {
    path: PathBuf,
    format: ReportFormat,
}

impl ReportFile {
    /// Checks the name, so that a long run is not wasted. It must not be that of any of `inputs`.
    pub fn new<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        refuse_inputs(path, inputs)?;
        Ok(Self { path: path.to_owned(), format: ReportFormat::of_path(path)? })
    }

    /// Writes the file whole, or leaves it as it was.
    pub fn save(&self, report: &Report) -> Result<()> {
        Output::save(&self.path, &self.format.render(report)?)
    }

    /// Writes the file or, failing that, removes an earlier one that would pass for this run's.
    pub fn save_or_remove(&self, report: &Report) {
        if self.save(report).is_err() && self.path.is_file() {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}
