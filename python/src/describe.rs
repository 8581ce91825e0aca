//! What the typed functions and classes of the package are written from, and what pytest collects.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::{Value, json};
use tieout::{Error, Result};
use tieout_cli::Command;
use tieout_commands::Parameter;

use crate::{GRAMMAR, arguments, exception};

/// Each command with its options, as JSON.
#[pyfunction]
pub fn commands() -> PyResult<String> {
    Ok(Value::from(under(&[]).map_err(exception)?).to_string())
}

/// The JSON Schema of reports.
#[pyfunction]
pub fn report_schema() -> String {
    tieout::render::json_schema()
}

/// The name, the file, the line and the tags of a test.
type Listed = (String, String, u64, Vec<String>);

/// The tests that `tieout test` would run with these arguments.
#[pyfunction]
pub fn tests(arguments: &Bound<'_, PyDict>) -> PyResult<Vec<Listed>> {
    let (fields, _) = arguments::read(&["test"], arguments, None)?;
    let listed = || match GRAMMAR.read(&["test"], &fields, &|_, text| Ok(text.to_owned()))?.command {
        Command::Test(test) => tieout_suite::list(&test.request()?),
        _ => Err(Error::internal("`test` is another command")),
    };
    Ok(listed().map_err(exception)?.into_iter().map(|test| (test.name, test.file, test.line, test.tags)).collect())
}

fn under(command: &[&'static str]) -> Result<Vec<Value>> {
    let inner = GRAMMAR.commands(command);
    if !inner.is_empty() {
        let described = inner.into_iter().map(|name| under(&[command, &[name]].concat()));
        return Ok(described.collect::<Result<Vec<_>>>()?.concat());
    }
    let (about, parameters) = GRAMMAR.describe(command)?;
    let option = |option: Parameter| {
        json!({
            "name": option.name,
            "role": format!("{:?}", option.role),
            "takes": format!("{:?}", option.takes),
            "value_name": option.value_name,
            "help": option.help,
            "default": option.default,
            "required": option.required,
            "positional": option.positional,
        })
    };
    Ok(vec![json!({"words": command, "about": about, "options": Vec::from_iter(parameters.into_iter().map(option))})])
}
