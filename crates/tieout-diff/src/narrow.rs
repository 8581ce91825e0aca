//! Settles most pairs from just a few columns, where very many pairs differ and their rows must be read again.
//!
//! A few pairs show which columns differ. Only those are fetched for all pairs, and they settle each pair whose whole
//! gap they account for. Any other pair is left in doubt.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Decimal128Array, NullArray};
use arrow::datatypes::Decimal128Type;
use tieout_dataset::sample::lot;
use tieout_dataset::{Batch, Context, Held, RowSet, ScanRequest, collect};
use tieout_model::{Result, Side, Sides};
use tieout_values::Grain;

use crate::Tally;
use crate::doubts::{Doubts, Pair};
use crate::engine::Summer;
use crate::shelf::Shelf;
use crate::sieve::Job;

/// About so many pairs are looked at in full.
const PROBES: u64 = 512;

impl Job<'_> {
    /// Settles the pairs of `doubts` that it can, and removes them. `None` if that would not pay. The sides that
    /// are `held` must have every row in doubt.
    pub fn narrow(
        &self,
        held: &Sides<Option<Arc<Held>>>,
        doubts: &mut Vec<Doubts>,
        room: usize,
        context: &Context,
    ) -> Result<Option<Tally>> {
        let count = doubts.iter().flat_map(Doubts::each_pair).count();
        let missing: Vec<Side> = Side::BOTH.into_iter().filter(|&side| held[side].is_none()).collect();
        let seeks = missing.iter().all(|&side| self.engine.plan.views[side].seeks_cheaply());
        if missing.is_empty() || !seeks || count < 4 * context.batch_rows {
            return Ok(None);
        }
        let columns = self.probe(held, doubts, count as u64, context)?;
        if columns.is_empty() || columns.len() * 2 > self.engine.columns().len() {
            return Ok(None);
        }
        let Some(held) = self.fetch_columns(held, doubts, &columns, &Shelf::new(room), context)? else {
            return Ok(None);
        };
        let held = held.as_ref().map(|held| &**held);

        let tasks = Doubts::take_pairs(doubts, self.engine.chunk_rows(context), context);
        let start = || {
            let summers = Sides::from_fn(|side| {
                Summer::new(self.engine, side, columns.iter().copied().enumerate(), Grain::AsWritten)
            });
            (summers, self.new_doubts(context), self.new_doubts(context))
        };
        let sorted = context.each(tasks.len(), start, |(summers, closed, open), task| {
            let pairs = tasks[task].take();
            let sums = Sides::try_from_fn(|side| {
                let (picked, mut sums) =
                    (held[side].pick(pairs.iter().map(|pair| pair.positions[side]))?, vec![0; pairs.len()]);
                summers[side]
                    .add(&columns.iter().map(|&column| picked.column(column)).collect::<Result<Vec<_>>>()?, &mut sums);
                Ok::<_, tieout_model::Error>(sums)
            })?;
            for (index, pair) in pairs.into_iter().enumerate() {
                let gap = sums.source[index].wrapping_sub(sums.target[index]);
                let accounted = if self.engine.raw {
                    rest(held.source, pair.positions.source)? == rest(held.target, pair.positions.target)?
                } else {
                    gap == pair.gap
                };
                if accounted { closed.add_pair(Pair { gap, ..pair }) } else { open.add_pair(pair) }
            }
            Ok(())
        })?;
        let (closed, open): (Vec<_>, Vec<_>) = sorted.into_iter().map(|(_, closed, open)| (closed, open)).unzip();
        doubts.extend(open);
        self.compare(held, &columns, closed, context).map(Some)
    }

    /// The columns that differ in a sample of the pairs.
    fn probe(
        &self,
        held: &Sides<Option<Arc<Held>>>,
        doubts: &[Doubts],
        count: u64,
        context: &Context,
    ) -> Result<Vec<usize>> {
        let bound = (u64::MAX / count).saturating_mul(PROBES);
        let pairs: Vec<&Pair> =
            doubts.iter().flat_map(Doubts::each_pair).filter(|pair| lot(pair.positions.source) <= bound).collect();
        let cells = Sides::try_from_fn(|side| {
            let (view, positions) =
                (&self.engine.plan.views[side], pairs.iter().map(|pair| pair.positions[side]).collect::<Vec<_>>());
            let rows = match &held[side] {
                Some(held) => held.clone(),
                None => Arc::new(Held::new(
                    view.clone(),
                    collect(&**view, ScanRequest::all(&**view, context).only(&RowSet::of(&positions)))?,
                )),
            };
            rows.pick(positions.into_iter())?.columns()
        })?;
        let prints =
            |side, column: usize| self.engine.printer(side, column, Grain::AsWritten).prints(&cells[side][column]);
        Ok(self
            .engine
            .columns()
            .filter(|&column| prints(Side::Source, column) != prints(Side::Target, column))
            .collect())
    }

    /// Both sides with at least `columns` of the paired rows, or `None` if they do not fit. The gap of raw records is
    /// no sum, so then each batch ends with the sum of the other columns' fingerprints.
    fn fetch_columns(
        &self,
        held: &Sides<Option<Arc<Held>>>,
        doubts: &[Doubts],
        columns: &[usize],
        shelf: &Shelf,
        context: &Context,
    ) -> Result<Option<Sides<Arc<Held>>>> {
        let (engine, views) = (self.engine, &self.engine.plan.views);
        let missing: Vec<Side> = Side::BOTH.into_iter().filter(|&side| held[side].is_none()).collect();
        let wanted = self.ends.map(RowSet::new);
        context.each(
            doubts.len(),
            || (),
            |(), index| {
                missing
                    .iter()
                    .for_each(|&side| wanted[side].extend(doubts[index].each_pair().map(|pair| pair.positions[side])));
                Ok(())
            },
        )?;
        let others = || engine.columns().filter(|column| engine.raw && !columns.contains(column));
        let read: Vec<usize> = columns.iter().copied().chain(others()).collect();
        let requests = wanted.as_ref().map(|wanted| ScanRequest::new(read.iter().copied(), context).only(wanted));
        let start =
            || Sides::from_fn(|side| Summer::new(engine, side, (columns.len()..).zip(others()), Grain::AsWritten));
        shelf.fill(views, held, requests, start, |summers, side, batch| {
            let absent: ArrayRef = Arc::new(NullArray::new(batch.len()));
            let mut arrays = vec![absent; engine.columns().len()];
            columns.iter().zip(&batch.columns).for_each(|(&column, array)| arrays[column] = array.clone());
            if engine.raw {
                let mut sums = vec![0; batch.len()];
                summers[side].add(&batch.columns, &mut sums);
                arrays.push(Arc::new(Decimal128Array::from(bytemuck::cast_vec::<u128, i128>(sums))));
            }
            Batch::new(arrays, batch.positions)
        })
    }
}

/// The sum of the fingerprints of a row's columns that were not kept.
fn rest(held: &Held, position: u64) -> Result<Option<i128>> {
    let (batch, row) = held.locate(position)?;
    Ok(held.batches()[batch].columns.last().map(|sums| sums.as_primitive::<Decimal128Type>().value(row)))
}
