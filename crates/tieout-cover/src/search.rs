//! Making an array smaller: take a row out, and change cells until nothing is missing again.
//!
//! Each step covers one missing combination in the row where that costs least. A combination that stays missing gains
//! weight, so that the search leaves a place where it is stuck.

use tieout_base::Result;
use tieout_dataset::Context;

use crate::chance::Chance;
use crate::solver::Solver;
use crate::space::{Level, Space};
use crate::table::Table;

/// For so many steps a cell that has changed stays as it is.
const REST: u32 = 3;
/// Where constraints bar the good changes, one step in so many changes several cells.
const LEAP: u64 = 16;
/// After so many steps all weights are halved.
const FADE: u32 = 1000;
/// The most rows in which a step tries a change.
const MOST_TRIED: usize = 200;

pub struct Search<'a, 'b> {
    table: Table<'a>,
    space: &'a Space,
    solver: &'b mut Solver<'a>,
    chance: Chance,
    /// For each cell, the step from which it may change again.
    resting: Vec<Vec<u32>>,
    step: u32,
    work: u64,
}

impl<'a, 'b> Search<'a, 'b> {
    /// A search from a table that lacks nothing.
    pub fn new(table: Table<'a>, space: &'a Space, solver: &'b mut Solver<'a>, chance: Chance) -> Self {
        let resting = vec![vec![0; space.sizes.len()]; table.rows.len()];
        solver.work = 0;
        Self { table, space, solver, chance, resting, step: 0, work: 0 }
    }

    fn spent(&self) -> u64 {
        self.work + self.solver.work
    }

    /// The smallest array that about so much `work` finds. There is none below `least` rows.
    pub fn run(mut self, least: usize, work: u64, context: &Context) -> Result<Vec<Vec<Level>>> {
        let (mut best, sets) = (self.table.rows.clone(), self.table.numbering.spans().count());
        while best.len() > least && self.spent() < work {
            let rows = self.table.rows.len();
            let some =
                (rows.saturating_sub(MOST_TRIED / 2)..rows).chain((0..MOST_TRIED / 2).map(|_| self.chance.index(rows)));
            let weakest = some.take(rows.min(MOST_TRIED)).min_by_key(|&index| self.table.alone_in(index));
            self.table.swap_remove(weakest.unwrap_or_default());
            self.work += (rows.min(MOST_TRIED) * sets * 2 + rows * self.space.sizes.len()) as u64;
            while !self.table.missing.is_empty() && self.spent() < work {
                self.take_step()?;
                if self.step.is_multiple_of(1024) {
                    context.check()?;
                }
            }
            if self.table.missing.is_empty() {
                best.clone_from(&self.table.rows);
            }
        }
        Ok(best)
    }

    fn take_step(&mut self) -> Result<()> {
        self.step += 1;
        let (numbering, rows) = (self.table.numbering, self.table.rows.len());
        let number = *self.chance.pick(&self.table.missing) as usize;
        let cells: Vec<(usize, Level)> = numbering.cells(number).collect();
        let (mut best, mut barred, mut tried) = (None::<(i64, usize, usize, Level)>, Vec::new(), 0);
        let start = self.chance.index(rows);
        for index in (start..rows).chain(0..start) {
            let row = &mut self.table.rows[index];
            let mut differing = cells.iter().filter(|(factor, level)| row[*factor] != *level);
            let (Some(&(factor, level)), None) = (differing.next(), differing.next()) else { continue };
            if self.resting[index][factor] > self.step {
                continue;
            }
            let before = std::mem::replace(&mut row[factor], level);
            let is_allowed = self.space.allows_at(row, factor);
            row[factor] = before;
            self.work += 2 * self.space.cost_at(factor);
            if !is_allowed {
                barred.push(index);
                continue;
            }
            let worth = self.table.worth(index, factor, level);
            if best.is_none_or(|(most, ..)| worth > most) {
                best = Some((worth, index, factor, level));
            }
            tried += 1;
            if tried == MOST_TRIED {
                break;
            }
        }
        self.work += (50 + 3 * rows + (tried + 3) * (5 + numbering.sets_of_one() * numbering.strength / 2)) as u64;
        // Constraints may tie cells together so that no change of one leads anywhere.
        let leaps = !barred.is_empty() && best.is_some_and(|best| best.0 < 0) && self.chance.below(LEAP) == 0;
        match best {
            Some((worth, index, factor, level)) if !leaps => {
                self.set(index, factor, level);
                if worth <= 0 {
                    self.weigh();
                }
            }
            _ => {
                self.leap(number, &barred)?;
                self.weigh();
            }
        }
        Ok(())
    }

    fn set(&mut self, index: usize, factor: usize, level: Level) {
        if self.table.rows[index][factor] != level {
            self.table.set(index, factor, level);
            self.resting[index][factor] = self.step + REST;
        }
    }

    fn weigh(&mut self) {
        let Table { missing, tallies, .. } = &mut self.table;
        missing.iter().for_each(|&number| tallies[number as usize].weight += 1);
        self.work += missing.len() as u64;
        // Old troubles fade.
        if self.step.is_multiple_of(FADE) {
            tallies.iter_mut().for_each(|tally| tally.weight = tally.weight.div_ceil(2));
            self.work += tallies.len() as u64 / 2;
        }
    }

    /// Puts a combination into the best of a few rows, changing as many cells as that takes.
    fn leap(&mut self, number: usize, barred: &[usize]) -> Result<()> {
        let (numbering, mut best) = (self.table.numbering, None::<(i64, usize, Vec<Level>)>);
        let (fixed, mut order) = (numbering.row_of(number), Vec::from_iter(0..numbering.sizes.len()));
        for turn in 0..3 {
            let is_any = barred.is_empty() || turn == 0;
            let index = if is_any { self.chance.index(self.table.rows.len()) } else { *self.chance.pick(barred) };
            let before = self.table.rows[index].clone();
            self.chance.shuffle(&mut order);
            let Some(row) = self.solver.nearest(&fixed, &before, &order)? else { continue };
            let changed: Vec<usize> = (0..row.len()).filter(|&factor| row[factor] != before[factor]).collect();
            let mut worth = 0;
            for &factor in &changed {
                worth += self.table.worth(index, factor, row[factor]);
                self.table.set(index, factor, row[factor]);
            }
            changed.iter().for_each(|&factor| self.table.set(index, factor, before[factor]));
            self.work += (200 + 10 * row.len() + 6 * changed.len() * numbering.sets_of_one()) as u64;
            if best.as_ref().is_none_or(|(most, ..)| worth > *most) {
                best = Some((worth, index, row));
            }
        }
        if let Some((_, index, row)) = best {
            row.into_iter().enumerate().for_each(|(factor, level)| self.set(index, factor, level));
        }
        Ok(())
    }
}
