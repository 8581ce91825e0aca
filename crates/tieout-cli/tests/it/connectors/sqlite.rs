//! SQLite files.

use serde_json::json;
use tieout::{DiffRequest, KeyOrigin};

use super::*;

#[test]
fn no_two_values_are_taken_for_each_other() {
    let values = [
        "null",
        "''",
        "' '",
        "0",
        "1",
        "'1'",
        "1.0000000000000002",
        "9007199254740992",
        "9007199254740993",
        "9223372036854775807",
        "9223372036854775807.0",
        "-9223372036854775808",
        "0.1",
        "'0.1'",
        "5e-324",
        "9e999",
        "-9e999",
        "x'ff'",
        "cast(x'fe' as text)",
        "'a'",
        "'a' || char(0)",
        "'A'",
    ];
    for_seeds(12, |random, sandbox| {
        // One or two kinds make a column of one type, and more make a mixed one.
        let pool: Vec<_> = (0..random.pick(&[2, 3, 20])).map(|_| random.pick(&values)).collect();
        let pairs: Vec<_> = (0..40).map(|_| [random.pick(&pool), random.pick(&pool)]).collect();
        let [source, target] = [0, 1].map(|side| {
            let rows: Vec<_> = pairs.iter().zip(0..).map(|(pair, id)| format!("({id}, {})", pair[side])).collect();
            let sql = format!("create table t (id integer primary key, v); insert into t values {}", rows.join(","));
            sqlite(sandbox, &format!("{side}.db"), &sql) + "#t"
        });
        let diff = findings(&any_session(random), &DiffRequest::new(source, target));
        let changed = pairs.iter().filter(|[source, target]| source != target).count() as u64;
        assert_eq!((fates(&diff), diff.key_origin), ([40 - changed, changed, 0, 0], KeyOrigin::Declared), "{pool:?}");
    });
}

#[test]
fn tables_views_and_queries_read_under_any_name() {
    let sandbox = Sandbox::new();
    let sql = r#"create table "a ""b"".c; drop" ("x y", z as ("x y" + 1)); insert into "a ""b"".c; drop" values (1);
        create view Seen as select z from "a ""b"".c; drop""#;
    sqlite(&sandbox, "no ending", sql);
    assert_eq!(rows_of(&sandbox, r#"no ending#"a ""b"".c; drop""#), json!([["1", "2"]]));
    assert_eq!(rows_of(&sandbox, "sqlite:no ending#main.seen"), json!([["2"]]));
    assert_eq!(rows_of(&sandbox, "no ending#sql:select z * 2, '#;' as s from seen;"), json!([["4", "#;"]]));
}

#[test]
fn nothing_is_written_and_mistakes_are_named() {
    let sandbox = Sandbox::new();
    sqlite(&sandbox, "a.db", "create table orders (id); insert into orders values (1)");
    let before = sandbox.read("a.db");
    for (choice, words) in [
        ("sql:delete from orders returning id", "only reads"),
        ("sql:select 1; drop table orders", "only reads"),
        ("sql:vacuum into 'b.db'", "only reads"),
        ("sql:attach 'b.db' as b", "only reads"),
        ("sql:select \"di\" from orders", "no such column"),
        ("order", "the closest name is `orders`"),
    ] {
        assert_refused(&sandbox.run(&format!("tieout diff a.db#orders {}", quoted(&format!("a.db#{choice}")))), words);
    }
    assert_refused(&sandbox.run("tieout diff a.db#orders sqlite:b.db#orders"), "cannot open b.db");
    assert_refused(&sandbox.run("tieout diff a.db#orders a.db"), "is one table");
    assert_eq!((sandbox.list(""), sandbox.read("a.db")), (vec!["a.db".to_owned()], before));
}

#[test]
fn a_file_that_is_cut_off_is_an_error() {
    let sandbox = Sandbox::new();
    let rows = ["('a few more words')"; 3000].join(",");
    sqlite(&sandbox, "a.db", &format!("create table t (name); insert into t values {rows}"));
    sandbox.write("b.db", &sandbox.read("a.db")[..40_960]);
    assert_refused(&sandbox.run("tieout diff a.db#t b.db#t"), "damaged");
}

#[test]
fn what_is_committed_to_the_log_is_read_and_no_more() {
    let sandbox = Sandbox::new();
    let writer = rusqlite::Connection::open(sandbox.path("a.db")).unwrap();
    let sql =
        "pragma journal_mode = wal; create table t (id); insert into t values (1); begin; insert into t values (2)";
    writer.execute_batch(sql).unwrap();
    assert_eq!(rows_of(&sandbox, "a.db#t"), json!([["1"]]));
}
