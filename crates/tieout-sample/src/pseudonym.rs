//! Values replaced by others of the same form, under a secret key.
//!
//! Each replacement is a keyed permutation of the values of one form, so different values stay different and equal ones
//! equal, in any table and whatever type stores them. It is a Feistel network over the digits of a mixed radix, with
//! HMAC-SHA-256 as its round function. Where a result would leave the form, it is permuted again until it does not.

use arrow::array::ArrayRef;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use tieout_model::{Error, PseudonymKey, Result};
use tieout_values::calendar::{self, DAY, SECOND};
use tieout_values::column::Kind;
use tieout_values::{Float, Number, Value, Width, cell, found, text};

use crate::table::{Prepared, is_within};

const ROUNDS: u8 = 10;
const SHORTEST_KEY: usize = 16;
/// The greatest magnitudes of the positive integer types. A replacement stays on the same side of each.
const LIMITS: [u128; 8] = [127, 255, 32_767, 65_535, (1 << 31) - 1, (1 << 32) - 1, (1 << 63) - 1, (1 << 64) - 1];

/// A key, ready for use.
pub struct Pseudonyms(Hmac<Sha256>);

/// The characters that one is replaced among: those of its kind, or for other letters those of its case nearby.
fn alphabet(character: char, starts_number: bool) -> Vec<char> {
    let kind = |letter: char| (letter.is_alphabetic(), letter.is_numeric(), letter.is_uppercase());
    match character {
        // A number must not become a code with a leading zero, nor the other way round.
        '0' if starts_number => vec!['0'],
        '0'..='9' => (if starts_number { '1' } else { '0' }..='9').collect(),
        _ if character.is_alphanumeric() => {
            let nearby = (character as u32 & !127..=character as u32 | 127).filter_map(char::from_u32);
            nearby.filter(|&other| kind(other) == kind(character)).collect()
        }
        _ => vec![character],
    }
}

/// The forms of text that have a way of their own.
#[derive(PartialEq)]
enum Form {
    Integer,
    Uuid,
    /// It starts with this day.
    Dated(i64),
    Plain,
}

fn form(written: &str) -> Form {
    let digits = written.strip_prefix('-').unwrap_or(written);
    let day = || Some(text::iso_stamp(written.get(..10).filter(|day| day.as_bytes()[4] == b'-')?.as_bytes())?.day);
    match () {
        () if !digits.is_empty() && !digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit()) => {
            Form::Integer
        }
        () if written.len() == 36 && text::uuid(written).is_some() => Form::Uuid,
        () => day().filter(|_| text::iso_stamp(written.as_bytes()).is_some()).map_or(Form::Plain, Form::Dated),
    }
}

impl Pseudonyms {
    pub fn new(key: Option<&PseudonymKey>) -> Result<Self> {
        let help =
            format!("set {} to a secret of at least {SHORTEST_KEY} characters, and keep it", PseudonymKey::VARIABLE);
        let key = key.ok_or_else(|| Error::new("--pseudonymize needs a key").help(&help))?;
        if key.0.chars().count() < SHORTEST_KEY {
            return Err(Error::new("the key for --pseudonymize is short enough to be guessed").help(help));
        }
        Hmac::new_from_slice(key.0.as_bytes()).map(Self).map_err(Error::internal)
    }

    /// An error if a column of `table` has values of a kind that cannot be replaced.
    pub fn check(table: &Prepared) -> Result<()> {
        let is_refused = |column: &&tieout_check::Column| {
            matches!(Kind::of(&column.field), Kind::Boolean | Kind::Json | Kind::Interval)
        };
        table.pseudonymized.iter().find(is_refused).map_or(Ok(()), |column| {
            let error = Error::new(format!(
                "`{}` holds booleans, intervals or JSON text, which have no pseudonyms",
                column.name
            ));
            Err(error.in_file(table.table.dataset.input().name).help("hide it with --mask"))
        })
    }

    /// Replaces the values in the `arrays` of these `columns` of a table.
    pub fn apply(&self, table: &Prepared, columns: &[usize], arrays: &mut [ArrayRef]) -> Result<()> {
        for (&column, array) in columns.iter().zip(arrays) {
            let wanted = table.pseudonymized.iter().filter(|own| own.index == column);
            let wanted: Vec<&str> = wanted.map(|own| own.name.as_str()).collect();
            if !wanted.is_empty() {
                let (field, name) = (table.source.dataset.schema().field(column), &table.source.names[column]);
                let values = (0..array.len()).map(|row| self.within(cell(array, row, field), name, &wanted));
                *array = found::array(field, &values.collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }

    /// The value of the field with this `name`, with whatever is in a `wanted` field replaced.
    fn within(&self, value: Value, name: &str, wanted: &[&str]) -> Value<'static> {
        match value {
            Value::List(items) => {
                Value::List(items.into_iter().map(|item| self.within(item, &format!("{name}[]"), wanted)).collect())
            }
            Value::Record(entries) => {
                let entry = |(key, value): (Value, Value)| {
                    let value = self.within(value, &format!("{name}.{key}"), wanted);
                    (key.into_owned(), value)
                };
                Value::Record(entries.into_iter().map(entry).collect())
            }
            value if wanted.iter().any(|outer| is_within(name, outer)) => self.value(value),
            value => value.into_owned(),
        }
    }

    fn value(&self, value: Value) -> Value<'static> {
        let day_of = |nanos: i128| calendar::split(nanos);
        match value {
            Value::Text(text) | Value::Unreadable(text) => Value::Text(self.text(&text).into()),
            Value::Number(number) => Value::Number(self.number(&number)),
            Value::Float(float) => match float.shortest() {
                Some(number) => Value::Float(Float::nearest(&self.number(&number), Width::Double)),
                None => Value::Float(float),
            },
            Value::Date(day) => Value::Date(self.day(day)),
            Value::Instant(nanos) => Value::Instant(i128::from(self.day(day_of(nanos).0)) * DAY + day_of(nanos).1),
            Value::Time(nanos) if nanos < DAY => {
                Value::Time(i128::from(self.below((nanos / SECOND) as u32, 86_400, b"time")) * SECOND + nanos % SECOND)
            }
            Value::Uuid(uuid) => Value::Uuid(self.uuid(uuid)),
            Value::Bytes(bytes) => {
                let mut digits: Vec<_> = bytes.iter().map(|&byte| (byte.into(), 256)).collect();
                self.permute(&mut digits, b"bytes");
                Value::Bytes(digits.into_iter().map(|digit| digit.0 as u8).collect())
            }
            other => other.into_owned(),
        }
    }

    fn text(&self, written: &str) -> String {
        // The padding of a fixed width is no part of a value.
        let (padding, written) = (&written[written.trim_end_matches(' ').len()..], written.trim_end_matches(' '));
        let own = form(written);
        let replaced = match own {
            Form::Dated(day) => format!("{}{}", Value::Date(self.day(day)), &written[10..]),
            Form::Uuid => {
                let uuid = Value::Uuid(self.uuid(text::uuid(written).unwrap_or_default())).to_string();
                if written.contains(char::is_uppercase) { uuid.to_uppercase() } else { uuid }
            }
            Form::Integer | Form::Plain => {
                let range = |text: &str| {
                    let magnitude =
                        text.trim_start_matches('-').parse::<u128>().ok().filter(|_| own == Form::Integer)?;
                    Some(LIMITS.partition_point(|&limit| limit + u128::from(text.starts_with('-')) < magnitude))
                };
                let is_null = text::is_null_word(written);
                let steps = std::iter::successors(Some(self.characters(written)), |text| Some(self.characters(text)));
                let mut fitting = steps.filter(|text| {
                    form(text) == own && range(text) == range(written) && text::is_null_word(text) == is_null
                });
                fitting.next().unwrap_or_default()
            }
        };
        replaced + padding
    }

    fn characters(&self, text: &str) -> String {
        let before = std::iter::once(' ').chain(text.chars());
        let alphabets: Vec<Vec<char>> =
            text.chars().zip(before).map(|(own, before)| alphabet(own, !before.is_ascii_digit())).collect();
        let digit =
            |(own, all): (char, &Vec<char>)| (all.partition_point(|&other| other < own) as u32, all.len() as u32);
        let mut digits: Vec<_> = text.chars().zip(&alphabets).map(digit).filter(|digit| digit.1 > 1).collect();
        self.permute(&mut digits, alphabets.iter().map(|all| all[0]).collect::<String>().as_bytes());
        let mut digits = digits.into_iter();
        alphabets
            .iter()
            .map(|all| all[if all.len() > 1 { digits.next().map_or(0, |digit| digit.0 as usize) } else { 0 }])
            .collect()
    }

    /// The whole part is replaced as an integer is. The fraction keeps its places, so that 1.5 and 1.50 stay equal.
    fn number(&self, number: &Number) -> Number {
        let written = number.trimmed().to_string();
        let (mantissa, exponent) = written.find(['e', 'E']).map_or((&*written, ""), |at| written.split_at(at));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let backwards: String = fraction.chars().rev().collect();
        let fraction: String = self.characters(&backwards).chars().rev().collect();
        let point = if fraction.is_empty() { "" } else { "." };
        text::plain_number(&format!("{}{point}{fraction}{exponent}", self.text(whole))).unwrap_or(Number::new(0, 0))
    }

    /// Another day of the same year.
    fn day(&self, day: i64) -> i64 {
        let year = calendar::date_of(day).0;
        let Some((first, next)) = calendar::day_of(year, 1, 1).zip(calendar::day_of(year + 1, 1, 1)) else {
            return day;
        };
        first + i64::from(self.below((day - first) as u32, (next - first) as u32, &year.to_le_bytes()))
    }

    /// Its version and its variant stay.
    fn uuid(&self, uuid: u128) -> u128 {
        let places = (0..32).filter(|place| ![15, 19].contains(place));
        let mut digits: Vec<_> = places.clone().map(|place| ((uuid >> (4 * place)) as u32 & 15, 16)).collect();
        self.permute(&mut digits, b"uuid");
        places
            .zip(digits)
            .fold(uuid, |uuid, (place, digit)| uuid & !(15 << (4 * place)) | u128::from(digit.0) << (4 * place))
    }

    /// Another number below `bound`.
    fn below(&self, number: u32, bound: u32, tweak: &[u8]) -> u32 {
        let (radix, mut number) = (bound.isqrt() + 1, number);
        loop {
            let mut digits = [(number / radix, radix), (number % radix, radix)];
            self.permute(&mut digits, tweak);
            number = digits[0].0 * radix + digits[1].0;
            if number < bound {
                return number;
            }
        }
    }

    /// Permutes digits, each of which stands with its radix. Each `tweak` gives another permutation.
    fn permute(&self, digits: &mut [(u32, u32)], tweak: &[u8]) {
        if let [(only, radix)] = digits {
            *only = self.below(*only, *radix, tweak);
            return;
        }
        let keyed = self.0.clone().chain_update((tweak.len() as u64).to_le_bytes()).chain_update(tweak);
        let (mut changed, mut other) = digits.split_at_mut(digits.len() / 2);
        for round in 0..ROUNDS {
            let state = other
                .iter()
                .fold(keyed.clone().chain_update([round]), |state, digit| state.chain_update(digit.0.to_le_bytes()));
            for (number, digits) in (0u32..).zip(changed.chunks_mut(8)) {
                let bytes = state.clone().chain_update(number.to_le_bytes()).finalize().into_bytes();
                for ((digit, radix), word) in digits.iter_mut().zip(bytes.as_chunks().0) {
                    *digit = (*digit + u32::from_le_bytes(*word) % *radix) % *radix;
                }
            }
            std::mem::swap(&mut changed, &mut other);
        }
    }
}
