//! `min`, `max`, `above` and `below`.

use arrow::array::{Array, AsArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{ArrowNativeType, DataType, Float32Type, Float64Type};
use tieout_model::{Result, Side};
use tieout_sql::spark::{Attempt, cannot};
use tieout_values::column::{Kind, Mark, nanos_in};
use tieout_values::spelling::Evidence;
use tieout_values::text::{decimal_at, iso_stamp};
use tieout_values::{Number, Value, cell};

use super::{Test, each_text, plain_text};
use crate::column::Column;
use crate::plan::Planner;
use crate::reader::{Limit, Reader, type_of_bound};

#[derive(Clone)]
pub struct Range {
    reader: Reader,
    limit: Limit,
    /// For numbers in text, the cut for each count of decimal places.
    cuts: Vec<Cut>,
}

/// Where the answer changes among the values that 64-bit words stand for.
#[derive(Clone, Copy)]
struct Cut {
    /// The last word before the change.
    last: i64,
    /// Whether the words up to it pass.
    early: bool,
}

impl Cut {
    /// Searches by the slow test itself, so that the two cannot disagree.
    fn find(passes: impl Fn(i64) -> bool) -> Self {
        let (early, mut last, mut end) = (passes(i64::MIN), i128::from(i64::MIN), i128::from(i64::MAX) + 1);
        while end - last > 1 {
            let middle = (last + end) >> 1;
            *(if passes(middle as i64) == early { &mut last } else { &mut end }) = middle;
        }
        Self { last: last as i64, early }
    }

    #[inline(always)]
    fn passes(self, word: i64) -> bool {
        (word <= self.last) == self.early
    }

    fn all<T: ArrowNativeType + Into<i64>>(self, words: &[T], rows: usize) -> BooleanBuffer {
        let words = &words[..rows];
        BooleanBuffer::collect_bool(rows, |row| self.passes(words[row].into()))
    }
}

impl Range {
    pub fn plan(planner: &mut Planner, column: &Column, operator: &str, bound: &str) -> Result<Self> {
        let reader = planner.reader(column, type_of_bound(bound))?;
        let limit = Limit::new(operator, reader.bound(bound, planner.run.now)?);
        let in_text = Kind::of(&column.field).is_text() && matches!(limit.bound, Value::Number(_));
        let most_places = if reader.spelling().decimal_comma { 0 } else { 18 };
        let cut = |places| Cut::find(|digits| limit.admits(&Value::Number(Number::new(digits.into(), places))));
        let cuts = (0..=most_places).filter(|_| in_text).map(cut).collect();
        Ok(Self { reader, limit, cuts })
    }

    fn of_text(&self, array: &dyn Array) -> Option<BooleanBuffer> {
        let field = self.reader.field();
        let texts = plain_text(array, field)?;
        match self.limit.bound {
            Value::Number(_) => {
                let mut seen = Evidence::default();
                let passing = each_text(
                    texts,
                    field,
                    self,
                    #[inline(always)]
                    |rest, length| {
                        let (digits, places) = decimal_at(rest, length, &mut seen)?;
                        Some(self.cuts.get(places as usize)?.passes(digits))
                    },
                );
                self.reader.form.note(Side::Source, seen);
                Some(passing)
            }
            Value::Instant(bound) if self.reader.zone.is_none() && self.reader.spelling().pattern.is_none() => {
                Some(each_text(texts, field, self, |rest, length| {
                    Some(self.limit.allows(Some(iso_stamp(&rest[..length])?.instant(None).cmp(&bound))))
                }))
            }
            _ => None,
        }
    }

    fn of_floats<T: Copy + Into<f64>>(&self, floats: &[T]) -> Option<BooleanBuffer> {
        let Value::Float(bound) = self.limit.bound else { return None };
        let (bound, [less, equal, greater]) = (bound.value(), self.limit.passing);
        Some(BooleanBuffer::collect_bool(floats.len(), |row| {
            let float = floats[row].into();
            (less & (float < bound)) | (equal & (float == bound)) | (greater & (float > bound))
        }))
    }

    fn of_words(&self, array: &dyn Array) -> Option<BooleanBuffer> {
        use DataType::*;
        let (field, rows) = (self.reader.field(), array.len());
        let kind = Kind::of(field);
        // Where clocks are set forward, a later local time can be an earlier instant.
        let in_order = kind.is_number() || (kind.is_instant() && self.reader.zone.is_none());
        let number = |scale: i8| move |word: i64| Value::Number(Number::new(word.into(), scale.into()));
        let cut = match array.data_type() {
            _ if !in_order || Mark::WideTimestamp.is_on(field) => return None,
            &(Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale)) => self.cut(number(scale)),
            Int8 | Int16 | Int32 | Int64 => self.cut(number(0)),
            Date32 => self.cut(Value::Date),
            Timestamp(unit, _) => self.cut(|ticks| Value::Instant(i128::from(ticks) * nanos_in(unit))),
            _ => return None,
        };
        let data = array.to_data();
        Some(match array.data_type().primitive_width()? {
            1 => cut.all(data.buffer::<i8>(0), rows),
            2 => cut.all(data.buffer::<i16>(0), rows),
            4 => cut.all(data.buffer::<i32>(0), rows),
            8 => cut.all(data.buffer::<i64>(0), rows),
            _ => {
                let words = data.buffer::<i128>(0);
                let slowly = |row| self.passes(cell(array, row, field));
                BooleanBuffer::collect_bool(rows, |row| {
                    words[row].try_into().map_or_else(|_| slowly(row), |word| cut.passes(word))
                })
            }
        })
    }

    fn cut(&self, value_of: impl Fn(i64) -> Value<'static>) -> Cut {
        Cut::find(|word| self.passes(value_of(word)))
    }
}

impl Test for Range {
    fn in_spark(&self, cell: &str) -> Attempt<String> {
        if !self.reader.reads_as_stored() {
            return cannot("it reads text as another type");
        }
        let (mut bound, mut passing) = (self.limit.bound.clone(), self.limit.passing);
        // No cell lies between two microseconds, so the one before the bound counts as less than it.
        if let Value::Instant(nanos) = bound
            && nanos % 1000 != 0
        {
            (bound, passing[1]) = (Value::Instant(nanos - nanos.rem_euclid(1000)), passing[0]);
        }
        let (cell, bounds) = super::spark::comparable(cell, self.reader.field(), &[&bound])?;
        let operator: String = ["<", "", ">"].iter().zip(passing).filter(|sign| sign.1).map(|sign| *sign.0).collect();
        let test = format!("{cell} {operator}{} {}", if passing[1] { "=" } else { "" }, bounds[0]);
        Ok(if let Value::Float(_) = bound { format!("({test} AND NOT isnan({cell}))") } else { format!("({test})") })
    }

    fn passes(&self, stored: Value) -> bool {
        self.limit.admits(&self.reader.read(stored))
    }

    fn kernel(&self, array: &dyn Array) -> Option<BooleanBuffer> {
        let as_declared = array.data_type() == self.reader.field().data_type();
        match array.data_type() {
            DataType::Utf8 => self.of_text(array),
            DataType::Float64 if as_declared => self.of_floats(array.as_primitive::<Float64Type>().values()),
            DataType::Float32 if as_declared => self.of_floats(array.as_primitive::<Float32Type>().values()),
            _ => self.of_words(array),
        }
    }
}
