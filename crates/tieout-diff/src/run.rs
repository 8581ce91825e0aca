//! A whole diff: as many attempts as it takes for the key and the spellings to hold.

use std::sync::Arc;

use tieout_dataset::sample::Spread;
use tieout_dataset::{Context, Dataset};
use tieout_model::{Input, Result, Sides};
use tieout_values::Pairing;

use crate::attempt::attempt;
use crate::engine::Engine;
use crate::spelling::Spellings;
use crate::{Plan, Sink, Tally, key};

/// What a diff found.
#[non_exhaustive]
pub struct Outcome<S> {
    /// The counts.
    pub tally: Tally,
    /// The key, as indices into the plan's columns; empty for none.
    pub key: Vec<usize>,
    /// How each of the plan's columns was compared.
    pub pairings: Vec<Pairing>,
    /// How each side was read.
    pub inputs: Sides<Input>,
    /// How to read each side again.
    pub rereads: Sides<Rereads>,
    /// The sink that was given every break.
    pub sink: S,
}

/// The quickest ways to read one of the plan's views again, which is from memory where its rows were held.
#[non_exhaustive]
pub struct Rereads {
    /// For any row.
    pub all: Arc<dyn Dataset>,
    /// For broken rows. It may lack all others.
    pub broken: Arc<dyn Dataset>,
    /// For the rows of `sample`. It may lack all others.
    pub sampled: Arc<dyn Dataset>,
    /// A sample of all rows.
    pub sample: Spread,
}

/// Compares the rows of `plan`. `new_sink` is told a position beyond the last row of each side.
pub fn diff<S: Sink>(plan: &Plan, context: &Context, new_sink: impl Fn(Sides<u64>) -> S) -> Result<Outcome<S>> {
    let new_sink = |ends| new_sink(plan.proven.map_or(ends, |proven| proven.ends()));
    let new_sink = |ends| new_sink(plan.counted.as_ref().map_or(ends, |counted| counted.ends(ends)));
    let mut spellings = Spellings::guess(plan, context)?;
    // The last candidate always holds: it is the given key, or none.
    let mut candidates = match &plan.key {
        Some(key) => vec![key.clone()],
        None => key::candidates(plan, &spellings.pairings(&[], false), context)?,
    };
    loop {
        let key = &candidates[0];
        let pairings = spellings.pairings(key, false);
        let engine = Engine::new(plan, &pairings, key)?;
        let Some(found) = attempt(&engine, context, &new_sink)? else {
            candidates.remove(0);
            continue;
        };
        if !spellings.confirm(&pairings, context)? {
            continue;
        }
        // Where values leave a spelling open, the other reading shows whether that matters.
        if spellings.open(&pairings).next().is_some() {
            let flipped = spellings.pairings(key, true);
            let other = attempt(&Engine::new(plan, &flipped, key)?, context, &|_| ())?;
            spellings.refuse_if_it_matters(&pairings, &found.tally, other.as_ref().map(|other| &other.tally))?;
        }
        let mut outcome = Outcome {
            inputs: Sides::from_fn(|side| spellings.describe(side)),
            pairings: spellings.pairings(key, false),
            key: key.clone(),
            tally: found.tally,
            rereads: found.rereads,
            sink: found.sink,
        };
        plan.proven.iter().for_each(|proven| proven.add_to(&mut outcome, plan));
        plan.counted.iter().for_each(|counted| counted.add_to(&mut outcome, plan));
        return Ok(outcome);
    }
}
