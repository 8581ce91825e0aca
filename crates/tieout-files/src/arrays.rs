//! Arrow arrays that are checked as Arrow would check them, but with vector instructions.
#![allow(unsafe_code)]

use std::sync::Arc;

use arrow::array::{ArrayRef, DictionaryArray, PrimitiveArray, StringArray};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{ArrowDictionaryKeyType, ArrowNativeType};

/// An array of text, if every value is UTF-8.
pub fn text(offsets: OffsetBuffer<i32>, values: Buffer, nulls: Option<NullBuffer>) -> Option<ArrayRef> {
    let is_unicode = || {
        let text = simdutf8::basic::from_utf8(&values);
        text.is_ok_and(|text| offsets.iter().all(|&offset| text.is_char_boundary(offset as usize)))
    };
    let sound = offsets[offsets.len() - 1] as usize <= values.len()
        && nulls.as_ref().is_none_or(|nulls| nulls.len() + 1 == offsets.len())
        && (values.is_ascii() || is_unicode());
    // SAFETY: an offset buffer rises from 0 or more. Its last offset has just been found to lie within `values`, and
    // each to lie between two characters of UTF-8. `nulls` has one flag for each value.
    sound.then(|| Arc::new(unsafe { StringArray::new_unchecked(offsets, values, nulls) }) as ArrayRef)
}

/// `bytes` as text, or else the bytes before the first that is not UTF-8. If they were `cut` from a longer text, a last
/// character that is not whole is left off.
pub fn string(mut bytes: Vec<u8>, cut: bool) -> Result<String, Vec<u8>> {
    if let Err(error) = simdutf8::compat::from_utf8(&bytes) {
        bytes.truncate(error.valid_up_to());
        if !cut || error.error_len().is_some() {
            return Err(bytes);
        }
    }
    // SAFETY: the bytes that are left have just been found to be UTF-8.
    Ok(unsafe { String::from_utf8_unchecked(bytes) })
}

/// A dictionary array, if every key is in range.
pub fn keyed<K: ArrowDictionaryKeyType<Native: Ord + Into<u32>>>(
    keys: PrimitiveArray<K>,
    values: &ArrayRef,
) -> Option<ArrayRef> {
    let largest = keys.values().iter().fold(K::Native::default(), |largest, &key| largest.max(key));
    // SAFETY: the keys are unsigned, and the largest indexes `values`, which is all that a dictionary array requires.
    (largest.as_usize() < values.len())
        .then(|| Arc::new(unsafe { DictionaryArray::new_unchecked(keys, values.clone()) }) as ArrayRef)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_arrow_would_refuse_is_refused() {
        let cut = |offsets: Vec<i32>, bytes: &[u8]| text(OffsetBuffer::new(offsets.into()), bytes.into(), None);
        let values = cut(vec![0, 1, 3], "aé".as_bytes()).unwrap();
        assert!(cut(vec![0, 2, 3], "aé".as_bytes()).is_none());
        assert!(cut(vec![0, 1], b"\xff").is_none());
        assert!(cut(vec![0, 2], b"a").is_none());
        assert!(keyed(arrow::array::UInt8Array::from(vec![1, 0]), &values).is_some());
        assert!(keyed(arrow::array::UInt8Array::from(vec![2, 0]), &values).is_none());
    }
}
