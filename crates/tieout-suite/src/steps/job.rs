//! `run`: the user's own program, and what is expected of it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tieout::amounts::{bytes, seconds};
use tieout::dataset::{ScanRequest, for_each_batch};
use tieout::words::count;
use tieout::yaml::{Node, Shape};
use tieout::{Error, Result, StepReport, Verdict, metric};
use tieout_jobs::{Ending, Job, Outcome};

use super::expected::Expected;
use super::{Action, Reach, Run, judged};
use crate::bind::Binder;
use crate::tree::{At, Fields, is_mapping, items};

/// The fields that say how a program is started.
pub const LAUNCH: [&str; 2] = ["folder", "env"];
const OUTCOME: [&str; 3] = ["exit", "stdout", "stderr"];
/// What a shell gives for a program that it cannot execute, or cannot find.
const NOT_RUN: [i32; 2] = [126, 127];

/// The program that `command` gives, started as `fields` say. Text goes to the shell, and a list does not.
pub fn launch(command: &Node, fields: Fields, binder: &Binder) -> Result<Job> {
    let words = match &command.shape {
        Shape::Scalar(text) if !text.trim().is_empty() => {
            let script = binder.variables.shell(text).map_err(|error| tieout::yaml::at_least(command.line, error))?;
            vec!["sh".into(), "-ec".into(), script]
        }
        Shape::List(words) if !words.is_empty() => binder.texts(command)?,
        _ => return Err(command.is_not("a command, as text for the shell or as a list of words")),
    };
    binder.say(&words.join(" "));
    let mut environment = binder.variables.environment();
    for own in fields.under("env", "names, each with its value")? {
        environment.push((own.name.clone(), binder.text(&own.value, "one value")?));
    }
    let folder = fields.read("folder", |node| binder.path(node))?.unwrap_or_else(|| binder.folder.clone());
    Ok(Job { words, folder, environment, ..Job::default() })
}

/// Which exit statuses pass.
#[derive(Clone)]
enum Exit {
    OneOf(Vec<i32>),
    NonZero,
    Any,
}

/// What is expected of a job that has ended.
pub struct Expectations {
    exit: Exit,
    stdout: Expected,
    stderr: Expected,
    max_time: Option<Duration>,
    max_memory: Option<u64>,
}

impl Default for Expectations {
    /// Only that it succeeds.
    fn default() -> Self {
        let (stdout, stderr) = Default::default();
        Self { exit: Exit::OneOf(vec![0]), stdout, stderr, max_time: None, max_memory: None }
    }
}

impl Expectations {
    fn bind(fields: Fields, usual_exit: Exit, binder: &Binder) -> Result<Self> {
        let status = |node: &Node| binder.amount(node, "an exit status, `nonzero` or `any`", |text| text.parse().ok());
        let exit = fields.read("exit", |node| match binder.text(node, "").as_deref() {
            Ok("nonzero") => Ok(Exit::NonZero),
            Ok("any") => Ok(Exit::Any),
            _ => items(node).iter().map(status).collect::<Result<_>>().map(Exit::OneOf),
        })?;
        let text = |name| fields.read(name, |node| Expected::bind(node, binder)).map(Option::unwrap_or_default);
        Ok(Self {
            exit: exit.unwrap_or(usual_exit),
            stdout: text("stdout")?,
            stderr: text("stderr")?,
            max_time: fields.read("max-time", |node| binder.duration(node))?,
            max_memory: fields.read("max-memory", |node| binder.bytes(node))?,
        })
    }

    /// The report of a job that ended so.
    pub fn judge(&self, outcome: &Outcome) -> Result<StepReport> {
        let mut verdict = Verdict::Pass;
        let mut reasons = Vec::from_iter(match (outcome.ending, &self.exit) {
            (Ending::TimeLimit(limit), _) => {
                Some(format!("the job was ended at its limit of {}", seconds(limit.as_secs_f64())))
            }
            (Ending::Exit(status), Exit::OneOf(all)) if all.contains(&status) => None,
            (Ending::Exit(status), _) if NOT_RUN.contains(&status) => {
                verdict = Verdict::Error;
                Some(format!("a program was not found, or may not be executed (exit status {status})"))
            }
            (Ending::Exit(0), Exit::NonZero) => Some("the job succeeded, and was to fail".to_owned()),
            (Ending::Exit(status), Exit::OneOf(all)) => {
                let wanted = all.iter().map(i32::to_string).collect::<Vec<_>>().join(" or ");
                Some(format!("the job ended with exit status {status}, not {wanted}"))
            }
            (Ending::Signal(signal), Exit::OneOf(_)) => Some(format!("the job was ended by signal {signal}")),
            _ => None,
        });
        reasons.extend(self.stdout.reasons("its standard output", &outcome.stdout)?);
        reasons.extend(self.stderr.reasons("its standard error", &outcome.stderr)?);
        let elapsed = outcome.elapsed.as_secs_f64();
        let slow = self.max_time.filter(|most| outcome.elapsed > *most);
        reasons.extend(slow.map(|most| format!("it took {}, over {}", seconds(elapsed), seconds(most.as_secs_f64()))));
        let large = self.max_memory.zip(outcome.peak_memory).filter(|(most, peak)| peak > most);
        reasons.extend(large.map(|(most, peak)| format!("it held {} of memory, over {}", bytes(peak), bytes(most))));

        let mut report = judged(reasons);
        if self.max_memory.is_some() && outcome.peak_memory.is_none() {
            verdict = verdict.max(Verdict::Warn);
            report.remarks.push("the job ended before its memory could be measured".to_owned());
        }
        (report.verdict, report.seconds) = (report.verdict.max(Some(verdict)), elapsed);
        report.metrics.extend(outcome.peak_memory.map(|peak| (metric::PEAK_MEMORY.to_owned(), peak as f64)));
        if !report.reasons.is_empty() {
            report.printed = [outcome.stdout.tail(), outcome.stderr.tail()].concat();
        }
        Ok(report)
    }
}

struct RunJob {
    job: Job,
    within: Option<Duration>,
    expectations: Expectations,
    /// The locations of what it reads.
    input: Vec<String>,
    min_rate: Option<f64>,
}

pub fn bind(node: &Node, binder: &Binder) -> Result<Box<dyn Action>> {
    let whole = if is_mapping(node) { node.clone() } else { At(node.line).fields([("command", node.clone())]) };
    let own = ["command", "within", "stdin", "out", "input", "max-time", "max-memory", "min-rate"];
    let fields = Fields::of(&whole, &[&own[..], &LAUNCH, &OUTCOME].concat())?;
    let expectations = Expectations::bind(fields, Exit::OneOf(vec![0]), binder)?;
    let job = Job {
        stdin: fields.read("stdin", |node| binder.path(node))?,
        stdout: fields.read("out", |node| binder.path(node))?,
        watches_memory: expectations.max_memory.is_some(),
        ..launch(fields.need("command")?, fields, binder)?
    };
    if let Some(out) = &job.stdout {
        fields.needed("out", |_| binder.may_change(&out.to_string_lossy()))?;
    }
    let input = fields.get("input").map_or(&[][..], items).iter().map(|node| binder.dataset(node, "the input rows"));
    let input = input.collect::<Result<Vec<_>>>()?;
    let min_rate = fields.read("min-rate", |node| match input.is_empty() {
        true => Err(Error::new("`min-rate` needs an `input`, whose rows it counts")),
        false => binder.number(node),
    })?;
    Ok(Box::new(RunJob {
        job,
        within: fields.read("within", |node| binder.duration(node))?,
        expectations,
        input,
        min_rate,
    }))
}

impl Action for RunJob {
    fn run(&self, run: &mut Run) -> Result<Vec<StepReport>> {
        // The job may move its input away.
        let sizes = self.input.iter().map(|location| size_of(location, run)).collect::<Result<Vec<_>>>()?;
        let outcome = self.job.run(self.within, run.context())?;
        let mut report = self.expectations.judge(&outcome)?;
        run.leftovers.extend(run.last_job.replace(outcome).map(|earlier| earlier.group));
        if !sizes.is_empty() {
            let (rows, files) =
                (sizes.iter().map(|size| size.0).sum::<u64>(), sizes.iter().map(|size| size.1).sum::<Option<u64>>());
            report.metrics.insert(metric::INPUT_ROWS.to_owned(), rows as f64);
            report.metrics.extend(files.map(|files| (metric::INPUT_BYTES.to_owned(), files as f64)));
            let rate = rows as f64 / report.seconds;
            if let Some(least) = self.min_rate.filter(|&least| rate < least) {
                report.reasons.push(format!(
                    "it did {} rows a second, under {}",
                    count(rate as u64),
                    count(least as u64)
                ));
                report.verdict = report.verdict.max(Some(Verdict::Fail));
            }
        }
        Ok(vec![report])
    }

    fn reach(&self) -> Reach {
        if self.min_rate.is_some() || self.expectations.max_time.is_some() { Reach::Others } else { Reach::Test }
    }
}

/// The rows of a dataset, and its bytes if it is files.
fn size_of(location: &str, run: &Run) -> Result<(u64, Option<u64>)> {
    let (dataset, rows) = (run.open(location)?, AtomicU64::new(0));
    let request = ScanRequest::new((0..dataset.schema().fields().len()).take(1), run.context());
    for_each_batch(
        vec![(&*dataset, request)],
        || (),
        |(), _, batch| {
            rows.fetch_add((batch.len() - batch.blank.len()) as u64, Relaxed);
            Ok(())
        },
    )?;
    let files = match run.sources.get(location) {
        Some(crate::bind::Source::Located { location, filter: None, .. }) => Some(location.as_str()),
        other => other.is_none().then_some(location),
    };
    let files = files
        .map(|location| run.session.resolve(location))
        .transpose()?
        .filter(|location| !tieout_connect::handles(location));
    let listing = files.and_then(|location| tieout_lake::list(&location, run.context()).ok());
    Ok((rows.into_inner(), listing.map(|listing| listing.files.iter().map(|file| file.size).sum())))
}

/// `outcome`: more that is expected of the last `run`.
pub fn bind_outcome(node: &Node, binder: &Binder) -> Result<Box<dyn Action>> {
    let fields = Fields::of(node, &OUTCOME)?;
    if fields.entries.is_empty() {
        return Err(Error::new("`outcome` expects nothing").help("give it `exit`, `stdout` or `stderr`"));
    }
    Ok(Box::new(Expectations::bind(fields, Exit::Any, binder)?))
}

impl Action for Expectations {
    fn run(&self, run: &mut Run) -> Result<Vec<StepReport>> {
        let mut report =
            self.judge(run.last_job.as_ref().ok_or_else(|| Error::new("no job has been run in this test"))?)?;
        (report.seconds, report.metrics) = Default::default();
        Ok(vec![report])
    }

    fn reach(&self) -> Reach {
        Reach::Nothing
    }
}
