//! Columns that a cluster has measured.

use arrow::array::{Array, ArrayRef};
use tieout_model::Result;
use tieout_values::{Number, Value};

use crate::Column;
use crate::facts::{Facts, Sort};
use crate::kernels::Weights;
use crate::pattern::Outline;
use crate::subject::{Subject, kept};
use crate::tally::Tally;

/// What a cluster found in one column that is not nested.
pub struct Measured {
    /// How many of its cells are NULL.
    pub nulls: u64,
    /// Its different values, or a sample of its cells. None is NULL.
    pub values: ArrayRef,
    /// What else is known.
    pub extent: Extent,
}

/// How much of a column some values are.
pub enum Extent {
    /// All of it, each value with its count.
    Whole(Vec<u64>),
    /// A sample, beside these facts.
    Sample(Summary),
}

/// The facts about a column that has too many different values to list.
pub struct Summary {
    /// The least and the greatest value that is finite, as two arrays of one cell.
    pub ends: [ArrayRef; 2],
    /// How many are NaN or infinite.
    pub not_finite: u64,
    /// The sum of the other numbers.
    pub sum: Option<Number>,
    /// The least and the most characters in its text.
    pub lengths: Option<[u64; 2]>,
    /// How many texts have white space at an end.
    pub spaced: u64,
    /// Whether all its text is of the form `name@host`.
    pub are_addresses: bool,
    /// About how many different values it has.
    pub distinct: u64,
}

/// A cluster's estimate of a distinct count is not so far below the truth.
const LEAST_SHARE: f64 = 0.88;

impl Measured {
    pub(crate) fn column(self, subject: &Subject, rows: u64) -> Result<Column> {
        let Self { nulls, values, extent } = self;
        let (mut tally, mut columns) = (Tally::new(subject), Vec::new());
        (tally.cells, tally.nulls) = (rows, nulls);
        let summary = match extent {
            Extent::Whole(counts) => {
                tally.add_values(subject, &values, Weights::Each(&counts))?;
                tally.prune(subject);
                Column::finish(subject, tally, true, &mut columns);
                return Ok(columns.swap_remove(0));
            }
            Extent::Sample(summary) => summary,
        };
        let (mut facts, filled) = (Facts::default(), rows - nulls);
        let ends = summary.ends.each_ref().map(|end| subject.stored(end, 0));
        if ends[0] != Value::Null {
            facts.add_ends(ends, filled - summary.not_finite);
        }
        facts.add_count(Sort::NotFinite, summary.not_finite);
        summary.sum.iter().for_each(|sum| facts.sum.add_total(sum, filled - summary.not_finite));
        (facts.lengths, facts.spaced, facts.not_addresses) = (summary.lengths, summary.spaced, !summary.are_addresses);
        // A sample cannot show that all text has one form.
        facts.outline = Outline::Various;
        let sample = (0..values.len()).map(|row| (kept(subject.stored(&values, row)), 1)).collect();
        let mut column = Column::of_sample(subject, [rows, nulls], facts, sample);
        column.repeats = column.repeats.max(filled.saturating_sub((summary.distinct as f64 / LEAST_SHARE) as u64));
        column.distinct = summary.distinct.min(filled - column.repeats);
        column.mean.take_if(|_| summary.sum.is_none());
        Ok(column)
    }
}
