//! Compares any two datasets in every row and cell, and says why they differ.
//!
//! ```
//! use tieout::{DiffRequest, Key, Verdict};
//!
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))?;
//! let mut request = DiffRequest::new("examples/orders-legacy.csv", "examples/orders-migrated.parquet");
//! request.key = Key::of(["order_id"]);
//! let report = tieout::diff(&request)?;
//!
//! assert_eq!(report.verdict, Verdict::Fail);
//! let findings = report.diff().expect("the report of a diff");
//! for column in &findings.columns {
//!     for cause in &column.causes {
//!         println!("{}: {} cells {}", column.name, cause.cells, cause.detail);
//!     }
//! }
//! println!("{}", tieout::render::text(&report, Default::default()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Data that differs is a [`Report`] with the verdict `Fail`. An [`Error`] means that tieout could not tell.
//!
//! A [`Session`] sets the memory limit, the threads and the mask, shows progress, and can be cancelled. It also
//! takes any [`dataset::Dataset`] of your own. Datasets yield Arrow arrays; the version of [`arrow`] may move in any
//! release, so use it through this crate.

mod cluster;
mod config;
mod fetch;
mod generate;
mod grow;
mod kept;
mod manifest;
mod needs;
mod profile;
mod report_file;
mod session;
mod tables;
mod totals;
pub mod yaml;

pub use kept::Kept;
pub use report_file::ReportFile;
pub use session::Session;
pub use tables::folder_name;
pub use tieout_check::RuleFile;
pub use tieout_dataset as dataset;
pub use tieout_dataset::arrow;
pub use tieout_files::write::{Aside, abandon_drafts};
pub use tieout_model::*;
pub use tieout_report as render;
pub use tieout_spark::{on_first_session as on_first_cluster, release_all as leave_clusters};
pub use tieout_values::column;

/// Runs a diff with the default [`Settings`].
pub fn diff(request: &DiffRequest) -> Result<Report> {
    Session::default().diff(request)
}

/// Runs a check with the default [`Settings`].
pub fn check(request: &CheckRequest) -> Result<Report> {
    Session::default().check(request)
}
