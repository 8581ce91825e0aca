//! Reconciles the counts and sums of a source, a target and, if there are any, rejected rows.
//!
//! Each dataset is read once. A thread adds its rows up in a table of groups, which it empties into partitions
//! whenever that grows too large. Each partition is then merged and judged by itself, and split again if need be.
//! Groups are known by the fingerprint of their key, so only those that the report lists are read again.

mod abreast;
mod added;
mod figures;
mod gather;
mod index;
mod job;
mod judge;
mod leg;
mod report;
mod shelf;

use tieout_dataset::Context;
use tieout_diff::{Origin, Plan, Spellings};
use tieout_model::{Report, Result, Sides, TotalsRequest};
use tieout_values::Pairing;
use tieout_values::spelling::Evidence;

pub use crate::added::{Added, AddedColumn, Asked};
use crate::gather::Gatherer;
use crate::job::{Job, Role};
use crate::judge::Outcome;
use crate::leg::{Leg, Rejects};

/// The columns that [`totals`] compares. No row is read.
pub fn plan(request: &TotalsRequest, mask: &[String], origins: Sides<Origin>, context: &Context) -> Result<Plan> {
    Job::new(request, mask, origins, context).map(|job| job.plan)
}

/// Reconciles datasets that can be read again. The request's locations and filters are not used.
pub fn totals(
    request: &TotalsRequest,
    mask: &[String],
    origins: Sides<Origin>,
    rejects: Option<Origin>,
    context: &Context,
) -> Result<Report> {
    totals_with(request, mask, origins, rejects, &Default::default(), context)
}

/// What [`totals`] would add up in the source, the target and any rejects. A dataset need have no rows.
pub fn asked(
    request: &TotalsRequest,
    mask: &[String],
    origins: Sides<Origin>,
    rejects: Option<Origin>,
    context: &Context,
) -> Result<Vec<Vec<Asked>>> {
    let job = Job::new(request, mask, origins, context)?;
    let rejects = rejects.map(|origin| Rejects::new(origin, &job, context)).transpose()?;
    let pairings = job.pairings(&Spellings::guess_for(&job.plan, |_| false, context)?, false, rejects.as_ref());
    let forms = rejects.as_ref().map(|rejects| rejects.forms(&job, &pairings)).transpose()?.unwrap_or_default();
    let legs = Leg::sides(&job, &pairings).into_iter().chain(rejects.as_ref().map(|rejects| rejects.leg(&forms)));
    Ok(legs.map(|leg| Asked::all(&job, &leg, rejects.as_ref())).collect())
}

/// As [`totals`], where a cluster has `added` up some of the source, the target and the rejects.
pub fn totals_with(
    request: &TotalsRequest,
    mask: &[String],
    origins: Sides<Origin>,
    rejects: Option<Origin>,
    added: &[Option<Added>; 3],
    context: &Context,
) -> Result<Report> {
    let job = Job { added: added.each_ref().map(Option::as_ref), ..Job::new(request, mask, origins, context)? };
    let rejects = rejects.map(|origin| Rejects::new(origin, &job, context)).transpose()?;
    // A column whose NULLs alone are counted may be spelled in any way.
    let is_read = |column| job.roles[column] != Role::Counted || job.by.contains(&column);
    let mut spellings = Spellings::guess_for(&job.plan, is_read, context)?;
    loop {
        let pairings = job.pairings(&spellings, false, rejects.as_ref());
        let outcome = attempt(&job, &pairings, rejects.as_ref(), context)?;
        if !spellings.confirm(&pairings, context)? {
            continue;
        }
        let open: Vec<_> = spellings.open(&pairings).collect();
        let guessed = |&&(column, side): &&(usize, _)| {
            job.roles[column].is_summed() && pairings[column].form.seen(side).has(Evidence::MAYBE_COMMA)
        };
        // A sum that was asked for by name must not be a guess, whatever the verdict.
        if let Some(&(column, side)) = open.iter().filter(guessed).find(|open| job.roles[open.0] == Role::Numbers) {
            return Err(spellings.ambiguity(column, side));
        }
        if let Some(&first) = open.first() {
            let flipped = job.pairings(&spellings, true, rejects.as_ref());
            let other = attempt(&job, &flipped, rejects.as_ref(), context)?;
            let blamed = open.iter().find(|open| outcome.breaks_in(open.0) != other.breaks_in(open.0));
            if let Some(&(column, side)) = blamed.or((outcome.fates != other.fates).then_some(&first)) {
                return Err(spellings.ambiguity(column, side));
            }
        }
        let mut inputs = Sides::from_fn(|side| spellings.describe(side));
        for &(column, side) in open.iter().filter(guessed) {
            let name = job.plan.columns[column].name();
            inputs[side].notes.push(format!("commas in {name} were taken to group thousands"));
        }
        return report::build(&job, &pairings, inputs, rejects.as_ref(), &outcome, context);
    }
}

/// Adds everything up and judges it, under one guess at the spellings.
fn attempt(job: &Job, pairings: &[Pairing], rejects: Option<&Rejects>, context: &Context) -> Result<Outcome> {
    let mut gatherer = Gatherer::new(job, context)?;
    let sides = Leg::sides(job, pairings);
    gatherer.read(&sides)?;
    // How the rejects are spelled follows from all that the source has shown.
    let forms = rejects.map(|rejects| rejects.forms(job, pairings)).transpose()?.unwrap_or_default();
    let third = rejects.map(|rejects| rejects.leg(&forms));
    gatherer.read(third.as_slice())?;
    let legs: Vec<Leg> = sides.into_iter().chain(third).collect();
    let (shelf, read) = gatherer.finish(&legs)?;
    judge::judge(job, pairings, &legs, &shelf, read, context)
}
