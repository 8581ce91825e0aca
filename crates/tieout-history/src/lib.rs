//! The results of past tests, and estimates from them.
//!
//! They are kept in one SQLite file, which many runs may write at once. Each test is written as it ends, in a
//! transaction of its own, so a run that is killed keeps every test that it finished.

mod estimate;
mod read;
mod store;

pub use read::{Usual, report};
pub use store::{DEFAULT_FILE, Store};
