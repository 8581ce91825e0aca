//! The peak memory of a job.

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// Looks at a process and its descendants from time to time.
pub struct Gauge {
    root: Pid,
    system: Option<System>,
    seen: u64,
}

impl Gauge {
    pub fn of(root: u32) -> Self {
        Self { root: Pid::from_u32(root), system: None, seen: 0 }
    }

    /// Adds up the resident memory of them all.
    pub fn look(&mut self) {
        let Some(system) = self.system.take().or_else(|| System::new().ok()) else { return };
        let system = self.system.insert(system);
        let memory = ProcessRefreshKind::nothing().with_memory().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, memory);
        let all = system.processes();
        // The bound guards against a circle of reused numbers.
        let line = |id: Pid| std::iter::successors(Some(id), |id| all.get(id)?.parent()).take(all.len());
        let own = all.iter().filter(|(id, _)| line(**id).any(|ancestor| ancestor == self.root));
        self.seen = self.seen.max(own.map(|(_, process)| process.memory()).sum());
    }

    /// The peak, given that of the largest single process as the system `reported` it.
    pub fn peak(&self, reported: u64) -> Option<u64> {
        // Linux starts a new process's record at the peak of the one that made it, so a figure up to ours may be ours.
        let trusted = if reported > own_peak() { reported } else { 0 };
        Some(self.seen.max(trusted)).filter(|&peak| peak > 0)
    }
}

fn own_peak() -> u64 {
    // The kernel's counters for each processor make the figure inexact.
    const MARGIN: u64 = 4 << 20;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
    kilobytes.and_then(|kilobytes| kilobytes.parse::<u64>().ok()).map_or(0, |kilobytes| kilobytes * 1024 + MARGIN)
}
