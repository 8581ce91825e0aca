//! DataFusion, set up to work within a run's limits and by tieout's rules.

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use datafusion::execution::disk_manager::DiskManagerBuilder;
use datafusion::execution::memory_pool::FairSpillPool;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::SessionConfig;
use futures::future::{AbortHandle, Abortable};
use tieout_dataset::Context;
use tieout_model::{Error, Result};

use crate::error::Planned;
use crate::rules;
use crate::spill::Nameless;

/// Planning recurses once for each operator of a long expression. Only the pages that are touched take memory.
const STACK: usize = 256 << 20;
/// The share of the memory limit that DataFusion accounts for. The rest is for reading and writing.
const POOL_SHARE: usize = 70;

/// A session without tables.
pub fn session(context: &Context) -> Planned<SessionState> {
    let pool = context.share(POOL_SHARE);
    // A batch must be small beside the pool, or a sort cannot merge what it has spilled.
    let batch_rows = (pool / context.threads / 16_384).clamp(128, 8192);
    let mut config = SessionConfig::new().with_target_partitions(context.threads).with_batch_size(batch_rows);
    let options = config.options_mut();
    options.sql_parser.enable_ident_normalization = false;
    options.sql_parser.parse_float_as_decimal = true;
    options.sql_parser.map_string_types_to_utf8view = false;
    // Rows then keep the dataset's order until a grouping or a join needs them in another.
    options.optimizer.enable_round_robin_repartition = false;
    options.execution.sort_spill_reservation_bytes = (pool / context.threads / 8).min(10 << 20);

    let runtime = RuntimeEnvBuilder::new()
        .with_memory_pool(Arc::new(FairSpillPool::new(pool)))
        .with_disk_manager_builder(DiskManagerBuilder::default().with_temp_file_factory(Arc::new(Nameless)))
        .build_arc()?;
    let builder = SessionStateBuilder::new().with_config(config).with_runtime_env(runtime).with_default_features();
    Ok(rules::install(builder).build())
}

/// Makes joins sort and merge their sides, and says whether they did not already.
pub fn prefer_merge_joins(state: &mut SessionState) -> bool {
    let options = state.config_mut().options_mut();
    // With one partition DataFusion hashes whatever it is told.
    options.execution.target_partitions = options.execution.target_partitions.max(2);
    std::mem::take(&mut options.optimizer.prefer_hash_join)
}

/// Makes each grouping one step. A table is scanned as one stream, so a second step could only build every set of
/// distinct values again.
pub fn group_in_one_step(state: &mut SessionState) {
    state.config_mut().options_mut().optimizer.repartition_aggregations = false;
}

/// Runs what `start` gives to its end, or until the run is cancelled.
///
/// It has a thread of its own, so that the caller may be inside another runtime, and a panic becomes an error.
pub fn run<T: Send, F: Future<Output = Result<T>>>(context: &Context, start: impl FnOnce() -> F + Send) -> Result<T> {
    let no_threads = |error| {
        Error::new(format!("cannot start a thread: {error}"))
            .help("allow more memory or processes; `ulimit -a` shows the limits")
    };
    let ((abort, registration), (running, ended)) = (AbortHandle::new_pair(), channel::<()>());
    let work = move || {
        let _running = running;
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime =
            runtime.worker_threads(context.threads).thread_stack_size(STACK / 8).build().map_err(no_threads)?;
        let result = runtime.block_on(Abortable::new(start(), registration));
        context.check().and(result.map_err(Error::internal))?
    };
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work).map_err(no_threads)?;
        while ended.recv_timeout(Duration::from_millis(20)) == Err(RecvTimeoutError::Timeout) {
            if context.check().is_err() {
                abort.abort();
            }
        }
        worker.join().unwrap_or_else(|_| Err(Error::internal("the SQL engine panicked")))
    })
}
