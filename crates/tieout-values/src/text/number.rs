//! Numbers as people and programs write them.

use crate::Number;
use crate::spelling::{Evidence, Spelling};

/// Text with more digits, or a larger exponent, is not taken for a number: arithmetic on it would have no bound.
const MAX_DIGITS: usize = 150_000;
const MAX_EXPONENT: i32 = 9_999;

/// A number as programs write it, with a point and no grouping.
pub fn plain_number(text: &str) -> Option<Number> {
    Layout::of(text, '.').filter(|layout| layout.group.is_none())?.value()
}

/// The number that `text` spells. Codes (`00420`, `+49`, `12E3`) are numbers only where they are `expected` to be.
/// Whatever the text shows about its column's spelling is added to `seen`.
#[inline]
pub fn number(text: &str, spelling: &Spelling, expected: bool, seen: &mut Evidence) -> Option<Number> {
    match quick_decimal(text.as_bytes(), seen) {
        Some((digits, places)) if places == 0 || !spelling.decimal_comma => Some(Number::new(digits.into(), places)),
        _ => any_number(text, spelling, expected, seen),
    }
}

/// The digits and decimal places of the commonest numbers: short, with a point or none, and no code.
#[inline]
fn quick_decimal(text: &[u8], seen: &mut Evidence) -> Option<(i64, i32)> {
    let negative = *text.first()? == b'-';
    let body = &text[usize::from(negative)..];
    if body.is_empty() || body.len() > 18 {
        return None;
    }
    let (mut digits, mut whole) = (0i64, body.len());
    for (index, &byte) in body.iter().enumerate() {
        match byte.wrapping_sub(b'0') {
            digit @ 0..=9 => digits = digits * 10 + i64::from(digit),
            _ if byte == b'.' && whole == body.len() => whole = index,
            _ => return None,
        }
    }
    let places = (body.len() - whole).saturating_sub(1);
    if whole == 0 || (whole > 1 && body[0] == b'0') || whole + 1 == body.len() {
        return None;
    }
    *seen |= point_evidence(whole, places, body[0]);
    Some((if negative { -digits } else { digits }, places as i32))
}

#[inline(always)]
fn point_evidence(whole: usize, places: usize, first: u8) -> Evidence {
    match places {
        0 => Evidence::default(),
        3 if whole <= 3 && first != b'0' => Evidence::MAYBE_POINT,
        _ => Evidence::POINT,
    }
}

/// The digits and decimal places of the first `length` bytes of `rest`, if they are a short number with a point or
/// none, and no code. Up to eight digits are read at once, with no branch on how many they are.
#[inline(always)]
pub fn decimal_at(rest: &[u8], length: usize, seen: &mut Evidence) -> Option<(i64, i32)> {
    const ONES: u64 = u64::MAX / 255;
    let Some(word) = rest.first_chunk().filter(|word| (1..=8).contains(&length) && word[0].is_ascii_digit()) else {
        return quick_decimal(&rest[..length], seen);
    };
    // Each digit becomes its value, the last in the top byte, with zeros before the first.
    let mut digits = (u64::from_le_bytes(*word) ^ (ONES * u64::from(b'0'))) << (64 - 8 * length);
    let others = (digits | (digits & (ONES * 0x7f)).wrapping_add(ONES * 0x76)) & (ONES * 0x80);
    let (mut whole, mut places) = (length, 0);
    if others != 0 {
        let shift = others.trailing_zeros() - 7;
        if !others.is_power_of_two() || (digits >> shift) as u8 != b'.' ^ b'0' || shift == 56 {
            return None;
        }
        let before = (1 << shift) - 1;
        digits = (digits & before) << 8 | digits & !(before << 8 | 0xff);
        places = 7 - shift as usize / 8;
        whole = length - places - 1;
    }
    if (whole > 1) & (word[0] == b'0') {
        return None;
    }
    *seen |= point_evidence(whole, places, word[0]);
    let pairs = digits.wrapping_mul(10).wrapping_add(digits >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100).wrapping_add(pairs >> 16) & 0x0000_ffff_0000_ffff;
    Some((((fours & 0xffff_ffff) * 10_000 + (fours >> 32)) as i64, places as i32))
}

/// [`quick_decimal`] of a number that is filled up with zeros, for a column in which that is no code.
#[inline(never)]
pub(crate) fn zero_filled(text: &[u8], seen: &mut Evidence) -> Option<(i64, i32)> {
    let unsigned = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    let zeros = unsigned.windows(2).take_while(|pair| pair[0] == b'0' && pair[1].is_ascii_digit()).count();
    let (digits, places) = quick_decimal(&unsigned[zeros..], &mut Evidence::default()).filter(|_| zeros > 0)?;
    *seen |= point_evidence(unsigned.len(), places as usize, b'0');
    Some((if text[0] == b'-' { -digits } else { digits }, places))
}

fn any_number(text: &str, spelling: &Spelling, expected: bool, seen: &mut Evidence) -> Option<Number> {
    let starts = |byte| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b',');
    let goes_on = |byte| starts(byte) || matches!(byte, b'e' | b'E' | b' ' | b'\'' | 0x80..);
    if !text.bytes().next().is_some_and(starts) || !text.bytes().all(goes_on) {
        return None;
    }
    let (point, comma) = (Layout::of(text, '.'), Layout::of(text, ','));
    *seen |= match (&point, &comma) {
        (Some(_), None) => Evidence::POINT,
        (None, Some(_)) => Evidence::COMMA,
        (Some(_), Some(_)) if text.contains('.') => Evidence::MAYBE_POINT,
        (Some(_), Some(_)) if text.contains(',') => Evidence::MAYBE_COMMA,
        _ => Evidence::default(),
    };
    if let Some(layout) = point.as_ref().or(comma.as_ref()).filter(|layout| layout.is_spaced()) {
        *seen |= if layout.fraction.is_empty() { Evidence::MAYBE_SPACED } else { Evidence::SPACED };
    }
    let layout = if spelling.decimal_comma { comma } else { point }?;
    let readable =
        (expected || !layout.code) && (spelling.spaced || !layout.is_spaced() || !layout.fraction.is_empty());
    layout.value().filter(|_| readable)
}

/// The parts of a number under one decimal mark.
struct Layout<'a> {
    negative: bool,
    /// The digits before the mark, with any grouping marks.
    whole: &'a str,
    group: Option<char>,
    fraction: &'a str,
    exponent: i32,
    code: bool,
}

impl<'a> Layout<'a> {
    fn of(text: &'a str, mark: char) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (body, exponent) =
            unsigned.split_once(['e', 'E']).map_or((unsigned, None), |(body, rest)| (body, Some(rest)));
        let (whole, fraction) = body.split_once(mark).unwrap_or((body, ""));
        let group = whole.chars().find(|letter| !letter.is_ascii_digit());
        let sound = is_digits(fraction)
            && (1..=MAX_DIGITS).contains(&(whole.len() + fraction.len()))
            && group.is_none_or(|group| exponent.is_none() && is_grouped(whole, group));
        let bare_exponent = exponent.is_some_and(|exponent| is_digits(exponent) && !body.contains(mark));
        Some(Self {
            negative: text.starts_with('-'),
            whole,
            group,
            fraction,
            exponent: exponent.map_or(Some(0), |digits| digits.parse().ok())?,
            code: text.starts_with('+') || (whole.len() > 1 && whole.starts_with('0')) || bare_exponent,
        })
        .filter(|layout| sound && (-MAX_EXPONENT..=MAX_EXPONENT).contains(&layout.exponent))
    }

    fn is_spaced(&self) -> bool {
        self.group.is_some_and(|group| !matches!(group, '.' | ','))
    }

    fn value(&self) -> Option<Number> {
        let digits = self.whole.bytes().filter(u8::is_ascii_digit).chain(self.fraction.bytes());
        Some(Number::from_digits(self.negative, digits, i32::try_from(self.fraction.len()).ok()? - self.exponent))
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `whole` is in groups of three, or as in India, of two before a last three.
fn is_grouped(whole: &str, group: char) -> bool {
    let groups: Vec<&str> = whole.split(group).collect();
    let [first, middle @ .., last] = &groups[..] else { return false };
    let all_of = |size| first.len() <= size && middle.iter().all(|digits| digits.len() == size);
    matches!(group, '.' | ',' | ' ' | '\u{a0}' | '\u{202f}' | '\'' | '\u{2019}')
        && groups.iter().all(|digits| is_digits(digits))
        && first.starts_with(|digit| digit != '0')
        && last.len() == 3
        && (all_of(3) || (group == ',' && all_of(2)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(text: &str, decimal_comma: bool) -> Option<String> {
        let spelling = Spelling { decimal_comma, ..Spelling::default() };
        number(text, &spelling, false, &mut Evidence::default()).map(|number| number.trimmed().to_string())
    }

    #[test]
    fn spellings_of_numbers() {
        for (text, comma, value) in [
            ("1e-05", false, "0.00001"),
            ("6.2e1", false, "62"),
            ("-.50", false, "-0.5"),
            ("1,234.50", false, "1234.5"),
            ("12,34,567", false, "1234567"),
            ("1'234.5", false, "1234.5"),
            ("1\u{202f}234,50", true, "1234.5"),
            ("1.234", true, "1234"),
            ("1,5E+03", true, "1500"),
        ] {
            assert_eq!(read(text, comma).as_deref(), Some(value), "{text}");
        }
    }

    #[test]
    fn codes_and_malformed_numbers_stay_text() {
        for text in
            ["00420", "+49", "12E3", "-01", "1,23", "1,2345.0", "123 456", "", "-", ".", "1e", "1.0e99999", "1.2.3"]
        {
            assert_eq!(read(text, false), None, "{text}");
        }
    }

    proptest! {
        #[test]
        fn reading_a_word_agrees_with_reading_bytes(text in "[0-9]{0,5}[-./:é]?[0-9.]{0,5}", after in "[0-9.a]{0,9}") {
            let (mut word_seen, mut seen) = (Evidence::default(), Evidence::default());
            let read = decimal_at(format!("{text}{after}").as_bytes(), text.len(), &mut word_seen);
            prop_assert_eq!((read, word_seen), (quick_decimal(text.as_bytes(), &mut seen), seen));
        }

        #[test]
        fn the_reader_of_zeros_agrees_with_the_full_one(text in "[-+]?0{0,4}-?[0-9.]{0,8}") {
            let (mut quick_seen, mut seen) = (Evidence::default(), Evidence::default());
            if let Some((digits, places)) = zero_filled(text.as_bytes(), &mut quick_seen) {
                let full = any_number(&text, &Spelling::default(), true, &mut seen);
                prop_assert_eq!((Some(Number::new(digits.into(), places)), quick_seen), (full, seen));
            }
        }

        #[test]
        fn the_quick_reader_agrees_with_the_full_one(text in "-?[0-9.]{0,20}") {
            let (mut quick_seen, mut seen) = (Evidence::default(), Evidence::default());
            if let Some((digits, places)) = quick_decimal(text.as_bytes(), &mut quick_seen) {
                let full = any_number(&text, &Spelling::default(), false, &mut seen);
                prop_assert_eq!((Some(Number::new(digits.into(), places)), quick_seen), (full, seen));
            }
        }
    }
}
