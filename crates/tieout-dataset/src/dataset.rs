//! The boundary between whatever holds rows and whatever works on them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use arrow::datatypes::SchemaRef;
use tieout_base::{Error, Input, Place, ReadOptions, Result};

use crate::context::{first_error, panic_message};
use crate::{Batch, Context, Remote, RowSet};

/// A source of rows: a file, a folder, a table or a query.
///
/// Its methods block. A source that is asynchronous keeps a runtime of its own.
pub trait Dataset: Send + Sync {
    /// Its name as the user gave it, and how it is read.
    fn input(&self) -> Input;

    /// Its columns. Fields carry the [marks](tieout_values::column::Mark) that say, for one, which are undeclared.
    fn schema(&self) -> &SchemaRef;

    /// About how large it is. Nothing but speed and the progress bar may depend on this.
    fn size(&self) -> Size;

    /// Starts to read. A scan ends with an error rather than leave out a row that was asked for.
    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>>;

    /// The file and line of the row at `position`.
    fn place(&self, position: u64) -> Place;

    /// The reading options that the user gave. Those about values, such as `timezone`, apply to any format.
    fn options(&self) -> &ReadOptions;

    /// Whether it can be scanned more than once, with the same rows at the same positions. Work that needs
    /// that [spools](crate::spool) a dataset that cannot.
    fn is_repeatable(&self) -> bool {
        true
    }

    /// Its rows on a server, if it makes its own copy of them.
    fn remote(&self) -> Option<&dyn Remote> {
        None
    }

    /// Whether, after one full scan, a few scattered rows cost far less to read than all of them.
    fn seeks_cheaply(&self) -> bool {
        false
    }

    /// Whether a scan for each column costs about as much as one scan of them all.
    fn reads_columns_apart(&self) -> bool {
        false
    }

    /// About how many rows must be unpacked to give the first, where that may be very many.
    fn rows_unpacked_at_once(&self) -> u64 {
        0
    }

    /// A position a little beyond its last row, the same every time, if it can tell for less than a scan costs.
    /// A folder starts its next file there.
    fn end(&self) -> Result<Option<u64>> {
        Ok(None)
    }

    /// For a dataset of several files that has been scanned to its end: the name and the positions of each.
    fn files(&self) -> Vec<(String, Range<u64>)> {
        Vec::new()
    }

    /// Whether the way in which `column` is stored has no room for a NULL. A promise or a statistic is not enough.
    fn cannot_be_null(&self, _column: usize) -> bool {
        false
    }

    /// The names of its declared primary key.
    fn primary_key(&self) -> Option<Vec<String>> {
        None
    }

    /// For a text file that can give [`Batch::records`]: a description of its dialect. In two datasets with the
    /// same description and the same columns, records of the same bytes hold the same cells.
    fn record_dialect(&self) -> Option<String> {
        None
    }
}

/// About how large a dataset is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Size {
    /// Its rows; 0 if not known.
    pub rows: u64,
    /// The bytes that they take as batches; 0 if not known.
    pub bytes: u64,
}

impl Size {
    /// About how many bytes one row takes.
    pub fn per_row(self) -> usize {
        (self.bytes / self.rows.max(1)).max(8) as usize
    }
}

/// What a scan is to read.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ScanRequest<'a> {
    /// The indices of the columns, in the order wanted.
    pub columns: Vec<usize>,
    /// Only these rows, or all if `None`.
    pub rows: Option<&'a RowSet>,
    /// Whether to give raw records too. Only for a dataset with a [`Dataset::record_dialect`].
    pub records: bool,
    /// Whether other files are read beside this one, so that it need not keep every thread busy.
    pub among_others: bool,
    /// The run's limits.
    pub context: &'a Context,
}

impl<'a> ScanRequest<'a> {
    /// A scan of all rows of these columns.
    pub fn new(columns: impl IntoIterator<Item = usize>, context: &'a Context) -> Self {
        Self { columns: columns.into_iter().collect(), rows: None, records: false, among_others: false, context }
    }

    /// A scan of all rows and columns of `dataset`.
    pub fn all(dataset: &dyn Dataset, context: &'a Context) -> Self {
        Self::new(0..dataset.schema().fields().len(), context)
    }

    /// The same for only these rows.
    pub fn only(self, rows: &'a RowSet) -> Self {
        Self { rows: Some(rows), ..self }
    }
}

/// A stretch of a dataset that one thread reads.
pub struct Part<'a> {
    /// Its number. Parts are numbered from 0 without a gap, in the dataset's order.
    pub number: usize,
    /// Its rows. An error ends them.
    pub batches: Box<dyn Iterator<Item = Result<Batch>> + 'a>,
}

/// One reading of a dataset, which many threads share.
pub trait Scan: Send + Sync {
    /// The next part, or `None` when all have been handed out.
    fn next_part(&self) -> Option<Part<'_>>;
}

/// A scan whose parts are known from the start.
pub struct Parts<'a> {
    count: usize,
    next: AtomicUsize,
    open: Box<Opener<'a>>,
}

type Opener<'a> = dyn Fn(usize) -> Result<Box<dyn Iterator<Item = Result<Batch>> + 'a>> + Send + Sync + 'a;

impl<'a> Parts<'a> {
    /// A scan of `count` parts, each of which `open` reads from its number.
    pub fn scan<I: IntoIterator<Item = Result<Batch>> + 'a>(
        count: usize,
        open: impl Fn(usize) -> Result<I> + Send + Sync + 'a,
    ) -> Box<dyn Scan + 'a> {
        Box::new(Self {
            count,
            next: AtomicUsize::new(0),
            open: Box::new(move |number| Ok(Box::new(open(number)?.into_iter()))),
        })
    }
}

impl Scan for Parts<'_> {
    fn next_part(&self) -> Option<Part<'_>> {
        let number = self.next.fetch_add(1, Relaxed);
        // Opened lazily, so that a reader's panic strikes where the part's batches are read.
        let opened = std::iter::once_with(move || (self.open)(number));
        let batches = opened.flat_map(|opened| opened.unwrap_or_else(|error| Box::new(std::iter::once(Err(error)))));
        (number < self.count).then(|| Part { number, batches: Box::new(batches) })
    }
}

/// The next batch that has rows. Readers of binary formats can panic on a corrupt file.
pub fn next_batch(part: &mut Part, dataset: &dyn Dataset, context: &Context) -> Result<Option<Batch>> {
    context.check()?;
    let read = AssertUnwindSafe(|| part.batches.find(|batch| !batch.as_ref().is_ok_and(Batch::is_empty)).transpose());
    catch_unwind(read).unwrap_or_else(|panic| {
        Err(Error::new(format!("the data cannot be decoded: {}", panic_message(&*panic)))
            .in_file(dataset.input().name)
            .help("the file is probably damaged; copy or export it again"))
    })
}

/// Reads datasets on all threads, and hands each batch to `work` with the index of its dataset. A thread goes on to
/// the next dataset once every part of the one before has been taken.
/// Each thread has a state of its own from `start`. Of several errors it gives the first in the data.
pub fn for_each_batch<'a, S: Send>(
    scans: Vec<(&'a dyn Dataset, ScanRequest<'a>)>,
    start: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, usize, Batch) -> Result<()> + Sync,
) -> Result<Vec<S>> {
    let Some(context) = scans.first().map(|scan| scan.1.context) else { return Ok(Vec::new()) };
    let scans = scans
        .into_iter()
        .map(|(dataset, request)| Ok((dataset, dataset.scan(request)?)))
        .collect::<Result<Vec<_>>>()?;
    let failed = AtomicBool::new(false);
    let results = context.on_threads(context.threads, |_| {
        let mut state = start();
        for (index, (dataset, scan)) in scans.iter().enumerate() {
            while !failed.load(Relaxed)
                && let Some(mut part) = scan.next_part()
            {
                let mut read = || {
                    while let Some(batch) = next_batch(&mut part, *dataset, context)? {
                        context.progress().advance(batch.len());
                        work(&mut state, index, batch)?;
                    }
                    Ok(())
                };
                if let Err(error) = read() {
                    failed.store(true, Relaxed);
                    return Err(((index, part.number), error));
                }
            }
        }
        Ok(state)
    })?;
    first_error(results)
}

/// Reads a dataset in its order, on the calling thread, for as long as `work` gives `true`.
pub fn in_order(
    dataset: &dyn Dataset,
    request: ScanRequest,
    mut work: impl FnMut(Batch) -> Result<bool>,
) -> Result<()> {
    let context = request.context;
    let scan = dataset.scan(request)?;
    while let Some(mut part) = scan.next_part() {
        while let Some(batch) = next_batch(&mut part, dataset, context)? {
            context.progress().advance(batch.len());
            if !work(batch)? {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// The first `rows` rows, or fewer where they are very long. `request` must not choose rows.
pub fn head(dataset: &dyn Dataset, request: ScanRequest, rows: usize) -> Result<Vec<Batch>> {
    const BYTES: usize = 16 << 20;
    let (mut batches, mut left) = (Vec::new(), rows.min(BYTES / dataset.size().per_row()).max(16));
    in_order(dataset, request, |batch| {
        let batch = if batch.len() > left { batch.take(&(0..left as u32).collect::<Vec<_>>())? } else { batch };
        left -= batch.len();
        batches.push(batch);
        Ok(left > 0)
    })?;
    Ok(batches)
}

/// All the batches of a scan, in order. For rows that are known to be few.
pub fn collect<'a>(dataset: &'a dyn Dataset, request: ScanRequest<'a>) -> Result<Vec<Batch>> {
    let keep = |kept: &mut BTreeMap<u64, Batch>, _, batch: Batch| {
        kept.insert(batch.positions.get(0), batch);
        Ok(())
    };
    let kept = for_each_batch(vec![(dataset, request)], BTreeMap::new, keep)?;
    Ok(kept.into_iter().flatten().collect::<BTreeMap<_, _>>().into_values().collect())
}
