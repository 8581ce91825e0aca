//! The batches of one row group, which several threads may read at once.
//!
//! A column can be decoded only from its start to its end. So each has a *lane* with a lock of its own. A thread takes
//! whichever lanes are free, and leaves behind the arrays of earlier batches that it had to decode on its way.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Mutex;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::take;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use tieout_base::{Error, Result};
use tieout_dataset::storage::lock;
use tieout_dataset::{Batch, Positions, ScanRequest};

use super::flat::FlatColumn;
use super::{ParquetFile, damaged, miscounted};
use crate::binary::guarded;

/// Where at most one row in so many is wanted, the others are stepped over rather than decoded.
const FEW: usize = 8;
/// The columns that the library reads share so many lanes, since it goes through the whole schema for each.
const LIBRARY_LANES: usize = 4;

pub struct Group<'a> {
    file: &'a ParquetFile,
    request: ScanRequest<'a>,
    positions: Range<u64>,
    batch_rows: usize,
    /// How many batches there are, up to the last that has a wanted row.
    pub batches: usize,
    /// Where each wanted column stands among the arrays of all lanes.
    places: Vec<usize>,
    lanes: Vec<Mutex<Lane>>,
}

struct Lane {
    /// Gone once the column has been read to its end. After an error, that stands in its place.
    reader: Result<Option<Reader>>,
    /// The batch that comes next.
    next: usize,
    /// Arrays that wait for the threads of earlier batches.
    waiting: VecDeque<(usize, Vec<ArrayRef>)>,
}

enum Reader {
    Flat(Box<FlatColumn>),
    Library(ParquetRecordBatchReader),
}

impl<'a> Group<'a> {
    pub fn open(file: &'a ParquetFile, index: usize, request: &ScanRequest<'a>) -> Result<Self> {
        let (group, context) = (file.metadata.metadata().row_group(index), request.context);
        let positions = file.groups[index].clone();
        let rows = (positions.end - positions.start) as usize;
        let row_bytes = file.size_of(index) as usize / rows.max(1) + 1;
        let batch_bytes = (context.share(4) / context.threads).clamp(1 << 18, 32 << 20);
        let batch_rows = (batch_bytes / row_bytes).next_power_of_two().clamp(1, context.batch_rows);

        let mut wanted = request.columns.clone();
        wanted.sort_unstable();
        wanted.dedup();
        let (mut readers, mut order, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for column in wanted {
            let stored = file.metadata.schema().field(column).data_type();
            let flat = |leaf| FlatColumn::open(&file.bytes, group.column(leaf), stored, rows);
            match file.columns.flat_leaf(column).map_or(Ok(None), flat)? {
                Some(flat) => {
                    readers.push(Reader::Flat(Box::new(flat)));
                    order.push(column);
                }
                None => others.push(column),
            }
        }
        for columns in others.chunks(others.len().div_ceil(LIBRARY_LANES).max(1)) {
            let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file.bytes.clone(), file.metadata.clone())
                .with_row_groups(vec![index])
                .with_projection(ProjectionMask::roots(file.metadata.parquet_schema(), columns.iter().copied()))
                .with_batch_size(batch_rows);
            readers.push(Reader::Library(reader.build().map_err(damaged)?));
        }
        let mut places = vec![0; file.metadata.schema().fields().len()];
        order.into_iter().chain(others).enumerate().for_each(|(place, column)| places[column] = place);
        let lane = |reader| Mutex::new(Lane { reader: Ok(Some(reader)), next: 0, waiting: VecDeque::new() });
        let lanes = readers.into_iter().map(lane).collect();
        let mut group = Self { file, request: request.clone(), positions, batch_rows, batches: 0, places, lanes };
        let is_wanted = |batch| request.rows.is_none_or(|wanted| wanted.touches(group.span(batch)));
        group.batches = (0..rows.div_ceil(batch_rows)).rposition(is_wanted).map_or(0, |last| last + 1);
        Ok(group)
    }

    fn span(&self, batch: usize) -> Range<u64> {
        let start = self.positions.start + (batch * self.batch_rows) as u64;
        start..self.positions.end.min(start + self.batch_rows as u64)
    }

    /// The wanted rows of a batch, counted from its start, if they are few.
    fn few(&self, batch: usize) -> Option<UInt32Array> {
        let span = self.span(batch);
        let most = (span.end - span.start) as usize / FEW;
        let rows = self.request.rows?.within(span.clone()).take(most + 1).map(|row| (row - span.start) as u32);
        Some(UInt32Array::from(rows.collect::<Vec<_>>())).filter(|few| few.len() <= most)
    }

    /// The batch with this number, which must be asked for only once.
    pub fn batch(&self, batch: usize) -> Result<Batch> {
        let (batch, source) = (self.read(batch), &self.file.bytes.0);
        source.check_unchanged().and(batch).map_err(|error| error.in_file(source.name()))
    }

    fn read(&self, batch: usize) -> Result<Batch> {
        let (span, few) = (self.span(batch), self.few(batch));
        let free = |lane: &Mutex<Lane>| Some(self.arrays(&mut *lane.try_lock().ok()?, batch, few.as_ref()));
        let early: Vec<_> = self.lanes.iter().map(free).collect();
        let mut arrays = Vec::with_capacity(self.request.columns.len());
        for (early, lane) in early.into_iter().zip(&self.lanes) {
            arrays.extend(early.unwrap_or_else(|| self.arrays(&mut lock(lane), batch, few.as_ref()))?);
        }
        let array = |&column: &usize| self.file.columns.adapt(column, arrays[self.places[column]].clone());
        let columns = self.request.columns.iter().map(array).collect::<Result<_>>()?;
        match few {
            Some(few) => {
                let positions: Vec<u64> = few.values().iter().map(|&row| span.start + u64::from(row)).collect();
                Ok(Batch::new(columns, positions.into()))
            }
            None => Batch::new(columns, Positions::Run(span)).only(self.request.rows),
        }
    }

    /// A lane's columns of a batch, of which `few` rows may be wanted.
    fn arrays(&self, lane: &mut Lane, batch: usize, few: Option<&UInt32Array>) -> Result<Vec<ArrayRef>> {
        while lane.next <= batch {
            let (span, earlier) = (self.span(lane.next), (lane.next < batch).then(|| self.few(lane.next)));
            let is_last = span.end == self.positions.end;
            let reader = lane.reader.as_mut().map_err(|error| error.clone())?.as_mut().ok_or_else(twice)?;
            let few = earlier.as_ref().map_or(few, Option::as_ref);
            let read = guarded(|| reader.read((span.end - span.start) as usize, few, is_last));
            if is_last || read.is_err() {
                lane.reader = read.clone().map(|_| None);
            }
            lane.waiting.push_back((lane.next, read?));
            lane.next += 1;
        }
        let place = lane.waiting.iter().position(|waiting| waiting.0 == batch);
        place.and_then(|place| lane.waiting.remove(place)).map(|waiting| waiting.1).ok_or_else(twice)
    }
}

fn twice() -> Error {
    Error::internal("a batch of Parquet was read twice")
}

impl Reader {
    fn read(&mut self, rows: usize, few: Option<&UInt32Array>, is_last: bool) -> Result<Vec<ArrayRef>> {
        match self {
            Reader::Flat(flat) => {
                let array = flat.read(rows, few.map(|few| &few.values()[..]))?;
                if is_last { flat.finish() } else { Ok(()) }.map(|()| vec![array])
            }
            Reader::Library(reader) => {
                let batch = reader.next().transpose().map_err(damaged)?.filter(|batch| batch.num_rows() == rows);
                let all = batch.filter(|_| !is_last || reader.next().is_none()).ok_or_else(miscounted)?;
                let wanted = |all: &ArrayRef| few.map_or_else(|| Ok(all.clone()), |few| take(all, few, None));
                all.columns().iter().map(wanted).collect::<Result<_, _>>().map_err(damaged)
            }
        }
    }
}
