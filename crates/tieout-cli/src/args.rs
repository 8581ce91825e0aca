//! The command line.

use clap::Parser;
use tieout_commands::{Command, Shared};

/// Proves that data arrived whole, and says why when it did not.
#[derive(Parser)]
#[command(name = "tieout", version, after_help = "Exit status: 0 pass, 1 the data is wrong, 2 tieout could not tell.")]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub shared: Shared,
}
