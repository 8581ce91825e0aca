//! Logs and their patterns.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| tieout_fuzz::check_text(&["log"], input));
