//! Writing files: whole or not at all, and never over an input.

mod output;
mod parquet;
mod sheet;
mod table;
mod text;

pub use output::{Output, refuse_inputs};
pub use table::{TableWriter, as_text};
