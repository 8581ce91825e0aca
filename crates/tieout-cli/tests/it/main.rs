//! The behaviour of `tieout diff`, through the command and through the library.

mod breaks;
mod cases;
mod causes;
mod errors;
mod mask;
mod noise;
mod parquet_reader;
mod properties;
mod segments;
mod support;
mod twin;
