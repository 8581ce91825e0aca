//! One column of a dataset, as SQL sees it.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use arrow::datatypes::{DataType, Field, Float32Type, Float64Type};
use tieout_files::write::as_text;
use tieout_model::{Error, Result};
use tieout_values::calendar::DAY;
use tieout_values::column::{Kind, Mark};
use tieout_values::spelling::{Evidence, Order};
use tieout_values::{Value, cell, conform, declared};

use crate::expected;
use crate::guess::Guess;
use crate::reading::Reading;
use crate::survey::{Finding, Shape};
use crate::types::{Family, build, plain, unnamed};

/// A column, with the type that SQL gives it.
#[derive(Debug)]
pub struct Column {
    /// Its name as reports give it.
    pub name: String,
    /// The field in the dataset.
    pub stored: Field,
    pub data_type: DataType,
    pub reading: Reading,
    pub masked: bool,
    /// For text that would be of another family but for a word such as `NA`: that family and the word.
    pub spoiled: Option<(Family, String)>,
    /// Why its values cannot be given, should they be needed.
    pub doubt: Option<Error>,
    /// What a report should say about how it was read.
    pub note: Option<String>,
    /// What its type rests on, if not on all of its values.
    pub guess: Option<Guess>,
}

impl Column {
    /// Whether only its values can tell the type of `field`.
    pub fn needs_survey(field: &Field) -> bool {
        match expected::family_of(field) {
            Some(family) => family != Family::Text,
            None => Mark::Undeclared.is_on(field) || Mark::WideTimestamp.is_on(field),
        }
    }

    /// The column as it is declared. One that needs a survey is text until it has had one.
    pub fn new(name: String, stored: &Field, reading: Reading, masked: bool) -> Self {
        let data_type = match Kind::of(stored) {
            _ if masked || Self::needs_survey(stored) => DataType::Utf8,
            Kind::Text | Kind::Uuid | Kind::Json | Kind::Mixed => DataType::Utf8,
            _ => zoned(computable(stored.data_type()), &reading),
        };
        let note = masked.then(|| format!("`{name}` is masked, so the query saw one value in all its rows"));
        let irregular = *declared::of(stored) != *stored;
        let note = note.or(irregular.then(|| format!("`{name}` is text because it holds NaN, infinity or the like")));
        Self { name, stored: stored.clone(), data_type, reading, masked, spoiled: None, doubt: None, note, guess: None }
    }

    /// Gives a column of dates that was read as text for its irregular values its declared type.
    pub fn order_if_irregular(&mut self) {
        let declared = declared::of(&self.stored);
        if Mark::Mixed.is_on(&self.stored) && Kind::of(&declared).is_instant() {
            self.data_type = zoned(declared.data_type().clone(), &self.reading);
        }
    }

    /// Irregular dates in the order that their database gives them: infinity last, and a zero date first.
    fn ordered(&self, array: &ArrayRef) -> Result<ArrayRef> {
        let local = matches!(Kind::of(&declared::of(&self.stored)), Kind::Timestamp { zoned: false, .. });
        let last =
            if self.data_type == DataType::Date32 { i128::from(i32::MAX) * DAY } else { i128::from(i64::MAX) * 1000 };
        let value = |row| match cell(array, row, &self.stored) {
            Value::Text(text) if text == "infinity" => Some(Value::Instant(last)),
            Value::Text(text) => {
                (text == "-infinity" || text.starts_with("0000-00-00")).then_some(Value::Instant(-last))
            }
            Value::Instant(nanos) if local => Some(self.reading.at(nanos)),
            value => Some(value),
        };
        build((0..array.len()).map(value), &self.data_type).map_err(|_| {
            Error::new(format!("the column `{}` holds a date that is not in the calendar", self.name))
                .help("put the condition in a #sql: query, where the database decides")
        })
    }

    /// Takes the type that all its values show.
    pub fn settle(&mut self, Finding { reading, shape, null_word, seen, guess }: Finding) {
        let name = &self.name;
        match (shape.data_type(), null_word) {
            (Some(data_type), None) => {
                let spelling = &reading.settled.spelling;
                self.note = match shape {
                    Shape::Numbers { .. } if spelling.decimal_comma && seen.has(Evidence::MARKS) => {
                        Some("decimal commas")
                    }
                    Shape::Instants { .. } if seen.has(Evidence::ORDERS) => match spelling.order {
                        Order::DayFirst => Some("day-first dates"),
                        Order::MonthFirst => Some("month-first dates"),
                        Order::YearFirst => None,
                    },
                    _ => None,
                }
                .map(|what| format!("{what} in `{name}`"));
                self.doubt = reading.settled.is_open().then(|| reading.settled.ambiguity(name, "--read"));
                self.data_type = zoned(data_type, &reading);
            }
            (Some(data_type), Some(word)) if !data_type.is_null() => {
                self.note = Some(format!("`{name}` is text because it holds {word}; --read nulls={word} changes that"));
                self.spoiled = Some((Family::of(&data_type), word));
            }
            _ => {}
        }
        (self.reading, self.guess) = (reading, guess);
    }

    /// An array of the dataset as one of the column's SQL type.
    pub fn convert(&self, array: &ArrayRef) -> Result<ArrayRef> {
        let (field, to) = (&self.stored, &self.data_type);
        let local = matches!(Kind::of(field), Kind::Timestamp { zoned: false, .. });
        let expected = expected::family_of(field);
        if Mark::Mixed.is_on(field) && to.is_temporal() && expected.is_none() {
            return self.ordered(array);
        }
        if Mark::Char.is_on(field) {
            let texts = as_text(array, field);
            return Ok(Arc::new(texts.iter().map(|text| Some(text?.trim_end_matches(' '))).collect::<StringArray>()));
        }
        if *to == DataType::Utf8 && Kind::of(field) != Kind::Text {
            return Ok(Arc::new(as_text(array, field)));
        }
        if let Some((converted, _)) = self.convert_quickly(array) {
            return Ok(converted);
        }
        if Self::needs_survey(field) || (local && self.reading.zone.is_some()) {
            let values =
                (0..array.len()).map(|row| self.value(expected::only(cell(array, row, field), expected), expected));
            return build(values, to).map_err(|_| {
                Error::new(format!("a value in the column `{}` does not fit its type", self.name))
                    .help("run again once nothing is writing to the data")
            });
        }
        let array = conform(array, &unnamed(to).with_name(&self.name))?;
        Ok(match to {
            DataType::Float64 => Arc::new(array.as_primitive::<Float64Type>().unary::<_, Float64Type>(plain)),
            DataType::Float32 => Arc::new(
                array.as_primitive::<Float32Type>().unary::<_, Float32Type>(|float| plain(float.into()) as f32),
            ),
            _ => array,
        })
    }

    #[inline]
    fn value<'a>(&self, stored: Value<'a>, expected: Option<Family>) -> Option<Value<'a>> {
        Some(match stored {
            Value::Text(text) if text.is_empty() => Value::Null,
            Value::Text(text) => match self.reading.of_column(&text, expected, &mut Evidence::default())? {
                Value::Date(day) if self.data_type != DataType::Date32 => self.reading.at(i128::from(day) * DAY),
                value => value,
            },
            Value::Instant(local) => self.reading.at(local),
            value => value,
        })
    }
}

/// A type with the same values, for which DataFusion has all its functions.
fn computable(declared: &DataType) -> DataType {
    match *declared {
        DataType::Dictionary(_, ref values) => computable(values),
        DataType::RunEndEncoded(_, ref values) => computable(values.data_type()),
        DataType::Decimal32(precision, scale) | DataType::Decimal64(precision, scale) => {
            DataType::Decimal128(precision, scale)
        }
        DataType::Float16 => DataType::Float32,
        _ => declared.clone(),
    }
}

/// SQL sees every instant in UTC, so that one condition chooses the same rows however each side was written.
fn zoned(data_type: DataType, reading: &Reading) -> DataType {
    match data_type {
        DataType::Timestamp(unit, zone) if zone.is_some() || reading.zone.is_some() => {
            DataType::Timestamp(unit, Some("UTC".into()))
        }
        other => other,
    }
}
