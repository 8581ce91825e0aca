//! Work that lets other Python threads run, and that Ctrl-C stops.

use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use tieout::Error;
use tieout::dataset::Context;

use crate::exception;

/// How often Python is asked for signals.
const TICK: Duration = Duration::from_millis(50);
/// As much as the command's main thread has.
const STACK: usize = 8 << 20;

/// Does `work` on another thread, since Python handles signals only on the one that called. After one, the work
/// is cancelled, and has `grace` to clear up, or until the next.
pub fn watched<T: Send + 'static>(
    py: Python<'_>,
    context: &Context,
    grace: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> PyResult<T> {
    let (sender, receiver) = sync_channel(1);
    let worker = std::thread::Builder::new().name("tieout".to_owned()).stack_size(STACK);
    worker.spawn(move || _ = sender.send(work()))?;
    py.detach(move || {
        let mut first: Option<(PyErr, Instant)> = None;
        loop {
            let result = match receiver.recv_timeout(TICK) {
                Ok(result) => Some(Ok(result)),
                Err(RecvTimeoutError::Disconnected) => Some(Err(exception(Error::internal("a panic")))),
                Err(RecvTimeoutError::Timeout) => None,
            };
            if let Some((signal, _)) = first.take_if(|(_, since)| result.is_some() || since.elapsed() > grace) {
                return Err(signal);
            }
            if let Some(result) = result {
                return result;
            }
            if let Err(signal) = Python::attach(|py| py.check_signals()) {
                if first.is_some() {
                    return Err(signal);
                }
                context.cancel();
                first = Some((signal, Instant::now()));
            }
        }
    })
}
