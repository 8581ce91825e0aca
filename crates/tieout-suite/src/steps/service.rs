//! Programs that run in the background for as long as a suite or a test does.

use std::net::TcpStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use tieout::amounts::seconds;
use tieout::dataset::Context;
use tieout::yaml::Entry;
use tieout::{Error, Result, StepReport};
use tieout_jobs::{Ending, Job, Process};

use super::job::{LAUNCH, launch};
use super::{Action, Reach, Run, stopped};
use crate::bind::Binder;
use crate::tree::Fields;

const PATIENCE: Duration = Duration::from_secs(60);
const BETWEEN_TRIES: Duration = Duration::from_millis(50);

/// A service that has been started. Dropping it ends it.
pub struct Service {
    name: String,
    line: u64,
    process: Process,
}

impl Service {
    /// Ends it. There is a report only if it had ended by itself.
    pub fn stop(mut self) -> Option<StepReport> {
        self.process.has_ended(Duration::ZERO).unwrap_or(true).then(|| {
            let mut report = self.setback("ended while it was still needed");
            (report.name, report.step, report.line) = (format!("stop {}", self.name), "service".to_owned(), self.line);
            report
        })
    }

    fn setback(&self, what: &str) -> StepReport {
        let help = "its command must stay in the foreground for as long as it serves";
        let mut report = stopped(&Error::new(format!("the service `{}` {what}", self.name)).help(help));
        report.printed = [self.process.stdout.tail(), self.process.stderr.tail()].concat();
        report
    }
}

struct Start {
    name: String,
    line: u64,
    job: Job,
    within: Duration,
    /// All that is given of these must hold.
    port: Option<u16>,
    prints: Option<String>,
    file: Option<PathBuf>,
    probe: Option<Job>,
}

pub fn bind(Entry { name, line, value }: &Entry, binder: &Binder) -> Result<Box<dyn Action>> {
    let fields = Fields::of(value, &[&["command", "ready", "within"][..], &LAUNCH].concat())?;
    let ready = fields.needed("ready", |node| Fields::of(node, &["port", "prints", "file", "command"]))?;
    if ready.entries.is_empty() {
        return Err(Error::new("`ready` needs a `port`, `prints`, `file` or `command`"));
    }
    Ok(Box::new(Start {
        name: name.clone(),
        line: *line,
        job: launch(fields.need("command")?, fields, binder)?,
        within: fields.read("within", |node| binder.duration(node))?.unwrap_or(PATIENCE),
        port: ready.read("port", |node| binder.amount(node, "a port", |text| text.parse().ok()))?,
        prints: ready.read("prints", |node| binder.text(node, "a text"))?,
        file: ready.read("file", |node| binder.path(node))?,
        probe: ready.read("command", |node| launch(node, fields, binder))?,
    }))
}

fn is_open(port: u16) -> bool {
    TcpStream::connect(("localhost", port)).is_ok()
}

/// Whether a job has printed `text` on either stream.
pub fn has_printed(process: &Process, text: &str) -> Result<bool> {
    Ok(process.stdout.text()?.contains(text) || process.stderr.text()?.contains(text))
}

impl Start {
    fn is_ready(&self, process: &Process, context: &Context) -> Result<bool> {
        let left = Some(self.within.saturating_sub(process.elapsed()));
        Ok(self.port.is_none_or(is_open)
            && self.file.as_ref().is_none_or(|file| file.exists())
            && self.prints.as_ref().map_or(Ok(true), |text| has_printed(process, text))?
            && self
                .probe
                .as_ref()
                .map_or(Ok(true), |probe| probe.run(left, context).map(|end| end.ending == Ending::Exit(0)))?)
    }
}

impl Action for Start {
    fn run(&self, run: &mut Run) -> Result<Vec<StepReport>> {
        // The tests would pass on whatever is there already.
        if let Some(port) = self.port.filter(|&port| is_open(port)) {
            return Err(
                Error::new(format!("something already listens on port {port}")).help("stop it, or choose another")
            );
        }
        if let Some(file) = self.file.as_ref().filter(|file| file.exists()) {
            return Err(
                Error::new(format!("{} is there before the service has started", file.display())).help("remove it")
            );
        }
        let mut service = Service { name: self.name.clone(), line: self.line, process: self.job.start()? };
        let (mut is_ready, mut next) = (false, Instant::now());
        let is_running = service.process.run_until(run.context(), |process| {
            if Instant::now() >= next {
                (is_ready, next) = (self.is_ready(process, run.context())?, Instant::now() + BETWEEN_TRIES);
            }
            Ok(is_ready || process.elapsed() > self.within)
        })?;
        Ok(vec![match (is_running, is_ready) {
            (false, _) => service.setback("ended before it was ready"),
            (true, false) => service.setback(&format!("was not ready within {}", seconds(self.within.as_secs_f64()))),
            (true, true) => {
                run.services.push(service);
                super::judged(Vec::new())
            }
        }])
    }

    fn reach(&self) -> Reach {
        if self.port.is_some() { Reach::Others } else { Reach::Test }
    }
}
