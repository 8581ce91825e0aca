//! Settles doubts whose rows do not fit in memory, by partitioning the rows to disk by key.

use tieout_dataset::{Context, Dataset, Held, Partitioner, RowSet, RowWriter, Rows, ScanRequest, for_each_batch};
use tieout_model::{Error, Result, Side, Sides};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Tally;
use crate::engine::Summer;
use crate::ledger::Ledger;
use crate::pass::{Keeping, pass};
use crate::sieve::{Job, Round};

const MAX_PARTITIONS: usize = 512;
/// Rows that share a key may always take this much, whatever the limit.
const LEAST_GROUP: usize = 64 << 20;

/// The rows of both sides, partitioned alike.
struct Spilled {
    sides: Sides<Partitioner<Rows>>,
    /// How many times these rows have been partitioned before.
    depth: u64,
}

impl Spilled {
    /// Partitions for about `size` bytes of rows.
    fn new(size: usize, depth: u64, context: &Context) -> Self {
        let partitions = (2 * size).div_ceil(partition_budget(context)).clamp(2, MAX_PARTITIONS);
        Self { sides: Sides::from_fn(|_| Partitioner::new(partitions, 0)), depth }
    }

    fn size(&self, partition: usize) -> usize {
        self.sides.iter().map(|rows| rows.size(partition)).sum()
    }
}

/// The size of a partition that one thread can load, sort and compare.
fn partition_budget(context: &Context) -> usize {
    (context.share(20) / context.threads).clamp(1 << 16, 256 << 20)
}

/// One thread's way of sending one side's rows to their partitions.
struct Router<'a> {
    summer: Summer<'a>,
    writer: RowWriter<'a>,
    spilled: &'a Spilled,
}

impl Router<'_> {
    fn send(&mut self, rows: Rows) -> Result<()> {
        let mut keys = vec![0; rows.len()];
        self.summer.add(&rows.columns, &mut keys);
        let (depth, partitions) = (self.spilled.depth, self.spilled.sides.source.partitions());
        self.writer
            .write(rows, keys.iter().map(|key| xxh3_64_with_seed(&key.to_le_bytes(), depth) as usize % partitions))
    }
}

impl Job<'_> {
    fn router<'a>(&'a self, spilled: &'a Spilled, side: Side, context: &Context) -> Router<'a> {
        let columns = self.engine.grouping().into_iter().map(|column| (column, column));
        let writer = RowWriter::new(&spilled.sides[side], context.share(30) / context.threads);
        Router { summer: Summer::new(self.engine, side, columns, self.engine.last_grain()), writer, spilled }
    }

    /// Reads the `wanted` rows of `datasets` again, and gives each its fate.
    pub fn resolve_on_disk(
        &self,
        datasets: Sides<&dyn Dataset>,
        wanted: &Sides<RowSet>,
        context: &Context,
    ) -> Result<Tally> {
        let counts = wanted.as_ref().map(RowSet::count);
        // Rows on disk have no dictionaries, and so are larger than rows that are held.
        let size = Side::BOTH.iter().map(|&side| 2 * counts[side] as usize * datasets[side].size().per_row()).sum();
        let spilled = Spilled::new(size, 0, context);
        context.progress().begin("spilling rows that differ", counts.source + counts.target);
        for side in Side::BOTH.into_iter().filter(|&side| counts[side] > 0) {
            let scans = vec![(datasets[side], ScanRequest::all(datasets[side], context).only(&wanted[side]))];
            let send = |router: &mut Router, _, batch| {
                let rows = Rows::of(&batch, datasets[side].schema());
                router.send(rows.map_err(|error| error.in_file(datasets[side].input().name))?)
            };
            for_each_batch(scans, || self.router(&spilled, side, context), send)?
                .iter_mut()
                .try_for_each(|router| router.writer.flush())?;
        }
        context.progress().begin("comparing", counts.source + counts.target);
        let resolve =
            |tally: &mut Tally, partition| self.resolve_partition(&spilled, partition, usize::MAX, tally, context);
        Ok(context.each(spilled.sides.source.partitions(), Tally::default, resolve)?.into_iter().collect())
    }

    /// Settles one partition, which was split from one of `parent` rows.
    fn resolve_partition(
        &self,
        spilled: &Spilled,
        partition: usize,
        parent: usize,
        tally: &mut Tally,
        context: &Context,
    ) -> Result<()> {
        let size = spilled.size(partition);
        let blocks = |side: Side| spilled.sides[side].take(partition);
        if let Some(empty) = Side::BOTH.into_iter().find(|&side| spilled.sides[side].size(partition) == 0) {
            return blocks(empty.other()).try_for_each(|block| {
                let mut rows = Sides::default();
                rows[empty.other()] = vec![block?];
                self.resolve_rows(rows, tally, context)
            });
        }
        // A partition that hardly shrank is nearly all one key, which no hash will split.
        let stuck = size > parent / 8 * 7 && spilled.depth >= 4;
        if size <= partition_budget(context) || (stuck && size <= context.share(25).max(LEAST_GROUP)) {
            return self.resolve_rows(Sides::try_from_fn(|side| blocks(side).collect())?, tally, context);
        }
        if stuck {
            let what =
                if self.engine.key.is_empty() { "are alike but for values under a tolerance" } else { "share one key" };
            return Err(Error::new(format!(
                "rows that {what}, and differ, need {} MB together: over a quarter of the memory limit",
                size >> 20
            ))
            .help("raise --memory-limit, or give a key that tells these rows apart"));
        }
        let finer = Spilled::new(size.max(8 * partition_budget(context)), spilled.depth + 1, context);
        for side in Side::BOTH {
            let mut router = self.router(&finer, side, context);
            blocks(side).try_for_each(|block| router.send(block?))?;
            router.writer.flush()?;
        }
        (0..finer.sides.source.partitions())
            .try_for_each(|partition| self.resolve_partition(&finer, partition, size, tally, context))
    }

    /// A whole diff in memory, on this thread, of rows that include every row they could pair with.
    fn resolve_rows(&self, mut blocks: Sides<Vec<Rows>>, tally: &mut Tally, context: &Context) -> Result<()> {
        let mut alone = context.clone();
        (alone.threads, alone.memory_limit) = (1, context.memory_limit.max(8 * LEAST_GROUP));
        let held = Sides::try_from_fn(|side| {
            let rows = Rows::concat(&std::mem::take(&mut blocks[side]))?.map(Rows::sorted).transpose()?;
            // Many small batches make a position quick to find.
            let batches = rows.iter().flat_map(|rows| {
                (0..rows.len()).step_by(2048).map(|start| rows.slice(start..rows.len().min(start + 2048)))
            });
            Ok::<_, Error>(Held::new(self.engine.plan.views[side].clone(), batches.map(Rows::into_batch).collect()))
        })?;
        let ledger = Ledger::new(held.iter().map(|held| held.size().rows).max().unwrap_or(0), &alone);
        pass(self.engine, held.as_ref().map(|held| held as &dyn Dataset), false, &ledger, &Keeping::default(), &alone)?;
        let doubts = self.sieve(&ledger, Round::Later, &alone)?.kept(tally)?;
        tally.add(&self.resolve(held.as_ref(), doubts, &alone)?);
        Ok(())
    }
}
