//! Values that must not leave the data.

use std::collections::BTreeSet;

use super::checker::Rows;
use super::{lines, refusal, sample, text};
use crate::support::Sandbox;
use crate::support::tables::{table, typed};

fn form(text: &str) -> String {
    let class = |own: char| {
        [(own.is_numeric(), '9'), (own.is_uppercase(), 'A'), (own.is_alphabetic(), 'a')]
            .into_iter()
            .find(|class| class.0)
            .map_or(own, |class| class.1)
    };
    text.chars().map(class).collect()
}

#[test]
fn pseudonyms_keep_forms_types_and_differences() {
    let sandbox = Sandbox::new();
    let column = |arrow_type, cell: &dyn Fn(i64) -> String| typed(arrow_type, (0..250).map(|row| Some(cell(row))));
    let columns = [
        ("tiny", column("Int8", &|row| (row - 128).to_string())),
        ("wide", column("Int32", &|row| (i64::from(i32::MAX) - row).to_string())),
        ("price", column("Decimal128(6, 2)", &|row| format!("{}.{}5", 9_750 + row, row % 10))),
        ("born", column("Date32", &|row| format!("1984-{:02}-{:02}", row / 25 + 1, row % 25 + 1))),
        ("email", column("Utf8", &|row| format!("Zoë.{row:04}@пример.org"))),
    ];
    sandbox.save("t.parquet", &table(columns));
    sample(&sandbox, "t.parquet --out out --rows 250 --pseudonymize tiny,wide,price,born,email");
    let (real, replaced) = (Rows::read(&sandbox, "t.parquet"), Rows::read(&sandbox, "out/t.parquet"));
    for name in &real.names {
        let (real, replaced) = (real.cells(&[name]), replaced.cells(&[name]));
        assert_eq!(BTreeSet::from_iter(&replaced).len(), 250, "{name}");
        assert!(real.iter().zip(&replaced).all(|(real, own)| form(real) == form(own)), "{replaced:?}");
        assert!(real.iter().zip(&replaced).filter(|(real, own)| real == own).count() < 12, "{name}");
    }
    assert!(replaced.cells(&["born"]).iter().all(|day| day.starts_with("1984")));
    sandbox.run(
        "TIEOUT_PSEUDONYM_KEY=another-long-secret tieout sample t.parquet --out other --rows 250 --pseudonymize email",
    );
    assert_ne!(Rows::read(&sandbox, "other/t.parquet").cells(&["email"])[0], replaced.cells(&["email"])[0]);
    assert!(refusal(&sandbox, "t.parquet --out bad --pseudonymize email").contains("TIEOUT_PSEUDONYM_KEY"));
}

#[test]
fn joins_hold_across_formats_and_no_real_value_is_anywhere() {
    let sandbox = Sandbox::new();
    let ids = typed("Int64", (0..300).map(|row| Some((7_654_000 + row).to_string())));
    let cities = typed("Utf8", (0..300).map(|row| Some(["Secretville", "Secretburg"][row % 2])));
    sandbox.save("people.parquet", &table([("id", ids), ("city", cities)]));
    sandbox.write(
        "orders.csv",
        lines("buyer,pin,kind", 900, |row| format!("{},Secret{},k{}", 7_654_000 + row % 300, row % 3, row % 5)),
    );
    sandbox.write(
        "orders.yml",
        "columns:\n  buyer: {references: {data: people, column: id}}\n  pin: {in: [Secret0, Secret1]}\n",
    );
    sandbox.write("q.sql", "select * from orders where pin = 'Secret9' or kind = 'k1'");
    let words = "people.parquet orders.csv --rules orders.yml --for q.sql --out out --pseudonymize people.id,city --mask pin --report r.html";
    let report = sample(&sandbox, words);
    let (people, orders) = (Rows::read(&sandbox, "out/people.parquet"), Rows::read(&sandbox, "out/orders.csv"));
    assert!(orders.cells(&["buyer"]).iter().all(|buyer| people.has("id", buyer)));
    let files =
        ["out/orders.csv", "out/_model/orders.yml", "out/_model/people.yml", "r.html"].map(|name| text(&sandbox, name));
    for written in files.into_iter().chain([report.to_string(), format!("{:?}", people.rows)]) {
        assert!(!written.contains("Secret") && !written.contains("7654"), "{written}");
    }
    let updated = sample(&sandbox, &format!("{words} --update"));
    assert!(updated["sampled"].as_array().unwrap().iter().all(|table| table["rows_gone"] == 0));
}

#[test]
fn a_nested_field_is_replaced_by_itself() {
    let sandbox = Sandbox::new();
    sandbox.write("t.jsonl", r#"{"user":{"name":"Secret","role":"root"},"to":[{"name":"Secret"}]}"#);
    sample(&sandbox, "t.jsonl --out out --pseudonymize 'user.name,to[].name'");
    let row: serde_json::Value = serde_json::from_slice(&sandbox.read("out/t.jsonl")).unwrap();
    assert!(
        row["user"]["role"] == "root" && row["user"]["name"] != "Secret" && row["user"]["name"] == row["to"][0]["name"]
    );
}
