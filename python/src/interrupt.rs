//! Work that lets other Python threads run, and that Ctrl-C stops.

use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::time::Duration;

use pyo3::prelude::*;
use tieout::Error;
use tieout::dataset::Context;

use crate::exception;

/// How often Python is asked for signals.
const TICK: Duration = Duration::from_millis(50);
/// How long cancelled work has to clear up. Work that is waiting for a server does so later, on its own.
const GRACE: Duration = Duration::from_secs(3);
/// As much as the command's main thread has.
const STACK: usize = 8 << 20;

/// Does `work` on another thread, since Python handles signals only on the one that called.
pub fn watched<T: Send + 'static>(
    py: Python<'_>,
    context: &Context,
    work: impl FnOnce() -> T + Send + 'static,
) -> PyResult<T> {
    let (sender, receiver) = sync_channel(1);
    let worker = std::thread::Builder::new().name("tieout".to_owned()).stack_size(STACK);
    worker.spawn(move || _ = sender.send(work()))?;
    py.detach(move || {
        loop {
            match receiver.recv_timeout(TICK) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Disconnected) => return Err(exception(Error::internal("a panic"))),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Err(signal) = Python::attach(|py| py.check_signals()) {
                context.cancel();
                let _ = receiver.recv_timeout(GRACE);
                return Err(signal);
            }
        }
    })
}
