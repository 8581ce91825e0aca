//! Connectors that need no server of their own, the diff of every table, and `tieout.yml`.

mod broker;
mod config;
pub mod kafka;
pub mod needs;
pub mod shop;
mod spark;
mod sqlite;
mod tables;

use serde_json::Value;

use crate::support::{Run, Sandbox, any_session, fates, findings, for_seeds};

/// A name that starts with `prefix`, and that no earlier run has used.
pub fn unique(prefix: &str) -> String {
    format!("{prefix}_{}", std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos())
}

/// Runs `sql` in the SQLite file `name`, and gives its path.
pub fn sqlite(sandbox: &Sandbox, name: &str, sql: &str) -> String {
    let connection = rusqlite::Connection::open(sandbox.path(name)).unwrap();
    connection.execute_batch(&format!("pragma synchronous = off; {sql}")).unwrap();
    sandbox.path(name).display().to_string()
}

/// Asserts that a run could not tell, and said `words`.
#[track_caller]
pub fn assert_refused(run: &Run, words: &str) {
    assert!(run.exit == Some(2) && run.stderr.contains(words), "`{words}` was expected of {run:?}");
}

/// The rows of a dataset as `tieout sql` shows them.
#[track_caller]
pub fn rows_of(sandbox: &Sandbox, location: &str) -> Value {
    let run = sandbox
        .run(&format!("tieout sql 'select * from t' --table {} --format json", quoted(&format!("t={location}"))));
    assert_eq!(run.exit, Some(0), "{run:?}");
    run.json()["rows"].take()
}

/// `word` for a shell.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap().into_owned()
}
