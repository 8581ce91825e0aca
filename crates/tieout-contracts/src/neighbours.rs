//! Where the tables are that a contract refers to: beside the data, under their own names.

use std::path::Path;

use tieout_model::names::loose;

use crate::Subject;

/// A table that a rule refers to.
#[derive(Default)]
pub(crate) struct Wanted {
    /// What it may be called, the name to show first.
    pub names: Vec<String>,
    /// The name that it is stored under.
    pub stored: String,
    /// Its schema in a database, where that is not the data's.
    pub schema: Option<String>,
    /// It is a seed, whose file may stand beside the contract.
    pub is_seed: bool,
}

/// The container and the table in a location such as `shop.db#orders`.
fn split_table(location: &str) -> Option<(&str, &str)> {
    location.rsplit_once('#').filter(|_| !Path::new(location).exists())
}

fn stem(part: &str) -> &str {
    part.split('.').next().unwrap_or(part)
}

/// The names in a location that could be its table's, the likeliest first.
pub(crate) fn names_in(location: &str) -> Vec<&str> {
    match split_table(location) {
        Some((_, table)) => [table].into_iter().chain(table.rsplit('.').next()).collect(),
        // Only a pattern or a partition lets the folder above it give the name.
        None => {
            let mut parts = location.rsplit(['/', '\\']).filter(|part| !part.is_empty());
            parts.find(|part| !part.contains(['*', '?', '='])).into_iter().flat_map(|part| [part, stem(part)]).collect()
        }
    }
}

/// The location of a table, given that of the data, whose table has the names `own`. It is never the data's.
pub(crate) fn find(wanted: &Wanted, own: &[String], subject: &Subject) -> Option<String> {
    let location = &subject.location;
    // A contract's names choose among neighbours, and lead nowhere else.
    let is_name =
        |name: &String| !name.is_empty() && !name.contains(['/', '\\', '#', '*', '?', ':']) && !name.starts_with('.');
    if !is_name(&wanted.stored) || !wanted.schema.iter().all(is_name) {
        return None;
    }
    let seed = || {
        let path = subject.folder.join(format!("{}.csv", wanted.stored));
        (wanted.is_seed && path.is_file()).then(|| path.display().to_string())
    };
    let beside = match split_table(location) {
        Some((_, table)) if table.starts_with("sql:") => None,
        Some((container, table)) => Some(match table.rsplit_once('.') {
            Some((schema, _)) => {
                format!("{container}#{}.{}", wanted.schema.as_deref().unwrap_or(schema), wanted.stored)
            }
            None => format!("{container}#{}", wanted.stored),
        }),
        None => renamed(wanted, own, location),
    };
    beside.or_else(seed).filter(|found| found.trim_end_matches('/') != location.trim_end_matches('/'))
}

/// `location` with the table's name in place of the data's. On this machine, its ending may differ.
fn renamed(wanted: &Wanted, own: &[String], location: &str) -> Option<String> {
    let part = *names_in(location).first().filter(|_| location != "-")?;
    let start = location.rfind(part)?;
    let (folder, rest) = (&location[..start], &location[start + part.len()..]);
    let is_own = |name: &str| own.iter().any(|own| loose(own) == loose(name));
    let ending = if is_own(part) { "" } else { &part[stem(part).len()..] };
    if location.contains("://") {
        return Some(format!("{folder}{}{ending}{rest}", wanted.stored));
    }
    let entries = std::fs::read_dir(if folder.is_empty() { "." } else { folder }).ok()?;
    let entries: Vec<String> = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
    [&wanted.stored].into_iter().chain(&wanted.names).find_map(|name| {
        let alike = entries.iter().find(|entry| **entry == format!("{name}{ending}"));
        let others: Vec<_> = entries.iter().filter(|entry| loose(stem(entry)) == loose(name)).collect();
        // The path starts with a folder, so that it is not taken for the name of a connection.
        let folder = if folder.is_empty() { "./" } else { folder };
        match (alike, &others[..]) {
            (Some(entry), _) if entry != part => Some(format!("{folder}{entry}{rest}")),
            (None, [only]) if *only != part => Some(format!("{folder}{only}")),
            _ => None,
        }
    })
}
