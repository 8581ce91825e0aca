//! XML. A row's position is its number, from 0, since many rows may share a line.

mod columns;
mod escape;
mod survey;
mod tree;
mod walk;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow::datatypes::{Schema, SchemaRef};
use tieout_base::words::counted;
use tieout_base::{Error, Input, Place, ReadOptions, Result};
use tieout_dataset::storage::lock;
use tieout_dataset::{Batch, Context, Dataset, Parts, Scan, ScanRequest, Size};

use self::columns::{Builder, Plan};
use self::escape::{Doctype, declared_encoding};
use self::survey::{MAX_CELLS, Stretch, Survey};
use self::tree::DOCUMENT;
use self::walk::{Scope, Walk};
use crate::csv::block_size;
use crate::encoding::{as_utf8, undecodable};
use crate::source::Source;
use crate::{note_nulls, record_too_long, stretches};

/// A `DOCTYPE` must end within so many bytes.
const PROLOG: u64 = 1 << 20;
/// Stretches with no more than so many bytes between them are read as one.
const GAP: u64 = 1024;

/// The text of a document as UTF-8, and what its start declares.
struct Document {
    source: Source,
    doctype: Doctype,
    /// The offset and the line after any `DOCTYPE`.
    start: u64,
    first_line: u64,
}

impl Document {
    fn open(source: Source, options: &ReadOptions, input: &mut Input, context: &Context) -> Result<Self> {
        let label = options.encoding.clone().or(declared_encoding(&source.read(0..source.len().min(1024))?));
        let (source, start) = as_utf8(source, label.as_deref(), input, context)?;
        let head = source.read(start..source.len().min(start + PROLOG))?;
        let (doctype, length) = Doctype::read(&head)?;
        std::str::from_utf8(&head[..length]).map_err(|_| undecodable("UTF-8", 1))?;
        Ok(Self { source, doctype, start: start + length as u64, first_line: 1 + lines_in(&head[..length]) })
    }

    /// The survey for the rows that `options` name, or else that the whole document shows.
    fn find_rows(&self, options: &ReadOptions, context: &Context) -> Result<Survey> {
        let (wanted, start) = (options.record.as_deref(), self.glance()?);
        // The start nearly always shows which they are. If it misleads, the survey is made again.
        let mut path = start.only_path_to(start.rows(wanted).ok().flatten().unwrap_or(DOCUMENT))?;
        for _ in 0..3 {
            let survey = self.survey(&path, context)?;
            if survey.tree.elements_in(DOCUMENT).next().is_none() {
                return Err(Error::new("the file is empty").help("even a table without rows needs one element"));
            }
            match survey.tree.rows(wanted)? {
                row if row == survey.row => return Ok(survey),
                row => path = survey.tree.only_path_to(row.unwrap_or(DOCUMENT))?,
            }
        }
        Err(Error::new("the document does not show which elements are its rows").help("say --read record=PATH"))
    }
}

fn lines_in(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}

/// A file of XML, which has been checked from its start to its end.
pub struct XmlFile {
    document: Document,
    plan: Plan,
    stretches: Vec<Stretch>,
    schema: SchemaRef,
    input: Input,
    options: ReadOptions,
    /// The stretch whose lines were last asked for, and the line of each of its rows.
    lines: Mutex<Option<(usize, Vec<u64>)>>,
}

impl XmlFile {
    pub fn open(source: Source, options: &ReadOptions, context: &Context) -> Result<Self> {
        let mut input = Input::new(source.name(), "xml");
        let document = Document::open(source, options, &mut input, context)?;
        let survey = document.find_rows(options, context);
        // A change to the file explains any other error.
        let survey = document.source.check_unchanged().and(survey)?;
        if let Some(start) = survey.too_long {
            let stretch = &survey.stretches[survey.stretches.partition_point(|stretch| stretch.bytes.end <= start)];
            let line = stretch.line + lines_in(&document.source.read(stretch.bytes.start..start)?);
            return Err(record_too_long(line).help("name smaller elements as the rows, with --read record=PATH"));
        }
        describe(&survey, &document.doctype, options, &mut input);
        let plan = Plan::new(survey.tree, survey.row.unwrap_or(DOCUMENT), &options.lists, &options.nulls);
        let schema = Arc::new(Schema::new(survey.row.map(|_| plan.columns()).unwrap_or_default()));
        let (options, lines) = (options.clone(), Mutex::default());
        Ok(Self { document, plan, stretches: survey.stretches, schema, input, options, lines })
    }

    /// Shows `builder` the rows of some stretches, and gives their text.
    fn walk(&self, stretches: Range<usize>, builder: &mut Builder) -> Result<Vec<u8>> {
        let (first, last) = (&self.stretches[stretches.start], &self.stretches[stretches.end - 1]);
        let text = self.document.source.read(first.bytes.start..last.bytes.end)?;
        let walked =
            Walk::new(&text, true, &self.document.doctype).go(&mut Scope::clone(&first.scope), builder.at_row());
        walked.map_err(|error| error.at_line(first.line))?;
        Ok(text)
    }

    fn batch(&self, runs: &[Range<usize>], request: &ScanRequest) -> Result<Batch> {
        let (mut builder, mut positions) = (Builder::new(&self.plan, &request.columns), Vec::new());
        for run in runs {
            self.walk(run.clone(), &mut builder)?;
            positions.extend(self.stretches[run.start].rows.start..self.stretches[run.end - 1].rows.end);
        }
        let columns = builder.finish(&request.columns, self.schema.fields(), positions.len())?;
        Batch::new(columns, positions.into()).only(request.rows)
    }

    /// The line of each row of a stretch.
    fn lines_of(&self, stretch: usize) -> Result<Vec<u64>> {
        let mut builder = Builder::new(&self.plan, &[]);
        let (text, mut from) = (self.walk(stretch..stretch + 1, &mut builder)?, 0);
        let lines = builder.row_starts.iter().scan(self.stretches[stretch].line, |line, &start| {
            *line += lines_in(&text[std::mem::replace(&mut from, start)..start]);
            Some(*line)
        });
        Ok(lines.collect())
    }
}

/// Tells `input` which elements are the rows, and of whatever no column shows.
fn describe(survey: &Survey, doctype: &Doctype, options: &ReadOptions, input: &mut Input) {
    let nodes = &survey.tree.nodes;
    let in_rows = survey.row.map_or_else(|| vec![false; nodes.len()], |row| survey.tree.within(row));
    let listed = |test: &dyn Fn(usize) -> bool| {
        let found: Vec<usize> = (1..nodes.len()).filter(|&node| test(node)).collect();
        (!found.is_empty()).then(|| survey.tree.listed(&found))
    };
    input.read.extend(survey.row.map(|row| ("record".to_owned(), survey.tree.shown(row))));
    note_nulls(options, input);
    if let Some(paths) = listed(&|node| !in_rows[node] && nodes[node].filled) {
        input.notes.push(format!("left out {} outside the rows: {paths}", counted(survey.outside.0, "value")));
    }
    // Whoever names the rows has chosen to leave out the rest.
    input.outside_rows = options.record.is_none().then_some(survey.outside.1);
    let is_flag = |node: usize| {
        let (parent, node) = (nodes[node].parent, &nodes[node]);
        in_rows[parent] && node.children.is_empty() && !node.filled && node.count < nodes[parent].count
    };
    if let Some(paths) = listed(&is_flag) {
        input.notes.push(format!("always empty, and so NULL both where it stands and where it does not: {paths}"));
    }
    if doctype.has_defaults {
        input.notes.push("the default values of attributes in the DOCTYPE are not filled in".to_owned());
    }
}

impl Dataset for XmlFile {
    fn input(&self) -> Input {
        self.input.clone()
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        let rows = self.stretches.last().map_or(0, |last| last.rows.end);
        Size { rows, bytes: self.document.source.len() / 2 + rows * 4 * self.schema.fields().len() as u64 }
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        let rows = (MAX_CELLS / self.plan.tree.nodes.len() as u64).min(request.context.batch_rows as u64);
        let wanted = self.stretches.iter().enumerate().filter_map(|(index, own)| {
            let size = Size { rows: own.rows.end - own.rows.start, bytes: own.bytes.end - own.bytes.start };
            let joins = index > 0 && own.bytes.start - self.stretches[index - 1].bytes.end <= GAP;
            request.rows.is_none_or(|wanted| wanted.touches(own.rows.clone())).then_some((index, size, joins))
        });
        let parts = stretches::parts(wanted, Size { rows, bytes: 2 * block_size(request.context) }, false);
        Ok(Parts::scan(parts.len(), move |index| {
            let (batch, source) = (self.batch(&parts[index], &request), &self.document.source);
            Ok([source.check_unchanged().and(batch).map_err(|error| error.in_file(source.name()))])
        }))
    }

    fn place(&self, position: u64) -> Place {
        let index = self.stretches.partition_point(|stretch| stretch.rows.end <= position);
        let Some(stretch) = self.stretches.get(index) else { return Place::at(self.document.first_line) };
        let mut known = lock(&self.lines);
        known.take_if(|known| known.0 != index);
        // If the file can no longer be read, the stretch's first line is the nearest that is known.
        let (_, lines) = known.get_or_insert_with(|| (index, self.lines_of(index).unwrap_or_default()));
        Place::at(lines.get((position - stretch.rows.start) as usize).copied().unwrap_or(stretch.line))
    }

    fn end(&self) -> Result<Option<u64>> {
        Ok(Some(self.size().rows))
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }

    fn seeks_cheaply(&self) -> bool {
        true
    }
}
