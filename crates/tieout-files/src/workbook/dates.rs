//! Dates and times, which a sheet stores as a count of days or as ISO 8601 text.

use tieout_values::calendar::DAY;
use tieout_values::spelling::{Evidence, Spelling};
use tieout_values::{Value, text};

/// Days from 1899-12-30, from which serial numbers count, to 1970-01-01.
pub const EPOCH: i64 = 25_569;
/// The serial number of 1900-03-01. Those before it count a 29 February that never was.
pub const FIRST_SOUND: i64 = 61;
/// The serial number of 9999-12-31.
pub const LAST: i64 = 2_958_465;
const MICROS: i64 = 86_400_000_000;

/// A date or a time, in microseconds.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    Instant(i64),
    Time(i64),
    Duration(i64),
}

impl Moment {
    pub fn value(self) -> Value<'static> {
        match self {
            Moment::Instant(micros) if micros % MICROS == 0 => Value::Date(micros / MICROS),
            Moment::Instant(micros) => Value::Instant(i128::from(micros) * 1000),
            Moment::Time(micros) => Value::Time(i128::from(micros) * 1000),
            Moment::Duration(micros) => Value::Interval(0, i128::from(micros) * 1000),
        }
    }
}

/// The microseconds in so many days. Spreadsheets count in milliseconds, and some write just 15 digits, so what such
/// digits cannot tell from a whole millisecond is one.
fn micros(days: f64) -> i64 {
    let micros = days.fract() * MICROS as f64;
    let millis = (micros / 1000.0).round() * 1000.0;
    let last_digit = 10f64.powi((days.abs().max(1.0) as u64).ilog10() as i32 - 14) * MICROS as f64;
    days as i64 * MICROS + if (micros - millis).abs() <= 0.6 * last_digit { millis } else { micros.round() } as i64
}

/// What a number with the format of a date, a time or a `duration` means, unless no calendar has such a day.
pub fn of_serial(serial: f64, duration: bool, from_1904: bool) -> Option<Moment> {
    let micros = (serial.abs() < (LAST + 1) as f64).then(|| micros(serial))?;
    let shift = match micros.div_euclid(MICROS) {
        _ if duration => return Some(Moment::Duration(micros)),
        0 => return Some(Moment::Time(micros)),
        _ if from_1904 => 1462,
        1..60 => 1,
        60 => return None,
        _ => 0,
    };
    Some(Moment::Instant(micros + (shift - EPOCH) * MICROS))
}

/// A date, a time or a duration in ISO 8601. OpenDocument writes a time of day as a duration.
pub fn of_text(text: &str) -> Option<Moment> {
    let micros = |nanos: i128| i64::try_from(nanos / 1000).ok().filter(|_| nanos % 1000 == 0);
    if let Some(stamp) = text::stamp(text, &Spelling::default(), true, &mut Evidence::default()) {
        return micros(stamp.instant(None)).map(Moment::Instant);
    }
    match text::time_of_day(text).map(|nanos| Value::Interval(0, nanos.into())).or_else(|| text::interval(text))? {
        Value::Interval(0, nanos @ 0..DAY) => micros(nanos).map(Moment::Time),
        Value::Interval(0, nanos) => micros(nanos).map(Moment::Duration),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn serial_numbers_are_the_dates_that_a_spreadsheet_shows() {
        let shown = |serial, from_1904| of_serial(serial, false, from_1904).map(|moment| moment.value().to_string());
        for (serial, date) in [
            (1.0, "1900-01-01"),
            (59.0, "1900-02-28"),
            (61.0, "1900-03-01"),
            (-1.25, "1899-12-28 18:00:00"),
            (0.5, "12:00:00"),
            (44_197.423_726_851_9, "2021-01-01 10:10:10"),
            (44_197.0 + 0.000_25 / 86_400.0, "2021-01-01 00:00:00.000250"),
            (2_958_465.999_988_43, "9999-12-31 23:59:59"),
        ] {
            assert_eq!(shown(serial, false).as_deref(), Some(date));
        }
        assert_eq!(shown(42_735.0, true).as_deref(), Some("2021-01-01"));
        assert_eq!([60.0, 3e6, f64::NAN].map(|serial| shown(serial, false)), [None, None, None]);
    }
}
