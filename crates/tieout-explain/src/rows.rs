//! Choosing a few rows, and looking at them.

use std::sync::Arc;

use arrow::array::ArrayRef;
use tieout_dataset::{Context, Dataset, Held, RowSet, ScanRequest, Selector, View, collect};
use tieout_model::{Cell, MASKED, Result, Side};
use tieout_values::show;

use crate::Case;

/// A repeatable lot for each position, spread evenly over all 64-bit numbers.
#[inline]
pub fn lot(position: u64) -> u64 {
    let mixed = (position + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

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
        Ok(Self { columns: held.pick(positions.iter().copied())?.columns()?, positions })
    }
}

impl Case<'_> {
    /// How many rows of one side a sample may have: `most`, or fewer if rows are very long.
    pub fn sample_size(&self, side: Side, most: usize) -> usize {
        ((16 << 20) / self.plan.views[side].size().per_row()).clamp(most.min(32), most)
    }

    /// A repeatable sample of all rows of one side: one from each of some equal stretches of positions.
    pub fn baseline(&self, side: Side, columns: &[usize]) -> Result<Sample> {
        let end = self.outcome.sink.ends[side];
        let stride = (self.rows(side) / self.sample_size(side, 4096) as u64).max(1);
        let rows = RowSet::new(end + stride);
        rows.extend((0..end).step_by(stride as usize).map(|start| start + (lot(start) >> 16) % stride));
        Sample::of(&self.outcome.rows[side], columns, &rows, self.context)
    }

    /// A cell of a compared column as a report may show it.
    pub fn shown(&self, side: Side, column: usize, array: &ArrayRef, row: usize) -> Cell {
        if self.plan.columns[column].masked {
            Some(MASKED.to_owned())
        } else {
            show(array, row, self.form(column).field(side))
        }
    }

    /// These `columns` of the rows at `positions`, as a report may show them.
    pub fn shown_rows(
        &self,
        dataset: &Arc<dyn Dataset>,
        side: Side,
        columns: &[usize],
        positions: &[u64],
    ) -> Result<Vec<Vec<Cell>>> {
        let arrays = fetch(dataset, columns, &RowSet::of(positions), self.context)?
            .pick(positions.iter().copied())?
            .columns()?;
        let row =
            |row| columns.iter().zip(&arrays).map(|(&column, array)| self.shown(side, column, array, row)).collect();
        Ok((0..positions.len()).map(row).collect())
    }
}
