//! Decoded values as Arrow arrays.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, BinaryArray, ListArray, MapArray, StructArray, UInt32Array, make_array,
    new_null_array,
};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow::compute::{interleave, take};
use arrow::datatypes::{ArrowNativeType, DataType, Field};
use tieout_base::{Error, Result};
use tieout_dataset::arrow_error;
use tieout_values::column::{Kind, Mark, members_of};
use tieout_values::{Value, cell, conform, found};

use super::damaged;
use crate::arrays;

/// A field that may be NULL.
pub fn field(name: &str, data_type: DataType) -> Field {
    Field::new(name, data_type, true)
}

/// A field of values of several kinds.
pub fn mixed_field(name: &str) -> Field {
    Mark::Mixed.put_on(field(name, DataType::Utf8))
}

pub fn list_field(name: &str, element: Field) -> Field {
    Field::new_list(name, element.with_name("item"), true)
}

/// A map is a list of entries, each a struct of a key and a value.
pub fn map_field(name: &str, key: Field, value: Field) -> Field {
    Field::new_map(name, "entries", key.with_name("key").with_nullable(false), value.with_name("value"), false, true)
}

/// The field of a union. Integers of several widths are the widest, and so are floats, as Spark has it.
pub fn union_field<'a>(name: &str, branches: impl Iterator<Item = &'a Field> + Clone) -> Field {
    let mut kinds = branches.map(Kind::of).filter(|&kind| kind != Kind::Null);
    if kinds.clone().all(|kind| matches!(kind, Kind::Integer { signed: true, .. })) {
        field(name, DataType::Int64)
    } else if kinds.all(|kind| matches!(kind, Kind::Float(_))) {
        field(name, DataType::Float64)
    } else {
        mixed_field(name)
    }
}

/// An array of a type that is stored as these numbers.
pub fn numbers<T: ArrowNativeType>(numbers: Vec<T>, data_type: &DataType) -> Result<ArrayRef> {
    let data = ArrayData::builder(data_type.clone()).len(numbers.len()).add_buffer(Buffer::from_vec(numbers));
    data.build().map(make_array).map_err(arrow_error)
}

/// The offset just past `total` bytes or elements.
#[inline]
pub fn offset(total: impl TryInto<i32>) -> Result<i32> {
    total.try_into().map_err(|_| {
        Error::new("a few thousand values of one column hold more than 2 GB together")
            .help("if the file is not damaged, leave that column out with --ignore")
    })
}

/// Text or binary values, which `offsets` cut from `bytes`.
pub fn strings(offsets: Vec<i32>, bytes: Vec<u8>, field: &Field) -> Result<ArrayRef> {
    let (offsets, bytes) = (OffsetBuffer::new(offsets.into()), Buffer::from_vec(bytes));
    match field.data_type() {
        DataType::Utf8 => arrays::text(offsets, bytes, None)
            .ok_or_else(|| damaged(format!("text in the column `{}` is not UTF-8", field.name()))),
        DataType::Binary => Ok(Arc::new(BinaryArray::try_new(offsets, bytes, None).map_err(arrow_error)?)),
        _ => conform(&(Arc::new(BinaryArray::try_new(offsets, bytes, None).map_err(arrow_error)?) as ArrayRef), field),
    }
}

/// `rows` structs of these members.
pub fn structs(members: &[ArrayRef], rows: usize, field: &Field) -> Result<ArrayRef> {
    let fields = members_of(field);
    let members = members.iter().zip(&fields).map(|(array, field)| conform(array, field)).collect::<Result<_>>()?;
    let array = StructArray::try_new_with_length(fields.into_iter().cloned().collect(), members, None, rows);
    Ok(Arc::new(array.map_err(damaged)?))
}

/// Lists of the one array in `parts`, or maps of the two.
pub fn lists(offsets: Vec<i32>, parts: &[ArrayRef], field: &Field) -> Result<ArrayRef> {
    let offsets = OffsetBuffer::new(offsets.into());
    Ok(match (field.data_type(), parts) {
        (DataType::List(item), [items]) => {
            Arc::new(ListArray::try_new(item.clone(), offsets, conform(items, item)?, None).map_err(arrow_error)?)
        }
        (DataType::Map(entry, _), [keys, _]) => {
            if keys.null_count() > 0 {
                return Err(Error::new(format!("a map in the column `{}` has a key that is NULL", field.name()))
                    .help("leave that column out with --ignore"));
            }
            let entries = structs(parts, keys.len(), entry)?.as_struct().clone();
            Arc::new(MapArray::try_new(entry.clone(), offsets, entries, None, false).map_err(arrow_error)?)
        }
        _ => return Err(Error::internal("a field is neither a list nor a map")),
    })
}

/// The values of a [union](union_field). Each of `picks` is a branch, and a row of that branch's array.
pub fn union(picks: &[(usize, usize)], branches: &[(ArrayRef, &Field)], field: &Field) -> Result<ArrayRef> {
    if Mark::Mixed.is_on(field) {
        let value = |&(branch, row): &(usize, usize)| cell(&branches[branch].0, row, branches[branch].1);
        return found::array(field, &picks.iter().map(value).collect::<Vec<Value>>());
    }
    let widened = branches.iter().map(|branch| conform(&branch.0, field)).collect::<Result<Vec<_>>>()?;
    match picks {
        [] => Ok(new_null_array(field.data_type(), 0)),
        _ => interleave(&widened.iter().map(|array| &**array).collect::<Vec<_>>(), picks).map_err(arrow_error),
    }
}

/// `values` in the rows that `nulls` leaves valid.
pub fn spread(values: ArrayRef, nulls: NullBuffer, field: &Field) -> Result<ArrayRef> {
    match nulls.null_count() {
        0 => Ok(values),
        _ if values.is_empty() => Ok(new_null_array(field.data_type(), nulls.len())),
        _ => {
            let mut indices = vec![0; nulls.len()];
            nulls.valid_indices().zip(0..).for_each(|(row, index)| indices[row] = index);
            take(&values, &UInt32Array::new(indices.into(), Some(nulls)), None).map_err(arrow_error)
        }
    }
}
