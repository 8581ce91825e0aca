//! Data stays text.

use tieout_report::{TextStyle, html, json, junit, markdown, text};

use crate::reports::{HOSTILE, all_made_of};

/// The whole of the hostile text, and parts of it that are short enough to be shown whole or to start a line.
fn hostile_reports() -> impl Iterator<Item = tieout_model::Report> {
    let parts =
        ["<img evil>", "@evil", "www.evil.test", ":evil:", "`", "`@evil`` @evil", "\\|@evil", "\u{202e}\u{1b}c"];
    [HOSTILE].into_iter().chain(parts).flat_map(all_made_of)
}

#[test]
fn no_format_passes_on_a_control_character() {
    for report in hostile_reports() {
        let terminal = text(&report, TextStyle::default());
        for output in [terminal, markdown(&report), json(&report), junit(&report).unwrap(), html(&report).unwrap()] {
            let is_harmful = |c: char| (c.is_control() && c != '\n') || matches!(c, '\u{202e}' | '\u{ffff}');
            assert!(!output.contains(is_harmful) && !output.contains("\n# evil"), "{output:?}");
        }
    }
}

#[test]
fn markup_is_escaped_in_html_and_xml() {
    for report in hostile_reports() {
        let (page, suite) = (html(&report).unwrap(), junit(&report).unwrap());
        assert!(!page.contains("<img") && !suite.contains("<img") && !suite.contains("]]>"));
        assert_eq!(page.matches("</script>").count(), 1);
    }
}

/// What CommonMark leaves outside the code spans of one line or cell.
fn outside_code(mut rest: &str) -> String {
    let backticks = |text: &str| text.len() - text.trim_start_matches('`').len();
    let mut outside = String::new();
    while let Some(start) = rest.find('`') {
        outside.push_str(&rest[..start]);
        let fence = backticks(&rest[start..]);
        rest = &rest[start + fence..];
        loop {
            rest = &rest[rest.find('`').expect("a code span is closed")..];
            let run = backticks(rest);
            rest = &rest[run..];
            if run == fence {
                break;
            }
        }
    }
    outside + rest
}

#[test]
fn markdown_holds_markup_mentions_and_links_only_as_code() {
    for report in hostile_reports() {
        for line in markdown(&report).lines().filter(|line| !line.starts_with("<details>") && *line != "</details>") {
            let is_row = line.starts_with('|');
            assert!(!is_row || !line.contains("\\\\|"), "{line}");
            let cells = if is_row { line.replace("\\|", "/").replace('|', "\n") } else { line.to_owned() };
            for outside in cells.lines().map(outside_code) {
                let marks = ["@", "<", "[", "\\", "://", "www", ":evil", "*evil"];
                assert!(!marks.iter().any(|mark| outside.contains(mark)), "{outside:?} in {line}");
            }
        }
    }
}
