//! Output that is kept in files. `UPDATE=1` writes them anew.

use std::path::Path;

use tieout_report::{TextStyle, json_schema, markdown, text};

use crate::reports;

fn assert_matches_file(path: &str, actual: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("UPDATE").is_some_and(|value| value == "1") {
        std::fs::write(&path, actual).unwrap();
    }
    let kept = std::fs::read_to_string(&path).unwrap_or_default();
    assert!(kept == actual, "{} is stale; run the test with UPDATE=1. It would become:\n{actual}", path.display());
}

#[test]
fn text_is_as_kept() {
    for (name, report) in reports::all() {
        assert_matches_file(&format!("tests/snapshots/{name}.txt"), &text(&report, TextStyle::default()));
    }
}

#[test]
fn markdown_is_as_kept() {
    for (name, report) in reports::all() {
        assert_matches_file(&format!("tests/snapshots/{name}.md"), &markdown(&report));
    }
}

#[test]
fn the_published_schema_is_current() {
    assert_matches_file("../../docs/report.schema.json", &json_schema());
}
