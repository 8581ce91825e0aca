//! `tieout test`, `tieout history` and `tieout init`.

mod cases;
mod examples;
mod history;
mod reports;

use serde_json::Value;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The verdict of each step of each test, with `/` between tests.
fn verdicts(report: &Value) -> String {
    let all = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let steps = |test: &Value| {
        Vec::from_iter(all(&test["steps"]).iter().map(|step| step["verdict"].as_str().unwrap_or("skip").to_owned()))
    };
    Vec::from_iter(all(&report["tests"]).iter().map(|test| steps(test).join(" "))).join(" / ")
}
