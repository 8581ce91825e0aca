//! The parts of a location, and which files a folder or a glob stands for.

use std::path::{Path, is_separator};

use globset::{GlobBuilder, GlobMatcher};
use tieout_base::{Error, Result};
use walkdir::{DirEntry, WalkDir};

/// The folder that holds a Delta table's log.
pub const DELTA_LOG: &str = "_delta_log";
const WORKBOOKS: [&str; 5] = [".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"];

/// The path in a location, and the sheet or table that follows it after a `#`. A name may have a `#` of its own.
pub fn split(location: &str) -> (String, Option<String>) {
    let mut path = location.strip_prefix("file://").unwrap_or(location).to_owned();
    // In quotes, as a glob must be, the shell leaves this to us.
    if let Some((rest, home)) = path.strip_prefix("~/").zip(std::env::home_dir()) {
        path = format!("{}/{rest}", home.display());
    }
    let ends_file = |&at: &usize| {
        let before = &path[..at];
        let is_workbook = WORKBOOKS.iter().any(|extension| before.to_lowercase().ends_with(extension));
        (is_workbook || Path::new(before).is_file()) && !Path::new(&path).exists()
    };
    match path.match_indices('#').map(|found| found.0).find(ends_file) {
        Some(at) => (path[..at].to_owned(), Some(path[at + 1..].to_owned())),
        None => (path, None),
    }
}

/// Whether a folder passes over this name: a marker, a checksum, or a file that is still being written.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.'])
        || name.starts_with("~$")
        || name.ends_with("._COPYING_")
        || name.ends_with("_$folder$")
}

/// Which of the files below a folder are meant. By default all are.
#[derive(Debug, Clone, Default)]
pub struct Glob {
    steps: Vec<Step>,
}

#[derive(Debug, Clone)]
enum Step {
    /// `**`: any number of names.
    Any,
    /// One name, and whether it asks for hidden ones by starting as they do.
    Name(GlobMatcher, bool),
}

/// How a path stands to a [`Glob`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Neither it nor anything in it is meant.
    Outside,
    /// Something in it may be meant.
    Leads,
    /// It is meant, with all that is in it.
    Chosen,
}

impl Glob {
    /// If `path` has wildcards: the folder before them, and the glob below it. A name that exists has none.
    pub fn split(path: &str) -> Result<Option<(&str, Self)>> {
        let mut start = 0;
        for name in path.split(is_separator) {
            if name.contains(['*', '?', '[', '{']) && !Path::new(&path[..start + name.len()]).exists() {
                let names = path[start..].split(is_separator).filter(|name| !matches!(*name, "" | "."));
                return Ok(Some((&path[..start], Self { steps: names.map(Step::of).collect::<Result<_>>()? })));
            }
            start += name.len() + 1;
        }
        Ok(None)
    }

    /// Whether it has no wildcards, and so stands for a whole folder.
    pub fn is_whole(&self) -> bool {
        self.steps.is_empty()
    }

    /// How the path of these `names` below the folder stands to it. Hidden names match wildcards only if `hidden`.
    pub fn reach<'a>(&self, names: impl Iterator<Item = &'a str>, hidden: bool) -> Reach {
        // The steps that may come next. The one past the last takes whatever is inside a match.
        let (end, mut next) = (self.steps.len(), self.with_skips(vec![0]));
        for name in names {
            let is_plain = hidden || !is_hidden(name);
            let after = |&index: &usize| match self.steps.get(index) {
                None | Some(Step::Any) => is_plain.then_some(index),
                Some(Step::Name(matcher, asks)) => ((is_plain || *asks) && matcher.is_match(name)).then_some(index + 1),
            };
            next = self.with_skips(next.iter().filter_map(after).collect());
        }
        match next.last() {
            None => Reach::Outside,
            Some(&last) if last == end => Reach::Chosen,
            Some(_) => Reach::Leads,
        }
    }

    /// `next` in order, with the steps that follow a `**` of no names.
    fn with_skips(&self, mut next: Vec<usize>) -> Vec<usize> {
        for (index, step) in self.steps.iter().enumerate() {
            if matches!(step, Step::Any) && next.contains(&index) {
                next.push(index + 1);
            }
        }
        next.sort_unstable();
        next.dedup();
        next
    }
}

impl Step {
    fn of(name: &str) -> Result<Self> {
        if name == "**" {
            return Ok(Step::Any);
        }
        let glob = GlobBuilder::new(name).empty_alternates(true).build().map_err(|error| {
            Error::new(format!("`{name}` is neither a name that exists nor a glob: {}", error.kind()))
                .help("a glob has *, ?, [a-z] and {a,b} within one name, and ** for any folders")
        })?;
        Ok(Step::Name(glob.compile_matcher(), is_hidden(name)))
    }
}

/// The name under which the input at `location` reads the local file whose canonical path is `file`, if it does.
pub(crate) fn name_in(location: &str, file: &Path) -> Option<String> {
    let path = if location == "-" { "/dev/stdin".to_owned() } else { split(location).0 };
    let is_it = |path: &Path| path.canonicalize().is_ok_and(|path| path == file);
    if is_it(Path::new(&path)) {
        return Some(path);
    }
    let (folder, glob) = Glob::split(&path).ok()?.unwrap_or((&path, Glob::default()));
    let folder = Path::new(if folder.is_empty() { "." } else { folder });
    if !file.is_file() || !folder.is_dir() {
        return None;
    }
    let reach = |entry: &DirEntry| {
        let names: Vec<_> =
            entry.path().strip_prefix(folder).into_iter().flatten().map(|name| name.to_string_lossy()).collect();
        let is_log = names.iter().any(|name| name == DELTA_LOG);
        glob.reach(names.iter().map(|name| &**name), is_log)
    };
    // Only a link can lead to the file under another name.
    let may_be = |entry: &DirEntry| entry.path_is_symlink() || Some(entry.file_name()) == file.file_name();
    let walk = WalkDir::new(folder).follow_links(true).into_iter();
    walk.filter_entry(|entry| reach(entry) != Reach::Outside)
        .flatten()
        .find(|entry| may_be(entry) && reach(entry) == Reach::Chosen && is_it(entry.path()))
        .map(|entry| entry.path().display().to_string())
}
