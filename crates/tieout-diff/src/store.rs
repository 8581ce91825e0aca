//! The rows of a diff that are in memory.

use std::sync::Arc;

use tieout_dataset::sample::Spread;
use tieout_dataset::{Context, Dataset, Held, RowSet, ScanRequest};
use tieout_model::{Result, Side, Sides};

use crate::pass::Passed;
use crate::shelf::Shelf;

/// So many scattered rows take about as long to read as any more would.
const SCATTERED: u64 = 64;

type Views = Sides<Arc<dyn Dataset>>;

pub struct Store {
    pub held: Sides<Option<Arc<Held>>>,
    pub shelf: Shelf,
    /// The sample that is held of a side, beside its rows in doubt.
    pub samples: Sides<Option<Spread>>,
}

impl Store {
    /// The bytes that held rows may take.
    pub fn budget(context: &Context) -> usize {
        context.share(40)
    }

    pub fn empty(context: &Context) -> Self {
        Self { held: Sides::default(), shelf: Shelf::new(Self::budget(context)), samples: Sides::default() }
    }

    /// What a pass has kept on `shelf` of the sides that it `holds`, with this `sample` of the target.
    pub fn of(
        views: &Views,
        passed: &mut Passed,
        holds: Sides<bool>,
        shelf: Shelf,
        sample: Spread,
        context: &Context,
    ) -> Self {
        let mut batches = std::mem::take(&mut passed.batches);
        if shelf.is_full() {
            return Self::empty(context);
        }
        let mut held = |side: Side| Arc::new(Held::new(views[side].clone(), std::mem::take(&mut batches[side])));
        let held = Sides::from_fn(|side| holds[side].then(|| held(side)));
        Self { held, shelf, samples: Sides { source: None, target: holds.target.then_some(sample) } }
    }

    pub fn is_whole(&self, side: Side, passed: &Passed) -> bool {
        self.held[side].as_ref().is_some_and(|held| held.size().rows == passed.rows[side])
    }

    /// Lets go of a side that lacks a row of those that are `needed`.
    pub fn drop_incomplete<I: Iterator<Item = u64>>(&mut self, needed: impl Fn(Side) -> I, passed: &Passed) {
        for side in Side::BOTH {
            let has_all = |held: &Arc<Held>| needed(side).all(|position| held.locate(position).is_ok());
            if !self.is_whole(side, passed) && !self.held[side].as_ref().is_some_and(has_all) {
                (self.held[side], self.samples[side]) = (None, None);
            }
        }
    }

    /// Both sides with every row that is `needed`, read again where they are not held. `None` if they do not fit.
    pub fn complete<I: Iterator<Item = u64>>(
        &mut self,
        views: &Views,
        needed: impl Fn(Side) -> I,
        passed: &Passed,
        context: &Context,
    ) -> Result<Option<Sides<Arc<Held>>>> {
        let wanted = passed.ends.map(RowSet::new);
        for side in Side::BOTH.into_iter().filter(|&side| self.held[side].is_none()) {
            wanted[side].extend(needed(side));
            if !views[side].seeks_cheaply() && wanted[side].count() >= SCATTERED {
                let sample = passed.sample(side, views[side].size());
                wanted[side].extend(sample.within(0..passed.ends[side]));
                self.samples[side] = Some(sample);
            }
        }
        let bytes = Side::BOTH.iter().map(|&side| wanted[side].count() * views[side].size().per_row() as u64);
        if !self.shelf.has_room(bytes.sum()) {
            return Ok(None);
        }
        let requests = Sides::from_fn(|side| ScanRequest::all(&*views[side], context).only(&wanted[side]));
        self.shelf.fill(views, &self.held, requests, || (), |(), _, batch| Ok(batch))
    }
}
