//! What tieout is asked, and what it answers.
//!
//! A front end builds a request, and a renderer reads a [`Report`]. Neither needs any other crate.

pub mod amounts;
mod check;
mod diff_report;
mod generate;
mod history;
mod manifest;
mod options;
mod profile;
mod report;
mod request;
pub mod rules;
mod sample;
mod tables_report;
mod test;
mod totals;

pub use check::*;
pub use diff_report::*;
pub use generate::*;
pub use history::*;
pub use manifest::*;
pub use options::{DiffOption, Takes, switch};
pub use profile::*;
pub use report::*;
pub use request::*;
pub use sample::*;
pub use tables_report::*;
pub use test::*;
pub use tieout_base::*;
pub use totals::*;
