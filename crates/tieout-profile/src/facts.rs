//! What is known exactly of a column's values, however many they are.

use std::cmp::Ordering;
use std::num::NonZeroU64;

use tieout_values::spelling::Evidence;
use tieout_values::sum::Sum;
use tieout_values::{Number, Value};

use crate::pattern::Outline;
use crate::round::whole_digits;
use crate::subject::Subject;

/// What one value is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sort {
    Integer,
    Number,
    /// NaN or an infinity.
    NotFinite,
    Boolean,
    Date,
    Timestamp,
    Time,
    Uuid,
    /// Undeclared text such as `NA`.
    NullWord,
    Text,
    Other,
}

impl Sort {
    pub const ALL: [Sort; 11] = {
        use Sort::*;
        [Integer, Number, NotFinite, Boolean, Date, Timestamp, Time, Uuid, NullWord, Text, Other]
    };

    #[inline]
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Number(number) if number.scale() <= 0 => Sort::Integer,
            Value::Float(float) if !float.value().is_finite() => Sort::NotFinite,
            Value::Number(_) | Value::Float(_) => Sort::Number,
            Value::Bool(_) => Sort::Boolean,
            Value::Date(_) => Sort::Date,
            Value::Instant(_) => Sort::Timestamp,
            Value::Time(_) => Sort::Time,
            Value::Uuid(_) => Sort::Uuid,
            Value::Text(_) => Sort::Text,
            _ => Sort::Other,
        }
    }
}

/// The order of values by size. Two spellings of one number have an order too, so that which is shown is never chance.
#[inline]
pub(crate) fn order(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.cmp(b).then_with(|| a.scale().cmp(&b.scale())),
        (Value::Text(a), Value::Text(b)) => a.cmp(b),
        _ => a.cmp_by_size(b),
    }
}

/// The least and the greatest of some values.
#[derive(Debug, Clone, Default)]
pub(crate) struct Span(pub Option<[Value<'static>; 2]>);

impl Span {
    #[inline]
    pub fn add(&mut self, value: &Value) {
        let owned = || value.clone().into_owned();
        match &mut self.0 {
            None => self.0 = Some([owned(), owned()]),
            Some([least, _]) if order(value, least).is_lt() => *least = owned(),
            Some([_, most]) if order(value, most).is_gt() => *most = owned(),
            Some(_) => {}
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().flatten().for_each(|value| self.add(value));
    }
}

/// What is known exactly of some values.
#[derive(Debug, Clone, Default)]
pub(crate) struct Facts {
    /// For each sort, how many values are of it.
    counts: [u64; Sort::ALL.len()],
    /// For each sort, their range.
    spans: [Span; Sort::ALL.len()],
    /// The range, as text, of the text that is of any sort but [`Sort::Text`].
    pub written: Span,
    pub sum: Sum,
    /// The least and the greatest length.
    pub lengths: Option<[u64; 2]>,
    /// How many texts have white space at an end.
    pub spaced: u64,
    pub outline: Outline,
    /// Some text is not of the form `name@host`.
    pub not_addresses: bool,
    pub seen: Evidence,
    /// Some text was taken only for the value that it spells, so that the facts about text as such are not whole.
    pub hurried: bool,
}

impl Facts {
    pub fn count(&self, sort: Sort) -> u64 {
        self.counts[sort as usize]
    }

    pub fn span(&self, sort: Sort) -> &Span {
        &self.spans[sort as usize]
    }

    /// Whether text may be taken only for the value that it spells, since the column does not look like one of text.
    #[inline]
    pub fn is_hasty(&self, subject: &Subject) -> bool {
        !subject.careful && self.count(Sort::Text) == 0
    }

    /// Takes in `count` values of one sort, apart from their sum, by the least and the greatest.
    pub fn add_ends(&mut self, [least, most]: [Value; 2], count: u64) {
        self.add_unsummed(Sort::of(&least), &least, count);
        self.add_unsummed(Sort::of(&most), &most, 0);
    }

    /// Takes in `count` values of a sort that has no range.
    pub fn add_count(&mut self, sort: Sort, count: u64) {
        self.counts[sort as usize] += count;
    }

    /// Takes in `count` cells of one value that is not NULL.
    pub fn add(&mut self, subject: &Subject, value: &Value, count: u64) {
        match value {
            Value::Text(text) => self.add_text(subject, text, count),
            value => self.add_sorted(Sort::of(value), value, count),
        }
    }

    #[inline(never)]
    pub fn add_text(&mut self, subject: &Subject, text: &str, count: u64) {
        let (sort, value) = subject.read(text, &mut self.seen);
        self.add_sorted(sort, &value, count);
        if !matches!(sort, Sort::Text | Sort::NullWord) && self.is_hasty(subject) {
            self.hurried = true;
            return;
        }
        self.add_length(if text.is_ascii() { text.len() } else { text.chars().count() } as u64);
        self.outline.add(text);
        if sort != Sort::Text {
            self.written.add(&Value::text(text));
        } else if text.starts_with(char::is_whitespace) || text.ends_with(char::is_whitespace) {
            self.spaced += count;
        }
        let is_part = |part: &str| !part.is_empty() && !part.contains(['@', ' ']);
        self.not_addresses =
            self.not_addresses || !text.split_once('@').is_some_and(|(name, host)| is_part(name) && is_part(host));
    }

    #[inline(always)]
    fn add_sorted(&mut self, sort: Sort, value: &Value, count: u64) {
        if let Some(number) = value.as_decimal() {
            self.add_to_sum(&number, count);
        }
        self.add_unsummed(sort, value, count);
    }

    #[inline(always)]
    pub fn add_to_sum(&mut self, number: &Number, count: u64) {
        match count {
            1 => self.sum.add_total(number, 1),
            _ => self.sum.add_total(&(number * &Number::new(count.into(), 0)), count),
        }
    }

    /// The mean of so many finite numbers, to 7 digits or, if that is more, to two places.
    pub fn mean(&self, finite: u64) -> Option<Number> {
        let to =
            |digits: i32| self.sum.finite().divided(&Number::new(finite.into(), 0), NonZeroU64::new(digits as u64)?);
        to((whole_digits(&to(7)?) + 2).clamp(7, 40))
    }

    /// Counts `count` values of a sort, and widens its range to hold `value`.
    #[inline(always)]
    fn add_unsummed(&mut self, sort: Sort, value: &Value, count: u64) {
        self.counts[sort as usize] += count;
        if !matches!(sort, Sort::NotFinite | Sort::Other) {
            self.spans[sort as usize].add(value);
        }
    }

    #[inline]
    pub fn add_length(&mut self, length: u64) {
        let [least, most] = self.lengths.get_or_insert([length; 2]);
        (*least, *most) = (length.min(*least), length.max(*most));
    }

    pub fn merge(&mut self, other: &Self) {
        self.counts.iter_mut().zip(other.counts).for_each(|(count, more)| *count += more);
        self.spans.iter_mut().zip(&other.spans).for_each(|(span, more)| span.merge(more));
        self.written.merge(&other.written);
        self.sum.merge(&other.sum);
        other.lengths.into_iter().flatten().for_each(|length| self.add_length(length));
        self.spaced += other.spaced;
        self.outline.merge(&other.outline);
        self.not_addresses |= other.not_addresses;
        self.seen |= other.seen;
        self.hurried |= other.hurried;
    }
}
