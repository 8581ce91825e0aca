//! A run of tests in the JSON of Cucumber, which many dashboards read.

use serde_json::{Value, json};
use tieout_model::{Findings, Report, TestReport, Verdict};

use crate::TextStyle;
use crate::text::{Page, write_step};
use crate::view::Test;

const STYLE: TextStyle = TextStyle { color: false, width: 120 };

/// Each file as a feature, and each test as a scenario. A run that stopped is one scenario that fails.
pub fn cucumber(report: &Report) -> String {
    let Findings::Tests(found) = &report.findings else {
        let step =
            step("* ", "read the tests", 1, json!({"status": "failed", "error_message": crate::text(report, STYLE)}));
        let test = TestReport::new("tieout test", "tieout", 1);
        return format!("{:#}\n", json!([feature(&test, vec![scenario(&test, vec![step])])]));
    };
    let mut features = Vec::new();
    for tests in by_file(&found.tests) {
        features.push(feature(tests[0], tests.iter().map(|test| scenario(test, steps(&Test::of(test)))).collect()));
    }
    format!("{:#}\n", Value::from(features))
}

/// The tests of each file, in the order in which the files first stand.
pub(crate) fn by_file(tests: &[TestReport]) -> Vec<Vec<&TestReport>> {
    let mut files: Vec<Vec<&TestReport>> = Vec::new();
    for test in tests {
        match files.iter_mut().rfind(|tests| tests[0].file == test.file) {
            Some(tests) => tests.push(test),
            None => files.push(vec![test]),
        }
    }
    files
}

fn id(name: &str) -> String {
    name.to_lowercase().replace(char::is_whitespace, "-")
}

fn feature_name(test: &TestReport) -> &str {
    test.feature.as_deref().filter(|name| !name.is_empty()).unwrap_or(&test.file)
}

fn feature(first: &TestReport, elements: Vec<Value>) -> Value {
    let name = feature_name(first);
    json!({
        "uri": first.file, "id": id(name), "keyword": "Feature", "name": name, "description": "", "line": 1, "tags": [],
        "elements": elements,
    })
}

fn scenario(test: &TestReport, steps: Vec<Value>) -> Value {
    json!({
        "id": format!("{};{}", id(feature_name(test)), id(&test.name)),
        "keyword": if test.case.is_some() { "Scenario Outline" } else { "Scenario" },
        "type": "scenario", "name": test.name, "description": "", "line": test.line,
        "tags": Vec::from_iter(test.tags.iter().map(|tag| json!({"name": format!("@{tag}"), "line": test.line}))),
        "steps": steps,
    })
}

fn step(keyword: &str, name: &str, line: u64, result: Value) -> Value {
    json!({"keyword": keyword, "name": name, "line": line, "match": {"location": "tieout"}, "result": result})
}

fn steps(test: &Test) -> Vec<Value> {
    // Readers take a scenario whose steps are all skipped for one that has not failed.
    let not_run = test
        .report
        .not_run
        .iter()
        .map(|why| step("* ", "start", test.report.line, json!({"status": "failed", "error_message": why})));
    let own = test.steps.iter().map(|own| {
        let mut result = json!({"status": "skipped", "duration": (own.report.seconds * 1e9) as u64});
        if let Some(verdict) = own.report.verdict {
            result["status"] = if verdict > Verdict::Warn { "failed" } else { "passed" }.into();
            if verdict > Verdict::Warn {
                let mut page = Page::new(STYLE);
                write_step(&mut page, own);
                result["error_message"] = page.finish().into();
            }
        }
        step(own.report.keyword.as_deref().unwrap_or("* "), &own.report.name, own.report.line, result)
    });
    not_run.chain(own).collect()
}
