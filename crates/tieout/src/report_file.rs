//! Reports as files.

use std::path::{Path, PathBuf};

use tieout_files::write::{Output, refuse_inputs};
use tieout_model::{Error, Report, ReportKind, Result};
use tieout_report::ReportFormat;

/// A file for a report, whose name gives the format: `.html`, `.xml` for JUnit, `.json`, `.md` or `.xlsx`.
#[derive(Debug, Clone)]
pub struct ReportFile {
    pub(crate) path: PathBuf,
    pub(crate) format: ReportFormat,
}

impl ReportFile {
    /// A file for the JSON of Cucumber, whose name must end in `.json`.
    pub fn cucumber(path: &Path) -> Result<Self> {
        match ReportFormat::of_path(path) {
            Ok(ReportFormat::Json) => Ok(Self { path: path.to_owned(), format: ReportFormat::Cucumber }),
            _ => Err(Error::new(format!("{} is not named as JSON", path.display())).help("end it in .json")),
        }
    }

    /// Checks the name, so that a long run is not wasted. It must not be that of any of `inputs`.
    pub fn new<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        refuse_inputs(path, inputs)?;
        Ok(Self { path: path.to_owned(), format: ReportFormat::of_path(path)? })
    }

    /// Puts an error in place of an earlier run's report, which would pass for this run's if this one were killed. Any
    /// other file may yet turn out to be an input, and stays.
    pub fn withdraw(&self, kind: ReportKind) {
        if self.path.is_file() && std::fs::File::open(&self.path).is_ok_and(|file| self.format.wrote(file)) {
            let error = Error::new("the run has not come to its end").help("it is still going, or it was killed");
            let saved =
                self.format.render(&Report::error(kind, &error)).and_then(|bytes| Output::save(&self.path, &bytes));
            _ = saved.map_err(|_| std::fs::remove_file(&self.path));
        }
    }
}
