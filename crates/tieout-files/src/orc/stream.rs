//! The bytes of one stream, unpacked a chunk at a time.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use tieout_base::Result;

use crate::binary::codec::{Codec, Unpacker};
use crate::binary::cursor::{Cursor, ends_early};
use crate::source::Source;

/// How a file's streams are packed.
#[derive(Clone, Copy)]
pub struct Packing {
    pub codec: Codec,
    /// The most bytes that a chunk holds.
    pub chunk: usize,
}

/// What the streams that one thread reads have in common.
#[derive(Clone)]
pub struct Streams<'a> {
    source: &'a Source,
    packing: Packing,
    /// How many bytes each reads from the file at a time.
    window: u64,
    unpacker: Rc<RefCell<Unpacker>>,
}

impl<'a> Streams<'a> {
    pub fn new(source: &'a Source, packing: Packing, window: usize) -> Self {
        Self { source, packing, window: window as u64, unpacker: Rc::default() }
    }

    /// The stream that lies at `range` in the file.
    pub fn at(&self, range: Range<u64>) -> Stream<'a> {
        Stream { common: self.clone(), unread: range, packed: Vec::new(), packed_used: 0, bytes: Vec::new(), used: 0 }
    }
}

/// One stream. Only a part of it is in memory, since a stripe may be larger than the memory limit.
pub struct Stream<'a> {
    common: Streams<'a>,
    unread: Range<u64>,
    packed: Vec<u8>,
    packed_used: usize,
    bytes: Vec<u8>,
    used: usize,
}

impl Stream<'_> {
    /// Gives `read` the next `least` bytes or more, or all that are left, and passes over those that it takes.
    #[inline]
    pub fn with<T>(&mut self, least: usize, read: impl FnOnce(&mut Cursor) -> Result<T>) -> Result<T> {
        while self.bytes.len() - self.used < least && self.unpack_more()? {}
        let mut rest = Cursor(&self.bytes[self.used..]);
        let result = read(&mut rest);
        self.used = self.bytes.len() - rest.0.len();
        result
    }

    /// The next `length` bytes.
    pub fn take(&mut self, length: usize) -> Result<Vec<u8>> {
        let mut taken = Vec::with_capacity(length.min(16 << 20));
        while taken.len() < length {
            let wanted = length - taken.len();
            self.with(1, |rest| rest.take(wanted.min(rest.0.len()).max(1)).map(|part| taken.extend_from_slice(part)))?;
        }
        Ok(taken)
    }

    /// Makes sure of `length` packed bytes.
    fn fetch(&mut self, length: usize) -> Result<()> {
        let lacking = length.saturating_sub(self.packed.len() - self.packed_used) as u64;
        if lacking > self.unread.end - self.unread.start {
            return Err(ends_early());
        } else if lacking > 0 {
            let more = self.read(lacking)?;
            self.packed.drain(..std::mem::take(&mut self.packed_used));
            self.packed.extend_from_slice(&more);
        }
        Ok(())
    }

    fn read(&mut self, least: u64) -> Result<Vec<u8>> {
        let end = self.unread.end.min(self.unread.start + least.max(self.common.window));
        self.common.source.read(std::mem::replace(&mut self.unread.start, end)..end)
    }

    /// Adds the next chunk to `bytes`. `false` if there is none.
    fn unpack_more(&mut self) -> Result<bool> {
        if self.unread.is_empty() && self.packed_used == self.packed.len() {
            return Ok(false);
        }
        self.bytes.drain(..std::mem::take(&mut self.used));
        let Packing { codec, chunk } = self.common.packing;
        if codec == Codec::None {
            let more = self.read(1)?;
            self.bytes.extend_from_slice(&more);
            return Ok(true);
        }
        self.fetch(3)?;
        let [low, middle, high] = Cursor(&self.packed[self.packed_used..]).array()?;
        let length = 3 + (u32::from_le_bytes([low, middle, high, 0]) >> 1) as usize;
        self.fetch(length)?;
        let block = &self.packed[self.packed_used + 3..self.packed_used + length];
        self.packed_used += length;
        if low & 1 == 1 {
            self.bytes.extend_from_slice(block);
        } else {
            self.common.unpacker.borrow_mut().unpack(codec, block, chunk, &mut self.bytes)?;
        }
        Ok(true)
    }
}
