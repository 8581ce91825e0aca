//! The causes that only several cells together can show.

use std::sync::LazyLock;

use tieout_model::{Cause, Side};
use tieout_values::calendar::Zone;
use tieout_values::{Number, Value};

use super::change::Change;
use super::clipped;
use super::precision::{Precision, duration};

/// One zone for each common set of rules with summer time. A zone without any is one fixed shift.
pub static ZONES: LazyLock<Vec<Zone>> = LazyLock::new(|| {
    let names = "America/New_York America/Chicago America/Denver America/Los_Angeles America/Anchorage America/Halifax \
        Europe/London Europe/Paris Europe/Athens Asia/Jerusalem Australia/Sydney Australia/Adelaide Pacific/Auckland \
        America/Santiago America/Sao_Paulo America/Mexico_City Europe/Moscow Africa/Cairo";
    names.split(' ').filter_map(|name| Zone::named(name).ok()).collect()
});

/// One way in which old values became new ones. Of two that explain the same cells, the earlier is preferred.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pattern {
    Rounded(Precision),
    Cut(Precision),
    /// In nanoseconds.
    Shift(i128),
    /// From UTC to the clock time of one of [`ZONES`], or back.
    Zone {
        zone: usize,
        to_local: bool,
    },
    Scaled(Scale),
    Plus(Number),
    /// Scaled, and then rounded to so many places.
    RoughlyScaled(Scale, i32),
    Constant(Value<'static>),
}

/// Times a factor, or divided by it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scale {
    pub divides: bool,
    pub factor: Number,
}

impl Scale {
    /// Whether the new number is within `slack` of the old one scaled.
    fn fits(&self, change: &Change, slack: f64) -> bool {
        let Some(numbers) = &change.numbers else { return false };
        let (factor, slack) = (self.factor.to_f64().abs(), slack + 2.0 * change.slack(Side::Target));
        match self.divides {
            false => is_within(
                &(&(&numbers.source * &self.factor) - &numbers.target),
                slack + factor * change.slack(Side::Source),
            ),
            true => is_within(
                &(&(&numbers.target * &self.factor) - &numbers.source),
                slack * factor + change.slack(Side::Source),
            ),
        }
    }
}

fn is_within(gap: &Number, slack: f64) -> bool {
    gap.is_zero() || (slack > 0.0 && gap.to_f64().abs() <= slack * (1.0 + 1e-9))
}

/// Half a unit of so many decimal places.
pub fn half_unit(places: i32) -> f64 {
    0.5 * 10f64.powi(-places)
}

impl Pattern {
    pub fn fits(&self, change: &Change) -> bool {
        match self {
            Pattern::Rounded(precision) => precision.fit(change).rounded,
            Pattern::Cut(precision) => precision.fit(change).cut,
            Pattern::Shift(nanos) => change.times.is_some_and(|times| times.target - times.source == *nanos),
            Pattern::Zone { zone, to_local } => change.times.is_some_and(|times| {
                let (instant, local) =
                    if *to_local { (times.source, times.target) } else { (times.target, times.source) };
                ZONES[*zone].to_local(instant) == local || ZONES[*zone].to_instant(local) == instant
            }),
            Pattern::Scaled(scale) => scale.fits(change, 0.0),
            Pattern::RoughlyScaled(scale, places) => scale.fits(change, half_unit(*places)),
            Pattern::Plus(amount) => change.numbers.as_ref().is_some_and(|numbers| {
                is_within(
                    &(&(&numbers.source + amount) - &numbers.target),
                    2.0 * (change.slack(Side::Source) + change.slack(Side::Target)),
                )
            }),
            Pattern::Constant(value) => change.values.target == *value,
        }
    }

    pub fn cause(&self) -> Cause {
        match self {
            Pattern::Rounded(_) => Cause::Rounded,
            Pattern::Cut(_) => Cause::Truncated,
            Pattern::Shift(_) | Pattern::Zone { .. } => Cause::TimeShifted,
            Pattern::Scaled(_) | Pattern::RoughlyScaled(..) => Cause::Scaled,
            Pattern::Plus(_) => Cause::Offset,
            Pattern::Constant(_) => Cause::Constant,
        }
    }

    /// The pattern as a phrase, which under a mask holds nothing that could be a value.
    pub fn detail(&self, masked: bool) -> String {
        let scaled =
            |scale: &Scale| format!("{}{}", if scale.divides { "divided by " } else { "x" }, scale.factor.trimmed());
        match self {
            Pattern::Rounded(precision) => format!("rounded to {}", precision.describe()),
            Pattern::Cut(precision) => format!("cut to {}", precision.describe()),
            Pattern::Shift(nanos) => format!("shifted by {}", duration(*nanos)),
            Pattern::Zone { zone, to_local: true } => format!("shifted from UTC to {}", ZONES[*zone].name()),
            Pattern::Zone { zone, to_local: false } => format!("shifted from {} to UTC", ZONES[*zone].name()),
            Pattern::Scaled(scale) => scaled(scale),
            Pattern::RoughlyScaled(scale, _) => format!("{}, then rounded", scaled(scale)),
            Pattern::Plus(_) if masked => "offset by one amount".to_owned(),
            Pattern::Plus(amount) => {
                format!("offset by {}{}", if amount.is_negative() { "" } else { "+" }, amount.trimmed())
            }
            Pattern::Constant(_) if masked => "always one value".to_owned(),
            Pattern::Constant(value) => format!("always {}", clipped(value.to_string().trim_end_matches(" 00:00:00"))),
        }
    }
}
