//! Fixed-width text and its layouts.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| tieout_fuzz::check_text(&["fixed"], input));
