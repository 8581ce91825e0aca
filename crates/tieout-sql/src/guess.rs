//! Types that are guessed from the first rows, and arrays of text converted in a way that tests the guess.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray, StringArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::*;
use tieout_dataset::survey::evidence;
use tieout_dataset::{Context, Dataset, ScanRequest, head};
use tieout_model::Result;
use tieout_values::Habits;
use tieout_values::column::Mark;
use tieout_values::spelling::{Evidence, Given};
use tieout_values::text::{decimal_at, iso_stamp};

use crate::column::Column;
use crate::reading::Reading;
use crate::survey::{Finding, Shape, survey};

const FIRST_ROWS: usize = 2000;
/// Later numbers may have so many more whole digits. No result depends on that room.
const SPARE_DIGITS: i32 = 6;

/// What the first rows of a column showed.
#[derive(Debug, Clone)]
pub struct Guess {
    shape: Shape,
    seen: Evidence,
    given: Given,
}

/// A finding for each of `columns`: from its first rows if they make a good guess, and else from all.
pub fn guess(dataset: &dyn Dataset, columns: &[usize], habits: &Habits, context: &Context) -> Result<Vec<Finding>> {
    if columns.is_empty() {
        return Ok(Vec::new());
    }
    let mut briefly = context.clone();
    briefly.batch_rows = briefly.batch_rows.min(FIRST_ROWS);
    let batches = head(dataset, ScanRequest::new(columns.iter().copied(), &briefly), FIRST_ROWS)?;
    let guess = |(index, &column): (usize, &usize)| {
        let (field, arrays) = (dataset.schema().field(column), batches.iter().map(|batch| &batch.columns[index]));
        let seen = arrays.clone().fold(Evidence::default(), |seen, array| seen | evidence(array, field));
        let reading = Reading { settled: habits.given.settle(seen), zone: habits.zone.clone() };
        let mut finding = Finding { reading, seen, ..Finding::default() };
        arrays.for_each(|array| finding.observe_all(array, field));
        if let Shape::Numbers { digits, .. } = &mut finding.shape {
            digits.whole += SPARE_DIGITS;
        }
        let plain = finding.null_word.is_none() && finding.shape != Shape::Empty && finding.shape.data_type().is_some();
        let steady = (plain || finding.shape == Shape::Text) && !finding.reading.settled.is_open();
        finding.guess = Some(Guess { shape: finding.shape, seen: finding.seen, given: habits.given.clone() });
        (steady && Mark::Undeclared.is_on(field)).then_some(finding)
    };
    let guesses: Vec<_> = columns.iter().enumerate().map(guess).collect();
    let rest: Vec<usize> = columns.iter().zip(&guesses).filter(|pair| pair.1.is_none()).map(|pair| *pair.0).collect();
    let mut surveyed = survey(dataset, &rest, habits, context)?.into_iter();
    Ok(guesses.into_iter().filter_map(|guess| guess.or_else(|| surveyed.next())).collect())
}

impl Column {
    /// As [`Column::convert`], or `None` if a survey that saw `array` would not have given the guessed type.
    pub fn convert_guessed(&self, array: &ArrayRef) -> Result<Option<ArrayRef>> {
        let Some(guess) = &self.guess else { return self.convert(array).map(Some) };
        let spelled_alike = |seen| guess.given.settle(guess.seen | seen) == self.reading.settled;
        if let Some((converted, seen)) = self.convert_quickly(array) {
            return Ok(spelled_alike(seen).then_some(converted));
        }
        let holds = guess.shape == Shape::Text && spelled_alike(evidence(array, &self.stored)) || {
            let mut finding = Finding { reading: self.reading.clone(), shape: guess.shape, ..Finding::default() };
            finding.observe_all(array, &self.stored);
            let same_type = finding.shape.data_type().as_ref() == Some(&self.data_type);
            same_type && finding.null_word.is_none() && spelled_alike(finding.seen)
        };
        holds.then(|| self.convert(array)).transpose()
    }

    /// Undeclared text in the column's type, with its evidence, if every value is written in the commonest way.
    pub fn convert_quickly(&self, array: &ArrayRef) -> Option<(ArrayRef, Evidence)> {
        let spelling = &self.reading.settled.spelling;
        let usual = Mark::Undeclared.is_on(&self.stored) && !spelling.decimal_comma && spelling.pattern.is_none();
        let (texts, mut seen) = (array.as_string_opt::<i32>().filter(|_| usual)?, Evidence::default());
        let converted: ArrayRef = match self.data_type {
            DataType::Int64 => Arc::new(read_all::<Int64Type>(texts, |rest, length| {
                decimal_at(rest, length, &mut seen).and_then(|(digits, places)| (places == 0).then_some(digits))
            })?),
            DataType::Decimal128(precision, scale @ 0..=18) => {
                let factors: Vec<i64> = (0..=scale).rev().map(|power| 10i64.pow(power as u32)).collect();
                let limit = 10u128.pow(precision.into());
                let digits = read_all::<Decimal128Type>(texts, |rest, length| {
                    let (digits, places) = decimal_at(rest, length, &mut seen)?;
                    let digits = i128::from(digits) * i128::from(*factors.get(places as usize)?);
                    (digits.unsigned_abs() < limit).then_some(digits)
                })?;
                Arc::new(digits.with_data_type(self.data_type.clone()))
            }
            DataType::Date32 => Arc::new(read_all::<Date32Type>(texts, |rest, length| {
                iso_stamp(&rest[..length]).filter(|stamp| stamp.time.is_none()).map(|stamp| stamp.day as i32)
            })?),
            DataType::Timestamp(TimeUnit::Microsecond, None) => {
                Arc::new(read_all::<TimestampMicrosecondType>(texts, |rest, length| {
                    let stamp = iso_stamp(&rest[..length])?;
                    let nanos = stamp.time.unwrap_or(0);
                    let seconds = stamp.day * 86_400 - i64::from(stamp.offset.unwrap_or(0));
                    (nanos % 1000 == 0).then(|| seconds * 1_000_000 + nanos / 1000)
                })?)
            }
            _ => return None,
        };
        Some((converted, seen))
    }
}

/// Each value as `read` reads it from the array's bytes from its start on, and its length. Empty text is NULL.
#[inline(always)]
fn read_all<T: ArrowPrimitiveType>(
    texts: &StringArray,
    mut read: impl FnMut(&[u8], usize) -> Option<T::Native>,
) -> Option<PrimitiveArray<T>> {
    let (offsets, bytes) = (texts.value_offsets(), texts.value_data());
    let is_value = |row: usize| offsets[row] < offsets[row + 1] && texts.is_valid(row);
    let (mut values, mut gaps) = (vec![T::Native::default(); texts.len()], false);
    for (row, value) in values.iter_mut().enumerate() {
        if is_value(row) {
            *value = read(&bytes[offsets[row] as usize..], (offsets[row + 1] - offsets[row]) as usize)?;
        } else {
            gaps = true;
        }
    }
    Some(PrimitiveArray::new(values.into(), gaps.then(|| (0..texts.len()).map(is_value).collect::<NullBuffer>())))
}
