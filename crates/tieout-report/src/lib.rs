//! Renders a [`Report`](tieout_model::Report) for people and for programs.
//!
//! A report first becomes a view, which holds every sentence and table. Each format only lays that view out, so a
//! new command needs a new view and no new renderer. Whatever came from the data passes through one module that
//! makes it visible and harmless. This crate writes no files and prints nothing.
//!
//! ```
//! use tieout_model::{Error, Report, ReportKind};
//! use tieout_report::{TextStyle, text};
//!
//! let error = Error::new("a quote is not closed").in_file("orders.csv").at_line(3);
//! let report = Report::error(ReportKind::Diff, &error);
//! assert_eq!(text(&report, TextStyle::default()), "error: a quote is not closed\n  --> orders.csv:3\n");
//! ```

mod cucumber;
mod format;
mod html;
mod json;
mod junit;
mod markdown;
mod show;
mod text;
mod view;
mod workbook;

pub use cucumber::cucumber;
pub use format::ReportFormat;
pub use html::html;
pub use json::{json, json_schema, rules_schema};
pub use junit::junit;
pub use markdown::markdown;
pub use text::{TextStyle, errors, text};
pub use workbook::workbook;
