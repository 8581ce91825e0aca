//! The files of a location.

use std::sync::Arc;

use tieout_base::Result;
use tieout_base::words::count;
use tieout_dataset::Context;
use tieout_files::Source;
use tieout_files::location::{Glob, Reach, is_hidden};

use crate::locate::{Located, locate, masked};
use crate::node::{Child, Node, Stamp, in_parallel};
use crate::tables::Table;

/// A note names so many files.
const NAMED: usize = 3;

/// The files of a location.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Listing {
    /// The files, in the order of their names. Empty ones are among them.
    pub files: Vec<File>,
    /// The relative names of the hidden files and folders that were left out, such as `_SUCCESS`, in order.
    pub passed_over: Vec<String>,
    /// Whether the location is a folder or a glob, rather than one file.
    pub is_folder: bool,
}

/// One file of a [`Listing`].
#[derive(Clone)]
#[non_exhaustive]
pub struct File {
    /// Its path with `/`, below the folder or below the part of a glob before its wildcards. For a location that is
    /// one file, its own name.
    pub name: String,
    /// How many bytes it has.
    pub size: u64,
    bytes: Bytes,
}

#[derive(Clone)]
enum Bytes {
    Listed(Node, Stamp),
    Open(Arc<Source>),
}

impl File {
    pub(crate) fn new(name: String, node: Node, stamp: Stamp) -> Self {
        Self { name, size: stamp.size, bytes: Bytes::Listed(node, stamp) }
    }

    /// Its bytes. Any number of files may be open at once. Reading one that has changed since it was listed is an
    /// error.
    pub fn open(&self, context: &Context) -> Source {
        match &self.bytes {
            Bytes::Listed(node, stamp) => node.source(stamp, context),
            Bytes::Open(source) => Source::new(source.name(), source.len(), source.clone()),
        }
    }

    /// Its whole location, as errors may show it.
    pub fn shown(&self) -> String {
        match &self.bytes {
            Bytes::Listed(node, _) => node.shown(),
            Bytes::Open(source) => source.name().to_owned(),
        }
    }

    /// The context for opening many files like it at once.
    pub(crate) fn waiting(&self, context: &Context) -> Context {
        if let Bytes::Listed(node, _) = &self.bytes { node.waiting(context) } else { context.clone() }
    }
}

impl Listing {
    /// What a report says about the names that were passed over, if any were.
    pub fn note(&self, context: &Context) -> Option<String> {
        some_of(&self.passed_over, context).map(|names| format!("passed over {names}"))
    }
}

/// The first few `names`, and how many more there are.
pub(crate) fn some_of(names: &[String], context: &Context) -> Option<String> {
    // Checksums say the least about a job.
    let mut sorted: Vec<&String> = names.iter().collect();
    sorted.sort_by_key(|name| name.ends_with(".crc"));
    let first: Vec<String> = sorted.iter().take(NAMED).map(|name| masked(name, &context.mask)).collect();
    match names.len() - first.len() {
        0 => (!first.is_empty()).then(|| first.join(", ")),
        more => Some(format!("{} and {} more", first.join(", "), count(more as u64))),
    }
}

/// The files of a file, a pipe, a folder or a glob, on this machine or in a store, without the hidden ones. A folder
/// with none gives an empty listing.
pub fn list(location: &str, context: &Context) -> Result<Listing> {
    list_as(location, Take::Files, context)
}

/// As [`list`], with the hidden files too, such as the log of a Delta table.
pub fn list_all(location: &str, context: &Context) -> Result<Listing> {
    list_as(location, Take::Everything, context)
}

fn list_as(location: &str, take: Take, context: &Context) -> Result<Listing> {
    match locate(location, context)?.0 {
        Located::Tree(root, glob) => walk(&root, &glob, take, context),
        Located::One(source) => {
            let name = source.name().rsplit(std::path::is_separator).next().unwrap_or_default().to_owned();
            let file = File { name, size: source.len(), bytes: Bytes::Open(Arc::new(source)) };
            Ok(Listing { files: vec![file], ..Listing::default() })
        }
    }
}

/// A file or a folder that stands directly in a folder.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Its name.
    pub name: String,
    /// The location that opens it.
    pub location: String,
    /// Whether it is a folder.
    pub is_folder: bool,
}

/// What stands directly in the folder at `location`, in order and without hidden names. `None` if it is not a folder.
pub fn entries(location: &str, context: &Context) -> Result<Option<Vec<Entry>>> {
    let Some(root) = crate::locate::folder(location, context)? else { return Ok(None) };
    let entry = |(name, child): (String, Child)| match child {
        Child::Unreadable(error) => Err(error.in_file(root.join(&name).shown())),
        child => Ok(Entry { location: root.typed(&name), name, is_folder: matches!(child, Child::Folder) }),
    };
    let mut children = root.children()?;
    children.sort_by(|a, b| a.0.cmp(&b.0));
    children.into_iter().filter(|child| !is_hidden(&child.0)).map(entry).collect::<Result<_>>().map(Some)
}

/// What a walk is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Take {
    /// The files whose rows make a dataset. Those of a table format do not, and are refused.
    Rows,
    Files,
    Everything,
}

/// A folder that is yet to be listed.
struct Pending {
    node: Node,
    /// Its relative path with a final `/`, or nothing for the root.
    path: String,
    /// The table that it is part of.
    table: Option<Table>,
}

/// The files below `root` that `glob` chooses.
pub(crate) fn walk(root: &Node, glob: &Glob, take: Take, context: &Context) -> Result<Listing> {
    let waiting = root.waiting(context);
    let table = if take == Take::Rows { Table::around(root, &waiting)? } else { None };
    let mut level = vec![Pending { node: root.clone(), path: String::new(), table }];
    let mut listing = Listing { is_folder: true, ..Listing::default() };
    while !level.is_empty() {
        let found = in_parallel(level.len(), &waiting, |index| level[index].visit(glob, take))?;
        level.clear();
        for (part, inner) in found {
            listing.files.extend(part.files);
            listing.passed_over.extend(part.passed_over);
            level.extend(inner);
        }
    }
    listing.files.sort_by(|a, b| a.name.cmp(&b.name));
    listing.passed_over.sort();
    Ok(listing)
}

impl Pending {
    /// What the folder itself holds, and the folders in it that may hold more.
    fn visit(&self, glob: &Glob, take: Take) -> Result<(Listing, Vec<Pending>)> {
        let (mut listing, mut inner, mut children) = (Listing::default(), Vec::new(), self.node.children()?);
        children.sort_by(|a, b| a.0.cmp(&b.0));
        let table = match &self.table {
            None if take == Take::Rows => Table::at(&self.node, &children)?,
            table => table.clone(),
        };
        for (name, child) in children {
            let (path, is_folder) = (format!("{}{name}", self.path), matches!(child, Child::Folder));
            let is_meant = |hidden| match glob.reach(path.split('/'), hidden) {
                Reach::Outside => false,
                Reach::Leads => is_folder,
                Reach::Chosen => true,
            };
            if !is_meant(take == Take::Everything) {
                listing.passed_over.extend(is_meant(true).then(|| path.clone() + if is_folder { "/" } else { "" }));
                continue;
            }
            let node = self.node.join(&name);
            match (child, &table) {
                (Child::Folder, _) => inner.push(Pending { node, path: path + "/", table: table.clone() }),
                (_, Some(table)) => return Err(table.refusal()),
                (Child::File(stamp), None) => listing.files.push(File::new(path, node, stamp)),
                (Child::Unreadable(error), None) => return Err(error.in_file(node.shown())),
            }
        }
        Ok((listing, inner))
    }
}
