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
mod lines;
pub mod location;
mod orc;
mod parquet;
mod source;
mod stretches;
mod workbook;
pub mod write;
mod xml;

use std::sync::Arc;

use tieout_base::words::counted;
use tieout_base::{Error, Input, ReadOptions, Result};
use tieout_dataset::{Context, Dataset};

pub use crate::format::is_named_as_table;
pub use crate::ipc::schema::{adapt as adapt_arrow, column as arrow_column};
pub use crate::lines::ends::Ends;
pub use crate::lines::fixed::with_point;
pub use crate::source::{Backing, Source};

/// The most columns that a dataset may have.
pub const MAX_COLUMNS: usize = 100_000;
/// The longest record of a text file, in bytes.
pub const MAX_RECORD: u64 = 256 << 20;

/// Whether `error` says only that a file holds nothing, not even a header. A job leaves such a part where it has no rows.
pub fn is_empty(error: &Error) -> bool {
    error.detail().message == "the file is empty"
}

/// Whether a name with this extension says that its file is compressed.
pub fn is_packed(extension: &str) -> bool {
    compression::Codec::of_extension(&extension.to_ascii_lowercase()).is_some()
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

fn too_many_columns() -> Error {
    Error::new(format!("the file has more than {}", counted(MAX_COLUMNS as u64, "column")))
}

fn record_too_long(line: u64) -> Error {
    Error::new(format!("a record is longer than {} MB", MAX_RECORD >> 20))
        .at_line(line)
        .help("check that the file is text with line ends")
}

/// Tells `input` which words are NULL.
fn note_nulls(options: &ReadOptions, input: &mut Input) {
    if !options.nulls.is_empty() {
        input.read.insert("nulls".to_owned(), options.nulls.join(","));
        input.notes.push(format!("read {} as NULL", options.nulls.join(", ")));
    }
}
