//! `type`.

use arrow::array::Array;
use arrow::buffer::BooleanBuffer;
use tieout_model::{Side, ValueType};
use tieout_sql::spark::{Attempt, cannot};
use tieout_values::Value;
use tieout_values::calendar::DAY;
use tieout_values::column::{Kind, Mark, type_name};
use tieout_values::spelling::Evidence;
use tieout_values::text::{self, decimal_at, iso_stamp};

use super::{Test, each_text, plain_text};
use crate::reader::Reader;

#[derive(Clone)]
pub struct OfType {
    reader: Reader,
    wanted: ValueType,
    /// The answer for every value, where the column's declared type gives it.
    declared: Option<bool>,
}

impl OfType {
    pub fn new(reader: Reader, wanted: ValueType) -> Self {
        use ValueType::*;
        let (field, kind) = (reader.field(), Kind::of(reader.field()));
        let declared = match (kind, wanted) {
            (Kind::Integer { .. } | Kind::Decimal { scale: ..=0, .. }, Integer)
            | (Kind::Boolean, Boolean)
            | (Kind::Date, Date)
            | (Kind::Time(_), Time)
            | (Kind::Uuid, Uuid)
            | (Kind::Undeclared | Kind::Text | Kind::Uuid | Kind::Json, Text) => Some(true),
            (_, Number) if kind.is_number() => Some(true),
            (_, Timestamp) if kind.is_instant() => Some(true),
            (_, Json) if kind.is_nested() => Some(true),
            // Of the same kind, or its usual stand-in, so that the values decide.
            (Kind::Decimal { .. } | Kind::Float(_), Integer)
            | (Kind::Integer { bits: 8, .. }, Boolean)
            | (Kind::Timestamp { .. }, Date)
            | (Kind::Text | Kind::Binary | Kind::Json, Text | Uuid | Json)
            | (Kind::Undeclared | Kind::Null | Kind::Mixed, _) => None,
            _ => (!Mark::Untyped.is_on(field)).then_some(false),
        };
        Self { reader, wanted, declared }
    }

    /// Why no value can pass, if none can.
    pub fn refutation(&self) -> Option<String> {
        let declared = type_name(self.reader.field()).filter(|_| self.declared == Some(false))?;
        Some(format!("the column is declared as {declared}"))
    }
}

impl Test for OfType {
    fn in_spark(&self, cell: &str) -> Attempt<String> {
        match (self.declared, Kind::of(self.reader.field()), self.wanted) {
            (Some(answer), ..) => Ok(answer.to_string()),
            (None, Kind::Null, _) => Ok("true".to_owned()),
            (None, Kind::Decimal { .. }, ValueType::Integer) => Ok(format!("({cell} = floor({cell}))")),
            (None, Kind::Float(_), ValueType::Integer) => Ok(format!("({cell} - rint({cell}) = 0)")),
            (None, Kind::Integer { .. }, ValueType::Boolean) => Ok(format!("({cell} IN (0, 1))")),
            (None, Kind::Timestamp { .. }, ValueType::Date) => Ok(format!("({cell} = date_trunc('day', {cell}))")),
            _ => cannot("it reads text as another type"),
        }
    }

    fn passes(&self, stored: Value) -> bool {
        use ValueType::*;
        if let Some(answer) = self.declared {
            return answer;
        }
        let whole =
            |value: &Value| value.as_decimal().map(|number| number.into_owned()).filter(|number| number.places() <= 0);
        let local = |nanos| self.reader.zone.as_ref().map_or(nanos, |zone| zone.to_local(nanos));
        match (self.wanted, stored) {
            (Text, stored) => matches!(stored, Value::Text(_)),
            (Json, Value::Text(document)) => text::json(&document).is_some(),
            (Json, stored) => !matches!(stored, Value::Bytes(_)),
            (wanted, stored) => match (wanted, self.reader.read(stored)) {
                (Integer, value) => whole(&value).is_some(),
                (Boolean, value @ Value::Number(_)) => {
                    matches!(whole(&value).and_then(|bit| bit.at_scale(0)), Some(0 | 1))
                }
                (Date, Value::Instant(nanos)) => local(nanos) % DAY == 0,
                (Number, Value::Number(_) | Value::Float(_))
                | (Boolean, Value::Bool(_))
                | (Date | Timestamp, Value::Date(_) | Value::Instant(_))
                | (Time, Value::Time(_))
                | (Uuid, Value::Uuid(_)) => true,
                _ => false,
            },
        }
    }

    fn kernel(&self, array: &dyn Array) -> Option<BooleanBuffer> {
        if let Some(answer) = self.declared {
            return Some(if answer {
                BooleanBuffer::new_set(array.len())
            } else {
                BooleanBuffer::new_unset(array.len())
            });
        }
        let (field, spelling, mut seen) = (self.reader.field(), self.reader.spelling(), Evidence::default());
        let texts = plain_text(array, field)?;
        let passing = match self.wanted {
            ValueType::Integer | ValueType::Number => {
                let fractions = self.wanted == ValueType::Number && !spelling.decimal_comma;
                each_text(texts, field, self, |rest, length| {
                    (decimal_at(rest, length, &mut seen)?.1 == 0 || fractions).then_some(true)
                })
            }
            ValueType::Date | ValueType::Timestamp if spelling.pattern.is_none() => {
                let times = self.wanted == ValueType::Timestamp;
                each_text(texts, field, self, |rest, length| {
                    (iso_stamp(&rest[..length])?.time.is_none() || times).then_some(true)
                })
            }
            _ => return None,
        };
        self.reader.form.note(Side::Source, seen);
        Some(passing)
    }
}
