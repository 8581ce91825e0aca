//! Rows written as the one sheet of an xlsx workbook, straight to the file.
//!
//! A value that a spreadsheet's numbers or dates would change is written as text. No cell is ever a formula.

use std::fmt::Write as _;
use std::io::{self, Seek, SeekFrom, Write};

use arrow::array::ArrayRef;
use arrow::datatypes::Field;
use tieout_base::words::count;
use tieout_base::{Error, Result};
use tieout_values::Value;
use tieout_values::calendar::{DAY, SECOND};
use tieout_values::column::Kind;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::output::Output;
use super::table::written;
use crate::workbook::dates::{EPOCH, FIRST_SOUND, LAST};
use crate::workbook::grid::address;

const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: usize = 1 << 14;
/// In UTF-16 units.
const MAX_TEXT: usize = 32_767;
/// A spreadsheet shows and keeps so many digits.
const DIGITS: i32 = 15;

const PROLOGUE: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n";
const MAIN: &str = "http://schemas.openxmlformats.org/spreadsheetml/2006/main";
const LINKS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const PACKAGE: &str = "http://schemas.openxmlformats.org/package/2006";

/// How a cell is shown. Each is an index into the styles that [`styles`] lists.
#[derive(Clone, Copy)]
enum Style {
    Plain,
    Header,
    /// Text that stays text even if someone edits it.
    Quoted,
    Date,
    Seconds,
    Millis,
    Time,
    TimeMillis,
    Duration,
}

fn styles() -> String {
    let formats =
        ["yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "yyyy-mm-dd hh:mm:ss.000", "hh:mm:ss", "hh:mm:ss.000", "[h]:mm:ss"];
    let each = |write: fn(&str, usize) -> String| {
        formats.iter().zip(164..).map(|(code, id)| write(code, id)).collect::<String>()
    };
    let codes = each(|code, id| format!(r#"<numFmt numFmtId="{id}" formatCode="{code}"/>"#));
    let dated = each(|_, id| format!(r#"<xf numFmtId="{id}" xfId="0" applyNumberFormat="1"/>"#));
    let font = r#"<sz val="11"/><name val="Calibri"/>"#;
    format!(
        r#"<styleSheet xmlns="{MAIN}"><numFmts>{codes}</numFmts>
<fonts><font>{font}</font><font><b/>{font}</font></fonts>
<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>
<borders><border><left/><right/><top/><bottom/><diagonal/></border></borders>
<cellStyleXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs><xf xfId="0"/><xf fontId="1" xfId="0" applyFont="1"/><xf xfId="0" quotePrefix="1"/>{dated}</cellXfs>
<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>"#
    )
}

/// The parts of the workbook other than its sheet, by name.
fn parts() -> [(&'static str, String); 6] {
    let inner =
        [("worksheets/sheet1.xml", "worksheet"), ("styles.xml", "styles"), ("sharedStrings.xml", "sharedStrings")];
    let typed = |(path, kind): &(&str, &str)| {
        let kind = format!("application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml");
        format!(r#"<Override PartName="/xl/{path}" ContentType="{kind}"/>"#)
    };
    let types: String = inner.iter().chain(&[("workbook.xml", "sheet.main")]).map(typed).collect();
    let links = |parts: &[(&str, &str)]| {
        let link = |(path, kind): &(&str, &str)| {
            format!(r#"<Relationship Id="{kind}" Type="{LINKS}/{kind}" Target="{path}"/>"#)
        };
        let links: String = parts.iter().map(link).collect();
        format!(r#"<Relationships xmlns="{PACKAGE}/relationships">{links}</Relationships>"#)
    };
    let rels = r#"<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>"#;
    let sheets =
        r#"<bookViews><workbookView/></bookViews><sheets><sheet name="Sheet1" sheetId="1" r:id="worksheet"/></sheets>"#;
    [
        ("[Content_Types].xml", format!(r#"<Types xmlns="{PACKAGE}/content-types">{rels}{types}</Types>"#)),
        ("_rels/.rels", links(&[("xl/workbook.xml", "officeDocument")])),
        ("xl/_rels/workbook.xml.rels", links(&inner)),
        ("xl/workbook.xml", format!(r#"<workbook xmlns="{MAIN}" xmlns:r="{LINKS}">{sheets}</workbook>"#)),
        ("xl/styles.xml", styles()),
        // Only as shared text is empty text told from a cell that is left blank.
        ("xl/sharedStrings.xml", format!(r#"<sst xmlns="{MAIN}"><si><t></t></si></sst>"#)),
    ]
}

fn too_much(what: String) -> Error {
    Error::new(what).help("write .parquet or .csv instead")
}

/// A file that fails only once. An archive that is dropped writes its end, and would print a second failure.
struct Quiet {
    output: Output,
    has_failed: bool,
}

impl Write for Quiet {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.has_failed {
            true => self.seek(SeekFrom::Current(bytes.len() as i64)).map(drop),
            false => self.output.write_all(bytes).inspect_err(|_| self.has_failed = true),
        }
        .map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

impl Seek for Quiet {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.output.seek(to)
    }
}

/// A workbook that is being written.
pub struct SheetWriter {
    archive: ZipWriter<Quiet>,
    /// The letters of each column.
    letters: Vec<String>,
    rows: u32,
    /// What is still to go to the archive.
    xml: String,
}

impl SheetWriter {
    pub fn new(output: Output, fields: &[Field]) -> Result<Self> {
        if fields.len() > MAX_COLUMNS {
            return Err(too_much(format!("a sheet holds no more than {} columns", count(MAX_COLUMNS as u64))));
        }
        let letters = (0..fields.len()).map(|column| address(0, column).trim_end_matches('1').to_owned()).collect();
        let mut sheet =
            Self { archive: ZipWriter::new(Quiet { output, has_failed: false }), letters, rows: 0, xml: String::new() };
        let frozen = r#"<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>"#;
        let view = format!(r#"<sheetViews><sheetView workbookViewId="0">{frozen}</sheetView></sheetViews>"#);
        _ = write!(sheet.xml, r#"{PROLOGUE}<worksheet xmlns="{MAIN}">{view}<cols>"#);
        for (field, column) in fields.iter().zip(1..) {
            let least = if matches!(Kind::of(field), Kind::Timestamp { .. } | Kind::Mixed) { 24 } else { 14 };
            let width = (field.name().chars().count() + 2).clamp(least, 50);
            _ = write!(sheet.xml, r#"<col min="{column}" max="{column}" width="{width}" customWidth="1"/>"#);
        }
        sheet.xml.push_str("</cols><sheetData>");
        sheet.row(fields.iter().map(|field| Value::text(field.name())), fields)?;
        Ok(sheet)
    }

    /// Writes the parts that come before the sheet.
    pub fn start(&mut self) -> io::Result<()> {
        let options = SimpleFileOptions::default().compression_level(Some(2));
        for (name, xml) in parts() {
            self.archive.start_file(name, options)?;
            write!(self.archive, "{PROLOGUE}{xml}")?;
        }
        Ok(self.archive.start_file("xl/worksheets/sheet1.xml", options)?)
    }

    /// Adds rows, which are held until the next [`flush`](Self::flush).
    pub fn add(&mut self, columns: &[ArrayRef], fields: &[Field]) -> Result<()> {
        (0..columns.first().map_or(0, |column| column.len())).try_for_each(|row| {
            self.row(columns.iter().zip(fields).map(|(array, field)| written(array, row, field)), fields)
        })
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.archive.write_all(self.xml.as_bytes()).map(|()| self.xml.clear())
    }

    pub fn finish(mut self) -> io::Result<Output> {
        self.xml.push_str("</sheetData></worksheet>");
        self.flush()?;
        let Quiet { output, has_failed } = self.archive.finish()?;
        if has_failed { Err(io::ErrorKind::WriteZero.into()) } else { Ok(output) }
    }

    fn row<'a>(&mut self, values: impl Iterator<Item = Value<'a>>, fields: &[Field]) -> Result<()> {
        if self.rows == MAX_ROWS {
            return Err(too_much(format!("a sheet holds no more than {} rows", count(u64::from(MAX_ROWS) - 1))));
        }
        self.rows += 1;
        let (xml, row) = (&mut self.xml, self.rows.to_string());
        _ = write!(xml, r#"<row r="{row}">"#);
        let start = xml.len();
        for (column, value) in values.enumerate().filter(|(_, value)| *value != Value::Null) {
            xml.extend([r#"<c r=""#, &self.letters[column], &row]);
            match (&value, number(&value)) {
                (_, Some((number, Style::Plain))) => _ = write!(xml, r#""><v>{number}</v></c>"#),
                (_, Some((number, style))) => _ = write!(xml, r#"" s="{}"><v>{number}</v></c>"#, style as u8),
                (&Value::Bool(value), _) => _ = write!(xml, r#"" t="b"><v>{}</v></c>"#, u8::from(value)),
                (Value::Text(text), _) if text.is_empty() => xml.push_str(r#"" t="s"><v>0</v></c>"#),
                (value, None) => {
                    let text = if let Value::Text(text) = value { text.clone() } else { value.to_string().into() };
                    if text.len() > MAX_TEXT && text.encode_utf16().count() > MAX_TEXT {
                        let (name, most) = (fields[column].name(), count(MAX_TEXT as u64));
                        return Err(too_much(format!(
                            "a value of `{name}` has more than the {most} characters that a cell holds"
                        )));
                    }
                    let style = if text.starts_with(['=', '+', '-', '@']) { Style::Quoted } else { Style::Plain };
                    let style = if self.rows == 1 { Style::Header } else { style } as u8;
                    _ = write!(xml, r#"" s="{style}" t="inlineStr"><is><t xml:space="preserve">"#);
                    escape(&text, xml);
                    xml.push_str("</t></is></c>");
                }
            }
        }
        if xml.len() == start {
            // Without a cell, a last row of NULLs would not be there.
            _ = write!(xml, r#"<c r="A{row}" t="str"><v></v></c>"#);
        }
        xml.push_str("</row>");
        Ok(())
    }
}

/// The number that stands for a value, if a spreadsheet keeps it as it is.
fn number(value: &Value) -> Option<(Value<'static>, Style)> {
    let days = |nanos: i128, whole: Style, finer: Style| {
        let days = tieout_values::Float::new((nanos / 1_000_000) as f64 / 86_400_000.0, tieout_values::Width::Double);
        let fits = nanos % 1_000_000 == 0 && (0..i128::from(LAST + 1) * DAY).contains(&nanos);
        fits.then_some((Value::Float(days), if nanos % SECOND == 0 { whole } else { finer }))
    };
    let serial =
        |nanos: i128| Some(nanos + i128::from(EPOCH) * DAY).filter(|&nanos| nanos >= i128::from(FIRST_SOUND) * DAY);
    match *value {
        Value::Number(ref number) => {
            let (digits, places) = (number.significant_digits() as i32, number.places());
            let fits = digits <= DIGITS && digits - places <= DIGITS && places < 300;
            (fits || number.is_zero()).then(|| (Value::Number(number.clone()), Style::Plain))
        }
        Value::Float(float) => {
            (float.value().is_normal() || float.value() == 0.0).then_some((Value::Float(float), Style::Plain))
        }
        Value::Date(day) => days(serial(i128::from(day) * DAY)?, Style::Date, Style::Date),
        Value::Instant(nanos) => days(serial(nanos)?, Style::Seconds, Style::Millis),
        Value::Time(nanos @ ..DAY) => days(nanos, Style::Time, Style::TimeMillis),
        Value::Interval(0, nanos) => days(nanos, Style::Duration, Style::Duration),
        _ => None,
    }
}

/// Appends text as XML. Spreadsheets write what XML cannot hold as `_x0001_`, so the look of that is escaped too.
fn escape(text: &str, xml: &mut String) {
    for (at, character) in text.char_indices() {
        let is_code = || matches!(text.as_bytes()[at + 1..], [b'x', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit));
        match character {
            '&' => xml.push_str("&amp;"),
            '<' => xml.push_str("&lt;"),
            '>' => xml.push_str("&gt;"),
            '\r' => xml.push_str("&#13;"),
            '\t' | '\n' => xml.push(character),
            '_' if !is_code() => xml.push(character),
            '_' | ..' ' | '\u{fffe}' | '\u{ffff}' => _ = write!(xml, "_x{:04X}_", u32::from(character)),
            _ => xml.push(character),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::NullArray;
    use arrow::datatypes::DataType;

    use super::*;

    #[test]
    fn a_sheet_takes_no_more_than_a_spreadsheet_opens() {
        let folder = tempfile::tempdir().unwrap();
        let fields = vec![Field::new("v", DataType::Null, true); 16_385];
        let start =
            |columns| SheetWriter::new(Output::create(&folder.path().join("a.xlsx")).unwrap(), &fields[..columns]);
        assert_eq!(start(16_385).err().unwrap().to_string(), "a sheet holds no more than 16,384 columns");

        let (mut sheet, row) = (start(1).unwrap(), [Arc::new(NullArray::new(1)) as ArrayRef]);
        sheet.rows = 1_048_575;
        sheet.add(&row, &fields).unwrap();
        assert!(sheet.xml.contains("A1048576"));
        assert_eq!(sheet.add(&row, &fields).unwrap_err().to_string(), "a sheet holds no more than 1,048,575 rows");
    }
}
