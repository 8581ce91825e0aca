//! A dataset that can be read only once, made into one that can be read again.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use tieout_base::{Input, Place, ReadOptions, Result};

use crate::{
    Block, Context, Dataset, Partitioner, Parts, Rows, Scan, ScanRequest, Size, Wanted, arrow_error, for_each_batch,
    slots_of,
};

/// `dataset` if it is repeatable. Otherwise it is read to its end now, into memory and then onto disk.
pub fn spool(dataset: Arc<dyn Dataset>, context: &Context) -> Result<Arc<dyn Dataset>> {
    let all = Wanted::all(&*dataset);
    spool_only(dataset, &all, context)
}

/// As [`spool`], for work that uses only what is `wanted`. To scan any other column of a copy is an error.
pub fn spool_only(dataset: Arc<dyn Dataset>, wanted: &Wanted, context: &Context) -> Result<Arc<dyn Dataset>> {
    if dataset.is_repeatable() {
        return Ok(dataset);
    }
    if let Some(remote) = dataset.remote() {
        return remote.copy(wanted, context);
    }
    let columns = wanted.columns.clone();
    let schema = dataset.schema().project(&columns).map_err(arrow_error)?;
    context.progress().begin("copying", dataset.size().rows);
    let blocks = Partitioner::new(1, context.share(10));
    let copy = |copied: &mut Vec<Copied>, _, batch: crate::Batch| {
        let rows = Rows::of(&batch, &schema)?;
        let size = Size { rows: rows.len() as u64, bytes: rows.size() as u64 };
        copied.push(Copied { span: batch.positions.span(), blank: batch.blank, size, block: blocks.push(0, rows)? });
        Ok(())
    };
    let copied = for_each_batch(vec![(&*dataset, ScanRequest::new(columns.iter().copied(), context))], Vec::new, copy)?;
    let mut copied: Vec<Copied> = copied.into_iter().flatten().collect();
    copied.sort_by_key(|batch| batch.span.start);
    Ok(Arc::new(Spool { origin: dataset, columns, blocks, copied }))
}

struct Spool {
    origin: Arc<dyn Dataset>,
    /// The columns that were copied.
    columns: Vec<usize>,
    blocks: Partitioner<Rows>,
    copied: Vec<Copied>,
}

struct Copied {
    span: Range<u64>,
    blank: Vec<u64>,
    size: Size,
    block: usize,
}

impl Dataset for Spool {
    fn input(&self) -> Input {
        self.origin.input()
    }

    fn schema(&self) -> &SchemaRef {
        self.origin.schema()
    }

    fn size(&self) -> Size {
        let sizes = self.copied.iter().map(|batch| batch.size);
        Size { rows: sizes.clone().map(|size| size.rows).sum(), bytes: sizes.map(|size| size.bytes).sum() }
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        let wanted = |batch: &&Copied| request.rows.is_none_or(|rows| rows.touches(batch.span.clone()));
        let copied: Vec<&Copied> = self.copied.iter().filter(wanted).collect();
        let slots = slots_of(&request.columns, &self.columns)?;
        Ok(Parts::scan(copied.len(), move |index| {
            let mut batch = self.blocks.get(0, copied[index].block)?.into_batch().project(&slots);
            batch.blank.clone_from(&copied[index].blank);
            Ok([batch.only(request.rows)])
        }))
    }

    fn place(&self, position: u64) -> Place {
        self.origin.place(position)
    }

    fn options(&self) -> &ReadOptions {
        self.origin.options()
    }

    fn primary_key(&self) -> Option<Vec<String>> {
        self.origin.primary_key()
    }
}
