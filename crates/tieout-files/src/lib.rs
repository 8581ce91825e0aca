//! Files as datasets.

mod arrays;
mod compression;
mod csv;
mod encoding;
mod foreign;
mod format;
mod json;
mod parquet;
mod source;
pub mod write;

use std::sync::Arc;

use tieout_dataset::{Context, Dataset};
use tieout_model::{ReadOptions, Result};

pub use crate::source::Source;

/// The most columns that a dataset may have.
pub const MAX_COLUMNS: usize = 100_000;

/// Opens the file at `location`, or standard input for `-`.
pub fn open(location: &str, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
    open_source(Source::open(location, context)?, options, context)
}

/// Reads a file's bytes as rows. The format is known from the content, or else the name.
pub fn open_source(source: Source, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
    let name = source.name().to_owned();
    format::open(source, options, context).map_err(|error| error.in_file(name))
}
