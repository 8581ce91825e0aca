//! References: to existing data, to tables that are generated together, and to a table's own rows.

use super::{assert_passes, generate, query, refusal};
use crate::support::Sandbox;

const SHOP: [(&str, &str); 4] = [
    (
        "lines",
        "columns:
  order_id: {required: true, references: {data: orders, column: id}}
  line: {type: integer, min: 1, max: 9, required: true}
  country: {references: {data: places.csv}}
checks:
  - unique: [order_id, line]
  - {columns: [country, city], references: {data: places.csv, where: served}}",
    ),
    (
        "orders",
        "datasets: {buyers: {data: landing/customers.csv, where: active}}
columns:
  id: {type: uuid, unique: true}
  customer: {required: true, references: {data: buyers, column: id}, generate: {distribution: zipf}}",
    ),
    (
        "customers",
        "columns:
  id: {type: integer, unique: true, required: true}
  active: {type: boolean}
  referrer: {references: {data: data, column: id}}
  first_order: {references: {data: orders, column: id}}",
    ),
    ("cards", "columns:\n  owner: {required: true, unique: true, references: {data: customers, column: id}}"),
];

fn shop() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.write("places.csv", "country,city,served\nDE,Bonn,true\nDE,Ulm,false\nFR,Nice,true\n");
    let models = SHOP.map(|(name, rules)| sandbox.write(&format!("{name}-rules.yml"), rules).display().to_string());
    (sandbox, models.join(" "))
}

#[test]
fn tables_that_are_generated_together_have_no_orphans() {
    for (out, ending) in [("shop", "parquet"), ("'shop/{table}.csv'", "csv")] {
        let (sandbox, models) = shop();
        generate(&sandbox, &format!("{models} --rows 200 --rows orders=500 --rows lines=3000 --out {out}"));
        assert_eq!(
            sandbox.list("shop"),
            ["cards", "customers", "lines", "orders"].map(|name| format!("{name}.{ending}"))
        );
        let tables = format!(
            "--table orders=shop/orders.{ending} --table buyers=shop/customers.{ending} --table customers=shop/customers.{ending}"
        );
        SHOP.iter()
            .for_each(|(name, _)| assert_passes(&sandbox, &format!("shop/{name}.{ending} {name}-rules.yml {tables}")));
        let joined = format!("from 'shop/orders.{ending}' o join 'shop/customers.{ending}' c on o.customer = c.id");
        assert_eq!(
            query(&sandbox, &format!("select count(*), bool_and(coalesce(active, false)) {joined}")),
            "500 true"
        );
        assert_eq!(query(&sandbox, &format!("select bool_and(referrer < id) from 'shop/customers.{ending}'")), "true");
    }
}

#[test]
fn an_orphan_is_one_of_the_invalid_rows() {
    let (sandbox, models) = shop();
    let report = generate(&sandbox, &format!("{models} --rows 50 --rows cards=20 --invalid --out shop/"));
    assert!(
        report["invalid"].as_array().unwrap().iter().any(|it| it["name"] == "order_id.references" && it["rows"] == 1),
        "{report}"
    );
    let orphans =
        "select _invalid from 'shop/lines.parquet' where order_id not in (select id from 'shop/orders.parquet')";
    assert_eq!(query(&sandbox, orphans), "order_id.references");
}

#[test]
fn a_reference_with_a_when_holds_for_its_own_rows() {
    let sandbox = Sandbox::new();
    sandbox.write("cats.csv", "id\n11\n12\n");
    sandbox.write("dogs.csv", "id\n21\n22\n");
    let checks = "checks:
  - {when: kind = 'cat', column: pet, references: {data: cats.csv, column: id}}
  - {when: kind = 'dog', column: pet, references: {data: hounds, column: id}}";
    sandbox.write(
        "rules.yml",
        format!("columns: {{kind: {{in: [cat, dog], required: true}}, pet: {{required: true}}}}\n{checks}"),
    );
    generate(&sandbox, "rules.yml --table hounds=dogs.csv --out a.csv");
    assert_eq!(query(&sandbox, "select distinct kind, pet from 'a.csv' order by pet"), "cat 11 cat 12 dog 21 dog 22");

    let message = |options: &str| {
        refusal(&sandbox, &format!("rules.yml --table hounds=dogs.csv {options}"))["message"].to_string()
    };
    assert!(message("--out cats.csv").contains("would replace the input"));
    assert!(message("--out b.csv --mask pet").contains("a masked column would hold real values"));
}

#[test]
fn one_table_that_fails_leaves_none_written() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yml", "columns: {id: {unique: true}}");
    sandbox.write("b.yml", "columns: {a: {unique: true, references: {data: a, column: id}}}");
    let error = refusal(&sandbox, "a.yml b.yml --rows a=5 --rows b=6 --out '{table}.csv'");
    assert_eq!(error["message"], "`a`: its rules allow 5 values, too few for 6 rows");
    assert_eq!(refusal(&sandbox, "a.yml b.yml --out both.csv")["message"], "several tables cannot go to one file");
}

#[test]
fn the_tests_of_dbt_are_a_model_too() {
    let sandbox = Sandbox::new();
    let schema = "models:
  - name: customers
    columns:
      - {name: id, data_tests: [unique, not_null]}
  - name: orders
    columns:
      - name: status
        data_tests: [{accepted_values: {values: [placed, shipped]}}]
      - name: customer_id
        data_tests: [not_null, {relationships: {to: \"ref('customers')\", field: id}}]
";
    sandbox.write("schema.yml", schema);
    generate(&sandbox, "'schema.yml#orders' 'schema.yml#customers' --out 'seeds/{table}.csv'");
    assert_passes(&sandbox, "seeds/orders.csv schema.yml");
}
