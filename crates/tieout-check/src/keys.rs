//! `unique` and `references`: rows meet by the fingerprints of their keys, on disk past the memory limit.

use std::collections::hash_map::Entry as Slot;
use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::NullArray;
use arrow::buffer::BooleanBuffer;
use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use tieout_dataset::{Context, Dataset, Partitioner, RowSet, Scatter};
use tieout_model::rules::Reference;
use tieout_model::{Error, Result, Side, Sides, ValueType};
use tieout_sql::spark::{Attempt, cannot};
use tieout_values::column::Kind;
use tieout_values::{Form, Grain, Printer, Seed};

use crate::column::{Cells, Column, Source};
use crate::measure::{Measure, Rows, Tally, Worker, scan};
use crate::outcome::Outcome;
use crate::plan::Planner;
use crate::reader::is_open;
use crate::reader::keyed;
use crate::run::only_where;
use crate::{Cluster, RowTest};

/// A partition of about so many entries is worked on within a core's own cache.
const PARTITION_ROWS: u64 = 16_000;
/// The most that a fingerprint takes in a hash table, which may be half empty and may be growing.
const TABLE_BYTES: usize = 80;

/// The halves of a fingerprint, and a position.
type Entry = [u64; 3];

#[inline]
fn print_of(entry: &Entry) -> u128 {
    u128::from(entry[0]) | u128::from(entry[1]) << 64
}

/// Well-mixed bits of a fingerprint. The top ones choose the partition, and the bottom ones split it.
#[inline]
fn spread(print: u128) -> u64 {
    FixedState::default().hash_one(print)
}

#[inline]
fn partition_of(print: u128, partitions: usize) -> usize {
    (((spread(print) >> 32) * partitions as u64) >> 32) as usize
}

fn partitions_for(rows: u64, context: &Context) -> usize {
    let affordable = (context.share(10) / context.threads / 8192).clamp(2, 1024);
    if rows == 0 { 64 } else { rows.div_ceil(PARTITION_ROWS) as usize }.min(affordable)
}

/// The columns of one side's key.
struct Key {
    columns: Vec<Column>,
    forms: Vec<Arc<Form>>,
    side: Side,
    seed: Seed,
}

/// One thread's way of fingerprinting a key.
struct Printers<'a> {
    key: &'a Key,
    /// Each with its fingerprint of NULL.
    printers: Vec<(Printer<'a>, u128)>,
}

/// The keys of a batch.
struct Prints {
    cells: Cells,
    prints: Vec<u128>,
    /// Which have no NULL, and are in a chosen row.
    filled: BooleanBuffer,
}

impl<'a> Printers<'a> {
    fn new(key: &'a Key) -> Self {
        let printer = |(index, form): (usize, &'a Arc<Form>)| {
            let mut printer = Printer::new(form, key.side, Grain::ByValue, key.seed.of(index));
            let null = printer.prints(&NullArray::new(1))[0];
            (printer, null)
        };
        Self { key, printers: key.forms.iter().enumerate().map(printer).collect() }
    }

    fn prints(&mut self, rows: &Rows) -> Result<Prints> {
        let mut all: Option<Prints> = None;
        for (column, (printer, null)) in self.key.columns.iter().zip(&mut self.printers) {
            let cells = rows.cells(column)?;
            let prints = printer.prints(&cells.array);
            let filled = BooleanBuffer::collect_bool(prints.len(), |index| prints[index] != *null);
            match &mut all {
                None => all = Some(Prints { cells, prints, filled }),
                Some(all) => {
                    all.prints.iter_mut().zip(prints).for_each(|(sum, print)| *sum = sum.wrapping_add(print));
                    all.filled = &all.filled & &filled;
                }
            }
        }
        let mut all = all.ok_or_else(|| Error::new("the rule names no column"))?;
        if let Some(chosen) = rows.chosen {
            let chosen = BooleanBuffer::collect_bool(all.prints.len(), |index| chosen.value(all.cells.row(index)));
            all.filled = &all.filled & &chosen;
        }
        Ok(all)
    }
}

/// Sends the keys of each batch to their partitions.
struct Sender<'a> {
    printers: Printers<'a>,
    scatter: Scatter<'a, Entry>,
    partitions: usize,
    tally: Option<&'a Tally>,
}

impl<'a> Sender<'a> {
    fn new(key: &'a Key, entries: &'a Partitioner<Vec<Entry>>, tally: Option<&'a Tally>, context: &Context) -> Self {
        let (scatter, partitions) = (Scatter::new(entries, context), entries.partitions());
        Self { printers: Printers::new(key), scatter, partitions, tally }
    }
}

impl Worker for Sender<'_> {
    fn add(&mut self, rows: &Rows) -> Result<()> {
        let Prints { cells, prints, filled } = self.printers.prints(rows)?;
        for index in filled.set_indices() {
            let (print, position) = (prints[index], rows.batch.positions.get(cells.row(index)));
            self.scatter.push(partition_of(print, self.partitions), [print as u64, (print >> 64) as u64, position])?;
        }
        self.tally.iter().for_each(|tally| tally.evaluate(rows, cells.rows_with(filled.clone(), rows.len())));
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.scatter.finish()
    }
}

/// Some of the fingerprints of a partition: those whose spread ends in certain bits.
#[derive(Clone, Copy, Default)]
struct Slice {
    mask: u64,
    bits: u64,
}

impl Slice {
    /// Hands `work` each entry of the slice for as long as it gives `true`, and says whether it always did.
    fn all(
        self,
        entries: &Partitioner<Vec<Entry>>,
        partition: usize,
        mut work: impl FnMut(u128, u64) -> bool,
    ) -> Result<bool> {
        for block in entries.read(partition) {
            let is_ours = |entry: &&Entry| self.mask == 0 || spread(print_of(entry)) & self.mask == self.bits;
            if !block?.iter().filter(is_ours).all(|entry| work(print_of(entry), entry[2])) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Runs `work` on all of each partition, with a table and the most fingerprints that it may hold. Where `work` says
/// that they were too many, it is run on each half in turn.
fn each_slice<T: Default + Send>(
    partitions: usize,
    context: &Context,
    work: impl Fn(&mut T, usize, usize, Slice) -> Result<bool> + Sync,
) -> Result<()> {
    let most = (context.share(20) / context.threads / TABLE_BYTES).max(256);
    let partition = |table: &mut T, partition| {
        let mut left = vec![Slice::default()];
        while let Some(slice @ Slice { mask, bits }) = left.pop() {
            if !work(table, most, partition, slice)? {
                left.extend([bits, bits + mask + 1].map(|bits| Slice { mask: mask * 2 + 1, bits }));
            }
        }
        Ok(())
    };
    context.each(partitions, T::default, partition).map(drop)
}

/// The columns under test that are the key of a check. Only a key of one column may be in a list.
fn key_columns(planner: &mut Planner) -> Result<Vec<Column>> {
    let names = &planner.check.columns;
    names.iter().map(|name| alone_or_single(planner.column(name)?, names.len())).collect()
}

fn alone_or_single(column: Column, columns: usize) -> Result<Column> {
    if columns == 1 { Ok(column) } else { column.single() }
}

struct Unique {
    key: Key,
    entries: Partitioner<Vec<Entry>>,
    tally: Tally,
    context: Context,
}

pub fn unique(planner: &mut Planner) -> Result<Box<dyn Measure>> {
    let (columns, context) = (key_columns(planner)?, planner.context.clone());
    let forms = columns.iter().map(|column| planner.alone(column)).collect::<Result<_>>()?;
    let entries = Partitioner::new(partitions_for(planner.run.data.dataset.size().rows, &context), context.share(25));
    let key = Key { columns, forms, side: Side::Source, seed: Seed::fresh()? };
    Ok(Box::new(Unique { key, entries, tally: Tally::new(&context), context }))
}

impl Measure for Unique {
    fn worker(&self) -> Option<Box<dyn Worker + '_>> {
        Some(Box::new(Sender::new(&self.key, &self.entries, Some(&self.tally), &self.context)))
    }

    fn finish(self: Box<Self>, end: u64) -> Result<Outcome> {
        const NOTED: u64 = u64::MAX;
        let (failed, entries) = (RowSet::new(end), &self.entries);
        each_slice(entries.partitions(), &self.context, |firsts: &mut HashMap<u128, u64>, most, partition, slice| {
            firsts.clear();
            slice.all(entries, partition, |print, position| {
                match firsts.entry(print) {
                    Slot::Vacant(slot) => _ = slot.insert(position),
                    Slot::Occupied(mut slot) => {
                        failed.extend([position, slot.insert(NOTED)].into_iter().filter(|&position| position != NOTED));
                    }
                }
                firsts.len() <= most
            })
        })?;
        self.tally.finish(failed)
    }
}

struct References {
    key: Key,
    known: Known,
    tally: Tally,
    context: Context,
}

/// The keys of the other dataset.
enum Known {
    /// In a table for each partition, where each row is looked up as it is read.
    Tables(Vec<HashSet<u128>>),
    /// Too many for that, so the rows' keys are partitioned beside them.
    Partitions { theirs: Partitioner<Vec<Entry>>, ours: Partitioner<Vec<Entry>> },
}

/// The two keys of a reference.
struct Referred {
    other: Source,
    columns: Vec<Column>,
    theirs: Vec<Column>,
    forms: Vec<Arc<Form>>,
}

impl Referred {
    /// `chosen` gives the rows of the other dataset that count.
    fn plan<E: From<Error>>(
        planner: &mut Planner,
        reference: &Reference,
        chosen: impl FnOnce(&Arc<dyn Dataset>) -> Result<Arc<dyn Dataset>, E>,
    ) -> Result<Self, E> {
        let columns = key_columns(planner)?;
        let named: Vec<&String> =
            reference.column.iter().chain(reference.columns.iter().flat_map(|names| names.iter())).collect();
        let names = if named.is_empty() { planner.check.columns.iter().collect() } else { named };
        if names.len() != columns.len() {
            return Err(Error::new("the two sides of the reference do not have as many columns").into());
        }
        let other = Source::new(chosen(&planner.run.others.get(&reference.data)?)?)?;
        let theirs = names.iter().map(|name| alone_or_single(other.column(name)?, names.len()));
        let theirs = theirs.collect::<Result<Vec<_>>>()?;
        let forms = columns.iter().zip(&theirs).map(|(ours, theirs)| planner.pair(ours, &other, theirs, keyed));
        Ok(Self { forms: forms.collect::<Result<_>>()?, other, columns, theirs })
    }
}

/// `unique`, for a cluster.
pub fn unique_there(planner: &mut Planner) -> Attempt<RowTest> {
    let columns = key_columns(planner)?;
    refuse_typed_text(planner, &columns)?;
    Ok(RowTest::Unique(columns.iter().map(Column::selector).collect::<Attempt<_>>()?))
}

/// `references`, for a cluster.
pub fn references_there(planner: &mut Planner, reference: &Reference, cluster: &dyn Cluster) -> Attempt<RowTest> {
    let chosen = |other: &_| cluster.only(other, reference.filter.as_deref());
    let Referred { other, columns, theirs, forms } = Referred::plan(planner, reference, chosen)?;
    refuse_typed_text(planner, &columns)?;
    let part = |((ours, theirs), form): ((&Column, &Column), _)| {
        Ok((Sides { source: ours.selector()?, target: theirs.selector()? }, form))
    };
    let parts = columns.iter().zip(&theirs).zip(forms).map(part).collect::<Attempt<_>>()?;
    Ok(RowTest::Refers { other: other.dataset, parts })
}

fn refuse_typed_text(planner: &Planner, columns: &[Column]) -> Attempt<()> {
    let is_read = |column: &Column| {
        is_open(Kind::of(&column.field))
            && planner.run.type_of(column, planner.check).is_some_and(|it| it != ValueType::Text)
    };
    if columns.is_empty() || columns.iter().any(is_read) { cannot("it reads text as another type") } else { Ok(()) }
}

pub fn references(planner: &mut Planner, reference: &Reference) -> Result<Box<dyn Measure>> {
    let (run, context) = (planner.run, planner.context.clone());
    let chosen = |other: &_| only_where(other, reference.filter.as_deref(), run.mask, run.context);
    let Referred { other, columns, theirs, forms } = Referred::plan(planner, reference, chosen)?;
    let seed = Seed::fresh()?;
    let known =
        Known::read(&other, &Key { columns: theirs, forms: forms.clone(), side: Side::Target, seed }, &context)?;
    let key = Key { columns, forms, side: Side::Source, seed };
    Ok(Box::new(References { key, known, tally: Tally::new(&context), context }))
}

impl Known {
    fn read(other: &Source, key: &Key, context: &Context) -> Result<Self> {
        let partitions = partitions_for(other.dataset.size().rows, context);
        let theirs = Partitioner::new(partitions, context.share(15));
        let (start, columns) =
            (|| Sender::new(key, &theirs, None, context), key.columns.iter().map(|column| column.index));
        let (senders, read) = scan(&*other.dataset, columns, context, start, |sender, rows| sender.add(&rows))?;
        senders.into_iter().try_for_each(|sender| sender.scatter.finish())?;

        // A table is made at its final size, so it needs half of what one that grows does.
        let keys = if key.columns[0].in_list() { usize::MAX } else { read.rows as usize };
        if keys > context.share(30) / (TABLE_BYTES / 2) {
            return Ok(Known::Partitions { theirs, ours: Partitioner::new(partitions, context.share(15)) });
        }
        let tables = context.each(partitions, Vec::new, |tables, partition| {
            let blocks = theirs.take(partition).collect::<Result<Vec<_>>>()?;
            let mut table = HashSet::with_capacity_and_hasher(blocks.iter().map(Vec::len).sum(), Default::default());
            table.extend(blocks.iter().flatten().map(print_of));
            tables.push((partition, table));
            Ok(())
        })?;
        let mut tables: Vec<_> = tables.into_iter().flatten().collect();
        tables.sort_unstable_by_key(|table| table.0);
        Ok(Known::Tables(tables.into_iter().map(|table| table.1).collect()))
    }
}

impl Measure for References {
    fn worker(&self) -> Option<Box<dyn Worker + '_>> {
        let tables = match &self.known {
            Known::Tables(tables) => tables,
            Known::Partitions { ours, .. } => {
                return Some(Box::new(Sender::new(&self.key, ours, Some(&self.tally), &self.context)));
            }
        };
        let mut printers = Printers::new(&self.key);
        Some(Box::new(move |rows: &Rows| {
            let Prints { cells, prints, filled } = printers.prints(rows)?;
            // Rows with one key often stand together. Leaving them out first keeps the look-ups free of branches that
            // would stop the processor from waiting for several at once.
            let starts = BooleanBuffer::collect_bool(prints.len(), |at| at == 0 || prints[at] != prints[at - 1]);
            let firsts: Vec<u128> = starts.set_indices().map(|index| prints[index]).collect();
            let is_known = |print: &u128| tables[partition_of(*print, tables.len())].contains(print);
            let (known, mut run): (Vec<bool>, usize) = (firsts.iter().map(is_known).collect(), 0);
            let unknown = BooleanBuffer::collect_bool(prints.len(), |index| {
                run += usize::from(starts.value(index));
                !known[run - 1]
            });
            self.tally.fail(rows, cells.rows_with(&unknown & &filled, rows.len()))?;
            self.tally.evaluate(rows, cells.rows_with(filled, rows.len()));
            Ok(())
        }))
    }

    fn finish(self: Box<Self>, end: u64) -> Result<Outcome> {
        let failed = RowSet::new(end);
        if let Known::Partitions { theirs, ours } = &self.known {
            each_slice(ours.partitions(), &self.context, |known: &mut HashSet<u128>, most, partition, slice| {
                known.clear();
                let fits = slice.all(theirs, partition, |print, _| {
                    known.insert(print);
                    known.len() <= most
                })?;
                let look_up = |print, position| {
                    failed.extend((!known.contains(&print)).then_some(position));
                    true
                };
                Ok(fits && slice.all(ours, partition, look_up)?)
            })?;
        }
        self.tally.finish(failed)
    }
}
