//! Tables in a fixed width.

use super::page::{BOLD, FAINT, Page};
use crate::show::{Phrase, Room, Span, line_width};
use crate::view::{Kind, Table};

const INDENT: usize = 2;
const GUTTER: usize = 2;

/// The least of a changed value that is worth showing to keep an example on its row's line.
const LEAST_CHANGE: usize = 14;

/// The header and the first rows of a table, as text.
struct Grid {
    lines: Vec<Vec<Vec<Span>>>,
    widths: Vec<usize>,
}

impl Grid {
    /// Cells wider than `widest` do not widen their column.
    fn new(table: &Table, rows: usize, room: Room, widest: usize) -> Self {
        let header = table.columns.iter().map(|column| column.header.spans(room)).collect();
        let body = table.rows.iter().take(rows).map(|row| row.iter().map(|cell| cell.spans(room)).collect());
        let lines: Vec<Vec<_>> = [header].into_iter().chain(body).collect();
        let width_of = |at: usize| lines.iter().map(|line| line_width(&line[at])).filter(|&cell| cell <= widest).max();
        let widths = (0..table.columns.len()).map(|at| width_of(at).unwrap_or(0)).collect();
        Self { lines, widths }
    }

    /// Where column `at` starts, in a table that starts at `indent`.
    fn start(&self, at: usize, indent: usize) -> usize {
        indent + self.widths[..at].iter().map(|width| width + GUTTER).sum::<usize>()
    }

    /// How many columns fit in `width`.
    fn columns_within(&self, indent: usize, width: usize) -> usize {
        (0..self.widths.len()).take_while(|&at| self.start(at, indent) + self.widths[at] <= width).count()
    }
}

impl Page {
    /// The first `rows` of a table under its title.
    pub fn titled_table(&mut self, table: &Table, rows: usize) {
        self.line(table.title, INDENT, BOLD);
        self.table(table, rows);
    }

    /// The first `rows` of a table, and what that leaves out.
    pub(super) fn table(&mut self, table: &Table, rows: usize) {
        let columns = if table.is_data() { self.data_rows(table, rows) } else { self.worded_rows(table, rows) };
        table.left_out(rows, columns).iter().for_each(|rest| self.line(rest, INDENT, FAINT));
    }

    /// A table that loses no column: if it is too wide, each row becomes a list of names and values.
    pub(super) fn result(&mut self, table: &Table) {
        let room = Room { value: self.room.words, ..self.room };
        let grid = Grid::new(table, usize::MAX, room, usize::MAX);
        if grid.columns_within(0, self.width) == table.columns.len() {
            self.grid(&grid, table.columns.len(), 0);
        } else {
            let (names, rows) = (&grid.lines[0], &grid.lines[1..]);
            let indent = names.iter().map(|name| line_width(name)).max().unwrap_or(0).min(self.width / 3) + GUTTER;
            for row in rows {
                for (name, value) in names.iter().zip(row) {
                    self.put_spans(name, FAINT);
                    self.cell_at(indent, value, indent, "");
                    self.end_line();
                }
                self.gap();
            }
        }
        table.left_out(usize::MAX, usize::MAX).iter().for_each(|rest| self.line(rest, 0, FAINT));
    }

    fn line(&mut self, words: &str, indent: usize, code: &str) {
        self.move_to(indent);
        self.flow(&Phrase::from(words).spans(self.room), indent, code);
        self.end_line();
    }

    /// Writes a cell at `start`, on the next line if the last cell came too close.
    fn cell_at(&mut self, start: usize, cell: &[Span], indent: usize, code: &str) {
        if self.at > 0 && self.at + GUTTER > start {
            self.end_line();
        }
        self.move_to(start);
        self.flow(cell, indent, code);
    }

    fn grid(&mut self, grid: &Grid, columns: usize, indent: usize) {
        for (index, line) in grid.lines.iter().enumerate() {
            for (at, cell) in line.iter().take(columns).enumerate() {
                self.cell_at(grid.start(at, indent), cell, indent, if index == 0 { FAINT } else { "" });
            }
            self.end_line();
        }
    }

    /// Writes as many columns as fit, and returns their number.
    fn data_rows(&mut self, table: &Table, rows: usize) -> usize {
        let room = Room { name: self.width / 3, ..self.room };
        let grid = Grid::new(table, rows, room, usize::MAX);
        let columns = grid.columns_within(INDENT, self.width).max(1);
        self.grid(&grid, columns, INDENT);
        columns
    }

    /// Writes every column, and returns their number. What a line cannot hold goes on the next.
    fn worded_rows(&mut self, table: &Table, rows: usize) -> usize {
        let grid = Grid::new(table, rows, self.room, self.width * 3 / 10);
        let last = table.columns.len() - 1;
        for (index, line) in grid.lines.iter().enumerate() {
            let code = if index == 0 { FAINT } else { "" };
            let repeats_name = index > 0 && table.continues_group(index - 1);
            for (at, cell) in line.iter().enumerate().skip(usize::from(repeats_name)) {
                let mut start = grid.start(at, INDENT);
                if table.columns[at].kind == Kind::Count {
                    start += grid.widths[at].saturating_sub(line_width(cell));
                }
                let hanging = grid.start(at.min(last.saturating_sub(1)), INDENT).min(self.width / 2);
                if at < last {
                    self.cell_at(start.min(self.width * 3 / 4), cell, hanging, code);
                } else {
                    let phrase = if index == 0 { &table.columns[at].header } else { &table.rows[index - 1][at] };
                    self.last_cell(phrase, start, hanging, code);
                }
            }
            self.end_line();
        }
        table.columns.len()
    }

    /// Writes the end of a row in its column, with shorter values if need be, or else on a line of its own.
    fn last_cell(&mut self, phrase: &Phrase, start: usize, hanging: usize, code: &str) {
        let shortened = |from: usize| {
            let rooms = (LEAST_CHANGE.min(self.room.change)..=self.room.change.min(100)).rev();
            let mut forms = rooms.map(|change| phrase.spans(Room { change, ..self.room }));
            forms.find(|spans| from + line_width(spans) <= self.width).map(|spans| (from, spans))
        };
        let in_column = shortened(start).filter(|_| self.at + GUTTER <= start);
        let (from, spans) =
            (in_column.or_else(|| shortened(hanging + GUTTER)).or_else(|| shortened(INDENT + 2 * GUTTER)))
                .unwrap_or_else(|| (INDENT + 2 * GUTTER, phrase.spans(self.room)));
        self.cell_at(from, &spans, from, code);
    }
}
