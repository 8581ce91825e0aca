//! The start of a file of lines: what is skipped, and the header.

use std::ops::Range;

use tieout_base::{Input, ReadOptions, Result, names};
use tieout_dataset::Context;

use super::{Fate, Grammar, Line};
use crate::csv::dialect::{body_end, note_skipped};
use crate::encoding::{as_utf8, undecodable};
use crate::source::Source;
use crate::{MAX_RECORD, record_too_long};

const SAMPLE: u64 = 32 << 10;

/// The lines of a file that are still to be read.
pub struct Text {
    /// The text as UTF-8.
    pub source: Source,
    pub bytes: Range<u64>,
    /// The number of the first of them.
    pub line: u64,
    pub newline: u8,
    /// About how long a line is; at least 1.
    pub row_bytes: u64,
    pub input: Input,
}

impl Text {
    /// The lines between those that `options` pass over.
    pub fn open(source: Source, format: &str, options: &ReadOptions, context: &Context) -> Result<Self> {
        let mut input = Input::new(source.name(), format);
        let (source, start) = as_utf8(source, options.encoding.as_deref(), &mut input, context)?;
        let head = source.read(start..source.len().min(start + SAMPLE))?;
        let only_returns = !head.contains(&b'\n') && head.split_last().is_some_and(|(_, rest)| rest.contains(&b'\r'));
        let newline = if only_returns { b'\r' } else { b'\n' };
        let row_bytes = (head.len() / memchr::memchr_iter(newline, &head).count().max(1)).max(1) as u64;
        let bytes = start..body_end(&source, start, newline, options.footer)?;
        note_skipped(0, options, &mut input);
        let mut text = Self { source, bytes, line: 1, newline, row_bytes, input };
        text.skip(options.skip.unwrap_or(0))?;
        Ok(text)
    }

    /// Passes over so many lines, or all.
    pub fn skip(&mut self, mut lines: u64) -> Result<()> {
        while lines > 0 && !self.bytes.is_empty() {
            let block = self.source.read(self.bytes.start..self.bytes.end.min(self.bytes.start + SAMPLE))?;
            let ends: Vec<usize> = memchr::memchr_iter(self.newline, &block).take(lines.min(SAMPLE) as usize).collect();
            (lines, self.line) = (lines - ends.len() as u64, self.line + ends.len() as u64);
            self.bytes.start += ends.last().filter(|_| lines == 0).map_or(block.len(), |end| end + 1) as u64;
        }
        Ok(())
    }

    /// The first line that is not empty, and how many lines there are up to its end.
    pub fn first_line(&self) -> Result<Option<(String, u64)>> {
        let mut size = SAMPLE;
        loop {
            let end = self.bytes.end.min(self.bytes.start + size);
            let head = self.source.read(self.bytes.start..end)?;
            let start = head.iter().position(|byte| !matches!(byte, b'\r' | b'\n')).unwrap_or(head.len());
            let before = memchr::memchr_iter(self.newline, &head[..start]).count() as u64;
            let length = memchr::memchr(self.newline, &head[start..]);
            if length.is_some() || end == self.bytes.end {
                let line = std::str::from_utf8(&head[start..length.map_or(head.len(), |length| start + length)]);
                let line = line.map_err(|_| undecodable("UTF-8", self.line + before))?.trim_end_matches('\r');
                return Ok((!line.is_empty()).then(|| (line.to_owned(), before + 1)));
            }
            if size > MAX_RECORD {
                return Err(record_too_long(self.line + before));
            }
            size = (size * 8).min(MAX_RECORD + SAMPLE);
        }
    }

    /// Passes over the header, if the options say that there is one or the first line is just `columns`. A column
    /// that has no name takes the header's, or one from its place.
    pub fn take_header<G: Grammar>(
        &mut self,
        grammar: &G,
        columns: &mut [String],
        options: &ReadOptions,
    ) -> Result<()> {
        if let Some((line, lines)) = self.first_line()?.filter(|_| options.header != Some(false)) {
            let cells = cells(grammar, &line, columns.len()).unwrap_or_default();
            let repeats =
                |(cell, name): (&String, &String)| !name.is_empty() && names::loose(cell) == names::loose(name);
            if options.header == Some(true) || (!cells.is_empty() && cells.iter().zip(&*columns).all(repeats)) {
                let unnamed = columns.iter_mut().zip(cells).filter(|(name, _)| name.is_empty());
                unnamed.for_each(|(name, cell)| *name = cell);
                self.input.notes.extend(options.header.is_none().then(|| "skipped a header line".to_owned()));
                self.skip(lines)?;
                self.skip_rule()?;
            }
        }
        for (name, place) in columns.iter_mut().zip(1..).filter(|(name, _)| name.is_empty()) {
            *name = format!("column{place}");
        }
        Ok(())
    }

    /// Passes over the dashes that database clients print under a header.
    fn skip_rule(&mut self) -> Result<()> {
        let is_rule = |line: &str| line.contains("---") && line.bytes().all(|byte| b"-+| ".contains(&byte));
        if let Some((_, lines)) = self.first_line()?.filter(|(line, _)| is_rule(line)) {
            self.input.notes.push("skipped a line of dashes".to_owned());
            self.skip(lines)?;
        }
        Ok(())
    }
}

/// The values in one line, if it is a row.
fn cells<G: Grammar>(grammar: &G, text: &str, columns: usize) -> Option<Vec<String>> {
    let separators = grammar.separator().into_iter().flat_map(|byte| memchr::memchr_iter(byte, text.as_bytes()));
    let separators: Vec<u32> = separators.map(|offset| offset as u32).collect();
    let (line, mut spans) = (Line { text, separators: &separators, origin: 0 }, vec![0..0; columns]);
    grammar.split(&line, &mut G::Scratch::default(), &mut spans).ok().filter(|&fate| fate == Fate::Row)?;
    let cell = |(column, span): (usize, Range<u32>)| {
        let raw = &text.as_bytes()[span.start as usize..span.end as usize];
        String::from_utf8_lossy(grammar.value(column, raw, &mut Vec::new())).into_owned()
    };
    Some(spans.into_iter().enumerate().map(cell).collect())
}
