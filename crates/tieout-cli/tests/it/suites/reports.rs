//! The reports of a run of tests.

use serde_json::Value;

use crate::support::Sandbox;

const FEATURE: &str = r#"Feature: <b>Trades</b>
  @smoke
  Scenario: passes
    When I run "true"
  Scenario: fails <script>
    Given the file "a.csv" holds:
      | id | v           |
      | 1  | <img src=x> |
    Then "a.csv" has these rows by "id":
      | id | v |
      | 1  | b |
    When I run "true"
  Scenario: breaks
    When I run "printf '<i>\033[2J'; ./none"
"#;

fn written(file: &str, flag: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("f.feature", FEATURE);
    let run = sandbox.run(&format!("tieout test {flag} {file}"));
    assert!(run.exit == Some(2) && !run.stdout.contains('\x1b'), "{run:?}");
    String::from_utf8_lossy(&sandbox.read(file)).into_owned()
}

#[test]
fn junit_has_a_case_for_each_test_with_its_findings() {
    let xml = written("r.xml", "--report");
    assert!(xml.contains(r#"tests="3" skipped="0" failures="1" errors="1""#), "{xml}");
    assert!(xml.contains("&lt;img src=x&gt;") && !xml.contains('\x1b'), "{xml}");
}

#[test]
fn cucumber_json_has_the_status_of_each_step() {
    let features: Value = serde_json::from_str(&written("c.json", "--cucumber-json")).unwrap();
    let scenarios = features[0]["elements"].as_array().unwrap();
    let steps = scenarios.iter().flat_map(|scenario| scenario["steps"].as_array().unwrap());
    let statuses: Vec<_> = steps.map(|step| step["result"]["status"].as_str().unwrap()).collect();
    assert_eq!(statuses, ["passed", "passed", "failed", "skipped", "failed"]);
    assert_eq!([&scenarios[0]["tags"][0]["name"], &scenarios[1]["steps"][1]["keyword"]], ["@smoke", "Then "]);
}

#[test]
fn a_run_that_stops_fails_in_every_report() {
    let sandbox = Sandbox::new();
    sandbox.write("f.feature", "Scenario: s\n  Then nonsense");
    assert_eq!(sandbox.run("tieout test --cucumber-json c.json --report r.xml").exit, Some(2));
    assert!(String::from_utf8_lossy(&sandbox.read("c.json")).contains(r#""status": "failed""#));
    assert!(String::from_utf8_lossy(&sandbox.read("r.xml")).contains(r#"errors="1""#));
}

#[test]
fn pages_hold_each_steps_findings_as_text() {
    let html = written("r.html", "--report");
    assert!(
        html.contains("&lt;img src=x&gt;") && html.contains("fails &lt;script&gt;") && html.contains("&lt;i&gt;"),
        "{html}"
    );
    assert!(!html.contains("<img") && !html.contains("<i>"));
    let markdown = written("r.md", "--report");
    assert!(markdown.contains("fails `<script>`") && markdown.contains("<img src=x>\"`"), "{markdown}");
}

#[test]
fn a_workbook_lists_steps_and_findings() {
    let sandbox = Sandbox::new();
    sandbox.write("f.feature", FEATURE);
    let query = "select verdict from 'r.xlsx#Steps' union all select finding from 'r.xlsx#Findings'";
    let rows = sandbox.run(&format!("tieout test --report r.xlsx >&2; tieout sql \"{query}\"")).stdout;
    assert!(rows.contains("SKIP") && rows.contains("<img src=x>"), "{rows}");
}

#[test]
fn tests_are_listed_without_being_run() {
    let sandbox = Sandbox::new();
    sandbox.write("f.feature", FEATURE);
    assert_eq!(sandbox.run("tieout test --list --tags smoke").stdout, "f.feature:3: passes @smoke\n");
    assert_eq!(sandbox.list(""), ["f.feature"]);
}

#[test]
fn a_failure_stands_before_tests_that_only_warn() {
    let sandbox = Sandbox::new();
    let suite =
        "tests: [{name: mild, steps: [{run: 'true', usual: {seconds: 1%}}]}, {name: grave, steps: [run: 'false']}]";
    sandbox.write("s.tieout.yml", suite);
    for format in ["text", "markdown"] {
        let shown = sandbox.run(&format!("tieout test --no-history --format {format}")).stdout;
        assert!(shown.find("grave").unwrap() < shown.find("mild").unwrap(), "{shown}");
    }
}
