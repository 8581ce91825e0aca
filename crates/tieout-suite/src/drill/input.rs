//! A job's input, and other arrangements of its rows in the same format.

use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tieout::arrow::array::{Array, ArrayRef, StringArray};
use tieout::arrow::compute::{CastOptions, cast_with_options};
use tieout::arrow::datatypes::{DataType, Field};
use tieout::column::Mark;
use tieout::dataset::{Context, Rows, ScanRequest, collect};
use tieout::yaml::Node;
use tieout::{Data, Error, ReadOptions, Result, names};
use tieout_files::write::{TableWriter, as_text};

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

fn create(path: &Path) -> std::io::Result<std::fs::File> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::File::create(path))
}

fn cannot_write(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::new(format!("cannot write {}: {error}", path.display()))
}

pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    create(path).and_then(|mut file| file.write_all(bytes)).map_err(cannot_write(path))
}

/// The files that a job reads. It is given a copy, since it may move or change them.
pub struct Input {
    location: String,
    options: ReadOptions,
    /// Where the copy goes.
    folder: PathBuf,
    /// Its name, if it is one file.
    file: Option<String>,
    /// Whether each line is a record, whatever it holds.
    is_lines: bool,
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

/// The rows of one file.
pub struct Table {
    name: String,
    fields: Vec<Field>,
    /// `None` if it has none, or if they are only lines.
    rows: Option<Rows>,
    /// For plain text, its own bytes, so that rows keep their spelling.
    text: Option<Text>,
}

struct Text {
    bytes: Vec<u8>,
    /// Each record with its line end. What stands before the first and after the last is kept.
    records: Vec<Range<usize>>,
    /// Between the fields, if it is delimited.
    delimiter: Option<u8>,
}

/// Some rows of a table, in some order.
pub struct Arrangement {
    pub rows: Vec<u32>,
    /// Columns, each with a new value for each of `rows`.
    pub changes: Vec<(usize, StringArray)>,
    /// Which copy of those rows these are, from 0.
    pub copy: u64,
}

impl From<Vec<u32>> for Arrangement {
    fn from(rows: Vec<u32>) -> Self {
        Self { rows, changes: Vec::new(), copy: 0 }
    }
}

impl Table {
    fn read(input: &Input, name: String, mut bytes: Vec<u8>, run: &Run) -> Result<Self> {
        let (mut fields, mut rows, mut delimiter) = (Vec::new(), None, None);
        let mut first_lines: Option<Vec<u64>> = None;
        if !input.is_lines {
            let mut data = Data::from(&*input.folder.join(&name));
            data.read = input.options.clone();
            write_file(data.location.as_ref(), &bytes)?;
            let dataset = run.session.open(&data).map_err(|error| error.help("for free text, say `lines: true`"))?;
            let batches = collect(&*dataset, ScanRequest::all(&*dataset, run.context()))?;
            rows = Rows::concat(
                &batches.iter().map(|batch| Rows::of(batch, dataset.schema())).collect::<Result<Vec<_>>>()?,
            )?;
            fields = dataset.schema().fields().iter().map(|field| field.as_ref().clone()).collect();

            let about = dataset.input();
            let extension = Path::new(&name).extension().unwrap_or_default().to_string_lossy().to_lowercase();
            let has_lines = match &*about.format {
                "json" => {
                    bytes.starts_with(b"{")
                        && bytes.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()).count()
                            == rows.as_ref().map_or(0, Rows::len)
                }
                format => ["csv", "fixed-width", "log", "hive", "hadoop"].contains(&format),
            };
            if !has_lines || tieout_files::is_packed(&extension) || bytes.contains(&0) || !bytes.contains(&b'\n') {
                return Ok(Self { name, fields, rows, text: None });
            }
            let mut options = ReadOptions::default();
            let named = about.read.get("delimiter").filter(|_| about.format == "csv");
            delimiter = named
                .map(|named| options.set(&format!("delimiter={named}")).ok().and(options.delimiter).unwrap_or(b','));
            first_lines = Some(
                batches.iter().flat_map(|batch| batch.positions.iter()).map(|at| dataset.place(at).line).collect(),
            );
        }
        if !bytes.ends_with(b"\n") {
            bytes.extend(if bytes.contains(&b'\r') { &b"\r\n"[..] } else { b"\n" });
        }
        let ends = bytes.iter().enumerate().filter(|(_, byte)| **byte == b'\n').map(|(at, _)| at + 1);
        let lines: Vec<usize> = [0].into_iter().chain(ends).collect();
        let last = (lines.len() - 1).saturating_sub(input.options.footer as usize);
        let starts = first_lines.map_or_else(
            || lines[..last].to_vec(),
            |all| all.iter().map(|&line| lines[(line as usize - 1).min(last)]).collect(),
        );
        let records =
            starts.iter().zip(starts.iter().skip(1).chain([&lines[last]])).map(|(&start, &end)| start..end).collect();
        Ok(Self { name, fields, rows, text: Some(Text { bytes, records, delimiter }) })
    }

    pub fn len(&self) -> usize {
        self.text.as_ref().map_or_else(|| self.rows.as_ref().map_or(0, Rows::len), |text| text.records.len())
    }

    /// Where the column called `name` stands, and its values as text.
    fn texts(&self, name: &str) -> Result<(usize, StringArray)> {
        let known = self.fields.iter().map(|field| field.name().as_str());
        let index = names::find(name, known.clone()).ok_or_else(|| names::unknown_column(&self.name, name, known))?;
        Ok((
            index,
            self.rows
                .as_ref()
                .map_or_else(|| StringArray::new_null(0), |rows| as_text(&rows.columns[index], &self.fields[index])),
        ))
    }

    /// Where the column called `name` stands, and its numbers.
    pub fn numbers(&self, name: &str) -> Result<(usize, Vec<Option<f64>>)> {
        let (index, texts) = self.texts(name)?;
        let number = |text: &str| {
            let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
            number.ok_or_else(|| {
                Error::new(format!("`{name}` holds a value that is not a plain number")).in_file(&self.name)
            })
        };
        Ok((index, texts.iter().map(|text| text.map(number).transpose()).collect::<Result<_>>()?))
    }

    pub fn has_room(&self, name: &str, value: f64) -> bool {
        self.texts(name).is_ok_and(|(index, _)| self.typed(index, &StringArray::from(vec![value.to_string()])).is_ok())
    }

    /// New values for a column as its type. JSON has no type to keep to, so there they are written as documents.
    fn typed(&self, column: usize, texts: &StringArray) -> Result<(Field, ArrayRef)> {
        let field = &self.fields[column];
        if Mark::Untyped.is_on(field) && field.data_type().is_numeric() && self.name.contains("json") {
            return Ok((Mark::Json.put_on(Field::new(field.name(), DataType::Utf8, true)), Arc::new(texts.clone())));
        }
        let cast = cast_with_options(texts, field.data_type(), &CastOptions { safe: false, ..CastOptions::default() });
        Ok((
            field.clone(),
            cast.map_err(|_| Error::new(format!("the type of `{}` has no room for its new values", field.name())))?,
        ))
    }

    /// New values for a column whose values must not repeat: whole numbers move past all others, and text gets a suffix.
    fn renewed(
        &self,
        name: &str,
        Arrangement { rows, copy, .. }: &Arrangement,
        step: Option<i128>,
    ) -> Result<(usize, StringArray)> {
        let (index, texts) = self.texts(name)?;
        let renew = |text: &str| match (text.parse::<i128>(), step) {
            _ if *copy == 0 => text.to_owned(),
            (Ok(number), Some(step)) => (number + step * i128::from(*copy)).to_string(),
            _ => format!("{text}-{copy}"),
        };
        Ok((
            index,
            rows.iter().map(|&row| texts.is_valid(row as usize).then(|| renew(texts.value(row as usize)))).collect(),
        ))
    }

    /// The columns of an arrangement.
    fn columns(&self, arrangement: &Arrangement) -> Result<(Vec<Field>, Vec<ArrayRef>)> {
        let rows = self.rows.as_ref().ok_or_else(|| Error::new("lines have no columns to change"))?;
        let (mut fields, mut columns) = (self.fields.clone(), rows.take(arrangement.rows.clone())?.columns);
        for (column, texts) in &arrangement.changes {
            (fields[*column], columns[*column]) = self.typed(*column, texts)?;
        }
        Ok((fields, columns))
    }

    fn write(&self, path: &Path, arrangements: &[Arrangement], context: &Context) -> Result<()> {
        let is_changed = arrangements.iter().any(|arrangement| !arrangement.changes.is_empty());
        let Some(Text { bytes, records, delimiter }) =
            self.text.as_ref().filter(|text| !is_changed || text.delimiter.is_some())
        else {
            let mut writer = None;
            for arrangement in arrangements {
                let (fields, columns) = self.columns(arrangement)?;
                let started = writer.take().map_or_else(|| TableWriter::create(path, fields, context), Ok);
                writer
                    .insert(started.map_err(|error| error.help("give the drill its input in another format"))?)
                    .write(&columns)?;
            }
            return writer.map_or(Ok(()), |writer| writer.finish()?.commit());
        };
        let (start, end) = (records[0].start, records[records.len() - 1].end);
        let mut file = std::io::BufWriter::new(create(path).map_err(cannot_write(path))?);
        file.write_all(&bytes[..start]).map_err(cannot_write(path))?;
        for arrangement in arrangements {
            let written = match delimiter.filter(|_| is_changed) {
                None => {
                    arrangement.rows.iter().try_for_each(|&row| file.write_all(&bytes[records[row as usize].clone()]))
                }
                Some(delimiter) => {
                    let (fields, columns) = self.columns(arrangement)?;
                    let texts: Vec<_> =
                        columns.iter().zip(&fields).map(|(array, field)| as_text(array, field)).collect();
                    let ending = if bytes[..end].ends_with(b"\r\n") {
                        csv::Terminator::CRLF
                    } else {
                        csv::Terminator::Any(b'\n')
                    };
                    let mut writer =
                        csv::WriterBuilder::new().delimiter(delimiter).terminator(ending).from_writer(&mut file);
                    let cells =
                        |row| texts.iter().map(move |texts| if texts.is_valid(row) { texts.value(row) } else { "" });
                    (0..arrangement.rows.len())
                        .try_for_each(|row| writer.write_record(cells(row)))
                        .map_err(Into::into)
                        .and_then(|()| writer.flush())
                }
            };
            written.map_err(cannot_write(path))?;
        }
        file.write_all(&bytes[end..]).and_then(|()| file.flush()).map_err(cannot_write(path))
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
        let has_header =
            |table: &&Table| table.text.iter().flat_map(|text| text.records.first()).any(|first| first.start > 0);
        let table = self.tables.iter().find(has_header).filter(|table| table.fields.len() == 1)?;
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
