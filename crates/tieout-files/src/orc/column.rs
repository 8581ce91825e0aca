//! One column of one stripe.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, PrimitiveArray, new_empty_array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{ArrowDictionaryKeyType, ArrowNativeType, DataType, Field, UInt8Type, UInt16Type, UInt32Type};
use orc_rust::proto::StripeFooter;
use orc_rust::proto::column_encoding::Kind as Encoding;
use orc_rust::proto::stream::Kind as Role;
use orc_rust::proto::r#type::Kind;
use tieout_base::{Error, Result};
use tieout_values::Number;

use super::clock::{Clock, Habits};
use super::runs::{self, Bits, Runs};
use super::schema::Node;
use super::stream::{Stream, Streams};
use crate::arrays::keyed;
use crate::binary::calendar::Calendar;
use crate::binary::columns::{lists, numbers, offset, spread, strings, structs, union};
use crate::binary::cursor::Cursor;
use crate::binary::damaged;

/// What the columns of a stripe are opened from.
pub struct Stripe<'a> {
    pub footer: StripeFooter,
    /// Where each stream lies, by its column and its role.
    pub places: HashMap<(u32, i32), Range<u64>>,
    pub streams: Streams<'a>,
    pub habits: Habits,
}

/// A reader of one column. Its streams hold nothing for a NULL, nor for a row in which its parent is NULL.
pub struct Column<'a> {
    field: &'a Field,
    present: Option<Bits<'a>>,
    values: Values<'a>,
}

type Integers<'a> = Runs<'a, i64>;

enum Values<'a> {
    Boolean(Bits<'a>),
    Byte(Runs<'a, u8>),
    Integer(Integers<'a>),
    JulianDate(Integers<'a>),
    Float(Stream<'a>),
    Strings { lengths: Integers<'a>, bytes: Stream<'a> },
    Keys(Integers<'a>, ArrayRef),
    Decimal { digits: Stream<'a>, scales: Integers<'a> },
    Timestamp { seconds: Integers<'a>, fractions: Integers<'a>, clock: Clock },
    Repeated { lengths: Integers<'a>, parts: Vec<Column<'a>> },
    Struct(Vec<Column<'a>>),
    Union { tags: Runs<'a, u8>, branches: Vec<Column<'a>> },
}

impl<'a> Column<'a> {
    pub fn open(node: &'a Node, stripe: &Stripe<'a>) -> Result<Self> {
        let encoding = stripe.footer.columns.get(node.id as usize).ok_or_else(|| damaged("a stripe lacks a column"))?;
        let how =
            Encoding::try_from(encoding.kind.unwrap_or(0)).map_err(|_| damaged("a column's encoding is unknown"))?;
        let place = |role: Role| stripe.places.get(&(node.id, role as i32)).cloned();
        let stream = |role| stripe.streams.at(place(role).unwrap_or(0..0));
        let second = matches!(how, Encoding::DirectV2 | Encoding::DictionaryV2);
        let signed = |role| runs::integers(stream(role), second, true);
        let unsigned = |role| runs::integers(stream(role), second, false);
        let children = node.children.iter().map(|child| Column::open(child, stripe)).collect::<Result<Vec<_>>>()?;
        let keyed = matches!(how, Encoding::Dictionary | Encoding::DictionaryV2);
        let values = match node.kind {
            Kind::String | Kind::Varchar | Kind::Char | Kind::Binary if keyed => {
                let mut entries =
                    Values::Strings { lengths: unsigned(Role::Length), bytes: stream(Role::DictionaryData) };
                Values::Keys(unsigned(Role::Data), entries.read(encoding.dictionary_size() as usize, &node.field)?)
            }
            _ if keyed => return Err(damaged("a column that is not text has a dictionary")),
            Kind::String | Kind::Varchar | Kind::Char | Kind::Binary => {
                Values::Strings { lengths: unsigned(Role::Length), bytes: stream(Role::Data) }
            }
            Kind::Boolean => Values::Boolean(Bits::new(stream(Role::Data))),
            Kind::Byte => Values::Byte(runs::bytes(stream(Role::Data))),
            Kind::Date if stripe.habits.julian => Values::JulianDate(signed(Role::Data)),
            Kind::Short | Kind::Int | Kind::Long | Kind::Date => Values::Integer(signed(Role::Data)),
            Kind::Float | Kind::Double => Values::Float(stream(Role::Data)),
            Kind::Decimal => Values::Decimal { digits: stream(Role::Data), scales: signed(Role::Secondary) },
            Kind::Timestamp | Kind::TimestampInstant => {
                let zone = stripe.footer.writer_timezone.as_deref().filter(|_| node.kind == Kind::Timestamp);
                let clock = Clock::new(zone, stripe.habits)?;
                Values::Timestamp { seconds: signed(Role::Data), fractions: unsigned(Role::Secondary), clock }
            }
            Kind::List | Kind::Map => Values::Repeated { lengths: unsigned(Role::Length), parts: children },
            Kind::Struct => Values::Struct(children),
            Kind::Union => Values::Union { tags: runs::bytes(stream(Role::Data)), branches: children },
        };
        let present = place(Role::Present).filter(|place| !place.is_empty()).map(|_| Bits::new(stream(Role::Present)));
        Ok(Self { field: &node.field, present, values })
    }

    /// The next `rows` rows.
    pub fn read(&mut self, rows: usize) -> Result<ArrayRef> {
        let Some(present) = &mut self.present else { return self.values.read(rows, self.field) };
        let nulls = NullBuffer::new(present.read(rows)?);
        spread(self.values.read(rows - nulls.null_count(), self.field)?, nulls, self.field)
    }
}

impl Values<'_> {
    fn read(&mut self, count: usize, field: &Field) -> Result<ArrayRef> {
        let data_type = field.data_type();
        let all = |columns: &mut [Column], rows| -> Result<Vec<_>> {
            columns.iter_mut().map(|column| column.read(rows)).collect()
        };
        match self {
            _ if count == 0 => Ok(new_empty_array(data_type)),
            Values::Boolean(bits) => Ok(Arc::new(BooleanArray::new(bits.read(count)?, None))),
            Values::Byte(bytes) => numbers(bytes.read(count)?, data_type),
            Values::Integer(integers) => match (integers.read(count)?, data_type.primitive_width()) {
                (values, Some(2)) => numbers(narrowed(&values, |value| value as i16)?, data_type),
                (values, Some(4)) => numbers(narrowed(&values, |value| value as i32)?, data_type),
                (values, _) => numbers(values, data_type),
            },
            Values::JulianDate(days) => {
                let mut days = narrowed(&days.read(count)?, |day| day as i32)?;
                days.iter_mut().for_each(|day| *day = Calendar::day((*day).into()) as i32);
                numbers(days, data_type)
            }
            Values::Float(bytes) if *data_type == DataType::Float32 => numbers(
                bytes.take(4 * count)?.as_chunks().0.iter().map(|&float| f32::from_le_bytes(float)).collect(),
                data_type,
            ),
            Values::Float(bytes) => numbers(
                bytes.take(8 * count)?.as_chunks().0.iter().map(|&float| f64::from_le_bytes(float)).collect(),
                data_type,
            ),
            Values::Strings { lengths, bytes } => {
                let offsets = offsets(&lengths.read(count)?)?;
                let bytes = bytes.take(offsets[count] as usize)?;
                strings(offsets, bytes, field)
            }
            Values::Keys(keys, entries) => match (keys.read(count)?, entries.len()) {
                (keys, ..=0x100) => look_up::<UInt8Type>(&keys, entries),
                (keys, ..=0x1_0000) => look_up::<UInt16Type>(&keys, entries),
                (keys, _) => look_up::<UInt32Type>(&keys, entries),
            },
            Values::Decimal { digits, scales } => decimals(digits, &scales.read(count)?, field),
            Values::Timestamp { seconds, fractions, clock } => {
                let stored = seconds.read(count)?.into_iter().zip(fractions.read(count)?);
                numbers(
                    stored.map(|(seconds, fraction)| clock.read(seconds, fraction)).collect::<Result<_>>()?,
                    data_type,
                )
            }
            Values::Repeated { lengths, parts } => {
                let offsets = offsets(&lengths.read(count)?)?;
                let parts = all(parts, offsets[count] as usize)?;
                lists(offsets, &parts, field)
            }
            Values::Struct(members) => structs(&all(members, count)?, count, field),
            Values::Union { tags, branches } => {
                let mut counts = vec![0; branches.len()];
                let pick = |tag: u8| {
                    let count = counts.get_mut(usize::from(tag)).ok_or_else(|| damaged("a union lacks a branch"))?;
                    *count += 1;
                    Ok((usize::from(tag), *count - 1))
                };
                let picks = tags.read(count)?.into_iter().map(pick).collect::<Result<Vec<_>>>()?;
                let branches =
                    branches.iter_mut().zip(counts).map(|(branch, rows)| Ok((branch.read(rows)?, branch.field)));
                union(&picks, &branches.collect::<Result<Vec<_>>>()?, field)
            }
        }
    }
}

/// Each value as `narrow` makes it, which must lose nothing.
#[inline]
fn narrowed<T: ArrowNativeType>(values: &[i64], narrow: impl Fn(i64) -> T) -> Result<Vec<T>> {
    let narrow: Vec<T> = values.iter().map(|&value| narrow(value)).collect();
    let lost = narrow.iter().zip(values).fold(0, |lost, (narrow, value)| lost | (narrow.as_usize() as i64 ^ value));
    if lost == 0 { Ok(narrow) } else { Err(damaged("a number is too large for its type")) }
}

fn look_up<K: ArrowDictionaryKeyType<Native: Ord + Into<u32>>>(keys: &[i64], entries: &ArrayRef) -> Result<ArrayRef> {
    let keys = narrowed(keys, |key| K::Native::usize_as(key as usize))?;
    keyed::<K>(PrimitiveArray::new(keys.into(), None), entries)
        .ok_or_else(|| damaged("a key lies outside its dictionary"))
}

fn offsets(lengths: &[i64]) -> Result<Vec<i32>> {
    offset(lengths.iter().map(|&length| u128::from(length as u64)).sum::<u128>())?;
    let (mut offsets, mut end) = (Vec::with_capacity(lengths.len() + 1), 0);
    offsets.push(0);
    offsets.extend(lengths.iter().map(|&length| {
        end += length as i32;
        end
    }));
    Ok(offsets)
}

/// Decimals, each of which is stored with a scale of its own.
fn decimals(digits: &mut Stream, scales: &[i64], field: &Field) -> Result<ArrayRef> {
    /// So many values are read at a time, of at most 19 bytes each.
    const GROUP: usize = 256;
    let &DataType::Decimal128(precision, scale) = field.data_type() else {
        return Err(Error::internal("a decimal column has another type"));
    };
    if precision <= 18 && scales.iter().fold(true, |same, &own| same & (own == i64::from(scale))) {
        let mut values = vec![0; scales.len()];
        for group in values.chunks_mut(GROUP) {
            digits.with(19 * GROUP, |bytes| {
                group.iter_mut().try_for_each(|value| bytes.long().map(|own| *value = own))
            })?;
        }
        // Nested arrays are widened again, to exactly their field's type.
        return numbers(values, &DataType::Decimal64(precision, scale));
    }
    let inexact = || {
        Error::new(format!("a value in the column `{}` does not fit decimal({precision}, {scale})", field.name()))
            .help("export the column again, with a type that holds its values")
    };
    let read = |bytes: &mut Cursor, own: i64| {
        let stored = bytes.wide_varint()?;
        let digits = (stored >> 1) as i128 ^ -((stored & 1) as i128);
        i16::try_from(own)
            .ok()
            .and_then(|own| Number::new(digits, own.into()).at_scale(scale.into()))
            .ok_or_else(inexact)
    };
    numbers(
        scales.iter().map(|&own| digits.with(19, |bytes| read(bytes, own))).collect::<Result<_>>()?,
        field.data_type(),
    )
}
