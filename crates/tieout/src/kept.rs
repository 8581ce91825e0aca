//! Rows that tieout holds itself: the result of a query, a table in a suite, or a copy of data that will change.

use std::ops::Range;
use std::sync::Arc;

use tieout_dataset::arrow::array::{ArrayRef, RecordBatch};
use tieout_dataset::arrow::datatypes::{Field, Schema, SchemaRef};
use tieout_dataset::{
    Batch, Block, Context, Dataset, Partitioner, Parts, Positions, Rows, Scan, ScanRequest, Size, in_order,
};
use tieout_model::{Input, Place, ReadOptions, Result};

/// Rows in memory and, past a share of the memory limit, in a temporary file.
pub struct Kept {
    /// What reports say of them.
    pub input: Input,
    /// How their text is to be read.
    pub options: ReadOptions,
    /// The line of each row, where that is not its number.
    pub lines: Vec<u64>,
    schema: SchemaRef,
    blocks: Partitioner<Rows>,
    /// The positions in each block.
    spans: Vec<Range<u64>>,
    size: Size,
}

impl Kept {
    /// These columns, with no rows yet.
    pub fn new(input: Input, fields: Vec<Field>, context: &Context) -> Self {
        Self {
            input,
            options: ReadOptions::default(),
            lines: Vec::new(),
            schema: Arc::new(Schema::new(Vec::from_iter(fields.into_iter().map(|field| field.with_nullable(true))))),
            blocks: Partitioner::new(1, context.share(10)),
            spans: Vec::new(),
            size: Size::default(),
        }
    }

    /// The rows that `dataset` has now.
    pub fn copy_of(dataset: &dyn Dataset, context: &Context) -> Result<Self> {
        let fields = dataset.schema().fields().iter().map(|field| field.as_ref().clone()).collect();
        let mut copy = Self { options: dataset.options().clone(), ..Self::new(dataset.input(), fields, context) };
        let add = |batch: Batch| copy.push(batch.without_blank()?.columns).map(|()| true);
        in_order(dataset, ScanRequest::all(dataset, context), add).map(|()| copy)
    }

    /// Adds rows, as one array for each column.
    pub fn push(&mut self, columns: Vec<ArrayRef>) -> Result<()> {
        let span = self.size.rows..self.size.rows + columns.first().map_or(0, |column| column.len() as u64);
        if !span.is_empty() {
            let rows = Rows::of(&Batch::new(columns, Positions::Run(span.clone())), &self.schema)?;
            self.size = Size { rows: span.end, bytes: self.size.bytes + rows.size() as u64 };
            self.blocks.push(0, rows)?;
            self.spans.push(span);
        }
        Ok(())
    }
}

impl tieout_sql::Sink for Kept {
    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        self.push(batch.columns().to_vec())
    }
}

impl Dataset for Kept {
    fn input(&self) -> Input {
        self.input.clone()
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        self.size
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        let is_wanted = |&block: &usize| request.rows.is_none_or(|rows| rows.touches(self.spans[block].clone()));
        let blocks: Vec<usize> = (0..self.spans.len()).filter(is_wanted).collect();
        Ok(Parts::scan(blocks.len(), move |index| {
            Ok([self.blocks.get(0, blocks[index])?.into_batch().project(&request.columns).only(request.rows)])
        }))
    }

    fn place(&self, position: u64) -> Place {
        Place::at(self.lines.get(position as usize).copied().unwrap_or(position + 1))
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }
}
