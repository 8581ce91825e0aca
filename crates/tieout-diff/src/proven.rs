//! Rows that were proven equal where they are kept, and so were never fetched.

use std::sync::Arc;

use tieout_dataset::Size;
use tieout_dataset::sample::Spread;
use tieout_model::{Side, Sides};

use crate::{Outcome, Plan};

/// The rows that a [`Plan`]'s datasets lack. Each equals one row of the other side, and has a key of its own.
///
/// Beside the rows that count, each dataset must have the [`Spread`] of its whole size, for explanations.
#[derive(Debug, Clone, Copy)]
pub struct Proven {
    rows: u64,
    sizes: Sides<Size>,
}

impl Proven {
    /// So many `rows` of each side, whose positions run from 0 through its whole size without a gap.
    pub fn new(rows: u64, sizes: Sides<Size>) -> Self {
        Self { rows, sizes }
    }

    /// A position beyond the last row of each side.
    pub(crate) fn ends(&self) -> Sides<u64> {
        self.sizes.map(|size| size.rows)
    }

    /// Makes `outcome` that of all rows.
    pub(crate) fn add_to<S>(&self, outcome: &mut Outcome<S>, plan: &Plan) {
        outcome.tally.matched += self.rows;
        for side in Side::BOTH {
            let rereads = &mut outcome.rereads[side];
            (rereads.sample, rereads.sampled) = (Spread::of(self.sizes[side]), Arc::new(plan.unfiltered(side)));
        }
    }
}
