//! What a first reading learns of the records: their columns, and where they stand.

use std::ops::Range;

use tieout_values::found::{Found, Members};

use super::cursor::{Cursor, Flaw, MAX_DEPTH, Parsed, Start};
use super::keys::Keys;
use super::mould::Mould;
use crate::MAX_COLUMNS;

/// Records with nothing between them but commas and white space.
#[derive(Debug, Clone)]
pub struct Stretch {
    pub bytes: Range<u64>,
    /// The lines on which they start.
    pub lines: Range<u64>,
    /// Their numbers, from 1.
    pub rows: Range<u64>,
    /// Only commas and white space lie between it and the one before.
    pub follows: bool,
}

impl Stretch {
    /// It and all that follow it up to `last`, as one.
    pub fn through(&self, last: &Stretch) -> Stretch {
        let [bytes, lines, rows] = [(&self.bytes, &last.bytes), (&self.lines, &last.lines), (&self.rows, &last.rows)]
            .map(|(first, last)| first.start..last.end);
        Stretch { bytes, lines, rows, follows: self.follows }
    }
}

/// The records so far.
#[derive(Default)]
pub struct Survey {
    pub columns: Members,
    pub stretches: Vec<Stretch>,
    /// Two records start on one line.
    pub crowded: bool,
    /// A record takes several lines.
    pub spread: bool,
    keys: Keys,
    mould: Mould,
    /// How many records in a row have not fitted the mould.
    misfits: u64,
    /// The columns of the record that is being read.
    order: Vec<usize>,
    /// For each column, the last attempt at a record that had it.
    had: Vec<u64>,
    attempts: u64,
    /// The fields of the nested objects that are open.
    open: Vec<usize>,
}

impl Survey {
    /// Takes in the values of the record that the cursor is at.
    #[inline(always)]
    pub fn record(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        if let Some((length, lines)) = self.mould.fit(&cursor.text.as_bytes()[cursor.at..]) {
            (cursor.at, cursor.lines, self.misfits) = (cursor.at + length, cursor.lines + lines, 0);
            return Ok(());
        }
        self.any_record(cursor)?;
        self.misfits += 1;
        if self.misfits.is_power_of_two() {
            self.mould = Mould::new(self.keys.leads(&self.order).unwrap_or_default(), &mut self.columns);
        }
        Ok(())
    }

    #[inline(never)]
    fn any_record(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        if cursor.peek()? != b'{' {
            return Err(cursor.skip(0).err().unwrap_or(Flaw::NotAnObject));
        }
        self.attempts += 1;
        self.open.clear();
        self.order.clear();
        let mut last = None;
        loop {
            let number = |name: &str| {
                let column = self.columns.index(name);
                self.had.resize(self.columns.count(), 0);
                if column < MAX_COLUMNS { Ok(column) } else { Err(Flaw::Wide) }
            };
            last = self.keys.next(cursor, last, number)?;
            let Some(column) = last else { return Ok(()) };
            if std::mem::replace(&mut self.had[column], self.attempts) == self.attempts {
                return Err(Flaw::RepeatedKey);
            }
            self.order.push(column);
            add(cursor, self.columns.at(column), 0, &mut self.open)?;
        }
    }

    /// Notes where a record stood. It joins the last stretch if it `follows` that, up to `spacing` bytes.
    #[inline(always)]
    pub fn place(&mut self, bytes: Range<u64>, lines: Range<u64>, follows: bool, spacing: u64) {
        let (line, row) = (lines.start, self.rows() + 1);
        self.spread |= !lines.is_empty();
        if let Some(last) = self.stretches.last_mut() {
            self.crowded |= line < last.lines.end;
            if follows && bytes.end - last.bytes.start <= spacing {
                (last.bytes.end, last.lines.end, last.rows.end) = (bytes.end, line + 1, row + 1);
                return;
            }
        }
        self.stretches.push(Stretch { bytes, lines: line..line + 1, rows: row..row + 1, follows });
    }

    pub fn rows(&self) -> u64 {
        self.stretches.last().map_or(0, |last| last.rows.end - 1)
    }

    /// Takes in the survey of what follows, whose lines were counted from the one after `lines`.
    pub fn append(&mut self, later: Survey, lines: u64) {
        let rows = self.rows();
        let moved = |range: Range<u64>, by: u64| range.start + by..range.end + by;
        self.columns.merge(later.columns);
        self.stretches.extend(later.stretches.into_iter().map(|stretch| Stretch {
            lines: moved(stretch.lines, lines),
            rows: moved(stretch.rows, rows),
            ..stretch
        }));
    }
}

#[inline(always)]
fn add(cursor: &mut Cursor, found: &mut Found, depth: usize, open: &mut Vec<usize>) -> Parsed<()> {
    match cursor.start()? {
        Start::Text => cursor.text()?.iter().for_each(|_| found.add_text()),
        Start::Number => {
            let numeral = cursor.numeral()?;
            match numeral.digits {
                Some((whole @ ..19, places @ ..60)) => found.add_decimal(whole, places),
                _ => found.add(&cursor.number(&numeral)?),
            }
        }
        Start::Word => found.add(&cursor.word()?),
        _ if depth >= MAX_DEPTH => return Err(Flaw::Deep),
        Start::List => add_list(cursor, found.element(), depth + 1, open)?,
        Start::Object => add_object(cursor, found, depth + 1, open)?,
    }
    Ok(())
}

#[inline(never)]
fn add_list(cursor: &mut Cursor, element: &mut Found, depth: usize, open: &mut Vec<usize>) -> Parsed<()> {
    let mut first = true;
    while cursor.item(std::mem::take(&mut first))? {
        add(cursor, element, depth, open)?;
    }
    Ok(())
}

#[inline(never)]
fn add_object(cursor: &mut Cursor, found: &mut Found, depth: usize, open: &mut Vec<usize>) -> Parsed<()> {
    let (outer, mut first) = (open.len(), true);
    found.add(&tieout_values::Value::Record(Vec::new()));
    while let Some(name) = cursor.key(std::mem::take(&mut first))? {
        match found.member(&name) {
            Some((index, member)) => {
                open.push(index);
                add(cursor, member, depth, open)?;
            }
            None => drop(cursor.value(depth)?),
        }
    }
    open[outer..].sort_unstable();
    if open[outer..].windows(2).any(|pair| pair[0] == pair[1]) {
        found.keep_whole();
    }
    open.truncate(outer);
    Ok(())
}
