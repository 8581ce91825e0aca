//! Grouping entries by key, to find the row that stands for each key.

use std::collections::hash_map::Entry::{Occupied, Vacant};

use foldhash::HashMap;
use tieout_dataset::{Context, Partitioner, RowSet, Scatter};
use tieout_model::{Error, Keep, Result};
use tieout_values::{Form, Seed};

use crate::ROW_COUNT;
use crate::entries::{self, Entry, Read};
use crate::layout::Layout;

/// The most bytes that a key takes in a hash table that is growing.
const KEY_BYTES: usize = 4 * size_of::<Entry>();
/// Counts are filed in at most so many stretches of positions.
const MAX_STRETCHES: u64 = 4096;

/// The position and the count of the row that stands for each key, by the key's fingerprint.
type Groups = HashMap<u128, (u64, i64)>;

/// The rows to write.
pub struct Survivors {
    pub rows: RowSet,
    /// The position and the count of those whose count is not 1. Each partition is a `stretch` of positions.
    pub counts: Partitioner<Vec<[u64; 2]>>,
    pub stretch: u64,
    pub read: Read,
    pub outcome: Outcome,
}

/// Under one seed, two groupings have the same outcome only if they would write the same file.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Outcome {
    pub rows: u64,
    /// Those that stand for more than one.
    pub repeated: u64,
    digest: u128,
}

impl Outcome {
    fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.repeated += other.repeated;
        self.digest = self.digest.wrapping_add(other.digest);
    }
}

impl Survivors {
    /// Reads all rows, and groups those whose keys are equal under `forms`.
    pub fn find(layout: &Layout, forms: &[Form], keep: Keep, seed: Seed, context: &Context) -> Result<Self> {
        let (entries, read) = entries::read(layout, forms, seed, context)?;
        let stretch = (context.share(10) as u64 / 32).clamp(16, 1 << 20).max(read.end.div_ceil(MAX_STRETCHES));
        let counts = Partitioner::new((read.end / stretch + 1) as usize, context.share(10));
        let rows = RowSet::new(read.end);
        let most_keys = (context.share(20) / context.threads / KEY_BYTES).max(4);

        context.progress().begin("grouping", 0);
        let start = || (Groups::default(), Scatter::new(&counts, context), Outcome::default());
        let workers = context.each(entries.partitions(), start, |(groups, scatter, outcome), partition| {
            let mut slices = vec![Slice::default()];
            while let Some(slice) = slices.pop() {
                context.check()?;
                if !slice.group(entries.read(partition), keep, most_keys, groups)? {
                    slices.extend(slice.halves());
                    continue;
                }
                for &(position, count) in groups.values() {
                    let counted = [position, count as u64];
                    rows.insert(position);
                    let digest = seed.of_bytes(bytemuck::bytes_of(&counted));
                    outcome.add(Outcome { rows: 1, repeated: u64::from(count > 1), digest });
                    if count > 1 {
                        scatter.push((position / stretch) as usize, counted)?;
                    }
                }
            }
            Ok(())
        })?;

        let mut all = Outcome::default();
        for (_, scatter, outcome) in workers {
            scatter.finish()?;
            all.add(outcome);
        }
        Ok(Self { rows, counts, stretch, read, outcome: all })
    }
}

/// The keys of a partition whose [spread](Entry::spread) has these `bits` under the `mask`.
#[derive(Clone, Copy, Default)]
struct Slice {
    mask: u64,
    bits: u64,
}

impl Slice {
    fn halves(self) -> [Self; 2] {
        [0, self.mask + 1].map(|bit| Self { mask: self.mask << 1 | 1, bits: self.bits | bit })
    }

    /// Fills `groups`, or gives `false` if there are more than `most_keys`. Copies of a key take no memory.
    fn group(
        self,
        blocks: impl Iterator<Item = Result<Vec<Entry>>>,
        keep: Keep,
        most_keys: usize,
        groups: &mut Groups,
    ) -> Result<bool> {
        groups.clear();
        for block in blocks {
            for entry in block?.iter().filter(|entry| self.mask == 0 || entry.spread() & self.mask == self.bits) {
                match groups.entry(entry.print) {
                    Vacant(group) => drop(group.insert((entry.position, entry.count))),
                    Occupied(group) => absorb(group.into_mut(), entry, keep)?,
                }
            }
            if groups.len() > most_keys && self.mask != u64::MAX {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn absorb((position, count): &mut (u64, i64), copy: &Entry, keep: Keep) -> Result<()> {
    *position = match keep {
        Keep::First => copy.position.min(*position),
        Keep::Last => copy.position.max(*position),
    };
    let sum = count.checked_add(copy.count);
    *count =
        sum.ok_or_else(|| Error::new(format!("the `{ROW_COUNT}` of one row adds up to more than 64 bits hold")))?;
    Ok(())
}
