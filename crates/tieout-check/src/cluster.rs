//! Checks that a cluster runs.
//!
//! Each is planned just as it is for a run here, and its measure then says in Spark's SQL which rows fail. The cluster
//! counts those, and sends back a few. A check that cannot be said is [run here](crate::streamed) instead.

use std::sync::{Arc, Mutex};

use arrow::array::RecordBatch;
use tieout_dataset::storage::lock;
use tieout_dataset::{Context, Dataset, RowSet, Selector};
use tieout_model::rules::{Declared, Rule, Severity};
use tieout_model::{CheckRequest, Data, Error, Findings, Report, ReportKind, Result, Sides};
use tieout_sql::spark::{self, Attempt, Stop, cannot, without_rows};
use tieout_values::Form;

use crate::column::Source;
use crate::measure::{Measure, Read, in_order};
use crate::outcome::{Failures, Outcome};
use crate::plan::Planner;
use crate::run::Run;
use crate::sql::Compiled;
use crate::streamed::Refusals;
use crate::{RuleFile, keys, results, write};

/// A cluster, with the rows under test.
pub trait Cluster: Sync {
    /// The rows under test; or `all`, whatever the request's filter says.
    fn data(&self, all: bool) -> Arc<dyn Dataset>;

    /// Another dataset that the rules name, which may be on the cluster or here.
    fn open(&self, data: &Data) -> Attempt<Arc<dyn Dataset>>;

    /// The rows of a dataset that meet a condition in tieout's SQL. They stay on the cluster if they are there.
    fn only(&self, dataset: &Arc<dyn Dataset>, condition: Option<&str>) -> Attempt<Arc<dyn Dataset>>;

    /// The result of a query in tieout's SQL, which is small enough to be streamed.
    fn query(&self, query: &str, tables: &[(String, Arc<dyn Dataset>)]) -> Attempt<Arc<dyn Dataset>>;

    /// Gives `add` these `cells` of the rows under test that meet a condition, in groups `by` some of them.
    fn groups(&self, cells: &[String], when: &str, by: &[String], add: &mut Adding) -> Attempt<()>;

    /// The check that the rows which meet `when`, in Spark's SQL, pass a `test`. No two have the same `id`.
    fn ready(&self, id: usize, when: &str, test: &RowTest) -> Attempt<RowCheck>;

    /// These `columns` of all the rows under test, in the order in which Spark reads them, and the rows that fail any
    /// of `checks`. There must be so many `rows`.
    fn stream(&self, columns: Vec<usize>, checks: &[RowCheck], rows: u64) -> Attempt<(Arc<dyn Dataset>, RowSet)>;

    /// So many rows may be streamed without asking.
    fn most_rows(&self) -> u64;

    /// A dataset that may be on the cluster, as one that can be read here.
    fn copy(&self, dataset: Arc<dyn Dataset>) -> Attempt<Arc<dyn Dataset>>;

    /// Counts the rows that each of `checks` evaluates and fails, and fetches those that are `wanted`.
    fn judge(&self, checks: &[RowCheck], wanted: &Wanted) -> Attempt<Judged>;
}

/// Takes in the rows of a result.
pub type Adding<'a> = dyn FnMut(&RecordBatch) -> Result<()> + 'a;

/// A check that single rows fail.
#[derive(Clone)]
pub struct RowCheck {
    /// Whether a row passes, in Spark's SQL. It is NULL for one that is not evaluated.
    pub truth: String,
    /// What that needs joined to the rows.
    pub join: String,
    /// Whether a row that fails it is broken.
    pub is_grave: bool,
}

/// What a [`RowCheck`] asks of a row.
pub enum RowTest {
    /// A condition in Spark's SQL. A row for which it is NULL is not evaluated.
    Meets(String),
    /// No other has its values in these columns.
    Unique(Vec<Selector>),
    /// Its key is among those of another dataset.
    Refers {
        /// That dataset.
        other: Arc<dyn Dataset>,
        /// Each part of the key: where it stands in the rows under test, as the source, and in the other.
        parts: Vec<(Sides<Selector>, Arc<Form>)>,
    },
}

/// Which failed rows are to come back.
#[non_exhaustive]
pub struct Wanted {
    /// So many for each check, or all.
    pub each: Option<usize>,
    /// These columns of them, in rising order.
    pub columns: Vec<usize>,
}

/// What a cluster found.
pub struct Judged {
    /// How many rows there are.
    pub rows: u64,
    /// How many of them fail a grave check.
    pub broken: u64,
    /// For each check, how many rows it evaluated, and how many failed.
    pub counts: Vec<[u64; 2]>,
    /// The rows that came back.
    pub fetched: Arc<dyn Dataset>,
    /// For each check, the positions of those that failed it.
    pub failed: Vec<Vec<u64>>,
}

/// A cluster, as one run sees it.
pub(crate) struct Away<'a> {
    pub cluster: &'a dyn Cluster,
    refusal: Mutex<Option<String>>,
}

impl Away<'_> {
    /// The result of an attempt, for code that knows only errors. A refusal is kept.
    pub fn noting<T>(&self, attempt: Attempt<T>) -> Result<T> {
        attempt.map_err(|stop| match stop {
            Stop::Failed(error) => error,
            Stop::Cannot(why) => Error::new(lock(&self.refusal).insert(why)),
        })
    }

    /// The refusal that was kept, if any.
    pub fn refusal(&self) -> Option<String> {
        lock(&self.refusal).take()
    }
}

/// A check that has been planned for a cluster.
struct Planned<'a> {
    /// `None` for one that only a cluster's counts decide.
    measure: Option<Box<dyn Measure + 'a>>,
    /// What the cluster is to judge, if single rows fail it.
    test: Option<RowCheck>,
    used: Vec<crate::column::Column>,
}

/// As [`check`](crate::check), on a cluster. If the failed rows are not wanted `in_breaks`, the break file holds only
/// the other failures. Gives, beside the report, the index of the check that each [`RowCheck`] was.
pub fn check_on(
    request: &CheckRequest,
    file: &RuleFile,
    cluster: &dyn Cluster,
    in_breaks: bool,
    mask: &[String],
    context: &Context,
) -> Attempt<(Report, Vec<usize>)> {
    if request.out.is_some() {
        return cannot("--out needs every row here");
    }
    let (data, away) = (cluster.data(false), Away { cluster, refusal: Mutex::default() });
    if data.options().timezone.is_some() {
        return cannot("--read gives its times a zone");
    }
    let (file, mut unfiltered) = (&file.fitted(request, &*data)?, request.clone());
    write::refuse_inputs(request, file, [request.data.location.as_str()])?;
    unfiltered.data.filter = None;
    let open = |data: &Data| away.noting(cluster.open(data));
    let mut run = Run::new(&unfiltered, file, without_rows(&data), &open, mask, context)?;
    run.away = Some(&away);
    run.others.own = cluster.data(true);
    let files = write::Files::create(&run)?;

    let compiled = Compiled::new(&run, run.checks.iter().flatten(), false)?;
    let (mut planned, mut refusals) = (Vec::new(), Refusals::default());
    for (index, check) in run.checks.iter().enumerate() {
        let attempt = check.as_ref().map_err(|error| error.clone().into());
        planned.push(away.noting(attempt.and_then(|check| plan(&run, check, &compiled, cluster, index))));
        refusals.add(&run, index, away.refusal())?;
    }
    let used = planned.iter().flatten().flat_map(|planned| &planned.used).cloned().chain(results::key_of(&run));
    let wanted = match request.breaks.is_some() && in_breaks {
        true => Wanted { each: None, columns: (0..run.data.names.len()).collect() },
        false => Wanted { each: Some(request.examples), columns: in_order(used.map(|column| column.index)) },
    };
    let (judged, indices, tests) = loop {
        let test = |(index, own): (usize, &Result<Planned>)| Some((index, own.as_ref().ok()?.test.clone()?));
        let (indices, tests): (Vec<usize>, Vec<RowCheck>) = planned.iter().enumerate().filter_map(test).unzip();
        let why = match cluster.judge(&tests, &wanted) {
            Err(Stop::Cannot(why)) => why,
            judged => break (judged?, indices, tests),
        };
        // One value that Spark cannot work out spoils the whole statement, and only users' SQL works any out.
        let has_sql = |check: &Declared| check.when.is_some() || matches!(check.rule, Rule::Row(_));
        let blamed: Vec<usize> = indices.into_iter().filter(|&index| has_sql(&run.declared[index])).collect();
        if blamed.is_empty() || request.breaks.is_some() {
            return cannot(why);
        }
        for index in blamed {
            planned[index] = Err(Error::new(&why));
            refusals.add(&run, index, Some(why.clone()))?;
        }
    };
    let mut outcomes = Vec::new();
    for (index, planned) in planned.into_iter().enumerate() {
        outcomes.push(planned.and_then(|planned| outcome(planned, indices.binary_search(&index).ok(), &judged)));
        refusals.add(&run, index, away.refusal())?;
    }

    let copy = |data: &Data| away.noting(cluster.open(data).and_then(|other| cluster.copy(other)));
    let mut read = Read { rows: judged.rows, end: judged.fetched.size().rows, ..Read::default() };
    let rest = refusals.run(&mut run, (&away, &copy), (&judged, &tests), &mut outcomes, &mut read)?;
    run.data = Source::new(judged.fetched.clone())?;
    let broken = rest.as_ref().map_or(judged.broken, |rest| rest.broken);
    let (verdict, mut findings) = results::report(&run, &outcomes, &read, broken)?;
    rest.into_iter().try_for_each(|rest| rest.add_examples(&mut run, &mut findings.checks))?;
    findings.data.notes.extend(file.notes.iter().cloned());
    for outcome in outcomes.iter_mut().flatten().filter(|_| !in_breaks) {
        if let Failures::Rows(rows, _) = &mut outcome.failures {
            *rows = RowSet::new(0);
        }
    }
    files.write(&run, &outcomes, (&RowSet::new(0), read.end), &mut findings)?;
    Ok((Report::new(ReportKind::Check, verdict, Findings::Check(Box::new(findings))), indices))
}

/// Plans the check with this `index`.
fn plan<'a>(
    run: &'a Run<'a>,
    check: &'a Declared,
    compiled: &'a Compiled,
    cluster: &dyn Cluster,
    index: usize,
) -> Attempt<Planned<'a>> {
    let mut planner = Planner::new(run, check, &[], run.context.clone());
    let condition = |text: &str| spark::condition(&cluster.data(false), text, run.context);
    let (measure, test) = match &check.rule {
        Rule::Drift(_) | Rule::Order(..) | Rule::NoGaps(_) | Rule::NoOverlap(_) => return cannot("it sorts every row"),
        Rule::Unique => (None, Some(keys::unique_there(&mut planner)?)),
        Rule::References(reference) => (None, Some(keys::references_there(&mut planner, reference, cluster)?)),
        Rule::Row(text) => (Some(planner.measure(compiled)?), Some(RowTest::Meets(condition(text)?.sql))),
        _ => (Some(planner.measure(compiled)?), None),
    };
    if planner.spelled.iter().any(crate::plan::Spelled::reads_text_under_test) {
        return cannot("it reads text as numbers or dates");
    }
    let when = check
        .when
        .as_deref()
        .map(|when| compiled.condition(when).map(drop).map_err(Stop::from).and_then(|()| condition(when)));
    let when = when.transpose()?;
    when.iter().flat_map(|when| &when.columns).for_each(|&index| planner.reads(run.data.whole(index)));
    let when = when.map_or("true".to_owned(), |when| when.sql);
    let test = match (test, &measure) {
        (None, Some(measure)) => measure.on_cluster(cluster, &when)?.map(RowTest::Meets),
        (test, _) => test,
    };
    let test = test.map(|test| cluster.ready(index, &when, &test)).transpose()?;
    let test = test.map(|test| RowCheck { is_grave: check.severity == Severity::Fail, ..test });
    Ok(Planned { measure, test, used: planner.used })
}

fn outcome(Planned { measure, used, .. }: Planned, slot: Option<usize>, judged: &Judged) -> Result<Outcome> {
    let alone = measure.map(|measure| measure.finish(0)).transpose()?;
    let mut outcome = alone.unwrap_or_else(|| Outcome::of_rows(RowSet::new(0), 0));
    // What a measure makes of no rows stands, if it had none to evaluate.
    if let Some(slot) = slot.filter(|&slot| judged.counts[slot][0] > 0) {
        let [evaluated, failed] = judged.counts[slot];
        outcome.failures = Failures::Rows(RowSet::of(&judged.failed[slot]), failed);
        outcome.evaluated_rows = Some(evaluated);
    }
    Ok(Outcome { columns: used, ..outcome })
}
