//! The counts of a diff, or of a part of one.

use tieout_dataset::sample::lot;
use tieout_model::{RepeatedKeys, Side, Sides};
use tieout_values::Likeness;

/// What became of the cells of one column.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CellTally {
    /// Cells that differ.
    pub changed: u64,
    /// Cells that spell one value in two ways.
    pub respelled: u64,
    /// Cells that match only because the user relaxed a rule.
    pub tolerated: u64,
}

/// What became of the rows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Pairs in which every cell is equal.
    pub matched: u64,
    /// Pairs in which a cell differs.
    pub changed: u64,
    /// Rows without a partner.
    pub only_in: Sides<u64>,
    /// Of those, the ones that are copies of a row that matched.
    pub copies: Sides<u64>,
    /// Rows of only separators that had no partner, and were passed over.
    pub skipped: Sides<u64>,
    /// Keys that repeat.
    pub repeated: Sides<RepeatedKeys>,
    cells: Vec<CellTally>,
    /// A sum over the broken rows, which differs where as many but other rows are broken.
    pub(crate) broken: Sides<u64>,
}

impl Tally {
    /// The counts for one column of the plan.
    pub fn cells(&self, column: usize) -> CellTally {
        self.cells.get(column).copied().unwrap_or_default()
    }

    /// The same, to change them.
    pub fn cells_mut(&mut self, column: usize) -> &mut CellTally {
        if self.cells.len() <= column {
            self.cells.resize(column + 1, CellTally::default());
        }
        &mut self.cells[column]
    }

    pub(crate) fn count(&mut self, column: usize, likeness: Likeness, cells: usize) {
        match likeness {
            Likeness::Same => {}
            Likeness::Respelled => self.cells_mut(column).respelled += cells as u64,
            Likeness::Tolerated => self.cells_mut(column).tolerated += cells as u64,
            Likeness::Changed => self.cells_mut(column).changed += cells as u64,
        }
    }

    pub(crate) fn note_broken(&mut self, side: Side, positions: &[u64]) {
        self.broken[side] = positions.iter().fold(self.broken[side], |sum, &position| sum.wrapping_add(lot(position)));
    }

    pub(crate) fn add(&mut self, other: &Tally) {
        self.matched += other.matched;
        self.changed += other.changed;
        for side in Side::BOTH {
            self.only_in[side] += other.only_in[side];
            self.broken[side] = self.broken[side].wrapping_add(other.broken[side]);
            self.copies[side] += other.copies[side];
            self.skipped[side] += other.skipped[side];
            self.repeated[side].keys += other.repeated[side].keys;
            self.repeated[side].rows += other.repeated[side].rows;
        }
        for (column, theirs) in other.cells.iter().enumerate() {
            let ours = self.cells_mut(column);
            ours.changed += theirs.changed;
            ours.respelled += theirs.respelled;
            ours.tolerated += theirs.tolerated;
        }
    }

    /// The rows of one side that are accounted for.
    pub(crate) fn rows(&self, side: Side) -> u64 {
        self.matched + self.changed + self.only_in[side] + self.skipped[side]
    }
}

impl FromIterator<Tally> for Tally {
    fn from_iter<I: IntoIterator<Item = Tally>>(parts: I) -> Self {
        let mut total = Tally::default();
        parts.into_iter().for_each(|part| total.add(&part));
        total
    }
}
