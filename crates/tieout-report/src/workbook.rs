//! The report as an Excel workbook.

use rust_xlsxwriter::{DocProperties, Format, FormatAlign, Workbook, Worksheet, XlsxError};
use tieout_model::{Error, Report, Result, Side, Verdict};

use crate::show::{Phrase, Piece, Room, Span, Style, line_width, plain};
use crate::view::{Kind, Table, View, verdict_word};

/// Excel's limits: UTF-16 units in a cell, columns, and rows less the header and the line that says what is left out.
const CELL_UNITS: usize = 32_767;
const COLUMNS: usize = 16_384;
const ROWS: usize = 1_048_576 - 3;

/// A changed value gets little room, so that the difference is within what a cell displays.
const ROOM: Room = Room { value: CELL_UNITS, change: 200, name: 1_000, words: CELL_UNITS, items: 1_000 };

/// The report as an `.xlsx` file: a summary, then a sheet for each table. Values are text, never formulas.
pub fn workbook(report: &Report) -> Result<Vec<u8>> {
    let view = View::of(report);
    let write = || {
        let mut book = Workbook::new();
        book.set_properties(&DocProperties::new().set_author("tieout"));
        write_summary(book.add_worksheet(), &view, report.verdict)?;
        for table in view.result.iter().chain(&view.listings).chain(&view.reference) {
            write_table(book.add_worksheet(), table)?;
        }
        book.save_to_buffer()
    };
    write().map_err(Error::internal)
}

/// The quote prefix keeps text from turning into a formula or a number when someone edits the cell.
fn text_format() -> Format {
    Format::new().set_align(FormatAlign::Top).set_quote_prefix()
}

fn count_format() -> Format {
    Format::new().set_align(FormatAlign::Top).set_num_format("#,##0")
}

fn write_summary(sheet: &mut Worksheet, view: &View, verdict: Verdict) -> Result<(), XlsxError> {
    let fill = match verdict {
        Verdict::Pass => 0x1a7f37,
        Verdict::Warn => 0x9a6700,
        Verdict::Fail | Verdict::Error => 0xc62828,
    };
    let label = text_format().set_bold();
    let (words, count) = (text_format().set_text_wrap(), count_format().set_align(FormatAlign::Left));
    sheet.set_name("Summary")?.set_column_width(0, 18)?.set_column_width(1, 110)?.set_freeze_panes(1, 0)?;
    let badge = label.clone().set_background_color(fill).set_font_color(0xffffff);
    sheet.write_string_with_format(0, 0, verdict_word(verdict), &badge)?;
    write_text(sheet, (0, 1), &view.headline.spans(ROOM), &words.clone().set_bold())?;

    let tally: Vec<_> = view.tally.iter().map(|part| (part.label.as_str(), Piece::Count(part.count).into())).collect();
    let lines = (tally.iter().map(|(name, count)| (*name, count)))
        .chain(view.facts.iter().map(|fact| ("", fact)))
        .chain(view.problems.iter().map(|problem| ("problem", problem)))
        .chain(view.insights().map(|insight| ("pattern", insight)))
        .chain(view.advice.iter().map(|advice| ("what to do", advice)))
        .chain(view.notes.iter().map(|note| ("note", note)))
        .chain(view.command.iter().map(|command| ("command", command)));
    for (row, (name, phrase)) in (2..).zip(lines.take(ROWS)) {
        sheet.write_string_with_format(row, 0, name, &label)?;
        write_cell(sheet, (row, 1), phrase, &words, &count)?;
    }
    Ok(())
}

fn write_table(sheet: &mut Worksheet, table: &Table) -> Result<(), XlsxError> {
    let header = text_format().set_bold().set_background_color(0x334155).set_font_color(0xffffff);
    let count = count_format();
    let rows = &table.rows[..table.rows.len().min(ROWS)];
    for (at, column) in (0..).zip(table.columns.iter().take(COLUMNS)) {
        let format = match column.kind {
            Kind::Changed(Side::Source) => text_format().set_text_wrap().set_background_color(0xe3effd),
            Kind::Changed(Side::Target) => text_format().set_text_wrap().set_background_color(0xfde8e4),
            _ => text_format(),
        };
        // The filter's button covers the end of the header.
        let mut width = write_cell(sheet, (0, at), &column.header, &header, &count)? + 3;
        for (row, cells) in (1..).zip(rows) {
            width = width.max(write_cell(sheet, (row, at), &cells[usize::from(at)], &format, &count)?);
        }
        sheet.set_column_width(at, (width + 2).min(60) as f64)?;
    }
    let (last_row, last_column) = (rows.len() as u32, (table.columns.len().min(COLUMNS) - 1) as u16);
    if let Some(rest) = table.left_out(ROWS, COLUMNS) {
        sheet.write_string_with_format(last_row + 2, 0, rest, &text_format().set_italic())?;
    }
    sheet.set_name(table.title)?.set_freeze_panes(1, 1)?.autofilter(0, 0, last_row, last_column)?;
    Ok(())
}

/// Writes a count as a number and anything else as text, and returns its width.
fn write_cell(
    sheet: &mut Worksheet,
    (row, column): (u32, u16),
    phrase: &Phrase,
    text: &Format,
    count: &Format,
) -> Result<usize, XlsxError> {
    let spans = phrase.spans(ROOM);
    match phrase.as_count() {
        Some(number) => _ = sheet.write_number_with_format(row, column, number as f64, count)?,
        None => write_text(sheet, (row, column), &spans, text)?,
    }
    Ok(line_width(&spans))
}

fn write_text(sheet: &mut Worksheet, at: (u32, u16), spans: &[Span], format: &Format) -> Result<(), XlsxError> {
    let font = |style| match style {
        Style::Differs(Side::Source) => Format::new().set_bold().set_font_color(0x0b4fa8),
        Style::Differs(Side::Target) => Format::new().set_bold().set_font_color(0xb3261e),
        _ => Format::new(),
    };
    if spans.iter().any(|span| matches!(span.style, Style::Differs(_))) {
        let fonts: Vec<_> = spans.iter().map(|span| font(span.style)).collect();
        let runs: Vec<_> = fonts.iter().zip(spans).map(|(font, span)| (font, span.text.as_str())).collect();
        sheet.write_rich_string_with_format(at.0, at.1, &runs, format)?;
    } else if let [Span { text, style: Style::Null }] = spans {
        sheet.write_string_with_format(at.0, at.1, text, &format.clone().set_italic().set_font_color(0x667085))?;
    } else {
        sheet.write_string_with_format(at.0, at.1, within_cell(plain(spans)), format)?;
    }
    Ok(())
}

/// As much of the text as a cell can hold.
fn within_cell(text: String) -> String {
    if text.encode_utf16().count() <= CELL_UNITS {
        return text;
    }
    let mut units = "...".len();
    let fits = |character: &char| {
        units += character.len_utf16();
        units <= CELL_UNITS
    };
    text.chars().take_while(fits).chain("...".chars()).collect()
}
