//! A job from its start to its end.

use std::fs::File;
use std::io;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use tieout_base::{Error, Result};
use tieout_dataset::Context;
use wait4::{ResUse, Wait4};

use crate::memory::Gauge;
use crate::{Group, Job, Printed};

const TICK: Duration = Duration::from_millis(2);

/// A job that has been started. Dropping it ends it.
pub struct Process {
    /// What it has printed on standard output.
    pub stdout: Printed,
    /// What it has printed on standard error.
    pub stderr: Printed,
    id: u32,
    group: Group,
    started: Instant,
    ended: Receiver<(io::Result<ResUse>, Instant)>,
    end: Option<(ResUse, Instant)>,
    gauge: Gauge,
    /// When to look at its memory next, and how long to wait after that.
    looks: (Instant, Duration),
}

/// How a job ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// By itself, with this status.
    Exit(i32),
    /// By this signal.
    Signal(i32),
    /// By tieout, at this time limit.
    TimeLimit(Duration),
}

/// What a job did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// How it ended.
    pub ending: Ending,
    /// How long its first process ran.
    pub elapsed: Duration,
    /// The most resident memory that its processes held together, unless it was too brief to be seen.
    pub peak_memory: Option<u64>,
    /// What it printed on standard output.
    pub stdout: Printed,
    /// What it printed on standard error.
    pub stderr: Printed,
    /// The processes that it left running.
    pub group: Group,
}

impl Job {
    /// Starts it.
    pub fn start(&self) -> Result<Process> {
        let (program, arguments) = self.words.split_first().ok_or_else(|| Error::new("the command is empty"))?;
        let cannot = |what: &str, error: io::Error| Error::new(format!("cannot {what}: {error}"));
        let stdin = self
            .stdin
            .as_ref()
            .map(|path| File::open(path).map_err(|error| cannot(&format!("read {}", path.display()), error)));
        let keep = |path| Printed::new(path).map_err(|error| cannot("keep the job's output", error));
        let (stdin, stdout, stderr) = (stdin.transpose()?, keep(self.stdout.as_deref())?, keep(None)?);
        let spawn = || {
            // Platforms differ in which folder a relative program is sought from.
            let path =
                program.contains(std::path::is_separator).then(|| std::path::absolute(self.folder.join(program)));
            let mut command = Command::new(path.transpose()?.unwrap_or_else(|| program.into()));
            command.args(arguments).current_dir(std::path::absolute(self.folder.join("."))?);
            command.envs(self.environment.iter().cloned()).stdin(stdin.map_or(Stdio::null(), Stdio::from));
            command.stdout(stdout.handle()?).stderr(stderr.handle()?);
            Group::prepare(&mut command);
            command.spawn()
        };
        let started = Instant::now();
        let child = spawn().map_err(|error| {
            cannot(&format!("run {program}"), error).help("check that it is there, and that it may be executed")
        })?;
        let (id, (sender, ended)) = (child.id(), channel());
        let group = Group::led_by(id);
        let waiter = std::thread::Builder::new().spawn(move || sender.send((child.wait4(), Instant::now())));
        waiter.map_err(|error| cannot("start a thread", error))?;
        let pause = Duration::from_millis(if self.watches_memory { 5 } else { 250 });
        let (gauge, looks) = (Gauge::of(id), (started + pause, pause));
        Ok(Process { stdout, stderr, id, group, started, ended, end: None, gauge, looks })
    }

    /// Runs it to its end, or to the time `limit`.
    pub fn run(&self, limit: Option<Duration>, context: &Context) -> Result<Outcome> {
        self.start()?.finish(limit, context)
    }
}

impl Process {
    /// The number of its first process, which is also that of its group.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// The time since it started.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Waits until it has ended, or is `due`. Says whether it still runs.
    pub fn run_until(&mut self, context: &Context, mut due: impl FnMut(&Self) -> Result<bool>) -> Result<bool> {
        while !self.has_ended(TICK)? {
            context.check()?;
            if due(self)? {
                return self.has_ended(Duration::ZERO).map(|has_ended| !has_ended);
            }
            let now = Instant::now();
            if now >= self.looks.0 {
                self.gauge.look();
                // Looking takes a twentieth of one core. But one look that a busy machine held up must not blind the next.
                self.looks.0 = Instant::now() + (now.elapsed() * 20).clamp(self.looks.1, self.looks.1 * 10);
            }
        }
        Ok(false)
    }

    /// Whether its first process has ended, or does within `patience`.
    pub fn has_ended(&mut self, patience: Duration) -> Result<bool> {
        if self.end.is_none() {
            match self.ended.recv_timeout(patience) {
                Ok((Ok(used), at)) => self.end = Some((used, at)),
                Ok((Err(error), _)) => return Err(Error::new(format!("cannot wait for the job: {error}"))),
                Err(RecvTimeoutError::Timeout) => return Ok(false),
                Err(error) => return Err(Error::internal(error)),
            }
        }
        Ok(true)
    }

    /// Ends all its processes at once, with no chance to tidy up.
    pub fn kill(&mut self) {
        self.group.kill();
    }

    /// Waits for its end. Once it has run for `limit`, all its processes are ended.
    pub fn finish(mut self, limit: Option<Duration>, context: &Context) -> Result<Outcome> {
        if self.run_until(context, |process| Ok(limit.is_some_and(|limit| process.elapsed() > limit)))? {
            self.group.end();
            self.run_until(context, |_| Ok(false))?;
        }
        let (used, at) = self.end.ok_or_else(|| Error::internal("a job has not ended"))?;
        let elapsed = at - self.started;
        self.group.is_alive();
        Ok(Outcome {
            ending: limit.filter(|&limit| elapsed > limit).map_or_else(|| ending(used.status), Ending::TimeLimit),
            elapsed,
            peak_memory: self.gauge.peak(used.rusage.maxrss),
            stdout: self.stdout,
            stderr: self.stderr,
            group: self.group,
        })
    }
}

fn ending(status: ExitStatus) -> Ending {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Ending::Signal(signal);
    }
    Ending::Exit(status.code().unwrap_or(-1))
}
