//! YAML as a tree, with the line of each part, and with scalars as they were written.
//!
//! It is also how a front end gives options by name. A tree that comes from no file has 0 for its lines.

mod flags;
mod parse;

use std::io::Read;
use std::path::Path;

use tieout_model::location::shown;
use tieout_model::{Error, Result, names};

const MOST_BYTES: u64 = 16 << 20;

/// A part of a document.
#[derive(Debug, Clone, Default)]
pub struct Node {
    /// Where it starts.
    pub line: u64,
    /// What it holds.
    pub shape: Shape,
}

/// What a part holds.
#[derive(Debug, Clone, Default)]
pub enum Shape {
    /// A name with nothing after it.
    #[default]
    Nothing,
    /// One value, as it was written.
    Scalar(String),
    /// Parts in order.
    List(Vec<Node>),
    /// Parts by name.
    Mapping(Vec<Entry>),
}

/// One entry of a mapping.
#[derive(Debug, Clone)]
pub struct Entry {
    /// Its name.
    pub name: String,
    /// The line of its name.
    pub line: u64,
    /// What stands under the name.
    pub value: Node,
}

impl Node {
    /// The entries of a mapping. `wanted` describes it, for the error.
    pub fn entries(&self, wanted: &str) -> Result<&[Entry]> {
        match &self.shape {
            Shape::Nothing => Ok(&[]),
            Shape::Mapping(entries) => Ok(entries),
            _ => Err(self.is_not(wanted)),
        }
    }

    /// The text of a scalar.
    pub fn text(&self, wanted: &str) -> Result<&str> {
        if let Shape::Scalar(text) = &self.shape { Ok(text) } else { Err(self.is_not(wanted)) }
    }

    /// The error for a part that is not what was `wanted`.
    pub fn is_not(&self, wanted: &str) -> Error {
        at_least(self.line, Error::new(format!("here should stand {wanted}")))
    }
}

/// `error` at `line`, unless it has its own or is in another file.
pub fn at_least(line: u64, error: Error) -> Error {
    if error.detail().line.is_some() || error.detail().file.is_some() || line == 0 {
        error
    } else {
        error.at_line(line)
    }
}

/// An error for the first of `fields` that is not `known`.
pub fn refuse_unknown(fields: &[Entry], known: &[&str]) -> Result<()> {
    let Some(Entry { name, line, .. }) = fields.iter().find(|field| !known.contains(&&*field.name)) else {
        return Ok(());
    };
    let help = names::suggest(name, known.iter().copied());
    Err(at_least(*line, Error::new(format!("there is no field `{}` here", shown(name))).help(help)))
}

/// The text of a file, as any editor saves it.
pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes));
    read.map_err(|error| Error::new(format!("cannot read {}: {error}", path.display())))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        _ if bytes.len() as u64 > MOST_BYTES => Err(Error::new("the file is over 16 MB")),
        (_, _, true) => Err(Error::new("the file is not UTF-8 text").help("save it as UTF-8")),
        (text, ..) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
    }
}
