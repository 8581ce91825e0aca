//! Small items gathered into blocks on their way to a partitioner.

use bytemuck::Pod;
use tieout_base::Result;

use crate::{Context, Partitioner};

/// One thread's way of adding items to the partitions of a [`Partitioner`].
pub struct Scatter<'a, T> {
    blocks: &'a Partitioner<Vec<T>>,
    /// For each partition, the block that is being filled.
    open: Vec<Vec<T>>,
    block_items: usize,
}

impl<'a, T: Pod + Send> Scatter<'a, T> {
    /// The blocks that all threads are filling take a tenth of the memory limit together.
    pub fn new(blocks: &'a Partitioner<Vec<T>>, context: &Context) -> Self {
        let affordable = context.share(10) / context.threads / blocks.partitions() / size_of::<T>();
        Self { blocks, open: vec![Vec::new(); blocks.partitions()], block_items: affordable.clamp(16, 1024) }
    }

    /// Adds an item to `partition`.
    #[inline]
    pub fn push(&mut self, partition: usize, item: T) -> Result<()> {
        let block = &mut self.open[partition];
        if block.is_empty() {
            block.reserve_exact(self.block_items);
        }
        block.push(item);
        if block.len() == self.block_items {
            self.blocks.push(partition, std::mem::take(block))?;
        }
        Ok(())
    }

    /// Hands over the blocks that are not full.
    pub fn finish(self) -> Result<()> {
        let mut started = self.open.into_iter().enumerate().filter(|(_, block)| !block.is_empty());
        started.try_for_each(|(partition, block)| self.blocks.push(partition, block).map(drop))
    }
}
