//! Hive's text tables, and the key, tab and value that a Hadoop job writes. Neither has a header or quotes.

use std::sync::Arc;

use tieout_base::words::counted;
use tieout_base::{Error, Format, ReadOptions, Result};
use tieout_dataset::{Context, Dataset};
use tieout_values::column::undeclared;

use super::text::Text;
use super::{Fate, Grammar, Line, LineFile, Span};
use crate::source::Source;
use crate::{MAX_COLUMNS, too_many_columns};

#[derive(Debug)]
struct Separated {
    separator: u8,
    /// Whether this is Hive's format. In Hadoop's, the last column takes the rest of the line.
    hive: bool,
    /// A backslash takes the meaning from the character after it, as under Hive's `ESCAPED BY`.
    escaped: bool,
}

/// Opens a file of [`Format::Hive`] or [`Format::Hadoop`].
pub fn open(source: Source, format: Format, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
    let hive = format == Format::Hive;
    let mut text = Text::open(source, if hive { "hive" } else { "hadoop" }, options, context)?;
    let separator = options.delimiter.unwrap_or(if hive { 1 } else { b'\t' });
    let grammar = Separated { separator, hive, escaped: options.backslash == Some(true) };
    let mut names = match &options.names {
        Some(names) => names.clone(),
        None if !hive && options.header != Some(true) => vec!["key".to_owned(), "value".to_owned()],
        None => {
            let fields = |(line, _): (String, u64)| {
                let separators = memchr::memchr_iter(separator, line.as_bytes());
                1 + separators.filter(|&at| !grammar.is_escaped(&line, at)).take(MAX_COLUMNS).count()
            };
            vec![String::new(); text.first_line()?.map_or(usize::from(!text.bytes.is_empty()), fields)]
        }
    };
    if names.len() > MAX_COLUMNS {
        return Err(too_many_columns().at_line(text.line));
    }
    text.take_header(&grammar, &mut names, options)?;
    let shown = if separator == b'\t' { "tab".to_owned() } else { separator.escape_ascii().to_string() };
    text.input.read.insert("delimiter".to_owned(), shown);
    text.input.read.extend(grammar.escaped.then(|| ("escape".to_owned(), "backslash".to_owned())));
    Ok(Arc::new(LineFile::new(text, grammar, names.into_iter().map(undeclared).collect(), options)))
}

impl Separated {
    #[inline]
    fn is_escaped(&self, line: &str, at: usize) -> bool {
        self.escaped && line.as_bytes()[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
    }
}

impl Grammar for Separated {
    type Scratch = ();

    fn separator(&self) -> Option<u8> {
        Some(self.separator)
    }

    #[inline]
    fn split(&self, line: &Line, _: &mut (), spans: &mut [Span]) -> Result<Fate> {
        let mut separators = line.separators().filter(|&at| !self.is_escaped(line.text, at as usize));
        let (columns, mut found, mut start) = (spans.len(), 1, 0);
        for (span, end) in spans[..columns.saturating_sub(1)].iter_mut().zip(&mut separators) {
            (*span, start, found) = (start..end, end + 1, found + 1);
        }
        let fields = found + if self.hive { separators.count() } else { 0 };
        // Hadoop leaves out the tab with the value.
        if fields == columns || (!self.hive && columns == 2) {
            spans[found - 1] = start..line.text.len() as u32;
            return Ok(Fate::Row);
        }
        if fields == 1 && line.text.trim_ascii().is_empty() {
            return Ok(Fate::Skipped);
        }
        let [found, expected] = [fields, columns].map(|fields| counted(fields as u64, "field"));
        Err(Error::new(format!("the row has {found} where there should be {expected}")).help(
            "a value may hold a line end or the separator; --read delimiter=X, names=LIST or escape=backslash may be needed",
        ))
    }

    #[inline]
    fn value<'a>(&self, _: usize, raw: &'a [u8], spare: &'a mut Vec<u8>) -> &'a [u8] {
        match raw {
            b"\\N" if self.hive => &[],
            _ if self.escaped && raw.contains(&b'\\') => unescape(raw, spare),
            _ => raw,
        }
    }

    fn dialect(&self) -> String {
        format!("{self:?}")
    }
}

fn unescape<'a>(raw: &[u8], value: &'a mut Vec<u8>) -> &'a [u8] {
    value.clear();
    let mut bytes = raw.iter().copied();
    while let Some(byte) = bytes.next() {
        value.push(match if byte == b'\\' { bytes.next() } else { None } {
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            escaped => escaped.unwrap_or(byte),
        });
    }
    value
}
