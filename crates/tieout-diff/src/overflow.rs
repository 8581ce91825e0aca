//! Settles doubts whose rows do not fit in memory, by partitioning the rows to disk by key.

use tieout_dataset::{Context, Dataset, Held, Partitioner, RowSet, RowWriter, Rows, ScanRequest, for_each_batch};
use tieout_model::{Error, Result, Side, Sides};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Tally;
use crate::engine::Summer;
use crate::ledger::Ledger;
use crate::narrow::Narrow;
use crate::pass::{Keeping, Reading, pass};
use crate::sieve::{Job, Round};

const MAX_PARTITIONS: usize = 1024;
/// Rows that share a key may always take this much, whatever the limit.
const LEAST_GROUP: usize = 64 << 20;

/// For a round that spills only a few columns: which, and where the rows go that they do not settle.
type Narrowing<'a> = Option<(&'a Narrow<'a>, &'a Sides<RowSet>)>;

/// The rows of both sides, partitioned alike.
struct Spilled<'a> {
    sides: Sides<Partitioner<Rows>>,
    /// How many times these rows have been partitioned before.
    depth: u64,
    narrowing: Narrowing<'a>,
}

impl<'a> Spilled<'a> {
    /// Partitions for about `size` bytes of rows.
    fn new(size: usize, depth: u64, narrowing: Narrowing<'a>, context: &Context) -> Self {
        let partitions = (size + size / 2).div_ceil(partition_budget(context)).clamp(2, MAX_PARTITIONS);
        Self { sides: Sides::from_fn(|_| Partitioner::new(partitions, 0)), depth, narrowing }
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
    spilled: &'a Spilled<'a>,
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

    /// Reads the `wanted` rows of `datasets` again, and gives each its fate. With `narrow`, a first round spills only
    /// a few columns, and a second takes the rows that those did not settle.
    pub fn resolve_on_disk(
        &self,
        datasets: Sides<&dyn Dataset>,
        mut wanted: Sides<RowSet>,
        narrow: Option<&Narrow>,
        context: &Context,
    ) -> Result<Tally> {
        let mut tally = Tally::default();
        if let Some(narrow) = narrow {
            let left = self.ends.map(RowSet::new);
            tally = self.round_on_disk(datasets, &wanted, Some((narrow, &left)), context)?;
            wanted = left;
        }
        tally.add(&self.round_on_disk(datasets, &wanted, None, context)?);
        Ok(tally)
    }

    fn round_on_disk(
        &self,
        datasets: Sides<&dyn Dataset>,
        wanted: &Sides<RowSet>,
        narrowing: Narrowing,
        context: &Context,
    ) -> Result<Tally> {
        let counts = wanted.as_ref().map(RowSet::count);
        let all: Vec<usize> = self.engine.columns().collect();
        let kept = narrowing.map_or(all.clone(), |(narrow, _)| narrow.with_key());
        // Rows on disk have no dictionaries, and so are larger than rows that are held.
        let row_size = |side: Side| 3 * datasets[side].size().per_row() * kept.len() / all.len().max(1) + 32;
        let spilled = Spilled::new(
            Side::BOTH.iter().map(|&side| counts[side] as usize * row_size(side)).sum(),
            0,
            narrowing,
            context,
        );
        context.progress().begin("spilling rows that differ", counts.source + counts.target);
        for side in Side::BOTH.into_iter().filter(|&side| counts[side] > 0) {
            let scans = vec![(datasets[side], ScanRequest::all(datasets[side], context).only(&wanted[side]))];
            let start = || {
                (self.router(&spilled, side, context), narrowing.map(|(narrow, _)| narrow.shaper(side, &all, &kept)))
            };
            let routers = for_each_batch(scans, start, |(router, shaper), _, batch| {
                let rows = match shaper {
                    Some(shaper) => shaper.shape(batch).map(Rows::from),
                    None => Rows::of(&batch, datasets[side].schema()),
                };
                router.send(rows.map_err(|error| error.in_file(datasets[side].input().name))?)
            })?;
            routers.into_iter().try_for_each(|(mut router, _)| router.writer.flush())?;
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
                self.resolve_rows(rows, spilled.narrowing, tally, context)
            });
        }
        // A partition that hardly shrank is nearly all one key, which no hash will split.
        let stuck = size > parent / 8 * 7 && spilled.depth >= 4;
        if size <= partition_budget(context) || (stuck && size <= context.share(25).max(LEAST_GROUP)) {
            return self.resolve_rows(
                Sides::try_from_fn(|side| blocks(side).collect())?,
                spilled.narrowing,
                tally,
                context,
            );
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
        let finer =
            Spilled::new(size.max(8 * partition_budget(context)), spilled.depth + 1, spilled.narrowing, context);
        for side in Side::BOTH {
            let mut router = self.router(&finer, side, context);
            blocks(side).try_for_each(|block| router.send(block?))?;
            router.writer.flush()?;
        }
        (0..finer.sides.source.partitions())
            .try_for_each(|partition| self.resolve_partition(&finer, partition, size, tally, context))
    }

    /// A whole diff in memory, on this thread, of rows that include every row they could pair with.
    fn resolve_rows(
        &self,
        mut blocks: Sides<Vec<Rows>>,
        narrowing: Narrowing,
        tally: &mut Tally,
        context: &Context,
    ) -> Result<()> {
        let mut alone = context.clone();
        (alone.threads, alone.memory_limit) = (1, context.memory_limit.max(8 * LEAST_GROUP));
        let held = Sides::try_from_fn(|side| {
            let rows = Rows::concat(&std::mem::take(&mut blocks[side]))?.map(Rows::sorted).transpose()?;
            Ok::<_, Error>(Held::new(
                self.engine.plan.views[side].clone(),
                rows.into_iter().map(Rows::into_batch).collect(),
            ))
        })?;
        let ledger = Ledger::new(held.iter().map(|held| held.size().rows).max().unwrap_or(0), &alone);
        let reading = if narrowing.is_some() { Reading::Narrowed } else { Reading::Columns };
        pass(
            self.engine,
            held.as_ref().map(|held| held as &dyn Dataset),
            reading,
            &ledger,
            &Keeping::default(),
            &alone,
        )?;
        let mut doubts = self.sieve(&ledger, Round::Later, &alone)?.kept(tally)?;
        match narrowing {
            None => tally.add(&self.resolve(held.as_ref(), doubts, &alone)?),
            Some((narrow, left)) => {
                tally.add(&narrow.settle(held.as_ref(), &mut doubts, &alone)?);
                doubts.iter_mut().for_each(|doubts| doubts.drain_into(left));
            }
        }
        Ok(())
    }
}
