//! Sheets of Excel and OpenDocument workbooks. A row's position is its number in the sheet, from 1.

mod book;
pub mod dates;
pub mod grid;
mod layout;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{Field, Schema, SchemaRef};
use tieout_base::words::counted;
use tieout_base::{Error, Input, Place, ReadOptions, Result, names};
use tieout_dataset::{Batch, Context, Dataset, Parts, Positions, Scan, ScanRequest, Size};
use tieout_values::column::Mark;
use tieout_values::found::{self, Found};
use tieout_values::{Float, Value, Width};

use self::book::{Book, COMPOUND};
use self::dates::Moment;
use self::grid::{Cell, Grid, address, is_whole, uncalculated};
use self::layout::Layout;
use crate::binary::guarded;
use crate::source::Source;

/// One sheet, which is held whole.
pub struct Sheet {
    grid: Grid,
    layout: Layout,
    readings: Vec<Reading>,
    schema: SchemaRef,
    input: Input,
    options: ReadOptions,
}

/// What a column's cells are read as, which all of them settle together.
#[derive(Clone, Copy, Default)]
struct Reading {
    /// Some number is not whole, so all are floats.
    floats: bool,
    /// Some cell is a duration, so a time is a short one.
    durations: bool,
    /// Some cell is filled, but none with text, so empty text is an empty cell.
    textless: bool,
    /// Some cell holds an error.
    errors: bool,
}

/// Whether a file that starts with `head` is a workbook, or at least an office document.
pub fn is_workbook(head: &[u8]) -> bool {
    let parts = [&b"[Content_Types].xml"[..], b"_rels/.rels", b"docProps/", b"xl/", b"mimetypeapplication/vnd.oasis"];
    let first_name = head.strip_prefix(b"PK\x03\x04").and_then(|rest| rest.get(26..)).unwrap_or_default();
    head.starts_with(COMPOUND)
        || first_name.starts_with(b"_rels/")
        || parts.iter().any(|part| first_name.starts_with(part))
}

fn read(source: &Source) -> Result<Vec<u8>> {
    let bytes = source.read(0..source.len());
    source.check_unchanged().and(bytes)
}

/// The names of the sheets in which any cell is filled, in their order.
pub fn filled_sheets(source: &Source) -> Result<Vec<String>> {
    guarded(|| Book::open(&read(source)?)?.filled())
}

/// The sheet that is `named`, or else the only one that is filled.
fn choose(book: &mut Book, named: Option<&str>, file: &str) -> Result<String> {
    let mut sheets = book.names();
    if let Some(named) = named {
        let all = sheets.iter().map(String::as_str);
        return names::find(named, all.clone()).map(|index| sheets[index].clone()).ok_or_else(|| {
            Error::new(format!("the workbook has no sheet `{named}`")).help(names::suggest(named, all))
        });
    }
    if sheets.len() > 1 {
        sheets = book.filled()?;
    }
    match &sheets[..] {
        [] => Err(Error::new("the workbook is empty").help("even a table without rows needs its header")),
        [only] => Ok(only.clone()),
        [first, ..] => Err(Error::new(format!(
            "the workbook has {}: {}",
            counted(sheets.len() as u64, "sheet"),
            sheets.join(", ")
        ))
        .help(format!("name one, as in '{file}#{first}'"))),
    }
}

impl Sheet {
    pub fn open(source: &Source, options: &ReadOptions, context: &Context) -> Result<Self> {
        let bytes = read(source)?;
        let task = |sheet: &mut Option<Self>, task| match task {
            0 => guarded(|| book::verify(&bytes, context)),
            _ => guarded(|| Self::read(&bytes, source.name(), options, context)).map(|read| *sheet = Some(read)),
        };
        context.each(2, || None, task)?.into_iter().flatten().next().ok_or_else(|| Error::internal("no sheet was read"))
    }

    fn read(bytes: &[u8], file: &str, options: &ReadOptions, context: &Context) -> Result<Self> {
        let mut book = Book::open(bytes)?;
        let name = choose(&mut book, options.sheet.as_deref(), file)?;
        let grid = book.grid(&name, context)?;
        let mut input = Input::new(file, book.format());
        input.read.insert("sheet".to_owned(), name);
        let layout = Layout::find(&grid, options, &mut input)?;
        let schema = Arc::new(Schema::empty());
        let mut sheet = Self { grid, layout, readings: Vec::new(), schema, input, options: options.clone() };
        let settle = |settled: &mut Vec<_>, column| {
            let reading = sheet.reading(column);
            settled.push((column, reading, sheet.field(column, reading)));
            Ok(())
        };
        let mut settled = context.each(sheet.layout.names.len(), Vec::new, settle)?.concat();
        settled.sort_by_key(|settled| settled.0);
        let fields: Vec<Field>;
        (sheet.readings, fields) = settled.into_iter().map(|(_, reading, field)| (reading, field)).unzip();
        sheet.schema = Arc::new(Schema::new(fields));
        sheet.note_errors();
        Ok(sheet)
    }

    /// The cells of a column in some rows, but for those that the `nulls` option makes NULL.
    fn cells(&self, column: usize, rows: Range<u32>) -> impl Iterator<Item = (u32, Cell)> + Clone {
        let words = &self.options.nulls;
        let is_null = move |cell: Cell| {
            !words.is_empty() && cell != Cell::Uncalculated && words.contains(&self.grid.value(cell).to_string())
        };
        self.grid.cells(self.layout.first_column + column, rows).iter().copied().filter(move |cell| !is_null(cell.1))
    }

    fn reading(&self, column: usize) -> Reading {
        let (mut reading, mut text) = (Reading::default(), false);
        for (_, cell) in self.cells(column, self.layout.rows.clone()).filter(|cell| self.grid.is_filled(cell.1)) {
            reading.floats |= matches!(cell, Cell::Number(number) if !is_whole(number));
            reading.durations |= matches!(cell, Cell::Moment(Moment::Duration(_)));
            reading.errors |= matches!(cell, Cell::Error(_));
            text |= matches!(cell, Cell::Text(_));
            reading.textless = !text;
        }
        reading
    }

    #[inline]
    fn value(&self, cell: Cell, reading: Reading) -> Value<'_> {
        match cell {
            Cell::Number(number) if reading.floats => Value::Float(Float::new(number, Width::Double)),
            Cell::Moment(Moment::Time(micros)) if reading.durations => Moment::Duration(micros).value(),
            Cell::Text(_) if reading.textless => Value::Null,
            cell => self.grid.value(cell),
        }
    }

    fn field(&self, column: usize, reading: Reading) -> Field {
        let (mut found, rows) = (Found::default(), self.layout.rows.clone());
        self.cells(column, rows.clone()).for_each(|(_, cell)| found.add(&self.value(cell, reading)));
        match &self.layout.names[column] {
            Some(name) => Mark::Sheet.put_on(found.field(name)),
            None => {
                let field = Mark::Sheet.put_on(found.field(&format!("column{}", column + 1)));
                // A column that only leaves room between two others.
                let cells = self.grid.cells(self.layout.first_column + column, rows);
                if cells.iter().any(|cell| self.grid.is_filled(cell.1)) {
                    field
                } else {
                    Mark::Incidental.put_on(field)
                }
            }
        }
    }

    fn note_errors(&mut self) {
        let errors = (0..self.readings.len()).filter(|&column| self.readings[column].errors).flat_map(|column| {
            let errors = self.cells(column, self.layout.rows.clone()).filter(|cell| matches!(cell.1, Cell::Error(_)));
            errors.map(move |(row, _)| (row, column))
        });
        let (count, first) = (errors.clone().count() as u64, errors.min());
        if let Some((row, column)) = first {
            let first = address(row, self.layout.first_column + column);
            self.input
                .notes
                .push(format!("read the error in {} as text, the first in {first}", counted(count, "cell")));
        }
    }

    fn array(&self, column: usize, rows: Range<u32>, request: &ScanRequest) -> Result<ArrayRef> {
        let mut values = vec![Value::Null; rows.len()];
        for (row, cell) in self.cells(column, rows.clone()) {
            if cell == Cell::Uncalculated && request.rows.is_none_or(|rows| rows.contains(u64::from(row) + 1)) {
                return Err(uncalculated(row, self.layout.first_column + column).in_file(&self.input.name));
            }
            values[(row - rows.start) as usize] = self.value(cell, self.readings[column]);
        }
        found::array(self.schema.field(column), &values)
    }

    fn batch(&self, rows: Range<u32>, request: &ScanRequest) -> Result<Batch> {
        let columns = request.columns.iter().map(|&column| self.array(column, rows.clone(), request));
        let mut batch = Batch::new(columns.collect::<Result<_>>()?, Positions::Run(positions(&rows)));
        // As in delimited text, an empty row of a single column is a NULL.
        if self.readings.len() > 1 {
            batch.blank = positions(&rows).filter(|&position| !self.layout.filled[position as usize - 1]).collect();
        }
        batch.only(request.rows)
    }
}

fn positions(rows: &Range<u32>) -> Range<u64> {
    u64::from(rows.start) + 1..u64::from(rows.end) + 1
}

impl Dataset for Sheet {
    fn input(&self) -> Input {
        self.input.clone()
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        let rows = self.layout.rows.len() as u64;
        Size { rows, bytes: rows * 12 * self.readings.len() as u64 }
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        let (all, step) = (&self.layout.rows, request.context.batch_rows.min((1 << 20) / self.readings.len().max(1)));
        let parts = all.clone().step_by(step).map(|start| start..all.end.min(start + step as u32));
        let parts: Vec<_> =
            parts.filter(|rows| request.rows.is_none_or(|wanted| wanted.touches(positions(rows)))).collect();
        Ok(Parts::scan(parts.len(), move |part| Ok([self.batch(parts[part].clone(), &request)])))
    }

    fn place(&self, position: u64) -> Place {
        Place::at(position)
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }

    fn seeks_cheaply(&self) -> bool {
        true
    }
}
