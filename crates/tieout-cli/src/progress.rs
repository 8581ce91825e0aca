//! A progress bar on standard error, for runs that are long enough to need one.

use std::io::IsTerminal;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tieout::dataset::Context;

const DELAY: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

/// Runs `work`, and shows the progress of `context` meanwhile if a person is watching.
pub fn watch<T>(context: &Context, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    std::thread::scope(|scope| {
        // Dropping the sender wakes the bar at once, also when `work` panics.
        let (_running, finished) = channel::<()>();
        scope.spawn(move || {
            let (bar, mut wait) = (ProgressBar::no_length(), DELAY);
            while finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                show(&bar, context);
                wait = TICK;
            }
            if wait == TICK {
                bar.finish_and_clear();
            }
        });
        work()
    })
}

fn show(bar: &ProgressBar, context: &Context) {
    let (stage, done, total) = context.progress().now();
    let template =
        if total > 0 { "{msg} {wide_bar} {human_pos} rows, {elapsed}" } else { "{spinner} {msg}, {elapsed}" };
    bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
    bar.set_message(stage);
    bar.update(|state| {
        state.set_len(total.max(done));
        state.set_pos(done);
    });
}
