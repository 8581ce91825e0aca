//! Temporary files and folders that need a name. A process that is about to end can remove them all at once.

use std::fs::{File, remove_dir, remove_dir_all, remove_file};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use tieout_dataset::storage::lock;

static ALL: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A temporary file or folder. Dropping this removes it, and so does [`abandon_drafts`].
#[derive(Debug)]
pub struct Aside {
    path: PathBuf,
    /// Emptying a folder takes a handle, and the run may be ending for lack of one.
    spare: Option<File>,
}

impl Aside {
    /// A new folder in `parent`, whose name starts with `prefix`. The parent is made if it is not there.
    pub fn folder(parent: &Path, prefix: &str) -> io::Result<Self> {
        let mut all = hold();
        std::fs::create_dir_all(parent)?;
        let path = tempfile::Builder::new().prefix(prefix).tempdir_in(parent)?.keep();
        all.push(path.clone());
        Ok(Self { spare: File::open(&path).ok(), path })
    }

    /// A new hidden file in `parent`, which `make` puts at the path that it is given.
    pub(super) fn file<T>(
        parent: &Path,
        ending: &str,
        make: impl FnMut(&Path) -> io::Result<T>,
    ) -> io::Result<(T, Self)> {
        let mut all = hold();
        let (made, path) = tempfile::Builder::new().prefix(".tieout-").suffix(ending).make_in(parent, make)?.keep()?;
        all.push(path.clone());
        Ok((made, Self { path, spare: None }))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Leaves it there, however the process ends.
    pub fn keep(&self) {
        hold().retain(|path| *path != self.path);
    }
}

impl Drop for Aside {
    fn drop(&mut self) {
        if hold().contains(&self.path) {
            self.spare = None;
            remove(&self.path);
            self.keep();
        }
    }
}

/// Keeps [`abandon_drafts`] waiting for as long as the result lives. After that has begun, it never returns.
pub(super) fn hold() -> MutexGuard<'static, Vec<PathBuf>> {
    lock(&ALL)
}

/// Removes all that has been written and is not yet in its place. The process must end next, since any thread that goes
/// on to start or to place a file waits for ever.
pub fn abandon_drafts() {
    let all = hold();
    all.iter().for_each(|path| remove(path));
    std::mem::forget(all);
}

fn remove(path: &Path) {
    let once = || remove_file(path).or_else(|_| remove_dir(path)).or_else(|_| remove_dir_all(path));
    // Another thread may be adding a file to the folder.
    _ = (0..5).find(|_| once().err().is_none_or(|error| error.kind() != io::ErrorKind::DirectoryNotEmpty));
}
