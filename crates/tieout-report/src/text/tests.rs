//! Tests as text.

use tieout_model::{Findings, Verdict};

use super::page::{FAINT, Page};
use super::{color_of, write_error, write_view};
use crate::show::{Phrase, phrase};
use crate::view::{Step, Test, verdict_word};

/// A test's verdict, and what there is to say of each step that did not simply pass.
pub(crate) fn write_test(page: &mut Page, test: &Test) {
    let verdict = test.report.verdict;
    page.paragraph(&format!("{}  ", verdict_word(verdict)), color_of(verdict), &test.report.name.as_str().into());
    page.indented(verdict_word(verdict).len() + 2, |page| {
        page.paragraph("", FAINT, &test.place);
        test.sentences.iter().for_each(|sentence| page.paragraph("", "", sentence));
    });
    for step in test.steps.iter().filter(|step| step.is_notable()) {
        page.gap();
        page.paragraph(&format!("  line {}: ", step.report.line), FAINT, &step.title);
        page.indented(4, |page| write_step(page, step));
    }
}

pub(crate) fn write_step(page: &mut Page, Step { report, view, .. }: &Step) {
    let verdict = report.verdict.unwrap_or(Verdict::Pass);
    match &report.findings {
        Some(Findings::Error { error }) => write_error(page, error),
        _ => write_view(page, view, verdict),
    }
    if verdict < Verdict::Fail {
        view.breakdown.iter().for_each(|table| page.table(table, usize::MAX));
    }
    if !report.printed.is_empty() {
        page.gap();
        for line in &report.printed {
            page.unwrapped("  | ", FAINT, &phrase![Phrase::from(line.as_str())].spans(page.room));
        }
    }
}
