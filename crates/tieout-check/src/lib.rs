//! Quality rules for tieout datasets.

mod file;

pub use file::{RuleFile, from_yaml, parse};
