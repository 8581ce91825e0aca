//! The rows of one input file, which are written again in its own format.

use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use tieout::arrow::array::{Array, ArrayRef, StringArray};
use tieout::arrow::compute::{CastOptions, cast_with_options};
use tieout::arrow::datatypes::{DataType, Field};
use tieout::column::Mark;
use tieout::dataset::{Context, Rows, ScanRequest, collect};
use tieout::{Data, Error, ReadOptions, Result, names};
use tieout_files::write::{TableWriter, as_text};

use super::input::{Input, cannot_write, create, write_file};
use crate::steps::Run;

/// The rows of one file.
pub struct Table {
    pub name: String,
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
    pub fn read(input: &Input, name: String, mut bytes: Vec<u8>, run: &Run) -> Result<Self> {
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

    /// Whether it is text of one column under a header, as free text is taken to be.
    pub fn may_be_free_text(&self) -> bool {
        self.fields.len() == 1 && self.text.iter().flat_map(|text| text.records.first()).any(|first| first.start > 0)
    }

    /// Where the column called `name` stands, and its values as text.
    pub fn texts(&self, name: &str) -> Result<(usize, StringArray)> {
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
    pub fn renewed(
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

    pub fn write(&self, path: &Path, arrangements: &[Arrangement], context: &Context) -> Result<()> {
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
