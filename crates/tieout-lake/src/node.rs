//! A file or a folder, on this machine or in a store.

use std::path::{PathBuf, is_separator};
use std::sync::Arc;
use std::time::SystemTime;

use tieout_base::{Error, Result};
use tieout_dataset::Context;
use tieout_files::Source;

use crate::local;
use crate::locate::masked;
use crate::remote::Store;

/// So many threads wait for a store at once.
const WAITERS: usize = 16;

/// A place in a tree of files.
#[derive(Clone)]
pub struct Node {
    /// Its location without credentials. Empty for the current folder.
    location: String,
    mask: Arc<[String]>,
    pub at: At,
}

#[derive(Clone)]
pub enum At {
    Local(PathBuf),
    /// With its key, which has no `/` at either end.
    Store(Arc<Store>, String),
}

/// What tells one version of a file from another.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Stamp {
    pub size: u64,
    pub modified: Option<SystemTime>,
    /// A store's entity tag.
    pub tag: Option<String>,
}

/// What a name in a folder is.
pub enum Child {
    File(Stamp),
    Folder,
    /// Something that is an error only if it is meant, such as a broken link.
    Unreadable(Error),
}

impl Node {
    pub fn local(location: &str, path: PathBuf, context: &Context) -> Self {
        Self { location: location.to_owned(), mask: context.mask.clone(), at: At::Local(path) }
    }

    pub fn in_store(store: Arc<Store>, key: &str, context: &Context) -> Self {
        let key = key.trim_matches('/').to_owned();
        Self { location: format!("{}{key}", store.root), mask: context.mask.clone(), at: At::Store(store, key) }
    }

    /// The name of a file, as reports and errors may show it.
    pub fn shown(&self) -> String {
        masked(&self.location, &self.mask)
    }

    /// The same for a folder.
    pub fn shown_as_folder(&self) -> String {
        let slash = if self.location.is_empty() { "./" } else { "" };
        masked(&(self.location_of("") + slash), &self.mask)
    }

    /// The location that opens what has the relative path `name` below it, with any signature that it needs.
    pub fn typed(&self, name: &str) -> String {
        self.location_of(name) + if let At::Store(store, _) = &self.at { &store.query } else { "" }
    }

    fn location_of(&self, name: &str) -> String {
        let slash = if self.location.is_empty() || self.location.ends_with(is_separator) { "" } else { "/" };
        format!("{}{slash}{name}", self.location)
    }

    /// What has the relative path `name` below it.
    pub fn join(&self, name: &str) -> Self {
        let at = match &self.at {
            At::Local(path) => At::Local(path.join(name)),
            At::Store(store, key) if key.is_empty() => At::Store(store.clone(), name.to_owned()),
            At::Store(store, key) => At::Store(store.clone(), format!("{key}/{name}")),
        };
        Self { location: self.location_of(name), mask: self.mask.clone(), at }
    }

    /// The folder itself and those that it is in, each with its name, from the inside out.
    pub fn ancestors(&self, context: &Context) -> Vec<(String, Self)> {
        match &self.at {
            At::Local(path) => {
                let node = |path: &std::path::Path| {
                    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                    (name, Self::local(&path.to_string_lossy(), path.to_owned(), context))
                };
                path.canonicalize().iter().flat_map(|path| path.ancestors()).map(node).collect()
            }
            At::Store(store, key) => {
                let ends = [key.len()].into_iter().chain(key.rmatch_indices('/').map(|slash| slash.0)).chain([0]);
                let node = |key: &str| {
                    let name = key.rsplit('/').next().unwrap_or_default().to_owned();
                    (name, Self::in_store(store.clone(), key, context))
                };
                ends.map(|end| node(&key[..end])).collect()
            }
        }
    }

    pub fn is_folder(&self) -> Result<bool> {
        match &self.at {
            At::Local(path) => Ok(path.is_dir()),
            At::Store(store, key) => store.is_folder(key).map_err(|error| error.in_file(self.shown_as_folder())),
        }
    }

    /// What stands directly in the folder, in no order.
    pub fn children(&self) -> Result<Vec<(String, Child)>> {
        match &self.at {
            At::Local(path) => {
                local::children(path).map_err(|error| Source::cannot_open(&self.shown_as_folder(), &error))
            }
            At::Store(store, key) => store.children(key).map_err(|error| error.in_file(self.shown_as_folder())),
        }
    }

    /// The bytes of the file, which must still be as `stamp` says whenever they are read.
    pub fn source(&self, stamp: &Stamp, context: &Context) -> Source {
        let name = self.shown();
        match &self.at {
            At::Local(path) => Source::new(&name, stamp.size, local::Listed::new(&name, path, stamp)),
            At::Store(store, key) => Source::new(&name, stamp.size, store.object(key, stamp, context)),
        }
    }

    /// The context for work that mostly waits for this tree.
    pub fn waiting(&self, context: &Context) -> Context {
        let mut context = context.clone();
        if matches!(self.at, At::Store(..)) {
            // Each thread may hold the head of a file.
            context.threads = context.threads.max(WAITERS.min(context.share(25) >> 23));
        }
        context
    }
}

/// The results of `task` for each index below `count`, which are worked out in parallel.
pub fn in_parallel<T: Send>(
    count: usize,
    context: &Context,
    task: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let done = context.each(count, Vec::new, |done, index| task(index).map(|result| done.push((index, result))))?;
    let mut done: Vec<_> = done.into_iter().flatten().collect();
    done.sort_by_key(|result| result.0);
    Ok(done.into_iter().map(|result| result.1).collect())
}
