//! A side without rows whose format names its columns only in its rows, such as an empty JSON list.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use tieout_dataset::{Batch, Context, Dataset, Parts, Scan, ScanRequest, Size, head};
use tieout_model::{Input, Place, ReadOptions, Result};

/// `dataset`, with the columns of `schema` if it has neither columns nor rows. It then lacks rows, not columns.
pub fn filled_in(dataset: &Arc<dyn Dataset>, schema: &SchemaRef, context: &Context) -> Result<Arc<dyn Dataset>> {
    if !dataset.schema().fields().is_empty() || !head(&**dataset, ScanRequest::new([], context), 1)?.is_empty() {
        return Ok(dataset.clone());
    }
    Ok(Arc::new(Vacant { origin: dataset.clone(), schema: schema.clone() }))
}

struct Vacant {
    origin: Arc<dyn Dataset>,
    schema: SchemaRef,
}

impl Dataset for Vacant {
    fn input(&self) -> Input {
        self.origin.input()
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        Size::default()
    }

    fn scan<'a>(&'a self, _: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        Ok(Parts::scan(0, |_| Ok(None::<Result<Batch>>)))
    }

    fn place(&self, position: u64) -> Place {
        self.origin.place(position)
    }

    fn options(&self) -> &ReadOptions {
        self.origin.options()
    }
}
