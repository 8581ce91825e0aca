//! A Python frame as a dataset. A row's position is its number, from 0.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::error::ArrowError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyList;
use tieout::dataset::storage::lock;
use tieout::dataset::{Batch, Context, Dataset, Parts, Positions, Scan, ScanRequest, Size, arrow_error, spool};
use tieout::{Error, Input, Place, ReadOptions, Result};
use tieout_files::{adapt_arrow, arrow_column};
use tieout_values::conform;

use crate::slices::tight;
use crate::stream::Reader;
use crate::{exception, objects};

/// What `tieout._frames` makes of a frame.
#[derive(FromPyObject)]
struct Prepared<'py> {
    /// The columns that Arrow has types for.
    stream: Option<Bound<'py, PyAny>>,
    /// Whether the stream's batches are in memory anyway.
    resident: bool,
    /// The other columns, each with its place among all.
    objects: Vec<(usize, String, Bound<'py, PyList>)>,
    /// Whether NaN among those is a missing value.
    nan_is_null: bool,
    key: Option<Vec<String>>,
}

/// The rows of a frame, which can be read any number of times.
#[derive(Clone)]
pub struct Frame {
    rows: Arc<dyn Dataset>,
    size: Size,
    options: ReadOptions,
}

impl Frame {
    /// Takes in the whole of `frame` at once, since to start one query can end another on the same connection.
    pub fn new(frame: &Bound<'_, PyAny>, name: &str, context: &Context) -> PyResult<Self> {
        static PREPARED: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = frame.py();
        let prepared: Prepared = PREPARED.import(py, "tieout._frames", "prepared")?.call1((frame, name))?.extract()?;
        let reader = prepared.stream.map(|stream| Reader::new(&stream, name)).transpose()?;
        let stored = reader.as_ref().map(|reader| reader.fields.clone()).unwrap_or_default();
        let mut rows = Rows {
            input: Input::new(name, "frame"),
            schema: Arc::new(Schema::new(Vec::from_iter(stored.iter().map(|field| arrow_column(field))))),
            stored: stored.iter().map(|field| (**field).clone()).collect(),
            key: prepared.key,
            ..Rows::empty()
        };
        let rows = match reader {
            Some(reader) if !prepared.resident => py.detach(|| rows.copy(reader, context))?,
            reader => {
                py.detach(|| reader.into_iter().flatten().try_for_each(|batch| rows.push(batch))).map_err(exception)?;
                let objects = objects::Reader { frame: name, nan_is_null: prepared.nan_is_null };
                for (place, name, values) in prepared.objects {
                    let (field, array) = objects.column(&name, &values)?;
                    rows.insert(place, field, array);
                }
                Arc::new(rows)
            }
        };
        if rows.schema().fields().is_empty() {
            return Err(exception(Error::new("the frame has no columns").in_file(name)));
        }
        Ok(Self { size: rows.size(), rows, options: ReadOptions::default() })
    }

    /// The dataset that a request with these reading options gets.
    pub fn open(&self, options: &ReadOptions) -> Arc<dyn Dataset> {
        Arc::new(Self { options: options.clone(), ..self.clone() })
    }
}

impl Dataset for Frame {
    fn input(&self) -> Input {
        self.rows.input()
    }

    fn schema(&self) -> &SchemaRef {
        self.rows.schema()
    }

    fn size(&self) -> Size {
        self.size
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        self.rows.scan(request)
    }

    fn place(&self, position: u64) -> Place {
        self.rows.place(position)
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }

    fn primary_key(&self) -> Option<Vec<String>> {
        self.rows.primary_key()
    }

    fn reads_columns_apart(&self) -> bool {
        true
    }

    fn seeks_cheaply(&self) -> bool {
        self.rows.seeks_cheaply()
    }
}

/// Arrays as the frame's library holds them, or a stream of them that has yet to be read.
struct Rows {
    input: Input,
    schema: SchemaRef,
    stored: Vec<Field>,
    key: Option<Vec<String>>,
    options: ReadOptions,
    chunks: Vec<Chunk>,
    stream: Option<Arc<Mutex<Stream>>>,
}

struct Chunk {
    positions: Range<u64>,
    columns: Vec<ArrayRef>,
}

struct Stream {
    /// `None` once it has been taken.
    reader: Option<Reader>,
    /// What a signal's handler raised while the stream was read.
    signal: Option<PyErr>,
}

impl Rows {
    fn empty() -> Self {
        Self {
            input: Input::default(),
            schema: Arc::new(Schema::empty()),
            stored: Vec::new(),
            key: None,
            options: ReadOptions::default(),
            chunks: Vec::new(),
            stream: None,
        }
    }

    fn rows(&self) -> u64 {
        self.chunks.last().map_or(0, |last| last.positions.end)
    }

    fn push(&mut self, batch: Result<(usize, Vec<ArrayRef>), ArrowError>) -> Result<()> {
        let chunk = self.chunk(batch, self.rows())?;
        self.chunks.extend((!chunk.positions.is_empty()).then_some(chunk));
        Ok(())
    }

    fn chunk(&self, batch: Result<(usize, Vec<ArrayRef>), ArrowError>, start: u64) -> Result<Chunk> {
        let failed = |error| Error::new(format!("its rows cannot be read: {error}")).in_file(&self.input.name);
        let (rows, columns) = batch.map_err(failed)?;
        let plain = |(array, field): (&ArrayRef, &Arc<Field>)| match array.as_any_dictionary_opt() {
            // Each entry is then fingerprinted once, rather than once for each row.
            Some(entries) if *field.data_type() == DataType::Utf8 && entries.values().len() <= array.len() => {
                conform(entries.values(), field).map_or(array.clone(), |values| entries.with_values(values))
            }
            _ => array.clone(),
        };
        let columns = columns.iter().zip(self.schema.fields()).map(plain).collect();
        Ok(Chunk { positions: start..start + rows as u64, columns })
    }

    /// Adds a column, at `place` among the others.
    fn insert(&mut self, place: usize, field: Field, array: ArrayRef) {
        if self.stored.is_empty() {
            self.chunks.push(Chunk { positions: 0..array.len() as u64, columns: Vec::new() });
        }
        for Chunk { positions, columns } in &mut self.chunks {
            columns.insert(place, array.slice(positions.start as usize, (positions.end - positions.start) as usize));
        }
        let mut fields = self.schema.fields().to_vec();
        fields.insert(place, Arc::new(field.clone()));
        self.schema = Arc::new(Schema::new(fields));
        self.stored.insert(place, field);
    }

    /// The rows of `reader`, in memory and then on disk. They are read on this thread, to which their source may be bound.
    fn copy(mut self, reader: Reader, context: &Context) -> PyResult<Arc<dyn Dataset>> {
        let stream = Arc::new(Mutex::new(Stream { reader: Some(reader), signal: None }));
        self.stream = Some(stream.clone());
        let mut context = context.clone();
        context.threads = 1;
        spool(Arc::new(self), &context).map_err(|error| lock(&stream).signal.take().unwrap_or_else(|| exception(error)))
    }

    /// The rows of `chunk` at `span` that `request` asks for.
    fn batch(&self, chunk: &Chunk, span: Range<u64>, request: &ScanRequest) -> Result<Batch> {
        let (offset, length) = ((span.start - chunk.positions.start) as usize, (span.end - span.start) as usize);
        let chosen = request.rows.map(|rows| Vec::from_iter(rows.within(span.clone())));
        let chosen = chosen.filter(|chosen| chosen.len() < length);
        let row = |position: &u64| (position - span.start) as u32;
        let rows = chosen.as_ref().map(|chosen| UInt32Array::from_iter_values(chosen.iter().map(row)));
        let column = |&column: &usize| {
            let (stored, field) = (&self.stored[column], self.schema.field(column));
            let mut array = chunk.columns[column].slice(offset, length);
            if let Some(rows) = &rows {
                array = take(&array, rows, None).map_err(arrow_error)?;
            }
            let array = tight(&array)?;
            match array.data_type() {
                own if own == field.data_type() => Ok(array),
                // The chunk is too short for so many entries to be worth fingerprinting.
                DataType::Dictionary(..) if array.as_any_dictionary().values().len() > chunk.columns[column].len() => {
                    adapt_arrow(array, stored, field).and_then(|array| conform(&array, field))
                }
                _ => adapt_arrow(array, stored, field),
            }
        };
        let columns = request.columns.iter().map(column).collect::<Result<_>>();
        let columns = columns.map_err(|error| error.in_file(&self.input.name))?;
        Ok(Batch::new(columns, chosen.map_or(Positions::Run(span), Positions::from)))
    }

    fn read_stream<'a>(
        &'a self,
        stream: &'a Mutex<Stream>,
        request: ScanRequest<'a>,
    ) -> Result<impl Iterator<Item = Result<Batch>> + 'a> {
        let mut reader = lock(stream).reader.take().ok_or_else(|| Error::internal("a stream was read twice"))?;
        let (mut chunk, mut left) = (Chunk { positions: 0..0, columns: Vec::new() }, VecDeque::new());
        let mut next = move || {
            while left.is_empty() {
                if let Err(signal) = Python::attach(|py| py.check_signals()) {
                    lock(stream).signal = Some(signal);
                    return Err(Error::new("the run was cancelled"));
                }
                let Some(batch) = reader.next() else { return Ok(None) };
                chunk = self.chunk(batch, chunk.positions.end)?;
                left.extend(spans(&chunk, request.context));
            }
            left.pop_front().map(|span| self.batch(&chunk, span, &request)).transpose()
        };
        Ok(std::iter::from_fn(move || next().transpose()))
    }
}

/// The positions of each batch in `chunk`.
fn spans(chunk: &Chunk, context: &Context) -> impl Iterator<Item = Range<u64>> + use<> {
    let (end, rows) = (chunk.positions.end, context.batch_rows);
    chunk.positions.clone().step_by(rows).map(move |start| start..end.min(start + rows as u64))
}

/// About how many bytes each value of `array` takes in a batch.
fn width(array: &ArrayRef) -> usize {
    let head = array.slice(0, array.len().min(64));
    let text = |lengths: usize| 4 + lengths / head.len().max(1);
    match array.data_type() {
        DataType::Utf8View => text(head.as_string_view().lengths().map(|length| length as usize).sum()),
        other => other.primitive_width().unwrap_or_else(|| {
            array.to_data().get_slice_memory_size().map_or(8, |bytes| bytes.div_ceil(array.len().max(1)))
        }),
    }
}

impl Dataset for Rows {
    fn input(&self) -> Input {
        self.input.clone()
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        let per_row: usize = self.chunks.iter().take(1).flat_map(|chunk| &chunk.columns).map(width).sum();
        Size { rows: self.rows(), bytes: self.rows() * per_row as u64 }
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        if let Some(stream) = &self.stream {
            return Ok(Parts::scan(1, move |_| self.read_stream(stream, request.clone())));
        }
        let parts = self.chunks.iter().flat_map(|chunk| spans(chunk, request.context).map(move |span| (chunk, span)));
        let parts: Vec<_> = parts.filter(|part| request.rows.is_none_or(|rows| rows.touches(part.1.clone()))).collect();
        Ok(Parts::scan(parts.len(), move |part| Ok([self.batch(parts[part].0, parts[part].1.clone(), &request)])))
    }

    fn place(&self, position: u64) -> Place {
        Place::at(position + 1)
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }

    fn is_repeatable(&self) -> bool {
        self.stream.is_none()
    }

    fn primary_key(&self) -> Option<Vec<String>> {
        self.key.clone()
    }

    fn seeks_cheaply(&self) -> bool {
        true
    }
}
