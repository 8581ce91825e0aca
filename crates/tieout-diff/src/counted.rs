//! Rows that a cluster has counted, and that were never fetched.

use std::sync::Arc;

use tieout_dataset::sample::Spread;
use tieout_dataset::{RowSet, Size};
use tieout_model::{Side, Sides};

use crate::{Outcome, Plan, Tally};

/// The rows that a [`Plan`]'s datasets lack. None has the key of a row that counts there.
///
/// Unlike [`Proven`](crate::Proven) rows they may be broken, and have no positions. An [`Outcome`] counts those that
/// matched. Whoever explains it adds the breaks, of which it has seen only a sample.
#[derive(Debug, Clone)]
pub struct Counted {
    /// What became of them.
    pub tally: Tally,
    /// For a side that lacks rows, the positions of an even sample of all. Those that are broken must count.
    pub baseline: Sides<Option<Arc<RowSet>>>,
    /// The source positions of the pairs that are a sample of the changed ones.
    pub sample: Arc<RowSet>,
}

impl Counted {
    /// `ends`, stretched over the baseline.
    pub(crate) fn ends(&self, ends: Sides<u64>) -> Sides<u64> {
        let last = |side| self.baseline[side].as_ref().and_then(|rows: &Arc<RowSet>| rows.iter().last());
        Sides::from_fn(|side| last(side).map_or(ends[side], |last| ends[side].max(last + 1)))
    }

    pub(crate) fn add_to<S>(&self, outcome: &mut Outcome<S>, plan: &Plan) {
        outcome.tally.matched += self.tally.matched;
        for side in Side::BOTH.into_iter().filter(|&side| self.baseline[side].is_some()) {
            let (rereads, rows) = (&mut outcome.rereads[side], plan.unfiltered(side).only(self.baseline[side].clone()));
            (rereads.sample, rereads.sampled) = (Spread::of(Size::default()), Arc::new(rows));
        }
    }

    /// The tally of all rows, from that of an [`Outcome`].
    pub fn whole(&self, seen: &Tally) -> Tally {
        let mut whole = self.tally.clone();
        whole.matched = 0;
        whole.add(seen);
        whole
    }
}
