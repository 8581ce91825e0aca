//! Proof that files, rows or messages arrived whole.
//!
//! [`write`] describes a [`Subject`] in a manifest. [`verify`] holds one to a manifest, to a list from `sha256sum` or
//! `md5sum`, or to what each file's own header and trailer records say.

mod digest;
mod feed;
mod files;
mod list;
mod names;
mod outcome;
mod stored;
mod tally;
mod template;
mod verify;
mod wait;
mod write;

use std::sync::Arc;

use tieout_dataset::Dataset;
use tieout_model::{ReadOptions, Result};

pub use crate::verify::verify;
pub use crate::write::write;

/// Takes the key and the content of one message.
pub type Visit<'a> = &'a mut dyn FnMut(Option<&[u8]>, Option<&[u8]>);

/// What a manifest is about. Each is read anew for each attempt.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Subject<'a> {
    /// The files at the request's location.
    Files,
    /// The rows of a dataset, which this opens.
    Rows(&'a dyn Fn(&ReadOptions) -> Result<Arc<dyn Dataset>>),
    /// Messages, each of which this hands over.
    Messages(&'a dyn Fn(Visit) -> Result<()>),
}

/// The reading options that these `NAME=VALUE` assignments make.
fn read_options<'a>(assignments: impl IntoIterator<Item = &'a String>) -> Result<ReadOptions> {
    let mut options = ReadOptions::default();
    assignments.into_iter().try_for_each(|assignment| options.set(assignment))?;
    Ok(options)
}
