//! Covering arrays: few rows that have every combination of the levels of any so many factors, as far as constraints
//! allow.
//!
//! A greedy pass gives a first array, and shows which combinations are ruled out. Algebra may give better starts. A
//! local search then takes rows out of each. All budgets count steps and not time, so one seed always gives one array.

mod algebra;
mod array;
pub mod chance;
mod greedy;
mod groups;
pub mod pict;
mod search;
mod solver;
mod space;
mod starter;
mod table;

pub use array::{Array, Effort, cover};
pub use groups::{Group, cover_groups};
pub use solver::Solver;
pub use space::{Formula, Level, OPEN, Space};
pub use table::combinations;
