//! `tieout._native`, the compiled part of the Python package.
//!
//! Keyword arguments become the fields of a command line, and frames become datasets. Nothing else is
//! decided here.

mod arguments;
mod describe;
mod frame;
mod interrupt;
mod objects;
mod outcome;
mod slices;
mod stream;
mod table;

use std::ffi::OsString;
use std::sync::LazyLock;

use pyo3::prelude::*;
use tieout::{Error, Findings, Report, ReportKind, render};
use tieout_commands::Grammar;

static GRAMMAR: LazyLock<Grammar<tieout_cli::Args>> = LazyLock::new(Grammar::default);

#[cfg(feature = "wheel")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

mod python {
    pyo3::import_exception!(tieout, Error);
}

/// `error` as a `tieout.Error`, with no password in it.
fn exception(error: Error) -> PyErr {
    raise_if_stopped(&Report::error(ReportKind::Usage, &error)).expect_err("the report is of an error")
}

/// A `tieout.Error`, if `report` is of a run that did not come to its end.
fn raise_if_stopped(report: &Report) -> PyResult<()> {
    let Findings::Error { error } = &report.findings else { return Ok(()) };
    let text = render::errors(report, Default::default()).trim_start_matches("error: ").trim_end().to_owned();
    Err(python::Error::new_err((text, error.message.clone(), error.file.clone(), error.line, error.help.clone())))
}

/// Runs a command line, and gives its exit status.
#[pyfunction]
fn main(py: Python<'_>, words: Vec<OsString>) -> u8 {
    py.detach(|| tieout_cli::main(&words))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    // A panic is caught and raised as an error. The hook is this library's own, and no other module's.
    std::panic::set_hook(Box::new(|_| {}));
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<outcome::Outcome>()?;
    module.add_class::<table::Table>()?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(outcome::run, module)?)?;
    module.add_function(wrap_pyfunction!(describe::tests, module)?)?;
    module.add_function(wrap_pyfunction!(outcome::restore, module)?)?;
    module.add_function(wrap_pyfunction!(describe::commands, module)?)?;
    module.add_function(wrap_pyfunction!(describe::report_schema, module)?)
}
