//! The report as JUnit XML.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use tieout_model::{Error, Report, Result, Verdict};

use crate::show::{Phrase, Room};
use crate::text::Page;
use crate::view::{Check, View, command_name};
use crate::{TextStyle, text};

const ROOM: Room = Room { value: 60, change: 60, name: 250, words: 1_000, items: 20 };
const STYLE: TextStyle = TextStyle { color: false, width: 120 };
const EVIDENCE_ROWS: usize = 20;

/// The report as one JUnit test suite, which has a failure if the verdict is `fail`, and none if it is `pass` or `warn`.
///
/// A diff has a test case for its rows, one for its set of columns, and one for each compared column. A check has one
/// for each of its results.
pub fn junit(report: &Report) -> Result<String> {
    let view = View::of(report);
    let name = command_name(report.kind);
    let class = name.replace(' ', ".");
    let whole = text(report, STYLE);
    let has_failed = report.verdict >= Verdict::Fail;

    let mut suite = TestSuite::new(&name);
    suite.add_test_cases(
        view.checks.iter().map(|check| test_case(check, &class, has_failed.then_some(NonSuccessKind::Failure))),
    );
    suite.add_test_cases(view.unjudged.iter().map(|check| test_case(check, &class, Some(NonSuccessKind::Error))));
    // Whatever the checks do not account for must still reach the CI server.
    let accounted = match report.verdict {
        Verdict::Pass | Verdict::Warn => suite.tests,
        Verdict::Fail => suite.failures,
        Verdict::Error => suite.errors,
    };
    if accounted == 0 {
        let status = match report.verdict {
            Verdict::Pass | Verdict::Warn => TestCaseStatus::success(),
            Verdict::Fail => setback(NonSuccessKind::Failure, &view.headline, &whole),
            Verdict::Error => setback(NonSuccessKind::Error, &view.headline, &whole),
        };
        let mut case = TestCase::new("run", status);
        case.set_classname(&class);
        suite.add_test_case(case);
    }
    suite.add_properties(view.command.iter().map(|command| ("command".to_owned(), command.plain(ROOM))));
    suite.set_system_out(whole);
    let mut document = quick_junit::Report::new("tieout");
    document.add_test_suite(suite);
    document.to_string().map_err(Error::internal)
}

fn test_case(check: &Check, class: &str, kind: Option<NonSuccessKind>) -> TestCase {
    let status = match check.failures.first().zip(kind) {
        None => TestCaseStatus::success(),
        Some((first, kind)) => {
            let mut page = Page::new(STYLE);
            check.failures.iter().for_each(|failure| page.sentence(failure));
            for table in &check.evidence {
                page.gap();
                page.titled_table(table, EVIDENCE_ROWS);
            }
            setback(kind, first, &page.finish())
        }
    };
    let mut case = TestCase::new(check.name.plain(ROOM), status);
    case.set_classname(check.group.map_or(class.to_owned(), |group| format!("{class}.{group}")));
    case
}

fn setback(kind: NonSuccessKind, message: &Phrase, description: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(message.plain(ROOM)).set_description(description);
    status
}
