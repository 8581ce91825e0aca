//! The scan that all checks share, and the guesses that can make it start again.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow::array::Array;
use arrow::buffer::BooleanBuffer;
use tieout_model::rules::Declared;
use tieout_model::{Error, Result};
use tieout_sql::shared::Condition;
use tieout_values::spelling::Settled;

use crate::column::Column;
use crate::measure::{Measure, Read, Rows, Worker, scan};
use crate::outcome::Outcome;
use crate::plan::{Planner, Spelled, needs_memory};
use crate::run::Run;
use crate::sql::Compiled;

/// A check by its index, and the spellings to read its columns under.
type Job = (usize, Vec<Settled>);

struct Tried {
    outcome: Result<Outcome>,
    spelled: Vec<Spelled>,
}

impl Tried {
    fn settled(&self) -> Vec<Settled> {
        self.spelled.iter().map(Spelled::settled).collect()
    }
}

/// The outcome of each check, under the spellings that all values settle. One that they leave open is an error for
/// the checks in which its other reading would fail something else.
pub fn settle(run: &Run) -> Result<(Vec<Result<Outcome>>, Read)> {
    let mut guess = true;
    let (mut tried, read) =
        attempt(run, &Vec::from_iter((0..run.checks.len()).zip(std::iter::repeat(vec![]))), &mut guess)?;
    let mut again =
        |jobs: &[Job]| Ok::<_, Error>(if jobs.is_empty() { vec![] } else { attempt(run, jobs, &mut guess)?.0 });

    let is_overturned = |tried: &Tried| tried.outcome.is_ok() && tried.spelled.iter().any(Spelled::is_overturned);
    let overturned = tried.iter().enumerate().filter(|(_, tried)| is_overturned(tried));
    let jobs: Vec<Job> = overturned.map(|(index, tried)| (index, tried.settled())).collect();
    for (job, second) in jobs.iter().zip(again(&jobs)?) {
        tried[job.0] = second;
    }

    for round in 0.. {
        let flip = |(index, tried): (usize, &Tried)| Some((index, flipped(tried, round)?));
        let (jobs, blamed): (Vec<Job>, Vec<usize>) =
            tried.iter().enumerate().filter_map(flip).map(|(index, (all, first))| ((index, all), first)).unzip();
        if jobs.is_empty() {
            break;
        }
        for ((job, blamed), other) in jobs.iter().zip(blamed).zip(again(&jobs)?) {
            let Tried { outcome, spelled } = &mut tried[job.0];
            match (&mut *outcome, other.outcome) {
                (Ok(ours), Ok(other)) if ours.agrees_with(&other) => {
                    ours.detail.take_if(|detail| other.detail.as_ref() != Some(detail));
                }
                _ => *outcome = Err(spelled[blamed].ambiguity()),
            }
        }
    }
    Ok((tried.into_iter().map(|tried| tried.outcome).collect(), read))
}

/// The spellings for a further `round`, and the first that it flips: each open one by itself, then all together.
fn flipped(tried: &Tried, round: usize) -> Option<(Vec<Settled>, usize)> {
    let mut settled = tried.outcome.is_ok().then(|| tried.settled())?;
    let open: Vec<usize> = (0..settled.len()).filter(|&index| settled[index].is_open()).collect();
    let chosen = open.chunks(1).chain((open.len() > 1).then_some(&open[..])).nth(round)?;
    chosen.iter().for_each(|&index| settled[index].flip());
    Some((settled, chosen[0]))
}

/// Runs `jobs` in one scan. If that overturns the `guess` at the types that SQL sees, it starts again without one.
fn attempt(run: &Run, jobs: &[Job], guess: &mut bool) -> Result<(Vec<Tried>, Read)> {
    let checks = || jobs.iter().filter_map(|job| run.checks[job.0].as_ref().ok());
    let compiled = Compiled::new(run, checks(), *guess)?;
    let mut context = run.context.clone();
    context.memory_limit /= checks().filter(|check| needs_memory(check)).count().max(1);
    let mut planned = Vec::new();
    for (index, spellings) in jobs {
        let check = run.checks[*index].as_ref().map_err(Clone::clone);
        planned
            .push(check.and_then(|check| {
                Planned::new(Planner::new(run, check, spellings, context.clone()), check, &compiled)
            }));
    }

    let overturned = AtomicBool::new(false);
    let (errors, mut read) = match feed(run, &planned, &compiled, &overturned) {
        Err(_) if *guess && overturned.load(Relaxed) => {
            drop(planned);
            *guess = false;
            return attempt(run, jobs, guess);
        }
        fed => fed?,
    };
    let finish = |(planned, error): (Result<Planned>, Option<Error>)| match error.map_or(planned, Err) {
        Ok(Planned { measure, used, spelled, .. }) => {
            Tried { outcome: measure.finish(read.end).map(|outcome| Outcome { columns: used, ..outcome }), spelled }
        }
        Err(error) => Tried { outcome: Err(error), spelled: Vec::new() },
    };
    let tried = planned.into_iter().zip(errors).map(finish).collect();
    read.notes = compiled.notes();
    run.context.check().map(|()| (tried, read))
}

struct Planned<'a> {
    measure: Box<dyn Measure + 'a>,
    when: Option<&'a Condition>,
    used: Vec<Column>,
    spelled: Vec<Spelled>,
}

impl<'a> Planned<'a> {
    fn new(mut planner: Planner<'a>, check: &Declared, compiled: &'a Compiled) -> Result<Self> {
        let measure = planner.measure(compiled)?;
        let when = check.when.as_deref().map(|when| compiled.condition(when)).transpose()?;
        for &index in when.iter().flat_map(|when| &when.columns) {
            planner.reads(planner.run.data.whole(index));
        }
        Ok(Self { measure, when, used: planner.used, spelled: planner.spelled })
    }
}

/// One thread's part of one check.
enum Part<'a> {
    Idle,
    Working(Box<dyn Worker + 'a>, Option<&'a Condition>),
    /// With the position of the batch in which it failed.
    Failed(u64, Error),
}

/// Hands every batch to each check, and gives the first error that each one met.
fn feed(
    run: &Run,
    planned: &[Result<Planned>],
    compiled: &Compiled,
    overturned: &AtomicBool,
) -> Result<(Vec<Option<Error>>, Read)> {
    let used = planned.iter().flatten().flat_map(|planned| &planned.used).map(|column| column.index);
    let start = || {
        let parts = planned.iter().map(|planned| planned.as_ref().ok());
        let parts = parts.map(|planned| Some(Part::Working(planned?.measure.worker()?, planned?.when)));
        parts.map(|part| part.unwrap_or(Part::Idle)).collect::<Vec<_>>()
    };
    let columns = used.chain(compiled.columns().iter().copied());
    let (threads, read) = scan(&*run.data.dataset, columns, run.context, start, |parts, rows| {
        let typed = compiled.convert(&rows, || overturned.store(true, Relaxed))?;
        let rows = Rows { typed: typed.as_ref(), ..rows };
        for part in parts {
            if let Part::Working(worker, when) = part
                && let Err(error) = add(&mut **worker, *when, rows)
            {
                *part = Part::Failed(rows.batch.positions.get(0), error);
            }
        }
        Ok(())
    })?;

    let mut errors: Vec<Option<(u64, Error)>> = vec![None; planned.len()];
    for (index, part) in threads.into_iter().flat_map(|parts| parts.into_iter().enumerate()) {
        let failure = match part {
            Part::Idle => None,
            Part::Working(worker, _) => worker.close().err().map(|error| (u64::MAX, error)),
            Part::Failed(position, error) => Some((position, error)),
        };
        errors[index] = errors[index].take().into_iter().chain(failure).min_by_key(|failure| failure.0);
    }
    Ok((errors.into_iter().map(|failure| Some(failure?.1)).collect(), read))
}

fn add(worker: &mut dyn Worker, when: Option<&Condition>, rows: Rows) -> Result<()> {
    let Some(when) = when else { return worker.add(&rows) };
    worker.add(&Rows { chosen: Some(&chosen_by(when, &rows)?), ..rows })
}

/// The rows for which `when` is true.
pub fn chosen_by(when: &Condition, rows: &Rows) -> Result<BooleanBuffer> {
    let truth = when.evaluate(rows.typed()?, None)?;
    Ok(truth.nulls().map_or(truth.values().clone(), |known| known.inner() & truth.values()))
}
