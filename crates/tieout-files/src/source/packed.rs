//! Many temporary files in one, so that they do not use up the process's handles.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use tieout_base::Result;
use tieout_dataset::storage::{Scratch, lock};

use super::{Backing, Source};

/// So many temporary files keep a handle of their own. Some systems allow a process only 256.
const HANDLES: usize = 32;
const CHUNK: u64 = 1 << 20;

static TAKEN: AtomicUsize = AtomicUsize::new(0);
/// The file that is being filled, and how many bytes it has been promised.
static SHARED: Mutex<(Weak<Scratch>, u64)> = Mutex::new((Weak::new(), 0));

/// The right to keep a handle.
pub struct Ticket(());

impl Ticket {
    pub fn take() -> Option<Self> {
        TAKEN.fetch_update(Relaxed, Relaxed, |taken| (taken < HANDLES).then_some(taken + 1)).ok().map(|_| Self(()))
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        TAKEN.fetch_sub(1, Relaxed);
    }
}

/// A copy of a file inside a shared one.
pub struct Packed {
    shared: Arc<Scratch>,
    /// Where each chunk stands.
    offsets: Vec<u64>,
}

impl Packed {
    /// The size at which a shared file is full. Its space comes back once all the copies in it are dropped.
    pub const LONGEST: u64 = 1 << 30;

    pub fn copy(source: &Source) -> Result<Self> {
        let shared = {
            let (current, promised) = &mut *lock(&SHARED);
            let shared = match current.upgrade().filter(|_| *promised < Self::LONGEST) {
                Some(shared) => shared,
                None => Scratch::new().map(Arc::new).inspect(|new| (*current, *promised) = (Arc::downgrade(new), 0))?,
            };
            *promised += source.len();
            shared
        };
        let copy = |start: u64| Ok(shared.append(&source.read(start..source.len().min(start + CHUNK))?)?.start);
        let offsets = (0..source.len()).step_by(CHUNK as usize).map(copy).collect::<Result<_>>()?;
        Ok(Self { shared, offsets })
    }
}

impl Backing for Packed {
    fn read(&self, mut offset: u64, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            let length = buffer.len().min((CHUNK - offset % CHUNK) as usize);
            let (piece, rest) = buffer.split_at_mut(length);
            self.shared.read(self.offsets[(offset / CHUNK) as usize] + offset % CHUNK, piece)?;
            (offset, buffer) = (offset + length as u64, rest);
        }
        Ok(())
    }

    fn check_unchanged(&self) -> Result<()> {
        Ok(())
    }
}
