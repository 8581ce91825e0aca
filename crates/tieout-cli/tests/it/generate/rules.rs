//! Volume from rules: it passes them in every format, follows their hints, and is the same for one seed.

use std::fmt::Write;

use super::{assert_passes, generate, query, refusal, text};
use crate::support::{Sandbox, for_seeds};

pub const EVERY_RULE: &str = include_str!("every-rule.yml");
pub const AS_OF: &str = "--as-of 2026-03-01T12:00:00";

#[test]
fn rows_pass_their_rules_in_every_format_and_are_the_same_in_each() {
    let sandbox = Sandbox::new();
    // A spreadsheet's numbers are floats, whose products are not exact.
    let rules = EVERY_RULE.replace("total = quantity * price", "abs(total - quantity * price) < 0.001");
    sandbox.write("rules.yml", rules.replace("max: 20000", "max: 20000, generate: {sql: quantity * price}"));
    for name in ["a.parquet", "a.csv", "a.tsv.gz", "a.jsonl.zst", "a.json", "a.xlsx"] {
        assert_eq!(generate(&sandbox, &format!("rules.yml --rows 600 --out {name} {AS_OF}"))["row_count"], 600);
        assert_passes(&sandbox, &format!("{name} rules.yml {AS_OF}"));
        let run = sandbox.run(&format!("tieout diff a.parquet {name} --key id --ignore body"));
        assert_eq!(run.exit, Some(0), "{run:?}");
    }
}

/// Past this size tieout trusts how it made the rows, and its own encoder fills several row groups.
#[test]
fn many_rows_pass_and_do_not_depend_on_threads() {
    let sandbox = Sandbox::new();
    let rules = "columns:
  id: {type: integer, unique: true, order: increasing}
  token: {type: uuid, unique: true}
  email: {format: email, unique: true}
  code: {matches: '[A-C][0-9]{5}', unique: true}
  status: {in: [a, b, c]}
  small: {type: integer, min: -5, max: 300}
  price: {type: number, min: -9999999}
  day: {type: date}
  none: {type: integer, generate: {nulls: 100%}}
  gift: {type: boolean}
";
    sandbox.write("rules.yml", rules);
    for (name, options) in
        [("a.parquet", "--threads 1"), ("b.parquet", "--threads 5 --memory-limit 1GB"), ("c.csv", "--threads 3")]
    {
        generate(&sandbox, &format!("rules.yml --rows 210000 --out {name} {options}"));
    }
    assert!(sandbox.read("a.parquet") == sandbox.read("b.parquet"));
    assert_passes(&sandbox, "a.parquet rules.yml");
    assert_eq!(sandbox.run("tieout diff a.parquet c.csv --key id").exit, Some(0));
    let library = parquet::arrow::arrow_reader::ParquetRecordBatchReader::try_new(
        std::fs::File::open(sandbox.path("a.parquet")).unwrap(),
        4096,
    );
    assert_eq!(library.unwrap().map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 210_000);
}

#[test]
fn a_seed_chooses_the_rows_and_a_new_column_changes_no_other() {
    let sandbox = Sandbox::new();
    sandbox.write("a/t.yml", "columns: {n: {min: 0, max: 999}, city: {}}");
    sandbox.write("b/t.yml", "columns: {new: {}, n: {min: 0, max: 999}, city: {}}");
    let rows = |arguments: &str| {
        generate(&sandbox, &format!("{arguments} --out t.csv"));
        query(&sandbox, "select n, city from 't.csv' limit 10")
    };
    assert_eq!(rows("a/t.yml --seed 7 --rows 10"), rows("b/t.yml --seed 7 --rows 500"));
    assert_ne!(rows("a/t.yml --seed 7"), rows("a/t.yml --seed 8"));
}

#[test]
fn no_row_of_a_text_file_is_blank() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "rules.yml",
        "columns: {a: {generate: {nulls: 60%}}, b: {generate: {nulls: 70%}}}\nchecks: [{rows: {equals: 300}}]",
    );
    generate(&sandbox, "rules.yml --out a.csv");
    assert_eq!(sandbox.run("tieout check a.csv rules.yml --format json").json()["verdict"], "pass");
}

#[test]
fn values_follow_their_hints() {
    let sandbox = Sandbox::new();
    let rules = "columns:
  normal: {type: number, generate: {mean: -50, deviation: 10, nulls: 25%}}
  skewed: {type: number, generate: {distribution: lognormal, mean: 80, deviation: 40}}
  waits: {type: number, generate: {distribution: exponential, mean: 30}}
  ranks: {type: integer, min: 1, max: 100, generate: {distribution: zipf}}
  spread: {type: integer, generate: {quantiles: {0%: 1, 50%: 20, 100%: 900}}}
  status: {generate: {weights: {open: 9, closed: 1}, nulls: 0}}
  closed: {type: date, generate: {between: [2024-02-01, 2024-02-29]}}
  shop: {generate: {fake: company, distinct: 7}}
  first_name: {required: true}
  email: {required: true}
  twice: {generate: {sql: ranks * 2}}
checks:
  - {when: status = 'open', row: closed is null}
";
    sandbox.write("rules.yml", rules);
    generate(&sandbox, "rules.yml --rows 20000 --out a.parquet");
    let truths = [
        "abs(avg(normal) + 50) < 0.5 and abs(stddev(normal) - 10) < 0.3 and count(normal) between 14700 and 15300",
        "abs(avg(skewed) - 80) < 2 and abs(stddev(skewed) - 40) < 2 and median(skewed) < 74",
        "abs(avg(waits) - 30) < 1 and min(waits) >= 0",
        "count(*) filter (where ranks = 1) between 3450 and 3900 and count(*) filter (where ranks = 2) between 1680 and 2000",
        "min(spread) = 1 and max(spread) = 900 and count(*) filter (where spread <= 20) between 9200 and 9800",
        "count(*) filter (where status = 'closed') between 1850 and 2250 and count(distinct closed) = 29",
        "count(distinct shop) = 7",
        "bool_and(starts_with(email, regexp_replace(lower(first_name), '[^a-z]', '', 'g') || '.'))",
        "bool_and(twice is not distinct from ranks * 2)",
    ];
    for truth in truths {
        assert_eq!(query(&sandbox, &format!("select {truth} from 'a.parquet'")), "true", "{truth}");
    }
}

#[test]
fn sequences_run_within_their_groups() {
    let models = [
        "columns: {id: {type: integer}, day: {type: date}}\nchecks: [{column: day, no_gaps: 1d, by: id}, {unique: [id, day]}]",
        "columns: {site: {in: [a, b, c]}, n: {type: integer}}\nchecks: [{column: n, no_gaps: 1, by: site}, {unique: [site, n]}]",
        "columns: {a: {type: date}, b: {type: date}}\nchecks: [{no_overlap: {from: a, to: b, inclusive: true}, by: who}]",
        "columns: {month: {type: date, no_gaps: 1 month, unique: true}, left: {order: decreasing, min: 0}}",
        "columns: {level: {type: number, order: not_decreasing, along: read_at, by: meter, min: 0, max: 1}}",
        "columns: {at: {type: timestamp, order: increasing, freshness: 1m}, day: {type: date, no_gaps: 1d, freshness: 1d}}",
        "columns: {n: {type: integer, min: 1, max: 900, unique: true, not_in: [5, 6]}, w: {length: 3, unique: true}}",
    ];
    for model in models {
        let sandbox = Sandbox::new();
        sandbox.write("rules.yml", model);
        generate(&sandbox, &format!("rules.yml --rows 890 --out a.csv {AS_OF}"));
        assert_passes(&sandbox, &format!("a.csv rules.yml {AS_OF}"));
    }
}

#[test]
fn profiled_events_give_events_of_the_same_shape() {
    let (sandbox, mut events) = (Sandbox::new(), String::new());
    for n in 0..400 {
        let geo = if n % 4 == 0 {
            format!(r#", "geo": {{"lat": {}.{:03}, "zone": "z{}"}}"#, n % 80, n * 7 % 1000, n % 3)
        } else {
            String::new()
        };
        let changes = Vec::from_iter(
            (0..n % 4).map(|at| format!(r#"{{"field": "{}", "old": {}}}"#, ["a", "b"][at % 2], n * 3 + at)),
        );
        let time = format!("2025-06-{:02}T{:02}:15:07.{:03}Z", 1 + n % 28, n % 24, n);
        let actor = format!(
            r#"{{"email": "u{n}@corp.test", "ip": "10.1.{}.{}", "admin": {}{geo}}}"#,
            n % 250,
            n % 199,
            n % 10 == 0
        );
        let (action, changes) = (["read", "read", "read", "write"][n % 4], changes.join(", "));
        _ = writeln!(
            events,
            r#"{{"id": {n}, "at": "{time}", "action": "{action}", "actor": {actor}, "changes": [{changes}], "tags": ["t{n}"]}}"#
        );
    }
    sandbox.write("events.jsonl", events);
    assert_eq!(sandbox.run("tieout profile events.jsonl --suggest events.yml").exit, Some(0));
    generate(&sandbox, "events.yml --rows 4000 --out made.jsonl");
    assert_passes(&sandbox, "made.jsonl events.yml");

    let shape = |name: &str| {
        let report = sandbox.run(&format!("tieout profile {name} --format json")).json();
        let described = |it: &serde_json::Value| (it["name"].to_string(), it["type"].to_string(), it["nulls"] != 0);
        Vec::from_iter(report["columns"].as_array().unwrap().iter().map(described))
    };
    assert_eq!(shape("made.jsonl"), shape("events.jsonl"));
    let made = text(&sandbox, "made.jsonl");
    assert!(
        !made.contains("null") && !made.contains("corp.test") && (900..1100).contains(&made.matches("\"geo\"").count())
    );
    let truth = "bool_and(\"at\" like '2025-06-__T__:__:__.___Z') and count(*) filter (where action = 'write') between 900 and 1100";
    assert_eq!(query(&sandbox, &format!("select {truth}, max(cardinality(changes)) from 'made.jsonl'")), "true 3");
    generate(&sandbox, "events.yml --strength 2 --invalid --out cases.parquet");
}

#[test]
fn what_cannot_be_kept_is_an_error_and_nothing_is_written() {
    let faults = [
        ("columns:\n  a: {min: 5, max: 4}", "`a`: no value keeps all its rules", 2),
        ("columns:\n  a: {in: [x, y], unique: true}", "`a`: its rules allow 2 values, too few for 1,000 rows", 2),
        (
            "columns: {a: {in: [x, y], required: true}, b: {in: [1, 2], required: true}}\nchecks:\n- unique: [a, b]",
            "no row was found that keeps `a,b.unique`",
            3,
        ),
        ("columns: {a: {min: 0, max: 9}}\nchecks:\n- row: a > 10", "no row was found that keeps `a > 10`", 3),
        ("columns: {a: {min: 1}}\nchecks:\n- table: max(a) < 0", "the rows do not keep `max(a) < 0`", 3),
        ("columns: {a: {min: 1}}\nchecks:\n- sql: select * from data", "the rows do not keep `sql`", 3),
        ("columns:\n  a: {in: [''], required: true}", "the rows do not keep `a.required`", 2),
        ("columns:\n  a[].b: {min: 1}", "`a[].b` is nested, which this format cannot hold", 2),
        (
            "columns:\n  a: {min: 1, max: 5, generate: {between: [7, 9]}}",
            "`a`: `generate` asks for values that the rules do not allow",
            2,
        ),
        ("columns: {a: {}}\nchecks:\n- rows: {max: 5}", "1,000 rows would break `rows`, which wants at most 5", 3),
        ("columns: {a: {}}\nchecks:\n- {name: x, unsupported: by hand}", "`x` cannot be kept: by hand", 3),
    ];
    for (rules, message, line) in faults {
        let sandbox = Sandbox::new();
        sandbox.write("rules.yml", rules);
        let error = refusal(&sandbox, "rules.yml --rows 1000 --out a.csv");
        assert!(
            error["message"].as_str().unwrap().starts_with(message) && error["line"] == line,
            "{error} for {rules}"
        );
    }
}

#[test]
fn a_rule_may_be_skipped_or_only_warn_and_a_model_is_never_replaced() {
    let sandbox = Sandbox::new();
    sandbox.write("rules.json", r#"{"columns": {"a": {"min": 1}}, "checks": [{"name": "few", "rows": {"max": 5}}, {"name": "low", "table": "max(a) < 0", "severity": "warn"}]}"#);
    assert_eq!(
        generate(&sandbox, "rules.json --rows 9 --skip few,low --out a.csv")["skipped"],
        serde_json::json!(["few", "low"])
    );
    let report = sandbox.run("tieout generate rules.json --out a.csv --format json").json();
    assert_eq!((&report["verdict"], &report["generated"][0]["row_count"]), (&"warn".into(), &5.into()));
    assert_eq!(refusal(&sandbox, "rules.json --skip fwe --out b.csv")["message"], "there is no rule `fwe` to skip");
    assert!(
        refusal(&sandbox, "rules.json --out rules.json")["message"]
            .as_str()
            .unwrap()
            .contains("would replace the input")
    );
}

#[test]
fn any_mix_of_rules_is_kept_or_refused() {
    let rules = [
        ["type: integer", "type: number", "type: text", "type: date", "type: timestamp", "type: boolean", "type: uuid"]
            .as_slice(),
        &["required: true", "unique: true", "order: decreasing", "no_gaps: 1", "no_gaps: 2d", "distinct: {max: 3}"],
        &["min: -3", "above: 0.5", "min: 2024-02-28", "min: 1e30", "in: [1, 2.50, 007, x]", "not_in: [0, 1, 2]"],
        &[
            "max: 40",
            "below: 0",
            "max: now",
            "length: 2",
            "min_length: 40",
            "max_length: 0",
            "format: email",
            "matches: '\\d+|'",
        ],
        &[
            "generate: {mean: 5}",
            "generate: {fake: city}",
            "generate: {places: 9}",
            "generate: {nulls: 50%, distinct: 2}",
        ],
    ];
    let written = std::cell::Cell::new(0);
    for_seeds(60, |random, sandbox| {
        let mut model = "columns:\n  id: {unique: true}\n".to_owned();
        for name in [random.pick(&["a", "a.b", "a[]", "a[].b"]), "email"] {
            let own: Vec<&str> =
                rules.iter().flat_map(|rules| vec![random.pick(rules); random.percent(25).into()]).collect();
            _ = writeln!(model, "  {name}: {{{}}}", own.join(", "));
        }
        sandbox.write("rules.yml", &model);
        let (out, options) = (
            random.pick(&["a.parquet", "a.jsonl", "a.csv"]),
            random.pick(&["--rows 70", "--strength 2", "--rows 9 --invalid"]),
        );
        let run = sandbox.run(&format!("tieout generate rules.yml {options} --out {out} {AS_OF}"));
        assert!(!run.stderr.contains("internal") && !run.stderr.contains("bug"), "{model}{options} {out}: {run:?}");
        assert_eq!(run.exit == Some(0), sandbox.path(out).exists());
        if run.exit == Some(0) {
            let valid = if options.contains("invalid") { "--where '_invalid is null'" } else { "" };
            assert_passes(sandbox, &format!("{out} rules.yml {AS_OF} {valid}"));
            written.set(written.get() + 1);
        }
    });
    assert!(written.get() >= 20, "only {} were written", written.get());
}
