//! `dedupe`, `sql` and `--where` as a user runs them, and what the README shows.

use serde_json::json;

use crate::support::Sandbox;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const ORDERS: &str = "examples/orders-legacy.csv examples/orders-migrated.parquet";

/// A sandbox with a copy of the examples.
fn with_examples() -> Sandbox {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&format!("cp -r '{ROOT}/examples' .")).exit, Some(0));
    sandbox
}

#[test]
fn the_readme_shows_what_its_commands_print() {
    let readme = std::fs::read_to_string(format!("{ROOT}/README.md")).unwrap();
    let check = "check examples/population.csv examples/population-rules.yml --read nulls=NA";
    for (start, command) in [("cargo run --release --", &*format!("diff {ORDERS}")), ("tieout", check)] {
        let run = with_examples().run(&format!("tieout {command}"));
        assert_eq!(run.exit, Some(1));
        assert!(readme.contains(&format!("{start} {command}")));
        assert!(readme.contains(&run.stdout), "the README should show:\n{}", run.stdout);
    }
}

#[test]
fn dedupe_keeps_one_row_for_each_key() {
    let sandbox = Sandbox::new();
    sandbox.write("source.csv", include_str!("../cases/population/source.csv"));
    let report = sandbox.run("tieout dedupe source.csv --key LocID --keep first --out one.csv --format json").json();
    assert_eq!((&report["verdict"], &report["rows_written"]), (&json!("pass"), &json!(8)));
    let repeated =
        sandbox.run(r#"tieout sql "select LocID, _row_count from 'one.csv' where _row_count > 1" --format json"#);
    assert_eq!(repeated.json()["rows"], json!([["4", "3"], ["50", "2"], ["356", "3"]]));
}

#[test]
fn sql_reads_the_breaks() {
    let sandbox = with_examples();
    assert_eq!(sandbox.run(&format!("tieout diff {ORDERS} --breaks breaks")).exit, Some(1));
    let causes = "select _cause, count(*) from changed where order_id > 9999 group by 1 order by 2 desc";
    let run = sandbox.run(&format!("tieout sql '{causes}' --table changed=breaks/changed.parquet --format json"));
    assert_eq!(run.json()["rows"], json!([["time_shifted", "162"], ["truncated", "16"], ["became_null", "5"]]));
}

#[test]
fn a_segment_pasted_into_where_holds_its_breaks() {
    let sandbox = with_examples();
    let report = sandbox.run(&format!("tieout diff {ORDERS} --format json")).json();
    let segments = report["segments"].as_array().unwrap();
    assert_eq!(segments.len(), 2);
    for segment in segments {
        let condition = segment["where"].as_str().unwrap();
        let inside = sandbox.run(&format!("tieout diff {ORDERS} --where \"{condition}\" --format json")).json();
        assert_eq!(inside["rows"][segment["breaks"].as_str().unwrap()], segment["rows"], "{condition}");
        assert_eq!(inside["source"]["where"], condition);
    }
}

#[test]
fn where_applies_to_one_side_or_both_and_no_rows_is_no_pass() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "id,status\n1,open\n2,void\n10,open\n");
    sandbox.write("b.csv", "id,status\n1,open\n10,shut\n");
    let exit = |options: &str| sandbox.run(&format!("tieout diff a.csv b.csv {options}")).exit;
    assert_eq!(exit("--where 'id < 9'"), Some(1));
    assert_eq!(exit("--where 'id < 9' --where-source \"status <> 'void'\""), Some(0));
    assert_eq!(exit("--where 'id > 99'"), Some(1));
    assert_eq!(exit("--where 'di > 1'"), Some(2));
}

#[test]
fn a_condition_on_a_masked_column_is_not_shown() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "id,ssn\n1,zq7\n2,x\n");
    let run = sandbox.run("tieout diff a.csv a.csv --mask ssn --where \"SSN = 'zq7'\" --format json");
    assert_eq!(run.json()["rows"]["matched"], 1);
    assert!(!run.stdout.contains("zq7"), "{}", run.stdout);
}

#[test]
fn a_report_never_replaces_a_file_that_a_query_names() {
    let sandbox = Sandbox::new();
    sandbox.write("a.md", "id\n1\n");
    assert_eq!(sandbox.run(r#"tieout sql "select * from 'a.md'" --report a.md"#).exit, Some(2));
    assert_eq!(sandbox.read("a.md"), b"id\n1\n");
}
