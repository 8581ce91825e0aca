//! The options that every command takes.

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::ValueEnum;
use tieout::{Error, Report, ReportFile, ReportKind, Result, Session, Settings};

use crate::words::columns;

/// What goes to standard output.
#[allow(missing_docs, reason = "clap would print them as help")]
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OutputFormat {
    Text,
    Json,
    Markdown,
}

/// The options of every command.
#[derive(clap::Args)]
#[command(next_help_heading = "Any command", about = None, long_about = None)]
pub struct Shared {
    /// What to print on standard output
    #[arg(long, global = true, default_value = "text")]
    pub format: OutputFormat,
    /// Also write the report to a file: .html, .xml (JUnit), .json, .md or .xlsx
    #[arg(long, global = true, value_name = "FILE")]
    pub report: Vec<PathBuf>,
    /// Show no value of these columns anywhere
    #[arg(long, global = true, value_name = "COLS")]
    mask: Vec<String>,
    /// Take named connections and each table's options from this file [default: tieout.yml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Spill to disk past this much memory, such as 512MB [default: half of what there is]
    #[arg(long, global = true, value_name = "SIZE")]
    memory_limit: Option<ByteSize>,
    /// How many threads work [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Where the work runs: sc://HOST:PORT, or local [default: the Spark cluster that has the data]
    #[arg(long, global = true, value_name = "ENGINE")]
    engine: Option<String>,
    /// Print each statement that goes to a Spark cluster, on standard error
    #[arg(long, global = true)]
    explain: bool,
}

impl Shared {
    /// The settings of a session.
    pub fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        settings.memory_limit = self.memory_limit.map(|limit| limit.as_u64());
        settings.threads = self.threads.map(usize::from);
        settings.config.clone_from(&self.config);
        settings.mask = columns(&self.mask)?;
        if settings.memory_limit.is_some_and(|limit| limit < 1000) {
            return Err(Error::new("--memory-limit has no unit").help("write it like 512MB or 4GB"));
        }
        Ok(settings)
    }

    /// A session with these settings and this engine.
    pub fn session(&self) -> Result<Session> {
        self.on_engine(Session::new(&self.settings()?))
    }

    /// `session` with the engine that was asked for.
    pub fn on_engine(&self, session: Session) -> Result<Session> {
        let session = self.engine.as_ref().map_or(Ok(session.clone()), |engine| session.with_engine(engine))?;
        if self.explain { session.explaining(|statement| eprintln!("{statement};\n")) } else { Ok(session) }
    }

    /// Does `work`, and writes its report to each file that was asked for, none of which may be among `inputs`.
    /// An error or a panic gives a report of that `kind` too.
    pub fn report_on(
        &self,
        kind: ReportKind,
        inputs: &[&str],
        session: &Session,
        work: impl FnOnce() -> Result<Report>,
    ) -> Report {
        let failed = |error: Error| Report::error(kind, &error);
        let files = self.report.iter().map(|path| ReportFile::new(path, inputs.iter().copied()));
        let files = match files.collect::<Result<Vec<_>>>() {
            Ok(files) => files,
            Err(error) => return failed(error),
        };
        // A query may read an earlier report, and has no verdict of its own.
        files.iter().filter(|_| kind != ReportKind::Sql).for_each(|file| file.withdraw(kind));
        let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::internal("a panic")));
        let mut report = result.unwrap_or_else(failed);
        if let Err(error) = files.iter().try_for_each(|file| session.save(&report, file)) {
            // No file may go on saying that the run passed.
            report = failed(error);
            files.iter().for_each(|file| session.save_or_remove(&report, file));
        }
        report
    }
}
