//! A file that appears only once it is complete.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;

use tieout_base::{Error, Result};

use super::aside::{Aside, hold};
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
    file: File,
    /// Where the system allows, it has no name until it needs one, so that not even `kill -9` leaves it behind.
    name: OnceLock<Aside>,
}

impl Output {
    /// Starts the file, and any folders that it needs.
    pub fn create(path: &Path) -> Result<Self> {
        let start = || {
            // A link is followed, as it would be by a plain write.
            let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
            let existing = path.metadata().ok();
            if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
                return Err(io::Error::other("it is not a regular file"));
            }
            let all = hold();
            std::fs::create_dir_all(folder_of(&path))?;
            drop(all);
            let (file, name) = match nameless::create(folder_of(&path)) {
                Some(file) => (file, OnceLock::new()),
                None => beside(&path, |draft| File::create_new(draft)).map(|(file, name)| (file, name.into()))?,
            };
            if let Some(existing) = existing {
                file.set_permissions(existing.permissions())?;
            }
            Ok(Self { path, file, name })
        };
        start().map_err(|error| cannot_write(path, error))
    }

    /// A file of these bytes, which is still to be committed.
    pub fn holding(path: &Path, bytes: &[u8]) -> Result<Self> {
        let mut output = Self::create(path)?;
        output.write_all(bytes).map_err(|error| cannot_write(path, error))?;
        Ok(output)
    }

    /// Writes a whole file.
    pub fn save(path: &Path, bytes: &[u8]) -> Result<()> {
        Self::holding(path, bytes)?.commit()
    }

    /// Where the file can be read until it is committed.
    pub fn draft(&self) -> Result<&Path> {
        if let Some(name) = self.name.get() {
            return Ok(name.path());
        }
        let named = beside(&self.path, |draft| nameless::link(&self.file, draft));
        let ((), name) = named.map_err(|error| cannot_write(&self.path, error))?;
        Ok(self.name.get_or_init(|| name).path())
    }

    /// Puts the file in its place.
    pub fn commit(self) -> Result<()> {
        Self::commit_all(vec![self])
    }

    /// Puts files that belong together in their places. Neither a full disk nor Ctrl-C comes between them.
    pub fn commit_all(outputs: Vec<Self>) -> Result<()> {
        // A full disk may show only now.
        outputs.iter().try_for_each(|own| own.file.sync_data().map_err(|error| cannot_write(&own.path, error)))?;
        let drafts = outputs.iter().map(Self::draft).collect::<Result<Vec<_>>>()?;
        let _all = hold();
        let place = |(draft, own): (&Path, &Self)| {
            std::fs::rename(draft, &own.path).map_err(|error| cannot_write(&own.path, error))
        };
        drafts.into_iter().zip(&outputs).try_for_each(place)
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A draft for `path`. It ends as that does, so that it is read in the same way.
fn beside<T>(path: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, Aside)> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let points = name.rmatch_indices('.').take(2).filter(|(at, _)| name.len() - at <= 16);
    Aside::file(folder_of(path), points.last().map_or("", |(at, _)| &name[at..]), make)
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::{File, Path, PathBuf, io};

    fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    /// A file in `folder` that has no name and can be given one. NFS, for one, has no such files.
    pub fn create(folder: &Path) -> Option<File> {
        let file = rustix::fs::open(folder, OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC, Mode::from(0o666));
        file.ok().map(File::from).filter(|file| handle(file).exists())
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{File, Path, io};

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Output {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

pub(super) fn cannot_write(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot write {}: {}", path.display(), cause.to_string().trim_start_matches("External: ")))
        .in_file(path.display())
        .help("check that the disk has room and that you may write there")
}
