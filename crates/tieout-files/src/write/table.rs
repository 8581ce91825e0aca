//! Rows written in the format that a file's name gives.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use arrow::array::{Array, ArrayRef, AsArray, StringArray, StringBuilder};
use arrow::datatypes::Field;
use tieout_base::{Error, Result};
use tieout_dataset::Context;
use tieout_values::column::Mark;
use tieout_values::{Value, cell};

use super::output::{Output, cannot_write};
use super::parquet::ParquetWriter;
use super::sheet::SheetWriter;
use super::text::{Sink, Syntax, TextWriter};

/// Writes rows to a file whose name gives the format.
pub struct TableWriter {
    pub(super) path: PathBuf,
    pub(super) fields: Vec<Field>,
    pub(super) encoder: Encoder,
}

pub(super) enum Encoder {
    Parquet(Box<ParquetWriter>),
    Text(Box<TextWriter>),
    Sheet(Box<SheetWriter>),
}

impl TableWriter {
    /// Starts a file with these columns.
    pub fn create(path: &Path, fields: Vec<Field>, context: &Context) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let extensions: Vec<&str> = name.split('.').skip(1).collect();
        let (format, packing) = match extensions[..] {
            [.., format, packing @ ("gz" | "zst")] => (format, packing),
            _ => (extensions.last().copied().unwrap_or_default(), ""),
        };
        let text = |syntax| {
            let sink = Sink::new(Output::create(path)?, packing).map_err(|error| cannot_write(path, error))?;
            TextWriter::new(sink, syntax, &fields).map(|writer| Encoder::Text(Box::new(writer)))
        };
        let start = || match (format, packing) {
            ("csv", _) => text(Syntax::Delimited(',')),
            ("tsv", _) => text(Syntax::Delimited('\t')),
            ("jsonl" | "ndjson", _) => text(Syntax::JsonLines),
            ("json", _) => text(Syntax::JsonArray),
            ("parquet", "") => {
                let writer = ParquetWriter::new(Output::create(path)?, &fields, context);
                Ok(Encoder::Parquet(Box::new(writer.map_err(|error| cannot_write(path, error))?)))
            }
            ("xlsx", "") => {
                let mut writer = SheetWriter::new(Output::create(path)?, &fields)?;
                writer.start().map_err(|error| cannot_write(path, error))?;
                Ok(Encoder::Sheet(Box::new(writer)))
            }
            _ => Err(Error::new(format!("the name {} does not give a format that tieout writes", path.display()))
                .help("end it in .parquet, .xlsx, .csv, .tsv, .jsonl or .json; text may also have .gz or .zst")),
        };
        let encoder = start().map_err(|error| error.in_file(path.display()))?;
        Ok(Self { path: path.to_owned(), fields, encoder })
    }

    /// Adds rows, as one array for each column.
    pub fn write(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let (path, fields) = (&self.path, &self.fields);
        match &mut self.encoder {
            Encoder::Parquet(writer) => {
                let batch = writer.batch(columns, fields)?;
                writer.write(batch).map_err(|error| cannot_write(path, error))
            }
            Encoder::Text(writer) => writer.write(columns, fields).map_err(|error| cannot_write(path, error)),
            Encoder::Sheet(writer) => {
                writer.add(columns, fields).map_err(|error| error.in_file(path.display()))?;
                writer.flush().map_err(|error| cannot_write(path, error))
            }
        }
    }

    /// Ends the file. It is in its place once the result is committed.
    pub fn finish(self) -> Result<Output> {
        match self.encoder {
            Encoder::Parquet(writer) => writer.finish().map_err(|error| cannot_write(&self.path, error)),
            Encoder::Text(writer) => writer.finish().map_err(|error| cannot_write(&self.path, error)),
            Encoder::Sheet(writer) => writer.finish().map_err(|error| cannot_write(&self.path, error)),
        }
    }
}

/// A cell as it is written: an empty undeclared field is NULL, and `CHAR(n)` text loses its padding.
pub(super) fn written<'a>(array: &'a dyn Array, row: usize, field: &'a Field) -> Value<'a> {
    match cell(array, row, field) {
        Value::Text(text) if text.is_empty() && Mark::Undeclared.is_on(field) => Value::Null,
        Value::Text(text) if text.ends_with(' ') && Mark::Char.is_on(field) => {
            Value::Text(text.trim_end_matches(' ').to_owned().into())
        }
        value => value,
    }
}

/// Each cell as text.
pub fn as_text(array: &dyn Array, field: &Field) -> StringArray {
    if let Some(texts) = array.as_string_opt::<i32>()
        && !Mark::Mixed.is_on(field)
        && !Mark::Char.is_on(field)
        && (!Mark::Undeclared.is_on(field) || texts.offsets().lengths().all(|length| length > 0))
    {
        return texts.clone();
    }
    let mut texts = StringBuilder::new();
    for row in 0..array.len() {
        match written(array, row, field) {
            Value::Null => texts.append_null(),
            value => {
                _ = write!(texts, "{value}");
                texts.append_value("");
            }
        }
    }
    texts.finish()
}
