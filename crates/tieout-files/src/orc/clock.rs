//! ORC's timestamps: seconds since 2015 began in the writer's zone, and nanoseconds.

use tieout_base::{Error, Result};
use tieout_values::calendar::{DAY, SECOND, Zone};

use crate::binary::calendar::{Calendar, ZONE_HISTORY, java_zone, standard_offset};
use crate::binary::damaged;

/// 2015-01-01.
const EPOCH: i128 = 16_436 * DAY;

/// How a file's writer counted time.
#[derive(Clone, Copy)]
pub struct Habits {
    /// Its calendar is Julian before 1582.
    pub julian: bool,
    /// It is Java's, which knows nothing of a zone before 1900.
    pub java: bool,
}

/// Turns what a stripe stores into what the writer's clocks showed.
pub struct Clock {
    habits: Habits,
    /// The zone unless it is UTC, with its standard offset.
    zone: Option<(Zone, i128)>,
    epoch: i128,
}

impl Clock {
    /// The clock of a zone, or of UTC.
    pub fn new(zone: Option<&str>, habits: Habits) -> Result<Self> {
        let named = |name: &str| {
            java_zone(name).map_err(|_| {
                Error::new(format!("the file was written in the unknown time zone `{name}`"))
                    .help("write it again under a zone such as UTC or Europe/Paris")
            })
        };
        let zone = zone.filter(|name| !matches!(*name, "" | "UTC" | "GMT" | "Etc/UTC")).map(named).transpose()?;
        let epoch = zone.as_ref().map_or(EPOCH, |zone| zone.to_instant(EPOCH));
        Ok(Self { habits, epoch, zone: zone.map(|zone| (zone.clone(), standard_offset(&zone))) })
    }

    /// Nanoseconds since the clock showed 1970.
    #[inline]
    pub fn read(&self, seconds: i64, fraction: i64) -> Result<i128> {
        // The lowest bits count the zeros that were dropped. Arrow's writer leaves the fraction negative before 1970.
        const FACTORS: [i128; 8] = [1, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
        let nanos = i128::from(fraction >> 3) * FACTORS[(fraction & 7) as usize];
        if nanos.abs() >= SECOND {
            return Err(damaged("a timestamp has a fraction of more than a second"));
        }
        let whole = self.epoch + i128::from(seconds) * SECOND;
        // Writers cut milliseconds off towards 1970, so earlier times are stored a second late.
        let instant = whole + nanos - if whole < 0 && nanos > 999_999 { SECOND } else { 0 };
        let local = match &self.zone {
            None => instant,
            Some((_, standard)) if self.habits.java && instant < ZONE_HISTORY => instant + standard,
            Some((zone, _)) => zone.to_local(instant),
        };
        Ok(if self.habits.julian && local < ZONE_HISTORY { Calendar::clock(local) } else { local })
    }
}

#[cfg(test)]
mod tests {
    use tieout_values::Value;

    use super::*;

    fn shown(zone: &str, habits: Habits, seconds: i64, fraction: i64) -> String {
        Value::Instant(Clock::new(Some(zone), habits).unwrap().read(seconds, fraction).unwrap()).to_string()
    }

    #[test]
    fn a_timestamp_is_what_the_writers_clock_showed() {
        let (java, other) = (Habits { julian: true, java: true }, Habits { julian: false, java: false });
        assert_eq!(shown("GMT+08:00", java, 0, 5 << 3 | 7), "2015-01-01 00:00:00.500");
        // Summer time, also in a far year.
        assert_eq!(shown("US/Pacific", java, 181 * 86_400, 0), "2015-07-01 01:00:00");
        assert_eq!(shown("US/Pacific", java, (146_097 + 181) * 86_400, 0), "2415-07-01 01:00:00");
        assert_eq!(shown("Europe/Paris", java, (-719_164 - 16_436) * 86_400, 0), "0001-01-01 00:00:00");
        assert_eq!(shown("UTC", other, (-719_162 - 16_436) * 86_400, 0), "0001-01-01 00:00:00");
        // A second and a half before 1970, as Java and as Arrow store it.
        assert_eq!(shown("UTC", java, -16_436 * 86_400 - 1, 5 << 3 | 7), "1969-12-31 23:59:58.500");
        assert_eq!(shown("UTC", other, -16_436 * 86_400 - 1, -5 << 3 | 7), "1969-12-31 23:59:58.500");
    }
}
