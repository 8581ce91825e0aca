//! ODCS contracts.

use serde_json::json;

use super::{assert_caught, assert_refused, check, shop, verdicts};

const HEAD: &str = "apiVersion: v3.1.0\nkind: DataContract\nid: shop\nversion: 1.0.0\nstatus: active\n";

#[test]
fn properties_and_relationships() {
    let sandbox = shop();
    let contract = r#"
schema:
  - name: Sales
    physicalName: orders
    relationships:
      - {from: [Sales.Number, Sales.code], to: [copy.id, copy.code]}
    properties:
      - {name: Number, physicalName: id, logicalType: integer, primaryKey: true, logicalTypeOptions: {format: u8}}
      - name: customer
        relationships: [{to: schema/clients_id/properties/key}]
      - name: amount
        logicalType: number
        required: true
        logicalTypeOptions: {exclusiveMinimum: 0, maximum: 10, multipleOf: 0.25, format: f64}
      - name: code
        unique: true
        logicalTypeOptions: {pattern: '^[A-Z]+-\d$', minLength: 4, maxLength: 4}
      - name: placed
        logicalType: date
        logicalTypeOptions: {format: yyyy-MM-dd, minimum: 2024-03-01, maximum: 2024-03-05, exclusiveMaximum: true}
  - id: clients_id
    name: customers
    properties: [{id: key, name: id}]
slaProperties:
  - {property: latency, value: 1, unit: d, element: Sales.placed}
  - {property: retention, value: 3, unit: y, element: Sales.placed}
"#;
    sandbox.write("rules.yml", format!("{HEAD}{contract}"));
    let faults = "
        id,customer,status,amount,code,placed => a,b,c,d,e,f : id.present, customer.present, amount.present, code.present, placed.present
        /2,10,closed,7.50,AB-2 => /1,99,closed,0,AB-1 : primaryKey, customer.relationship, amount.exclusiveMinimum, code.unique
        /2,10,closed,7.50,AB-2 => /256,10,closed,10.1,AB-22 : id.format, id,code.relationship, amount.maximum, amount.multipleOf
        /2,10,closed,7.50,AB-2,2024-03-02 => /x,10,closed,y,A-2,z : id.type, amount.type, code.minLength, placed.type
        /2,10,closed,7.50,AB-2,2024-03-02 => /,10,closed,,ABC-٢,2 Mar 2024 : id.required, amount.required, code.pattern, code.maxLength, placed.format
        CD-4,2024-03-04 => CD-4,2024-02-04 : placed.minimum, placed.latency
        CD-4,2024-03-04 => CD-4,2024-03-05 : placed.maximum";
    assert_caught(&sandbox, "orders.csv", faults);
    let notes = json!(["service levels that this table's rows cannot show were not checked: retention"]);
    assert_eq!(check(&sandbox, "orders.csv rules.yml")["data"]["notes"], notes);
}

#[test]
fn nested_properties() {
    let sandbox = shop();
    let contract = r#"
schema:
  - name: events
    properties:
      - name: user
        logicalType: object
        logicalTypeOptions: {required: [mail]}
        properties:
          - {name: mail, logicalTypeOptions: {format: email}}
      - name: tags
        logicalTypeOptions: {maxItems: 2, uniqueItems: true}
        items: {logicalType: integer, logicalTypeOptions: {minimum: 1}}
      - name: at
        logicalType: timestamp
        logicalTypeOptions: {timezone: true}
"#;
    sandbox.write("rules.yml", format!("{HEAD}{contract}"));
    let events = r#"{"user": {"mail": "a@b.org"}, "tags": [1, 2], "at": "2024-03-01T09:00:00Z"}
        {"user": {"mail": "c@d.org"}, "tags": [3], "at": "2024-03-01 09:00:00+01:00"}
        {"user": null, "tags": [], "at": null}"#;
    sandbox.write("events.jsonl", events);
    let report = check(&sandbox, "events.jsonl rules.yml");
    assert_eq!(report["verdict"], "pass", "{report}");
    sandbox.write(
        "events.jsonl",
        events.replace("\"c@d.org\"", "null").replace("a@b", "a").replace("[3]", "[0, 0, 1.5]").replace('Z', ""),
    );
    let mut failed = verdicts(&check(&sandbox, "events.jsonl rules.yml"));
    failed.retain(|_, verdict| verdict == "fail");
    let names = [
        "at.timezone",
        "tags.maxItems",
        "tags.uniqueItems",
        "tags[].minimum",
        "tags[].type",
        "user.mail.format",
        "user.mail.required",
    ];
    assert_eq!(failed.keys().collect::<Vec<_>>(), names);
}

#[test]
fn quality_rules_under_each_operator() {
    // Each line is a column, a rule, an operator that its measure meets, and one that it just does not.
    let cases = "
        customer | metric: nullValues | mustBe: 1 | mustBe: 0
        customer | metric: nullValues | mustBeLessThan: 2 | mustBeLessThan: 1
        customer | metric: nullValues, unit: percent | mustBeLessOrEqualTo: 25 | mustBeLessThan: 25
        note | metric: missingValues, arguments: {missingValues: [null, '', x]} | mustBeLessOrEqualTo: 2 | mustBeLessOrEqualTo: 1
        note | metric: missingValues, arguments: {missingValues: [x]} | mustBeGreaterThan: 1 | mustNotBe: 2
        status | metric: invalidValues, arguments: {validValues: [open]} | mustBeLessOrEqualTo: 2 | mustBe: 0
        customer | metric: invalidValues, arguments: {validValues: [10]}, unit: percent | mustBe: 25 | mustBeGreaterThan: 25
        code | metric: invalidValues, arguments: {pattern: B-} | mustBeBetween: [1, 3] | mustBeBetween: [2, 3]
        status | rule: validValues | validValues: [open, closed] | validValues: [open]
        customer | metric: duplicateValues | mustBe: 1 | mustBe: 0
        | metric: duplicateValues, mustBe: 0 | arguments: {properties: [customer, status]} | arguments: {properties: [status]}
        | metric: duplicateValues, arguments: {properties: [status]}, unit: percent | mustBe: 50 | mustBeLessThan: 50
        | metric: rowCount | mustBeGreaterOrEqualTo: 4 | mustBeGreaterThan: 4
        | metric: rowCount | mustNotBeBetween: [5, 9] | mustNotBeBetween: [4, 9]
        amount | type: sql, query: 'select sum({property}) from {object};' | mustBe: 25 | mustBeLessThan: 25
        | type: sql, query: 'select count(*) from Orders o join customers c on o.customer = c.id -- known' | mustNotBe: 4 | mustNotBe: 3
        | type: sql, query: 'with x as (select * from orders) select count(*) = 4 from x' | mustBe: true | mustBe: false";
    let (mut of_table, mut of_columns, mut expected) = (Vec::new(), Vec::new(), serde_json::Map::new());
    for (number, case) in cases.lines().skip(1).enumerate() {
        let [column, rule, met, missed] = case.split('|').map(str::trim).collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        let rules = [("pass", met, "error"), ("fail", missed, "error"), ("warn", missed, "warning")].map(
            |(verdict, operator, severity)| {
                expected.insert(format!("{number} {verdict}"), verdict.into());
                format!("{{name: {number} {verdict}, {rule}, {operator}, severity: {severity}}}")
            },
        );
        match column {
            "" => of_table.extend(rules),
            column => of_columns.push(format!("{{name: {column}, quality: [{}]}}", rules.join(", "))),
        }
    }
    let sandbox = shop();
    let (of_table, of_columns) = (of_table.join(", "), of_columns.join(", "));
    sandbox.write(
        "rules.yml",
        format!(
            "{HEAD}schema:\n- {{name: orders, quality: [{of_table}], properties: [{of_columns}]}}\n- name: customers"
        ),
    );
    let report = check(&sandbox, "orders.csv rules.yml");
    let found = verdicts(&report);
    let wrong = |check: &&serde_json::Value| {
        expected.get(check["name"].as_str().unwrap()).is_some_and(|verdict| *verdict != check["verdict"])
    };
    let wrong: Vec<_> = report["checks"].as_array().unwrap().iter().filter(wrong).collect();
    assert!(wrong.is_empty() && expected.keys().all(|name| found.contains_key(name)), "{wrong:#?}");
}

#[test]
fn what_cannot_be_run_is_an_error_by_name() {
    let sandbox = shop();
    let contract = r#"
schema:
  - name: orders
    properties:
      - name: id
        requird: true
        logicalType: whole
        relationships: [{to: "other.yaml#schema/a/properties/b"}]
        quality:
          - {type: text, description: It was checked by hand.}
          - {type: custom, engine: soda, implementation: anything}
          - {metric: outliers, mustBe: 0}
          - {metric: nullValues}
          - {metric: rowCount, mustBe: 4, mustBeLess: 3}
      - name: code
        logicalTypeOptions: {format: sku, maxProperties: 3}
      - name: placed
        logicalTypeOptions: {defaultTimezone: Asia/Tokyo, minimum: "2024-01-01 00:00:00"}
"#;
    sandbox.write("rules.yml", format!("{HEAD}{contract}"));
    let refusals = [
        ("id.requird", "the closest name is `required`"),
        ("id.type", "no logical type `whole`"),
        ("id.relationship", "another contract"),
        ("id.text", "only in words"),
        ("id.soda", "for soda"),
        ("id.outliers", "metric `outliers`"),
        ("id.nullValues", "nothing to compare with"),
        ("id.rowCount", "no field `mustBeLess`"),
        ("code.format", "format `sku`"),
        ("code.maxProperties", "does not count"),
        ("placed.minimum", "--read timezone=Asia/Tokyo"),
    ];
    assert_refused(&check(&sandbox, "orders.csv rules.yml"), &refusals);
    assert_refused(&check(&sandbox, "orders.csv rules.yml --read timezone=Asia/Tokyo"), &refusals[..10]);
}
