//! A remote file, fetched in blocks: several at once, ahead of its readers, and each only once.
//!
//! Readers ask for small pieces, and a diff comes back to some rows. So blocks are kept in temporary files, the oldest
//! of which is dropped when there are too many.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use tieout_base::{Error, Result};
use tieout_dataset::Context;
use tieout_dataset::storage::{Scratch, lock};
use tieout_files::{Backing, Source};
use tokio::sync::Semaphore;

use super::{Failure, retried, runtime};

const BLOCK: u64 = 2 << 20;
/// The most blocks that are on their way at once, and that are fetched ahead of a reader.
const FLIGHTS: usize = 16;
/// The bytes in one temporary file, and how many of those there are at most.
const SHELF: u64 = 256 << 20;
const SHELVES: usize = 16;
/// A waiting reader looks this often whether the run was cancelled.
const PATIENCE: Duration = Duration::from_millis(200);

static PERMITS: Semaphore = Semaphore::const_new(FLIGHTS);
static CACHE: Mutex<Cache> = Mutex::new(Cache { shelves: VecDeque::new(), filled: 0, files: 0 });

/// One request for some bytes of one version of a file.
pub trait Fetch: Send + Sync + 'static {
    fn fetch(&self, range: Range<u64>) -> impl Future<Output = Result<Bytes, Failure>> + Send;
}

struct Cache {
    /// The newest first.
    shelves: VecDeque<Arc<Scratch>>,
    /// The bytes on the newest.
    filled: u64,
    /// How many remote files are open.
    files: usize,
}

fn shelve(bytes: &[u8]) -> Result<Stored> {
    let shelf = {
        let mut cache = lock(&CACHE);
        if cache.shelves.is_empty() || cache.filled >= SHELF {
            cache.shelves.truncate(SHELVES - 1);
            cache.shelves.push_front(Arc::new(Scratch::new()?));
            cache.filled = 0;
        }
        cache.filled += bytes.len() as u64;
        cache.shelves[0].clone()
    };
    Ok(Stored { offset: shelf.append(bytes)?.start, shelf: Arc::downgrade(&shelf) })
}

struct Stored {
    shelf: Weak<Scratch>,
    offset: u64,
}

#[derive(Default)]
struct Block {
    /// `None` while it is on its way.
    stored: Option<Stored>,
    /// Whether a reader has asked for it.
    wanted: bool,
}

impl Block {
    fn is_dropped(&self) -> bool {
        self.stored.as_ref().is_some_and(|stored| stored.shelf.strong_count() == 0)
    }
}

#[derive(Default)]
struct State {
    blocks: HashMap<u64, Block>,
    /// Once a block has failed, so has the file.
    failure: Option<Error>,
}

/// The bytes of a remote file.
pub struct Blocks<F>(Arc<Shared<F>>);

struct Shared<F> {
    fetcher: F,
    length: u64,
    context: Context,
    state: Mutex<State>,
    arrived: Condvar,
}

impl<F: Fetch> Blocks<F> {
    pub fn new(fetcher: F, length: u64, context: &Context) -> Self {
        lock(&CACHE).files += 1;
        let (state, arrived) = Default::default();
        Self(Arc::new(Shared { fetcher, length, context: context.clone(), state, arrived }))
    }

    /// The block at `index`, which is sent for unless it is here or on its way.
    fn order<'a>(&self, state: &'a mut State, index: u64) -> Result<&'a mut Block> {
        if state.blocks.get(&index).is_none_or(Block::is_dropped) {
            let file = Arc::downgrade(&self.0);
            // Under a small memory limit, each block counts for several.
            let permits = FLIGHTS.div_ceil((self.0.context.share(10) / BLOCK as usize).clamp(1, FLIGHTS));
            runtime()?.spawn(async move {
                let _permit = PERMITS.acquire_many(permits as u32).await;
                if let Some(file) = file.upgrade() {
                    file.load(index).await;
                }
            });
            state.blocks.remove(&index);
        }
        Ok(state.blocks.entry(index).or_default())
    }

    /// Sends for the block at `index`, and for twice as many after it as were read just before it.
    fn want(&self, state: &mut State, index: u64) -> Result<()> {
        if !std::mem::replace(&mut self.order(state, index)?.wanted, true) {
            let was_read =
                |index: &u64| state.blocks.get(index).is_some_and(|block| block.wanted && !block.is_dropped());
            let ahead = 2 * (0..index).rev().take(FLIGHTS / 2).take_while(was_read).count() as u64;
            for later in index + 1..(index + 1 + ahead).min(self.0.length.div_ceil(BLOCK)) {
                self.order(state, later)?;
            }
        }
        Ok(())
    }

    /// Waits for the block at `index`, and gives where it stands.
    fn block(&self, index: u64) -> Result<(Arc<Scratch>, u64)> {
        let mut state = lock(&self.0.state);
        loop {
            state.failure.clone().map_or_else(|| self.0.context.check(), Err)?;
            if let Some(Stored { shelf, offset }) = &self.order(&mut state, index)?.stored
                && let Some(shelf) = shelf.upgrade()
            {
                return Ok((shelf, *offset));
            }
            state = self.0.arrived.wait_timeout(state, PATIENCE).unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}

impl<F: Fetch> Shared<F> {
    async fn load(&self, index: u64) {
        if lock(&self.state).failure.is_some() {
            return;
        }
        let range = index * BLOCK..self.length.min((index + 1) * BLOCK);
        // A client library may panic where a file has become shorter.
        let fetched = AssertUnwindSafe(retried(|| self.fetcher.fetch(range.clone()))).catch_unwind().await;
        let stored = match fetched {
            Ok(Ok(bytes)) if bytes.len() as u64 == range.end - range.start => shelve(&bytes),
            Ok(Err(error)) => Err(error),
            _ => Err(Source::changed()),
        };
        let mut state = lock(&self.state);
        match stored {
            Ok(stored) => state.blocks.entry(index).or_default().stored = Some(stored),
            Err(error) => state.failure = state.failure.take().or(Some(error)),
        }
        self.arrived.notify_all();
    }
}

impl<F> Drop for Shared<F> {
    fn drop(&mut self) {
        let mut cache = lock(&CACHE);
        cache.files -= 1;
        if cache.files == 0 {
            cache.shelves.clear();
        }
    }
}

impl<F: Fetch> Backing for Blocks<F> {
    fn read(&self, mut offset: u64, mut buffer: &mut [u8]) -> Result<()> {
        if !buffer.is_empty() {
            let mut state = lock(&self.0.state);
            let mut blocks = offset / BLOCK..(offset + buffer.len() as u64).div_ceil(BLOCK);
            blocks.try_for_each(|index| self.want(&mut state, index))?;
        }
        while !buffer.is_empty() {
            let length = buffer.len().min((BLOCK - offset % BLOCK) as usize);
            let ((piece, rest), (shelf, start)) = (buffer.split_at_mut(length), self.block(offset / BLOCK)?);
            shelf.read(start + offset % BLOCK, piece)?;
            (offset, buffer) = (offset + length as u64, rest);
        }
        Ok(())
    }

    fn check_unchanged(&self) -> Result<()> {
        lock(&self.0.state).failure.clone().map_or(Ok(()), Err)
    }
}
