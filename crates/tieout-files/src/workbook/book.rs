//! A workbook of any kind, and the cells of its sheets.

use std::io::{Cursor, Read};

use calamine::{
    Data, DataRef, Ods, OdsError, Reader, SheetType, Sheets, Xls, XlsError, Xlsb, XlsbError, Xlsx, XlsxError,
};
use tieout_base::{Error, Result};
use tieout_dataset::Context;
use zip::ZipArchive;

use super::grid::{Cell, Grid};
use crate::binary::{damaged, guarded};

/// How an xls file starts, and so does a workbook of any later kind that is encrypted.
pub const COMPOUND: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";

type Bytes<'a> = Cursor<&'a [u8]>;

/// An open workbook.
pub struct Book<'a> {
    bytes: &'a [u8],
    sheets: Sheets<Bytes<'a>>,
}

fn unreadable(error: impl Into<calamine::Error>) -> Error {
    use calamine::Error::{Ods, Xls, Xlsb, Xlsx};
    match error.into() {
        Xls(XlsError::Password) | Xlsx(XlsxError::Password) | Xlsb(XlsbError::Password) | Ods(OdsError::Password) => {
            Error::new("the workbook is protected by a password").help("save a copy without one")
        }
        error => damaged(error),
    }
}

fn archive(bytes: &[u8]) -> Result<ZipArchive<Bytes<'_>>> {
    ZipArchive::new(Cursor::new(bytes)).map_err(|_| damaged("it is not a whole workbook"))
}

/// An error unless the parts of a zipped workbook match their checksums. The library stops reading before it gets to
/// see them.
pub fn verify(bytes: &[u8], context: &Context) -> Result<()> {
    let Ok(mut archive) = archive(bytes) else { return Ok(()) };
    for index in 0..archive.len() {
        context.check()?;
        if let Ok(mut part) = archive.by_index(index) {
            std::io::copy(&mut part, &mut std::io::sink()).map_err(damaged)?;
        }
    }
    Ok(())
}

impl<'a> Book<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        let reader = || Cursor::new(bytes);
        let sheets = if bytes.starts_with(COMPOUND) {
            let encrypted = || Xlsx::new(reader()).err().filter(|error| matches!(error, XlsxError::Password));
            Sheets::Xls(Xls::new(reader()).map_err(|error| encrypted().map_or_else(|| unreadable(error), unreadable))?)
        } else {
            let archive = archive(bytes)?;
            let has = |name: &[u8]| archive.file_names_raw().any(|part| part.to_ascii_lowercase().ends_with(name));
            if has(b"workbook.bin") {
                Sheets::Xlsb(Xlsb::new(reader()).map_err(unreadable)?)
            } else if archive.index_for_name("content.xml").is_some() {
                Sheets::Ods(Ods::new(reader()).map_err(unreadable)?)
            } else if has(b"word/document.xml") || has(b"ppt/presentation.xml") || !has(b".rels") {
                return Err(Error::new("the file is a zip archive or a document, but not a workbook")
                    .help("unpack it, or export its data as a workbook or as CSV"));
            } else {
                Sheets::Xlsx(Xlsx::new(reader()).map_err(unreadable)?)
            }
        };
        Ok(Self { bytes, sheets })
    }

    /// Its format, as reports name it.
    pub fn format(&self) -> &'static str {
        match self.sheets {
            Sheets::Xls(_) => "xls",
            Sheets::Xlsx(_) => "xlsx",
            Sheets::Xlsb(_) => "xlsb",
            Sheets::Ods(_) => "ods",
        }
    }

    /// The names of the sheets that have cells rather than a chart, hidden or not.
    pub fn names(&self) -> Vec<String> {
        let sheets = self.sheets.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        sheets.map(|sheet| sheet.name.clone()).collect()
    }

    /// Those of them in which any cell is filled.
    pub fn filled(&mut self) -> Result<Vec<String>> {
        let (mut filled, mut grid) = (Vec::new(), Grid::default());
        for name in self.names() {
            let mut empty = true;
            self.each_cell(&name, |_, value, formula| {
                empty = grid.cell(value).map_or(!formula, |cell| !grid.is_filled(cell));
                Ok(empty)
            })?;
            filled.extend((!empty).then_some(name));
        }
        Ok(filled)
    }

    /// The cells of a sheet.
    pub fn grid(&mut self, name: &str, context: &Context) -> Result<Grid> {
        let mut grid = Grid::new(match &self.sheets {
            Sheets::Xls(book) => book.has_1904_epoch(),
            Sheets::Xlsx(book) => book.has_1904_epoch(),
            Sheets::Xlsb(book) => book.has_1904_epoch(),
            Sheets::Ods(_) => false,
        });
        let (suspect, is_xlsx) = (self.awaits_calculation(), matches!(self.sheets, Sheets::Xlsx(_)));
        // OpenDocument stores no value for empty text.
        let valueless = if suspect || is_xlsx { Cell::Uncalculated } else { Cell::Blank };
        let is_stand_in = |value: &DataRef| match value {
            DataRef::Float(number) => is_xlsx && *number == 0.0,
            DataRef::DateTime(serial) => is_xlsx && serial.as_f64() == 0.0,
            DataRef::String(text) => !is_xlsx && text.is_empty(),
            _ => false,
        };
        // The cells of formulas, for as long as every result may be a stand-in.
        let mut doubtful = suspect.then(Vec::new);
        self.each_cell(name, |place, value, formula| {
            let Some(cell) = grid.cell(value).or(formula.then_some(valueless)) else { return Ok(true) };
            grid.put(place, cell)?;
            match &mut doubtful {
                _ if !formula => {}
                Some(cells) if is_stand_in(value) => {
                    cells.push((place.1 as usize, grid.columns[place.1 as usize].len() - 1))
                }
                _ => doubtful = None,
            }
            context.check().map(|()| true)
        })?;
        doubtful.into_iter().flatten().for_each(|(column, index)| grid.columns[column][index].1 = Cell::Uncalculated);
        grid.sorted()
    }

    /// Whether the workbook shows signs of a library that does not calculate, and may store a stand-in for each result.
    fn awaits_calculation(&self) -> bool {
        let part = |name: &str| {
            let mut text = String::new();
            archive(self.bytes).ok()?.by_name(name).ok()?.take(16 << 20).read_to_string(&mut text).ok().map(|_| text)
        };
        match self.sheets {
            Sheets::Xlsx(_) => part("xl/workbook.xml").is_some_and(|book| {
                ["1", "true"].iter().any(|yes| book.contains(&format!("fullCalcOnLoad=\"{yes}\"")))
            }),
            // Every spreadsheet program names itself, and has this word in its name.
            Sheets::Ods(_) => !part("meta.xml")
                .is_some_and(|meta| meta.split("generator>").nth(1).is_some_and(|program| program.contains("Office"))),
            Sheets::Xls(_) => {
                let summary: Vec<u8> = "SummaryInformation".encode_utf16().flat_map(u16::to_le_bytes).collect();
                memchr::memmem::find(self.bytes, &summary).is_none()
            }
            Sheets::Xlsb(_) => false,
        }
    }

    /// Gives `take` the place and the value of each cell, and whether it is known to have a formula, until it gives
    /// `false`.
    fn each_cell(
        &mut self,
        name: &str,
        mut take: impl FnMut((u32, u32), &DataRef, bool) -> Result<bool>,
    ) -> Result<()> {
        match &mut self.sheets {
            Sheets::Xlsx(book) => {
                let mut cells = book.worksheet_cells_reader(name).map_err(unreadable)?;
                let next = move || {
                    let cell = cells.next_cell_with_formula_metadata().map_err(unreadable)?;
                    Ok(cell.map(|cell| (cell.pos, cell.value, cell.formula.is_some())))
                };
                parsed_ahead(next, |(place, value, formula)| take(*place, value, *formula))?;
            }
            Sheets::Xlsb(book) => {
                let mut cells = book.worksheet_cells_reader(name).map_err(unreadable)?;
                while let Some(cell) = cells.next_cell().map_err(unreadable)?
                    && take(cell.get_position(), cell.get_value(), false)?
                {}
            }
            whole => {
                let values = whole.worksheet_range(name).map_err(unreadable)?;
                let formulas = whole.worksheet_formula(name).map_err(unreadable)?;
                let place = |start: Option<(u32, u32)>, row: usize, column: usize| {
                    start.map_or((0, 0), |start| (start.0 + row as u32, start.1 + column as u32))
                };
                for (row, column, value) in values.used_cells() {
                    let place = place(values.start(), row, column);
                    let formula = formulas.get_value(place).is_some_and(|formula| !formula.is_empty());
                    if !take(place, &borrowed(value, formula), formula)? {
                        return Ok(());
                    }
                }
                for (row, column, _) in formulas.used_cells() {
                    let place = place(formulas.start(), row, column);
                    if values.get_value(place).is_none_or(|value| *value == Data::Empty)
                        && !take(place, &DataRef::Empty, true)?
                    {
                        return Ok(());
                    }
                }
            }
        }
        Ok(())
    }
}

/// Hands `take` what `next` gives, until it gives `false`. Parsing is most of the work, and has a thread to itself.
fn parsed_ahead<T: Send>(
    mut next: impl FnMut() -> Result<Option<T>> + Send,
    mut take: impl FnMut(&T) -> Result<bool>,
) -> Result<()> {
    const CELLS: usize = 4096;
    std::thread::scope(|scope| {
        let (send, receive) = std::sync::mpsc::sync_channel(4);
        let parse = move || loop {
            let cells: Result<Vec<T>> = guarded(|| std::iter::from_fn(|| next().transpose()).take(CELLS).collect());
            let is_last = !cells.as_ref().is_ok_and(|cells| cells.len() == CELLS);
            if send.send(cells).is_err() || is_last {
                break;
            }
        };
        let parser = std::thread::Builder::new().spawn_scoped(scope, parse);
        parser.map_err(|error| Error::new(format!("cannot start a thread: {error}")))?;
        for cells in receive {
            for cell in &cells? {
                if !take(cell)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    })
}

fn borrowed(value: &Data, formula: bool) -> DataRef<'_> {
    match value {
        Data::Empty => DataRef::Empty,
        Data::Int(number) => DataRef::Int(*number),
        Data::Float(number) => DataRef::Float(*number),
        Data::Bool(value) => DataRef::Bool(*value),
        Data::String(text) if formula => DataRef::String(text.clone()),
        Data::String(text) => DataRef::SharedString(text),
        Data::DateTime(serial) => DataRef::DateTime(*serial),
        Data::DateTimeIso(text) => DataRef::DateTimeIso(text.clone()),
        Data::DurationIso(text) => DataRef::DurationIso(text.clone()),
        Data::Error(error) => DataRef::Error(error.clone()),
    }
}
