//! Spark Connect as a dataset and as an engine.
//!
//! A cluster narrows and counts. It settles only what is beyond doubt, and whatever is subtler comes back to the rules
//! that a run on this machine uses. Work that it could get wrong is a [`Stop::Cannot`], and the [`Engine`] then has the
//! rows streamed.

mod canon;
mod check;
mod client;
mod dedupe;
mod diff;
mod engine;
mod fetched;
mod grow;
mod keys;
mod location;
mod output;
mod paths;
mod profile;
mod query;
mod sample;
mod table;
mod totals;

use tieout_model::Error;

pub use check::{Opener, check};
pub use client::{on_first_session, release_all};
pub use dedupe::dedupe;
pub use diff::diff;
pub use engine::{Engine, LOCAL, Ran, filtered, holds, noted};
pub use output::Folder;
pub use paths::as_written;
pub use profile::profile;
pub use query::{answer, query};
pub use sample::sample;
pub use tieout_sql::spark::{Attempt, Stop};
pub use totals::totals;

/// Whether `location` is on a cluster. No connection is made.
pub fn handles(location: &str) -> bool {
    location.get(..client::SCHEME.len()).is_some_and(|start| start.eq_ignore_ascii_case(client::SCHEME))
}

fn changed_meanwhile() -> Error {
    Error::new("the rows on the cluster changed while they were being read")
        .help("run again once nothing is writing to them; a query must give the same rows each time")
}

/// Why a statement that ended in `error` stops the work. Spark's numbers have fewer digits than tieout's, and one
/// value that it cannot work out spoils a whole statement, so such work may yet be done here.
fn stop(error: Error) -> Stop {
    const OF_VALUES: [&str; 6] = [
        "ARITHMETIC_OVERFLOW",
        "CAST_OVERFLOW",
        "DATETIME_OVERFLOW",
        "DIVIDE_BY_ZERO",
        "NUMERIC_VALUE_OUT_OF_RANGE",
        "REMAINDER_BY_ZERO",
    ];
    let message = &error.detail().message;
    match OF_VALUES.iter().find(|class| message.starts_with("Spark") && message.contains(*class)) {
        Some(class) => Stop::Cannot(format!("Spark stopped with {class}")),
        None => Stop::Failed(error),
    }
}
