//! Keyword arguments as the fields of a command.

use std::path::PathBuf;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyByteArray, PyBytes, PyDict, PyFloat, PyInt, PyIterator, PyList, PyMapping, PyString, PyTuple,
};
use tieout::Takes;
use tieout::yaml::{Entry, Node, Shape};
use tieout_commands::Role;

use crate::{GRAMMAR, exception};

/// No option nests deeper than a list in a mapping in a list.
const DEEPEST: usize = 3;

/// A frame among the arguments.
pub struct Given<'py> {
    /// What stands for it among the fields.
    pub location: String,
    /// What reports call it.
    pub name: String,
    pub frame: Bound<'py, PyAny>,
}

/// The fields that `arguments` give, and the frames among them. `names` has other names for the frames of some.
pub fn read<'py>(
    command: &[&str],
    arguments: &Bound<'py, PyDict>,
    names: Option<&Bound<'py, PyDict>>,
) -> PyResult<(Vec<Entry>, Vec<Given<'py>>)> {
    let roles = GRAMMAR.fields(command).map_err(exception)?;
    let (mut fields, mut frames) = (Vec::new(), Vec::new());
    for (keyword, value) in arguments.iter().filter(|(_, value)| !value.is_none()) {
        let keyword: String = keyword.extract()?;
        // The arguments are a function's locals, to which a debugger adds its own.
        if keyword.starts_with('_') {
            continue;
        }
        let name = keyword.trim_end_matches('_').replace('_', "-");
        let node = if roles.contains(&(&name, Role::Data)) {
            let other = names.map(|names| names.get_item(&keyword)).transpose()?.flatten();
            let takes = || Some(GRAMMAR.describe(command).ok()?.1.iter().find(|option| option.name == name)?.takes);
            datasets(&value, &other.map_or(Ok(keyword), |other| other.extract())?, takes, &mut frames)?
        } else {
            plain(&value, &keyword, 0)?
        };
        // A list that a program has made may well be empty.
        let is_empty = match &node.shape {
            Shape::List(items) => items.is_empty(),
            Shape::Mapping(entries) => entries.is_empty(),
            _ => false,
        };
        fields.extend((!is_empty).then(|| entry(name, node)));
    }
    Ok((fields, frames))
}

pub fn entry(name: String, value: Node) -> Entry {
    Entry { name, line: 0, value }
}

pub fn scalar(text: impl Into<String>) -> Node {
    Node { line: 0, shape: Shape::Scalar(text.into()) }
}

/// One dataset or, if the option `takes` several, those in a list or by name.
fn datasets<'py>(
    value: &Bound<'py, PyAny>,
    name: &str,
    takes: impl Fn() -> Option<Takes>,
    frames: &mut Vec<Given<'py>>,
) -> PyResult<Node> {
    let takes_several = || takes() != Some(Takes::Value);
    let is_list = value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>();
    let shape = if let Ok(named) = value.cast::<PyDict>()
        && takes_several()
    {
        let named = named.iter().map(|(name, value)| {
            let name = name.str()?.to_string();
            Ok(entry(name.clone(), dataset(&value, &name, frames)?))
        });
        let named = named.collect::<PyResult<Vec<_>>>()?;
        if takes() == Some(Takes::Assignment) {
            Shape::Mapping(named)
        } else if named
            .iter()
            .all(|own| frames.iter().any(|frame| own.value.text("").is_ok_and(|text| text == frame.location)))
        {
            // Each frame bears its name.
            Shape::List(named.into_iter().map(|own| own.value).collect())
        } else {
            return Err(PyTypeError::new_err(format!(
                "in a dict for `{name}` each must be a frame: give files in a list"
            )));
        }
    } else if is_list && !value.is_empty()? && value.get_item(0)?.cast::<PyMapping>().is_err() && takes_several() {
        let numbered = |(item, number): (PyResult<_>, u32)| dataset(&item?, &format!("{name}{number}"), frames);
        Shape::List(value.try_iter()?.zip(1..).map(numbered).collect::<PyResult<_>>()?)
    } else {
        return dataset(value, name, frames);
    };
    Ok(Node { line: 0, shape })
}

fn dataset<'py>(value: &Bound<'py, PyAny>, name: &str, frames: &mut Vec<Given<'py>>) -> PyResult<Node> {
    if let Some(location) = text_or_path(value)? {
        if location.starts_with('<') && location.ends_with('>') {
            // It would be taken for a frame, and a frame is always equal to itself.
            return Ok(scalar(format!("./{location}")));
        }
        return Ok(scalar(location));
    }
    let mut location = format!("<{name}>");
    while frames.iter().any(|other| other.location == location) {
        location = format!("<{location}>");
    }
    frames.push(Given { location: location.clone(), name: name.to_owned(), frame: value.clone() });
    Ok(scalar(location))
}

fn text_or_path(value: &Bound<'_, PyAny>) -> PyResult<Option<String>> {
    if value.is_instance_of::<PyString>() {
        return value.extract().map(Some);
    }
    // A frame may take any attribute for a column, so its class is asked.
    if !value.get_type().hasattr(pyo3::intern!(value.py(), "__fspath__"))? {
        return Ok(None);
    }
    let path = value.extract::<PathBuf>()?.into_os_string().into_string();
    path.map(Some).map_err(|path| exception(tieout::Error::new(format!("the name {path:?} is not UTF-8 text"))))
}

/// A value that is not a dataset.
fn plain(value: &Bound<'_, PyAny>, keyword: &str, depth: usize) -> PyResult<Node> {
    let refuse = || match value.get_type().name() {
        Ok(kind) => PyTypeError::new_err(format!("`{keyword}` does not take a value of the type {kind} here")),
        Err(error) => error,
    };
    let list = |items: Bound<PyIterator>| items.map(|item| plain(&item?, keyword, depth + 1)).collect::<PyResult<_>>();
    // The commonest first: to ask whether it is a path or a mapping takes far longer.
    if value.is_exact_instance_of::<PyList>() && depth <= DEEPEST {
        return Ok(Node { line: 0, shape: Shape::List(list(value.try_iter()?)?) });
    }
    if let Some(text) = text_or_path(value)? {
        return Ok(scalar(text));
    }
    if let Ok(switch) = value.cast::<PyBool>() {
        return Ok(scalar(switch.is_true().to_string()));
    }
    if value.is_instance_of::<PyInt>() || value.is_instance_of::<PyFloat>() {
        return Ok(scalar(value.str()?.to_string()));
    }
    if depth > DEEPEST || value.is_instance_of::<PyBytes>() || value.is_instance_of::<PyByteArray>() {
        return Err(refuse());
    }
    let shape = if let Ok(mapping) = value.cast::<PyMapping>() {
        let entries = mapping.items()?.iter().map(|item| {
            let (name, value): (Bound<PyAny>, Bound<PyAny>) = item.extract()?;
            Ok(entry(name.str()?.to_string(), plain(&value, keyword, depth + 1)?))
        });
        Shape::Mapping(entries.collect::<PyResult<_>>()?)
    } else if let Ok(items) = value.try_iter() {
        Shape::List(list(items)?)
    } else {
        let spelled = value.py().import("tieout._objects")?.call_method1("spelled", (value,))?;
        Shape::Scalar(spelled.extract::<Option<String>>()?.ok_or_else(refuse)?)
    };
    Ok(Node { line: 0, shape })
}
