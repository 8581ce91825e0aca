//! The kinds of step. Each is bound from its tree, and run to a report for each of its parts.

mod command;
mod database;
mod expected;
pub mod job;
mod mapreduce;
mod service;
mod stages;
mod write;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use tieout::dataset::storage::lock;
use tieout::dataset::{Context, Dataset};
use tieout::yaml::{Entry, Node, Shape};
use tieout::{Error, Report, ReportKind, Result, Session, StepReport, Verdict, names};
use tieout_commands::Call;
use tieout_jobs::{Group, Outcome};

pub use self::command::{inline_rules, with_metrics};
pub use self::service::{Service, has_printed};
use crate::bind::{Binder, Source, Sources};
use crate::read::Written;
use crate::tree::{Fields, items, shown};

/// What may stand beside any step.
const BESIDE: [&str; 4] = ["name", "expect", "usual", "description"];

type Bind = fn(&Node, &Binder) -> Result<Box<dyn Action>>;

/// The steps that are not commands.
const KINDS: [(&str, Bind); 7] = [
    ("run", job::bind),
    ("outcome", job::bind_outcome),
    ("write", write::bind),
    ("execute", database::bind),
    ("file", expected::bind_file),
    ("drill", crate::drill::bind),
    ("mapreduce", mapreduce::bind),
];

/// What a step does.
pub trait Action: Send + Sync {
    /// Its report, or one for each of its parts, whose names follow its own.
    fn run(&self, run: &mut Run) -> Result<Vec<StepReport>>;

    fn reach(&self) -> Reach;
}

/// What a step can disturb.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Nothing: it only looks.
    Nothing,
    /// The steps after it.
    Test,
    /// Other tests, or it is disturbed by them.
    Others,
}

/// A step that is ready to run.
pub struct Step {
    /// Its report, should it be skipped.
    pub about: StepReport,
    pub action: Box<dyn Action>,
    pub sources: Sources,
    /// Whether no step may follow it unless it passes.
    pub is_needed: bool,
    pub expects_failure: bool,
    /// Metrics, each with the share by which it may differ from the usual.
    pub usual: Vec<(String, f64)>,
}

/// What the steps of one test share as they run.
pub struct Run<'a> {
    /// That of the running step, in which its sources can be opened. It has no mask.
    pub session: Session,
    pub sources: Sources,
    pub mask: &'a Mask,
    /// How the last `run` step ended.
    pub last_job: Option<Outcome>,
    /// The processes that jobs have left running. They end with the test.
    pub leftovers: Vec<Group>,
    pub services: Vec<Service>,
}

/// The columns to hide, in whichever datasets have them.
#[derive(Default)]
pub struct Mask {
    pub names: Vec<String>,
    /// Those that some dataset has had.
    pub found: Mutex<BTreeSet<String>>,
}

impl Run<'_> {
    pub fn context(&self) -> &Context {
        &self.session.context
    }

    pub fn open(&self, location: &str) -> Result<Arc<dyn Dataset>> {
        self.session.open(&location.into())
    }

    /// Whether `text` names a masked column.
    pub fn is_secret(&self, text: &str) -> bool {
        !self.mask.names.is_empty() && self.session.masking(self.mask.names.clone()).shown(text) != text
    }

    /// Whether `location` is a query that can hold masked values under other names.
    pub fn derives_secrets(&self, location: &str) -> bool {
        match self.sources.get(location) {
            Some(Source::Query { sql, tables }) => {
                self.is_secret(sql) || tables.iter().any(|table| self.derives_secrets(&table.1))
            }
            Some(Source::Located { location, .. }) => self.derives_secrets(location),
            _ => false,
        }
    }

    /// The session that hides what `datasets` have of the mask. Of one that is all secret, it hides every column.
    pub fn hiding<'d>(&self, datasets: impl IntoIterator<Item = (&'d dyn Dataset, bool)>) -> Session {
        let mut hidden = Vec::new();
        for (dataset, is_all_secret) in datasets {
            let has = |name: &&String| !tieout_diff::masked_by(name, dataset.schema()).is_empty();
            lock(&self.mask.found).extend(self.mask.names.iter().filter(has).cloned());
            hidden.extend(self.mask.names.iter().filter(has).cloned());
            hidden.extend(tieout_diff::display_names(dataset.schema()).into_iter().filter(|_| is_all_secret));
        }
        self.session.masking(hidden)
    }

    /// Looks for the mask's names in the tables of the step's queries, since no step need name those itself.
    pub fn seek_mask(&self) {
        let tables = self.sources.all.iter().flat_map(|source| match &*source.1 {
            Source::Query { tables, .. } => &tables[..],
            _ => &[],
        });
        let is_sought = || self.mask.names.iter().any(|name| !lock(&self.mask.found).contains(name));
        for dataset in tables.take_while(|_| is_sought()).filter_map(|table| self.open(&table.1).ok()) {
            self.hiding([(&*dataset, false)]);
        }
    }

    /// The diff of two datasets that the step has made itself.
    pub fn compare(&self, request: &tieout::DiffRequest, sides: tieout::Sides<Arc<dyn Dataset>>) -> Result<StepReport> {
        let session = self.hiding(sides.iter().map(|side| (&**side, false)));
        session.diff_datasets(request, sides).map(with_metrics)
    }
}

/// The report of a step that fails for these `reasons`, or passes if there are none.
pub fn judged(reasons: Vec<String>) -> StepReport {
    let mut report = StepReport::default();
    report.verdict = Some(if reasons.is_empty() { Verdict::Pass } else { Verdict::Fail });
    report.reasons = reasons;
    report
}

/// The report of a step, or of one part of it, which could not reach a verdict.
pub fn stopped(error: &Error) -> StepReport {
    let mut report = StepReport::from(Report::error(ReportKind::Test, error));
    report.kind = None;
    report
}

/// The `error` of SQL that reads a masked column, whose message may quote a value.
pub fn without_values(error: &Error) -> Error {
    let hidden = Error::new("the SQL could not be run, and its error may quote a masked value")
        .help("run it without the mask to see why");
    let hidden = error.detail().file.iter().fold(hidden, Error::in_file);
    error.detail().line.into_iter().fold(hidden, Error::at_line)
}

/// `report` as that of the part of a step with this `name`.
pub fn part(name: &str, report: Result<StepReport>) -> StepReport {
    let mut report = report.unwrap_or_else(|error| stopped(&error));
    report.name = name.to_owned();
    report
}

impl Step {
    fn new(kind: &str, name: String, line: u64, action: Box<dyn Action>, binder: &Binder) -> Self {
        let mut about = StepReport::default();
        (about.step, about.name, about.line) = (kind.to_owned(), shown(&name), line);
        let (sources, is_needed) = (binder.sources.take(), action.reach() > Reach::Nothing);
        Self { about, action, sources, is_needed, expects_failure: false, usual: Vec::new() }
    }
}

/// The step that starts a service.
pub fn service(entry: &Entry, binder: &Binder) -> Result<Step> {
    Ok(Step::new("service", format!("start {}", entry.name), entry.line, service::bind(entry, binder)?, binder))
}

/// A step or, for `stages`, several.
pub fn bind(Written { node, sentence }: &Written, binder: &Binder) -> Result<Vec<Step>> {
    let fields = Fields::any(node, &["run", "diff"])?;
    let own = fields.without(&BESIDE);
    let Entry { name: kind, value, line } = match &own[..] {
        [only] => only,
        [] => {
            return Err(Error::new("this step does nothing").help("give it one of `run:`, `diff:`, `check:` and so on"));
        }
        [first, second, ..] => {
            let error = Error::new(format!("`{}` cannot stand beside `{}`", second.name, first.name));
            return Err(error
                .help("indent a step's options under it, and start each step with `-`")
                .at_line(second.line));
        }
    };
    let mut steps = match KINDS.iter().find(|known| known.0 == kind) {
        Some((_, bind)) => vec![Step::new(kind, described(kind, value), *line, bind(value, binder)?, binder)],
        None if kind == "stages" => stages::bind(value, binder)?,
        None => {
            let (words, options) = command_of(kind, value).map_err(|error| error.at_line(*line))?;
            let name = described(&words.join(" "), options);
            vec![Step::new(words[0], name, *line, command::bind(&words, options, binder)?, binder)]
        }
    };

    let name = fields.read("name", |name| name.text("the step's name").map(str::to_owned))?;
    let expects_failure = fields.read("expect", |verdict| {
        names::choose("verdict to expect", &binder.text(verdict, "pass or fail")?, &[("pass", false), ("fail", true)])
    })?;
    let share =
        |text: &str| text.strip_suffix('%')?.trim().parse().ok().filter(|share: &f64| (0.0..1e9).contains(share));
    let usual = |own: &Entry| Ok((own.name.clone(), binder.amount(&own.value, "a share such as 20%", share)? / 100.0));
    let usual = fields.under("usual", "metrics, each with a share, such as {rows: 20%}")?.iter().map(usual);
    let usual = usual.collect::<Result<Vec<_>>>()?;
    if steps.len() > 1 && (name.is_some() || expects_failure.is_some() || !usual.is_empty()) {
        return Err(Error::new("`name`, `expect` and `usual` cannot stand beside `stages`"));
    }
    for step in &mut steps {
        let name = name.as_ref().or(sentence.as_ref().map(|sentence| &sentence.1));
        step.about.name = name.map_or(step.about.name.clone(), |name| shown(name));
        step.about.keyword = sentence.as_ref().map(|sentence| sentence.0.clone());
        (step.expects_failure, step.usual) = (expects_failure.unwrap_or(false), usual.clone());
    }
    Ok(steps)
}

/// The words of a command, and its options. A second word may stand beside the first or under it.
fn command_of<'a>(kind: &'a str, value: &'a Node) -> Result<(Vec<&'a str>, &'a Node)> {
    let words: Vec<&str> = kind.split_whitespace().collect();
    let commands = Call::commands(&[]);
    if !words.first().is_some_and(|first| commands.contains(first)) {
        let known = KINDS.iter().map(|kind| kind.0).chain(["stages"]).chain(commands);
        return Err(Error::new(format!("there is no step `{kind}`")).help(names::suggest(kind, known)));
    }
    match (&Call::commands(&words)[..], &value.shape) {
        ([], _) => Ok((words, value)),
        (_, Shape::Mapping(inner)) if inner.len() == 1 => Ok((vec![words[0], &inner[0].name], &inner[0].value)),
        (inner, _) => Err(Error::new(format!("write `{kind} {}:`", inner.join(&format!(":` or `{kind} "))))),
    }
}

/// A step's kind, with its main values as they are written.
fn described(kind: &str, options: &Node) -> String {
    let main = ["command", "job", "mapper", "source", "target", "data", "model", "database", "path", "query"];
    let values = match &options.shape {
        Shape::Mapping(all) => {
            main.iter().filter_map(|name| all.iter().find(|own| own.name == *name)).map(|own| &own.value).collect()
        }
        _ => vec![options],
    };
    let words = values.into_iter().flat_map(items).filter_map(|word| word.text("").ok()?.lines().next());
    [kind].into_iter().chain(words).collect::<Vec<_>>().join(" ")
}
