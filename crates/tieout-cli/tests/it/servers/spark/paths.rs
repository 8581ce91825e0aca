//! Paths whose files Spark would read otherwise than tieout does. Left to Spark, each pair here ties out.

use serde_json::Value;

use super::{Twin, counts, variable};
use crate::support::tables;

/// Writes, with PyArrow, files whose names end in `a` and `b` and that differ in one cell.
const FILES: &str = r#"
import os, sys, json, random, pyarrow as pa, pyarrow.orc as orc, pyarrow.parquet as pq
os.chdir(sys.argv[1])
for side, more in ("a", 0), ("b", 1):
    def times(step): return pa.array([10**18 + more * step, 10**18, None], pa.timestamp("ns"))
    def int96(name, at): pq.write_table(pa.table({"id": [1, 2, 3], "at": at}), name, use_deprecated_int96_timestamps=True)
    int96(f"nested-{side}.parquet", pa.StructArray.from_arrays([pa.ListArray.from_arrays([0, 1, 2, 3], times(1))], ["all"]))
    int96(f"micros-{side}.parquet", times(1000))
    for name, step in ("nanos", 1), ("micros", 1000):
        orc.write_table(pa.table({"id": [1, 2, 3], "at": times(step)}), f"{name}-{side}.orc")
    noise = pa.array([random.Random(row).randbytes(9_000_000) for row in range(3)])
    pq.write_table(pa.table({"id": [1, 2, 3], "noise": noise, "at": times(1)}), f"large-{side}.parquet", use_deprecated_int96_timestamps=True)
    stale = json.dumps({"type": "struct", "fields": [{"name": "id", "type": "long", "nullable": True, "metadata": {}}]})
    added = pa.table({"id": [1], "added": [more]}, metadata={"org.apache.spark.sql.parquet.row.metadata": stale})
    pq.write_table(added, f"stale-{side}.parquet")
    char = stale.replace("long", "string").replace("{}", '{"__CHAR_VARCHAR_TYPE_STRING": "char(3)"}')
    code = pa.table({"id": ["ab" if more else "ab "]}, metadata={"org.apache.spark.sql.parquet.row.metadata": char})
    pq.write_table(code, f"char-{side}.parquet")
"#;

fn save(twin: &Twin, name: &str, columns: &[(&str, &str)]) {
    let cell = |&(name, value): &(&str, &str)| (name.to_owned(), tables::typed("Int64", [Some(value)]));
    twin.sandbox.save(name, &tables::table(columns.iter().map(cell)));
}

fn message(report: &Value) -> String {
    report["error"].to_string()
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn values_that_spark_would_drop_are_read_here_or_refused() {
    let (twin, strict) = (Twin::new(""), Twin::new(";tieout_copy_mb=0"));
    let mut python = std::process::Command::new(variable("TIEOUT_SPARK_BIN") + "/python");
    assert!(python.args(["-c", FILES]).arg(twin.sandbox.path("")).status().unwrap().success());
    for (name, ending, reason) in [
        ("nested", "parquet", "`at` has nanoseconds"),
        ("large", "parquet", "`at` has nanoseconds"),
        ("nanos", "orc", "`at` has nanoseconds"),
        ("micros", "orc", "which is Pacific/Chatham"),
        ("char", "parquet", "would add spaces"),
        ("stale", "parquet", "does not see the column `added`"),
    ] {
        twin.stream(&format!("diff @{name}-a.{ending} @{name}-b.{ending} -k id"), counts, reason);
    }
    assert_eq!(twin.agree("diff @micros-a.parquet @micros-b.parquet -k id", counts)["rows"]["changed"], 1);

    strict.sandbox.write("a.parquet", twin.sandbox.read("stale-a.parquet"));
    let refused = message(&strict.there("profile @a.parquet"));
    assert!(refused.contains("does not see the column") && refused.contains("tieout_copy_mb"), "{refused}");
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn folders_and_globs_have_the_files_and_the_partitions_that_they_have_here() {
    let twin = Twin::new("");
    for (side, value, month) in [("a", "1", "07"), ("b", "2", "7")] {
        save(&twin, &format!("deep-{side}/top.parquet"), &[("id", "1"), ("v", "0")]);
        save(&twin, &format!("deep-{side}/in {{a}},b/deeper/low.parquet"), &[("id", "2"), ("v", value)]);
        save(&twin, &format!("padded-{side}/month={month}/0.parquet"), &[("id", "1")]);
        save(&twin, &format!("moved-{side}/day={value}/0.parquet"), &[("id", "1")]);
    }
    for pair in ["@deep-a @deep-b", "@padded-a @padded-b", "@moved-a/day=* @moved-b/**/*.parquet"] {
        assert_eq!(twin.agree(&format!("diff {pair} -k id"), counts)["rows"]["changed"], 1, "{pair}");
    }
    save(&twin, "both/month=7/0.parquet", &[("id", "1"), ("month", "7")]);
    assert_eq!(twin.agree("diff @padded-a @both -k id,month", counts)["verdict"], "pass");
    save(&twin, "astray/month=7/0.parquet", &[("id", "1"), ("month", "8")]);
    let refused = message(&twin.there("diff @astray ./both -k id"));
    assert!(refused.contains("does not have the value that its folder is named for"), "{refused}");

    twin.sandbox.write("moved-a/_spark_metadata/0", "v1\n");
    assert_eq!(twin.there("sql 'select count(*) from t' --table t=@moved-a")["rows"][0][0], "1");
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn a_delta_table_is_never_read_as_plain_parquet() {
    let (twin, folder) = (Twin::new(""), crate::delta::FOLDER);
    twin.sandbox.run(&format!("mkdir lake; cp -r '{folder}/orders' lake; cp '{folder}/orders-2.parquet' ."));
    let report = twin.there("diff @lake/orders ./orders-2.parquet -k id");
    assert!(report["verdict"] == "pass" && report["source"]["format"] == "delta", "{report}");
    for path in ["lake", "lake/orders/**/*.parquet", "lake/orders/shop=__HIVE_DEFAULT_PARTITION__"] {
        let refused = message(&twin.there(&format!("profile @{path}")));
        assert!(refused.contains("hold deleted rows too"), "{path}: {refused}");
    }
}
