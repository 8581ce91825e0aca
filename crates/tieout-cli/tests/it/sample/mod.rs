//! `tieout sample`, held against a checker that shares no code with it.

mod checker;
mod coverage;
mod files;
mod pseudonyms;
mod queries;
mod references;

use serde_json::Value;

use crate::support::Sandbox;

/// The report of a sample that must pass or warn.
fn sample(sandbox: &Sandbox, words: &str) -> Value {
    let run =
        sandbox.run(&format!("export TIEOUT_PSEUDONYM_KEY=0123456789abcdef; tieout sample {words} --format json"));
    assert_eq!(run.exit, Some(0), "{run:?}");
    run.json()
}

/// The error of a sample that must be refused.
fn refusal(sandbox: &Sandbox, words: &str) -> String {
    let run = sandbox.run(&format!("unset TIEOUT_PSEUDONYM_KEY; tieout sample {words}"));
    assert_eq!(run.exit, Some(2), "{run:?}");
    run.stderr
}

fn text(sandbox: &Sandbox, name: &str) -> String {
    String::from_utf8(sandbox.read(name)).unwrap()
}

/// A header, and a line for each number below `rows`.
fn lines(header: &str, rows: usize, line: impl FnMut(usize) -> String) -> String {
    [header.to_owned()].into_iter().chain((0..rows).map(line)).map(|line| line + "\n").collect()
}
