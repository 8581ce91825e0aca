//! Which rows stay in memory after the first pass, to spare decoding them again.
//!
//! A small source is kept whole, since any of its rows may turn out to be in doubt. A target row is kept only if no
//! equal source row has been seen. That is a guess, and never a result: a row that is missed is read again.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use tieout_dataset::sample::Spread;
use tieout_dataset::vector::prefetch;
use tieout_dataset::{Batch, Dataset, Held, Meter, RowSet, ScanRequest, for_each_batch};
use tieout_model::{Error, Result, Side, Sides};

use crate::ledger::scramble;

/// A budget for held rows, which threads draw on together.
pub struct Shelf {
    budget: usize,
    used: AtomicUsize,
    full: AtomicBool,
}

/// The batches that one thread has kept of one side.
#[derive(Default)]
pub struct Kept {
    pub batches: Vec<Batch>,
    meter: Meter,
}

impl Shelf {
    pub fn new(budget: usize) -> Self {
        Self { budget, used: AtomicUsize::new(0), full: AtomicBool::new(false) }
    }

    /// The bytes that are still free.
    pub fn room(&self) -> usize {
        self.budget.saturating_sub(self.used.load(Relaxed))
    }

    pub fn has_room(&self, bytes: u64) -> bool {
        bytes <= self.room() as u64
    }

    pub fn is_full(&self) -> bool {
        self.full.load(Relaxed)
    }

    /// Keeps `batch` with the others. Once the shelf is full, none is kept.
    pub fn keep(&self, kept: &mut Kept, batch: Batch) {
        let size = if self.is_full() { 0 } else { kept.meter.add(&batch) };
        if self.used.fetch_add(size, Relaxed) + size > self.budget {
            self.full.store(true, Relaxed);
        }
        if self.is_full() { kept.batches.clear() } else { kept.batches.push(batch) }
    }

    /// Both sides in memory: as they are `held`, or else as `requests` read them from `views` and as `shape` leaves
    /// each batch. `None` if they do not fit.
    pub fn fill<S: Send>(
        &self,
        views: &Sides<Arc<dyn Dataset>>,
        held: &Sides<Option<Arc<Held>>>,
        requests: Sides<ScanRequest>,
        start: impl Fn() -> S + Sync,
        shape: impl Fn(&mut S, Side, Batch) -> Result<Batch> + Sync,
    ) -> Result<Option<Sides<Arc<Held>>>> {
        let counts =
            Sides::from_fn(|side| requests[side].rows.filter(|_| held[side].is_none()).map_or(0, RowSet::count));
        let sides: Vec<Side> = Side::BOTH.into_iter().filter(|&side| counts[side] > 0).collect();
        requests.source.context.progress().begin("fetching rows that differ", counts.source + counts.target);
        let scans = sides.iter().map(|&side| (&*views[side], requests[side].clone())).collect();
        let kept = for_each_batch(
            scans,
            || (start(), Sides::<Kept>::default()),
            |(state, kept), index, batch| {
                self.keep(&mut kept[sides[index]], shape(state, sides[index], batch)?);
                // Only an error ends a scan early.
                if self.is_full() { Err(Error::new("the shelf is full")) } else { Ok(()) }
            },
        );
        if self.is_full() {
            return Ok(None);
        }
        let mut kept = kept?;
        Ok(Some(Sides::from_fn(|side| {
            let batches = kept.iter_mut().flat_map(|(_, kept)| std::mem::take(&mut kept[side].batches)).collect();
            held[side].clone().unwrap_or_else(|| Arc::new(Held::new(views[side].clone(), batches)))
        })))
    }
}

/// Most of the fingerprints of the source's rows, at eight bytes a row. Each word has the tags of the last three
/// that fell to it, so a few are forgotten, and about one row in two million is taken for one that was seen.
pub struct Seen {
    words: Vec<AtomicU64>,
    /// Rows that are kept in any case, for explanations.
    sample: Spread,
}

const TAG_BITS: u32 = 21;
const TAG: u64 = (1 << TAG_BITS) - 1;
/// How many rows ahead a word is fetched.
const AHEAD: usize = 64;

impl Seen {
    pub fn new(rows: u64, sample: Spread) -> Self {
        Self { words: (0..rows.max(1)).map(|_| AtomicU64::new(0)).collect(), sample }
    }

    #[inline(always)]
    fn each(&self, prints: &[u128], mut visit: impl FnMut(usize, &AtomicU64, u64)) {
        let place = |print: &u128| {
            let mixed = scramble(*print);
            (
                &self.words[(((mixed >> 64) * self.words.len() as u128) >> 64) as usize],
                ((mixed >> 40) as u64 & TAG).max(1),
            )
        };
        let places: Vec<(&AtomicU64, u64)> = prints.iter().map(place).collect();
        for (row, &(word, tag)) in places.iter().enumerate() {
            places.get(row + AHEAD).iter().for_each(|ahead| prefetch(ahead.0));
            visit(row, word, tag);
        }
    }

    /// Notes source rows. Threads may overwrite each other's tags, which only forgets a row.
    pub fn add(&self, prints: &[u128]) {
        self.each(prints, |_, word, tag| word.store(word.load(Relaxed) << TAG_BITS | tag, Relaxed));
    }

    /// The rows of a target batch that are worth keeping, given their `prints`.
    pub fn unseen(&self, batch: Batch, prints: &[u128]) -> Result<Batch> {
        let (mut rows, mut count) = (vec![0; batch.len()], 0);
        self.each(prints, |row, word, tag| {
            let word = word.load(Relaxed);
            rows[count] = row as u32;
            count += usize::from(
                (word & TAG != tag) & (word >> TAG_BITS & TAG != tag) & (word >> (2 * TAG_BITS) & TAG != tag),
            );
        });
        rows.truncate(count);
        worth_keeping(batch, rows, self.sample)
    }
}

/// These `rows` of a batch and those of `sample`; or all, if they are most of it.
pub fn worth_keeping(batch: Batch, mut rows: Vec<u32>, sample: Spread) -> Result<Batch> {
    if rows.len() * 3 > batch.len() {
        return Ok(batch);
    }
    let sampled = sample.within(batch.positions.span()).filter_map(|position| batch.positions.row_of(position));
    rows.extend(sampled.map(|row| row as u32));
    rows.sort();
    rows.dedup();
    batch.take(&rows)
}
