//! One copy of each row, within a memory limit.
//!
//! One pass writes an entry for each row: the fingerprint of its key, its position and its count. Grouping the
//! entries picks the *survivors*, and a second pass writes those rows as they stand.

mod entries;
mod layout;
mod spelling;
mod survivors;
mod write;

use std::sync::Arc;

use tieout_dataset::{Context, Dataset, spool};
use tieout_files::write::{TableWriter, refuse_inputs};
use tieout_model::words::counted;
use tieout_model::{DedupeReport, DedupeRequest, Result};

pub use crate::layout::Layout;

/// The column that says how many rows a written row stands for.
pub const ROW_COUNT: &str = "_row_count";

/// Writes one copy of each row of `dataset`, or of each key, in the dataset's order and with a [`ROW_COUNT`].
///
/// Rows are copies when their values are equal. If the data already has a count, the counts of copies add up.
/// Columns in `mask` are compared by their real values, and written as [`MASKED`](tieout_model::MASKED).
pub fn dedupe(
    request: &DedupeRequest,
    dataset: Arc<dyn Dataset>,
    mask: &[String],
    context: &Context,
) -> Result<DedupeReport> {
    refuse_inputs(&request.out, [request.data.location.as_str(), &dataset.input().name])?;
    let layout = Layout::new(spool(dataset, context)?, &request.key, mask)?;
    let mut writer = TableWriter::create(&request.out, layout.written_fields(), context)?;
    let survivors = spelling::survivors(&layout, request.keep, context)?;
    write::write(&layout, &survivors, &mut writer, context)?;
    writer.finish()?.commit()?;

    let mut report = DedupeReport::default();
    report.data = layout.dataset.input();
    if survivors.read.blank > 0 {
        report.data.notes.push(format!("skipped {}", counted(survivors.read.blank, "blank row")));
    }
    if layout.counts.is_some() {
        report.data.notes.push(format!("added up the {ROW_COUNT} that it already had"));
    }
    report.out = request.out.display().to_string();
    report.key = if request.key.is_empty() { Vec::new() } else { layout.key_names };
    report.rows_read = survivors.read.rows;
    report.rows_written = survivors.outcome.rows;
    report.rows_repeated = survivors.outcome.repeated;
    Ok(report)
}
