//! Several tables, and rows that refer to each other.

use super::checker::{Rows, check, model};
use super::{lines, refusal, sample};
use crate::support::{Random, Sandbox, for_seeds};

/// Each reference: the table and columns that refer, and those that are referred to.
const REFERENCES: [(&str, &[&str], &str, &[&str]); 4] = [
    ("staff", &["boss"], "staff", &["id"]),
    ("staff", &["area", "shop"], "shops", &["area", "id"]),
    ("shops", &["manager"], "staff", &["id"]),
    ("sales", &["seller"], "staff", &["id"]),
];
const TABLES: [&str; 3] = ["staff", "shops", "sales"];

fn write_tables(sandbox: &Sandbox, random: &mut Random) {
    let line = |row: usize| {
        let boss = if row < 5 { String::new() } else { random.below(row).to_string() };
        format!("{row},{boss},a{},{},g{}", random.below(3), random.below(40), random.below(3))
    };
    sandbox.write("staff.csv", lines("id,boss,area,shop,grade", 600, line));
    sandbox.write(
        "shops.csv",
        lines("area,id,manager", 120, |row| format!("a{},{},{}", row % 3, row / 3, random.below(600))),
    );
    sandbox.write(
        "sales.csv",
        lines("id,seller,kind", 900, |row| format!("{row},{},k{}", random.below(600), random.below(4))),
    );
}

#[test]
fn composite_cyclic_and_own_references_stay_whole_and_no_row_is_spare() {
    for_seeds(3, |random, sandbox| {
        write_tables(sandbox, random);
        for table in TABLES {
            let own = REFERENCES.iter().filter(|own| own.0 == table);
            let own = own.map(|own| {
                format!("  - {{columns: {:?}, references: {{data: ../{}.csv, columns: {:?}}}}}\n", own.1, own.2, own.3)
            });
            sandbox.write(&format!("rules/{table}.yml"), format!("checks:\n{}", own.collect::<String>()));
        }
        sample(sandbox, "*.csv --rules rules --out out --threads 3");
        sample(sandbox, "*.csv --rules rules --out again --threads 1 --memory-limit 2MB");
        let written = |table: &str| Rows::read(sandbox, &format!("out/{table}.csv"));
        for table in TABLES {
            let (rules, rows) = (model(sandbox, &format!("out/_model/{table}.yml")), written(table));
            let (_, mut spare) = check(&rules, &Rows::read(sandbox, &format!("{table}.csv")), &rows, 2);
            for (from, columns, _, theirs) in REFERENCES.into_iter().filter(|own| own.2 == table) {
                let (wanted, keys) = (written(from).cells(columns), rows.cells(theirs));
                assert!(wanted.iter().all(|key| key.is_empty() || keys.contains(key)));
                spare.retain(|&row| !wanted.contains(&keys[row]));
            }
            assert_eq!((table, spare), (table, Vec::new()));
            assert_eq!(rows.rows, Rows::read(sandbox, &format!("again/{table}.csv")).rows);
            assert_eq!(sandbox.run(&format!("tieout check out/{table}.csv out/_model/{table}.yml")).exit, Some(0));
        }
        let updated = sample(sandbox, "*.csv --out out --update");
        assert_eq!(updated["references"].as_array().unwrap().len(), 4);
        assert!(
            updated["sampled"]
                .as_array()
                .unwrap()
                .iter()
                .all(|table| table["reasons"]["earlier"] == table["rows_written"])
        );
    });
}

#[test]
fn a_long_chain_is_followed_to_its_end() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "t.csv",
        lines("id,previous", 3_000, |row| {
            format!("{row},{}", row.checked_sub(3).map_or(String::new(), |row| row.to_string()))
        }),
    );
    sandbox.write("t.yml", "columns:\n  previous: {references: {data: data, column: id}}\n");
    sample(&sandbox, "t.csv --rules t.yml --out out");
    let rows = Rows::read(&sandbox, "out/t.csv");
    assert!((2..3_000).step_by(3).all(|id| rows.has("id", &id.to_string())) && rows.rows.len() < 1_010);
}

#[test]
fn a_database_gives_its_tables_and_its_keys() {
    let sandbox = Sandbox::new();
    let script = "create table people (id integer primary key, name text);
        create table \"order lines\" (id integer, buyer references People, kind text);
        create table left_out (a);
        with recursive n(i) as (select 1 union all select i + 1 from n where i < 500)
          insert into people select i, 'p' || i from n;
        pragma foreign_keys = off;
        insert into \"order lines\" select id, 501 - id, 'k' || (id % 7) from people union all select 900, 777, 'lost';";
    rusqlite::Connection::open(sandbox.path("shop.db")).unwrap().execute_batch(script).unwrap();
    for tables in ["shop.db --tables '!left_out'", "'shop.db#people' 'shop.db#order lines'"] {
        let report = sample(&sandbox, &format!("{tables} --out out"));
        assert_eq!(sandbox.list("out"), ["_model", "order lines.parquet", "people.parquet"]);
        let (people, orders) =
            (Rows::read(&sandbox, "out/people.parquet"), Rows::read(&sandbox, "out/order lines.parquet"));
        let orphans: Vec<_> = orders.cells(&["buyer"]).into_iter().filter(|buyer| !people.has("id", buyer)).collect();
        assert_eq!((orphans, &report["references"][0]["orphans"]), (vec!["777".to_owned()], &1.into()));
    }
}

#[test]
fn a_dbt_file_speaks_for_several_tables_and_other_rules_for_one() {
    let sandbox = Sandbox::new();
    write_tables(&sandbox, &mut Random::new(1));
    let dbt = "models:\n  - name: sales\n    columns:\n      - name: seller\n        tests:\n          - relationships: {to: \"ref('staff')\", field: id}\n";
    sandbox.write("schema.yml", dbt);
    assert_eq!(sample(&sandbox, "*.csv --rules schema.yml --out out")["references"][0]["to_table"], "staff");
    sandbox.write("mine.yml", "columns:\n  seller: {references: {data: staff, column: id}}\n");
    assert!(refusal(&sandbox, "*.csv --rules mine.yml --out out").contains("--rules TABLE=FILE"));
    assert_eq!(sample(&sandbox, "*.csv --rules sales=mine.yml --out out")["references"][0]["to_table"], "staff");
    assert!(refusal(&sandbox, "*.csv --rules sales=mine.yml --out out --mask seller").contains("--pseudonymize"));
}
