//! The options of each command, and the request that they make.
//!
//! They are declared once, as flags. A suite's step and a Python call give the same options by name, as a [`Call`].

mod call;
mod check;
mod command;
mod diff;
mod generate;
mod grammar;
mod manifest;
mod profile;
mod sample;
mod scope;
mod shared;
mod sides;
mod table;
mod totals;
mod words;

pub use call::Call;
pub use command::Command;
pub use grammar::{Grammar, Parameter, Role};
pub use shared::{OutputFormat, Shared};
