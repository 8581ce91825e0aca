//! A file that appears only once it is complete.

use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};

use tempfile::NamedTempFile;
use tieout_base::{Error, Result};

use crate::location;

/// An error if writing to `path` would replace one of `inputs`, or a file of a folder or glob among them, under any
/// name.
pub fn refuse_inputs<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let existing = resolved(path);
    match inputs.into_iter().find_map(|input| location::name_in(input, &existing)) {
        Some(input) => Err(Error::new(format!("writing {} would replace the input {input}", path.display()))
            .in_file(path.display())
            .help("choose another name")),
        None => Ok(()),
    }
}

/// The file that `path` will name once the folders that it lacks have been made, as in `new/../old.csv`.
fn resolved(path: &Path) -> PathBuf {
    path.components().fold(std::env::current_dir().unwrap_or_default(), |mut so_far, step| {
        if step == Component::ParentDir {
            so_far.pop();
        } else {
            so_far.push(step);
        }
        so_far.canonicalize().unwrap_or(so_far)
    })
}

/// A file that is being written beside its path. Dropping it leaves the path as it was.
pub struct Output {
    path: PathBuf,
    draft: NamedTempFile,
}

impl Output {
    /// Starts the file, and any folders that it needs.
    pub fn create(path: &Path) -> Result<Self> {
        // The draft ends as the file does, so that it is read in the same way.
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let points = name.rmatch_indices('.').take(2).filter(|(at, _)| name.len() - at <= 16);
        let ending = points.last().map_or("", |(at, _)| &name[at..]);
        let start = || {
            // A link is followed, as it would be by a plain write.
            let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
            let existing = path.metadata().ok();
            if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
                return Err(io::Error::other("it is not a regular file"));
            }
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
            std::fs::create_dir_all(folder)?;
            let draft = tempfile::Builder::new()
                .prefix(".tieout-")
                .suffix(&ending)
                .make_in(folder, |draft| std::fs::File::create_new(draft))?;
            if let Some(existing) = existing {
                draft.as_file().set_permissions(existing.permissions())?;
            }
            Ok(Self { path, draft })
        };
        start().map_err(|error| cannot_write(path, error))
    }

    /// Writes a whole file.
    pub fn save(path: &Path, bytes: &[u8]) -> Result<()> {
        let mut output = Self::create(path)?;
        output.write_all(bytes).map_err(|error| cannot_write(path, error))?;
        output.commit()
    }

    /// Where the file is until it is committed.
    pub fn draft(&self) -> &Path {
        self.draft.path()
    }

    /// Puts the file in its place.
    pub fn commit(self) -> Result<()> {
        // A full disk may show only now.
        self.draft.as_file().sync_data().map_err(|error| cannot_write(&self.path, error))?;
        self.draft.persist(&self.path).map(drop).map_err(|error| cannot_write(&self.path, error.error))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.as_file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Output {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.draft.as_file().seek(to)
    }
}

pub(super) fn cannot_write(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot write {}: {}", path.display(), cause.to_string().trim_start_matches("External: ")))
        .in_file(path.display())
        .help("check that the disk has room and that you may write there")
}
