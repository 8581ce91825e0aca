//! The commands, and the options that they share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::{Parser, Subcommand, ValueEnum};
use tieout::{Data, Error, Report, ReportKind, Result, Session, Settings, names};

use crate::check_args::CheckArgs;
use crate::diff_args::DiffArgs;
use crate::manifest_args::ManifestCommand;
use crate::profile_args::ProfileArgs;
use crate::table_args::{DedupeArgs, SqlArgs};
use crate::totals_args::TotalsArgs;

/// Proves that data arrived whole, and says why when it did not.
#[derive(Parser)]
#[command(name = "tieout", version, after_help = "Exit status: 0 pass, 1 the data is wrong, 2 tieout could not tell.")]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub shared: Shared,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compare every row and cell of two datasets, and say why they differ
    Diff(Box<DiffArgs>),
    /// Describe each column, and draft rules from the data
    Profile(ProfileArgs),
    /// Reconcile the row counts, NULL counts and sums of two datasets
    Totals(Box<TotalsArgs>),
    /// Prove that files, rows or messages arrived whole
    #[command(subcommand)]
    Manifest(ManifestCommand),
    /// Check data against quality rules
    Check(CheckArgs),
    /// Write one copy of each row, with its _row_count
    Dedupe(DedupeArgs),
    /// Query any datasets, breaks included
    Sql(SqlArgs),
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OutputFormat {
    Text,
    Json,
    Markdown,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Any command")]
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
}

impl Shared {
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
}

impl Command {
    pub fn kind(&self) -> ReportKind {
        match self {
            Command::Diff(_) => ReportKind::Diff,
            Command::Profile(_) => ReportKind::Profile,
            Command::Totals(_) => ReportKind::Totals,
            Command::Manifest(_) => ReportKind::Manifest,
            Command::Check(_) => ReportKind::Check,
            Command::Dedupe(_) => ReportKind::Dedupe,
            Command::Sql(_) => ReportKind::Sql,
        }
    }

    /// The locations that no output may replace.
    pub fn inputs(&self) -> Vec<&str> {
        match self {
            Command::Diff(args) => vec![&args.source, &args.target],
            Command::Profile(args) => vec![&args.data],
            Command::Totals(args) => args.locations(),
            Command::Manifest(command) => command.locations(),
            Command::Check(args) => args.locations(),
            Command::Dedupe(args) => vec![&args.data],
            Command::Sql(args) => args.locations(),
        }
    }

    /// The SQL on the command line, which may hold values from the data.
    pub fn sql(&self) -> Vec<&str> {
        match self {
            Command::Diff(args) => args.filters(),
            Command::Profile(args) => args.filter.as_deref().into_iter().collect(),
            Command::Totals(args) => args.filters(),
            Command::Manifest(_) => Vec::new(),
            Command::Check(args) => args.filter.as_deref().into_iter().collect(),
            Command::Dedupe(_) => Vec::new(),
            Command::Sql(args) => vec![&args.query],
        }
    }

    pub fn run(&self, session: &Session) -> Result<Report> {
        match self {
            Command::Diff(args) => session.diff(&args.request()?),
            Command::Profile(args) => session.profile(&args.request()?),
            Command::Totals(args) => session.totals(&args.request()?),
            Command::Manifest(command) => command.run(session),
            Command::Check(args) => session.check(&args.request()?),
            Command::Dedupe(args) => session.dedupe(&args.request()?),
            Command::Sql(args) => session.sql(&args.request()?),
        }
    }
}

/// The names in an option that repeats and takes lists.
pub fn columns(lists: &[String]) -> Result<Vec<String>> {
    Ok(lists.iter().map(|list| names::split_list(list)).collect::<Result<Vec<_>>>()?.concat())
}

/// The dataset at `location`, read with these `NAME=VALUE` options.
pub fn data<'a>(location: &str, options: impl IntoIterator<Item = &'a String>) -> Result<Data> {
    let mut data = Data::from(location);
    options.into_iter().try_for_each(|option| data.read.set(option))?;
    Ok(data)
}

/// Options of the form `NAME=VALUE`, each value read by `read`.
pub fn assignments<T>(texts: &[String], usage: &str, read: impl Fn(&str) -> Result<T>) -> Result<Vec<(String, T)>> {
    let assignment = |text: &String| match names::split_assignment(text)? {
        (Some(name), value) => Ok((name, read(value)?)),
        (None, _) => Err(Error::new(format!("`{text}` has no `=`")).help(format!("write it as {usage}"))),
    };
    texts.iter().map(assignment).collect()
}
