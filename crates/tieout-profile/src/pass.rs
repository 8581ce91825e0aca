//! The pass over the data, in as many scans as the memory limit asks for.

use std::sync::Mutex;

use tieout_dataset::sample::lot;
use tieout_dataset::storage::lock;
use tieout_dataset::survey::{glance, habits};
use tieout_dataset::{Context, Dataset, ScanRequest, for_each_batch};
use tieout_model::{Result, ValueType};
use tieout_values::column::Kind;

use crate::Column;
use crate::sketch::ROOM;
use crate::subject::{LONGEST, Subject};
use crate::tally::Tally;

/// The bytes that one entry takes in each of the two sketches together, apart from its text.
const ENTRY_BYTES: usize = 200;
/// A column of up to so many rows takes about as long to sum up as to read.
const SHORT: u64 = 1_000_000;

/// What a pass found.
#[derive(Default)]
pub(crate) struct Read {
    pub rows: u64,
    pub blank: u64,
    pub columns: Vec<Column>,
}

/// Profiles these `columns` of a dataset, all of whose columns have these `names`.
pub(crate) fn read(
    dataset: &dyn Dataset,
    columns: &[usize],
    names: &[String],
    values: bool,
    context: &Context,
) -> Result<Read> {
    let (schema, habits) = (dataset.schema(), habits(dataset)?);
    let mut subjects: Vec<_> = columns.iter().map(|&index| Subject::column(index, schema, names, &habits)).collect();
    let undeclared: Vec<_> = subjects.iter_mut().filter(|subject| subject.kind == Kind::Undeclared).collect();
    let guesses = glance(dataset, &undeclared.iter().map(|subject| subject.index).collect::<Vec<_>>(), context)?;
    undeclared.into_iter().zip(guesses).for_each(|(subject, seen)| subject.habits.settled = habits.given.settle(seen));

    let mut read = scans(dataset, &subjects, values, context)?;
    // A late row may have overturned the guess at a spelling, or shown that a column of numbers is one of text.
    let mut found = read.columns.iter();
    subjects.retain_mut(|subject| settle(subject, &mut found));
    if !subjects.is_empty() {
        read.columns.retain(|column| subjects.binary_search_by_key(&column.index, |again| again.index).is_err());
        read.columns.extend(scans(dataset, &subjects, values, context)?.columns);
        read.columns.sort_by_key(|column| column.index);
    }
    Ok(read)
}

/// Gives a subject and those inside it what was `found` of them, and says whether any must be read again.
fn settle<'a>(subject: &mut Subject, found: &mut impl Iterator<Item = &'a Column>) -> bool {
    let column = found.next().expect("each subject has a column");
    let is_new = column.habits.settled.spelling != subject.habits.settled.spelling
        || (column.facts.hurried && column.value_type == Some(ValueType::Text));
    (subject.habits.settled, subject.careful) = (column.habits.settled.clone(), true);
    subject.children.iter_mut().fold(is_new, |any, child| any | settle(child, found))
}

/// Reads as many subjects at a time as have room, so that no figure depends on the memory limit.
fn scans(dataset: &dyn Dataset, mut subjects: &[Subject], values: bool, context: &Context) -> Result<Read> {
    let size = dataset.size();
    // Threads that share a column each fill sketches of their own, which is most of the work unless it is long.
    let each = if size.rows <= SHORT { 4 } else { 16 };
    if dataset.reads_columns_apart() && subjects.len() >= each * context.threads {
        return column_by_column(dataset, subjects, values, context);
    }
    let (entries, width) = match size.rows {
        0 => (ROOM, LONGEST),
        rows => (ROOM.min(rows as usize), LONGEST.min(size.per_row() / dataset.schema().fields().len().max(1) + 16)),
    };
    // The elements of lists can be many where rows are few.
    let cost = |subject: &Subject| (entries + (subject.count() - 1) * ROOM) * (ENTRY_BYTES + 2 * width);
    let mut all = Read::default();
    loop {
        let mut room = context.share(50) / (context.threads + 1);
        let fit =
            subjects.iter().take_while(|subject| room.checked_sub(cost(subject)).map(|left| room = left).is_some());
        let (now, later) = subjects.split_at(fit.count().max(1).min(subjects.len()));
        context.progress().begin("profiling", size.rows);
        let read = scan(dataset, now, values, context)?;
        all.columns.extend(read.columns);
        if later.is_empty() {
            return Ok(Read { columns: all.columns, ..read });
        }
        subjects = later;
    }
}

/// Gives each subject to one thread, which has a scan of its own for it.
fn column_by_column(dataset: &dyn Dataset, subjects: &[Subject], values: bool, context: &Context) -> Result<Read> {
    context.progress().begin("profiling", dataset.size().rows * subjects.len() as u64);
    let mut alone = context.clone();
    (alone.threads, alone.memory_limit) = (1, context.memory_limit / context.threads);
    let reads = context.each(subjects.len(), Vec::new, |reads, at| {
        scan(dataset, &subjects[at..=at], values, &alone).map(|read| reads.push(read))
    })?;
    let mut all = Read::default();
    for read in reads.into_iter().flatten() {
        (all.rows, all.blank) = (read.rows, read.blank);
        all.columns.extend(read.columns);
    }
    all.columns.sort_by_key(|column| column.index);
    Ok(all)
}

fn scan(dataset: &dyn Dataset, subjects: &[Subject], values: bool, context: &Context) -> Result<Read> {
    let request = ScanRequest::new(subjects.iter().map(|subject| subject.index), context);
    let start = || (Read::default(), subjects.iter().map(Tally::new).collect::<Vec<_>>());
    let workers = for_each_batch(vec![(dataset, request)], start, |(read, tallies), _, batch| {
        read.blank += batch.blank.len() as u64;
        let batch = batch.without_blank()?;
        read.rows += batch.len() as u64;
        let lots: Vec<u64> = batch.positions.iter().map(lot).collect();
        let mut columns = tallies.iter_mut().zip(subjects).zip(&batch.columns);
        columns.try_for_each(|((tally, subject), array)| tally.add(subject, array, None, &lots))
    })?;

    let mut all = Read::default();
    let parts: Vec<Mutex<Vec<Tally>>> = subjects.iter().map(|_| Mutex::default()).collect();
    for (read, tallies) in workers {
        (all.rows, all.blank) = (all.rows + read.rows, all.blank + read.blank);
        parts.iter().zip(tallies).for_each(|(parts, tally)| lock(parts).push(tally));
    }
    let finished = context.each(subjects.len(), Vec::new, |columns, at| {
        let (subject, mut tally) = (&subjects[at], Tally::new(&subjects[at]));
        std::mem::take(&mut *lock(&parts[at])).into_iter().try_for_each(|part| tally.merge(subject, part))?;
        Column::finish(subject, tally, values, columns);
        Ok(())
    })?;
    all.columns = finished.into_iter().flatten().collect();
    all.columns.sort_by_key(|column| column.index);
    Ok(all)
}
