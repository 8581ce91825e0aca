//! Ctrl-C, and the other signals that ask a program to end. Only a front end should call this.

use std::sync::Mutex;

use tieout_dataset::Context;
use tieout_dataset::storage::lock;

/// The run that the next signal cancels in place of ending the process.
static RUN: Mutex<Option<Context>> = Mutex::new(None);
static HOOKS: Mutex<Vec<fn()>> = Mutex::new(Vec::new());

/// Makes the next such signal cancel `context`, so that the run can tidy up. One more ends the process.
pub fn cancel_on_interrupt(context: &Context) {
    *lock(&RUN) = Some(context.clone());
    listen();
}

/// Has `hook` run before such a signal ends the process.
pub fn on_interrupt(hook: fn()) {
    lock(&HOOKS).push(hook);
    listen();
}

/// Kills every job and runs the hooks, since the process is about to end.
#[cfg(unix)]
pub(crate) fn tidy_up() {
    crate::group::kill_all();
    std::mem::take(&mut *lock(&HOOKS)).iter().for_each(|hook| hook());
}

#[cfg(unix)]
fn listen() {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    static LISTENING: std::sync::Once = std::sync::Once::new();
    LISTENING.call_once(|| {
        let Ok(mut signals) = signal_hook::iterator::Signals::new([0; 0]) else { return };
        let handle = signals.handle();
        let listener = std::thread::Builder::new().spawn(move || {
            for signal in &mut signals {
                let run = lock(&RUN).take();
                if run.inspect(Context::cancel).is_none() {
                    tidy_up();
                    _ = signal_hook::low_level::emulate_default_handler(signal);
                }
            }
        });
        // Under `nohup`, or in the background of a script, some are meant to do nothing.
        let is_heeded = |&signal: &i32| listener.is_ok() && !crate::limits::is_ignored(signal);
        [SIGINT, SIGTERM, SIGHUP].into_iter().filter(is_heeded).for_each(|signal| _ = handle.add_signal(signal));
    });
}

/// On Windows, Ctrl-C reaches every process of the console by itself.
#[cfg(not(unix))]
fn listen() {}
