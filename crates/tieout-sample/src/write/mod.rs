//! The files of a sample. They are written aside, and moved into place once all are whole.

mod layout;
mod text;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use arrow::datatypes::{DataType, Field};
use tieout_dataset::{Batch, Context, RowSet, ScanRequest, in_order};
use tieout_files::write::{Aside, TableWriter, refuse_inputs};
use tieout_model::{Error, MASKED, Result};

pub use self::layout::Layout;
use self::layout::Way;
use self::text::{Delimited, Json, save};
use crate::pseudonym::Pseudonyms;
use crate::table::Prepared;

fn cannot_write(path: &Path, cause: impl std::fmt::Display) -> Error {
    let error = Error::new(format!("cannot write {}: {cause}", path.display()));
    error.in_file(path.display()).help("check that the disk has room and that you may write there")
}

/// The files of a sample, before they are in place.
pub struct Stage<'a> {
    out: &'a Path,
    inputs: Vec<String>,
    folder: Aside,
    /// Each file as it is staged, and its place.
    files: Vec<(PathBuf, PathBuf)>,
}

impl<'a> Stage<'a> {
    /// No file may replace one of the `inputs`.
    pub fn new(out: &'a Path, inputs: Vec<String>) -> Result<Self> {
        let folder = Aside::folder(out, ".tieout-").map_err(|error| cannot_write(out, error))?;
        Ok(Self { out, inputs, folder, files: Vec::new() })
    }

    /// Where to write the file that is to be at `path`. Its own name has this `ending`.
    fn add(&mut self, path: &Path, ending: &str) -> Result<PathBuf> {
        let (staged, path) = (self.folder.path().join(format!("{}.{ending}", self.files.len())), self.out.join(path));
        refuse_inputs(&path, self.inputs.iter().map(String::as_str))?;
        if path.is_dir() || self.files.iter().any(|file| file.1 == path) {
            return Err(cannot_write(&path, "a folder or another table has that name").help("choose another --out"));
        }
        self.files.push((staged.clone(), path));
        Ok(staged)
    }

    /// Adds a file of text.
    pub fn text(&mut self, path: &Path, text: &str) -> Result<()> {
        std::fs::write(self.add(path, "txt")?, text).map_err(|error| cannot_write(self.out, error))
    }

    /// Adds the files of the `rows` of a table, and hands each batch to `keep` as it was written.
    pub fn table(
        &mut self,
        (table, layout): (&Prepared, &Layout),
        rows: &[u64],
        pseudonyms: Option<&Pseudonyms>,
        context: &Context,
        mut keep: impl FnMut(Batch),
    ) -> Result<()> {
        let (dataset, all) = (&*table.source.dataset, Vec::from_iter(0..table.source.names.len()));
        let field = |column: usize| match dataset.schema().field(column) {
            field if table.masked.contains(&column) => Field::new(field.name(), DataType::Utf8, true),
            field => field.clone(),
        };
        context.progress().begin("writing", rows.len() as u64);
        for (number, part) in layout.parts.iter().enumerate() {
            let own = &rows[rows.partition_point(|&row| row < part.positions.start)
                ..rows.partition_point(|&row| row < part.positions.end)];
            // A table without rows still has a file, which says what its columns are.
            if own.is_empty() && !(rows.is_empty() && number == 0) {
                continue;
            }
            let packing =
                [".gz", ".zst"].into_iter().find(|packing| part.path.to_lowercase().ends_with(packing)).unwrap_or("");
            let ending = if let Way::Like(ending) = part.way { ending } else { "csv" };
            let path = self.add(Path::new(&part.path), &format!("{ending}{packing}"))?;
            let fields: Vec<Field> = part.columns.iter().map(|&column| field(column)).collect();
            let (wanted, mut written) = (RowSet::of(own), 0);
            let mut request = ScanRequest::all(dataset, context).only(&wanted);
            let is_json = dataset.input().format == "json" && dataset.record_dialect().is_some();
            request.records = is_json && table.hidden.is_empty() && part.columns.len() == all.len();
            let mut writer = match part.way {
                Way::Delimited => {
                    Writer::Delimited(Box::new(Delimited::new(fields, &dataset.input(), dataset.options())?))
                }
                Way::Like(ending) if request.records => Writer::Json(Json::new(ending == "json")),
                Way::Like(_) => Writer::Table(TableWriter::create(&path, fields, context)?),
            };
            in_order(dataset, request, |mut batch| {
                pseudonyms.iter().try_for_each(|pseudonyms| pseudonyms.apply(table, &all, &mut batch.columns))?;
                let mut arrays = batch.columns.clone();
                table
                    .masked
                    .iter()
                    .for_each(|&column| arrays[column] = Arc::new(StringArray::new_repeated(MASKED, batch.len())));
                writer.write(&batch, &part.columns.iter().map(|&column| arrays[column].clone()).collect::<Vec<_>>())?;
                written += batch.len();
                keep(batch.project(&all));
                Ok(true)
            })?;
            if written != own.len() {
                let error = Error::new(format!("{} rows were chosen, and {written} were found", own.len()));
                return Err(error.in_file(dataset.input().name).help("run again once nothing is writing to the data"));
            }
            writer.finish(&path)?;
        }
        Ok(())
    }

    /// Moves the files into place, and removes those of an earlier sample from these `folders` of it.
    pub fn commit(self, folders: &[&str]) -> Result<()> {
        let walk = folders.iter().flat_map(|folder| walkdir::WalkDir::new(self.out.join(folder)).into_iter().flatten());
        let is_stale = |path: &PathBuf| self.files.iter().all(|file| file.1 != *path);
        let stale: Vec<PathBuf> = walk
            .filter(|entry| entry.file_type().is_file())
            .map(walkdir::DirEntry::into_path)
            .filter(is_stale)
            .collect();
        stale.iter().try_for_each(|path| refuse_inputs(path, self.inputs.iter().map(String::as_str)))?;
        for (staged, path) in &self.files {
            let moved =
                path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::rename(staged, path));
            moved.map_err(|error| cannot_write(path, error))?;
        }
        stale.iter().try_for_each(|path| std::fs::remove_file(path).map_err(|error| cannot_write(path, error)))
    }
}

enum Writer {
    Table(TableWriter),
    Delimited(Box<Delimited>),
    Json(Json),
}

impl Writer {
    /// Adds the rows of a batch, which are these `arrays` once they are hidden.
    fn write(&mut self, batch: &Batch, arrays: &[ArrayRef]) -> Result<()> {
        match self {
            Writer::Table(writer) => writer.write(arrays),
            Writer::Delimited(writer) => writer.write(arrays),
            Writer::Json(writer) => writer.write(batch),
        }
    }

    fn finish(self, path: &Path) -> Result<()> {
        let bytes = match self {
            Writer::Table(writer) => return writer.finish()?.commit(),
            Writer::Delimited(writer) => writer.finish()?,
            Writer::Json(writer) => writer.finish(),
        };
        save(path, &bytes).map_err(|error| cannot_write(path, error))
    }
}
