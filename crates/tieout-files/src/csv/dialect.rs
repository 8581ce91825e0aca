//! What the start of a file shows about its separator, its titles and its header.

use std::cmp::Reverse;
use std::ops::Range;

use tieout_base::words::counted;
use tieout_base::{Error, Format, Input, ReadOptions, Result};
use tieout_values::spelling::Evidence;

use super::chunks::too_long;
use super::split::{Flaw, Split, Syntax};
use super::table::flawed;
use crate::encoding::undecodable;
use crate::source::Source;
use crate::{MAX_COLUMNS, MAX_RECORD, too_many_columns};

/// The separators to try. Of two that fit equally well, the earlier is the less likely to stand inside values.
const DELIMITERS: [u8; 5] = [b'\t', 1, b';', b'|', b','];
const SAMPLE_BYTES: u64 = 32 << 10;
const SAMPLE_RECORDS: usize = 200;
/// The sample grows until it has this many records, or the whole file.
const LEAST_RECORDS: usize = 8;

/// How a file is laid out.
pub struct Dialect {
    pub syntax: Syntax,
    pub names: Vec<String>,
    /// How many empty fields follow the last column of every row.
    pub trailing: usize,
    pub nulls: Vec<String>,
    /// The line on which the rows start.
    pub first_line: u64,
    /// About how long a row is.
    pub row_bytes: u64,
}

/// The dialect of the UTF-8 text in `source` from `start` on, and where its rows stand. `input` is told both.
pub fn find(
    source: &Source,
    start: u64,
    format: Format,
    options: &ReadOptions,
    input: &mut Input,
) -> Result<(Dialect, Range<u64>)> {
    let mut size = SAMPLE_BYTES;
    loop {
        let head = source.read(start..source.len().min(start + size))?;
        let whole = start + size >= source.len();
        let newline = newline_of(&head);
        let end =
            if whole || options.footer > 0 { body_end(source, start, newline, options.footer)? } else { u64::MAX };
        let head = &head[..head.len().min((end - start).try_into().unwrap_or(usize::MAX))];
        let whole = start + size >= end;
        let (skipped, declared) = preamble(head, newline, options);
        let sample = best_sample(&head[skipped..], whole, newline, declared, format, options);
        let enough = sample.records.len() >= LEAST_RECORDS || sample.split.flaw == Some(Flaw::AfterQuote);
        if whole || enough || (size > MAX_RECORD / 2 && !sample.records.is_empty()) {
            let line_at = |offset: usize| 1 + memchr::memchr_iter(newline, &head[..skipped + offset]).count() as u64;
            let (dialect, rows_start) = sample.into_dialect(options, line_at, input)?;
            let end = if end == u64::MAX { body_end(source, start, newline, 0)? } else { end };
            return Ok((dialect, end.min(start + (skipped + rows_start) as u64)..end));
        }
        if size > MAX_RECORD {
            return Err(too_long(1));
        }
        size *= 4;
    }
}

/// A carriage return if the first line that ends outside quotes ends with only that.
fn newline_of(head: &[u8]) -> u8 {
    let mut quoted = false;
    let first = head.iter().position(|&byte| {
        quoted ^= byte == b'"';
        !quoted && matches!(byte, b'\r' | b'\n')
    });
    match first.map(|first| (head[first], head[first..].iter().find(|&&byte| byte != b'\r'))) {
        Some((b'\r', Some(next))) if *next != b'\n' => b'\r',
        _ => b'\n',
    }
}

/// Where the rows end: before the last `footer` lines that are not blank, and before DOS's end-of-file mark.
pub fn body_end(source: &Source, start: u64, newline: u8, footer: u64) -> Result<u64> {
    let from = source.len().saturating_sub(footer.saturating_mul(1 << 16).min(MAX_RECORD) + 1).max(start);
    let tail = source.read(from..source.len())?;
    let mut rest = tail.strip_suffix(b"\x1a").unwrap_or(&tail);
    for _ in 0..footer {
        match memchr::memrchr(newline, rest.trim_ascii_end()) {
            Some(end) => rest = &rest[..=end],
            None => {
                return Err(Error::new(format!(
                    "the file has no header before a footer of {}",
                    counted(footer, "line")
                )));
            }
        }
    }
    Ok(from + rest.len() as u64)
}

/// How many bytes the `skip` option or a spreadsheet's `sep=;` line passes over, and the separator in such a line.
fn preamble(head: &[u8], newline: u8, options: &ReadOptions) -> (usize, Option<u8>) {
    let after = |lines: u64| match (lines as usize).checked_sub(1) {
        Some(last) => memchr::memchr_iter(newline, head).nth(last).map_or(head.len(), |end| end + 1),
        None => 0,
    };
    match (options.skip, head) {
        (Some(lines), _) => (after(lines), None),
        (None, [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..]) => (after(1), Some(*delimiter)),
        (None, _) => (0, None),
    }
}

fn best_sample<'a>(
    text: &'a [u8],
    whole: bool,
    newline: u8,
    declared: Option<u8>,
    format: Format,
    options: &ReadOptions,
) -> Sample<'a> {
    let read = |delimiter: u8| {
        let quote = options.quote.unwrap_or(Some(b'"'));
        let plain = Syntax { delimiter, quote, newline, padded: false, backslash: options.backslash == Some(true) };
        let sample = |syntax| Sample::new(text, whole, syntax, options);
        let escaped = |syntax: Syntax| {
            let doubled = sample(syntax);
            let may_escape = options.backslash.is_none() && doubled.split.flaw == Some(Flaw::AfterQuote);
            let escaped = may_escape.then(|| sample(Syntax { backslash: true, ..syntax }));
            escaped.filter(|escaped| escaped.split.flaw != Some(Flaw::AfterQuote)).unwrap_or(doubled)
        };
        let may_pad = delimiter != b' ' && memchr::memmem::find(text, &[delimiter, b' ']).is_some();
        may_pad
            .then(|| escaped(Syntax { padded: true, ..plain }))
            .filter(Sample::is_padded)
            .unwrap_or_else(|| escaped(plain))
    };
    let tabs = format == Format::Tsv;
    if let Some(delimiter) = options.delimiter.or(declared).or(options.format.filter(|_| tabs).map(|_| b'\t')) {
        return read(delimiter);
    }
    let tables = DELIMITERS
        .iter()
        .filter(|delimiter| memchr::memchr(**delimiter, text).is_some())
        .map(|&delimiter| read(delimiter));
    let rank = |sample: &Sample| Reverse((sample.agreement(), Reverse(sample.header), sample.width()));
    tables.filter(Sample::is_table).min_by_key(rank).unwrap_or_else(|| {
        let column = read(if tabs { b'\t' } else { b',' });
        let has_comma = |record: &Vec<String>| record.len() > 1;
        let decimal_commas = column.records.iter().filter(|record| has_comma(record)).all(|record| is_decimal(record));
        let syntax =
            if column.records.iter().any(has_comma) && decimal_commas { read(newline).syntax } else { column.syntax };
        Sample {
            header: column.records.iter().position(|record| filled(record) > 0).unwrap_or(0),
            ..Sample::new(text, whole, syntax, options)
        }
    })
}

pub fn filled(record: &[String]) -> usize {
    record.iter().filter(|cell| !cell.trim().is_empty()).count()
}

/// Whether a record is one number that was split at its commas.
fn is_decimal(record: &[String]) -> bool {
    Evidence::of(&record.join(",")).has(Evidence::COMMA | Evidence::MAYBE_COMMA)
}

/// The first records of a file under one syntax.
struct Sample<'a> {
    text: &'a [u8],
    syntax: Syntax,
    split: Split,
    records: Vec<Vec<String>>,
    /// The index of the header, or of the first row where there is none.
    header: usize,
}

impl<'a> Sample<'a> {
    fn new(text: &'a [u8], whole: bool, syntax: Syntax, options: &ReadOptions) -> Self {
        let split = Split::of(text, &syntax);
        // Unless the file ends here, its last record may be cut short.
        let complete = split.lasts.len().saturating_sub(usize::from(!whole && split.flaw.is_none()));
        let cell = |(at, raw)| String::from_utf8_lossy(&syntax.unquote(raw, at == 0)).into_owned();
        let record = |index| split.raw_fields(index, text).take(MAX_COLUMNS + 1).enumerate().map(cell).collect();
        let records: Vec<Vec<String>> = (0..complete.min(SAMPLE_RECORDS)).map(record).collect();
        let first = records.iter().position(|record| filled(record) > 0).unwrap_or(0);
        let header = match options {
            _ if !has_header(options) => 0,
            ReadOptions { skip: None, .. } => header_after_titles(&records).unwrap_or(first),
            _ => first,
        };
        Self { text, syntax, split, records, header }
    }

    /// The header and the rows after it, without blank lines.
    fn table(&self) -> impl Iterator<Item = &Vec<String>> + Clone {
        self.records[self.header..].iter().filter(|record| filled(record) > 0)
    }

    fn width(&self) -> usize {
        self.table().next().map_or(0, Vec::len)
    }

    /// How many rows in ten have the header's width, but for empty fields at their end.
    fn agreement(&self) -> usize {
        let width = self.width();
        let fits = |record: &&Vec<String>| record.len() >= width && filled(&record[width..]) == 0;
        let flawed = usize::from(self.split.flaw == Some(Flaw::AfterQuote));
        self.table().filter(fits).count() * 10 / (self.table().count() + flawed).max(1)
    }

    /// Whether this separator makes columns. Lines of one column must not pass for titles above a stray separator.
    fn is_table(&self) -> bool {
        let (titles, after) = self.records.split_at(self.header);
        let bare_titles = titles.iter().any(|title| filled(title) > 0)
            && titles.last().is_some_and(|last| last.len() == 1 && filled(last) > 0);
        let stray = || {
            self.table().count() < 2
                || self.agreement() <= 5
                || (self.syntax.delimiter == b',' && is_decimal(&after[0]))
        };
        self.width() > 1 && !(bare_titles && stray())
    }

    fn is_padded(&self) -> bool {
        let starts = |index| self.split.raw_fields(index, self.text).skip(1).filter_map(<[u8]>::first);
        // A reader that knows no padding takes a quote only right after the separator, so writers put it there.
        let is_usual = |index, byte: u8| {
            byte == b' '
                || (Some(byte) == self.syntax.quote && index > self.header && starts(self.header).next().is_some())
        };
        self.width() > 1
            && (self.header..self.records.len()).all(|index| starts(index).all(|&byte| is_usual(index, byte)))
    }

    /// The dialect, and the offset at which the rows start.
    fn into_dialect(
        self,
        options: &ReadOptions,
        line_at: impl Fn(usize) -> u64,
        input: &mut Input,
    ) -> Result<(Dialect, usize)> {
        let Some(first) = self.table().next() else {
            return Err(match self.split.flaw {
                Some(flaw) => flawed(flaw, line_at(self.split.offset_after(self.records.len()))),
                None => Error::new("the file is empty").help("even a table without rows needs its header line"),
            });
        };
        let headed = usize::from(has_header(options));
        let rows_start = self.split.offset_after(self.header + headed).min(self.text.len());
        if let Err(error) = std::str::from_utf8(&self.text[..rows_start]) {
            return Err(undecodable("UTF-8", line_at(error.valid_up_to())));
        }
        let unused = |column: &usize| self.table().all(|record| record.get(*column).is_none_or(String::is_empty));
        let width = first.len() - (1..first.len()).rev().take_while(|column| headed == 1 && unused(column)).count();
        let name = |column: usize| match &first[column] {
            name if headed == 1 && !name.trim().is_empty() => name.clone(),
            _ => format!("column{}", column + 1),
        };
        let names = options.names.clone().unwrap_or_else(|| (0..width).map(name).collect());
        if names.len() > MAX_COLUMNS {
            return Err(too_many_columns().at_line(line_at(0)));
        }
        let mut rows = self.table().skip(headed);
        let fields = rows.clone().next().map_or(names.len(), Vec::len).max(names.len());
        let all_trail = rows.all(|row| row.len() != fields || row[names.len()..].iter().all(String::is_empty));
        let mostly =
            self.table().skip(headed).filter(|row| row.len() == fields).count() * 2 > self.table().count() - headed;

        self.describe(options, input);
        let dialect = Dialect {
            syntax: self.syntax,
            trailing: if all_trail && mostly { fields - names.len() } else { 0 },
            names,
            nulls: options.nulls.clone(),
            first_line: line_at(rows_start),
            row_bytes: (self.split.offset_after(self.records.len()) / self.records.len()) as u64,
        };
        Ok((dialect, rows_start))
    }

    fn describe(&self, options: &ReadOptions, input: &mut Input) {
        let delimiter = match self.syntax.delimiter {
            b'\t' => "tab".to_owned(),
            byte if byte == self.syntax.newline => "none".to_owned(),
            byte => std::ascii::escape_default(byte).to_string(),
        };
        input.read.insert("delimiter".to_owned(), delimiter);
        if self.syntax.backslash {
            input.read.insert("escape".to_owned(), "backslash".to_owned());
        }
        note_skipped(
            self.records[..self.header].iter().filter(|record| filled(record) > 0).count() as u64,
            options,
            input,
        );
    }
}

/// Tells `input` which words are NULL, and which lines were passed over.
pub fn note_skipped(titles: u64, options: &ReadOptions, input: &mut Input) {
    crate::note_nulls(options, input);
    let skipped =
        [(titles, "title line"), (options.skip.unwrap_or(0), "opening line"), (options.footer, "footer line")];
    let skipped = skipped.iter().filter(|(lines, _)| *lines > 0);
    input.notes.extend(skipped.map(|(lines, what)| format!("skipped {}", counted(*lines, what))));
}

pub fn has_header(options: &ReadOptions) -> bool {
    options.header.unwrap_or(options.names.is_none())
}

/// A title has fewer filled cells than the header, and has just one or is followed by an empty line.
pub fn header_after_titles(records: &[Vec<String>]) -> Option<usize> {
    let before_gap = |index: usize| records.get(index + 1).is_some_and(|next| filled(next) == 0);
    // A pandas series has a header of two cells, the first of them empty.
    let several = |record: &[String]| {
        filled(record) > 1 || matches!(record, [index, name] if index.is_empty() && !name.is_empty())
    };
    let candidates = (0..records.len()).filter(|&index| several(&records[index]));
    // Where an empty line follows every row, only their cells tell rows from titles.
    let fullest = || candidates.clone().min_by_key(|&index| Reverse(filled(&records[index])));
    let table = candidates.clone().find(|&index| !before_gap(index)).or_else(fullest)?;
    let least = filled(&records[table]);
    (0..=table).find(|&index| filled(&records[index]) >= least && (index == table || records[index].len() > 1))
}
