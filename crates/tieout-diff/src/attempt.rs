//! One attempt at a diff, under one key and one guess at the spellings.

use std::sync::Arc;

use tieout_dataset::sample::Spread;
use tieout_dataset::{Context, Dataset, Held, RowSet, ScanRequest, Size};
use tieout_model::{Error, Result, Side, Sides};

use crate::doubts::Doubts;
use crate::engine::Engine;
use crate::ledger::Ledger;
use crate::narrow::Narrow;
use crate::pass::{Keeping, Passed, Reading, pass};
use crate::shelf::{Seen, Shelf};
use crate::sieve::{Job, Round};
use crate::{Rereads, Sink, Tally};

/// The share of the memory limit that held rows may take.
const HELD_SHARE: usize = 40;
/// A source of more bytes is decoded again rather than held. Fresh memory can cost a second a gigabyte on a virtual
/// machine, which is more than decoding does, and a source that ties out is never needed again.
const SMALL: u64 = 64 << 20;
/// So many scattered rows take about as long to read as any more would.
const SCATTERED: u64 = 64;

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
    context.progress().begin("reading", sizes.source.rows + sizes.target.rows);
    let ledger = Ledger::new(sizes.source.rows.max(sizes.target.rows), context);
    let (passed, mut store) = first_pass(engine, sizes, &ledger, context)?;

    context.progress().begin("pairing", 0);
    let sink = new_sink(passed.ends);
    let job = Job { engine, sink: &sink, ends: passed.ends, copies: passed.ends.map(RowSet::new) };
    let sieved = job.sieve(&ledger, Round::First, context)?;
    drop(ledger);
    let mut tally = sieved.tally;
    if engine.key_on_trial && tally.repeated.source.keys > 0 {
        return Ok(None);
    }

    let mut rereads = Sides::from_fn(|side| {
        let sample =
            Spread::of(Size { rows: passed.rows[side], bytes: passed.rows[side] * sizes[side].per_row() as u64 });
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
    let mut narrow = None;
    let wanted = match sieved.doubts {
        Err(wanted) => {
            let whole = Sides::from_fn(|side| store.held[side].clone().filter(|_| store.is_whole(side, &passed)));
            narrow = Narrow::find(&job, &whole, &sieved.probes, context)?;
            Some(wanted)
        }
        Ok(mut doubts) => {
            store.drop_incomplete(&doubts, &passed);
            if store.held.iter().any(Option::is_none) {
                narrow = Narrow::find(&job, &store.held, &sieved.probes, context)?;
            }
            let settle =
                |narrow: &Narrow| narrow.settle_in_memory(&store.held, &mut doubts, store.shelf.room(), context);
            let narrowed = narrow.as_ref().map(settle).transpose()?.flatten();
            narrow = narrow.filter(|_| narrowed.is_none());
            narrowed.iter().for_each(|narrowed| tally.add(narrowed));
            if let Some(held) =
                store.complete(&job, &doubts, rereads.as_ref().map(|rereads| rereads.sample), context)?
            {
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

/// The rows that are in memory.
struct Store {
    held: Sides<Option<Arc<Held>>>,
    shelf: Shelf,
    /// The sample that is held of a side, beside its rows in doubt.
    samples: Sides<Option<Spread>>,
}

fn first_pass(engine: &Engine, sizes: Sides<Size>, ledger: &Ledger, context: &Context) -> Result<(Passed, Store)> {
    let (views, shelf) = (&engine.plan.views, Shelf::new(context.share(HELD_SHARE)));
    let slow = views.as_ref().map(|view| !view.seeks_cheaply() && !engine.raw);
    let holds_source = slow.source && sizes.source.bytes <= SMALL && shelf.has_room(sizes.source.bytes);
    let seen = (slow.target && shelf.has_room(8 * sizes.source.rows))
        .then(|| Seen::new(sizes.source.rows, Spread::of(sizes.target)));
    let shelves = Sides { source: holds_source, target: seen.is_some() }.map(|holds| holds.then_some(&shelf));
    let keeping = Keeping { shelves, seen: seen.as_ref() };
    let reading = if engine.raw { Reading::Records } else { Reading::Columns };
    let mut passed = pass(engine, views.as_ref().map(|view| &**view), reading, ledger, &keeping, context)?;
    let held = Sides::from_fn(|side| {
        let batches = std::mem::take(&mut passed.batches[side]);
        keeping.shelves[side]
            .filter(|shelf| !shelf.is_full())
            .map(|_| Arc::new(Held::new(views[side].clone(), batches)))
    });
    let sample = seen.map(|seen| seen.sample).filter(|_| !shelf.is_full());
    let shelf = if shelf.is_full() { Shelf::new(context.share(HELD_SHARE)) } else { shelf };
    Ok((passed, Store { held, shelf, samples: Sides { source: None, target: sample } }))
}

impl Store {
    fn is_whole(&self, side: Side, passed: &Passed) -> bool {
        self.held[side].as_ref().is_some_and(|held| held.size().rows == passed.rows[side])
    }

    /// Lets go of a side that lacks a row of `doubts`.
    fn drop_incomplete(&mut self, doubts: &[Doubts], passed: &Passed) {
        for side in Side::BOTH {
            let has_all = |held: &Arc<Held>| {
                doubts.iter().flat_map(|doubts| doubts.positions(side)).all(|position| held.locate(position).is_ok())
            };
            if !self.is_whole(side, passed) && !self.held[side].as_ref().is_some_and(has_all) {
                (self.held[side], self.samples[side]) = (None, None);
            }
        }
    }

    /// Both sides with every row of `doubts`, read again where they are not held. `None` if they do not fit.
    fn complete(
        &mut self,
        job: &Job,
        doubts: &[Doubts],
        samples: Sides<Spread>,
        context: &Context,
    ) -> Result<Option<Sides<Arc<Held>>>> {
        let (views, wanted) = (&job.engine.plan.views, job.ends.map(RowSet::new));
        for side in Side::BOTH.into_iter().filter(|&side| self.held[side].is_none()) {
            wanted[side].extend(doubts.iter().flat_map(|doubts| doubts.positions(side)));
            if !views[side].seeks_cheaply() && wanted[side].count() >= SCATTERED {
                wanted[side].extend(samples[side].within(0..job.ends[side]));
                self.samples[side] = Some(samples[side]);
            }
        }
        if !self
            .shelf
            .has_room(Side::BOTH.iter().map(|&side| wanted[side].count() * views[side].size().per_row() as u64).sum())
        {
            return Ok(None);
        }
        let requests = Sides::from_fn(|side| ScanRequest::all(&*views[side], context).only(&wanted[side]));
        self.shelf.fill(views, &self.held, requests, || (), |(), _, batch| Ok(batch))
    }
}
