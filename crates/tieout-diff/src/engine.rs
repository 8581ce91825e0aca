//! The fixed choices of one attempt at a diff.

use tieout_dataset::Batch;
use tieout_dataset::vector::widened;
use tieout_model::{Error, Result, Side};
use tieout_values::{Form, Grain, Pairing, Printer, RecordPrinter, Seed};

use crate::Plan;
use crate::narrow::rest_of;

/// How rows are fingerprinted and grouped.
pub struct Engine<'a> {
    pub plan: &'a Plan,
    pairings: &'a [Pairing],
    /// Empty for no key.
    pub key: &'a [usize],
    /// The key is only a candidate, and holds if no two source rows share it.
    pub key_on_trial: bool,
    /// Some column has a tolerance, so equal rows that share a key may not simply cancel.
    pub tolerant: bool,
    /// Both sides are text of one dialect, so that the first pass fingerprints whole records as bytes.
    pub raw: bool,
    seed: Seed,
}

impl<'a> Engine<'a> {
    pub fn new(plan: &'a Plan, pairings: &'a [Pairing], key: &'a [usize]) -> Result<Self> {
        let tolerant = pairings.iter().any(|pairing| pairing.form.is_tolerant());
        let dialects = plan.views.as_ref().map(|view| view.record_dialect());
        let raw = dialects.source.is_some()
            && dialects.source == dialects.target
            && pairings.iter().all(|pairing| pairing.form.records_prove_equality())
            && !(tolerant && key.is_empty());
        let key_on_trial = plan.key.is_none() && !key.is_empty();
        Ok(Self { plan, pairings, key, key_on_trial, tolerant, raw, seed: Seed::fresh()? })
    }

    pub fn columns(&self) -> std::ops::Range<usize> {
        0..self.pairings.len()
    }

    pub fn form(&self, column: usize) -> &'a Form {
        &self.pairings[column].form
    }

    pub fn printer(&self, side: Side, column: usize, grain: Grain) -> Printer<'a> {
        Printer::new(self.form(column), side, grain, self.seed.of(column))
    }

    /// The columns by which rows are grouped: the key, or all.
    pub fn grouping(&self) -> Vec<usize> {
        if self.key.is_empty() { self.columns().collect() } else { self.key.to_vec() }
    }

    /// The grain at which rows are grouped first.
    fn first_grain(&self) -> Grain {
        if self.key_on_trial || (self.key.is_empty() && self.tolerant) { self.last_grain() } else { Grain::AsWritten }
    }

    /// The grain at which any two rows that could pair fall into one group.
    pub fn last_grain(&self) -> Grain {
        if self.key.is_empty() && self.tolerant { Grain::Blurred } else { Grain::ByValue }
    }

    /// Whether rows that found no partner as written may still find one by value.
    pub fn regroups(&self) -> bool {
        let spelled = self.grouping().into_iter().any(|column| self.form(column).has_spellings());
        self.first_grain() == Grain::AsWritten && (spelled || (self.raw && self.key.is_empty()))
    }

    /// About how many rows to work on at a time.
    pub fn chunk_rows(&self, context: &tieout_dataset::Context) -> usize {
        let row = self.plan.views.iter().map(|view| view.size().per_row()).sum::<usize>() + 128;
        ((context.share(10) / context.threads).min(32 << 20) / row).clamp(1, 4 * context.batch_rows)
    }
}

/// Sums the fingerprints of some columns, for each row.
pub struct Summer<'a> {
    /// Each printer, with the index of its array in a batch.
    printers: Vec<(usize, Printer<'a>)>,
}

impl<'a> Summer<'a> {
    /// Sums `columns`, each of which is at the index before it.
    pub fn new(engine: &Engine<'a>, side: Side, columns: impl Iterator<Item = (usize, usize)>, grain: Grain) -> Self {
        Self { printers: columns.map(|(index, column)| (index, engine.printer(side, column, grain))).collect() }
    }

    pub fn add(&mut self, arrays: &[arrow::array::ArrayRef], sums: &mut [u128]) {
        Printer::add_all(self.printers.iter_mut().map(|(index, printer)| (printer, &*arrays[*index])), sums);
    }
}

/// Gives each row of one side its two hashes: of its key, and of all its cells.
pub struct RowPrinter<'a> {
    engine: &'a Engine<'a>,
    key: Summer<'a>,
    rest: Summer<'a>,
    /// The key's sum is part of the row's.
    key_is_in_row: bool,
    row_is_key: bool,
    records: Option<RecordPrinter>,
    pub keys: Vec<u128>,
    pub rows: Vec<u128>,
}

impl<'a> RowPrinter<'a> {
    /// A printer of batches of all columns; or if `raw`, of batches of the key and the records.
    pub fn new(engine: &'a Engine<'a>, side: Side, raw: bool) -> Self {
        let grain = engine.first_grain();
        let row_is_key = engine.key.is_empty() && grain == Grain::AsWritten;
        let key = if row_is_key { Vec::new() } else { engine.grouping() };
        let key_is_in_row = !raw && grain == Grain::AsWritten;
        let rest = engine.columns().filter(|column| !(raw || (key_is_in_row && key.contains(column))));
        Self {
            rest: Summer::new(engine, side, rest.map(|column| (column, column)), Grain::AsWritten),
            key: Summer::new(
                engine,
                side,
                key.iter().enumerate().map(|(index, &column)| (if raw { index } else { column }, column)),
                grain,
            ),
            engine,
            key_is_in_row,
            row_is_key,
            records: raw.then(|| RecordPrinter::new(engine.seed)),
            keys: Vec::new(),
            rows: Vec::new(),
        }
    }

    /// Fills `keys` and `rows` for `batch`.
    pub fn print(&mut self, batch: &Batch) -> Result<()> {
        self.keys.clear();
        self.keys.resize(batch.len(), 0);
        self.key.add(&batch.columns, &mut self.keys);
        self.rows.clear();
        if let Some(printer) = &self.records {
            let records = batch.records.as_ref().ok_or_else(|| Error::internal("a text file gave no records"))?;
            let bytes = records.bytes.as_slice();
            widened(
                #[inline(always)]
                || {
                    self.rows.extend(
                        records.spans.iter().map(|span| printer.print(&bytes[span.start as usize..span.end as usize])),
                    )
                },
            );
            // Blank rows are alike however many separators they have.
            batch
                .blank
                .iter()
                .filter_map(|&blank| batch.positions.row_of(blank))
                .for_each(|row| self.rows[row] = printer.print(b""));
        } else if self.key_is_in_row {
            self.rows.extend_from_slice(&self.keys);
        } else {
            self.rows.resize(batch.len(), 0);
        }
        self.rest.add(&batch.columns, &mut self.rows);
        if let Some(absent) = rest_of(batch, self.engine).filter(|_| self.records.is_none()) {
            self.rows.iter_mut().zip(absent).for_each(|(row, absent)| *row = row.wrapping_add(*absent));
        }
        if self.row_is_key {
            self.keys.copy_from_slice(&self.rows);
        }
        Ok(())
    }
}
