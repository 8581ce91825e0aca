//! What a whole pass shows of one column.

use arrow::datatypes::Field;
use foldhash::HashMap;
use tieout_model::{Bin, Error, ValueType};
use tieout_values::calendar::DAY;
use tieout_values::column::Kind;
use tieout_values::spelling::Evidence;
use tieout_values::{Habits, Number, Value};

use crate::facts::{Facts, Sort, Span, order};
use crate::histogram;
use crate::pattern::pattern;
use crate::subject::{Subject, shown};
use crate::tally::Tally;

/// The quantiles that are given.
const PERCENTS: [u8; 7] = [1, 5, 25, 50, 75, 95, 99];
/// How many of the commonest values, and of the commonest patterns, are given.
const COMMONEST: usize = 20;
const PATTERNS: usize = 5;
/// What a sample holds fewer times may be there by chance.
const TELLING: u64 = 10;

/// What one column holds, or one field inside a column.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Column {
    /// Its name, or a path such as `address.zip` or `items[].price`.
    pub name: String,
    /// The index, in the dataset, of the column that it is or is inside.
    pub index: usize,
    /// Whether it is a whole column.
    pub top: bool,
    /// Its field.
    pub field: Field,
    /// How its text is spelled, as all its values settle that.
    pub habits: Habits,
    /// The type that all its values have, if it is one that rules can name.
    pub value_type: Option<ValueType>,
    /// Why it is taken for text, where its numbers or dates could be read in two ways.
    pub doubt: Option<Error>,
    /// Whether its values must not be shown. They are here all the same.
    pub masked: bool,
    /// How many cells it has: one for each row or, inside a list, for each element.
    pub cells: u64,
    /// How many of them are NULL.
    pub nulls: u64,
    /// How many different values it has.
    pub distinct: u64,
    /// Whether `distinct` is exact.
    pub distinct_is_exact: bool,
    /// Whether it has so few different values, up to [`KEPT`](crate::KEPT), that all were counted. If not, its
    /// quantiles, histogram, commonest values and patterns come from a sample.
    pub counted: bool,
    /// Its least and greatest value, apart from NaN and the infinities.
    pub range: Option<[Value<'static>; 2]>,
    /// The mean of its finite numbers, rounded.
    pub mean: Option<Number>,
    /// Percentages, each with the least value that so many do not exceed.
    pub quantiles: Vec<(u8, Value<'static>)>,
    /// How its values are spread over its range.
    pub histogram: Vec<Bin>,
    /// Its commonest values, each with its count. A very long one is cut, and is [`Value::Unreadable`].
    pub commonest: Vec<(Value<'static>, u64)>,
    /// The commonest patterns of its text, each with its count.
    pub patterns: Vec<(String, u64)>,
    /// If the [`Scope`](crate::Scope) asks for them: all its values, or else the sample of them, in order and each
    /// with its count. A very long one is cut, and is [`Value::Unreadable`].
    pub values: Vec<(Value<'static>, u64)>,
    /// A rule can reach it by its name.
    pub named: bool,
    /// How many cells are known to repeat an earlier one.
    pub(crate) repeats: u64,
    pub(crate) facts: Facts,
}

/// The types that text can be found to have, the narrowest first, each with the sorts of value that it holds.
pub(crate) const TYPES: [(ValueType, &[Sort]); 7] = [
    (ValueType::Integer, &[Sort::Integer]),
    (ValueType::Number, &[Sort::Integer, Sort::Number, Sort::NotFinite]),
    (ValueType::Boolean, &[Sort::Boolean]),
    (ValueType::Date, &[Sort::Date]),
    (ValueType::Timestamp, &[Sort::Date, Sort::Timestamp]),
    (ValueType::Time, &[Sort::Time]),
    (ValueType::Uuid, &[Sort::Uuid]),
];

impl Column {
    /// Adds the column of `subject` to `columns`, and then those of the fields inside it, each `with_values` or without.
    pub(crate) fn finish(subject: &Subject, tally: Tally, with_values: bool, columns: &mut Vec<Self>) {
        let Tally { cells, nulls, mut facts, counts, sample, children, .. } = tally;
        let (counted, estimate) = (counts.is_whole(), counts.estimate());
        let held = counts.into_values();
        let careful = Subject { careful: true, ..subject.clone() };
        held.iter().for_each(|(value, count)| facts.add_held(&careful, value, *count));
        let mut column = Self::typed_by(subject, [cells, nulls], facts, counted);
        let held = column.grouped(subject, held);
        column.repeats = held.iter().map(|(_, count)| count - 1).sum();
        column.distinct = match counted {
            true => held.len() as u64,
            false => estimate.max(held.len() as u64).min(column.filled() - column.repeats),
        };
        let values = if counted { held } else { column.grouped(subject, sample.into_values()) };
        column.describe(&values);
        if with_values {
            column.values = values;
        }
        columns.push(column);
        subject
            .children
            .iter()
            .zip(children)
            .for_each(|(subject, tally)| Self::finish(subject, tally, with_values, columns));
    }

    /// The column of so many `cells` and `nulls`, of which only these `facts` and a `sample` are known.
    pub(crate) fn of_sample(
        subject: &Subject,
        size: [u64; 2],
        facts: Facts,
        sample: Vec<(Value<'static>, u64)>,
    ) -> Self {
        let mut column = Self::typed_by(subject, size, facts, false);
        let sample = column.grouped(subject, sample);
        column.repeats = sample.iter().map(|(_, count)| count - 1).sum();
        column.describe(&sample);
        column
    }

    /// The column with its type, and as yet no figure that comes from its values.
    fn typed_by(subject: &Subject, [cells, nulls]: [u64; 2], facts: Facts, counted: bool) -> Self {
        let mut column = Self {
            name: subject.name.clone(),
            index: subject.index,
            top: subject.top,
            field: subject.field.clone(),
            habits: Habits { settled: subject.habits.given.settle(facts.seen), ..subject.habits.clone() },
            value_type: None,
            doubt: None,
            masked: false,
            cells,
            nulls,
            distinct: 0,
            distinct_is_exact: counted,
            counted,
            range: None,
            mean: None,
            quantiles: Vec::new(),
            histogram: Vec::new(),
            commonest: Vec::new(),
            patterns: Vec::new(),
            values: Vec::new(),
            named: subject.named,
            repeats: 0,
            facts,
        };
        column.find_type(subject.kind);
        column
    }

    /// How many of its cells are not NULL.
    pub fn filled(&self) -> u64 {
        self.cells - self.nulls
    }

    /// The least and the most characters in its text, or elements in its lists or maps.
    pub fn lengths(&self) -> Option<[u64; 2]> {
        self.facts.lengths.filter(|_| self.value_type == Some(ValueType::Text) || Kind::of(&self.field).is_nested())
    }

    /// How many of its values are of these sorts.
    pub(crate) fn count(&self, sorts: &[Sort]) -> u64 {
        sorts.iter().map(|&sort| self.facts.count(sort)).sum()
    }

    fn find_type(&mut self, kind: Kind) {
        use ValueType::*;
        self.value_type = match kind {
            Kind::Undeclared if self.filled() == 0 => None,
            // `Inf` and `nan` alone are words.
            Kind::Undeclared if self.count(&[Sort::NotFinite]) == self.filled() => Some(Text),
            Kind::Undeclared => Some(TYPES.iter().find(|of| self.count(of.1) == self.filled()).map_or(Text, |of| of.0)),
            Kind::Text => Some(Text),
            Kind::Boolean => Some(Boolean),
            Kind::Integer { .. } | Kind::Decimal { scale: ..=0, .. } => Some(Integer),
            Kind::Decimal { .. } | Kind::Float(_) => Some(Number),
            Kind::Date => Some(if self.count(&[Sort::Timestamp]) == 0 { Date } else { Timestamp }),
            Kind::Timestamp { .. } => Some(Timestamp),
            Kind::Time(_) => Some(Time),
            Kind::Uuid => Some(Uuid),
            Kind::Json => Some(Json),
            _ => None,
        };
        if self.value_type != Some(Text) && self.habits.settled.is_open() {
            self.doubt = Some(self.habits.settled.ambiguity(&self.name, "--read"));
            self.value_type = Some(Text);
        }
    }

    /// A value as one of the column's type.
    fn typed(&self, subject: &Subject, value: Value<'static>) -> Value<'static> {
        match value {
            Value::Text(text) if subject.kind == Kind::Undeclared && self.value_type != Some(ValueType::Text) => {
                self.widened(subject.read(&text, &mut Evidence::default()).1.into_owned())
            }
            value => self.widened(value),
        }
    }

    fn widened(&self, value: Value<'static>) -> Value<'static> {
        match value {
            Value::Date(day) if self.value_type == Some(ValueType::Timestamp) => {
                let midnight = i128::from(day) * DAY;
                Value::Instant(self.habits.zone.as_ref().map_or(midnight, |zone| zone.to_instant(midnight)))
            }
            value => value,
        }
    }

    /// The values in order, with the counts of all spellings of one added up.
    fn grouped(&self, subject: &Subject, mut values: Vec<(Value<'static>, u64)>) -> Vec<(Value<'static>, u64)> {
        if subject.kind == Kind::Undeclared || self.value_type == Some(ValueType::Timestamp) {
            values = values.into_iter().map(|(value, count)| (self.typed(subject, value), count)).collect();
        }
        values.sort_unstable_by(|a, b| order(&a.0, &b.0));
        values.dedup_by(|later, first| (later.0 == first.0).then(|| first.1 += later.1).is_some());
        values
    }

    /// Fills in whatever comes from all values, or from the sample of them, which are in order.
    fn describe(&mut self, values: &[(Value<'static>, u64)]) {
        let ordered = TYPES.iter().find(|of| Some(of.0) == self.value_type).map_or(&[][..], |of| of.1);
        let mut range = Span::default();
        if self.value_type == Some(ValueType::Text) {
            range.merge(&self.facts.written);
            range.merge(self.facts.span(Sort::Text));
            let mut patterns = HashMap::default();
            values.iter().for_each(|(value, count)| *patterns.entry(pattern(&shown(value))).or_insert(0) += count);
            let mut patterns = Vec::from_iter(patterns);
            patterns.sort_unstable();
            self.patterns = self.most_frequent(&patterns, PATTERNS);
        }
        let ends = ordered.iter().flat_map(|&sort| self.facts.span(sort).0.iter().flatten());
        ends.for_each(|end| range.add(&self.widened(end.clone())));
        self.range = range.0;
        self.commonest = self.most_frequent(values, COMMONEST);

        let Some([Some(least), Some(most)]) = self.range.as_ref().map(|range| range.each_ref().map(histogram::size))
        else {
            return;
        };
        let finite = self.filled() - self.count(&[Sort::NotFinite]);
        let sized: Vec<_> = values.iter().filter(|entry| histogram::has_size(&entry.0)).collect();
        let (total, mut so_far, mut rest) = (sized.iter().map(|entry| entry.1).sum::<u64>(), 0, sized.iter());
        let mut last = None;
        for percent in PERCENTS {
            while so_far * 100 < total * u64::from(percent)
                && let Some((value, count)) = rest.next()
            {
                (so_far, last) = (so_far + count, Some(value));
            }
            self.quantiles.extend(last.map(|value| (percent, value.clone())));
        }
        if let Some(value_type) = self.value_type.filter(|_| total > 0) {
            self.histogram = histogram::bins(&sized, [&least, &most], value_type, finite);
        }
        if matches!(self.value_type, Some(ValueType::Integer | ValueType::Number)) {
            self.mean = self.facts.mean(finite);
        }
    }

    /// The `most` commonest of some things, which are in order, with their counts in the whole column.
    fn most_frequent<T: Clone>(&self, things: &[(T, u64)], most: usize) -> Vec<(T, u64)> {
        let total: u64 = things.iter().map(|thing| thing.1).sum();
        // Where they can all be listed, even one that stands once says something.
        let least = if !self.counted { TELLING } else { 1 + u64::from(things.len() > most) };
        let mut frequent: Vec<_> = things.iter().filter(|thing| thing.1 >= least).collect();
        frequent.sort_by_key(|thing| std::cmp::Reverse(thing.1));
        let scaled = |(thing, count): &(T, u64)| (thing.clone(), histogram::scaled(*count, total, self.filled()));
        frequent.into_iter().take(most).map(scaled).collect()
    }
}
