//! Reports to render.

use serde_json::{Value, json};
use tieout_model::{
    CellExample, ColumnDiff, DiffReport, Error, Findings, Health, Percent, Report, ReportKind, RowCounts, Sides,
};

/// Tries to be markup, a mention, a link, a formula and a command to the terminal.
pub const HOSTILE: &str = "=1+1 <img src=x onerror=\"window.ran=1\"></script>]]> @evil [evil](http://evil.test) \
                           **evil** `` | \\| \u{1b}[2J\u{9b}\u{202e}\0\u{ffff}\r\n# evil";

/// `base` with the fields of `changes`.
fn with(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

fn report(kind: &str, verdict: &str, findings: Value) -> Report {
    serde_json::from_value(with(findings, json!({"format_version": 1, "kind": kind, "verdict": verdict}))).unwrap()
}

fn input(name: &str, changes: Value) -> Value {
    with(json!({"name": name, "format": name.rsplit('.').next(), "read": {}, "notes": []}), changes)
}

/// A diff of `[matched, changed, only in source, only in target]` rows, which fails if `changes` lists failures.
fn diff([matched, changed, source, target]: [u64; 4], changes: Value) -> Report {
    let passed = changes.get("failures").is_none();
    let usual = json!({
        "source": input("legacy/orders.csv", json!({"read": {"delimiter": ",", "encoding": "UTF-8"}})),
        "target": input("orders.parquet", json!({})),
        "key": ["id"],
        "rows": RowCounts::new(matched, changed, Sides { source, target }),
        "columns": [column("id", &[]), column("amount", &[])],
        "health": Health::new(matched, changed + source + target, passed, Percent::whole(30)),
        "command": "tieout diff legacy/orders.csv orders.parquet --key id",
    });
    let verdict = if changes.get("warnings").is_some() {
        "warn"
    } else if passed {
        "pass"
    } else {
        "fail"
    };
    report("diff", verdict, with(with(json!(DiffReport::default()), usual), changes))
}

fn example(id: u64, source: impl Into<Value>, target: impl Into<Value>) -> Value {
    let at = json!({"source": {"line": id + 1}, "target": {"line": id}});
    let fields = json!({"key": [id.to_string()], "source": source.into(), "target": target.into(), "at": at});
    with(json!(CellExample::default()), fields)
}

/// A column with these causes, each with its cells, detail and examples.
fn column(name: &str, causes: &[(&str, u64, &str, &[Value])]) -> Value {
    let (mut counts, mut all) = (Vec::new(), Vec::new());
    for (cause, cells, detail, examples) in causes {
        let examples: Vec<_> = examples.iter().map(|one| with(one.clone(), json!({"cause": cause}))).collect();
        counts.push(json!({"cause": cause, "cells": cells, "detail": detail, "example": examples[0]}));
        all.extend(examples);
    }
    let changed: u64 = causes.iter().map(|cause| cause.1).sum();
    with(json!(ColumnDiff::default()), json!({"name": name, "changed": changed, "causes": counts, "examples": all}))
}

fn typed(name: &str, types: &str, source: &str, target: &str) -> Value {
    with(column(name, &[]), json!({"types": types, "source_type": source, "target_type": target}))
}

fn row(line: u64, values: Value) -> Value {
    json!({"values": values, "at": {"line": line}})
}

fn examples(changes: Value) -> Value {
    with(json!({"only_in_source": [], "only_in_target": [], "repeated": []}), changes)
}

/// A failure with a little of everything.
pub fn failure() -> Report {
    let shifted = [17, 9, 120].map(|id| example(id, "2024-03-01 09:00:00", "2024-03-01 04:00:00"));
    let note = "Please deliver to the back door by Friday";
    let status = column(
        "status",
        &[
            ("recoded", 310, "O -> open, C -> closed", &[example(4, "O", "open"), example(6, "C", "closed")]),
            ("became_null", 7, "became NULL", &[example(52, "NULL", Value::Null), example(61, "", Value::Null)]),
            ("whitespace", 2, "white space differs", &[example(73, "on hold", "on\u{a0}hold"), example(75, "O", "O ")]),
        ],
    );
    let common = |cells: u64, example| with(example, json!({"cells": cells, "cause": "recoded"}));
    let commonest = [common(240, example(4, "O", "open")), common(70, example(6, "C", "closed"))];
    let missing = (599_789..599_794).map(|id: u64| {
        row(id + 1, json!([id.to_string(), "2024-03-31 08:15:00", "O", null, "19.90", "2024-03-31", "Northern Europe"]))
    });
    let changes = json!({
        "failures": ["rows"],
        "columns": [
            column("id", &[]),
            column("created_at", &[("time_shifted", 1050, "shifted by -5 hours", &shifted)]),
            with(status, json!({"commonest": commonest})),
            column("note", &[("truncated", 12, "cut to 38 characters", &[example(88, note, &note[..38])])]),
            with(column("amount", &[]), json!({"respelled": 5120})),
            column("day", &[]),
            column("region", &[]),
        ],
        "examples": examples(json!({"only_in_source": missing.collect::<Vec<_>>()})),
        "segments": [
            {"breaks": "only_in_source", "where": "day = '2024-03-31'", "rows": 212,
             "share_of_all_rows": 0.00035, "estimated": false},
            {"breaks": "changed", "column": "created_at", "where": "region = 'US'", "rows": 1049,
             "share_of_all_rows": 0.125, "estimated": true},
        ],
        "breaks": "breaks/",
    });
    diff([598_726, 1062, 212, 0], changes)
}

/// `columns` changed columns, whose names and values grow with `length`.
pub fn wide(columns: u64, length: usize) -> Report {
    let changed = (0..columns).map(|at| {
        let causes = [("rounded", "rounded to 2 places"), ("scaled", "times 100"), ("unexplained", "unexplained")];
        let (cause, detail) = causes[(at % 7 % 3) as usize];
        let padding = "値".repeat(length);
        let cell = [example(at, format!("{padding}1.2345"), format!("{padding}1.23"))];
        column(&format!("measure_{at:03}{padding}"), &[(cause, 900 / (at + 1) + 1, detail, &cell)])
    });
    let all: Vec<_> = [column("id", &[])].into_iter().chain(changed).collect();
    let extra = [row(7, json!(vec!["1.5"; all.len()]))];
    let lone = examples(json!({"only_in_target": extra}));
    diff([50, 950, 0, 1], json!({"failures": ["rows"], "columns": all, "examples": lone}))
}

/// A failure in which every text that does not come from tieout is `text`.
pub fn made_of(text: &str) -> Report {
    let cell = [with(example(1, text, format!("{text}x")), json!({"key": [text]})), example(2, text, Value::Null)];
    let at = json!({"file": text, "line": 3});
    let side = json!({"name": text, "format": text, "read": {text: text}, "where": text, "notes": [text]});
    let typing = json!({
        "types": "different", "source_type": text, "target_type": text, "target_name": text, "tolerance": text,
        "commonest": [with(cell[0].clone(), json!({"cells": 2}))], "tolerated": 1, "respelled": 1,
    });
    let changes = json!({
        "failures": ["rows", "columns", "types"], "source": side, "target": side, "key": [text],
        "columns": [with(column(text, &[("unexplained", 2, text, &cell)]), typing)],
        "columns_only_in_source": [text], "columns_only_in_target": [text], "columns_ignored": [text],
        "examples": examples(json!({
            "only_in_source": [{"values": [text], "at": at}],
            "repeated": [{"side": "target", "key": [text], "rows": 2, "at": at}],
        })),
        "segments": [{"breaks": "changed", "column": text, "where": text, "rows": 1,
                      "share_of_all_rows": 0.0, "estimated": true}],
        "patterns": [{"pattern": "key_altered", "rows": 1, "detail": text}],
        "relaxations": [text], "allow": text, "breaks": text, "command": text,
    });
    diff([5, 2, 1, 0], changes)
}

/// One report of each kind in which every text that does not come from tieout is `text`.
pub fn all_made_of(text: &str) -> [Report; 4] {
    let data = input(text, json!({"notes": [text]}));
    let sql = json!({"inputs": [data], "columns": [text, text], "row_count": 1, "rows": [[text, null]]});
    let dedupe =
        json!({"data": data, "out": text, "key": [text], "rows_read": 2, "rows_written": 1, "rows_repeated": 1});
    let error = Error::new(text).in_file(text).at_line(1).help(text);
    [
        made_of(text),
        report("sql", "pass", sql),
        report("dedupe", "pass", dedupe),
        Report::error(ReportKind::Sql, &error),
    ]
}

fn passes() -> Vec<(&'static str, Report)> {
    let rounded = column("amount", &[("rounded", 3, "rounded to 1 place", &[example(5, "1.25", "1.3")])]);
    let relaxed = json!({
        "key_origin": "inferred",
        "source": input("a.csv", json!({"where": "status <> 'void'", "notes": ["skipped 2 title lines"]})),
        "columns": [
            with(typed("id", "narrowed", "int64", "int32"), json!({"target_name": "ID"})),
            with(column("amount", &[]), json!({"tolerance": "within 0.01", "tolerated": 12, "respelled": 40})),
            typed("zip", "different", "int32", "text"),
        ],
        "columns_ignored": ["loaded_at"], "columns_masked": ["zip"], "relaxations": ["letter case is ignored"],
        "warnings": ["The source has 2 rows of only separators, which were skipped."],
    });
    vec![
        ("pass", diff([600_000, 0, 0, 0], json!({}))),
        ("allowed", diff([997, 3, 0, 0], json!({"allow": "0.5%", "columns": [column("id", &[]), rounded]}))),
        ("relaxed", diff([1000, 0, 0, 0], relaxed)),
    ]
}

fn failures() -> Vec<(&'static str, Report)> {
    let shape = json!({
        "failures": ["columns", "types"], "allow": "10", "key_origin": "declared",
        "columns": [column("id", &[]), typed("zip", "different", "text", "int32")],
        "columns_only_in_source": ["fax", "notes "], "columns_only_in_target": ["etl_batch"],
    });
    let long = "customer_shipping_address_second_line_as_entered_at_checkout";
    let address = "東京都千代田区丸の内一丁目九番一号グラントウキョウノースタワー";
    let detail = "the target was decoded as windows-1252, although it is written in UTF-8";
    let awkward = json!({
        "failures": ["rows"], "key": [], "key_origin": "inferred",
        "columns": [
            column("住所", &[("unexplained", 4, "unexplained", &[example(3, address, address.replace('九', "八"))])]),
            column(long, &[("wrong_encoding", 2, detail, &[example(8, "Zürich", "ZÃ¼rich")])]),
        ],
        "examples": examples(json!({"only_in_target": [row(12, json!([address, ""])), row(13, json!([null, "NULL"]))]})),
    });
    let doubled = json!({
        "failures": ["rows"],
        "repeated_keys": {"source": {"keys": 0, "rows": 0}, "target": {"keys": 2, "rows": 4}},
        "examples": examples(json!({
            "only_in_target": [row(9, json!(["7", "1.50"])), row(10, json!(["8", " 2"]))],
            "repeated": [{"side": "target", "key": ["7"], "rows": 2, "at": {"file": "part-1.parquet", "line": 7}}],
        })),
        "patterns": [{"pattern": "loaded_twice", "rows": 2,
                      "detail": "2 extra rows are copies of rows that matched: a batch was loaded twice."}],
    });
    vec![
        ("failure", failure()),
        ("shape", diff([99, 0, 1, 0], shape)),
        ("empty", diff([0; 4], json!({"failures": ["empty"]}))),
        ("awkward", diff([5, 5, 0, 2], awkward)),
        ("doubled", diff([8, 0, 0, 2], doubled)),
        ("wide", wide(300, 0)),
    ]
}

fn others() -> Vec<(&'static str, Report)> {
    let data = input("orders.csv", json!({}));
    let query = |rows: Value, count: u64| {
        report(
            "sql",
            "pass",
            json!({"inputs": [data], "columns": ["region", "total"], "row_count": count, "rows": rows}),
        )
    };
    let mut written = query(json!([]), 1500);
    if let Findings::Sql(sql) = &mut written.findings {
        sql.out = Some("totals.parquet".to_owned());
    }
    let dedupe = json!({"data": data, "out": "clean.csv", "key": [], "rows_read": 1000, "rows_written": 990, "rows_repeated": 8});
    let error = Error::new("orders has no column `amuont`").in_file("rules.yml").at_line(14);
    vec![
        ("sql", query(json!([["EU", "10.50"], ["", null], ["NULL", "3"]]), 1500)),
        ("sql-wide", query(json!([["far ".repeat(25) + "away", "1"], ["near", "2"]]), 2)),
        ("sql-written", written),
        ("dedupe", report("dedupe", "pass", dedupe)),
        ("error", Report::error(ReportKind::Diff, &error.help("the closest name is `amount`"))),
    ]
}

/// Ordinary reports of every kind, by name.
pub fn all() -> Vec<(&'static str, Report)> {
    [passes(), failures(), others()].concat()
}
