//! A diff on a cluster.
//!
//! The cluster hashes each row, shuffles only the hashes, and sorts every key into a [`Class`]. The rows of a class
//! that has few are all fetched. Of one that has many, a sample is, and the cluster's counts stand for the rest.
//! Rows that only tieout's rules can judge are always fetched. The one comparator then works on whatever came back.

mod breaks;
mod census;
mod job;
mod sent;
mod taken;

use std::sync::Arc;

use tieout_dataset::{Context, Dataset, Wanted, spool_only};
use tieout_diff::{Origin, Plan, keys_to_try};
use tieout_model::words::counted;
use tieout_model::{DiffRequest, Error, Findings, Report, Side, Sides};
use tieout_sql::spark::{Attempt, cannot, without_rows};

use self::census::{Census, Class, Figures, Listed};
use self::job::Job;
use self::taken::{Lots, Taken};
use crate::changed_meanwhile;
use crate::output::Folder;
use crate::table::Table;

/// So many keys of a class are a sample of it.
const SAMPLE: usize = 2048;
/// So many changed cells of a column show its causes.
const TELLING: u64 = 32;

/// Compares two sides, of which at least one is a [`Table`] with only the rows that count.
///
/// With a `folder`, the cluster writes the breaks there, and the request's own is not used.
pub fn diff(
    request: &DiffRequest,
    origins: &Sides<Origin>,
    folder: Option<&Folder>,
    mask: &[String],
    context: &Context,
) -> Attempt<Report> {
    let tables = origins.as_ref().map(|origin| Table::of(&*origin.dataset));
    let outline = |source: Option<Arc<dyn Dataset>>| {
        let mut sides = origins.clone();
        for side in Side::BOTH.into_iter().filter(|&side| tables[side].is_some()) {
            let given = source.clone().filter(|_| side == Side::Source);
            sides[side].dataset = given.unwrap_or_else(|| without_rows(&origins[side].dataset));
        }
        Plan::new(request, mask, sides, context)
    };
    let plan = outline(None)?;
    if plan.columns.is_empty() {
        return cannot("no column is on both sides");
    }
    let keys = match (&plan.key, tables.source) {
        (Some(key), _) => vec![key.clone()],
        (None, None) => keys_to_try(&plan, context)?,
        (None, Some(table)) => {
            let wanted = Wanted::of(plan.columns.iter().map(|column| column.selectors.source.column));
            let head = spool_only(Arc::new(table.head(Plan::ROWS_FOR_KEYS)), &wanted, context)?;
            keys_to_try(&outline(Some(head))?, context)?
        }
    };
    for key in keys {
        let on_trial = plan.key.is_none() && !key.is_empty();
        let job = Job::new(request, &plan, key, tables, mask, context)?;
        if on_trial && !job.pairs_surely {
            return cannot("the key that was found could repeat by value; give --key");
        }
        context.progress().begin("pairing on the cluster", 0);
        let census = Census::take(&job)?;
        if census.is_odd && job.is_fragile() {
            return cannot("some text opposite a number or a date is not in its plainest spelling");
        }
        if on_trial && tables.source.is_some() && census.total().repeated.source.keys > 0 {
            continue;
        }
        let taken = take(&job, &census, request.breaks.is_some() && folder.is_none())?;
        if on_trial && tables.source.is_none() && taken.tally()?.repeated.source.keys > 0 {
            continue;
        }
        return explain(&job, &taken, folder);
    }
    Err(Error::internal("no key was left to try").into())
}

/// Fetches the rows that are needed, and counts the others. For break files on this machine, `all` are needed.
fn take<'a>(job: &'a Job<'a>, census: &Census, all: bool) -> Attempt<Taken<'a>> {
    let (mut taken, most) = (Taken::new(job, census.total()), job.cluster.limits().fetch);
    let (mut listed, mut streamed) = (Vec::new(), Vec::new());
    for class in Class::LISTED {
        let (figures, keys) = (census.of(class), census.listed(class));
        let is_few = keys.len() as u64 == figures.keys && figures.rows() <= 4 * most;
        match class {
            Class::Repeated if !all => listed.extend(first(keys, job.request.examples, most)),
            _ if is_few => listed.extend(keys.iter().cloned()),
            _ if all || class == Class::Doubtful => streamed.push((census::keys_of(job, class), figures)),
            _ => listed.extend(first(keys, SAMPLE, most).map(|key| key.as_sample(class == Class::Pair))),
        }
    }
    let baseline = census.baseline(&listed);
    taken.fetch(Lots::Listed(listed), baseline)?;
    for (query, figures) in streamed {
        taken.fetch(Lots::Query(query, figures), None)?;
    }
    count_cells(job, &mut taken)?;
    Ok(taken)
}

/// The first of `keys`, which are a sample since they are in the order of their lots.
fn first(keys: &[Listed], wanted: usize, most_rows: u64) -> impl Iterator<Item = Listed> {
    let totals = keys.iter().scan(0, |rows, key| Some((std::mem::replace(rows, *rows + key.figures.rows()), key)));
    totals.take(wanted).take_while(move |(before, _)| *before < 4 * most_rows).map(|(_, key)| key.clone())
}

/// Counts the changed cells of the pairs that are still on the cluster.
///
/// Only the columns in which enough fetched rows differ are compared apart. A pair that differs in any other is fetched, and
/// if there are many such, a sample of them shows which further columns to compare apart.
fn count_cells(job: &Job, taken: &mut Taken) -> Attempt<()> {
    let (mut before, enough) = (Vec::new(), TELLING.min(job.cluster.limits().fetch / 8).max(1));
    while taken.left.pairs > 0 {
        let tally = taken.tally()?;
        let with = |cells| job.exact_columns().filter(|&column| tally.cells(column).changed >= cells).collect();
        let is_new = |columns: &Vec<usize>| columns.iter().any(|column| !before.contains(column));
        let found = [with(enough), with(1)].into_iter().find(is_new);
        let is_stuck = found.is_none();
        let columns = found.unwrap_or_else(|| before.clone());
        before.clone_from(&columns);
        job.context.progress().begin("comparing on the cluster", 0);
        let cells = census::Cells::take(job, &columns, &taken.lots)?;
        if cells.changed + cells.others != taken.left.pairs {
            return Err(changed_meanwhile().into());
        }
        let is_few = cells.listed.len() as u64 == cells.others;
        if !is_few && !is_stuck {
            let sample = cells.listed.iter().take(SAMPLE).map(|key| key.as_sample(true));
            taken.fetch(Lots::Listed(sample.collect()), None)?;
            continue;
        }
        let rest =
            if is_few { Lots::Listed(cells.listed) } else { Lots::Query(cells.query, Figures::of_pairs(cells.others)) };
        taken.fetch(rest, None)?;
        taken.cells = columns.into_iter().zip(cells.counts).collect();
        break;
    }
    Ok(())
}

fn explain(job: &Job, taken: &Taken, folder: Option<&Folder>) -> Attempt<Report> {
    let (plan, mut request) = (taken.plan()?, job.request.clone());
    let scratch = folder.map(|_| crate::output::scratch()).transpose()?;
    request.breaks = scratch.as_ref().map(|scratch| scratch.path().to_owned()).or(request.breaks);
    let mut report = tieout_explain::diff(&request, &plan, job.context)?;
    if let Findings::Diff(diff) = &mut report.findings {
        if let Some((folder, scratch)) = folder.zip(scratch) {
            breaks::write(job, taken, &diff.columns_masked, scratch.path(), folder)?;
            diff.breaks = Some(folder.name.clone());
        }
        let note = format!("compared on {}; {} came back", job.cluster.address.name, counted(taken.rows(), "row"));
        if job.tables.source.is_some() { &mut diff.source } else { &mut diff.target }.notes.push(note);
    }
    Ok(report)
}
