//! Arrow's C stream interface, in both directions.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_int};

use arrow::array::{Array, ArrayData, ArrayRef, RecordBatchReader, make_array};
use arrow::datatypes::{DataType, Fields, Schema, UnionMode};
use arrow::error::ArrowError;
use arrow::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow::ffi_stream::FFI_ArrowArrayStream;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tieout::Error;

use crate::exception;

const CAPSULE: &CStr = c"arrow_array_stream";

/// The batches of another library, each as its number of rows and its columns.
///
/// Arrow's own reader would do, but that it panics on a slice of structs within structs, and on an error without a text.
pub struct Reader {
    stream: FFI_ArrowArrayStream,
    pub fields: Fields,
}

impl Reader {
    /// Starts to read `frame`, which has an `__arrow_c_stream__`.
    pub fn new(frame: &Bound<'_, PyAny>, name: &str) -> PyResult<Self> {
        let capsule = frame.call_method0(pyo3::intern!(frame.py(), "__arrow_c_stream__"))?.cast_into::<PyCapsule>()?;
        let pointer = capsule.pointer_checked(Some(CAPSULE))?;
        // SAFETY: by Arrow's protocol a capsule of this name holds a valid stream, and the capsule is alive. The stream
        // is moved out, and one that is marked as released is left for the capsule's destructor.
        let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) };
        let mut reader = Self { stream, fields: Fields::empty() };
        let schema = reader.ask(reader.stream.get_schema, FFI_ArrowSchema::empty());
        let schema = schema.and_then(|schema| Schema::try_from(&schema)).map_err(|error| {
            let error = Error::new(format!("it is not a table whose columns tieout can read: {error}")).in_file(name);
            exception(error.help("give a frame rather than one column, and cast any column that Arrow has no type for"))
        })?;
        reader.fields = schema.fields;
        Ok(reader)
    }

    /// Has one of the stream's own functions fill `answer`.
    fn ask<T>(
        &mut self,
        function: Option<unsafe extern "C" fn(*mut FFI_ArrowArrayStream, *mut T) -> c_int>,
        mut answer: T,
    ) -> Result<T, ArrowError> {
        let function = function.filter(|_| self.stream.release.is_some());
        let function = function.ok_or_else(|| ArrowError::CDataInterface("the stream has been read already".into()))?;
        // SAFETY: the stream is not released, and `answer` is the empty structure that the function fills.
        let code = unsafe { function(&mut self.stream, &mut answer) };
        if code == 0 {
            return Ok(answer);
        }
        // SAFETY: the last call failed, so this one is allowed.
        let text = self.stream.get_last_error.map(|last| unsafe { last(&mut self.stream) });
        // SAFETY: unless it is null, the text ends in a zero and lives until the next call.
        let text = text.filter(|text| !text.is_null()).map(|text| unsafe { CStr::from_ptr(text) }.to_string_lossy());
        Err(ArrowError::CDataInterface(text.map_or(format!("error {code}"), String::from)))
    }
}

impl Iterator for Reader {
    type Item = Result<(usize, Vec<ArrayRef>), ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let array = match self.ask(self.stream.get_next, FFI_ArrowArray::empty()) {
            Ok(array) if array.is_released() => return None,
            Ok(array) => array,
            Err(error) => return Some(Err(error)),
        };
        // SAFETY: the protocol makes each array a valid struct of the stream's fields.
        let batch = unsafe { from_ffi_and_data_type(array, DataType::Struct(self.fields.clone())) };
        Some(batch.and_then(|batch| {
            let columns = batch.child_data().iter().map(|column| window(column, batch.offset(), batch.len()));
            Ok((batch.len(), columns.collect::<Result<_, _>>()?))
        }))
    }
}

/// The values of `child` that its parent covers.
fn window(child: &ArrayData, offset: usize, length: usize) -> Result<ArrayRef, ArrowError> {
    match make_array(settled(child)?) {
        // Polars 1 slices the members of a struct, and gives the struct its offset all the same.
        child if child.len() == length => Ok(child),
        child if child.len() >= offset + length => Ok(child.slice(offset, length)),
        _ => Err(ArrowError::CDataInterface("a column is shorter than its batch".into())),
    }
}

/// The same values, with each offset that applies to child arrays moved into them.
fn settled(data: &ArrayData) -> Result<ArrayData, ArrowError> {
    if data.child_data().is_empty() {
        return Ok(data.clone());
    }
    let each = match data.data_type() {
        DataType::Struct(_) | DataType::Union(_, UnionMode::Sparse) => Some(1),
        DataType::FixedSizeList(_, size) => Some(*size as usize),
        _ => None,
    };
    let child = |child| match each {
        Some(each) => window(child, data.offset() * each, data.len() * each).map(|child| child.to_data()),
        None => settled(child),
    };
    let mut builder =
        data.clone().into_builder().child_data(data.child_data().iter().map(child).collect::<Result<_, _>>()?);
    if each.is_some() {
        // Of these only a union has a buffer, with a byte for each value.
        builder = builder.offset(0).buffers(data.buffers().iter().map(|ids| ids.slice(data.offset())).collect());
    }
    // SAFETY: it describes the same values as `data`, which is valid.
    Ok(unsafe { builder.build_unchecked() })
}

/// What `__arrow_c_stream__` gives for `batches`.
pub fn export(py: Python<'_>, batches: Box<dyn RecordBatchReader + Send>) -> PyResult<Bound<'_, PyCapsule>> {
    PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(batches), CAPSULE)
}
