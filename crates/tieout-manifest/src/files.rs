//! Measuring many files at once.

use std::sync::{Arc, OnceLock};

use tieout_dataset::{Context, ScanRequest, for_each_batch};
use tieout_files::{Backing, Source};
use tieout_lake::File;
use tieout_model::{Checksum, Error, ReadOptions, Result};

use crate::digest::digests;
use crate::stored::Entry;

/// What is to be found out about one file.
pub struct Order<'a> {
    pub file: &'a File,
    pub checksums: Vec<Checksum>,
    pub records: bool,
}

/// What was found. A file whose records cannot be read still has a size and checksums.
pub struct Found {
    pub entry: Entry,
    pub unreadable: Option<Error>,
}

enum Answer {
    Digests(Vec<(Checksum, String)>),
    Records(Result<u64>),
}

/// Runs `task` on each of `tasks`, with the threads shared out among them, and gives the results in order.
pub fn for_each<T: Sync, R: Send>(
    tasks: &[T],
    context: &Context,
    task: impl Fn(&T, &Context) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let mut own = context.clone();
    let at_once = tasks.len().clamp(1, context.threads);
    (own.threads, own.memory_limit) = (context.threads.div_ceil(at_once), context.memory_limit / at_once);
    let run =
        |done: &mut Vec<(usize, R)>, index: usize| task(&tasks[index], &own).map(|result| done.push((index, result)));
    let mut done: Vec<_> = context.each(tasks.len(), Vec::new, run)?.into_iter().flatten().collect();
    done.sort_by_key(|result| result.0);
    Ok(done.into_iter().map(|result| result.1).collect())
}

/// Carries out `orders`. A checksum cannot be shared between threads, so the largest files go first, and the records
/// of a file are counted beside its checksum.
pub fn measure(orders: &[Order], options: &ReadOptions, context: &Context) -> Result<Vec<Found>> {
    context.progress().begin("reading files", 0);
    let wanted = |(index, order): (usize, &Order)| {
        let tasks = [(false, !order.checksums.is_empty()), (true, order.records)];
        tasks.into_iter().filter(|task| task.1).map(move |(is_count, _)| (index, is_count))
    };
    let mut tasks: Vec<(usize, bool)> = orders.iter().enumerate().flat_map(wanted).collect();
    tasks.sort_by_key(|&(index, _)| std::cmp::Reverse(orders[index].file.size));
    let answers = for_each(&tasks, context, |&(index, is_count), context| {
        let Order { file, checksums, .. } = &orders[index];
        Ok(match is_count {
            true => {
                let (source, failure) = (file.open(context), Arc::new(OnceLock::new()));
                let (name, length) = (source.name().to_owned(), source.len());
                let counted =
                    records(Source::new(&name, length, Watched(source.into(), failure.clone())), options, context);
                failure.get().map_or(Ok(Answer::Records(counted)), |error| Err(error.clone()))?
            }
            false => Answer::Digests(
                digests(&file.open(context), checksums, context).map_err(|error| error.in_file(file.shown()))?,
            ),
        })
    })?;
    context.check()?;

    let start = |order: &Order| {
        let mut entry = Entry::named(&order.file.name);
        entry.bytes = Some(order.file.size);
        Found { entry, unreadable: None }
    };
    let mut found: Vec<Found> = orders.iter().map(start).collect();
    for ((index, _), answer) in tasks.into_iter().zip(answers) {
        let found = &mut found[index];
        match answer {
            Answer::Digests(digests) => {
                digests.iter().for_each(|(checksum, value)| _ = found.entry.set(*checksum, value))
            }
            Answer::Records(Ok(records)) => found.entry.records = Some(records),
            Answer::Records(Err(error)) => found.unreadable = Some(error),
        }
    }
    Ok(found)
}

/// A file, and the first failure to get its bytes. That ends the run, as bytes that do not decode do not.
struct Watched(Arc<Source>, Arc<OnceLock<Error>>);

impl Watched {
    fn noted<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|error| _ = self.1.set(error.clone()))
    }
}

impl Backing for Watched {
    fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.noted(Backing::read(&self.0, offset, buffer))
    }

    fn is_local(&self) -> bool {
        Source::is_local(&self.0)
    }

    fn check_unchanged(&self) -> Result<()> {
        self.noted(self.0.check_unchanged())
    }
}

/// How many rows a file has, without those that are only separators.
fn records(source: Source, options: &ReadOptions, context: &Context) -> Result<u64> {
    if source.is_empty() {
        return Ok(0);
    }
    let dataset = tieout_files::open_source(source, options, context)?;
    let counts = for_each_batch(
        vec![(&*dataset, ScanRequest::new([], context))],
        || 0,
        |count, _, batch| {
            *count += (batch.len() - batch.blank.len()) as u64;
            Ok(())
        },
    )?;
    Ok(counts.into_iter().sum())
}
