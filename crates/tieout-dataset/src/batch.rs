//! Some rows of a dataset.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::buffer::{Buffer, ScalarBuffer};
use arrow::compute::take;
use tieout_base::Result;

use crate::{RowSet, arrow_error};

/// The positions of a batch's rows.
///
/// A position is a number below 2^47 that names one row of a dataset. Positions rise in the dataset's order, may
/// have gaps, and are the same in every scan. [`Dataset::place`](crate::Dataset::place) turns one into a line.
#[derive(Debug, Clone, PartialEq)]
pub enum Positions {
    /// Positions without a gap.
    Run(Range<u64>),
    /// Any positions.
    Listed(ScalarBuffer<u64>),
}

impl Positions {
    /// How many there are.
    pub fn len(&self) -> usize {
        match self {
            Positions::Run(run) => (run.end - run.start) as usize,
            Positions::Listed(listed) => listed.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The position of `row`.
    #[inline]
    pub fn get(&self, row: usize) -> u64 {
        match self {
            Positions::Run(run) => run.start + row as u64,
            Positions::Listed(listed) => listed[row],
        }
    }

    /// Each position, in the order of the rows.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = u64> + '_ {
        (0..self.len()).map(|row| self.get(row))
    }

    /// From the first position to just past the last, where they rise.
    pub fn span(&self) -> Range<u64> {
        if self.is_empty() { 0..0 } else { self.get(0)..self.get(self.len() - 1) + 1 }
    }

    /// The row that has `position`, where positions rise.
    #[inline]
    pub fn row_of(&self, position: u64) -> Option<usize> {
        match self {
            Positions::Run(run) => run.contains(&position).then(|| (position - run.start) as usize),
            Positions::Listed(listed) => listed.binary_search(&position).ok(),
        }
    }
}

impl From<Vec<u64>> for Positions {
    fn from(listed: Vec<u64>) -> Self {
        match listed.first() {
            Some(&first) if listed.iter().zip(first..).all(|(&position, next)| position == next) => {
                Positions::Run(first..first + listed.len() as u64)
            }
            _ => Positions::Listed(listed.into()),
        }
    }
}

/// The raw records of a batch from a text file, without their line ends.
#[derive(Debug, Clone)]
pub struct Records {
    /// The text that they stand in.
    pub bytes: Buffer,
    /// Where each row stands in it.
    pub spans: Vec<Range<u32>>,
}

/// Some rows of a dataset, in rising order of position.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Batch {
    /// One array for each column that was asked for. Each is of its field's type, or of one that casts to it
    /// without loss, such as a dictionary or a narrower integer. That may change from batch to batch.
    pub columns: Vec<ArrayRef>,
    /// The position of each row.
    pub positions: Positions,
    /// The positions of the rows that were nothing but separators, which a spreadsheet leaves for an empty row.
    pub blank: Vec<u64>,
    /// The raw records, if the scan asked for them.
    pub records: Option<Records>,
}

impl Batch {
    /// A batch of these columns.
    pub fn new(columns: Vec<ArrayRef>, positions: Positions) -> Self {
        Self { columns, positions, blank: Vec::new(), records: None }
    }

    /// How many rows it has.
    pub fn len(&self) -> usize {
        self.positions.len()
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    /// Only the columns with these indices.
    pub fn project(&self, columns: &[usize]) -> Self {
        let columns = columns.iter().map(|&column| self.columns[column].clone()).collect();
        Self { columns, positions: self.positions.clone(), blank: self.blank.clone(), records: None }
    }

    /// Only these rows.
    pub fn take(&self, rows: &[u32]) -> Result<Self> {
        let indices = UInt32Array::from(rows.to_vec());
        let columns = self.columns.iter().map(|column| take(column, &indices, None).map_err(arrow_error));
        let positions = Positions::from(rows.iter().map(|&row| self.positions.get(row as usize)).collect::<Vec<_>>());
        let blank = self.blank.iter().copied().filter(|&blank| positions.row_of(blank).is_some()).collect();
        let records = self.records.as_ref().map(|Records { bytes, spans }| Records {
            bytes: bytes.clone(),
            spans: rows.iter().map(|&row| spans[row as usize].clone()).collect(),
        });
        Ok(Self { columns: columns.collect::<Result<_>>()?, positions, blank, records })
    }

    /// Only the rows that are not blank.
    pub fn without_blank(self) -> Result<Self> {
        if self.blank.is_empty() {
            return Ok(self);
        }
        let filled = |&row: &u32| self.blank.binary_search(&self.positions.get(row as usize)).is_err();
        self.take(&(0..self.len() as u32).filter(filled).collect::<Vec<_>>())
    }

    /// Only the rows in `wanted`, or all of them if that is `None`.
    pub fn only(self, wanted: Option<&RowSet>) -> Result<Self> {
        let Some(wanted) = wanted else { return Ok(self) };
        let rows = wanted.within(self.positions.span()).filter_map(|position| self.positions.row_of(position));
        let rows: Vec<u32> = rows.map(|row| row as u32).collect();
        if rows.len() == self.len() { Ok(self) } else { self.take(&rows) }
    }
}

/// Measures the memory that a sequence of batches keeps alive, counting a shared dictionary once.
#[derive(Default)]
pub struct Meter {
    dictionaries: Vec<Option<ArrayRef>>,
}

impl Meter {
    /// The bytes that `batch` adds.
    pub fn add(&mut self, batch: &Batch) -> usize {
        self.dictionaries.resize(batch.columns.len(), None);
        let listed = if let Positions::Listed(listed) = &batch.positions { listed.inner().len() } else { 0 };
        let size = |(column, last): (&ArrayRef, &mut Option<ArrayRef>)| match column.as_any_dictionary_opt() {
            Some(array)
                if last.replace(array.values().clone()).is_some_and(|last| Arc::ptr_eq(&last, array.values())) =>
            {
                array.keys().get_array_memory_size()
            }
            _ => column.get_array_memory_size(),
        };
        listed + batch.columns.iter().zip(&mut self.dictionaries).map(size).sum::<usize>()
    }
}
