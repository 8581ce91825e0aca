//! The command line.

use clap::{Parser, Subcommand};
use tieout_commands::Shared;

use crate::manual::Manual;
use crate::suites::{HistoryArgs, InitArgs, TestArgs};

const EXAMPLES: &str = "Examples:
  tieout diff before.csv after.parquet
  tieout check orders.csv orders-rules.yml --report orders.html
  tieout test

`tieout COMMAND --help` has each command's options and examples.

Exit status: 0 pass, 1 the data is wrong, 2 tieout could not tell.";

/// Proves that data arrived whole, and says why when it did not.
#[derive(Parser)]
#[command(name = "tieout", version, after_help = EXAMPLES)]
#[non_exhaustive]
pub struct Args {
    /// What to do.
    #[command(subcommand)]
    pub command: Command,
    /// Under which limits, and where the report goes.
    #[command(flatten)]
    pub shared: Shared,
}

/// Any command, with its options.
#[derive(Subcommand)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub enum Command {
    /// One that a suite's step can run too.
    #[command(flatten)]
    OnData(Box<tieout_commands::Command>),
    /// Run suites and plain-English scenarios
    Test(TestArgs),
    /// Show past runs of tests, and estimate a job's time
    History(HistoryArgs),
    /// Write a first suite that runs
    Init(InitArgs),
    /// One that describes tieout itself.
    #[command(flatten)]
    Manual(Manual),
}
