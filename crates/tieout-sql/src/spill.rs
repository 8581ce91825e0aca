//! DataFusion's spill files as files without a name, which no exit can leave behind.

use std::io::{self, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use bytes::Bytes;
use datafusion::execution::{SpillFile, SpillWriter, TempFileFactory};
use futures::Stream;
use tieout_dataset::storage::Scratch;

use crate::error::{Planned, carry};

/// So many bytes are read at a time. A merge holds one such piece of each file.
const PIECE: u64 = 128 << 10;

pub struct Nameless;

impl TempFileFactory for Nameless {
    fn create_temp_file(&self, _: &str) -> Planned<Arc<dyn SpillFile>> {
        Ok(Arc::new(Spill { file: Arc::new(Scratch::new().map_err(carry)?), written: Arc::default() }))
    }
}

/// It has one writer, and may be read while it grows.
#[derive(Clone)]
struct Spill {
    file: Arc<Scratch>,
    written: Arc<AtomicU64>,
}

impl SpillFile for Spill {
    fn size(&self) -> Option<u64> {
        Some(self.written.load(Acquire))
    }

    fn read_stream(&self) -> Planned<Pin<Box<dyn Stream<Item = Planned<Bytes>> + Send>>> {
        let (spill, mut offset) = (self.clone(), 0);
        let next = move || {
            let mut piece = vec![0; (spill.written.load(Acquire) - offset).min(PIECE) as usize];
            let read = spill.file.read(offset, &mut piece).map_err(carry);
            offset += piece.len() as u64;
            (!piece.is_empty()).then(|| read.map(|()| piece.into()))
        };
        Ok(Box::pin(futures::stream::iter(std::iter::from_fn(next))))
    }

    fn open_writer(&self) -> Planned<Box<dyn SpillWriter>> {
        Ok(Box::new(self.clone()))
    }
}

impl Write for Spill {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.written.store(self.file.append(bytes).map_err(io::Error::other)?.end, Release);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl SpillWriter for Spill {
    fn finish(&mut self) -> Planned<()> {
        Ok(())
    }
}
