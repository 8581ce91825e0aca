//! Trying again until a deadline.

use std::time::{Duration, Instant, SystemTime};

use tieout_dataset::Context;
use tieout_model::{Error, Result};
use tieout_values::spelling::{Evidence, Spelling};
use tieout_values::{Value, text};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// How long is left of `wait`, which is a length of time or an instant with its offset.
pub fn time_left(wait: &str) -> Result<Duration> {
    let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_nanos() as i128);
    let stamp = text::stamp(wait, &Spelling::default(), true, &mut Evidence::default());
    // `06:00:00` would read as six hours, and be meant as six o'clock.
    let nanos = match (stamp, text::interval(wait).filter(|_| !wait.contains(':'))) {
        (Some(stamp), _) if stamp.offset.is_some() => (stamp.instant(None) - now).max(0),
        (None, Some(Value::Interval(0, nanos @ 0..))) => nanos,
        _ => {
            return Err(Error::new(format!("--wait cannot wait for `{wait}`")).help(
                "give a length of time, like 90s or 2h, or an instant with its offset, like 2031-05-01T06:00:00Z",
            ));
        }
    };
    Ok(Duration::from_nanos(u64::try_from(nanos).unwrap_or(u64::MAX)))
}

/// Runs `attempt` until it gives something or `time` is up. It is told whether it is the last, which must give
/// something. An earlier one's errors are passed over, since data on its way is absent, cut short or changing.
pub fn until<T>(time: Duration, context: &Context, mut attempt: impl FnMut(bool) -> Result<Option<T>>) -> Result<T> {
    let (start, mut pause) = (Instant::now(), FIRST_PAUSE);
    loop {
        let began = start.elapsed();
        match attempt(began >= time) {
            Ok(Some(found)) => return Ok(found),
            last if began >= time => return last?.ok_or_else(|| Error::internal("the last attempt gave nothing")),
            _ => {}
        }
        context.progress().begin("waiting", 0);
        // Reading takes at most half of the time.
        let next = (start.elapsed() + pause.max(start.elapsed() - began)).min(time);
        while let Some(left) = next.checked_sub(start.elapsed()) {
            context.check()?;
            std::thread::sleep(left.min(FIRST_PAUSE));
        }
        pause = (pause * 3 / 2).min(LONGEST_PAUSE);
    }
}
