//! A table under the names that probes use, with the position of each row.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use tieout_dataset::{Batch, Dataset, Held, Part, Positions, Scan, ScanRequest, Size};
use tieout_model::{Input, Place, ReadOptions, Result};
use tieout_sql::shape::{POSITION, column_name};

/// The columns of a dataset and then their positions.
pub struct Renamed {
    origin: Arc<dyn Dataset>,
    schema: SchemaRef,
    options: ReadOptions,
}

impl Renamed {
    /// `origin` as the source with this `id`.
    pub fn source(origin: Arc<dyn Dataset>, id: usize) -> Arc<dyn Dataset> {
        let own = origin
            .schema()
            .fields()
            .iter()
            .enumerate()
            .map(|(at, field)| (**field).clone().with_name(column_name(id, at)));
        let fields: Vec<Field> = own.chain([Field::new(column_name(id, POSITION), DataType::Int64, true)]).collect();
        Arc::new(Self { schema: Arc::new(Schema::new(fields)), options: origin.options().clone(), origin })
    }

    /// A table of these columns, which errors call by the name of `origin`.
    pub fn given(origin: Arc<dyn Dataset>, columns: Vec<(String, ArrayRef)>) -> Arc<dyn Dataset> {
        let fields = columns.iter().map(|(name, array)| Field::new(name, array.data_type().clone(), true));
        let empty =
            Self { origin, schema: Arc::new(Schema::new(fields.collect::<Vec<_>>())), options: ReadOptions::default() };
        let rows = Positions::Run(0..columns.first().map_or(0, |column| column.1.len() as u64));
        Arc::new(Held::new(
            Arc::new(empty),
            vec![Batch::new(columns.into_iter().map(|column| column.1).collect(), rows)],
        ))
    }
}

impl Dataset for Renamed {
    fn input(&self) -> Input {
        self.origin.input()
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        self.origin.size()
    }

    fn scan<'a>(&'a self, mut request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        let at = request.columns.iter().position(|&column| column + 1 == self.schema.fields().len());
        at.into_iter().for_each(|at| _ = request.columns.remove(at));
        Ok(Box::new(Numbered { inner: self.origin.scan(request)?, at }))
    }

    fn place(&self, position: u64) -> Place {
        self.origin.place(position)
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }
}

struct Numbered<'a> {
    inner: Box<dyn Scan + 'a>,
    /// Where the positions stand among the columns, if they are wanted.
    at: Option<usize>,
}

impl Scan for Numbered<'_> {
    fn next_part(&self) -> Option<Part<'_>> {
        let number = |mut batch: Batch| {
            if let Some(at) = self.at {
                let positions = Int64Array::from_iter_values(batch.positions.iter().map(|position| position as i64));
                batch.columns.insert(at, Arc::new(positions));
            }
            batch
        };
        let part = self.inner.next_part()?;
        Some(Part { number: part.number, batches: Box::new(part.batches.map(move |batch| batch.map(number))) })
    }
}
