//! Avro container files. A row's position is its number, from 0.
//!
//! Rows are decoded here, straight into columns, so that a file's blocks can be read in parallel and every block is
//! held to the rows and bytes that it declares.

mod blocks;
mod column;
mod schema;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use arrow::array::ArrayRef;
use arrow::datatypes::{Schema, SchemaRef};
use tieout_base::{Input, Place, ReadOptions, Result};
use tieout_dataset::{Batch, Dataset, Part, Positions, Scan, ScanRequest, Size};

use self::blocks::{Blocks, Stretch};
use self::column::Column;
use self::schema::Node;
use crate::binary::calendar::Calendar;
use crate::binary::codec::Unpacker;
use crate::binary::cursor::Cursor;
use crate::binary::{batch_bytes, batches, check_schema, damaged};
use crate::source::Source;

/// So many of a block's rows and elements may take no bytes, as NULLs and empty records do.
const WEIGHTLESS: usize = 1 << 24;

/// An Avro file.
pub struct AvroFile {
    source: Source,
    blocks: Blocks,
    columns: Vec<Node>,
    schema: SchemaRef,
    calendar: Calendar,
    options: ReadOptions,
    size: OnceLock<Size>,
}

impl AvroFile {
    pub fn open(source: Source, options: &ReadOptions) -> Result<Self> {
        let (blocks, metadata) = Blocks::open(&source)?;
        let columns = schema::columns(metadata.get("avro.schema").ok_or_else(|| damaged("it has no schema"))?)?;
        check_schema(columns.len(), 0)?;
        let schema = Arc::new(Schema::new(columns.iter().map(|column| column.field.clone()).collect::<Vec<_>>()));
        let calendar = Calendar::marked(|key| str::from_utf8(metadata.get(key)?).ok(), false);
        Ok(Self { source, blocks, columns, schema, calendar, options: options.clone(), size: OnceLock::new() })
    }

    /// The size, as the first blocks suggest it.
    fn estimate(&self) -> Option<Size> {
        let (first, bytes) = self.blocks.stretch(0, &self.source).ok()??;
        let bytes = bytes.or_else(|| self.source.read(first.bytes.clone()).ok())?;
        let (block, mut contents) = (self.blocks.next(&mut Cursor(&bytes)).ok()??, Vec::new());
        self.blocks.unpack(&block, &mut Unpacker::default(), &mut contents).ok()?;
        let rows = (first.positions.end as f64 * self.blocks.size(&self.source) as f64 / bytes.len() as f64) as u64;
        let row_bytes = contents.len() / block.rows.max(1) + 5 * self.columns.len();
        Some(Size { rows, bytes: rows.saturating_mul(row_bytes as u64) })
    }
}

impl Dataset for AvroFile {
    fn input(&self) -> Input {
        let mut input = Input::new(self.source.name(), "avro");
        if self.calendar.legacy_dates {
            Calendar::describe(&mut input);
        }
        input
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        *self.size.get_or_init(|| self.estimate().unwrap_or_default())
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        Ok(Box::new(Stretches { file: self, request, next: AtomicUsize::new(0) }))
    }

    fn place(&self, position: u64) -> Place {
        Place::at(position + 1)
    }

    fn end(&self) -> Result<Option<u64>> {
        let mut stretches = (0..).map_while(|number| self.blocks.stretch(number, &self.source).transpose());
        let end = stretches.try_fold(0, |_, found| found.map(|(stretch, _)| stretch.positions.end));
        end.map(Some).map_err(|error| error.in_file(self.source.name()))
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }

    fn seeks_cheaply(&self) -> bool {
        true
    }
}

/// A scan with one part for each stretch.
struct Stretches<'a> {
    file: &'a AvroFile,
    request: ScanRequest<'a>,
    next: AtomicUsize,
}

impl Scan for Stretches<'_> {
    fn next_part(&self) -> Option<Part<'_>> {
        let (number, source) = (self.next.fetch_add(1, Relaxed), &self.file.source);
        let found = self.file.blocks.stretch(number, source).transpose()?;
        let mut reader = found.map(|(stretch, bytes)| Reader::new(self.file, &self.request, stretch, bytes));
        let next = move || reader.as_mut().map_err(|error| error.clone())?.batch();
        Some(Part { number, batches: Box::new(batches(source, next)) })
    }
}

/// The batches of one stretch.
struct Reader<'a> {
    file: &'a AvroFile,
    request: &'a ScanRequest<'a>,
    /// The positions of the rows that are still to be read, and the stretch's place in the file.
    left: Stretch,
    packed: Option<Vec<u8>>,
    /// Where the next block starts in `packed`.
    next_block: usize,
    unpacker: Unpacker,
    /// The current block, the bytes of it that have been read, and the rows and elements that it still has.
    block: Vec<u8>,
    used: usize,
    rows: usize,
    elements: usize,
}

impl<'a> Reader<'a> {
    fn new(file: &'a AvroFile, request: &'a ScanRequest<'a>, left: Stretch, packed: Option<Vec<u8>>) -> Self {
        let unpacker = Unpacker::default();
        Self { file, request, left, packed, next_block: 0, unpacker, block: Vec::new(), used: 0, rows: 0, elements: 0 }
    }

    fn wants(&self, positions: Range<u64>) -> bool {
        self.request.rows.is_none_or(|rows| rows.touches(positions))
    }

    /// Goes on to a block that has wanted rows, unless the current one still has rows. `false` if there is none.
    fn has_rows(&mut self) -> Result<bool> {
        while self.rows == 0 {
            if self.used < self.block.len() {
                return Err(damaged("a block holds more than its rows"));
            } else if !self.wants(self.left.positions.clone()) {
                return Ok(false);
            } else if self.packed.is_none() {
                self.packed = Some(self.file.source.read(self.left.bytes.clone())?);
            }
            let packed = self.packed.as_deref().unwrap_or_default();
            let mut rest = Cursor(&packed[self.next_block..]);
            let Some(block) = self.file.blocks.next(&mut rest)? else { return Ok(false) };
            self.next_block = packed.len() - rest.0.len();
            let end = self.left.positions.start + block.rows as u64;
            if !self.wants(self.left.positions.start..end) {
                self.left.positions.start = end;
                continue;
            }
            self.file.blocks.unpack(&block, &mut self.unpacker, &mut self.block)?;
            let elements = (self.block.len() + WEIGHTLESS).checked_sub(block.rows);
            self.elements = elements.ok_or_else(|| damaged("a block has more rows than it can hold"))?;
            (self.used, self.rows) = (0, block.rows);
        }
        Ok(true)
    }

    fn batch(&mut self) -> Result<Option<Batch>> {
        if !self.has_rows()? {
            return Ok(None);
        }
        let (nodes, request, most_bytes) = (&self.file.columns, self.request, batch_bytes(self.request.context));
        let left = self.left.positions.end.saturating_sub(self.left.positions.start) as usize;
        let fitting = most_bytes / (self.block.len() / self.rows.max(1) + 8 * nodes.len() + 1);
        // Batches of one size, rather than a last one that is small.
        let most_rows = left.div_ceil(left.div_ceil(request.context.batch_rows.min(fitting.max(16))).max(1)).max(1);
        let mut columns: Vec<Option<Column>> = nodes.iter().map(|_| None).collect();
        let room = if request.rows.is_some() { 0 } else { most_rows };
        request.columns.iter().for_each(|&index| columns[index] = Some(Column::new(&nodes[index], room)));

        let (mut positions, mut bytes) = (Vec::with_capacity(room), 0);
        while positions.len() < most_rows && bytes < most_bytes && self.has_rows()? {
            let mut input = column::Input { bytes: Cursor(&self.block[self.used..]), elements: self.elements };
            let (start, rows) = (self.left.positions.start, self.rows.min(most_rows - positions.len()));
            for position in start..start + rows as u64 {
                if request.rows.is_some_and(|wanted| !wanted.contains(position)) {
                    nodes.iter().try_for_each(|node| input.skip(node))?;
                    continue;
                }
                positions.push(position);
                for (column, node) in columns.iter_mut().zip(nodes) {
                    match column {
                        Some(column) => column.read(&mut input)?,
                        None => input.skip(node)?,
                    }
                }
            }
            let used = self.block.len() - input.bytes.0.len();
            bytes += used - self.used;
            (self.used, self.rows, self.elements) = (used, self.rows - rows, input.elements);
            self.left.positions.start += rows as u64;
        }

        let finish = |column: Option<Column>| column.map(|column| column.finish(&self.file.calendar)).transpose();
        let arrays: Vec<Option<ArrayRef>> = columns.into_iter().map(finish).collect::<Result<_>>()?;
        let arrays = request.columns.iter().filter_map(|&index| arrays[index].clone()).collect();
        Ok(Some(Batch::new(arrays, Positions::from(positions))))
    }
}
