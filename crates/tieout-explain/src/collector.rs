//! The sink that keeps what explanations need.

use std::sync::{Arc, Mutex};

use arrow::array::{ArrayRef, AsArray, UInt64Array};
use arrow::datatypes::UInt64Type;
use tieout_dataset::storage::lock;
use tieout_dataset::{Context, Partitioner, RowSet, Rows};
use tieout_diff::{Repeat, Sink};
use tieout_model::{DiffRequest, Result, Side, Sides};

/// Every break of a diff. Changed cells spill to disk; rows take a bit each.
pub struct Collector {
    pub ends: Sides<u64>,
    /// The target's are kept only for break files.
    pub changed: Sides<RowSet>,
    pub only_in: Sides<RowSet>,
    /// One partition for each column.
    cells: Partitioner<Rows>,
    /// The first few repeated keys of each side.
    first_repeats: Sides<Mutex<Vec<Repeat>>>,
    examples: usize,
    /// All repeated keys, if there are to be break files: for each side, in [`BUCKETS`] partitions by position.
    pub repeats: Option<Sides<Partitioner<Vec<Repeat>>>>,
}

/// Into how many stretches positions are cut, to put many of them in order within the memory limit.
pub const BUCKETS: usize = 256;

/// The stretch of a `position` that is below `end`.
pub fn bucket_of(position: u64, end: u64) -> usize {
    (position / end.div_ceil(BUCKETS as u64).max(1 << 14)) as usize
}

/// Some changed cells of one column.
pub struct Cells(Rows);

impl Cells {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn positions(&self, side: Side) -> &[u64] {
        match side {
            Side::Source => self.0.positions.values(),
            Side::Target => self.0.columns[2].as_primitive::<UInt64Type>().values(),
        }
    }

    pub fn values(&self, side: Side) -> &ArrayRef {
        &self.0.columns[side as usize]
    }

    /// Only these cells.
    pub fn take(&self, rows: Vec<u32>) -> Result<Self> {
        self.0.take(rows).map(Self)
    }

    /// All of `blocks` as one, in the source's order, or `None` if there are none.
    pub fn join(blocks: Vec<Cells>) -> Result<Option<Self>> {
        let blocks: Vec<Rows> = blocks.into_iter().map(|cells| cells.0).collect();
        Ok(Rows::concat(&blocks)?.map(Rows::sorted).transpose()?.map(Self))
    }
}

impl Collector {
    pub fn new(ends: Sides<u64>, columns: usize, request: &DiffRequest, context: &Context) -> Self {
        Self {
            ends,
            changed: ends.map(RowSet::new),
            only_in: ends.map(RowSet::new),
            cells: Partitioner::new(columns, context.share(10)),
            first_repeats: Sides::default(),
            examples: request.examples,
            repeats: request.breaks.as_ref().map(|_| Sides::from_fn(|_| Partitioner::new(BUCKETS, context.share(2)))),
        }
    }

    /// How many blocks of changed cells a column has.
    pub fn blocks(&self, column: usize) -> usize {
        self.cells.blocks(column)
    }

    pub fn block(&self, column: usize, index: usize) -> Result<Cells> {
        self.cells.get(column, index).map(Cells)
    }

    /// Every block of a column, one at a time.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = Result<Cells>> + '_ {
        self.cells.read(column).map(|block| block.map(Cells))
    }

    /// The changed cells of a column whose source position is `wanted`, in order.
    pub fn cells_where(&self, column: usize, wanted: impl Fn(u64) -> bool) -> Result<Option<Cells>> {
        let mut found = Vec::new();
        for cells in self.cells(column) {
            let cells = cells?;
            let rows = cells.positions(Side::Source).iter().zip(0..).filter(|(position, _)| wanted(**position));
            let rows: Vec<u32> = rows.map(|(_, row)| row).collect();
            if !rows.is_empty() {
                found.push(cells.take(rows)?);
            }
        }
        Cells::join(found)
    }

    pub fn first_repeats(&self, side: Side) -> Vec<Repeat> {
        lock(&self.first_repeats[side]).clone()
    }
}

impl Sink for Collector {
    fn changed_rows(&self, rows: Sides<&[u64]>) -> Result<()> {
        self.changed.source.extend(rows.source.iter().copied());
        if self.repeats.is_some() {
            self.changed.target.extend(rows.target.iter().copied());
        }
        Ok(())
    }

    fn changed_cells(&self, column: usize, rows: Sides<Vec<u64>>, cells: Sides<ArrayRef>) -> Result<()> {
        let columns = vec![cells.source, cells.target, Arc::new(UInt64Array::from(rows.target))];
        self.cells.push(column, Rows { positions: rows.source.into(), columns }).map(drop)
    }

    fn only_in(&self, side: Side, rows: &[u64]) -> Result<()> {
        self.only_in[side].extend(rows.iter().copied());
        Ok(())
    }

    fn repeated(&self, side: Side, mut keys: Vec<Repeat>) -> Result<()> {
        if let Some(repeats) = &self.repeats {
            keys.sort_unstable();
            let bucket = |key: &Repeat| bucket_of(key.first, self.ends[side]);
            for keys in keys.chunk_by(|a, b| bucket(a) == bucket(b)) {
                repeats[side].push(bucket(&keys[0]), keys.to_vec())?;
            }
        }
        let mut first = lock(&self.first_repeats[side]);
        let bound = first.last().filter(|_| first.len() == self.examples).map_or(u64::MAX, |last| last.first);
        first.extend(keys.into_iter().filter(|key| key.first < bound));
        first.sort_unstable();
        first.truncate(self.examples);
        Ok(())
    }
}
