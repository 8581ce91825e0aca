//! A set of rows, by position.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Words in a page. Pages that hold no member take no memory.
const PAGE: usize = 512;

/// A set of positions, at one bit each, which many threads may add to at once.
#[derive(Debug)]
pub struct RowSet {
    pages: Vec<OnceLock<Box<[AtomicU64]>>>,
}

impl RowSet {
    /// An empty set for positions below `end`.
    pub fn new(end: u64) -> Self {
        Self { pages: (0..end.div_ceil(64 * PAGE as u64)).map(|_| OnceLock::new()).collect() }
    }

    /// The set of these positions.
    pub fn of(positions: &[u64]) -> Self {
        let set = Self::new(positions.iter().max().map_or(0, |last| last + 1));
        set.extend(positions.iter().copied());
        set
    }

    /// Adds a position.
    #[inline]
    pub fn insert(&self, position: u64) {
        self.extend([position]);
    }

    /// Adds positions. Those that lie close together cost the least.
    #[inline]
    pub fn extend(&self, positions: impl IntoIterator<Item = u64>) {
        let set = |(word, bits): (usize, u64)| {
            if bits != 0 {
                let page = self.pages[word / PAGE].get_or_init(|| (0..PAGE).map(|_| AtomicU64::new(0)).collect());
                page[word % PAGE].fetch_or(bits, Relaxed);
            }
        };
        let mut pending = (0, 0);
        for position in positions {
            let word = (position / 64) as usize;
            if word != pending.0 {
                set(std::mem::replace(&mut pending, (word, 0)));
            }
            pending.1 |= 1 << (position % 64);
        }
        set(pending);
    }

    fn page(&self, index: usize) -> Option<&[AtomicU64]> {
        Some(self.pages.get(index)?.get()?)
    }

    /// Whether the set has this position.
    #[inline]
    pub fn contains(&self, position: u64) -> bool {
        let word = (position / 64) as usize;
        self.page(word / PAGE).is_some_and(|page| page[word % PAGE].load(Relaxed) >> (position % 64) & 1 == 1)
    }

    /// The positions that lie in `range`, in rising order.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = u64> + '_ {
        let words = (range.start / 64) as usize..(range.end.div_ceil(64) as usize).min(self.pages.len() * PAGE);
        let pages =
            (words.start / PAGE..words.end.div_ceil(PAGE)).filter_map(|index| Some((index * PAGE, self.page(index)?)));
        pages
            .flat_map(move |(first, page)| {
                (words.start.max(first)..words.end.min(first + PAGE))
                    .map(move |word| (word, page[word - first].load(Relaxed)))
            })
            .flat_map(|(word, bits)| {
                let rests = std::iter::successors((bits != 0).then_some(bits), |bits| {
                    Some(bits & (bits - 1)).filter(|&rest| rest != 0)
                });
                rests.map(move |bits| word as u64 * 64 + u64::from(bits.trailing_zeros()))
            })
            .filter(move |position| range.contains(position))
    }

    /// Every position, in rising order.
    pub fn iter(&self) -> impl Iterator<Item = u64> + '_ {
        self.within(0..u64::MAX)
    }

    /// Whether any position lies in `range`.
    pub fn touches(&self, range: Range<u64>) -> bool {
        self.within(range).next().is_some()
    }

    /// How many positions it has.
    pub fn count(&self) -> u64 {
        let words = self.pages.iter().filter_map(OnceLock::get).flatten();
        words.map(|word| u64::from(word.load(Relaxed).count_ones())).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_come_back_in_order_across_pages() {
        let set = RowSet::of(&[5_000_000, 63, 0, 64, 262_144, 262_143, 63]);
        assert_eq!(set.iter().collect::<Vec<_>>(), [0, 63, 64, 262_143, 262_144, 5_000_000]);
        assert_eq!(set.within(63..262_144).collect::<Vec<_>>(), [63, 64, 262_143]);
        assert_eq!((set.count(), set.contains(64), set.contains(65), set.contains(1 << 40)), (6, true, false, false));
        assert!(!set.touches(262_145..5_000_000));
    }
}
