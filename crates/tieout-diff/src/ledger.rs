//! One small entry for each row, partitioned by key.

use bytemuck::{Pod, Zeroable};
use tieout_dataset::vector::prefetch;
use tieout_dataset::{Batch, Context, Partitioner};
use tieout_model::{Error, Result, Side};

use crate::engine::RowPrinter;

const POSITION_BITS: u32 = 47;
const BLANK: u64 = 1 << POSITION_BITS;
/// A partition of about so many entries a side is grouped within the caches.
const PARTITION_ROWS: u64 = 48_000;
const MAX_PARTITIONS: usize = 1024;
pub const BLOCK_ENTRIES: usize = 512;

/// What the sieve knows of a row.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    /// The fingerprint of all its cells.
    pub row: u128,
    /// 64 bits of the hash of its key. `tail` has 16 more, and the choice of partition up to 10.
    key: u64,
    /// From the top: those 16 bits, whether the row is blank, and its position.
    tail: u64,
}

impl Entry {
    #[inline(always)]
    pub fn key(&self) -> (u64, u16) {
        (self.key, (self.tail >> 48) as u16)
    }

    #[inline(always)]
    pub fn position(&self) -> u64 {
        self.tail & (BLANK - 1)
    }

    #[inline(always)]
    pub fn is_blank(&self) -> bool {
        self.tail & BLANK != 0
    }
}

/// A one-to-one mix of a fingerprint, whose sums are linear and so fall into patterns for keys that count up.
#[inline(always)]
pub fn scramble(print: u128) -> u128 {
    (print ^ (print >> 64)).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835)
}

/// The entries of both sides.
pub struct Ledger {
    blocks: Partitioner<Vec<Entry>>,
    block_entries: usize,
}

impl Ledger {
    /// A ledger for about so many `rows` a side; 0 if that is not known.
    pub fn new(rows: u64, context: &Context) -> Self {
        let buffers = context.share(10) / context.threads / (BLOCK_ENTRIES * size_of::<Entry>());
        let wanted = if rows == 0 { 64 } else { rows.div_ceil(PARTITION_ROWS).next_power_of_two() as usize };
        let partitions = wanted.min(MAX_PARTITIONS).min(1 << buffers.max(16).ilog2());
        Self {
            blocks: Partitioner::new(2 * partitions, context.share(25)),
            block_entries: BLOCK_ENTRIES.min(context.batch_rows),
        }
    }

    pub fn partitions(&self) -> usize {
        self.blocks.partitions() / 2
    }

    /// The bytes that one side's entries in a partition take.
    pub fn size(&self, partition: usize, side: Side) -> usize {
        self.blocks.size(2 * partition + side as usize)
    }

    /// Removes one side's entries from a partition.
    pub fn take(&self, partition: usize, side: Side) -> impl Iterator<Item = Result<Vec<Entry>>> + '_ {
        self.blocks.take(2 * partition + side as usize)
    }

    pub fn writer(&self, side: Side) -> LedgerWriter<'_> {
        LedgerWriter { ledger: self, side, open: vec![Vec::new(); self.partitions()] }
    }
}

/// One thread's way of adding to one side of a ledger.
pub struct LedgerWriter<'a> {
    ledger: &'a Ledger,
    side: Side,
    /// For each partition, the block that is being filled.
    open: Vec<Vec<Entry>>,
}

impl LedgerWriter<'_> {
    #[inline(always)]
    pub fn push(&mut self, key: u128, row: u128, position: u64) -> Result<()> {
        let key = scramble(key);
        let partition = (key >> 32) as usize & (self.open.len() - 1);
        if self.open[partition].len() == self.open[partition].capacity() {
            self.renew(partition, self.ledger.block_entries)?;
        }
        // The processor does not follow so many streams of writes by itself.
        prefetch(self.open[partition].as_ptr_range().end.wrapping_add(12));
        self.open[partition].push(Entry {
            row,
            key: (key >> 64) as u64,
            tail: (key as u64) & (0xffff << 48) | position,
        });
        Ok(())
    }

    /// Adds the rows of a batch that `printer` has just printed.
    pub fn push_batch(&mut self, printer: &RowPrinter, batch: &Batch) -> Result<()> {
        if batch.positions.span().end > BLANK {
            return Err(Error::internal("a position is out of range"));
        }
        let mut blanks = batch.blank.iter().copied().peekable();
        for ((&key, &row), position) in printer.keys.iter().zip(&printer.rows).zip(batch.positions.iter()) {
            let blank = !batch.blank.is_empty() && blanks.next_if_eq(&position).is_some();
            self.push(key, row, position | if blank { BLANK } else { 0 })?;
        }
        Ok(())
    }

    #[cold]
    fn renew(&mut self, partition: usize, capacity: usize) -> Result<()> {
        let full = std::mem::replace(&mut self.open[partition], Vec::with_capacity(capacity));
        if full.is_empty() {
            Ok(())
        } else {
            self.ledger.blocks.push(2 * partition + self.side as usize, full).map(drop)
        }
    }

    /// Hands over the blocks that are not full yet. It must be called last.
    pub fn flush(&mut self) -> Result<()> {
        (0..self.open.len()).try_for_each(|partition| self.renew(partition, 0))
    }
}
