//! The behaviour of tieout, through the command and through the library.

mod breaks;
mod cases;
mod causes;
mod check;
mod commands;
mod compression;
mod connectors;
mod delta;
mod errors;
mod folders;
mod formats;
mod manifest;
mod mask;
mod noise;
mod parquet_reader;
mod profile;
mod properties;
mod segments;
mod servers;
mod stores;
mod streams;
mod support;
mod text_formats;
mod totals;
mod twin;
mod writing;
