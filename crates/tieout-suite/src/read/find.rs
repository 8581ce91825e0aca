//! The files that paths name, and which suite each feature file belongs to.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tieout::{Error, Result};

use super::{Draft, Suite, suite};
use crate::scenario;
use crate::tree::File;

/// Folders of other programs' files.
const PASSED_OVER: [&str; 3] = ["node_modules", "target", "site-packages"];

fn is_suite(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.ends_with(".tieout.yml") || name.ends_with(".tieout.yaml")
}

fn is_feature(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("feature"))
}

/// One path for a file, however it was named.
fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// The file at `path`, or the files under it that are `wanted`, in order of name.
fn files(path: &Path, depth: usize, wanted: fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let is_sought = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || PASSED_OVER.contains(&&*name))
    };
    let root = if path.as_os_str().is_empty() { Path::new(".") } else { path };
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(root).max_depth(depth).sort_by_file_name().into_iter().filter_entry(is_sought) {
        let entry = entry.map_err(|error| {
            let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
            Error::new(format!("cannot read {}: {cause}", error.path().unwrap_or(root).display()))
        })?;
        if !entry.path().is_dir() && (entry.depth() == 0 || wanted(entry.path())) {
            found.push(entry.path().strip_prefix(".").unwrap_or(entry.path()).to_owned());
        }
    }
    Ok(found)
}

/// The feature files that a suite lists at `path`.
pub fn features(path: &Path) -> Result<Vec<PathBuf>> {
    let found = files(path, usize::MAX, is_feature)?;
    if found.is_empty() { Err(Error::new(format!("{} has no .feature file", path.display()))) } else { Ok(found) }
}

/// Each suite at `paths` with all its features, and each other feature there with the suite that lists it.
pub fn suites(paths: &[PathBuf]) -> Result<Vec<Suite>> {
    let here = [PathBuf::from(".")];
    let found = (if paths.is_empty() { &here } else { paths }).iter();
    let found = found.map(|path| files(path, usize::MAX, |file| is_suite(file) || is_feature(file)));
    let (mut found, mut seen) = (found.collect::<Result<Vec<_>>>()?.concat(), BTreeSet::new());
    found.retain(|path| seen.insert(identity(path)));

    let (mut suites, mut listed) = (Vec::new(), BTreeSet::new());
    for path in found.iter().filter(|path| !is_feature(path)) {
        let (mut suite, features) = suite::read(&File::read(path)?)?;
        features.iter().try_for_each(|feature| add_scenarios(&mut suite, feature))?;
        listed.extend(features.iter().map(|feature| identity(feature)));
        suites.push(suite);
    }
    for path in found.iter().filter(|path| is_feature(path) && !listed.contains(&identity(path))) {
        let owner = owner(path)?;
        let is_it = |suite: &Suite| identity(&suite.shared.file.path) == identity(&owner.shared.file.path);
        let index = suites.iter().position(is_it).unwrap_or_else(|| {
            suites.push(owner);
            suites.len() - 1
        });
        add_scenarios(&mut suites[index], path)?;
    }
    Ok(suites)
}

fn add_scenarios(suite: &mut Suite, path: &Path) -> Result<()> {
    let file = File::read(path)?;
    let mut scenarios = scenario::read(&file).map_err(|error| file.locate(error))?;
    scenarios.iter_mut().for_each(|test| test.about.tags.extend(suite.shared.about.tags.iter().cloned()));
    suite.tests.extend(scenarios);
    Ok(())
}

/// The suite that lists `feature`, in its folder or the one above, without its own tests. Else one of nothing.
fn owner(feature: &Path) -> Result<Suite> {
    let folder = feature.parent().unwrap_or(Path::new(""));
    let above =
        if folder.file_name().is_some() { folder.parent().unwrap_or(folder).to_owned() } else { folder.join("..") };
    for path in [folder, &above].into_iter().flat_map(|folder| files(folder, 1, is_suite).unwrap_or_default()) {
        let file = File::read(&path)?;
        if file.text.contains("features") {
            let (suite, features) = suite::read(&file)?;
            if features.iter().any(|listed| identity(listed) == identity(feature)) {
                return Ok(Suite { tests: Vec::new(), ..suite });
            }
        }
    }
    Ok(Suite { shared: Draft::new("setup", &File::read(feature)?, 1), writable: Vec::new(), tests: Vec::new() })
}
