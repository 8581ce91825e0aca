//! Text read as a value of another kind. Each reader takes the whole text, or gives `None`.

mod json;
mod number;
mod stamp;

pub use json::json;
pub(crate) use number::zero_filled;
pub use number::{decimal_at, number, plain_number};
pub use stamp::{Stamp, iso_stamp, month_named, stamp, time_of_day};

use crate::calendar::DAY;
use crate::{Float, Value, Width};

/// Whether `text` is a word that means NULL against a declared column that is not text.
pub fn is_null_word(text: &str) -> bool {
    matches!(text, "NA" | "N/A" | "NULL" | "None" | "\\N")
}

/// `true` or `false` in any case; where a boolean is `expected`, also `t`, `yes`, `y`, `1` and their opposites.
pub fn boolean(text: &str, expected: bool) -> Option<bool> {
    const WORDS: [&str; 10] = ["true", "false", "t", "f", "yes", "no", "y", "n", "1", "0"];
    let words = &WORDS[..if expected { WORDS.len() } else { 2 }];
    words.iter().position(|word| word.eq_ignore_ascii_case(text)).map(|index| index % 2 == 0)
}

/// NaN or an infinity. Unless a number is `expected`, only the spellings that programs write count, since `Nan` is
/// a name and `INF` a code.
pub fn not_finite(text: &str, expected: bool) -> Option<Float> {
    let word = text.strip_prefix(['-', '+']).unwrap_or(text);
    let is =
        |words: &[&str]| words.iter().any(|known| *known == word || (expected && known.eq_ignore_ascii_case(word)));
    let value = if is(&["NaN", "nan"]) {
        f64::NAN
    } else if is(&["inf", "Inf", "Infinity"]) {
        if text.starts_with('-') { f64::NEG_INFINITY } else { f64::INFINITY }
    } else {
        return None;
    };
    Some(Float::new(value, Width::Double))
}

/// A UUID in any case, with all its hyphens or none, in braces or not.
pub fn uuid(text: &str) -> Option<u128> {
    let bytes = text.strip_prefix('{').and_then(|inner| inner.strip_suffix('}')).unwrap_or(text).as_bytes();
    let is_hyphen = |index| bytes.len() == 36 && matches!(index, 8 | 13 | 18 | 23);
    if !matches!(bytes.len(), 32 | 36) {
        return None;
    }
    bytes.iter().enumerate().try_fold(0, |uuid: u128, (index, &byte)| match is_hyphen(index) {
        true => (byte == b'-').then_some(uuid),
        false => Some(uuid << 4 | u128::from(char::from(byte).to_digit(16)?)),
    })
}

/// An interval in ISO 8601 (`P1DT2H`) or in words (`1 day 02:00:00`, `500ms`).
pub fn interval(text: &str) -> Option<Value<'static>> {
    signed_parts(text).or_else(|| span(text))
}

/// As PostgreSQL and tieout write an interval, where each part has a sign of its own: `-1 days +02:00:00`.
fn signed_parts(text: &str) -> Option<Value<'static>> {
    let (mut words, mut months, mut nanos) = (text.split(' '), 0i64, 0i128);
    while let Some(word) = words.next() {
        if let Some((hours, rest)) = word.split_once(':') {
            let whole = i128::from(hours.parse::<i64>().ok()?.unsigned_abs()) * DAY / 24;
            let clock = whole + i128::from(time_of_day(&format!("00:{rest}"))?);
            let plain = rest.bytes().all(|byte| byte.is_ascii_digit() || b":.".contains(&byte));
            nanos += if hours.starts_with('-') { -clock } else { clock };
            return (plain && words.next().is_none()).then_some(Value::Interval(months, nanos));
        }
        let count = i64::from(word.parse::<i32>().ok()?);
        match words.next()? {
            "year" | "years" => months = months.checked_add(12 * count)?,
            "mon" | "mons" | "month" | "months" => months = months.checked_add(count)?,
            "day" | "days" => nanos += i128::from(count) * DAY,
            _ => return None,
        }
    }
    Some(Value::Interval(months, nanos))
}

fn span(text: &str) -> Option<Value<'static>> {
    let span: jiff::Span = text.parse().ok()?;
    let months = i64::from(span.get_years()) * 12 + i64::from(span.get_months());
    let days = i128::from(span.get_weeks()) * 7 + i128::from(span.get_days());
    let rest = jiff::SignedDuration::try_from(span.years(0).months(0).weeks(0).days(0)).ok()?;
    Some(Value::Interval(months, days * DAY + rest.as_nanos()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calendar::SECOND;

    #[test]
    fn uuids_read_in_their_usual_spellings() {
        let expected = Some(0x123e4567_e89b_12d3_a456_426614174000);
        assert_eq!(uuid("123e4567-e89b-12d3-a456-426614174000"), expected);
        assert_eq!(uuid("{123E4567E89B12D3A456426614174000}"), expected);
        assert_eq!(uuid("123e4567-e89b-12d3-a456_426614174000"), None);
    }

    #[test]
    fn intervals_read_as_months_and_nanoseconds() {
        assert_eq!(interval("1 year 2 months 1 day 00:00:01.5"), Some(Value::Interval(14, DAY + 3 * SECOND / 2)));
        assert_eq!(interval("1 mon -1 days +00:00:01"), Some(Value::Interval(1, SECOND - DAY)));
        assert_eq!(interval("-00:00:01"), Some(Value::Interval(0, -SECOND)));
        assert_eq!(interval("-PT1S"), Some(Value::Interval(0, -SECOND)));
    }
}
