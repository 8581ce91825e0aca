//! Tables, whatever the format.

use tieout_model::Side;
use tieout_model::words::count;

use crate::show::Phrase;

/// A table with a title.
#[derive(Clone)]
pub(crate) struct Table<'a> {
    /// Our own words, short enough to name a sheet.
    pub title: &'static str,
    pub columns: Vec<Column<'a>>,
    pub rows: Vec<Vec<Phrase<'a>>>,
    /// What a row stands for, such as `cause`.
    pub noun: &'static str,
    /// How many there are in all, which is more than `rows` when those are only the first.
    pub total: u64,
    /// Whether rows that begin with one column's name belong together.
    pub grouped: bool,
    /// Whether its rows are the findings themselves, rather than examples of them.
    pub is_main: bool,
}

/// A column of a [`Table`].
#[derive(Clone)]
pub(crate) struct Column<'a> {
    pub header: Phrase<'a>,
    pub kind: Kind,
}

/// What a [`Column`] holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// Words and names.
    Text,
    /// Counts, aligned to the right.
    Count,
    /// Values from the data.
    Data,
    /// One side of each change, tinted.
    Changed(Side),
}

impl Kind {
    /// A column of this kind.
    pub fn named<'a>(self, header: impl Into<Phrase<'a>>) -> Column<'a> {
        Column { header: header.into(), kind: self }
    }
}

impl<'a> Table<'a> {
    /// A table of all that there is, or none if there is nothing.
    pub fn new(
        title: &'static str,
        noun: &'static str,
        columns: impl IntoIterator<Item = Column<'a>>,
        rows: impl IntoIterator<Item = Vec<Phrase<'a>>>,
    ) -> Option<Self> {
        let columns: Vec<_> = columns.into_iter().collect();
        let mut rows: Vec<_> = rows.into_iter().collect();
        // A report may have been read from JSON, where nothing holds a row to the number of columns.
        rows.iter_mut().for_each(|row| row.resize(columns.len(), Phrase::default()));
        let total = rows.len() as u64;
        (total > 0 && !columns.is_empty()).then_some(Self {
            title,
            columns,
            rows,
            noun,
            total,
            grouped: false,
            is_main: false,
        })
    }

    /// Says that the rows are the first of `total`.
    pub fn first_of(self, total: u64) -> Self {
        Self { total: total.max(self.total), ..self }
    }

    /// Drops the columns in which no row has anything.
    pub fn without_blank_columns(mut self) -> Self {
        for at in (0..self.columns.len()).rev() {
            if self.rows.iter().all(|row| row[at] == Phrase::default()) {
                self.columns.remove(at);
                self.rows.iter_mut().for_each(|row| _ = row.remove(at));
            }
        }
        self
    }

    /// Whether it holds rows of the data, rather than words about them.
    pub fn is_data(&self) -> bool {
        self.columns.iter().any(|column| column.kind == Kind::Data)
    }

    /// Whether row `index` goes on with the group of the row above.
    pub fn continues_group(&self, index: usize) -> bool {
        self.grouped && index > 0 && self.rows[index][0] == self.rows[index - 1][0]
    }

    /// What is left out by a format that shows at most so many rows and columns.
    pub fn left_out(&self, rows: usize, columns: usize) -> Option<String> {
        let rows = rows.min(self.rows.len());
        let hidden = rows..self.rows.len();
        let amounts = if self.grouped {
            let rest_of_group = hidden.clone().take_while(|&index| self.continues_group(index)).count();
            let groups = hidden.filter(|&index| !self.continues_group(index)).count();
            [(rest_of_group as u64, self.noun), (groups as u64, "column")]
        } else {
            [(self.total - rows as u64, self.noun), (self.columns.len().saturating_sub(columns) as u64, "column")]
        };
        let more = |(number, noun)| format!("{} more {noun}{}", count(number), if number == 1 { "" } else { "s" });
        let amounts: Vec<_> = amounts.into_iter().filter(|(number, _)| *number > 0).map(more).collect();
        (!amounts.is_empty()).then(|| format!("... and {}", amounts.join(" and ")))
    }
}
