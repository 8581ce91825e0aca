//! What a value means.
//!
//! Every rule about values is written here once. A [`Form`] is made for a pair of columns; it reads either side's
//! cells into one canonical [`Value`], and judges whether two cells are equal. A [`Printer`] gives the fingerprints
//! of whole arrays under the same form.

pub mod build;
pub mod calendar;
mod cell;
pub mod column;
pub mod declared;
mod fingerprint;
mod float;
mod form;
pub mod found;
mod number;
mod pairing;
pub mod spelling;
pub mod sum;
pub mod text;
mod third;
mod tolerance;
mod value;

pub use cell::{cell, conform, show};
pub use fingerprint::{Grain, Printer, RecordPrinter, Seed};
pub use float::{Float, Width};
pub use form::{Form, Likeness};
pub use number::Number;
pub use pairing::{Habits, Pairing, Rules, pair_names};
pub use tolerance::Margins;
pub use value::Value;
