//! Waiting for a server.

use std::future::Future;
use std::time::Duration;

use tieout_base::{Error, Result};
use tieout_dataset::Context;
use tokio::runtime::{Builder, Handle, Runtime};

/// How often a wait looks whether the run was cancelled.
const GLANCE: Duration = Duration::from_millis(100);

/// Drives one connection, on the thread that waits for it.
pub struct Runner {
    runtime: Option<Runtime>,
    context: Context,
}

impl Runner {
    pub fn new(context: &Context) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Error::new(format!("cannot open a connection: {error}")))?;
        Ok(Self { runtime: Some(runtime), context: context.clone() })
    }

    /// Waits for `work`, or until the run is cancelled.
    pub fn run<T: Send>(&self, work: impl Future<Output = Result<T>> + Send) -> Result<T> {
        let runtime = self.runtime.as_ref().ok_or_else(|| Error::internal("the connection is closed"))?;
        let mut work = Box::pin(work);
        let watched = async move {
            loop {
                match tokio::time::timeout(GLANCE, &mut work).await {
                    Ok(result) => return result,
                    Err(_) => self.context.check()?,
                }
            }
        };
        // A thread that belongs to another runtime, as that of a SQL query does, may not drive this one.
        if Handle::try_current().is_err() {
            return runtime.block_on(watched);
        }
        let result = std::thread::scope(|scope| scope.spawn(|| runtime.block_on(watched)).join());
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Gives a connection a moment to take its leave, so that the server does not log it as lost.
    pub fn close(&self, farewell: impl Future<Output: Send> + Send) {
        let _ = self.run(async { Ok(tokio::time::timeout(GLANCE, farewell).await) });
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// An error's message, and those of its causes that it does not already hold.
pub fn causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string);
    causes.fold(error.to_string(), |all, cause| if all.contains(&cause) { all } else { format!("{all}: {cause}") })
}

/// The error for a connection that ended early.
pub fn lost(cause: &str) -> Error {
    Error::new(format!("the connection to the server was lost: {cause}")).help("run again once the server is back")
}
