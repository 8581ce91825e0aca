//! The pass over the rows, which leaves their totals by group on a shelf.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, NullArray, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::take;
use arrow::datatypes::{DataType, Field};
use tieout_dataset::{Batch, Context, Positions, ScanRequest, arrow_error, for_each_batch};
use tieout_model::{Cell, Result};
use tieout_values::sum::Adder;
use tieout_values::{Form, Grain, Habits, Printer, Rules, Seed, show};

use crate::Added;
use crate::abreast::{Abreast, MANY_GROUPS};
use crate::figures::{Figures, NULLS};
use crate::index::Index;
use crate::job::Job;
use crate::leg::{Leg, REJECTS, SOURCE, TARGET};
use crate::shelf::Shelf;

/// A table with more groups is emptied whatever the memory: it gains little by growing, and much by staying warm.
const MOST_GROUPS: usize = 1 << 19;

/// What the pass learns about a dataset beside its totals.
#[derive(Debug, Clone, Default)]
pub struct Read {
    pub rows: u64,
    /// Rows of only separators that count for nothing.
    pub blank: u64,
    first_blank: Option<u64>,
    /// Other rows that are NULL in every column.
    all_null: u64,
    /// For each summed column, the first value that is no number, after its position.
    pub strays: BTreeMap<usize, (u64, Cell)>,
}

impl Read {
    fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        self.blank += other.blank;
        self.all_null += other.all_null;
        self.first_blank = self.first_blank.into_iter().chain(other.first_blank).min();
        for (column, stray) in other.strays {
            if self.strays.get(&column).is_none_or(|known| stray.0 < known.0) {
                self.strays.insert(column, stray);
            }
        }
    }
}

pub struct Gatherer<'a> {
    job: &'a Job<'a>,
    context: &'a Context,
    shelf: Shelf,
    seed: Seed,
    /// The form of text that is taken just as it is written.
    verbatim: Form,
    read: [Read; 3],
}

impl<'a> Gatherer<'a> {
    pub fn new(job: &'a Job, context: &'a Context) -> Result<Self> {
        let verbatim = Form::alone(&Field::new("", DataType::Utf8, true), &Rules::default(), &Habits::default());
        let (shelf, seed) = (Shelf::new(context.share(25)), Seed::fresh()?);
        Ok(Self { job, context, shelf, seed, verbatim, read: Default::default() })
    }

    /// Adds up all rows of `legs` but the blank ones.
    pub fn read(&mut self, legs: &[Leg]) -> Result<()> {
        let context = self.context;
        context.progress().begin("adding up", legs.iter().map(|leg| leg.dataset.size().rows).sum());
        let wanted: Vec<Vec<usize>> = legs.iter().map(|leg| leg.wanted(self.job)).collect();
        let requests = wanted.iter().map(|columns| ScanRequest::new(columns.iter().copied(), context));
        let scans = legs.iter().map(|leg| leg.dataset).zip(requests).collect();
        let start = || legs.iter().map(|leg| Table::new(self, leg)).collect::<Vec<_>>();
        let threads = for_each_batch(scans, start, |tables, index, mut batch| {
            // Any array without NULLs stands in for a column that was not read.
            let filled: ArrayRef = Arc::new(BooleanArray::new(BooleanBuffer::new_unset(batch.len()), None));
            let mut columns = vec![filled; legs[index].columns.len()];
            wanted[index].iter().zip(batch.columns).for_each(|(&own, array)| columns[own] = array);
            batch.columns = columns;
            tables[..index].iter_mut().try_for_each(Table::empty)?;
            tables[index].add(batch)
        })?;
        let threads: Vec<_> = threads.into_iter().map(std::sync::Mutex::new).collect();
        let empty = |read: &mut Vec<(usize, Read)>, thread: usize| {
            for mut table in std::mem::take(&mut *tieout_dataset::storage::lock(&threads[thread])) {
                table.empty()?;
                read.push((table.leg.number, table.read));
            }
            Ok(())
        };
        let read = context.each(threads.len(), Vec::new, empty)?;
        drop(threads);
        read.into_iter().flatten().for_each(|(leg, read)| self.read[leg].merge(read));
        Ok(())
    }

    /// Adds the blank rows that have a row of NULLs opposite them, as they would pair in a diff.
    pub fn finish(mut self, legs: &[Leg]) -> Result<(Shelf, [Read; 3])> {
        let [source, others] = [&[SOURCE][..], &[TARGET, REJECTS]].map(|legs| {
            legs.iter().fold((0, 0), |sum, &leg| (sum.0 + self.read[leg].all_null, sum.1 + self.read[leg].blank))
        });
        let mut room = [(others.0 + others.1).saturating_sub(source.0), (source.0 + source.1).saturating_sub(others.0)];
        for leg in legs {
            let (read, room) = (&self.read[leg.number], &mut room[leg.number.min(1)]);
            let (kept, first) = (read.blank.min(*room), read.first_blank.unwrap_or(0));
            *room -= kept;
            let mut table = Table::new(&self, leg);
            for done in (0..kept).step_by(self.context.batch_rows) {
                let rows = (kept - done).min(self.context.batch_rows as u64);
                let nulls: ArrayRef = Arc::new(NullArray::new(rows as usize));
                table.add(Batch::new(vec![nulls; leg.columns.len()], Positions::Run(first..first + rows)))?;
            }
            table.empty()?;
            self.read[leg.number].blank -= kept;
            self.read[leg.number].rows += kept;
        }
        Ok((self.shelf, self.read))
    }
}

/// One thread's totals of one dataset.
///
/// Reading text as a number or a date costs far more than hashing it. So rows are grouped by their keys as written,
/// and only the first row of each group is read by value. Groups of one value come together when they are merged.
struct Table<'a> {
    gatherer: &'a Gatherer<'a>,
    leg: &'a Leg<'a>,
    /// Where the columns that make the groups stand in a batch.
    by: Vec<usize>,
    as_written: Vec<Printer<'a>>,
    /// Empty where the key has no text, so that it is printed by value at once.
    by_value: Vec<Printer<'a>>,
    adders: Vec<Adder<'a>>,
    index: Index,
    /// The key of each group by value, unless the index has that.
    values: Vec<u128>,
    figures: Figures,
    abreast: Abreast,
    read: Read,
    prints: Vec<u128>,
    members: Vec<u32>,
    new: Vec<u32>,
}

impl<'a> Table<'a> {
    fn new(gatherer: &'a Gatherer, leg: &'a Leg) -> Self {
        let by: Vec<usize> = gatherer.job.by.iter().filter_map(|&column| leg.index_of(column)).collect();
        let forms = || by.iter().map(|&own| leg.columns[own].1);
        let is_summed = |&column: &usize| gatherer.job.roles[column].is_summed();
        let is_text = |form: &Form| form.kind(leg.side).is_text();
        let printer = |(part, form)| Printer::new(form, leg.side, Grain::ByValue, gatherer.seed.of(part));
        let as_written = forms().map(|form| if is_text(form) { &gatherer.verbatim } else { form });
        Self {
            as_written: as_written.enumerate().map(printer).collect(),
            by_value: if forms().any(is_text) { forms().enumerate().map(printer).collect() } else { Vec::new() },
            adders: leg.columns.iter().map(|column| Adder::new(column.1, leg.side)).collect(),
            index: Index::default(),
            values: Vec::new(),
            figures: Figures::new(gatherer.job.roles.len()),
            abreast: Abreast::new(leg.columns.iter().map(|column| column.0).filter(is_summed)),
            read: Read::default(),
            prints: Vec::new(),
            members: Vec::new(),
            new: Vec::new(),
            gatherer,
            leg,
            by,
        }
    }

    fn add(&mut self, batch: Batch) -> Result<()> {
        self.read.blank += batch.blank.len() as u64;
        self.read.first_blank = self.read.first_blank.or(batch.blank.first().copied());
        let batch = batch.without_blank()?;
        if batch.is_empty() {
            return Ok(());
        }
        let added = self.gatherer.job.added[self.leg.number];
        match added.filter(|added| batch.positions.get(0) < added.rows.len() as u64) {
            Some(added) => self.add_groups(&batch, added)?,
            None => {
                self.read.rows += batch.len() as u64;
                self.group(&batch)?;
                self.count_rows(&batch);
                self.add_columns(&batch)?;
            }
        }
        let context = self.gatherer.context;
        let size = self.index.size() + self.values.capacity() * 16 + self.figures.size() + self.abreast.size();
        let groups = self.index.keys.len();
        if groups > MOST_GROUPS || (groups > 1 && size > context.share(20) / context.threads) {
            self.empty()?;
        }
        Ok(())
    }

    /// Adds rows that each stand for a group that a cluster has added up.
    fn add_groups(&mut self, batch: &Batch, added: &Added) -> Result<()> {
        self.read.all_null += if batch.positions.get(0) == 0 { added.all_null } else { 0 };
        let filled = (0..batch.len() as u32).filter(|&row| added.rows[batch.positions.get(row as usize) as usize] > 0);
        let batch = batch.take(&filled.collect::<Vec<_>>())?;
        if batch.is_empty() {
            return Ok(());
        }
        self.group(&batch)?;
        let (members, groups) = (&self.members, self.index.keys.len());
        let each = || members.iter().copied().zip(batch.positions.iter().map(|position| position as usize));
        self.read.rows += each().map(|(_, at)| added.rows[at]).sum::<u64>();
        self.figures.rows.add(each().map(|(group, at)| (group, added.rows[at])), groups);
        for (added, &(column, _)) in added.columns.iter().zip(&self.leg.columns) {
            let figures = &mut self.figures.columns[column];
            figures.counts[NULLS].add(each().map(|(group, at)| (group, added.nulls[at])), groups);
            each()
                .filter(|_| !added.sums.is_empty())
                .for_each(|(group, at)| figures.sums.add_number(group, &added.sums[at]));
        }
        Ok(())
    }

    /// Finds the group of each row.
    fn group(&mut self, batch: &Batch) -> Result<()> {
        self.prints.clear();
        self.prints.resize(if self.by.is_empty() { 1 } else { batch.len() }, 0);
        let arrays = self.by.iter().map(|&own| &*batch.columns[own]);
        Printer::add_all(self.as_written.iter_mut().zip(arrays), &mut self.prints);
        self.index.number(&self.prints, &mut self.members, &mut self.new);
        let (known, groups) = (self.figures.first.len(), self.index.keys.len());
        self.figures.first.extend(self.new.iter().map(|&row| batch.positions.get(row as usize)));
        if !self.by_value.is_empty() && !self.new.is_empty() {
            let firsts = batch.project(&self.by).take(&self.new)?;
            self.values.resize(groups, 0);
            let arrays = firsts.columns.iter().map(|array| &**array);
            Printer::add_all(self.by_value.iter_mut().zip(arrays), &mut self.values[known..]);
        }
        Ok(())
    }

    fn count_rows(&mut self, batch: &Batch) {
        match self.index.keys.len() {
            1 => self.figures.rows.add([(0, batch.len() as u64)].into_iter(), 1),
            groups => self.figures.rows.add(self.members.iter().map(|&group| (group, 1)), groups),
        }
    }

    fn add_columns(&mut self, batch: &Batch) -> Result<()> {
        let (members, groups) = (&self.members[..], self.index.keys.len());
        // The rows that have been NULL in every column so far.
        let mut all_null: Option<Vec<u32>> = None;
        let (mut summed, sizes) = (0, LazyCell::new(|| sizes_of(members, vec![0; groups], 1)));
        for ((adder, array), &(column, form)) in self.adders.iter_mut().zip(&batch.columns).zip(&self.leg.columns) {
            let figures = &mut self.figures.columns[column];
            // Of a column that is mostly NULL only the other rows are looked at, once no row can be all NULL.
            let is_sparse =
                4 * array.null_count() > 3 * array.len() && (2..MANY_GROUPS.min(array.len() / 8)).contains(&groups);
            let filled = array.nulls().filter(|_| is_sparse && all_null.as_ref().is_some_and(Vec::is_empty));
            let filled = filled.map(|nulls| UInt32Array::from_iter_values(nulls.inner().set_indices_u32()));
            let (mut array, mut members) = (array.clone(), Cow::Borrowed(members));
            if let Some(filled) = &filled {
                array = take(&array, filled, None).map_err(arrow_error)?;
                members = filled.values().iter().map(|&row| members[row as usize]).collect();
                let nulls = sizes_of(&members, sizes.clone(), -1);
                figures.counts[NULLS].add((0..groups as u32).zip(nulls), groups);
            }
            let (array, members) = (&array, &members[..]);
            let (nulls, left_out) = if self.gatherer.job.roles[column].is_summed() {
                let mut addends = adder.addends(array);
                if groups >= MANY_GROUPS {
                    self.abreast.take(summed, &mut addends);
                }
                summed += 1;
                match groups {
                    1 => figures.sums.add_number(0, &addends.total()),
                    _ => figures.sums.add(&addends, members, groups),
                }
                if let Some(row) = addends.not_numbers.first().map(|&row| row as usize) {
                    let position =
                        batch.positions.get(filled.as_ref().map_or(row, |filled| filled.value(row) as usize));
                    let stray = || (position, show(array, row, form.field(self.leg.side)));
                    self.read.strays.entry(column).or_insert_with(stray);
                }
                let [nan, above, below] = addends.not_finite;
                (addends.nulls, [addends.not_numbers, nan, above, below])
            } else {
                (adder.nulls(array), Default::default())
            };
            for (counts, rows) in figures.counts.iter_mut().zip([&nulls].into_iter().chain(&left_out)) {
                match groups {
                    _ if rows.is_empty() => {}
                    1 => counts.add([(0, rows.len() as u64)].into_iter(), 1),
                    _ => counts.add(rows.iter().map(|&row| (members[row as usize], 1)), groups),
                }
            }
            match &mut all_null {
                Some(rows) => rows.retain(|row| nulls.binary_search(row).is_ok()),
                None => all_null = Some(nulls),
            }
        }
        self.abreast.add(members, groups, &mut self.figures);
        self.read.all_null += all_null.map_or(0, |rows| rows.len() as u64);
        Ok(())
    }

    /// Moves the totals to the shelf.
    fn empty(&mut self) -> Result<()> {
        if self.index.keys.is_empty() {
            return Ok(());
        }
        self.abreast.settle(&mut self.figures);
        let (written, values) = (std::mem::take(&mut self.index).keys, std::mem::take(&mut self.values));
        let figures = std::mem::replace(&mut self.figures, Figures::new(self.gatherer.job.roles.len()));
        self.gatherer.shelf.put(self.leg.number, if values.is_empty() { &written } else { &values }, &figures)
    }
}

/// The `sizes` of groups, after `step` has been added for each of `members`.
fn sizes_of(members: &[u32], mut sizes: Vec<u64>, step: i64) -> Vec<u64> {
    members.iter().for_each(|&group| sizes[group as usize] = sizes[group as usize].wrapping_add_signed(step));
    sizes
}
