//! Tokens, TLS, lost connections, lost workers and Ctrl-C.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use serde_json::json;

use super::variable;
use crate::support::Sandbox;
use crate::support::loopback::proxy;

const PORT: u16 = 15002;

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(240), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A name of this run's own, and a condition that makes a file of that name whenever a worker evaluates it.
fn marker(test: &str) -> (String, String) {
    let name = format!("{test}{}-", std::process::id());
    (name.clone(), format!("reflect('java.io.File', 'createTempFile', '{name}', '.mark') is not null"))
}

fn marks(name: &str) -> usize {
    let entries = std::fs::read_dir(variable("TIEOUT_SPARK_DATA") + "/tmp").unwrap().flatten();
    entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(name)).count()
}

fn has_closed(user: &str) -> bool {
    let log = std::fs::read(variable("TIEOUT_SPARK_DATA") + "/log").unwrap();
    String::from_utf8_lossy(&log).lines().any(|line| line.contains("Closing session") && line.contains(user))
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn a_token_and_tls_are_checked_and_no_token_is_shown() {
    let (sandbox, plain, tls) = (Sandbox::new(), variable("TIEOUT_SPARK"), variable("TIEOUT_SPARK_TLS"));
    let (user, trust) = (marker("tls").0, format!("export SSL_CERT_FILE={};", variable("TIEOUT_SPARK_CA")));
    let run = sandbox.run(&format!(
        "{trust} tieout sql 'select * from t' --table 't={tls};user_id={user}#ready' --explain --format json"
    ));
    assert_eq!(run.json()["rows"], json!([["1"]]), "{run:?}");
    assert!(run.stderr.contains("SELECT * FROM `ready`") && !format!("{run:?}").contains("test-secret"), "{run:?}");
    assert!(has_closed(&user));
    for (address, says) in [(tls, "certificate"), (plain.replace("test-secret", "test-secret2"), "refused the token")] {
        let run = sandbox.run(&format!("tieout profile '{address}#ready'"));
        assert!(run.exit == Some(2) && run.stderr.contains(says) && !run.stderr.contains("test-secret"), "{run:?}");
    }
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn rows_go_on_where_a_lost_connection_left_off_and_a_dead_server_is_an_error() {
    let through = |port: u16| variable("TIEOUT_SPARK").replace(&PORT.to_string(), &port.to_string());
    let query = "sql:select id, xxhash64(id) as noise from range(0, 400000, 1, 4)";
    let stream = |address: String| {
        let totals = "'select count(*), count(distinct id), sum(id) from t where noise is not null'";
        Sandbox::new().run(&format!("tieout sql {totals} --table 't={address}#{query}' --engine local --format json"))
    };
    static BYTES: [AtomicUsize; 2] = [AtomicUsize::new(0), AtomicUsize::new(0)];
    const STRETCH: usize = 1_500_000;
    let flaky = proxy(PORT, |piece| BYTES[0].fetch_add(piece.len(), SeqCst) % STRETCH + piece.len() < STRETCH);
    assert_eq!(stream(through(flaky)).json()["rows"], json!([["400000", "400000", "79999800000"]]));
    assert!(BYTES[0].load(SeqCst) > 2 * STRETCH);

    let dying = proxy(PORT, |piece| BYTES[1].fetch_add(piece.len(), SeqCst) < STRETCH);
    let run = stream(through(dying) + ";tieout_retry_seconds=1");
    assert!(run.exit == Some(2) && run.stdout.contains("cannot reach"), "{run:?}");
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn a_worker_that_is_killed_in_mid_diff_changes_nothing() {
    let (address, (name, mark)) = (variable("TIEOUT_SPARK"), marker("worker"));
    let slowly = format!("id % 10000 <> 0 or ({mark} and reflect('java.lang.Thread', 'sleep', 300L) is not null)");
    let source = format!("{address}#sql:select id, id * 2 as v from range(0, 120000, 1, 12) where {slowly}");
    let target = format!("{address}#sql:select id, if(id % 1000 = 1, null, id * 2) as v from range(5, 120003, 1, 2)");
    let mut diff = Command::new(env!("CARGO_BIN_EXE_tieout"));
    let diff =
        diff.args(["diff", &source, &target, "-k", "id", "--format", "json"]).stdout(Stdio::piped()).spawn().unwrap();
    // By then each worker holds a part of the shuffle.
    wait_until("the diff is under way", || marks(&name) >= 5);
    let worker = std::fs::read_to_string(variable("TIEOUT_SPARK_DATA") + "/worker2.id").unwrap();
    let kill = format!("kill -9 $(cat /proc/{0}/task/*/children) {0}", worker.trim());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert!(marks(&name) < 12, "the worker was killed too late");
    let report: serde_json::Value = serde_json::from_slice(&diff.wait_with_output().unwrap().stdout).unwrap();
    let rows = ["matched", "changed", "only_in_source", "only_in_target"].map(|fate| &report["rows"][fate]);
    assert_eq!(json!(rows), json!([119_876, 119, 5, 3]), "{report}");
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn ctrl_c_cancels_the_job_and_ends_the_session() {
    let (name, mark) = marker("interrupted");
    let endless = format!(
        "select id from range(0, 9000, 1, 1) where {mark} and reflect('java.lang.Thread', 'sleep', 500L) is not null"
    );
    let table = format!("{};user_id={name}#sql:{endless}", variable("TIEOUT_SPARK"));
    let mut totals = Command::new(env!("CARGO_BIN_EXE_tieout")).args(["totals", &table, &table]).spawn().unwrap();
    wait_until("the job runs", || marks(&name) > 0);
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", totals.id())]).status().unwrap().success());
    assert!(!totals.wait().unwrap().success());
    wait_until("the session has ended", || has_closed(&name));
    wait_until("the job has stopped", || {
        let before = marks(&name);
        std::thread::sleep(Duration::from_secs(3));
        marks(&name) == before
    });
}
