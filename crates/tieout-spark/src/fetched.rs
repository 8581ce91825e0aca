//! Rows that have come back from a cluster, as a dataset that can be read again.

use std::sync::{Arc, Mutex};

use arrow::array::{ArrayRef, RecordBatch, new_null_array};
use arrow::datatypes::{DataType, SchemaRef};
use tieout_dataset::storage::lock;
use tieout_dataset::{Block, Context, Dataset, Partitioner, Parts, Rows, Scan, ScanRequest, Size, slots_of};
use tieout_model::{Input, Place, ReadOptions, Result};

use crate::table::Table;

/// Some columns of some rows of a table, in the order in which they came.
pub struct Fetched {
    table: Table,
    /// In rising order.
    pub columns: Vec<usize>,
    blocks: Partitioner<Rows>,
    size: Mutex<Size>,
}

impl Fetched {
    pub fn new(table: &Table, columns: Vec<usize>, context: &Context) -> Arc<Self> {
        let blocks = Partitioner::new(1, context.share(10));
        Arc::new(Self { table: table.clone(), columns, blocks, size: Mutex::default() })
    }

    /// Adds the rows of a query that selects its columns, and then others. `note` is given each batch of those others,
    /// with the position of its first row.
    pub fn fetch(
        &self,
        query: &str,
        context: &Context,
        mut note: impl FnMut(&RecordBatch, u64) -> Result<()>,
    ) -> Result<()> {
        for batch in self.table.cluster.query(query, context)? {
            let batch = batch.map_err(|error| error.in_file(&self.table.input.name))?;
            let typed = |(array, &column): (&ArrayRef, &usize)| match array.data_type() {
                DataType::Null => new_null_array(self.table.schema.field(column).data_type(), array.len()),
                _ => array.clone(),
            };
            let first = self.add(batch.columns().iter().zip(&self.columns).map(typed).collect(), batch.num_rows())?;
            let others: Vec<usize> = (self.columns.len()..batch.num_columns()).collect();
            note(&batch.project(&others).map_err(tieout_dataset::arrow_error)?, first)?;
            context.progress().advance(batch.num_rows());
        }
        Ok(())
    }

    /// Adds so many `rows`, and gives the position of the first.
    fn add(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<u64> {
        let mut size = lock(&self.size);
        let first = size.rows;
        if rows > 0 {
            let block = Rows { positions: (first..first + rows as u64).collect::<Vec<_>>().into(), columns };
            *size = Size { rows: first + rows as u64, bytes: size.bytes + block.size() as u64 };
            self.blocks.push(0, block)?;
        }
        Ok(first)
    }
}

impl Dataset for Fetched {
    fn input(&self) -> Input {
        self.table.input()
    }

    fn schema(&self) -> &SchemaRef {
        &self.table.schema
    }

    fn size(&self) -> Size {
        *lock(&self.size)
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        let slots = slots_of(&request.columns, &self.columns)?;
        Ok(Parts::scan(self.blocks.blocks(0), move |index| {
            Ok([self.blocks.get(0, index)?.into_batch().project(&slots).only(request.rows)])
        }))
    }

    /// Rows on a cluster stand in no order.
    fn place(&self, _: u64) -> Place {
        Place::default()
    }

    fn options(&self) -> &ReadOptions {
        self.table.options()
    }

    fn seeks_cheaply(&self) -> bool {
        !self.blocks.has_spilled()
    }
}
