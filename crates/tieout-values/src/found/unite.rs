//! One column from the columns of several files.

use std::sync::Arc;

use arrow::array::{ArrayRef, new_null_array};
use arrow::datatypes::{DataType, Field, TimeUnit};
use tieout_base::Result;

use super::*;
use crate::column::{Kind, element_of, entry_of, members_of};
use crate::{cell, conform};

/// The field, under the name of the first, that holds the values of both. There is none for declared types of
/// different kinds.
pub fn unite(a: &Field, b: &Field) -> Option<Field> {
    let (kinds, name) = ([a, b].map(Kind::of), a.name());
    let like = |field: &Field| Some(field.clone().with_name(name).with_nullable(true));
    let of = |data_type| Some(Field::new(name, data_type, true));
    let marks = |field: &Field| {
        let mut marks: Vec<_> = field.metadata().keys().filter(|key| key.starts_with("tieout.")).cloned().collect();
        marks.sort();
        marks
    };
    let as_found = || {
        let mut found = Found::of(a);
        found.merge(Found::of(b));
        found.field(name)
    };
    match kinds {
        _ if a.data_type() == b.data_type() && marks(a) == marks(b) && !kinds[0].is_nested() => like(a),
        [_, Kind::Null] => like(a),
        [Kind::Null, _] => like(b),
        _ if Mark::Untyped.is_on(a) && Mark::Untyped.is_on(b) => {
            let origin = [Mark::Sheet, Mark::Sqlite].into_iter().filter(|mark| mark.is_on(a) && mark.is_on(b));
            Some(origin.fold(as_found(), |field, mark| mark.put_on(field)))
        }
        [Kind::List, Kind::List] => of(DataType::List(Arc::new(unite(element_of(a)?, element_of(b)?)?))),
        [Kind::Map, Kind::Map] => {
            let (a, b) = (entry_of(a)?, entry_of(b)?);
            let entry = DataType::Struct(vec![unite(a.0, b.0)?.with_nullable(false), unite(a.1, b.1)?].into());
            of(DataType::Map(Arc::new(Field::new("entries", entry, false)), false))
        }
        [Kind::Struct, Kind::Struct] => {
            let mut members: Vec<Field> = Vec::new();
            for member in members_of(a).into_iter().chain(members_of(b)) {
                match members.iter_mut().find(|known| known.name() == member.name()) {
                    Some(known) => *known = unite(known, member)?,
                    None => members.push(unite(member, member)?),
                }
            }
            of(DataType::Struct(members.into()))
        }
        [Kind::Text, Kind::Text] => of(DataType::Utf8),
        [Kind::Text | Kind::Binary, Kind::Text | Kind::Binary] => of(DataType::Binary),
        [Kind::Interval, Kind::Interval] => of(DataType::Interval(IntervalUnit::MonthDayNano)),
        // Nanoseconds in 64 bits do not reach the years that coarser units do.
        [x, y] if x.is_instant() && y.is_instant() && kinds.iter().any(|kind| places(*kind) == 9) => {
            Some(Mark::WideTimestamp.put_on(of(WIDE_TIMESTAMP)?))
        }
        [x, y] if x.holds(y) => like(a),
        [x, y] if y.holds(x) => like(b),
        [x, y] if x.is_number() && y.is_number() => {
            let mut field = as_found();
            field.metadata_mut().retain(|key, _| key != Mark::Untyped.key());
            Some(field)
        }
        _ => None,
    }
}

fn places(kind: Kind) -> u8 {
    if let Kind::Timestamp { places, .. } = kind { places } else { 0 }
}

/// An array of the field `from` as one of the field `to`, which [`unite`] gave.
pub fn convert(values: &ArrayRef, from: &Field, to: &Field) -> Result<ArrayRef> {
    let kinds = [from, to].map(Kind::of);
    let exact = |kind| matches!(kind, Kind::Integer { .. } | Kind::Decimal { .. });
    match kinds {
        [Kind::Null, _] => Ok(new_null_array(to.data_type(), values.len())),
        [x, y] if x == y && from.data_type() == to.data_type() => Ok(values.clone()),
        [x, y] if (exact(x) && exact(y)) || (x.is_text() && y.is_text()) => conform(values, to),
        _ => array(to, &(0..values.len()).map(|row| cell(values, row, from)).collect::<Vec<_>>()),
    }
}

impl Found {
    /// What would be found in the widest values of `field`.
    fn of(field: &Field) -> Self {
        let mut found = Found::default();
        found.kinds = match Kind::of(field) {
            Kind::Null => 0,
            Kind::Boolean => BOOLEAN,
            kind @ (Kind::Integer { .. } | Kind::Decimal { .. }) => {
                found.digits = Digits::of_type(field.data_type());
                found.wide_integer = !Kind::Integer { bits: 64, signed: true }.holds(kind);
                NUMBER
            }
            Kind::Float(_) => FLOAT,
            kind @ (Kind::Date | Kind::Timestamp { .. }) => {
                found.fine = places(kind) == 9;
                found.far = !matches!(field.data_type(), DataType::Timestamp(TimeUnit::Nanosecond, _));
                if kind == Kind::Date { DATE } else { INSTANT }
            }
            Kind::Time(_) => TIME,
            Kind::Interval => INTERVAL,
            Kind::Uuid => UUID,
            Kind::Text => TEXT,
            Kind::Binary => TEXT | BYTES,
            Kind::List => {
                found.element = element_of(field).map(|element| Box::new(Found::of(element)));
                LIST
            }
            Kind::Struct => {
                for member in members_of(field) {
                    let index = found.members.index(member.name());
                    *found.members.at(index) = Found::of(member);
                }
                RECORD
            }
            _ => OTHER,
        };
        found
    }
}

#[cfg(test)]
mod tests {
    use DataType::*;

    use super::*;
    use crate::column::type_name;

    #[test]
    fn declared_types_unite_at_the_wider() {
        let stamp = |unit| Timestamp(unit, None);
        let record = |name, data_type| Struct(vec![Field::new(name, data_type, false)].into());
        for (a, b, united) in [
            (Int32, Int64, Some("int64")),
            (Int64, UInt64, Some("decimal(20, 0)")),
            (Decimal128(5, 3), Decimal128(9, 1), Some("decimal(11, 3)")),
            (Int64, Float64, Some("mixed")),
            (Date32, stamp(TimeUnit::Millisecond), Some("timestamp(3)")),
            (stamp(TimeUnit::Nanosecond), stamp(TimeUnit::Microsecond), Some("timestamp(9)")),
            (record("a", Int8), record("b", Utf8), Some("struct<a: int8, b: text>")),
            (Null, Utf8, Some("text")),
            (Int32, Utf8, None),
        ] {
            let field = unite(&Field::new("v", a, true), &Field::new("v", b, true));
            assert_eq!(field.and_then(|field| type_name(&field)).as_deref(), united);
        }
    }
}
