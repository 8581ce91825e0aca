//! Columns of Python objects. Each gets the narrowest type that loses nothing.

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString};
use tieout::Error;
use tieout_values::column::Mark;
use tieout_values::found::{self, Found};
use tieout_values::{Float, Value, Width, text};

use crate::exception;

/// How deep lists and dicts may nest. A list can hold itself.
const DEEPEST: usize = 64;

/// Reads the objects of one frame.
pub struct Reader<'a> {
    /// What reports call the frame.
    pub frame: &'a str,
    /// pandas writes NaN for a value that is missing.
    pub nan_is_null: bool,
}

/// Unlike JSON, Python has a type for each kind of value. So text is text, and does not pass for the date that it spells.
fn declared(found: &Field) -> Field {
    if Mark::Mixed.is_on(found) {
        return found.clone();
    }
    let data_type = match found.data_type() {
        DataType::List(item) => DataType::List(declared(item).into()),
        DataType::Struct(members) => DataType::Struct(members.iter().map(|member| declared(member)).collect()),
        other => other.clone(),
    };
    let marks = [Mark::Uuid, Mark::WideTimestamp].into_iter().filter(|mark| mark.is_on(found));
    marks.fold(Field::new(found.name(), data_type, true), |field, mark| mark.put_on(field))
}

impl Reader<'_> {
    /// The column `name`, which holds `objects`.
    pub fn column(&self, name: &str, objects: &Bound<'_, PyList>) -> PyResult<(Field, ArrayRef)> {
        let mut found = Found::default();
        let read = |(row, object): (usize, Bound<PyAny>)| {
            if row % 4096 == 0 {
                object.py().check_signals()?;
            }
            self.value(&object, name, 0).inspect(|value| found.add(value))
        };
        let values = objects.iter().enumerate().map(read).collect::<PyResult<Vec<_>>>()?;
        let field = declared(&found.field(name));
        let array = found::array(&field, &values).map_err(|error| exception(error.in_file(self.frame)))?;
        Ok((field, array))
    }

    fn value(&self, object: &Bound<'_, PyAny>, column: &str, depth: usize) -> PyResult<Value<'static>> {
        let refuse = |what: &str| {
            let error = Error::new(format!("the column `{column}` holds {what}")).in_file(self.frame);
            exception(error.help("turn its values into text or numbers, or drop the column"))
        };
        let inner = |object: Bound<PyAny>| self.value(&object, column, depth + 1);
        let number = |object: &Bound<PyAny>| {
            text::json(&object.str()?.to_cow()?).ok_or_else(|| refuse("a number that is too large"))
        };
        Ok(if depth > DEEPEST {
            return Err(refuse(&format!("a value that is nested more than {DEEPEST} deep")));
        } else if object.is_none() {
            Value::Null
        } else if let Ok(text) = object.cast::<PyString>() {
            Value::Text(text.to_cow().map_err(|_| refuse("text that is not Unicode"))?.into_owned().into())
        } else if let Ok(truth) = object.cast::<PyBool>() {
            Value::Bool(truth.is_true())
        } else if object.is_instance_of::<PyInt>() {
            object.extract::<i64>().map(|integer| Value::Number(integer.into())).or_else(|_| number(object))?
        } else if let Ok(float) = object.cast::<PyFloat>() {
            match float.value() {
                float if float.is_nan() && self.nan_is_null => Value::Null,
                float => Value::Float(Float::new(float, Width::Double)),
            }
        } else if let Ok(bytes) = object.cast::<PyBytes>() {
            String::from_utf8(bytes.as_bytes().to_vec())
                .map_or_else(|error| Value::Bytes(error.into_bytes().into()), |text| Value::Text(text.into()))
        } else if let Ok(items) = object.cast::<PyList>() {
            Value::List(items.iter().map(inner).collect::<PyResult<_>>()?)
        } else if let Ok(entries) = object.cast::<PyDict>() {
            let entry = |(key, value)| Ok((inner(key)?, inner(value)?));
            Value::Record(entries.copy()?.iter().map(entry).collect::<PyResult<_>>()?)
        } else {
            let taken_apart = object.py().import("tieout._objects")?.call_method1("taken_apart", (object,))?;
            let (kind, part): (String, Bound<PyAny>) = taken_apart.extract()?;
            match &*kind {
                "plain" => inner(part)?,
                "number" => number(&part)?,
                "date" => Value::Date(part.extract()?),
                "instant" => Value::Instant(part.extract()?),
                "time" => Value::Time(part.extract()?),
                "duration" => Value::Interval(0, part.extract()?),
                "uuid" => Value::Uuid(part.extract()?),
                _ => return Err(refuse(&format!("{part}, which tieout cannot compare"))),
            }
        })
    }
}
