//! Rules.

use serde_json::Value;

use super::{Twin, random, without};
use crate::cases::as_parquet;
use crate::support::Random;

fn findings(report: &Value) -> Value {
    without(report, &["data", "examples", "breaks", "message"])
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn the_population_rules_give_the_same_counts() {
    let (twin, examples) = (Twin::new(""), concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples"));
    let text = std::fs::read_to_string(format!("{examples}/population.csv")).unwrap();
    let types = ["Int32", "Utf8", "Int32", "Utf8", "Decimal128(12, 3)", "Decimal128(12, 3)", "Decimal128(12, 3)"]
        .map(str::to_owned);
    twin.sandbox.write("population.parquet", as_parquet(&text, &types, Some("NA")));
    let report = twin.agree(&format!("check @population.parquet {examples}/population-rules.yml"), findings);
    let of_csv = twin.here(&format!("check {examples}/population.csv {examples}/population-rules.yml --read nulls=NA"));
    assert_eq!((&report["verdict"], &report["health"]), (&"fail".into(), &of_csv["health"]));
}

const RULES: &str = r#"
datasets:
  others: {data: OTHERS}
columns:
  id: {type: integer, required: true, unique: true, matches: '\d\d?\d'}
  n: {min: 0, below: 100.5, in: [0, 7, 8.5], type: text, references: {data: others, column: id}}
  amount: {max: 3, type: integer, not_in: [0.1], allow: 90%}
  x: {min: 0.1, in: [0, NaN], unique: true, severity: warn}
  word: {required: true, in: [a, '', "it's"], matches: '\w+', max_length: 1, format: trimmed}
  day: {min: 1970-01-01, max: now}
  at: {above: '2024-04-07 02:50:00', type: date}
  flag: {in: [true]}
  region: {references: {data: regions.csv, column: code}}
  absent: {required: true}
checks:
  - {unique: [region, n, day], when: flag}
  - {row: amount / n > 0, when: n <> 0}
  - {row: nonsense > 0}
  - {table: sum(amount) > 0 and count(distinct word) = 3}
  - {table: avg(n) < 100, by: [region]}
  - {rows: {min: 60}, by: [region]}
  - {rows: {max: 10}, when: n = 7}
  - {sql: select id from data where n = 100 and amount > 0}
  - {column: word, distinct: {max: 5}}
  - {column: at, freshness: 1d, by: [flag]}
  - {column: amount, quantile: {at: 0.5, min: 1}}
"#;

#[test]
#[ignore = "needs scripts/servers spark"]
fn each_kind_of_rule_gives_the_same_counts() {
    let (twin, random) = (Twin::new(""), &mut Random::new(4));
    let rows = random::rows(300, random);
    twin.sandbox.save("t.parquet", &random::table(&random::spoiled(&rows, random), false));
    let others = twin.sandbox.save("others.parquet", &random::table(&rows[..50], true));
    twin.sandbox.write("regions.csv", "code\nnorth\neast\n\n");
    twin.sandbox.write("rules.yml", RULES.replace("OTHERS", &format!("'{}#{}'", twin.address, others.display())));
    let report = twin.agree("check @t.parquet ./rules.yml --where 'id % 10 <> 3' --as-of 2025-01-01", findings);
    let checks = report["checks"].as_array().unwrap();
    assert_eq!(checks.iter().filter(|check| check["verdict"] == "error").count(), 2, "{report}");
    assert!(checks.iter().all(|check| check["failed_rows"].as_u64().unwrap_or(0).min(20) as usize
        <= check["examples"].as_array().map_or(0, Vec::len)));

    twin.sandbox.write("few.yml", "columns: {id: {unique: true}, word: {required: true}}\nchecks: [{rows: {max: 1}}]");
    twin.here("check @t.parquet ./few.yml --breaks ./wanted");
    for folder in ["./fetched", "@written"] {
        let report = twin.there(&format!("check @t.parquet ./few.yml --breaks {folder}"));
        let same = twin.here(&format!(
            "diff ./wanted/failed.parquet ./{}/failed.parquet --no-key --ignore _file,_line",
            &folder[1..]
        ));
        assert_eq!(same["verdict"], "pass", "{report} {same}");
    }
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn only_the_columns_of_the_rules_that_cannot_run_there_are_streamed() {
    let (twin, random) = (Twin::new(""), &mut Random::new(8));
    let rows = random::rows(300, random);
    twin.sandbox.save("t.parquet", &random::table(&random::spoiled(&rows, random), false));
    let rules = "columns: {id: {unique: true}, word: {min: 0}, day: {required: true}, n: {order: increasing}}
checks: [{table: sum(x) > 0, when: x < 3}]";
    twin.sandbox.write("some.yml", rules);
    let report = twin.agree_anyhow("check @t.parquet ./some.yml", findings);
    assert!(report.to_string().contains("streamed 4 columns of"), "{report}");
    let has_examples = |check: &Value| check["failed_rows"].is_null() || check["examples"][0].is_object();
    assert!(report["checks"].as_array().unwrap().iter().all(has_examples), "{report}");
    assert!(!twin.statements.lock().unwrap().iter().any(|sql| sql.starts_with("SELECT c0_n, c1_amount")));

    twin.sandbox.write("zero.yml", "checks: [{row: amount / n > 0}, {rows: {min: 1}}]");
    twin.stream("check @t.parquet ./zero.yml", findings, "DIVIDE_BY_ZERO");
}
