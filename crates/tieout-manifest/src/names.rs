//! Which file each entry of a manifest stands for.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use tieout_dataset::Context;
use tieout_lake::{File, Listing};

use crate::stored::Manifest;

/// Whether `file` is the one at `location`, as a manifest may be among the files that it describes.
pub fn is_at(file: &File, location: &str, context: &Context) -> bool {
    let own = file.name.rsplit('/').next().unwrap_or_default();
    let resolved = |path: &str| Path::new(path).canonicalize().ok();
    location.ends_with(own)
        && (file.shown() == tieout_lake::shown(location, context)
            || resolved(location).is_some_and(|path| Some(path) == resolved(&file.shown())))
}

/// For each entry, where its file stands in `listing`. No file has two entries. Adds a note if names had to be changed.
pub fn pair(manifest: &Manifest, listing: &Listing, notes: &mut Vec<String>) -> Vec<Option<usize>> {
    if let ([entry], [file], false) = (&manifest.files[..], &listing.files[..], listing.is_folder) {
        let is_renamed = !["", "-", &file.name].contains(&entry.name.as_str());
        notes.extend(is_renamed.then(|| format!("the manifest calls the file {}", entry.name)));
        return vec![Some(0)];
    }
    let places: HashMap<&str, usize> = listing.files.iter().map(|file| file.name.as_str()).zip(0..).collect();
    if !manifest.is_list {
        return manifest.files.iter().map(|entry| places.get(entry.name.as_str()).copied()).collect();
    }
    // A list may have been typed, made on Windows, or made from another folder.
    let tidy = |name: &str| match places.contains_key(name) {
        true => name.to_owned(),
        false => name.trim().replace('\\', "/").trim_start_matches("./").to_owned(),
    };
    let names: Vec<String> = manifest.files.iter().map(|entry| tidy(&entry.name)).collect();
    let without = |prefix: &str| {
        let mut taken = HashSet::new();
        let place = |name: &String| places.get(&name[prefix.len()..]).copied().filter(|&place| taken.insert(place));
        names.iter().map(place).collect::<Vec<_>>()
    };
    let folders = names[0].match_indices('/').map(|(slash, _)| &names[0][..=slash]);
    let shared = [""].into_iter().chain(folders).filter(|prefix| names.iter().all(|name| name.starts_with(prefix)));
    let lacking = |prefix: &&str| without(prefix).iter().filter(|place| place.is_none()).count();
    let prefix = shared.min_by_key(lacking).unwrap_or_default();
    notes.extend((!prefix.is_empty()).then(|| format!("the names in the list start with {prefix}")));
    without(prefix)
}
