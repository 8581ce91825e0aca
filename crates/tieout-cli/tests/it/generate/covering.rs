//! Covering arrays and invalid rows from rules.

use super::checker::Model;
use super::rules::{AS_OF, EVERY_RULE};
use super::{assert_passes, generate, query, text};
use crate::support::Sandbox;

#[test]
fn rules_are_covered_as_the_same_model_in_pict_would_be() {
    let sandbox = Sandbox::new();
    let rules = "columns:
  kind: {in: [box, tube, pallet], required: true}
  size: {type: integer, min: 1, max: 4, required: true}
  limit: {in: [2, 3], required: true}
  cold: {type: boolean}
  lane: {in: [air, sea, road], required: true}
checks:
  - {when: kind = 'pallet', column: lane, in: [sea, road]}
  - {when: lane = 'air', row: size <= \"limit\"}
  - {when: cold, column: size, min: 3}
";
    let model = Model::read(
        "kind: box, tube, pallet\nsize: 1, 2, 3, 4\nlimit: 2, 3\ncold: true, false,\nlane: air, sea, road
        IF [kind] = \"pallet\" THEN [lane] <> \"air\"; IF [lane] = \"air\" THEN [size] <= [limit]; IF [cold] = \"true\" THEN [size] >= 3;",
    );
    sandbox.write("rules.yml", rules);
    for strength in 1..=3 {
        let report = generate(&sandbox, &format!("rules.yml --strength {strength} --out a.tsv"));
        assert_eq!(
            report["covering"]["covered"],
            model.assert_covered(&model.rows(&text(&sandbox, "a.tsv")), strength)
        );
    }
}

#[test]
fn bounds_lengths_nulls_and_the_constants_of_sql_are_levels() {
    let sandbox = Sandbox::new();
    let rules = "columns:
  amount: {type: number, min: -5, below: 500, required: true}
  note: {max_length: 40, required: true}
  band: {type: integer, required: true, blocks: [{max: 9}, {min: 10, max: 99}, {value: 1000, alone: true}]}
  items: {max_length: 4}
  items[].gift: {type: boolean, required: true}
checks:
  - {when: amount > 100, column: items, required: true, min_length: 1}
";
    sandbox.write("rules.yml", rules);
    let report = generate(&sandbox, "rules.yml --strength 2 --out a.parquet");
    let values = serde_json::json!(["-5.00", "0.00", "99.99", "100.00", "100.01", "499.99", "(any)"]);
    assert_eq!(report["covering"]["factors"][0]["values"], values);
    assert_passes(&sandbox, "a.parquet rules.yml");
    let sizes = "select distinct cardinality(items) as size from 'a.parquet' where amount = ";
    assert_eq!(query(&sandbox, &format!("{sizes} 100 order by size nulls first")), "NULL 0 1 4");
    assert_eq!(query(&sandbox, &format!("{sizes} 100.01 order by size")), "1 4");
    let pairs = "select count(*) from (select distinct band > 9, length(note) from 'a.parquet' where length(note) in (0, 40) and band < 100)";
    assert_eq!(
        (query(&sandbox, pairs), query(&sandbox, "select count(*) from 'a.parquet' where band = 1000")),
        ("4".into(), "1".into())
    );
}

#[test]
fn drawn_rows_follow_the_array_up_to_the_number_asked_for() {
    let sandbox = Sandbox::new();
    sandbox.write("rules.yml", EVERY_RULE);
    let report = generate(&sandbox, &format!("rules.yml --strength 2 --rows 400 --out a.csv {AS_OF}"));
    assert!(report["row_count"] == 400 && report["covering"]["rows"].as_u64() < Some(100), "{report}");
    assert_passes(&sandbox, &format!("a.csv rules.yml {AS_OF}"));
}

#[test]
fn each_invalid_row_breaks_the_rule_that_it_names_and_no_other() {
    for out in ["a.parquet", "a.csv"] {
        let sandbox = Sandbox::new();
        sandbox.write("rules.yml", EVERY_RULE);
        let report = generate(&sandbox, &format!("rules.yml --rows 300 --invalid --out {out} {AS_OF}"));
        assert_eq!(sandbox.run(&format!("tieout check {out} rules.yml --breaks breaks {AS_OF}")).exit, Some(1));
        let failures =
            query(&sandbox, "select count(*), count(*) filter (where _check = _invalid) from 'breaks/failed.parquet'");
        let invalid = query(&sandbox, &format!("select count(_invalid) from '{out}'"));
        assert_eq!(failures, format!("{invalid} {invalid}"));

        let rules = report["invalid"].as_array().unwrap();
        let broken =
            Vec::from_iter(rules.iter().filter(|rule| rule["rows"] != 0).map(|rule| rule["name"].as_str().unwrap()));
        let expected = "name.required|name.max_length|email.format|email.unique|code.matches|tag.not_matches|tag.min_length|status.in|\
            quantity.max|quantity.not_in|price.above|total.max|opened.max|token.type|body.type|note.length|note.format|total|\
            closed has a date|only closed has a date|in time|void is small|void is marked|name,opened.unique";
        assert!(expected.split('|').all(|name| broken.contains(&name)), "{broken:?}");
        assert_eq!(broken.contains(&"gift.type"), out == "a.csv");
        assert!(rules.iter().all(|rule| (rule["rows"] == 0) == rule["why_not"].is_string()));
    }
}
