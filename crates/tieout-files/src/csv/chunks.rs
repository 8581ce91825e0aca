//! A whole file cut into runs of records, for many threads.
//!
//! Each thread reads a block and finds its separators by itself. Only following the quotes, which is quick, has to
//! wait for the block before.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};

use arrow::buffer::Buffer;
use tieout_dataset::storage::lock;
use tieout_dataset::vector::widened;
use tieout_dataset::{Context, Part, Scan, ScanRequest};
use tieout_model::{Error, Result};

use super::CsvFile;
use super::split::{Masks, Quoting, Syntax};
use super::table::Table;

/// The longest record, in bytes.
pub const MAX_RECORD: u64 = 256 << 20;
/// A block is read with this much of the one before, which nearly always holds the start of its first record.
const OVERLAP: u64 = 8 << 10;

/// The last record end is sought once in so many masks.
const STRETCH: usize = 32;

/// Bytes in a block: a multiple of 64, and small enough to stay in a core's own cache.
pub fn block_size(context: &Context) -> u64 {
    (context.batch_rows as u64).div_ceil(4).min(4096) * 64
}

pub fn too_long(line: u64) -> Error {
    Error::new(format!("a record is longer than {} MB", MAX_RECORD >> 20))
        .at_line(line)
        .help("look for a quote that is never closed; if quotes are plain text, say --read quote=none")
}

/// The start of a record.
#[derive(Debug, Clone, Copy)]
pub struct Landmark {
    pub offset: u64,
    pub line: u64,
}

pub struct Chunks<'a> {
    file: &'a CsvFile,
    request: ScanRequest<'a>,
    tickets: AtomicU64,
    progress: Mutex<Progress>,
    turn_passed: Condvar,
}

/// How far the quotes have been followed.
struct Progress {
    turn: u64,
    quoting: Quoting,
    /// The line that the next block starts in.
    line: u64,
    /// The first record that has not been handed out.
    unfinished: Landmark,
    landmarks: Vec<Landmark>,
    failed: bool,
}

impl<'a> Chunks<'a> {
    pub fn new(file: &'a CsvFile, request: ScanRequest<'a>) -> Self {
        let (line, quoting) = (file.dialect.first_line, Quoting::AT_RECORD_START);
        let start = Landmark { offset: file.body.start, line };
        let progress = Progress { turn: 0, quoting, line, unfinished: start, landmarks: vec![start], failed: false };
        Self { file, request, tickets: AtomicU64::new(0), progress: Mutex::new(progress), turn_passed: Condvar::new() }
    }

    /// The records that end in the block with this `ticket`, with their first line.
    fn cut(&self, ticket: u64) -> Result<Option<(Buffer, u64)>> {
        let (file, size) = (self.file, block_size(self.request.context));
        let start = file.body.start + ticket * size;
        let (from, end) = (start.saturating_sub(OVERLAP).max(file.body.start), file.body.end.min(start + size));
        let lead = (start - from) as usize;
        let read = file.source.read(from..end).map(|bytes| (file.dialect.syntax.masks(&bytes[lead..]), bytes));

        let waiting = self.turn_passed.wait_while(lock(&self.progress), |progress| progress.turn != ticket);
        let mut progress = waiting.unwrap_or_else(PoisonError::into_inner);
        progress.turn += 1;
        self.turn_passed.notify_all();
        let first = progress.unfinished;
        if progress.failed {
            return Ok(None);
        }
        let read =
            read.and_then(|read| if start - first.offset > MAX_RECORD { Err(too_long(first.line)) } else { Ok(read) });
        let (masks, bytes) = read.inspect_err(|_| progress.failed = true)?;
        let spacing = ((file.body.end - file.body.start) >> 18).max(size.min(1024));
        widened(
            #[inline(always)]
            || progress.follow(&file.dialect.syntax, &bytes, lead, &masks, start, spacing),
        );
        if end == file.body.end {
            progress.unfinished = Landmark { offset: end, line: progress.line + 1 };
            let mut landmarks = std::mem::take(&mut progress.landmarks);
            landmarks.push(progress.unfinished);
            let _ = file.landmarks.set(landmarks);
        }
        let last = progress.unfinished.offset;
        drop(progress);

        let records = match first.offset.checked_sub(from) {
            _ if first.offset == last => return Ok(None),
            Some(skipped) => {
                Buffer::from_vec(bytes).slice_with_length(skipped as usize, (last - first.offset) as usize)
            }
            None => Buffer::from_vec(file.source.read(first.offset..last)?),
        };
        Ok(Some((records, first.line)))
    }
}

impl Progress {
    /// Follows the quotes through a block that starts at `lead` in `bytes`, and at `start` in the file.
    #[inline(always)]
    fn follow(&mut self, syntax: &Syntax, bytes: &[u8], lead: usize, masks: &[Masks], start: u64, spacing: u64) {
        let (mut quoting, mut line, mut unfinished) = (self.quoting, self.line, self.unfinished);
        let mut due = self.landmarks.last().map_or(0, |last| last.offset + spacing);
        for (stretch, first) in masks.chunks(STRETCH).zip((0..).step_by(STRETCH)) {
            let mut ends = [0; STRETCH];
            for (index, &masks) in stretch.iter().enumerate() {
                ends[index] = masks[1] & !quoting.advance(syntax, bytes, lead + (first + index) * 64, masks).0;
            }
            let lines = |masks: &[Masks]| masks.iter().map(|masks| u64::from(masks[1].count_ones())).sum::<u64>();
            line += lines(stretch);
            if let Some(index) = ends.iter().rposition(|&ends| ends != 0) {
                let used = 64 - ends[index].leading_zeros();
                let later =
                    lines(&stretch[index + 1..]) + u64::from(stretch[index][1].unbounded_shr(used).count_ones());
                unfinished =
                    Landmark { offset: start + (first + index) as u64 * 64 + u64::from(used), line: line - later };
            }
            if unfinished.offset >= due {
                self.landmarks.push(unfinished);
                due = unfinished.offset + spacing;
            }
        }
        (self.quoting, self.line, self.unfinished) = (quoting, line, unfinished);
    }
}

impl Scan for Chunks<'_> {
    fn next_part(&self) -> Option<Part<'_>> {
        let ticket = self.tickets.fetch_add(1, Relaxed);
        if self.file.body.start + ticket * block_size(self.request.context) >= self.file.body.end {
            return None;
        }
        // The turn is taken here, not when the part is read, so that a part that is dropped holds up no other.
        let batches = self.cut(ticket).transpose().into_iter().map(|records| {
            let table = records.and_then(|(text, line)| Table::new(text, line, &self.file.dialect));
            self.file.batch(table.map(|table| vec![table]), &self.request)
        });
        Some(Part { number: ticket as usize, batches: Box::new(batches) })
    }
}
