//! `tieout check`.

mod cases;
mod outputs;
mod reference;
mod scans;
mod twin;

use tieout::{CheckReport, CheckRequest, CheckResult, Report, Session};

use crate::support::Sandbox;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// `NAME: VERDICT`, then `FAILED/EVALUATED`, the lines of its examples, and its detail or its error.
fn told(check: &CheckResult) -> String {
    let mut text = format!("{}: {}", check.name, format!("{:?}", check.verdict).to_lowercase());
    match (check.failed_groups.zip(check.evaluated_groups), check.failed_rows, check.evaluated_rows) {
        (Some((failed, all)), ..) => text += &format!(" {failed}/{all} groups"),
        (None, Some(failed), Some(all)) => text += &format!(" {failed}/{all}"),
        (None, Some(failed), None) => text += &format!(" {failed}"),
        (None, None, _) => {}
    }
    for example in &check.examples {
        let values = example.values.iter().map(|value| value.as_deref().unwrap_or("NULL"));
        text += &example
            .at
            .as_ref()
            .map_or(format!(" ({})", values.collect::<Vec<_>>().join(" ")), |at| format!(" @{}", at.line));
    }
    let error = check.error.as_ref().map(|error| &error.message);
    text.extend(error.or(check.detail.as_ref()).map(|words| format!("; {words}")));
    text
}

/// The findings for a file of the sandbox, under rules that it does not hold yet.
fn findings(session: &Session, sandbox: &Sandbox, data: &str, rules: &str) -> CheckReport {
    let mut request = CheckRequest::new(&*sandbox.path(data), &*sandbox.write("rules.yml", rules));
    request.examples = usize::MAX;
    let report: Report = session.check(&request).unwrap_or_else(|error| panic!("{error}, under {:?}", session.context));
    report.check().expect("the report of a check").clone()
}
