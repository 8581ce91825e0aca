//! What one run may use, and how it is watched and stopped.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use tieout_base::{Error, Result, Settings};

/// The least memory that a thread needs to read with.
const THREAD_MEMORY: usize = 32 << 20;

/// The resources of one run. Clones share their progress and their cancellation.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Context {
    /// How many threads work.
    pub threads: usize,
    /// Bytes of memory past which work spills to disk.
    pub memory_limit: usize,
    /// The most rows that a batch has.
    pub batch_rows: usize,
    /// The columns whose values appear nowhere, not even as the name of a partition folder.
    pub mask: Arc<[String]>,
    progress: Arc<Progress>,
    cancelled: Arc<AtomicBool>,
}

impl Context {
    /// The context that `settings` ask for.
    pub fn new(settings: &Settings) -> Self {
        let memory_limit =
            usize::try_from(settings.memory_limit.unwrap_or_else(|| memory_allowed() / 2)).unwrap_or(usize::MAX);
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            threads: settings.threads.unwrap_or_else(|| cores().min(memory_limit / THREAD_MEMORY)).max(1),
            memory_limit,
            batch_rows: 16_384,
            mask: settings.mask.clone().into(),
            progress: Arc::default(),
            cancelled: Arc::default(),
        }
    }

    /// So many `percent` of the memory limit.
    pub fn share(&self, percent: usize) -> usize {
        self.memory_limit / 100 * percent
    }

    /// How far the run is.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Makes the run stop soon, with an error.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// An error if the run was cancelled.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::new("the run was cancelled")) } else { Ok(()) }
    }

    /// Runs `work` on `workers` threads, the calling one among them, and gives each one's result in order.
    /// A panic, which a library may raise on a corrupt file, becomes an error.
    pub fn on_threads<T: Send>(&self, workers: usize, work: impl Fn(usize) -> T + Sync) -> Result<Vec<T>> {
        let guarded = |worker| catch_unwind(AssertUnwindSafe(|| work(worker)));
        std::thread::scope(|scope| {
            let spawn = |worker| std::thread::Builder::new().spawn_scoped(scope, move || guarded(worker));
            // Fewer threads than were asked for still do all the work.
            let others: Vec<_> = (1..workers.min(self.threads)).map_while(|worker| spawn(worker).ok()).collect();
            let results: Vec<_> =
                [guarded(0)].into_iter().chain(others.into_iter().map(|other| other.join()?)).collect();
            results.into_iter().map(|result| result.map_err(|panic| Error::internal(panic_message(&*panic)))).collect()
        })
    }

    /// Runs `task` for each index below `tasks`, in parallel. Each thread has a state of its own from `start`.
    /// Of several errors it gives that of the first task.
    pub fn each<S: Send>(
        &self,
        tasks: usize,
        start: impl Fn() -> S + Sync,
        task: impl Fn(&mut S, usize) -> Result<()> + Sync,
    ) -> Result<Vec<S>> {
        let next = AtomicUsize::new(0);
        let results = self.on_threads(tasks, |_| {
            let mut state = start();
            loop {
                let index = next.fetch_add(1, Relaxed);
                if index >= tasks {
                    return Ok(state);
                }
                if let Err(error) = self.check().and_then(|()| task(&mut state, index)) {
                    next.fetch_max(tasks, Relaxed);
                    return Err((index, error));
                }
            }
        })?;
        first_error(results)
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new(&Settings::default())
    }
}

/// All the values, or the error of the lowest rank.
pub(crate) fn first_error<T, R: Ord>(results: Vec<Result<T, (R, Error)>>) -> Result<Vec<T>> {
    let (mut values, mut errors) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(error) => errors.push(error),
        }
    }
    errors.into_iter().min_by(|a, b| a.0.cmp(&b.0)).map_or(Ok(values), |(_, error)| Err(error))
}

/// What a panic that was caught said.
pub fn panic_message(panic: &(dyn std::any::Any + Send)) -> &str {
    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic")
}

/// The memory of the machine, or what the container or the process may have where that is less.
fn memory_allowed() -> u64 {
    /// The program itself and its threads' stacks count against `ulimit -v` too.
    const PROGRAM: u64 = 512 << 20;
    let limits = std::fs::read_to_string("/proc/self/limits").unwrap_or_default();
    let cap = |line: &str| {
        let rest = line.strip_prefix("Max address space").or(line.strip_prefix("Max data size"))?;
        rest.split_whitespace().next()?.parse::<u64>().ok()
    };
    limits.lines().filter_map(cap).map(|cap| cap.saturating_sub(PROGRAM).max(cap / 8)).fold(memory_there(), u64::min)
}

/// The memory of the machine, or of the container where that is less.
fn memory_there() -> u64 {
    const UNKNOWN: u64 = 4 << 30;
    let memory = sysinfo::RefreshKind::nothing().with_memory(sysinfo::MemoryRefreshKind::nothing().with_ram());
    let system = sysinfo::System::new_with_specifics(memory).ok().filter(|system| system.total_memory() > 0);
    system.map_or(UNKNOWN, |system| {
        system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory).min(system.total_memory())
    })
}

/// How far a run is, for a front end to poll.
#[derive(Debug, Default)]
pub struct Progress {
    stage: Mutex<&'static str>,
    done: AtomicU64,
    total: AtomicU64,
}

impl Progress {
    /// Starts a stage of about `total` rows; 0 if that is not known.
    pub fn begin(&self, stage: &'static str, total: u64) {
        *crate::storage::lock(&self.stage) = stage;
        self.done.store(0, Relaxed);
        self.total.store(total, Relaxed);
    }

    /// Counts `rows` more as done.
    pub fn advance(&self, rows: usize) {
        self.done.fetch_add(rows as u64, Relaxed);
    }

    /// The current stage, its rows so far, and about how many it has in all.
    pub fn now(&self) -> (&'static str, u64, u64) {
        (*crate::storage::lock(&self.stage), self.done.load(Relaxed), self.total.load(Relaxed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_failing_task_gives_the_error() {
        let context = Context { threads: 4, ..Context::default() };
        let result = context.each(1000, || (), |(), index| if index >= 7 { Err(Error::new(index)) } else { Ok(()) });
        assert_eq!(result.unwrap_err().to_string(), "7");
    }

    #[test]
    fn a_cancelled_run_stops() {
        let context = Context::default();
        context.clone().cancel();
        assert_eq!(context.each(1, || (), |(), _| Ok(())).unwrap_err().to_string(), "the run was cancelled");
    }
}
