//! The stored history, and estimates from it.

use serde_json::json;

use crate::support::Sandbox;

/// A sandbox whose `h.db` is a history that tieout wrote in format 1: five runs of one job, and one of a failing check.
fn with_format_1() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("h.db", include_bytes!("../../suites/format-1.db"));
    sandbox
}

#[test]
fn a_history_of_format_1_opens_whole() {
    let report = with_format_1().run("tieout history --history h.db --format json").json();
    assert_eq!(report, serde_json::from_str::<serde_json::Value>(include_str!("../../suites/format-1.json")).unwrap());
}

#[test]
fn a_history_of_format_1_takes_more_runs() {
    let sandbox = with_format_1();
    sandbox.write("s.tieout.yml", "tests: [{name: load, steps: [run: 'true']}]");
    let report = sandbox.run("tieout test --history h.db >&2; tieout history load --history h.db --format json").json();
    assert_eq!(report["trends"][0]["runs"].as_array().unwrap().len(), 6);
}

#[test]
fn a_later_format_is_refused_and_left_alone() {
    let sandbox = with_format_1();
    rusqlite::Connection::open(sandbox.path("h.db")).unwrap().execute_batch("PRAGMA user_version = 2").unwrap();
    sandbox.write("s.tieout.yml", "tests: [{name: t, steps: [run: 'true']}]");
    let (before, run) = (sandbox.read("h.db"), sandbox.run("tieout test --history h.db"));
    assert!(run.exit == Some(2) && run.stderr.contains("use a newer tieout"), "{run:?}");
    assert_eq!(sandbox.read("h.db"), before);
}

#[test]
fn an_estimate_follows_the_recorded_runs() {
    let sandbox = with_format_1();
    let times = "UPDATE metrics SET value = 2 + (SELECT value / 100 FROM metrics AS size
                 WHERE size.step = metrics.step AND size.name = 'input_rows') WHERE name = 'seconds' AND step <= 5";
    rusqlite::Connection::open(sandbox.path("h.db")).unwrap().execute_batch(times).unwrap();
    let estimate = &sandbox.run("tieout history --history h.db --estimate 1,000 --format json").json()["estimates"][0];
    assert!((estimate["seconds"].as_f64().unwrap() - 12.0).abs() < 1e-9, "{estimate}");
    assert_eq!((&estimate["runs"], &estimate["sizes"]), (&json!(5), &json!([100, 400])));
    assert_eq!(sandbox.run("tieout history --history h.db --estimate 5M").exit, Some(2));
}
