//! Dates, timestamps and times of day as people and programs write them.

use crate::calendar::{DAY, SECOND, Zone, day_of};
use crate::spelling::{Evidence, Order, Spelling};

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
    "december",
];
/// From that of 1970-01-01.
const WEEKDAYS: [&str; 7] = ["thursday", "friday", "saturday", "sunday", "monday", "tuesday", "wednesday"];

/// A date as written, with its time and its offset from UTC if it has them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    /// Days since 1970-01-01.
    pub day: i64,
    /// Nanoseconds since midnight.
    pub time: Option<i64>,
    /// Seconds ahead of UTC.
    pub offset: Option<i32>,
}

impl Stamp {
    /// The instant. Without an offset, the stamp is in `zone`, or else in UTC.
    #[inline]
    pub fn instant(self, zone: Option<&Zone>) -> i128 {
        let local = i128::from(self.day) * DAY + i128::from(self.time.unwrap_or(0));
        match (self.offset, zone) {
            (Some(offset), _) => local - i128::from(offset) * SECOND,
            (None, Some(zone)) => zone.to_instant(local),
            (None, None) => local,
        }
    }
}

/// The date or timestamp that `text` spells. `20240331` is one only where a date is `expected`.
/// Whatever the text shows about the order of its column's dates is added to `seen`.
#[inline]
pub fn stamp(text: &str, spelling: &Spelling, expected: bool, seen: &mut Evidence) -> Option<Stamp> {
    if let Some(stamp) = spelling.pattern.as_ref().and_then(|pattern| by_pattern(pattern, text)) {
        return Some(stamp);
    }
    iso_stamp(text.as_bytes()).or_else(|| any_stamp(text, spelling.order, expected, seen))
}

/// A stamp that starts with a date such as `2024-03-31`.
#[inline(always)]
pub fn iso_stamp(text: &[u8]) -> Option<Stamp> {
    let (date, rest) = text.split_first_chunk()?;
    let day = iso_date(date)?;
    if rest.is_empty() { Some(Stamp { day, time: None, offset: None }) } else { Cursor(rest).after_date(day) }
}

/// The nanoseconds since midnight that `text` spells.
pub fn time_of_day(text: &str) -> Option<i64> {
    let mut cursor = Cursor(text.as_bytes());
    cursor.time().filter(|_| cursor.0.is_empty())
}

/// The month, from 1 to 12, with this English name or its abbreviation.
pub fn month_named(word: &[u8]) -> Option<u32> {
    position_in(&MONTHS, word).or(word.eq_ignore_ascii_case(b"sept").then_some(8)).map(|index| index as u32 + 1)
}

/// The name that `word` is, or is the first three letters of.
#[inline(always)]
fn position_in(names: &[&str], word: &[u8]) -> Option<usize> {
    let start = word.first_chunk::<3>()?.map(|letter| letter.to_ascii_lowercase());
    let index = names.iter().position(|name| name.as_bytes().starts_with(&start))?;
    (word.len() == 3 || names[index].as_bytes().eq_ignore_ascii_case(word)).then_some(index)
}

#[inline(always)]
fn iso_date(text: &[u8; 10]) -> Option<i64> {
    let digit = |index: usize| u32::from(text[index] ^ b'0');
    let most =
        digit(0).max(digit(1)).max(digit(2)).max(digit(3)).max(digit(5)).max(digit(6)).max(digit(8)).max(digit(9));
    if most > 9 || text[4] != b'-' || text[7] != b'-' {
        return None;
    }
    let two = |index: usize| digit(index) * 10 + digit(index + 1);
    day_of((two(0) * 100 + two(2)).into(), two(5), two(8))
}

fn by_pattern(pattern: &str, text: &str) -> Option<Stamp> {
    let parsed = jiff::fmt::strtime::parse(pattern, text).ok()?;
    let date = parsed.to_date().ok()?;
    let since_midnight = |time: jiff::civil::Time| time.duration_since(jiff::civil::Time::midnight()).as_nanos() as i64;
    Some(Stamp {
        day: day_of(date.year().into(), date.month() as u32, date.day() as u32)?,
        time: if parsed.hour().is_some() { Some(since_midnight(parsed.to_time().ok()?)) } else { None },
        offset: parsed.offset().map(|offset| offset.seconds()),
    })
}

fn any_stamp(text: &str, order: Order, expected: bool, seen: &mut Evidence) -> Option<Stamp> {
    if !(6..=64).contains(&text.len()) {
        return None;
    }
    let mut cursor = Cursor(text.as_bytes());
    let weekday = cursor.attempt(|cursor| {
        let weekday = position_in(&WEEKDAYS, cursor.word());
        weekday.filter(|_| cursor.eat(b",") | cursor.eat(b" "))
    });
    let (day, shows) = match cursor.attempt(Cursor::month) {
        Some(month) => {
            cursor.gap();
            let day = cursor.digits(1, 2)?;
            cursor.ordinal();
            (cursor.gap() && (cursor.0.len() >= 4 || expected)).then_some(())?;
            (day_of(cursor.year()?, month, day), Evidence::default())
        }
        None => cursor.date_from_digits(order, expected)?,
    };
    // A date in the other order is evidence only if the rest of the text is sound.
    let stamp = cursor.after_date(day.unwrap_or(0))?;
    *seen |= shows;
    day.filter(|day| weekday.is_none_or(|weekday| day.rem_euclid(7) == weekday as i64)).map(|_| stamp)
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    /// Reads with `read`, and stays put if that fails.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    #[inline]
    fn eat(&mut self, word: &[u8]) -> bool {
        let found = self.0.split_at_checked(word.len()).filter(|(head, _)| head.eq_ignore_ascii_case(word));
        found.map(|(_, rest)| self.0 = rest).is_some()
    }

    #[inline]
    fn take(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let (head, rest) = self.0.split_at(self.0.iter().take_while(|byte| wanted(byte)).count());
        self.0 = rest;
        head
    }

    fn word(&mut self) -> &'a [u8] {
        self.take(u8::is_ascii_alphabetic)
    }

    fn month(&mut self) -> Option<u32> {
        month_named(self.word())
    }

    fn ordinal(&mut self) {
        let _ = [b"st", b"nd", b"rd", b"th"].iter().any(|suffix| self.eat(*suffix));
    }

    /// Passes the marks around a month's name, and says whether there were any.
    fn gap(&mut self) -> bool {
        !self.take(|byte| b" ,.-/".contains(byte)).is_empty()
    }

    #[inline]
    fn digits(&mut self, least: usize, most: usize) -> Option<u32> {
        let digits = self.take(u8::is_ascii_digit);
        (least..=most).contains(&digits.len()).then(|| value_of(digits))
    }

    fn year(&mut self) -> Option<i64> {
        year_of(self.take(u8::is_ascii_digit))
    }

    /// A date that starts with a digit: its day under `order` if it has one, and what it shows about the order.
    fn date_from_digits(&mut self, order: Order, expected: bool) -> Option<(Option<i64>, Evidence)> {
        let plain = |day| Some((day, Evidence::default()));
        let first = self.take(u8::is_ascii_digit);
        match first.len() {
            8 if expected => {
                return plain(day_of(year_of(&first[..4])?, value_of(&first[4..6]), value_of(&first[6..])));
            }
            1 | 2 | 4 => {}
            5 | 6 if expected => {}
            _ => return None,
        }
        if let Some(month) = self.attempt(|cursor| {
            cursor.ordinal();
            cursor.gap();
            cursor.month()
        }) {
            self.gap();
            return match first.len() {
                4 => plain(day_of(year_of(first)?, month, self.digits(1, 2)?)),
                _ => plain(day_of(self.year()?, month, value_of(first))),
            };
        }
        let mark = [b". ".as_slice(), b"/", b"-", b"."].into_iter().find(|mark| self.eat(mark))?;
        let second = self.take(u8::is_ascii_digit);
        let last = self.eat(mark).then(|| self.take(u8::is_ascii_digit))?;
        if !(1..=2).contains(&second.len()) {
            return None;
        }
        if first.len() > 2 || (order == Order::YearFirst && last.len() <= 2) {
            let year = year_of(first).or((first.len() > 4).then(|| value_of(first).into()))?;
            return plain(day_of(year, value_of(second), (1..=2).contains(&last.len()).then(|| value_of(last))?));
        }
        // `1.2.10` is a version far more often than a date.
        if last.len() == 2 && mark != b"/" && first.len() + second.len() < 4 && !expected {
            return None;
        }
        let (year, first, second) = (year_of(last)?, value_of(first), value_of(second));
        let (day_first, month_first) = (day_of(year, second, first), day_of(year, first, second));
        let shows = match (day_first, month_first) {
            (Some(_), None) => Evidence::DAY_FIRST,
            (None, Some(_)) => Evidence::MONTH_FIRST,
            _ if day_first != month_first => Evidence::EITHER_ORDER,
            _ => Evidence::default(),
        };
        Some((if order == Order::MonthFirst { month_first } else { day_first }, shows))
    }

    /// The rest of the text after a date: nothing, or a time and perhaps an offset.
    #[inline]
    fn after_date(mut self, day: i64) -> Option<Stamp> {
        if self.0.is_empty() {
            return Some(Stamp { day, time: None, offset: None });
        }
        (self.eat(b" ") || self.eat(b"T") || self.eat(b", ")).then_some(())?;
        let time = Some(self.time()?);
        let offset = if self.0.is_empty() { None } else { Some(self.offset()?) };
        self.0.is_empty().then_some(Stamp { day, time, offset })
    }

    #[inline]
    fn time(&mut self) -> Option<i64> {
        let mut hour = self.digits(1, 2)?;
        let minute = self.eat(b":").then(|| self.digits(2, 2))??;
        let (mut second, mut nanos) = (0, 0);
        if self.eat(b":") {
            second = self.digits(2, 2)?;
            if self.eat(b".") || self.eat(b",") {
                let digits = self.take(u8::is_ascii_digit);
                let (kept, finer) = digits.split_at(digits.len().min(9));
                (!kept.is_empty() && finer.iter().all(|&digit| digit == b'0')).then_some(())?;
                nanos = value_of(kept) * 10u32.pow(9 - kept.len() as u32);
            }
        }
        if !self.0.is_empty()
            && let Some(afternoon) = self.attempt(Cursor::half_of_day)
        {
            hour = (1..=12).contains(&hour).then_some(hour % 12 + 12 * afternoon)?;
        }
        let time = i64::from(hour * 3600 + minute * 60 + second) * SECOND as i64 + i64::from(nanos);
        (minute < 60 && second < 60 && i128::from(time) <= DAY).then_some(time)
    }

    fn half_of_day(&mut self) -> Option<u32> {
        let _ = self.eat(b" ") || self.eat("\u{202f}".as_bytes());
        [b"am", b"pm"].iter().position(|half| self.eat(*half)).map(|half| half as u32)
    }

    fn offset(&mut self) -> Option<i32> {
        self.eat(b" ");
        if (self.eat(b"Z") || self.eat(b"UTC") || self.eat(b"GMT")) && self.0.is_empty() {
            return Some(0);
        }
        let sign = if self.eat(b"-") { -1 } else { self.eat(b"+").then_some(1)? };
        let digits = self.take(u8::is_ascii_digit);
        let mut part = || if self.eat(b":") { self.digits(2, 2) } else { Some(0) };
        let (hours, minutes, seconds) = match digits.len() {
            1 | 2 => (value_of(digits), part()?, part()?),
            4 => (value_of(&digits[..2]), value_of(&digits[2..]), 0),
            _ => return None,
        };
        (hours < 24 && minutes < 60 && seconds < 60).then_some(sign * (hours * 3600 + minutes * 60 + seconds) as i32)
    }
}

/// The value of at most nine digits.
#[inline]
fn value_of(digits: &[u8]) -> u32 {
    digits.iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'))
}

/// Four digits are a year as they stand. Two fall in 1969 to 2068, as in POSIX.
fn year_of(digits: &[u8]) -> Option<i64> {
    match digits.len() {
        4 => Some(value_of(digits).into()),
        2 => Some(1969 + (i64::from(value_of(digits)) - 69).rem_euclid(100)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Value;

    fn read(text: &str, expected: bool) -> Option<String> {
        let stamp = stamp(text, &Spelling::default(), expected, &mut Evidence::default())?;
        Some(Value::Instant(stamp.instant(None)).to_string())
    }

    #[test]
    fn spellings_of_one_day() {
        let spellings = "2024-03-01|2024/3/1|01.03.2024|1. 3. 2024|1/3/24|01-03-24|1 March 2024|01-MAR-24|01MAR2024|\
            Mar 1, 2024|March 1st, 2024|Friday, 1 Mar 2024|2024-Mar-01|2024-03-01T00:00|2024-02-29 24:00:00|\
            2024-03-01 12:00 AM|2024-03-01T05:30:00.000+05:30|2024-02-29 19:00:00 -0500|Fri, 01 Mar 2024 00:00:00 GMT";
        for text in spellings.split('|') {
            assert_eq!(read(text, false).as_deref(), Some("2024-03-01 00:00:00"), "{text}");
        }
        assert_eq!(read("20240301", true).as_deref(), Some("2024-03-01 00:00:00"));
    }

    #[test]
    fn near_misses_are_not_dates() {
        let texts = "20240301|09-May|Oct-14|2023-02-29|1.2.10|2024-03-01 25:00|2024-03-01x|Monday, 1 Mar 2024|\
            2024-03-01 00:00:00.0000000001|2024-03|03/25/2024|1/3-2024|2024-03-01 10:00 EST|12345678901234567890 May 24";
        for text in texts.split('|') {
            assert_eq!(read(text, false), None, "{text}");
        }
    }
}
