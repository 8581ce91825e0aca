//! Drills: a job is run again under some disturbance, and its output tied out with that of an undisturbed run.

mod failure;
mod growth;
mod input;
mod numeric;
mod table;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tieout::dataset::Dataset;
use tieout::yaml::Node;
use tieout::{DiffRequest, Error, Kept, Result, Sides, StepReport, Verdict};
use tieout_jobs::{Job, Outcome};

use self::failure::Failure;
use self::growth::Growth;
use self::input::{Input, Rewritten};
pub use self::input::{read_files, write_file};
use self::numeric::Numeric;
use crate::bind::{Binder, Source};
use crate::steps::job::{Expectations, LAUNCH, launch};
use crate::steps::{Action, Reach, Run, part};
use crate::tree::{Fields, items};

const OWN: [&str; 7] = ["job", "input", "output", "reset", "within", "lines", "unique"];
const DRILLS: [&str; 8] = ["workers", "shuffle", "split", "twice", "kill", "fault", "numeric", "growth"];

struct Drill {
    job: Job,
    within: Option<Duration>,
    /// Puts back whatever the job changes outside its output folder.
    reset: Option<Job>,
    /// Holds `in` and `out`, which are made anew for each run.
    folder: PathBuf,
    input: Option<Input>,
    /// Each output's location, as it is written and as it is opened.
    outputs: Vec<(String, String)>,
    comparison: DiffRequest,
    /// The job with so many workers.
    workers: Option<(usize, Job)>,
    shuffles: bool,
    split: Option<usize>,
    runs_twice: bool,
    failures: Vec<Failure>,
    numeric: Option<Numeric>,
    growth: Option<Growth>,
}

pub fn bind(node: &Node, outer: &Binder) -> Result<Box<dyn Action>> {
    let fields = Fields::any(node, &OWN)?;
    let comparison = outer.comparison(fields, &[&OWN[..], &DRILLS, &LAUNCH].concat())?;
    let (mut binder, folder) = (outer.clone(), outer.scratch.join(format!("drill-{}", node.line)));
    let input = fields.read("input", |node| Input::bind(node, fields, &folder.join("in"), outer))?;
    binder.sources = outer.sources.clone();
    input.iter().try_for_each(|input| binder.variables.set_path("INPUT", &input.path()))?;
    binder.variables.set_path("OUTPUT", &folder.join("out"))?;
    let with_workers = |workers: usize| {
        let mut binder = binder.clone();
        binder.variables.set("WORKERS", &workers.to_string());
        launch(fields.need("job")?, fields, &binder)
    };
    let job = with_workers(1)?;

    // A job that does not take what a drill disturbs would pass it unharmed.
    let said = format!("{:?} {:?}", fields.get("job"), fields.get("env"));
    let taking = |variable: &str, drill: &str| match said.contains(&format!("${variable}"))
        || said.contains(&format!("${{{variable}}}"))
    {
        true => Ok(()),
        false => Err(Error::new(format!("`{drill}` needs a job that is given ${{{variable}}}"))
            .help("put it in `job` or in `env`")),
    };
    for drill in ["shuffle", "split", "numeric", "growth"] {
        fields.read(drill, |_| fields.need("input").and_then(|_| taking("INPUT", drill)))?;
    }

    let written: Vec<&Node> = fields.get("output").map_or(&[][..], items).iter().collect();
    let output = |node: &&Node| {
        Ok((node.text("").unwrap_or("the output").replace("${OUTPUT}/", ""), binder.dataset(node, "the output")?))
    };
    let mut outputs = written.iter().map(output).collect::<Result<Vec<_>>>()?;
    if outputs.is_empty() {
        outputs.push(("the output".to_owned(), binder.location_of("${OUTPUT}")?));
    }
    let reset = fields.read("reset", |node| launch(node, fields, &binder))?;
    let own = binder.variables.value("OUTPUT")?;
    if reset.is_none() && !outputs.iter().all(|output| is_under(&output.1, &own, &binder)) {
        let help = "have the job write under ${OUTPUT}, or give a `reset` command that removes its output";
        return Err(Error::new("one run's output would still be there for the next").help(help));
    }
    outer.sources.replace(binder.sources.borrow().clone());

    let failures =
        ["kill", "fault"].into_iter().map(|name| fields.read(name, |node| Failure::bind(name, node, fields, &binder)));
    let drill = Drill {
        within: fields.read("within", |node| binder.duration(node))?,
        workers: fields.read("workers", |node| {
            let workers = taking("WORKERS", "workers").and_then(|()| binder.several(node))?;
            Ok((workers, with_workers(workers)?))
        })?,
        shuffles: fields.is_on("shuffle")?,
        split: fields.read("split", |node| match input.as_ref().is_some_and(Input::is_folder) {
            true => binder.several(node),
            false => Err(Error::new("one file cannot be split").help("give a folder or a glob as `input`")),
        })?,
        runs_twice: fields.is_on("twice")?,
        failures: failures.collect::<Result<Vec<_>>>()?.into_iter().flatten().flatten().collect(),
        numeric: fields.read("numeric", |node| Numeric::bind(node, &binder))?,
        growth: fields.read("growth", |node| Growth::bind(node, &binder))?.flatten(),
        job,
        reset,
        folder,
        input,
        outputs,
        comparison,
    };
    let Drill { workers, shuffles, split, runs_twice, failures, numeric, growth, .. } = &drill;
    match [
        workers.is_some(),
        *shuffles,
        split.is_some(),
        *runs_twice,
        !failures.is_empty(),
        numeric.is_some(),
        growth.is_some(),
    ]
    .contains(&true)
    {
        true => Ok(Box::new(drill)),
        false => Err(Error::new("no drill is asked for").help(format!("give one or more of {}", DRILLS.join(", ")))),
    }
}

/// Whether all that a dataset reads lies in `folder`.
fn is_under(location: &str, folder: &str, binder: &Binder) -> bool {
    let source = binder.sources.borrow().get(location).cloned();
    match source {
        Some(Source::Located { location, .. }) => is_under(&location, folder, binder),
        Some(Source::Query { tables, .. }) => tables.iter().all(|table| is_under(&table.1, folder, binder)),
        _ => location.trim_start_matches("sqlite:").starts_with(folder),
    }
}

/// A part of a drill stops at a job that fails, with its report, or at an error.
struct Stopped(Box<StepReport>);

impl From<Error> for Stopped {
    fn from(error: Error) -> Self {
        Self(crate::steps::stopped(&error).into())
    }
}

type Drilled<T> = Result<T, Stopped>;

/// What one run left in each output.
type Outputs = Vec<Arc<dyn Dataset>>;

/// A drill in progress.
struct Trial<'a> {
    drill: &'a Drill,
    run: &'a Run<'a>,
    /// The outputs of the undisturbed run, and how long it took.
    undisturbed: Outputs,
    elapsed: Duration,
    parts: Vec<StepReport>,
}

/// `outcome`, if it is that of a job that succeeded.
fn succeeded(outcome: Outcome) -> Drilled<Outcome> {
    let report = Expectations::default().judge(&outcome)?;
    if report.verdict > Some(Verdict::Warn) { Err(Stopped(report.into())) } else { Ok(outcome) }
}

impl<'a> Trial<'a> {
    fn input(&self) -> Result<&'a Input> {
        self.drill.input.as_ref().ok_or_else(|| Error::internal("a drill has no input"))
    }

    fn empty(&self, name: &str) -> Result<()> {
        let folder = self.drill.folder.join(name);
        let removed = if folder.exists() { std::fs::remove_dir_all(&folder) } else { Ok(()) };
        removed
            .and_then(|()| std::fs::create_dir_all(&folder))
            .map_err(|error| Error::new(format!("cannot empty {}: {error}", folder.display())))
    }

    /// Gives the job its input as it was.
    fn restore(&self) -> Result<()> {
        self.empty("in")?;
        self.drill.input.iter().try_for_each(|input| input.copy(self.run.context()))
    }

    /// Makes all ready for a run that knows nothing of earlier ones.
    fn prepare(&self, rewrite: Option<&dyn Fn() -> Result<()>>) -> Drilled<()> {
        self.empty("out")?;
        self.restore()?;
        rewrite.map_or(Ok(()), |rewrite| rewrite())?;
        let Some(reset) = &self.drill.reset else { return Ok(()) };
        self.job(reset)?;
        // The job could leave an old output as it is, which would then be compared with itself.
        for (undisturbed, (written, location)) in self.undisturbed.iter().zip(&self.drill.outputs) {
            let now = self.run.open(location).map(|target| Sides { source: undisturbed.clone(), target });
            if now
                .and_then(|sides| self.run.compare(&self.drill.comparison, sides))
                .is_ok_and(|diff| diff.verdict <= Some(Verdict::Warn))
            {
                return Err(Error::new(format!("`reset` has left {written} as it was"))
                    .help("have it remove the output")
                    .into());
            }
        }
        Ok(())
    }

    fn job(&self, job: &Job) -> Drilled<Outcome> {
        succeeded(job.run(self.drill.within, self.run.context())?)
    }

    /// A copy of each output as it is now.
    fn outputs(&self, called: &str) -> Drilled<Outputs> {
        let copy = |(written, location): &(String, String)| {
            let mut copy = Kept::copy_of(&*self.run.open(location)?, self.run.context())?;
            (copy.input.name, copy.input.format) = (format!("{written} {called}"), "query".to_owned());
            Ok::<Arc<dyn Dataset>, Error>(Arc::new(copy))
        };
        Ok(self.drill.outputs.iter().map(copy).collect::<Result<_>>()?)
    }

    /// The outputs of a fresh run on what `rewrite` makes of the input.
    fn rerun(&self, called: &str, rewrite: &dyn Fn() -> Result<()>) -> Drilled<Outputs> {
        self.prepare(Some(rewrite))?;
        self.job(&self.drill.job)?;
        self.outputs(called)
    }

    /// The diff of the first pair of outputs that differ, or else of the last.
    fn compare(&self, request: &DiffRequest, sides: Sides<&Outputs>) -> Drilled<StepReport> {
        let pairs = sides.source.iter().zip(sides.target);
        let reports = pairs.map(|(source, target)| self.run.compare(request, Sides { source, target }.map(Arc::clone)));
        let worst = reports.collect::<Result<Vec<_>>>()?.into_iter().rev().max_by_key(|report| report.verdict);
        Ok(worst.ok_or_else(|| Error::internal("a drill has no output"))?)
    }

    fn against_undisturbed(&self, outputs: &Outputs) -> Drilled<StepReport> {
        self.compare(&self.drill.comparison, Sides { source: &self.undisturbed, target: outputs })
    }

    /// Runs one part, which may turn out to have nothing to say.
    fn part(&mut self, name: &str, work: impl FnOnce(&Self) -> Drilled<Option<StepReport>>) {
        let started = Instant::now();
        if let Some(report) = work(self).unwrap_or_else(|Stopped(report)| Some(*report)) {
            let mut report = part(name, Ok(report));
            report.seconds = started.elapsed().as_secs_f64();
            self.parts.push(report);
        }
    }

    /// A part that gives the job the same rows, as `rewrite` arranges them.
    fn rearranged(&mut self, name: &str, rewrite: impl Fn(&Rewritten) -> Result<()>) {
        self.part(&format!("input {name}"), |trial| {
            let input = trial.input()?.read(trial.run)?;
            let outputs = trial.rerun(&format!("with the input {name}"), &|| rewrite(&input))?;
            let mut report = trial.against_undisturbed(&outputs)?;
            report.remarks.extend(input.remark().filter(|_| report.verdict > Some(Verdict::Warn)));
            Ok(Some(report))
        });
    }
}

impl Action for Drill {
    fn run(&self, run: &mut Run) -> Result<Vec<StepReport>> {
        let mut trial = Trial { drill: self, run, undisturbed: Vec::new(), elapsed: Duration::ZERO, parts: Vec::new() };
        let first = trial
            .prepare(None)
            .and_then(|()| Ok((trial.job(&self.job)?.elapsed, trial.outputs("of an undisturbed run")?)));
        (trial.elapsed, trial.undisturbed) = match first {
            Ok(first) => first,
            Err(Stopped(mut report)) => {
                // No drill has been run, so none has failed.
                report.verdict = Some(Verdict::Error);
                return Ok(vec![part("undisturbed", Ok(*report))]);
            }
        };
        if self.runs_twice {
            trial.part("run twice", |trial| {
                trial.restore()?;
                trial.job(&self.job)?;
                trial.against_undisturbed(&trial.outputs("after a second run")?).map(Some)
            });
        }
        if let Some((workers, job)) = &self.workers {
            trial.part(&format!("{workers} workers"), |trial| {
                trial.prepare(None).and_then(|()| trial.job(job))?;
                trial.against_undisturbed(&trial.outputs(&format!("with {workers} workers"))?).map(Some)
            });
        }
        if self.shuffles {
            trial.rearranged("reversed", |input| input.reorder(std::cmp::Reverse));
            trial.rearranged("shuffled", |input| input.reorder(|row| tieout::dataset::sample::lot(row.into())));
        }
        if let Some(parts) = self.split {
            trial.rearranged(&format!("split in {parts}"), |input| input.split(parts));
        }
        self.failures.iter().for_each(|failure| failure.drill(&mut trial));
        self.numeric.iter().for_each(|numeric| numeric.drill(&mut trial));
        self.growth.iter().for_each(|growth| trial.part("growth", |trial| growth.drill(trial).map(Some)));
        Ok(trial.parts)
    }

    fn reach(&self) -> Reach {
        if self.growth.is_some() || self.reset.is_some() { Reach::Others } else { Reach::Test }
    }
}
