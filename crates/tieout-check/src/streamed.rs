//! The checks that a cluster has turned down. They run here, on only the columns that they need.

use std::sync::Arc;

use tieout_dataset::{Dataset, RowSet};
use tieout_model::rules::{Declared, Rule};
use tieout_model::words::counted;
use tieout_model::{CheckResult, Error, Result, names};
use tieout_sql::spark::{Attempt, cannot};
use tieout_values::column::Mark;

use crate::cluster::{Away, Judged, RowCheck};
use crate::measure::{Read, in_order};
use crate::others::Others;
use crate::outcome::{Failures, Outcome};
use crate::plan::Planner;
use crate::run::{Run, refers_to_own};
use crate::sql::Compiled;
use crate::{Opener, attempt, results};

/// A note gives so many reasons.
const TOLD: usize = 3;

/// The index of each such check, and the reason.
#[derive(Default)]
pub struct Refusals(Vec<(usize, String)>);

/// What they found in the streamed rows.
pub struct Rest {
    /// How many rows fail a grave check, here or there.
    pub broken: u64,
    rows: Arc<dyn Dataset>,
    /// For each check, the rows that failed it here.
    failed: Vec<Result<Outcome>>,
}

impl Refusals {
    /// Adds the check with this `index`, if there is a reason `why` it cannot run there.
    pub fn add(&mut self, run: &Run, index: usize, why: Option<String>) -> Attempt<()> {
        let (Some(why), check) = (why, &run.declared[index]) else { return Ok(()) };
        let name =
            if results::is_hidden(run, check) { "a masked check".to_owned() } else { format!("`{}`", check.name) };
        let why = format!("{name} cannot run there: {why}");
        if run.request.breaks.is_some() {
            return cannot(format!("{why}, and --breaks needs its rows whole"));
        }
        self.0.push((index, why));
        Ok(())
    }

    fn reasons(&self) -> String {
        let told = self.0.iter().take(TOLD).map(|refusal| refusal.1.clone());
        let more = self
            .0
            .len()
            .checked_sub(TOLD + 1)
            .map(|more| format!("nor can {}", counted(more as u64 + 1, "other check")));
        told.chain(more).collect::<Vec<_>>().join("; ")
    }

    /// Runs them, if there are any, and puts what they find among the `outcomes`. The cluster has `judged` its `tests`.
    pub fn run<'a>(
        &self,
        run: &mut Run<'a>,
        (away, open): (&Away, Opener<'a>),
        (judged, tests): (&Judged, &[RowCheck]),
        outcomes: &mut [Result<Outcome>],
        read: &mut Read,
    ) -> Attempt<Option<Rest>> {
        if self.0.is_empty() {
            return Ok(None);
        }
        if judged.rows > away.cluster.most_rows() {
            return cannot(self.reasons());
        }
        let is_refused = |index: usize| self.0.iter().any(|refusal| refusal.0 == index);
        for (_, check) in run.checks.iter_mut().enumerate().filter(|(index, _)| !is_refused(*index)) {
            *check = Err(Error::new("it ran on the cluster"));
        }
        let columns = needed(run)?;
        let (width, rows) = (counted(columns.len() as u64, "column"), counted(judged.rows, "row"));
        // A row that fails both there and here is one broken row.
        let (streamed, there) =
            away.cluster.stream(columns, if judged.broken > 0 { tests } else { &[] }, judged.rows)?;
        let own = match run.checks.iter().flatten().any(refers_to_own) {
            true => away.cluster.copy(away.cluster.data(true))?,
            false => streamed.clone(),
        };
        (run.away, run.others) = (None, Others::new(run.file, own, open));
        run.turn_to(streamed.clone())?;
        let (mut found, here) = attempt::settle(run)?;
        if let Some(why) = away.refusal() {
            return cannot(why);
        }
        let broken = results::union([&there, &results::broken_rows(run, &found, judged.rows)].into_iter(), judged.rows);
        for &(index, _) in &self.0 {
            outcomes[index] = std::mem::replace(&mut found[index], Err(Error::new("no row failed it")));
            // These are positions among the streamed rows, and the other outcomes have those of the fetched ones.
            if let Ok(Outcome { failures: Failures::Rows(rows, _), columns, .. }) = &mut outcomes[index] {
                let failed = Outcome::of_rows(std::mem::replace(rows, RowSet::new(0)), 0);
                found[index] = Ok(Outcome { columns: columns.clone(), ..failed });
            }
        }
        read.notes.push(format!("streamed {width} of {rows} from the cluster, since {}", self.reasons()));
        read.notes.extend(here.notes);
        Ok(Some(Rest { broken: broken.count(), rows: streamed, failed: found }))
    }
}

impl Rest {
    pub fn add_examples(self, run: &mut Run, results: &mut [CheckResult]) -> Result<()> {
        run.turn_to(self.rows)?;
        results::add_examples(run, &self.failed, results)
    }
}

/// The columns that the run's checks may read, in rising order.
fn needed(run: &Run) -> Result<Vec<usize>> {
    let compiled = Compiled::new(run, run.checks.iter().flatten(), false)?;
    let mut columns: Vec<usize> = compiled.columns().to_vec();
    for check in run.checks.iter().flatten() {
        let mut planner = Planner::new(run, check, &[], run.context.clone());
        // A plan shows the further columns that these name. One that fails will do so again, and be reported then.
        if matches!(check.rule, Rule::Order(..) | Rule::NoOverlap(_)) {
            drop(planner.measure(&compiled));
        }
        let named = check.columns.iter().chain(&check.by).filter_map(|name| run.data.find(name));
        columns.extend(named.chain(planner.used).map(|column| column.index));
        columns.extend((0..run.data.names.len()).filter(|&index| may_query(check, &run.data.names[index])));
    }
    // The spellings of undeclared columns are guessed together.
    let fields = run.data.dataset.schema().fields();
    columns.extend((0..fields.len()).filter(|&index| Mark::Undeclared.is_on(&fields[index])));
    Ok(in_order(columns.into_iter().chain(results::key_of(run).iter().map(|column| column.index))))
}

/// Whether a check has a query of its own that could read the column with this `name`.
fn may_query(check: &Declared, name: &str) -> bool {
    let (Rule::Sql(query, _) | Rule::Table(query)) = &check.rule else { return false };
    let (query, name) = (names::loose(query).replace("(*)", ""), names::loose(name));
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let stands_alone = |at: usize| !query[..at].ends_with(is_word) && !query[at + name.len()..].starts_with(is_word);
    ["*", "natural"].iter().any(|all| query.contains(all))
        || !name.chars().all(is_word)
        || query.match_indices(&name).any(|found| stands_alone(found.0))
}
