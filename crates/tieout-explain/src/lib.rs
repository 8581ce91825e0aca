//! Says why two datasets differ.
//!
//! While the diff runs, a collector keeps the positions of broken rows and the cells that changed. Afterwards a
//! repeatable sample of those suggests causes and segments, and a pass over all of them gives the exact counts.

mod breaks;
mod cause;
mod collector;
mod estimate;
mod report;
mod row_patterns;
mod rows;
mod segment;

use tieout_dataset::Context;
use tieout_diff::{Outcome, Plan, Tally};
use tieout_model::{DiffRequest, Report, Result, Side};
use tieout_values::Form;

pub use breaks::BREAK_FILES;

use crate::collector::Collector;

/// Runs the diff that `plan` resolved from `request`, explains it, and writes its breaks if asked to.
pub fn diff(request: &DiffRequest, plan: &Plan, context: &Context) -> Result<Report> {
    let outcome = tieout_diff::diff(plan, context, |ends| Collector::new(ends, plan.columns.len(), request, context))?;
    context.progress().begin("explaining", 0);
    let whole = plan.counted.as_ref().map_or_else(|| outcome.tally.clone(), |counted| counted.whole(&outcome.tally));
    let case = Case { request, plan, outcome: &outcome, whole: &whole, context, exposing: &[] };
    let causes = cause::explain(&case)?;
    let exposing = causes.iter().map(|causes| &causes.explainer).filter(|explainer| explainer.exposes_masked_values());
    let case = Case { exposing: &exposing.map(|explainer| explainer.column).collect::<Vec<_>>(), ..case };
    let report = report::build(&case, &causes)?;
    if let Some(folder) = &request.breaks {
        breaks::write(&case, &causes, folder)?;
    }
    Ok(report)
}

/// A finished diff.
#[derive(Clone, Copy)]
struct Case<'a> {
    request: &'a DiffRequest,
    plan: &'a Plan,
    outcome: &'a Outcome<Collector>,
    /// The counts of all rows. The outcome's lack the breaks that a cluster only counted.
    whole: &'a Tally,
    context: &'a Context,
    /// Columns that were found to hold the values of a masked one, and so are masked too.
    exposing: &'a [usize],
}

impl<'a> Case<'a> {
    fn columns(&self) -> std::ops::Range<usize> {
        0..self.plan.columns.len()
    }

    fn form(&self, column: usize) -> &'a Form {
        &self.outcome.pairings[column].form
    }

    fn is_masked(&self, column: usize) -> bool {
        self.plan.columns[column].masked || self.exposing.contains(&column)
    }

    fn changed_cells(&self, column: usize) -> u64 {
        self.outcome.tally.cells(column).changed
    }

    /// How many rows one side has.
    fn rows(&self, side: Side) -> u64 {
        let tally = self.whole;
        tally.matched + tally.changed + tally.only_in[side]
    }
}
