//! What is profiled: a column or a field inside one, and how its cells are read.

use std::borrow::Cow;

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Field, Schema};
use tieout_diff::Path;
use tieout_values::column::{Kind, Mark, element_of, entry_of, members_of};
use tieout_values::spelling::Evidence;
use tieout_values::{Float, Habits, Value, Width, cell, text};
use xxhash_rust::xxh3::xxh3_128;

use crate::facts::Sort;

/// Of a value with more bytes, only so many are kept.
pub(crate) const LONGEST: usize = 256;

/// A column, or a field inside one.
#[derive(Clone)]
pub(crate) struct Subject {
    pub name: String,
    /// The index of the column.
    pub index: usize,
    /// Its field, with the type of the values in place of any dictionary.
    pub field: Field,
    pub kind: Kind,
    /// It is a whole column.
    pub top: bool,
    /// A rule can reach it by its name.
    pub named: bool,
    pub padded: bool,
    /// All its text is measured as text, whatever else it spells.
    pub careful: bool,
    pub habits: Habits,
    pub children: Vec<Subject>,
}

impl Subject {
    /// The column with this `index`, in a `schema` whose columns have these `names`.
    pub fn column(index: usize, schema: &Schema, names: &[String], habits: &Habits) -> Self {
        let mut column = Self::new(names[index].clone(), index, schema.field(index), habits, &|name, field| {
            Path::find(name, schema, names).is_some_and(|path| std::ptr::eq(path.field, field))
        });
        (column.top, column.named) = (true, true);
        column
    }

    fn new(name: String, index: usize, field: &Field, habits: &Habits, reaches: &dyn Fn(&str, &Field) -> bool) -> Self {
        let plain = field.clone().with_data_type(decoded(field.data_type()).clone());
        let holder = if plain.data_type() == field.data_type() { field } else { &plain };
        let inside: Vec<(String, &Field)> = match (element_of(holder), entry_of(holder)) {
            (Some(element), _) => vec![(format!("{name}[]"), element)],
            (_, Some((key, value))) => vec![(format!("{name}[].key"), key), (format!("{name}[].value"), value)],
            _ => members_of(holder).into_iter().map(|member| (format!("{name}.{}", member.name()), member)).collect(),
        };
        let child = |(name, field): (String, &Field)| Self {
            named: reaches(&name, field),
            ..Self::new(name, index, field, habits, reaches)
        };
        Self {
            children: inside.into_iter().map(child).collect(),
            name,
            index,
            kind: Kind::of(field),
            top: false,
            named: false,
            careful: !Mark::Undeclared.is_on(field),
            padded: Mark::Char.is_on(field),
            habits: habits.clone(),
            field: plain,
        }
    }

    /// How many subjects it is, with those inside it.
    pub fn count(&self) -> usize {
        1 + self.children.iter().map(Self::count).sum::<usize>()
    }

    /// Text without any padding, or `None` where it stands for NULL.
    #[inline(always)]
    pub fn filled<'a>(&self, text: &'a str) -> Option<&'a str> {
        match self.kind {
            Kind::Undeclared if text.is_empty() => None,
            _ if self.padded => Some(text.trim_end_matches(' ')),
            _ => Some(text),
        }
    }

    /// One cell. Undeclared text is still text.
    pub fn stored<'a>(&'a self, array: &'a dyn Array, row: usize) -> Value<'a> {
        let value = match array.as_string_opt::<i32>().filter(|texts| self.kind.is_text() && texts.is_valid(row)) {
            Some(texts) => Value::text(texts.value(row)),
            None => cell(array, row, &self.field),
        };
        match (value, &self.habits.zone) {
            (Value::Text(Cow::Borrowed(text)), _) => self.filled(text).map_or(Value::Null, Value::text),
            (Value::Float(float), _) if float.value() == 0.0 => Value::Float(Float::new(0.0, Width::Double)),
            (Value::Instant(local), Some(zone)) if !matches!(self.kind, Kind::Timestamp { zoned: true, .. }) => {
                Value::Instant(zone.to_instant(local))
            }
            (value, _) => value,
        }
    }

    /// What some text is. Only undeclared text can be anything but text.
    #[inline]
    pub fn read<'a>(&self, written: &'a str, seen: &mut Evidence) -> (Sort, Value<'a>) {
        if self.kind != Kind::Undeclared {
            return (Sort::Text, Value::text(written));
        }
        let value = if has_digit(written.as_bytes()) {
            self.figure(written, seen)
        } else if written.len() > "-Infinity".len() {
            None
        } else if text::is_null_word(written) {
            return (Sort::NullWord, Value::text(written));
        } else {
            text::boolean(written, false)
                .map(Value::Bool)
                .or_else(|| text::not_finite(written, false).map(Value::Float))
        };
        // Without its hyphens, a UUID is more often a checksum.
        let uuid = || text::uuid(Some(written).filter(|written| written.len() == 36)?).map(Value::Uuid);
        let value = value.or_else(uuid).unwrap_or(Value::text(written));
        (Sort::of(&value), value)
    }

    #[inline]
    fn figure(&self, written: &str, seen: &mut Evidence) -> Option<Value<'static>> {
        let spelling = &self.habits.settled.spelling;
        let stamp = |seen: &mut Evidence| {
            text::stamp(written, spelling, false, seen).map(|stamp| match stamp.time {
                None => Value::Date(stamp.day),
                Some(_) => Value::Instant(stamp.instant(self.habits.zone.as_ref())),
            })
        };
        // A pattern may claim digits alone, and for `2024-03-31` a look at numbers is time lost.
        if (spelling.pattern.is_some() || written.as_bytes().get(4) == Some(&b'-'))
            && let Some(stamp) = stamp(seen)
        {
            return Some(stamp);
        }
        (text::number(written, spelling, false, seen).map(Value::Number))
            .or_else(|| stamp(seen))
            .or_else(|| text::time_of_day(written).map(|nanos| Value::Time(nanos.into())))
    }
}

/// Looks at eight bytes at a time.
#[inline]
fn has_digit(bytes: &[u8]) -> bool {
    const ONES: u64 = u64::MAX / 255;
    let Some(last) = bytes.last_chunk() else { return bytes.iter().any(u8::is_ascii_digit) };
    // A digit becomes a byte below 10, and only such a byte can start a borrow into a top bit that was clear.
    let digits = |word: &[u8; 8]| {
        let word = u64::from_le_bytes(*word) ^ (ONES * u64::from(b'0'));
        word.wrapping_sub(ONES * 10) & !word & (ONES * 0x80)
    };
    digits(last) != 0 || bytes.as_chunks().0.iter().any(|word| digits(word) != 0)
}

fn decoded(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => decoded(values),
        DataType::RunEndEncoded(_, values) => decoded(values.data_type()),
        plain => plain,
    }
}

/// A value to keep. A long one becomes [`Value::Unreadable`]: its start, then a hash that tells it from others.
pub(crate) fn kept(value: Value) -> Value<'static> {
    let cut = |text: &str| Value::Unreadable(format!("{}{:032x}", start_of(text), xxh3_128(text.as_bytes())).into());
    match &value {
        Value::Text(text) if text.len() > LONGEST => cut(text),
        Value::Unreadable(text) => cut(text),
        Value::Bytes(_) | Value::List(_) | Value::Record(_) => match value.to_string() {
            text if text.len() > LONGEST => cut(&text),
            _ => value.into_owned(),
        },
        _ => value.into_owned(),
    }
}

/// A value as reports show it, with dots in place of the end of a long one.
pub(crate) fn shown(value: &Value) -> String {
    match value {
        Value::Unreadable(cut) => cut[..cut.len() - 32].to_owned(),
        Value::Text(text) => start_of(text),
        value => value.to_string(),
    }
}

fn start_of(text: &str) -> String {
    if text.len() > LONGEST { format!("{}...", &text[..text.floor_char_boundary(LONGEST)]) } else { text.to_owned() }
}
