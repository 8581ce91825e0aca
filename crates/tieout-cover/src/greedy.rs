//! A first array: row after row, each with as many missing combinations as come easily.

use std::cmp::Reverse;

use tieout_base::Result;
use tieout_dataset::Context;

use crate::chance::Chance;
use crate::solver::Solver;
use crate::space::{Level, OPEN, Space};
use crate::table::Table;

/// Adds rows until no combination is missing, and gives those that turned out to be ruled out.
pub fn finish(table: &mut Table, solver: &mut Solver, chance: &mut Chance, context: &Context) -> Result<Vec<u32>> {
    let (numbering, mut ruled_out) = (table.numbering, Vec::new());
    let mut order: Vec<usize> = (0..numbering.sizes.len()).collect();
    while !table.missing.is_empty() {
        context.check()?;
        // The largest sets decide how many rows there are, so they go first.
        let set_size = |&number: &usize| numbering.cells(number).map(|cell| numbering.sizes[cell.0]).product::<usize>();
        let number = (0..4).map(|_| *chance.pick(&table.missing) as usize).max_by_key(set_size).unwrap_or_default();
        let mut row = numbering.row_of(number);
        let Some(mut witness) = solver.complete(&row)? else {
            table.gain(number);
            ruled_out.push(number as u32);
            continue;
        };
        chance.shuffle(&mut order);
        order.sort_by_key(|&factor| Reverse(numbering.sizes[factor]));
        for &factor in &order {
            if row[factor] == OPEN {
                for level in best_levels(table, &row, factor, chance) {
                    if solver.try_set(&mut row, &mut witness, factor, level)? {
                        break;
                    }
                }
            }
        }
        table.push(row);
    }
    Ok(ruled_out)
}

/// The levels of `factor`, from that which would give `row` the most missing combinations.
fn best_levels(
    table: &Table,
    row: &[Level],
    factor: usize,
    chance: &mut Chance,
) -> impl Iterator<Item = Level> + use<> {
    let mut gains: Vec<u64> = (0..table.numbering.sizes[factor]).map(|_| 1 + chance.below(1 << 16)).collect();
    table.numbering.around(row, factor, |first, step| {
        for (level, gain) in gains.iter_mut().enumerate() {
            *gain += u64::from(table.tallies[first + step * level].rows == 0) << 20;
        }
    });
    (0..gains.len()).map(move |_| {
        let best = (0..gains.len()).max_by_key(|&level| gains[level]).unwrap_or_default();
        gains[best] = 0;
        best as Level
    })
}

/// Starts an empty table from a `design` that knows nothing of the constraints, and whose open cells may be anything.
pub fn plant(
    table: &mut Table,
    design: &[Vec<Level>],
    space: &Space,
    solver: &mut Solver,
    chance: &mut Chance,
) -> Result<()> {
    let (sizes, blank) = (&space.sizes, vec![OPEN; space.sizes.len()]);
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    for planned in design {
        let any = |(&level, &size): (&Level, &usize)| if level == OPEN { chance.index(size) as Level } else { level };
        let row: Vec<Level> = planned.iter().zip(sizes).map(any).collect();
        chance.shuffle(&mut order);
        order.sort_by_key(|&factor| planned[factor] == OPEN);
        solver.nearest(&blank, &row, &order)?.into_iter().for_each(|row| table.push(row));
    }
    for (index, planned) in design.iter().enumerate().take(table.rows.len()) {
        for factor in (0..sizes.len()).filter(|&factor| planned[factor] == OPEN) {
            let mut row = table.rows[index].clone();
            let level = best_levels(table, &row, factor, chance).next().unwrap_or_default();
            row[factor] = level;
            if table.worth(index, factor, level) > 0 && space.allows_at(&row, factor) {
                table.set(index, factor, level);
            }
        }
    }
    Ok(())
}
