//! Writing files: whole or not at all, and never over an input.

mod aside;
mod group;
mod output;
mod parquet;
mod parts;
mod sheet;
mod table;
mod text;

pub use aside::{Aside, abandon_drafts};
pub use output::{Output, refuse_inputs};
pub use parts::Part;
pub use table::{TableWriter, as_text};
pub use text::optional;
