//! The report as JUnit XML.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use tieout_model::{Error, Report, Result, TestReport, Verdict};

use crate::show::{Phrase, Room};
use crate::text::{Page, write_test};
use crate::view::{Check, Test, View, command_name};
use crate::{TextStyle, text};

const ROOM: Room = Room { value: 60, change: 60, name: 250, words: 1_000, items: 20 };
const STYLE: TextStyle = TextStyle { color: false, width: 120 };
const EVIDENCE_ROWS: usize = 20;

/// The report as one JUnit test suite, which has a failure if the verdict is `fail`, and none if it is `pass` or `warn`.
///
/// A diff has a test case for its rows, one for its set of columns, and one for each compared column. A check has one
/// for each of its results.
pub fn junit(report: &Report) -> Result<String> {
    if let Some(found) = report.tests() {
        return of_tests(&found.tests);
    }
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

/// A test suite for each file, and a test case for each test.
fn of_tests(tests: &[TestReport]) -> Result<String> {
    let case = |report: &&TestReport| {
        let (test, mut page) = (Test::of(report), Page::new(STYLE));
        write_test(&mut page, &test);
        let worst = test.steps.iter().find(|step| step.report.verdict == Some(report.verdict));
        let why = worst.map(|step| &step.view.headline).or(test.sentences.first()).cloned().unwrap_or_default();
        let said = page.finish();
        let status = match report.verdict {
            Verdict::Pass | Verdict::Warn => TestCaseStatus::success(),
            Verdict::Fail => setback(NonSuccessKind::Failure, &why, &said),
            Verdict::Error => setback(NonSuccessKind::Error, &why, &said),
        };
        let mut case = TestCase::new(&report.name, status);
        case.set_classname(&report.file).set_time(Duration::try_from_secs_f64(report.seconds).unwrap_or_default());
        case.extra
            .extend([("file".into(), report.file.as_str().into()), ("line".into(), report.line.to_string().into())]);
        if report.verdict <= Verdict::Warn && test.is_notable() {
            case.set_system_out(said);
        }
        case
    };
    let mut document = quick_junit::Report::new("tieout");
    for tests in crate::cucumber::by_file(tests) {
        let mut suite = TestSuite::new(&tests[0].file);
        suite.set_time(Duration::try_from_secs_f64(tests.iter().map(|test| test.seconds).sum()).unwrap_or_default());
        suite.add_test_cases(tests.iter().map(case));
        document.add_test_suite(suite);
    }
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
