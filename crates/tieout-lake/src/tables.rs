//! The folders of table formats. Their files hold deleted and replaced rows too, so they are not read as they lie.

use tieout_base::{Error, Result};
use tieout_dataset::Context;
use tieout_files::location::DELTA_LOG;

use crate::node::{Child, Node, in_parallel};

const DELTA: &str = "a Delta table";
const HUDI: &str = "a Hudi table";
const ACID: &str = "a transactional (ACID) Hive table";

type Sign = fn(&str) -> bool;

/// Each format, a folder that its tables have, and what a name in that folder must be like where others use it too.
const SIGNS: [(&str, &str, Option<Sign>); 4] = [
    (DELTA, DELTA_LOG, None),
    (HUDI, ".hoodie", None),
    ("an Iceberg table", "metadata", Some(is_iceberg)),
    ("a Paimon table", "schema", Some(|name| name.strip_prefix("schema-").is_some_and(is_number))),
];

/// A folder that a table format keeps.
#[derive(Clone)]
pub struct Table {
    format: &'static str,
    folder: String,
}

impl Table {
    /// The table that `folder` is, given what stands in it.
    pub fn at(folder: &Node, children: &[(String, Child)]) -> Result<Option<Self>> {
        let folders = || children.iter().filter(|child| matches!(child.1, Child::Folder)).map(|child| &*child.0);
        let has = |start: &str| children.iter().any(|child| child.0.starts_with(start));
        let format = match format_of(folder, |name| Ok(folders().any(|other| other == name)))? {
            None if has(".hoodie_partition_metadata") => Some(HUDI),
            None if has("_orc_acid_version") || folders().any(is_acid) => Some(ACID),
            format => format,
        };
        Ok(format.map(|format| Self { format, folder: folder.shown_as_folder() }))
    }

    /// The table that `folder` is inside of.
    pub fn around(folder: &Node, context: &Context) -> Result<Option<Self>> {
        let ancestors = folder.ancestors(context);
        let look = |index: usize| {
            let (inner, (_, outer)) = (&ancestors[index].0, &ancestors[index + 1]);
            // Users may well be allowed to read a folder and not those around it.
            let format = format_of(outer, |name| outer.join(name).is_folder()).unwrap_or_default();
            Ok(format.or(is_acid(inner).then_some(ACID)).map(|format| Self { format, folder: outer.shown_as_folder() }))
        };
        Ok(in_parallel(ancestors.len().saturating_sub(1), context, look)?.into_iter().flatten().next())
    }

    /// The error for reading its files as a plain folder's.
    pub fn refusal(&self) -> Error {
        let Self { format, folder } = self;
        let error = if *format == DELTA {
            Error::new(format!("{folder} is {format}, whose files must be read through its log"))
                .help("name the table's folder itself, and choose rows with --where")
        } else {
            Error::new(format!("{folder} is {format}, which tieout does not read"))
                .help("its files hold deleted and replaced rows too; export the table, or read it through a database")
        };
        error.in_file(folder)
    }
}

fn format_of(folder: &Node, has_folder: impl Fn(&str) -> Result<bool>) -> Result<Option<&'static str>> {
    for (format, name, sign) in SIGNS {
        let shows = |sign: Sign| Ok(folder.join(name).children()?.iter().any(|child| sign(&child.0)));
        if has_folder(name)? && sign.map_or(Ok(true), shows)? {
            return Ok(Some(format));
        }
    }
    Ok(None)
}

/// Whether a file is named as Iceberg names a version: `v3.metadata.json` or `00003-UUID.metadata.json`.
fn is_iceberg(name: &str) -> bool {
    name.contains(".metadata.json") && name.trim_start_matches('v').split(['.', '-']).next().is_some_and(is_number)
}

/// Whether a folder is named as Hive names a transaction's: `base_0000005` or `delta_0000006_0000006_0000`.
fn is_acid(name: &str) -> bool {
    // Hive fills its numbers up to seven digits. A date, as in `delta_20240131`, has eight and no such zeros.
    let is_write = |word: &str| is_number(word) && word.len() == 7;
    match name.trim_start_matches("delete_").split('_').collect::<Vec<_>>()[..] {
        ["base", write, ..] => is_write(write),
        ["delta", first, last, ..] => is_write(first) && is_write(last),
        _ => false,
    }
}

fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}
