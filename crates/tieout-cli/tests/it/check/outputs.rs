//! What a check prints and writes.

use serde_json::json;

use super::{ROOT, told};
use crate::support::Sandbox;

const POPULATION: &str = "tieout check examples/population.csv examples/population-rules.yml --read nulls=NA";

fn with_examples() -> Sandbox {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&format!("mkdir examples && cp {ROOT}/examples/population* examples")).exit, Some(0));
    sandbox
}

#[test]
fn the_published_example_has_its_faults() {
    let run = with_examples().run(&format!("{POPULATION} --format json"));
    let report: tieout::Report = serde_json::from_value(run.json()).unwrap();
    let results: Vec<String> = report.check().unwrap().checks.iter().map(told).collect();
    let expected = [
        "LocID.type: pass 0/13",
        "LocID.unique: fail 8/13 @2 @3 @5 @6 @7 @12 @13 @14",
        "Location.required: fail 1/13 @3",
        "AgeGrp.matches: fail 5/12 @4 @8 @9 @10 @11",
        "PopMale.min: fail 1/12 @8",
        "sexes add up: fail 7/12 @4 @5 @8 @9 @10 @11 @12",
    ];
    assert_eq!((run.exit, results), (Some(1), expected.map(String::from).to_vec()));
    assert_eq!(run.json()["health"], json!({"broken_rows": 13, "broken_share": 1.0, "recommendation": "remigrate"}));
}

#[test]
fn the_manual_shows_what_the_example_prints() {
    let (run, manual) =
        (with_examples().run(POPULATION), std::fs::read_to_string(format!("{ROOT}/docs/check.md")).unwrap());
    assert!(manual.contains(POPULATION) && manual.contains(&run.stdout), "docs/check.md should show:\n{}", run.stdout);
}

const DATA: &str = "id,name,n\n1,Ann,5\n2,Bob,-1\n2,Cy,50\n3,Di,500\n,,\n4,Ed,6\n";
const RULES: &str = "
columns:
  id: {unique: true}
  n: {min: 0}
checks:
  - {name: large, column: n, max: 100, severity: warn}
  - {name: sums, table: sum(n) < 100, by: id}
  - {name: few, rows: {max: 1}}
";

fn prepared(rules: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("data.csv", DATA);
    sandbox.write("rules.yml", rules);
    sandbox
}

#[test]
fn every_failure_and_the_rows_that_passed_are_written() {
    let sandbox = prepared(RULES);
    let run =
        sandbox.run("cat data.csv | tieout check - rules.yml --breaks b --out good.csv --examples 0 --format json");
    assert_eq!((run.exit, &run.json()["warnings"]), (Some(1), &json!(["Skipped 1 blank row."])));
    let file = run.json()["data"]["name"].as_str().unwrap().to_owned();
    let expected = [
        "_check,_file,_line,_detail,id,name,n".to_owned(),
        format!("id.unique,{file},3,,2,Bob,-1"),
        format!("n.min,{file},3,,2,Bob,-1"),
        format!("id.unique,{file},4,,2,Cy,50"),
        format!("large,{file},5,,3,Di,500"),
        r#"sums,,,{"id": 3, "sum(n)": 500},,,"#.to_owned(),
        "few,,,the row count is 5,,,".to_owned(),
    ];
    assert_eq!(sandbox.lines("b/failed.parquet"), expected);
    assert_eq!(sandbox.read("good.csv"), b"id,name,n\n1,Ann,5\n3,Di,500\n4,Ed,6\n");
}

#[test]
fn no_rows_are_said_to_pass_a_check_that_did_not_run() {
    let sandbox = prepared("columns:\n  n:\n    min: 0\n    matches: '('\n");
    let run = sandbox.run("tieout check data.csv rules.yml --out good.csv --report r.xml");
    assert_eq!((run.exit, sandbox.list(".")), (Some(2), ["data.csv", "r.xml", "rules.yml"].map(String::from).to_vec()));
    assert!(run.stdout.starts_with("ERROR  data.csv fails 1 of 2 checks, and 1 could not be run"), "{}", run.stdout);
    assert!(run.stderr.contains("  --> rules.yml:4\n   |  matches: '('\n"), "{}", run.stderr);
    let junit = String::from_utf8(sandbox.read("r.xml")).unwrap();
    assert!(["tests=\"2\"", "failures=\"1\"", "errors=\"1\""].iter().all(|count| junit.contains(count)), "{junit}");
}

#[test]
fn no_output_replaces_an_input() {
    let sandbox = prepared("columns: {id: {references: {data: other.csv}}}");
    sandbox.write("other.csv", "id\n1\n");
    sandbox.write("rules.json", sandbox.read("rules.yml"));
    for options in [
        "--out data.csv",
        "--out other.csv",
        "--out rules.json",
        "--report rules.json",
        "--breaks . --out failed.parquet",
    ] {
        let run = sandbox.run(&format!("tieout check data.csv rules.json {options}"));
        assert_eq!(run.exit, Some(2), "{options}: {run:?}");
    }
    assert_eq!((sandbox.read("data.csv"), sandbox.read("other.csv")), (DATA.into(), b"id\n1\n".into()));
    assert_eq!((sandbox.read("rules.json"), sandbox.list(".").len()), (sandbox.read("rules.yml"), 4));
}

#[test]
fn paths_start_from_the_rule_file() {
    let sandbox = prepared("");
    let rules = "columns: {id: {references: {data: ids.csv}}}";
    let script =
        format!("mkdir r; echo '{rules}' > r/rules.yml; cp data.csv r/ids.csv; tieout check data.csv r/rules.yml");
    assert_eq!(sandbox.run(&script).exit, Some(0));
}

#[test]
fn a_masked_value_appears_nowhere() {
    let sandbox = prepared(
        "
columns:
  name: {in: [Ann], order: decreasing, distinct: {max: 1}}
checks:
  - row: name <> 'Bob'
  - {name: chosen, column: n, min: 0, when: name = 'Bob'}
  - {name: greatest, table: max(name) = 'x'}
  - {name: groups, rows: {min: 2}, by: name}
  - {name: sums, table: sum(n) < 0, by: name}
  - {name: query, sql: select * from data}
",
    );
    let broken =
        "checks: [{row: cast(name as int) > 0}, {sql: select cast(name as int) from data}, {row: name = 'Bob' +}]";
    sandbox.write("broken.yml", broken);
    let files = "--report r.html --report r.xml --report r.md --report r.json";
    let run = sandbox.run(&format!("tieout check data.csv rules.yml --mask name --breaks b --out o.csv {files}"));
    let json: serde_json::Value = serde_json::from_slice(&sandbox.read("r.json")).unwrap();
    assert_eq!((run.exit, &json["checks"][0]["failed_rows"]), (Some(1), &json!(4)));
    let errors = sandbox.run("tieout check data.csv broken.yml --mask name --format json");
    assert_eq!(errors.exit, Some(2));
    let mut shown =
        vec![run.stdout, run.stderr, errors.stdout, errors.stderr, sandbox.lines("b/failed.parquet").concat()];
    shown.extend(
        ["r.html", "r.xml", "r.md", "r.json", "o.csv"].map(|name| String::from_utf8(sandbox.read(name)).unwrap()),
    );
    for text in shown {
        let leak = text
            .split(|letter: char| !letter.is_alphabetic())
            .find(|word| ["Ann", "Bob", "Cy", "Di", "Ed"].contains(word));
        assert_eq!(leak, None, "{text}");
    }
}

#[test]
fn every_format_names_each_check_that_failed() {
    let sandbox = prepared(RULES);
    let run =
        sandbox.run("tieout check data.csv rules.yml --report r.html --report r.xml --report r.md --report r.xlsx");
    let sheet = sandbox.run("tieout sql \"select * from 'r.xlsx#Checks'\"");
    let files =
        ["r.html", "r.xml", "r.md"].map(|name| String::from_utf8(sandbox.read(name)).unwrap().replace('\\', ""));
    for text in files.iter().chain([&run.stdout, &sheet.stdout]) {
        assert!(["id.unique", "n.min", "large", "sums", "few"].iter().all(|name| text.contains(name)), "{text}");
    }
}
