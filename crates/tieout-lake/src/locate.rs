//! From a location as it was typed to one file, or to a folder and a glob.

use std::path::{Path, PathBuf, is_separator};

use tieout_base::{MASKED, Result, location, names};
use tieout_dataset::Context;
use tieout_files::Source;
use tieout_files::location::{Glob, split};

use crate::node::Node;
use crate::remote::{self, web};

/// What a location stands for.
pub enum Located {
    One(Source),
    /// The files below a folder that the glob chooses.
    Tree(Node, Glob),
}

/// What `location` stands for, and the sheet that it names.
pub fn locate(location: &str, context: &Context) -> Result<(Located, Option<String>)> {
    let scheme = scheme_of(location);
    if scheme.as_deref().is_some_and(web::serves) {
        let (source, sheet) = web::open(location, context)?;
        return Ok((Located::One(source), sheet));
    }
    let (path, sheet) = split(location);
    let located = match scheme {
        Some(scheme) => {
            remote::locate(&scheme, &path, context).map_err(|error| error.in_file(shown(&path, context)))?
        }
        None => local(&path, context)?,
    };
    Ok((located, sheet))
}

/// The folder at `location`, if it is one. A pipe or an address on the web is left unread.
pub fn folder(location: &str, context: &Context) -> Result<Option<Node>> {
    let may_be = match scheme_of(location) {
        Some(scheme) => !web::serves(&scheme),
        None => Path::new(&split(location).0).is_dir(),
    };
    Ok(match may_be.then(|| locate(location, context)).transpose()? {
        Some((Located::Tree(root, glob), _)) if glob.is_whole() => Some(root),
        _ => None,
    })
}

/// The scheme in lower case, unless `location` is on this machine.
fn scheme_of(location: &str) -> Option<String> {
    let scheme = location.split_once("://")?.0.to_ascii_lowercase();
    let is_word = scheme.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.:".contains(letter));
    (is_word && scheme.len() > 1 && scheme != "file").then_some(scheme)
}

fn local(path: &str, context: &Context) -> Result<Located> {
    let tree = |folder: &str, glob| {
        let path = PathBuf::from(if folder.is_empty() { "." } else { folder });
        Located::Tree(Node::local(folder, path, context), glob)
    };
    Ok(match Glob::split(path)? {
        Some((folder, glob)) => tree(folder, glob),
        None if path != "-" && Path::new(path).is_dir() => tree(path, Glob::default()),
        None => {
            let source = Source::open(path, context)?;
            let name = masked(source.name(), &context.mask);
            Located::One(source.named(&name))
        }
    })
}

/// A location as reports and errors may show it.
pub fn shown(location: &str, context: &Context) -> String {
    masked(&location::shown(location), &context.mask)
}

/// `path` without the values of the partition folders whose columns are in `mask`.
pub fn masked(path: &str, mask: &[String]) -> String {
    let hide = |name: &str| match partition(name).filter(|_| name.ends_with(is_separator)) {
        Some((column, _)) if mask.iter().any(|masked| names::loose(masked) == names::loose(&column)) => {
            format!("{column}={MASKED}/")
        }
        _ => name.to_owned(),
    };
    if mask.is_empty() { path.to_owned() } else { path.split_inclusive(is_separator).map(hide).collect() }
}

/// The column and the value that a folder such as `day=2024-01-31` names.
pub fn partition(folder: &str) -> Option<(String, String)> {
    let (column, value) = folder.split_once('=').filter(|(column, _)| !column.is_empty())?;
    Some((decoded(column), decoded(value)))
}

/// `text` without its percent escapes, unless they spell no text.
pub fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8().map_or_else(|_| text.to_owned(), |text| text.into_owned())
}
