//! The hunt in each kind of workbook. The files are written by a library, or here, and never by tieout.

use std::io::{Cursor, Write};

use rust_xlsxwriter::ExcelDateTime;

use super::Column::{self, *};
use super::formats::escaped;
use super::{Hunt, Spot, Table};

/// What a spreadsheet cannot hold.
const BEYOND_SHEETS: [Column; 4] = [Big, Stamp, Tags, Home];
/// The number formats of a sheet's two styles: General, and a date.
const STYLES: [u8; 2] = [0, 14];

enum Cell {
    Text(String),
    Flag(bool),
    /// With the index of its style.
    Number(f64, u8),
}

/// The filled cells of a sheet with a header, each with its row and its column.
fn cells(table: &Table) -> Vec<(u32, u16, Cell)> {
    let mut cells = Vec::from_iter(table.names().into_iter().zip(0..).map(|(name, at)| (0, at, Cell::Text(name))));
    for (texts, row) in table.rows.iter().zip(1..) {
        for ((text, column), at) in texts.iter().zip(&table.columns).zip(0..) {
            let cell = |text: &String| match column {
                Region | Word | Note => Cell::Text(text.clone()),
                Flag => Cell::Flag(text == "true"),
                Day => Cell::Number(ExcelDateTime::parse_from_str(text).unwrap().to_excel(), 1),
                _ => Cell::Number(text.parse().unwrap(), 0),
            };
            cells.extend(text.as_ref().map(|text| (row, at, cell(text))));
        }
    }
    cells
}

fn zipped<const N: usize>(parts: [(&str, impl AsRef<[u8]>); N]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, bytes) in parts {
        archive.start_file(name, stored).unwrap();
        archive.write_all(bytes.as_ref()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// The units of `text` in UTF-16: how many, and their bytes.
fn wide(text: &str) -> (usize, Vec<u8>) {
    (text.encode_utf16().count(), text.encode_utf16().flat_map(u16::to_le_bytes).collect())
}

#[test]
fn in_xlsx() {
    let put = |table: &Table, spot: &mut Spot| {
        let styles = STYLES.map(|format| rust_xlsxwriter::Format::new().set_num_format_index(format));
        let mut book = rust_xlsxwriter::Workbook::new();
        let sheet = book.add_worksheet();
        for (row, at, cell) in cells(table) {
            let written = match cell {
                Cell::Text(text) => sheet.write(row, at, text),
                Cell::Flag(flag) => sheet.write(row, at, flag),
                Cell::Number(number, style) => sheet.write_with_format(row, at, number, &styles[usize::from(style)]),
            };
            written.unwrap();
        }
        spot.file(".xlsx", book.save_to_buffer().unwrap(), &[])
    };
    Hunt::of(&put).lacking(&BEYOND_SHEETS).run(1);
}

/// The records and their numbers are those of [MS-XLS].
#[test]
fn in_xls() {
    let record = |kind: u16, parts: &[&[u8]]| {
        [&kind.to_le_bytes(), &(parts.concat().len() as u16).to_le_bytes(), &parts.concat()[..]].concat()
    };
    let (start, end) = (|kind: u8| record(0x809, &[&[0, 6, kind, 0], &[0; 12]]), record(0xa, &[]));
    let cell = |(row, at, cell): (u32, u16, Cell)| {
        let place = [(row as u16).to_le_bytes(), at.to_le_bytes()].concat();
        match cell {
            Cell::Text(text) => {
                let (length, units) = wide(&text);
                record(0x204, &[&place, &[0, 0], &(length as u16).to_le_bytes(), &[1], &units])
            }
            Cell::Flag(flag) => record(0x205, &[&place, &[0, 0, flag.into(), 0]]),
            Cell::Number(number, style) => record(0x203, &[&place, &[style, 0], &number.to_le_bytes()]),
        }
    };
    let globals = |sheet: usize| {
        let styles = STYLES.map(|format| record(0xe0, &[&[0, 0, format, 0], &[0; 16]])).concat();
        [start(5), styles, record(0x85, &[&(sheet as u32).to_le_bytes(), &[0, 0, 4, 0], b"rows"]), end.clone()].concat()
    };
    let put = |table: &Table, spot: &mut Spot| {
        let cells = cells(table).into_iter().flat_map(cell).collect();
        let stream = [globals(globals(0).len()), start(0x10), cells, end.clone()].concat();
        let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
        file.create_stream("Workbook").unwrap().write_all(&stream).unwrap();
        spot.file(".xls", file.into_inner().into_inner(), &[])
    };
    Hunt::of(&put).lacking(&BEYOND_SHEETS).run(1);
}

/// The records and their numbers are those of [MS-XLSB].
#[test]
fn in_xlsb() {
    let short = |number: usize| match number {
        ..0x80 => vec![number as u8],
        _ => vec![number as u8 | 0x80, (number >> 7) as u8],
    };
    let record = |kind, parts: &[&[u8]]| [short(kind), short(parts.concat().len()), parts.concat()].concat();
    let string = |text: &str| [&(wide(text).0 as u32).to_le_bytes(), &wide(text).1[..]].concat();
    let cell = |(_, at, cell): &(u32, u16, Cell)| {
        let at = u32::from(*at).to_le_bytes();
        match *cell {
            Cell::Text(ref text) => record(6, &[&at, &[0; 4], &string(text)]),
            Cell::Flag(flag) => record(4, &[&at, &[0, 0, 0, 0, flag.into()]]),
            Cell::Number(number, style) => record(5, &[&at, &[style, 0, 0, 0], &number.to_le_bytes()]),
        }
    };
    let row = |cells: &[(u32, u16, Cell)]| {
        [record(0, &[&cells[0].0.to_le_bytes(), &[0; 13]]), cells.iter().flat_map(cell).collect()].concat()
    };
    let book = [record(156, &[&[0; 8], &string("one"), &string("rows")]), record(144, &[]), record(132, &[])].concat();
    let formats = STYLES.map(|format| record(47, &[&[0, 0, format, 0], &[0; 12]])).concat();
    let styles = [record(617, &[&[2, 0, 0, 0]]), formats].concat();
    let links = br#"<Relationships><Relationship Id="one" Target="worksheets/rows.bin"/></Relationships>"#;
    let put = |table: &Table, spot: &mut Spot| {
        let rows = cells(table).chunk_by(|a, b| a.0 == b.0).flat_map(row).collect();
        let sheet = [record(148, &[&[0; 16]]), record(145, &[]), rows, record(146, &[])].concat();
        let parts = [
            ("xl/workbook.bin", &book[..]),
            ("xl/_rels/workbook.bin.rels", links),
            ("xl/styles.bin", &styles),
            ("xl/worksheets/rows.bin", &sheet),
        ];
        spot.file(".xlsb", zipped(parts), &[])
    };
    Hunt::of(&put).lacking(&BEYOND_SHEETS).run(1);
}

#[test]
fn in_ods() {
    const KIND: &str = "application/vnd.oasis.opendocument.spreadsheet";
    let cell = |(&column, cell): (&Column, &Option<String>)| {
        let (kind, attribute) = match column {
            Region | Word | Note => ("string", "string-value"),
            Flag => ("boolean", "boolean-value"),
            Day => ("date", "date-value"),
            _ => ("float", "value"),
        };
        let value = |text: &String| format!(r#"office:value-type="{kind}" office:{attribute}="{}""#, escaped(text));
        format!("<table:table-cell {}/>", cell.as_ref().map(value).unwrap_or_default())
    };
    let put = |table: &Table, spot: &mut Spot| {
        let header = table.names().into_iter().map(|name| cell((&Word, &Some(name)))).collect();
        let rows = table.rows.iter().map(|row| String::from_iter(table.columns.iter().zip(row).map(cell)));
        let rows =
            std::iter::once(header).chain(rows).map(|cells| format!("<table:table-row>{cells}</table:table-row>"));
        let spaces = ["office", "table"]
            .map(|name| format!(r#" xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0""#));
        let content = format!(
            r#"<office:document-content{}><office:body><office:spreadsheet><table:table table:name="rows">{}</table:table></office:spreadsheet></office:body></office:document-content>"#,
            spaces.concat(),
            String::from_iter(rows)
        );
        spot.file(
            ".ods",
            zipped([("mimetype", KIND), ("META-INF/manifest.xml", "<manifest/>"), ("content.xml", &content)]),
            &[],
        )
    };
    Hunt::of(&put).lacking(&BEYOND_SHEETS).run(1);
}
