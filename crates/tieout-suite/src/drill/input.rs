//! A job's input, and other arrangements of its rows.

use std::io::Write;
use std::path::{Path, PathBuf};

use tieout::dataset::Context;
use tieout::yaml::Node;
use tieout::{Error, ReadOptions, Result};

use super::table::{Arrangement, Table};
use crate::bind::{Binder, Source};
use crate::steps::Run;
use crate::tree::Fields;

/// The share of the memory limit that the files may take. Their rows take several times as much.
const MOST_PERCENT: usize = 10;

/// A file's name, and what it holds.
type Named = (String, Vec<u8>);

/// Whether `location` is a folder or a glob, and its files, with the `hidden` ones or without.
pub fn read_files(location: &str, hidden: bool, context: &Context) -> Result<(bool, Vec<Named>)> {
    let listing = if hidden { tieout_lake::list_all(location, context) } else { tieout_lake::list(location, context) }?;
    let (size, most) = (listing.files.iter().map(|file| file.size).sum::<u64>(), context.share(MOST_PERCENT) as u64);
    if size > most {
        return Err(Error::new(format!(
            "the files have {}, over a tenth of the memory limit",
            tieout::amounts::bytes(size)
        ))
        .in_file(tieout::location::shown(location))
        .help("test on less, such as what `tieout sample` keeps, or raise --memory-limit"));
    }
    if listing.files.is_empty() {
        return Err(Error::new(format!("there is no file at {}", tieout::location::shown(location))));
    }
    let read = |file: &tieout_lake::File| Ok((file.name.clone(), file.open(context).read(0..file.size)?.to_vec()));
    Ok((listing.is_folder, listing.files.iter().map(read).collect::<Result<_>>()?))
}

pub fn create(path: &Path) -> std::io::Result<std::fs::File> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::File::create(path))
}

pub fn cannot_write(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::new(format!("cannot write {}: {error}", path.display()))
}

pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    create(path).and_then(|mut file| file.write_all(bytes)).map_err(cannot_write(path))
}

/// The files that a job reads. It is given a copy, since it may move or change them.
pub struct Input {
    location: String,
    pub options: ReadOptions,
    /// Where the copy goes.
    pub folder: PathBuf,
    /// Its name, if it is one file.
    file: Option<String>,
    /// Whether each line is a record, whatever it holds.
    pub is_lines: bool,
    /// The columns that get new values in each copy of a row.
    unique: Vec<String>,
}

impl Input {
    pub fn bind(node: &Node, fields: Fields, folder: &Path, binder: &Binder) -> Result<Self> {
        let (mut location, mut options) = (binder.dataset(node, "the input")?, ReadOptions::default());
        match binder.sources.borrow().get(&location) {
            Some(Source::Located { location: own, read, filter: None }) => {
                read.iter().try_for_each(|option| options.set(option))?;
                location = own.clone();
            }
            Some(_) => {
                return Err(Error::new("a drill's input must be files").help("put the rows in one with a `write` step"));
            }
            None => {}
        }
        // An earlier step may still have to make it, and then only its name can tell.
        let path = Path::new(&location);
        let is_folder = path.is_dir()
            || location.ends_with('/')
            || location.contains(['*', '?', '['])
            || (!path.exists() && path.extension().is_none());
        let file =
            path.file_name().filter(|_| path.is_file() || !is_folder).map(|name| name.to_string_lossy().into_owned());
        let unique = fields.read("unique", |node| binder.names(node))?.unwrap_or_default();
        Ok(Self { location, options, folder: folder.to_owned(), file, is_lines: fields.is_on("lines")?, unique })
    }

    pub fn is_folder(&self) -> bool {
        self.file.is_none()
    }

    /// What the job is given.
    pub fn path(&self) -> PathBuf {
        self.file.iter().fold(self.folder.clone(), |folder, name| folder.join(name))
    }

    fn files(&self, context: &Context) -> Result<Vec<Named>> {
        match read_files(&self.location, true, context)? {
            (is_folder, files) if is_folder == self.is_folder() => Ok(files),
            _ => {
                Err(Error::new("it was not clear whether the input is a folder")
                    .help("end the name of a folder with /"))
            }
        }
    }

    pub fn copy(&self, context: &Context) -> Result<()> {
        // A checksum would no longer fit a file that is rewritten.
        let files = self.files(context)?.into_iter().filter(|(name, _)| !name.ends_with(".crc"));
        files.into_iter().try_for_each(|(name, bytes)| write_file(&self.folder.join(name), &bytes))
    }

    /// Its rows, file by file.
    pub fn read<'a>(&'a self, run: &'a Run) -> Result<Rewritten<'a>> {
        let files = self.files(run.context())?;
        if files.iter().any(|(name, _)| name.contains(tieout_files::location::DELTA_LOG)) {
            return Err(Error::new("a drill cannot rewrite the files of a Delta table")
                .help("give it a folder of Parquet files"));
        }
        let visible = files
            .into_iter()
            .filter(|(name, bytes)| !name.split('/').any(tieout_files::location::is_hidden) && !bytes.is_empty());
        let tables = visible.map(|(name, bytes)| Table::read(self, name, bytes, run)).collect::<Result<Vec<_>>>()?;
        match tables.iter().any(|table| table.len() > 1) {
            true => Ok(Rewritten { input: self, tables, context: run.context() }),
            false => Err(Error::new("no file of the input has two rows, so there is nothing to rearrange")),
        }
    }
}

/// An input that can be written in other arrangements, each over a fresh copy.
pub struct Rewritten<'a> {
    input: &'a Input,
    pub tables: Vec<Table>,
    context: &'a Context,
}

impl Rewritten<'_> {
    pub fn rows(&self) -> u64 {
        self.tables.iter().map(|table| table.len() as u64).sum()
    }

    /// What may explain a failure that is not the job's fault.
    pub fn remark(&self) -> Option<String> {
        let table = self.tables.iter().find(|table| table.may_be_free_text())?;
        Some(format!("the first line of {} was kept as a header; for free text, say `lines: true`", table.name))
    }

    fn filled(&self) -> impl Iterator<Item = &Table> {
        self.tables.iter().filter(|table| table.len() > 0)
    }

    /// Writes each file as the arrangements that `arrange` gives for it, one after another.
    pub fn arrange(&self, arrange: impl Fn(&Table) -> Result<Vec<Arrangement>>) -> Result<()> {
        for table in self.filled() {
            let mut arrangements = arrange(table)?;
            if arrangements.iter().any(|arrangement| arrangement.copy > 0) {
                for name in &self.input.unique {
                    let step = self.step(name)?;
                    arrangements
                        .iter_mut()
                        .try_for_each(|own| table.renewed(name, own, step).map(|change| own.changes.push(change)))?;
                }
            }
            table.write(&self.input.folder.join(&table.name), &arrangements, self.context)?;
        }
        Ok(())
    }

    /// How far apart the least and the greatest of a column are, and one more, if all its values are whole numbers.
    fn step(&self, name: &str) -> Result<Option<i128>> {
        let texts = self.filled().map(|table| Ok(table.texts(name)?.1)).collect::<Result<Vec<_>>>()?;
        let numbers: Option<Vec<i64>> = texts.iter().flatten().flatten().map(|text| text.parse().ok()).collect();
        Ok(numbers.and_then(|all| Some(i128::from(*all.iter().max()?) - i128::from(*all.iter().min()?) + 1)))
    }

    pub fn reorder<K: Ord>(&self, key: impl Fn(u32) -> K) -> Result<()> {
        self.arrange(|table| {
            let mut rows = Vec::from_iter(0..table.len() as u32);
            rows.sort_by_key(|&row| key(row));
            Ok(vec![rows.into()])
        })
    }

    pub fn repeat(&self, times: u64) -> Result<()> {
        self.arrange(|table| {
            Ok((0..times).map(|copy| Arrangement { copy, ..Vec::from_iter(0..table.len() as u32).into() }).collect())
        })
    }

    /// Writes each file as so many, with their number before the extension.
    pub fn split(&self, parts: usize) -> Result<()> {
        for table in self.filled() {
            let path = self.input.folder.join(&table.name);
            std::fs::remove_file(&path).map_err(cannot_write(&path))?;
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let (stem, extension) = name.split_at(name.find('.').unwrap_or(name.len()));
            for (index, rows) in Vec::from_iter(0..table.len() as u32).chunks(table.len().div_ceil(parts)).enumerate() {
                table.write(
                    &path.with_file_name(format!("{stem}-{index:03}{extension}")),
                    &[rows.to_vec().into()],
                    self.context,
                )?;
            }
        }
        Ok(())
    }
}
