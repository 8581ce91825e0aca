//! The values of one Avro type, gathered row by row.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, NullArray, UInt32Array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, IntervalMonthDayNano, UInt32Type, i256};
use tieout_base::{Error, Result};
use tieout_values::column::nanos_in;
use tieout_values::{Number, Value, found};

use super::schema::{Node, Stored};
use crate::arrays::keyed;
use crate::binary::calendar::Calendar;
use crate::binary::columns::{lists, numbers, offset, spread, strings, structs, union};
use crate::binary::cursor::Cursor;
use crate::binary::damaged;

/// Short values are copied as one block of this size, and the excess is cut off again.
const BLOCK: usize = 32;

/// The rest of a block of rows.
pub struct Input<'a> {
    pub bytes: Cursor<'a>,
    /// How many more elements its arrays and maps may have. Elements can take no bytes at all.
    pub elements: usize,
}

impl Input<'_> {
    /// Whether the value of a union with null is the other branch.
    #[inline(always)]
    fn is_present(&mut self, null: usize) -> Result<bool> {
        match self.bytes.count()? {
            branch @ (0 | 1) => Ok(branch != null),
            _ => Err(no_such_branch()),
        }
    }

    /// How many elements of an array or a map come next; 0 at its end.
    fn run(&mut self) -> Result<usize> {
        let count = self.bytes.long()?;
        if count < 0 {
            // Their size in bytes.
            self.bytes.long()?;
        }
        let count = usize::try_from(count.unsigned_abs()).unwrap_or(usize::MAX);
        self.elements = self.elements.checked_sub(count).ok_or_else(|| damaged("an array is longer than its block"))?;
        Ok(count)
    }

    #[inline(always)]
    fn size(&mut self, fixed: Option<usize>) -> Result<usize> {
        fixed.map_or_else(|| self.bytes.count(), Ok)
    }

    /// Passes over one value.
    #[inline(always)]
    pub fn skip(&mut self, node: &Node) -> Result<()> {
        if let Some(null) = node.null
            && !self.is_present(null)?
        {
            return Ok(());
        }
        let size = match node.stored {
            Stored::Int | Stored::Long | Stored::Enum(_) => return self.bytes.varint().map(drop),
            Stored::Bytes(size) | Stored::Decimal(size) => self.size(size)?,
            Stored::BigDecimal => self.size(None)?,
            Stored::Null => 0,
            Stored::Boolean => 1,
            Stored::Float => 4,
            Stored::Double => 8,
            Stored::Duration => 12,
            _ => return self.skip_nested(&node.stored),
        };
        self.bytes.take(size).map(drop)
    }

    fn skip_nested(&mut self, stored: &Stored) -> Result<()> {
        match stored {
            Stored::Record(members) => members.iter().try_for_each(|member| self.skip(member)),
            Stored::Union(branches) => {
                let branch = branches.get(self.bytes.count()?).ok_or_else(no_such_branch)?;
                self.skip(branch)
            }
            Stored::Repeated(parts) => {
                while let count @ 1.. = self.run()? {
                    (0..count).try_for_each(|_| parts.iter().try_for_each(|part| self.skip(part)))?;
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

#[cold]
fn no_such_branch() -> Error {
    damaged("a value names a branch or a symbol that its type lacks")
}

#[cold]
fn too_wide() -> Error {
    damaged("a number is too large for its type")
}

/// The values read so far. NULLs are put between them at the end.
pub struct Column<'a> {
    node: &'a Node,
    null: Option<usize>,
    present: Vec<bool>,
    values: Values<'a>,
}

enum Values<'a> {
    Null(usize),
    Boolean(Vec<bool>),
    Int(Vec<i32>),
    Long(Vec<i64>),
    Float(Vec<f32>),
    Double(Vec<f64>),
    Bytes {
        size: Option<usize>,
        offsets: Vec<i32>,
        bytes: Vec<u8>,
    },
    Decimal(Option<usize>, Vec<i128>),
    WideDecimal(Option<usize>, Vec<i256>),
    BigDecimal(Vec<Value<'static>>),
    Duration(Vec<IntervalMonthDayNano>),
    Enum(Vec<u32>, &'a ArrayRef),
    Repeated {
        offsets: Vec<i32>,
        parts: Vec<Column<'a>>,
    },
    Record(usize, Vec<Column<'a>>),
    /// Each branch has the count of its values.
    Union {
        picks: Vec<(usize, usize)>,
        branches: Vec<(usize, Column<'a>)>,
    },
}

/// A big-endian integer of any length, in exactly `N` bytes.
fn widened<const N: usize>(bytes: &[u8]) -> Result<[u8; N]> {
    let sign = bytes.first().map_or(0, |&first| (first as i8 >> 7) as u8);
    let (excess, kept) = bytes.split_at(bytes.len().saturating_sub(N));
    let mut wide = [sign; N];
    wide[N - kept.len()..].copy_from_slice(kept);
    if excess.iter().all(|&byte| byte == sign) && (wide[0] ^ sign) < 0x80 { Ok(wide) } else { Err(too_wide()) }
}

impl<'a> Column<'a> {
    /// A column with room for `rows` rows.
    pub fn new(node: &'a Node, rows: usize) -> Self {
        let columns = |nodes: &'a [Node]| nodes.iter().map(|node| Column::new(node, 0));
        let offsets = || {
            let mut offsets = Vec::with_capacity(rows + 1);
            offsets.push(0);
            offsets
        };
        let values = match &node.stored {
            Stored::Null => Values::Null(0),
            Stored::Boolean => Values::Boolean(Vec::with_capacity(rows)),
            Stored::Int => Values::Int(Vec::with_capacity(rows)),
            Stored::Long => Values::Long(Vec::with_capacity(rows)),
            Stored::Float => Values::Float(Vec::with_capacity(rows)),
            Stored::Double => Values::Double(Vec::with_capacity(rows)),
            &Stored::Bytes(size) => Values::Bytes { size, offsets: offsets(), bytes: Vec::with_capacity(rows) },
            &Stored::Decimal(size) => match node.field.data_type() {
                DataType::Decimal128(..) => Values::Decimal(size, Vec::with_capacity(rows)),
                _ => Values::WideDecimal(size, Vec::new()),
            },
            Stored::BigDecimal => Values::BigDecimal(Vec::new()),
            Stored::Duration => Values::Duration(Vec::new()),
            Stored::Enum(symbols) => Values::Enum(Vec::with_capacity(rows), symbols),
            Stored::Repeated(parts) => Values::Repeated { offsets: offsets(), parts: columns(parts).collect() },
            Stored::Record(members) => Values::Record(0, columns(members).collect()),
            Stored::Union(branches) => {
                Values::Union { picks: Vec::new(), branches: columns(branches).map(|branch| (0, branch)).collect() }
            }
        };
        Self { node, null: node.null, present: Vec::with_capacity(node.null.map_or(0, |_| rows)), values }
    }

    /// Reads one value.
    #[inline(always)]
    pub fn read(&mut self, input: &mut Input) -> Result<()> {
        if let Some(null) = self.null {
            let present = input.is_present(null)?;
            self.present.push(present);
            if !present {
                return Ok(());
            }
        }
        match &mut self.values {
            Values::Int(values) => values.push(input.bytes.long()?.try_into().map_err(|_| too_wide())?),
            Values::Long(values) => values.push(input.bytes.long()?),
            Values::Float(values) => values.push(f32::from_le_bytes(input.bytes.array()?)),
            Values::Double(values) => values.push(f64::from_le_bytes(input.bytes.array()?)),
            Values::Bytes { size, offsets, bytes } => {
                let length = input.size(*size)?;
                let (block, value) = (input.bytes.0.first_chunk::<BLOCK>(), input.bytes.take(length)?);
                let end = bytes.len() + length;
                match block {
                    Some(block) if length <= BLOCK => {
                        bytes.extend_from_slice(block);
                        bytes.truncate(end);
                    }
                    _ => bytes.extend_from_slice(value),
                }
                offsets.push(offset(end)?);
            }
            Values::Decimal(size, values) => {
                let length = input.size(*size)?;
                let (word, digits) = (input.bytes.0.first_chunk(), input.bytes.take(length)?);
                values.push(match (word, length) {
                    (Some(word), 1..=8) => (i64::from_be_bytes(*word) >> (64 - 8 * length)).into(),
                    _ => i128::from_be_bytes(widened(digits)?),
                });
            }
            values => values.read_rare(input)?,
        }
        Ok(())
    }

    /// The array of all that was read.
    pub fn finish(self, calendar: &Calendar) -> Result<ArrayRef> {
        let (field, data_type) = (&self.node.field, self.node.field.data_type());
        let all = |columns: Vec<Column>| -> Result<Vec<_>> {
            columns.into_iter().map(|column| column.finish(calendar)).collect()
        };
        let values: ArrayRef = match self.values {
            Values::Null(rows) => Arc::new(NullArray::new(rows)),
            Values::Boolean(values) => Arc::new(BooleanArray::from(values)),
            Values::Int(mut values) => {
                if calendar.legacy_dates && *data_type == DataType::Date32 {
                    values.iter_mut().for_each(|day| *day = Calendar::day((*day).into()) as i32);
                }
                numbers(values, data_type)?
            }
            Values::Long(mut values) => {
                if let (true, DataType::Timestamp(unit, Some(_))) = (calendar.legacy_dates, data_type) {
                    let unit = nanos_in(unit);
                    values
                        .iter_mut()
                        .for_each(|ticks| *ticks = (calendar.instant(i128::from(*ticks) * unit) / unit) as i64);
                }
                numbers(values, data_type)?
            }
            Values::Float(values) => numbers(values, data_type)?,
            Values::Double(values) => numbers(values, data_type)?,
            Values::Bytes { offsets, bytes, .. } => strings(offsets, bytes, field)?,
            Values::Decimal(_, values) => numbers(values, data_type)?,
            Values::WideDecimal(_, values) => numbers(values, data_type)?,
            Values::BigDecimal(values) => found::array(field, &values)?,
            Values::Duration(values) => numbers(values, data_type)?,
            Values::Enum(keys, _) if keys.is_empty() => strings(vec![0], Vec::new(), field)?,
            Values::Enum(keys, symbols) => {
                keyed::<UInt32Type>(UInt32Array::from(keys), symbols).ok_or_else(no_such_branch)?
            }
            Values::Repeated { offsets, parts } => lists(offsets, &all(parts)?, field)?,
            Values::Record(rows, members) => structs(&all(members)?, rows, field)?,
            Values::Union { picks, branches } => {
                let branch = |(_, branch): (usize, Column<'a>)| {
                    let field = &branch.node.field;
                    Ok((branch.finish(calendar)?, field))
                };
                union(&picks, &branches.into_iter().map(branch).collect::<Result<Vec<_>>>()?, field)?
            }
        };
        if self.present.len() > values.len() {
            spread(values, NullBuffer::from(self.present), field)
        } else {
            Ok(values)
        }
    }
}

impl Values<'_> {
    #[inline(never)]
    fn read_rare(&mut self, input: &mut Input) -> Result<()> {
        match self {
            Values::Null(rows) => *rows += 1,
            Values::Boolean(values) => match input.bytes.byte()? {
                byte @ (0 | 1) => values.push(byte == 1),
                _ => return Err(damaged("a boolean is neither true nor false")),
            },
            Values::WideDecimal(size, values) => {
                let length = input.size(*size)?;
                values.push(i256::from_be_bytes(widened(input.bytes.take(length)?)?));
            }
            Values::BigDecimal(values) => {
                let mut parts = Cursor(input.bytes.counted()?);
                let digits = i128::from_be_bytes(widened(parts.counted()?)?);
                let scale = i16::try_from(parts.long()?).map_err(|_| too_wide())?;
                values.push(Value::Number(Number::new(digits, scale.into())));
            }
            Values::Duration(values) => {
                let mut part = || input.bytes.array().map(u32::from_le_bytes);
                let [months, days] = [part()?, part()?].map(|count| i32::try_from(count).map_err(|_| too_wide()));
                values.push(IntervalMonthDayNano::new(months?, days?, i64::from(part()?) * 1_000_000));
            }
            Values::Enum(keys, _) => keys.push(input.bytes.count()?.try_into().map_err(|_| no_such_branch())?),
            Values::Repeated { offsets, parts } => {
                let mut end = offsets[offsets.len() - 1] as usize;
                while let count @ 1.. = input.run()? {
                    end += count;
                    (0..count).try_for_each(|_| parts.iter_mut().try_for_each(|part| part.read(input)))?;
                }
                offsets.push(offset(end)?);
            }
            Values::Record(rows, members) => {
                *rows += 1;
                members.iter_mut().try_for_each(|member| member.read(input))?;
            }
            Values::Union { picks, branches } => {
                let index = input.bytes.count()?;
                let (count, branch) = branches.get_mut(index).ok_or_else(no_such_branch)?;
                picks.push((index, *count));
                *count += 1;
                branch.read(input)?;
            }
            _ => return Err(Error::internal("a common Avro type was taken for a rare one")),
        }
        Ok(())
    }
}
