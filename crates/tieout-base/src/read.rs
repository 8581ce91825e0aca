//! How to read a dataset, where its content does not say.

use std::str::FromStr;

use crate::names::choose;
use crate::{Error, Result, names};

/// A file format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Delimited text with any separator.
    Csv,
    /// Delimited text with tabs.
    Tsv,
    /// Text whose fields have fixed widths, which a layout gives.
    FixedWidth,
    /// Hive's text tables: fields apart by `\x01`, no header, no quotes, and `\N` for NULL.
    Hive,
    /// The output of a Hadoop job: a key, a tab and a value on each line.
    Hadoop,
    /// Lines of free text, which a pattern takes apart.
    Log,
    /// XML.
    Xml,
    /// Apache Parquet.
    Parquet,
    /// An Apache Avro container file.
    Avro,
    /// Apache ORC.
    Orc,
    /// An Apache Arrow IPC file or stream.
    Arrow,
    /// An Excel or OpenDocument workbook of any kind.
    Workbook,
    /// JSON: one record after another, as in JSON Lines, or records inside one document.
    Json,
}

impl Format {
    const NAMES: &[(&str, Format)] = &[
        ("csv", Format::Csv),
        ("tsv", Format::Tsv),
        ("fixed", Format::FixedWidth),
        ("fixed-width", Format::FixedWidth),
        ("hive", Format::Hive),
        ("hadoop", Format::Hadoop),
        ("log", Format::Log),
        ("xml", Format::Xml),
        ("parquet", Format::Parquet),
        ("avro", Format::Avro),
        ("orc", Format::Orc),
        ("arrow", Format::Arrow),
        ("xlsx", Format::Workbook),
        ("xlsb", Format::Workbook),
        ("xls", Format::Workbook),
        ("ods", Format::Workbook),
        ("json", Format::Json),
        ("jsonl", Format::Json),
    ];
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        choose("format", text, Self::NAMES)
    }
}

/// The choice that `text` names, or an error that offers the nearest.
/// What becomes of a line that a pattern does not match.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unmatched {
    /// It is an error.
    #[default]
    Error,
    /// It is left out, and counted in the report.
    Skip,
    /// It is a row, with the line in the column `_unmatched`.
    Keep,
}

/// Reading options. An ordinary file needs none of them.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The format, where neither the name nor the content tells it.
    pub format: Option<Format>,
    /// The separator between fields.
    pub delimiter: Option<u8>,
    /// The quote around fields; `Some(None)` where quotes are plain text.
    pub quote: Option<Option<u8>>,
    /// Whether a backslash escapes a quote inside a quoted field, as Spark writes it, in place of a second quote.
    pub backslash: Option<bool>,
    /// Whether the first line names the columns. By default it does, unless `names` is given.
    pub header: Option<bool>,
    /// The names of the columns.
    pub names: Option<Vec<String>>,
    /// Lines to pass over at the start. When given, no other line is taken for a title.
    pub skip: Option<u64>,
    /// Lines to pass over at the end.
    pub footer: u64,
    /// Words that mean NULL in every column.
    pub nulls: Vec<String>,
    /// The label of the text encoding, such as `windows-1252`.
    pub encoding: Option<String>,
    /// The decimal mark, `.` or `,`.
    pub decimal: Option<char>,
    /// The order of dates (`dmy`, `mdy`, `dd/mm/yyyy`), or a `strftime` pattern.
    pub date_format: Option<String>,
    /// The zone of timestamps that have none, as an IANA name or an offset. UTC by default.
    pub timezone: Option<String>,
    /// The fields of fixed-width text, as in `id:6,name:20`, or the path of a table that lists them.
    pub layout: Option<String>,
    /// Whether a layout counts bytes rather than characters.
    pub widths_in_bytes: Option<bool>,
    /// Whether a line of fixed-width text may end before its last field.
    pub pad_short_lines: bool,
    /// The regular expression or grok pattern that takes a line apart.
    pub pattern: Option<String>,
    /// What becomes of a line that `pattern` does not match.
    pub unmatched: Unmatched,
    /// The XML elements that are lists even where they never repeat.
    pub lists: Vec<String>,
    /// The path to the rows in an XML or JSON document.
    pub record: Option<String>,
    /// The sheet of a workbook, which `book.xlsx#Sheet1` also names.
    pub sheet: Option<String>,
    /// The version of a Delta table. The latest by default.
    pub version: Option<u64>,
}

type Setter = fn(&mut ReadOptions, &str) -> Result<()>;

impl ReadOptions {
    const SETTERS: &[(&str, Setter)] = &[
        ("format", |options, value| put(&mut options.format, value.parse()?)),
        ("delimiter", |options, value| put(&mut options.delimiter, one_byte("delimiter", value)?)),
        ("quote", |options, value| {
            let quote = if matches!(value, "" | "none") { None } else { Some(one_byte("quote", value)?) };
            put(&mut options.quote, quote)
        }),
        ("escape", |options, value| {
            let choices = [("\\", true), ("backslash", true), ("\"", false), ("quote", false)];
            put(&mut options.backslash, choose("escape", value, &choices)?)
        }),
        ("header", |options, value| {
            let choices = [("true", true), ("false", false), ("yes", true), ("no", false)];
            put(&mut options.header, choose("header setting", value, &choices)?)
        }),
        ("names", |options, value| put(&mut options.names, names::split_list(value)?)),
        ("skip", |options, value| put(&mut options.skip, lines("skip", value)?)),
        ("footer", |options, value| lines("footer", value).map(|lines| options.footer = lines)),
        ("nulls", |options, value| names::split_list(value).map(|words| options.nulls.extend(words))),
        ("encoding", |options, value| put(&mut options.encoding, value.to_owned())),
        ("decimal", |options, value| {
            let choices = [(".", '.'), (",", ','), ("point", '.'), ("comma", ',')];
            put(&mut options.decimal, choose("decimal mark", value, &choices)?)
        }),
        ("date-format", |options, value| put(&mut options.date_format, value.to_owned())),
        ("timezone", |options, value| put(&mut options.timezone, value.to_owned())),
        ("layout", |options, value| put(&mut options.layout, value.to_owned())),
        ("widths", |options, value| {
            let choices = [("bytes", true), ("characters", false)];
            put(&mut options.widths_in_bytes, choose("unit of widths", value, &choices)?)
        }),
        ("short-lines", |options, value| {
            let choices = [("pad", true), ("error", false)];
            choose("setting for short lines", value, &choices).map(|pad| options.pad_short_lines = pad)
        }),
        ("pattern", |options, value| put(&mut options.pattern, value.to_owned())),
        ("unmatched", |options, value| {
            let choices = [("error", Unmatched::Error), ("skip", Unmatched::Skip), ("keep", Unmatched::Keep)];
            choose("setting for unmatched lines", value, &choices).map(|choice| options.unmatched = choice)
        }),
        ("lists", |options, value| names::split_list(value).map(|names| options.lists.extend(names))),
        ("record", |options, value| put(&mut options.record, value.to_owned())),
        ("sheet", |options, value| put(&mut options.sheet, value.to_owned())),
        ("version", |options, value| {
            let number = value.parse().map_err(|_| Error::new(format!("`version` takes a number, not `{value}`")));
            put(&mut options.version, number?)
        }),
    ];

    /// Sets one option from its `NAME=VALUE` form.
    pub fn set(&mut self, assignment: &str) -> Result<()> {
        let (name, value) = assignment.split_once('=').ok_or_else(|| {
            Error::new(format!("the reading option `{assignment}` has no value")).help("write it as NAME=VALUE")
        })?;
        choose("reading option", &name.replace('_', "-"), Self::SETTERS)?(self, value)
    }
}

fn put<T>(option: &mut Option<T>, value: T) -> Result<()> {
    *option = Some(value);
    Ok(())
}

fn lines(option: &str, value: &str) -> Result<u64> {
    value.parse().map_err(|_| Error::new(format!("`{option}` takes a number of lines, not `{value}`")))
}

fn one_byte(option: &str, value: &str) -> Result<u8> {
    let byte = match (value, value.as_bytes()) {
        ("tab" | "\\t", _) => Some(b'\t'),
        ("space", _) => Some(b' '),
        (_, &[byte]) => Some(byte),
        _ => value.strip_prefix("\\x").and_then(|hex| u8::from_str_radix(hex, 16).ok()),
    };
    byte.filter(|byte| byte.is_ascii() && !b"\r\n".contains(byte)).ok_or_else(|| {
        Error::new(format!("`{option}` takes one ASCII character, not `{value}`"))
            .help("write the character itself, `tab`, `space`, or a code such as \\x01")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_set_by_name() {
        let mut options = ReadOptions::default();
        for assignment in ["delimiter=\\x01", "quote=none", "nulls=NA", "nulls=-,?", "date_format=%d=%m"] {
            options.set(assignment).unwrap();
        }
        assert_eq!((options.delimiter, options.quote), (Some(1), Some(None)));
        assert_eq!(options.nulls, ["NA", "-", "?"]);
        assert_eq!(options.date_format.as_deref(), Some("%d=%m"));
    }

    #[test]
    fn a_misspelt_option_offers_the_nearest() {
        let error = ReadOptions::default().set("delimeter=;").unwrap_err();
        assert_eq!(error.detail().help.as_deref(), Some("the closest name is `delimiter`"));
    }
}
