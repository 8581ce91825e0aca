//! Hive's text and Hadoop's output.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| tieout_fuzz::check_text(&["hive", "hadoop"], input));
