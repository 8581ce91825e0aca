//! `tieout.yml`.

use serde_json::json;

use super::shop::{self, table};
use super::{assert_refused, sqlite};
use crate::support::Sandbox;

fn shops(config: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sqlite(&sandbox, "old.db", &shop::statements(false));
    sqlite(&sandbox, "new.db", &shop::statements(true));
    sandbox.write("tieout.yml", config);
    sandbox
}

#[test]
fn a_connection_stands_for_its_address_in_every_command() {
    let sandbox = shops("connections:\n  legacy: ${WHICH}.db\n  unused: ${NOT_SET}\n");
    let exit = |script: &str| sandbox.run(&format!("export WHICH=old; {script}")).exit;
    assert_eq!(exit("tieout diff legacy old.db"), Some(0));
    assert_eq!(exit("tieout diff legacy#orders new.db#orders"), Some(1));
    assert_eq!(exit("tieout sql 'select * from t' --table 't=legacy#sql:select 1 as one'"), Some(0));
    assert_eq!(exit("mkdir inner; cd inner; tieout dedupe legacy#orders --out o.csv --config ../tieout.yml"), Some(0));
    assert_refused(&sandbox.run("tieout diff legacy old.db"), "`WHICH` is not set");

    sandbox.write("legacy", "id\n1\n");
    assert_refused(&sandbox.run("WHICH=old tieout diff legacy legacy"), "both a connection and a path");
    assert_eq!(exit("tieout diff ./legacy ./legacy"), Some(0));
}

const OPTIONS: &str = "\
tables:
  Customers:
    ignore: company
    mask: [email]
  orders:
    abs-tol: {total: 0.030}
    type: {placed: timestamp}
    time-tol: [placed=5h]
  products: &lenient
    allow: 100%
  items:
    <<: *lenient
    no-key: true
  visits:
    key: [region, id]
    where-source: region <> '${LOST}'
  regions:
    source: sql:select upper(name) as \"1.10\" from regions
    target: areas
    map: {1.10: 007}
    ignore-case: true
";

#[test]
fn each_table_has_its_own_options_however_the_file_was_saved() {
    let sandbox = shops("");
    sqlite(&sandbox, "new.db", r#"alter table regions rename to areas; alter table areas rename name to "007""#);
    let utf16 = [0xfeff].into_iter().chain(OPTIONS.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for saved in [OPTIONS.into(), format!("\u{feff}# Zoë's\r\n{}", OPTIONS.replace('\n', "\r\n")).into_bytes(), utf16]
    {
        sandbox.write("tieout.yml", saved);
        let report = sandbox.run("LOST=island tieout diff old.db new.db --format json").json();
        assert_eq!(report["verdict"], "pass", "{report}");
        assert_eq!(table(&report, "customers")["columns_masked"], json!(["email"]));
        assert_eq!(
            (&table(&report, "visits")["key"], &table(&report, "items")["key"]),
            (&json!(["region", "id"]), &json!([]))
        );
        assert_eq!(
            (&table(&report, "regions")["rows"]["matched"], report["tables"].as_array().unwrap().len()),
            (&json!(2), 7)
        );
    }
}

#[test]
fn a_mistake_quotes_its_line() {
    let sandbox = shops("");
    for (config, line, quote, words) in [
        ("tabels:\n  orders: {}\n", 1, "tabels:", "the closest name is `tables`"),
        ("tables:\n  orders:\n    ingore: total\n", 3, "ingore: ...", "the closest name is `ignore`"),
        ("tables:\n  order:\n    mask: total\n", 2, "order:", "the closest name is `orders`"),
        ("tables:\n  orders:\n    trim: yes\n", 3, "trim: yes", "neither true nor false"),
        ("tables:\n  orders:\n    mask:\n", 3, "mask:", "one name or more"),
        ("tables:\n  orders:\n    key: id\n    no-key: true\n", 4, "no-key: true", "cannot both"),
        ("tables:\n  orders:\n    read: {delimeter: x}\n", 3, "read: {delimeter: x}", "`delimiter`"),
        ("tables:\n  orders: {}\n  orders: {}\n", 3, "orders: ...", "does not read"),
        ("tables:\n  orders: {}\n  ORDERS: {}\n", 3, "ORDERS: {}", "options twice"),
    ] {
        sandbox.write("tieout.yml", config);
        let run = sandbox.run("tieout diff old.db new.db --format json");
        assert_refused(&run, words);
        let error = &run.json()["error"];
        assert_eq!(
            [&error["file"], &error["line"], &error["quote"]],
            [&json!("tieout.yml"), &json!(line), &json!(quote)]
        );
    }
}

#[test]
fn no_error_shows_a_password() {
    let (sandbox, silent) = (shops(""), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    for connection in [
        "w: postgres://ann:hunter2@${NOT_SET}/shop",
        "w: postgres:/ann:hunter2@HOST/shop",
        "w: \"postgres://ann:hunter2@HOST/shop",
        "w:postgres://ann:hunter2@HOST/shop",
        "w: {password: hunter2}",
        "w:\n    password: hunter2\n   host: x",
        "w: x\npassword: hunter2",
        "w: ${NOT_SET} # or hunter2",
        "w: odbc:DSN=${NOT_SET};PWD=hunter2",
        "w: mongodb://ann:${SECRET}@HOST/shop?serverSelectionTimeoutMS=1",
        "w: kafka://HOST?sasl.password=${SECRET}&no.such=1",
        "w: adbc:./no_such.so?password=${SECRET}",
    ] {
        let connection = connection.replace("HOST", &silent.local_addr().unwrap().to_string());
        sandbox.write("tieout.yml", format!("connections:\n  {connection}\n"));
        let run = sandbox.run("SECRET='a@b/c&d#hunter2' tieout diff w#orders old.db#orders --format json");
        assert!(run.exit == Some(2) && !format!("{run:?}").contains("hunter2"), "{connection}: {run:?}");
    }
}
