//! The workbook, read as the XML that it is made of.

use std::io::{Cursor, read_to_string};

use tieout_model::{Findings, Report};
use tieout_report::workbook;

use crate::named;
use crate::reports::{self, HOSTILE};

/// The parts whose paths start with `prefix`, one after the other.
fn parts(report: &Report, prefix: &str) -> String {
    let mut archive = zip::ZipArchive::new(Cursor::new(workbook(report).unwrap())).unwrap();
    let count = archive.len();
    let read = |index| {
        let part = archive.by_index(index).unwrap();
        if part.enclosed_name().unwrap().starts_with(prefix) { read_to_string(part).unwrap() } else { String::new() }
    };
    (0..count).map(read).collect()
}

#[test]
fn a_failure_has_a_sheet_for_each_table() {
    let report = reports::failure();
    let book = parts(&report, "xl/workbook.xml");
    let names: Vec<_> = book.split("<sheet name=\"").skip(1).map(|rest| rest.split_once('"').unwrap().0).collect();
    let expected = "Summary, Causes, Commonest changes, Examples, Only in source, Columns, How the data was read";
    assert_eq!(names.join(", "), expected);
    assert_eq!(parts(&report, "xl/worksheets").matches(r#"state="frozen""#).count(), names.len());
    assert!(parts(&report, "xl/styles.xml").contains("FDE8E4"));
}

#[test]
fn values_are_never_formulas_links_or_illegal_xml() {
    for report in [HOSTILE, "=SUM(1,2)", "http://evil.test"].into_iter().flat_map(reports::all_made_of) {
        let xml = parts(&report, "xl");
        assert!(!xml.contains("<f>") && !xml.contains("<hyperlink") && !xml.contains("<img"));
        assert!(!xml.contains(['\0', '\u{1b}', '\u{202e}', '\u{ffff}']) && !xml.contains("_x001B_"));
    }
}

#[test]
fn long_values_are_cut_to_what_a_cell_holds() {
    for report in reports::all_made_of(&"𝒳".repeat(40_000)) {
        let strings = parts(&report, "xl/sharedStrings.xml");
        let longest = strings.split(['<', '>']).map(|text| text.encode_utf16().count()).max().unwrap();
        assert!((32_000..=32_767).contains(&longest), "{longest}");
    }
}

#[test]
fn columns_beyond_the_sheet_are_counted() {
    let mut report = named("sql");
    let Findings::Sql(sql) = &mut report.findings else { panic!("not a query") };
    sql.columns = (0..16_390).map(|at| format!("c{at}")).collect();
    assert!(parts(&report, "xl/sharedStrings.xml").contains("and 1,497 more rows and 6 more columns"));
}
