//! Sets aside the rows that tie out, in a fifth of the memory that a ledger of them would take.
//!
//! Each source row takes a slot by a short tag of its key. A target row claims that slot if a short tag of its cells
//! agrees too. Any other row that comes to the slot spoils it, so all rows of a repeated key are *suspects*, as are
//! the rows of a slot that nobody claimed. The ledger then needs only the suspects.
//!
//! Short tags prove nothing. The proof is the [balance](crate::pass::Passed::balance): once the suspects are taken out,
//! both sides must have the same sum of whole fingerprints.

use std::hint::select_unpredictable;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use tieout_dataset::sample::Spread;
use tieout_dataset::vector::prefetch;
use tieout_dataset::{Context, Positions, RowSet, for_each_batch};
use tieout_model::{Error, Result, Side, Sides};

use crate::engine::{Engine, RowPrinter};
use crate::ledger::scramble;
use crate::pass::{Passed, Read, Reading, weight};
use crate::shelf::{Shelf, worth_keeping};

/// The memory that a source row takes: its slot, a quarter of one that stays free, and the number of its slot.
pub const ROW_BYTES: u64 = 14;
/// Slots are numbered in 32 bits, and a position must fit one.
pub const MOST_ROWS: u64 = PAYLOAD;

/// From the top, a slot has the tag of a key, two flags, and the tag of the cells or, once it is claimed, the position
/// of the target row. A free one is 0.
const KEY: u64 = !0 << 32;
const SPOILED: u64 = 1 << 31;
const CLAIMED: u64 = 1 << 30;
const PAYLOAD: u64 = CLAIMED - 1;
/// The tests of this crate have changed rows slip past the tags.
const ROW_TAG: u64 = if cfg!(test) { 1 } else { PAYLOAD };
/// In place of the number of a slot, for a row that is a suspect at once.
const REFUSED: u32 = u32::MAX;

const SLOTS: usize = 8;
/// Threads make and search the lines in shards of so many.
const SHARD: usize = 1 << 13;
/// A row that finds no place in so many lines is a suspect, and so is every later row of its key.
const REACH: usize = 64;
/// How many rows ahead a line is fetched.
const AHEAD: usize = 64;

/// The slots that one fetch from memory brings.
#[derive(Default)]
#[repr(align(64))]
struct Line([AtomicU64; SLOTS]);

/// A row in search of its slot.
#[derive(Clone, Copy)]
struct Probe {
    row: u32,
    line: u32,
    /// The slot as a source row would leave it.
    word: u64,
}

struct Table {
    shards: Vec<Vec<Line>>,
    lines: usize,
}

impl Table {
    fn new(rows: u64, context: &Context) -> Result<Self> {
        let lines = (rows + rows / 4) as usize / SLOTS + 1;
        let make = |made: &mut Vec<Vec<Line>>, shard: usize| {
            made.push(std::iter::repeat_with(Line::default).take(SHARD.min(lines + REACH - shard * SHARD)).collect());
            Ok(())
        };
        let mut shards =
            context.each((lines + REACH).div_ceil(SHARD), Vec::new, make)?.into_iter().flatten().collect::<Vec<_>>();
        shards.sort_by_key(|shard| std::cmp::Reverse(shard.len()));
        Ok(Self { shards, lines })
    }

    #[inline(always)]
    fn line(&self, number: u32) -> &Line {
        &self.shards[number as usize / SHARD][number as usize % SHARD]
    }

    /// The number of the slot that each row now has, of those whose keys and weights `printer` has. `enter` is given the
    /// slot of a row's key or else a free one, with what it held. It says whether the row has it, or `None` if another
    /// thread came first.
    ///
    /// Rows whose line is full go on to the next together, so that no row waits for memory by itself.
    #[inline(always)]
    fn enter(&self, printer: &RowPrinter, enter: impl Fn(Probe, &AtomicU64, u64) -> Option<bool>) -> Vec<u32> {
        let probe = |((&key, &weight), row): ((&u128, &u128), u32)| {
            let key = scramble(key);
            let line = (((key >> 64) * self.lines as u128) >> 64) as u32;
            Probe { row, line, word: (key as u64 | 1 << 32) & KEY | (weight >> 64) as u64 & ROW_TAG }
        };
        let mut probes: Vec<Probe> = printer.keys.iter().zip(&printer.rows).zip(0..).map(probe).collect();
        let mut numbers = vec![REFUSED; probes.len()];
        for _ in 0..REACH {
            let mut left = 0;
            probes.iter().take(AHEAD).for_each(|probe| prefetch(self.line(probe.line)));
            for index in 0..probes.len() {
                probes.get(index + AHEAD).iter().for_each(|ahead| prefetch(self.line(ahead.line)));
                let probe = probes[index];
                let slots = &self.line(probe.line).0;
                loop {
                    let is_it = |word: u64| (word == 0) | ((word ^ probe.word) & KEY == 0);
                    let first = |later, at: usize| select_unpredictable(is_it(slots[at].load(Relaxed)), at, later);
                    let at = (0..SLOTS).rev().fold(SLOTS, first);
                    let Some(slot) = slots.get(at) else {
                        (probes[left], left) = (Probe { line: probe.line + 1, ..probe }, left + 1);
                        break;
                    };
                    match Some(slot.load(Relaxed)).filter(|&word| is_it(word)).and_then(|word| enter(probe, slot, word))
                    {
                        Some(true) => numbers[probe.row as usize] = probe.line * SLOTS as u32 + at as u32,
                        Some(false) => {}
                        None => continue,
                    }
                    break;
                }
            }
            probes.truncate(left);
        }
        numbers
    }

    /// Gives source rows their slots.
    #[inline(never)]
    fn take(&self, printer: &RowPrinter) -> Vec<u32> {
        self.enter(printer, |probe, slot, word| match word {
            0 => slot.compare_exchange(0, probe.word, Relaxed, Relaxed).ok().map(|_| true),
            _ => Some(spoil(slot)),
        })
    }

    /// Has target rows claim their slots. Every source row must have been taken.
    #[inline(never)]
    fn claim(&self, printer: &RowPrinter, positions: &Positions) -> Vec<u32> {
        self.enter(printer, |probe, slot, word| {
            let claimed = probe.word & KEY | CLAIMED | positions.get(probe.row as usize);
            Some(word != 0 && (slot.compare_exchange(probe.word, claimed, Relaxed, Relaxed).is_ok() || spoil(slot)))
        })
    }

    /// Adds to `suspects` the rows of the slots that are spoiled or unclaimed, given the slots that source rows have
    /// `taken`. Counts the other slots.
    fn close(self, taken: &[(Positions, Vec<u32>)], suspects: &Sides<RowSet>, context: &Context) -> Result<u64> {
        let open = RowSet::new(((self.lines + REACH) * SLOTS) as u64);
        let search = |matched: &mut u64, shard: usize| {
            let slots = self.shards[shard].iter().flat_map(|line| &line.0).zip((shard * SHARD * SLOTS) as u64..);
            slots.for_each(|(slot, number)| {
                let word = slot.load(Relaxed);
                let is_matched = word & (SPOILED | CLAIMED) == CLAIMED;
                *matched += u64::from(is_matched);
                if is_matched != (word != 0) {
                    open.insert(number);
                    suspects.target.extend((word & CLAIMED != 0).then_some(word & PAYLOAD));
                }
            });
            Ok(())
        };
        let matched = context.each(self.shards.len(), || 0, search)?.into_iter().sum();
        let find = |(): &mut (), batch: usize| {
            let (positions, numbers) = &taken[batch];
            let rows = numbers.iter().enumerate().filter(|&(_, &number)| open.contains(number.into()));
            suspects.source.extend(rows.map(|(row, _)| positions.get(row)));
            Ok(())
        };
        context.each(if open.touches(0..u64::MAX) { taken.len() } else { 0 }, || (), find).map(|_| matched)
    }
}

/// Always gives `false`, as the row that came does not have the slot.
#[cold]
fn spoil(slot: &AtomicU64) -> bool {
    slot.fetch_or(SPOILED, Relaxed);
    false
}

/// What a screen leaves.
pub struct Screened {
    pub passed: Passed,
    /// How many pairs are taken to be equal.
    pub matched: u64,
    /// All other rows.
    pub suspects: Sides<RowSet>,
}

/// Screens all rows. A side that has a shelf keeps rows there: the source all, and the target its suspects and a
/// `sample`. `None` if positions are too large for a slot, or suspects too many to list.
pub fn screen(
    engine: &Engine,
    shelves: Sides<Option<&Shelf>>,
    sample: Spread,
    context: &Context,
) -> Result<Option<Screened>> {
    let views = &engine.plan.views;
    let rows = views.source.size().rows;
    let (table, mut passed, mut refused) = (Table::new(rows, context)?, Passed::default(), Sides::<Vec<_>>::default());
    let (listed, most, mut taken) = (AtomicUsize::new(0), rows as usize / 2, Vec::new());
    for side in Side::BOTH {
        let scans = vec![(&*views[side], Reading::first(engine).request(engine, context))];
        let start = || (RowPrinter::new(engine, side, engine.raw), Read::default(), Vec::<u64>::new(), Vec::new());
        let readers = for_each_batch(scans, start, |(printer, read, refused, taken), _, batch| {
            printer.print(&batch)?;
            read.count(&batch);
            printer.rows.iter_mut().for_each(|row| *row = weight(*row));
            read.weigh(printer.rows.iter().copied());
            if side == Side::Target && batch.positions.span().end > PAYLOAD {
                listed.fetch_max(most + 1, Relaxed);
            }
            // Only an error ends a scan early.
            if listed.load(Relaxed) > most {
                return Err(Error::new("the screen is of no use"));
            }
            let numbers =
                if side == Side::Source { table.take(printer) } else { table.claim(printer, &batch.positions) };
            let rows: Vec<u32> = (0..batch.len() as u32).filter(|&row| numbers[row as usize] == REFUSED).collect();
            taken.extend((side == Side::Source).then(|| (batch.positions.clone(), numbers)));
            listed.fetch_add(rows.len(), Relaxed);
            refused.extend(rows.iter().map(|&row| batch.positions.get(row as usize)));
            if let Some(shelf) = shelves[side] {
                let batch = if side == Side::Source { batch } else { worth_keeping(batch, rows, sample)? };
                shelf.keep(&mut read.kept, batch);
            }
            Ok(())
        });
        if listed.load(Relaxed) > most {
            return Ok(None);
        }
        for (_, read, own, numbers) in readers? {
            passed.add(side, read);
            refused[side].push(own);
            taken.extend(numbers);
        }
    }
    let suspects = passed.ends.map(RowSet::new);
    Side::BOTH.into_iter().for_each(|side| suspects[side].extend(refused[side].iter().flatten().copied()));
    Ok(Some(Screened { matched: table.close(&taken, &suspects, context)?, passed, suspects }))
}
