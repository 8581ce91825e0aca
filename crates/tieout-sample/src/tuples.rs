//! Combinations of blocks, each with a number.

use tieout_dataset::Context;
use tieout_model::words::count;
use tieout_model::{Error, Result};

/// The most combinations that a table may have room for.
const MOST: u128 = 1 << 26;
/// The bytes that each takes while a cover is chosen.
const BYTES: u128 = 40;

/// One to three blocks, in rising order. The last stands in for any that are not there.
pub type Tuple = [u32; 3];

/// Numbers the combinations of blocks: each block, and up to the strength each set of blocks of different groups.
#[derive(Debug, Clone)]
pub struct Tuples {
    /// How many blocks a combination has at most.
    pub strength: usize,
    /// How many blocks there are.
    pub blocks: usize,
    /// The group of each of the first blocks. The rest are in no combination with others.
    pub groups: Vec<usize>,
    /// The numbers at which single blocks, pairs and triples end.
    ends: [usize; 3],
}

impl Tuples {
    /// An error if they are too many.
    pub fn new(blocks: usize, groups: Vec<usize>, strength: usize, context: &Context) -> Result<Self> {
        let paired = groups.len() as u128;
        let pairs = if strength > 1 { paired * paired.saturating_sub(1) / 2 } else { 0 };
        let triples = if strength > 2 { pairs * paired.saturating_sub(2) / 3 } else { 0 };
        let all = blocks as u128 + pairs + triples;
        if all > MOST || all * BYTES > (context.share(60) as u128).max(16 << 20) {
            let help = "lower --strength, or leave columns out with --ignore";
            let error = Error::new(format!("its {} blocks make too many combinations", count(blocks as u64)));
            return Err(error.help(if all > MOST { help.to_owned() } else { format!("raise --memory-limit, {help}") }));
        }
        Ok(Self { strength, blocks, groups, ends: [blocks, blocks + pairs as usize, all as usize] })
    }

    /// How many numbers there are.
    pub fn count(&self) -> usize {
        self.ends[2]
    }

    /// The numbers of the combinations of so many blocks.
    pub fn of_size(&self, size: usize) -> std::ops::Range<usize> {
        size.checked_sub(2).map_or(0, |before| self.ends[before])..self.ends[size - 1]
    }

    /// The number of a pair, where `a < b`.
    #[inline]
    pub fn pair(&self, a: u32, b: u32) -> usize {
        self.ends[0] + b as usize * (b as usize - 1) / 2 + a as usize
    }

    /// The number of a triple, where `a < b < c`.
    #[inline]
    pub fn triple(&self, a: u32, b: u32, c: u32) -> usize {
        let (b, c) = (b as usize, c as usize);
        self.ends[1] + c * (c - 1) * (c - 2) / 6 + b * (b - 1) / 2 + a as usize
    }

    /// Whether two of the first blocks are combined.
    #[inline]
    pub fn go_together(&self, a: u32, b: u32) -> bool {
        self.groups[a as usize] != self.groups[b as usize]
    }

    /// Visits each combination of a row's `blocks`, which rise, with its number.
    #[inline]
    pub fn each(&self, blocks: &[u32], mut visit: impl FnMut(usize, Tuple)) {
        blocks.iter().for_each(|&block| visit(block as usize, [block; 3]));
        let paired = &blocks[..blocks.partition_point(|&block| (block as usize) < self.groups.len())];
        for (at, &b) in paired.iter().enumerate().filter(|_| self.strength > 1) {
            for &a in paired[..at].iter().filter(|&&a| self.go_together(a, b)) {
                visit(self.pair(a, b), [a, b, b]);
                if self.strength > 2 {
                    let thirds = paired[at + 1..].iter().filter(|&&c| self.go_together(a, c) && self.go_together(b, c));
                    thirds.for_each(|&c| visit(self.triple(a, b, c), [a, b, c]));
                }
            }
        }
    }

    /// About how many combinations a row with so many blocks has.
    pub fn per_row(&self, blocks: usize) -> usize {
        (1..=self.strength).map(|size| blocks.pow(size as u32) / [1, 2, 6][size - 1]).sum::<usize>().max(1)
    }
}
