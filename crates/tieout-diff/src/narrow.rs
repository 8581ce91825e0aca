//! Settles most pairs from just a few columns, where very many pairs differ and their rows must be read again.
//!
//! A few pairs show which columns differ. Only those are kept for all pairs, in memory or on disk, and they settle
//! each pair whose other columns are known to be equal. Any other pair is left in doubt.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Decimal128Array, NullArray};
use arrow::datatypes::Decimal128Type;
use tieout_dataset::{Batch, Context, Held, RowSet, ScanRequest, collect};
use tieout_model::{Error, Result, Side, Sides};
use tieout_values::{Grain, conform};

use crate::Tally;
use crate::doubts::{Doubts, Pair};
use crate::engine::{Engine, Summer};
use crate::shelf::Shelf;
use crate::sieve::Job;

/// The columns that differ in most pairs.
pub struct Narrow<'a> {
    job: &'a Job<'a>,
    columns: Vec<usize>,
}

/// Turns batches into ones in which the columns that are not kept are all NULL.
pub struct Shaper<'a> {
    engine: &'a Engine<'a>,
    side: Side,
    /// The columns of the batches that it is given.
    read: &'a [usize],
    kept: &'a [usize],
    /// If given, each batch ends with the sum of the fingerprints of the columns that do not differ.
    rest: Option<Summer<'a>>,
}

impl Shaper<'_> {
    pub fn shape(&mut self, batch: Batch) -> Result<Batch> {
        let absent: ArrayRef = Arc::new(NullArray::new(batch.len()));
        let mut arrays = vec![absent; self.engine.columns().len()];
        for (&column, array) in self.read.iter().zip(&batch.columns).filter(|(column, _)| self.kept.contains(column)) {
            arrays[column] = conform(array, self.engine.form(column).field(self.side))?;
        }
        if let Some(rest) = &mut self.rest {
            let mut sums = vec![0; batch.len()];
            rest.add(&batch.columns, &mut sums);
            arrays.push(Arc::new(Decimal128Array::from(bytemuck::cast_vec::<u128, i128>(sums))));
        }
        Ok(Batch::new(arrays, batch.positions))
    }
}

/// The sums that a [`Shaper`] put after the columns of a batch.
pub fn rest_of<'a>(batch: &'a Batch, engine: &Engine) -> Option<&'a [u128]> {
    batch
        .columns
        .get(engine.columns().len())
        .map(|sums| bytemuck::cast_slice(sums.as_primitive::<Decimal128Type>().values()))
}

impl<'a> Narrow<'a> {
    /// Looks at the pairs at `probes`, and gives `None` unless just a few of their columns differ. The sides that are
    /// `held` must have those rows.
    pub fn find(
        job: &'a Job<'a>,
        held: &Sides<Option<Arc<Held>>>,
        probes: &[Sides<u64>],
        context: &Context,
    ) -> Result<Option<Self>> {
        let engine = job.engine;
        if probes.is_empty() || engine.key.is_empty() {
            return Ok(None);
        }
        let cells = Sides::try_from_fn(|side| {
            let (view, positions) =
                (&engine.plan.views[side], probes.iter().map(|pair| pair[side]).collect::<Vec<_>>());
            let fetch = || collect(&**view, ScanRequest::all(&**view, context).only(&RowSet::of(&positions)));
            let rows = held[side]
                .clone()
                .map_or_else(|| fetch().map(|batches| Arc::new(Held::new(view.clone(), batches))), Ok)?;
            rows.pick(positions.into_iter())?.columns()
        })?;
        let prints = |side, column: usize| engine.printer(side, column, Grain::AsWritten).prints(&cells[side][column]);
        let columns: Vec<usize> =
            engine.columns().filter(|&column| prints(Side::Source, column) != prints(Side::Target, column)).collect();
        Ok((columns.len() * 2 <= engine.columns().len()).then_some(Self { job, columns }))
    }

    /// The columns that rows need on disk, where they are grouped by key again.
    pub fn with_key(&self) -> Vec<usize> {
        [&self.columns, self.job.engine.key].concat()
    }

    /// A shaper of batches of the columns `read`. If those are all, it sums the ones that do not differ.
    pub fn shaper(&self, side: Side, read: &'a [usize], kept: &'a [usize]) -> Shaper<'a> {
        let engine = self.job.engine;
        let others = read.iter().copied().enumerate().filter(|(_, column)| !self.columns.contains(column));
        let rest = (read.len() == engine.columns().len()).then(|| Summer::new(engine, side, others, Grain::AsWritten));
        Shaper { engine, side, read, kept, rest }
    }

    /// Fetches the columns for the sides that are not `held`, and settles what it can. `None` if they do not fit.
    pub fn settle_in_memory(
        &self,
        held: &Sides<Option<Arc<Held>>>,
        doubts: &mut Vec<Doubts>,
        room: usize,
        context: &Context,
    ) -> Result<Option<Tally>> {
        let (engine, wanted) = (self.job.engine, self.job.ends.map(RowSet::new));
        context.each(
            doubts.len(),
            || (),
            |(), index| {
                for side in Side::BOTH.into_iter().filter(|&side| held[side].is_none()) {
                    wanted[side].extend(doubts[index].each_pair().map(|pair| pair.positions[side]));
                }
                Ok(())
            },
        )?;
        // The gap of raw records is no sum over columns, so it cannot show that the others are equal.
        let read: Vec<usize> = if engine.raw { engine.columns().collect() } else { self.columns.clone() };
        let requests = wanted.as_ref().map(|wanted| ScanRequest::new(read.iter().copied(), context).only(wanted));
        let start = || Sides::from_fn(|side| self.shaper(side, &read, &self.columns));
        let held = Shelf::new(room)
            .fill(&engine.plan.views, held, requests, start, |shapers, side, batch| shapers[side].shape(batch))?;
        held.map(|held| self.settle(held.as_ref().map(|held| &**held), doubts, context)).transpose()
    }

    /// Settles the pairs of `doubts` that differ only in the columns, and removes them.
    pub fn settle(&self, held: Sides<&Held>, doubts: &mut Vec<Doubts>, context: &Context) -> Result<Tally> {
        let (job, engine) = (self.job, self.job.engine);
        let rests =
            held.map(|held| held.batches().iter().map(|batch| rest_of(batch, engine)).collect::<Option<Vec<_>>>());
        let rests = Sides::try_from_fn(|side| rests[side].as_ref().ok_or(())).ok();
        let tasks = Doubts::take_pairs(doubts, engine.chunk_rows(context), context);
        let start = || {
            let summer = |side| Summer::new(engine, side, self.columns.iter().copied().enumerate(), Grain::AsWritten);
            (Sides::from_fn(summer), job.new_doubts(context), job.new_doubts(context))
        };
        let sorted = context.each(tasks.len(), start, |(summers, closed, open), task| {
            let pairs = tasks[task].take();
            let sums = Sides::try_from_fn(|side| {
                let (picked, mut sums) =
                    (held[side].pick(pairs.iter().map(|pair| pair.positions[side]))?, vec![0; pairs.len()]);
                let arrays = self.columns.iter().map(|&column| picked.column(column)).collect::<Result<Vec<_>>>()?;
                summers[side].add(&arrays, &mut sums);
                Ok::<_, Error>(sums)
            })?;
            for (index, pair) in pairs.into_iter().enumerate() {
                let gap = sums.source[index].wrapping_sub(sums.target[index]);
                let others_equal = match rests {
                    None => gap == pair.gap,
                    Some(rests) => {
                        let rest = |side: Side| {
                            held[side].locate(pair.positions[side]).map(|(batch, row)| rests[side][batch][row])
                        };
                        rest(Side::Source)? == rest(Side::Target)?
                    }
                };
                if others_equal { closed.add_pair(Pair { gap, ..pair }) } else { open.add_pair(pair) }
            }
            Ok(())
        })?;
        let (closed, open): (Vec<_>, Vec<_>) = sorted.into_iter().map(|(_, closed, open)| (closed, open)).unzip();
        doubts.extend(open);
        job.compare(held, &self.columns, closed, context)
    }
}
