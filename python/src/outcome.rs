//! Running a command, and what is left of it.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;
use serde_json::Value;
use serde_json::value::RawValue;
use tempfile::TempDir;
use tieout::dataset::storage::lock;
use tieout::dataset::{Context, Dataset};
use tieout::yaml::Entry;
use tieout::{Error, Report, ReportFile, ReportKind, Result, Session, folder_name, render};
use tieout_cli::{Args, Command};

use crate::arguments::{self, entry, scalar};
use crate::frame::Frame;
use crate::interrupt::watched;
use crate::table::{Table, Written};
use crate::{GRAMMAR, exception, raise_if_stopped};

/// The fields that name where rows are written.
const ROWS: [&str; 2] = ["out", "breaks"];
/// Frames of up to so many bytes together are done with before other threads would be of use.
const SMALL: u64 = 2 << 20;
/// How long cancelled work has to clear up. Work that is waiting for a server does so later, on its own.
const GRACE: Duration = Duration::from_secs(3);

/// To ask the system for its memory takes as long as a small diff, so it is asked once.
static MACHINE: LazyLock<Context> = LazyLock::new(Context::default);

/// A command with its fields and frames.
#[derive(Clone)]
struct Job {
    command: Vec<String>,
    fields: Vec<Entry>,
    /// Each frame, under its location.
    frames: Vec<(String, Frame)>,
}

/// A report, and the means to get the rows behind it.
#[pyclass(frozen, module = "tieout._native")]
pub struct Outcome {
    report: Report,
    /// Each field of the report as JSON. Most callers look at few.
    parts: OnceLock<BTreeMap<String, Box<RawValue>>>,
    session: Session,
    job: Option<Job>,
    /// The folder from which the report's paths start.
    folder: PathBuf,
    /// What has been written for each of [`ROWS`].
    written: Mutex<HashMap<String, Written>>,
}

/// Runs `command`. `names` gives frames other names than their keywords. If `out` is needed and not given, it is a
/// temporary file or folder with the name `scratch`.
#[pyfunction]
#[pyo3(signature = (command, arguments, *, names = None, scratch = None))]
pub fn run(
    command: Vec<String>,
    arguments: &Bound<'_, PyDict>,
    names: Option<&Bound<'_, PyDict>>,
    scratch: Option<&str>,
) -> PyResult<Outcome> {
    let (fields, given) = arguments::read(&words(&command), arguments, names)?;
    let mut job = Job { command, fields, frames: Vec::new() };
    let scratch = scratch.filter(|_| job.path("out").is_none()).map(|name| job.write_aside("out", name)).transpose()?;
    let (call, session) = job.call().map_err(exception)?;
    for frame in given {
        job.frames.push((frame.location, Frame::new(&frame.frame, &frame.name, &session.context)?));
    }
    let (report, session) = job.run(arguments.py(), call, session)?;
    let written = |field: &str| {
        let scratch = scratch.clone().filter(|_| field == "out");
        Some((field.to_owned(), Written { path: job.path(field)?, until: SystemTime::now(), scratch }))
    };
    let written = Mutex::new(ROWS.into_iter().filter_map(written).collect());
    Ok(Outcome { job: Some(job), written, ..Outcome::of(report, session) })
}

/// The outcome of the report that `json` holds.
#[pyfunction]
pub fn restore(json: &str) -> PyResult<Outcome> {
    let report = serde_json::from_str(json).map_err(|error| exception(Error::new(format!("not a report: {error}"))))?;
    Ok(Outcome::of(report, Session::default()))
}

fn words(command: &[String]) -> Vec<&str> {
    command.iter().map(String::as_str).collect()
}

fn answer(Args { command, shared, .. }: &Args, session: &Session) -> Report {
    match command {
        Command::OnData(command) => {
            shared.report_on(command.kind(), &command.inputs(), session, || command.run(session))
        }
        Command::Test(test) => shared.report_on(ReportKind::Test, &[], session, || test.run(session, &|_| ())),
        Command::History(history) => shared.report_on(ReportKind::History, &[], session, || history.run()),
        _ => Report::error(ReportKind::Usage, &Error::new("only the command line has that command")),
    }
}

impl Job {
    fn path(&self, field: &str) -> Option<PathBuf> {
        std::path::absolute(self.fields.iter().find(|own| own.name == field)?.value.text("").ok()?).ok()
    }

    /// Points `field` at `name` in a new temporary folder.
    fn write_aside(&mut self, field: &str, name: &str) -> PyResult<Arc<TempDir>> {
        let folder = TempDir::with_prefix("tieout-")?;
        self.fields.push(entry(field.to_owned(), scalar(folder.path().join(name).to_string_lossy())));
        Ok(Arc::new(folder))
    }

    fn call(&self) -> Result<(Args, Session)> {
        let call = GRAMMAR.read(&words(&self.command), &self.fields, &|_, text| Ok(text.to_owned()))?;
        let mut settings = call.shared.settings()?;
        if settings.memory_limit.is_none() {
            settings.memory_limit = Some(MACHINE.memory_limit as u64);
            settings.threads.get_or_insert(MACHINE.threads);
        }
        let session = call.shared.on_engine(Session::new(&settings))?;
        Ok((call, session))
    }

    /// Whether it has only a few rows in memory to look at. Other commands may read more than their inputs.
    fn is_brief(&self, command: &tieout_commands::Command) -> bool {
        matches!(command.kind(), ReportKind::Diff | ReportKind::Totals | ReportKind::Profile)
            && self.fields.iter().all(|field| field.name != "engine")
            && command.sql().is_empty()
            && command.inputs().iter().all(|input| self.frames.iter().any(|frame| frame.0 == *input))
            && self.frames.iter().map(|frame| frame.1.size().bytes).sum::<u64>() <= SMALL
    }

    fn run(&self, py: Python<'_>, call: Args, mut session: Session) -> PyResult<(Report, Session)> {
        for (location, frame) in self.frames.clone() {
            session = session.with_dataset(&location, move |_, options| Ok(frame.open(options)));
        }
        let is_brief = matches!(&call.command, Command::OnData(command) if self.is_brief(command));
        if is_brief {
            session.context.threads = 1;
        }
        let context = session.context.clone();
        // A test has its teardown to do.
        let grace = if matches!(call.command, Command::Test(_)) { Duration::MAX } else { GRACE };
        let work = move || (answer(&call, &session), session);
        let (report, session) = if is_brief { py.detach(work) } else { watched(py, &context, grace, work)? };
        raise_if_stopped(&report)?;
        Ok((report, session))
    }
}

impl Outcome {
    /// A report with no rows behind it.
    pub fn of(report: Report, session: Session) -> Self {
        let folder = std::env::current_dir().unwrap_or_default();
        Self { report, parts: OnceLock::new(), session, job: None, folder, written: Mutex::default() }
    }

    fn json(&self) -> String {
        serde_json::to_string(&self.report).expect("a report has only text for map keys")
    }

    /// Runs the job again, this time to write `field`, and nothing else.
    fn write(&self, py: Python<'_>, field: &str) -> PyResult<Written> {
        let mut job = self.job.clone().ok_or_else(|| exception(without_rows()))?;
        job.fields.retain(|own| own.name != "report" && !ROWS.contains(&&*own.name));
        let name = if field == "out" { "rows.parquet" } else { field };
        let scratch = job.write_aside(field, name)?;
        let (call, session) = job.call().map_err(exception)?;
        if counts(&as_json(&job.run(py, call, session)?.0)) != counts(&as_json(&self.report)) {
            let error = Error::new("the data has changed since the report was made");
            return Err(exception(error.help(format!("run it again, with `{field}` to keep the rows at once"))));
        }
        Ok(Written { path: scratch.path().join(name), until: SystemTime::now(), scratch: Some(scratch) })
    }
}

#[pymethods]
impl Outcome {
    /// The name of the report's kind, as that of its class starts.
    #[getter]
    fn kind(&self) -> String {
        match self.report.kind {
            ReportKind::Test => "Tests".to_owned(),
            kind => format!("{kind:?}"),
        }
    }

    #[getter]
    fn verdict(&self) -> String {
        format!("{:?}", self.report.verdict).to_lowercase()
    }

    /// The report as JSON would give it.
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        as_python(py, &self.json())
    }

    /// One field of that, or `None` if it is absent.
    fn field<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        let parts = self.parts.get_or_init(|| serde_json::from_str(&self.json()).expect("a report is an object"));
        as_python(py, parts.get(name).map_or("null", |part| part.get()))
    }

    /// The report in one of the forms `text`, `json`, `markdown` and `html`.
    fn render(&self, form: &str) -> PyResult<String> {
        let style = Default::default();
        match form {
            "json" => Ok(render::json(&self.report)),
            "markdown" => Ok(render::markdown(&self.report)),
            "html" => render::html(&self.report).map_err(exception),
            _ => Ok(render::text(&self.report, style) + &render::errors(&self.report, style)),
        }
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.session.save(&self.report, &ReportFile::new(&path, [])?)).map_err(exception)
    }

    /// The rows of a file that the report names as written.
    fn file(&self, path: PathBuf) -> PyResult<Table> {
        let out = lock(&self.written).get("out").cloned();
        let out = out.ok_or_else(|| exception(without_rows()))?;
        Table::new(&Written { path: self.folder.join(path), ..out }, None).map_err(exception)
    }

    /// The rows that the option `field` writes: its file, or else the one with `name` in its folder, or in that `of` a table.
    #[pyo3(signature = (field, name = None, of = None))]
    fn table(&self, py: Python<'_>, field: &str, name: Option<&str>, of: Option<&str>) -> PyResult<Table> {
        let within = name.map(|name| PathBuf::from_iter(of.map(folder_name)).join(format!("{name}.parquet")));
        let known = lock(&self.written).get(field).cloned();
        let written = known.map_or_else(|| self.write(py, field), Ok)?;
        lock(&self.written).insert(field.to_owned(), written.clone());
        Table::new(&written, within.as_deref()).map_err(exception)
    }
}

fn without_rows() -> Error {
    Error::new("a copy of a report has no rows behind it").help("give `breaks` or `out`, and read those files")
}

fn as_json(report: &Report) -> Value {
    serde_json::to_value(report).expect("a report has only text for map keys")
}

/// Every count in a report. Its words may tell the time, or where it wrote.
fn counts(value: &Value) -> Vec<u64> {
    match value {
        Value::Array(items) => items.iter().flat_map(counts).collect(),
        Value::Object(fields) => fields.values().flat_map(counts).collect(),
        other => Vec::from_iter(other.as_u64()),
    }
}

fn as_python<'py>(py: Python<'py>, json: &str) -> PyResult<Bound<'py, PyAny>> {
    static LOADS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    LOADS.import(py, "json", "loads")?.call1((json,))
}
