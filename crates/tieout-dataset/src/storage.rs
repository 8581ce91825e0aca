//! Files that many threads read and write at once.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tieout_base::{Error, Result};

/// Locks a mutex. A panic elsewhere ends the run with an error anyway, so poison means nothing here.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Fills `buffer` from `offset` on.
#[cfg(unix)]
pub fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(unix)]
fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

/// Fills `buffer` from `offset` on.
#[cfg(windows)]
pub fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    use std::os::windows::fs::FileExt;
    until_done(buffer.len(), |done| file.seek_read(&mut buffer[done..], offset + done as u64))
}

#[cfg(windows)]
fn write_at(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    use std::os::windows::fs::FileExt;
    until_done(bytes.len(), |done| file.seek_write(&bytes[done..], offset + done as u64))
}

#[cfg(windows)]
fn until_done(length: usize, mut step: impl FnMut(usize) -> io::Result<usize>) -> io::Result<()> {
    let mut done = 0;
    while done < length {
        match step(done)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            moved => done += moved,
        }
    }
    Ok(())
}

/// A temporary file without a name: no other user can open it, and it is gone however the process ends.
#[derive(Debug)]
pub struct Scratch {
    file: File,
    length: AtomicU64,
}

impl Scratch {
    /// An empty file in the system's temporary folder.
    pub fn new() -> Result<Self> {
        Ok(Self { file: tempfile::tempfile().map_err(scratch_error)?, length: AtomicU64::new(0) })
    }

    /// Adds `bytes` at the end, and says where they stand.
    pub fn append(&self, bytes: &[u8]) -> Result<Range<u64>> {
        let start = self.length.fetch_add(bytes.len() as u64, Relaxed);
        write_at(&self.file, start, bytes).map_err(scratch_error)?;
        Ok(start..start + bytes.len() as u64)
    }

    /// Fills `buffer` from `offset` on.
    pub fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        read_at(&self.file, offset, buffer).map_err(scratch_error)
    }

    /// The file itself.
    pub fn into_file(self) -> File {
        self.file
    }
}

fn scratch_error(error: io::Error) -> Error {
    Error::new(format!("cannot use temporary space on disk: {error}"))
        .in_file(std::env::temp_dir().display())
        .help("free some space there, point TMPDIR at a larger disk, or raise --memory-limit")
}
