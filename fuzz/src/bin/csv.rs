//! Delimited text, and the search for its dialect.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| tieout_fuzz::check_text(&["csv", "tsv"], input));
