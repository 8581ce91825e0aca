//! A job's process group.

use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tieout_dataset::storage::lock;

/// How long a group has to end by itself once it is asked to.
const GRACE: Duration = Duration::from_secs(3);

/// The groups that may still run.
static LIVE: Mutex<Vec<u32>> = Mutex::new(Vec::new());

/// A job's process and all that it started. Dropping this ends those that still run.
#[derive(Debug)]
pub struct Group {
    /// `None` once none of them runs, since the number may then be given to another.
    id: Option<u32>,
}

#[derive(Clone, Copy)]
enum Signal {
    /// Only asks whether any is there.
    Probe,
    End,
    Kill,
}

impl Group {
    /// Makes the process of `command` lead a new group.
    pub(crate) fn prepare(command: &mut Command) {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        #[cfg(not(unix))]
        let _ = command;
    }

    pub(crate) fn led_by(id: u32) -> Self {
        lock(&LIVE).push(id);
        Self { id: Some(id) }
    }

    /// Sends them `signal`, and forgets the group unless some may still run.
    fn signal(&mut self, signal: Signal) {
        if let Some(id) = self.id.take_if(|id| !send(*id, signal) || matches!(signal, Signal::Kill)) {
            lock(&LIVE).retain(|other| *other != id);
        }
    }

    /// Whether any of its processes is still there.
    pub fn is_alive(&mut self) -> bool {
        self.signal(Signal::Probe);
        self.id.is_some()
    }

    /// Ends them at once, as a power cut would.
    pub(crate) fn kill(&mut self) {
        self.signal(Signal::Kill);
    }

    /// Asks them to end, and kills those that have not within the grace.
    pub(crate) fn end(&mut self) {
        let asked = Instant::now();
        self.signal(Signal::End);
        while self.is_alive() && asked.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(2));
        }
        self.kill();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.end();
    }
}

/// Kills every job, since tieout is about to end and no signal to it reaches them.
#[cfg(unix)]
pub(crate) fn kill_all() {
    lock(&LIVE).iter().for_each(|&id| _ = send(id, Signal::Kill));
}

/// Whether any process took the signal.
#[cfg(unix)]
#[allow(unsafe_code)]
fn send(group: u32, signal: Signal) -> bool {
    let number = match signal {
        Signal::Probe => 0,
        Signal::End => libc::SIGTERM,
        Signal::Kill => libc::SIGKILL,
    };
    // SAFETY: `killpg` takes two integers and touches no memory. The group is a child's, so it is never 0, our own.
    unsafe { libc::killpg(group as libc::pid_t, number) == 0 }
}

/// Windows has no such groups, but can end a tree of processes while its root runs.
#[cfg(not(unix))]
fn send(root: u32, signal: Signal) -> bool {
    let end = || Command::new("taskkill").args(["/F", "/T", "/PID", &root.to_string()]).output();
    !matches!(signal, Signal::Probe) && end().is_ok_and(|output| output.status.success())
}
