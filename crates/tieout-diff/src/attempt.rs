//! One attempt at a diff, under one key and one guess at the spellings.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use tieout_dataset::{Batch, Context, Dataset, Held, Meter, RowSet, ScanRequest, for_each_batch};
use tieout_model::{Error, Result, Side, Sides};

use crate::engine::{Engine, RowPrinter};
use crate::ledger::{Ledger, LedgerWriter};
use crate::sieve::{Job, Round};
use crate::{Sink, Tally};

/// The share of the memory limit that held rows may take.
const HELD_SHARE: usize = 40;

/// The result of an attempt. See [`Outcome`](crate::Outcome).
pub struct Found<S> {
    pub tally: Tally,
    pub rows: Sides<Arc<dyn Dataset>>,
    pub broken: Sides<Arc<dyn Dataset>>,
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
    // Holding a side spares decoding it again for the rows in doubt.
    let holds = views.as_ref().map(|view| !view.seeks_cheaply() && !engine.raw);
    let to_hold: u64 = Side::BOTH.iter().filter(|&&side| holds[side]).map(|&side| sizes[side].bytes).sum();
    let mut shelf = Shelf::new(context.share(HELD_SHARE), to_hold);

    context.progress().begin("reading", sizes.source.rows + sizes.target.rows);
    let ledger = Ledger::new(sizes.source.rows.max(sizes.target.rows), context);
    let read = read(
        engine,
        views.as_ref().map(|view| &**view),
        engine.raw,
        &ledger,
        holds.map(|holds| holds.then_some(&shelf)),
        context,
    )?;
    let kept = !shelf.is_full();
    let mut batches = read.batches;
    let held = Sides::from_fn(|side| {
        (holds[side] && kept).then(|| Arc::new(Held::new(views[side].clone(), std::mem::take(&mut batches[side]))))
    });
    if !kept {
        (batches, shelf) = (Sides::default(), Shelf::new(context.share(HELD_SHARE), 0));
    }
    drop(batches);
    let rows = Sides::from_fn(|side| held[side].clone().map_or(views[side].clone(), |held| held as Arc<dyn Dataset>));

    context.progress().begin("pairing", 0);
    let sink = new_sink(read.ends);
    let job = Job { engine, sink: &sink, ends: read.ends, copies: read.ends.map(RowSet::new) };
    let sieved = job.sieve(&ledger, Round::First, context)?;
    drop(ledger);
    let mut tally = sieved.tally;
    if engine.key_on_trial && tally.repeated.source.keys > 0 {
        return Ok(None);
    }

    let in_memory = match sieved.doubts {
        Err(wanted) => Err(wanted),
        Ok(mut doubts) => {
            let wanted = read.ends.map(RowSet::new);
            for side in Side::BOTH.into_iter().filter(|&side| held[side].is_none()) {
                doubts.iter().for_each(|doubts| wanted[side].extend(doubts.positions(side)));
            }
            fetch(views, &held, &wanted, &shelf, context)?.map(|held| (held, std::mem::take(&mut doubts))).ok_or_else(
                || {
                    doubts.iter_mut().for_each(|doubts| doubts.drain_into(&wanted));
                    wanted
                },
            )
        }
    };
    let broken = match in_memory {
        Ok((held, doubts)) => {
            context.progress().begin("comparing", 0);
            tally.add(&job.resolve(held.as_ref().map(|held| &**held), doubts, context)?);
            held.map(|held| held as Arc<dyn Dataset>)
        }
        Err(wanted) => {
            tally.add(&job.resolve_on_disk(rows.as_ref().map(|rows| &**rows), &wanted, context)?);
            rows.clone()
        }
    };
    // The last guard against a false pass: every row that was read has been given exactly one fate.
    if let Some(side) = Side::BOTH.into_iter().find(|&side| tally.rows(side) != read.rows[side]) {
        return Err(Error::new(format!("{} rows were read, and {} accounted for", read.rows[side], tally.rows(side)))
            .in_file(views[side].input().name)
            .help("run again once nothing is writing to the data"));
    }
    Ok(Some(Found { tally, rows, broken, sink }))
}

/// A budget for held rows, which threads draw on together.
pub struct Shelf {
    budget: usize,
    used: AtomicUsize,
    full: AtomicBool,
}

impl Shelf {
    /// A shelf that is full from the start if the `expected` bytes would not fit.
    fn new(budget: usize, expected: u64) -> Self {
        Self { budget, used: AtomicUsize::new(0), full: AtomicBool::new(expected > budget as u64) }
    }

    fn is_full(&self) -> bool {
        self.full.load(Relaxed)
    }

    /// Keeps `batch` with the others. Once the shelf is full, none is kept.
    fn keep(&self, (kept, meter): &mut (Vec<Batch>, Meter), batch: Batch) {
        let size = if self.is_full() { 0 } else { meter.add(&batch) };
        if self.used.fetch_add(size, Relaxed) + size > self.budget {
            self.full.store(true, Relaxed);
        }
        if self.is_full() { kept.clear() } else { kept.push(batch) }
    }
}

/// What a pass over both sides leaves, beside the ledger.
#[derive(Default)]
pub struct Read {
    rows: Sides<u64>,
    ends: Sides<u64>,
    batches: Sides<Vec<Batch>>,
}

struct Reader<'a> {
    printer: RowPrinter<'a>,
    writer: LedgerWriter<'a>,
    kept: (Vec<Batch>, Meter),
    rows: u64,
    end: u64,
}

/// Writes every row of both sides into `ledger`, and keeps the batches of a side that has a shelf.
pub fn read<'a>(
    engine: &'a Engine,
    datasets: Sides<&'a dyn Dataset>,
    raw: bool,
    ledger: &'a Ledger,
    shelves: Sides<Option<&Shelf>>,
    context: &'a Context,
) -> Result<Read> {
    let mut request = ScanRequest::new(if raw { engine.key.to_vec() } else { engine.columns().collect() }, context);
    request.records = raw;
    let start = || {
        Sides::from_fn(|side| Reader {
            printer: RowPrinter::new(engine, side, raw),
            writer: ledger.writer(side),
            kept: Default::default(),
            rows: 0,
            end: 0,
        })
    };
    let scans = datasets.iter().map(|&dataset| (dataset, request.clone())).collect();
    let readers = for_each_batch(scans, start, |readers, index, batch| {
        let side = Side::BOTH[index];
        if readers[side].rows == 0 {
            readers[side.other()].writer.flush()?;
        }
        let reader = &mut readers[side];
        reader.printer.print(&batch)?;
        reader.writer.push_batch(&reader.printer, &batch)?;
        (reader.rows, reader.end) = (reader.rows + batch.len() as u64, reader.end.max(batch.positions.span().end));
        shelves[side].iter().for_each(|shelf| shelf.keep(&mut reader.kept, batch.clone()));
        Ok(())
    })?;
    let mut read = Read::default();
    for mut readers in readers {
        for side in Side::BOTH {
            readers[side].writer.flush()?;
            read.rows[side] += readers[side].rows;
            read.ends[side] = read.ends[side].max(readers[side].end);
            read.batches[side].append(&mut readers[side].kept.0);
        }
    }
    Ok(read)
}

/// Both sides in memory: as they are `held`, or just their `wanted` rows. `None` if those do not fit the shelf.
fn fetch(
    views: &Sides<Arc<dyn Dataset>>,
    held: &Sides<Option<Arc<Held>>>,
    wanted: &Sides<RowSet>,
    shelf: &Shelf,
    context: &Context,
) -> Result<Option<Sides<Arc<Held>>>> {
    let counts = wanted.as_ref().map(RowSet::count);
    let sides: Vec<Side> = Side::BOTH.into_iter().filter(|&side| counts[side] > 0).collect();
    let expected: u64 = sides.iter().map(|&side| counts[side] * views[side].size().per_row() as u64).sum();
    if expected > shelf.budget.saturating_sub(shelf.used.load(Relaxed)) as u64 {
        return Ok(None);
    }
    context.progress().begin("fetching rows that differ", counts.source + counts.target);
    let scans = sides
        .iter()
        .map(|&side| (&*views[side], ScanRequest::all(&*views[side], context).only(&wanted[side])))
        .collect();
    let mut kept = for_each_batch(scans, Sides::default, |kept, index, batch| {
        shelf.keep(&mut kept[sides[index]], batch);
        Ok(())
    })?;
    Ok((!shelf.is_full()).then(|| {
        Sides::from_fn(|side| {
            let batches = kept.iter_mut().flat_map(|kept| std::mem::take(&mut kept[side].0)).collect();
            held[side].clone().unwrap_or_else(|| Arc::new(Held::new(views[side].clone(), batches)))
        })
    }))
}
