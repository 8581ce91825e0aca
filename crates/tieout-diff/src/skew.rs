//! The sieve for a partition that is too large to load, as when one key has millions of rows.
//!
//! It splits the partition again by fingerprint and streams over each piece, so that memory grows only with the
//! number of different keys and of different rows in a piece.

use foldhash::HashMap;
use tieout_dataset::{Context, Partitioner, RowSet};
use tieout_model::{Result, Side, Sides};

use crate::Repeat;
use crate::ledger::{Entry, Ledger, scramble};
use crate::sieve::{Run, Sifter};

const BLOCK_ENTRIES: usize = 256;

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
    // For each fingerprint, how many rows of each side cancel, and how many of those are still to be passed.
    let always = !sifter.job.engine.tolerant;
    let mut used: HashMap<u128, Sides<(u64, u64)>> = runs
        .into_iter()
        .map(|(print, run)| (print, run.cancel(always, &mut sifter.tally).map(|used| (used, used))))
        .collect();
    for side in Side::BOTH {
        for block in blocks.take(2 * piece + side as usize) {
            for entry in block?.iter().filter(|entry| !entry.is_blank()) {
                let (all, left) = &mut used.entry(entry.row).or_default()[side];
                if *left > 0 {
                    *left -= 1;
                    continue;
                }
                wanted[side].insert(entry.position());
                if *all > 0 {
                    sifter.job.copies[side].insert(entry.position());
                }
            }
        }
    }
    Ok(())
}
