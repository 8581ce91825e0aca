//! Partial totals, sorted into partitions by their keys.

use std::borrow::Cow;

use tieout_dataset::{Block, Partitioner};
use tieout_model::{Error, Result};
use tieout_values::sum::Sums;

use crate::figures::{COUNTS, ColumnFigures, Counts, Figures};

/// How many bits of a key choose its partition.
const BITS: u32 = 6;
/// So many groups are sorted into partitions at a time, since their figures stay in the cache.
const STRETCH: usize = 1 << 16;

/// Some of one dataset's totals. A key may stand in many pieces, and more than once in one.
#[derive(Clone)]
pub struct Piece {
    pub leg: usize,
    pub keys: Vec<u128>,
    pub figures: Figures,
}

pub struct Shelf {
    pub pieces: Partitioner<Piece>,
    /// How many of the keys' top bits are the same all over the shelf.
    spent: u32,
}

impl Shelf {
    pub fn new(budget: usize) -> Self {
        Self { pieces: Partitioner::new(1 << BITS, budget), spent: 0 }
    }

    /// A shelf on disk that divides one partition of this one.
    pub fn finer(&self) -> Self {
        Self { spent: self.spent + BITS, ..Self::new(0) }
    }

    /// Adds the groups that have rows.
    pub fn put(&self, leg: usize, keys: &[u128], figures: &Figures) -> Result<()> {
        for (stretch, start) in keys.chunks(STRETCH).zip((0..).step_by(STRETCH)) {
            let mut partitions = vec![Vec::new(); 1 << BITS];
            for (key, group) in stretch.iter().zip(start..).filter(|(_, group)| figures.rows.get(*group) > 0) {
                partitions[(key.rotate_left(self.spent) >> (128 - BITS)) as usize].push(group);
            }
            for (partition, groups) in partitions.iter().enumerate().filter(|(_, groups)| !groups.is_empty()) {
                let keys = groups.iter().map(|&group| keys[group as usize]).collect();
                self.pieces.push(partition, Piece { leg, keys, figures: figures.pick(groups) })?;
            }
        }
        Ok(())
    }
}

/// On disk, a piece is a series of runs of bytes, each after its length.
impl Block for Piece {
    fn size(&self) -> usize {
        self.keys.capacity() * 16 + self.figures.size()
    }

    fn to_bytes(&self) -> Result<Cow<'_, [u8]>> {
        let mut bytes = Vec::with_capacity(self.size());
        let mut put = |run: &[u8]| {
            bytes.extend((run.len() as u64).to_le_bytes());
            bytes.extend(run);
        };
        put(&[self.leg as u8]);
        put(bytemuck::cast_slice(&self.keys));
        put(bytemuck::cast_slice(&self.figures.rows.0));
        put(bytemuck::cast_slice(&self.figures.first));
        for column in &self.figures.columns {
            column.counts.iter().for_each(|counts| put(bytemuck::cast_slice(&counts.0)));
            column.sums.to_bytes().iter().for_each(|run| put(run));
        }
        Ok(bytes.into())
    }

    fn from_bytes(length: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Self> {
        let mut bytes = vec![0; length];
        fill(&mut bytes)?;
        let mut rest = &bytes[..];
        let next = || {
            let (length, after) = rest.split_first_chunk()?;
            let (run, after) = after.split_at_checked(u64::from_le_bytes(*length) as usize)?;
            rest = after;
            Some(run)
        };
        Self::of_runs(&std::iter::from_fn(next).collect::<Vec<_>>())
            .ok_or_else(|| Error::internal("spilled totals do not read"))
    }
}

impl Piece {
    fn of_runs(runs: &[&[u8]]) -> Option<Self> {
        let ([leg, keys, rows, first], columns) = runs.split_first_chunk()?;
        let counts = |run: &[u8]| Counts(bytemuck::pod_collect_to_vec(run));
        let column = |runs: &[&[u8]; COUNTS + 3]| {
            let sums = Sums::from_bytes(*runs.last_chunk()?)?;
            Some(ColumnFigures { counts: std::array::from_fn(|index| counts(runs[index])), sums })
        };
        let columns = columns.as_chunks().0.iter().map(column).collect::<Option<_>>()?;
        let figures = Figures { rows: counts(rows), first: bytemuck::pod_collect_to_vec(first), columns };
        Some(Self { leg: (*leg.first()?).into(), keys: bytemuck::pod_collect_to_vec(keys), figures })
    }
}
