//! A file that changes after it was opened.

use std::fs::File;
use std::path::Path;
use std::time::SystemTime;

use tieout::{
    CheckRequest, Data, DedupeRequest, DiffRequest, ProfileRequest, Report, Result, SampleRequest, Session, SqlRequest,
    TotalsRequest,
};

use crate::formats::files;
use crate::support::Sandbox;

type Change = fn(&Path, &[u8]) -> std::io::Result<()>;

/// Each way to change a file, given other bytes for it, and whether an open file is safe from it.
const CHANGES: [(&str, Change, bool); 5] = [
    ("rewritten", |path, other| std::fs::write(path, other), false),
    ("grown", |path, other| std::io::Write::write_all(&mut File::options().append(true).open(path)?, other), false),
    ("cut", |path, other| File::options().write(true).open(path)?.set_len(other.len() as u64 / 2), false),
    ("replaced", |path, other| std::fs::remove_file(path).and_then(|()| std::fs::write(path, other)), true),
    ("removed", |path, _| std::fs::remove_file(path), true),
];

/// Runs the command of this `number` on the dataset `opened`.
fn run(number: usize, session: &Session, sandbox: &Sandbox) -> Result<Report> {
    let same = Data::from(&*files("awkward", "same.parquet")[0]);
    match number % 7 {
        0 => session.diff(&DiffRequest::new("opened", same)),
        1 => session.totals(&TotalsRequest::new("opened", same)),
        2 => session.check(&CheckRequest::new("opened", &*sandbox.write("r.yml", "columns: {note: {unique: true}}"))),
        3 => session.profile(&ProfileRequest::new(Data::from("opened"))),
        4 => session.dedupe(&DedupeRequest::new("opened", sandbox.path("out.csv"))),
        5 => session.sample(&SampleRequest::new(vec![Data::from("opened")], sandbox.path("out"))),
        _ => session.sql(&SqlRequest::new("select * from 'opened'")),
    }
}

#[test]
fn a_command_sees_the_file_as_it_was_or_says_that_it_changed() {
    let (mut number, mut noticed) = (0, 0);
    for ending in ["csv", "csv.gz", "jsonl", "xml", "parquet", "orc", "null.avro", "arrow", "xlsx"] {
        let bytes = |start: &str| std::fs::read(&files("awkward", &format!("{start}.{ending}"))[0]).unwrap();
        for (change, apply, is_harmless) in CHANGES {
            let sandbox = Sandbox::new();
            let path = sandbox.write(&format!("t.{ending}"), bytes("same"));
            // The clock of a file system is coarse.
            File::options().write(true).open(&path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
            let [early, late] = [(); 2].map(|()| {
                let dataset = Session::default().open(&Data::from(&*path)).unwrap();
                Session::default().with_dataset("opened", move |_, _| Ok(dataset.clone()))
            });
            number += 1;
            let before = run(number, &early, &sandbox).unwrap();
            apply(&path, &bytes("changed")).unwrap();
            match run(number, &late, &sandbox) {
                Ok(after) => assert_eq!(after, before, "{ending}, {change}"),
                Err(error) => {
                    assert!(!is_harmless && error.to_string().contains("changed while"), "{ending}, {change}: {error}");
                    noticed += 1;
                }
            }
        }
    }
    // A workbook and a compressed file have been read whole by then.
    assert_eq!(noticed, 7 * 3);
}
