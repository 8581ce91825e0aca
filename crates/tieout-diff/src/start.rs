//! The first reading of both sides, which leaves a ledger of every row that is not yet known to match.

use std::sync::Arc;

use foldhash::HashMap;
use tieout_dataset::sample::Spread;
use tieout_dataset::{Context, Dataset, RowSet, Size, head};
use tieout_model::{Result, Side, Sides};

use crate::doubts::{Pair, Row};
use crate::engine::{Engine, RowPrinter};
use crate::ledger::Ledger;
use crate::pass::{Keeping, Passed, Reading, pass};
use crate::screen::{MOST_ROWS, ROW_BYTES, Screened, screen};
use crate::shelf::{Seen, Shelf};
use crate::sieve::PROBES;
use crate::store::Store;

/// A source of more bytes is decoded again rather than held. Fresh memory can cost two seconds a gigabyte on a virtual
/// machine, which is more than decoding does, and a source that ties out is never needed again.
const SMALL: u64 = 64 << 20;
/// With fewer batches, or more bytes in a row, the ledger is too small a part of the work to be worth avoiding.
const MANY_BATCHES: u64 = 32;
const NARROW_ROW: usize = 512;
/// So many rows cost little to unpack once more.
const SMALL_PAGE: u64 = 20_000;

pub struct Start {
    pub passed: Passed,
    pub ledger: Ledger,
    /// The pairs that the ledger lacks, since they are equal.
    pub matched: u64,
    pub store: Store,
    /// If most pairs differ, the positions of a few that are quick to read on both sides.
    pub probes: Vec<Sides<u64>>,
}

/// What the first rows of both sides suggest. Only speed depends on it.
#[derive(PartialEq)]
enum Outlook {
    /// Keys seldom repeat, and most rows tie out.
    Alike,
    /// Keys seldom repeat, and most pairs differ, such as these.
    Unlike(Vec<Sides<u64>>),
    Unknown,
}

pub fn start(engine: &Engine, sizes: Sides<Size>, context: &Context) -> Result<Start> {
    // The pass will meet any error again, in its right order.
    let outlook = outlook(engine, sizes, context).unwrap_or(Outlook::Unknown);
    let (views, room) = (&engine.plan.views, Store::budget(context) as u64);
    let mut holds = views.as_ref().map(|view| !view.seeks_cheaply() && !engine.raw);
    holds.source &= sizes.source.bytes <= SMALL.min(room);
    if outlook == Outlook::Alike
        && let Some(start) = screened(engine, sizes, holds, context)?
    {
        return Ok(start);
    }
    let probes = if let Outlook::Unlike(pairs) = outlook { pairs } else { Vec::new() };
    // Most often a few columns are wrong in every row, and just those are read again.
    holds.target &= 8 * sizes.source.rows <= room && (probes.is_empty() || !views.target.reads_columns_apart());
    Ok(Start { probes, ..whole(engine, sizes, holds, context)? })
}

fn outlook(engine: &Engine, sizes: Sides<Size>, context: &Context) -> Result<Outlook> {
    let rows = sizes.source.rows;
    let is_worth_it = rows >= MANY_BATCHES * context.batch_rows as u64 && sizes.source.per_row() <= NARROW_ROW;
    let is_dear = |view: &Arc<dyn Dataset>| view.rows_unpacked_at_once() > (rows / 8).max(SMALL_PAGE);
    if !is_worth_it || engine.plan.views.iter().any(is_dear) {
        return Ok(Outlook::Unknown);
    }
    // If one side is shuffled, about 36 keys are among the first rows of both.
    let heads = context.each(2, Vec::new, |heads, index| {
        let (side, mut prints) = (Side::BOTH[index], Vec::new());
        let (request, mut printer) =
            (Reading::first(engine).request(engine, context), RowPrinter::new(engine, side, engine.raw));
        for batch in head(&*engine.plan.views[side], request, 6 * rows.isqrt() as usize)? {
            printer.print(&batch)?;
            let rows =
                printer.rows.iter().zip(batch.positions.iter()).map(|(&print, position)| Row { position, print });
            prints.extend(printer.keys.iter().copied().zip(rows));
        }
        heads.push((side, prints));
        Ok(())
    })?;
    let (mut first, mut repeats) = (Sides::<HashMap<u128, Row>>::default(), 0);
    for (side, prints) in heads.into_iter().flatten() {
        first[side].extend(prints.iter().copied());
        repeats += prints.len() - first[side].len();
    }
    let pairs = first.target.iter().filter_map(|(key, &row)| Some(Pair::of(*first.source.get(key)?, row)));
    let (equal, mut unlike): (Vec<Pair>, Vec<Pair>) = pairs.partition(|pair| pair.gap == 0);
    unlike.sort_by_key(|pair| pair.positions.source);
    let fits = rows * ROW_BYTES <= context.share(25) as u64 && rows <= MOST_ROWS;
    let are_as_many = rows.abs_diff(sizes.target.rows) <= rows / 4;
    Ok(match () {
        () if repeats >= 8 || equal.len() + unlike.len() < 8 => Outlook::Unknown,
        () if unlike.len() > equal.len() && !engine.raw => {
            Outlook::Unlike(unlike.iter().take(PROBES).map(|pair| pair.positions).collect())
        }
        () if fits && are_as_many && 7 * unlike.len() <= equal.len() => Outlook::Alike,
        () => Outlook::Unknown,
    })
}

/// Every row in the ledger.
fn whole(engine: &Engine, sizes: Sides<Size>, holds: Sides<bool>, context: &Context) -> Result<Start> {
    context.progress().begin("reading", sizes.source.rows + sizes.target.rows);
    let (views, shelf) = (&engine.plan.views, Shelf::new(Store::budget(context)));
    let (ledger, sample) = (Ledger::new(sizes.source.rows.max(sizes.target.rows), context), Spread::of(sizes.target));
    let seen = holds.target.then(|| Seen::new(sizes.source.rows, sample));
    let keeping = Keeping { shelves: holds.map(|holds| holds.then_some(&shelf)), seen: seen.as_ref(), only: None };
    let reading = Reading::first(engine);
    let mut passed = pass(engine, views.as_ref().map(|view| &**view), reading, &ledger, &keeping, context)?;
    let store = Store::of(views, &mut passed, holds, shelf, sample, context);
    Ok(Start { passed, ledger, matched: 0, store, probes: Vec::new() })
}

/// Only the suspects of a screen in the ledger. `None` if the other rows do not balance.
fn screened(engine: &Engine, sizes: Sides<Size>, holds: Sides<bool>, context: &Context) -> Result<Option<Start>> {
    context.progress().begin("reading", sizes.source.rows + sizes.target.rows);
    let (views, shelf, sample) = (&engine.plan.views, Shelf::new(Store::budget(context)), Spread::of(sizes.target));
    let shelves = holds.map(|holds| holds.then_some(&shelf));
    let Some(Screened { mut passed, matched, suspects }) = screen(engine, shelves, sample, context)? else {
        return Ok(None);
    };
    let mut store = Store::of(views, &mut passed, holds, shelf, sample, context);
    // Held rows have no records.
    if !engine.raw {
        store.drop_incomplete(|side| suspects[side].iter(), &passed);
        match store.complete(views, |side| suspects[side].iter(), &passed, context)? {
            Some(held) => store.held = held.map(Some),
            None => store = Store::empty(context),
        }
    }

    let counts = suspects.as_ref().map(RowSet::count);
    context.progress().begin("reading rows that differ", counts.source + counts.target);
    let ledger = Ledger::new(counts.source.max(counts.target).max(1), context);
    let datasets =
        Sides::from_fn(|side| store.held[side].clone().map_or(views[side].clone(), |held| held as Arc<dyn Dataset>));
    let keeping = Keeping { only: Some(&suspects), ..Keeping::default() };
    let again =
        pass(engine, datasets.as_ref().map(|dataset| &**dataset), Reading::first(engine), &ledger, &keeping, context)?;
    Ok((again.balance() == passed.balance()).then_some(Start { passed, ledger, matched, store, probes: Vec::new() }))
}

#[cfg(test)]
mod tests {
    use arrow::array::{ArrayRef, Int64Array};
    use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
    use tieout_dataset::{Batch, Parts, Positions, Scan, ScanRequest};
    use tieout_model::{DiffRequest, Input, Key, Place, ReadOptions};

    use super::*;
    use crate::{Plan, Spellings};

    const ROWS: i64 = 4000;

    /// Rows of an `id` and a number.
    struct Rows(Vec<[i64; 2]>, SchemaRef, ReadOptions);

    impl Dataset for Rows {
        fn input(&self) -> Input {
            Input::new("rows", "rows")
        }

        fn schema(&self) -> &SchemaRef {
            &self.1
        }

        fn size(&self) -> Size {
            Size { rows: self.0.len() as u64, bytes: 16 * self.0.len() as u64 }
        }

        fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
            Ok(Parts::scan(self.0.len().div_ceil(100), move |part| {
                let (rows, first) = (self.0.chunks(100).nth(part).unwrap(), 100 * part as u64);
                let column =
                    |&at: &usize| Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row[at]))) as ArrayRef;
                let positions = Positions::Run(first..first + rows.len() as u64);
                Ok([Batch::new(request.columns.iter().map(column).collect(), positions).only(request.rows)])
            }))
        }

        fn place(&self, position: u64) -> Place {
            Place::at(position + 1)
        }

        fn options(&self) -> &ReadOptions {
            &self.2
        }
    }

    /// For a target that `change` makes: the pairs that a screen set aside, and the matched, changed, lost and added rows.
    fn fates(change: impl Fn(&mut Vec<[i64; 2]>)) -> (u64, [u64; 4]) {
        let mut rows = Sides::from_fn(|_| Vec::from_iter((0..ROWS).map(|id| [id, 3 * id])));
        change(&mut rows.target);
        let schema = Arc::new(Schema::new(["id", "n"].map(|name| Field::new(name, DataType::Int64, true)).to_vec()));
        let origins =
            rows.map(|rows| (Arc::new(Rows(rows, schema.clone(), ReadOptions::default())) as Arc<dyn Dataset>).into());
        let (mut request, mut context) = (DiffRequest::new("source", "target"), Context::default());
        (request.key, context.batch_rows) = (Key::of(["id"]), 100);
        let plan = Plan::new(&request, &[], origins, &context).unwrap();
        let pairings = Spellings::guess(&plan, &context).unwrap().pairings(&[0], false);
        let sizes = plan.views.as_ref().map(|view| view.size());
        let aside = start(&Engine::new(&plan, &pairings, &[0]).unwrap(), sizes, &context).unwrap().matched;
        let tally = crate::diff(&plan, &context, |_| ()).unwrap().tally;
        (aside, [tally.matched, tally.changed, tally.only_in.source, tally.only_in.target])
    }

    #[test]
    fn rows_that_tie_out_need_no_ledger() {
        assert_eq!(fates(|_| {}), (4000, [4000, 0, 0, 0]));
        let (aside, counts) = fates(|rows| (rows[3000], rows[3500]) = (rows[9], [-1, 0]));
        assert_eq!((aside, counts), (3997, [3998, 0, 2, 2]));
    }

    #[test]
    fn changes_that_slip_past_the_tags_upset_the_balance() {
        // Neighbours swap their numbers, which leaves the plain sum of all fingerprints as it was.
        let swapped = |rows: &mut Vec<[i64; 2]>| rows[3000..3100].iter_mut().for_each(|row| row[1] = 3 * (row[0] ^ 1));
        assert_eq!(fates(swapped), (0, [3900, 100, 0, 0]));
    }
}
