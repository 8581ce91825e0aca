//! `kill` and `fault`: something goes wrong in mid-run, and the job is started again.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use tieout::yaml::Node;
use tieout::{Error, Result, StepReport};
use tieout_jobs::{Ending, Job, Process};

use super::{Drilled, Trial, succeeded};
use crate::bind::Binder;
use crate::steps::has_printed;
use crate::steps::job::launch;
use crate::tree::{At, Fields, is_mapping};

pub struct Failure {
    /// The user's own command, in place of a kill.
    command: Option<Job>,
    moments: Vec<Moment>,
}

enum Moment {
    /// As soon as a file of the output has grown or changed.
    Writing,
    /// At half the time of the undisturbed run.
    Halfway,
    After(Duration),
    Prints(String),
}

impl Failure {
    pub fn bind(name: &str, node: &Node, drill: Fields, binder: &Binder) -> Result<Option<Self>> {
        let is_fault = name == "fault";
        let whole = match (is_mapping(node), is_fault) {
            (true, _) => node.clone(),
            (false, true) => At(node.line).fields([("command", node.clone())]),
            (false, false) if drill.is_on(name)? => At(node.line).fields([]),
            (false, false) => return Ok(None),
        };
        let fields = Fields::of(&whole, &["command", "after", "prints"][usize::from(!is_fault)..])?;
        let mut binder = binder.clone();
        binder.variables.set("JOB_PID", "");
        let command = is_fault.then(|| launch(fields.need("command")?, drill, &binder)).transpose()?;
        let after = fields.read("after", |node| binder.duration(node).map(Moment::After))?;
        let prints = fields.read("prints", |node| binder.text(node, "a text").map(Moment::Prints))?;
        let given = Vec::from_iter(after.into_iter().chain(prints));
        Ok(Some(Self {
            command,
            moments: if given.is_empty() { vec![Moment::Writing, Moment::Halfway] } else { given },
        }))
    }

    pub fn drill(&self, trial: &mut Trial) {
        let (before, what) = (trial.parts.len(), if self.command.is_some() { "fault" } else { "killed" });
        for moment in &self.moments {
            let when = match moment {
                Moment::Writing => "while writing".to_owned(),
                Moment::Halfway => "halfway".to_owned(),
                Moment::After(time) => format!("after {}", tieout::amounts::seconds(time.as_secs_f64())),
                Moment::Prints(text) => format!("at \"{text}\""),
            };
            trial.part(&format!("{what} {when}"), |trial| self.strike(moment, trial));
        }
        let is_alone = trial.parts.len() == before + 1;
        let is_missed = |part: &StepReport| !part.name.ends_with("while writing");
        if let ([Moment::Writing, _], [.., last]) = (&self.moments[..], &mut trial.parts[before..])
            && is_alone
            && is_missed(last)
        {
            last.verdict = last.verdict.max(Some(tieout::Verdict::Warn));
            last.remarks.push("the job was not seen writing; choose that moment with `after` or `prints`".to_owned());
        }
        if trial.parts.len() == before {
            let error = Error::new("the job had ended before anything could be done to it");
            trial.part(what, |_| {
                Err(error.help("give it more input, or name an earlier moment with `after` or `prints`").into())
            });
        }
    }

    /// The diff after the failure, unless the job ended before its `moment`.
    fn strike(&self, moment: &Moment, trial: &Trial) -> Drilled<Option<StepReport>> {
        let (drill, context) = (trial.drill, trial.run.context());
        trial.prepare(None)?;
        let before = written(trial);
        let is_due = |process: &Process| match moment {
            _ if drill.within.is_some_and(|limit| process.elapsed() > limit) => Ok(true),
            Moment::Writing => Ok(written(trial) != before),
            Moment::Halfway => Ok(process.elapsed() >= trial.elapsed / 2),
            Moment::After(time) => Ok(process.elapsed() >= *time),
            Moment::Prints(text) => has_printed(process, text),
        };
        let mut process = drill.job.start()?;
        if !process.run_until(context, is_due)? {
            return succeeded(process.finish(drill.within, context)?).map(|_| None);
        }
        // What the fault starts, such as a new worker, stays for as long as the job needs it.
        let mut fault = None;
        match self.command.clone() {
            Some(mut command) => {
                command.environment.push(("JOB_PID".to_owned(), process.id().to_string()));
                fault = Some(trial.job(&command)?);
            }
            None => process.kill(),
        }
        let outcome = process.finish(drill.within, context)?;
        let has_survived = outcome.ending == Ending::Exit(0);
        match outcome.ending {
            Ending::TimeLimit(_) => return succeeded(outcome).map(|_| None),
            _ if has_survived && fault.is_none() => return Ok(None),
            _ if has_survived => {}
            _ => {
                drop(outcome);
                trial.job(&drill.job)?;
            }
        }
        let mut report = trial.against_undisturbed(&trial.outputs(if has_survived {
            "after the fault"
        } else {
            "after a restart"
        })?)?;
        report.remarks.extend(
            fault.map(|_| format!("the job {}", if has_survived { "went on" } else { "failed, and was run again" })),
        );
        Ok(Some(report))
    }
}

/// The size and the time of each file that holds anything, in the output folder or at an output.
fn written(trial: &Trial) -> Vec<(u64, Option<SystemTime>)> {
    let outputs = trial.drill.outputs.iter().filter_map(|output| output.1.split('#').next()).map(PathBuf::from);
    let files = outputs.chain([trial.drill.folder.join("out")]).flat_map(walkdir::WalkDir::new);
    let files = files.filter_map(|entry| entry.ok()?.metadata().ok()).filter(|file| file.is_file() && file.len() > 0);
    files.map(|file| (file.len(), file.modified().ok())).collect()
}
