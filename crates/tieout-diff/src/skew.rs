//! The sieve for a partition that is too large to load, as when one key has millions of rows.
//!
//! It splits the partition again by fingerprint and streams over each piece, so that memory grows only with the
//! number of different keys and of different rows in a piece.

use std::collections::BinaryHeap;

use foldhash::HashMap;
use tieout_dataset::{Context, Partitioner, RowSet};
use tieout_model::{Result, Side, Sides};

use crate::Repeat;
use crate::ledger::{Entry, Ledger, scramble};
use crate::sieve::{Run, Sifter};

const BLOCK_ENTRIES: usize = 256;
/// Past so many copies of one row, which of them cancel is left to chance, so that memory stays bounded.
const MOST_COPIES: u64 = 1 << 19;

/// Cancels the equal rows of a partition, and adds the others to `wanted`.
pub fn sift(
    sifter: &mut Sifter,
    ledger: &Ledger,
    partition: usize,
    wanted: &Sides<RowSet>,
    context: &Context,
) -> Result<()> {
    let size = ledger.size(partition, Side::Source) + ledger.size(partition, Side::Target);
    let pieces = (3 * size / (context.share(10) / context.threads).max(1 << 16)).clamp(1, 2048);
    let blocks = Partitioner::new(2 * pieces, context.share(5) / context.threads);
    for side in Side::BOTH {
        let mut keys: HashMap<(u64, u16), Repeat> = HashMap::default();
        let mut open: Vec<Vec<Entry>> = vec![Vec::new(); pieces];
        for block in ledger.take(partition, side) {
            context.check()?;
            for entry in block? {
                if !entry.is_blank() && !sifter.job.engine.key.is_empty() {
                    let key = keys.entry(entry.key()).or_insert(Repeat { first: u64::MAX, rows: 0 });
                    *key = Repeat { first: key.first.min(entry.position()), rows: key.rows + 1 };
                }
                let piece = (scramble(entry.row) >> 96) as usize % pieces;
                open[piece].push(entry);
                if open[piece].len() == BLOCK_ENTRIES {
                    blocks.push(2 * piece + side as usize, std::mem::take(&mut open[piece]))?;
                }
            }
        }
        for (piece, block) in open.into_iter().enumerate() {
            blocks.push(2 * piece + side as usize, block)?;
        }
        keys.into_values().for_each(|key| sifter.count_key(side, key));
    }
    (0..pieces).try_for_each(|piece| sift_piece(sifter, &blocks, piece, wanted))
}

/// The copies of one row on one side, of which the first in the data cancel, in whatever order they are met.
struct Cancelling {
    all: u64,
    /// How many of those that cancel are in `first` or are still to come.
    left: u64,
    first: BinaryHeap<u64>,
}

impl Cancelling {
    /// Takes a copy, and gives one that is now known not to cancel.
    fn surplus(&mut self, position: u64) -> Option<u64> {
        if self.left > MOST_COPIES {
            self.left -= 1;
            return None;
        }
        self.first.push(position);
        if self.first.len() as u64 > self.left { self.first.pop() } else { None }
    }
}

fn sift_piece(
    sifter: &mut Sifter,
    blocks: &Partitioner<Vec<Entry>>,
    piece: usize,
    wanted: &Sides<RowSet>,
) -> Result<()> {
    let mut runs: HashMap<u128, Run> = HashMap::default();
    for side in Side::BOTH {
        for block in blocks.read(2 * piece + side as usize) {
            block?.iter().for_each(|entry| runs.entry(entry.row).or_default().count(side, entry));
        }
    }
    let always = !sifter.job.engine.tolerant;
    let mut cancelling: HashMap<u128, Sides<Cancelling>> = HashMap::default();
    for (print, run) in runs {
        let used = run.cancel(always, &mut sifter.tally);
        if used != run.real {
            let start = |side| Cancelling { all: used[side], left: used[side], first: BinaryHeap::new() };
            cancelling.insert(print, Sides::from_fn(start));
        }
    }
    for side in Side::BOTH {
        for block in blocks.take(2 * piece + side as usize) {
            for entry in block?.iter().filter(|entry| !entry.is_blank()) {
                let Some(copies) = cancelling.get_mut(&entry.row).map(|copies| &mut copies[side]) else { continue };
                let Some(surplus) = copies.surplus(entry.position()) else { continue };
                wanted[side].insert(surplus);
                if copies.all > 0 {
                    sifter.job.copies[side].insert(surplus);
                }
            }
        }
    }
    Ok(())
}
