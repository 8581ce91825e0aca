//! Rows written as delimited text or JSON, compressed or not.

use std::collections::HashSet;
use std::fmt::Write as _;
use std::io::{self, Write};

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::{DataType, Field};
use flate2::write::GzEncoder;
use tieout_base::{Error, Result};
use tieout_values::column::Mark;
use tieout_values::{Value, text};

use super::output::Output;
use super::table::{as_text, written};

/// Where text goes.
pub enum Sink {
    Plain(Output),
    Gzip(Box<GzEncoder<Output>>),
    Zstd(zstd::Encoder<'static, Output>),
}

impl Sink {
    /// A sink for a file whose name ends in this `extension`.
    pub fn new(output: Output, extension: &str) -> io::Result<Self> {
        Ok(match extension {
            "gz" => Sink::Gzip(Box::new(GzEncoder::new(output, flate2::Compression::new(3)))),
            "zst" => {
                let mut encoder = zstd::Encoder::new(output, 0)?;
                encoder.include_checksum(true)?;
                Sink::Zstd(encoder)
            }
            _ => Sink::Plain(output),
        })
    }
}

/// How rows are spelled.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Delimited(char),
    JsonLines,
    /// One JSON document, with a record on each line.
    JsonArray,
}

const OPTIONAL: &str = "tieout.optional";

/// `field`, marked so that JSON leaves it out where it is NULL.
pub fn optional(mut field: Field) -> Field {
    field.metadata_mut().insert(OPTIONAL.to_owned(), String::new());
    field
}

fn is_optional(field: &Field) -> bool {
    field.metadata().contains_key(OPTIONAL)
}

/// Takes the optional fields that are NULL out of a nested value.
fn prune(value: &mut Value, field: &Field) {
    match (value, field.data_type()) {
        (Value::List(items), DataType::List(element)) => items.iter_mut().for_each(|item| prune(item, element)),
        (Value::Record(entries), DataType::Struct(members)) => entries.retain_mut(|(name, value)| {
            let Some(member) = members.iter().find(|member| *name == Value::text(member.name())) else { return true };
            prune(value, member);
            *value != Value::Null || !is_optional(member)
        }),
        _ => {}
    }
}

impl Syntax {
    /// Appends rows. In a JSON array, each follows a comma.
    pub fn spell(self, columns: &[ArrayRef], fields: &[Field], out: &mut String) {
        let rows = columns.first().map_or(0, |column| column.len());
        if let Syntax::Delimited(delimiter) = self {
            let texts: Vec<_> = columns.iter().zip(fields).map(|(array, field)| as_text(array, field)).collect();
            for row in 0..rows {
                let cells = texts.iter().map(|texts| if texts.is_null(row) { "" } else { texts.value(row) });
                record(cells, delimiter, out);
            }
            return;
        }
        let key = |field: &Field| {
            let mut key = String::new();
            quote(field.name(), &mut key);
            (key + ":", Mark::Json.is_on(field), is_optional(field))
        };
        let (keys, lines): (Vec<_>, _) = (fields.iter().map(key).collect(), self == Syntax::JsonLines);
        for row in 0..rows {
            out.push_str(if lines { "{" } else { ",\n{" });
            let start = out.len();
            for ((array, field), (key, is_document, is_optional)) in columns.iter().zip(fields).zip(&keys) {
                let mut value = written(array, row, field);
                if *is_optional && value == Value::Null {
                    continue;
                }
                out.extend([if out.len() > start { "," } else { "" }, key]);
                prune(&mut value, field);
                match value {
                    Value::Text(text) if *is_document => match text::json(&text) {
                        Some(document) => json(&document, out),
                        None => quote(&text, out),
                    },
                    value => json(&value, out),
                }
            }
            out.push_str(if lines { "}\n" } else { "}" });
        }
    }
}

/// A text file that is being written.
pub struct TextWriter {
    sink: Sink,
    pub syntax: Syntax,
    /// What is still to go to the sink.
    text: String,
    has_rows: bool,
}

impl TextWriter {
    pub fn new(sink: Sink, syntax: Syntax, fields: &[Field]) -> Result<Self> {
        let (mut text, mut seen) = (String::new(), HashSet::new());
        let mut names = fields.iter().map(|field| field.name().as_str());
        if let Syntax::Delimited(delimiter) = syntax {
            record(names, delimiter, &mut text);
        } else if let Some(name) = names.find(|&name| !seen.insert(name)) {
            return Err(Error::new(format!("two columns are named `{name}`, which JSON cannot keep apart"))
                .help("rename one, or write .parquet or .csv"));
        } else if syntax == Syntax::JsonArray {
            text.push('[');
        }
        Ok(Self { sink, syntax, text, has_rows: false })
    }

    pub fn write(&mut self, columns: &[ArrayRef], fields: &[Field]) -> io::Result<()> {
        let mut rows = String::new();
        self.syntax.spell(columns, fields, &mut rows);
        self.put(&rows)
    }

    /// Adds rows that have been spelled.
    pub fn put(&mut self, rows: &str) -> io::Result<()> {
        let is_first = !rows.is_empty() && !std::mem::replace(&mut self.has_rows, true);
        self.flush(&rows[usize::from(is_first && self.syntax == Syntax::JsonArray)..])
    }

    /// Writes what is still to go, and then `more`.
    fn flush(&mut self, more: &str) -> io::Result<()> {
        let sink: &mut dyn Write = match &mut self.sink {
            Sink::Plain(output) => output,
            Sink::Gzip(encoder) => encoder,
            Sink::Zstd(encoder) => encoder,
        };
        [&std::mem::take(&mut self.text), more].iter().try_for_each(|text| sink.write_all(text.as_bytes()))
    }

    pub fn finish(mut self) -> io::Result<Output> {
        self.flush(if self.syntax == Syntax::JsonArray { "\n]\n" } else { "" })?;
        match self.sink {
            Sink::Plain(output) => Ok(output),
            Sink::Gzip(encoder) => encoder.finish(),
            Sink::Zstd(encoder) => encoder.finish(),
        }
    }
}

/// Appends a line. Whatever a reader that must guess the dialect could take for a part of it is put in quotes.
fn record<'a>(cells: impl ExactSizeIterator<Item = &'a str>, delimiter: char, out: &mut String) {
    let alone = cells.len() == 1;
    for (index, cell) in cells.enumerate() {
        if index > 0 {
            out.push(delimiter);
        }
        let is_special = |byte: u8| matches!(byte, b',' | b'\t' | b';' | b'|' | b'"' | b'\r' | b'\n' | 1 | 0x1a);
        if cell.bytes().any(is_special) || cell.starts_with([' ', '\u{feff}']) || (alone && cell.is_empty()) {
            out.extend(["\"", &cell.replace('"', "\"\""), "\""]);
        } else {
            out.push_str(cell);
        }
    }
    out.push('\n');
}

fn quote(text: &str, out: &mut String) {
    if text.bytes().any(|byte| matches!(byte, ..b' ' | b'"' | b'\\')) {
        _ = write!(out, "{}", serde_json::Value::from(text));
    } else {
        out.extend(["\"", text, "\""]);
    }
}

/// Appends a value as JSON. What JSON lacks, such as a date or NaN, is a string.
fn json(value: &Value, out: &mut String) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Text(text) => quote(text, out),
        Value::Float(float) if float.value().is_finite() => _ = write!(out, "{value}"),
        Value::Bool(_) | Value::Number(_) | Value::List(_) | Value::Record(_) => _ = write!(out, "{value}"),
        _ => quote(&value.to_string(), out),
    }
}
