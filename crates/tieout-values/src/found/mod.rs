//! Columns of formats that declare no types, such as JSON, spreadsheets and SQLite.
//!
//! [`Found`] learns from all of a column's values the narrowest type that holds them exactly, and [`array`] stores
//! values as that type.

mod arrays;
pub(crate) mod mixed;
mod unite;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, IntervalUnit, TimeUnit};

pub use self::arrays::array;
pub use self::unite::{convert, unite};
use crate::build::Digits;
use crate::column::{Mark, WIDE_TIMESTAMP};
use crate::{Number, Value};

/// Objects with more fields than this between them are kept as documents: their keys are data, not names.
const MAX_FIELDS: usize = 1000;
/// Every integer of so many digits is a 64-bit float.
const FLOAT_DIGITS: i32 = 15;

const BOOLEAN: u16 = 1;
const NUMBER: u16 = 1 << 1;
const FLOAT: u16 = 1 << 2;
const DATE: u16 = 1 << 3;
const INSTANT: u16 = 1 << 4;
const TIME: u16 = 1 << 5;
const INTERVAL: u16 = 1 << 6;
const UUID: u16 = 1 << 7;
const TEXT: u16 = 1 << 8;
const BYTES: u16 = 1 << 9;
const LIST: u16 = 1 << 10;
const RECORD: u16 = 1 << 11;
/// A value that only a mixed column holds.
const OTHER: u16 = 1 << 12;

/// What the values of one column have been.
#[derive(Debug, Clone, Default)]
pub struct Found {
    kinds: u16,
    digits: Digits,
    /// An integer does not fit 64 bits.
    wide_integer: bool,
    /// An instant has digits past the microsecond.
    fine: bool,
    /// An instant is more nanoseconds than 64 bits hold.
    far: bool,
    element: Option<Box<Found>>,
    members: Members,
}

/// Plain values that would teach a [`Found`] nothing.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Room {
    /// Any text.
    pub text: bool,
    /// True and false.
    pub booleans: bool,
    /// Numbers with so many digits before the point.
    pub whole: usize,
    /// And so many after it.
    pub places: usize,
}

/// Named columns, in the order in which they first appeared.
#[derive(Debug, Clone, Default)]
pub struct Members {
    found: Vec<(String, Found)>,
    indices: HashMap<String, usize>,
    /// The index after the last that was asked for, which is mostly the next.
    next: usize,
}

impl Members {
    /// The index of the column `name`, which is added if it is new.
    pub fn index(&mut self, name: &str) -> usize {
        let index = match self.found.get(self.next) {
            Some(expected) if expected.0 == name => self.next,
            _ => self.indices.get(name).copied().unwrap_or_else(|| {
                self.indices.insert(name.to_owned(), self.found.len());
                self.found.push((name.to_owned(), Found::default()));
                self.found.len() - 1
            }),
        };
        self.next = if index + 1 < self.found.len() { index + 1 } else { 0 };
        index
    }

    /// The column at `index`.
    #[inline]
    pub fn at(&mut self, index: usize) -> &mut Found {
        &mut self.found[index].1
    }

    /// How many columns there are.
    pub fn count(&self) -> usize {
        self.found.len()
    }

    /// Takes in the columns of later rows.
    pub fn merge(&mut self, later: Members) {
        for (name, found) in later.found {
            let index = self.index(&name);
            self.at(index).merge(found);
        }
    }

    /// A field for each column.
    pub fn fields(&self) -> Vec<Field> {
        self.found.iter().map(|(name, found)| found.field(name)).collect()
    }
}

impl Found {
    /// Takes in one value.
    pub fn add(&mut self, value: &Value) {
        self.kinds |= match value {
            Value::Null => 0,
            Value::Bool(_) => BOOLEAN,
            Value::Number(number) => return self.add_number(number),
            Value::Float(_) => FLOAT,
            &Value::Date(day) if i32::try_from(day).is_ok() => self.note_instant(value, DATE),
            &Value::Instant(nanos) if i64::try_from(nanos / 1000).is_ok() => self.note_instant(value, INSTANT),
            &Value::Time(nanos) if i64::try_from(nanos).is_ok() => TIME,
            &Value::Interval(months, nanos) if arrays::interval(months, nanos).is_some() => INTERVAL,
            Value::Uuid(_) => UUID,
            Value::Text(_) => TEXT,
            Value::Bytes(_) => BYTES,
            Value::List(items) => {
                let element = self.element();
                items.iter().for_each(|item| element.add(item));
                LIST
            }
            Value::Record(entries) => self.add_entries(entries),
            _ => OTHER,
        };
    }

    /// As [`Found::add`], for any text.
    #[inline]
    pub fn add_text(&mut self) {
        self.kinds |= TEXT;
    }

    /// As [`Found::add`], for a number with fewer than 19 digits before its point, and `places` after it.
    #[inline]
    pub fn add_decimal(&mut self, whole: usize, places: usize) {
        self.kinds |= NUMBER;
        self.digits = self.digits.or(Digits { whole: whole as i32, places: places as i32 });
    }

    /// What a reader need not add.
    pub fn room(&self) -> Room {
        let [whole, places] = [self.digits.whole.min(18), self.digits.places].map(|digits| digits as usize);
        Room { text: self.kinds & TEXT != 0, booleans: self.kinds & BOOLEAN != 0, whole, places }
    }

    /// Takes in a list, and gives what its elements are to be added to.
    pub fn element(&mut self) -> &mut Found {
        self.kinds |= LIST;
        self.element.get_or_insert_default()
    }

    /// Takes in an object, and gives what its field `name` is to be added to, with the field's index. Once objects
    /// are known to be kept as documents, their fields no longer matter.
    pub fn member(&mut self, name: &str) -> Option<(usize, &mut Found)> {
        self.kinds |= RECORD;
        if self.members.count() > MAX_FIELDS {
            self.keep_whole();
        }
        (self.kinds & OTHER == 0).then(|| self.members.index(name)).map(|index| (index, self.members.at(index)))
    }

    /// Makes the column mixed, as an object that repeats a key needs.
    pub fn keep_whole(&mut self) {
        (self.kinds, self.members) = (self.kinds | OTHER, Members::default());
    }

    fn add_number(&mut self, number: &Number) {
        self.kinds |= NUMBER;
        self.digits = self.digits.or(Digits::of(number));
        self.wide_integer |= number.at_scale(0).is_none_or(|integer| i64::try_from(integer).is_err());
    }

    fn note_instant(&mut self, value: &Value, kind: u16) -> u16 {
        let nanos = value.as_nanos().unwrap_or_default();
        self.fine |= nanos % 1000 != 0;
        self.far |= i64::try_from(nanos).is_err();
        kind
    }

    fn add_entries(&mut self, entries: &[(Value, Value)]) -> u16 {
        let mut indices = Vec::with_capacity(entries.len());
        for (key, value) in entries {
            let Value::Text(name) = key else { return OTHER };
            let Some((index, member)) = self.member(name) else { return OTHER };
            member.add(value);
            indices.push(index);
        }
        indices.sort_unstable();
        if indices.windows(2).any(|pair| pair[0] == pair[1]) { OTHER } else { RECORD }
    }

    /// Takes in what was found in later rows.
    pub fn merge(&mut self, later: Found) {
        self.kinds |= later.kinds;
        self.digits = self.digits.or(later.digits);
        self.wide_integer |= later.wide_integer;
        self.fine |= later.fine;
        self.far |= later.far;
        if let Some(element) = later.element {
            self.element().merge(*element);
        }
        self.members.merge(later.members);
        if self.kinds & OTHER != 0 || self.members.count() > MAX_FIELDS {
            self.keep_whole();
        }
    }

    /// The column's field, marked [`Mark::Untyped`].
    pub fn field(&self, name: &str) -> Field {
        let field = |data_type| Field::new(name, data_type, true);
        let plain = |data_type| Some(field(data_type));
        let is = |kinds: u16| self.kinds & !kinds == 0;
        let integers = self.digits.places == 0 && !self.wide_integer;
        let typed = match self.kinds {
            0 => plain(DataType::Null),
            BOOLEAN => plain(DataType::Boolean),
            NUMBER if integers => plain(DataType::Int64),
            NUMBER if self.digits.total() <= Digits::MAX => plain(self.digits.decimal()),
            DATE => plain(DataType::Date32),
            TIME => plain(DataType::Time64(TimeUnit::Nanosecond)),
            INTERVAL => plain(DataType::Interval(IntervalUnit::MonthDayNano)),
            UUID => Some(Mark::Uuid.put_on(field(DataType::FixedSizeBinary(16)))),
            TEXT => plain(DataType::Utf8),
            LIST => self.element.as_ref().map(|element| field(DataType::List(Arc::new(element.field("item"))))),
            RECORD if self.members.count() > 0 && self.leaves() <= MAX_FIELDS => {
                plain(DataType::Struct(self.members.fields().into()))
            }
            _ if is(FLOAT | NUMBER) && integers && self.digits.whole <= FLOAT_DIGITS => plain(DataType::Float64),
            _ if is(TEXT | BYTES) => plain(DataType::Binary),
            _ if is(DATE | INSTANT) => match (self.fine, self.far) {
                (false, _) => plain(DataType::Timestamp(TimeUnit::Microsecond, None)),
                (true, false) => plain(DataType::Timestamp(TimeUnit::Nanosecond, None)),
                (true, true) => Some(Mark::WideTimestamp.put_on(field(WIDE_TIMESTAMP))),
            },
            _ => None,
        };
        Mark::Untyped.put_on(typed.unwrap_or_else(|| Mark::Mixed.put_on(field(DataType::Utf8))))
    }

    /// How many arrays the column would take, were every object a struct.
    fn leaves(&self) -> usize {
        match (self.kinds, &self.element) {
            (LIST, Some(element)) => element.leaves(),
            (RECORD, _) => self.members.found.iter().map(|member| member.1.leaves()).sum::<usize>().max(1),
            _ => 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::column::type_name;
    use crate::{Float, Width, cell, text};

    fn stored(values: &[Value]) -> (String, Vec<String>) {
        let mut found = Found::default();
        values.iter().for_each(|value| found.add(value));
        let field = found.field("v");
        let array = array(&field, values).unwrap();
        (type_name(&field).unwrap(), (0..values.len()).map(|row| cell(&array, row, &field).to_string()).collect())
    }

    #[test]
    fn documents_take_the_narrowest_type_that_loses_nothing() {
        let cases: [(&[&str], &str, &[&str]); 8] = [
            (&["1", "null"], "number", &["1", "NULL"]),
            (&["9223372036854775808", "0.5"], "number", &["9223372036854775808.0", "0.5"]),
            (&["1e-80", "1"], "mixed", &[&text::json("1e-80").unwrap().to_string(), "1"]),
            (&["1", r#""1""#, r#""\u0000d1""#], "mixed", &["1", "1", "\0d1"]),
            (&["[1]", "[]", "null"], "list<number>", &["[1]", "[]", "NULL"]),
            (
                &[r#"{"a":1}"#, r#"{"b":"x"}"#, "null"],
                "struct<a: number, b: text>",
                &[r#"{"a": 1, "b": null}"#, r#"{"a": null, "b": "x"}"#, "NULL"],
            ),
            (&[r#"{"a":1,"a":2}"#], "mixed", &[r#"{"a": 1, "a": 2}"#]),
            (&["{}"], "mixed", &["{}"]),
        ];
        for (documents, name, shown) in cases {
            let values: Vec<_> = documents.iter().map(|document| text::json(document).unwrap()).collect();
            assert_eq!(stored(&values), (name.to_owned(), shown.iter().map(|&cell| cell.to_owned()).collect()));
        }
    }

    #[test]
    fn a_mixed_column_gives_back_values_of_every_kind() {
        let values = [
            Value::Date(-1),
            Value::Instant(i128::from(i64::MAX) * 5000),
            Value::Time(7),
            Value::Interval(-1, 5),
            Value::Uuid(u128::MAX),
            Value::Bytes(vec![0, 255].into()),
            Value::Float(Float::new(f64::NAN, Width::Double)),
            Value::Record(vec![(Value::Bool(true), Value::List(vec![Value::Date(3), Value::text("\0")]))]),
        ];
        let mut found = Found::default();
        values.iter().for_each(|value| found.add(value));
        let field = found.field("v");
        let array = array(&field, &values).unwrap();
        assert_eq!((0..values.len()).map(|row| cell(&array, row, &field)).collect::<Vec<_>>(), values);
    }
}
