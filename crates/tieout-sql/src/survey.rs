//! The pass over all values of a column that finds its type.

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Field, TimeUnit};
use tieout_dataset::survey::glance;
use tieout_dataset::{Context, Dataset, ScanRequest, for_each_batch};
use tieout_model::Result;
use tieout_values::calendar::DAY;
use tieout_values::column::Mark;
use tieout_values::spelling::Evidence;
use tieout_values::text::decimal_at;
use tieout_values::{Habits, Number, Value, cell, text};

use crate::expected;
use crate::guess::Guess;
use crate::reading::Reading;
use crate::types::{Digits, Family};

/// What some values have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Shape {
    /// There are no values.
    #[default]
    Empty,
    Booleans,
    Numbers {
        digits: Digits,
        /// One is not a 64-bit integer.
        decimal: bool,
    },
    Instants {
        /// One has a time of day.
        timed: bool,
        /// One is finer than microseconds.
        fine: bool,
        /// One is outside the years that 64 bits of nanoseconds hold.
        far: bool,
    },
    Text,
}

impl Shape {
    #[inline]
    pub fn of(value: &Value) -> Self {
        let instants = |timed, nanos: i128| {
            // A day's margin leaves room for any zone.
            Shape::Instants { timed, fine: nanos % 1000 != 0, far: nanos.abs() + DAY > i64::MAX.into() }
        };
        match *value {
            Value::Null => Shape::Empty,
            Value::Bool(_) => Shape::Booleans,
            Value::Number(ref number) => {
                let integer =
                    number.scale() <= 0 && number.at_scale(0).is_some_and(|whole| i64::try_from(whole).is_ok());
                Shape::Numbers { digits: Digits::of(number), decimal: !integer }
            }
            Value::Date(day) => instants(false, i128::from(day) * DAY),
            Value::Instant(nanos) => instants(true, nanos),
            _ => Shape::Text,
        }
    }

    #[inline]
    fn or(self, other: Self) -> Self {
        use Shape::*;
        match (self, other) {
            (Empty, shape) | (shape, Empty) => shape,
            (Booleans, Booleans) => Booleans,
            (Numbers { digits, decimal }, Numbers { digits: theirs, decimal: too }) => {
                Numbers { digits: digits.or(theirs), decimal: decimal | too }
            }
            (Instants { timed, fine, far }, Instants { timed: a, fine: b, far: c }) => {
                Instants { timed: timed | a, fine: fine | b, far: far | c }
            }
            _ => Text,
        }
    }

    /// The type that holds every one of the values exactly, if one that is not text does.
    pub fn data_type(self) -> Option<DataType> {
        Some(match self {
            Shape::Empty => DataType::Null,
            Shape::Booleans => DataType::Boolean,
            Shape::Numbers { decimal: false, .. } => DataType::Int64,
            Shape::Numbers { digits, .. } if digits.total() <= Digits::MAX => digits.decimal(),
            Shape::Instants { timed: false, .. } => DataType::Date32,
            Shape::Instants { fine: false, .. } => DataType::Timestamp(TimeUnit::Microsecond, None),
            Shape::Instants { far: false, .. } => DataType::Timestamp(TimeUnit::Nanosecond, None),
            _ => return None,
        })
    }
}

/// What all values of a column show.
#[derive(Clone, Default)]
pub struct Finding {
    pub reading: Reading,
    /// The shape of the values, apart from words for NULL.
    pub shape: Shape,
    /// The first in the alphabet of its words such as `NA`, which are text unless the user says otherwise.
    pub null_word: Option<String>,
    pub seen: Evidence,
    /// Set where only the first values were seen.
    pub guess: Option<Guess>,
}

impl Finding {
    /// Takes in every value of `array`.
    pub fn observe_all(&mut self, array: &dyn Array, field: &Field) {
        let expected = expected::family_of(field);
        let spelling = &self.reading.settled.spelling;
        let is_usual = Mark::Undeclared.is_on(field) && !spelling.decimal_comma && spelling.pattern.is_none();
        let Some(texts) = array.as_string_opt::<i32>().filter(|_| is_usual && expected.is_none()) else {
            return (0..array.len()).for_each(|row| self.observe(cell(array, row, field), expected));
        };
        // Of the plain numbers with so many decimal places, the largest has the shape of all.
        let mut largest = [-1; 18];
        for (text, &start) in texts.iter().zip(texts.value_offsets()).filter_map(|(text, start)| Some((text?, start))) {
            match decimal_at(&texts.value_data()[start as usize..], text.len(), &mut self.seen) {
                Some((digits, places)) => largest[places as usize] = largest[places as usize].max(digits.abs()),
                None => self.observe(Value::text(text), None),
            }
        }
        for (places, digits) in (0..).zip(largest).filter(|largest| largest.1 >= 0) {
            self.shape = self.shape.or(Shape::of(&Value::Number(Number::new(digits.into(), places))));
        }
    }

    #[inline]
    fn observe(&mut self, stored: Value, expected: Option<Family>) {
        let Value::Text(text) = stored else {
            self.shape = self.shape.or(Shape::of(&expected::only(stored, expected)));
            return;
        };
        if expected.is_none() && text::is_null_word(&text) {
            self.note_null_word(&text);
        } else if !text.is_empty() {
            let value =
                if self.shape == Shape::Text { None } else { self.reading.of_column(&text, expected, &mut self.seen) };
            if value.is_none() {
                self.seen |= Evidence::of(&text);
            }
            self.shape = value.map_or(Shape::Text, |value| self.shape.or(Shape::of(&value)));
        }
    }

    fn note_null_word(&mut self, word: &str) {
        if self.null_word.as_deref().is_none_or(|known| word < known) {
            self.null_word = Some(word.to_owned());
        }
    }

    fn merge(&mut self, other: &Self) {
        self.shape = self.shape.or(other.shape);
        self.seen |= other.seen;
        other.null_word.iter().for_each(|word| self.note_null_word(word));
    }
}

/// A finding for each of `columns`. Their first rows give a guess at the spelling, so one pass is usually enough.
pub fn survey(dataset: &dyn Dataset, columns: &[usize], habits: &Habits, context: &Context) -> Result<Vec<Finding>> {
    let reading = |seen| Reading { settled: habits.given.settle(seen), zone: habits.zone.clone() };
    let guesses: Vec<Reading> = glance(dataset, columns, context)?.into_iter().map(reading).collect();
    let mut findings = pass(dataset, columns, guesses, context)?;

    let mut overturned = Vec::new();
    for (index, finding) in findings.iter_mut().enumerate() {
        let guess = std::mem::replace(&mut finding.reading, reading(finding.seen));
        if guess.settled.spelling != finding.reading.settled.spelling {
            overturned.push(index);
        }
    }
    let (again, settled): (Vec<usize>, _) =
        overturned.iter().map(|&index| (columns[index], findings[index].reading.clone())).unzip();
    for (index, finding) in overturned.into_iter().zip(pass(dataset, &again, settled, context)?) {
        findings[index] = finding;
    }
    Ok(findings)
}

fn pass(dataset: &dyn Dataset, columns: &[usize], readings: Vec<Reading>, context: &Context) -> Result<Vec<Finding>> {
    let mut all: Vec<Finding> = readings.into_iter().map(|reading| Finding { reading, ..Finding::default() }).collect();
    if columns.is_empty() {
        return Ok(all);
    }
    let fields: Vec<&Field> = columns.iter().map(|&column| dataset.schema().field(column)).collect();
    context.progress().begin("finding types", dataset.size().rows);
    let scan = (dataset, ScanRequest::new(columns.iter().copied(), context));
    let observe = |findings: &mut Vec<Finding>, _, batch: tieout_dataset::Batch| {
        for ((finding, array), field) in findings.iter_mut().zip(&batch.columns).zip(&fields) {
            finding.observe_all(array, field);
        }
        Ok(())
    };
    for findings in for_each_batch(vec![scan], || all.clone(), observe)? {
        all.iter_mut().zip(&findings).for_each(|(all, finding)| all.merge(finding));
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use arrow::array::StringArray;
    use proptest::prelude::*;
    use tieout_values::column::undeclared;

    use super::*;

    proptest! {
        #[test]
        fn an_array_shows_what_its_values_show_one_by_one(
            texts in prop::collection::vec("-?[0-9]{1,12}([.][0-9]{1,9})?|0[.]0+|[0-9]{1,3}[.,][0-9]{3}|NA|x|", 0..6),
        ) {
            let (mut quick, mut slow) = (Finding::default(), Finding::default());
            quick.observe_all(&StringArray::from(texts.clone()), &undeclared("a"));
            texts.iter().for_each(|text| slow.observe(Value::text(text), None));
            prop_assert_eq!((quick.shape, quick.seen, quick.null_word), (slow.shape, slow.seen, slow.null_word));
        }
    }
}
