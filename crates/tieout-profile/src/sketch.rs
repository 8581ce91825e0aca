//! Two summaries of bounded size, which do not depend on the order in which values come or on how they are shared out.

use arrow::buffer::{BooleanBuffer, NullBuffer};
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
    /// The indices of values that have been dropped.
    free: Vec<usize>,
    /// No greater print is counted.
    limit: u128,
}

impl Default for Counts {
    fn default() -> Self {
        Self { entries: HashMap::default(), values: Vec::new(), free: Vec::new(), limit: u128::MAX }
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
        let index = self.free.pop().unwrap_or(self.values.len());
        self.entries.insert(print, (count, index));
        match self.values.get_mut(index) {
            Some(old) => *old = value(),
            None => self.values.push(value()),
        }
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.entries.len() >= ROOM
    }

    /// Keeps the least prints, and hands the others' values and counts to `dropped`.
    #[cold]
    pub fn prune(&mut self, mut dropped: impl FnMut(&Value, u64)) {
        if self.entries.len() > KEPT {
            let mut prints: Vec<u128> = self.entries.keys().copied().collect();
            self.limit = self.limit.min(*prints.select_nth_unstable(KEPT - 1).1);
        } else if self.is_whole() {
            return;
        }
        // Built anew, since removing entries would leave marks that slow every search.
        for (print, (count, index)) in self.entries.drain().collect::<Vec<_>>() {
            if print <= self.limit {
                self.entries.insert(print, (count, index));
            } else {
                dropped(&self.values[index], count);
                self.free.push(index);
            }
        }
    }

    /// Adds the counts of `other`. It must be pruned afterwards.
    pub fn merge(&mut self, mut other: Self) {
        if other.entries.len() > self.entries.len() {
            std::mem::swap(self, &mut other);
        }
        self.limit = self.limit.min(other.limit);
        for (print, count, value) in other.into_entries() {
            match self.entries.get_mut(&print) {
                Some(entry) => entry.0 += count,
                None => self.insert(print, count, || value),
            }
        }
    }

    fn into_entries(self) -> impl Iterator<Item = (u128, u64, Value<'static>)> {
        let mut values = self.values;
        let entry = move |(print, (count, index))| (print, count, std::mem::replace(&mut values[index], Value::Null));
        self.entries.into_iter().map(entry)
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
    pub fn into_values(self) -> Vec<(Value<'static>, u64)> {
        self.into_entries().map(|(_, count, value)| (value, count)).collect()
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
    /// Offers one cell for each of `lots` that is not among the `nulls`. A `value` that is NULL is not taken either.
    pub fn add(&mut self, lots: &[u64], nulls: Option<&NullBuffer>, value: impl Fn(usize) -> Value<'static>) {
        let drawn = BooleanBuffer::collect_bool(lots.len(), |row| lots[row] <= self.limit);
        for row in nulls.map(|nulls| nulls.inner() & &drawn).unwrap_or(drawn).set_indices() {
            match (lots[row] <= self.limit).then(|| value(row)) {
                None | Some(Value::Null) => {}
                Some(value) => self.entries.push((lots[row], value)),
            }
            if self.entries.len() >= ROOM {
                self.prune();
            }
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
