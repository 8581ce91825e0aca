//! The kinds of report file.

use std::io::{Read, Seek};
use std::path::Path;

use tieout_model::{Error, Report, Result};

fn is_verdict(word: &str) -> bool {
    ["PASS:", "WARN:", "FAIL:", "ERROR:"].contains(&word)
}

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

    /// Whether `file` is a report of this format, as far as its start shows.
    pub fn wrote(self, mut file: impl Read + Seek) -> bool {
        let mut start = Vec::new();
        if self == Self::Workbook {
            let Ok(mut book) = zip::ZipArchive::new(file) else { return false };
            _ = book.by_name("docProps/core.xml").map(|about| about.take(2000).read_to_end(&mut start));
        } else {
            _ = file.by_ref().take(2000).read_to_end(&mut start);
        }
        let start = String::from_utf8_lossy(&start);
        match self {
            Self::Html => start.contains(r#"<meta name="generator" content="tieout">"#),
            Self::Junit => start.contains(r#"<testsuites name="tieout""#),
            Self::Json => start.starts_with("{\n  \"format_version\"") && start.contains("\n  \"verdict\""),
            Self::Markdown => start.starts_with("### ") && start.split(' ').nth(2).is_some_and(is_verdict),
            Self::Cucumber => start.starts_with('[') && start.contains(r#""elements": ["#),
            Self::Workbook => start.contains("<dc:creator>tieout<"),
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
