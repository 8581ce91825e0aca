//! Running one test, step by step.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use tieout::dataset::Context;
use tieout::dataset::storage::lock;
use tieout::{Error, Findings, Result, Session, Settings, StepReport, TestReport, Verdict, amounts, metric, names};

use super::{Runner, make};
use crate::bind::{Sources, Test};
use crate::steps::{Reach, Run, Step, stopped, without_values};

/// A job's time may exceed the usual by this many seconds beside its share, since a start takes what it takes.
const JITTER: f64 = 0.05;

/// A test in progress.
pub struct Running<'a> {
    test: &'a Test,
    runner: &'a Runner<'a>,
    session: Session,
    run: Run<'a>,
    started: Instant,
    steps: Vec<StepReport>,
}

/// The report of a test that was never started.
pub fn not_run(test: &Test, why: &str) -> TestReport {
    let mut report = test.about.clone();
    report.not_run = Some(why.to_owned());
    report.steps = test.steps.iter().map(|step| step.about.clone()).collect();
    report
}

impl<'a> Running<'a> {
    /// Runs a test that is one of `jobs` at once, from its setup to its teardown.
    pub fn whole(test: &'a Test, runner: &'a Runner, jobs: usize) -> TestReport {
        if let Err(error) = test.session.context.check() {
            return not_run(test, &error.detail().message);
        }
        let mut running = Self::start(test, runner, jobs);
        running.tear_down();
        let report = running.take_report(&test.about.name);
        if runner.request.scratch.is_none() {
            _ = std::fs::remove_dir_all(&test.scratch);
        }
        report
    }

    /// Runs all but its teardown. After a failure, steps that only look still run, up to the next that acts.
    pub fn start(test: &'a Test, runner: &'a Runner, jobs: usize) -> Self {
        let mut session = test.session.clone();
        session.context.memory_limit /= jobs;
        let (sources, mask) = (Sources::default(), &runner.mask);
        let run = Run { session: session.clone(), sources, mask, last_job: None, leftovers: vec![], services: vec![] };
        let mut running = Self { test, runner, session, run, started: Instant::now(), steps: Vec::new() };
        let (mut has_failed, mut is_stopped) = (false, false);
        for step in &test.steps {
            is_stopped |= has_failed && step.action.reach() > Reach::Nothing;
            if is_stopped {
                running.steps.push(step.about.clone());
            } else if running.step(step) > Verdict::Warn {
                (has_failed, is_stopped) = (true, step.is_needed);
            }
        }
        running
    }

    /// Runs every step of its teardown, even in a run that was cancelled, and ends all that it has started.
    pub fn tear_down(&mut self) {
        if self.session.context.check().is_err() {
            let (mut settings, context) = (Settings::default(), &self.session.context);
            (settings.threads, settings.memory_limit) = (Some(context.threads), Some(context.memory_limit as u64));
            self.session.context = Context::new(&settings);
        }
        self.test.teardown.iter().for_each(|step| _ = self.step(step));
        (self.run.last_job, self.run.leftovers) = (None, Vec::new());
        while let Some(service) = self.run.services.pop() {
            let ended = service.stop().map(|report| self.discreet(report));
            self.steps.extend(ended);
        }
    }

    /// The report of the steps since the last one.
    pub fn take_report(&mut self, name: &str) -> TestReport {
        let mut report = self.test.about.clone();
        (report.name, report.steps) = (name.to_owned(), std::mem::take(&mut self.steps));
        report.seconds = std::mem::replace(&mut self.started, Instant::now()).elapsed().as_secs_f64();
        report.verdict = report.steps.iter().filter_map(|step| step.verdict).fold(Verdict::Pass, Verdict::max);
        let mut failed = report.steps.iter().filter(|step| step.verdict > Some(Verdict::Warn));
        report.first_failed_stage = failed.find_map(|step| step.stage.clone());
        report.scratch = self.runner.request.scratch.as_ref().map(|_| self.test.scratch.display().to_string());
        report
    }

    fn step(&mut self, step: &Step) -> Verdict {
        (self.run.session, self.run.sources) = (step.sources.given_to(&self.session), step.sources.clone());
        let started = Instant::now();
        let work = AssertUnwindSafe(|| {
            make(&self.test.scratch)?;
            if let Some(path) = step.sources.shadowed.iter().find(|path| path.exists()) {
                let error =
                    Error::new(format!("{} is both in the scratch folder and beside the suite", path.display()));
                return Err(error.help("start it with $SCRATCH/ or $SUITE_DIR/"));
            }
            step.action.run(&mut self.run)
        });
        let parts = catch_unwind(work).unwrap_or_else(|_| Err(Error::internal("a panic")));
        let mut parts = parts.unwrap_or_else(|error| vec![stopped(&error)]);
        let elapsed = started.elapsed().as_secs_f64() / parts.len() as f64;
        self.run.seek_mask();
        if step.expects_failure {
            parts = vec![inverted(parts)];
        }
        let first = self.steps.len();
        for mut part in parts {
            let about = step.about.clone();
            let name = if part.name.is_empty() { about.name } else { format!("{}: {}", about.name, part.name) };
            // History knows a step by its name.
            let mut numbered =
                (1..).map(|number| if number == 1 { name.clone() } else { format!("{name} ({number})") });
            part.name =
                numbered.find(|name| self.steps.iter().all(|earlier| earlier.name != *name)).unwrap_or_default();
            (part.step, part.keyword, part.line, part.stage) = (about.step, about.keyword, about.line, about.stage);
            part.seconds = if part.seconds > 0.0 { part.seconds } else { elapsed };
            part.remarks.extend(step.sources.remarks());
            let part = self.discreet(part);
            self.steps.push(part);
        }
        for (name, share) in &step.usual {
            if let Err(error) = self.hold_to_usual(first, name, *share) {
                let mut report = stopped(&error);
                (report.name, report.step, report.line) =
                    (format!("{}: usual", step.about.name), step.about.step.clone(), step.about.line);
                self.steps.push(report);
            }
        }
        self.steps[first..].iter().filter_map(|part| part.verdict).fold(Verdict::Pass, Verdict::max)
    }

    /// Judges the metric `name` in each part from `first` on that has it.
    fn hold_to_usual(&mut self, first: usize, name: &str, share: f64) -> Result<()> {
        let value = |part: &StepReport| {
            if name == metric::SECONDS { Some(part.seconds) } else { part.metrics.get(name).copied() }
        };
        let parts = &mut self.steps[first..];
        let is_masked = |part: &StepReport| match &part.findings {
            Some(Findings::Sql(sql)) => {
                let mut cells = sql.columns.iter().zip(sql.rows.iter().flatten());
                cells.any(|(column, cell)| column == name && cell.as_deref() == Some(tieout::MASKED))
            }
            _ => false,
        };
        if parts.iter().any(|part| value(part).is_none() && is_masked(part)) {
            let error = format!("the mask hides `{name}`, so it cannot be kept in the history and held to the usual");
            return Err(Error::new(error).help("measure it in a query that names no masked column, or mask less"));
        }
        if parts.iter().all(|part| value(part).is_none() && part.verdict <= Some(Verdict::Warn)) {
            let known = parts.iter().flat_map(|part| part.metrics.keys()).map(String::as_str).chain([metric::SECONDS]);
            return Err(Error::new(format!("this step has not measured `{name}`")).help(names::suggest(name, known)));
        }
        for (value, part) in parts
            .iter_mut()
            .filter(|part| part.verdict <= Some(Verdict::Warn))
            .filter_map(|part| Some((value(part)?, part)))
        {
            let history = self.runner.history.as_ref().map(lock);
            let usual = history.map(|history| history.usual(&self.test.about, part, name)).transpose()?.flatten();
            let Some(usual) = usual.filter(|_| !self.runner.request.accept) else {
                let (verdict, why) = match self.runner.request.accept {
                    true => (Verdict::Pass, "is taken as usual from now on"),
                    false => (Verdict::Warn, "has no history to be compared with"),
                };
                part.verdict = part.verdict.max(Some(verdict));
                part.remarks.push(format!("`{name}` {why}"));
                continue;
            };
            let excess = match name {
                metric::SECONDS => value - usual.value - JITTER,
                metric::PEAK_MEMORY => value - usual.value,
                _ => (value - usual.value).abs(),
            };
            if excess > usual.value.abs() * share {
                let ([now, before], runs) = (
                    [value, usual.value].map(|own| amounts::metric(name, own)),
                    tieout::words::counted(usual.runs, "run"),
                );
                let share = amounts::digits(share * 100.0);
                part.reasons.push(format!("`{name}` is {now}, over {share}% from the usual {before} of the last {runs}; --accept takes it as usual"));
                part.verdict = part.verdict.max(Some(Verdict::Fail));
            }
        }
        Ok(())
    }

    /// `report` without what a mask hides, and without the path of a scratch folder that will be gone.
    fn discreet(&self, mut report: StepReport) -> StepReport {
        if !self.runner.mask.names.is_empty() {
            report.printed.clear();
            for text in report.remarks.iter_mut().chain([&mut report.name]).filter(|text| self.run.is_secret(text)) {
                tieout::MASKED.clone_into(text);
            }
            if let Some(Findings::Error { error }) = &mut report.findings {
                error.quote = None;
                if self.run.sources.all.iter().any(|source| self.run.derives_secrets(&source.0)) {
                    *error = without_values(&Error::new("")).detail().clone();
                }
            }
            for secret in self.test.secrets(&self.runner.mask.names) {
                report.reasons.iter_mut().for_each(|text| *text = text.replace(secret, tieout::MASKED));
            }
        }
        if self.runner.request.scratch.is_some() {
            return report;
        }
        let escaped = serde_json::Value::from(self.test.scratch.join("").to_string_lossy()).to_string();
        let (folder, json) = (escaped.trim_matches('"'), serde_json::to_string(&report).unwrap_or_default());
        let short = if self.test.about.feature.is_some() { "" } else { "$SCRATCH/" };
        let shortened =
            json.contains(folder).then(|| serde_json::from_str::<StepReport>(&json.replace(folder, short)).ok());
        let kind = |report: &StepReport| report.findings.as_ref().map(std::mem::discriminant);
        shortened.flatten().filter(|shortened| kind(shortened) == kind(&report)).unwrap_or(report)
    }
}

/// The report of a step that was to fail.
fn inverted(mut parts: Vec<StepReport>) -> StepReport {
    parts.sort_by_key(|part| part.verdict);
    let worst = parts.pop().unwrap_or_default();
    match worst.verdict {
        Some(Verdict::Fail) => {
            let mut report = crate::steps::judged(Vec::new());
            (report.remarks, report.metrics) = (vec!["it failed, as expected".to_owned()], worst.metrics);
            report
        }
        Some(Verdict::Error) => worst,
        _ => crate::steps::judged(vec!["it passed, and was expected to fail".to_owned()]),
    }
}
