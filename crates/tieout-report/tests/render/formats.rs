//! What each format promises, whatever the report.

use std::path::Path;

use quick_junit::TestCaseStatus;
use tieout_model::{Findings, Report, Verdict};
use tieout_report::{ReportFormat, TextStyle, html, json, junit, markdown, text};
use unicode_width::UnicodeWidthStr;

use crate::named;
use crate::reports::{self, HOSTILE};

fn every_report() -> impl Iterator<Item = Report> {
    let ordinary = reports::all().into_iter().map(|(_, report)| report);
    ordinary.chain(reports::all_made_of(HOSTILE)).chain(reports::all_made_of("")).chain([reports::wide(20, 90)])
}

#[test]
fn a_file_name_chooses_the_format() {
    let starts = [("a.HTML", "<!DOC"), ("a.htm", "<!DOC"), ("a.xml", "<?xml"), ("a.json", "{"), ("a.md", "###")];
    for (name, start) in starts.into_iter().chain([("a.xlsx", "PK")]) {
        let format = ReportFormat::of_path(Path::new(name)).unwrap();
        assert!(every_report().all(|report| format.render(&report).unwrap().starts_with(start.as_bytes())), "{name}");
    }
    for name in ["a.pdf", "html"] {
        let error = ReportFormat::of_path(Path::new(name)).unwrap_err();
        assert!(error.detail().help.as_ref().unwrap().contains(".xlsx"));
    }
}

#[test]
fn reports_round_trip_through_json() {
    for mut report in every_report() {
        // Without its `float_roundtrip` feature, serde_json may misread the last digit of a long fraction.
        if let Findings::Diff(diff) = &mut report.findings {
            diff.health.broken_share = 0.375;
        }
        let document = json(&report);
        assert!(document.ends_with("}\n"));
        assert_eq!(serde_json::from_str::<Report>(&document).unwrap(), report);
    }
}

#[test]
fn text_keeps_within_its_width() {
    for report in every_report().filter(|report| report.verdict != Verdict::Error) {
        for width in [40, 57, 80, 132] {
            for line in text(&report, TextStyle { color: false, width }).lines() {
                assert!(line.width() <= width && !line.ends_with(' '), "at {width}: {line:?}");
            }
        }
    }
}

#[test]
fn colour_changes_no_words_and_only_a_pass_is_green() {
    for report in every_report() {
        let coloured = text(&report, TextStyle { color: true, width: 80 });
        let mut runs = coloured.split("\x1b[");
        let first = runs.next().unwrap();
        let (codes, words): (Vec<_>, String) = runs.map(|run| run.split_once('m').unwrap()).unzip();
        assert_eq!(first.to_owned() + &words, text(&report, TextStyle::default()));
        assert_eq!(codes.iter().any(|code| code.ends_with("32")), report.verdict == Verdict::Pass);
    }
}

#[test]
fn an_estimate_is_never_none_or_all() {
    let words = text(&reports::made_of("a"), TextStyle { color: false, width: 200 });
    assert!(words.contains("as do an estimated handful of all source rows"), "{words}");
}

#[test]
fn markdown_fits_a_comment() {
    let long = reports::all_made_of(&"`|値 \u{200b}".repeat(14_000));
    let mut tall = serde_json::to_value(named("sql")).unwrap();
    tall["columns"] = vec!["name"; 40].into();
    tall["rows"] = vec![vec!["値".repeat(100); 40]; 200].into();
    for report in long.into_iter().chain([reports::wide(1000, 200), serde_json::from_value(tall).unwrap()]) {
        let comment = markdown(&report);
        assert!(comment.len() < 65_000, "{} bytes", comment.len());
        assert_eq!(comment.matches("<details>").count(), comment.matches("</details>").count());
    }
}

/// The name of each test case, after a `!` if it did not succeed.
fn junit_cases(report: &Report) -> Vec<String> {
    let document = quick_junit::Report::deserialize_from_str(&junit(report).unwrap()).unwrap();
    assert_eq!(document.failures > 0, report.verdict == Verdict::Fail);
    assert_eq!(document.errors > 0, report.verdict == Verdict::Error);
    let mark = |status: &TestCaseStatus| if matches!(status, TestCaseStatus::Success { .. }) { "" } else { "!" };
    document.test_suites[0].test_cases.iter().map(|case| format!("{}{}", mark(&case.status), &*case.name)).collect()
}

#[test]
fn junit_fails_exactly_when_the_verdict_does() {
    assert!(every_report().all(|report| !junit_cases(&report).is_empty()));
    for (name, cases) in [
        ("failure", "!rows columns id !created_at !status !note amount day region"),
        ("allowed", "rows columns id amount"),
        ("relaxed", "rows columns id amount zip"),
        ("shape", "rows !columns id !zip"),
        ("empty", "!rows columns id amount"),
        ("error", "!run"),
    ] {
        assert_eq!(junit_cases(&named(name)).join(" "), cases);
    }
    let mut unexplained = named("pass");
    unexplained.verdict = Verdict::Fail;
    assert_eq!(junit_cases(&unexplained).last().unwrap(), "!run");
}

#[test]
fn the_page_holds_everything_without_its_script() {
    let page = html(&reports::failure()).unwrap();
    let content = page.split_once("<script>").unwrap().0;
    assert!(!page.contains("http:") && !page.contains("https:") && !page.contains("src="));
    assert!(content.contains(r#"0<mark class="target">4</mark>:00:00"#));
    assert_eq!(content.matches("<details class=\"finding\"").count(), 4);
    assert_eq!(content.matches("orders.parquet --key id").count(), 5);
    assert!(content.contains("UTF-8"));
}
