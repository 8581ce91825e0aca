//! Files that Spark would misread, copied through the cluster for tieout's own readers.

use std::io::Write;
use std::ops::Range;
use std::path::{Component, PathBuf};
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use tieout_dataset::{Dataset, Scan, ScanRequest, Size};
use tieout_files::location::DELTA_LOG;
use tieout_files::write::Aside;
use tieout_model::words::{count, counted};
use tieout_model::{Error, Input, Place, ReadOptions, Result};

use super::Path;
use super::bytes::{self, Part};
use super::listing::{File, Listing, Log, parts};

/// One statement brings about so many bytes, since the driver holds them all.
const AT_ONCE: u64 = 128 << 20;

/// Copies and opens the files of a `listing`, since Spark cannot be left to read them, for the reason `why`.
pub fn open(path: Path, listing: &Listing, why: &str, is_asked: bool) -> Result<Arc<dyn Dataset>> {
    let (Path { cluster, context, .. }, mut table) = (path, Vec::new());
    if listing.log == Some(Log::Delta) {
        table = listing.below(cluster, "/", context)?;
        table.extend(listing.below(cluster, &format!("/{DELTA_LOG}"), context)?);
        // Without its log, the copy would pass for a plain folder.
        if !table.iter().any(|file| file.name.starts_with(DELTA_LOG)) {
            return Err(Error::new("the log of the Delta table is empty"));
        }
    }
    let files: Vec<&File> = listing.files.iter().chain(&table).collect();
    let bytes: u64 = files.iter().map(|file| file.bytes).sum();
    if bytes > cluster.limits().copy && !is_asked {
        let (error, size) =
            (Error::new(format!("the cluster cannot be left to read this: {why}")), count(bytes.div_ceil(1 << 20)));
        return Err(error.help(format!(
            "raise ;tieout_copy_mb to copy its {size} MB here; a table or a #sql: query takes the files as Spark reads them"
        )));
    }

    // The name of a single file may tell its format.
    let (scratch, last) =
        (crate::output::scratch()?, parts(&listing.root).1.pop().filter(|_| files[0].name.is_empty()));
    let root = within(scratch.path().to_owned(), last.unwrap_or("files"))?;
    context.progress().begin("copying files from the cluster", 0);
    let (mut start, mut held) = (0, 0);
    for (at, file) in files.iter().enumerate() {
        held += file.bytes;
        if held >= AT_ONCE || at + 1 == files.len() {
            if fetch(path, listing, &files[start..=at], &root)? != held {
                return Err(Error::new("the copy is not as long as the files")
                    .help("run again once nothing is writing to them"));
            }
            (start, held) = (at + 1, 0);
        }
    }
    let root = root.to_string_lossy();
    let inner = tieout_lake::open(&root, path.options, context).map_err(|error| {
        let said = |text: &str| text.replace(&*root, path.name);
        let (detail, own) = (error.detail(), Error::new(said(&error.detail().message)));
        detail.help.iter().fold(detail.file.iter().fold(own, |own, file| own.in_file(said(file))), Error::help)
    })?;
    let note = format!("copied {} from the cluster, since {why}", counted(files.len() as u64, "file"));
    Ok(Arc::new(Copied { inner, name: path.name.to_owned(), note, _scratch: scratch }))
}

/// The path below `folder` for a `name` that the cluster gave.
fn within(folder: PathBuf, name: &str) -> Result<PathBuf> {
    match std::path::Path::new(name).components().all(|step| matches!(step, Component::Normal(_))) {
        true => Ok(if name.is_empty() { folder } else { folder.join(name) }),
        false => Err(Error::new("a file on the cluster has a name that none can have here")),
    }
}

/// Writes `files` below `root`, and gives the number of bytes that came.
fn fetch(path: Path, listing: &Listing, files: &[&File], root: &std::path::Path) -> Result<u64> {
    let mut came = 0;
    bytes::read(path, listing, (files, Part::All), |name, piece| {
        let target = within(root.to_owned(), name)?;
        let write = || {
            target.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::File::options().append(true).create(true).open(&target)?.write_all(piece)
        };
        came += piece.len() as u64;
        write().map_err(|error| Error::new(format!("cannot write a temporary file: {error}")))
    })?;
    Ok(came)
}

/// The copy, under the name of the path.
struct Copied {
    inner: Arc<dyn Dataset>,
    name: String,
    note: String,
    _scratch: Aside,
}

impl Dataset for Copied {
    fn input(&self) -> Input {
        let mut input = self.inner.input();
        input.name.clone_from(&self.name);
        input.notes.push(self.note.clone());
        input
    }

    fn schema(&self) -> &SchemaRef {
        self.inner.schema()
    }

    fn size(&self) -> Size {
        self.inner.size()
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        self.inner.scan(request)
    }

    fn place(&self, position: u64) -> Place {
        self.inner.place(position)
    }

    fn options(&self) -> &ReadOptions {
        self.inner.options()
    }

    fn files(&self) -> Vec<(String, Range<u64>)> {
        self.inner.files()
    }
}
