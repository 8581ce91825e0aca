//! Arrow IPC files, which are also Feather files, and streams. A row's position is its number, from 0.

mod messages;
pub mod schema;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::buffer::Buffer;
use arrow::datatypes::{Schema, SchemaRef};
use arrow::ipc::reader::{read_dictionary, read_record_batch};
use arrow::ipc::{MetadataVersion, RecordBatch};
use tieout_base::{Input, Place, ReadOptions, Result};
use tieout_dataset::{Batch, Dataset, Parts, Positions, Scan, ScanRequest, Size};

use self::messages::Envelope;
use crate::binary::{after_rows, batches, check_schema, damaged, guarded};
use crate::source::Source;

/// No codec makes data smaller by more than this factor.
const MAX_RATIO: u64 = 1 << 16;

type Dictionaries = HashMap<i64, ArrayRef>;

/// A file of Arrow batches.
pub struct IpcFile {
    source: Source,
    stored: SchemaRef,
    schema: SchemaRef,
    batches: Vec<Stored>,
    /// A stream may replace its dictionaries, so there is a set for each stretch of batches.
    dictionaries: Vec<Dictionaries>,
    options: ReadOptions,
}

/// A batch in the file.
struct Stored {
    envelope: Envelope,
    positions: Range<u64>,
    dictionaries: usize,
}

impl IpcFile {
    pub fn open(source: Source, options: &ReadOptions) -> Result<Self> {
        guarded(|| {
            let (stored, envelopes) = messages::read(&source)?;
            check_schema(stored.fields().len(), 0)?;
            let (mut batches, mut dictionaries) = (Vec::<Stored>::new(), Vec::new());
            let (mut current, mut used) = (Dictionaries::new(), HashSet::new());
            for envelope in envelopes {
                let message = envelope.message()?;
                if let Some(batch) = message.header_as_record_batch() {
                    let start = batches.last().map_or(0, |last| last.positions.end);
                    let positions = start..after_rows(start, batch.length())?;
                    used.extend(current.keys().copied());
                    batches.push(Stored { envelope, positions, dictionaries: dictionaries.len() });
                    continue;
                }
                let entries =
                    message.header_as_dictionary_batch().ok_or_else(|| damaged("a message is out of place"))?;
                // Entries that are only added do no harm to the batches before them.
                if !entries.isDelta() && used.contains(&entries.id()) {
                    dictionaries.push(current.clone());
                    used.clear();
                }
                let body = Buffer::from_vec(source.read(envelope.body.clone())?);
                entries.data().map_or(Ok(()), |data| check_sizes(&data, &body))?;
                read_dictionary(&body, entries, &stored, &mut current, &message.version()).map_err(damaged)?;
            }
            dictionaries.push(current);
            let schema = Schema::new(stored.fields().iter().map(|field| schema::column(field)).collect::<Vec<_>>());
            let (stored, schema) = (Arc::new(stored), Arc::new(schema));
            Ok(Self { source, stored, schema, batches, dictionaries, options: options.clone() })
        })
    }

    /// The body of a batch, in which only the buffers of the `wanted` columns are sure to be filled.
    fn body(&self, envelope: &Envelope, batch: &RecordBatch, wanted: &[usize]) -> Result<Vec<u8>> {
        let body = envelope.body.clone();
        // Unions had one more buffer in earlier versions.
        if 2 * wanted.len() > self.stored.fields().len() || envelope.message()?.version() < MetadataVersion::V5 {
            return self.source.read(body);
        }
        let mut bytes = vec![0; (body.end - body.start) as usize];
        let (mut buffers, mut extra) =
            (batch.buffers().into_iter().flatten(), batch.variadicBufferCounts().into_iter().flatten());
        for (index, field) in self.stored.fields().iter().enumerate() {
            for buffer in buffers.by_ref().take(schema::buffers(field.data_type(), &mut extra)) {
                if wanted.binary_search(&index).is_ok() {
                    let (start, end) =
                        (buffer.offset() as usize, buffer.offset().saturating_add(buffer.length()) as usize);
                    let place = bytes.get_mut(start..end).ok_or_else(|| damaged("a column lies outside its batch"))?;
                    place.copy_from_slice(&self.source.read(body.start + start as u64..body.start + end as u64)?);
                }
            }
        }
        match buffers.next() {
            Some(_) => Err(damaged("a batch has more columns than the schema")),
            None => Ok(bytes),
        }
    }

    /// These columns of a batch, as they are stored.
    fn read(&self, stored: &Stored, columns: &[usize]) -> Result<Vec<ArrayRef>> {
        let mut wanted = columns.to_vec();
        wanted.sort_unstable();
        wanted.dedup();
        let message = stored.envelope.message()?;
        let batch = message.header_as_record_batch().ok_or_else(|| damaged("a message is out of place"))?;
        let body = Buffer::from_vec(self.body(&stored.envelope, &batch, &wanted)?);
        check_sizes(&batch, &body)?;
        let dictionaries = &self.dictionaries[stored.dictionaries];
        let read =
            read_record_batch(&body, batch, self.stored.clone(), dictionaries, Some(&wanted), &message.version());
        let read = read.map_err(damaged)?;
        Ok(columns.iter().map(|&column| read.column(wanted.partition_point(|&other| other < column)).clone()).collect())
    }
}

/// A compressed buffer starts with its size, which the library would set aside however large it is.
fn check_sizes(batch: &RecordBatch, body: &[u8]) -> Result<()> {
    let possible = |buffer: &arrow::ipc::Buffer| {
        let size =
            body.get(buffer.offset() as usize..).and_then(<[u8]>::first_chunk).map(|size| i64::from_le_bytes(*size));
        buffer.length() == 0 || size.is_some_and(|size| size.max(0) as u64 / MAX_RATIO <= buffer.length() as u64)
    };
    if batch.compression().is_none() || batch.buffers().into_iter().flatten().all(possible) {
        return Ok(());
    }
    Err(damaged("a column claims an impossible size"))
}

impl Dataset for IpcFile {
    fn input(&self) -> Input {
        Input::new(self.source.name(), "arrow")
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        let rows = self.batches.last().map_or(0, |last| last.positions.end);
        Size { rows, bytes: self.source.len().max(rows * 8 * self.schema.fields().len() as u64) }
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        let wanted = |stored: &&Stored| request.rows.is_none_or(|rows| rows.touches(stored.positions.clone()));
        let parts: Vec<&Stored> = self.batches.iter().filter(wanted).collect();
        Ok(Parts::scan(parts.len(), move |part| {
            let (stored, request, mut done) = (parts[part], request.clone(), 0);
            let (arrays, total) =
                (self.read(stored, &request.columns), (stored.positions.end - stored.positions.start) as usize);
            Ok(batches(&self.source, move || {
                let arrays = arrays.as_ref().map_err(Clone::clone)?;
                let (start, rows) =
                    (stored.positions.start + done as u64, request.context.batch_rows.min(total - done));
                let adapt = |(array, &column): (&ArrayRef, &usize)| {
                    schema::adapt(array.slice(done, rows), self.stored.field(column), self.schema.field(column))
                };
                let columns = arrays.iter().zip(&request.columns).map(adapt).collect::<Result<_>>()?;
                done += rows;
                (rows > 0)
                    .then(|| Batch::new(columns, Positions::Run(start..start + rows as u64)).only(request.rows))
                    .transpose()
            }))
        }))
    }

    fn place(&self, position: u64) -> Place {
        Place::at(position + 1)
    }

    fn end(&self) -> Result<Option<u64>> {
        Ok(Some(self.batches.last().map_or(0, |last| last.positions.end)))
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }
}
