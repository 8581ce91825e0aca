//! Text with a row on each line, which a [`Grammar`] takes apart. A row's position is its line.

mod backtrack;
pub mod ends;
pub mod fixed;
mod grok;
pub mod hadoop;
mod layout;
pub mod pattern;
mod text;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::buffer::{Buffer, OffsetBuffer};
use arrow::datatypes::{Field, Schema, SchemaRef};
use tieout_base::{Error, Input, Place, ReadOptions, Result};
use tieout_dataset::{Batch, Dataset, Records, Scan, ScanRequest, Size};

use self::text::Text;
use crate::arrays;
use crate::csv::{Body, Run, Split, Syntax};
use crate::encoding::undecodable;

/// Where a field stands in its line.
type Span = Range<u32>;

/// One line, without its end.
struct Line<'a> {
    text: &'a str,
    /// Where its separators stand, counted from `origin` before its start.
    separators: &'a [u32],
    origin: u32,
}

impl Line<'_> {
    /// Where each of the grammar's separators stands in the line.
    fn separators(&self) -> impl ExactSizeIterator<Item = u32> {
        self.separators.iter().map(|&offset| offset - self.origin)
    }
}

/// What a line turns out to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Fate {
    Row,
    /// A row of nothing but padding.
    Blank,
    Skipped,
}

/// The rules of one format.
trait Grammar: Send + Sync + 'static {
    /// What one thread keeps from line to line.
    type Scratch: Default;

    /// The byte that parts fields, which is found for many lines at once.
    fn separator(&self) -> Option<u8> {
        None
    }

    /// Sets each column's span, which is empty to begin with.
    fn split(&self, line: &Line, scratch: &mut Self::Scratch, spans: &mut [Span]) -> Result<Fate>;

    /// The value of a field that stands in its line as `raw`. One that is no part of that is written to `spare`.
    fn value<'a>(&self, column: usize, raw: &'a [u8], spare: &'a mut Vec<u8>) -> &'a [u8];

    /// A description that two grammars share only if they read any line alike.
    fn dialect(&self) -> String;
}

/// The syntax under which the splitter of delimited text finds lines, and any `separator` in them.
fn syntax(separator: Option<u8>, newline: u8) -> Syntax {
    Syntax { delimiter: separator.unwrap_or(newline), quote: None, newline, padded: false, backslash: false }
}

/// A file of lines.
struct LineFile<G> {
    body: Body,
    syntax: Syntax,
    grammar: G,
    /// About how long a line is.
    row_bytes: u64,
    schema: SchemaRef,
    input: Input,
    options: ReadOptions,
}

/// The wanted rows of a run of lines.
struct Rows {
    text: Buffer,
    records: Vec<Range<u32>>,
    /// The spans of each row's columns.
    spans: Vec<Span>,
}

impl<G: Grammar> LineFile<G> {
    fn new(text: Text, grammar: G, fields: Vec<Field>, options: &ReadOptions) -> Self {
        let (syntax, row_bytes) = (syntax(grammar.separator(), text.newline), text.row_bytes);
        let body = Body::new(text.source, text.bytes, text.line, syntax);
        let schema = Arc::new(Schema::new(fields));
        Self { body, syntax, grammar, row_bytes, schema, input: text.input, options: options.clone() }
    }

    /// Hands each line of `run` that is not an empty one to `take`, with its number.
    fn each_line(&self, (bytes, first): &Run, mut take: impl FnMut(u64, Line) -> Result<()>) -> Result<()> {
        let text = simdutf8::compat::from_utf8(bytes).map_err(|error| {
            let before = memchr::memchr_iter(self.syntax.newline, &bytes[..error.valid_up_to()]).count();
            undecodable("UTF-8", first + before as u64)
        })?;
        let split = Split::of(bytes, &self.syntax);
        for (index, number) in (0..split.lasts.len()).zip(*first..) {
            let (span, fields) = split.record(index, bytes);
            // In a file of one column, an empty line is a NULL.
            if !span.is_empty() || self.schema.fields().len() == 1 {
                let (separators, origin) = (&split.ends[fields.start..fields.end - 1], span.start as u32);
                take(number, Line { text: &text[span], separators, origin }).map_err(|error| error.at_line(number))?;
            }
        }
        Ok(())
    }

    fn batch(&self, runs: Vec<Run>, request: &ScanRequest) -> Result<Batch> {
        let (width, mut scratch) = (self.schema.fields().len(), G::Scratch::default());
        let (mut lines, mut blank, mut all) = (Vec::new(), Vec::new(), Vec::new());
        for run in runs {
            let expected = (run.0.len() / self.row_bytes as usize + 1).min(request.context.batch_rows);
            let (mut records, mut spans) = (Vec::with_capacity(expected), Vec::with_capacity(expected * width.min(64)));
            self.each_line(&run, |number, line| {
                if request.rows.is_some_and(|wanted| !wanted.contains(number)) {
                    return Ok(());
                }
                let first = spans.len();
                spans.resize(first + width, 0..0);
                match self.grammar.split(&line, &mut scratch, &mut spans[first..])? {
                    Fate::Skipped => spans.truncate(first),
                    fate => {
                        blank.extend((fate == Fate::Blank).then_some(number));
                        lines.push(number);
                        records.push(line.origin..line.origin + line.text.len() as u32);
                    }
                }
                Ok(())
            })?;
            all.push(Rows { text: run.0, records, spans });
        }
        let mut values = Vec::new();
        let columns = request.columns.iter().map(|&column| self.column(&all, column, lines.len(), &mut values));
        let mut batch = Batch::new(columns.collect::<Result<_>>()?, lines.into());
        batch.blank = blank;
        if let (true, Ok([rows])) = (request.records, <[Rows; 1]>::try_from(all)) {
            batch.records = Some(Records { bytes: rows.text, spans: rows.records });
        }
        Ok(batch)
    }

    /// One column of `count` rows. A NULL is an empty value, since undeclared text does not keep the two apart.
    fn column(&self, all: &[Rows], column: usize, count: usize, values: &mut Vec<u8>) -> Result<ArrayRef> {
        let (mut offsets, mut spare, nulls) = (Vec::with_capacity(count + 1), Vec::new(), &self.options.nulls);
        values.clear();
        offsets.push(0);
        for Rows { text, records, spans } in all {
            let (text, spans) = (text.as_slice(), spans.iter().skip(column).step_by(self.schema.fields().len()));
            offsets.extend(records.iter().zip(spans).map(|(record, span)| {
                let raw = &text[(record.start + span.start) as usize..(record.start + span.end) as usize];
                let value = self.grammar.value(column, raw, &mut spare);
                if !nulls.iter().any(|word| word.as_bytes() == value) {
                    values.extend_from_slice(value);
                }
                values.len() as i32
            }));
        }
        arrays::text(OffsetBuffer::new(offsets.into()), Buffer::from_vec(values.clone()), None)
            .ok_or_else(|| Error::internal("a field is not UTF-8"))
    }
}

impl<G: Grammar> Dataset for LineFile<G> {
    fn input(&self) -> Input {
        self.input.clone()
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        self.body.size(self.row_bytes, self.schema.fields().len())
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        Ok(self.body.scan(request, |runs, request| self.batch(runs, request)))
    }

    fn place(&self, position: u64) -> Place {
        Place::at(position)
    }

    fn end(&self) -> Result<Option<u64>> {
        self.body.end().map(Some)
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }

    fn seeks_cheaply(&self) -> bool {
        true
    }

    fn record_dialect(&self) -> Option<String> {
        // With words for NULL, a row of them equals a blank row, which bytes cannot show.
        self.options.nulls.is_empty().then(|| format!("{} {}", self.input.format, self.grammar.dialect()))
    }
}
