//! `tieout profile`.

mod drafts;
mod tables;
mod twin;

use std::fmt::Write;

use serde_json::{Value, json};

use crate::support::Sandbox;

/// A header, and one line for each of so many rows.
fn csv(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    (0..rows).fold(format!("{header}\n"), |mut text, index| {
        writeln!(text, "{}", row(index)).unwrap();
        text
    })
}

/// The JSON report on a file with this name and text.
fn profile(name: &str, text: &str, options: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write(name, text);
    sandbox.run(&format!("tieout profile {name} --format json {options}")).json()
}

/// One field of each column.
fn each(report: &Value, field: &str) -> Value {
    report["columns"]
        .as_array()
        .unwrap_or_else(|| panic!("{report}"))
        .iter()
        .map(|column| column[field].clone())
        .collect()
}

#[test]
fn text_has_the_type_that_all_its_values_have() {
    let text = "i,n,b,d,s,t,u,code,word,none\n\
        1,1.50,true,2024-03-01,2024-03-01,09:30,123e4567-e89b-12d3-a456-426614174000,007,nan,\n\
        -20,1.5,FALSE,2 Mar 2024,2024-03-01T09:00:00+01:00,23:00:01,,12,Inf,\n\
        ,NaN,,2024-03-01,2024-03-01 00:00,,,12,,\n";
    let report = profile("a.csv", text, "");
    let types = json!(["integer", "number", "boolean", "date", "timestamp", "time", "uuid", "text", "text", "empty"]);
    assert_eq!(each(&report, "type"), types);
    assert_eq!(each(&report, "nulls"), json!([1, 0, 1, 0, 0, 1, 2, 0, 1, 3]));
    assert_eq!(each(&report, "distinct"), json!([2, 2, 2, 2, 2, 2, 1, 2, 2, 0]));
    let most = json!(["1", "1.50", "true", "2024-03-02", "2024-03-01 08:00:00", "23:00:01"]);
    assert_eq!(each(&report, "max").as_array().unwrap()[..6], most.as_array().unwrap()[..]);
    assert_eq!(report["columns"][1]["notes"], json!(["1 value is NaN or infinite"]));
    assert_eq!((&report["columns"][0]["mean"], &report["columns"][1]["mean"]), (&json!("-9.5"), &json!("1.5")));
}

#[test]
fn what_keeps_a_column_from_its_type_is_named() {
    let row = |row| match row {
        7 => "oops,NA, x".to_owned(),
        _ => format!("{row},{row}.5,x"),
    };
    let report = profile("a.csv", &csv("a,b,c", 50, row), "");
    let notes = [
        "it is 98% integer, but 1 value is not, such as \"oops\"",
        "it would be number but for 1 value such as \"NA\"; --read nulls=NA makes that NULL",
        "1 value starts or ends with white space",
    ];
    assert_eq!(each(&report, "notes"), json!(notes.map(|note| [note])));
    assert_eq!(
        report["columns"][0]["types"],
        json!([{"value": "integer", "count": 49}, {"value": "text", "count": 1}])
    );
    assert_eq!(
        each(&profile("a.csv", &csv("a,b,c", 50, row), "--read nulls=NA"), "type"),
        json!(["text", "number", "text"])
    );
}

#[test]
fn one_late_word_among_many_numbers_leaves_all_facts_about_text_whole() {
    let rows = 15_000;
    let row = |row: usize| if row + 1 < rows { format!("{},{row}.5", row as i64 - 5) } else { "x,-7.25".to_owned() };
    let report = profile("a.csv", &csv("a,b", rows, row), "--threads 1");
    assert_eq!((each(&report, "min"), each(&report, "max")), (json!(["-1", "-7.25"]), json!(["x", "14998.5"])));
    assert_eq!((each(&report, "min_length"), each(&report, "max_length")), (json!([1, null]), json!([5, null])));
    assert_eq!(report["columns"][0]["types"][0], json!({"value": "integer", "count": rows - 1}));
    assert_eq!(report["columns"][1]["mean"], "7499");
}

#[test]
fn a_late_row_settles_a_spelling_and_an_open_one_warns() {
    let text =
        csv("n;d;open", 1000, |row| if row < 999 { "1.000;03/04/2021;03/04/2021" } else { "0,5;04/25/2021;" }.into());
    let report = profile("a.csv", &text, "");
    assert_eq!(each(&report, "type"), json!(["number", "date", "text"]));
    assert_eq!(each(&report, "min"), json!(["0.5", "2021-03-04", "03/04/2021"]));
    assert_eq!((&report["columns"][0]["max"], &report["verdict"]), (&json!("1000"), &json!("warn")));
    assert!(report["columns"][2]["doubt"].as_str().unwrap().contains("--read date-format=dmy"));
    assert_eq!(profile("a.csv", &text, "--read date-format=mdy")["verdict"], "pass");
}

#[test]
fn histograms_have_round_edges_and_patterns_are_counted() {
    let row = |row: usize| {
        format!(
            "{},{}-{:02}-15,{}",
            row as i64 * 3 - 20,
            2020 + row / 12,
            row % 12 + 1,
            ["AB-12", "Cde 7"][row % 4 / 3]
        )
    };
    let report = profile("a.csv", &csv("n,d,code", 40, row), "");
    assert_eq!(report["columns"][0]["histogram"][0], json!({"from": "-20", "below": "-15", "count": 2}));
    assert_eq!(report["columns"][1]["histogram"][1], json!({"from": "2020-03-01", "below": "2020-05-01", "count": 2}));
    assert_eq!(
        report["columns"][2]["patterns"],
        json!([{"value": "AA-99", "count": 30}, {"value": "Aa 9", "count": 10}])
    );
}

#[test]
fn nested_fields_are_profiled() {
    let text = r#"{"a": {"zip": "01", "n": 1}, "items": [{"price": 1.5}, {"price": null}], "any": 1}
        {"a": null, "items": [], "any": "x"}
        {"a": {"zip": "02"}, "items": [{"price": 4}], "any": true}"#;
    let report = profile("a.jsonl", text, "");
    assert_eq!(each(&report, "name"), json!(["a", "a.zip", "a.n", "items", "items[]", "items[].price", "any"]));
    assert_eq!(each(&report, "type"), json!(["struct", "text", "integer", "list", "struct", "number", "mixed"]));
    assert_eq!(each(&report, "nulls"), json!([1, 1, 2, 0, 0, 1, 0]));
    assert_eq!(each(&report, "max_length"), json!([null, 2, null, 2, null, null, null]));
    assert_eq!(report["columns"][5]["mean"], "2.75");
}

#[test]
fn keys_are_proved_on_all_rows() {
    let rows = 18_000;
    let row = |row: usize| {
        format!("{},{},{row},{},{}", row / 6, row % 6, row.min(rows - 2), if row == rows - 1 { 0 } else { row % 6 })
    };
    let report = profile("a.csv", &csv("order,line,id,nearly,nearly_line", rows, row), "");
    assert_eq!(report["candidate_keys"].as_array().unwrap()[..2], [json!(["id"]), json!(["order", "line"])]);
    assert!(!report["candidate_keys"].as_array().unwrap().contains(&json!(["order", "nearly_line"])));
    assert_eq!(each(&report, "distinct"), json!([3000, 6, rows, rows - 1, 6]));
    assert_eq!(report["columns"][3]["estimated"], json!(["quantiles", "histogram"]));
}

#[test]
fn rows_and_columns_can_be_chosen() {
    let text = csv("a,b,c", 10, |row| format!("{row},x,y")) + ",,\n";
    let report = profile("a.csv", &text, "--where 'a >= 6' --columns a,b --ignore b");
    assert_eq!((&report["row_count"], each(&report, "min")), (&json!(4), json!(["6"])));
    assert_eq!(profile("a.csv", &text, "")["data"]["notes"], json!(["skipped 1 blank row"]));
    for (options, verdict) in [
        ("--where 'a > 99'", "fail"),
        ("--where 'a > 99' --allow-empty", "pass"),
        ("--where 'a > 99' --suggest r.yml", "error"),
        ("--columns d", "error"),
        ("--mask d", "error"),
        ("--suggest ./a.csv", "error"),
    ] {
        assert_eq!(profile("a.csv", &text, options)["verdict"], verdict, "{options}");
    }
}

#[test]
fn masked_values_appear_nowhere() {
    let sandbox = Sandbox::new();
    let row = |row| format!(r#"{{"id": {row}, "name": "zq7-{}", "pay": {{"sum": 77{row}77}}}}"#, row % 3);
    sandbox.write("a.jsonl", (0..50).map(row).collect::<Vec<_>>().join("\n"));
    let shown = |mask: &str| {
        let reports = "--report r.html --report r.xml --report r.json --report r.md --suggest r.yml";
        let run = sandbox.run(&format!("tieout profile a.jsonl --where \"name <> 'zq7'\" {reports} {mask} && cat r.*"));
        assert_eq!(run.exit, Some(0), "{run:?}");
        ["zq7", "774977"].map(|secret| run.stdout.contains(secret))
    };
    assert_eq!((shown(""), shown("--mask name,pay.sum")), ([true; 2], [false; 2]));
}

#[test]
fn every_format_tells_the_same() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.csv", csv("id,status,<b>", 20, |row| format!("{row},{},<i>{row}", ["open", "closed"][row % 4 / 3])));
    let run = sandbox.run("tieout profile - --report r.html --report r.md --report r.xlsx < a.csv");
    let expected = "\
PASS  - has 20 rows
      candidate keys: id, <b>

  column  type     NULL  distinct  values
  id      integer    0%        20  0 to 19, median 9
  status  text       0%         2  \"open\" 75%, \"closed\" 25%
  <b>     text       0%        20  4 to 5 characters
";
    assert_eq!(run.stdout.replace("standard input", "-"), expected);
    let [page, comment] = ["r.html", "r.md"].map(|name| String::from_utf8(sandbox.read(name)).unwrap());
    assert!(page.contains("class=\"histogram\"") && page.contains("&lt;i&gt;10") && !page.contains("<i>1"));
    assert!(comment.contains("| `status` | text | 0% | 2 |"), "{comment}");
    assert!(sandbox.read("r.xlsx").starts_with(b"PK"));
}
