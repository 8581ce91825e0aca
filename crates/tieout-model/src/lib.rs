//! What tieout is asked, and what it answers.
//!
//! A front end builds a request, and a renderer reads a [`Report`]. Neither needs any other crate.

mod check;
mod diff_report;
mod error;
pub mod location;
mod manifest;
pub mod names;
mod options;
mod profile;
mod read;
mod report;
mod request;
pub mod rules;
mod share;
mod side;
mod tables_report;
mod totals;
pub mod variables;
pub mod words;

pub use check::*;
pub use diff_report::*;
pub use error::{Error, ErrorDetail, Result};
pub use manifest::*;
pub use options::{DiffOption, Takes};
pub use profile::*;
pub use read::{Format, ReadOptions, Unmatched};
pub use report::*;
pub use request::*;
pub use share::{Allowance, Percent};
pub use side::{Side, Sides};
pub use tables_report::*;
pub use totals::*;
