//! Where the table stands in a sheet.

use std::ops::Range;

use tieout_base::words::counted;
use tieout_base::{Error, Input, ReadOptions, Result};

use super::grid::{Cell, Grid, address, uncalculated};
use crate::csv::dialect::{filled, has_header, header_after_titles, note_skipped};

/// Titles are looked for in so many rows.
const SAMPLE_ROWS: u32 = 200;
/// A table may have more cells than this only if one in a hundred is filled.
const MAX_SPARSE_CELLS: u64 = 100_000_000;

/// A sheet's table.
pub struct Layout {
    pub rows: Range<u32>,
    /// The column of the first name.
    pub first_column: usize,
    /// The name of each column, if it has one.
    pub names: Vec<Option<String>>,
    /// For each row of the sheet, whether any of its cells is filled.
    pub filled: Vec<bool>,
}

impl Layout {
    /// Finds the table, and tells `input` what was passed over.
    pub fn find(grid: &Grid, options: &ReadOptions, input: &mut Input) -> Result<Self> {
        let height = grid.columns.iter().filter_map(|cells| cells.last()).map(|cell| cell.0 + 1).max().unwrap_or(0);
        let mut filled = vec![false; height as usize];
        grid.columns.iter().flatten().for_each(|&(row, cell)| filled[row as usize] |= grid.is_filled(cell));
        let start = options.skip.unwrap_or(0).min(height.into()) as u32;
        let mut rows = (start..height).filter(|&row| filled[row as usize]);
        let first = rows.clone().next().ok_or_else(|| {
            let after = if start > 0 { " after the rows that are skipped" } else { "" };
            Error::new(format!("the sheet is empty{after}")).help("even a table without rows needs its header")
        })?;
        let end = match options.footer {
            0 => height,
            footer => {
                1 + rows.nth_back(footer as usize).ok_or_else(|| {
                    Error::new(format!("the sheet has no header before a footer of {}", counted(footer, "row")))
                })?
            }
        };
        let headed = has_header(options);
        let header = if headed && options.skip.is_none() { after_titles(grid, first..end) } else { first };
        note_skipped((first..header).filter(|&row| filled[row as usize]).count() as u64, options, input);

        let is_used = |&column: &usize| grid.cells(column, header..end).iter().any(|cell| grid.is_filled(cell.1));
        let used: Vec<usize> = (0..grid.columns.len()).filter(is_used).collect();
        let (left, right) = (used.first().copied().unwrap_or(0), used.last().map_or(0, |last| last + 1));
        // Without a header, an empty first column may be one of NULLs.
        let first_column = match &options.names {
            Some(names) if !headed && names.len() >= right => 0,
            None if !headed => 0,
            _ => left,
        };
        let name = |column| match grid.cells(column, header..header + u32::from(headed)) {
            [(_, Cell::Uncalculated)] => Err(uncalculated(header, column)),
            cells => Ok(cells.first().map(|cell| shown(grid, cell.1)).filter(|name| !name.trim().is_empty())),
        };
        let names: Vec<Option<String>> = match &options.names {
            Some(names) if first_column + names.len() < right => {
                let row = grid.cells(right - 1, header..end).first().map_or(header, |cell| cell.0);
                let cell = address(row, right - 1);
                return Err(Error::new(format!(
                    "the cell {cell} lies past the {} given",
                    counted(names.len() as u64, "name")
                ))
                .at_line(u64::from(row) + 1)
                .help("name every column"));
            }
            Some(names) => names.iter().cloned().map(Some).collect(),
            None => (first_column..right).map(name).collect::<Result<_>>()?,
        };

        let cells = grid.columns.iter().map(|cells| cells.len() as u64).sum::<u64>();
        if u64::from(end - header) * names.len() as u64 > MAX_SPARSE_CELLS.max(100 * cells) {
            return Err(Error::new(format!(
                "the sheet reaches to {}, and is nearly all empty",
                address(end - 1, right - 1)
            ))
            .help("delete the stray cells far below or to the right of the table"));
        }
        Ok(Self { rows: header + u32::from(headed)..end, first_column, names, filled })
    }
}

fn shown(grid: &Grid, cell: Cell) -> String {
    match cell {
        Cell::Blank => String::new(),
        cell => grid.value(cell).to_string(),
    }
}

/// The row of the header, by the rule for delimited text.
fn after_titles(grid: &Grid, rows: Range<u32>) -> u32 {
    let sample = rows.start..rows.end.min(rows.start + SAMPLE_ROWS);
    let width = (0..grid.columns.len()).rfind(|&column| !grid.cells(column, sample.clone()).is_empty());
    let mut records = vec![vec![String::new(); width.map_or(0, |last| last + 1)]; sample.len()];
    let cells = |column| grid.cells(column, sample.clone()).iter().map(move |&(row, cell)| (row, column, cell));
    for (row, column, cell) in (0..grid.columns.len()).flat_map(cells) {
        records[(row - sample.start) as usize][column] = shown(grid, cell);
    }
    let header = header_after_titles(&records).unwrap_or(0);
    // The rows of one column must not pass for titles above a remark in the next.
    let (titles, table) = records.split_at(header);
    let bare = titles.iter().filter(|title| filled(title) > 0).count() > 1 && filled(&titles[header - 1]) > 0;
    let widths = table.iter().skip(1).map(|row| filled(row)).filter(|&cells| cells > 0);
    let stray = 2 * widths.clone().filter(|&cells| cells > 1).count() <= widths.count();
    sample.start + if bare && stray { 0 } else { header as u32 }
}
