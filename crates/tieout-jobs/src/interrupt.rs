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

#[cfg(unix)]
fn listen() {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    static LISTENING: std::sync::Once = std::sync::Once::new();
    LISTENING.call_once(|| {
        let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP]) else { return };
        std::thread::spawn(move || {
            for signal in &mut signals {
                let run = lock(&RUN).take();
                if run.inspect(Context::cancel).is_none() {
                    lock(&HOOKS).iter().for_each(|hook| hook());
                    _ = signal_hook::low_level::emulate_default_handler(signal);
                }
            }
        });
    });
}

/// On Windows, Ctrl-C reaches every process of the console by itself.
#[cfg(not(unix))]
fn listen() {}
