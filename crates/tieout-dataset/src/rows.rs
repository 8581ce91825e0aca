//! Rows as blocks of a [`Partitioner`].

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array, UInt64Array};
use arrow::buffer::{Buffer, MutableBuffer};
use arrow::compute::{concat, take};
use arrow::datatypes::{Schema, UInt64Type};
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::StreamWriter;
use tieout_base::{Error, Result};
use tieout_values::conform;

use crate::{Batch, Block, Partitioner, arrow_error};

/// Rows with their positions, in any order.
#[derive(Debug, Clone)]
pub struct Rows {
    /// The position of each row.
    pub positions: UInt64Array,
    /// Their cells.
    pub columns: Vec<ArrayRef>,
}

impl Rows {
    /// The rows of `batch`, as exactly the types of `schema`.
    pub fn of(batch: &Batch, schema: &Schema) -> Result<Self> {
        let columns = batch.columns.iter().zip(schema.fields()).map(|(column, field)| conform(column, field));
        Ok(Batch::new(columns.collect::<Result<_>>()?, batch.positions.clone()).into())
    }

    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.positions.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    /// All of `blocks` as one, or `None` if there are none. They must have the same types.
    pub fn concat(blocks: &[Rows]) -> Result<Option<Self>> {
        let Some(first) = blocks.first() else { return Ok(None) };
        let column = |index: usize| concat(&blocks.iter().map(|block| &*block.columns[index]).collect::<Vec<_>>());
        Ok(Some(Self {
            positions: blocks.iter().flat_map(|block| block.positions.values()).copied().collect::<Vec<_>>().into(),
            columns: (0..first.columns.len()).map(column).collect::<Result<_, _>>().map_err(arrow_error)?,
        }))
    }

    /// Only these rows, in this order.
    pub fn take(&self, rows: Vec<u32>) -> Result<Self> {
        let rows = UInt32Array::from(rows);
        let pick = |array: &dyn Array| take(array, &rows, None).map_err(arrow_error);
        let columns = self.columns.iter().map(|column| pick(column)).collect::<Result<_>>()?;
        Ok(Self { positions: pick(&self.positions)?.as_primitive().clone(), columns })
    }

    /// A stretch of the rows, without copying.
    pub fn slice(&self, rows: std::ops::Range<usize>) -> Self {
        let columns = self.columns.iter().map(|column| column.slice(rows.start, rows.len())).collect();
        Self { positions: self.positions.slice(rows.start, rows.len()), columns }
    }

    /// The same rows in order of position.
    pub fn sorted(self) -> Result<Self> {
        let positions = self.positions.values();
        if positions.is_sorted() {
            return Ok(self);
        }
        let mut rows: Vec<u32> = (0..positions.len() as u32).collect();
        rows.sort_by_key(|&row| positions[row as usize]);
        self.take(rows)
    }

    /// A batch of these rows, which must be in order of position.
    pub fn into_batch(self) -> Batch {
        Batch::new(self.columns, self.positions.values().to_vec().into())
    }
}

impl From<Batch> for Rows {
    /// The rows of a batch whose arrays are already of the types that all its fellows have.
    fn from(batch: Batch) -> Self {
        Self { positions: UInt64Array::from_iter_values(batch.positions.iter()), columns: batch.columns }
    }
}

impl Block for Rows {
    fn size(&self) -> usize {
        // The arrays of a block that was read back share one buffer, which must count only once.
        let size = |array: &ArrayRef| {
            array.to_data().get_slice_memory_size().unwrap_or_else(|_| array.get_buffer_memory_size())
        };
        self.len() * 8 + self.columns.iter().map(|array| size(array) + 256).sum::<usize>()
    }

    fn to_bytes(&self) -> Result<Cow<'_, [u8]>> {
        let arrays = [Arc::new(self.positions.clone()) as ArrayRef].into_iter().chain(self.columns.iter().cloned());
        let write = || {
            let batch = RecordBatch::try_from_iter_with_nullable(arrays.map(|array| ("", array, true)))?;
            let mut writer = StreamWriter::try_new(Vec::with_capacity(self.size() + 1024), batch.schema_ref())?;
            writer.write(&batch)?;
            writer.into_inner()
        };
        write().map(Cow::Owned).map_err(arrow_error)
    }

    fn from_bytes(length: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Self> {
        let mut bytes = MutableBuffer::from_len_zeroed(length);
        fill(&mut bytes)?;
        let batch = StreamDecoder::new().decode(&mut Buffer::from(bytes)).map_err(arrow_error)?;
        let batch = batch.ok_or_else(|| Error::internal("a spilled block is empty"))?;
        Ok(Self {
            positions: batch.column(0).as_primitive::<UInt64Type>().clone(),
            columns: batch.columns()[1..].to_vec(),
        })
    }
}

/// One thread's way of sorting rows into partitions. It gathers rows until they make blocks worth writing.
pub struct RowWriter<'a> {
    partitioner: &'a Partitioner<Rows>,
    budget: usize,
    pending: Vec<Rows>,
    destinations: Vec<u32>,
    size: usize,
}

impl<'a> RowWriter<'a> {
    /// A writer that uses about `budget` bytes.
    pub fn new(partitioner: &'a Partitioner<Rows>, budget: usize) -> Self {
        Self { partitioner, budget: budget.min(128 << 20), pending: Vec::new(), destinations: Vec::new(), size: 0 }
    }

    /// Sends each row to the partition that `destinations` gives for it.
    pub fn write(&mut self, rows: Rows, destinations: impl Iterator<Item = usize>) -> Result<()> {
        self.destinations.extend(destinations.map(|partition| partition as u32));
        self.size += rows.size();
        self.pending.push(rows);
        // Flushing copies the rows once.
        if self.size * 2 >= self.budget { self.flush() } else { Ok(()) }
    }

    /// Sends on the rows that are waiting. It must be called last.
    pub fn flush(&mut self) -> Result<()> {
        let Some(rows) = Rows::concat(&std::mem::take(&mut self.pending))? else { return Ok(()) };
        self.size = 0;
        let mut members = vec![Vec::new(); self.partitioner.partitions()];
        for (row, partition) in self.destinations.drain(..).enumerate() {
            members[partition as usize].push(row as u32);
        }
        let mut filled = members.into_iter().enumerate().filter(|(_, members)| !members.is_empty());
        filled.try_for_each(|(partition, members)| self.partitioner.push(partition, rows.take(members)?).map(drop))
    }
}
