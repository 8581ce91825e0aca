//! The decoder of Parquet's pages.
#![no_main]

use tieout_fuzz::{check_binary, spare_libraries};

libfuzzer_sys::fuzz_target!(init: spare_libraries(), |input: &[u8]| check_binary("parquet", input));
