//! A first suite.

use std::path::{Path, PathBuf};

use tieout::{Error, Result};
use tieout_files::write::Output;

const FILES: [(&str, &str); 2] = [
    ("first.tieout.yml", include_str!("init/first.tieout.yml.in")),
    ("first.feature", include_str!("init/first.feature.in")),
];

/// Writes a suite and a feature file that pass into `folder`, and gives their paths. It replaces no file.
pub fn init(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = FILES.map(|(name, _)| folder.join(name));
    if let Some(path) = paths.iter().find(|path| path.exists()) {
        return Err(
            Error::new(format!("{} is there already", path.display())).help("name another folder, or move it away")
        );
    }
    let outputs = paths.iter().zip(FILES).map(|(path, (_, text))| Output::holding(path, text.as_bytes()));
    Output::commit_all(outputs.collect::<Result<_>>()?)?;
    Ok(paths.into())
}
