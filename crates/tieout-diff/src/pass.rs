//! One pass over both sides, which writes the ledger.

use tieout_dataset::{Batch, Context, Dataset, ScanRequest, for_each_batch};
use tieout_model::{Result, Side, Sides};

use crate::engine::{Engine, RowPrinter};
use crate::ledger::{Ledger, LedgerWriter};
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

/// What a pass is to keep of the rows.
#[derive(Default)]
pub struct Keeping<'a> {
    /// The shelf of each side that is held.
    pub shelves: Sides<Option<&'a Shelf>>,
    /// If given, most target rows that equal a source row are not kept.
    pub seen: Option<&'a Seen>,
}

/// What a pass leaves, beside the ledger.
#[derive(Default)]
pub struct Passed {
    pub rows: Sides<u64>,
    /// A position beyond the last row.
    pub ends: Sides<u64>,
    pub batches: Sides<Vec<Batch>>,
}

struct Reader<'a> {
    printer: RowPrinter<'a>,
    writer: LedgerWriter<'a>,
    kept: Kept,
    rows: u64,
    end: u64,
}

/// Writes every row of both sides into `ledger`.
pub fn pass<'a>(
    engine: &'a Engine,
    datasets: Sides<&'a dyn Dataset>,
    reading: Reading,
    ledger: &'a Ledger,
    keeping: &Keeping,
    context: &'a Context,
) -> Result<Passed> {
    let raw = reading == Reading::Records;
    let all = 0..engine.columns().len() + usize::from(reading == Reading::Narrowed);
    let mut request = ScanRequest::new(if raw { engine.key.to_vec() } else { all.collect() }, context);
    request.records = raw;
    let start = || {
        Sides::from_fn(|side| Reader {
            printer: RowPrinter::new(engine, side, raw),
            writer: ledger.writer(side),
            kept: Kept::default(),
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
        let batch = match (keeping.seen, side) {
            (Some(seen), Side::Target) => seen.unseen(batch, &reader.printer.rows)?,
            (seen, _) => {
                seen.iter().for_each(|seen| seen.add(&reader.printer.rows));
                batch
            }
        };
        if let Some(shelf) = keeping.shelves[side] {
            shelf.keep(&mut reader.kept, batch);
        }
        Ok(())
    })?;
    let mut passed = Passed::default();
    for mut readers in readers {
        for side in Side::BOTH {
            readers[side].writer.flush()?;
            passed.rows[side] += readers[side].rows;
            passed.ends[side] = passed.ends[side].max(readers[side].end);
            passed.batches[side].append(&mut readers[side].kept.batches);
        }
    }
    Ok(passed)
}
