//! A folder of breaks for each table. They are put in place at the end, once the mask is known to name real columns.

use std::io;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tieout_explain::BREAK_FILES;
use tieout_files::write::Aside;
use tieout_model::{Error, Result};

/// What some system does not allow in the name of a folder.
const UNSAFE: &AsciiSet =
    &CONTROLS.add(b'/').add(b'\\').add(b':').add(b'*').add(b'?').add(b'"').add(b'<').add(b'>').add(b'|').add(b'%');

pub struct Breaks {
    folder: PathBuf,
    drafts: Aside,
}

impl Breaks {
    /// Starts to write to `folder`, which must not be any of `inputs`, or inside one.
    pub fn new<'a>(folder: &Path, inputs: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let whole = std::path::absolute(folder).map_err(|error| cannot_write(folder, error))?;
        let existing = whole.ancestors().find_map(|ancestor| ancestor.canonicalize().ok()).unwrap_or(whole);
        let holds_it = |input: &&str| Path::new(input).canonicalize().is_ok_and(|input| existing.starts_with(input));
        if let Some(input) = inputs.into_iter().find(holds_it) {
            return Err(Error::new(format!("the breaks would be written into the input {input}"))
                .in_file(folder.display())
                .help("choose a folder outside it"));
        }
        let drafts = Aside::folder(folder, ".tieout-");
        Ok(Self { folder: folder.to_owned(), drafts: drafts.map_err(|error| cannot_write(folder, error))? })
    }

    /// Where the breaks of `table` are written.
    pub fn draft(&self, table: &str) -> PathBuf {
        self.drafts.path().join(folder_name(table))
    }

    /// Where they end up.
    pub fn place(&self, table: &str) -> PathBuf {
        self.folder.join(folder_name(table))
    }

    /// Moves the files of `table` into place. Those of an earlier run would pass for this run's, and are removed.
    pub fn commit(&self, table: &str) -> Result<()> {
        let (draft, place) = (self.draft(table), self.place(table));
        let moved = BREAK_FILES.iter().try_for_each(|name| match (draft.join(name), place.join(name)) {
            (new, old) if new.exists() => std::fs::create_dir_all(&place).and_then(|()| std::fs::rename(new, old)),
            (_, old) if old.exists() => std::fs::remove_file(old),
            _ => Ok(()),
        });
        moved.map_err(|error| cannot_write(&place, error))
    }
}

/// A table's name as one step of a path, which no other name has. Its breaks are in a folder of that name.
pub fn folder_name(table: &str) -> String {
    let escape = |letter: char| match letter {
        _ if letter.is_ascii() => utf8_percent_encode(&letter.to_string(), UNSAFE).to_string(),
        _ => letter.to_string(),
    };
    let name: String = table.chars().map(escape).collect();
    match name.strip_prefix('.') {
        Some(rest) => format!("%2E{rest}"),
        None if name.is_empty() => "%".to_owned(),
        None => name,
    }
}

fn cannot_write(folder: &Path, error: io::Error) -> Error {
    Error::new(format!("cannot write to {}: {error}", folder.display()))
        .in_file(folder.display())
        .help("check that the disk has room and that you may write there")
}
