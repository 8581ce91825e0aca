//! The words that every part of tieout shares: errors, names, locations and reading options.
//!
//! They stand apart from requests and reports, so that a new command does not make the readers build again.

mod error;
pub mod ini;
mod input;
pub mod location;
pub mod names;
mod read;
mod scalar;
mod settings;
mod share;
mod side;
mod types;
pub mod variables;
pub mod words;

pub use error::{Error, ErrorDetail, Result};
pub use input::{Cell, Input, MASKED, Place};
pub use read::{Format, ReadOptions, Unmatched};
pub use scalar::Scalar;
pub use settings::{Narrowing, Settings};
pub use share::{Allowance, Percent};
pub use side::{Side, Sides};
pub use types::{TypeChange, ValueType};
