//! `tieout totals` as a user runs it.

mod twin;

use arrow::array::ArrayRef;
use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::tables::{table, typed};

/// A sandbox with `a.csv` and `b.csv`.
fn with_files(a: &str, b: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", a);
    sandbox.write("b.csv", b);
    sandbox
}

fn column(arrow_type: &str, texts: &str) -> ArrayRef {
    typed(arrow_type, texts.split(' ').map(|text| Some(text).filter(|text| *text != "_")))
}

fn totals(sandbox: &Sandbox, arguments: &str) -> Value {
    let run = sandbox.run(&format!("tieout totals {arguments} --format json"));
    let report: tieout::Report = serde_json::from_value(run.json()).unwrap();
    assert_eq!(run.exit, Some(report.verdict.exit_code().into()));
    assert_eq!(report.totals().is_some(), report.verdict != tieout::Verdict::Error);
    run.json()
}

fn verdict(sandbox: &Sandbox, arguments: &str) -> String {
    totals(sandbox, arguments)["verdict"].as_str().unwrap().to_owned()
}

fn sums(report: &Value, column: usize) -> [&str; 2] {
    ["source", "target"].map(|side| report["columns"][column]["sum"][side].as_str().unwrap())
}

#[test]
fn a_column_that_is_mostly_null_is_counted_and_summed_by_group() {
    let sandbox = Sandbox::new();
    for (name, moved) in [("a.parquet", 10), ("b.parquet", 11)] {
        let amount = |row: usize| (row == moved || row.is_multiple_of(25)).then(|| row.to_string());
        let groups = typed("Int64", (0..100).map(|row| Some((row % 2).to_string())));
        sandbox.save(name, &table([("g", groups), ("n", typed("Int64", (0..100).map(amount)))]));
    }
    let report = totals(&sandbox, "a.parquet b.parquet --by g");
    assert_eq!((sums(&report, 1), &report["groups"]["changed"]), (["160", "161"], &json!(2)), "{report}");
    assert_eq!(["source", "target"].map(|side| &report["columns"][1]["nulls"][side]), [95, 95]);
}

#[test]
fn sums_do_not_overflow() {
    let (sandbox, most) = (Sandbox::new(), "9".repeat(38));
    let (wide, long) = (format!("{most} {most} {most}"), format!("{0} {0} {0}", i64::MAX));
    sandbox.save("a.parquet", &table([("wide", column("Decimal128(38, 0)", &wide)), ("long", column("Int64", &long))]));
    // What 64 bits would wrap around to.
    sandbox.write("b.csv", format!("wide,long\n{most},{}\n{most},0\n{most},0\n", i64::MAX - 2));
    let report = totals(&sandbox, "a.parquet b.csv");
    assert_eq!(sums(&report, 0), [format!("2{}7", "9".repeat(37)).as_str(); 2]);
    assert_eq!(sums(&report, 1), ["27670116110564327421", "9223372036854775805"]);
    assert_eq!(report["failures"], json!(["totals"]));
}

#[test]
fn floats_are_summed_as_their_shortest_decimals_in_any_order() {
    let sandbox = with_files("x\n1e+16\n0.10000000000000001\n0.2\n-1e+16\n", "x\n0.1\n0.2\n0\n0.0000000000000000001\n");
    sandbox.save("doubles.parquet", &table([("x", column("Float64", "0.2 -1e16 0.1 1e16"))]));
    sandbox.save("singles.parquet", &table([("x", column("Float32", "0.1 0.2 0 0"))]));
    sandbox.save("widened.parquet", &table([("x", column("Float64", "0.10000000149011612 0.2 0 0"))]));
    sandbox.save("decimals.parquet", &table([("x", column("Decimal128(9, 1)", "0.3 0 0 0"))]));
    for pair in ["a.csv doubles.parquet", "doubles.parquet decimals.parquet", "singles.parquet widened.parquet"] {
        assert_eq!(sums(&totals(&sandbox, pair), 0), ["0.3", "0.3"], "{pair}");
    }
    assert_eq!(verdict(&sandbox, "doubles.parquet b.csv"), "fail");
}

#[test]
fn nan_hides_no_difference() {
    let sandbox = with_files("x\nNaN\n1\ninf\n", "x\nNaN\n2\ninf\n");
    sandbox.save("same.parquet", &table([("x", column("Float64", "inf 1 NaN"))]));
    sandbox.save("signs.parquet", &table([("x", column("Float64", "-inf 1 NaN"))]));
    assert_eq!(verdict(&sandbox, "a.csv same.parquet"), "pass");
    assert_eq!(verdict(&sandbox, "a.csv b.csv --rel-tol 1%"), "fail");
    assert_eq!(verdict(&sandbox, "a.csv signs.parquet"), "fail");
}

#[test]
fn nulls_are_counted_as_a_diff_sees_them() {
    let sandbox = with_files("n,t\nNA,\n1,NA\n,x\n", "n,t\n0,\n1,NA\n,x\n");
    let texts = typed("Utf8", [Some(""), Some("NA"), Some("x")]);
    sandbox.save("c.parquet", &table([("n", column("Int32", "_ 1 _")), ("t", texts)]));
    let report = totals(&sandbox, "a.csv c.parquet");
    assert_eq!(report["verdict"], "pass");
    assert_eq!([0, 1].map(|column| report["columns"][column]["nulls"]["target"].clone()), [2, 1]);
    assert_eq!(totals(&sandbox, "b.csv c.parquet")["columns"][0]["nulls"]["difference"], "1");
}

#[test]
fn a_required_column_has_no_nulls_but_for_empty_text_opposite_csv() {
    let sandbox = with_files("t\nx\ny\n", "t\nx\n\"\"\n");
    sandbox.save("required.parquet", &table([("t", typed("Utf8", [Some("x"), Some("")]))]));
    sandbox.save("optional.parquet", &table([("t", typed("Utf8", [Some("x"), None]))]));
    for (other, wanted) in
        [("required.parquet", "pass"), ("optional.parquet", "fail"), ("a.csv", "fail"), ("b.csv", "pass")]
    {
        assert_eq!(verdict(&sandbox, &format!("required.parquet {other}")), wanted, "{other}");
    }
}

#[test]
fn text_that_is_no_number_is_never_left_out_in_silence() {
    let sandbox = with_files("id,x\n1,5\n2,12 EUR\n3,7\n", "id,x\n1,5\n2,13 EUR\n3,7\n");
    sandbox.save("c.parquet", &table([("id", column("Int32", "1 2 3")), ("x", column("Int32", "5 0 7"))]));
    for (arguments, wanted) in [("a.csv b.csv", "warn"), ("a.csv b.csv --sum x", "fail"), ("b.csv c.parquet", "fail")] {
        let report = totals(&sandbox, arguments);
        let first = json!({"dataset": "b.csv", "at": {"line": 3}, "value": "13 EUR"});
        assert_eq!((&report["verdict"], &report["columns"][1]["first_not_number"]), (&json!(wanted), &first));
        assert!(sandbox.run(&format!("tieout totals {arguments}")).stdout.contains("13 EUR"), "{arguments}");
    }
    assert_eq!(verdict(&sandbox, "a.csv b.csv --type x=text"), "pass");
}

#[test]
fn codes_are_numbers_only_when_named_in_sum() {
    let sandbox = with_files("x\n007\n+1\n", "x\n7\n1\n");
    assert_eq!(verdict(&sandbox, "a.csv b.csv"), "fail");
    assert_eq!(sums(&totals(&sandbox, "a.csv b.csv --sum x"), 0), ["8", "8"]);
}

#[test]
fn a_late_row_settles_the_decimal_mark() {
    let sandbox = with_files(&format!("k;x\n{}b;0,5\n", "a;1.000\n".repeat(3000)), "");
    sandbox.write("b.csv", format!("k,x\n{}b,0.5\n", "a,1000\n".repeat(3000)));
    let report = totals(&sandbox, "a.csv b.csv --by k");
    assert_eq!((sums(&report, 1), &report["verdict"]), (["3000000.5"; 2], &json!("pass")));
}

#[test]
fn an_open_spelling_is_an_error_where_it_matters() {
    let sandbox = with_files("d,x\n03/04/2021,\"1,234\"\n", "d,x\n2021-04-03,1234\n");
    assert_eq!(verdict(&sandbox, "a.csv a.csv --by d"), "pass");
    for arguments in ["a.csv b.csv", "a.csv a.csv --sum x", "a.csv b.csv --by d --ignore x"] {
        assert_eq!(verdict(&sandbox, arguments), "error", "{arguments}");
    }
    assert_eq!(verdict(&sandbox, "a.csv b.csv --read decimal=."), "pass");
    assert_eq!(verdict(&sandbox, "a.csv b.csv --by d --read decimal=. --read date-format=dmy"), "pass");
}

#[test]
fn groups_break_although_the_whole_agrees() {
    let sandbox = with_files("k,x\n10,1.50\n9,2\n,4\n1.0,8\n7,0\n", "K,y\n9,1.5\n10,2\n,4\n1,8\n8,0\n");
    assert_eq!(verdict(&sandbox, "a.csv b.csv --map x=y --sum x"), "pass");
    let report = totals(&sandbox, "a.csv b.csv --map x=y --by k");
    let groups = &report["groups"];
    assert_eq!(report["failures"], json!(["groups"]));
    assert_eq!(
        ["matched", "changed", "only_in_source", "only_in_target"].map(|fate| groups[fate].clone()),
        [2, 2, 1, 1]
    );
    let keys: Vec<_> = groups["examples"].as_array().unwrap().iter().map(|group| group["key"][0].clone()).collect();
    assert_eq!(json!(keys), json!(["7", "8", "9", "10", null, "1.0"]));
    assert_eq!(groups["examples"][2]["columns"][1]["sum"]["difference"], "-0.5");
}

#[test]
fn tolerances_are_inclusive_and_never_cover_counts() {
    let sandbox = with_files("k,x\na,100.00\nb,100.00\n", "k,x\na,100.09\nb,99.91\n");
    sandbox.write("c.csv", "k,x\na,100\nb,100\nb,0\n");
    for (arguments, wanted) in [
        ("b.csv --abs-tol 0.09", "pass"),
        ("b.csv --abs-tol x=0.089", "fail"),
        ("b.csv --rel-tol 0.09%", "pass"),
        ("c.csv --abs-tol 5", "fail"),
    ] {
        assert_eq!(verdict(&sandbox, &format!("--by k a.csv {arguments}")), wanted, "{arguments}");
    }
}

#[test]
fn the_input_is_the_output_plus_the_rejected() {
    let sandbox =
        with_files("id,k,x\n1,a,1.5\n2,a,oops\n3,b,-4\n4,b,NA\n", "reason,k,x,id\nbad,a,oops,2\nlow,b,-4,3\n");
    let kept =
        [("id", column("Int64", "1 4")), ("k", column("Utf8", "a b")), ("x", column("Decimal128(9, 2)", "1.5 _"))];
    sandbox.save("out.parquet", &table(kept));
    sandbox.write("few.csv", "reason,k,x,id\nbad,a,oops,2\n");
    sandbox.write("ids.csv", "id\n2\n3\n");
    let report = totals(&sandbox, "a.csv out.parquet --rejects b.csv --by k --sum x");
    assert_eq!(report["verdict"], "pass");
    assert_eq!(report["rows"], json!({"source": 4, "target": 2, "rejected": 2, "difference": "0", "agrees": true}));
    assert_eq!(report["columns"][2]["sum"]["rejected"], "-4.00");
    sandbox.write("none.csv", "");
    assert_eq!(verdict(&sandbox, "out.parquet out.parquet --rejects none.csv"), "pass");
    for (rejects, wanted) in
        [("none.csv", "fail"), ("few.csv", "fail"), ("ids.csv", "warn"), ("ids.csv --sum x", "error")]
    {
        assert_eq!(verdict(&sandbox, &format!("a.csv out.parquet --rejects {rejects}")), wanted, "{rejects}");
    }
}

#[test]
fn columns_rows_and_names_are_chosen_as_in_a_diff() {
    let sandbox = with_files("id,x,old\n1,5,a\n2,6,b\n", "id,x\n1,5\n2,7\n");
    for (options, wanted) in [
        ("--where 'id = 1'", "fail"),
        ("--where 'id = 1' --ignore old", "pass"),
        ("--columns id", "pass"),
        ("--columns id --sum x", "fail"),
        ("--ignore old --where 'id > 5'", "fail"),
        ("--ignore old --where 'id > 5' --allow-empty", "pass"),
        ("--sum old", "error"),
        ("--by di", "error"),
        ("--sum x --ignore x", "error"),
    ] {
        assert_eq!(verdict(&sandbox, &format!("a.csv b.csv {options}")), wanted, "{options}");
    }
}

#[test]
fn nested_fields_make_groups_and_sums() {
    let sandbox = Sandbox::new();
    sandbox.write("a.jsonl", "{\"o\": {\"k\": \"a\", \"x\": 1.5}}\n{\"o\": {\"k\": \"b\", \"x\": 2}}\n{}\n");
    sandbox.write("b.jsonl", "{\"o\": {\"k\": \"b\", \"x\": 1.5}}\n{\"o\": {\"k\": \"a\", \"x\": 2}}\n{}\n");
    assert_eq!(sums(&totals(&sandbox, "a.jsonl b.jsonl --sum o.x"), 1), ["3.5", "3.5"]);
    assert_eq!(totals(&sandbox, "a.jsonl b.jsonl --sum o.x --by o.k")["groups"]["changed"], 2);
}

#[test]
fn a_surplus_of_blank_rows_is_skipped_with_a_warning() {
    let sandbox = with_files("k,x\na,1\n,\n,\n", "k,x\na,1\n,\n");
    sandbox.save("nulls.parquet", &table([("k", column("Utf8", "a _ _")), ("x", column("Int8", "1 _ _"))]));
    for (pair, wanted) in [("a.csv b.csv", "warn"), ("a.csv nulls.parquet", "pass"), ("b.csv nulls.parquet", "fail")] {
        assert_eq!(verdict(&sandbox, &format!("{pair} --by k")), wanted, "{pair}");
    }
}

#[test]
fn every_report_shows_the_break_and_no_masked_value() {
    let sandbox = with_files("who,pay,x\nzq1,7771,1\nzq2,zq3,1\n", "who,pay,x\nzq1,8881,1\nzq2,zq3,4242\n");
    let reports = "--report r.html --report r.xml --report r.json --report r.md --report r.xlsx";
    let run = sandbox.run(&format!("tieout totals a.csv b.csv --by who --mask who,pay {reports}"));
    assert_eq!(run.exit, Some(1));
    let files = ["r.html", "r.xml", "r.json", "r.md"].map(|name| String::from_utf8(sandbox.read(name)).unwrap());
    for text in files.iter().chain([&run.stdout]).map(|text| text.replace(',', "")) {
        assert!(text.contains("4241"), "{text}");
        assert!(["zq", "7771", "8881", "1110"].iter().all(|secret| !text.contains(secret)), "{text}");
    }
    assert!(sandbox.read("r.xlsx").starts_with(b"PK"));
}
