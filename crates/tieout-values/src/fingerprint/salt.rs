//! The hash functions behind fingerprints.
//!
//! Words and short text go through a multilinear hash modulo 2^128 with random keys, which costs two
//! multiplications a word. Longer text goes through seeded XXH3-128.

use tieout_base::{Error, Result};
use xxhash_rust::xxh3::{xxh3_128_with_secret, xxh3_128_with_seed};

/// The randomness of one run. Nothing in a report may depend on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seed(u128);

impl Seed {
    /// A seed from these bits. They must be fresh and random wherever fingerprints prove equality.
    pub const fn new(bits: u128) -> Self {
        Self(bits)
    }

    /// A seed that nobody can have foreseen, as fingerprints need if they are to prove equality.
    pub fn fresh() -> Result<Self> {
        let mut bits = [0; 16];
        getrandom::fill(&mut bits)
            .map_err(|error| Error::new(format!("the system gives no random numbers: {error}")))?;
        Ok(Self(u128::from_le_bytes(bits)))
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

/// Fingerprints raw records. For long ones it is quicker than a [`Seed`], which XXH3 expands anew for each.
pub struct RecordPrinter([u128; 12]);

impl RecordPrinter {
    /// A printer whose fingerprints are comparable with those of any other of this `seed`.
    pub fn new(seed: Seed) -> Self {
        Self(std::array::from_fn(|index| seed.of(usize::MAX - index).0))
    }

    /// The fingerprint of `record`.
    #[inline]
    pub fn print(&self, record: &[u8]) -> u128 {
        xxh3_128_with_secret(record, bytemuck::bytes_of(&self.0))
    }
}

const SHORT: usize = 48;

/// The random keys of one column.
#[derive(Clone)]
pub(super) struct Salt {
    pub null: u128,
    factors: [u128; SHORT / 8],
    lengthy: bool,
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
        // The length is one more word of the hash.
        let (empty, step) = (next().0, next().0 | 1);
        Self {
            null: next().0,
            factors: std::array::from_fn(|_| next().0 | 1),
            lengthy: false,
            word: next().0,
            by_length: std::array::from_fn(|length| step.wrapping_mul(length as u128).wrapping_add(empty)),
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

    /// For a word of one of several kinds, where [`Salt::wide`] is that of the kind 0.
    #[inline(always)]
    pub fn of_kind(&self, kind: i64, word: i128) -> u128 {
        self.wide(word).wrapping_add(self.times(2, kind as u64))
    }

    pub fn bytes(&self, bytes: &[u8]) -> u128 {
        let mut padded = [0; SHORT];
        match padded.get_mut(..bytes.len()) {
            Some(start) => start.copy_from_slice(bytes),
            None => return self.long.of_bytes(bytes),
        }
        self.short(&padded, bytes.len())
    }

    /// The same for the first `length` bytes of `rest`. What follows them lets whole words be loaded.
    #[inline(always)]
    pub fn bytes_at(&self, rest: &[u8], length: usize) -> u128 {
        match rest.first_chunk() {
            Some(padded) if length <= SHORT => self.short(padded, length),
            _ => self.bytes(&rest[..length]),
        }
    }

    /// Words past the text are masked to 0 and add nothing, so all lengths up to a step share one branch.
    #[inline(always)]
    fn short(&self, padded: &[u8; SHORT], length: usize) -> u128 {
        static MASKS: [[u8; SHORT]; 2] = [[0xff; SHORT], [0; SHORT]];
        let (words, masks) = (padded.as_chunks().0, MASKS.as_flattened()[SHORT - length..][..SHORT].as_chunks().0);
        let sum = |range: std::ops::Range<usize>| {
            let word =
                |index: usize| self.times(index, u64::from_le_bytes(words[index]) & u64::from_le_bytes(masks[index]));
            range.map(word).fold(self.by_length[length], u128::wrapping_add)
        };
        if length <= 16 && !self.lengthy { sum(0..2) } else { sum(0..SHORT / 8) }
    }

    /// Says whether most text is over two words long, in which case a branch for short text costs more than it saves.
    pub fn expect_lengthy(&mut self, lengthy: bool) {
        self.lengthy = lengthy;
    }

    /// For the encoding of a value that is neither a word nor text.
    #[inline]
    pub fn encoded(&self, bytes: &[u8]) -> u128 {
        self.encoded.of_bytes(bytes)
    }
}
