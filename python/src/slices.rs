//! A batch's worth of a long array, with as little copying as its layout allows.
//!
//! A plain slice would do, but that it counts as the whole array wherever memory is measured: a few of them would
//! seem to fill the memory limit.

#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::compute::take;
use arrow::datatypes::DataType;
use tieout::Result;
use tieout::dataset::arrow_error;

/// The longest text that a view holds in itself.
const INLINE: usize = 12;
/// Text of up to this length is copied in one piece of this size, whatever its length.
const PIECE: usize = 64;

/// The values of `slice`, in buffers that seem no larger than it. Text of any layout becomes plain `Utf8`.
pub fn tight(slice: &ArrayRef) -> Result<ArrayRef> {
    let text = match slice.data_type() {
        DataType::Utf8 => rebased(slice.as_string::<i32>()),
        DataType::LargeUtf8 => rebased(slice.as_string::<i64>()),
        DataType::Utf8View => gathered(slice.as_string_view()),
        _ => None,
    };
    if let Some(text) = text {
        return Ok(Arc::new(text));
    }
    downcast_primitive_array!(
        slice => Ok(Arc::new(words(slice))),
        DataType::Dictionary(..) => downcast_dictionary_array!(
            // SAFETY: the keys and the values are those of a valid dictionary.
            slice => Ok(Arc::new(unsafe { DictionaryArray::new_unchecked(words(slice.keys()), slice.values().clone()) })),
            other => unreachable!("{other} is not a dictionary")
        ),
        _ => take(slice, &UInt32Array::from_iter_values(0..slice.len() as u32), None).map_err(arrow_error)
    )
}

/// The same bytes, as an allocation of just their size.
fn own(bytes: &Buffer) -> Buffer {
    // SAFETY: the bytes are valid for their length, and the owner that is given keeps them alive.
    unsafe {
        Buffer::from_custom_allocation(NonNull::from(bytes.as_slice()).cast(), bytes.len(), Arc::new(bytes.clone()))
    }
}

fn nulls(array: &dyn Array) -> Option<NullBuffer> {
    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0)?;
    Some(BooleanBuffer::new(own(&nulls.inner().sliced()), 0, array.len()).into())
}

fn words<T: ArrowPrimitiveType>(array: &PrimitiveArray<T>) -> PrimitiveArray<T> {
    let values = ScalarBuffer::new(own(array.values().inner()), 0, array.len());
    PrimitiveArray::new(values, nulls(array)).with_data_type(array.data_type().clone())
}

/// The same bytes under offsets that start from 0. `None` if they are too many for that.
fn rebased<O: OffsetSizeTrait>(array: &GenericStringArray<O>) -> Option<StringArray> {
    let offsets = array.value_offsets();
    let (first, last) = (offsets[0].as_usize(), offsets[array.len()].as_usize());
    i32::try_from(last - first).ok()?;
    let offsets: Vec<i32> = offsets.iter().map(|offset| (offset.as_usize() - first) as i32).collect();
    let bytes = own(&array.values().slice_with_length(first, last - first));
    // SAFETY: the offsets rise from 0 and mark the same values as in `array`, which are text.
    Some(unsafe { StringArray::new_unchecked(OffsetBuffer::new_unchecked(offsets.into()), bytes, nulls(array)) })
}

/// The text of views, one after another. `None` if it is too much for that.
fn gathered(array: &StringViewArray) -> Option<StringArray> {
    let views = array.views();
    let mut total = 0usize;
    let mut offsets = Vec::with_capacity(views.len() + 1);
    offsets.push(0);
    let mut end_of = |length: u32| {
        total += length as usize;
        total as i32
    };
    // The view of a NULL may hold anything.
    match array.nulls() {
        None => offsets.extend(views.iter().map(|&view| end_of(view as u32))),
        Some(nulls) => {
            offsets.extend(views.iter().zip(nulls).map(|(&view, valid)| end_of(view as u32 * u32::from(valid))))
        }
    }
    i32::try_from(total).ok()?;
    let (mut bytes, buffers) = (vec![0; total + PIECE], array.data_buffers());
    // Whatever a piece writes past its value, the next one writes over.
    for (&view, span) in views.iter().zip(offsets.windows(2)) {
        let (length, place) = ((span[1] - span[0]) as usize, &mut bytes[span[0] as usize..]);
        if length <= INLINE {
            place[..16].copy_from_slice(&(view >> 32).to_le_bytes());
            continue;
        }
        let rest = &buffers[(view >> 64) as u32 as usize][(view >> 96) as usize..];
        match rest.first_chunk::<PIECE>() {
            Some(piece) if length <= PIECE => place[..PIECE].copy_from_slice(piece),
            _ => place[..length].copy_from_slice(&rest[..length]),
        }
    }
    bytes.truncate(total);
    // SAFETY: the offsets rise from 0 to the length of the bytes, and between any two stands a whole value of `array`.
    Some(unsafe { StringArray::new_unchecked(OffsetBuffer::new_unchecked(offsets.into()), bytes.into(), nulls(array)) })
}
