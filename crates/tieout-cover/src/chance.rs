//! Chance that depends on nothing but a seed and a place, so that any cell can be drawn by any thread in any order.

const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// Stirs the bits of a word. No two words give the same result.
#[inline(always)]
pub fn mix(word: u64) -> u64 {
    let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}

/// A seed of its own for the thing with this name.
pub fn salted(seed: u64, name: &str) -> u64 {
    name.bytes().fold(mix(seed ^ GOLDEN), |salt, byte| mix(salt.wrapping_add(GOLDEN) ^ u64::from(byte)))
}

/// A stream of random words: SplitMix64.
#[derive(Debug, Clone)]
pub struct Chance(u64);

impl Chance {
    /// The stream for one `place` under a `salt`.
    #[inline(always)]
    pub fn at(salt: u64, place: u64) -> Self {
        Self(mix(salt ^ place.wrapping_mul(GOLDEN)))
    }

    /// The next word.
    #[inline(always)]
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN);
        mix(self.0)
    }

    /// A number from 0 to just below `end`.
    #[inline(always)]
    pub fn below(&mut self, end: u64) -> u64 {
        ((u128::from(self.word()) * u128::from(end)) >> 64) as u64
    }

    /// An index into so many items.
    #[inline(always)]
    pub fn index(&mut self, end: usize) -> usize {
        self.below(end as u64) as usize
    }

    /// One of `items`, which must not be empty.
    #[inline(always)]
    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.index(items.len())]
    }

    /// Puts `items` in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).rev().for_each(|last| items.swap(last, self.index(last + 1)));
    }
}

/// Chooses among things by their weights, in constant time: Walker's alias method.
#[derive(Debug, Clone)]
pub struct Weighted(Vec<(u32, u32)>);

impl Weighted {
    /// There must be a weight. If all are zero, they count as equal.
    pub fn new(weights: &[f64]) -> Self {
        let (total, count) = (weights.iter().sum::<f64>(), weights.len());
        let share = |weight: &f64| if total > 0.0 { weight / total * count as f64 } else { 1.0 };
        let mut shares: Vec<f64> = weights.iter().map(share).collect();
        let mut slots: Vec<(u32, u32)> = (0..count as u32).map(|own| (u32::MAX, own)).collect();
        let (mut light, mut heavy): (Vec<usize>, Vec<usize>) = (0..count).partition(|&index| shares[index] < 1.0);
        while let (Some(short), Some(&donor)) = (light.pop(), heavy.last()) {
            slots[short] = ((shares[short] * f64::from(u32::MAX)) as u32, donor as u32);
            shares[donor] -= 1.0 - shares[short];
            if shares[donor] < 1.0 && heavy.len() > 1 {
                light.extend(heavy.pop());
            }
        }
        Self(slots)
    }

    /// The index of a weight.
    #[inline(always)]
    pub fn draw(&self, chance: &mut Chance) -> usize {
        let word = chance.word();
        let slot = (((word >> 32) * self.0.len() as u64) >> 32) as usize;
        let (keep, other) = self.0[slot];
        std::hint::select_unpredictable((word as u32) < keep, slot, other as usize)
    }
}

/// The place of `index` in a shuffle of the numbers below `end`, which `salt` chooses.
#[inline]
pub fn shuffled(index: u64, end: u64, salt: u64) -> u64 {
    let bits = (u64::BITS - end.saturating_sub(1).leading_zeros()).max(2);
    let (mask, mut place) = (u64::MAX >> (u64::BITS - bits), index % end.max(1));
    // Each round is a bijection on the words of so many bits, so walking on from one past the end comes back.
    loop {
        for round in 0..3 {
            place = place.wrapping_add(salt.rotate_left(21 * round)).wrapping_mul(GOLDEN) & mask;
            place ^= place >> bits.div_ceil(2);
        }
        if place < end.max(1) {
            return place;
        }
    }
}
