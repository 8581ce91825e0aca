//! Parquet files. A row's position is its number, from 0.

mod flat;
mod group;
mod hybrid;
mod plain;
mod schema;

use std::io::{BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::column::page::PageReader;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use tieout_base::{Error, Input, Place, ReadOptions, Result};
use tieout_dataset::{Dataset, Parts, Scan, ScanRequest, Size};

use self::group::Group;
use self::schema::Columns;
use crate::binary::calendar::Calendar;
use crate::binary::guarded;
use crate::source::Source;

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
}

fn miscounted() -> Error {
    damaged("a column does not have as many values as its row group has rows")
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
        let open = |group, request: &ScanRequest<'a>| {
            let group = guarded(|| Group::open(self, group, request));
            group.map(Arc::new).map_err(|error| error.in_file(self.bytes.0.name()))
        };
        // A group that has nearly all the rows would leave the other threads idle, so each of its batches is a part.
        let rows = |&group: &usize| self.groups[group].end - self.groups[group].start;
        let all: u64 = groups.iter().map(rows).sum();
        let mut parts = Vec::new();
        for group in groups {
            if !request.among_others && request.context.threads > 1 && 4 * rows(&group) > 3 * all {
                let shared = open(group, &request)?;
                parts.extend((0..shared.batches).map(|batch| (group, Some((shared.clone(), batch)))));
            } else {
                parts.push((group, None));
            }
        }
        Ok(Parts::scan(parts.len(), move |part| {
            let (group, batches) = match &parts[part] {
                (_, Some((shared, batch))) => (shared.clone(), *batch..batch + 1),
                (group, None) => open(*group, &request).map(|own| (own.clone(), 0..own.batches))?,
            };
            Ok(batches.map(move |batch| group.batch(batch)))
        }))
    }

    fn reads_columns_apart(&self) -> bool {
        self.bytes.0.is_local()
    }

    /// Some writers put millions of rows in one page.
    fn rows_unpacked_at_once(&self) -> u64 {
        let Some(group) = self.metadata.metadata().row_groups().first() else { return 0 };
        let largest = group.columns().iter().max_by_key(|chunk| chunk.uncompressed_size());
        let in_first_page = |chunk| {
            let mut pages = SerializedPageReader::new(Arc::new(self.bytes.clone()), chunk, 0, None).ok()?;
            if pages.peek_next_page().ok()??.is_dict {
                pages.skip_next_page().ok()?;
            }
            pages.peek_next_page().ok()??.num_levels
        };
        let found = guarded(|| Ok(largest.filter(|_| self.bytes.0.is_local()).and_then(in_first_page)));
        found.ok().flatten().map_or(u64::MAX, |rows| rows as u64).min(self.groups[0].end)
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
