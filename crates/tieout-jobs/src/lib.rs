//! Runs users' programs under limits.
//!
//! A [`Job`] starts as a [`Process`] in a process group of its own. What it prints goes to temporary files, so that it
//! never waits for a reader and no process that it leaves behind can keep tieout waiting.

mod group;
mod interrupt;
#[cfg(unix)]
mod limits;
mod memory;
mod printed;
mod process;

use std::path::PathBuf;

pub use group::Group;
pub use interrupt::{cancel_on_interrupt, on_interrupt};
#[cfg(unix)]
pub use limits::fail_cleanly_at_limits;
pub use printed::Printed;
pub use process::{Ending, Outcome, Process};

/// A program to run.
#[derive(Debug, Clone, Default)]
pub struct Job {
    /// The program and its arguments. No shell reads them.
    pub words: Vec<String>,
    /// Its working folder.
    pub folder: PathBuf,
    /// Variables to add to its environment.
    pub environment: Vec<(String, String)>,
    /// The file that is its standard input. Without one it reads nothing.
    pub stdin: Option<PathBuf>,
    /// The file that takes its standard output.
    pub stdout: Option<PathBuf>,
    /// Whether a limit rests on its peak memory, which is then looked at often.
    pub watches_memory: bool,
}
