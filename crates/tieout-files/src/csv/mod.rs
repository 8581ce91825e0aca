//! Delimited text. A row's position is the line on which it starts.

mod chunks;
pub mod dialect;
mod split;
mod table;

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use tieout_base::{Format, Input, Place, ReadOptions, Result};
use tieout_dataset::{Context, Dataset, Scan, ScanRequest, Size};
use tieout_values::column::undeclared;

pub use self::chunks::{Body, Run, block_size};
use self::dialect::Dialect;
pub use self::split::{Split, Syntax};
use self::table::Table;
use crate::encoding;
use crate::source::Source;

/// A file of delimited text.
pub struct CsvFile {
    body: Body,
    dialect: Dialect,
    schema: SchemaRef,
    input: Input,
    options: ReadOptions,
}

impl CsvFile {
    pub fn open(source: Source, format: Format, options: &ReadOptions, context: &Context) -> Result<Self> {
        let mut input = Input::new(source.name(), "csv");
        let (source, start) = encoding::as_utf8(source, options.encoding.as_deref(), &mut input, context)?;
        let (dialect, body) = dialect::find(&source, start, format, options, &mut input)?;
        let schema = Arc::new(Schema::new(dialect.names.iter().map(undeclared).collect::<Vec<_>>()));
        let body = Body::new(source, body, dialect.first_line, dialect.syntax);
        Ok(Self { body, dialect, schema, input, options: options.clone() })
    }
}

impl Dataset for CsvFile {
    fn input(&self) -> Input {
        self.input.clone()
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        self.body.size(self.dialect.row_bytes, self.dialect.names.len())
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        Ok(self.body.scan(request, |runs, request| {
            let tables = runs.into_iter().map(|(text, line)| Table::new(text, line, &self.dialect));
            table::batch(tables.collect::<Result<_>>()?, &self.dialect, request)
        }))
    }

    fn place(&self, position: u64) -> Place {
        Place::at(position)
    }

    fn end(&self) -> Result<Option<u64>> {
        self.body.end().map(Some)
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }

    fn seeks_cheaply(&self) -> bool {
        true
    }

    fn record_dialect(&self) -> Option<String> {
        let Dialect { syntax, trailing, nulls, .. } = &self.dialect;
        // With words for NULL, a row of them equals a blank row, which bytes cannot show.
        nulls.is_empty().then(|| format!("{syntax:?} {trailing}"))
    }
}
