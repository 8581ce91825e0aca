//! The one error type. Bad data is a result; an error means that tieout could not tell.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The result of anything that can stop a run.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a run could not reach a verdict: what happened, where, and what to try.
#[derive(Debug, Clone, PartialEq)]
pub struct Error(Box<ErrorDetail>);

/// The parts of an [`Error`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ErrorDetail {
    /// What went wrong.
    pub message: String,
    /// The file in which it went wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line of that file, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// The text of that line, where the file is one of rules.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
    /// What to try.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
}

impl Error {
    /// An error that says what went wrong.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(ErrorDetail { message: message.to_string(), ..ErrorDetail::default() }))
    }

    /// A fault in tieout itself, or a library's refusal that no input should cause.
    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(format!("internal error: {cause}")).help("this is a fault in tieout; please report it")
    }

    /// Names the file, unless the error already names one.
    pub fn in_file(mut self, file: impl fmt::Display) -> Self {
        self.0.file.get_or_insert_with(|| file.to_string());
        self
    }

    /// Names the line, counted from 1.
    pub fn at_line(mut self, line: u64) -> Self {
        self.0.line = Some(line);
        self
    }

    /// Gives the text of the line, unless it is empty.
    pub fn quoting(mut self, text: &str) -> Self {
        self.0.quote = (!text.is_empty()).then(|| text.to_owned());
        self
    }

    /// Says what to try.
    pub fn help(mut self, help: impl fmt::Display) -> Self {
        self.0.help = Some(help.to_string());
        self
    }

    /// The message, place and advice.
    pub fn detail(&self) -> &ErrorDetail {
        &self.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        match (&self.0.file, self.0.line) {
            (Some(file), Some(line)) => write!(f, " ({file}:{line})"),
            (Some(file), None) => write!(f, " ({file})"),
            (None, _) => Ok(()),
        }
    }
}

impl std::error::Error for Error {}
