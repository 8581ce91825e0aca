//! Writing files: whole or not at all, and never over an input.

mod output;
mod table;

pub use output::{Output, refuse_inputs};
pub use table::{TableWriter, as_text};
