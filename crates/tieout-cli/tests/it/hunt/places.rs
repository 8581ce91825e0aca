//! The hunt in folders, Delta tables and SQLite.

use serde_json::json;
use tieout::Data;

use super::Column::{self, *};
use super::{Hunt, NESTED, Spot, Table, parquet_bytes};
use crate::support::{Random, tables};

/// The rows in up to three parts.
fn parts(table: &Table, random: &mut Random) -> Vec<Table> {
    let size = table.rows.len().div_ceil(1 + random.below(3));
    table.rows.chunks(size).map(|rows| Table { columns: table.columns.clone(), rows: rows.to_vec() }).collect()
}

/// The parts of each region, without that column.
fn partitions(table: &Table, random: &mut Random) -> Vec<(Option<&'static str>, Table)> {
    let mut all = Vec::new();
    for region in [None, Some("north"), Some("south"), Some("east")] {
        let mut own = table.clone();
        own.columns.remove(1);
        own.rows.retain_mut(|row| row.remove(1).as_deref() == region);
        if !own.rows.is_empty() {
            all.extend(parts(&own, random).into_iter().map(|part| (region, part)));
        }
    }
    all
}

/// A table in the format that `ending` names.
fn saved(table: &Table, ending: &str, random: &mut Random) -> Vec<u8> {
    match ending {
        "csv" => table.csv(),
        "csv.gz" => tables::gzip(table.csv()),
        "jsonl" => table.objects().join("\n").into_bytes(),
        _ => parquet_bytes(table, random),
    }
}

fn folder(spot: &Spot, rest: &str) -> Data {
    Data::from(format!("{}{rest}", spot.sandbox.path(&spot.name).display()))
}

#[test]
fn in_a_folder_or_a_glob() {
    for (ending, glob) in [("csv", ""), ("jsonl", "/*.jsonl"), ("parquet", "/part-?.*")] {
        Hunt::of(&|table, spot| {
            for (number, part) in parts(table, spot.random).iter().enumerate() {
                let bytes = saved(part, ending, spot.random);
                spot.file(&format!("/part-{number}.{ending}"), bytes, &[]);
            }
            folder(spot, glob)
        })
        .run(1);
    }
}

#[test]
fn in_partitions() {
    for ending in ["csv.gz", "parquet"] {
        Hunt::of(&|table, spot| {
            for (number, (region, part)) in partitions(table, spot.random).iter().enumerate() {
                let (region, bytes) =
                    (region.unwrap_or("__HIVE_DEFAULT_PARTITION__"), saved(part, ending, spot.random));
                spot.file(&format!("/region={region}/{number}.{ending}"), bytes, &[]);
            }
            folder(spot, "")
        })
        .run(1);
    }
}

fn delta_field(name: String, kind: serde_json::Value) -> serde_json::Value {
    json!({"name": name, "type": kind, "nullable": true, "metadata": {}})
}

fn delta_type(column: Column) -> serde_json::Value {
    match column {
        Id | Big => json!("long"),
        Units => json!("integer"),
        Amount => json!("decimal(12,2)"),
        Ratio => json!("double"),
        Flag => json!("boolean"),
        Day => json!("date"),
        Stamp => json!("timestamp"),
        Region | Word | Note => json!("string"),
        Tags => json!({"type": "array", "elementType": "long", "containsNull": true}),
        Home => {
            let fields = [("city", "string"), ("zip", "long")].map(|own| delta_field(own.0.into(), own.1.into()));
            json!({"type": "struct", "fields": fields})
        }
    }
}

/// A copy of the first file is added and then removed, and must not be read.
#[test]
fn in_a_delta_table() {
    Hunt::of(&|table, spot| {
        let fields = Vec::from_iter(table.columns.iter().map(|&own| delta_field(own.name(), delta_type(own))));
        let metadata = json!({
            "id": "t", "format": {"provider": "parquet", "options": {}}, "partitionColumns": ["region"],
            "schemaString": json!({"type": "struct", "fields": fields}).to_string(), "configuration": {},
        });
        let mut log = vec![json!({"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}), json!({"metaData": metadata})];
        let files = partitions(table, spot.random);
        for (number, (region, part)) in files[..1].iter().chain(&files).enumerate() {
            let (path, bytes) = (format!("{number}.parquet"), parquet_bytes(part, spot.random));
            spot.file(&format!("/{path}"), &bytes, &[]);
            log.push(json!({"add": {
                "path": path, "partitionValues": {"region": region}, "size": bytes.len(), "modificationTime": 0, "dataChange": true,
            }}));
        }
        for (version, actions) in [log, vec![json!({"remove": {"path": "0.parquet", "dataChange": true}})]].iter().enumerate() {
            spot.file(&format!("/_delta_log/{version:020}.json"), String::from_iter(actions.iter().map(|it| format!("{it}\n"))), &[]);
        }
        folder(spot, "")
    })
    .run(1);
}

#[test]
fn in_sqlite() {
    let put = |table: &Table, spot: &mut Spot| {
        let database = rusqlite::Connection::open(spot.sandbox.path(&spot.name)).unwrap();
        database.execute_batch(&format!("PRAGMA synchronous = OFF; {}", table.sql("t", Column::sql_type))).unwrap();
        // SQLite may read a float's last digit wrongly.
        database.execute_batch("BEGIN").unwrap();
        for (id, ratio) in table.cells(Id).into_iter().zip(table.cells(Ratio)) {
            let ratio = ratio.map(|ratio| ratio.parse::<f64>().unwrap());
            database.execute("UPDATE t SET ratio = ? WHERE id = ?", (ratio, id)).unwrap();
        }
        database.execute_batch("COMMIT").unwrap();
        let part = spot.random.pick(&["#t", "#sql:select * from t"]);
        folder(spot, part)
    };
    Hunt { is_table: true, lacks: &NESTED, ..Hunt::of(&put) }.run(2);
}
