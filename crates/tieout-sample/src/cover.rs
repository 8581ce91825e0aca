//! The choice of few candidates that have all the combinations that any has. It reads no data.
//!
//! A greedy pass takes the rarest combinations first. A local search then drops a row whenever all is covered, and swaps
//! rows until it is again, giving more weight to what stays uncovered. Its budget is in steps, never in time.

use tieout_dataset::Context;
use tieout_dataset::sample::lot;
use tieout_model::Result;

use crate::tuples::{Tuple, Tuples};
use crate::witnesses::Row;

/// About how many looks at a combination each of the two stages may take.
const GREEDY_BUDGET: usize = 60_000_000;
const SEARCH_BUDGET: usize = 120_000_000;
/// The most swaps for each row of the first cover.
const SWAPS_A_ROW: usize = 100;
/// The most rows among which one is chosen.
const CHOICES: usize = 128;

struct Search<'a> {
    tuples: &'a Tuples,
    rows: &'a [Row],
    /// The rows of each block.
    rows_of: Vec<Vec<u32>>,
    /// For each row, so many words with a bit for each block that is combined with others.
    bits: Vec<u64>,
    width: usize,
    /// For each combination: how many rows have it, and the XOR of those rows, which tells the one that is left.
    holders: Vec<(u32, u32)>,
    weights: Vec<u32>,
    uncovered: Vec<(usize, Tuple)>,
    /// Each chosen row, in the order in which they were chosen.
    chosen: Vec<u32>,
    /// For each chosen row, the weight of the combinations that no other has.
    loss: Vec<u64>,
    draws: u64,
    work: usize,
}

/// The indices of rows among `candidates` that, with those whose blocks are `given`, have every combination that any
/// candidate has. None of them can be left out.
pub fn cover<'a>(
    tuples: &Tuples,
    candidates: &[Row],
    given: impl Iterator<Item = &'a [u32]>,
    context: &Context,
) -> Result<Vec<usize>> {
    let mut search = Search::new(tuples, candidates);
    // A combination that two rows seem to hold is never lost.
    given.for_each(|blocks| tuples.each(blocks, |number, _| search.holders[number].0 = 2));
    search.greedy(context)?;
    let mut best: Vec<usize> = search.improve(context)?.into_iter().map(|row| row as usize).collect();
    best.sort_unstable();
    Ok(best)
}

impl<'a> Search<'a> {
    fn new(tuples: &'a Tuples, rows: &'a [Row]) -> Self {
        let width = tuples.groups.len().div_ceil(64);
        let (mut rows_of, mut bits) = (vec![Vec::new(); tuples.blocks], vec![0; rows.len() * width]);
        for (index, row) in rows.iter().enumerate() {
            for block in row.blocks.iter().map(|&block| block as usize) {
                rows_of[block].push(index as u32);
                if block < tuples.groups.len() {
                    bits[index * width + block / 64] |= 1 << (block % 64);
                }
            }
        }
        let (holders, weights, loss) = (vec![(0, 0); tuples.count()], vec![1; tuples.count()], vec![0; rows.len()]);
        let (uncovered, chosen) = Default::default();
        Self { tuples, rows, rows_of, bits, width, holders, weights, uncovered, chosen, loss, draws: 0, work: 0 }
    }

    fn below(&mut self, bound: usize) -> usize {
        self.draws += 1;
        (((lot(self.draws) >> 32) * bound as u64) >> 32) as usize
    }

    #[inline]
    fn has(&self, row: u32, tuple: Tuple) -> bool {
        if tuple[0] as usize >= self.tuples.groups.len() {
            return self.rows[row as usize].blocks.binary_search(&tuple[0]).is_ok();
        }
        let bits = &self.bits[row as usize * self.width..];
        tuple.iter().fold(1, |all, &block| all & bits[block as usize / 64] >> (block % 64)) == 1
    }

    /// Up to so many of the rows that have a combination, from a random place on.
    fn having(&mut self, tuple: Tuple, most: usize) -> Vec<u32> {
        let rarest =
            tuple.into_iter().min_by_key(|&block| self.rows_of[block as usize].len()).unwrap_or(tuple[0]) as usize;
        let start = self.below(self.rows_of[rarest].len());
        let (later, earlier) = (&self.rows_of[rarest][start..], &self.rows_of[rarest][..start]);
        let mut looked = 0;
        let found = later.iter().chain(earlier).copied().inspect(|_| looked += 1).filter(|&row| self.has(row, tuple));
        let found = found.take(most).collect();
        self.work += looked;
        found
    }

    fn add(&mut self, row: u32) {
        self.chosen.push(row);
        self.tuples.each(&self.rows[row as usize].blocks, |number, _| {
            let ((count, holders), weight) = (&mut self.holders[number], u64::from(self.weights[number]));
            match *count {
                0 => self.loss[row as usize] += weight,
                1 => self.loss[*holders as usize] -= weight,
                _ => {}
            }
            (*count, *holders, self.work) = (*count + 1, *holders ^ row, self.work + 1);
        });
        self.uncovered.retain(|tuple| self.holders[tuple.0].0 == 0);
    }

    /// Removes the row whose loss is least, of the first so many that were chosen.
    fn remove_cheapest(&mut self, among: usize) -> Option<u32> {
        let row = self.chosen.remove((0..among).min_by_key(|&at| self.loss[self.chosen[at] as usize])?);
        (self.loss[row as usize], self.work) = (0, self.work + among);
        self.tuples.each(&self.rows[row as usize].blocks, |number, tuple| {
            let (count, holders) = &mut self.holders[number];
            (*count, *holders, self.work) = (*count - 1, *holders ^ row, self.work + 1);
            match *count {
                0 => self.uncovered.push((number, tuple)),
                1 => self.loss[*holders as usize] += u64::from(self.weights[number]),
                _ => {}
            }
        });
        Some(row)
    }

    fn greedy(&mut self, context: &Context) -> Result<()> {
        let (tuples, rows) = (self.tuples, self.rows);
        let (mut frequency, mut wanted) = (vec![0u32; tuples.count()], Vec::new());
        for row in rows {
            tuples.each(&row.blocks, |number, tuple| {
                frequency[number] += 1;
                if frequency[number] == 1 {
                    wanted.push((number as u32, tuple));
                }
            });
        }
        wanted.sort_by_key(|tuple| frequency[tuple.0 as usize]);
        for (number, tuple) in wanted {
            if self.holders[number as usize].0 > 0 {
                continue;
            }
            context.check()?;
            // The further past its budget it is, the fewer rows it weighs.
            let choices = self.having(tuple, ((CHOICES / 2) >> (4 * self.work / GREEDY_BUDGET).min(6)).max(2));
            let gain = |&row: &u32| {
                let mut gain = 0;
                tuples.each(&rows[row as usize].blocks, |number, _| {
                    // A rare combination is worth more: few other rows would bring it.
                    gain += u64::from(self.holders[number].0 == 0) * u64::from(64 - 2 * frequency[number].ilog2());
                    self.work += 1;
                });
                gain
            };
            choices.into_iter().max_by_key(gain).into_iter().for_each(|row| self.add(row));
        }
        Ok(())
    }

    /// The smallest cover that the search comes by.
    fn improve(&mut self, context: &Context) -> Result<Vec<u32>> {
        let (mut best, mut swaps) = (Vec::new(), SWAPS_A_ROW * self.chosen.len());
        self.work = 0;
        loop {
            // The last cover that is kept has no row whose loss is nothing.
            while self.uncovered.is_empty() {
                best.clone_from(&self.chosen);
                if self.remove_cheapest(self.chosen.len()).is_none() {
                    return Ok(best);
                }
            }
            // The row that was added last stays, or the search would go back and forth.
            let removed = self.remove_cheapest(self.chosen.len().saturating_sub(1));
            if removed.is_none() || self.work > SEARCH_BUDGET || swaps == 0 {
                return Ok(best);
            }
            context.check()?;
            let at = self.below(self.uncovered.len());
            let choices = self.having(self.uncovered[at].1, CHOICES);
            let gain = |&row: &u32| {
                let gained = self.uncovered.iter().filter(|tuple| self.has(row, tuple.1));
                (Some(row) != removed, gained.map(|tuple| u64::from(self.weights[tuple.0])).sum::<u64>())
            };
            let added = choices.iter().copied().max_by_key(gain);
            (self.work, swaps) = (self.work + choices.len() * self.uncovered.len(), swaps - 1);
            added.into_iter().for_each(|row| self.add(row));
            self.uncovered.iter().for_each(|tuple| self.weights[tuple.0] += 1);
        }
    }
}
