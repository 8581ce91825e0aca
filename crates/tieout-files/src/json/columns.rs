//! Values from JSON text, gathered into arrays of the types that the survey found.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{Buffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field, Fields};
use tieout_values::column::Kind;
use tieout_values::{Value, found};

use super::cursor::{Cursor, Flaw, Parsed, Start};
use super::keys::Keys;

/// What stands for a value of another kind than the survey found.
const MISFIT: Flaw = Flaw::Expected("a value of the kind that was there before");

/// The names of an object's fields at every depth, which all threads share.
pub struct Names {
    indices: HashMap<String, usize>,
    inner: Vec<Names>,
}

impl Names {
    pub fn of(fields: &Fields) -> Self {
        let indices = fields.iter().map(|field| field.name().clone()).zip(0..).collect();
        Self { indices, inner: fields.iter().map(|field| Self::within(field)).collect() }
    }

    fn within(field: &Field) -> Self {
        match field.data_type() {
            DataType::List(item) => Self::within(item),
            DataType::Struct(fields) => Self::of(fields),
            _ => Self::of(&Fields::empty()),
        }
    }
}

/// The wanted fields of objects.
pub struct Objects<'a> {
    names: &'a Names,
    keys: Keys,
    /// For each field, the index of its column if it is wanted.
    slots: Vec<Option<usize>>,
    columns: Vec<Column<'a>>,
    rows: usize,
}

impl<'a> Objects<'a> {
    pub fn new(fields: &'a Fields, names: &'a Names, wanted: impl Iterator<Item = usize>) -> Self {
        let (mut slots, mut columns) = (vec![None; fields.len()], Vec::new());
        for index in wanted {
            slots[index].get_or_insert_with(|| {
                columns.push(Column::new(&fields[index], &names.inner[index]));
                columns.len() - 1
            });
        }
        Self { names, keys: Keys::default(), slots, columns, rows: 0 }
    }

    /// Adds the object that the cursor is at. Unless it is to be read `whole`, reading stops at the last wanted field.
    #[inline(always)]
    pub fn push(&mut self, cursor: &mut Cursor<'a>, whole: bool) -> Parsed<()> {
        let (mut last, mut lacking) = (None, self.columns.len());
        while whole || lacking > 0 {
            last = self.keys.next(cursor, last, |name| self.names.indices.get(name).copied().ok_or(MISFIT))?;
            let Some(index) = last else { break };
            match self.slots[index] {
                Some(slot) => {
                    self.columns[slot].push(cursor)?;
                    lacking = lacking.checked_sub(1).ok_or(MISFIT)?;
                }
                None => cursor.skip(0)?,
            }
        }
        self.end_row(lacking > 0);
        Ok(())
    }

    #[inline(always)]
    fn end_row(&mut self, lacking: bool) {
        self.rows += 1;
        if lacking {
            self.columns.iter_mut().filter(|column| column.valid.len() < self.rows).for_each(Column::push_null);
        }
    }

    /// The arrays of the `wanted` fields, if each has a value for each row.
    pub fn finish(self, wanted: impl Iterator<Item = usize>) -> Option<Vec<ArrayRef>> {
        let finish = |column: Column| column.finish().filter(|array| array.len() == self.rows);
        let arrays: Vec<ArrayRef> = self.columns.into_iter().map(finish).collect::<Option<_>>()?;
        wanted.map(|index| Some(arrays[self.slots[index]?].clone())).collect()
    }
}

struct Column<'a> {
    field: &'a Field,
    valid: NullBufferBuilder,
    values: Values<'a>,
}

enum Values<'a> {
    /// Numbers that fit 64 bits as counts of the unit of so many places.
    Counts(Vec<i64>, usize),
    Texts(Vec<i32>, Vec<u8>),
    Lists(Vec<i32>, Box<Column<'a>>),
    Objects(Objects<'a>),
    Others(Vec<Value<'a>>),
}

impl<'a> Column<'a> {
    fn new(field: &'a Field, names: &'a Names) -> Self {
        let values = match (Kind::of(field), field.data_type()) {
            (Kind::Integer { .. }, _) => Values::Counts(Vec::new(), 0),
            (Kind::Decimal { precision: ..=18, scale }, _) => Values::Counts(Vec::new(), scale as usize),
            (Kind::Text, _) => Values::Texts(vec![0], Vec::new()),
            (_, DataType::List(item)) => Values::Lists(vec![0], Box::new(Self::new(item, names))),
            (_, DataType::Struct(fields)) => Values::Objects(Objects::new(fields, names, 0..fields.len())),
            _ => Values::Others(Vec::new()),
        };
        Self { field, valid: NullBufferBuilder::new(0), values }
    }

    #[inline(always)]
    fn push(&mut self, cursor: &mut Cursor<'a>) -> Parsed<()> {
        match (&mut self.values, cursor.start()?) {
            (Values::Counts(counts, scale), Start::Number) => counts.push(count(cursor, *scale)?),
            (Values::Texts(ends, bytes), Start::Text) if cursor.nulls.is_empty() => {
                bytes.extend_from_slice(cursor.text()?.unwrap_or_default().as_bytes());
                ends.push(bytes.len() as i32);
            }
            _ => return self.push_any(cursor),
        }
        self.valid.append_non_null();
        Ok(())
    }

    #[inline(never)]
    fn push_any(&mut self, cursor: &mut Cursor<'a>) -> Parsed<()> {
        match (&mut self.values, cursor.start()?) {
            (Values::Lists(ends, items), Start::List) => {
                let mut first = true;
                while cursor.item(std::mem::take(&mut first))? {
                    items.push(cursor)?;
                }
                ends.push(items.valid.len() as i32);
            }
            (Values::Objects(objects), Start::Object) => objects.push(cursor, true)?,
            (values, _) => match (values, cursor.value(0)?) {
                (Values::Others(values), value) => values.push(value),
                (Values::Texts(ends, bytes), Value::Text(text)) => {
                    bytes.extend_from_slice(text.as_bytes());
                    ends.push(bytes.len() as i32);
                }
                (_, Value::Null) => {
                    self.push_null();
                    return Ok(());
                }
                _ => return Err(MISFIT),
            },
        }
        self.valid.append_non_null();
        Ok(())
    }

    fn push_null(&mut self) {
        self.valid.append_null();
        match &mut self.values {
            Values::Counts(counts, _) => counts.push(0),
            Values::Texts(ends, _) | Values::Lists(ends, _) => ends.push(ends[ends.len() - 1]),
            Values::Objects(objects) => objects.end_row(true),
            Values::Others(values) => values.push(Value::Null),
        }
    }

    fn finish(mut self) -> Option<ArrayRef> {
        let nulls = self.valid.finish();
        let offsets = |ends: Vec<i32>| OffsetBuffer::new(ends.into());
        Some(match (self.values, self.field.data_type()) {
            (Values::Counts(counts, _), DataType::Int64) => Arc::new(Int64Array::new(counts.into(), nulls)),
            (Values::Counts(counts, _), decimal) => {
                let counts = counts.into_iter().map(i128::from).collect();
                Arc::new(Decimal128Array::new(counts, nulls).with_data_type(decimal.clone()))
            }
            (Values::Texts(ends, bytes), _) => crate::arrays::text(offsets(ends), Buffer::from_vec(bytes), nulls)?,
            (Values::Lists(ends, items), DataType::List(item)) => {
                Arc::new(ListArray::try_new(item.clone(), offsets(ends), items.finish()?, nulls).ok()?)
            }
            (Values::Objects(objects), DataType::Struct(fields)) => {
                Arc::new(StructArray::try_new(fields.clone(), objects.finish(0..fields.len())?, nulls).ok()?)
            }
            (Values::Others(values), _) => found::array(self.field, &values).ok()?,
            _ => return None,
        })
    }
}

/// The number that the cursor is at, as a count of the unit of `scale` places.
#[inline(always)]
fn count(cursor: &mut Cursor, scale: usize) -> Parsed<i64> {
    let numeral = cursor.numeral()?;
    let Some((_, places)) = numeral.digits.filter(|&(whole, places)| places <= scale && whole + scale <= 18) else {
        let count = cursor.number(&numeral)?.as_decimal().and_then(|number| number.at_scale(scale as i32));
        return count.and_then(|count| count.try_into().ok()).ok_or(MISFIT);
    };
    let written = &cursor.text.as_bytes()[numeral.start..cursor.at];
    let digits = written.iter().filter(|byte| byte.is_ascii_digit());
    let count =
        digits.fold(0, |count, digit| count * 10 + i64::from(digit - b'0')) * 10i64.pow((scale - places) as u32);
    Ok(if written[0] == b'-' { -count } else { count })
}
