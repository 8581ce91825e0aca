//! JSON and JSON Lines. A row's position is its line, or its number where rows share lines.
//!
//! A field can appear or change its kind in the last record, so a first reading surveys them all.

mod columns;
mod cursor;
mod keys;
mod mould;
mod survey;
mod walk;

use std::ops::Range;
use std::sync::Arc;

use arrow::buffer::Buffer;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use tieout_base::{Input, Place, ReadOptions, Result};
use tieout_dataset::{Batch, Context, Dataset, Parts, Records, Scan, ScanRequest, Size};

use self::columns::{Names, Objects};
use self::cursor::Cursor;
use self::survey::Stretch;
use crate::source::Source;
use crate::{encoding, stretches};

/// The most cells in a batch, which matters where records have few of very many columns.
const BATCH_CELLS: u64 = 1 << 20;

/// A file of JSON records.
pub struct JsonFile {
    /// The text as UTF-8.
    source: Source,
    stretches: Vec<Stretch>,
    /// Each record has a line to itself.
    by_line: bool,
    /// Positions are the records' numbers.
    numbered: bool,
    schema: SchemaRef,
    names: Names,
    input: Input,
    options: ReadOptions,
}

/// Bytes that are read at a time, which stay in a core's own cache.
fn block_size(context: &Context) -> u64 {
    (context.batch_rows as u64).clamp(1, 1 << 14) * 16
}

impl JsonFile {
    pub fn open(source: Source, options: &ReadOptions, context: &Context) -> Result<Self> {
        let mut input = Input::new(source.name(), "json");
        let (source, start) = encoding::as_utf8(source, options.encoding.as_deref(), &mut input, context)?;
        let surveyed = walk::survey(&source, start..source.len(), options, context);
        source.check_unchanged()?;
        let (survey, by_line) = surveyed?;
        let schema = Arc::new(Schema::new(survey.columns.fields()));
        input.read.extend(options.record.clone().map(|path| ("record".to_owned(), path)));
        if survey.crowded {
            input.notes.push("rows share lines, so they are numbered in order".to_owned());
        }
        if let (1, None, Some(list)) =
            (survey.rows(), &options.record, schema.fields().iter().find_map(|field| rows_in(field)))
        {
            input.notes.push(format!("read as one row; --read record={list} reads the objects in that list as rows"));
        }
        let (names, options) = (Names::of(schema.fields()), options.clone());
        Ok(Self {
            source,
            by_line,
            numbered: survey.crowded,
            stretches: survey.stretches,
            schema,
            names,
            input,
            options,
        })
    }

    fn positions(&self, stretch: &Stretch) -> Range<u64> {
        if self.numbered { stretch.rows.clone() } else { stretch.lines.clone() }
    }

    /// One batch of the wanted rows in `stretches`.
    fn batch(&self, stretches: &[Stretch], request: &ScanRequest) -> Result<Batch> {
        let read = |stretch: &Stretch| Ok(crate::arrays::string(self.source.read(stretch.bytes.clone())?, false).ok());
        let texts: Option<Vec<String>> = stretches.iter().map(read).collect::<Result<_>>()?;
        self.source.check_unchanged()?;
        let batch = texts.and_then(|texts| self.parse(stretches, texts, request));
        batch.ok_or_else(|| Source::changed().in_file(self.source.name()))
    }

    /// `None` if the text is not what the survey saw.
    fn parse(&self, stretches: &[Stretch], mut texts: Vec<String>, request: &ScanRequest) -> Option<Batch> {
        let mut objects = Objects::new(self.schema.fields(), &self.names, request.columns.iter().copied());
        let (mut positions, mut spans) = (Vec::new(), Vec::new());
        for (stretch, text) in stretches.iter().zip(&texts) {
            let mut cursor = Cursor::new(text, &self.options.nulls);
            for row in stretch.rows.clone() {
                cursor.eat(b',').ok()?;
                cursor.peek().ok().filter(|&byte| byte == b'{')?;
                let (start, position) =
                    (cursor.at, if self.numbered { row } else { stretch.lines.start + cursor.lines });
                let wanted = request.rows.is_none_or(|rows| rows.contains(position));
                match (wanted, self.by_line) {
                    (true, _) => objects.push(&mut cursor, !self.by_line).ok()?,
                    (false, true) => {}
                    (false, false) => cursor.skip_record().ok()?,
                }
                if self.by_line {
                    let rest = &text.as_bytes()[cursor.at..];
                    cursor.at += rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())].trim_ascii_end().len();
                }
                if wanted {
                    positions.push(position);
                    spans.push(start as u32..cursor.at as u32);
                }
            }
        }
        let mut batch = Batch::new(objects.finish(request.columns.iter().copied())?, positions.into());
        if request.records && texts.len() == 1 {
            batch.records = texts.pop().map(|text| Records { bytes: Buffer::from_vec(text.into_bytes()), spans });
        }
        Some(batch)
    }
}

/// The path to the first list of objects in `field`.
fn rows_in(field: &Field) -> Option<String> {
    match field.data_type() {
        DataType::List(item) if matches!(item.data_type(), DataType::Struct(_)) => Some(field.name().clone()),
        DataType::Struct(members) => {
            members.iter().find_map(|member| rows_in(member)).map(|path| format!("{}.{path}", field.name()))
        }
        _ => None,
    }
}

impl Dataset for JsonFile {
    fn input(&self) -> Input {
        self.input.clone()
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        let rows = self.stretches.last().map_or(0, |last| last.rows.end - 1);
        Size { rows, bytes: self.source.len() / 2 + rows * 4 * self.schema.fields().len() as u64 }
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        let most = Size { rows: BATCH_CELLS / request.columns.len().max(1) as u64, bytes: block_size(request.context) };
        let wanted = self.stretches.iter().enumerate().filter_map(|(index, own)| {
            let size = Size { rows: own.rows.end - own.rows.start, bytes: own.bytes.end - own.bytes.start };
            request.rows.is_none_or(|rows| rows.touches(self.positions(own))).then_some((index, size, own.follows))
        });
        let parts = stretches::parts(wanted, most, request.records);
        let joined = |run: &Range<usize>| self.stretches[run.start].through(&self.stretches[run.end - 1]);
        Ok(Parts::scan(parts.len(), move |index| {
            Ok([self.batch(&parts[index].iter().map(joined).collect::<Vec<_>>(), &request)])
        }))
    }

    fn place(&self, position: u64) -> Place {
        Place::at(position)
    }

    fn end(&self) -> Result<Option<u64>> {
        Ok(Some(self.stretches.last().map_or(0, |last| self.positions(last).end)))
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }

    fn seeks_cheaply(&self) -> bool {
        true
    }

    fn record_dialect(&self) -> Option<String> {
        Some(format!("json {:?}", self.options.nulls))
    }
}
