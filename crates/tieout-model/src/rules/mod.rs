//! One model of a table: `check` enforces it, and `profile --suggest` drafts it.
//!
//! [`Rules`] is a rule file as it is written. [`Rules::declared`] turns it into a flat list with one [`Declared`] for
//! each result, which is what an engine reads.

mod blocks;
mod declared;
mod drawing;
mod file;
mod parts;
mod written;

pub use blocks::{Block, Blocks, RowBlock};
pub use declared::{Declared, Rule, ValueRule};
pub use drawing::{Distribution, Drawing, Fake};
pub use file::{Check, ColumnRules, Rules};
pub use parts::{Bounds, Direction, Drift, DriftMeasure, Quantile, Ranges, Reference, Severity, Source, TextFormat};
pub use written::{Named, Names, Scalar};
