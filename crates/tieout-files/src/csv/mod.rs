//! Delimited text. A row's position is the line on which it starts.

mod chunks;
pub mod dialect;
mod split;
mod table;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::datatypes::{Schema, SchemaRef};
use tieout_dataset::{Batch, Context, Dataset, Parts, Scan, ScanRequest, Size};
use tieout_model::{Format, Input, Place, ReadOptions, Result};
use tieout_values::column::undeclared;

pub use self::chunks::MAX_RECORD;
use self::chunks::{Chunks, Landmark};
use self::dialect::Dialect;
use self::table::Table;
use crate::encoding;
use crate::source::Source;

/// A file of delimited text.
pub struct CsvFile {
    /// The text as UTF-8.
    source: Source,
    dialect: Dialect,
    /// Where the rows stand, after the header and before any footer.
    body: Range<u64>,
    schema: SchemaRef,
    input: Input,
    options: ReadOptions,
    /// Record starts all through the file, known once it has been read to its end.
    landmarks: OnceLock<Vec<Landmark>>,
}

impl CsvFile {
    pub fn open(source: Source, format: Format, options: &ReadOptions, context: &Context) -> Result<Self> {
        let mut input = Input::new(source.name(), "csv");
        let (source, start) = encoding::as_utf8(source, options.encoding.as_deref(), &mut input, context)?;
        let (dialect, body) = dialect::find(&source, start, format, options, &mut input)?;
        let schema = Arc::new(Schema::new(dialect.names.iter().map(undeclared).collect::<Vec<_>>()));
        Ok(Self { source, dialect, body, schema, input, options: options.clone(), landmarks: OnceLock::new() })
    }

    /// One batch of the wanted rows in `tables`.
    fn batch(&self, tables: Result<Vec<Table>>, request: &ScanRequest) -> Result<Batch> {
        // A change to the file explains any other error.
        self.source.check_unchanged()?;
        tables
            .and_then(|tables| table::batch(tables, &self.dialect, request))
            .map_err(|error| error.in_file(self.source.name()))
    }

    /// Reads only the stretches between landmarks that hold wanted rows.
    fn scan_some<'a>(&'a self, landmarks: &'a [Landmark], request: ScanRequest<'a>) -> Box<dyn Scan + 'a> {
        let (mut parts, mut size) = (Vec::<Vec<(Range<u64>, u64)>>::new(), u64::MAX);
        for pair in landmarks.windows(2) {
            let [from, to] = [pair[0], pair[1]];
            if !request.rows.is_some_and(|rows| rows.touches(from.line..to.line)) {
                continue;
            }
            if size >= chunks::block_size(request.context) {
                parts.push(Vec::new());
                size = 0;
            }
            size += to.offset - from.offset;
            let part = parts.last_mut().expect("a part was just started");
            match part.last_mut() {
                Some((bytes, _)) if bytes.end == from.offset => bytes.end = to.offset,
                _ => part.push((from.offset..to.offset, from.line)),
            }
        }
        Parts::scan(parts.len(), move |index| {
            let read = |(bytes, line): &(Range<u64>, u64)| {
                Table::new(arrow::buffer::Buffer::from_vec(self.source.read(bytes.clone())?), *line, &self.dialect)
            };
            Ok([self.batch(parts[index].iter().map(read).collect(), &request)])
        })
    }
}

impl Dataset for CsvFile {
    fn input(&self) -> Input {
        self.input.clone()
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        let bytes = self.body.end - self.body.start;
        let counted =
            self.landmarks.get().and_then(|landmarks| landmarks.last()).map(|end| end.line - self.dialect.first_line);
        let rows = counted.unwrap_or(bytes / self.dialect.row_bytes.max(1));
        Size { rows, bytes: bytes + rows * 3 * self.dialect.names.len() as u64 }
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        Ok(match self.landmarks.get() {
            Some(landmarks) if request.rows.is_some() => self.scan_some(landmarks, request),
            _ => Box::new(Chunks::new(self, request)),
        })
    }

    fn place(&self, position: u64) -> Place {
        Place::at(position)
    }

    fn end(&self) -> Result<Option<u64>> {
        const STEP: u64 = 1 << 18;
        if let Some(last) = self.landmarks.get().and_then(|landmarks| landmarks.last()) {
            return Ok(Some(last.line));
        }
        let lines = |start: u64| {
            let bytes = self.source.read(start..self.body.end.min(start + STEP))?;
            Ok(memchr::memchr_iter(self.dialect.syntax.newline, &bytes).count() as u64)
        };
        let lines = self.body.clone().step_by(STEP as usize).map(lines).sum::<Result<u64>>()?;
        Ok(Some(self.dialect.first_line + lines + 1))
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }

    fn seeks_cheaply(&self) -> bool {
        true
    }

    fn record_dialect(&self) -> Option<String> {
        let Dialect { syntax, trailing, nulls, .. } = &self.dialect;
        // With words for NULL, a row of them equals a blank row, which bytes cannot show.
        nulls.is_empty().then(|| format!("{syntax:?} {trailing}"))
    }
}
