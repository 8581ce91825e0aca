//! The commands that work on data.

use clap::Subcommand;
use tieout::{Data, Report, ReportKind, Result, Session};

use crate::check::CheckArgs;
use crate::diff::DiffArgs;
use crate::generate::GenerateArgs;
use crate::manifest::{MANIFEST_EXAMPLES, ManifestCommand};
use crate::profile::ProfileArgs;
use crate::sample::SampleArgs;
use crate::table::{DedupeArgs, SqlArgs};
use crate::totals::TotalsArgs;

/// A command with its options.
#[derive(Subcommand)]
#[command(about = None, long_about = None)]
pub enum Command {
    /// Compare every row and cell of two datasets, and say why they differ
    Diff(Box<DiffArgs>),
    /// Describe each column, and draft rules from the data
    Profile(ProfileArgs),
    /// Reconcile the row counts, NULL counts and sums of two datasets
    Totals(Box<TotalsArgs>),
    /// Prove that files, rows or messages arrived whole
    #[command(subcommand, after_help = MANIFEST_EXAMPLES)]
    Manifest(ManifestCommand),
    /// Check data against quality rules
    Check(CheckArgs),
    /// Write one copy of each row, with its _row_count
    Dedupe(DedupeArgs),
    /// Choose a few real rows that cover a large dataset, or a whole database
    Sample(Box<SampleArgs>),
    /// Make synthetic rows from rules or a PICT model: a covering array, or volume
    Generate(GenerateArgs),
    /// Query any datasets, breaks included
    Sql(SqlArgs),
}

impl Command {
    /// The kind of its report.
    pub fn kind(&self) -> ReportKind {
        match self {
            Command::Diff(_) => ReportKind::Diff,
            Command::Profile(_) => ReportKind::Profile,
            Command::Totals(_) => ReportKind::Totals,
            Command::Manifest(_) => ReportKind::Manifest,
            Command::Check(_) => ReportKind::Check,
            Command::Dedupe(_) => ReportKind::Dedupe,
            Command::Sample(_) => ReportKind::Sample,
            Command::Generate(_) => ReportKind::Generate,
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
            Command::Sample(args) => args.locations(),
            Command::Generate(args) => args.locations(),
            Command::Sql(args) => args.locations(),
        }
    }

    /// The datasets that it reads, with their reading options where it has any. A wrong option is an error.
    pub fn data(&self) -> Result<Vec<Data>> {
        match self {
            Command::Diff(args) => args.request().map(|request| vec![request.source, request.target]),
            Command::Totals(args) => args.request().map(|request| vec![request.source, request.target]),
            Command::Profile(args) => args.request().map(|request| vec![request.data]),
            Command::Dedupe(args) => args.request().map(|request| vec![request.data]),
            _ => Ok(self.inputs().into_iter().map(Data::from).collect()),
        }
    }

    /// The SQL on the command line, which may hold values from the data.
    pub fn sql(&self) -> Vec<&str> {
        match self {
            Command::Diff(args) => args.filters(),
            Command::Profile(args) => args.scope.filter.as_deref().into_iter().collect(),
            Command::Totals(args) => args.filters(),
            Command::Manifest(_) => Vec::new(),
            Command::Check(args) => args.filter.as_deref().into_iter().collect(),
            Command::Dedupe(_) => Vec::new(),
            Command::Sample(args) => args.scope.filter.as_deref().into_iter().collect(),
            Command::Generate(_) => Vec::new(),
            Command::Sql(args) => vec![&args.query],
        }
    }

    /// Builds its request, and runs it.
    pub fn run(&self, session: &Session) -> Result<Report> {
        match self {
            Command::Diff(args) => session.diff(&args.request()?),
            Command::Profile(args) => session.profile(&args.request()?),
            Command::Totals(args) => session.totals(&args.request()?),
            Command::Manifest(command) => command.run(session),
            Command::Check(args) => session.check(&args.request()?),
            Command::Dedupe(args) => session.dedupe(&args.request()?),
            Command::Sample(args) => session.sample(&args.request()?),
            Command::Generate(args) => session.generate(&args.request()?),
            Command::Sql(args) => session.sql(&args.request()?),
        }
    }
}
