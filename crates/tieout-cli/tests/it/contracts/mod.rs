//! ODCS contracts and dbt tests under `tieout check`.

mod dbt;
mod odcs;

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::Sandbox;

const ORDERS: &str = "\
id,customer,status,amount,code,placed,shipped,note
1,10,open,5.00,AB-1,2024-03-01,2024-03-02,
2,10,closed,7.50,AB-2,2024-03-02,2024-03-03,x
3,11,closed,10.00,CD-3,2024-03-03,2024-03-04,y
4,,open,2.50,CD-4,2024-03-04,2024-03-05,z
";

/// A folder with the orders, their customers, and a copy of the orders.
fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("orders.csv", ORDERS);
    sandbox.write("copy.csv", ORDERS);
    sandbox.write("customers.csv", "id,active\n10,true\n11,true\n12,false\n");
    sandbox
}

fn check(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.run(&format!("tieout check {arguments} --as-of 2024-03-05 --format json")).json()
}

/// The verdict of each check, by its name.
fn verdicts(report: &Value) -> BTreeMap<String, String> {
    let checks = report["checks"].as_array().unwrap_or_else(|| panic!("{report}"));
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    checks.iter().map(|check| (word(&check["name"]), word(&check["verdict"]))).collect()
}

/// The sound data passes every check of `rules.yml`. Each line of `faults` is `OLD => NEW : NAMES`: with that change to
/// the file `data`, the named checks fail. Every check must be among them.
#[track_caller]
fn assert_caught(sandbox: &Sandbox, data: &str, faults: &str) {
    let (sound, arguments) = (String::from_utf8(sandbox.read(data)).unwrap(), format!("{data} rules.yml"));
    let report = check(sandbox, &arguments);
    let not_passed: Vec<_> =
        report["checks"].as_array().into_iter().flatten().filter(|check| check["verdict"] != "pass").collect();
    assert!(not_passed.is_empty(), "{not_passed:#?}");
    let mut untried = verdicts(&report);
    for line in faults.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (change, names) = line.rsplit_once(" : ").unwrap();
        let (old, new) =
            change.split_once(" => ").map(|(old, new)| (old.replace('/', "\n"), new.replace('/', "\n"))).unwrap();
        assert!(sound.contains(&old), "{line}");
        sandbox.write(data, sound.replace(&old, &new));
        let found = verdicts(&check(sandbox, &arguments));
        for name in names.split(", ") {
            assert_eq!(found.get(name).map(String::as_str), Some("fail"), "{name} under {change}");
            untried.remove(name);
        }
    }
    sandbox.write(data, sound);
    assert!(untried.is_empty(), "no fault was planted for {untried:?}");
}

/// Each of these checks is an error that says so much, at a line of the contract, and all others pass.
#[track_caller]
fn assert_refused(report: &Value, refusals: &[(&str, &str)]) {
    let not_passed = report["checks"]
        .as_array()
        .unwrap_or_else(|| panic!("{report}"))
        .iter()
        .filter(|check| check["verdict"] != "pass");
    let not_passed: Vec<_> = not_passed.collect();
    assert_eq!(
        not_passed.iter().map(|check| &check["name"]).collect::<Vec<_>>(),
        refusals.iter().map(|one| one.0).collect::<Vec<_>>()
    );
    for (check, (_, says)) in not_passed.iter().zip(refusals) {
        assert!(check["error"]["message"].as_str().is_some_and(|message| message.contains(says)), "{check}");
        assert!(check["error"]["line"].is_u64() && check["error"]["file"] == "rules.yml", "{check}");
    }
    assert_eq!(report["verdict"], "error");
}

#[test]
fn the_table_is_the_one_named_or_the_only_one_or_that_of_the_data() {
    let sandbox = shop();
    let tests = |column: &str| format!("columns: [{{name: {column}, tests: [not_null]}}]");
    let schema = format!(
        "models:\n- {{name: orders, {}}}\n- {{name: clients, config: {{alias: customers}}, {}}}\n\
         sources:\n- {{name: shop, tables: [{{name: orders, {}}}]}}\n",
        tests("id"),
        tests("active"),
        tests("code")
    );
    sandbox.write("schema.yml", schema);
    sandbox.write("one.yml", format!("seeds:\n- {{name: any, {}}}\n", tests("status")));
    sandbox.run("mkdir clients && cp customers.csv clients/part-1.csv");
    for (arguments, name) in [
        ("customers.csv schema.yml", "active.not_null"),
        ("'clients/*.csv' schema.yml", "active.not_null"),
        ("copy.csv 'schema.yml#orders'", "id.not_null"),
        ("copy.csv 'schema.yml#shop.orders'", "code.not_null"),
        ("copy.csv one.yml", "status.not_null"),
    ] {
        assert_eq!(verdicts(&check(&sandbox, arguments)), [(name.to_owned(), "pass".to_owned())].into(), "{arguments}");
    }
    sandbox.write("bare.yml", "models: [{name: a, columns: [{name: id}]}]");
    sandbox.write("own.yml", "columns: {id: {required: true}}");
    sandbox.write("broken.yml", "version: 2\nmodels:\n  - name: a\n    tests: [unique\n");
    sandbox.write("twice.yml", "models:\n  - name: a\n    tests: [a]\n    tests: [b]\n");
    for (arguments, says) in [
        ("orders.csv schema.yml", "which it is: orders, shop.orders"),
        ("copy.csv schema.yml", "which it is: orders, clients, shop.orders"),
        ("copy.csv 'schema.yml#order'", "no table `order`"),
        ("copy.csv 'own.yml#orders'", "one table"),
        ("copy.csv bare.yml", "asks nothing of the table `a`"),
        ("copy.csv broken.yml", "the YAML does not read"),
        ("copy.csv twice.yml", "`tests` stands twice"),
    ] {
        let report = check(&sandbox, arguments);
        assert!(report["error"]["message"].as_str().is_some_and(|message| message.contains(says)), "{report}");
    }
}

#[test]
fn other_tables_are_given_or_stand_beside_the_data() {
    let sandbox = shop();
    let schema = |to: &str| {
        format!(
            "seeds: [{{name: people}}]\nmodels:\n- name: orders\n  columns:\n  - name: customer\n    tests:\n    - relationships:\n        to: {to}\n        field: id\n"
        )
    };
    sandbox.run("mkdir dbt out && tr , ';' < orders.csv > out/orders.csv && printf 'id\\n10\\n' > dbt/people.csv");
    sandbox.run("tieout sql \"select * from 'customers.csv'\" --out out/clients.parquet");
    for (to, options, verdict) in [
        ("ref('clients')", "", "pass"),
        ("\"{{ source('shop', 'clients') }}\"", "", "pass"),
        ("ref('customers')", "", "error"),
        ("ref('customers')", "--table customers=customers.csv", "pass"),
        ("ref('clients')", "--table clients=dbt/people.csv", "fail"),
        ("ref('people')", "", "fail"),
        ("ref('orders')", "", "fail"),
        ("source('shop', 'orders')", "", "error"),
        ("ref('../customers')", "", "error"),
    ] {
        sandbox.write("dbt/schema.yml", schema(to));
        let report = check(&sandbox, &format!("out/orders.csv dbt/schema.yml {options}"));
        assert_eq!(verdicts(&report)["customer.relationships"], verdict, "{to} {options}: {report}");
    }
}
