//! One covering array, from several starts.

use std::cmp::Reverse;

use tieout_base::Result;
use tieout_dataset::Context;

use crate::algebra::{self, Design};
use crate::chance::{Chance, Weighted};
use crate::search::Search;
use crate::starter::Starter;
use crate::table::{Numbering, Table};
use crate::{Level, OPEN, Solver, Space, greedy};

/// The steps that one search may take. Each takes a nanosecond or two.
const WORK: u64 = 1_000_000_000;
/// A small model gets fewer: so many for each combination.
const WORK_EACH: u64 = 200_000;

/// A covering array.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Array {
    /// None, if the constraints allow no row.
    pub rows: Vec<Vec<Level>>,
    /// The strength that was asked for, or the number of factors if that is less.
    pub strength: usize,
    /// No array has fewer rows.
    pub least: usize,
    /// How many combinations it has.
    pub covered: u64,
    /// How many no row can have.
    pub ruled_out: u64,
}

/// How an array is to be made.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Effort<'a> {
    /// How many factors each combination has.
    pub strength: usize,
    /// What all chance comes from.
    pub seed: u64,
    /// How many arrays share the budget of one.
    pub shared_by: usize,
    /// The run's limits.
    pub context: &'a Context,
}

impl<'a> Effort<'a> {
    /// The whole budget, for one array.
    pub fn new(strength: usize, seed: u64, context: &'a Context) -> Self {
        Self { strength, seed, shared_by: 1, context }
    }
}

/// Covers `space`, which has a factor. Cells that no combination needs follow the `weights` of their factor, if any.
pub fn cover(space: &Space, weights: &[Option<Weighted>], effort: Effort) -> Result<Array> {
    let (strength, context) = (effort.strength.clamp(1, space.sizes.len()), effort.context);
    let numbering = Numbering::new(&space.sizes, strength, context)?;
    let (mut first, mut chance) = (Table::new(&numbering, &[]), Chance::at(effort.seed, 0));
    let mut ruled_out = greedy::finish(&mut first, &mut Solver::new(space), &mut chance, context)?;
    ruled_out.sort_unstable();
    let before = |number: usize| ruled_out.partition_point(|&other| (other as usize) < number);
    let least = numbering.spans().map(|span| span.len() - (before(span.end) - before(span.start))).max().unwrap_or(0);
    let varying = space.sizes.iter().filter(|&&size| size > 1).count();
    let is_free = space.constraints().is_empty();
    let least =
        if is_free && strength == 2 && varying > 1 { least.max(algebra::binary_rows(varying) as usize) } else { least };
    let covered = (numbering.len() - ruled_out.len()) as u64;
    let mut rows = std::mem::take(&mut first.rows);
    drop(first);

    if rows.len() > least {
        let work = WORK.min(WORK_EACH * covered) / effort.shared_by as u64;
        let effort = Effort { strength, ..effort };
        let mut starts = designs(&space.sizes, rows.len() + rows.len() / 8, work, effort)?;
        // No search catches up with a whole design that is as small as can be, or far ahead.
        let is_whole = |start: &Design| is_free && !start.iter().flatten().any(|&level| level == OPEN);
        if !starts.first().is_some_and(|start| is_whole(start) && start.len() <= least.max(rows.len() * 3 / 4)) {
            starts.push(rows);
        }
        let improve = |found: &mut Vec<(usize, Design)>, index: usize| {
            let (mut table, mut solver) = (Table::new(&numbering, &ruled_out), Solver::new(space));
            let mut chance = Chance::at(effort.seed, 1 + index as u64);
            greedy::plant(&mut table, &starts[index], space, &mut solver, &mut chance)?;
            greedy::finish(&mut table, &mut solver, &mut chance, context)?;
            found.push((index, Search::new(table, space, &mut solver, chance).run(least, work, context)?));
            Ok(())
        };
        let found = context.each(starts.len(), Vec::new, improve)?.into_iter().flatten();
        rows = found.min_by_key(|(index, rows)| (rows.len(), *index)).unwrap_or_default().1;
    }
    if weights.iter().any(Option::is_some) {
        let mut table = Table::new(&numbering, &ruled_out);
        rows.into_iter().for_each(|row| table.push(row));
        follow(weights, &mut table, space, &mut chance);
        rows = table.rows;
    }
    rows.sort_unstable();
    Ok(Array { rows, strength, least, covered, ruled_out: ruled_out.len() as u64 })
}

/// Draws each cell again by its weights, wherever that loses nothing.
fn follow(weights: &[Option<Weighted>], table: &mut Table, space: &Space, chance: &mut Chance) {
    for index in 0..table.rows.len() {
        for (factor, weights) in weights.iter().enumerate().filter_map(|(at, weights)| Some((at, weights.as_ref()?))) {
            let before = table.rows[index][factor];
            table.set(index, factor, weights.draw(chance) as Level);
            if !table.missing.is_empty() || !space.allows_at(&table.rows[index], factor) {
                table.set(index, factor, before);
            }
        }
    }
}

/// Starts with fewer than `most` rows: one for all factors, and one for just the largest, which bind the most.
fn designs(sizes: &[usize], most: usize, work: u64, effort: Effort) -> Result<Vec<Design>> {
    let mut order: Vec<usize> = (0..sizes.len()).filter(|&factor| sizes[factor] > 1).collect();
    order.sort_by_key(|&factor| Reverse(sizes[factor]));
    let Some(size) = order.first().map(|&factor| sizes[factor]).filter(|_| effort.strength > 1) else {
        return Ok(Vec::new());
    };
    let largest = order.partition_point(|&factor| sizes[factor] == size);
    let mut designs: Vec<Design> = Vec::new();
    for factors in [order.len(), largest] {
        let most = designs.first().map_or(most, Vec::len);
        let Some(design) = uniform(size, factors, most, work, effort)? else { continue };
        let fitted = |planned: Vec<Level>| {
            let mut row: Vec<Level> = sizes.iter().map(|&size| if size == 1 { 0 } else { OPEN }).collect();
            let cells = order.iter().zip(planned).filter(|(factor, level)| usize::from(*level) < sizes[**factor]);
            cells.for_each(|(&factor, level)| row[factor] = level);
            row
        };
        designs.push(design.into_iter().map(fitted).collect());
        if largest == order.len() {
            break;
        }
    }
    Ok(designs)
}

/// The smallest design that is found with fewer than `most` rows, for so many `factors` of one `size`.
fn uniform(size: usize, factors: usize, most: usize, work: u64, effort: Effort) -> Result<Option<Design>> {
    let mut best = algebra::construct(size, factors, effort.strength, most);
    let mut chance = Chance::at(effort.seed, u64::MAX);
    for fixed in (1..=size / 3).take_while(|_| effort.strength == 2 && size <= 256) {
        // Each fixed symbol must stand twice, and the pairs that are left must hold every difference.
        let columns = factors.max(size + 2 * fixed + size / 4);
        let rows = columns * (size - fixed) + if fixed == 1 { 1 } else { 2 * fixed * fixed };
        if rows >= best.as_ref().map_or(most, Vec::len) {
            continue;
        }
        let Some(starter) = Starter::find(size, fixed, columns, work / 2, &mut chance) else { break };
        let of_fixed =
            cover(&Space::new(vec![fixed; factors]), &[], Effort { shared_by: 10 * effort.shared_by, ..effort })?;
        best = Some(starter.design(&of_fixed.rows));
    }
    Ok(best)
}
