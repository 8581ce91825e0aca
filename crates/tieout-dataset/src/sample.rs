//! Repeatable samples of rows, chosen by position alone.

use std::ops::Range;

use crate::Size;

/// A repeatable lot for each position, spread evenly over all 64-bit numbers.
#[inline]
pub fn lot(position: u64) -> u64 {
    let mixed = (position + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

/// How many rows a sample of a dataset may have: `most`, or fewer if its rows are very long.
pub fn sample_size(size: Size, most: usize) -> usize {
    ((16 << 20) / size.per_row()).clamp(most.min(32), most)
}

/// A sample of a few thousand rows of a whole dataset: one from each of some equal stretches of positions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Spread {
    stride: u64,
}

impl Spread {
    /// The sample of a dataset of this size. A small one is taken whole.
    pub fn of(size: Size) -> Self {
        Self { stride: (size.rows / sample_size(size, 4096) as u64).max(1) }
    }

    /// The sample's positions in `range`, in rising order. The dataset may lack some of them.
    pub fn within(self, range: Range<u64>) -> impl Iterator<Item = u64> {
        let starts =
            (range.start / self.stride..range.end.div_ceil(self.stride)).map(move |stretch| stretch * self.stride);
        starts
            .map(move |start| start + (lot(start) >> 16) % self.stride)
            .filter(move |position| range.contains(position))
    }
}
