//! How work is done, whatever the job.

use std::path::PathBuf;

/// What every command may be told, whatever its job.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// Bytes of memory past which work spills to disk. By default half of what the machine or container allows.
    pub memory_limit: Option<u64>,
    /// How many threads work. By default one for each core.
    pub threads: Option<usize>,
    /// Columns whose values must appear nowhere.
    pub mask: Vec<String>,
    /// The file of named connections and of each table's options. By default `tieout.yml`, if the current folder has one.
    pub config: Option<PathBuf>,
}

/// Whether two database servers first prove most rows equal by checksums, so that few need be fetched.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Narrowing {
    /// Where a short trial shows that it is quicker.
    #[default]
    Measured,
    /// Wherever it can be done.
    Always,
    /// Nowhere.
    Never,
}
