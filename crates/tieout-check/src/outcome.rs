//! What a check found, before `allow` and `severity` are applied.

use std::collections::BinaryHeap;

use tieout_dataset::{Partitioner, RowSet};
use tieout_model::Result;
use tieout_values::Value;

use crate::column::Column;
use crate::run::Run;

/// What one check found.
pub struct Outcome {
    pub failures: Failures,
    /// How many rows it looked at, where that has a meaning.
    pub evaluated_rows: Option<u64>,
    /// What was found, in words.
    pub detail: Option<String>,
    /// The columns that it read.
    pub columns: Vec<Column>,
}

/// What failed.
pub enum Failures {
    /// Rows of the data, and how many they are.
    Rows(RowSet, u64),
    /// Groups, out of so many.
    Groups(Listing, u64),
    /// The rows that a query returned.
    Returned(Listing),
    /// So many columns, out of so many.
    Columns(u64, u64),
    /// Whether the table as a whole passes; `None` if there was nothing to judge.
    Whole(Option<bool>),
}

impl Outcome {
    pub fn new(failures: Failures, evaluated_rows: Option<u64>, detail: Option<String>) -> Self {
        Self { failures, evaluated_rows, detail, columns: Vec::new() }
    }

    pub fn of_rows(failed: RowSet, evaluated: u64) -> Self {
        let count = failed.count();
        Self::new(Failures::Rows(failed, count), Some(evaluated), None)
    }

    /// How many things failed, and out of how many. A query's rows are set against `all_rows`.
    pub fn counts(&self, all_rows: u64) -> (u64, u64) {
        match &self.failures {
            Failures::Rows(_, failed) => (*failed, self.evaluated_rows.unwrap_or(0)),
            Failures::Groups(failed, groups) => (failed.count, *groups),
            Failures::Returned(rows) => (rows.count, self.evaluated_rows.unwrap_or(all_rows)),
            Failures::Columns(failed, columns) => (*failed, *columns),
            Failures::Whole(passes) => ((*passes == Some(false)).into(), passes.is_some().into()),
        }
    }

    pub fn failed_rows(&self) -> Option<&RowSet> {
        if let Failures::Rows(rows, 1..) = &self.failures { Some(rows) } else { None }
    }

    /// The failures that are not rows of the data.
    pub fn listing(&self) -> Option<&Listing> {
        if let Failures::Groups(listing, _) | Failures::Returned(listing) = &self.failures {
            Some(listing)
        } else {
            None
        }
    }

    /// Whether the same things failed in both.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let same_rows = self.failed_rows().zip(other.failed_rows()).is_none_or(|(a, b)| a.iter().eq(b.iter()));
        let same_list = self.listing().zip(other.listing()).is_none_or(|(a, b)| a.first() == b.first());
        self.counts(0) == other.counts(0) && same_rows && same_list
    }
}

/// Failures that are not rows of the data: the least few, and all of them if they are to be written.
pub struct Listing {
    pub columns: Vec<String>,
    pub count: u64,
    least: BinaryHeap<Vec<Value<'static>>>,
    keep: usize,
    /// Lines of JSON: blocks of them, and those that are not yet in one.
    all: Option<(Partitioner<Vec<u8>>, Vec<u8>)>,
}

impl Listing {
    pub fn new(columns: Vec<String>, run: &Run) -> Self {
        let all = run.request.breaks.is_some().then(|| (Partitioner::new(1, run.context.share(1)), Vec::new()));
        Self { columns, count: 0, least: BinaryHeap::new(), keep: run.request.examples, all }
    }

    /// Adds a failure, with a value for each column.
    pub fn add(&mut self, values: Vec<Value>) -> Result<()> {
        const BLOCK: usize = 1 << 16;
        self.count += 1;
        if let Some((blocks, lines)) = &mut self.all {
            let record = self.columns.iter().map(|name| Value::text(name)).zip(values.iter().cloned());
            lines.extend(format!("{}\n", Value::Record(record.collect())).bytes());
            if lines.len() >= BLOCK {
                blocks.push(0, std::mem::take(lines))?;
            }
        }
        if self.least.len() < self.keep || self.least.peek().is_some_and(|most| values[..] < most[..]) {
            self.least.push(values.into_iter().map(Value::into_owned).collect());
            if self.least.len() > self.keep {
                self.least.pop();
            }
        }
        Ok(())
    }

    /// The least failures, in order.
    pub fn first(&self) -> Vec<Vec<Value<'static>>> {
        self.least.clone().into_sorted_vec()
    }

    /// Every failure as a line of JSON, some lines at a time.
    pub fn lines(&self) -> impl Iterator<Item = Result<String>> + '_ {
        let blocks = self.all.iter().flat_map(|(blocks, rest)| blocks.read(0).chain([Ok(rest.clone())]));
        blocks.map(|block| Ok(String::from_utf8_lossy(&block?).into_owned()))
    }
}
