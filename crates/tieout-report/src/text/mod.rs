//! The report for a terminal or a pipe.

mod page;
mod table;
mod tests;

use tieout_model::{ErrorDetail, Findings, Report, Verdict};

pub(crate) use self::page::Page;
pub(crate) use self::tests::{write_step, write_test};
use crate::show::{Phrase, Room};
use crate::view::{Test, View, error_place, verdict_word};

/// How many causes are listed, how many rows of the data, and how many other examples.
const CAUSES: usize = 15;
const DATA_ROWS: usize = 3;
const SAMPLES: usize = 5;
/// How many failed parts of a run are listed, such as tables.
const PARTS: usize = 50;

/// What the terminal can do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TextStyle {
    /// Whether to use ANSI colours. The words are the same without them.
    pub color: bool,
    /// The columns of the terminal. Fewer than 40 are taken as 40.
    pub width: usize,
}

impl Default for TextStyle {
    fn default() -> Self {
        Self { color: false, width: 80 }
    }
}

/// The report as lines of text: the verdict, why, and what to do.
pub fn text(report: &Report, style: TextStyle) -> String {
    let mut page = Page::new(style);
    match &report.findings {
        Findings::Error { error } => write_error(&mut page, error),
        _ => {
            let mut view = View::of(report);
            // The tests that failed come before notes on those that did not.
            let is_late = report.verdict >= Verdict::Fail && !view.tests.is_empty();
            let notes = if is_late { std::mem::take(&mut view.notes) } else { Vec::new() };
            write_view(&mut page, &view, report.verdict);
            for test in Test::notable(&view.tests).take(PARTS) {
                page.gap();
                write_test(&mut page, test);
            }
            if let Some(more @ 1..) = Test::notable(&view.tests).count().checked_sub(PARTS) {
                page.gap();
                page.paragraph("", "", &format!("... and {more} more; --report FILE has them all").into());
            }
            page.gap();
            notes.iter().for_each(|note| page.paragraph("note: ", page::FAINT, note));
        }
    }
    page.finish()
}

/// The errors in a report: the one that stopped its run, or those of the checks that could not be run.
pub fn errors(report: &Report, style: TextStyle) -> String {
    let mut page = Page::new(style);
    match &report.findings {
        Findings::Error { error } => write_error(&mut page, error),
        Findings::Check(found) => {
            let mut errors: Vec<_> = found.checks.iter().filter_map(|check| check.error.as_ref()).collect();
            // Each rule of a column that is not there has the same one.
            errors.dedup_by(|a, b| a.message == b.message);
            errors.into_iter().for_each(|error| write_error(&mut page, error));
        }
        _ => {}
    }
    let text = page.finish();
    if text.trim().is_empty() { String::new() } else { text }
}

fn color_of(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pass => "1;32",
        Verdict::Warn => "1;33",
        Verdict::Fail | Verdict::Error => "1;31",
    }
}

/// Errors are not wrapped, so that a search finds the message and an editor the place.
fn write_error(page: &mut Page, error: &ErrorDetail) {
    let room = Room { name: page.room.words, ..page.room };
    page.unwrapped("error: ", color_of(Verdict::Error), &Phrase::from(error.message.as_str()).spans(room));
    if let Some(place) = error_place(error) {
        page.unwrapped("  --> ", page::FAINT, &place.spans(room));
    }
    if let Some(quote) = &error.quote {
        page.unwrapped("   |  ", page::FAINT, &Phrase::from(quote.as_str()).spans(room));
    }
    if let Some(help) = &error.help {
        page.unwrapped("help: ", page::BOLD, &Phrase::from(help.as_str()).spans(room));
    }
}

fn write_view(page: &mut Page, view: &View, verdict: Verdict) {
    if let Some(result) = &view.result {
        page.result(result);
        page.gap();
    }
    page.paragraph(&format!("{}  ", verdict_word(verdict)), color_of(verdict), &view.headline);
    if verdict >= Verdict::Fail {
        return write_failure(page, view);
    }
    const INDENT: &str = "      ";
    page.figures(INDENT, view.figures());
    // That a pass is to be accepted goes without saying.
    let advice = view.advice.iter().filter(|_| view.result.is_some());
    view.problems.iter().chain(advice).for_each(|sentence| page.paragraph(INDENT, "", sentence));
    for table in &view.overview {
        page.gap();
        page.table(table, usize::MAX);
        page.gap();
    }
    view.notes.iter().for_each(|note| page.paragraph("      note: ", page::FAINT, note));
}

fn write_failure(page: &mut Page, view: &View) {
    page.gap();
    page.figures("  ", view.figures());
    page.gap();
    view.problems.iter().for_each(|problem| page.sentence(problem));
    page.gap();
    view.breakdown.iter().for_each(|parts| page.table(parts, PARTS));
    page.gap();
    view.causes.iter().for_each(|causes| page.table(causes, CAUSES));
    page.gap();
    view.insights().for_each(|insight| page.sentence(insight));
    for table in &view.samples {
        page.gap();
        let examples = if table.is_data() { DATA_ROWS } else { SAMPLES };
        page.titled_table(table, if table.is_main { CAUSES } else { examples });
    }
    page.gap();
    view.notes.iter().for_each(|note| page.paragraph("  note: ", page::FAINT, note));
    page.gap();
    view.advice.iter().for_each(|advice| page.sentence(advice));
}
