//! Pairs the rows of two datasets, within a memory limit.
//!
//! One pass writes a *ledger*: for each row a hash of its key, a fingerprint of all its cells, and its position.
//! The *sieve* groups the ledger by key and cancels rows whose fingerprints are equal. Only the *doubts* that are
//! left reach the rules for values: from the rows that were held, or read again, or past the limit from disk.
//! Where most of many rows tie out, a *screen* first keeps those out of the ledger.

mod attempt;
mod chains;
mod compare;
mod counted;
mod doubts;
mod engine;
mod key;
mod ledger;
mod narrow;
mod overflow;
mod pass;
mod paths;
mod plan;
mod proven;
mod resolve;
mod run;
mod screen;
mod shelf;
mod sieve;
mod sink;
mod skew;
mod spelling;
mod start;
mod store;
mod tally;
mod tangle;
mod vacant;

pub use counted::Counted;
pub use key::{is_named_like_a_key, keys_to_try};
pub use paths::{Path, display_names, masked_by};
pub use plan::{Column, Origin, Plan};
pub use proven::Proven;
pub use run::{Outcome, Rereads, diff};
pub use sink::{Repeat, Sink};
pub use spelling::Spellings;
pub use tally::{CellTally, Tally};
pub use vacant::filled_in;
