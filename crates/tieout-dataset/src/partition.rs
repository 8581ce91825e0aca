//! The spilling partitioner.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use bytemuck::Pod;
use tieout_base::Result;

use crate::storage::{Scratch, lock};

/// Something that a [`Partitioner`] can keep in memory or on disk.
pub trait Block: Sized + Send + Clone {
    /// The memory that it takes.
    fn size(&self) -> usize;

    /// Its bytes on disk.
    fn to_bytes(&self) -> Result<Cow<'_, [u8]>>;

    /// Reads back `length` bytes, with which `fill` fills a buffer.
    fn from_bytes(length: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Self>;
}

impl<T: Pod + Send> Block for Vec<T> {
    fn size(&self) -> usize {
        self.capacity() * size_of::<T>()
    }

    fn to_bytes(&self) -> Result<Cow<'_, [u8]>> {
        Ok(bytemuck::cast_slice(self).into())
    }

    fn from_bytes(length: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Self> {
        let mut items = bytemuck::zeroed_vec(length / size_of::<T>());
        fill(bytemuck::cast_slice_mut(&mut items)).map(|()| items)
    }
}

#[derive(Clone)]
enum Stored<B> {
    Memory(B),
    Disk(Range<u64>),
}

struct Partition<B> {
    blocks: Vec<Stored<B>>,
    size: usize,
}

/// Blocks sorted into partitions. They stay in memory while they fit its budget, and go to a private temporary
/// file after that. Many threads may add and take at once.
pub struct Partitioner<B> {
    partitions: Vec<Mutex<Partition<B>>>,
    budget: usize,
    in_memory: AtomicUsize,
    file: OnceLock<Result<Scratch>>,
}

impl<B: Block> Partitioner<B> {
    /// So many empty `partitions`, which may keep `budget` bytes in memory together.
    pub fn new(partitions: usize, budget: usize) -> Self {
        Self {
            partitions: (0..partitions).map(|_| Mutex::new(Partition { blocks: Vec::new(), size: 0 })).collect(),
            budget,
            in_memory: AtomicUsize::new(0),
            file: OnceLock::new(),
        }
    }

    /// How many partitions there are.
    pub fn partitions(&self) -> usize {
        self.partitions.len()
    }

    /// The memory that the blocks of `partition` take once they are all loaded.
    pub fn size(&self, partition: usize) -> usize {
        lock(&self.partitions[partition]).size
    }

    /// Whether anything went to disk.
    pub fn has_spilled(&self) -> bool {
        self.file.get().is_some()
    }

    fn file(&self) -> Result<&Scratch> {
        self.file.get_or_init(Scratch::new).as_ref().map_err(Clone::clone)
    }

    /// Adds a block to `partition`, and gives its index there.
    pub fn push(&self, partition: usize, block: B) -> Result<usize> {
        let size = block.size();
        let reserve = |used: usize| used.checked_add(size).filter(|&used| used <= self.budget);
        let stored = match self.in_memory.fetch_update(Relaxed, Relaxed, reserve) {
            Ok(_) => Stored::Memory(block),
            Err(_) => Stored::Disk(self.file()?.append(&block.to_bytes()?)?),
        };
        let mut partition = lock(&self.partitions[partition]);
        partition.size += size;
        partition.blocks.push(stored);
        Ok(partition.blocks.len() - 1)
    }

    /// Removes the blocks of `partition`, and gives them one at a time in the order in which they came.
    pub fn take(&self, partition: usize) -> impl Iterator<Item = Result<B>> + '_ {
        let blocks = std::mem::take(&mut lock(&self.partitions[partition]).blocks);
        blocks.into_iter().map(|stored| {
            if let Stored::Memory(block) = &stored {
                self.in_memory.fetch_sub(block.size(), Relaxed);
            }
            self.load(stored)
        })
    }

    /// As [`Partitioner::take`], but leaves the blocks in place.
    pub fn read(&self, partition: usize) -> impl Iterator<Item = Result<B>> + '_ {
        (0..self.blocks(partition)).map(move |index| self.get(partition, index))
    }

    /// How many blocks `partition` has.
    pub fn blocks(&self, partition: usize) -> usize {
        lock(&self.partitions[partition]).blocks.len()
    }

    /// A copy of one block.
    pub fn get(&self, partition: usize, index: usize) -> Result<B> {
        let stored = lock(&self.partitions[partition]).blocks[index].clone();
        self.load(stored)
    }

    fn load(&self, stored: Stored<B>) -> Result<B> {
        match stored {
            Stored::Memory(block) => Ok(block),
            Stored::Disk(span) => {
                B::from_bytes((span.end - span.start) as usize, |buffer| self.file()?.read(span.start, buffer))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_come_back_whole_whatever_the_budget() {
        for (budget, spills) in [(0, true), (40, true), (usize::MAX, false)] {
            let partitioner = Partitioner::new(2, budget);
            (0..10u64).for_each(|index| {
                assert_eq!(partitioner.push(index as usize % 2, vec![index; 3]), Ok(index as usize / 2))
            });
            let expected: Vec<_> = [1, 3, 5, 7, 9].map(|index| vec![index; 3]).into();
            assert_eq!(partitioner.read(1).collect::<Result<Vec<_>>>().unwrap(), expected);
            assert_eq!(partitioner.take(1).collect::<Result<Vec<_>>>().unwrap(), expected);
            assert_eq!((partitioner.take(1).count(), partitioner.size(0), partitioner.has_spilled()), (0, 120, spills));
        }
    }
}
