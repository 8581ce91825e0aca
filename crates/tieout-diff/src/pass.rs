//! One pass over both sides, which writes the ledger.

use tieout_dataset::sample::Spread;
use tieout_dataset::{Batch, Context, Dataset, RowSet, ScanRequest, Size, for_each_batch};
use tieout_model::{Result, Side, Sides};

use crate::engine::{Engine, RowPrinter};
use crate::ledger::{Ledger, LedgerWriter, scramble};
use crate::shelf::{Kept, Seen, Shelf};

/// What a pass reads of each row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// The key, and the raw record.
    Records,
    Columns,
    /// The columns, and after them the sum of those that were left out.
    Narrowed,
}

impl Reading {
    /// How every row is read at first.
    pub fn first(engine: &Engine) -> Self {
        if engine.raw { Self::Records } else { Self::Columns }
    }

    pub fn request<'a>(self, engine: &Engine, context: &'a Context) -> ScanRequest<'a> {
        let all = 0..engine.columns().len() + usize::from(self == Self::Narrowed);
        let records = self == Self::Records;
        let mut request = ScanRequest::new(if records { engine.key.to_vec() } else { all.collect() }, context);
        request.records = records;
        request
    }
}

/// What a pass is to keep of the rows.
#[derive(Default)]
pub struct Keeping<'a> {
    /// The shelf of each side that is held.
    pub shelves: Sides<Option<&'a Shelf>>,
    /// If given, most target rows that equal a source row are not kept.
    pub seen: Option<&'a Seen>,
    /// If given, only these rows are read, and they are weighed.
    pub only: Option<&'a Sides<RowSet>>,
}

/// What a pass leaves, beside the ledger.
#[derive(Default)]
pub struct Passed {
    pub rows: Sides<u64>,
    /// A position beyond the last row.
    pub ends: Sides<u64>,
    pub batches: Sides<Vec<Batch>>,
    weights: Sides<u128>,
}

impl Passed {
    pub fn add(&mut self, side: Side, mut read: Read) {
        self.rows[side] += read.rows;
        self.ends[side] = self.ends[side].max(read.end);
        self.weights[side] = self.weights[side].wrapping_add(read.weight);
        self.batches[side].append(&mut read.kept.batches);
    }

    /// The weight of the source's rows less that of the target's. Only equal rows cancel in it.
    pub fn balance(&self) -> u128 {
        self.weights.source.wrapping_sub(self.weights.target)
    }

    /// A sample of one side, whose `size` was an estimate.
    pub fn sample(&self, side: Side, size: Size) -> Spread {
        Spread::of(Size { rows: self.rows[side], bytes: self.rows[side] * size.per_row() as u64 })
    }
}

/// A row's fingerprint, mixed one to one. In a plain sum of fingerprints, rows could swap their cells unseen.
#[inline(always)]
pub fn weight(print: u128) -> u128 {
    scramble(scramble(print))
}

/// What one thread has read of one side.
#[derive(Default)]
pub struct Read {
    pub kept: Kept,
    rows: u64,
    end: u64,
    weight: u128,
}

impl Read {
    pub fn count(&mut self, batch: &Batch) {
        (self.rows, self.end) = (self.rows + batch.len() as u64, self.end.max(batch.positions.span().end));
    }

    pub fn weigh(&mut self, weights: impl Iterator<Item = u128>) {
        self.weight = weights.fold(self.weight, u128::wrapping_add);
    }
}

struct Reader<'a> {
    printer: RowPrinter<'a>,
    writer: LedgerWriter<'a>,
    read: Read,
}

/// Writes every row of both sides into `ledger`.
pub fn pass<'a>(
    engine: &'a Engine,
    datasets: Sides<&'a dyn Dataset>,
    reading: Reading,
    ledger: &'a Ledger,
    keeping: &Keeping<'a>,
    context: &'a Context,
) -> Result<Passed> {
    let request = reading.request(engine, context);
    let start = || {
        Sides::from_fn(|side| Reader {
            printer: RowPrinter::new(engine, side, request.records),
            writer: ledger.writer(side),
            read: Read::default(),
        })
    };
    let request = |side: Side| keeping.only.map_or(request.clone(), |only| request.clone().only(&only[side]));
    let scans = Side::BOTH.map(|side| (datasets[side], request(side))).into();
    let readers = for_each_batch(scans, start, |readers, index, batch| {
        let side = Side::BOTH[index];
        if readers[side].read.rows == 0 {
            readers[side.other()].writer.flush()?;
        }
        let reader = &mut readers[side];
        reader.printer.print(&batch)?;
        reader.writer.push_batch(&reader.printer, &batch)?;
        reader.read.count(&batch);
        if keeping.only.is_some() {
            reader.read.weigh(reader.printer.rows.iter().copied().map(weight));
        }
        let batch = match (keeping.seen, side) {
            (Some(seen), Side::Target) => seen.unseen(batch, &reader.printer.rows)?,
            (seen, _) => {
                seen.iter().for_each(|seen| seen.add(&reader.printer.rows));
                batch
            }
        };
        if let Some(shelf) = keeping.shelves[side] {
            shelf.keep(&mut reader.read.kept, batch);
        }
        Ok(())
    })?;
    let mut passed = Passed::default();
    for mut readers in readers {
        for side in Side::BOTH {
            readers[side].writer.flush()?;
            passed.add(side, std::mem::take(&mut readers[side].read));
        }
    }
    Ok(passed)
}
