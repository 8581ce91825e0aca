//! The one canonical form of a pair of columns, which keys, fingerprints and comparisons all use.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use arrow::array::Array;
use arrow::datatypes::Field;
use tieout_base::{Side, Sides, names};

use crate::calendar::{self, DAY, Zone};
use crate::column::{Kind, Mark};
use crate::spelling::{Evidence, Settled};
use crate::{Float, Margins, Value, Width, cell, text};

/// How two cells that are not written alike stand to each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    /// They are equal.
    Same,
    /// They are two spellings of one value.
    Respelled,
    /// They match only through a tolerance, trimming or ignoring case.
    Tolerated,
    /// They differ.
    Changed,
}

/// What both sides of a pair are read as.
#[derive(Debug)]
pub(crate) enum Shape {
    Text,
    /// Undeclared text on both sides, where each value says for itself what it is.
    Loose,
    /// Integers and decimals, most of which have at most `scale` places.
    Exact {
        scale: i32,
    },
    Float(Width),
    Bool,
    /// Dates and timestamps, most of which are a whole number of `unit` nanoseconds.
    Instant {
        unit: i128,
    },
    Time,
    Interval,
    Uuid,
    Json,
    List(Box<Form>),
    Record(Vec<Member>),
    /// The forms of the keys and of the values.
    Map(Box<[Form; 2]>),
    /// Each value keeps its own kind, and equals none of another.
    Mixed,
}

/// A field of a struct.
#[derive(Debug)]
pub(crate) struct Member {
    pub name: String,
    /// Where it stands on each side that is a struct.
    pub index: Sides<Option<usize>>,
    /// `None` for a field that is not compared.
    pub form: Option<Form>,
}

/// How one side's cells are read.
#[derive(Debug)]
pub(crate) struct Reader {
    pub field: Field,
    pub kind: Kind,
    /// The zone of dates and timestamps that have none.
    pub zone: Option<Zone>,
    pub settled: Settled,
    pub null_words: bool,
    pub padded: bool,
    /// Codes such as `0042` are numbers.
    pub reads_codes: bool,
    /// Its text is never read as another kind: between two documents, `1` is not `"1"`.
    pub literal: bool,
    /// The evidence of the values that have been read as numbers or dates.
    pub seen: AtomicU16,
}

impl Reader {
    #[inline]
    pub fn note(&self, seen: Evidence) {
        // A plain load keeps the cache line shared between threads.
        if seen.0 & !self.seen.load(Relaxed) != 0 {
            self.seen.fetch_or(seen.0, Relaxed);
        }
    }
}

/// The rules for one pair of columns. [`Pairing`](crate::Pairing) makes it.
#[derive(Debug)]
pub struct Form {
    pub(crate) shape: Shape,
    pub(crate) readers: Sides<Reader>,
    pub(crate) margins: Margins,
    pub(crate) trim: bool,
    pub(crate) ignore_case: bool,
    /// Two spellings of one value differ.
    pub(crate) exact: bool,
    /// Both sides are documents, or both SQLite, so their values keep their kinds.
    pub(crate) strict: bool,
    /// A side is undeclared, and so cannot tell empty text from NULL.
    pub(crate) empty_is_null: bool,
    /// Both sides have dates, in different zones, so a date cannot stand as its midnight.
    pub(crate) dates_apart: bool,
    /// Both sides are what clocks showed in one zone, so a time that those skipped is not the one an hour later.
    pub(crate) skipped_apart: bool,
    /// The pair is inside a nested value, where no column of values settles a doubtful spelling.
    pub(crate) nested: bool,
}

impl Form {
    /// One side's field.
    pub fn field(&self, side: Side) -> &Field {
        &self.readers[side].field
    }

    /// One side's kind.
    pub fn kind(&self, side: Side) -> Kind {
        self.readers[side].kind
    }

    /// The tolerances on the column's own values.
    pub fn margins(&self) -> &Margins {
        &self.margins
    }

    /// How one side's text is taken to be spelled.
    pub fn settled(&self, side: Side) -> &Settled {
        &self.readers[side].settled
    }

    /// What the values that have been read so far show about one side's spelling.
    pub fn seen(&self, side: Side) -> Evidence {
        Evidence(self.readers[side].seen.load(Relaxed))
    }

    /// Counts `seen` among the evidence of the values that have been read.
    pub fn note(&self, side: Side, seen: Evidence) {
        self.readers[side].note(seen);
    }

    /// The evidence that bears on how one side is read; none unless it is text that is read as numbers or dates.
    pub fn spelled(&self, side: Side) -> Evidence {
        match self.shape {
            _ if !self.kind(side).is_text() || self.readers[side].literal => Evidence::default(),
            Shape::Loose => Evidence::NUMBERS | Evidence::ORDERS,
            Shape::Exact { .. } | Shape::Float(_) => Evidence::NUMBERS,
            Shape::Instant { .. } => Evidence::ORDERS,
            _ => Evidence::default(),
        }
    }

    /// Whether both sides are undeclared and nobody has said what they hold.
    pub fn is_loose(&self) -> bool {
        matches!(self.shape, Shape::Loose)
    }

    fn has_mixed_side(&self) -> bool {
        self.readers.iter().any(|reader| reader.kind == Kind::Mixed)
    }

    /// Whether any of its values may be a number.
    pub fn holds_numbers(&self) -> bool {
        match self.shape {
            Shape::Loose | Shape::Exact { .. } | Shape::Float(_) => true,
            Shape::Mixed => self.has_mixed_side() || self.readers.iter().any(|reader| reader.kind.is_number()),
            _ => false,
        }
    }

    /// The tolerances in words, such as `within 0.01`. For a nested column, those of the first field that has any.
    pub fn tolerance(&self) -> Option<String> {
        self.margins.describe().or_else(|| self.children().find_map(Form::tolerance))
    }

    /// Whether a tolerance applies to the column or to anything inside it.
    pub fn is_tolerant(&self) -> bool {
        !self.margins.is_empty() || self.children().any(Form::is_tolerant)
    }

    /// Whether cells whose fingerprints as written differ can still be equal.
    pub fn has_spellings(&self) -> bool {
        self.prints_bytes()
            || (self.is_columnar() && self.children().any(Form::has_spellings))
            || self.has_dates_apart()
    }

    fn has_dates_apart(&self) -> bool {
        self.dates_apart || self.children().any(Form::has_dates_apart)
    }

    /// Whether both sides are text, and the same bytes read as the same value on both.
    pub fn bytes_prove_equality(&self) -> bool {
        let Sides { source, target } = &self.readers;
        let reads_alike = || source.settled.spelling == target.settled.spelling && source.zone == target.zone;
        source.kind == target.kind
            && matches!(source.kind, Kind::Undeclared | Kind::Text | Kind::Json)
            && source.padded == target.padded
            && (self.spelled(Side::Source) == Evidence::default() || reads_alike())
    }

    /// Whether two raw records of the same bytes are sure to hold equal cells in this column.
    pub fn records_prove_equality(&self) -> bool {
        let Sides { source, target } = &self.readers;
        let documents = || {
            source.field.name() == target.field.name()
                && source.zone == target.zone
                && self.children().all(Form::records_prove_equality)
        };
        if self.strict { documents() } else { self.bytes_prove_equality() }
    }

    /// Whether the fingerprint as written is that of the bytes rather than that of the value.
    pub(crate) fn prints_bytes(&self) -> bool {
        match self.shape {
            Shape::Loose => true,
            Shape::Text => self.trim || self.ignore_case,
            Shape::Json => self.bytes_prove_equality(),
            _ => false,
        }
    }

    /// Whether both sides are nested arrays of one kind, whose children can be fingerprinted as arrays.
    pub(crate) fn is_columnar(&self) -> bool {
        self.kind(Side::Source).is_nested() && self.kind(Side::Source) == self.kind(Side::Target)
    }

    pub(crate) fn children(&self) -> Box<dyn Iterator<Item = &Form> + '_> {
        match &self.shape {
            Shape::List(element) => Box::new(std::iter::once(&**element)),
            Shape::Record(members) => Box::new(members.iter().filter_map(|member| member.form.as_ref())),
            Shape::Map(entry) => Box::new(entry.iter()),
            _ => Box::new(std::iter::empty()),
        }
    }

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

    /// How two cells stand to each other, given that their fingerprints as written differ.
    pub fn judge(&self, source: Value, target: Value) -> Likeness {
        let loosely_mixed = self.is_loose() && self.has_mixed_side();
        if loosely_mixed && source == target {
            return Likeness::Same;
        }
        let (source, target) = (self.identity(Side::Source, source), self.identity(Side::Target, target));
        let equal = source == target;
        if !equal && !self.matches(&source, &target) {
            return Likeness::Changed;
        }
        let tidied = (self.trim || self.ignore_case) && (matches!(source, Value::Text(_)) || !self.is_loose());
        match self.shape {
            _ if (!equal && self.is_tolerant()) || tidied => Likeness::Tolerated,
            Shape::Loose if !loosely_mixed => Likeness::Respelled,
            _ => Likeness::Same,
        }
    }

    /// Whether the identities of a source cell and a target cell are equal, or within the tolerances.
    pub fn matches(&self, source: &Value, target: &Value) -> bool {
        match (source, target) {
            _ if source == target => true,
            (Value::List(a), Value::List(b)) => {
                let element = if let Shape::List(element) = &self.shape { element } else { self };
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| element.matches(a, b))
            }
            (Value::Record(a), Value::Record(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|((x, a), (y, b))| x == y && self.inside(x).matches(a, b))
            }
            (&Value::Date(day), Value::Instant(_)) => self.matches(&self.midnight(Side::Source, day), target),
            (Value::Instant(_), &Value::Date(day)) => self.matches(source, &self.midnight(Side::Target, day)),
            _ => self.margins.allows(source, target),
        }
    }

    /// An identity with one token in place of every value that a tolerance covers.
    pub fn blur<'a>(&self, value: Value<'a>) -> Value<'a> {
        match value {
            Value::List(items) => {
                let element = if let Shape::List(element) = &self.shape { element } else { self };
                Value::List(items.into_iter().map(|item| element.blur(item)).collect())
            }
            Value::Record(entries) => {
                let blur = |(key, value)| {
                    let value = self.inside(&key).blur(value);
                    (key, value)
                };
                Value::Record(entries.into_iter().map(blur).collect())
            }
            value if self.margins.covers(&value) => Value::Bool(true),
            value => value,
        }
    }

    /// The form of the entry with this `key`. Inside a document it is the document's own.
    fn inside(&self, key: &Value) -> &Form {
        match (&self.shape, key) {
            (Shape::Map(entry), _) => &entry[1],
            (Shape::Record(members), Value::Text(name)) => members
                .iter()
                .find(|member| member.name == *name)
                .and_then(|member| member.form.as_ref())
                .unwrap_or(self),
            _ => self,
        }
    }

    fn midnight(&self, side: Side, day: i64) -> Value<'static> {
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
