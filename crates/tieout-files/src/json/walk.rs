//! The first reading of a file, which finds its records and checks every byte.

use std::ops::Range;
use std::sync::Mutex;

use tieout_base::{Error, ReadOptions, Result};
use tieout_dataset::Context;
use tieout_dataset::storage::lock;

use super::cursor::{Cursor, Flaw, MAX_DEPTH, Parsed};
use super::survey::Survey;
use crate::MAX_COLUMNS;
use crate::MAX_RECORD;
use crate::encoding::undecodable;
use crate::source::Source;

/// Surveys the records in `body`. Also gives whether each has a line to itself, as in JSON Lines.
pub fn survey(source: &Source, body: Range<u64>, options: &ReadOptions, context: &Context) -> Result<(Survey, bool)> {
    // Whatever is wrong with the file as JSON Lines is found again, and named, when it is read as any JSON.
    if options.record.is_none()
        && let Ok(survey) = survey_lines(source, &body, options, context)
    {
        return Ok((survey, true));
    }
    let path = options.record.as_deref().unwrap_or_default().split(['.', '/']).map(|name| name.trim_end_matches("[]"));
    let path: Vec<&str> = path.filter(|name| !matches!(*name, "" | "$")).collect();
    let mut walker = Walker::new(source, body.clone(), &body, options, context);
    let mut found = path.is_empty();
    while walker.has_more()? {
        found |= walker.descend(&path, 0)?;
    }
    if !found {
        return Err(Error::new(format!("the document has no `{}`", path.join(".")))
            .help("`record` is the path from the top of the document to its rows, such as data.items"));
    }
    Ok((walker.survey, false))
}

/// Surveys slices of whole lines in parallel. Any slice that is not one record to a line makes it an error.
fn survey_lines(source: &Source, body: &Range<u64>, options: &ReadOptions, context: &Context) -> Result<Survey> {
    let size = ((body.end - body.start) / 256).max(8 * super::block_size(context));
    let slices = (body.end - body.start).div_ceil(size) as usize;
    let line_start = |slice: usize| {
        let mut at = body.end.min(body.start + slice as u64 * size);
        let limit = body.end.min(at + MAX_RECORD);
        while slice > 0 && at < limit {
            let bytes = source.read(at..limit.min(at + 4096))?;
            match memchr::memchr(b'\n', &bytes) {
                Some(end) => return Ok(at + end as u64 + 1),
                None => at += bytes.len() as u64,
            }
        }
        Ok(at)
    };
    let one_to_a_line = |range: Range<u64>, most: u64| {
        let mut walker = Walker::new(source, range, body, options, context);
        while walker.survey.rows() < most && walker.has_more()? {
            walker.record()?;
            if walker.survey.spread || walker.survey.crowded {
                return Err(Error::new("the records do not each have a line"));
            }
        }
        Ok((walker.survey, walker.line - 1))
    };
    if source.read(body.start..body.end.min(body.start + 256))?.trim_ascii_start().starts_with(b"[") {
        return Err(Error::new("the records are in a list"));
    }
    // A file without line ends is known by its second record, before any slice seeks one.
    one_to_a_line(body.clone(), 2)?;
    let surveys: Vec<Mutex<(Survey, u64)>> = (0..slices).map(|_| Mutex::default()).collect();
    let read = |(): &mut (), slice: usize| {
        *lock(&surveys[slice]) = one_to_a_line(line_start(slice)?..line_start(slice + 1)?, u64::MAX)?;
        Ok(())
    };
    context.each(slices, || (), read)?;
    let (mut whole, mut lines) = (Survey::default(), 0);
    for survey in &surveys {
        let (survey, more) = std::mem::take(&mut *lock(survey));
        whole.append(survey, lines);
        lines += more;
    }
    if whole.columns.count() > MAX_COLUMNS { Err(flawed(Flaw::Wide)) } else { Ok(whole) }
}

/// Steps through text of any length, with a window on it that holds at least one step.
struct Walker<'a> {
    source: &'a Source,
    context: &'a Context,
    nulls: &'a [String],
    /// What has not been read into the window.
    left: Range<u64>,
    window: String,
    at: usize,
    line: u64,
    survey: Survey,
    /// Only commas and white space have come since the last record.
    follows: bool,
    spacing: u64,
}

impl<'a> Walker<'a> {
    fn new(
        source: &'a Source,
        left: Range<u64>,
        body: &Range<u64>,
        options: &'a ReadOptions,
        context: &'a Context,
    ) -> Self {
        let spacing = ((body.end - body.start) >> 16).max(super::block_size(context).min(4096));
        let (nulls, window, survey) = (&options.nulls[..], String::new(), Survey::default());
        Self { source, context, nulls, left, window, at: 0, line: 1, survey, follows: false, spacing }
    }

    fn offset(&self) -> u64 {
        self.left.start - (self.window.len() - self.at) as u64
    }

    /// Moves the window to start at the present place, and makes it reach further. Gives whether it could.
    #[inline(never)]
    fn widen(&mut self) -> Result<bool> {
        self.context.check()?;
        let (start, kept) = (self.offset(), (self.window.len() - self.at) as u64);
        if self.left.is_empty() {
            return Ok(false);
        }
        if kept > MAX_RECORD {
            return Err(crate::record_too_long(self.line)
                .help("if the rows lie inside it, give the path to them, as in --read record=data.items"));
        }
        let wanted = (kept * 4).min(MAX_RECORD + 8).max(super::block_size(self.context));
        let end = self.left.end.min(start + wanted);
        let bytes = self.source.read(start..end)?;
        self.window = crate::arrays::string(bytes, end < self.left.end)
            .map_err(|valid| undecodable("UTF-8", self.line + memchr::memchr_iter(b'\n', &valid).count() as u64))?;
        (self.at, self.left.start) = (0, start + self.window.len() as u64);
        Ok(true)
    }

    /// Takes one step, which is tried again with a wider window if it runs off this one.
    #[inline(always)]
    fn step<T>(&mut self, step: impl Fn(&mut Cursor, &mut Survey) -> Parsed<T>) -> Result<T> {
        loop {
            let mut cursor = Cursor { at: self.at, ..Cursor::new(&self.window, self.nulls) };
            let result = step(&mut cursor, &mut self.survey).map_err(|flaw| cursor.cause_of(flaw));
            let (at, lines) = (cursor.at, cursor.lines);
            match result {
                Ok(value) => {
                    (self.at, self.line) = (at, self.line + lines);
                    return Ok(value);
                }
                Err(Flaw::Unfinished) if self.widen()? => {}
                Err(flaw) => {
                    // Where records have had a line each, a flaw shows on the next line but lies in this one.
                    let by_line = flaw == Flaw::Unfinished || (self.follows && !self.survey.spread);
                    return Err(flawed(flaw).at_line(self.line + if by_line { 0 } else { lines }));
                }
            }
        }
    }

    /// Steps over white space, and gives whether anything follows it.
    #[inline(always)]
    fn has_more(&mut self) -> Result<bool> {
        while !self.step(|cursor, _| Ok(cursor.peek().is_ok()))? {
            if !self.widen()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Surveys the record that starts here.
    #[inline(always)]
    fn record(&mut self) -> Result<()> {
        let (start, line) = (self.offset(), self.line);
        self.step(
            #[inline(always)]
            |cursor, survey| survey.record(cursor),
        )?;
        self.survey.place(start..self.offset(), line..self.line, self.follows, self.spacing);
        self.follows = true;
        Ok(())
    }

    /// Surveys the records that `path` leads to from the next value. Gives whether it leads anywhere.
    fn descend(&mut self, path: &[&str], depth: usize) -> Result<bool> {
        let (mut found, mut first) = (path.is_empty(), true);
        match (self.step(|cursor, _| cursor.peek())?, path) {
            _ if depth > MAX_DEPTH => return Err(flawed(Flaw::Deep).at_line(self.line)),
            (b'[', _) => {
                self.follows = false;
                while self.step(|cursor, _| cursor.item(first))? {
                    first = false;
                    match path {
                        [] => self.step(|cursor, _| cursor.peek()).and_then(|_| self.record())?,
                        _ => found |= self.descend(path, depth + 1)?,
                    }
                }
                self.follows = false;
            }
            (b'{', [name, rest @ ..]) => {
                while let Some(wanted) = self.step(|cursor, _| Ok(cursor.key(first)?.map(|key| key == *name)))? {
                    (first, self.follows) = (false, false);
                    match wanted {
                        true => found |= self.descend(rest, depth + 1)?,
                        false => self.step(|cursor, _| cursor.skip(0))?,
                    }
                }
            }
            (b'n', []) if depth > 0 => self.step(|cursor, _| cursor.skip(0))?,
            (_, []) => self.record()?,
            _ => self.step(|cursor, _| cursor.skip(0))?,
        }
        Ok(found)
    }
}

pub fn flawed(flaw: Flaw) -> Error {
    const MEND: &str = "mend the file; if it is not meant to be JSON, name its format with --read format=NAME";
    let (message, help) = match flaw {
        Flaw::Expected(what) => (format!("the JSON is not valid: {what} is missing"), MEND),
        Flaw::Foreign(what) => (format!("the JSON is not valid: it may not have {what}"), MEND),
        Flaw::Unfinished => {
            ("the JSON ends in the middle of a value".to_owned(), "the file may be cut off; copy or export it again")
        }
        Flaw::Escape => ("a JSON string has an escape that is not valid".to_owned(), MEND),
        Flaw::Number => ("a JSON number is malformed, or has an exponent past 9999".to_owned(), MEND),
        Flaw::Deep => (format!("values are nested more than {MAX_DEPTH} deep"), "flatten them"),
        Flaw::NotAnObject => (
            "a record is not a JSON object".to_owned(),
            "each row must be an object; --read record=PATH says where the rows are in a document",
        ),
        Flaw::RepeatedKey => {
            ("a record has the same key twice".to_owned(), "readers disagree on which counts; drop one")
        }
        Flaw::Wide => (
            format!("the records have more than {MAX_COLUMNS} different keys"),
            "if the keys are data, put them inside an object, which is then compared as a document",
        ),
    };
    Error::new(message).help(help)
}
