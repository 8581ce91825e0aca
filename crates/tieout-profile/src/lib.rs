//! What a dataset holds, and rules drafted from that.
//!
//! One pass gives each column, and each field inside one, a *tally*: exact facts such as its types, NULLs and range,
//! and two sketches of bounded size. One counts the values whose hashes are least, which is all of them unless they are
//! many. The other keeps the cells whose positions draw the least lots. Neither depends on the order in which batches
//! come, so a profile is the same at any thread count and memory limit. A second pass proves the keys that the first
//! leaves open.

mod column;
mod draft;
mod facts;
mod histogram;
mod kernels;
mod keys;
mod measured;
mod pass;
mod pattern;
mod report;
mod round;
mod sketch;
mod subject;
mod tally;

use tieout_dataset::{Context, Dataset};
use tieout_diff::{Path, display_names, masked_by};
use tieout_model::words::counted;
use tieout_model::{Input, Result, names};

pub use crate::column::Column;
pub use crate::draft::{Draft, yaml};
pub use crate::measured::{Extent, Measured, Summary};
pub use crate::sketch::KEPT;
use crate::subject::Subject;

/// What a dataset holds.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Profile {
    /// What was read.
    pub data: Input,
    /// How many rows it has, without blank ones.
    pub rows: u64,
    /// Each column, followed by the fields inside it.
    pub columns: Vec<Column>,
    /// Sets of `columns`, by index, that hold no NULL and are different in every row. The likeliest key is first.
    pub keys: Vec<Vec<usize>>,
}

/// Which columns a profile describes, and which it says little of.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Scope {
    /// Only these columns. Empty means all. A nested field stands for its whole column, here and below.
    pub columns: Vec<String>,
    /// Not these.
    pub ignore: Vec<String>,
    /// The columns whose values must not be shown.
    pub mask: Vec<String>,
    /// Whether to keep each column's [`values`](Column::values).
    pub values: bool,
}

impl Scope {
    /// The indices of the columns of `dataset` that are described.
    pub fn columns(&self, dataset: &dyn Dataset) -> Result<Vec<usize>> {
        let (schema, known) = (dataset.schema(), display_names(dataset.schema()));
        let holder = |name: &str| Path::find(name, schema, &known).map(|path| path.column).into_iter().collect();
        let (chosen, ignored) =
            (self.marked(dataset, &self.columns, &holder)?, self.marked(dataset, &self.ignore, &holder)?);
        self.masked(dataset)?;
        Ok((0..known.len()).filter(|&column| (self.columns.is_empty() || chosen[column]) && !ignored[column]).collect())
    }

    fn masked(&self, dataset: &dyn Dataset) -> Result<Vec<bool>> {
        self.marked(dataset, &self.mask, &|name| masked_by(name, dataset.schema()))
    }

    /// For each column, whether `find` gives it for any name in `list`.
    fn marked(&self, dataset: &dyn Dataset, list: &[String], find: &dyn Fn(&str) -> Vec<usize>) -> Result<Vec<bool>> {
        let known = display_names(dataset.schema());
        let unknown = |name: &str| {
            let error = names::unknown_column(&dataset.input().name, name, known.iter().map(String::as_str));
            // In a file without a header, the names are values.
            if self.mask.is_empty() { error } else { error.help("check the name, and that the file has a header") }
        };
        let mut marks = vec![false; known.len()];
        for name in list {
            let found = Some(find(name)).filter(|found| !found.is_empty()).ok_or_else(|| unknown(name))?;
            found.into_iter().for_each(|column| marks[column] = true);
        }
        Ok(marks)
    }
}

/// Gives the number of different values in each of some sets of a dataset's columns.
pub type Counter<'a> = &'a dyn Fn(&[Vec<usize>]) -> Result<Vec<u64>>;

impl Profile {
    /// Reads all of `dataset`, which must be repeatable.
    pub fn of(dataset: &dyn Dataset, scope: &Scope, context: &Context) -> Result<Self> {
        let read =
            pass::read(dataset, &scope.columns(dataset)?, &display_names(dataset.schema()), scope.values, context)?;
        Self::finish(dataset, scope, read, None, context)
    }

    /// The profile of so many `rows` on a cluster, which has `measured` each column of the `scope`. `first` has the first
    /// of those rows, and the `counter` works on all.
    pub fn of_measured(
        first: &dyn Dataset,
        scope: &Scope,
        (rows, measured): (u64, Vec<Measured>),
        counter: Counter,
        context: &Context,
    ) -> Result<Self> {
        let (names, habits) = (display_names(first.schema()), tieout_dataset::survey::habits(first)?);
        let column = |(index, measured): (usize, Measured)| {
            measured.column(&Subject { careful: true, ..Subject::column(index, first.schema(), &names, &habits) }, rows)
        };
        let columns = scope.columns(first)?.into_iter().zip(measured).map(column).collect::<Result<_>>()?;
        Self::finish(first, scope, pass::Read { rows, blank: 0, columns }, Some(counter), context)
    }

    fn finish(
        dataset: &dyn Dataset,
        scope: &Scope,
        read: pass::Read,
        counter: Option<Counter>,
        context: &Context,
    ) -> Result<Self> {
        let (mut columns, masked) = (read.columns, scope.masked(dataset)?);
        columns.iter_mut().for_each(|column| column.masked = masked[column.index]);
        let keys = keys::find(dataset, &mut columns, read.rows, counter, context)?;
        let mut data = dataset.input();
        if read.blank > 0 {
            data.notes.push(format!("skipped {}", counted(read.blank, "blank row")));
        }
        Ok(Self { data, rows: read.rows, columns, keys })
    }
}
