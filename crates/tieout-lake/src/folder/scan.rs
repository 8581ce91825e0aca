//! Reading a folder: a small file is one part, and a large one has as many as it makes itself.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock};

use arrow::array::{Array, ArrayRef, DictionaryArray, UInt8Array, new_null_array};
use arrow::buffer::Buffer;
use self_cell::self_cell;
use tieout_base::{Error, Result};
use tieout_dataset::{Batch, Context, Dataset, Part, Positions, Records, RowSet, Scan, ScanRequest, next_batch};

use super::{Folder, Member, partitions};

/// No position may reach this.
const POSITIONS: u64 = 1 << 47;

/// What the scan of one file borrows.
struct Asked {
    dataset: Arc<dyn Dataset>,
    /// The file's own columns that are read, in order.
    columns: Vec<usize>,
    rows: Option<RowSet>,
    context: Context,
}

type BoxedScan<'a> = Box<dyn Scan + 'a>;
type MaybePart<'a> = Option<Part<'a>>;

// A file's scan and its parts own what they borrow, so that the file is let go of once they are read.
self_cell!(
    struct FileScan {
        owner: Asked,
        #[covariant]
        dependent: BoxedScan,
    }
);
self_cell!(
    struct FilePart {
        owner: Arc<FileScan>,
        #[covariant]
        dependent: MaybePart,
    }
);

impl FilePart {
    fn next_of(scan: &Arc<FileScan>) -> Option<Self> {
        let part = Self::new(scan.clone(), |scan| scan.borrow_dependent().next_part());
        part.borrow_dependent().is_some().then_some(part)
    }

    fn next_batch(&mut self) -> Option<Result<Batch>> {
        self.with_dependent_mut(|scan, part| {
            let Asked { dataset, context, .. } = scan.borrow_owner();
            next_batch(part.as_mut()?, &**dataset, context).transpose()
        })
    }
}

pub struct FolderScan<'a> {
    folder: &'a Folder,
    request: ScanRequest<'a>,
    /// Threads take a large file's parts side by side. Moving on waits for them, since only then is its end known.
    cursor: RwLock<Cursor>,
}

#[derive(Default)]
struct Cursor {
    /// The index of the first file that has not been started.
    next: usize,
    /// The position at which the large file in hand starts, or else the next file.
    start: u64,
    /// How many parts came before that.
    parts: usize,
    /// The scan of the large file before `next`, and how many of its parts have been taken.
    large: Option<(Arc<FileScan>, AtomicUsize)>,
}

type Batches<'a> = Box<dyn Iterator<Item = Result<Batch>> + 'a>;

impl<'a> FolderScan<'a> {
    pub fn new(folder: &'a Folder, request: ScanRequest<'a>) -> Self {
        Self { folder, request, cursor: RwLock::default() }
    }

    fn open(&self, member: &Member, start: u64) -> Result<Arc<FileScan>> {
        let ScanRequest { columns, rows, records, context, .. } = &self.request;
        let mut columns: Vec<usize> = columns.iter().filter_map(|&column| member.feeds[column].column).collect();
        columns.sort_unstable();
        columns.dedup();
        let rows = rows.zip(member.positions()).map(|(rows, positions)| {
            let own = RowSet::new(positions.end - start);
            own.extend(rows.within(positions).map(|position| position - start));
            own
        });
        let dataset = member.dataset(&self.folder.options, context)?;
        let scan = FileScan::try_new(Asked { dataset, columns, rows, context: (*context).clone() }, |asked| {
            let mut request = ScanRequest::new(asked.columns.iter().copied(), &asked.context);
            (request.rows, request.records) = (asked.rows.as_ref(), *records);
            request.among_others = self.folder.members.len() > 1;
            asked.dataset.scan(request)
        });
        scan.map(Arc::new)
    }

    /// Moves on to the next file that has wanted rows. A small one is given as it is read.
    fn advance(&self, cursor: &mut Cursor) -> Result<Option<Batches<'_>>> {
        let (members, context) = (&self.folder.members, self.request.context);
        if let Some((scan, taken)) = cursor.large.take() {
            cursor.parts += taken.into_inner();
            cursor.start += members[cursor.next - 1].end(|| Ok(scan.borrow_owner().dataset.clone()), context)?;
        }
        while let Some(member) = members.get(cursor.next) {
            if cursor.start >= POSITIONS / 2 {
                return Err(Error::new("the files have more rows than tieout can count").in_file(member.file.shown()));
            }
            let start = *member.start.get_or_init(|| cursor.start);
            let end = || Ok(start + member.end(|| member.dataset(&self.folder.options, context), context)?);
            cursor.next += 1;
            if let Some(rows) = self.request.rows
                && !rows.touches(start..end()?)
            {
                cursor.start = end()?;
            } else if member.is_small() {
                cursor.start = end()?;
                return Ok(Some(self.whole(member, start)));
            } else {
                cursor.large = Some((self.open(member, start)?, AtomicUsize::new(0)));
                break;
            }
        }
        Ok(None)
    }

    fn whole<'s>(&'s self, member: &'s Member, start: u64) -> Batches<'s> {
        let read = move |scan: Result<Arc<FileScan>>| -> Batches<'s> {
            match scan {
                Ok(scan) => {
                    let parts = std::iter::from_fn(move || FilePart::next_of(&scan));
                    Box::new(parts.flat_map(move |part| self.batches(part, member, start)))
                }
                Err(error) => Box::new(std::iter::once(Err(error))),
            }
        };
        Box::new(std::iter::once_with(move || self.open(member, start)).flat_map(read))
    }

    fn batches<'s>(&'s self, mut part: FilePart, member: &'s Member, start: u64) -> Batches<'s> {
        Box::new(std::iter::from_fn(move || {
            let batch = part.next_batch()?;
            let columns = &part.borrow_owner().borrow_owner().columns;
            let batch = batch.and_then(|batch| self.widen(batch, columns, member, start));
            Some(batch.map_err(|error| error.in_file(member.file.shown())))
        }))
    }

    /// A batch of the file's own `columns` as one of the folder.
    fn widen(&self, mut batch: Batch, columns: &[usize], member: &Member, start: u64) -> Result<Batch> {
        if let Some(alive) = &member.alive {
            let is_alive = |row: &u32| alive.value(batch.positions.get(*row as usize) as usize);
            let rows: Vec<u32> = (0..batch.len() as u32).filter(is_alive).collect();
            if rows.len() < batch.len() {
                batch = batch.take(&rows)?;
            }
        }
        let column = |&column: &usize| -> Result<ArrayRef> {
            let (feed, field) = (&member.feeds[column], self.folder.schema.field(column));
            let constant = feed.constant.and_then(|index| member.constants[index].as_ref());
            let Some(own) = feed.column else {
                return Ok(match constant.filter(|value| value.is_valid(0)) {
                    Some(value) => {
                        Arc::new(DictionaryArray::new(UInt8Array::from(vec![0; batch.len()]), value.clone()))
                    }
                    None => new_null_array(field.data_type(), batch.len()),
                });
            };
            let array = &batch.columns[columns.partition_point(|&other| other < own)];
            let array = feed.convert.as_ref().map_or_else(|| Ok(array.clone()), |convert| convert(array))?;
            if let Some((form, constant)) = feed.agreement.as_ref().zip(constant) {
                partitions::check_agreement(form, &array, constant)?;
            }
            Ok(array)
        };
        batch.columns = self.request.columns.iter().map(column).collect::<Result<_>>()?;
        batch.positions = match &batch.positions {
            Positions::Run(run) => Positions::Run(start + run.start..start + run.end),
            Positions::Listed(listed) => Positions::Listed(listed.iter().map(|position| start + position).collect()),
        };
        batch.blank.iter_mut().for_each(|position| *position += start);
        // A row that has a partition's value is not blank.
        if member.constants.iter().flatten().any(|value| value.is_valid(0)) {
            batch.blank.clear();
        }
        if let Some(records) = batch.records.as_mut().filter(|_| !member.label.is_empty()) {
            *records = labelled(records, &member.label);
        }
        Ok(batch)
    }
}

/// `records`, each with `label` before it.
fn labelled(records: &Records, label: &[u8]) -> Records {
    let mut bytes = Vec::with_capacity(records.bytes.len() + label.len() * records.spans.len());
    let copy = |span: &std::ops::Range<u32>| {
        let start = bytes.len() as u32;
        bytes.extend_from_slice(label);
        bytes.extend_from_slice(&records.bytes[span.start as usize..span.end as usize]);
        start..bytes.len() as u32
    };
    let spans = records.spans.iter().map(copy).collect();
    Records { bytes: Buffer::from_vec(bytes), spans }
}

impl Scan for FolderScan<'_> {
    fn next_part(&self) -> Option<Part<'_>> {
        let members = &self.folder.members;
        loop {
            let cursor = self.cursor.read().unwrap_or_else(PoisonError::into_inner);
            if let Some((scan, taken)) = &cursor.large
                && let Some(part) = FilePart::next_of(scan)
            {
                taken.fetch_add(1, Relaxed);
                let number = cursor.parts + part.borrow_dependent().as_ref().map_or(0, |part| part.number);
                return Some(Part { number, batches: self.batches(part, &members[cursor.next - 1], cursor.start) });
            }
            let seen = cursor.next;
            drop(cursor);

            let mut cursor = self.cursor.write().unwrap_or_else(PoisonError::into_inner);
            if cursor.next != seen {
                continue;
            }
            let batches = match self.advance(&mut cursor) {
                Ok(Some(batches)) => batches,
                Ok(None) if cursor.large.is_some() => continue,
                Ok(None) => return None,
                Err(error) => {
                    cursor.next = members.len();
                    Box::new(std::iter::once(Err(error)))
                }
            };
            cursor.parts += 1;
            return Some(Part { number: cursor.parts - 1, batches });
        }
    }
}
