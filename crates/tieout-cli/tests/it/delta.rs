//! Delta tables: one that delta-rs wrote, and logs written here for what it does not write.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StructArray};
use arrow::datatypes::{Field, Schema};
use serde_json::{Value, json};

use crate::support::{Run, Sandbox, tables};

pub const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/delta");

#[test]
fn each_version_has_the_rows_that_delta_rs_reads() {
    let diff = |version: u8, options: &str| {
        Sandbox::new()
            .run(&format!("cd '{FOLDER}'; tieout diff orders orders-{version}.parquet -k id {options} --format json"))
    };
    for (version, options, rows) in [(2, "", 7), (1, "--read-source version=1", 5)] {
        let report = diff(version, options).json();
        assert_eq!((&report["verdict"], &report["rows"]["matched"]), (&json!("pass"), &json!(rows)), "{report}");
        assert_eq!(report["source"]["read"]["version"], version.to_string());
    }
    assert_eq!(diff(1, "").exit, Some(1));
    // The one is no longer in the log, and the other is not yet.
    assert_eq!([0, 3].map(|version| diff(1, &format!("--read-source version={version}")).exit), [Some(2); 2]);
}

/// A table in the folder `t`.
struct Table {
    sandbox: Sandbox,
    version: usize,
}

impl Table {
    fn new(columns: Value, partitions: &[&str], features: &[&str], settings: Value) -> Self {
        let mut table = Self { sandbox: Sandbox::new(), version: 0 };
        let protocol = json!({"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features});
        let metadata = json!({
            "id": "t", "format": {"provider": "parquet", "options": {}}, "schemaString": record(columns).to_string(),
            "partitionColumns": partitions, "configuration": settings,
        });
        table.commit(&[json!({"protocol": protocol}), json!({"metaData": metadata})]);
        table
    }

    fn commit(&mut self, actions: &[Value]) {
        let lines: String = actions.iter().map(|action| format!("{action}\n")).collect();
        self.sandbox.write(&format!("t/_delta_log/{:020}.json", self.version), lines);
        self.version += 1;
    }

    /// Writes a file, and gives the action that adds it.
    fn file(&self, name: &str, columns: Vec<(Field, ArrayRef)>) -> Value {
        let (fields, arrays): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let bytes =
            tables::parquet(&RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays).unwrap(), Default::default());
        self.sandbox.write(&format!("t/{name}"), &bytes);
        json!({"add": {"path": name, "partitionValues": {}, "size": bytes.len(), "modificationTime": 0, "dataChange": true}})
    }

    fn diff(&self, wanted: &str, options: &str) -> Run {
        self.sandbox.write("wanted", wanted);
        self.sandbox.run(&format!("tieout diff t wanted -k id {options}"))
    }

    fn assert_holds(&self, wanted: &str, options: &str) {
        let run = self.diff(wanted, options);
        assert_eq!(run.exit, Some(0), "{run:?}");
    }

    fn assert_refused(&self, words: &str) {
        let run = self.diff("id,v\n1,1\n", "--format json");
        assert!(run.exit == Some(2) && run.stdout.contains(words), "{run:?}");
    }
}

fn record(fields: Value) -> Value {
    json!({"type": "struct", "fields": fields})
}

fn declared(name: &str, kind: impl Into<Value>) -> Value {
    json!({"name": name, "type": kind.into(), "nullable": true, "metadata": {}})
}

fn stored<T: ToString>(name: &str, kind: &str, values: impl IntoIterator<Item = T>) -> (Field, ArrayRef) {
    let array = tables::typed(kind, values.into_iter().map(|value| Some(value.to_string())));
    (Field::new(name, array.data_type().clone(), true), array)
}

/// A deletion vector's file, which has one bitmap of one short list, and the length of that bitmap.
fn deletion_vector(rows: &[u16]) -> (Vec<u8>, usize) {
    let words = [1_681_511_377, 1, 0, 0, 12_346, 1, (rows.len() as u32 - 1) << 16, 16];
    let bitmap: Vec<u8> =
        words.into_iter().flat_map(u32::to_le_bytes).chain(rows.iter().flat_map(|row| row.to_le_bytes())).collect();
    let mut sum = flate2::Crc::new();
    sum.update(&bitmap);
    ([&[1][..], &(bitmap.len() as u32).to_be_bytes(), &bitmap, &sum.sum().to_be_bytes()].concat(), bitmap.len())
}

#[test]
fn a_deletion_vector_removes_its_rows() {
    let mut table = Table::new(json!([declared("id", "long")]), &[], &["deletionVectors"], json!({}));
    let mut added = table.file("a.parquet", vec![stored("id", "Int64", 0..20_000)]);
    table.commit(&[added.clone()]);
    let deleted = [0, 7, 16_383, 16_384, 19_999];
    let (bytes, size) = deletion_vector(&deleted);
    let path = format!("file://{}", table.sandbox.write("t/a.bin", &bytes).display());
    added["add"]["deletionVector"] =
        json!({"storageType": "p", "pathOrInlineDv": path, "offset": 1, "sizeInBytes": size, "cardinality": 5});
    table.commit(&[json!({"remove": {"path": "a.parquet", "dataChange": true}}), added]);

    let ids = |gone: &[u16]| {
        (0..20_000).filter(|id| !gone.contains(id)).fold("id\n".to_owned(), |text, id| text + &format!("{id}\n"))
    };
    table.assert_holds(&ids(&deleted), "");
    table.assert_holds(&ids(&[]), "--read-source version=1");
    let report = table.diff(&ids(&[&deleted[..], &[17_000]].concat()), "--format json").json().to_string();
    assert!(report.contains(r#"{"file":"a.parquet","line":17001}"#), "{report}");

    table.sandbox.write("t/a.bin", deletion_vector(&[0, 7, 16_383, 16_384, 20_000]).0);
    table.assert_refused("deletion vector does not fit");
    std::fs::remove_file(table.sandbox.path("t/a.bin")).unwrap();
    table.assert_refused("cannot be read");
}

#[test]
fn mapped_columns_are_found_by_their_stored_names_or_ids() {
    for mode in ["name", "id"] {
        let mapped = |name: &str, kind: Value, id: u8| {
            let mut field = declared(name, kind);
            field["metadata"] =
                json!({"delta.columnMapping.id": id, "delta.columnMapping.physicalName": format!("col-{id}")});
            field
        };
        let inner = record(json!([mapped("added", json!("long"), 6), mapped("city", json!("string"), 4)]));
        let columns =
            [("id", json!("long"), 1), ("note", json!("string"), 7), ("home", inner, 3), ("day", json!("date"), 8)];
        let settings = json!({"delta.columnMapping.mode": mode, "delta.columnMapping.maxColumnId": "8"});
        let columns = columns.map(|(name, kind, id)| mapped(name, kind, id));
        let mut table = Table::new(json!(columns), &["day"], &["columnMapping"], settings);

        let as_stored = |(field, array): (Field, ArrayRef), id: u8| {
            let name = if mode == "name" { format!("col-{id}") } else { field.name().clone() };
            (field.with_name(name).with_metadata(HashMap::from([("PARQUET:field_id".into(), id.to_string())])), array)
        };
        let members = [as_stored(stored("added", "Int64", [9]), 5), as_stored(stored("town", "Utf8", ["Oslo"]), 4)];
        let home: ArrayRef =
            Arc::new(StructArray::from(members.map(|(field, array)| (Arc::new(field), array)).to_vec()));
        // `note` and `home.added` were dropped, and others of the same names were added.
        let columns = vec![
            as_stored((Field::new("address", home.data_type().clone(), true), home), 3),
            as_stored(stored("note", "Utf8", ["dropped"]), 2),
            as_stored(stored("key", "Int64", [1]), 1),
        ];
        let mut added = table.file("a.parquet", columns);
        added["add"]["partitionValues"] = json!({"col-8": "2024-02-29"});
        table.commit(&[added]);
        table.assert_holds(r#"{"id":1,"note":null,"home":{"added":null,"city":"Oslo"},"day":"2024-02-29"}"#, "");
    }
}

#[test]
fn older_files_are_widened_and_never_narrowed() {
    let columns = json!([
        declared("id", "long"),
        declared("v", "double"),
        declared("d", "decimal(9,2)"),
        declared("at", "timestamp")
    ]);
    let mut table = Table::new(columns, &[], &["typeWidening"], json!({}));
    let columns = vec![
        stored("ID", "Int32", [1]),
        stored("v", "Float32", ["0.1"]),
        stored("d", "Decimal128(3, 1)", ["1.5"]),
        stored("at", "Timestamp(Nanosecond, None)", ["2024-01-01T00:00:00.000001"]),
    ];
    table.commit(&[table.file("a.parquet", columns)]);
    table.assert_holds("id,v,d,at\n1,0.10000000149011612,1.50,2024-01-01 00:00:00.000001\n", "");
    table.commit(&[table.file("b.parquet", vec![stored("id", "Float64", ["2.5"])])]);
    table.assert_refused("not the table's int64");
}

#[test]
fn timestamps_that_spark_wrote_as_int96_are_read() {
    let fixture = "/tests/cases/fixtures/int96-in-a-delta-table.source.parquet";
    let bytes = std::fs::read(env!("CARGO_MANIFEST_DIR").to_owned() + fixture).unwrap();
    let mut table = Table::new(json!([declared("id", "integer"), declared("v", "timestamp")]), &[], &[], json!({}));
    let mut added = table.file("a.parquet", vec![stored("id", "Int32", [1])]);
    added["add"]["size"] = bytes.len().into();
    table.sandbox.write("t/a.parquet", bytes);
    table.commit(&[added]);
    table.assert_holds("id,v\n1,9999-12-31 23:59:59.999999\n2,\n", "");
}

#[test]
fn an_int96_column_is_found_by_its_id() {
    use parquet::data_type::{Int96, Int96Type};
    let mut at = declared("id", "timestamp");
    at["metadata"] = json!({"delta.columnMapping.id": 1, "delta.columnMapping.physicalName": "col-1"});
    let mut other = declared("v", "timestamp");
    other["metadata"] = json!({"delta.columnMapping.id": 2, "delta.columnMapping.physicalName": "col-2"});
    let settings = json!({"delta.columnMapping.mode": "id", "delta.columnMapping.maxColumnId": "2"});
    let mut table = Table::new(json!([at, other]), &[], &["columnMapping"], settings);

    let schema = "message spark { required int64 a (TIMESTAMP(MICROS,true)) = 1; required int96 b = 2; }";
    let schema = Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap());
    let mut file = parquet::file::writer::SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<parquet::data_type::Int64Type>().write_batch(&[0], None, None).unwrap();
    column.close().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<Int96Type>().write_batch(&[Int96::from(vec![0, 0, 2_440_589])], None, None).unwrap();
    column.close().and(group.close()).unwrap();
    let bytes = file.into_inner().unwrap();

    let mut added = table.file("a.parquet", vec![stored("id", "Int32", [1])]);
    added["add"]["size"] = bytes.len().into();
    table.sandbox.write("t/a.parquet", bytes);
    table.commit(&[added]);
    table.assert_holds("id,v\n1970-01-01,1970-01-02\n", "");
}

#[test]
fn a_damaged_table_is_an_error() {
    let table = || {
        let mut table = Table::new(json!([declared("id", "long")]), &[], &[], json!({}));
        for name in ["a", "b"] {
            table.commit(&[table.file(&format!("{name}.parquet"), vec![stored("id", "Int64", [1])])]);
        }
        table
    };
    for (harm, words) in [
        ("rm t/b.parquet", "VACUUM"),
        ("echo >> t/b.parquet", "size that the log gives"),
        ("rm t/_delta_log/*1.json", "cannot be read"),
        ("truncate -s 30 t/_delta_log/*2.json", "cannot be read"),
    ] {
        let table = table();
        table.sandbox.run(harm);
        table.assert_refused(words);
    }
}

#[test]
fn what_is_not_read_is_refused_by_name() {
    Table::new(json!([declared("id", "long")]), &[], &["aLaterFeature"], json!({})).assert_refused("aLaterFeature");
    let mut table =
        Table::new(json!([declared("id", "long"), declared("v", "variant")]), &[], &["variantType"], json!({}));
    table.commit(&[table.file("a.parquet", vec![stored("id", "Int64", [1]), stored("v", "Binary", ["x"])])]);
    table.assert_refused("variant");
    table.assert_holds("id\n1\n", "--ignore v");
}

#[test]
fn a_table_without_files_has_its_columns_and_no_rows() {
    let table = Table::new(json!([declared("id", "long")]), &[], &[], json!({}));
    table.sandbox.write("t/left-over.parquet", "not in the log");
    table.assert_holds("id\n", "--allow-empty");
}
