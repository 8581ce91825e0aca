//! What each format makes of a report.

mod formats;
mod hostile;
#[path = "../reports/mod.rs"]
mod reports;
mod snapshots;
mod workbook;

use tieout_model::Report;

fn named(name: &str) -> Report {
    reports::all().into_iter().find(|(other, _)| *other == name).unwrap().1
}
