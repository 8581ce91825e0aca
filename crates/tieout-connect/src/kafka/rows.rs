//! Messages as rows. They are copied to a temporary file, each on a line of its own, for the readers of files.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use serde_json::value::RawValue;
use tieout_base::location::shown;
use tieout_base::words::counted;
use tieout_base::{Error, Format, Input, Place, ReadOptions, Result};
use tieout_dataset::storage::Scratch;
use tieout_dataset::{Context, Dataset, Scan, ScanRequest, Size, in_order};
use tieout_files::Source;

use super::Topic;
use crate::gathered::{About, Gatherer};

const BUFFER: usize = 1 << 20;

/// The rows of the topic at `location`, one for each message that has content.
pub fn read(location: &str, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
    let mut topic = Topic::open(location)?;
    let stretches = topic.stretches().to_vec();
    context.progress().begin("copying", stretches.iter().map(|own| (own.offsets.end - own.offsets.start) as u64).sum());
    let (scratch, mut buffer, mut lines) = (Scratch::new()?, Vec::new(), Lines::default());
    let (mut format, mut tombstones) = (options.format, 0);
    for stretch in &stretches {
        topic.read(stretch, context, |message| {
            let Some(content) = message.value else {
                tombstones += 1;
                return Ok(());
            };
            let format = *format.get_or_insert_with(|| format_of(content));
            let at = (stretch.partition, message.offset);
            lines.add(at, append(content, format, &mut buffer).map_err(|error| about_message(at, &error))?);
            if buffer.len() >= BUFFER {
                scratch.append(&std::mem::take(&mut buffer))?;
            }
            Ok(())
        })?;
    }
    scratch.append(&buffer)?;

    let mut options = options.clone();
    options.format = format;
    if options.format != Some(Format::Json) {
        options.header.get_or_insert(false);
        options.skip.get_or_insert(0);
    }
    let rows = match lines.lines {
        0 => no_rows(location, &options, context),
        _ => tieout_files::open_source(Source::of(&shown(location), scratch.into_file())?, &options, context),
    };
    let rows = rows.and_then(|rows| lines.check(&*rows, &options, context).map(|()| rows));
    let rows = rows.map_err(|error| match error.detail().line.and_then(|line| lines.message_on(line)) {
        Some(at) => about_message(at, &error),
        None => error,
    })?;

    let mut input = rows.input();
    let format = std::mem::replace(&mut input.format, "kafka".to_owned());
    let offsets = |end: fn(&std::ops::Range<i64>) -> i64| {
        stretches.iter().map(|own| format!("{}:{}", own.partition, end(&own.offsets))).collect::<Vec<_>>().join(",")
    };
    let read = [("messages", format), ("from", offsets(|own| own.start)), ("to", offsets(|own| own.end))];
    input.read.extend(read.map(|(option, value)| (option.to_owned(), value)));
    input.notes.extend((tombstones > 0).then(|| format!("skipped {}", counted(tombstones, "tombstone"))));
    Ok(Arc::new(TopicRows { rows, lines, input }))
}

/// A stretch without messages, which has only the columns that the user named.
fn no_rows(location: &str, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
    let mut gatherer = Gatherer::new(context);
    options.names.iter().flatten().try_for_each(|name| gatherer.add_column(name).map(drop))?;
    let about = About { input: Input::new(shown(location), "none"), options: options.clone(), key: None };
    gatherer.finish(about, |_, field| field)
}

fn format_of(first: &[u8]) -> Format {
    if matches!(first.trim_ascii_start(), [b'{', ..]) { Format::Json } else { Format::Csv }
}

/// Appends one message and a line end, and says how many lines that makes.
fn append(content: &[u8], format: Format, buffer: &mut Vec<u8>) -> Result<u64> {
    let start = buffer.len();
    match format {
        _ if content.first() == Some(&0) => {
            return Err(
                Error::new("it is binary, as Avro and Protobuf are").help("tieout reads JSON and delimited text")
            );
        }
        Format::Json => {
            // Each is checked by itself, or two broken ones could make a whole one.
            let document = serde_json::from_slice::<&RawValue>(content);
            let document = document.map_err(|error| Error::new(format!("it is not JSON: {error}")))?.get();
            if !document.starts_with('{') {
                return Err(Error::new("it is not a JSON object").help("each message must hold one record"));
            }
            // In sound JSON, a line end is only ever white space.
            buffer.extend(document.bytes().map(|byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte }));
        }
        Format::Csv | Format::Tsv => {
            let line = content.strip_suffix(b"\n");
            buffer.extend(line.map_or(content, |line| line.strip_suffix(b"\r").unwrap_or(line)));
        }
        _ => return Err(Error::new("it cannot be read in that format").help("say --read format=json, csv or tsv")),
    }
    buffer.push(b'\n');
    Ok(buffer[start..].iter().filter(|&&byte| byte == b'\n').count() as u64)
}

/// A partition and an offset.
type At = (i32, i64);

fn about_message((partition, offset): At, error: &Error) -> Error {
    let detail = error.detail();
    let error = Error::new(format!("the message at offset {offset} of partition {partition}: {}", detail.message));
    detail.help.iter().fold(error, Error::help)
}

/// Which message stands on which line.
#[derive(Default)]
struct Lines {
    runs: Vec<Run>,
    lines: u64,
}

/// Messages that follow each other in a partition, all but the last of them one line long.
struct Run {
    line: u64,
    first: At,
    messages: u64,
}

impl Lines {
    fn add(&mut self, at: At, lines: u64) {
        let line = self.lines + 1;
        match self.runs.last_mut() {
            Some(run) if run.line + run.messages == line && (run.first.0, run.first.1 + run.messages as i64) == at => {
                run.messages += 1;
            }
            _ => self.runs.push(Run { line, first: at, messages: 1 }),
        }
        self.lines += lines;
    }

    /// The message that `line` is part of.
    fn message_on(&self, line: u64) -> Option<At> {
        let run = &self.runs[self.runs.partition_point(|run| run.line <= line).checked_sub(1)?];
        Some((run.first.0, run.first.1 + (line - run.line).min(run.messages - 1) as i64))
    }

    /// An error unless each message is one row. An open quote would join two, and an empty one would be passed over.
    fn check(&self, rows: &dyn Dataset, options: &ReadOptions, context: &Context) -> Result<()> {
        if options.format == Some(Format::Json) {
            return Ok(());
        }
        let starts = self.runs.iter().flat_map(|run| run.line..run.line + run.messages);
        let mut starts = starts.skip(usize::from(options.header == Some(true)));
        let not_one_row = |line| {
            Error::new("it is not one row").at_line(line).help("a line end inside a value must stand between quotes")
        };
        in_order(rows, ScanRequest::new([], context), |batch| {
            for line in batch.positions.iter().map(|position| rows.place(position).line) {
                match starts.next() {
                    Some(start) if start == line => {}
                    start => return Err(not_one_row(start.unwrap_or(line).min(line))),
                }
            }
            Ok(true)
        })?;
        starts.next().map_or(Ok(()), |start| Err(not_one_row(start)))
    }
}

struct TopicRows {
    rows: Arc<dyn Dataset>,
    lines: Lines,
    input: Input,
}

impl Dataset for TopicRows {
    fn input(&self) -> Input {
        self.input.clone()
    }

    fn schema(&self) -> &SchemaRef {
        self.rows.schema()
    }

    fn size(&self) -> Size {
        self.rows.size()
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        self.rows.scan(request)
    }

    fn place(&self, position: u64) -> Place {
        let mut place = self.rows.place(position);
        if let Some((partition, offset)) = self.lines.message_on(place.line) {
            (place.file, place.line) = (Some(format!("partition {partition}")), offset as u64);
        }
        place
    }

    fn options(&self) -> &ReadOptions {
        self.rows.options()
    }

    fn is_repeatable(&self) -> bool {
        self.rows.is_repeatable()
    }

    fn seeks_cheaply(&self) -> bool {
        self.rows.seeks_cheaply()
    }
}
