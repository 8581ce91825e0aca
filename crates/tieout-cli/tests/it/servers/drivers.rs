//! ADBC and ODBC, through drivers for PostgreSQL and SQLite. ODBC needs the feature `odbc`.

use std::process::Command;

use serde_json::json;

use crate::connectors::{assert_refused, quoted, rows_of, shop, sqlite, unique};
use crate::hunt::{Column, Hunt, NESTED, Spot, Table};
use crate::support::Sandbox;

fn variable(name: &str) -> String {
    std::env::var(name).expect("scripts/servers sets this")
}

/// A new database in PostgreSQL.
struct Postgres(String);

impl Postgres {
    fn new(sql: &str) -> Self {
        let new = Self(unique("db"));
        Self("tieout".to_owned()).run(&format!("create database {}", new.0));
        new.run(sql);
        new
    }

    fn url(&self) -> String {
        format!("{}/{}", variable("TIEOUT_DRIVERS_POSTGRES").rsplit_once('/').unwrap().0, self.0)
    }

    fn run(&self, sql: &str) {
        let mut psql = Command::new(variable("TIEOUT_DRIVERS_POSTGRES_BIN") + "/psql");
        let output = psql.args(["-X", &self.url(), "-c", sql]).env("PGCLIENTENCODING", "UTF8").output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    fn adbc(&self) -> String {
        format!("adbc:{}?uri={}", variable("TIEOUT_ADBC_POSTGRES"), self.url())
    }

    fn odbc(&self) -> String {
        format!("odbc:tieout;Database={};PWD=tieout-test-secret", self.0)
    }
}

/// Each test runs through both kinds of driver.
macro_rules! through_both {
    ($($test:ident),*) => {
        through_both!(@ adbc: $($test),*);
        through_both!(@ odbc: $($test),*);
    };
    (@ $kind:ident: $($test:ident),*) => {
        mod $kind {
            $(
                #[test]
                #[ignore = "needs scripts/servers drivers"]
                fn $test() {
                    super::$test(super::Postgres::$kind);
                }
            )*
        }
    };
}

through_both!(
    one_altered_dropped_or_doubled_row_is_found,
    no_value_is_lost,
    six_faults_are_named,
    only_the_columns_in_use_are_fetched,
    a_policy_that_hides_rows_of_a_table_is_an_error,
    any_name_reads_in_any_schema,
    nothing_is_written_and_mistakes_are_named
);

type Address = fn(&Postgres) -> String;

fn one_altered_dropped_or_doubled_row_is_found(address: Address) {
    let postgres = Postgres::new("select 1");
    let put = |table: &Table, spot: &mut Spot| {
        postgres.run(&table.sql(&spot.name, Column::sql_type));
        format!("{}#{}", address(&postgres), spot.name).into()
    };
    Hunt { is_table: true, lacks: &NESTED, ..Hunt::of(&put) }.run(1);
}

/// Each type, with two values that are next to each other, as they are written in SQL and in a file.
const NEIGHBOURS: [(&str, &str, &str); 17] = [
    ("smallint", "-32768", "-32767"),
    ("bigint", "9223372036854775807", "9223372036854775806"),
    ("numeric(38, 10)", "9999999999999999999999999999.9999999999", "9999999999999999999999999999.9999999998"),
    ("numeric", "0.10000000000000000000000000000000000000000000000001", "0.1"),
    ("numeric(5, 2)", "NaN", "0"),
    ("real", "1.0000001", "1"),
    ("double precision", "0.30000000000000004", "0.3"),
    ("double precision", "Infinity", "1.7976931348623157e308"),
    ("boolean", "true", "false"),
    ("char(5)", "a", "a b"),
    ("text", "Zoë 🦀 ", "Zoë 🦀"),
    ("bytea", "ab", "abc"),
    ("date", "0001-01-01", "0001-01-02"),
    ("time", "23:59:59.999999", "23:59:59.999998"),
    ("timestamp", "9999-12-31 23:59:59.999999", "9999-12-31 23:59:59.999998"),
    ("timestamptz", "2024-04-06 13:30:00.000001+00:00", "2024-04-06 14:30:00.000001+00:00"),
    ("uuid", "123e4567-e89b-12d3-a456-426614174000", "123e4567-e89b-12d3-a456-426614174001"),
];

fn no_value_is_lost(address: Address) {
    let long = ["x".repeat(30_000), "x".repeat(29_999) + "y"];
    let all: Vec<_> = NEIGHBOURS.into_iter().chain([("text", &*long[0], &*long[1])]).collect();
    let list = |item: &dyn Fn(usize) -> String| (0..all.len()).map(item).collect::<Vec<_>>().join(",");
    let postgres =
        Postgres::new(&format!("create table t (id int primary key, {})", list(&|at| format!("c{at} {}", all[at].0))));
    postgres.run(&format!(
        "insert into t values (1, {}), (2, {})",
        list(&|at| format!("'{}'", all[at].1)),
        list(&|at| format!("'{}'", all[at].2))
    ));
    postgres.run("insert into t values (3)");
    let sandbox = Sandbox::new();
    for (ids, changed) in [([1, 2], 0), ([2, 1], 2)] {
        let rows = [list(&|at| format!("c{at}")), list(&|at| all[at].1.into()), list(&|at| all[at].2.into())];
        let nulls = ",".repeat(all.len());
        sandbox.write("t.csv", format!("id,{}\n{},{}\n{},{}\n3{nulls}\n", rows[0], ids[0], rows[1], ids[1], rows[2]));
        let report = sandbox.run(&format!("tieout diff '{}#t' t.csv --format json", address(&postgres))).json();
        let columns = report["columns"].as_array().unwrap_or_else(|| panic!("{report}"));
        assert_eq!((columns.len(), &report["key_origin"]), (all.len() + 1, &json!("declared")));
        for (column, (declared, ..)) in columns[1..].iter().zip(&all) {
            assert_eq!(column["changed"], changed, "{declared}: {column}");
        }
    }
}

fn six_faults_are_named(address: Address) {
    let (postgres, sandbox) = (Postgres::new(&shop::statements(true)), Sandbox::new());
    sqlite(&sandbox, "old.db", &shop::statements(false));
    let text = sandbox.run(&format!("tieout diff old.db '{}' --report r.json", address(&postgres)));
    let report = String::from_utf8(sandbox.read("r.json")).unwrap();
    shop::assert_six_faults(&serde_json::from_str(&report).unwrap(), &text);
    assert!(!report.contains("test-secret"), "{report}");
}

fn only_the_columns_in_use_are_fetched(address: Address) {
    let postgres = Postgres::new("create view v as select 1 / (i - 1) as bad, i as id from generate_series(1, 2) i");
    let (location, sandbox) = (format!("'{}#v'", address(&postgres)), Sandbox::new());
    sandbox.write("v.csv", "id\n1\n2\n");
    assert_eq!(sandbox.run(&format!("tieout diff {location} v.csv --ignore bad")).exit, Some(0));
    let counted = sandbox.run(&format!("tieout sql 'select count(*) from t' --table t={location} --format json"));
    assert_eq!(counted.json()["rows"], json!([["2"]]));
    assert_refused(&sandbox.run(&format!("tieout diff {location} {location}")), "division by zero");
}

fn a_policy_that_hides_rows_of_a_table_is_an_error(address: Address) {
    let role = unique("reader");
    let postgres = Postgres::new(&format!(
        "create table t as select generate_series(1, 2) as id; alter table t enable row level security;
         create policy one on t using (id = 1); create role {role}; grant select on t to {role}"
    ));
    postgres.run(&format!("alter database {} set role = {role}", postgres.0));
    let (address, sandbox) = (address(&postgres), Sandbox::new());
    assert_refused(&sandbox.run(&format!("tieout diff '{address}#t' '{address}#t'")), "row-level security");
    assert_eq!(rows_of(&sandbox, &format!("{address}#sql:select * from t")), json!([["1"]]));
}

fn any_name_reads_in_any_schema(address: Address) {
    let postgres = Postgres::new(
        r#"create schema "Sales"; create table "Sales"."a ""b""; é" as select 1 as "x y";
        create table "a ""b""; é" as select 2 as "x y"; create view seen as select 3 as z;
        create schema copy; create table copy."a ""b""; é" as select 1 as "x y""#,
    );
    let (address, sandbox) = (address(&postgres), Sandbox::new());
    assert_eq!(rows_of(&sandbox, &format!(r#"{address}#sales."A ""b""; é""#)), json!([["1"]]));
    assert_eq!(rows_of(&sandbox, &format!(r#"{address}#"a ""b""; é""#)), json!([["2"]]));
    assert_eq!(rows_of(&sandbox, &format!("{address}#SEEN")), json!([["3"]]));
    assert_eq!(rows_of(&sandbox, &format!("{address}#sql:-- why\nselect z + 1 as y from seen;")), json!([["4"]]));
    let run = sandbox.run(&format!("tieout diff '{address}#sales.*' '{address}#copy.*' --format json"));
    assert_eq!((run.exit, run.json()["tables"].as_array().map(Vec::len)), (Some(0), Some(1)), "{run:?}");
}

fn nothing_is_written_and_mistakes_are_named(address: Address) {
    let postgres = Postgres::new("create table orders as select 1 as id; create sequence s");
    let (address, sandbox) = (address(&postgres), Sandbox::new());
    let cut = "select i, case when i = 50000 then pg_terminate_backend(pg_backend_pid()) end from generate_series(1, 9999999) i";
    for (location, words) in [
        (format!("{address}#sql:delete from orders returning id"), "only reads"),
        (format!("{address}#sql:select 1; commit; drop table orders"), "only reads"),
        (format!("{address}#sql:with gone as (delete from orders returning id) select * from gone"), "read-only"),
        (format!("{address}#sql:select nextval('s')"), "read-only"),
        (format!("{address}#sql:{cut}"), "terminating connection"),
        (format!("{address}#order"), "the closest name is"),
        (format!("{}#orders", address.replace("-secret", "-secret-not")), "password authentication failed"),
    ] {
        let run = sandbox.run(&format!("tieout dedupe {} --out o.csv", quoted(&location)));
        assert_refused(&run, words);
        assert!(!run.stderr.contains("test-secret"), "{run:?}");
    }
    assert_eq!(rows_of(&sandbox, &format!("{address}#orders")), json!([["1"]]));

    let user = unique("user");
    postgres.run(&format!("create user {user} superuser password 'a@b/c&d#e;f}}g%23 h'"));
    let own = address.replace("tieout:tieout-test-secret", &format!("{user}:${{SECRET}}"));
    let own = own.replace("PWD=tieout-test-secret", &format!("UID={user};PWD=${{SECRET}}"));
    sandbox.write("tieout.yml", format!("connections:\n  w: {own}\n"));
    let run = sandbox.run("SECRET='a@b/c&d#e;f}g%23 h' tieout diff w w --format json");
    assert!(run.exit == Some(0) && !run.stdout.contains("g%2"), "{run:?}");
}

#[test]
#[ignore = "needs scripts/servers drivers"]
fn adbc_reads_sqlite_as_tieout_does() {
    let sandbox = Sandbox::new();
    let path = sqlite(&sandbox, "old.db", &shop::statements(false));
    let run = sandbox.run(&format!("tieout diff old.db 'adbc:{}?uri={path}'", variable("TIEOUT_ADBC_SQLITE")));
    assert!(run.exit == Some(0) && run.stdout.contains("7 tables"), "{run:?}");
}

#[test]
#[ignore = "needs scripts/servers drivers"]
fn six_faults_are_named_without_a_driver() {
    six_faults_are_named(Postgres::url);
}
