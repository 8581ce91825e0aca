//! Two summaries of bounded size, which do not depend on the order in which values come or on how they are shared out.

use foldhash::HashMap;
use tieout_values::Value;

/// How many different values of a column are counted, and how many of its cells are sampled. Up to this, every figure
/// is exact. Past it, the standard error is 1% of a distinct count and at most 0.5 points of a share.
pub const KEPT: usize = 10_000;

/// A sketch is cut back to [`KEPT`] once it has so many entries, which just fill a hash table of 16,384 slots.
pub(crate) const ROOM: usize = 14_000;

/// The values whose prints are least, each with its exact count. Prints are spread evenly over all 128-bit numbers.
pub(crate) struct Counts {
    /// The count of each print, and the index of its value. The values stand apart so that the table stays in cache.
    entries: HashMap<u128, (u64, usize)>,
    values: Vec<Value<'static>>,
    /// No greater print is counted.
    limit: u128,
}

impl Default for Counts {
    fn default() -> Self {
        Self { entries: HashMap::default(), values: Vec::new(), limit: u128::MAX }
    }
}

impl Counts {
    /// Counts the value with this `print`, unless it is among those that are passed over. Says whether it did.
    #[inline(always)]
    pub fn add(&mut self, print: u128, count: u64, value: impl FnOnce() -> Value<'static>) -> bool {
        if print > self.limit {
            return false;
        }
        match self.entries.get_mut(&print) {
            Some(entry) => entry.0 += count,
            None => self.insert(print, count, value),
        }
        true
    }

    #[cold]
    fn insert(&mut self, print: u128, count: u64, value: impl FnOnce() -> Value<'static>) {
        self.entries.insert(print, (count, self.values.len()));
        self.values.push(value());
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.entries.len() >= ROOM
    }

    /// Keeps the least prints, and hands the others' values and counts to `dropped`.
    #[cold]
    pub fn prune(&mut self, mut dropped: impl FnMut(&Value, u64)) {
        let mut entries = self.drain();
        if entries.len() > KEPT {
            self.limit = self.limit.min(entries.select_nth_unstable_by_key(KEPT - 1, |entry| entry.0).1.0);
        }
        for (print, (count, value)) in entries {
            if print <= self.limit {
                self.insert(print, count, || value);
            } else {
                dropped(&value, count);
            }
        }
    }

    /// Adds the counts of `other`. It must be pruned afterwards.
    pub fn merge(&mut self, mut other: Self) {
        self.limit = self.limit.min(other.limit);
        for (print, (count, value)) in other.drain() {
            match self.entries.get_mut(&print) {
                Some(entry) => entry.0 += count,
                None => self.insert(print, count, || value),
            }
        }
    }

    fn drain(&mut self) -> Vec<(u128, (u64, Value<'static>))> {
        let mut value = |index: usize| std::mem::replace(&mut self.values[index], Value::Null);
        let entries = self.entries.drain().map(|(print, (count, index))| (print, (count, value(index)))).collect();
        self.values.clear();
        entries
    }

    /// Whether it holds every value.
    pub fn is_whole(&self) -> bool {
        self.limit == u128::MAX
    }

    /// About how many different values there are, where it does not hold them all.
    pub fn estimate(&self) -> u64 {
        ((KEPT - 1) as f64 * (u128::MAX as f64 / self.limit as f64)) as u64
    }

    /// The values and their counts, in no order.
    pub fn into_values(mut self) -> Vec<(Value<'static>, u64)> {
        self.drain().into_iter().map(|(_, (count, value))| (value, count)).collect()
    }
}

/// The cells whose lots are least.
pub(crate) struct Sample {
    entries: Vec<(u64, Value<'static>)>,
    /// No greater lot is taken.
    limit: u64,
}

impl Default for Sample {
    fn default() -> Self {
        Self { entries: Vec::new(), limit: u64::MAX }
    }
}

impl Sample {
    /// Offers one cell for each of `lots`. NULL is not taken.
    pub fn add(&mut self, lots: &[u64], value: impl Fn(usize) -> Value<'static>) {
        let mut row = 0;
        while let Some(skipped) = lots[row..].iter().position(|&lot| lot <= self.limit) {
            row += skipped;
            match value(row) {
                Value::Null => {}
                value => self.entries.push((lots[row], value)),
            }
            if self.entries.len() >= ROOM {
                self.prune();
            }
            row += 1;
        }
    }

    fn prune(&mut self) {
        if self.entries.len() > KEPT {
            self.limit = self.entries.select_nth_unstable(KEPT - 1).1.0;
            self.entries.truncate(KEPT);
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.prune();
    }

    /// The cells, each with a count of 1, in no order.
    pub fn into_values(mut self) -> Vec<(Value<'static>, u64)> {
        self.prune();
        self.entries.into_iter().map(|(_, value)| (value, 1)).collect()
    }
}
