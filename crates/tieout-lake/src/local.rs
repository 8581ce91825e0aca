//! The files of a local folder. Only those read last are open, so that any number fit the process's handles.

use std::collections::VecDeque;
use std::fs::Metadata;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use tieout_base::{Error, Result};
use tieout_dataset::storage::{lock, read_at};
use tieout_files::{Backing, Source};

use crate::node::{Child, Stamp};

/// So many files stay open.
const HANDLES: usize = 64;
/// A file of so many bytes is read in one go: its reader would ask for dozens of pieces.
const SMALL: u64 = 128 << 10;

static RECENT: Mutex<VecDeque<Arc<Opened>>> = Mutex::new(VecDeque::new());

pub fn stamp(metadata: &Metadata) -> Stamp {
    Stamp { size: metadata.len(), modified: metadata.modified().ok(), tag: None }
}

/// What stands directly in `folder`. Links are followed.
pub fn children(folder: &Path) -> io::Result<Vec<(String, Child)>> {
    let child = |entry: io::Result<std::fs::DirEntry>| {
        let entry = entry?;
        let name = entry.file_name();
        let is_link = entry.file_type()?.is_symlink();
        let unreadable = |cause: &dyn std::fmt::Display| {
            Child::Unreadable(
                Error::new(format!("a name in the folder cannot be read: {cause}"))
                    .help("mend or remove it, or choose the other files with a glob"),
            )
        };
        let child = match if is_link { entry.path().metadata() } else { entry.metadata() } {
            _ if name.to_str().is_none() => unreadable(&"it is not UTF-8"),
            Ok(kind) if kind.is_file() => Child::File(stamp(&kind)),
            Ok(kind) if !kind.is_dir() => unreadable(&"it is neither a file nor a folder"),
            Ok(_) if is_link && leads_back(&entry.path()) => unreadable(&"it links to a folder that it is in"),
            Ok(_) => Child::Folder,
            Err(error) => unreadable(&error),
        };
        Ok((name.to_string_lossy().into_owned(), child))
    };
    std::fs::read_dir(folder)?.map(child).collect()
}

fn leads_back(link: &Path) -> bool {
    let folders = link.ancestors().skip(1).filter_map(|folder| folder.canonicalize().ok());
    link.canonicalize().is_ok_and(|target| folders.into_iter().any(|folder| folder == target))
}

/// A file that is opened whenever it is read.
pub struct Listed {
    name: String,
    path: PathBuf,
    stamp: Stamp,
    opened: Mutex<Weak<Opened>>,
}

enum Opened {
    Handle(std::fs::File),
    Whole(Vec<u8>),
}

impl Listed {
    pub fn new(name: &str, path: &Path, stamp: &Stamp) -> Self {
        Self { name: name.to_owned(), path: path.to_owned(), stamp: stamp.clone(), opened: Mutex::default() }
    }

    fn opened(&self) -> Result<Arc<Opened>> {
        let mut slot = lock(&self.opened);
        if let Some(opened) = slot.upgrade() {
            return Ok(opened);
        }
        let mut file = std::fs::File::open(&self.path).map_err(|error| self.failed(&error))?;
        let mut whole = vec![0; if self.stamp.size <= SMALL { self.stamp.size as usize } else { 0 }];
        let read = file.read_exact(&mut whole);
        self.check(&file)?;
        read.map_err(|error| self.failed(&error))?;
        let opened = Arc::new(if self.stamp.size <= SMALL { Opened::Whole(whole) } else { Opened::Handle(file) });
        *slot = Arc::downgrade(&opened);
        let mut recent = lock(&RECENT);
        recent.push_front(opened.clone());
        recent.truncate(HANDLES);
        Ok(opened)
    }

    fn check(&self, file: &std::fs::File) -> Result<()> {
        let now = file.metadata().map_err(|error| self.failed(&error))?;
        if stamp(&now) == self.stamp { Ok(()) } else { Err(Source::changed()) }
    }

    fn failed(&self, error: &io::Error) -> Error {
        if error.kind() == io::ErrorKind::NotFound { vanished() } else { Source::cannot_open(&self.name, error) }
    }
}

/// The error for a file that was listed, and is gone.
pub fn vanished() -> Error {
    Error::new("the file is no longer there").help("run again once nothing is changing the data")
}

impl Backing for Listed {
    fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        match &*self.opened()? {
            Opened::Handle(file) => read_at(file, offset, buffer).map_err(|error| self.failed(&error))?,
            Opened::Whole(bytes) => buffer.copy_from_slice(&bytes[offset as usize..][..buffer.len()]),
        }
        Ok(())
    }

    fn check_unchanged(&self) -> Result<()> {
        match &*self.opened()? {
            Opened::Handle(file) => self.check(file),
            Opened::Whole(_) => Ok(()),
        }
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        if let Some(opened) = lock(&self.opened).upgrade() {
            lock(&RECENT).retain(|other| !Arc::ptr_eq(other, &opened));
        }
    }
}
