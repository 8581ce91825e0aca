//! Rows written as Parquet.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, TimeUnit};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use tieout_base::Result;
use tieout_dataset::{Context, arrow_error};
use tieout_values::column::{Kind, Mark, element_of, entry_of, members_of, undeclared};
use tieout_values::conform;

use super::group::Groups;
use super::output::Output;
use super::table::as_text;

/// A Parquet file that is being written.
pub struct ParquetWriter {
    writer: ArrowWriter<Output>,
    schema: SchemaRef,
    /// The bytes that a row group may take in memory.
    budget: usize,
}

impl ParquetWriter {
    pub fn new(output: Output, fields: &[Field], context: &Context) -> Result<Self, ParquetError> {
        let schema = Arc::new(Schema::new(fields.iter().map(stored).collect::<Vec<_>>()));
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let writer = ArrowWriter::try_new(output, schema.clone(), Some(properties))?;
        Ok(Self { writer, schema, budget: context.share(10).clamp(1 << 20, 128 << 20) })
    }

    /// The columns as they are stored.
    pub fn batch(&self, columns: &[ArrayRef], fields: &[Field]) -> Result<RecordBatch> {
        let convert = |((array, field), stored): ((&ArrayRef, &Field), &Arc<Field>)| as_stored(array, field, stored);
        let columns = columns.iter().zip(fields).zip(self.schema.fields()).map(convert).collect::<Result<_>>()?;
        RecordBatch::try_new(self.schema.clone(), columns).map_err(arrow_error)
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<(), ParquetError> {
        self.writer.write(batch)?;
        if self.writer.memory_size() > self.budget { self.writer.flush() } else { Ok(()) }
    }

    pub fn finish(self) -> Result<Output, ParquetError> {
        self.writer.into_inner()
    }

    /// The file, and what encodes row groups for it on any thread.
    pub fn into_groups(self) -> Result<(SerializedFileWriter<Output>, Groups), ParquetError> {
        let (file, factory) = self.writer.into_serialized_writer()?;
        let leaves = file.schema_descr().clone();
        Ok((file, Groups { factory, schema: self.schema, leaves }))
    }
}

/// A column of `field` as exactly the type that it is `stored` as.
pub fn as_stored(array: &ArrayRef, field: &Field, stored: &Field) -> Result<ArrayRef> {
    match Mark::Undeclared.is_on(stored) {
        true => Ok(Arc::new(as_text(array, field))),
        false => conform(&conform(array, field)?, stored),
    }
}

/// The field that a column is stored as.
fn stored(field: &Field) -> Field {
    match in_milliseconds(field.data_type()) {
        Some(data_type) => field.clone().with_data_type(data_type).with_nullable(true),
        None if is_storable(field) => field.clone().with_nullable(true),
        None => undeclared(field.name()),
    }
}

/// What stands in for a type that the library would store as a bare integer.
fn in_milliseconds(data_type: &DataType) -> Option<DataType> {
    match data_type {
        DataType::Timestamp(TimeUnit::Second, zone) => Some(DataType::Timestamp(TimeUnit::Millisecond, zone.clone())),
        DataType::Date64 => Some(DataType::Timestamp(TimeUnit::Millisecond, None)),
        DataType::Time32(TimeUnit::Second) => Some(DataType::Time32(TimeUnit::Millisecond)),
        _ => None,
    }
}

/// Whether other programs would read the type back from Parquet without loss. If not, it is written as text.
fn is_storable(field: &Field) -> bool {
    let mut inner = members_of(field)
        .into_iter()
        .chain(element_of(field))
        .chain(entry_of(field).into_iter().flat_map(<[_; 2]>::from));
    let lossy = match Kind::of(field) {
        Kind::Uuid | Kind::Mixed | Kind::Decimal { scale: ..0, .. } => true,
        Kind::Struct => members_of(field).is_empty(),
        _ => matches!(field.data_type(), DataType::Interval(_)) || in_milliseconds(field.data_type()).is_some(),
    };
    !lossy
        && !Mark::WideTimestamp.is_on(field)
        && inner.all(|inner| Kind::of(inner) != Kind::Interval && is_storable(inner))
}
