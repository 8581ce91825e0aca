//! What a stored cell means.

use std::borrow::Cow;

use arrow::array::Array;
use tieout_base::{Side, names};

use super::{Form, Shape};
use crate::calendar::{self, DAY};
use crate::column::{Kind, Mark};
use crate::spelling::Evidence;
use crate::{Float, Value, cell, text};

impl Form {
    /// The cell as it is stored.
    #[inline]
    pub fn cell<'a>(&'a self, side: Side, array: &'a dyn Array, row: usize) -> Value<'a> {
        cell(array, row, self.field(side))
    }

    /// The value by which a cell is sorted, paired and judged.
    pub fn identity<'a>(&'a self, side: Side, stored: Value<'a>) -> Value<'a> {
        // A string among values of several kinds is declared text, whatever it spells.
        if (self.exact || (self.is_loose() && self.kind(side) == Kind::Mixed))
            && let Value::Text(written) = &stored
        {
            let spelling = self.tidy(written.clone());
            return match self.canonical(side, stored) {
                value @ (Value::Null | Value::Text(_)) => value,
                value if self.exact && self.margins.covers(&value) => value,
                value => Value::List(vec![value, Value::Text(spelling)]),
            };
        }
        self.canonical(side, stored)
    }

    /// What a stored value means opposite the other side.
    pub fn canonical<'a>(&'a self, side: Side, stored: Value<'a>) -> Value<'a> {
        match stored {
            Value::Text(text) => self.read(side, text),
            value => self.normal(side, value),
        }
    }

    pub(super) fn midnight(&self, side: Side, day: i64) -> Value<'static> {
        self.local(side, i128::from(day) * DAY)
    }

    fn local(&self, side: Side, nanos: i128) -> Value<'static> {
        Value::Instant(self.readers[side].zone.as_ref().map_or(nanos, |zone| zone.to_instant(nanos)))
    }

    /// As [`Form::local`], for a time of day. Midnight stays the start of its date, even where clocks skipped it.
    fn clock(&self, side: Side, nanos: i128) -> Value<'static> {
        match (self.local(side, nanos), &self.readers[side].zone) {
            (Value::Instant(instant), Some(zone))
                if self.skipped_apart && zone.to_local(instant) != nanos && nanos % DAY != 0 =>
            {
                Value::Unreadable(Value::Instant(nanos).to_string().into())
            }
            (instant, _) => instant,
        }
    }

    fn tidy<'a>(&self, text: Cow<'a, str>) -> Cow<'a, str> {
        let text = if self.trim { narrow(text, str::trim) } else { text };
        // Through upper case, so that `ß` meets `SS` and a final sigma meets the other.
        if self.ignore_case { text.to_uppercase().to_lowercase().into() } else { text }
    }

    /// Whether the canonical form of a stored value is NULL.
    pub(crate) fn is_null(&self, side: Side, stored: Value) -> bool {
        match stored {
            Value::Text(text) => self.filled(side, text).is_none(),
            value => value == Value::Null,
        }
    }

    /// The part of `text` that is read, unless it means NULL.
    #[inline]
    fn filled<'a>(&self, side: Side, text: Cow<'a, str>) -> Option<Cow<'a, str>> {
        let reader = &self.readers[side];
        let text = if reader.padded { narrow(text, |text| text.trim_end_matches(' ')) } else { text };
        let text = if self.trim { narrow(text, str::trim) } else { text };
        let is_null = (self.empty_is_null && text.is_empty()) || (reader.null_words && text::is_null_word(&text));
        (!is_null).then_some(text)
    }

    fn read<'a>(&'a self, side: Side, text: Cow<'a, str>) -> Value<'a> {
        let reader = &self.readers[side];
        let Some(text) = self.filled(side, text) else { return Value::Null };
        if reader.literal {
            return Value::Text(self.tidy(text));
        }
        let mut seen = Evidence::default();
        let value = self.parse(side, &text, &mut seen);
        reader.note(seen);
        let doubtful = (reader.settled.order_open && seen.has(Evidence::EITHER_ORDER))
            || (reader.settled.mark_open && seen.has(Evidence::MAYBE_COMMA));
        match (value.filter(|_| !(self.nested && doubtful)), &self.shape) {
            (Some(value), _) => value,
            (None, Shape::Text | Shape::Loose | Shape::Mixed) => Value::Text(self.tidy(text)),
            (None, _) => Value::Unreadable(text),
        }
    }

    fn parse(&self, side: Side, text: &str, seen: &mut Evidence) -> Option<Value<'_>> {
        let (spelling, codes) = (&self.readers[side].settled.spelling, self.readers[side].reads_codes);
        let number = |seen: &mut Evidence| text::number(text, spelling, codes, seen).map(Value::Number);
        let not_finite = |expected| text::not_finite(text, expected).map(Value::Float);
        let stamp = |expected, seen: &mut Evidence| {
            text::stamp(text, spelling, expected, seen).map(|stamp| match stamp.time {
                None => self.normal(side, Value::Date(stamp.day)),
                Some(_) if self.skipped_apart && stamp.offset.is_none() => self.clock(side, stamp.instant(None)),
                Some(_) => self.against_dates(side, stamp.instant(self.readers[side].zone.as_ref())),
            })
        };
        // A pattern may claim digits alone, and for `2024-03-31` a look at numbers is time lost.
        let dates_first = || spelling.pattern.is_some() || text.as_bytes().get(4) == Some(&b'-');
        match &self.shape {
            Shape::Text | Shape::Mixed => None,
            Shape::Loose
                if dates_first()
                    && let Some(date) = stamp(false, seen) =>
            {
                Some(date)
            }
            Shape::Loose if text.starts_with(['[', '{']) && self.kind(side.other()) == Kind::Mixed => {
                text::json(text).map(document)
            }
            Shape::Loose => number(seen)
                .or_else(|| stamp(false, seen))
                .or_else(|| text::boolean(text, false).map(Value::Bool))
                .or_else(|| not_finite(false)),
            Shape::Exact { .. } | Shape::Float(_) => {
                number(seen).or_else(|| not_finite(true)).map(|number| self.normal(side, number))
            }
            Shape::Bool => text::boolean(text, true).map(Value::Bool),
            Shape::Instant { .. } => stamp(true, seen),
            Shape::Time => text::time_of_day(text).map(|nanos| Value::Time(nanos.into())),
            Shape::Interval => text::interval(text),
            Shape::Uuid => text::uuid(text).map(Value::Uuid),
            // The document `null` is a value, and NULL is the lack of one.
            Shape::Json => text::json(text).map(|document| match document {
                Value::Null => Value::Unreadable("null".into()),
                document => sorted(document),
            }),
            Shape::List(_) | Shape::Record(_) | Shape::Map(_) => {
                let document =
                    text::json(text).filter(|document| matches!(document, Value::List(_) | Value::Record(_)));
                document.map(|document| self.normal(side, document))
            }
        }
    }

    /// The canonical form of a value that is not text.
    fn normal<'a>(&'a self, side: Side, value: Value<'a>) -> Value<'a> {
        let kind = self.kind(side);
        match (&self.shape, value) {
            (&Shape::Float(width), Value::Float(float)) => Value::Float(float.narrowed(width).unwrap_or(float)),
            // Only a third column is of floats where its pair is not.
            (Shape::Exact { .. } | Shape::Loose, Value::Float(float)) if matches!(kind, Kind::Float(_)) => {
                float.shortest().map_or(Value::Float(float), Value::Number)
            }
            (&Shape::Float(width), Value::Number(number)) => {
                let float = match kind {
                    _ if Mark::Untyped.is_on(self.field(side)) => Float::spelled_by(&number, width, true),
                    Kind::Integer { .. } => Float::exactly(&number, width),
                    _ => Float::spelled_by(&number, width, !kind.is_number()),
                };
                float.map_or(Value::Number(number), Value::Float)
            }
            (Shape::Bool, Value::Number(number))
                if !self.strict
                    && let Some(bit @ (0 | 1)) = number.at_scale(0) =>
            {
                Value::Bool(bit == 1)
            }
            (Shape::Uuid, Value::Bytes(bytes)) if let Ok(uuid) = (*bytes).try_into() => {
                Value::Uuid(u128::from_be_bytes(uuid))
            }
            (Shape::Instant { .. } | Shape::Loose, Value::Date(day)) if !self.dates_apart => self.midnight(side, day),
            (Shape::Instant { .. }, Value::Instant(nanos)) if !matches!(kind, Kind::Timestamp { zoned: true, .. }) => {
                self.clock(side, nanos)
            }
            (Shape::List(element), Value::List(items)) => {
                Value::List(items.into_iter().map(|item| element.canonical(side, item)).collect())
            }
            (Shape::Map(entry), Value::Record(entries)) => {
                let read = |(key, value)| (entry[0].canonical(side, key), entry[1].canonical(side, value));
                record(entries.into_iter().map(read))
            }
            (Shape::Record(members), Value::Record(entries)) => {
                let read = |(index, (key, value)): (usize, (Value<'a>, Value<'a>))| {
                    let found = match &key {
                        _ if kind == Kind::Struct => {
                            members.iter().position(|member| member.index[side] == Some(index))
                        }
                        Value::Text(name) => names::find(name, members.iter().map(|member| member.name.as_str())),
                        _ => None,
                    };
                    Some(match found.map(|found| &members[found]) {
                        Some(member) => (Value::text(&member.name), member.form.as_ref()?.canonical(side, value)),
                        None => (key, sorted(value)),
                    })
                };
                // A field that a record lacks is NULL there.
                record(entries.into_iter().enumerate().filter_map(read).filter(|entry| entry.1 != Value::Null))
            }
            (Shape::Mixed | Shape::Loose, value) if self.strict || self.has_mixed_side() => document(value),
            (_, value) => sorted(value),
        }
    }

    /// An instant; or opposite a column of dates that are kept apart, the date whose midnight it is there.
    fn against_dates(&self, side: Side, nanos: i128) -> Value<'static> {
        let other = &self.readers[side.other()];
        if self.dates_apart && other.kind == Kind::Date {
            let (day, _) = calendar::split(other.zone.as_ref().map_or(nanos, |zone| zone.to_local(nanos)));
            if self.midnight(side.other(), day) == Value::Instant(nanos) {
                return Value::Date(day);
            }
        }
        Value::Instant(nanos)
    }
}

fn narrow<'a>(text: Cow<'a, str>, part: fn(&str) -> &str) -> Cow<'a, str> {
    match text {
        Cow::Borrowed(text) => part(text).into(),
        Cow::Owned(text) => part(&text).to_owned().into(),
    }
}

fn record<'a>(entries: impl Iterator<Item = (Value<'a>, Value<'a>)>) -> Value<'a> {
    let mut entries: Vec<_> = entries.collect();
    entries.sort();
    Value::Record(entries)
}

/// A value whose objects, at any depth, have their entries in order.
fn sorted(value: Value) -> Value {
    match value {
        Value::List(items) => Value::List(items.into_iter().map(sorted).collect()),
        Value::Record(entries) => record(entries.into_iter().map(|(key, value)| (key, sorted(value)))),
        value => value,
    }
}

/// As [`sorted`], for a value whose objects declare no fields: one that is NULL might as well be lacking.
fn document(value: Value) -> Value {
    match value {
        Value::List(items) => Value::List(items.into_iter().map(document).collect()),
        Value::Record(entries) => record(
            entries.into_iter().filter(|entry| entry.1 != Value::Null).map(|(key, value)| (key, document(value))),
        ),
        value => value,
    }
}
