//! A whole file cut into runs of records, for many threads.
//!
//! Each thread reads a block and finds its separators by itself. Only following the quotes, which is quick, has to
//! wait for the block before.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};

use arrow::buffer::Buffer;
use tieout_base::{Error, Result};
use tieout_dataset::storage::lock;
use tieout_dataset::vector::widened;
use tieout_dataset::{Batch, Context, Part, Parts, Scan, ScanRequest, Size};

use super::split::{Masks, Quoting, Syntax};
use crate::source::Source;
use crate::{MAX_RECORD, record_too_long};

/// A block is read with this much of the one before, which nearly always holds the start of its first record.
const OVERLAP: u64 = 8 << 10;

/// The last record end is sought once in so many masks.
const STRETCH: usize = 32;

/// Bytes in a block: a multiple of 64, and small enough to stay in a core's own cache.
pub fn block_size(context: &Context) -> u64 {
    (context.batch_rows as u64).div_ceil(4).min(4096) * 64
}

pub fn too_long(line: u64) -> Error {
    record_too_long(line).help("look for a quote that is never closed; if quotes are plain text, say --read quote=none")
}

/// Whole records, and the line on which the first of them starts.
pub type Run = (Buffer, u64);

/// The records of a text file, after any header and before any footer.
pub struct Body {
    /// The text as UTF-8.
    source: Source,
    bytes: Range<u64>,
    first_line: u64,
    syntax: Syntax,
    /// Record starts all through the file, known once it has been read to its end.
    landmarks: OnceLock<Vec<Landmark>>,
}

impl Body {
    pub fn new(source: Source, bytes: Range<u64>, first_line: u64, syntax: Syntax) -> Self {
        Self { source, bytes, first_line, syntax, landmarks: OnceLock::new() }
    }

    /// About its size, if a row has about `row_bytes`.
    pub fn size(&self, row_bytes: u64, columns: usize) -> Size {
        let bytes = self.bytes.end - self.bytes.start;
        let counted = self.landmarks.get().and_then(|landmarks| landmarks.last()).map(|end| end.line - self.first_line);
        let rows = counted.unwrap_or(bytes / row_bytes.max(1));
        Size { rows, bytes: bytes + rows * 3 * columns as u64 }
    }

    /// A line just after the last.
    pub fn end(&self) -> Result<u64> {
        const STEP: u64 = 1 << 18;
        if let Some(last) = self.landmarks.get().and_then(|landmarks| landmarks.last()) {
            return Ok(last.line);
        }
        let lines = |start: u64| {
            let bytes = self.source.read(start..self.bytes.end.min(start + STEP))?;
            Ok(memchr::memchr_iter(self.syntax.newline, &bytes).count() as u64)
        };
        Ok(self.first_line + self.bytes.clone().step_by(STEP as usize).map(lines).sum::<Result<u64>>()? + 1)
    }

    /// A scan in which `read` makes a batch of the wanted rows of each few runs.
    pub fn scan<'a>(
        &'a self,
        request: ScanRequest<'a>,
        read: impl Fn(Vec<Run>, &ScanRequest) -> Result<Batch> + Send + Sync + 'a,
    ) -> Box<dyn Scan + 'a> {
        let (wanted, records, context) = (request.rows, request.records, request.context);
        let batch = move |runs: Result<Vec<Run>>| {
            // A change to the file explains any other error.
            self.source.check_unchanged()?;
            runs.and_then(|runs| read(runs, &request)).map_err(|error| error.in_file(self.source.name()))
        };
        let (Some(landmarks), Some(wanted)) = (self.landmarks.get(), wanted) else {
            return Box::new(Chunks::new(self, context, Box::new(batch)));
        };
        // Only the stretches between landmarks that hold wanted rows are read.
        let stretches = landmarks.windows(2).enumerate().filter(|(_, pair)| wanted.touches(pair[0].line..pair[1].line));
        let stretches =
            stretches.map(|(index, pair)| (index, Size { rows: 0, bytes: pair[1].offset - pair[0].offset }, true));
        let parts = crate::stretches::parts(stretches, Size { rows: u64::MAX, bytes: block_size(context) }, records);
        Parts::scan(parts.len(), move |index| {
            let run = |run: &Range<usize>| {
                let [from, to] = [landmarks[run.start], landmarks[run.end]];
                Ok((Buffer::from_vec(self.source.read(from.offset..to.offset)?), from.line))
            };
            Ok([batch(parts[index].iter().map(run).collect())])
        })
    }
}

/// The start of a record.
#[derive(Debug, Clone, Copy)]
struct Landmark {
    offset: u64,
    line: u64,
}

type Batcher<'a> = Box<dyn Fn(Result<Vec<Run>>) -> Result<Batch> + Send + Sync + 'a>;

struct Chunks<'a> {
    body: &'a Body,
    context: &'a Context,
    batch: Batcher<'a>,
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
    fn new(body: &'a Body, context: &'a Context, batch: Batcher<'a>) -> Self {
        let (line, quoting) = (body.first_line, Quoting::AT_RECORD_START);
        let start = Landmark { offset: body.bytes.start, line };
        let progress = Progress { turn: 0, quoting, line, unfinished: start, landmarks: vec![start], failed: false };
        Self {
            body,
            context,
            batch,
            tickets: AtomicU64::new(0),
            progress: Mutex::new(progress),
            turn_passed: Condvar::new(),
        }
    }

    /// The records that end in the block with this `ticket`, with their first line.
    fn cut(&self, ticket: u64) -> Result<Option<Run>> {
        let (body, size) = (self.body, block_size(self.context));
        let start = body.bytes.start + ticket * size;
        let (from, end) = (start.saturating_sub(OVERLAP).max(body.bytes.start), body.bytes.end.min(start + size));
        let lead = (start - from) as usize;
        let read = body.source.read(from..end).map(|bytes| (body.syntax.masks(&bytes[lead..]), bytes));

        let waiting = self.turn_passed.wait_while(lock(&self.progress), |progress| progress.turn != ticket);
        let mut progress = waiting.unwrap_or_else(PoisonError::into_inner);
        progress.turn += 1;
        self.turn_passed.notify_all();
        let first = progress.unfinished;
        if progress.failed {
            return Ok(None);
        }
        let too_long = if body.syntax.quote.is_some() { too_long } else { record_too_long };
        let read =
            read.and_then(|read| if start - first.offset > MAX_RECORD { Err(too_long(first.line)) } else { Ok(read) });
        let (masks, bytes) = read.inspect_err(|_| progress.failed = true)?;
        let spacing = ((body.bytes.end - body.bytes.start) >> 18).max(size.min(1024));
        widened(
            #[inline(always)]
            || progress.follow(&body.syntax, &bytes, lead, &masks, start, spacing),
        );
        if end == body.bytes.end {
            progress.unfinished = Landmark { offset: end, line: progress.line + 1 };
            let mut landmarks = std::mem::take(&mut progress.landmarks);
            landmarks.push(progress.unfinished);
            let _ = body.landmarks.set(landmarks);
        }
        let last = progress.unfinished.offset;
        drop(progress);

        let records = match first.offset.checked_sub(from) {
            _ if first.offset == last => return Ok(None),
            Some(skipped) => {
                Buffer::from_vec(bytes).slice_with_length(skipped as usize, (last - first.offset) as usize)
            }
            None => Buffer::from_vec(body.source.read(first.offset..last)?),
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
        if self.body.bytes.start + ticket * block_size(self.context) >= self.body.bytes.end {
            return None;
        }
        // The turn is taken here, not when the part is read, so that a part that is dropped holds up no other.
        let batches = self.cut(ticket).transpose().into_iter().map(|run| (self.batch)(run.map(|run| vec![run])));
        Some(Part { number: ticket as usize, batches: Box::new(batches) })
    }
}
