//! The kinds of report file.

use std::path::Path;

use tieout_model::{Error, Report, Result};

/// A kind of report file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReportFormat {
    /// One self-contained web page.
    Html,
    /// JUnit XML, for CI servers.
    Junit,
    /// The whole report, for programs.
    Json,
    /// Markdown that fits a pull-request comment.
    Markdown,
    /// An Excel workbook.
    Workbook,
    /// The JSON of Cucumber, for a run of tests. No extension stands for it.
    Cucumber,
}

impl ReportFormat {
    /// The format that a file's extension names, in any letter case.
    pub fn of_path(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("html" | "htm") => Ok(Self::Html),
            Some("xml") => Ok(Self::Junit),
            Some("json") => Ok(Self::Json),
            Some("md") => Ok(Self::Markdown),
            Some("xlsx") => Ok(Self::Workbook),
            _ => Err(Error::new(format!("the name `{}` does not say which kind of report to write", path.display()))
                .help("end it in .html, .htm, .xml (JUnit), .json, .md or .xlsx")),
        }
    }

    /// The content of the file.
    pub fn render(self, report: &Report) -> Result<Vec<u8>> {
        match self {
            Self::Html => crate::html(report).map(String::into_bytes),
            Self::Junit => crate::junit(report).map(String::into_bytes),
            Self::Json => Ok(crate::json(report).into_bytes()),
            Self::Markdown => Ok(crate::markdown(report).into_bytes()),
            Self::Cucumber => Ok(crate::cucumber(report).into_bytes()),
            Self::Workbook => crate::workbook(report),
        }
    }
}
