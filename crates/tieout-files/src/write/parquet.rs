//! Rows written as Parquet.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::BatchCoalescer;
use arrow::datatypes::{DataType, Field, Schema, TimeUnit};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use tieout_base::{Error, Result};
use tieout_dataset::{Context, arrow_error};
use tieout_values::column::{Kind, Mark, element_of, entry_of, members_of, undeclared};
use tieout_values::conform;

use super::group::{Group, Groups};
use super::output::Output;
use super::table::as_text;

/// The rows of a page.
const PAGE_ROWS: usize = 8192;
/// The most bytes of arrays that make one row group.
const GROUP_BYTES: usize = 16 << 20;

/// A Parquet file that is being written. Other threads encode its row groups.
pub struct ParquetWriter {
    file: SerializedFileWriter<Output>,
    groups: Arc<Groups>,
    /// The rows of the next group, and about how many bytes they take.
    pages: BatchCoalescer,
    size: usize,
    /// The bytes at which a group is full.
    budget: usize,
    /// The groups that are being encoded, in order, and how many of them there may be.
    encoding: VecDeque<JoinHandle<Result<Group>>>,
    most: usize,
}

impl ParquetWriter {
    pub fn new(output: Output, fields: &[Field], context: &Context) -> Result<Self, ParquetError> {
        let schema = Arc::new(Schema::new(fields.iter().map(stored).collect::<Vec<_>>()));
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let (file, factory) =
            ArrowWriter::try_new(output, schema.clone(), Some(properties))?.into_serialized_writer()?;
        let groups = Arc::new(Groups { factory, schema: schema.clone(), leaves: file.schema_descr().clone() });
        let budget = context.share(4).clamp(1 << 20, GROUP_BYTES);
        let most = (context.share(10) / budget).clamp(1, context.threads);
        // The dictionaries of several batches may be too much for the keys of one.
        let is_keyed =
            schema.flattened_fields().iter().any(|field| matches!(field.data_type(), DataType::Dictionary(..)));
        let pages = BatchCoalescer::new(schema, PAGE_ROWS).with_biggest_coalesce_batch_size(is_keyed.then_some(0));
        Ok(Self { file, groups, pages, size: 0, budget, encoding: VecDeque::new(), most })
    }

    /// The columns as they are stored.
    pub fn batch(&self, columns: &[ArrayRef], fields: &[Field]) -> Result<RecordBatch> {
        let schema = &self.groups.schema;
        let convert = |((array, field), stored): ((&ArrayRef, &Field), &Arc<Field>)| as_stored(array, field, stored);
        let columns = columns.iter().zip(fields).zip(schema.fields()).map(convert).collect::<Result<_>>()?;
        RecordBatch::try_new(schema.clone(), columns).map_err(arrow_error)
    }

    pub fn write(&mut self, batch: RecordBatch) -> Result<(), ParquetError> {
        let size = |array: &ArrayRef| array.to_data().get_slice_memory_size().unwrap_or(array.get_array_memory_size());
        self.size += batch.columns().iter().map(size).sum::<usize>();
        self.pages.push_batch(batch)?;
        if self.size < self.budget {
            return Ok(());
        }
        self.append_until(self.most - 1)?;
        let encode = self.next_group()?;
        self.encoding.push_back(std::thread::Builder::new().spawn(encode)?);
        Ok(())
    }

    /// The work of encoding the rows that have been gathered.
    fn next_group(&mut self) -> Result<impl FnOnce() -> Result<Group> + use<>, ParquetError> {
        self.pages.finish_buffered_batch()?;
        self.size = 0;
        let pages = std::iter::from_fn(|| self.pages.next_completed_batch());
        let pages: Vec<_> = pages.map(|page| page.into_parts().1).collect();
        let (groups, number) = (self.groups.clone(), self.file.flushed_row_groups().len() + self.encoding.len());
        Ok(move || groups.encode(number, &pages, None))
    }

    /// Waits for groups and writes them, until only so many are `left`.
    fn append_until(&mut self, left: usize) -> Result<(), ParquetError> {
        while self.encoding.len() > left
            && let Some(thread) = self.encoding.pop_front()
        {
            let group = thread.join().unwrap_or_else(|_| Err(Error::internal("a thread failed while encoding")));
            group.map_err(|error| ParquetError::External(error.into()))?.append_to(&mut self.file)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Output, ParquetError> {
        let last = self.next_group()?().map_err(|error| ParquetError::External(error.into()))?;
        self.append_until(0)?;
        last.append_to(&mut self.file)?;
        self.file.into_inner()
    }

    /// The file, to which nothing has been written, and what encodes row groups for it on any thread.
    pub fn into_groups(self) -> (SerializedFileWriter<Output>, Arc<Groups>) {
        (self.file, self.groups)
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
