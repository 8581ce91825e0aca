//! Which format a file has, and the reader for it.

use std::sync::Arc;

use tieout_base::{Format, ReadOptions, Result};
use tieout_dataset::{Context, Dataset};

use crate::compression::{self, Codec};
use crate::source::Source;
use crate::{avro, csv, foreign, ipc, json, lines, orc, parquet, workbook, xml};

/// So many of a file's first bytes tell its format.
const HEAD: u64 = 4096;

/// Reads `source` in the format that `options` name, or else its content or its name.
pub fn open(source: Source, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
    let name = Name::of(source.name());
    let (source, codecs) = compression::unpack(source, name.codec, context)?;
    let dataset: Arc<dyn Dataset> = match format_of(&source, &name, options)? {
        Format::Parquet => Arc::new(parquet::ParquetFile::open(source, options)?),
        Format::Avro => Arc::new(avro::AvroFile::open(source, options)?),
        Format::Orc => Arc::new(crate::binary::guarded(|| orc::OrcFile::open(source, options))?),
        Format::Arrow => Arc::new(ipc::IpcFile::open(source, options)?),
        Format::Workbook => Arc::new(workbook::Sheet::open(&source, options, context)?),
        Format::Json => Arc::new(json::JsonFile::open(source, options, context)?),
        Format::Xml => Arc::new(xml::XmlFile::open(source, options, context)?),
        Format::FixedWidth => lines::fixed::open(source, options, context)?,
        Format::Log => lines::pattern::open(source, options, context)?,
        format @ (Format::Hive | Format::Hadoop) => lines::hadoop::open(source, format, options, context)?,
        format => Arc::new(csv::CsvFile::open(source, format, options, context)?),
    };
    Ok(compression::described(dataset, codecs))
}

/// What `source` holds, if it is compressed.
pub fn unpacked(source: Source, context: &Context) -> Result<Source> {
    let codec = Name::of(source.name()).codec;
    Ok(compression::unpack(source, codec, context)?.0)
}

/// Whether a file's name says that it holds rows, as `orders.csv.gz` does.
pub fn is_named_as_table(name: &str) -> bool {
    named_format(&Name::of(name)).is_some()
}

fn format_of(source: &Source, name: &Name, options: &ReadOptions) -> Result<Format> {
    let head = source.read(0..source.len().min(HEAD))?;
    let orc = orc::is_orc(&head, source)?.then_some(Format::Orc);
    let format = options.format.or(orc).or_else(|| binary_format(&head)).or_else(|| named_format(name));
    match format {
        Some(format) if !is_text(format) => Ok(format),
        _ => {
            foreign::refuse(&head, &name.extension, options)?;
            let implied = implied_format(options).filter(|_| format.is_none());
            let found = || text_format(&head, format).or_else(|| job_format(&head, name, options));
            Ok(options.format.or(implied).or_else(found).unwrap_or(Format::Csv))
        }
    }
}

fn is_text(format: Format) -> bool {
    use Format::*;
    matches!(format, Csv | Tsv | Json | Xml | FixedWidth | Hive | Hadoop | Log)
}

/// The format that an option is for. A name outranks this, since `--read` reaches the other side too.
fn implied_format(options: &ReadOptions) -> Option<Format> {
    options.layout.as_ref().map(|_| Format::FixedWidth).or(options.pattern.as_ref().map(|_| Format::Log))
}

/// The format whose mark a file starts with. No text may start so, since this outranks the name.
fn binary_format(head: &[u8]) -> Option<Format> {
    match head {
        // A page header or a footer follows the magic, and starts with a byte that no text has there.
        [b'P', b'A', b'R', b'1', 0x15, ..] => Some(Format::Parquet),
        [b'P', b'A', b'R', b'E', _, _, _, 0, ..] => Some(Format::Parquet),
        [b'O', b'b', b'j', 1, ..] => Some(Format::Avro),
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [b'F', b'E', b'A', b'1', 0, ..] => Some(Format::Arrow),
        [0xff, 0xff, 0xff, 0xff, ..] => Some(Format::Arrow),
        _ if workbook::is_workbook(head) => Some(Format::Workbook),
        _ => None,
    }
}

fn named_format(name: &Name) -> Option<Format> {
    Some(match name.extension.as_str() {
        "parquet" | "parq" | "pq" => Format::Parquet,
        "avro" => Format::Avro,
        "orc" => Format::Orc,
        "arrow" | "arrows" | "feather" | "ipc" => Format::Arrow,
        // Not `xls`, a name that many programs give to delimited text.
        "xlsx" | "xlsm" | "xlsb" | "ods" => Format::Workbook,
        "csv" => Format::Csv,
        "tsv" | "tab" => Format::Tsv,
        "json" | "jsonl" | "ndjson" | "jsonlines" | "geojson" => Format::Json,
        "xml" => Format::Xml,
        "fwf" => Format::FixedWidth,
        _ => return None,
    })
}

/// The format of text that starts with `head`. What can only be a document is one, whatever it is `named`.
fn text_format(head: &[u8], named: Option<Format>) -> Option<Format> {
    let text = encoding_rs::UTF_8.decode(head).0;
    let marks: Vec<u8> = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).take(5).collect();
    match (&marks[..], named) {
        ([b'{', b'"', ..] | [b'[', b'{', b'"', ..], _) => Some(Format::Json),
        (b"<?xml", _) => Some(Format::Xml),
        (_, Some(named)) => Some(named),
        // A log's line or a header may start with a bracket too, as in `[id],[name]` and `<DATE>,<OPEN>`.
        ([b'{', b'}', ..] | [b'[', b'{' | b'[', ..] | [b'[', b']'], None) => Some(Format::Json),
        ([b'<', ..], None) if ["</", "/>", "<!", "xmlns"].iter().any(|mark| text.contains(mark)) => Some(Format::Xml),
        _ => None,
    }
}

/// The format of what a program has written without a header, which as delimited text would lose its first row.
fn job_format(head: &[u8], name: &Name, options: &ReadOptions) -> Option<Format> {
    let numbered = |rest: &str, digits: usize| rest.bytes().take_while(u8::is_ascii_digit).count() >= digits;
    let by_task =
        ["part-r-", "part-m-"].iter().any(|start| name.stem.strip_prefix(start).is_some_and(|it| numbered(it, 5)));
    let by_hive = name.stem.split_once('_').is_some_and(|(task, attempt)| numbered(task, 6) && numbered(attempt, 1));
    match name.extension.as_str() {
        _ if options.header == Some(true) || options.delimiter.is_some() || options.quote.is_some() => None,
        "log" => Some(Format::Log),
        "" if (by_hive || name.stem.starts_with("part-")) && head.contains(&1) => Some(Format::Hive),
        "" if by_task && (head.is_empty() || head.contains(&b'\t')) => Some(Format::Hadoop),
        "" if by_hive && head.is_empty() => Some(Format::Hive),
        _ => None,
    }
}

/// What a file's name says, in lower case.
struct Name {
    /// The name up to its first point.
    stem: String,
    /// The extension before those of compression.
    extension: String,
    codec: Option<Codec>,
}

impl Name {
    fn of(location: &str) -> Self {
        let path = if location.contains("://") { location.split('?').next().unwrap_or_default() } else { location };
        let file = path.rsplit(['/', std::path::MAIN_SEPARATOR]).next().unwrap_or_default().to_lowercase();
        let mut extensions = file.split('.').skip(1).collect::<Vec<_>>().into_iter().rev().peekable();
        let codec = extensions.peek().and_then(|last| Codec::of_extension(last));
        let extension = extensions.find(|extension| Codec::of_extension(extension).is_none()).unwrap_or_default();
        Self { stem: file.split('.').next().unwrap_or_default().to_owned(), extension: extension.to_owned(), codec }
    }
}
