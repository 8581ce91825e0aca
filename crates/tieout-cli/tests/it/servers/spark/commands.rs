//! Totals, profiles and dedupe.

use serde_json::{Value, json};

use super::{Twin, random, without};
use crate::support::{Random, tables};

fn twin(seed: u64) -> Twin {
    let (twin, random) = (Twin::new(""), &mut Random::new(seed));
    let source = random::rows(300, random);
    let target = random::spoiled(&source, random);
    twin.sandbox.save("a.parquet", &random::table(&source, false));
    twin.sandbox.save("b.parquet", &random::table(&target, true));
    twin.sandbox.save("b.csv", &random::table(&target, false));
    twin
}

fn totals(report: &Value) -> Value {
    let mut report = report.clone();
    ["source", "target", "rejects"].iter().for_each(|input| report[input] = Value::Null);
    report
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn totals_are_the_same_to_the_last_digit() {
    let twin = twin(5);
    let report = twin.agree("totals @a.parquet @b.parquet --by region,flag", totals);
    assert!(report["target"]["notes"][0].as_str().unwrap().starts_with("added up on"), "{report}");
    twin.agree("totals @a.parquet ./b.csv --by word", totals);
    twin.agree("totals @a.parquet @b.parquet --where-source 'id < 0' --rejects @a.parquet --sum n,x", totals);
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn a_profile_is_the_same_but_for_what_it_says_is_estimated() {
    let twin = twin(6);
    twin.agree("profile @a.parquet", |report| without(report, &["data"]));

    let column = |of, cell: fn(u64) -> String| tables::typed(of, (0..30_000).map(|id| Some(cell(id))));
    let columns = [
        ("order_id", column("Int64", |id| (id / 2).to_string())),
        ("line", column("Int32", |id| (id % 2).to_string())),
        ("price", column("Float64", |id| if id == 7 { "NaN".to_owned() } else { format!("{}.25", id * 3) })),
        ("mail", column("Utf8", |id| format!("user{id}@example.org"))),
    ];
    twin.sandbox.save("many.parquet", &tables::table(columns));
    let report = twin.agree("profile @many.parquet", |report| {
        without(report, &["data", "distinct", "quantiles", "histogram", "patterns", "commonest"])
    });
    let median = report["columns"][0]["quantiles"][3]["value"].as_str().unwrap().parse::<i64>().unwrap();
    assert!((median - 7500).abs() < 400, "{report}");
    twin.there("profile @many.parquet --suggest ./rules.yml");
    assert_eq!(twin.here("check @many.parquet ./rules.yml")["verdict"], "pass");
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn dedupe_keeps_the_same_rows() {
    let twin = twin(7);
    let figures = |report: &Value| json!(["rows_read", "rows_written", "rows_repeated"].map(|field| &report[field]));
    for (name, out, options) in [("whole", "./", ""), ("keyed", "@", "--key region,x --keep last")] {
        let wanted = twin.here(&format!("dedupe @b.parquet --out ./{name}-wanted.parquet {options}"));
        let report = twin.there(&format!("dedupe @b.parquet --out {out}{name}.parquet {options}"));
        assert_eq!(figures(&report), figures(&wanted), "{report}");
        let same = twin.here(&format!("diff ./{name}-wanted.parquet ./{name}.parquet --no-key"));
        assert_eq!(same["verdict"], "pass", "{same}");
    }
    let again = twin.there("dedupe @b.parquet --out @keyed.parquet");
    assert!(again["error"]["message"].as_str().unwrap().starts_with("the folder exists"), "{again}");
}
