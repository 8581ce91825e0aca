//! What the typed functions and classes of the package are written from.

use pyo3::prelude::*;
use serde_json::{Value, json};
use tieout::Result;
use tieout_commands::{Call, Parameter};

use crate::exception;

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

fn under(command: &[&'static str]) -> Result<Vec<Value>> {
    let inner = Call::commands(command);
    if !inner.is_empty() {
        let described = inner.into_iter().map(|name| under(&[command, &[name]].concat()));
        return Ok(described.collect::<Result<Vec<_>>>()?.concat());
    }
    let (about, parameters) = Call::describe(command)?;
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
