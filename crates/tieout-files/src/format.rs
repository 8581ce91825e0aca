//! Which format a file has, and the reader for it.

use std::sync::Arc;

use tieout_dataset::{Context, Dataset};
use tieout_model::{Error, Format, ReadOptions, Result};

use crate::source::Source;
use crate::{csv, parquet};

/// Reads `source` in the format that `options` name, or else its content or its name.
pub fn open(source: Source, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
    Ok(match options.format.map_or_else(|| format_of(&source), Ok)? {
        Format::Parquet => Arc::new(parquet::ParquetFile::open(source, options)?),
        format => Arc::new(csv::CsvFile::open(source, format, options, context)?),
    })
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
