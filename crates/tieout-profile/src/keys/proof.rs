//! The pass that counts the different values of some keys exactly, within the memory limit.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::HashSet;
use foldhash::quality::FixedState;
use tieout_dataset::{Context, Dataset, Partitioner, ScanRequest, Scatter, for_each_batch};
use tieout_model::{Result, Side};
use tieout_values::column::Kind;
use tieout_values::{Form, Grain, Printer, Rules, Seed};

use crate::Column;

/// A partition of about so many prints is counted within a core's own cache.
const PARTITION_ROWS: u64 = 24_000;

/// One column of a key.
pub(super) struct Part {
    /// The index of the column in the dataset.
    pub index: usize,
    form: Form,
}

impl Part {
    pub fn new(column: &Column) -> Self {
        let mut rules = Rules::default();
        rules.value_type = column.value_type.filter(|_| Kind::of(&column.field) == Kind::Undeclared);
        Self { index: column.index, form: Form::alone(&column.field, &rules, &column.habits) }
    }

    /// The seed need not be fresh: a key rests on prints that differ, and those prove that the values do.
    pub fn printer(&self) -> Printer<'_> {
        Printer::new(&self.form, Side::Source, Grain::ByValue, Seed::new(0).of(self.index))
    }
}

/// How many different values each of `keys` has in so many `rows`. For a key of several columns that repeats, the
/// answer is only some number below `rows`.
pub(super) fn distinct(
    dataset: &dyn Dataset,
    columns: &[Column],
    keys: &[Vec<usize>],
    rows: u64,
    context: &Context,
) -> Result<Vec<u64>> {
    if keys.is_empty() {
        return Ok(Vec::new());
    }
    let mut used = keys.concat();
    used.sort_unstable();
    used.dedup();
    let parts: Vec<Part> = used.iter().map(|&at| Part::new(&columns[at])).collect();
    let affordable = (context.share(10) / context.threads / keys.len() / 4096).clamp(16, 1024);
    let shards = (rows.div_ceil(PARTITION_ROWS) as usize).clamp(1, affordable);
    let prints = Partitioner::<Vec<u128>>::new(keys.len() * shards, context.share(40));

    context.progress().begin("proving keys", rows);
    let start = || (parts.iter().map(Part::printer).collect::<Vec<_>>(), Scatter::new(&prints, context));
    let request = ScanRequest::new(parts.iter().map(|part| part.index), context);
    let workers = for_each_batch(vec![(dataset, request)], start, |(printers, scatter), _, batch| {
        let batch = batch.without_blank()?;
        let cells: Vec<_> =
            printers.iter_mut().zip(&batch.columns).map(|(printer, array)| printer.prints(array)).collect();
        for (number, key) in keys.iter().enumerate() {
            let cells: Vec<&[u128]> =
                key.iter().map(|at| &cells[used.partition_point(|other| other < at)][..]).collect();
            for row in 0..batch.len() {
                let print = cells.iter().fold(0u128, |sum, cells| sum.wrapping_add(cells[row]));
                let shard = ((FixedState::default().hash_one(print) >> 32) * shards as u64) >> 32;
                scatter.push(number * shards + shard as usize, print)?;
            }
        }
        Ok(())
    })?;
    workers.into_iter().try_for_each(|(_, scatter)| scatter.finish())?;

    let repeats: Vec<AtomicU64> = keys.iter().map(|_| AtomicU64::new(0)).collect();
    context.each(prints.partitions(), HashSet::default, |seen, partition| {
        let number = partition / shards;
        if keys[number].len() == 1 || repeats[number].load(Relaxed) == 0 {
            seen.clear();
            for block in prints.take(partition) {
                repeats[number]
                    .fetch_add(block?.into_iter().filter(|&print| !seen.insert(print)).count() as u64, Relaxed);
            }
        }
        Ok(())
    })?;
    Ok(repeats.into_iter().map(|repeats| rows.saturating_sub(repeats.into_inner())).collect())
}
