//! Totals that a cluster has added up.
//!
//! Such a dataset has first one row for each group, which holds only its key. Any rows that the cluster could not add
//! exactly follow, and are added here as any others are.

use tieout_dataset::Selector;
use tieout_values::column::Kind;
use tieout_values::sum::Adder;
use tieout_values::{Number, Width};

use crate::job::Job;
use crate::leg::{Leg, REJECTS, Rejects};

/// What is to be added up in one column of a dataset.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Asked {
    /// Where the column stands.
    pub selector: Selector,
    /// Whether it is part of the key of the groups.
    pub is_key: bool,
    /// Whether its numbers are summed. Its NULLs are always counted.
    pub is_summed: bool,
    /// Whether empty text counts as NULL.
    pub empty_is_null: bool,
    /// Whether its text is read in a way that all its values settle.
    pub is_spelled: bool,
    /// A float that a decimal of so many digits spells adds just that decimal.
    pub float_digits: u8,
}

impl Asked {
    pub(crate) fn all(job: &Job, leg: &Leg, rejects: Option<&Rejects>) -> Vec<Self> {
        let ask = |(own, &(column, form)): (usize, &(usize, &tieout_values::Form))| {
            let (is_key, is_summed) = (job.by.contains(&column), job.roles[column].is_summed());
            let width = |side| if let Kind::Float(width) = form.kind(side) { width } else { Width::Double };
            Self {
                selector: match rejects.filter(|_| leg.number == REJECTS) {
                    Some(rejects) => rejects.selectors[own].clone(),
                    None => job.plan.columns[column].selectors[leg.side].clone(),
                },
                is_key,
                is_summed,
                empty_is_null: Adder::new(form, leg.side).finds_nulls_in_text(),
                is_spelled: (is_key || is_summed) && form.spelled(leg.side) != Default::default(),
                float_digits: match width(leg.side).min(width(leg.side.other())) {
                    Width::Half => 3,
                    Width::Single => 6,
                    Width::Double => 15,
                },
            }
        };
        leg.columns.iter().enumerate().map(ask).collect()
    }
}

/// The figures of each group, by the position of its row.
#[derive(Debug, Clone, Default)]
pub struct Added {
    /// How many rows each stands for.
    pub rows: Vec<u64>,
    /// One for each column that was [`Asked`] for.
    pub columns: Vec<AddedColumn>,
    /// How many rows of all groups are NULL in each of those.
    pub all_null: u64,
}

/// The figures of one column.
#[derive(Debug, Clone, Default)]
pub struct AddedColumn {
    /// The NULLs in each group.
    pub nulls: Vec<u64>,
    /// The sum of each group; none if the column is not summed.
    pub sums: Vec<Number>,
}
