//! A run of records, checked for shape and turned into columns.

use arrow::array::ArrayRef;
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use tieout_base::words::counted;
use tieout_base::{Error, Result};
use tieout_dataset::{Batch, Records, ScanRequest};

use super::dialect::Dialect;
use super::split::{Flaw, Split, Syntax};
use crate::arrays;
use crate::encoding::undecodable;

/// Short fields are copied as one block of this size, and the next field overwrites the excess.
const BLOCK: usize = 48;

/// Sound records, with the places of their fields.
pub struct Table {
    text: Buffer,
    /// The offset just past each field.
    ends: Vec<u32>,
    rows: Vec<Row>,
    /// The lines of the rows that are only separators.
    blank: Vec<u64>,
}

#[derive(Clone, Copy)]
struct Row {
    line: u64,
    start: u32,
    end: u32,
    /// The index in `ends` of its first field.
    fields: u32,
}

pub fn flawed(flaw: Flaw, line: u64) -> Error {
    let error = match flaw {
        Flaw::Unclosed => Error::new("a quote is never closed")
            .help("the file may be cut off; if its quotes are plain text, say --read quote=none"),
        Flaw::AfterQuote => Error::new("a quoted field goes on after its closing quote, or its quote is never closed")
            .help(
                "if quotes are plain text, say --read quote=none; if a backslash escapes them, --read escape=backslash",
            ),
    };
    error.at_line(line)
}

fn ragged(found: usize, dialect: &Dialect, line: u64) -> Error {
    let expected =
        dialect.names.len() + if found > dialect.names.len() + dialect.trailing { 0 } else { dialect.trailing };
    let help = if found < expected {
        "the row may be cut off, or broken by an unquoted line end; --read footer=N passes over closing lines"
    } else {
        "a value that holds the separator must be in quotes; --read delimiter=X or skip=N corrects a wrong guess"
    };
    let [found, expected] = [found, expected].map(|fields| counted(fields as u64, "field"));
    Error::new(format!("the row has {found} where there should be {expected}")).at_line(line).help(help)
}

impl Table {
    /// Checks the records in `text`, the first of which is on `first_line`.
    pub fn new(text: Buffer, first_line: u64, dialect: &Dialect) -> Result<Self> {
        let syntax = &dialect.syntax;
        let line_at = |offset: usize| first_line + memchr::memchr_iter(syntax.newline, &text[..offset]).count() as u64;
        if let Err(error) = simdutf8::compat::from_utf8(&text) {
            return Err(undecodable("UTF-8", line_at(error.valid_up_to())));
        }
        let mut split = Split::of(&text, syntax);
        let (columns, width) = (dialect.names.len(), dialect.names.len() + dialect.trailing);
        let (mut rows, mut blank, mut line) = (Vec::with_capacity(split.lasts.len()), Vec::new(), first_line);
        for index in 0..split.lasts.len() {
            let (bytes, fields) = split.record(index, &text);
            let mut row = Row { line, start: bytes.start as u32, end: bytes.end as u32, fields: fields.start as u32 };
            line += 1;
            if split.multiline {
                line += memchr::memchr_iter(syntax.newline, &text[bytes.clone()]).count() as u64;
            }
            // The longest blank row has a separator, a space and two quotes for each field.
            let usual = fields.len() == width && bytes.len() > 4 * width && dialect.trailing == 0;
            if !usual {
                let filled = |(at, raw)| syntax.is_filled(raw, at == 0);
                let empty_from = |column| !split.raw_fields(index, &text).enumerate().skip(column).any(filled);
                if fields.len() == 1 && width > 1 && text[bytes].trim_ascii().is_empty() {
                    continue;
                } else if fields.len() > 1 && empty_from(0) {
                    blank.push(row.line);
                    if fields.len() < columns {
                        row.fields = split.ends.len() as u32;
                        split.ends.resize(split.ends.len() + columns, row.start);
                    }
                } else if fields.len() != width || (dialect.trailing > 0 && !empty_from(columns)) {
                    return Err(ragged(fields.len() + usize::from(fields.len() == width), dialect, row.line));
                }
            }
            rows.push(row);
        }
        match split.flaw {
            Some(flaw) => Err(flawed(flaw, line)),
            None => Ok(Self { text, ends: split.ends, rows, blank }),
        }
    }

    /// Appends one column's values to `values`, from the first of `offsets` on, and fills in the other offsets.
    fn copy_column(&self, column: usize, syntax: &Syntax, values: &mut Vec<u8>, offsets: &mut [i32]) {
        let (text, ends, mut length) = (self.text.as_slice(), &self.ends[..], offsets[0] as usize);
        // A field that starts with this byte is not its own value.
        let (special, longest) = (syntax.quote.unwrap_or(0xff), if syntax.padded { 0 } else { BLOCK });
        for (row, offset) in self.rows.iter().zip(&mut offsets[1..]) {
            let index = row.fields as usize + column;
            let end = ends[index].min(row.end) as usize;
            let start = if column == 0 { row.start as usize } else { (ends[index - 1] as usize + 1).min(end) };
            if values.len() < length + (end - start) + BLOCK {
                values.resize(2 * length + (end - start) + 4096, 0);
            }
            match text[start..].first_chunk::<BLOCK>() {
                Some(block) if end - start <= longest && block[0] != special => {
                    values[length..length + BLOCK].copy_from_slice(block);
                    length += end - start;
                }
                _ => syntax.pieces(&text[start..end], column == 0, |piece| {
                    values[length..length + piece.len()].copy_from_slice(piece);
                    length += piece.len();
                }),
            }
            *offset = length as i32;
        }
    }
}

/// One batch of the wanted rows of `tables`.
pub fn batch(mut tables: Vec<Table>, dialect: &Dialect, request: &ScanRequest) -> Result<Batch> {
    if let Some(wanted) = request.rows {
        for table in &mut tables {
            table.rows.retain(|row| wanted.contains(row.line));
            table.blank.retain(|&line| wanted.contains(line));
        }
    }
    let lines: Vec<u64> = tables.iter().flat_map(|table| &table.rows).map(|row| row.line).collect();
    let mut scratch = Vec::new();
    let columns = request.columns.iter().map(|&index| column(&tables, index, lines.len(), dialect, &mut scratch));
    let mut batch = Batch::new(columns.collect::<Result<_>>()?, lines.into());
    batch.blank = tables.iter().flat_map(|table| &table.blank).copied().collect();
    if let (true, [table]) = (request.records, &tables[..]) {
        batch.records = Some(Records {
            bytes: table.text.clone(),
            spans: table.rows.iter().map(|row| row.start..row.end).collect(),
        });
    }
    Ok(batch)
}

fn column(tables: &[Table], column: usize, rows: usize, dialect: &Dialect, scratch: &mut Vec<u8>) -> Result<ArrayRef> {
    let (mut offsets, mut done) = (vec![0; rows + 1], 0);
    for table in tables {
        table.copy_column(column, &dialect.syntax, scratch, &mut offsets[done..=done + table.rows.len()]);
        done += table.rows.len();
    }
    let values = scratch[..offsets[rows] as usize].to_vec();
    let is_value =
        |span: &[i32]| !dialect.nulls.iter().any(|word| word.as_bytes() == &values[span[0] as usize..span[1] as usize]);
    let nulls = (!dialect.nulls.is_empty()).then(|| offsets.windows(2).map(is_value).collect::<NullBuffer>());
    arrays::text(OffsetBuffer::new(offsets.into()), Buffer::from_vec(values), nulls)
        .ok_or_else(|| Error::internal("a field is not UTF-8"))
}
