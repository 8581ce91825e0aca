//! The decoder of Parquet's pages.
#![no_main]

use tieout_model::{Format, ReadOptions};

/// Lets a library's panic unwind. tieout must catch it and report a damaged file, or the run ends as with any other.
fn spare_libraries() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let file = panic.location().map_or("", |location| location.file());
        if !["/parquet-", "/arrow-", "/bytes-"].iter().any(|library| file.contains(library)) {
            abort(panic);
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: spare_libraries(), |input: &[u8]| {
    let mut options = ReadOptions::default();
    options.format = Some(Format::Parquet);
    tieout_fuzz::check(input, &options);
});
