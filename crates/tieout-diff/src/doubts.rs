//! The rows that fingerprints could not settle.

use std::ops::Range;
use std::sync::Mutex;

use tieout_dataset::storage::lock;
use tieout_dataset::{Context, RowSet};
use tieout_model::{Side, Sides};

use crate::ledger::BLOCK_ENTRIES;

/// A row, with the fingerprint of its cells.
#[derive(Debug, Clone, Copy)]
pub struct Row {
    pub position: u64,
    pub print: u128,
}

/// A source row and a target row that are partners, and whose fingerprints differ.
#[derive(Debug, Clone, Copy)]
pub struct Pair {
    pub positions: Sides<u64>,
    /// The source's fingerprint less the target's.
    pub gap: u128,
}

impl Pair {
    #[inline]
    pub fn of(source: Row, target: Row) -> Self {
        Self {
            positions: Sides { source: source.position, target: target.position },
            gap: source.print.wrapping_sub(target.print),
        }
    }
}

/// Some pairs for one thread.
pub struct Task(Mutex<Vec<Vec<Pair>>>);

impl Task {
    /// Removes the pairs.
    pub fn take(&self) -> Vec<Pair> {
        std::mem::take(&mut *lock(&self.0)).concat()
    }
}

/// Rows that share a key, with several on a side, which only their values can pair.
#[derive(Debug, Default)]
pub struct Tangles {
    pub rows: Sides<Vec<Row>>,
    /// Where each group stands in `rows`.
    pub groups: Vec<Sides<Range<usize>>>,
}

/// What is left after the sieve.
#[derive(Debug)]
pub struct Doubts {
    /// In buckets by source position, so that the rows of a bucket lie close together. A bucket is a list of blocks
    /// of the size of the ledger's, so that each takes the memory of one that the sieve has just freed.
    pairs: Vec<Vec<Vec<Pair>>>,
    shift: u32,
    pub tangles: Tangles,
    /// Rows with no partner so far.
    pub lone: Sides<Vec<Row>>,
    /// About the memory that all these take.
    pub size: usize,
}

impl Doubts {
    /// No doubts, for a source whose positions are below `end`.
    pub fn new(end: u64, buckets: usize) -> Self {
        let shift = (end / buckets.clamp(1, 4096) as u64).max(1).ilog2();
        Self {
            pairs: vec![Vec::new(); (end >> shift) as usize + 1],
            shift,
            tangles: Tangles::default(),
            lone: Sides::default(),
            size: 0,
        }
    }

    #[inline]
    pub fn add_pair(&mut self, pair: Pair) {
        let bucket = &mut self.pairs[(pair.positions.source >> self.shift) as usize];
        match bucket.last_mut() {
            Some(block) if block.len() < BLOCK_ENTRIES => block.push(pair),
            Some(_) => bucket.push_mut(Vec::with_capacity(BLOCK_ENTRIES)).push(pair),
            None => bucket.push(vec![pair]),
        }
        self.size += size_of::<Pair>();
    }

    #[inline]
    pub fn add_lone(&mut self, side: Side, row: Row) {
        self.lone[side].push(row);
        self.size += size_of::<Row>();
    }

    /// Adds the rows that one key has left.
    pub fn add_group(&mut self, rows: Sides<&[Row]>) {
        match (rows.source, rows.target) {
            ([], _) | (_, []) => {
                Side::BOTH.into_iter().for_each(|side| rows[side].iter().for_each(|&row| self.add_lone(side, row)))
            }
            (&[source], &[target]) => self.add_pair(Pair::of(source, target)),
            _ => {
                let group = Sides::from_fn(|side| {
                    let all = &mut self.tangles.rows[side];
                    all.extend(rows[side]);
                    all.len() - rows[side].len()..all.len()
                });
                self.tangles.groups.push(group);
                self.size += (rows.source.len() + rows.target.len() + 1) * size_of::<Row>();
            }
        }
    }

    pub fn each_pair(&self) -> impl Iterator<Item = &Pair> {
        self.pairs.iter().flatten().flatten()
    }

    /// Removes all pairs, as tasks of about `size` pairs whose source rows lie close together.
    pub fn take_pairs(all: &mut [Doubts], size: usize, context: &Context) -> Vec<Task> {
        let total: usize = all.iter().flat_map(|doubts| &doubts.pairs).flatten().map(Vec::len).sum();
        // Neighbouring buckets are joined until there are enough pairs to be worth a visit to every batch.
        let (mut tasks, mut blocks, mut pairs) = (Vec::new(), Vec::new(), 0);
        for bucket in 0..all.first().map_or(0, |doubts| doubts.pairs.len()) {
            for block in all.iter_mut().flat_map(|doubts| std::mem::take(&mut doubts.pairs[bucket])) {
                pairs += block.len();
                blocks.push(block);
                if pairs >= size.min(total.div_ceil(context.threads)) {
                    tasks.push(Task(Mutex::new(std::mem::take(&mut blocks))));
                    pairs = 0;
                }
            }
        }
        tasks.extend((pairs > 0).then(|| Task(Mutex::new(blocks))));
        tasks
    }

    /// The position of each row of one side that is in doubt.
    pub fn positions(&self, side: Side) -> impl Iterator<Item = u64> + '_ {
        let rows = self.tangles.rows[side].iter().chain(&self.lone[side]).map(|row| row.position);
        self.each_pair().map(move |pair| pair.positions[side]).chain(rows)
    }

    /// The same for the doubts of all threads.
    pub fn all_positions(all: &[Doubts], side: Side) -> impl Iterator<Item = u64> + '_ {
        all.iter().flat_map(move |doubts| doubts.positions(side))
    }

    /// Forgets all but which rows are in doubt, and adds those to `wanted`.
    pub fn drain_into(&mut self, wanted: &Sides<RowSet>) {
        Side::BOTH.into_iter().for_each(|side| wanted[side].extend(self.positions(side)));
        self.pairs.fill(Vec::new());
        (self.tangles, self.lone, self.size) = Default::default();
    }
}
