//! Cells from a server, gathered into arrays.

use std::sync::Arc;

use arrow::array::{ArrayData, ArrayRef, BinaryArray, BooleanArray, ListArray, NullBufferBuilder, StringArray};
use arrow::buffer::{MutableBuffer, OffsetBuffer};
use arrow::datatypes::{ArrowNativeType, DataType, Field, FieldRef};
use tieout_base::{Error, Result};
use tieout_dataset::{Context, arrow_error};
use tieout_values::build::Digits;
use tieout_values::column::{Kind, Mark, element_of};
use tieout_values::{Number, Value, cell, declared, found};

/// The cells of one column of one batch.
pub struct Cells {
    field: FieldRef,
    nulls: NullBufferBuilder,
    /// The bytes that each cell takes, or `None` where `ends` tells.
    width: Option<usize>,
    data: MutableBuffer,
    ends: Vec<i32>,
    elements: Option<Box<Cells>>,
    /// Values that `data` cannot hold, by row. They are NULL there.
    odd: Vec<(usize, Value<'static>)>,
}

impl Cells {
    pub fn new(field: &Field) -> Self {
        let width = match field.data_type() {
            DataType::Boolean => Some(1),
            DataType::FixedSizeBinary(width) => Some(width.as_usize()),
            other => other.primitive_width(),
        };
        Self {
            field: Arc::new(field.clone()),
            nulls: NullBufferBuilder::new(0),
            width,
            data: MutableBuffer::new(0),
            ends: vec![0],
            elements: element_of(field).map(|element| Box::new(Self::new(element))),
            odd: Vec::new(),
        }
    }

    #[inline]
    pub fn data_type(&self) -> &DataType {
        self.field.data_type()
    }

    /// The error for a cell that is not what the server declared.
    #[cold]
    pub fn misfit(&self) -> Error {
        Error::new(format!("the server sent a value that does not fit the type of `{}`", self.field.name()))
            .help("if the table's definition was being changed, run again")
    }

    pub fn null(&mut self) {
        self.nulls.append_null();
        match self.width {
            Some(width) => self.data.extend_zeros(width),
            None => self.ends.push(self.ends[self.ends.len() - 1]),
        }
    }

    /// Adds a cell in the native type of the column. A boolean is one byte.
    #[inline]
    pub fn push<T: ArrowNativeType>(&mut self, value: T) {
        self.nulls.append_non_null();
        self.data.push(value);
    }

    /// Adds text, bytes or a UUID.
    #[inline]
    pub fn push_bytes(&mut self, bytes: &[u8]) {
        self.nulls.append_non_null();
        self.data.extend_from_slice(bytes);
        // No server sends a value of more than 1 GB, and a batch ends soon after its first megabytes.
        self.ends.push(self.data.len() as i32);
    }

    /// Adds a number to a column of decimals.
    pub fn push_number(&mut self, number: Number) {
        let digits = |precision: u8, scale: i8| {
            number.at_scale(scale.into()).filter(|digits| digits.unsigned_abs() < 10u128.pow(precision.into()))
        };
        match *self.data_type() {
            DataType::Decimal64(precision, scale) if let Some(digits) = digits(precision, scale) => {
                self.push(digits as i64);
            }
            DataType::Decimal128(precision, scale) if let Some(digits) = digits(precision, scale) => self.push(digits),
            _ => self.push_odd(Value::Number(number.trimmed())),
        }
    }

    /// Adds a value that the column's Arrow type may not hold, such as NaN among decimals.
    pub fn push_odd(&mut self, value: Value<'static>) {
        self.odd.push((self.nulls.len(), value));
        self.null();
    }

    /// Adds a list, whose elements `fill` adds.
    pub fn push_list(&mut self, fill: impl FnOnce(&mut Cells) -> Option<()>) -> Option<()> {
        let elements = self.elements.as_mut()?;
        fill(elements)?;
        self.ends.push(elements.nulls.len().try_into().ok()?);
        self.nulls.append_non_null();
        Some(())
    }

    /// The values that `fill` adds to an empty column of the same type.
    pub fn values_of(&self, fill: impl FnOnce(&mut Cells) -> Option<()>) -> Option<Vec<Value<'static>>> {
        let mut cells = Self::new(&self.field);
        fill(&mut cells)?;
        let (field, array) = cells.finish().ok()?;
        Some((0..array.len()).map(|row| cell(&array, row, &field).into_owned()).collect())
    }

    /// The cells so far, which are then forgotten, with a field that holds them all.
    fn finish(&mut self) -> Result<(FieldRef, ArrayRef)> {
        let (rows, nulls) = (self.nulls.len(), self.nulls.finish());
        let (next, mut next_ends) = (MutableBuffer::new(self.data.len()), Vec::with_capacity(self.ends.len()));
        next_ends.push(0);
        let (mut data, ends) = (std::mem::replace(&mut self.data, next), std::mem::replace(&mut self.ends, next_ends));
        if data.capacity() > data.len() + data.len() / 8 {
            data.shrink_to_fit();
        }
        let ends = || OffsetBuffer::new(ends.into());
        let array: ArrayRef = match (self.field.data_type(), &mut self.elements) {
            (_, Some(elements)) => {
                let (element, values) = elements.finish()?;
                let lists = ListArray::try_new(element.clone(), ends(), values, nulls).map_err(arrow_error)?;
                return Ok((Arc::new((*self.field).clone().with_data_type(DataType::List(element))), Arc::new(lists)));
            }
            (DataType::Utf8, _) => {
                Arc::new(StringArray::try_new(ends(), data.into(), nulls).map_err(|_| self.misfit())?)
            }
            (DataType::Binary, _) => Arc::new(BinaryArray::try_new(ends(), data.into(), nulls).map_err(arrow_error)?),
            (DataType::Boolean, _) => Arc::new(BooleanArray::new(data.iter().map(|&byte| byte != 0).collect(), nulls)),
            (fixed, _) => {
                let built = ArrayData::builder(fixed.clone()).len(rows).add_buffer(data.into()).nulls(nulls).build();
                arrow::array::make_array(built.map_err(arrow_error)?)
            }
        };
        if self.odd.is_empty() && !Mark::Unbounded.is_on(&self.field) {
            return Ok((self.field.clone(), array));
        }
        let mut values: Vec<Value> = (0..rows).map(|row| cell(&array, row, &self.field)).collect();
        self.odd.drain(..).for_each(|(row, value)| values[row] = value);
        holder(&self.field, &values).map(|(field, array)| (Arc::new(field), array))
    }
}

/// `values` in an array that holds them exactly, and is as like the `declared` field as it can be.
fn holder(declared: &Field, values: &[Value]) -> Result<(Field, ArrayRef)> {
    if matches!(Kind::of(declared), Kind::Decimal { .. }) {
        let mut field = declared.clone();
        if Mark::Unbounded.is_on(declared) {
            let room = values.iter().filter_map(Value::as_decimal).map(|number| Digits::of(&number));
            field.set_data_type(room.fold(Digits::default(), Digits::or).decimal());
        }
        if let Ok(array) = found::array(&field, values) {
            return Ok((field, array));
        }
    }
    let field = declared::irregular(declared);
    found::array(&field, values).map(|array| (field, array))
}

/// The field that holds the values of all `found`, each of which held one batch of the `declared` column.
pub fn settled(declared: &Field, found: &[&Field]) -> Field {
    if let Some(element) = element_of(declared) {
        let found: Vec<&Field> = found.iter().filter_map(|field| element_of(field)).collect();
        return declared.clone().with_data_type(DataType::List(Arc::new(settled(element, &found))));
    }
    let room = found.iter().map(|field| Digits::of_type(field.data_type())).fold(Digits::default(), Digits::or);
    if found.iter().any(|field| Mark::Mixed.is_on(field)) || room.total() > Digits::MAX {
        declared::irregular(declared)
    } else if Mark::Unbounded.is_on(declared) {
        declared.clone().with_data_type(room.decimal())
    } else {
        declared.clone()
    }
}

/// One batch of a query's rows.
pub struct Piece {
    pub rows: usize,
    /// For each column, the field that holds this batch's values.
    pub fields: Vec<FieldRef>,
    pub columns: Vec<ArrayRef>,
}

/// Gathers the rows of one query, and hands them on in batches.
pub struct Gatherer<'a> {
    /// One cell is added to each, and then [`Gatherer::end_row`] is called.
    pub columns: Vec<Cells>,
    rows: usize,
    bytes: usize,
    context: &'a Context,
    take: &'a (dyn Fn(Piece) -> Result<()> + Sync),
}

impl<'a> Gatherer<'a> {
    pub fn new(fields: &[Field], context: &'a Context, take: &'a (dyn Fn(Piece) -> Result<()> + Sync)) -> Self {
        Self { columns: fields.iter().map(Cells::new).collect(), rows: 0, bytes: 0, context, take }
    }

    /// Ends a row that took about so many `bytes`.
    #[inline]
    pub fn end_row(&mut self, bytes: usize) -> Result<()> {
        (self.rows, self.bytes) = (self.rows + 1, self.bytes + bytes);
        let full = self.rows >= self.context.batch_rows || self.bytes >= self.context.share(1).clamp(64 << 10, 8 << 20);
        if full { self.flush() } else { Ok(()) }
    }

    /// Hands on the rows that are waiting. It must be called last.
    pub fn flush(&mut self) -> Result<()> {
        self.context.check()?;
        let rows = std::mem::take(&mut self.rows);
        if rows == 0 {
            return Ok(());
        }
        self.bytes = 0;
        let (fields, columns) = self.columns.iter_mut().map(Cells::finish).collect::<Result<_>>()?;
        self.context.progress().advance(rows);
        (self.take)(Piece { rows, fields, columns })
    }
}
