//! Asking a source that is read once for no more than is needed.

use std::any::Any;
use std::sync::Arc;

use tieout_base::{Error, Result};

use crate::{Context, Dataset};

/// Rows on a server, which makes its own copy of them for [`spool`](crate::spool).
pub trait Remote: Any {
    /// A repeatable dataset with the same columns. A column's type may be wider than was declared, to hold its values.
    fn copy(&self, wanted: &Wanted, context: &Context) -> Result<Arc<dyn Dataset>>;
}

/// The part of a dataset that will be used.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Wanted {
    /// The columns that will be scanned, in rising order.
    pub columns: Vec<usize>,
    /// Tests that every row that will be used passes. A source may leave out rows that fail one, and need not.
    pub tests: Vec<Test>,
}

impl Wanted {
    /// All rows of these columns.
    pub fn of(columns: impl IntoIterator<Item = usize>) -> Self {
        Self::default().and(columns)
    }

    /// All of `dataset`.
    pub fn all(dataset: &dyn Dataset) -> Self {
        Self::of(0..dataset.schema().fields().len())
    }

    /// The same with these columns too.
    pub fn and(mut self, columns: impl IntoIterator<Item = usize>) -> Self {
        self.columns.extend(columns);
        self.columns.sort_unstable();
        self.columns.dedup();
        self
    }
}

/// A simple test of one column.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Test {
    /// The index of the column.
    pub column: usize,
    /// What its cell must be.
    pub check: Check,
}

impl Test {
    /// The test that the cell of `column` meets `check`.
    pub fn new(column: usize, check: Check) -> Self {
        Self { column, check }
    }
}

/// What a [`Test`] asks of a cell.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Check {
    /// It is NULL.
    Null,
    /// It is not.
    NotNull,
    /// It is one of these.
    Among(Vec<Literal>),
    /// It is this or more.
    AtLeast(Literal),
    /// It is this or less.
    AtMost(Literal),
}

/// A constant, as the user wrote it in SQL.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Literal {
    /// A number.
    Number(String),
    /// Text in quotes, which may stand for a date or a timestamp.
    Text(String),
    /// The text after `DATE` or `TIMESTAMP`.
    Moment(String),
}

/// Where each of `columns` stands among the `copied` ones, which are in rising order.
pub fn slots_of(columns: &[usize], copied: &[usize]) -> Result<Vec<usize>> {
    let slot =
        |column| copied.binary_search(column).map_err(|_| Error::internal("a column that was not copied is read"));
    columns.iter().map(slot).collect()
}
