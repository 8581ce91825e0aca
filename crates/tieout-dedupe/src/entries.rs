//! The first pass: one small entry for each row, partitioned by key.

use std::hash::BuildHasher;

use arrow::array::Array;
use bytemuck::{Pod, Zeroable};
use foldhash::quality::FixedState;
use tieout_dataset::{Context, Dataset, Partitioner, ScanRequest, Scatter, for_each_batch};
use tieout_model::{Error, Result, Side};
use tieout_values::{Form, Grain, Printer, Seed, Value, cell, text};

use crate::ROW_COUNT;
use crate::layout::Layout;

/// A partition of about so many entries is grouped within a core's own cache.
const PARTITION_ROWS: u64 = 16_000;

/// What grouping knows of a row.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    /// The fingerprint of its key.
    pub print: u128,
    pub position: u64,
    /// How many rows it stands for.
    pub count: i64,
}

impl Entry {
    /// Well-mixed bits of the fingerprint. The top ones choose the partition, and the bottom ones split it.
    #[inline]
    pub fn spread(&self) -> u64 {
        FixedState::default().hash_one(self.print)
    }
}

/// How much the pass read.
#[derive(Clone, Copy, Default)]
pub struct Read {
    /// Rows that are not blank.
    pub rows: u64,
    pub blank: u64,
    /// A position beyond the last row.
    pub end: u64,
}

/// The entries of all rows, whose key has these `forms`.
pub fn read(layout: &Layout, forms: &[Form], seed: Seed, context: &Context) -> Result<(Partitioner<Vec<Entry>>, Read)> {
    let (view, rows) = (&layout.compared, layout.compared.size().rows);
    let affordable = (context.share(10) / context.threads / 8192).clamp(2, 1024);
    let partitions = if rows == 0 { 64 } else { rows.div_ceil(PARTITION_ROWS) as usize }.min(affordable);
    let entries = Partitioner::new(partitions, context.share(40));

    let start = || {
        let printer = |(index, form)| Printer::new(form, Side::Source, Grain::ByValue, seed.of(index));
        let printers: Vec<Printer> = forms.iter().enumerate().map(printer).collect();
        (printers, Scatter::new(&entries, context), Read::default())
    };
    context.progress().begin("reading", rows);
    let workers = for_each_batch(vec![(view, ScanRequest::all(view, context))], start, |worker, _, batch| {
        let (printers, scatter, read) = worker;
        read.blank += batch.blank.len() as u64;
        let batch = batch.without_blank()?;
        read.rows += batch.len() as u64;
        read.end = read.end.max(batch.positions.span().end);

        let mut prints = vec![0; batch.len()];
        printers.iter_mut().zip(&batch.columns).for_each(|(printer, array)| printer.add(array, &mut prints));
        let counts = batch.columns.get(forms.len());
        for (row, (print, position)) in prints.into_iter().zip(batch.positions.iter()).enumerate() {
            let count = counts.map_or(Ok(1), |counts| count_in(view, counts, row, position))?;
            let entry = Entry { print, position, count };
            scatter.push((((entry.spread() >> 32) * partitions as u64) >> 32) as usize, entry)?;
        }
        Ok(())
    })?;

    let mut all = Read::default();
    for (_, scatter, read) in workers {
        scatter.finish()?;
        all = Read { rows: all.rows + read.rows, blank: all.blank + read.blank, end: all.end.max(read.end) };
    }
    Ok((entries, all))
}

/// The count that a row brings with it, in the last column of `view`.
fn count_in(view: &dyn Dataset, counts: &dyn Array, row: usize, position: u64) -> Result<i64> {
    let fields = view.schema().fields();
    let number = match cell(counts, row, &fields[fields.len() - 1]) {
        Value::Text(written) => text::plain_number(&written),
        value => value.as_decimal().map(|number| number.into_owned()),
    };
    let count = number.and_then(|number| i64::try_from(number.at_scale(0)?).ok());
    count.filter(|&count| count > 0).ok_or_else(|| {
        let place = view.place(position);
        Error::new(format!("the `{ROW_COUNT}` of a row is not a whole number above 0"))
            .in_file(place.file.unwrap_or_else(|| view.input().name))
            .at_line(place.line)
            .help("rename the column if it does not count rows")
    })
}
