//! A model in the language of PICT. The solver must agree with its constraints.
#![no_main]

use tieout_cover::{OPEN, Solver, pict};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input);
    match pict::parse(&text) {
        Err(error) => assert!(error.detail().line.is_none_or(|line| (1..=text.lines().count() as u64).contains(&line))),
        Ok(model) => {
            let (space, mut solver) = (&model.space, Solver::new(&model.space));
            if let Ok(Some(row)) = solver.complete(&vec![OPEN; space.sizes.len()]) {
                assert!(space.allows(&row), "the solver's row keeps the constraints");
            }
            let row: Vec<u16> = space.sizes.iter().map(|size| (input.len() % size) as u16).collect();
            if let Ok(found) = solver.complete(&row) {
                assert_eq!(found.is_some(), space.allows(&row), "the solver allows what the constraints do");
            }
        }
    }
});
