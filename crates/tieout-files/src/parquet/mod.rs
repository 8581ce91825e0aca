//! Parquet files. A row's position is its number, from 0.

mod flat;
mod hybrid;
mod plain;
mod schema;

use std::io::{BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use tieout_base::{Error, Input, Place, ReadOptions, Result};
use tieout_dataset::{Batch, Dataset, Parts, Positions, Scan, ScanRequest, Size};

use self::flat::FlatColumn;
use self::schema::Columns;
use crate::binary::calendar::Calendar;
use crate::source::Source;

/// Where at most one row in so many is wanted, the others are stepped over rather than decoded.
const FEW: usize = 8;

/// A Parquet file. No answer is taken from its statistics, which can be wrong about NaN and NULL.
pub struct ParquetFile {
    bytes: FileBytes,
    metadata: ArrowReaderMetadata,
    columns: Columns,
    /// The positions of each row group's rows.
    groups: Vec<Range<u64>>,
    options: ReadOptions,
}

/// The error for a file that does not decode.
fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("the Parquet data cannot be read: {}", cause.to_string().trim_start_matches("Parquet error: ")))
        .help("the file is probably damaged or cut off; copy or export it again")
}

impl ParquetFile {
    pub fn open(source: Source, options: &ReadOptions) -> Result<Self> {
        let (metadata, columns) = schema::read(&source)?;
        let mut groups: Vec<Range<u64>> = Vec::new();
        for group in metadata.metadata().row_groups() {
            let start = groups.last().map_or(0, |last| last.end);
            let rows = u64::try_from(group.num_rows()).ok().filter(|rows| start + rows < 1 << 40);
            groups.push(start..start + rows.ok_or_else(|| damaged("a row group has an impossible number of rows"))?);
        }
        // Some writers leave the total at 0. A larger one means that row groups are missing.
        if metadata.metadata().file_metadata().num_rows() > groups.last().map_or(0, |last| last.end as i64) {
            return Err(damaged("its row groups have fewer rows than its footer says"));
        }
        Ok(Self { bytes: FileBytes(Arc::new(source)), metadata, columns, groups, options: options.clone() })
    }

    /// About the bytes that a row group takes as arrays.
    fn size_of(&self, group: usize) -> u64 {
        let size = |chunk: &ColumnChunkMetaData| chunk.uncompressed_size().max(chunk.num_values().saturating_mul(2));
        self.metadata
            .metadata()
            .row_group(group)
            .columns()
            .iter()
            .map(|chunk| size(chunk).clamp(0, 1 << 40) as u64)
            .sum()
    }

    fn read_group<'a>(&'a self, index: usize, request: &ScanRequest<'a>) -> Result<GroupReader<'a>> {
        let (group, context) = (self.metadata.metadata().row_group(index), request.context);
        let positions = self.groups[index].clone();
        let row_bytes = self.size_of(index) / (positions.end - positions.start).max(1) + 1;
        let batch_bytes = (context.share(4) / context.threads).clamp(1 << 18, 32 << 20);
        let batch_rows = (batch_bytes / row_bytes as usize).next_power_of_two().clamp(1, context.batch_rows);

        let flat = |&column: &usize| {
            let leaf = self.columns.flat_leaf(column);
            let stored = self.metadata.schema().field(column).data_type();
            leaf.map_or(Ok(None), |leaf| {
                FlatColumn::open(&self.bytes, group.column(leaf), stored, group.num_rows() as usize)
            })
        };
        let flat = request.columns.iter().map(flat).collect::<Result<Vec<_>>>()?;
        let mut others: Vec<usize> =
            request.columns.iter().zip(&flat).filter(|(_, flat)| flat.is_none()).map(|pair| *pair.0).collect();
        others.sort_unstable();
        others.dedup();
        let general = || {
            ParquetRecordBatchReaderBuilder::new_with_metadata(self.bytes.clone(), self.metadata.clone())
                .with_row_groups(vec![index])
                .with_projection(ProjectionMask::roots(self.metadata.parquet_schema(), others.iter().copied()))
                .with_batch_size(batch_rows)
                .build()
        };
        let general = (!others.is_empty()).then(general).transpose().map_err(damaged)?;
        Ok(GroupReader { file: self, request: request.clone(), left: positions, batch_rows, flat, others, general })
    }
}

/// The batches of one row group.
struct GroupReader<'a> {
    file: &'a ParquetFile,
    request: ScanRequest<'a>,
    left: Range<u64>,
    batch_rows: usize,
    /// For each wanted column, its quick reader if it has one.
    flat: Vec<Option<FlatColumn>>,
    /// The other wanted columns, which the Parquet library reads.
    others: Vec<usize>,
    general: Option<ParquetRecordBatchReader>,
}

impl GroupReader<'_> {
    fn read(&mut self) -> Result<Batch> {
        let rows = self.batch_rows.min((self.left.end - self.left.start) as usize);
        let span = self.left.start..self.left.start + rows as u64;
        self.left.start = span.end;
        let few = self.request.rows.map(|wanted| wanted.within(span.clone()).take(rows / FEW + 1).collect::<Vec<_>>());
        let few = few.filter(|few| few.len() <= rows / FEW);
        let wanted =
            few.as_ref().map(|few| UInt32Array::from_iter_values(few.iter().map(|row| (row - span.start) as u32)));
        let general = self.general.as_mut().and_then(Iterator::next).transpose().map_err(damaged)?;
        if general.as_ref().map(|batch| batch.num_rows()) != self.general.as_ref().map(|_| rows) {
            return Err(miscounted());
        }
        let column = |(&column, flat): (&usize, &mut Option<FlatColumn>)| -> Result<ArrayRef> {
            let array = match (flat, &general) {
                (Some(flat), _) => flat.read(rows, wanted.as_ref().map(|wanted| &wanted.values()[..]))?,
                (None, Some(general)) => {
                    let all = general.column(self.others.partition_point(|&other| other < column));
                    wanted
                        .as_ref()
                        .map_or_else(|| Ok(all.clone()), |wanted| take(all, wanted, None))
                        .map_err(damaged)?
                }
                (None, None) => return Err(miscounted()),
            };
            self.file.columns.adapt(column, array)
        };
        let columns = self.request.columns.iter().zip(&mut self.flat).map(column).collect::<Result<_>>()?;
        if self.left.is_empty() {
            self.flat.iter_mut().flatten().try_for_each(FlatColumn::finish)?;
            if self.general.as_mut().and_then(Iterator::next).is_some() {
                return Err(miscounted());
            }
        }
        match few {
            Some(few) => Ok(Batch::new(columns, few.into())),
            None => Batch::new(columns, Positions::Run(span)).only(self.request.rows),
        }
    }
}

fn miscounted() -> Error {
    damaged("a column does not have as many values as its row group has rows")
}

impl Iterator for GroupReader<'_> {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        if self.left.is_empty() || self.request.rows.is_some_and(|rows| !rows.touches(self.left.clone())) {
            return None;
        }
        let (batch, source) = (self.read(), &self.file.bytes.0);
        Some(source.check_unchanged().and(batch).map_err(|error| error.in_file(source.name())))
    }
}

impl Dataset for ParquetFile {
    fn input(&self) -> Input {
        let mut input = Input::new(self.bytes.0.name(), "parquet");
        if self.columns.has_legacy_calendar() {
            Calendar::describe(&mut input);
        }
        input
    }

    fn schema(&self) -> &SchemaRef {
        &self.columns.schema
    }

    fn size(&self) -> Size {
        let bytes = (0..self.groups.len()).map(|group| self.size_of(group)).sum();
        Size { rows: self.groups.last().map_or(0, |last| last.end), bytes }
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        let wanted = |&index: &usize| request.rows.is_none_or(|rows| rows.touches(self.groups[index].clone()));
        let groups: Vec<usize> = (0..self.groups.len()).filter(wanted).collect();
        Ok(Parts::scan(groups.len(), move |part| {
            self.read_group(groups[part], &request).map_err(|error| error.in_file(self.bytes.0.name()))
        }))
    }

    fn cannot_be_null(&self, column: usize) -> bool {
        let leaf = self.columns.flat_leaf(column).filter(|_| !self.schema().field(column).data_type().is_null());
        leaf.is_some_and(|leaf| self.metadata.parquet_schema().column(leaf).max_def_level() == 0)
    }

    fn place(&self, position: u64) -> Place {
        Place::at(position + 1)
    }

    fn end(&self) -> Result<Option<u64>> {
        Ok(Some(self.groups.last().map_or(0, |last| last.end)))
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }
}

/// A [`Source`] as the Parquet library reads it.
#[derive(Clone)]
struct FileBytes(Arc<Source>);

impl Length for FileBytes {
    fn len(&self) -> u64 {
        self.0.len()
    }
}

impl ChunkReader for FileBytes {
    type T = BufReader<Tail>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        // Only page headers are read this way.
        Ok(BufReader::with_capacity(512, Tail { source: self.0.clone(), offset: start }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let bytes = self.0.read(start..start.saturating_add(length as u64));
        bytes.map(Bytes::from).map_err(|error| ParquetError::General(error.detail().message.clone()))
    }
}

/// The rest of a file.
struct Tail {
    source: Arc<Source>,
    offset: u64,
}

impl Read for Tail {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let end = self.source.len().min(self.offset.saturating_add(buffer.len() as u64));
        // At a plain end of the file, the library would go on skipping as many items as a damaged header claims.
        if end <= self.offset {
            return Err(std::io::Error::other("a page header runs past the end of the file"));
        }
        let bytes = self.source.read(self.offset..end).map_err(std::io::Error::other)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.offset = end;
        Ok(bytes.len())
    }
}
