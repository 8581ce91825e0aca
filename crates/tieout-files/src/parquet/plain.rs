//! Parquet's plain encoding: values one after another, without the NULLs.

use std::sync::Arc;

use arrow::array::{ArrayData, ArrayRef, BinaryArray, make_array};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{ArrowNativeType, DataType};
use bytes::{Buf, Bytes};
use parquet::basic::Type as Physical;
use parquet::schema::types::ColumnDescriptor;
use tieout_base::Result;

use super::damaged;
use crate::arrays;

/// How the values of a column are laid out, and the type of their arrays.
pub enum Plain {
    Four(DataType),
    /// With a type of four bytes for arrays whose values all fit it.
    Eight(DataType, Option<DataType>),
    /// Big-endian decimals of so many bytes, up to eight.
    Digits(usize, DataType, Option<DataType>),
    Bytes {
        text: bool,
    },
}

impl Plain {
    /// The layout of a column that the Parquet library would read as `stored`, if it is one of the common ones.
    pub fn of(column: &ColumnDescriptor, stored: &DataType) -> Option<Self> {
        use DataType::*;
        let narrow = |precision: u8, scale: i8| (0..=9).contains(&scale).then_some(Decimal32(precision.min(9), scale));
        Some(match (column.physical_type(), stored) {
            (Physical::INT32, Int8 | Int16) => Plain::Four(Int32),
            (Physical::INT32, Int32 | UInt32 | Date32 | Time32(_)) | (Physical::FLOAT, Float32) => {
                Plain::Four(stored.clone())
            }
            (Physical::INT32, &Decimal128(precision @ ..=9, scale)) => Plain::Four(narrow(precision, scale)?),
            (Physical::INT64, Int64) => Plain::Eight(Int64, Some(Int32)),
            (Physical::INT64, UInt64 | Timestamp(..) | Time64(_)) | (Physical::DOUBLE, Float64) => {
                Plain::Eight(stored.clone(), None)
            }
            (Physical::INT64, &Decimal128(precision @ ..=18, scale)) => {
                Plain::Eight(Decimal64(precision, scale), narrow(precision, scale))
            }
            (Physical::FIXED_LEN_BYTE_ARRAY, &Decimal128(precision @ ..=18, scale))
                if (1..=8).contains(&column.type_length()) =>
            {
                Plain::Digits(column.type_length() as usize, Decimal64(precision, scale), narrow(precision, scale))
            }
            (Physical::BYTE_ARRAY, Utf8 | Binary) => Plain::Bytes { text: *stored == Utf8 },
            _ => return None,
        })
    }

    /// The type that holds any array of the column.
    pub fn widest(&self) -> DataType {
        match self {
            Plain::Four(data_type) | Plain::Eight(data_type, _) | Plain::Digits(_, data_type, _) => data_type.clone(),
            Plain::Bytes { text: true } => DataType::Utf8,
            Plain::Bytes { text: false } => DataType::Binary,
        }
    }

    /// Takes `count` values from `data`, and gives those at the rising indices that are `wanted`, laid out alike.
    pub fn pick(&self, data: &mut Bytes, count: usize, wanted: &[usize]) -> Result<Bytes> {
        let size = match *self {
            Plain::Four(_) => Some(4),
            Plain::Eight(..) => Some(8),
            Plain::Digits(size, ..) => Some(size),
            Plain::Bytes { .. } => None,
        };
        let page = &data[..];
        let after = |at: usize, values: usize| {
            let next = |at: usize, _| Some(at + 4 + u32::from_le_bytes(*page.get(at..)?.first_chunk()?) as usize);
            let end = size.map_or_else(|| (0..values).try_fold(at, next), |size| Some(at + values * size));
            end.filter(|&end| end <= page.len()).ok_or_else(too_short)
        };
        let (mut picked, mut at, mut done) = (Vec::new(), 0, 0);
        for &index in wanted {
            let start = after(at, index - done)?;
            (at, done) = (after(start, 1)?, index + 1);
            picked.extend_from_slice(&page[start..at]);
        }
        data.advance(after(at, count - done)?);
        Ok(picked.into())
    }

    /// An array of `rows` rows, which takes from `data` one value for each that is not NULL.
    pub fn read(&self, data: &mut Bytes, rows: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let count = rows - nulls.as_ref().map_or(0, NullBuffer::null_count);
        let mut take = |size: usize| match count * size {
            length if length <= data.len() => Ok(data.split_to(length)),
            _ => Err(too_short()),
        };
        match self {
            Plain::Four(data_type) => {
                array(data_type, take(4)?.as_chunks().0.iter().map(|bytes| i32::from_le_bytes(*bytes)).collect(), nulls)
            }
            Plain::Eight(wide, narrow) => {
                narrowest(take(8)?.as_chunks().0.iter().map(|bytes| i64::from_le_bytes(*bytes)), wide, narrow, nulls)
            }
            Plain::Digits(size, wide, narrow) => {
                let numbers: Vec<i64> =
                    take(*size)?.chunks_exact(*size).map(|mut bytes| bytes.get_int(*size)).collect();
                narrowest(numbers.iter().copied(), wide, narrow, nulls)
            }
            Plain::Bytes { text } => {
                let (mut offsets, values) = read_bytes(data, count)?;
                if let Some(nulls) = &nulls {
                    let ends = nulls.iter().scan(0, |seen, valid| {
                        *seen += usize::from(valid);
                        Some(offsets[*seen])
                    });
                    offsets = std::iter::once(0).chain(ends).collect();
                }
                let offsets = OffsetBuffer::new(offsets.into());
                Ok(match text {
                    true => arrays::text(offsets, values, nulls).ok_or_else(|| damaged("a text value is not UTF-8"))?,
                    false => Arc::new(BinaryArray::try_new(offsets, values, nulls).map_err(damaged)?),
                })
            }
        }
    }
}

fn too_short() -> tieout_base::Error {
    damaged("a page is too short for its values")
}

/// Rows are held in memory, where half the bytes mean half the page faults.
fn narrowest(
    numbers: impl Iterator<Item = i64> + Clone,
    wide: &DataType,
    narrow: &Option<DataType>,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    // Under nine digits, so that a decimal fits too.
    let fits = || numbers.clone().fold(0, |bits, number| bits | number.wrapping_add(1 << 29)) as u64 >> 30 == 0;
    match narrow {
        Some(narrow) if fits() => array(narrow, numbers.map(|number| number as i32).collect(), nulls),
        _ => array(wide, numbers.collect(), nulls),
    }
}

fn array<T: ArrowNativeType>(data_type: &DataType, values: Vec<T>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let values = spread(values, nulls.as_ref());
    let data =
        ArrayData::builder(data_type.clone()).len(values.len()).add_buffer(Buffer::from_vec(values)).nulls(nulls);
    data.build().map(make_array).map_err(damaged)
}

/// `values` with a zero wherever a row is NULL.
pub fn spread<T: ArrowNativeType>(values: Vec<T>, nulls: Option<&NullBuffer>) -> Vec<T> {
    let Some(nulls) = nulls else { return values };
    let mut spread = vec![T::default(); nulls.len()];
    nulls.valid_indices().zip(values).for_each(|(row, value)| spread[row] = value);
    spread
}

/// The offsets and the bytes of `count` values, each of which is stored after its length.
fn read_bytes(data: &mut Bytes, count: usize) -> Result<(Vec<i32>, Buffer)> {
    // Short values are copied as one block of this size, and the next value overwrites the excess.
    const BLOCK: usize = 64;
    if count > data.len() / 4 {
        return Err(too_short());
    }
    let (page, mut offsets, mut at) = (&data[..], vec![0; count + 1], 0);
    for (index, offset) in offsets.iter_mut().enumerate().skip(1) {
        at += 4 + u32::from_le_bytes(*page.get(at..).and_then(<[u8]>::first_chunk).ok_or_else(too_short)?) as usize;
        *offset = (at - 4 * index) as i32;
    }
    if at > page.len() {
        return Err(too_short());
    }
    let mut values = vec![0; at - 4 * count + BLOCK];
    for (index, span) in offsets.windows(2).enumerate() {
        let (start, end) = (span[0] as usize, span[1] as usize);
        let stored = &page[start + 4 * index + 4..];
        match stored.first_chunk::<BLOCK>() {
            Some(block) if end - start <= BLOCK => values[start..start + BLOCK].copy_from_slice(block),
            _ => values[start..end].copy_from_slice(&stored[..end - start]),
        }
    }
    values.truncate(at - 4 * count);
    data.advance(at);
    Ok((offsets, Buffer::from_vec(values)))
}
