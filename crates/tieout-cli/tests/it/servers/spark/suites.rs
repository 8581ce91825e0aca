//! Suites: a mapping that runs on the cluster, and the example of a PySpark job.

use super::{Twin, prepare, variable};
use crate::support::Sandbox;

#[test]
#[ignore = "needs scripts/servers spark"]
fn a_mapping_with_a_lookup_in_a_file_runs_on_the_cluster() {
    prepare(
        "drop table if exists trades; drop table if exists curated;
         create table trades using parquet as select id, cast(id % 9 as int) as quantity, 1.25 as price,
           if(id % 2 = 0, 'A', 'B') as book, if(id % 10 = 0, 'void', 'open') as status from range(0, 500, 1, 1);
         create table curated using parquet as select id, if(id = 7, 0, quantity * price) as notional,
           if(book = 'A', 'rates', 'credit') as desk from trades where status <> 'void'",
    );
    let sandbox = Sandbox::new();
    sandbox.write("books.csv", "book,desk\nA,rates\nB,credit\n");
    sandbox.write("tieout.yml", "connections: {lake: '${TIEOUT_SPARK}'}");
    sandbox.write(
        "trades.tieout.yml",
        "datasets: {raw: 'lake#trades', curated: 'lake#curated', books: books.csv}
tests:
  - name: trades are curated
    steps:
      - diff:
          source: raw
          target: curated
          key: [id]
          where-source: status <> 'void'
          mapping: {notional: quantity * price, desk: {lookup: books, by: book, take: desk}}
",
    );
    let run = sandbox.run("tieout test trades.tieout.yml --format json");
    let report = run.json().to_string();
    assert!(report.contains(r#""matched":449,"changed":1,"#), "{report}");
    assert!(report.contains("compared on sc://") && !report.contains("streamed"), "{report}");
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn generated_rows_are_grown_there_only_if_they_keep_their_rules() {
    let twin = Twin::new("");
    let rules =
        "columns:\n  id: {type: integer, unique: true, required: true, min: 1}\n  status: {in: [open, closed]}\n";
    twin.sandbox.write("rules.yml", rules);
    let report = twin.there("generate ./rules.yml --rows 120001 --out @grown");
    assert_eq!(report["generated"][0]["row_count"], 120_001, "{report}");
    let check = twin.here("check @grown ./rules.yml");
    assert_eq!((&check["verdict"], &check["row_count"]), (&"pass".into(), &120_001.into()));

    twin.sandbox.write("tight.yml", rules.replace("min: 1", "min: 1, max: 60000"));
    let error = &twin.there("generate ./tight.yml --rows 120001 --out @none")["error"];
    assert!(error["message"].as_str().unwrap().ends_with("would break `id.max`"), "{error}");
    assert!(!twin.sandbox.path("none").exists());
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn the_example_of_a_pyspark_job_passes() {
    let (example, bin) = (concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/spark"), variable("TIEOUT_SPARK_BIN"));
    let run = Sandbox::new().run(&format!(
        "cp -r {example} . && mkdir conf tmp && printf 'spark.%s\\n' 'driver.host 127.0.0.1' > conf/spark-defaults.conf && \
         export PATH={bin}:$PATH SPARK_MASTER=$TIEOUT_SPARK_MASTER SPARK_LOCAL_IP=127.0.0.1 SPARK_CONF_DIR=$PWD/conf \
         TMPDIR=$PWD/tmp JAVA_TOOL_OPTIONS=\"-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.io.tmpdir=$PWD/tmp\" && \
         tieout test spark"
    ));
    assert_eq!(run.exit, Some(0), "{run:?}");
}
