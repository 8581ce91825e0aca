//! `tieout generate`.

mod arrays;
mod checker;
mod covering;
mod rules;
mod tables;

use serde_json::Value;

use crate::support::Sandbox;

/// What the report says of the first table, after a run that must pass.
fn generate(sandbox: &Sandbox, arguments: &str) -> Value {
    let run = sandbox.run(&format!("tieout generate {arguments} --format json"));
    assert_eq!(run.json()["verdict"], "pass", "{arguments}: {}", run.stdout);
    run.json()["generated"][0].clone()
}

/// The error of a run that must fail and leave no file behind.
fn refusal(sandbox: &Sandbox, arguments: &str) -> Value {
    let before = sandbox.list(".");
    let run = sandbox.run(&format!("tieout generate {arguments} --format json"));
    assert_eq!((run.exit, sandbox.list(".")), (Some(2), before), "{arguments}: {}", run.stdout);
    run.json()["error"].clone()
}

/// The cells that a query gives, row after row, with a space between any two.
fn query(sandbox: &Sandbox, sql: &str) -> String {
    sandbox.write("query.sql", sql);
    let run = sandbox.run("tieout sql \"$(cat query.sql)\" --format json");
    let report = run.json();
    let cells =
        report["rows"].as_array().unwrap_or_else(|| panic!("{run:?}")).iter().flat_map(|row| row.as_array().unwrap());
    cells.map(|cell| cell.as_str().unwrap_or("NULL")).collect::<Vec<_>>().join(" ")
}

fn assert_passes(sandbox: &Sandbox, arguments: &str) {
    let run = sandbox.run(&format!("tieout check {arguments}"));
    assert_eq!(run.exit, Some(0), "{arguments}: {}{}", run.stdout, run.stderr);
}

fn text(sandbox: &Sandbox, name: &str) -> String {
    String::from_utf8(sandbox.read(name)).unwrap()
}
