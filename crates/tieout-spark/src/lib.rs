//! Spark Connect as a dataset and as an engine.
//!
//! A cluster narrows and counts. It settles only what is beyond doubt, and whatever is subtler comes back to the rules
//! that a run on this machine uses. Work that it could get wrong is a [`Stop::Cannot`], and the [`Engine`] then has the
//! rows streamed.

mod canon;
mod client;
mod diff;
mod engine;
mod fetched;
mod location;
mod output;
mod query;
mod table;

pub use client::release_all;
pub use diff::diff;
pub use engine::{Engine, LOCAL, Ran, filtered, holds};
pub use output::Folder;
pub use query::{answer, query};
pub use tieout_sql::spark::{Attempt, Stop};

/// Whether `location` is on a cluster. No connection is made.
pub fn handles(location: &str) -> bool {
    location.get(..client::SCHEME.len()).is_some_and(|start| start.eq_ignore_ascii_case(client::SCHEME))
}
