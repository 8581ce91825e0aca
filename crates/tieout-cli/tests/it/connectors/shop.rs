//! A small database, and a copy of it with six faults.

use serde_json::{Value, json};

use crate::support::{Random, Run};

/// Statements that SQLite and PostgreSQL both take. The copy has no key where it holds a batch twice.
pub fn statements(has_faults: bool) -> String {
    let mut random = Random::new(7);
    let mut sql = String::new();
    let mut table = |name: &str, columns: &str, rows: Vec<String>| {
        sql += &format!("create table {name} ({columns});\n");
        sql.extend((!rows.is_empty()).then(|| format!("insert into {name} values ({});\n", rows.join("), ("))));
    };
    let customer = |id| {
        let company = if id % 3 > 0 {
            format!("'Firm {id}'")
        } else if has_faults {
            "''".into()
        } else {
            "null".into()
        };
        format!("{id}, 'c{id}@example.com', {company}")
    };
    table("customers", "id integer primary key, email text, company text", (0..60).map(customer).collect());
    let product = |id| {
        let title = format!("Product {id} {}", "very-".repeat(random.below(9)) + "good");
        format!("{id}, '{}'", if has_faults { &title[..title.len().min(30)] } else { &title })
    };
    table("products", "id integer primary key, title text", (0..200).map(product).collect());
    let order = |id| {
        let (day, hour, cents) = (random.within(10..29), random.within(15..24), random.within(10..9999) * 10 + 3);
        let (hour, cents) = if has_faults { (hour - 5, cents - 3) } else { (hour, cents) };
        format!("{id}, '2024-03-{day} {hour}:30:00', {}.{:02}", cents / 100, cents % 100)
    };
    table("orders", "id integer primary key, placed timestamp, total numeric(10, 2)", (0..300).map(order).collect());
    let items = (0..900)
        .chain(if has_faults { 400..450 } else { 0..0 })
        .map(|id| format!("{}, {}, {}", id / 3, id % 3, id % 7));
    let key = if has_faults { "" } else { ", primary key (order_id, line)" };
    table("items", &format!("order_id integer, line integer, quantity integer{key}"), items.collect());
    let visits = (0..500).map(|id| (id, random.pick(&["north", "south", "east", "west", "island"])));
    let visits = visits.filter(|(_, region)| !has_faults || *region != "island");
    table("visits", "id integer primary key, region text", visits.map(|(id, own)| format!("{id}, '{own}'")).collect());
    table("regions", "name text primary key", vec!["'north'".into(), "'south'".into()]);
    table("returns", "id integer primary key", Vec::new());
    sql
}

/// The report of the table `name`.
pub fn table<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["tables"]
        .as_array()
        .unwrap()
        .iter()
        .find(|table| table["name"] == name)
        .unwrap_or_else(|| panic!("{report}"))
}

/// Asserts that a run, in JSON and as text, names the six faults and nothing else.
pub fn assert_six_faults(report: &Value, text: &Run) {
    assert_eq!((&report["kind"], &report["verdict"], text.exit), (&json!("tables"), &json!("fail"), Some(1)));
    let mut named = Vec::new();
    for table in report["tables"].as_array().unwrap() {
        let (name, all) = (table["name"].as_str().unwrap(), |of: &Value| of.as_array().unwrap().clone());
        assert_eq!((&table["kind"], &table["key_origin"]), (&json!("diff"), &json!("declared")));
        for column in all(&table["columns"]) {
            named
                .extend(all(&column["causes"]).iter().map(|own| format!("{name} {} {}", column["name"], own["cause"])));
        }
        named.extend(all(&table["patterns"]).iter().map(|own| format!("{name} {} {}", own["rows"], own["pattern"])));
        let lost = all(&table["segments"]).into_iter().filter(|own| own["breaks"] == "only_in_source");
        named.extend(lost.map(|own| format!("{name} {}", own["where"])));
    }
    let expected = [
        r#"customers "company" "was_null""#,
        r#"items 50 "loaded_twice""#,
        r#"orders "placed" "time_shifted""#,
        r#"orders "total" "rounded""#,
        r#"products "title" "truncated""#,
        r#"visits "region = 'island'""#,
    ];
    assert_eq!(named, expected);
    let words = text.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    for said in ["5 of 7 tables", "-5 hours", "cut to 30", "rounded", "loaded twice", "'island'", "NULL -> \"\""] {
        assert!(words.contains(said), "`{said}` is not in\n{}", text.stdout);
    }
}
