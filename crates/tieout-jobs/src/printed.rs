//! What a job prints on one stream.

use std::fs::File;
use std::io;
use std::path::Path;

use tieout_base::{Error, Result};
use tieout_dataset::storage::read_at;

/// The most that is searched for an expected text.
const MOST_BYTES: u64 = 256 << 20;
const TAIL_BYTES: u64 = 4000;
const TAIL_LINES: usize = 20;

/// What a job has printed on one stream so far.
#[derive(Debug)]
pub struct Printed(File);

impl Printed {
    /// A stream that goes to `path`, or else to a temporary file that has no name.
    pub(crate) fn new(path: Option<&Path>) -> io::Result<Self> {
        let named = |path: &Path| {
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            File::options().read(true).write(true).create(true).truncate(true).open(path)
        };
        path.map_or_else(tempfile::tempfile, named).map(Self)
    }

    /// What an earlier job has written to `path`.
    pub fn in_file(path: &Path) -> io::Result<Self> {
        File::open(path).map(Self)
    }

    pub(crate) fn handle(&self) -> io::Result<File> {
        self.0.try_clone()
    }

    fn last(&self, most: u64) -> io::Result<(u64, String)> {
        let length = self.0.metadata()?.len();
        let mut bytes = vec![0; length.min(most) as usize];
        read_at(&self.0, length.saturating_sub(most), &mut bytes)?;
        Ok((length, String::from_utf8_lossy(&bytes).replace("\r\n", "\n")))
    }

    /// All of it.
    pub fn text(&self) -> Result<String> {
        if self.0.metadata().is_ok_and(|file| file.len() > MOST_BYTES) {
            return Err(Error::new("the text is over 256 MB, too much to search").help("check it as a dataset"));
        }
        self.last(MOST_BYTES).map(|last| last.1).map_err(|error| Error::new(format!("cannot read the text: {error}")))
    }

    /// Its last few lines, to show.
    pub fn tail(&self) -> Vec<String> {
        let (length, text) = self.last(TAIL_BYTES).unwrap_or_default();
        // A line whose start is cut off could show a password without the words by which it is known for one.
        let whole = text.lines().skip(usize::from(length > TAIL_BYTES)).filter(|line| !line.trim().is_empty());
        let lines: Vec<String> = whole.map(tieout_base::location::shown).collect();
        lines[lines.len().saturating_sub(TAIL_LINES)..].to_vec()
    }
}
