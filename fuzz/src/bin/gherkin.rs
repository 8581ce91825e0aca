//! Feature files.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let lines = 1..=text.lines().count() as u64;
    match tieout_gherkin::read(text) {
        Err(error) => assert!(error.detail().line.is_some_and(|line| lines.contains(&line)), "{error}"),
        Ok(feature) => {
            for step in feature.scenarios.iter().flat_map(|scenario| scenario.background.iter().chain(&scenario.steps))
            {
                assert!(text.lines().nth(step.line as usize - 1).is_some_and(|line| line.contains(&step.text)));
                assert!(step.table.iter().all(|row| row.cells.len() == step.table[0].cells.len()));
            }
        }
    }
});
