//! Choosing a few rows, and looking at them.

use std::sync::Arc;

use arrow::array::ArrayRef;
pub use tieout_dataset::sample::lot;
use tieout_dataset::sample::sample_size;
use tieout_dataset::{Context, Dataset, Held, RowSet, Rows, ScanRequest, Selector, View, collect};
use tieout_model::{Cell, MASKED, Result, Side};
use tieout_values::show;

use crate::Case;

/// Whether a position is in the sample of about `wanted` out of `total`. If there are no more, all are.
pub fn sampler(wanted: usize, total: u64) -> impl Fn(u64) -> bool {
    let bound = if total <= wanted as u64 { u64::MAX } else { u64::MAX / total * wanted as u64 };
    move |position| lot(position) <= bound
}

/// Some columns of some rows, in memory.
pub fn fetch(dataset: &Arc<dyn Dataset>, columns: &[usize], rows: &RowSet, context: &Context) -> Result<Held> {
    let view: Arc<dyn Dataset> =
        Arc::new(View::new(dataset.clone(), columns.iter().copied().map(Selector::from).collect()));
    let batches = if rows.touches(0..u64::MAX) {
        collect(&*view, ScanRequest::all(&*view, context).only(rows))?
    } else {
        Vec::new()
    };
    Ok(Held::new(view, batches))
}

/// Some rows of one side, as one array for each column that was asked for.
pub struct Sample {
    pub positions: Vec<u64>,
    pub columns: Vec<ArrayRef>,
}

impl Sample {
    /// Those of `rows` that `dataset` has.
    pub fn of(dataset: &Arc<dyn Dataset>, columns: &[usize], rows: &RowSet, context: &Context) -> Result<Self> {
        let held = fetch(dataset, columns, rows, context)?;
        let positions: Vec<u64> = held.batches().iter().flat_map(|batch| batch.positions.iter()).collect();
        let columns = match held.batches() {
            [batch] => Rows::of(batch, held.schema()).map_err(|error| error.in_file(held.input().name))?.columns,
            _ => held.pick(positions.iter().copied())?.columns()?,
        };
        Ok(Self { columns, positions })
    }
}

impl Case<'_> {
    /// How many rows of one side a sample may have: `most`, or fewer if rows are very long.
    pub fn sample_size(&self, side: Side, most: usize) -> usize {
        sample_size(self.plan.views[side].size(), most)
    }

    /// A repeatable sample of all rows of one side, thinned out if it has several times as many as are `enough`.
    pub fn baseline(&self, side: Side, columns: &[usize], enough: usize) -> Result<Sample> {
        let (end, rereads) = (self.outcome.sink.ends[side], &self.outcome.rereads[side]);
        let rows = RowSet::new(end);
        let all: Vec<u64> = rereads.sample.within(0..end).collect();
        rows.extend(all.iter().copied().step_by((all.len() / enough).max(1)));
        Sample::of(&rereads.sampled, columns, &rows, self.context)
    }

    /// A cell of a compared column as a report may show it.
    pub fn shown(&self, side: Side, column: usize, array: &ArrayRef, row: usize) -> Cell {
        if self.is_masked(column) { Some(MASKED.to_owned()) } else { show(array, row, self.form(column).field(side)) }
    }

    /// These `columns` of the rows at `positions`, as a report may show them.
    pub fn shown_rows(
        &self,
        dataset: &Arc<dyn Dataset>,
        side: Side,
        columns: &[usize],
        positions: &[u64],
    ) -> Result<Vec<Vec<Cell>>> {
        if positions.is_empty() {
            return Ok(Vec::new());
        }
        let held = fetch(dataset, columns, &RowSet::of(positions), self.context)?;
        let shown = |&position: &u64| {
            let (batch, row) = held.locate(position)?;
            let cells = columns.iter().zip(&held.batches()[batch].columns);
            Ok(cells.map(|(&column, array)| self.shown(side, column, array, row)).collect())
        };
        positions.iter().map(shown).collect()
    }
}
