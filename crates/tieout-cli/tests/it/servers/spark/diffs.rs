//! Diffs of Hive tables, of many breaks, and against a file.

use serde_json::{Value, json};

use super::{Twin, counts, counts_and_causes, prepare, random};
use crate::support::{Random, tables};

#[test]
#[ignore = "needs scripts/servers spark"]
fn hive_tables_compare_by_tieouts_rules_whatever_their_collation() {
    prepare(
        "drop database if exists old cascade; drop database if exists new cascade; create database old; create database new;
         create table old.shops (id int, code char(5), name string) partitioned by (day date) stored as orc;
         insert into old.shops partition (day = '2024-01-01') values (1, 'ab', 'Oslo'), (2, 'cd', 'Bern');
         create table new.shops (ID bigint, code string, name string collate utf8_lcase, day date) using parquet;
         insert into new.shops values (1, 'ab', 'Oslo', date'2024-01-01'), (2, 'cd', 'BERN', date'2024-01-01');
         create view old.some as select * from old.shops",
    );
    let twin = Twin::new("");
    let report = twin.there("diff SPARK#old.* SPARK#new.*");
    let [table] = &report["tables"].as_array().unwrap_or_else(|| panic!("{report}"))[..] else { panic!("{report}") };
    let causes = table["columns"].as_array().unwrap().iter().map(|column| &column["causes"][0]["cause"]);
    assert_eq!(json!(causes.collect::<Vec<_>>()), json!([null, null, "letter_case", null]), "{report}");
    let report = twin.there("sql \"select count(*) from t where name = 'bern'\" --table t=SPARK#new.shops");
    assert_eq!(report["rows"], json!([["0"]]), "{report}");
    let missing = twin.there("profile SPARK#old.shop");
    assert!(missing["error"]["message"].as_str().unwrap().contains("`old`.`shop` cannot be found"), "{missing}");
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn a_column_that_differs_in_every_row_is_counted_there_and_explained_from_a_sample() {
    let twin = Twin::new(";tieout_fetch_rows=300");
    for (name, hours, zone) in [("a", 0, "x"), ("b", 5, "X")] {
        let column = |of, cell: &dyn Fn(u64) -> String| tables::typed(of, (0..20_000).map(|id| Some(cell(id))));
        let at = column("Timestamp(µs)", &|id| {
            format!("2024-01-{:02} {:02}:{:02}:00", 1 + id % 28, hours + id % 7, id % 59)
        });
        let rare = column("Utf8", &|id| format!("{}{id}", if id % 500 == 0 { zone } else { "x" }));
        let table = tables::table([("id", column("Int64", &|id| id.to_string())), ("at", at), ("rare", rare)]);
        twin.sandbox.save(&format!("{name}.parquet"), &table);
    }
    let report = twin.agree("diff @a.parquet @b.parquet -k id", counts_and_causes);
    let cause = |column: usize| {
        json!(["cause", "cells", "estimated"].map(|field| &report["columns"][column]["causes"][0][field]))
    };
    assert_eq!([cause(1), cause(2)], [json!(["time_shifted", 20_000, true]), json!(["letter_case", 40, null])]);
    let note = report["source"]["notes"][0].as_str().unwrap();
    let fetched: u64 = note.split("; ").nth(1).unwrap().replace(',', "").split(' ').next().unwrap().parse().unwrap();
    assert!(fetched < 800, "{note}");
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn break_files_have_the_same_rows_wherever_they_are_written() {
    let (twin, random) = (Twin::new(";tieout_fetch_rows=8"), &mut Random::new(1));
    let source = random::rows(300, random);
    twin.sandbox.save("a.parquet", &random::table(&source, false));
    twin.sandbox.save("b.parquet", &random::table(&random::spoiled(&source, random), false));
    let line = "diff @a.parquet @b.parquet -k id --breaks";
    let wanted = counts(&twin.here(&format!("{line} ./wanted")));
    for folder in ["./fetched", "@written"] {
        let report = twin.there(&format!("{line} {folder}"));
        assert_eq!(counts(&report), wanted, "{report}");
        for file in ["only_in_source", "only_in_target", "changed", "repeated", "delta"] {
            let (folder, ignored) =
                (&folder[1..], if file == "changed" { "--ignore _source,_target,_cause" } else { "" });
            let report =
                twin.here(&format!("diff ./wanted/{file}.parquet ./{folder}/{file}.parquet --no-key {ignored}"));
            assert_eq!(report["verdict"], "pass", "{folder}/{file}: {report}");
        }
    }
    let refused = twin.there(&format!("{line} @"));
    assert_eq!(refused["error"]["message"], "the output would lie among the inputs");
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn a_small_file_is_sent_up_as_either_side() {
    let (twin, random) = (Twin::new(";tieout_fetch_rows=100"), &mut Random::new(2));
    let rows = random::rows(3000, random);
    twin.sandbox.save("big.parquet", &random::table(&rows, false));
    twin.sandbox.save("small.csv", &random::table(&random::spoiled(&rows[..60], random), false));
    let report = twin.agree("diff ./small.csv @big.parquet -k id", counts_and_causes);
    assert!(report["target"]["notes"][0].as_str().unwrap().starts_with("compared on"), "{report}");
    twin.agree("diff @big.parquet ./small.csv --no-key --columns word,day,n", counts);
    assert!(twin.statements.lock().unwrap().iter().any(|statement| statement.contains("rows sent up")));
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn what_the_cluster_cannot_judge_is_named_and_streamed_or_refused() {
    let column = |of, cells: [&str; 3]| {
        tables::table([
            ("id", tables::typed("Int32", ["1", "2", "3"].map(Some))),
            ("v", tables::typed(of, cells.map(Some))),
        ])
    };
    let (twin, strict) = (Twin::new(""), Twin::new(";tieout_stream_rows=5"));
    for twin in [&twin, &strict] {
        twin.sandbox.save("number.parquet", &column("Decimal128(5, 1)", ["1.5", "2", "3"]));
        twin.sandbox.save("plain.parquet", &column("Utf8", ["1.5", "2", "4.0"]));
        twin.sandbox.save("commas.parquet", &column("Utf8", ["1,5", "2", "4,0"]));
    }
    twin.agree("diff @number.parquet @plain.parquet -k id --ignore-types", counts_and_causes);
    let line = "diff @number.parquet @commas.parquet -k id --ignore-types";
    twin.stream(line, counts_and_causes, "streamed 6 rows from the cluster, since some text");
    let error: &Value = &strict.there(line)["error"];
    assert!(error["help"].as_str().unwrap().starts_with("--engine local streams 6 rows"), "{error}");
}
