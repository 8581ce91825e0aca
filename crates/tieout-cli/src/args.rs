//! The command line.

use clap::{Parser, Subcommand};
use tieout_commands::Shared;

use crate::suites::{HistoryArgs, InitArgs, TestArgs};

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
    #[command(flatten)]
    OnData(Box<tieout_commands::Command>),
    /// Run suites and plain-English scenarios
    Test(TestArgs),
    /// Show past runs of tests, and estimate a job's time
    History(HistoryArgs),
    /// Write a first suite that runs
    Init(InitArgs),
}
