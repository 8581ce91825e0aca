//! Files as datasets.

mod arrays;
mod csv;
mod parquet;
mod source;
pub mod write;

use std::sync::Arc;

use tieout_dataset::{Context, Dataset};
use tieout_model::{Error, Format, ReadOptions, Result};

use crate::source::Source;

/// The most columns that a dataset may have.
pub const MAX_COLUMNS: usize = 100_000;

/// Opens the file at `location`, or standard input for `-`. The format is known from the content, or else the name.
pub fn open(location: &str, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
    let source = Source::open(location, context)?;
    let name = source.name().to_owned();
    let format = options.format.map_or_else(|| format_of(&source), Ok);
    let open = |format| -> Result<Arc<dyn Dataset>> {
        Ok(match format {
            Format::Parquet => Arc::new(parquet::ParquetFile::open(source, options)?),
            format => Arc::new(csv::CsvFile::open(source, format, options, context)?),
        })
    };
    format.and_then(open).map_err(|error| error.in_file(name))
}

fn format_of(source: &Source) -> Result<Format> {
    let start = source.read(0..source.len().min(8))?;
    let extension = std::path::Path::new(source.name()).extension().unwrap_or_default().to_ascii_lowercase();
    // A Parquet file's first page header follows its magic, and starts with a byte that no text has there.
    let parquet = start.starts_with(b"PAR1\x15") || start.starts_with(b"PARE");
    match extension.to_str().unwrap_or_default() {
        "parquet" | "parq" | "pq" => Ok(Format::Parquet),
        _ if parquet && source.read(source.len() - 4..source.len())? == start[..4] => Ok(Format::Parquet),
        "tsv" | "tab" => Ok(Format::Tsv),
        // These would read as one odd column of text.
        other @ ("json" | "jsonl" | "ndjson" | "xml") => Err(Error::new(format!("tieout does not read {other} files"))
            .help("convert it to CSV or Parquet; if it is delimited text, say --read format=csv")),
        _ => Ok(Format::Csv),
    }
}
