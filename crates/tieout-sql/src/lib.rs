//! SQL over datasets: whole queries, and the conditions that choose rows.
//!
//! DataFusion plans and runs the SQL, but decides nothing about values. tieout's readers feed it, each column gets
//! its type from all of its values, and the *rules* rewrite a plan wherever DataFusion's own casts, arithmetic or
//! sums could lose something without saying so.

mod column;
mod condition;
mod engine;
mod error;
mod expected;
mod guess;
mod lineage;
mod names;
mod query;
mod reading;
mod result;
mod rules;
mod scan;
pub mod shape;
pub mod shared;
pub mod spark;
mod spill;
mod survey;
mod syntax;
mod table;
mod types;
mod wanted;

pub use condition::select_rows;
pub use expected::expecting;
pub use query::{Sink, query, query_into, tables_in, tables_of};
pub use result::{REPORTED_ROWS, shown};
pub use wanted::{implies_columns, wanted_by};
