//! One file of a folder, and how its columns become the folder's.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use arrow::array::ArrayRef;
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::SchemaRef;
use tieout_base::{Input, ReadOptions, Result};
use tieout_dataset::storage::lock;
use tieout_dataset::{Context, Dataset, ScanRequest, Size, for_each_batch};
use tieout_values::Form;

use crate::listing::File;
use crate::node::in_parallel;

/// A file of so many bytes as arrays is read by one thread.
const SMALL: u64 = 8 << 20;
/// The share of the memory limit for files that stay open. The others are opened again for each scan.
const KEPT_SHARE: usize = 10;

type Convert = dyn Fn(&ArrayRef) -> Result<ArrayRef> + Send + Sync;

/// Where a file's cells for one column of the folder come from. With neither a column nor a constant they are NULL.
#[derive(Default)]
pub struct Feed {
    /// The index of the file's own column.
    pub column: Option<usize>,
    /// What brings that to the folder's type.
    pub convert: Option<Box<Convert>>,
    /// The index among the file's constants.
    pub constant: Option<usize>,
    /// Where there are both, the form under which they must agree.
    pub agreement: Option<Form>,
}

pub struct Member {
    pub file: File,
    /// Its own columns, shared with the files that have the same.
    pub schema: SchemaRef,
    /// One for each column of the folder.
    pub feeds: Arc<[Feed]>,
    /// The value of each of the table's partition columns, as an array of one cell, if the file has one.
    pub constants: Vec<Option<ArrayRef>>,
    /// The same as bytes that end unmistakably, to stand before each raw record.
    pub label: Vec<u8>,
    /// Which of its rows have not been deleted, unless all.
    pub alive: Option<BooleanBuffer>,
    pub size: Size,
    pub seeks_cheaply: bool,
    pub record_dialect: Option<String>,
    /// The position in the folder of its own position 0, once a scan has come to it.
    pub start: OnceLock<u64>,
    end: OnceLock<u64>,
    kept: Option<Arc<dyn Dataset>>,
    input: Input,
}

impl Member {
    /// Opens each of `files`. Text without even a header gives `None`.
    pub fn open_all(files: &[File], options: &ReadOptions, context: &Context) -> Result<Vec<Option<Self>>> {
        let (schemas, spent) = (Mutex::new(HashMap::<SchemaRef, SchemaRef>::new()), AtomicUsize::new(0));
        let total: u64 = files.iter().map(|file| file.size).sum();
        let waiting = files.first().map_or_else(|| context.clone(), |first| first.waiting(context));
        context.progress().begin("opening files", 0);
        in_parallel(files.len(), &waiting, |index| {
            let (file, mut own) = (&files[index], context.clone());
            // Files are opened side by side, so each has only its share of the threads.
            own.threads = (context.threads as u64 * file.size).div_ceil(total.max(1)).max(1) as usize;
            let dataset = match tieout_files::open_source(file.open(context), options, &own) {
                Err(error) if tieout_files::is_empty(&error) => return Ok(None),
                dataset => dataset?,
            };
            let size = dataset.size();
            // A footer has an entry for each column of each row group, and text has landmarks all through.
            let landmarks = if dataset.seeks_cheaply() { (size.bytes >> 6).min(4 << 20) as usize } else { 0 };
            // A workbook is held whole.
            let input = dataset.input();
            let cells = if input.read.contains_key("sheet") { 4 * size.bytes as usize } else { 0 };
            let cost = 4096 + landmarks + cells + dataset.schema().fields().len() * (2048 + (size.rows >> 8) as usize);
            let member = Self {
                file: file.clone(),
                schema: lock(&schemas).entry(dataset.schema().clone()).or_insert_with_key(Arc::clone).clone(),
                feeds: Arc::default(),
                constants: Vec::new(),
                label: Vec::new(),
                alive: None,
                size,
                seeks_cheaply: dataset.seeks_cheaply(),
                record_dialect: dataset.record_dialect(),
                start: OnceLock::new(),
                end: OnceLock::new(),
                kept: (spent.fetch_add(cost, Relaxed) + cost <= context.share(KEPT_SHARE)).then(|| dataset.clone()),
                input,
            };
            if member.is_small() || member.input.format == "parquet" {
                member.end(|| Ok(dataset), &own)?;
            }
            Ok(Some(member))
        })
    }

    /// Gives each member the feeds that `plan` makes from its columns, once for all that have the same.
    pub fn feed_all(members: &mut [Self], plan: impl Fn(&Self) -> Result<Vec<Feed>>) -> Result<()> {
        let mut known: HashMap<_, Arc<[Feed]>> = HashMap::new();
        for member in members {
            let key = Arc::as_ptr(&member.schema);
            member.feeds = match known.get(&key) {
                Some(feeds) => feeds.clone(),
                None => plan(member).map_err(|error| error.in_file(member.file.shown()))?.into(),
            };
            known.insert(key, member.feeds.clone());
        }
        Ok(())
    }

    pub fn is_small(&self) -> bool {
        self.size.bytes.max(self.file.size) <= SMALL
    }

    pub fn dataset(&self, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
        self.kept.clone().map_or_else(|| tieout_files::open_source(self.file.open(context), options, context), Ok)
    }

    pub fn input(&self) -> Input {
        self.kept.as_ref().map_or_else(|| self.input.clone(), |dataset| dataset.input())
    }

    /// A position of its own beyond its last row. `dataset` is opened only if that is not yet known.
    pub fn end(&self, dataset: impl FnOnce() -> Result<Arc<dyn Dataset>>, context: &Context) -> Result<u64> {
        if let Some(&end) = self.end.get() {
            return Ok(end);
        }
        let dataset = dataset()?;
        let end = match dataset.end()? {
            Some(end) => end,
            None => {
                let scans = vec![(&*dataset, ScanRequest::new([], context))];
                let ends = for_each_batch(scans, Vec::new, |ends, _, batch| {
                    ends.push(batch.positions.span().end);
                    Ok(())
                });
                ends?.into_iter().flatten().max().unwrap_or(0)
            }
        };
        Ok(*self.end.get_or_init(|| end))
    }

    /// Its positions in the folder, once a scan has passed it.
    pub fn positions(&self) -> Option<Range<u64>> {
        let start = *self.start.get()?;
        Some(start..start + self.end.get()?)
    }
}
