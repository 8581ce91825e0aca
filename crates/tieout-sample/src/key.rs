//! Fingerprints by which the rows of two datasets meet.

use arrow::array::NullArray;
use tieout_check::{Column, Source, keyed};
use tieout_dataset::{Batch, Context, ScanRequest};
use tieout_model::{Result, Side, Sides, ValueType};
use tieout_values::{Form, Grain, Habits, Pairing, Printer, Seed};

/// Some columns of two datasets, in pairs.
pub struct Key {
    pub columns: Sides<Vec<Column>>,
    forms: Vec<Form>,
    seed: Seed,
}

/// The key of one row or, in a list, of one element.
pub struct Print {
    pub position: u64,
    pub print: u128,
    pub has_null: bool,
}

impl Key {
    /// `type_of` gives the type that the rules give a column of the source.
    pub fn new(
        sources: Sides<&Source>,
        columns: Sides<Vec<Column>>,
        type_of: impl Fn(&Column) -> Option<ValueType>,
        context: &Context,
    ) -> Result<Self> {
        let form = |(source, target): (&Column, &Column)| {
            let pair = Sides { source, target };
            let settled = |side: Side| sources[side].guess(pair[side], context);
            let habits = Sides::try_from_fn(|side| {
                settled(side).map(|settled| Habits { settled, ..sources[side].habits.clone() })
            })?;
            Ok(Pairing::new(pair.map(|column| &column.field), &keyed(type_of(source)), habits.as_ref()).form)
        };
        let forms = columns.source.iter().zip(&columns.target).map(form).collect::<Result<_>>()?;
        Ok(Self { columns, forms, seed: Seed::fresh()? })
    }

    /// The scan of one side's columns.
    pub fn request<'a>(&self, side: Side, context: &'a Context) -> ScanRequest<'a> {
        ScanRequest::new(crate::indices(&self.columns[side]), context)
    }

    /// One thread's means to print the batches of a scan of these columns, which rise.
    pub fn printers<'a>(&'a self, side: Side, scanned: &[usize]) -> Printers<'a> {
        let printer = |(index, (form, column)): (usize, (&'a Form, &'a Column))| {
            let mut printer = Printer::new(form, side, Grain::ByValue, self.seed.of(index));
            let null = printer.prints(&NullArray::new(1))[0];
            (column, scanned.partition_point(|&own| own < column.index), printer, null)
        };
        Printers(self.forms.iter().zip(&self.columns[side]).enumerate().map(printer).collect())
    }
}

/// Each column, where it stands in a batch, its printer, and its fingerprint of NULL.
pub struct Printers<'a>(Vec<(&'a Column, usize, Printer<'a>, u128)>);

impl Printers<'_> {
    /// The keys of a batch. Only a key of one column may be in a list.
    pub fn prints(&mut self, batch: &Batch) -> Result<Vec<Print>> {
        let start = |position| Print { position, print: 0, has_null: false };
        let mut all: Vec<Print> = batch.positions.iter().map(start).collect();
        for (column, slot, printer, null) in &mut self.0 {
            let cells = column.cells(&batch.columns[*slot])?;
            if column.in_list() {
                all = (0..cells.array.len()).map(|index| start(batch.positions.get(cells.row(index)))).collect();
            }
            for (key, print) in all.iter_mut().zip(printer.prints(&cells.array)) {
                (key.print, key.has_null) = (key.print.wrapping_add(print), key.has_null || print == *null);
            }
        }
        Ok(all)
    }
}
