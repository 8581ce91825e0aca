//! Rows written as Parquet or delimited text.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use tieout_dataset::{Context, arrow_error};
use tieout_model::{Error, Result};
use tieout_values::column::{Kind, Mark, element_of, entry_of, members_of, undeclared};
use tieout_values::{conform, show};

use super::output::{Output, cannot_write};

/// Writes rows to a file whose name gives the format.
pub struct TableWriter {
    path: PathBuf,
    fields: Vec<Field>,
    encoder: Encoder,
}

enum Encoder {
    /// With the schema as written, and the bytes that a row group may take in memory.
    Parquet(Box<ArrowWriter<Output>>, SchemaRef, usize),
    Text(Box<csv::Writer<Output>>),
}

impl TableWriter {
    /// Starts a file with these columns.
    pub fn create(path: &Path, fields: Vec<Field>, context: &Context) -> Result<Self> {
        let text = |delimiter| {
            let mut writer = csv::WriterBuilder::new()
                .delimiter(delimiter)
                .buffer_capacity(1 << 18)
                .from_writer(Output::create(path)?);
            writer.write_record(fields.iter().map(Field::name)).map_err(|error| cannot_write(path, error))?;
            Ok::<_, Error>(Encoder::Text(Box::new(writer)))
        };
        let encoder = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("csv") => text(b',')?,
            Some("tsv") => text(b'\t')?,
            Some("parquet") => {
                let stored = |field: &Field| {
                    if is_storable(field) { field.clone().with_nullable(true) } else { undeclared(field.name()) }
                };
                let schema = Arc::new(Schema::new(fields.iter().map(stored).collect::<Vec<_>>()));
                let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
                let writer = ArrowWriter::try_new(Output::create(path)?, schema.clone(), Some(properties));
                Encoder::Parquet(
                    Box::new(writer.map_err(|error| cannot_write(path, error))?),
                    schema,
                    context.share(10).clamp(1 << 20, 128 << 20),
                )
            }
            _ => {
                return Err(Error::new(format!(
                    "the name {} does not give a format that tieout writes",
                    path.display()
                ))
                .in_file(path.display())
                .help("end it in .parquet, .csv or .tsv"));
            }
        };
        Ok(Self { path: path.to_owned(), fields, encoder })
    }

    /// Adds rows, as one array for each column.
    pub fn write(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let columns = columns.iter().zip(&self.fields);
        match &mut self.encoder {
            Encoder::Parquet(writer, schema, budget) => {
                let stored =
                    columns.zip(schema.fields()).map(|((array, field), stored)| match Mark::Undeclared.is_on(stored) {
                        true => Ok(Arc::new(as_text(array, field)) as ArrayRef),
                        false => conform(array, field),
                    });
                let batch =
                    RecordBatch::try_new(schema.clone(), stored.collect::<Result<_>>()?).map_err(arrow_error)?;
                let written = writer
                    .write(&batch)
                    .and_then(|()| if writer.memory_size() > *budget { writer.flush() } else { Ok(()) });
                written.map_err(|error| cannot_write(&self.path, error))
            }
            Encoder::Text(writer) => {
                let texts: Vec<StringArray> = columns.map(|(array, field)| as_text(array, field)).collect();
                let record =
                    |row: usize| texts.iter().map(move |texts| if texts.is_null(row) { "" } else { texts.value(row) });
                let mut rows = 0..texts.first().map_or(0, Array::len);
                rows.try_for_each(|row| writer.write_record(record(row)))
                    .map_err(|error| cannot_write(&self.path, error))
            }
        }
    }

    /// Ends the file. It is in its place once the result is committed.
    pub fn finish(self) -> Result<Output> {
        match self.encoder {
            Encoder::Parquet(writer, ..) => writer.into_inner().map_err(|error| cannot_write(&self.path, error)),
            Encoder::Text(writer) => writer.into_inner().map_err(|error| cannot_write(&self.path, error.error())),
        }
    }
}

/// Whether other programs would read the type back from Parquet without loss. If not, it is written as text.
fn is_storable(field: &Field) -> bool {
    let mut inner = members_of(field)
        .into_iter()
        .chain(element_of(field))
        .chain(entry_of(field).into_iter().flat_map(<[_; 2]>::from));
    let lossy =
        matches!(Kind::of(field), Kind::Uuid | Kind::Mixed) || matches!(field.data_type(), DataType::Interval(_));
    !lossy && !Mark::WideTimestamp.is_on(field) && inner.all(is_storable)
}

/// Each cell as reports show it.
pub fn as_text(array: &dyn Array, field: &Field) -> StringArray {
    match array.as_string_opt::<i32>() {
        Some(texts) if !Mark::Undeclared.is_on(field) || texts.offsets().lengths().all(|length| length > 0) => {
            texts.clone()
        }
        _ => (0..array.len()).map(|row| show(array, row, field)).collect(),
    }
}
