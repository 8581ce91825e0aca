//! What the readers of binary formats share.

pub mod calendar;
pub mod codec;
pub mod columns;
pub mod cursor;

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use tieout_base::words::count;
use tieout_base::{Error, Result};
use tieout_dataset::{Batch, Context, panic_message};

use crate::MAX_COLUMNS;
use crate::source::Source;

/// The deepest that types may be nested.
const MAX_DEPTH: usize = 100;
/// More rows than this are no file's true count.
const MAX_ROWS: u64 = 1 << 40;

/// The error for a file that does not decode.
#[cold]
pub fn damaged(cause: impl Display) -> Error {
    Error::new(format!("the data cannot be read: {cause}"))
        .help("the file is probably damaged or cut off; copy or export it again")
}

/// The result of `open`, which calls a library that may panic on a damaged file.
pub fn guarded<T>(open: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(open)).unwrap_or_else(|panic| Err(damaged(panic_message(&*panic))))
}

/// An error if a schema is past the limits, having so many `fields` so far, and one at this `depth`.
pub fn check_schema(fields: usize, depth: usize) -> Result<()> {
    let past = match () {
        () if fields > MAX_COLUMNS => format!("has more than {} fields", count(MAX_COLUMNS as u64)),
        () if depth > MAX_DEPTH => format!("is nested more than {MAX_DEPTH} deep"),
        () => return Ok(()),
    };
    Err(Error::new(format!("the file's schema {past}")).help("export fewer or flatter columns"))
}

/// The position after `rows` more rows from `start`.
pub fn after_rows(start: u64, rows: impl TryInto<u64>) -> Result<u64> {
    let end = rows.try_into().ok().and_then(|rows| start.checked_add(rows));
    end.filter(|&end| end < MAX_ROWS).ok_or_else(|| damaged("it claims an impossible number of rows"))
}

/// About how many bytes one thread's batch should take.
pub fn batch_bytes(context: &Context) -> usize {
    (context.share(4) / context.threads).clamp(1 << 18, 16 << 20)
}

/// The batches that `next` reads from `source`, until it gives `None`.
pub fn batches<'a>(
    source: &'a Source,
    mut next: impl FnMut() -> Result<Option<Batch>> + 'a,
) -> impl Iterator<Item = Result<Batch>> + 'a {
    std::iter::from_fn(move || {
        let batch = next();
        // A change to the file explains any other error.
        source.check_unchanged().and(batch).map_err(|error| error.in_file(source.name())).transpose()
    })
}
