//! The diff of every table.

use serde_json::{Value, json};

use super::shop::{self, table};
use super::{assert_refused, rows_of, sqlite};
use crate::support::Sandbox;

fn shops() -> Sandbox {
    let sandbox = Sandbox::new();
    sqlite(&sandbox, "old.db", &shop::statements(false));
    sqlite(&sandbox, "new.db", &shop::statements(true));
    sandbox
}

/// `name verdict` for each table.
fn verdicts(report: &Value) -> Vec<String> {
    let verdict = |table: &Value| format!("{} {}", table["name"].as_str().unwrap(), table["verdict"].as_str().unwrap());
    report["tables"].as_array().unwrap_or_else(|| panic!("{report}")).iter().map(verdict).collect()
}

#[test]
fn one_command_names_six_faults_as_the_manual_shows() {
    let sandbox = shops();
    let text = sandbox.run("tieout diff old.db new.db --report r.json");
    shop::assert_six_faults(&serde_json::from_slice(&sandbox.read("r.json")).unwrap(), &text);
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/tables.md")).unwrap();
    assert!(manual.contains(&text.stdout), "it should show:\n{}", text.stdout);
    let report: tieout::Report = serde_json::from_slice(&sandbox.read("r.json")).unwrap();
    assert_eq!(tieout::render::text(&report, Default::default()), text.stdout);
}

#[test]
fn a_database_ties_out_with_its_own_export() {
    let sandbox = shops();
    let files = ["Customers.csv", "products.parquet", "orders.tsv", "items/part-0.csv", "visits.parquet/0.parquet"];
    for file in files.into_iter().chain(["main.regions.csv", "returns.csv"]) {
        let name = file.trim_start_matches("main.").split(['.', '/']).next().unwrap();
        let run = sandbox.run(&format!("tieout sql 'select * from t' --table t=old.db#{name} --out out/{file}"));
        assert_eq!(run.exit, Some(0), "{run:?}");
    }
    let run = sandbox.run("touch out/_SUCCESS; gzip out/orders.tsv; tieout diff old.db out");
    assert!(run.exit == Some(0) && run.stdout.contains("match in all 7 tables"), "{run:?}");
    assert!(run.stdout.contains("empty on both sides: returns"), "{run:?}");
    assert_eq!(sandbox.run("tieout diff out out --tables '*'").exit, Some(0));
    sandbox.run("tieout sql 'select * from t' --table t=old.db#regions --out book.xlsx");
    sandbox.write("sheets.yml", "tables:\n  regions: {target: Sheet1}\n");
    assert_eq!(sandbox.run("tieout diff old.db book.xlsx --tables regions --config sheets.yml").exit, Some(0));
    assert_eq!(sandbox.run("tieout diff out new.db").exit, Some(1));
    assert_refused(&sandbox.run("tieout diff old.db out --breaks out/breaks"), "into the input");
    assert_refused(&sandbox.run("tieout diff old.db old.db#orders --tables orders"), "is one table");
}

#[test]
fn lone_tables_fail_and_an_error_spoils_no_other_table() {
    let sandbox = Sandbox::new();
    sandbox.run("mkdir a b");
    let sound = "id,v\n1,x\n";
    let files = ["a/same", "b/same", "a/changed", "a/ragged", "a/lost", "b/<extra>", "a/twice", "b/twice"];
    files.iter().for_each(|name| _ = sandbox.write(&format!("{name}.csv"), sound));
    sandbox.write("b/changed.csv", "id,v\n1,y\n");
    sandbox.write("b/ragged.csv", "id,v\n1,x\n2,x\n3,x,x\n");
    sandbox.write("b/twice.tsv", "id\tv\n1\tx\n");

    let reports = ["json", "xml", "md", "html", "xlsx"].map(|ending| format!("--report r.{ending}")).join(" ");
    let run = sandbox.run(&format!("tieout diff a b --tables '*' {reports}"));
    let report: Value = serde_json::from_slice(&sandbox.read("r.json")).unwrap();
    let expected = ["<extra> fail", "changed fail", "lost fail", "ragged error", "same pass", "twice error"];
    assert_eq!((run.exit, verdicts(&report)), (Some(2), expected.map(String::from).to_vec()));
    assert_eq!(
        [&report["tables_only_in_source"], &report["tables_only_in_target"]],
        [&json!(["lost"]), &json!(["<extra>"])]
    );
    assert_eq!(table(&report, "ragged")["error"]["line"], 4);
    let [junit, markdown, html] =
        ["xml", "md", "html"].map(|own| String::from_utf8(sandbox.read(&format!("r.{own}"))).unwrap());
    assert!(
        junit.contains(r#"tests="6""#) && junit.contains(r#"errors="2""#) && junit.contains(r#"failures="3""#),
        "{junit}"
    );
    for document in [&run.stdout, &markdown, &html] {
        assert!(
            ["3 of 6 tables", "ragged.csv", "twice.tsv", "lost", "changed"].iter().all(|said| document.contains(said)),
            "{document}"
        );
    }
    assert!(!html.contains("<extra>") && sandbox.read("r.xlsx").starts_with(b"PK"));
    assert_eq!(sandbox.run("tieout diff a b --tables same,lost").exit, Some(1));
}

#[test]
fn tables_are_chosen_by_name_or_pattern() {
    let sandbox = shops();
    let chosen = |list: &str| sandbox.run(&format!("tieout diff old.db new.db --tables '{list}' --format json")).json();
    assert_eq!(verdicts(&chosen("RE*,orders")), ["orders fail", "regions pass", "returns pass"]);
    assert_eq!(verdicts(&chosen("re*,!returns")), ["regions pass"]);
    assert_eq!(chosen("!re*")["tables_left_out"], json!(["regions", "returns"]));
    assert_refused(&sandbox.run("tieout diff old.db new.db --tables regions,order"), "the closest name is `orders`");
    assert_refused(&sandbox.run("tieout diff old.db new.db --tables '!*'"), "no table to compare");
}

#[test]
fn names_pair_across_case_and_schema_only_where_that_is_certain() {
    let sandbox = Sandbox::new();
    sandbox.run("mkdir a b");
    for name in ["a/Orders", "a/sales.items", "a/x.visits", "a/y.visits", "a/x.stock"] {
        sandbox.write(&format!("{name}.csv"), "ID,Name\n1,x\n");
    }
    for name in ["b/orders", "b/items", "b/visits", "b/y.stock"] {
        sandbox.write(&format!("{name}.csv"), "id,name\n1,x\n");
    }
    let run = sandbox.run("tieout diff a b --tables '*' --report r.json");
    let report: Value = serde_json::from_slice(&sandbox.read("r.json")).unwrap();
    assert_eq!(report["tables_only_in_source"], json!(["x.stock", "x.visits", "y.visits"]));
    assert_eq!(report["tables_only_in_target"], json!(["visits", "y.stock"]));
    assert!(
        run.stdout.contains("differ in case in: Orders, sales.items") && !run.stdout.contains("ID -> id"),
        "{run:?}"
    );
}

#[test]
fn a_run_that_saw_no_row_is_no_pass() {
    let sandbox = shops();
    assert_eq!(sandbox.run("tieout diff old.db new.db --tables returns").exit, Some(1));
    assert_eq!(sandbox.run("tieout diff old.db new.db --tables returns --allow-empty").exit, Some(0));
    assert_refused(&sandbox.run("mkdir a b; tieout diff a b --tables '*' --allow-empty"), "neither side has a table");
}

#[test]
fn an_option_applies_to_the_tables_that_have_its_column() {
    let sandbox = shops();
    let options = "--ignore company,products.title --abs-tol total=0.03 --type placed=timestamp --time-tol placed=5h --tables '!items,!visits'";
    let run = sandbox.run(&format!("tieout diff old.db new.db {options}"));
    assert!(run.exit == Some(0) && run.stdout.contains("customers: ignored: company"), "{run:?}");
    assert_refused(&sandbox.run("tieout diff old.db old.db --ignore compny"), "the closest name is `company`");
    assert_refused(&sandbox.run("tieout diff old.db old.db --ignore orders.title"), "no table");
}

#[test]
fn breaks_go_to_a_folder_for_each_table_and_keep_the_mask() {
    let sandbox = shops();
    sqlite(&sandbox, "old.db", r#"create table "../up" (id); insert into "../up" values (1)"#);
    sqlite(&sandbox, "new.db", r#"create table "../up" (id); insert into "../up" values (2)"#);
    assert_refused(&sandbox.run("tieout diff old.db new.db --breaks b --mask titel"), "the closest name is `title`");
    assert_eq!(sandbox.list("b"), [""; 0]);

    assert_eq!(sandbox.run("tieout diff old.db new.db --breaks b").exit, Some(1));
    assert_eq!(
        (sandbox.list("b").len(), &*sandbox.list("b")[0], sandbox.list("b/products").len()),
        (8, "%2E.%2Fup", 5)
    );
    assert_eq!(rows_of(&sandbox, "b/items/only_in_target.parquet")[0], json!(["133", "1", "1"]));
    let run = sandbox.run("tieout diff old.db new.db --breaks b --mask title --format json --report r.html");
    let written = [
        run.stdout.clone(),
        String::from_utf8(sandbox.read("r.html")).unwrap(),
        rows_of(&sandbox, "b/products/changed.parquet").to_string(),
    ];
    assert!(written.iter().all(|text| text.contains("[masked]") && !text.contains("very-")));
    assert_eq!((sandbox.list("b/products").len(), sandbox.list("b/orders").len()), (4, 5));
    assert_eq!(table(&run.json(), "orders")["breaks"], "b/orders");
}
