//! The types of generated columns. A value of one that has an order is a whole number of *ticks*, its smallest step.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Field, TimeUnit};
use tieout_model::{Error, Result, ValueType};
use tieout_values::calendar::{DAY, SECOND, date_of, split};
use tieout_values::column::{self, Mark};
use tieout_values::spelling::{Evidence, Spelling};
use tieout_values::{Number, Value, text};

/// The most digits of a number, which then fits in 64 bits.
const PRECISION: u8 = 18;
/// The first day of the year 1000, and the last of 9999.
const DAYS: [i64; 2] = [-354_285, 2_932_896];
/// The days that are drawn where no rule says which: 2020 to 2025. They are fixed, so that a seed keeps its rows.
const USUAL_DAYS: [i64; 2] = [18_262, 20_453];

/// What a column holds. A number or a time has so many decimal places.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    Uuid,
    Json,
    Boolean,
    Integer,
    Number(u8),
    Date,
    Timestamp(u8),
    Time(u8),
}

impl Kind {
    pub fn of_type(value_type: ValueType) -> Self {
        match value_type {
            ValueType::Integer => Kind::Integer,
            ValueType::Number => Kind::Number(2),
            ValueType::Boolean => Kind::Boolean,
            ValueType::Date => Kind::Date,
            ValueType::Timestamp => Kind::Timestamp(0),
            ValueType::Time => Kind::Time(0),
            ValueType::Uuid => Kind::Uuid,
            ValueType::Json => Kind::Json,
            _ => Kind::Text,
        }
    }

    /// The kind that holds the values of a declared column.
    pub fn of_field(field: &Field) -> Self {
        match column::Kind::of(field) {
            column::Kind::Boolean => Kind::Boolean,
            column::Kind::Integer { .. } | column::Kind::Decimal { scale: ..=0, .. } => Kind::Integer,
            column::Kind::Decimal { scale, .. } => Kind::Number(0).with_places(scale as u8),
            column::Kind::Float(_) => Kind::Number(6),
            column::Kind::Date => Kind::Date,
            column::Kind::Timestamp { .. } => Kind::Timestamp(6),
            column::Kind::Time(_) => Kind::Time(6),
            _ => Kind::Text,
        }
    }

    /// The narrowest kind that holds all of `values` as they are written; `None` if there are none.
    pub fn of_values<'a>(values: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let of_one = |value: &str| match (text::plain_number(value), text::iso_stamp(value.as_bytes())) {
            (Some(number), _) if number.to_string() == value && number.scale() > 0 => {
                Kind::Number(0).with_room_for(value)
            }
            (Some(number), _) if number.to_string() == value && Kind::Integer.exactly(value).is_some() => Kind::Integer,
            (_, Some(stamp)) if stamp.time.is_none() => Kind::Date,
            (_, Some(_)) => Kind::Timestamp(0).with_room_for(value),
            _ if matches!(value, "true" | "false") => Kind::Boolean,
            _ if value.len() >= 8 && text::time_of_day(value).is_some() => Kind::Time(0).with_room_for(value),
            _ => Kind::Text,
        };
        values.into_iter().map(of_one).reduce(|a, b| match (a, b) {
            (Kind::Integer, wider @ Kind::Number(_)) | (Kind::Date, wider @ Kind::Timestamp(_)) => wider,
            (wider @ Kind::Number(_), Kind::Integer) | (wider @ Kind::Timestamp(_), Kind::Date) => wider,
            _ if a.with_places(0) == b.with_places(0) => a.with_places(a.places().max(b.places())),
            _ => Kind::Text,
        })
    }

    /// What the words of a column's name suggest.
    pub fn of_words(words: &[String]) -> Self {
        match (words.first().map_or("", |word| word), words.last().map_or("", |word| word)) {
            ("is" | "has", _) | (_, "flag" | "active" | "enabled") => Kind::Boolean,
            (_, "at" | "timestamp" | "ts" | "time") => Kind::Timestamp(0),
            (_, "on" | "date" | "day" | "from" | "to") => Kind::Date,
            (_, "id" | "key" | "count" | "quantity" | "qty" | "age" | "number") => Kind::Integer,
            (_, "price" | "amount" | "total" | "cost" | "balance" | "rate") => Kind::Number(2),
            _ => Kind::Text,
        }
    }

    pub fn is_text(self) -> bool {
        matches!(self, Kind::Text | Kind::Uuid | Kind::Json)
    }

    pub fn is_ordered(self) -> bool {
        !self.is_text() && self != Kind::Boolean
    }

    pub fn places(self) -> u8 {
        if let Kind::Number(places) | Kind::Timestamp(places) | Kind::Time(places) = self { places } else { 0 }
    }

    /// The same with so many places, as far as it can have them.
    pub fn with_places(self, places: u8) -> Self {
        match self {
            Kind::Number(_) => Kind::Number(places.min(12)),
            Kind::Timestamp(_) => Kind::Timestamp(places.min(6)),
            Kind::Time(_) => Kind::Time(places.min(6)),
            other => other,
        }
    }

    /// The same with enough places for `value`, if any number of them is.
    pub fn with_room_for(self, value: &str) -> Self {
        (self.places()..=12)
            .map(|places| self.with_places(places))
            .find(|kind| kind.exactly(value).is_some())
            .unwrap_or(self)
    }

    pub fn field(self, name: &str) -> Field {
        let data_type = match self {
            Kind::Text | Kind::Uuid => DataType::Utf8,
            Kind::Json => return Mark::Json.put_on(Field::new(name, DataType::Utf8, true)),
            Kind::Boolean => DataType::Boolean,
            Kind::Integer => DataType::Int64,
            Kind::Number(places) => DataType::Decimal128(PRECISION, places as i8),
            Kind::Date => DataType::Date32,
            Kind::Timestamp(_) => DataType::Timestamp(TimeUnit::Microsecond, None),
            Kind::Time(_) => DataType::Time64(TimeUnit::Microsecond),
        };
        Field::new(name, data_type, true)
    }

    /// The nanoseconds in a tick, for a date or a time.
    pub fn nanos(self) -> Option<i128> {
        match self {
            Kind::Date => Some(DAY),
            Kind::Timestamp(places) | Kind::Time(places) => Some(SECOND / 10i128.pow(places.into())),
            _ => None,
        }
    }

    fn days(self, [first, last]: [i64; 2]) -> [i64; 2] {
        let each = (DAY / self.nanos().unwrap_or(DAY)) as i64;
        [first * each, (last + 1) * each - 1]
    }

    /// The least and the greatest value that it holds.
    pub fn range(self) -> [i64; 2] {
        match self {
            Kind::Number(_) => [-1, 1].map(|sign| sign * (10i64.pow(PRECISION.into()) - 1)),
            Kind::Date | Kind::Timestamp(_) => self.days(DAYS),
            Kind::Time(_) => self.days([0, 0]),
            _ => [i64::MIN + 1, i64::MAX],
        }
    }

    /// The range that is drawn from where nothing says which.
    pub fn usual(self) -> [i64; 2] {
        match self {
            Kind::Date | Kind::Timestamp(_) => self.days(USUAL_DAYS),
            Kind::Time(_) => self.range(),
            _ => [0, 1000 * 10i64.pow(self.places().into())],
        }
    }

    /// The ticks at or below a value, and those at or above it. `None` if it is not of this kind.
    pub fn around(self, value: &str) -> Option<[i128; 2]> {
        if let Some(tick) = self.nanos() {
            let nanos = match self {
                Kind::Time(_) => text::time_of_day(value)?.into(),
                _ => text::stamp(value, &Spelling::default(), false, &mut Evidence::default())?.instant(None),
            };
            return Some([nanos.div_euclid(tick), -(-nanos).div_euclid(tick)]);
        }
        let number =
            text::number(value, &Spelling::default(), true, &mut Evidence::default()).filter(|_| self.is_ordered())?;
        let (places, huge) = (i32::from(self.places()), i128::from(u64::MAX));
        let cut = number.truncated(places);
        let ticks = cut.at_scale(places).unwrap_or(if number.is_negative() { -huge } else { huge }).clamp(-huge, huge);
        Some([ticks - i128::from(number < cut), ticks + i128::from(number > cut)])
    }

    /// A value in ticks, if the kind holds it exactly.
    pub fn exactly(self, value: &str) -> Option<i64> {
        let ([below, above], [least, most]) = (self.around(value)?, self.range());
        i64::try_from(below).ok().filter(|ticks| below == above && (least..=most).contains(ticks))
    }

    /// A distance, such as `2.5` or `30d`, in ticks.
    pub fn distance(self, written: &str) -> Option<f64> {
        match (self.nanos(), text::interval(written)) {
            (None, _) => Some(text::plain_number(written)?.to_f64() * 10f64.powi(self.places().into())),
            (Some(tick), Some(Value::Interval(months, nanos))) => {
                Some((i128::from(months) * 30 * DAY + nanos) as f64 / tick as f64)
            }
            _ => None,
        }
    }

    /// So many ticks, as a rule would have them.
    pub fn written(self, ticks: i64) -> String {
        let nanos = i128::from(ticks) * self.nanos().unwrap_or(0);
        match self {
            Kind::Date => Value::Date(ticks),
            Kind::Timestamp(_) => Value::Instant(nanos),
            Kind::Time(_) => Value::Time(nanos),
            _ => Value::Number(Number::new(ticks.into(), self.places().into())),
        }
        .to_string()
    }

    pub fn array(self, ticks: Vec<i64>) -> ArrayRef {
        self.array_with(ticks, None)
    }

    fn array_with(self, mut ticks: Vec<i64>, nulls: Option<NullBuffer>) -> ArrayRef {
        if let Kind::Timestamp(places) | Kind::Time(places) = self {
            let micros = 10i64.pow(6 - u32::from(places));
            ticks.iter_mut().for_each(|ticks| *ticks = ticks.wrapping_mul(micros));
        }
        match self {
            Kind::Number(_) => {
                let digits = Decimal128Array::new(ticks.into_iter().map(i128::from).collect(), nulls);
                Arc::new(digits.with_data_type(self.field("").data_type().clone()))
            }
            Kind::Date => Arc::new(Date32Array::new(ticks.into_iter().map(|day| day as i32).collect(), nulls)),
            Kind::Timestamp(_) => Arc::new(TimestampMicrosecondArray::new(ticks.into(), nulls)),
            Kind::Time(_) => Arc::new(Time64MicrosecondArray::new(ticks.into(), nulls)),
            _ => Arc::new(Int64Array::new(ticks.into(), nulls)),
        }
    }

    /// Text as values of this kind. What it does not hold exactly is NULL.
    pub fn read<'a>(self, texts: impl Iterator<Item = Option<&'a str>>) -> ArrayRef {
        match self {
            _ if self.is_text() => Arc::new(StringArray::from_iter(texts)),
            Kind::Boolean => Arc::new(BooleanArray::from_iter(texts.map(|written| text::boolean(written?, true)))),
            _ => {
                let (_, ticks, nulls) = Int64Array::from_iter(texts.map(|written| self.exactly(written?))).into_parts();
                self.array_with(ticks.to_vec(), nulls)
            }
        }
    }

    pub fn holds(self, value: &str) -> bool {
        self.is_text()
            || self.exactly(value).is_some()
            || (self == Kind::Boolean && text::boolean(value, true).is_some())
    }

    /// Those of `values` that it holds, unless there are none.
    pub fn members<'a>(self, values: impl IntoIterator<Item = &'a str>) -> Option<ArrayRef> {
        Some(self.read(values.into_iter().filter(|value| self.holds(value)).map(Some))).filter(|held| !held.is_empty())
    }
}

/// How dates or times are written as text.
#[derive(Debug, Clone)]
pub struct Style {
    pub kind: Kind,
    separator: char,
    /// What follows the time, such as `Z`.
    zone: String,
    /// How far that zone is ahead of UTC, in nanoseconds.
    ahead: i128,
}

impl Style {
    /// The style of an example such as `2024-03-31T09:30:00.250Z`.
    pub fn of(example: &str) -> Option<Self> {
        let (stamp, is_time) = (text::iso_stamp(example.as_bytes()), text::time_of_day(example).is_some());
        let rest = example.get(if stamp.is_some() { 19 } else { 8 }..).unwrap_or_default();
        let places = rest.strip_prefix('.').map_or(0, |rest| rest.bytes().take_while(u8::is_ascii_digit).count());
        let kind = match stamp {
            Some(stamp) if stamp.time.is_none() => Kind::Date,
            Some(_) => Kind::Timestamp(0),
            None => is_time.then_some(Kind::Time(0))?,
        };
        Some(Self {
            kind: kind.with_places(places as u8),
            separator: example.chars().nth(10).unwrap_or('T'),
            zone: rest[places + usize::from(places > 0)..].to_owned(),
            ahead: stamp.map_or(0, |stamp| {
                i128::from(stamp.day) * DAY + i128::from(stamp.time.unwrap_or(0)) - stamp.instant(None)
            }),
        })
    }

    pub fn array(&self, ticks: &[i64]) -> ArrayRef {
        let (mut texts, tick) = (StringBuilder::new(), self.kind.nanos().unwrap_or(DAY));
        for &ticks in ticks {
            let (day, time) = split(i128::from(ticks) * tick + self.ahead);
            let ((year, month, day), seconds) = (date_of(day), (time / SECOND) as u32);
            if !matches!(self.kind, Kind::Time(_)) {
                _ = write!(texts, "{year:04}-{month:02}-{day:02}");
            }
            if matches!(self.kind, Kind::Timestamp(_)) {
                _ = texts.write_char(self.separator);
            }
            if self.kind != Kind::Date {
                _ = write!(texts, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
            }
            if let places @ 1.. = usize::from(self.kind.places()) {
                _ = write!(texts, ".{:0places$}", time % SECOND / tick);
            }
            texts.append_value(&self.zone);
        }
        Arc::new(texts.finish())
    }
}

/// A share from 0 to 1, which may be written as a percentage.
pub fn share(written: &str) -> Result<f64> {
    let (number, whole) = written.strip_suffix('%').map_or((written, 1.0), |percent| (percent.trim_end(), 100.0));
    let share = text::plain_number(number).map(|number| number.to_f64() / whole).filter(|it| (0.0..=1.0).contains(it));
    share.ok_or_else(|| Error::new(format!("`{written}` is not a share from 0 to 1")).help("write it like 0.05 or 5%"))
}
