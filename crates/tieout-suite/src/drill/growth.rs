//! `growth`: a job's time and memory on more and more copies of its input.

use tieout::amounts::digits;
use tieout::yaml::Node;
use tieout::{GrowthRun, Result, StepReport, Verdict};
use tieout_jobs::Job;

use super::{Drilled, Trial};
use crate::bind::Binder;
use crate::steps::judged;
use crate::tree::{Fields, is_mapping};

const TIMES: [u64; 3] = [1, 3, 10];
/// Room for a sort, and for noise, above ten times.
const USUAL_LIMIT: f64 = 15.0;
/// A job that holds less may be over before it is seen, so it counts as holding this much.
const LEAST_MEMORY: u64 = 8_000_000;

/// How many times its time and its memory may be those of one copy, on ten.
pub struct Growth {
    time: f64,
    memory: Option<f64>,
}

impl Growth {
    pub fn bind(node: &Node, binder: &Binder) -> Result<Option<Self>> {
        if !is_mapping(node) {
            return Ok(tieout::switch(node.text("true, or limits such as {time: 15, memory: 2}")?)?
                .then_some(Self { time: USUAL_LIMIT, memory: None }));
        }
        let fields = Fields::of(node, &["time", "memory"])?;
        let limit = |name| fields.read(name, |node| binder.number(node));
        Ok(Some(Self { time: limit("time")?.unwrap_or(USUAL_LIMIT), memory: limit("memory")? }))
    }

    pub fn drill(&self, trial: &Trial) -> Drilled<StepReport> {
        let (input, job) = (trial.input()?.read(trial.run)?, Job { watches_memory: true, ..trial.drill.job.clone() });
        let mut runs = Vec::new();
        for times in TIMES {
            trial.prepare(Some(&|| input.repeat(times)))?;
            let (outcome, mut run) = (trial.job(&job)?, GrowthRun::default());
            (run.times, run.rows) = (times, times * input.rows());
            (run.seconds, run.peak_memory) = (outcome.elapsed.as_secs_f64(), outcome.peak_memory);
            runs.push(run);
        }
        let (first, last) = (&runs[0], &runs[TIMES.len() - 1]);
        let memory = last.peak_memory.map(|last| last as f64 / first.peak_memory.unwrap_or(0).max(LEAST_MEMORY) as f64);
        let grown = [
            ("time", Some(last.seconds / first.seconds), self.time),
            ("memory", memory, self.memory.unwrap_or(USUAL_LIMIT)),
        ];
        let excess = grown.iter().filter_map(|&(what, grown, limit)| {
            let grown = grown.filter(|&grown| grown > limit)?;
            Some(format!("10 times the input takes {} times the {what}, over {}", digits(grown), digits(limit)))
        });
        let mut report = judged(excess.collect());
        if self.memory.is_some() && memory.is_none() {
            report.verdict = report.verdict.max(Some(Verdict::Warn));
            report.remarks.push("the job ended before its memory could be measured".to_owned());
        }
        if last.seconds < 2.0 * first.seconds {
            report
                .remarks
                .push("starting takes most of the job's time; more input would show how that grows".to_owned());
        }
        report.metrics.extend(grown.iter().filter_map(|(what, grown, _)| Some((format!("{what}_growth"), (*grown)?))));
        report.growth = runs;
        Ok(report)
    }
}
