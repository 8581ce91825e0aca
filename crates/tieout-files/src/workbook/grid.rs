//! The cells of a sheet, without the empty ones.

use std::collections::HashMap;
use std::ops::Range;

use calamine::DataRef;
use tieout_base::{Error, Result};
use tieout_values::{Float, Number, Value, Width};

use super::dates::{self, Moment};
use crate::MAX_COLUMNS;
use crate::binary::damaged;

/// Shared text longer than this is kept once, however many cells show it.
const LONG_TEXT: usize = 64;

/// What a cell holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Cell {
    Number(f64),
    Bool(bool),
    /// With its index among the texts.
    Text(usize),
    /// Such as `#N/A`, which is among the texts.
    Error(usize),
    Moment(Moment),
    /// The empty text with which a formula leaves its cell blank.
    Blank,
    /// A formula whose result the file does not hold.
    Uncalculated,
}

/// A sheet's cells. Rows and columns count from 0.
#[derive(Default)]
pub struct Grid {
    /// The cells of each column, with their rows.
    pub columns: Vec<Vec<(u32, Cell)>>,
    /// Whether dates count from 1904.
    from_1904: bool,
    texts: String,
    ends: Vec<usize>,
    /// The indices of long shared texts, by their address.
    shared: HashMap<usize, usize>,
}

/// A cell's address, such as `B7`.
pub fn address(row: u32, column: usize) -> String {
    let rests = std::iter::successors(Some(column), |rest| (rest / 26).checked_sub(1));
    let letters: Vec<char> = rests.map(|rest| char::from(b'A' + (rest % 26) as u8)).collect();
    format!("{}{}", letters.iter().rev().collect::<String>(), u64::from(row) + 1)
}

impl Grid {
    pub fn new(from_1904: bool) -> Self {
        Self { from_1904, ..Self::default() }
    }

    fn keep(&mut self, text: &str) -> usize {
        self.texts.push_str(text);
        self.ends.push(self.texts.len());
        self.ends.len() - 1
    }

    /// The cell for a value, unless it is empty. Text that is not `SharedString` may be a formula's result.
    pub fn cell(&mut self, value: &DataRef) -> Option<Cell> {
        Some(match value {
            DataRef::Empty => return None,
            &DataRef::Int(number) => Cell::Number(number as f64),
            &DataRef::Float(number) => Cell::Number(number),
            &DataRef::Bool(value) => Cell::Bool(value),
            DataRef::String(text) if text.is_empty() => Cell::Blank,
            DataRef::String(text) => Cell::Text(self.keep(text)),
            DataRef::SharedString(text) if text.len() > LONG_TEXT => {
                let index = self.shared.get(&text.as_ptr().addr()).copied().unwrap_or_else(|| self.keep(text));
                self.shared.insert(text.as_ptr().addr(), index);
                Cell::Text(index)
            }
            DataRef::SharedString(text) => Cell::Text(self.keep(text)),
            DataRef::Error(error) => Cell::Error(self.keep(&error.to_string())),
            DataRef::DateTime(serial) => dates::of_serial(serial.as_f64(), serial.is_duration(), self.from_1904)
                .map_or(Cell::Number(serial.as_f64()), Cell::Moment),
            DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                dates::of_text(text).map_or_else(|| Cell::Text(self.keep(text)), Cell::Moment)
            }
        })
    }

    pub fn put(&mut self, (row, column): (u32, u32), cell: Cell) -> Result<()> {
        let column = column as usize;
        if column >= MAX_COLUMNS || row >= 1 << 30 {
            return Err(damaged("a cell lies outside its sheet"));
        } else if column >= self.columns.len() {
            self.columns.resize_with(column + 1, Vec::new);
        }
        let cells = &mut self.columns[column];
        if cells.len() == cells.capacity() {
            // Each move fills fresh memory, which is dear, while room that stays unused costs nothing.
            cells.reserve_exact((7 * cells.len()).clamp(4, 1 << 20));
        }
        cells.push((row, cell));
        Ok(())
    }

    /// Puts each column's cells in order, which a file need not.
    pub fn sorted(mut self) -> Result<Self> {
        for (column, cells) in self.columns.iter_mut().enumerate() {
            cells.sort_by_key(|cell| cell.0);
            if let Some(pair) = cells.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                return Err(damaged(format!("the cell {} is there twice", address(pair[0].0, column))));
            }
        }
        Ok(self)
    }

    /// The cells of one column in some rows.
    pub fn cells(&self, column: usize, rows: Range<u32>) -> &[(u32, Cell)] {
        let cells = self.columns.get(column).map_or(&[][..], Vec::as_slice);
        let [start, end] = [rows.start, rows.end].map(|row| cells.partition_point(|cell| cell.0 < row));
        &cells[start..end.max(start)]
    }

    /// Whether a cell shows anything.
    pub fn is_filled(&self, cell: Cell) -> bool {
        match cell {
            Cell::Text(index) => !self.text(index).is_empty(),
            cell => cell != Cell::Blank,
        }
    }

    pub fn text(&self, index: usize) -> &str {
        &self.texts[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }

    /// A cell's value. Every number is a float in the file, but one that is whole is given as an integer.
    #[inline]
    pub fn value(&self, cell: Cell) -> Value<'_> {
        match cell {
            Cell::Number(number) if is_whole(number) => Value::Number(Number::new((number as i64).into(), 0)),
            Cell::Number(number) => Value::Float(Float::new(number, Width::Double)),
            Cell::Bool(value) => Value::Bool(value),
            Cell::Text(index) | Cell::Error(index) => Value::text(self.text(index)),
            Cell::Moment(moment) => moment.value(),
            Cell::Blank | Cell::Uncalculated => Value::Null,
        }
    }
}

/// Whether a float is an integer, and small enough to be told from the next.
pub fn is_whole(number: f64) -> bool {
    number.abs() <= (1u64 << 53) as f64 && number as i64 as f64 == number
}

pub fn uncalculated(row: u32, column: usize) -> Error {
    Error::new(format!("the formula in {} has never been calculated", address(row, column)))
        .at_line(u64::from(row) + 1)
        .help("open the workbook in Excel or LibreOffice, recalculate it and save it; or leave the column out")
}

#[cfg(test)]
mod tests {
    #[test]
    fn cells_have_the_addresses_that_spreadsheets_show() {
        assert_eq!(
            [0, 25, 26, 701, 16_383].map(|column| super::address(6, column)),
            ["A7", "Z7", "AA7", "ZZ7", "XFD7"]
        );
    }
}
