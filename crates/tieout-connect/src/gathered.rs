//! Rows whose types are known only once all have been seen. They are read once, and kept in memory or on disk.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, new_null_array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use tieout_base::location::shown;
use tieout_base::words::count;
use tieout_base::{Error, Input, Place, ReadOptions, Result};
use tieout_dataset::{
    Batch, Block, Context, Dataset, Needs, Partitioner, Parts, Positions, Rows, Scan, ScanRequest, Size,
};
use tieout_files::MAX_COLUMNS;
use tieout_values::column::{Kind, Mark};
use tieout_values::found::{self, Found};
use tieout_values::{Value, conform};

/// Values wait for their arrays until they take about so many bytes.
const WAITING_BYTES: usize = 4 << 20;

/// What a dataset says of itself, besides its columns and rows.
#[derive(Clone)]
pub struct About {
    pub input: Input,
    pub options: ReadOptions,
    pub key: Option<Vec<String>>,
}

impl About {
    /// About what follows the `#` after `address`, which has no key so far.
    pub fn new(address: &str, choice: impl std::fmt::Display, format: &str, options: &ReadOptions) -> Self {
        let input = Input::new(shown(&format!("{address}#{choice}")), format);
        Self { input, options: options.clone(), key: None }
    }
}

struct Column {
    name: String,
    is_fetched: bool,
    found: Found,
    /// Its values in the rows that are waiting, up to the last row that had one.
    waiting: Vec<Value<'static>>,
}

/// Some rows, as arrays of the types that their own values need.
struct Chunk {
    rows: Range<u64>,
    /// The column and the type of each array, in order of column. A column that these rows lack has none.
    fields: Vec<(usize, Field)>,
}

/// Takes rows a value at a time.
pub struct Gatherer<'a> {
    context: &'a Context,
    columns: Vec<Column>,
    waiting: Size,
    size: Size,
    chunks: Vec<Chunk>,
    blocks: Partitioner<Rows>,
}

impl<'a> Gatherer<'a> {
    pub fn new(context: &'a Context) -> Self {
        context.progress().begin("copying", 0);
        let (waiting, size, blocks) = (Size::default(), Size::default(), Partitioner::new(1, context.share(10)));
        Self { context, columns: Vec::new(), waiting, size, chunks: Vec::new(), blocks }
    }

    /// Adds a column, which is NULL in all rows so far, and gives its index.
    pub fn add_column(&mut self, name: &str) -> Result<usize> {
        if self.columns.len() == MAX_COLUMNS {
            return Err(Error::new(format!("there are more than {} columns", count(MAX_COLUMNS as u64)))
                .help("choose some with a query"));
        }
        self.columns.push(Column {
            name: name.to_owned(),
            is_fetched: true,
            found: Found::default(),
            waiting: Vec::new(),
        });
        Ok(self.columns.len() - 1)
    }

    /// Notes that `column` will not be given its values.
    pub fn leave_unfetched(&mut self, column: usize) {
        self.columns[column].is_fetched = false;
    }

    /// Whether the current row already has a value in `column`.
    pub fn has(&self, column: usize) -> bool {
        self.columns[column].waiting.len() > self.waiting.rows as usize
    }

    /// Gives the current row its value in `column`.
    pub fn set(&mut self, column: usize, value: Value<'static>) {
        let (waiting, row) = (&mut self.columns[column].waiting, self.waiting.rows as usize);
        self.waiting.bytes += (weight(&value) + row.saturating_sub(waiting.len()) * size_of::<Value>()) as u64;
        waiting.resize(row, Value::Null);
        waiting.push(value);
    }

    /// Ends the current row. It is NULL wherever it was given no value.
    pub fn end_row(&mut self) -> Result<()> {
        self.waiting.rows += 1;
        let is_full = self.waiting.rows as usize >= self.context.batch_rows
            || self.waiting.bytes as usize >= WAITING_BYTES.min(self.context.share(5));
        if is_full { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.context.check()?;
        let length = std::mem::take(&mut self.waiting).rows;
        let (mut fields, mut arrays) = (Vec::new(), Vec::new());
        for (index, column) in self.columns.iter_mut().enumerate().filter(|(_, column)| !column.waiting.is_empty()) {
            column.waiting.resize(length as usize, Value::Null);
            let mut found = Found::default();
            column.waiting.iter().for_each(|value| found.add(value));
            let mut field = found.field(&column.name);
            // A struct would give each object the fields of its neighbours, and the column may yet turn out mixed.
            if Kind::of(&field).is_nested() {
                field = Mark::Mixed.put_on(field.with_data_type(DataType::Utf8));
            }
            arrays.push(found::array(&field, &column.waiting)?);
            fields.push((index, field));
            column.found.merge(found);
            column.waiting = Vec::new();
        }
        let rows = self.size.rows..self.size.rows + length;
        let block = Rows::from(Batch::new(arrays, Positions::Run(rows.clone())));
        self.size = Size { rows: rows.end, bytes: self.size.bytes + block.size() as u64 };
        self.blocks.push(0, block)?;
        self.chunks.push(Chunk { rows, fields });
        self.context.progress().advance(length as usize);
        Ok(())
    }

    /// The rows as a dataset. `settle` is given each column's index and the field that its values need. It may mark
    /// that field, or give a declared one to which every value casts without loss.
    pub fn finish(mut self, about: About, settle: impl Fn(usize, Field) -> Field) -> Result<Arc<dyn Dataset>> {
        if self.waiting.rows > 0 {
            self.flush()?;
        }
        let fields = self.columns.iter().enumerate().map(|(index, own)| match own.is_fetched {
            true => settle(index, own.found.field(&own.name)),
            false => Needs::unfetched(&own.name),
        });
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        Ok(Arc::new(Gathered { about, schema, size: self.size, chunks: self.chunks, blocks: self.blocks }))
    }
}

/// About how much memory a value takes.
fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::Text(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            Value::List(items) => items.iter().map(weight).sum(),
            Value::Record(entries) => entries.iter().map(|(key, value)| weight(key) + weight(value)).sum(),
            _ => 0,
        }
}

struct Gathered {
    about: About,
    schema: SchemaRef,
    size: Size,
    /// Each is the block of the same index.
    chunks: Vec<Chunk>,
    blocks: Partitioner<Rows>,
}

impl Gathered {
    fn batch(&self, index: usize, request: &ScanRequest) -> Result<Batch> {
        let (chunk, block) = (&self.chunks[index], self.blocks.get(0, index)?);
        let column = |&column: &usize| -> Result<ArrayRef> {
            let field = self.schema.field(column);
            match chunk.fields.binary_search_by_key(&column, |own| own.0) {
                Ok(at) if Mark::Untyped.is_on(field) => found::convert(&block.columns[at], &chunk.fields[at].1, field),
                Ok(at) => conform(&block.columns[at], field),
                Err(_) => Ok(new_null_array(field.data_type(), block.len())),
            }
        };
        let columns = request.columns.iter().map(column).collect::<Result<_>>()?;
        Batch::new(columns, Positions::Run(chunk.rows.clone())).only(request.rows)
    }
}

impl Dataset for Gathered {
    fn input(&self) -> Input {
        self.about.input.clone()
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        self.size
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        if request.columns.iter().any(|&column| Needs::is_unfetched(self.schema.field(column))) {
            return Err(Error::internal("a column that was not fetched is read"));
        }
        let is_wanted = |&index: &usize| request.rows.is_none_or(|rows| rows.touches(self.chunks[index].rows.clone()));
        let wanted: Vec<usize> = (0..self.chunks.len()).filter(is_wanted).collect();
        Ok(Parts::scan(wanted.len(), move |part| Ok([self.batch(wanted[part], &request)])))
    }

    fn place(&self, position: u64) -> Place {
        Place::at(position + 1)
    }

    fn options(&self) -> &ReadOptions {
        &self.about.options
    }

    fn primary_key(&self) -> Option<Vec<String>> {
        self.about.key.clone()
    }
}
