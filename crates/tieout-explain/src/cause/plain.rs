//! The causes that one cell shows by itself.

use encoding_rs::WINDOWS_1252;
use tieout_model::{Cause, Sides};
use tieout_values::Value;
use tieout_values::calendar::{date_of, split};
use tieout_values::text::month_named;
use unicode_normalization::UnicodeNormalization;

use super::change::Change;

/// A cause that needs no pattern.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Plain {
    BecameNull,
    EmptyBecameNull,
    WasNull,
    NullBecameEmpty,
    TargetUnreadable,
    SourceUnreadable,
    Whitespace,
    LetterCase,
    UnicodeForm,
    Misdecoded,
    LettersLost,
    ZerosLost,
    ZerosGained,
    SpreadsheetDate,
    SignFlipped,
    DayMonthSwapped,
}

impl Plain {
    /// The first that fits.
    pub fn of(change: &Change) -> Option<Self> {
        let unreadable = change.values.as_ref().map(|value| matches!(value, Value::Unreadable(_)));
        let is_empty = |value: &Value| *value == Value::text("");
        match (&change.values.source, &change.values.target) {
            (old, Value::Null) => return Some(if is_empty(old) { Plain::EmptyBecameNull } else { Plain::BecameNull }),
            (Value::Null, new) => return Some(if is_empty(new) { Plain::NullBecameEmpty } else { Plain::WasNull }),
            _ if unreadable.target && !unreadable.source => return Some(Plain::TargetUnreadable),
            _ => {}
        }
        let flipped = || {
            change
                .numbers
                .as_ref()
                .is_some_and(|numbers| !numbers.source.is_zero() && numbers.target == -&numbers.source)
        };
        (change.texts.as_ref().filter(|texts| texts.source != texts.target))
            .and_then(|texts| of_texts(&texts.source, &texts.target, &change.values.target))
            .or_else(|| flipped().then_some(Plain::SignFlipped))
            .or_else(|| change.times.filter(|&times| is_day_for_month(times)).map(|_| Plain::DayMonthSwapped))
            .or((unreadable.source && !unreadable.target).then_some(Plain::SourceUnreadable))
    }

    fn describe(self) -> (Cause, &'static str) {
        match self {
            Plain::BecameNull => (Cause::BecameNull, "became NULL"),
            Plain::EmptyBecameNull => (Cause::BecameNull, "empty text became NULL"),
            Plain::WasNull => (Cause::WasNull, "was NULL"),
            Plain::NullBecameEmpty => (Cause::WasNull, "NULL became empty text"),
            Plain::TargetUnreadable => (Cause::Unreadable, "not of the source's type"),
            Plain::SourceUnreadable => (Cause::Unreadable, "was not of the target's type"),
            Plain::Whitespace => (Cause::Whitespace, "white space differs"),
            Plain::LetterCase => (Cause::LetterCase, "letter case differs"),
            Plain::UnicodeForm => (Cause::UnicodeForm, "another Unicode form"),
            Plain::Misdecoded => (Cause::WrongEncoding, "UTF-8 read as Latin-1"),
            Plain::LettersLost => (Cause::WrongEncoding, "letters lost in encoding"),
            Plain::ZerosLost => (Cause::LeadingZeros, "leading zeros lost"),
            Plain::ZerosGained => (Cause::LeadingZeros, "leading zeros added"),
            Plain::SpreadsheetDate => (Cause::SpreadsheetDate, "made a date by a spreadsheet"),
            Plain::SignFlipped => (Cause::SignFlipped, "sign flipped"),
            Plain::DayMonthSwapped => (Cause::DayMonthSwapped, "day and month swapped"),
        }
    }

    pub fn cause(self) -> Cause {
        self.describe().0
    }

    pub fn detail(self) -> &'static str {
        self.describe().1
    }
}

fn of_texts(old: &str, new: &str, new_value: &Value) -> Option<Plain> {
    fn solid(text: &str) -> impl Iterator<Item = char> {
        text.chars().filter(|letter| !letter.is_whitespace() && !matches!(letter, '\u{200b}' | '\u{feff}'))
    }
    fn folded(text: &str) -> impl Iterator<Item = char> {
        text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase)
    }
    let ascii = old.is_ascii() && new.is_ascii();
    Some(match () {
        () if solid(old).eq(solid(new)) => Plain::Whitespace,
        () if if ascii { old.eq_ignore_ascii_case(new) } else { folded(old).eq(folded(new)) } => Plain::LetterCase,
        () if !ascii && old.nfkc().eq(new.nfkc()) => Plain::UnicodeForm,
        () if !ascii && (is_misdecoded(old, new) || is_misdecoded(new, old)) => Plain::Misdecoded,
        () if !ascii && has_lost_letters(old, new) => Plain::LettersLost,
        () if without_zeros(old) == without_zeros(new) => {
            if new.len() < old.len() {
                Plain::ZerosLost
            } else {
                Plain::ZerosGained
            }
        }
        () if is_spreadsheet_date(old, new, new_value) => Plain::SpreadsheetDate,
        () => return None,
    })
}

/// Whether `garbled` is the UTF-8 of `sound` read as Windows-1252 or Latin-1, once or twice.
fn is_misdecoded(sound: &str, garbled: &str) -> bool {
    let readings: [fn(&str) -> String; 2] = [
        |text| WINDOWS_1252.decode_without_bom_handling(text.as_bytes()).0.into_owned(),
        |text| text.bytes().map(char::from).collect(),
    ];
    garbled.len() > sound.len() && readings.iter().any(|read| read(sound) == garbled || read(&read(sound)) == garbled)
}

/// Whether each run of letters beyond ASCII became question marks or replacement characters, and nothing else changed.
fn has_lost_letters(old: &str, new: &str) -> bool {
    let is_mark = |letter: char| matches!(letter, '?' | '\u{fffd}');
    let skeleton = |text: &str, lost: &dyn Fn(char) -> bool| {
        let mut letters: Vec<char> = text.chars().map(|letter| if lost(letter) { '?' } else { letter }).collect();
        letters.dedup_by(|a, b| *a == '?' && *b == '?');
        letters
    };
    let one_for_one = || {
        old.chars().count() == new.chars().count()
            && old.chars().zip(new.chars()).all(|(old, new)| old == new || (!old.is_ascii() && is_mark(new)))
    };
    !old.is_ascii()
        && (skeleton(old, &|letter| !letter.is_ascii() || is_mark(letter)) == skeleton(new, &is_mark) || one_for_one())
}

/// The sign, and the rest without the zeros that stand before another digit.
fn without_zeros(text: &str) -> (bool, &str) {
    let mut rest = text.strip_prefix('-').unwrap_or(text);
    while let [b'0', b'0'..=b'9', ..] = rest.as_bytes() {
        rest = &rest[1..];
    }
    (text.starts_with('-'), rest)
}

/// A spreadsheet takes `5-9`, `10/14` or `MARCH1` for a month with a day or a year.
fn is_spreadsheet_date(old: &str, new: &str, new_value: &Value) -> bool {
    let small = |digits: &str| digits.parse::<u32>().ok().filter(|_| digits.len() <= 2 && !digits.starts_with('+'));
    let named = |text: &str| {
        let (name, digits) = text.split_at(text.find(|letter: char| letter.is_ascii_digit())?);
        Some((month_named(name.trim_end_matches('-').as_bytes())?, small(digits)?))
    };
    let numbers = old.split_once(['-', '/']).and_then(|(first, second)| Some((small(first)?, small(second)?)));
    let meant =
        |date: (u32, u32)| numbers.is_some_and(|(a, b)| date == (a, b) || date == (b, a)) || named(old) == Some(date);
    let day_first = || new.split_once('-').and_then(|(day, name)| Some((month_named(name.as_bytes())?, small(day)?)));
    let whole =
        new_value.as_nanos().filter(|_| !matches!(new_value, Value::Time(_))).map(split).filter(|(_, time)| *time == 0);
    let whole = whole.map(|(day, _)| date_of(day)).is_some_and(|(year, month, day)| {
        meant((month, day)) || (day == 1 && meant((month, year.rem_euclid(100) as u32)))
    });
    whole || (new.contains('-') && day_first().or_else(|| named(new)).is_some_and(meant))
}

fn is_day_for_month(times: Sides<i128>) -> bool {
    let ((old_day, old_time), (new_day, new_time)) = (split(times.source), split(times.target));
    let (year, month, day) = date_of(old_day);
    old_time == new_time && old_day != new_day && date_of(new_day) == (year, day, month)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_two_texts_show() {
        for (old, new, plain) in [
            ("a b", "a\u{a0}b ", Some(Plain::Whitespace)),
            ("Straße", "STRASSE", Some(Plain::LetterCase)),
            ("ñ", "n\u{303}", Some(Plain::UnicodeForm)),
            ("it’s", "itâ€™s", Some(Plain::Misdecoded)),
            ("café", "caf??", Some(Plain::LettersLost)),
            ("café", "cafe", None),
            ("-007.5", "-7.5", Some(Plain::ZerosLost)),
            ("0abc", "abc", None),
            ("10-14", "Oct-14", Some(Plain::SpreadsheetDate)),
            ("SEPT2", "2-Sep", Some(Plain::SpreadsheetDate)),
            ("5-9", "10-May", None),
        ] {
            assert_eq!(of_texts(old, new, &Value::text(new)), plain, "{old} to {new}");
        }
    }
}
