//! What `--out` writes.

use crate::formats::files;
use crate::support::{Sandbox, tables};

const NAMES: [&str; 9] = ["parquet", "xlsx", "csv", "tsv", "jsonl", "json", "csv.gz", "jsonl.zst", "NDJSON.GZ"];

/// Copies a file with `dedupe` under each extension, and compares the copy with it.
fn assert_copies_tie_out(sandbox: &Sandbox, file: &str, extensions: &[&str], options: &str) {
    for extension in extensions {
        let run = sandbox.run(&format!(
            "tieout dedupe {file} --out copy.{extension} && tieout diff {file} copy.{extension} --no-key --ignore _row_count{options}"
        ));
        assert!(run.exit == Some(0) && run.stdout.contains("\nPASS"), "{extension}: {}{}", run.stdout, run.stderr);
    }
}

#[test]
fn what_is_written_ties_out_with_what_was_read() {
    let sandbox = Sandbox::new();
    let paths = ["same.parquet", "same.csv", "same.xlsx", "same.orc"].map(|name| files("awkward", name).remove(0));
    for path in paths.iter().chain(&files("features", "types")) {
        // That union holds a list, which a sheet can only hold as text among its numbers.
        let ignored = if path.ends_with("types.avro") { ",any" } else { "" };
        assert_copies_tie_out(&sandbox, path.to_str().unwrap(), &NAMES, ignored);
    }
}

#[test]
fn nested_values_are_written_whole() {
    let (sandbox, table) = (Sandbox::new(), files("rich", "table.parquet").remove(0));
    assert_copies_tie_out(&sandbox, table.to_str().unwrap(), &["parquet"], "");
    // Text has no way to hold bytes.
    assert_copies_tie_out(&sandbox, table.to_str().unwrap(), &["xlsx", "csv", "jsonl"], ",blob");
}

#[test]
fn a_workbook_keeps_what_a_spreadsheet_would_change() {
    let columns: [(&str, &[&str]); 8] = [
        ("Int64", &["999999999999999", "1000000000000001", "1230000000000000100", "0"]),
        ("Decimal128(38, 20)", &["0.1", "0.12345678901234567891", "-0.00000000000000000001", "100000000000000000"]),
        ("Float64", &["0.30000000000000004", "5e-324", "NaN", "-inf"]),
        ("Float32", &["0.1", "12345678848", "3.4e38", "1"]),
        ("Date32", &["1900-02-28", "1900-03-01", "0001-01-01", "9999-12-31"]),
        ("Timestamp(ns)", &["2024-01-01T00:00:00.000000001", "2024-01-01T23:59:59.999", "1899-01-01", "2024-01-01"]),
        ("Time64(us)", &["00:00:00", "23:59:59.999", "00:00:00.000001", "12:00:00"]),
        ("Utf8", &["", "=cmd|' /C calc'!A0", "_x0041_ _x0041\u{1}\r\n\u{ffff}", " <&> "]),
    ];
    let sandbox = Sandbox::new();
    let column =
        |(name, texts): (&'static str, &[&str])| (name, tables::typed(name, texts.iter().map(Some).chain([None])));
    sandbox.save("in.parquet", &tables::table(columns.map(column)));
    let run = sandbox
        .run("tieout sql \"select * from 'in.parquet'\" --out out.xlsx && tieout diff in.parquet out.xlsx --no-key");
    assert!(run.exit == Some(0) && run.stdout.contains("\nPASS"), "{}{}", run.stdout, run.stderr);
}

#[test]
fn text_is_written_as_other_programs_expect_it() {
    let sandbox = Sandbox::new();
    sandbox.write("in.jsonl", "{\"a\":1.50,\"b\":[\"x\"],\"c\":7}\n{\"c\":\"7;\\\"\"}\n");
    for (name, text) in [
        (
            "out.jsonl",
            "{\"a\":1.50,\"b\":[\"x\"],\"c\":7,\"_row_count\":1}\n{\"a\":null,\"b\":null,\"c\":\"7;\\\"\",\"_row_count\":1}\n",
        ),
        ("out.csv", "a,b,c,_row_count\n1.50,\"[\"\"x\"\"]\",7,1\n,,\"7;\"\"\",1\n"),
    ] {
        assert_eq!(sandbox.run(&format!("tieout dedupe in.jsonl --out {name}")).exit, Some(0));
        assert_eq!(String::from_utf8(sandbox.read(name)).unwrap(), text);
    }
}

#[test]
fn one_column_with_other_separators_stays_one_column() {
    let sandbox = Sandbox::new();
    sandbox.save("in.parquet", &tables::table([("v", tables::typed("Utf8", ["a;b", "c;d", "e;f"].map(Some)))]));
    let run = sandbox.run("tieout sql \"select * from 'in.parquet'\" --out out.csv && tieout diff in.parquet out.csv");
    assert_eq!(run.exit, Some(0), "{run:?}");
}

#[test]
fn what_a_format_cannot_hold_is_refused_and_leaves_no_file() {
    let sandbox = Sandbox::new();
    sandbox.write("twice.csv", "a,a\n1,2\n");
    for (command, words) in [
        ("sql \"select repeat('x', 32768) as long\" --out out.xlsx", "`long` has more than the 32,767 characters"),
        ("dedupe twice.csv --out out.jsonl", "two columns are named `a`"),
        ("dedupe twice.csv --out out.parquet.gz", "does not give a format"),
    ] {
        let run = sandbox.run(&format!("tieout {command}"));
        assert!(run.exit == Some(2) && run.stderr.contains(words), "{run:?}");
        assert_eq!(sandbox.list("."), ["twice.csv"]);
    }
}

#[test]
fn parquet_keeps_its_order_across_row_groups() {
    let (sandbox, rows) = (Sandbox::new(), 0..200_000);
    let table = tables::table([
        ("id", tables::typed("Int64", rows.clone().map(|row| Some(row.to_string())))),
        ("name", tables::typed("Utf8", rows.clone().map(|row| (row % 7 > 0).then(|| format!("name {row}"))))),
        ("kind", tables::typed("Utf8", rows.map(|row| Some(["a", "", "é"][row % 3])))),
    ]);
    sandbox.save("in.parquet", &table);
    let run = sandbox.run("tieout dedupe in.parquet --out out.parquet --memory-limit 32MB --threads 3");
    assert_eq!(run.exit, Some(0), "{run:?}");
    let file = parquet::file::reader::SerializedFileReader::try_from(&*sandbox.path("out.parquet")).unwrap();
    assert!(parquet::file::reader::FileReader::num_row_groups(&file) > 3);
    assert_eq!(tables::read_parquet(&sandbox.path("out.parquet")).columns()[..3], table.columns()[..]);
}
