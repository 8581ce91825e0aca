//! Pairwise arrays that one row gives by symmetry (Meagher and Stevens; Lobb, Colbourn and others).
//!
//! Most symbols *turn*: they are numbers, and a row is repeated with each number added to them. A few stay *fixed*. The
//! row is also repeated at every rotation. So it is enough that, at each distance, it has every difference between
//! turning symbols, and each fixed symbol before and after a turning one. A small array for the fixed symbols does the
//! rest.

use crate::algebra::Design;
use crate::chance::Chance;
use crate::space::Level;

/// A change that leaves one more thing missing is kept once in so many times.
const COOL: u64 = 60;

pub struct Starter {
    row: Vec<usize>,
    size: usize,
    turning: usize,
    /// The kind of each pair of symbols. Pairs of fixed symbols are of the last kind, which is not needed.
    kinds: Vec<usize>,
    /// For each distance, how many pairs are of each kind.
    counts: Vec<u16>,
    stride: usize,
    missing: usize,
}

impl Starter {
    /// Searches by annealing, for about so much `work`, for a row of so many `columns`.
    pub fn find(size: usize, fixed: usize, columns: usize, work: u64, chance: &mut Chance) -> Option<Self> {
        let (turning, stride) = (size - fixed, size + fixed + 1);
        let kind = |pair: usize| match (pair / size, pair % size) {
            (a, b) if a < turning && b < turning => (b + turning - a) % turning,
            (a, b) if b < turning => a,
            (a, b) if a < turning => b + fixed,
            _ => stride - 1,
        };
        let (kinds, mut counts) = ((0..size * size).map(kind).collect::<Vec<_>>(), vec![0; columns / 2 * stride]);
        for distance in counts.chunks_mut(stride) {
            (distance[0], distance[stride - 1]) = (columns as u16, 1);
        }
        let missing = columns / 2 * (stride - 2);
        let mut starter = Self { row: vec![0; columns], size, turning, kinds, counts, stride, missing };
        for _ in 0..work / (16 * columns as u64) {
            let (before, [a, b]) = (starter.missing, [(); 2].map(|()| chance.index(columns)));
            let (old_a, old_b, swaps) = (starter.row[a], starter.row[b], chance.below(3) == 0);
            starter.set(a, if swaps { old_b } else { chance.index(size) });
            if swaps {
                starter.set(b, old_a);
            }
            if starter.missing == 0 {
                return Some(starter);
            }
            if (before..starter.missing).any(|_| chance.below(COOL) > 0) {
                starter.set(b, old_b);
                starter.set(a, old_a);
            }
        }
        None
    }

    fn set(&mut self, column: usize, symbol: usize) {
        let (old, columns) = (std::mem::replace(&mut self.row[column], symbol), self.row.len());
        if old == symbol {
            return;
        }
        let wrapped = |place: usize| if place >= columns { place - columns } else { place };
        for (counts, distance) in self.counts.chunks_exact_mut(self.stride).zip(1..) {
            let (after, before) =
                (self.row[wrapped(column + distance)], self.row[wrapped(column + columns - distance)]);
            let pairs = |own: usize| [own * self.size + after, before * self.size + own].map(|pair| self.kinds[pair]);
            for (lost, won) in pairs(old).into_iter().zip(pairs(symbol)) {
                counts[lost] -= 1;
                self.missing += usize::from(counts[lost] == 0);
                self.missing -= usize::from(counts[won] == 0);
                counts[won] += 1;
            }
        }
    }

    /// All its turns and rotations, and then the rows `of_fixed`: a pairwise array on as many symbols as are fixed.
    pub fn design(&self, of_fixed: &[Vec<Level>]) -> Design {
        let (columns, turning) = (self.row.len(), self.turning);
        let image = |number: usize| {
            let turned =
                |&symbol: &usize| if symbol < turning { (symbol + number / columns) % turning } else { symbol };
            self.row.iter().cycle().skip(number % columns).take(columns).map(|symbol| turned(symbol) as Level).collect()
        };
        let fixed = of_fixed.iter().map(|row| row.iter().map(|level| level + turning as Level).collect());
        (0..columns * turning).map(image).chain(fixed).collect()
    }
}
