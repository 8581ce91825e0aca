//! Rows, with how often each combination stands in them.

use tieout_base::words::count;
use tieout_base::{Error, Result};
use tieout_dataset::Context;

use crate::space::{Level, OPEN};

/// The most combinations that an array may have to cover.
const MOST_COMBINATIONS: u64 = 20_000_000;
/// The most that the rows of the smallest array times its sets of factors may be, which is what building it takes.
const MOST_STEPS: u64 = 200_000_000;

/// How many combinations of `strength` factors of these `sizes` there are, whatever the constraints.
pub fn combinations(sizes: impl Iterator<Item = usize>, strength: usize) -> u64 {
    let mut sums = [vec![1u64], vec![0; strength]].concat();
    for size in sizes {
        (1..=strength).rev().for_each(|t| sums[t] = sums[t].saturating_add(sums[t - 1].saturating_mul(size as u64)));
    }
    sums[strength]
}

/// A number for each combination of the levels of so many factors.
pub struct Numbering {
    pub strength: usize,
    pub sizes: Vec<usize>,
    /// Each set of factors, one after another.
    sets: Vec<u32>,
    /// The first number of each set, and then the end.
    starts: Vec<u32>,
    /// For each factor and each set that has it: the set's first number and the factor's stride, and then each other
    /// factor with its stride.
    links: Vec<Vec<[u32; 2]>>,
}

impl Numbering {
    pub fn new(sizes: &[usize], strength: usize, context: &Context) -> Result<Self> {
        let sets = combinations(sizes.iter().map(|_| 1), strength);
        let combinations = combinations(sizes.iter().copied(), strength);
        let mut largest = sizes.to_vec();
        largest.sort_unstable_by(|a, b| b.cmp(a));
        let rows = largest[..strength].iter().fold(1u64, |rows, &size| rows.saturating_mul(size as u64));
        let help = "lower --strength, or give the model fewer columns or values";
        if combinations > MOST_COMBINATIONS || rows.saturating_mul(sets) > MOST_STEPS {
            let most = count(MOST_COMBINATIONS);
            let said = if combinations > MOST_COMBINATIONS { format!("over {most}") } else { count(combinations) };
            let error = format!("at strength {strength} there are too many combinations to cover: {said}");
            return Err(Error::new(error).help(help));
        }
        let bytes = 32 * combinations + 8 * sets * (strength * (strength + 1)) as u64 + 8 * rows * sizes.len() as u64;
        if bytes > context.memory_limit.max(8 << 20) as u64 {
            let error = format!("covering {} combinations takes {} MB", count(combinations), count(bytes >> 20));
            return Err(Error::new(error).help(format!("raise --memory-limit, or {help}")));
        }

        let links = vec![Vec::new(); sizes.len()];
        let mut numbering = Self { strength, sizes: sizes.to_vec(), sets: Vec::new(), starts: vec![0], links };
        let mut set: Vec<usize> = (0..strength).collect();
        loop {
            numbering.add(&set);
            let Some(at) = (0..strength).rfind(|&at| set[at] < sizes.len() - strength + at) else { break };
            set[at] += 1;
            (at + 1..strength).for_each(|next| set[next] = set[next - 1] + 1);
        }
        Ok(numbering)
    }

    fn add(&mut self, set: &[usize]) {
        let (start, mut stride) = (self.len() as u32, 1);
        let mut strided = |&factor: &usize| {
            let own = stride;
            stride *= self.sizes[factor] as u32;
            [factor as u32, own]
        };
        let strides: Vec<[u32; 2]> = set.iter().map(&mut strided).collect();
        for &[factor, own] in &strides {
            let others = strides.iter().filter(|other| other[0] != factor);
            self.links[factor as usize].extend([[start, own]].iter().chain(others));
        }
        self.sets.extend(set.iter().map(|&factor| factor as u32));
        self.starts.push(start + stride);
    }

    /// How many combinations there are.
    pub fn len(&self) -> usize {
        self.starts[self.starts.len() - 1] as usize
    }

    /// The numbers of each set of factors.
    pub fn spans(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.starts.windows(2).map(|span| span[0] as usize..span[1] as usize)
    }

    /// How many sets have any one factor.
    pub fn sets_of_one(&self) -> usize {
        self.links[0].len() / self.strength
    }

    /// The factors and the levels of a combination.
    pub fn cells(&self, number: usize) -> impl Iterator<Item = (usize, Level)> {
        let set = self.starts.partition_point(|&start| start as usize <= number) - 1;
        let mut rest = number - self.starts[set] as usize;
        self.sets[set * self.strength..][..self.strength].iter().map(move |&factor| {
            let size = self.sizes[factor as usize];
            let level = rest % size;
            rest /= size;
            (factor as usize, level as Level)
        })
    }

    /// A row that has a combination and is open elsewhere.
    pub fn row_of(&self, number: usize) -> Vec<Level> {
        let mut row = vec![OPEN; self.sizes.len()];
        self.cells(number).for_each(|(factor, level)| row[factor] = level);
        row
    }

    /// The number of each combination in a full row.
    pub fn in_row(&self, row: &[Level]) -> impl Iterator<Item = usize> {
        self.sets.chunks_exact(self.strength).zip(&self.starts).map(|(set, &start)| {
            let digits = set.iter().rev().map(|&factor| (self.sizes[factor as usize], row[factor as usize]));
            start as usize + digits.fold(0, |number, (size, level)| number * size + usize::from(level))
        })
    }

    /// For each set that has `factor` and whose other cells in `row` are not open, calls `visit` with the number for
    /// the factor's first level, and the step to the next.
    #[inline(always)]
    pub fn around(&self, row: &[Level], factor: usize, visit: impl FnMut(usize, usize)) {
        // A length that is known lets the inner loop unroll.
        match self.strength {
            2 => walk(&self.links[factor], 2, row, visit),
            3 => walk(&self.links[factor], 3, row, visit),
            strength => walk(&self.links[factor], strength, row, visit),
        }
    }
}

#[inline(always)]
fn walk(links: &[[u32; 2]], strength: usize, row: &[Level], mut visit: impl FnMut(usize, usize)) {
    'links: for link in links.chunks_exact(strength) {
        let mut number = link[0][0];
        for &[other, stride] in &link[1..] {
            match row[other as usize] {
                OPEN => continue 'links,
                level => number += stride * u32::from(level),
            }
        }
        visit(number as usize, link[0][1] as usize);
    }
}

/// What is known of one combination.
#[derive(Clone, Copy)]
pub struct Tally {
    /// How many rows have it. One that no row can have counts as had.
    pub rows: u32,
    /// How much it matters to the search.
    pub weight: u32,
}

/// Full rows, and the combinations that they lack.
pub struct Table<'a> {
    pub numbering: &'a Numbering,
    pub rows: Vec<Vec<Level>>,
    pub tallies: Vec<Tally>,
    /// The combinations that no row has, in no order.
    pub missing: Vec<u32>,
    /// The place of each of those in `missing`.
    places: Vec<u32>,
}

impl<'a> Table<'a> {
    /// A table of no rows, which need not have the combinations that are `ruled_out`.
    pub fn new(numbering: &'a Numbering, ruled_out: &[u32]) -> Self {
        let all: Vec<u32> = (0..numbering.len() as u32).collect();
        let tallies = vec![Tally { rows: 0, weight: 1 }; all.len()];
        let mut table = Self { numbering, rows: Vec::new(), tallies, missing: all.clone(), places: all };
        ruled_out.iter().for_each(|&number| table.gain(number as usize));
        table
    }

    /// Counts one more row as having a combination.
    #[inline(always)]
    pub fn gain(&mut self, number: usize) {
        self.tallies[number].rows += 1;
        if self.tallies[number].rows == 1 {
            let place = self.places[number];
            self.missing.swap_remove(place as usize);
            if let Some(&moved) = self.missing.get(place as usize) {
                self.places[moved as usize] = place;
            }
        }
    }

    #[inline(always)]
    fn lose(&mut self, number: usize) {
        self.tallies[number].rows -= 1;
        if self.tallies[number].rows == 0 {
            self.places[number] = self.missing.len() as u32;
            self.missing.push(number as u32);
        }
    }

    pub fn push(&mut self, row: Vec<Level>) {
        self.numbering.in_row(&row).for_each(|number| self.gain(number));
        self.rows.push(row);
    }

    pub fn swap_remove(&mut self, index: usize) -> Vec<Level> {
        let row = self.rows.swap_remove(index);
        self.numbering.in_row(&row).for_each(|number| self.lose(number));
        row
    }

    pub fn set(&mut self, index: usize, factor: usize, level: Level) {
        let mut row = std::mem::take(&mut self.rows[index]);
        let (old, new) = (usize::from(std::mem::replace(&mut row[factor], level)), usize::from(level));
        if old != new {
            self.numbering.around(&row, factor, |first, step| {
                self.lose(first + step * old);
                self.gain(first + step * new);
            });
        }
        self.rows[index] = row;
    }

    /// The weight that [`Table::set`] would newly cover, less that which it would leave missing.
    #[inline]
    pub fn worth(&self, index: usize, factor: usize, level: Level) -> i64 {
        let row = &self.rows[index];
        let (old, new, mut worth) = (usize::from(row[factor]), usize::from(level), 0);
        self.numbering.around(row, factor, |first, step| {
            let (lost, won) = (self.tallies[first + step * old], self.tallies[first + step * new]);
            worth +=
                i64::from(won.weight * u32::from(won.rows == 0)) - i64::from(lost.weight * u32::from(lost.rows == 1));
        });
        worth
    }

    /// How many combinations only this row has.
    pub fn alone_in(&self, index: usize) -> usize {
        self.numbering.in_row(&self.rows[index]).filter(|&number| self.tallies[number].rows == 1).count()
    }
}
