//! Files as datasets.

mod arrays;
mod avro;
mod binary;
mod compression;
mod csv;
mod encoding;
mod foreign;
mod format;
mod ipc;
mod json;
pub mod location;
mod orc;
mod parquet;
mod source;
mod workbook;
pub mod write;

use std::sync::Arc;

use tieout_dataset::{Context, Dataset};
use tieout_model::{ReadOptions, Result};

pub use crate::source::{Backing, Source};

/// The most columns that a dataset may have.
pub const MAX_COLUMNS: usize = 100_000;

/// Whether `error` says only that a file holds nothing, not even a header. A job leaves such a part where it has no rows.
pub fn is_empty(error: &tieout_model::Error) -> bool {
    error.detail().message == "the file is empty"
}

/// Opens the file at `location`, or standard input for `-`.
pub fn open(location: &str, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
    open_source(Source::open(location, context)?, options, context)
}

/// If `source` is a workbook, the names of the sheets in which any cell is filled, in their order.
pub fn sheets(source: &Source) -> Result<Option<Vec<String>>> {
    let names = || {
        workbook::is_workbook(&source.read(0..source.len().min(256))?)
            .then(|| workbook::filled_sheets(source))
            .transpose()
    };
    names().map_err(|error| error.in_file(source.name()))
}

/// Reads a file's bytes as rows. The format is known from the content, or else the name.
pub fn open_source(source: Source, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
    let name = source.name().to_owned();
    format::open(source, options, context).map_err(|error| error.in_file(name))
}
