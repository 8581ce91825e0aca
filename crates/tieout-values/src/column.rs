//! What a column declares, beyond what its Arrow type can say.

use arrow::datatypes::{DataType, Field, TimeUnit};
use tieout_base::TypeChange;

use crate::Width;

/// A meaning that a dataset attaches to a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mark {
    /// Text from a format that declares no types, such as CSV.
    Undeclared,
    /// Sixteen bytes that are a UUID.
    Uuid,
    /// Text that is a JSON document.
    Json,
    /// `CHAR(n)` text, whose trailing spaces are padding.
    Char,
    /// Undeclared text whose numbers may be filled up with zeros, as in a fixed-width field or a partition folder.
    /// Opposite a number column, `0042` and `+42` are numbers and not codes.
    Padded,
    /// A timestamp stored as decimal seconds, for nanoseconds beyond the years that 64 bits hold.
    WideTimestamp,
    /// A wide timestamp whose values are instants in UTC, rather than what a clock showed.
    Utc,
    /// Decimals whose declared type sets no size. The Arrow type has the room that their values need.
    Unbounded,
    /// A column that a writer adds by itself, such as an unnamed pandas index. It counts only if both sides have it.
    Incidental,
    /// A column whose type was [found](crate::found) from its values, since its format declares none.
    Untyped,
    /// Values of several kinds, each kept as text that [`cell`](crate::cell) decodes.
    Mixed,
    /// An untyped column of a spreadsheet, where text that spells a number equals it.
    Sheet,
    /// An untyped column of SQLite, rather than of documents.
    Sqlite,
}

impl Mark {
    pub(crate) fn key(self) -> &'static str {
        match self {
            Mark::Undeclared => "tieout.undeclared",
            Mark::Uuid => "tieout.uuid",
            Mark::Json => "tieout.json",
            Mark::Char => "tieout.char",
            Mark::Padded => "tieout.padded",
            Mark::WideTimestamp => "tieout.wide_timestamp",
            Mark::Utc => "tieout.utc",
            Mark::Unbounded => "tieout.unbounded",
            Mark::Incidental => "tieout.incidental",
            Mark::Untyped => "tieout.untyped",
            Mark::Mixed => "tieout.mixed",
            Mark::Sheet => "tieout.sheet",
            Mark::Sqlite => "tieout.sqlite",
        }
    }

    /// `field` with this mark.
    pub fn put_on(self, mut field: Field) -> Field {
        field.metadata_mut().insert(self.key().to_owned(), String::new());
        field
    }

    /// Whether `field` has this mark.
    #[inline]
    pub fn is_on(self, field: &Field) -> bool {
        // There are few keys, and this is asked for each cell.
        field.metadata().keys().any(|key| key == self.key())
    }
}

/// The Arrow type of a field marked [`Mark::WideTimestamp`].
pub const WIDE_TIMESTAMP: DataType = DataType::Decimal128(38, 9);

/// A column of undeclared text.
pub fn undeclared(name: impl Into<String>) -> Field {
    Mark::Undeclared.put_on(Field::new(name, DataType::Utf8, true))
}

/// What a column holds, as far as the rules for values care.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Nothing but NULL.
    Null,
    /// Text with no declared type.
    Undeclared,
    /// Declared text.
    Text,
    /// Bytes.
    Binary,
    /// True or false.
    Boolean,
    /// Integers.
    Integer {
        /// Their size.
        bits: u8,
        /// Whether they can be negative.
        signed: bool,
    },
    /// Decimals.
    Decimal {
        /// Digits in all.
        precision: u8,
        /// Digits after the point.
        scale: i8,
    },
    /// Binary floats.
    Float(Width),
    /// Days.
    Date,
    /// Instants.
    Timestamp {
        /// Decimal places of a second.
        places: u8,
        /// Whether the values are instants in UTC, rather than what a clock showed in an unnamed zone.
        zoned: bool,
    },
    /// Times of day, to so many decimal places of a second.
    Time(u8),
    /// Intervals and durations.
    Interval,
    /// UUIDs.
    Uuid,
    /// JSON documents.
    Json,
    /// Lists.
    List,
    /// Structs.
    Struct,
    /// Maps.
    Map,
    /// Values of several kinds.
    Mixed,
}

fn places(unit: &TimeUnit) -> u8 {
    match unit {
        TimeUnit::Second => 0,
        TimeUnit::Millisecond => 3,
        TimeUnit::Microsecond => 6,
        TimeUnit::Nanosecond => 9,
    }
}

/// Nanoseconds in one `unit`.
pub fn nanos_in(unit: &TimeUnit) -> i128 {
    10i128.pow(u32::from(9 - places(unit)))
}

impl Kind {
    /// The kind of `field`.
    pub fn of(field: &Field) -> Self {
        let marked = [
            (Mark::Undeclared, Kind::Undeclared),
            (Mark::Mixed, Kind::Mixed),
            (Mark::Uuid, Kind::Uuid),
            (Mark::Json, Kind::Json),
            (Mark::Utc, Kind::Timestamp { places: 9, zoned: true }),
            (Mark::WideTimestamp, Kind::Timestamp { places: 9, zoned: false }),
        ];
        marked
            .iter()
            .find(|(mark, _)| mark.is_on(field))
            .map_or_else(|| Self::of_type(field.data_type()), |found| found.1)
    }

    pub(crate) fn of_type(data_type: &DataType) -> Self {
        use DataType::*;
        match data_type {
            Null => Kind::Null,
            Boolean => Kind::Boolean,
            Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 | UInt64 => {
                let bytes = data_type.primitive_width().unwrap_or(8) as u8;
                Kind::Integer { bits: bytes * 8, signed: data_type.is_signed_integer() }
            }
            Float16 => Kind::Float(Width::Half),
            Float32 => Kind::Float(Width::Single),
            Float64 => Kind::Float(Width::Double),
            &(Decimal32(precision, scale)
            | Decimal64(precision, scale)
            | Decimal128(precision, scale)
            | Decimal256(precision, scale)) => Kind::Decimal { precision, scale },
            Date32 | Date64 => Kind::Date,
            Timestamp(unit, zone) => Kind::Timestamp { places: places(unit), zoned: zone.is_some() },
            Time32(unit) | Time64(unit) => Kind::Time(places(unit)),
            Duration(_) | Interval(_) => Kind::Interval,
            Utf8 | LargeUtf8 | Utf8View => Kind::Text,
            Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Kind::Binary,
            List(_) | LargeList(_) | FixedSizeList(..) | ListView(_) | LargeListView(_) => Kind::List,
            Struct(_) => Kind::Struct,
            Map(..) => Kind::Map,
            Dictionary(_, values) => Self::of_type(values),
            RunEndEncoded(_, values) => Self::of(values),
            Union(..) => Kind::Mixed,
        }
    }

    /// Whether the values are numbers.
    pub fn is_number(self) -> bool {
        matches!(self, Kind::Integer { .. } | Kind::Decimal { .. } | Kind::Float(_))
    }

    /// Whether the values are dates or timestamps.
    pub fn is_instant(self) -> bool {
        matches!(self, Kind::Date | Kind::Timestamp { .. })
    }

    /// Whether the values are text that may spell a value of another kind.
    pub fn is_text(self) -> bool {
        matches!(self, Kind::Undeclared | Kind::Text)
    }

    /// Whether the values hold other values.
    pub fn is_nested(self) -> bool {
        matches!(self, Kind::List | Kind::Struct | Kind::Map)
    }

    /// Whether a column of this kind can hold every value of the `other` kind, where both are of one family.
    pub(crate) fn holds(self, other: Self) -> bool {
        use Kind::*;
        let digits = |bits: u8, signed: bool| ((1u128 << (bits - u8::from(signed))).ilog10() + 1) as i16;
        let whole = |precision: u8, scale: i8| i16::from(precision) - i16::from(scale);
        match (self, other) {
            (Integer { bits, signed }, Integer { bits: theirs, signed: theirs_signed }) => {
                (signed || !theirs_signed) && bits - u8::from(signed) >= theirs - u8::from(theirs_signed)
            }
            (Integer { bits, signed }, Decimal { precision, scale }) => {
                signed && scale <= 0 && whole(precision, scale) < digits(bits, signed)
            }
            (Decimal { precision, scale }, Integer { bits, signed }) => {
                scale >= 0 && whole(precision, scale) >= digits(bits, signed)
            }
            (Decimal { precision, scale }, Decimal { precision: theirs, scale: their_scale }) => {
                scale >= their_scale && whole(precision, scale) >= whole(theirs, their_scale)
            }
            (Float(width), Float(theirs)) => width >= theirs,
            (Float(width), Integer { bits, .. }) => bits <= 8 << width as u8,
            (Float(width), Decimal { precision, .. }) => precision <= [3, 6, 15][width as usize],
            (Timestamp { places, .. }, Timestamp { places: theirs, .. }) | (Time(places), Time(theirs)) => {
                places >= theirs
            }
            (Timestamp { .. }, Date) => true,
            _ => self == other,
        }
    }

    /// How a column changes when it goes from this kind to `target`, apart from its nested fields.
    pub(crate) fn change_to(self, target: Self) -> TypeChange {
        use Kind::*;
        match (self, target) {
            (Undeclared | Mixed, _) | (_, Undeclared | Mixed) => TypeChange::Undeclared,
            (Null, _) | (_, Null) | (Struct | Map, Struct | Map) => TypeChange::Same,
            (Text | Binary | Uuid, Text | Binary | Uuid) | (Text | Binary | Json, Text | Binary | Json) => {
                TypeChange::Same
            }
            (Boolean, Integer { bits: 8, .. }) | (Integer { bits: 8, .. }, Boolean) => TypeChange::Same,
            _ => match (target.holds(self), self.holds(target)) {
                (true, true) => TypeChange::Same,
                (true, false) => TypeChange::Widened,
                (false, true) => TypeChange::Narrowed,
                (false, false) if self.is_number() && target.is_number() => TypeChange::Narrowed,
                (false, false) => TypeChange::Different,
            },
        }
    }
}

/// The field of a list's elements.
pub fn element_of(field: &Field) -> Option<&Field> {
    use DataType::*;
    match field.data_type() {
        List(item) | LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => Some(item),
        _ => None,
    }
}

/// The fields of a map's keys and values.
pub fn entry_of(field: &Field) -> Option<(&Field, &Field)> {
    let DataType::Map(entries, _) = field.data_type() else { return None };
    let [key, value] = members_of(entries)[..] else { return None };
    Some((key, value))
}

/// The fields of a struct; none for any other type.
pub fn members_of(field: &Field) -> Vec<&Field> {
    match field.data_type() {
        DataType::Struct(members) => members.iter().map(|member| &**member).collect(),
        _ => Vec::new(),
    }
}

/// The declared type as SQL users would write it, or `None` for undeclared text.
pub fn type_name(field: &Field) -> Option<String> {
    let inner = |field: &Field| type_name(field).unwrap_or_else(|| "text".to_owned());
    Some(match crate::declared::kind(field) {
        Kind::Undeclared => return None,
        _ if Mark::Unbounded.is_on(field) => "decimal".to_owned(),
        Kind::Integer { .. } | Kind::Decimal { .. } if Mark::Untyped.is_on(field) => "number".to_owned(),
        Kind::Integer { bits, signed } => format!("{}int{bits}", if signed { "" } else { "u" }),
        Kind::Decimal { precision, scale } => format!("decimal({precision}, {scale})"),
        Kind::Float(width) => format!("float{}", 16 << width as u8),
        Kind::Timestamp { places, zoned } => {
            format!("timestamp({places}){}", if zoned { " with time zone" } else { "" })
        }
        Kind::Time(places) => format!("time({places})"),
        Kind::List => format!("list<{}>", element_of(field).map(inner).unwrap_or_default()),
        Kind::Map => entry_of(field).map(|(key, value)| format!("map<{}, {}>", inner(key), inner(value)))?,
        Kind::Struct => {
            let members = members_of(field).into_iter().map(|member| format!("{}: {}", member.name(), inner(member)));
            format!("struct<{}>", members.collect::<Vec<_>>().join(", "))
        }
        plain => format!("{plain:?}").to_lowercase(),
    })
}

#[cfg(test)]
mod tests {
    use DataType::*;

    use super::*;

    #[test]
    fn type_changes() {
        let micros = Timestamp(TimeUnit::Microsecond, None);
        for (source, target, change) in [
            (Int32, Int64, TypeChange::Widened),
            (Int64, UInt64, TypeChange::Narrowed),
            (Int32, Decimal128(10, 0), TypeChange::Widened),
            (Int64, Float64, TypeChange::Narrowed),
            (Int32, Float64, TypeChange::Widened),
            (Decimal64(15, 2), Decimal128(15, 2), TypeChange::Same),
            (Decimal128(9, 3), Decimal128(12, 1), TypeChange::Narrowed),
            (Date32, micros.clone(), TypeChange::Widened),
            (micros.clone(), Timestamp(TimeUnit::Millisecond, None), TypeChange::Narrowed),
            (Utf8, Binary, TypeChange::Same),
            (Null, micros.clone(), TypeChange::Same),
            (Int32, Utf8, TypeChange::Different),
            (Int32, Boolean, TypeChange::Different),
            (micros, Int64, TypeChange::Different),
        ] {
            assert_eq!(Kind::of_type(&source).change_to(Kind::of_type(&target)), change, "{source} to {target}");
        }
    }
}
