//! Reports as files.

use std::path::{Path, PathBuf};

use tieout_files::write::refuse_inputs;
use tieout_model::Result;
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
            _ => {
                Err(tieout_model::Error::new(format!("{} is not named as JSON", path.display()))
                    .help("end it in .json"))
            }
        }
    }

    /// Checks the name, so that a long run is not wasted. It must not be that of any of `inputs`.
    pub fn new<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        refuse_inputs(path, inputs)?;
        Ok(Self { path: path.to_owned(), format: ReportFormat::of_path(path)? })
    }
}
