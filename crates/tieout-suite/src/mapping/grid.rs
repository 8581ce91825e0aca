//! The cells of a mapping's sheet, by the fields that their headers stand for.

use std::collections::HashMap;
use std::path::Path;

use calamine::{Reader, Sheets};
use tieout::arrow::array::Array;
use tieout::dataset::{Dataset, ScanRequest, collect};
use tieout::{Data, Error, Result, RuleSource, Session};
use tieout_files::write::as_text;

use crate::scenario::is_slip;
use crate::tree::At;

/// Each field, with the headers that stand for it. Case, spaces and punctuation do not count.
const HEADERS: [(&str, &str); 22] = [
    ("target", "target, target column, target field, target column name, target field name, column, field"),
    ("source", "source, source column, source field, source column name, source field name"),
    (
        "rule",
        "rule, rules, business rule, mapping rule, transformation, transformation rule, transformation logic, derivation, \
         expression, formula, logic, sql",
    ),
    ("type", "type, data type, target type, target data type"),
    ("required", "required, mandatory, not null"),
    ("nullable", "nullable"),
    ("unique", "unique"),
    ("min", "min, minimum, min value, minimum value"),
    ("max", "max, maximum, max value, maximum value"),
    ("max_length", "max length, length"),
    ("in", "in, allowed values, valid values"),
    ("matches", "matches, pattern"),
    ("key", "key, primary key, pk"),
    ("lookup", "lookup, lookup table"),
    ("by", "by, lookup by"),
    ("on", "on, lookup on, join on"),
    ("take", "take, lookup column"),
    ("otherwise", "otherwise"),
    ("where", "where, filter, filter condition"),
    ("join", "join, inner join"),
    ("left join", "left join"),
    ("group-by", "group by"),
];

/// A header with a word that starts so would hold rules, unless it also has one of [`PROSE`].
const RULE_LIKE: &str =
    "rule transform deriv formula calc logic express filter condition lookup join min max constraint valid allow";
const PROSE: &str = "description note notes comment comments id no ref owner name status";

/// The filled cells of one row, by field.
pub struct Row {
    pub at: At,
    pub cells: HashMap<&'static str, String>,
}

fn field_of(header: &str) -> Option<&'static str> {
    let plain = |header: &str| header.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
    HEADERS.iter().find(|known| known.1.split(", ").any(|name| plain(name) == plain(header))).map(|known| known.0)
}

/// The rows of a sheet, and the headers that were passed over.
pub fn read(path: &Path, session: &Session) -> Result<(Vec<Row>, Vec<String>)> {
    let mut data = Data::from(path);
    let mut sheet = session.open(&data)?;
    let has_target = |cells: &[String]| cells.iter().any(|cell| field_of(cell) == Some("target"));
    let headers =
        |sheet: &dyn Dataset| Vec::from_iter(sheet.schema().fields().iter().map(|field| field.name().clone()));
    if !has_target(&headers(&*sheet)) {
        // Titles may be as wide as the table.
        let found = cells(&*sheet, session)?.into_iter().find(|(_, cells)| has_target(cells));
        let error = Error::new("the mapping has no header `Target column`")
            .help("it needs that, and `Rule` or `Source column`");
        data.read.skip = Some(found.ok_or(error)?.0 - 1);
        sheet = session.open(&data)?;
    }
    let headers = headers(&*sheet);
    let fields: Vec<Option<&str>> = headers.iter().map(|header| field_of(header)).collect();
    if let Some((_, Some(field))) =
        fields.iter().enumerate().find(|(at, field)| field.is_some() && fields[..*at].contains(field))
    {
        return Err(
            Error::new(format!("two headers both give the `{field}`")).help("head the one that is prose `Notes`")
        );
    }
    let others: Vec<String> = headers.iter().filter(|header| field_of(header).is_none()).cloned().collect();
    others.iter().try_for_each(|header| refuse_rule_like(header))?;

    let row = |(line, cells): (u64, Vec<String>)| {
        let filled = fields.iter().zip(cells).filter(|(_, cell)| !cell.is_empty());
        Row { at: At(line), cells: filled.filter_map(|(field, cell)| Some(((*field)?, cell))).collect() }
    };
    let mut rows: Vec<Row> = cells(&*sheet, session)?.into_iter().map(row).collect();
    if let Some(name) = sheet.input().read.get("sheet") {
        fill_merged(RuleSource::split(path).0, name, &mut rows)
            .map_err(|error| Error::new(format!("cannot read the workbook: {error}")))?;
    }
    Ok((rows, others))
}

/// Each row's line, and its cells as text.
fn cells(sheet: &dyn Dataset, session: &Session) -> Result<Vec<(u64, Vec<String>)>> {
    let mut rows = Vec::new();
    for batch in collect(sheet, ScanRequest::all(sheet, &session.context))? {
        let texts: Vec<_> =
            batch.columns.iter().zip(sheet.schema().fields()).map(|(array, field)| as_text(array, field)).collect();
        for (row, position) in batch.positions.iter().enumerate() {
            let cells =
                texts.iter().map(|texts| if texts.is_valid(row) { texts.value(row).trim() } else { "" }.to_owned());
            rows.push((sheet.place(position).line, cells.collect()));
        }
    }
    Ok(rows)
}

/// An error for a header whose rules would be lost if it were passed over.
fn refuse_rule_like(header: &str) -> Result<()> {
    let lower = header.to_lowercase();
    let has = |fits: &dyn Fn(&str) -> bool| lower.split(|letter: char| !letter.is_alphanumeric()).any(fits);
    let is_rule_like = has(&|word| RULE_LIKE.split(' ').any(|start| word.starts_with(start)))
        && !has(&|word| PROSE.split(' ').any(|prose| prose == word));
    let near =
        HEADERS.iter().flat_map(|known| known.1.split(", ")).find(|known| known.len() > 3 && is_slip(header, known));
    let error = Error::new(format!("the header `{header}` is not known"));
    match near {
        Some(near) => Err(error.help(format!("the closest is `{near}`"))),
        None if is_rule_like => {
            Err(error.help("give it a known header such as `Rule`, or add `notes` to it if it is prose"))
        }
        None => Ok(()),
    }
}

/// Gives each row what stands in a cell that is merged over it from above.
fn fill_merged(file: &Path, sheet: &str, rows: &mut [Row]) -> Result<(), calamine::Error> {
    let mut book = calamine::open_workbook_auto(file)?;
    let merged = match &mut book {
        Sheets::Xlsx(book) => book.merge_cells_by_sheet_name(sheet)?,
        Sheets::Xls(book) => book.merge_cells_by_sheet_name(sheet)?,
        _ => return Ok(()),
    };
    let (grid, first) = (book.worksheet_range(sheet)?, rows.first().map_or(0, |row| row.at.0 as u32 - 1));
    for merged in merged {
        let header = (0..first)
            .rev()
            .find_map(|row| Some(grid.get_value((row, merged.start.1))?.to_string()).filter(|own| !own.is_empty()));
        let Some(field) = header.and_then(|header| field_of(&header)) else { continue };
        let mut within = rows.iter_mut().filter(|row| (merged.start.0..=merged.end.0).contains(&(row.at.0 as u32 - 1)));
        if let Some(value) = within.next().and_then(|row| row.cells.get(field).cloned()) {
            within.for_each(|row| _ = row.cells.insert(field, value.clone()));
        }
    }
    Ok(())
}
