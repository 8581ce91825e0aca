//! Folders, globs, Delta tables and stores as datasets.
//!
//! [`open`] takes any location of files. [`list`] gives a location's files as bytes, and [`entries`] what stands
//! directly in a folder.

mod delta;
mod folder;
mod listing;
mod local;
mod locate;
mod node;
mod remote;
mod tables;

use std::sync::Arc;

use tieout_base::{Error, ReadOptions, Result};
use tieout_dataset::{Context, Dataset};
use tieout_files::location::DELTA_LOG;

use crate::listing::Take;
pub use crate::listing::{Entry, File, Listing, entries, list, list_all};
use crate::locate::{Located, locate};
pub use crate::locate::{masked, shown};

/// Opens a file, a pipe, a folder, a glob or a Delta table, on this machine or in a store.
pub fn open(location: &str, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
    let (located, sheet) = locate(location, context)?;
    let mut options = options.clone();
    options.sheet = sheet.clone().or(options.sheet);
    let name = locate::shown(location, context);
    let dataset: Arc<dyn Dataset> = match located {
        Located::Tree(root, glob) if glob.is_whole() && root.join(DELTA_LOG).is_folder()? => {
            Arc::new(delta::open(&name, &root, &options, context).map_err(|error| error.in_file(&name))?)
        }
        _ if options.version.is_some() => {
            return Err(Error::new(format!("{name} is not a Delta table, so it has no versions"))
                .in_file(name)
                .help("give `version` to one side only, with --read-source or --read-target"));
        }
        Located::One(source) => tieout_files::open_source(source, &options, context)?,
        Located::Tree(root, glob) => {
            let listing = listing::walk(&root, &glob, Take::Rows, context)?;
            Arc::new(folder::open(&name, listing, &options, context).map_err(|error| error.in_file(&name))?)
        }
    };
    // A reader of any other format would pass over the name, and read the whole file.
    match sheet.filter(|_| !dataset.input().read.contains_key("sheet")) {
        Some(sheet) => Err(Error::new(format!("the file is not a workbook, so it has no sheet `{sheet}`"))
            .in_file(name)
            .help("leave out the # and what follows it")),
        None => Ok(dataset),
    }
}
