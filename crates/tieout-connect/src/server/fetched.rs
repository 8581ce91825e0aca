//! Rows that have come from a server, as a dataset that can be read again.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow::array::{ArrayRef, UInt64Array};
use arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};
use tieout_base::{Input, Place, ReadOptions, Result};
use tieout_dataset::storage::lock;
use tieout_dataset::{Batch, slots_of};
use tieout_dataset::{Block, Context, Dataset, Partitioner, Parts, Positions, Rows, Scan, ScanRequest, Size};
use tieout_values::{cell, found};

use super::cells::{Piece, settled};
use super::relation::Relation;

/// The share of the memory limit that one relation's rows may take before they go to disk.
const SHARE: usize = 10;

/// Takes the batches of one relation as they arrive, from any thread.
pub struct Store {
    blocks: Partitioner<Rows>,
    kept: Mutex<Vec<Kept>>,
}

struct Kept {
    /// The query that gave it. Queries are numbered in the order of their rows.
    task: usize,
    block: usize,
    size: Size,
    /// Its first position and the one past its last, if the server gave positions.
    listed: Option<Range<u64>>,
    fields: Vec<FieldRef>,
}

impl Store {
    pub fn new(context: &Context) -> Self {
        Self { blocks: Partitioner::new(1, context.share(SHARE)), kept: Mutex::default() }
    }

    /// Keeps a batch. Without `positions`, its rows follow those of the batch before.
    pub fn keep(&self, task: usize, piece: Piece, positions: Option<Vec<u64>>) -> Result<()> {
        let listed = positions.as_ref().and_then(|positions| Some(*positions.first()?..positions.last()? + 1));
        let positions = UInt64Array::from(positions.unwrap_or_else(|| vec![0; piece.rows]));
        let rows = Rows { positions, columns: piece.columns };
        let size = Size { rows: piece.rows as u64, bytes: rows.size() as u64 };
        let block = self.blocks.push(0, rows)?;
        lock(&self.kept).push(Kept { task, block, size, listed, fields: piece.fields });
        Ok(())
    }

    /// All that was kept, which was these `columns` of `relation`.
    pub fn finish(self, relation: &Relation, columns: &[usize]) -> Fetched {
        let mut kept = std::mem::take(&mut *lock(&self.kept));
        kept.sort_by_key(|kept| (kept.task, kept.block));
        let mut fields: Vec<Field> = relation.schema().fields().iter().map(|field| (**field).clone()).collect();
        for (slot, &column) in columns.iter().enumerate() {
            fields[column] = settled(&fields[column], &kept.iter().map(|kept| &*kept.fields[slot]).collect::<Vec<_>>());
        }
        let span = |end: &mut u64, kept: Kept| {
            let span = kept.listed.clone().unwrap_or(*end..*end + kept.size.rows);
            *end = span.end;
            Some((span, kept))
        };
        Fetched {
            input: relation.input(),
            schema: Arc::new(Schema::new(fields)),
            options: relation.options().clone(),
            primary_key: relation.primary_key(),
            columns: columns.to_vec(),
            batches: Arc::new(Batches { blocks: self.blocks, kept: kept.into_iter().scan(0, span).collect() }),
        }
    }
}

/// Some columns of a relation. A row's position is its number in a whole scan.
pub struct Fetched {
    pub input: Input,
    schema: SchemaRef,
    options: ReadOptions,
    primary_key: Option<Vec<String>>,
    /// The columns that it has, in rising order.
    columns: Vec<usize>,
    batches: Arc<Batches>,
}

struct Batches {
    blocks: Partitioner<Rows>,
    kept: Vec<(Range<u64>, Kept)>,
}

impl Fetched {
    /// A scan that gives arrays of the fields of `schema`, or fails. It may outlive the dataset.
    pub fn scan_as<'a>(&self, schema: &'a Schema, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        let (slots, batches) = (slots_of(&request.columns, &self.columns)?, self.batches.clone());
        let wanted = |&index: &usize| request.rows.is_none_or(|rows| rows.touches(batches.kept[index].0.clone()));
        let wanted: Vec<usize> = (0..batches.kept.len()).filter(wanted).collect();
        Ok(Parts::scan(wanted.len(), move |index| {
            let (span, kept) = &batches.kept[wanted[index]];
            let rows = batches.blocks.get(0, kept.block)?;
            let batch = match kept.listed {
                Some(_) => rows.into_batch(),
                None => Batch::new(rows.columns, Positions::Run(span.clone())),
            };
            let mut batch = batch.project(&slots).only(request.rows)?;
            for ((array, &slot), &column) in batch.columns.iter_mut().zip(&slots).zip(&request.columns) {
                *array = converted(array, &kept.fields[slot], schema.field(column))?;
            }
            Ok([Ok(batch)])
        }))
    }
}

fn converted(array: &ArrayRef, from: &Field, to: &Field) -> Result<ArrayRef> {
    use arrow::datatypes::DataType::{Decimal128, Decimal256};
    match (from.data_type(), to.data_type()) {
        _ if from == to => Ok(array.clone()),
        // A cast to fewer places would round.
        (Decimal128(_, have) | Decimal256(_, have), Decimal128(_, want) | Decimal256(_, want)) if have <= want => {
            tieout_values::conform(array, to)
        }
        _ => found::array(to, &(0..array.len()).map(|row| cell(array, row, from)).collect::<Vec<_>>()),
    }
}

impl Dataset for Fetched {
    fn input(&self) -> Input {
        self.input.clone()
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        let sizes = self.batches.kept.iter().map(|(_, kept)| kept.size);
        Size { rows: sizes.clone().map(|size| size.rows).sum(), bytes: sizes.map(|size| size.bytes).sum() }
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        self.scan_as(&self.schema, request)
    }

    fn place(&self, position: u64) -> Place {
        Place::at(position + 1)
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }

    fn seeks_cheaply(&self) -> bool {
        !self.batches.blocks.has_spilled()
    }

    fn primary_key(&self) -> Option<Vec<String>> {
        self.primary_key.clone()
    }
}
