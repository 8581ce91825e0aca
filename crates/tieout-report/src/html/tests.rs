//! Tests as folds, each with a fold for each step.

use tieout_model::Verdict;
use tieout_model::amounts::seconds;

use super::markup::{ROOM, each, inline, list};
use super::{card, sections};
use crate::show::Phrase;
use crate::view::{Step, Test, step_word};

/// Those that did not pass are first, and open.
pub(super) fn tests(tests: &[Test]) -> String {
    let mut tests: Vec<&Test> = tests.iter().collect();
    tests.sort_by_key(|test| std::cmp::Reverse(test.report.verdict));
    card(&each(tests, |Test { report, place, sentences, steps }| {
        let body = list("said", sentences) + &card(&each(steps, step));
        let is_open = report.verdict > Verdict::Warn;
        fold(Some(report.verdict), &report.name.as_str().into(), &inline(place, ROOM), report.seconds, is_open, &body)
    }))
}

fn step(step: &Step) -> String {
    let Step { report, title, view } = step;
    let has_view = view.headline != Phrase::default() || !view.facts.is_empty();
    let found = if has_view { sections(view, report.verdict.unwrap_or(Verdict::Pass), false) } else { String::new() };
    let printed = each(&report.printed, |line| inline(&line.as_str().into(), ROOM) + "\n");
    let printed = if printed.is_empty() { printed } else { format!("<pre class=\"printed\">{printed}</pre>") };
    fold(
        report.verdict,
        title,
        &format!("line {}", report.line),
        report.seconds,
        step.is_notable(),
        &(found + &printed),
    )
}

fn fold(verdict: Option<Verdict>, title: &Phrase, place: &str, took: f64, is_open: bool, body: &str) -> String {
    let word = step_word(verdict);
    let line = format!(
        r#"<span class="verdict">{word}</span><span class="name">{}</span><span class="place">{place}</span><span class="place took">{}</span>"#,
        inline(title, ROOM),
        verdict.map_or(String::new(), |_| seconds(took)),
    );
    let (class, open) = (word.to_lowercase(), if is_open { " open" } else { "" });
    match body {
        "" => format!("<div class=\"test {class}\"><div class=\"line\">{line}</div></div>\n"),
        _ => format!(
            "<details class=\"test {class}\"{open}><summary class=\"line\">{line}</summary><div class=\"body\">{body}</div></details>\n"
        ),
    }
}
