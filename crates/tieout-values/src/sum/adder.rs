//! Reading whole arrays as numbers and NULLs, under a form.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use arrow::compute::take;
use arrow::datatypes::{ArrowNativeType, DataType};
use arrow::downcast_dictionary_array;
use tieout_base::Side;

use super::addends::{Addends, Digits, null_rows};
use crate::column::{Kind, Mark};
use crate::form::Shape;
use crate::spelling::Evidence;
use crate::text::{decimal_at, is_null_word};
use crate::{Form, Value};

/// Reads one side of one column. It keeps work between arrays, so each thread has its own.
pub struct Adder<'a> {
    form: &'a Form,
    side: Side,
    /// The last dictionary that was read as numbers, with its entries.
    entries: Option<(ArrayRef, Addends)>,
    /// The last dictionary that was found to have no NULL among its entries.
    without_nulls: Option<ArrayRef>,
}

impl<'a> Adder<'a> {
    /// A reader of the cells of `side`.
    pub fn new(form: &'a Form, side: Side) -> Self {
        Self { form, side, entries: None, without_nulls: None }
    }

    /// The cells of `array`. Text and floats are read as the form has them, so that equal cells add equal amounts.
    pub fn addends(&mut self, array: &dyn Array) -> Addends {
        let (form, side) = (self.form, self.side);
        let narrowed =
            matches!((&form.shape, form.kind(side)), (Shape::Float(width), Kind::Float(own)) if *width < own);
        let quick = match array.data_type() {
            DataType::Dictionary(..) => Some(self.of_dictionary(array)),
            DataType::Utf8 => self.of_text(array.as_string()),
            _ if narrowed => None,
            _ => Addends::of_numbers(array, form.field(side))
                .filter(|addends| !self.spells_floats() || addends.are_below(self.limit())),
        };
        quick.unwrap_or_else(|| Addends::of_values(array.len(), |row| self.value(array, row)))
    }

    /// What one cell adds.
    pub(super) fn value<'v>(&'v self, array: &'v dyn Array, row: usize) -> Value<'v> {
        match self.form.cell(self.side, array, row) {
            exact @ Value::Number(_) if !self.spells_floats() => exact,
            stored => self.form.canonical(self.side, stored),
        }
    }

    /// Whether a cell that is not stored as NULL can be one, as empty text is opposite undeclared text.
    pub fn finds_nulls_in_text(&self) -> bool {
        let reader = &self.form.readers[self.side];
        let textual = matches!(reader.kind, Kind::Undeclared | Kind::Text | Kind::Binary | Kind::Json);
        reader.kind == Kind::Mixed || (textual && (self.form.empty_is_null || reader.null_words))
    }

    /// The rows of `array` that are NULL under the form. No value is read as a number or a date.
    pub fn nulls(&mut self, array: &dyn Array) -> Vec<u32> {
        let (form, side, rows) = (self.form, self.side, 0..array.len() as u32);
        let reader = &form.readers[side];
        if !self.finds_nulls_in_text() {
            return null_rows(array.logical_nulls().as_ref());
        }
        if let Some(dictionary) = array.as_any_dictionary_opt() {
            let values = dictionary.values();
            if !self.without_nulls.as_ref().is_some_and(|known| Arc::ptr_eq(known, values)) {
                if !self.nulls(values).is_empty() {
                    return self.nulls(&flattened(array));
                }
                self.without_nulls = Some(values.clone());
            }
            return null_rows(array.nulls());
        }
        match array.as_string_opt::<i32>().filter(|_| self.is_plain_text()) {
            Some(texts) => {
                let offsets = texts.value_offsets();
                // No word for NULL is longer than four bytes.
                let longest = if reader.null_words { 4 } else { 0 };
                let lengths = offsets.iter().zip(&offsets[1..]).map(|(start, end)| end - start);
                if lengths.min().is_none_or(|least| least > longest) {
                    return null_rows(array.nulls());
                }
                let is_null = |text: &str| text.is_empty() || (reader.null_words && is_null_word(text));
                rows.filter(|&row| texts.is_null(row as usize) || is_null(texts.value(row as usize))).collect()
            }
            None => rows.filter(|&row| form.is_null(side, form.cell(side, array, row as usize))).collect(),
        }
    }

    /// Whether the side's numbers were written as text, and so may be long spellings of the floats opposite them.
    fn spells_floats(&self) -> bool {
        matches!(self.form.shape, Shape::Float(_)) && Mark::Untyped.is_on(self.form.field(self.side))
    }

    /// A decimal whose digits make less than this is what it stands for: opposite floats, the shortest spelling of one.
    fn limit(&self) -> u64 {
        if let Shape::Float(width) = self.form.shape { 10u64.pow(width.safe_digits()) } else { u64::MAX }
    }

    /// Whether the cells are text that is read just as it stands.
    fn is_plain_text(&self) -> bool {
        let reader = &self.form.readers[self.side];
        reader.kind.is_text() && !reader.padded && !self.form.trim
    }

    fn of_dictionary(&mut self, array: &dyn Array) -> Addends {
        let values = array.as_any_dictionary().values();
        let entries = match self.entries.take() {
            Some((known, entries)) if Arc::ptr_eq(&known, values) => entries,
            _ => self.addends(values),
        };
        // The key under a NULL may lie outside the dictionary.
        fn look_up<K: ArrowNativeType, T: ArrowNativeType>(keys: &[K], entries: &[T]) -> Vec<T> {
            keys.iter().map(|key| entries.get(key.as_usize()).copied().unwrap_or_default()).collect()
        }
        let addends = if entries.finite() == entries.rows && entries.others.is_empty() {
            let digits = downcast_dictionary_array!(
                array => match &entries.digits {
                    Digits::None => Digits::None,
                    Digits::Short(entries) => Digits::Short(look_up(array.keys().values(), entries).into()),
                    Digits::Long(entries) => Digits::Long(look_up(array.keys().values(), entries).into()),
                },
                other => unreachable!("{other} is not a dictionary")
            );
            Addends::of_digits(digits, entries.scale, array)
        } else {
            self.addends(&flattened(array))
        };
        self.entries = Some((values.clone(), entries));
        addends
    }

    /// Reads the usual spelling of numbers, sets aside what is plainly no number, and leaves the rest to the form.
    fn of_text(&self, texts: &StringArray) -> Option<Addends> {
        let (form, reader) = (self.form, &self.form.readers[self.side]);
        let spelling = &reader.settled.spelling;
        // A pattern for dates may claim digits alone.
        let reads_numbers =
            form.spelled(self.side).has(Evidence::NUMBERS) && !(form.is_loose() && spelling.pattern.is_some());
        if !reads_numbers || !self.is_plain_text() {
            return None;
        }
        let limit = self.limit();
        let most_places = if spelling.decimal_comma { 0 } else { 18 };
        let (offsets, bytes, nulls) = (texts.value_offsets(), texts.value_data(), texts.nulls());
        let mut addends = Addends { rows: texts.len(), ..Addends::default() };
        let (mut digits, mut places) = (vec![0; texts.len()], vec![0u8; texts.len()]);
        let mut seen = Evidence::default();
        for (row, (span, (digits, places))) in offsets.windows(2).zip(digits.iter_mut().zip(&mut places)).enumerate() {
            let (rest, length) = (&bytes[span[0] as usize..], (span[1] - span[0]) as usize);
            if nulls.is_some_and(|nulls| nulls.is_null(row)) || (length == 0 && form.empty_is_null) {
                addends.nulls.push(row as u32);
            } else if !reader.null_words && is_no_number(rest, length) {
                addends.not_numbers.push(row as u32);
            } else if let Some(number) = decimal_at(rest, length, &mut seen)
                && number.0.unsigned_abs() < limit
                && number.1 <= most_places
            {
                (*digits, *places) = (number.0, number.1 as u8);
            } else {
                self.put_unusual(&mut addends, texts, row);
            }
        }
        reader.note(seen);
        if addends.finite() > addends.others.len() {
            (addends.digits, addends.scale) = aligned(digits, &places);
        }
        Some(addends)
    }

    #[inline(never)]
    fn put_unusual(&self, addends: &mut Addends, texts: &StringArray, row: usize) {
        let text = texts.value(row).as_bytes();
        // Dates, times, codes and telephone numbers.
        let is_foreign = |pair: &[u8]| match pair[1] {
            b'-' => pair[0].is_ascii_digit(),
            b'e' | b'E' => false,
            byte => byte.is_ascii_alphabetic() || matches!(byte, b':' | b'/'),
        };
        if text.first().is_some_and(u8::is_ascii_digit) && text.windows(2).any(is_foreign) {
            addends.not_numbers.push(row as u32);
        } else {
            addends.put(row, self.value(texts, row));
        }
    }
}

/// Whether a glance shows that the first `length` bytes of `rest` are neither a number, NaN nor an infinity.
#[inline(always)]
fn is_no_number(rest: &[u8], length: usize) -> bool {
    let Some(start) = rest.first_chunk::<5>() else { return false };
    let word = [start[0] | 0x20, start[1] | 0x20, start[2] | 0x20];
    (start[0].is_ascii_alphabetic() & (word != *b"nan") & (word != *b"inf"))
        | ((length > 4) & (start[4] == b'-') & start[3].is_ascii_digit())
}

/// Numbers of up to 18 digits, each with its decimal places, as counts of one unit.
fn aligned(digits: Vec<i64>, places: &[u8]) -> (Digits, i32) {
    let (least, most) = (places.iter().copied().min().unwrap_or(0), places.iter().copied().max().unwrap_or(0));
    if least == most {
        return (Digits::Short(digits.into()), most.into());
    }
    let factors: Vec<i64> = (0..=most).map(|places| 10i64.pow((most - places).into())).collect();
    let numbers = digits.iter().zip(places).map(|(&digits, &places)| (digits, factors[usize::from(places)]));
    let largest = digits.iter().map(|digits| digits.abs()).max().unwrap_or(0);
    let digits = match largest.checked_mul(factors[usize::from(least)]) {
        Some(_) => Digits::Short(numbers.map(|(digits, factor)| digits * factor).collect()),
        None => Digits::Long(numbers.map(|(digits, factor)| i128::from(digits) * i128::from(factor)).collect()),
    };
    (digits, most.into())
}

fn flattened(array: &dyn Array) -> ArrayRef {
    let dictionary = array.as_any_dictionary();
    take(dictionary.values(), dictionary.keys(), None).expect("the rows of one batch fit an array")
}
