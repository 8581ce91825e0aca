//! Sorts entries of any size within a memory limit: in runs that a partitioner keeps, which are then merged.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::sync::Mutex;

use tieout_dataset::storage::lock;
use tieout_dataset::{Context, Partitioner};
use tieout_model::Result;

/// The lengths of an entry's three keys, and its number.
const HEADER: usize = 3 * 4 + 8;

/// Three keys and a number, which sort in that order.
#[derive(Clone, Copy, Default)]
pub struct Entry<'a> {
    pub group: &'a [u8],
    pub first: &'a [u8],
    pub second: &'a [u8],
    /// A position, or a count.
    pub number: u64,
}

impl<'a> Entry<'a> {
    fn put(&self, out: &mut Vec<u8>) {
        let keys = [self.group, self.first, self.second];
        keys.iter().for_each(|key| out.extend((key.len() as u32).to_le_bytes()));
        out.extend(self.number.to_le_bytes());
        keys.iter().for_each(|key| out.extend_from_slice(key));
    }

    /// The entry that `bytes` start with.
    #[inline]
    fn at(bytes: &'a [u8]) -> Self {
        let length = |key: usize| u32::from_le_bytes(std::array::from_fn(|at| bytes[key * 4 + at])) as usize;
        let (group, rest) = bytes[HEADER..].split_at(length(0));
        let (first, rest) = rest.split_at(length(1));
        let number = u64::from_le_bytes(std::array::from_fn(|at| bytes[12 + at]));
        Self { group, first, second: &rest[..length(2)], number }
    }

    fn size(&self) -> usize {
        HEADER + self.group.len() + self.first.len() + self.second.len()
    }

    #[inline]
    fn keys(&self) -> (&'a [u8], &'a [u8], &'a [u8]) {
        (self.group, self.first, self.second)
    }

    #[inline]
    fn order(&self, other: &Self) -> Ordering {
        (self.keys(), self.number).cmp(&(other.keys(), other.number))
    }
}

/// What comes next in a walk over sorted entries.
pub enum Next<'a> {
    Entry(Entry<'a>),
    /// The end of the group with this key.
    End(&'a [u8]),
}

pub struct Sorter {
    blocks: Partitioner<Vec<u8>>,
    /// The indices of the blocks of each run.
    runs: Mutex<Vec<Vec<usize>>>,
    run_bytes: usize,
    /// Whether numbers are counts, so that entries with the same keys become one.
    counts: bool,
    context: Context,
}

/// One thread's entries on their way to a run.
pub struct Pile<'a> {
    sorter: &'a Sorter,
    bytes: Vec<u8>,
    starts: Vec<usize>,
}

impl Sorter {
    pub fn new(counts: bool, context: &Context) -> Self {
        // A run that stays near the processor's cache sorts quickest, but each one takes a block in the merge.
        let run_bytes = (context.share(15) / context.threads).clamp(1 << 12, 16 << 20);
        let blocks = Partitioner::new(1, context.share(20));
        Self { blocks, runs: Mutex::default(), run_bytes, counts, context: context.clone() }
    }

    pub fn pile(&self) -> Pile<'_> {
        Pile { sorter: self, bytes: Vec::new(), starts: Vec::new() }
    }

    /// Hands `visit` every entry in order, and the end of each group.
    pub fn walk(&self, mut visit: impl FnMut(Next) -> Result<()>) -> Result<()> {
        let mut cursors = BinaryHeap::new();
        for blocks in lock(&self.runs).iter() {
            let mut cursor = Cursor { blocks: blocks.clone().into_iter(), block: Vec::new(), at: 0 };
            if cursor.fill(self)? {
                cursors.push(cursor);
            }
        }
        // The entry that waits to see whether the next has its keys, or ends its group.
        let (mut waiting, mut number) = (Vec::new(), 0);
        while let Some(mut cursor) = cursors.peek_mut() {
            let (entry, last) = (cursor.entry(), (!waiting.is_empty()).then(|| Entry::at(&waiting)));
            if self.counts && last.is_some_and(|last| last.keys() == entry.keys()) {
                number += entry.number;
            } else {
                if let Some(last) = last {
                    visit(Next::Entry(Entry { number, ..last }))?;
                    if last.group != entry.group {
                        visit(Next::End(last.group))?;
                    }
                }
                waiting.clear();
                entry.put(&mut waiting);
                number = entry.number;
            }
            let size = entry.size();
            cursor.at += size;
            if !cursor.fill(self)? {
                PeekMut::pop(cursor);
            }
        }
        let Some(last) = (!waiting.is_empty()).then(|| Entry::at(&waiting)) else { return Ok(()) };
        visit(Next::Entry(Entry { number, ..last }))?;
        visit(Next::End(last.group))
    }
}

impl Pile<'_> {
    pub fn add(&mut self, entry: Entry) -> Result<()> {
        self.starts.push(self.bytes.len());
        entry.put(&mut self.bytes);
        if self.bytes.len() >= self.sorter.run_bytes { self.flush() } else { Ok(()) }
    }

    /// Makes a run of the entries that wait. It must be called last.
    pub fn flush(&mut self) -> Result<()> {
        let (sorter, entry) = (self.sorter, |start: usize| Entry::at(&self.bytes[start..]));
        self.starts.sort_by(|&a, &b| entry(a).order(&entry(b)));
        let (mut run, mut block, block_bytes) = (Vec::new(), Vec::new(), (sorter.run_bytes / 256).max(1 << 10));
        for alike in self.starts.chunk_by(|&a, &b| sorter.counts && entry(a).keys() == entry(b).keys()) {
            Entry { number: alike.iter().map(|&start| entry(start).number).sum(), ..entry(alike[0]) }.put(&mut block);
            if block.len() >= block_bytes {
                run.push(sorter.blocks.push(0, block.clone())?);
                block.clear();
            }
        }
        if !block.is_empty() {
            run.push(sorter.blocks.push(0, block)?);
        }
        lock(&sorter.runs).push(run);
        self.bytes.clear();
        self.starts.clear();
        Ok(())
    }
}

/// A place in one run. The one with the least entry is the greatest, which a heap gives first.
struct Cursor {
    blocks: std::vec::IntoIter<usize>,
    block: Vec<u8>,
    at: usize,
}

impl Cursor {
    #[inline]
    fn entry(&self) -> Entry<'_> {
        Entry::at(&self.block[self.at..])
    }

    /// Loads the next block if this one is used up, and says whether there is an entry.
    fn fill(&mut self, sorter: &Sorter) -> Result<bool> {
        if self.at == self.block.len() {
            let Some(index) = self.blocks.next() else { return Ok(false) };
            sorter.context.check()?;
            (self.block, self.at) = (sorter.blocks.get(0, index)?, 0);
        }
        Ok(true)
    }
}

impl Ord for Cursor {
    fn cmp(&self, other: &Self) -> Ordering {
        // One that is used up, or whose block did not load, is on its way out of the heap.
        let entries = [other, self].map(|cursor| (cursor.at < cursor.block.len()).then(|| cursor.entry()));
        match entries {
            [Some(theirs), Some(ours)] => theirs.order(&ours),
            [theirs, ours] => theirs.is_some().cmp(&ours.is_some()),
        }
    }
}

impl PartialOrd for Cursor {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cursor {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Cursor {}
