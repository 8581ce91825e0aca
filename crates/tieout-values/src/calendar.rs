//! Days and instants over a wider range than date libraries cover. Days and nanoseconds count from 1970-01-01 UTC,
//! in the proleptic Gregorian calendar.

use std::fmt;

use jiff::tz::{AmbiguousOffset, TimeZone};
use tieout_base::{Error, Result};

/// Nanoseconds in a second.
pub const SECOND: i128 = 1_000_000_000;
/// Nanoseconds in a day.
pub const DAY: i128 = 86_400 * SECOND;

/// Days from 0000-03-01 to 1970-01-01. Years that start in March end with their leap day.
const EPOCH: i64 = 719_468;
const DAYS_IN_400_YEARS: i64 = 146_097;

/// The day with this date, if there is one.
#[inline(always)]
pub fn day_of(year: i64, month: u32, day: u32) -> Option<i64> {
    // Whole cycles of 400 years are added, so that the divisions are unsigned and quick.
    const CYCLES: i64 = 1 << 30;
    let length = *[31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31].get(month.wrapping_sub(1) as usize)?;
    if day.wrapping_sub(1) >= length
        && !((month, day) == (2, 29) && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0))
    {
        return None;
    }
    let early = u32::from(month <= 2);
    let (year, month) = ((year + 400 * CYCLES) as u64 - u64::from(early), month + 12 * early - 3);
    let days = year * 365 + year / 4 - year / 100 + year / 400 + u64::from((153 * month + 2) / 5 + day - 1);
    Some(days as i64 - CYCLES * DAYS_IN_400_YEARS - EPOCH)
}

/// The year, month and day of the month of `day`.
pub fn date_of(day: i64) -> (i64, u32, u32) {
    let (era, of_era) = ((day + EPOCH).div_euclid(DAYS_IN_400_YEARS), (day + EPOCH).rem_euclid(DAYS_IN_400_YEARS));
    let year = (of_era - of_era / 1460 + of_era / 36_524 - of_era / 146_096) / 365;
    from_march(era * 400 + year, of_era - (365 * year + year / 4 - year / 100))
}

/// The date of the day that is `of_year` days after 1 March of `year`.
pub fn from_march(year: i64, of_year: i64) -> (i64, u32, u32) {
    let month = (5 * of_year + 2) / 153;
    let day = (of_year - (153 * month + 2) / 5 + 1) as u32;
    if month < 10 { (year, month as u32 + 3, day) } else { (year + 1, month as u32 - 9, day) }
}

/// The day of an instant, and the nanoseconds since its midnight.
pub fn split(instant: i128) -> (i64, i128) {
    (instant.div_euclid(DAY) as i64, instant.rem_euclid(DAY))
}

/// A time zone.
#[derive(Debug, Clone)]
pub struct Zone {
    name: String,
    rules: TimeZone,
}

impl PartialEq for Zone {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Zone {
    /// The zone with this IANA name, or an offset such as `+05:30`.
    pub fn named(name: &str) -> Result<Self> {
        let rules = jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(name).map_err(|_| {
            Error::new(format!("there is no time zone `{name}`")).help("name one like Europe/Paris, UTC or +05:30")
        })?;
        Ok(Self { name: name.to_owned(), rules })
    }

    /// Its name, as it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The instant at which the zone's clocks show `local`. A repeated hour is its first.
    pub fn to_instant(&self, local: i128) -> i128 {
        let clock = TimeZone::UTC.to_datetime(clamped(local));
        let offset = match self.rules.to_ambiguous_timestamp(clock).offset() {
            AmbiguousOffset::Unambiguous { offset } => offset,
            AmbiguousOffset::Gap { before, .. } | AmbiguousOffset::Fold { before, .. } => before,
        };
        local - i128::from(offset.seconds()) * SECOND
    }

    /// What the zone's clocks show at `instant`.
    pub fn to_local(&self, instant: i128) -> i128 {
        instant + i128::from(self.rules.to_offset(clamped(instant)).seconds()) * SECOND
    }
}

/// Zone rules are known only for four-digit years. Past them the nearest rule holds.
fn clamped(instant: i128) -> jiff::Timestamp {
    let (first, last) = (jiff::Timestamp::MIN, jiff::Timestamp::MAX);
    let second = instant.div_euclid(SECOND).clamp(first.as_second().into(), last.as_second().into());
    jiff::Timestamp::from_second(second as i64).unwrap_or(last)
}

pub(crate) fn write_date(f: &mut fmt::Formatter<'_>, day: i64) -> fmt::Result {
    let (year, month, day) = date_of(day);
    write!(f, "{}{:04}-{month:02}-{day:02}", if year < 0 { "-" } else { "" }, year.abs())
}

/// Writes hours, minutes, seconds, and as many groups of three digits as the fraction needs.
pub(crate) fn write_time(f: &mut fmt::Formatter<'_>, nanos: i128) -> fmt::Result {
    let (seconds, fraction) = (nanos.abs() / SECOND, nanos.abs() % SECOND);
    write!(
        f,
        "{}{:02}:{:02}:{:02}",
        if nanos < 0 { "-" } else { "" },
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60
    )?;
    match fraction {
        0 => Ok(()),
        _ if fraction % 1_000_000 == 0 => write!(f, ".{:03}", fraction / 1_000_000),
        _ if fraction % 1_000 == 0 => write!(f, ".{:06}", fraction / 1_000),
        _ => write!(f, ".{fraction:09}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_agree_with_a_date_library() {
        let epoch = jiff::civil::date(1970, 1, 1);
        for day in (-1_000_000..2_900_000).step_by(97) {
            let date = epoch + jiff::Span::new().days(day);
            let parts = (date.year().into(), date.month() as u32, date.day() as u32);
            assert_eq!(date_of(day), parts);
            assert_eq!(day_of(parts.0, parts.1, parts.2), Some(day));
        }
        assert_eq!([day_of(1900, 2, 29), day_of(2023, 4, 31), day_of(2023, 13, 1)], [None; 3]);
    }

    #[test]
    fn summer_time_holds_in_far_years_and_a_repeated_hour_is_its_first() {
        let paris = Zone::named("Europe/Paris").unwrap();
        let hours_ahead = |year, month, day, hour: i128| {
            let local = i128::from(day_of(year, month, day).unwrap()) * DAY + hour * 3600 * SECOND;
            (local - paris.to_instant(local)) / (3600 * SECOND)
        };
        assert_eq!(
            [hours_ahead(2500, 7, 1, 0), hours_ahead(9999, 12, 31, 23), hours_ahead(2024, 10, 27, 2)],
            [2, 1, 2]
        );
    }
}
