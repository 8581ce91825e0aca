//! The hash functions behind fingerprints.
//!
//! Words and short text go through a multilinear hash modulo 2^128 with random keys, which costs two
//! multiplications a word. Longer text goes through seeded XXH3-128.

use xxhash_rust::xxh3::xxh3_128_with_seed;

/// The randomness of one run. Nothing in a report may depend on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seed(u128);

impl Seed {
    /// A seed from these bits. They must be fresh and random wherever fingerprints prove equality.
    pub const fn new(bits: u128) -> Self {
        Self(bits)
    }

    /// An independent seed for the part with this `index`, such as a column.
    pub fn of(self, index: usize) -> Self {
        Self(xxh3_128_with_seed(&self.0.to_le_bytes(), index as u64))
    }

    /// The fingerprint of a whole record of bytes.
    #[inline]
    pub fn of_bytes(self, bytes: &[u8]) -> u128 {
        xxh3_128_with_seed(bytes, self.0 as u64)
    }
}

const SHORT: usize = 16;

/// The random keys of one column.
#[derive(Clone)]
pub(super) struct Salt {
    pub null: u128,
    factors: [u128; 2],
    word: u128,
    by_length: [u128; SHORT + 1],
    long: Seed,
    encoded: Seed,
}

impl Salt {
    pub fn new(seed: Seed) -> Self {
        // Counted down, apart from the seeds of a nested column's fields.
        let mut indices = (0..).map(|index| usize::MAX - index);
        let mut next = || seed.of(indices.next().unwrap_or_default());
        Self {
            null: next().0,
            factors: [next().0 | 1, next().0 | 1],
            word: next().0,
            by_length: std::array::from_fn(|_| next().0),
            long: next(),
            encoded: next(),
        }
    }

    /// Gives empty text the fingerprint of NULL.
    pub fn take_empty_for_null(&mut self) {
        self.by_length[0] = self.null;
    }

    /// Folding the top half down first lets a change there reach nearly all bits of the product.
    #[inline(always)]
    fn times(&self, factor: usize, word: u64) -> u128 {
        self.factors[factor].wrapping_mul((word ^ (word >> 32)).into())
    }

    #[inline(always)]
    pub fn word(&self, word: i64) -> u128 {
        self.times(0, word as u64).wrapping_add(self.word)
    }

    /// The same as [`Salt::word`] for any value that fits it.
    #[inline(always)]
    pub fn wide(&self, word: i128) -> u128 {
        let above = (word >> 64) as i64 ^ (word as i64 >> 63);
        self.word(word as i64).wrapping_add(self.times(1, above as u64))
    }

    #[inline(always)]
    pub fn bytes(&self, bytes: &[u8]) -> u128 {
        let length = bytes.len();
        // The words overlap, which is unambiguous because the length counts too.
        let print = if length > SHORT {
            return self.long.of_bytes(bytes);
        } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
            self.times(0, u64::from_le_bytes(*first)).wrapping_add(self.times(1, u64::from_le_bytes(*last)))
        } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
            self.times(0, u64::from(u32::from_le_bytes(*first)) << 32 | u64::from(u32::from_le_bytes(*last)))
        } else if length > 0 {
            self.times(0, u32::from_le_bytes([bytes[0], bytes[length / 2], bytes[length - 1], 0]).into())
        } else {
            0
        };
        print.wrapping_add(self.by_length[length])
    }

    /// For the encoding of a value that is neither a word nor text.
    #[inline]
    pub fn encoded(&self, bytes: &[u8]) -> u128 {
        self.encoded.of_bytes(bytes)
    }
}
