//! How checks share a scan.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::buffer::BooleanBuffer;
use tieout_dataset::{Batch, Context, Dataset, Partitioner, RowSet, ScanRequest, for_each_batch};
use tieout_model::{Error, Result};

use tieout_sql::spark::{Attempt, cannot};

use crate::Cluster;
use crate::column::{Cells, Column};
use crate::outcome::Outcome;

/// One check, ready for the scan.
pub trait Measure: Sync {
    /// What one thread does with its batches, unless the check needs none.
    fn worker(&self) -> Option<Box<dyn Worker + '_>>;

    /// Which of `rows` fail, for a check that judges each row by itself.
    fn failing(&self, _rows: &Rows) -> Result<BooleanBuffer> {
        Err(Error::internal("the check judges rows together"))
    }

    /// The outcome, once every worker is closed. All positions lie below `end`.
    fn finish(self: Box<Self>, end: u64) -> Result<Outcome>;

    /// In place of the scan, takes in the rows on a cluster that meet `when`. A check of single rows gives the condition
    /// that they must meet instead, in Spark's SQL.
    fn on_cluster(&self, _cluster: &dyn Cluster, _when: &str) -> Attempt<Option<String>> {
        cannot("it needs every row")
    }
}

/// One thread's part of a [`Measure`].
pub trait Worker: Send {
    /// Takes in a batch.
    fn add(&mut self, rows: &Rows) -> Result<()>;

    /// Hands over whatever it still holds.
    fn close(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

impl<F: FnMut(&Rows) -> Result<()> + Send> Worker for F {
    fn add(&mut self, rows: &Rows) -> Result<()> {
        self(rows)
    }
}

/// A check that needs nothing from the scan.
pub struct Apart<F>(pub F);

impl<F: FnOnce() -> Result<Outcome> + Sync> Measure for Apart<F> {
    fn worker(&self) -> Option<Box<dyn Worker + '_>> {
        None
    }

    fn finish(self: Box<Self>, _: u64) -> Result<Outcome> {
        self.0()
    }

    fn on_cluster(&self, _: &dyn Cluster, _: &str) -> Attempt<Option<String>> {
        Ok(None)
    }
}

/// A batch, as one check sees it.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub batch: &'a Batch,
    /// The columns of the dataset that the batch has, in order.
    pub columns: &'a [usize],
    /// The columns that SQL uses, in their SQL types.
    pub typed: Option<&'a RecordBatch>,
    /// The rows that meet the check's `when`, if it has one.
    pub chosen: Option<&'a BooleanBuffer>,
}

impl<'a> Rows<'a> {
    pub fn new(batch: &'a Batch, columns: &'a [usize]) -> Self {
        Self { batch, columns, typed: None, chosen: None }
    }

    pub fn len(&self) -> usize {
        self.batch.len()
    }

    /// The array of the dataset's column with this index.
    pub fn array(&self, index: usize) -> &ArrayRef {
        &self.batch.columns[self.columns.partition_point(|&column| column < index)]
    }

    pub fn cells(&self, column: &Column) -> Result<Cells> {
        column.cells(self.array(column.index))
    }

    pub fn typed(&self) -> Result<&RecordBatch> {
        self.typed.ok_or_else(|| Error::internal("the SQL has no rows"))
    }

    #[inline]
    pub fn is_chosen(&self, row: usize) -> bool {
        self.chosen.is_none_or(|chosen| chosen.value(row))
    }

    /// Those of `rows` that are chosen.
    pub fn chosen_of(&self, rows: BooleanBuffer) -> BooleanBuffer {
        self.chosen.map(|chosen| chosen & &rows).unwrap_or(rows)
    }

    pub fn count_chosen(&self) -> u64 {
        self.chosen.map_or(self.len(), BooleanBuffer::count_set_bits) as u64
    }
}

/// How much a scan read.
#[derive(Debug, Clone, Default)]
pub struct Read {
    /// Rows that are not blank.
    pub rows: u64,
    pub blank: u64,
    /// A position beyond the last row.
    pub end: u64,
    /// What to say about how columns were read.
    pub notes: Vec<String>,
}

/// The indices of `columns`, each once and in order.
pub fn in_order(columns: impl IntoIterator<Item = usize>) -> Vec<usize> {
    std::collections::BTreeSet::from_iter(columns).into_iter().collect()
}

/// Hands `work` every row of `dataset` that is not blank, on threads that each have a state from `start`.
pub fn scan<S: Send>(
    dataset: &dyn Dataset,
    columns: impl IntoIterator<Item = usize>,
    context: &Context,
    start: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, Rows) -> Result<()> + Sync,
) -> Result<(Vec<S>, Read)> {
    let (columns, [rows, blank, end]) = (in_order(columns), <[AtomicU64; 3]>::default());
    context.progress().begin("checking", dataset.size().rows);
    let request = ScanRequest::new(columns.iter().copied(), context);
    let states = for_each_batch(vec![(dataset, request)], start, |state, _, batch| {
        blank.fetch_add(batch.blank.len() as u64, Relaxed);
        end.fetch_max(batch.positions.span().end, Relaxed);
        let batch = batch.without_blank()?;
        rows.fetch_add(batch.len() as u64, Relaxed);
        if batch.is_empty() { Ok(()) } else { work(state, Rows::new(&batch, &columns)) }
    })?;
    Ok((states, Read { rows: rows.into_inner(), blank: blank.into_inner(), end: end.into_inner(), notes: Vec::new() }))
}

/// The rows that a check evaluated and those that failed it, from all threads.
pub struct Tally {
    evaluated: AtomicU64,
    /// A [`RowSet`] must know its last position from the start. Until that is known, each item is a first position
    /// and one bit for each of the 64 from there.
    failed: Partitioner<Vec<[u64; 2]>>,
}

impl Tally {
    pub fn new(context: &Context) -> Self {
        Self { evaluated: AtomicU64::new(0), failed: Partitioner::new(1, context.share(1).max(1 << 16)) }
    }

    /// Counts those of the `evaluated` rows that are chosen.
    pub fn evaluate(&self, rows: &Rows, evaluated: BooleanBuffer) {
        self.evaluated.fetch_add(rows.chosen_of(evaluated).count_set_bits() as u64, Relaxed);
    }

    /// Notes those of the `failed` rows that are chosen.
    pub fn fail(&self, rows: &Rows, failed: BooleanBuffer) -> Result<()> {
        let mut words: Vec<[u64; 2]> = Vec::new();
        for position in rows.chosen_of(failed).set_indices().map(|row| rows.batch.positions.get(row)) {
            match words.last_mut() {
                Some([first, bits]) if position - *first < 64 => *bits |= 1 << (position - *first),
                _ => words.push([position, 1]),
            }
        }
        if words.is_empty() { Ok(()) } else { self.failed.push(0, words).map(drop) }
    }

    /// The outcome, where the rows in `failed` fail too.
    pub fn finish(self, failed: RowSet) -> Result<Outcome> {
        for words in self.failed.take(0) {
            for [first, bits] in words? {
                let rests = std::iter::successors(Some(bits), |bits| Some(bits & (bits - 1)).filter(|&rest| rest != 0));
                failed.extend(rests.map(|bits| first + u64::from(bits.trailing_zeros())));
            }
        }
        Ok(Outcome::of_rows(failed, self.evaluated.into_inner()))
    }
}
