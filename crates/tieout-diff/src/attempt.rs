//! One attempt at a diff, under one key and one guess at the spellings.

use std::sync::Arc;

use tieout_dataset::{Context, Dataset, RowSet};
use tieout_model::{Error, Result, Side, Sides};

use crate::doubts::Doubts;
use crate::engine::Engine;
use crate::narrow::Narrow;
use crate::sieve::{Job, Round};
use crate::start::{Start, start};
use crate::{Rereads, Sink, Tally};

/// The result of an attempt. See [`Outcome`](crate::Outcome).
pub struct Found<S> {
    pub tally: Tally,
    pub rereads: Sides<Rereads>,
    pub sink: S,
}

/// Compares all rows, or gives `None` if the key was on trial and failed.
pub fn attempt<S: Sink>(
    engine: &Engine,
    context: &Context,
    new_sink: &impl Fn(Sides<u64>) -> S,
) -> Result<Option<Found<S>>> {
    let views = &engine.plan.views;
    let sizes = views.as_ref().map(|view| view.size());
    let Start { passed, ledger, matched, mut store, probes } = start(engine, sizes, context)?;

    context.progress().begin("pairing", 0);
    let sink = new_sink(passed.ends);
    let job = Job { engine, sink: &sink, ends: passed.ends, copies: passed.ends.map(RowSet::new) };
    let sieved = job.sieve(&ledger, Round::First, context)?;
    drop(ledger);
    let mut tally = sieved.tally;
    tally.matched += matched;
    if engine.key_on_trial && tally.repeated.source.keys > 0 {
        return Ok(None);
    }

    let mut rereads = Sides::from_fn(|side| {
        let sample = passed.sample(side, sizes[side]);
        let held = |enough: bool| {
            store.held[side].clone().filter(|_| enough).map_or(views[side].clone(), |held| held as Arc<dyn Dataset>)
        };
        let whole = store.is_whole(side, &passed);
        Rereads {
            all: held(whole),
            broken: held(whole),
            sampled: held(whole || store.samples[side] == Some(sample)),
            sample,
        }
    });
    let probes = if probes.is_empty() || sieved.probes.is_empty() { &sieved.probes } else { &probes };
    let mut narrow = None;
    let wanted = match sieved.doubts {
        Err(wanted) => {
            let whole = Sides::from_fn(|side| store.held[side].clone().filter(|_| store.is_whole(side, &passed)));
            narrow = Narrow::find(&job, &whole, probes, context)?;
            Some(wanted)
        }
        Ok(mut doubts) => {
            store.drop_incomplete(|side| Doubts::all_positions(&doubts, side), &passed);
            if store.held.iter().any(Option::is_none) {
                narrow = Narrow::find(&job, &store.held, probes, context)?;
            }
            let settle =
                |narrow: &Narrow| narrow.settle_in_memory(&store.held, &mut doubts, store.shelf.room(), context);
            let narrowed = narrow.as_ref().map(settle).transpose()?.flatten();
            narrow = narrow.filter(|_| narrowed.is_none());
            narrowed.iter().for_each(|narrowed| tally.add(narrowed));
            if let Some(held) = store.complete(views, |side| Doubts::all_positions(&doubts, side), &passed, context)? {
                context.progress().begin("comparing", 0);
                tally.add(&job.resolve(held.as_ref().map(|held| &**held), doubts, context)?);
                for side in Side::BOTH.into_iter().filter(|&side| narrowed.is_none() || store.held[side].is_some()) {
                    rereads[side].broken = held[side].clone();
                }
                for side in Side::BOTH {
                    if store.samples[side] == Some(rereads[side].sample) {
                        rereads[side].sampled = held[side].clone();
                    }
                }
                None
            } else {
                let wanted = passed.ends.map(RowSet::new);
                doubts.iter_mut().for_each(|doubts| doubts.drain_into(&wanted));
                Some(wanted)
            }
        }
    };
    if let Some(wanted) = wanted {
        tally.add(&job.resolve_on_disk(
            rereads.as_ref().map(|rereads| &*rereads.all),
            wanted,
            narrow.as_ref(),
            context,
        )?);
    }
    // The last guard against a false pass: every row that was read has been given exactly one fate.
    if let Some(side) = Side::BOTH.into_iter().find(|&side| tally.rows(side) != passed.rows[side]) {
        return Err(Error::new(format!(
            "{} rows were read, and {} accounted for",
            passed.rows[side],
            tally.rows(side)
        ))
        .in_file(views[side].input().name)
        .help("run again once nothing is writing to the data"));
    }
    Ok(Some(Found { tally, rereads, sink }))
}
