//! The cases of `tests/cases` that hold Parquet against Parquet.

use std::sync::Mutex;

use serde_json::json;

use super::{Twin, counts_and_causes, is_streamed};

/// The cases with files that Spark reads as other values, or not at all, and that are copied.
const COPIED: &[&str] = &[
    "all-null-type-agrees-with-anything",
    "arrow-durations",
    "document-null-is-not-the-string-null",
    "documents-compare-by-element",
    "int96-keeps-nanoseconds",
    "intervals-keep-their-months",
    "spark-3-legacy-calendar",
    "stand-in-types-agree",
    "year-9999-against-nanoseconds",
];

/// The cases that the cluster turns down, and whose rows are streamed.
const STREAMED: &[&str] = &[
    "date-is-its-midnight-in-its-zone",
    "different-types-may-be-accepted",
    "kinds-that-share-no-value",
    "skipped-hour-has-the-offset-before-it",
    "struct-against-a-map",
    "zoneless-in-a-named-zone",
];

#[test]
#[ignore = "needs scripts/servers spark"]
fn every_case_of_parquet_gives_the_same_answer_on_both_engines() {
    let (twin, mut lines) = (Twin::new(""), Vec::new());
    for (name, case) in crate::cases::all() {
        let sandbox = crate::support::Sandbox::new();
        let line = case.prepare(&name, &sandbox);
        let Some(options) = line.strip_prefix("tieout diff source.parquet target.parquet ") else { continue };
        for side in ["source", "target"] {
            twin.sandbox.write(&format!("{name}.{side}.parquet"), sandbox.read(&format!("{side}.parquet")));
        }
        let line =
            format!("diff @{name}.source.parquet @{name}.target.parquet {}", options.replace("--format json", ""));
        lines.push((name, line));
    }
    assert!(lines.len() > 60, "only {} cases were found", lines.len());

    let (left, faults) = (Mutex::new(lines.iter()), Mutex::new(Vec::new()));
    let work = || {
        while let Some((name, line)) = { left.lock().unwrap().next() } {
            let (here, there) = (twin.here(line), twin.there(line));
            if counts_and_causes(&here) != counts_and_causes(&there) {
                faults.lock().unwrap().push(format!(
                    "{name}: {}, not {}: {}",
                    counts_and_causes(&there),
                    counts_and_causes(&here),
                    there["error"]
                ));
            } else if is_streamed(&there) != [STREAMED, COPIED].concat().contains(&name.as_str()) {
                faults
                    .lock()
                    .unwrap()
                    .push(format!("{name}: {}", json!([there["source"]["notes"], there["target"]["notes"]])));
            }
        }
    };
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(work)));
    let faults = faults.into_inner().unwrap();
    assert!(faults.is_empty(), "among {} cases:\n{}", lines.len(), faults.join("\n"));
}
