//! Samples for queries: each bug that all rows would show, the sample must show.

use rusqlite::Connection;
use rusqlite::types::Value;

use super::checker::Rows;
use super::{lines, refusal, sample};
use crate::support::{Random, Sandbox};

/// Each query, with parts of it and what a bug makes of them.
const QUERIES: [(&str, &[(&str, &str)]); 10] = [
    (
        "select id from people where id in (select buyer from orders group by 1 having count(*) > 20)",
        &[("> 20", ">= 20")],
    ),
    (
        "select o.id from orders o join people p on p.id = o.buyer where o.amount between 300 and 700 and p.city = 'c17' and o.kind in ('k1', 'k4')",
        &[
            ("= 'c17'", "<= 'c17'"),
            ("= 'c17'", ">= 'c17'"),
            ("'k4'", "'k9'"),
            ("o.amount between 300 and 700", "true"),
            ("and o.kind in ('k1', 'k4')", ""),
        ],
    ),
    (
        "select id from orders where amount < 412 and (kind = 'k2' or buyer > 290)",
        &[("< 412", "<= 412"), ("412", "411"), ("> 290", ">= 290"), ("290", "291"), (" or ", " and ")],
    ),
    (
        "select id, case when amount >= 900 then 'a' when kind like '%3' then 'b' else 'c' end from orders",
        &[(">= 900", "> 900"), ("900", "899"), ("%3", "%2")],
    ),
    (
        "select p.id, o.id from people p left join orders o on o.buyer = p.id where p.city = 'c3'",
        &[("left join", "join")],
    ),
    (
        "select id from people p where not exists (select 1 from orders o where o.buyer = p.id and o.amount > 500)",
        &[("not exists", "exists"), ("> 500", ">= 500"), ("and o.amount > 500", "")],
    ),
    ("select buyer from orders group by buyer having count(*) >= 19", &[(">= 19", "> 19"), ("19", "18")]),
    (
        "select id from orders o where amount > (select avg(amount) + 400 from orders i where i.buyer = o.buyer)",
        &[("+ 400", "+ 401"), ("avg", "min")],
    ),
    (
        "with big as (select buyer as who, amount from orders where amount > 990) select city from people, big where id = who \
         union all select kind from orders where amount = 5",
        &[("> 990", ">= 990"), ("= 5", "<= 5")],
    ),
    (
        "select id from people where id in (select buyer from orders where amount = 77) and city <> 'c1'",
        &[("= 77", "= 78"), ("in (", "not in (")],
    ),
];

fn write_tables(sandbox: &Sandbox) {
    let mut random = Random::new(5);
    sandbox.write("people.csv", lines("id,city", 400, |row| format!("{row},c{}", row % 40)));
    let line = |row| format!("{row},{},{},k{}", random.below(300), random.below(1000), random.below(6));
    sandbox.write("orders.csv", lines("id,buyer,amount,kind", 4_000, line));
}

/// The tables of a folder, in an engine that is not tieout's.
fn load(sandbox: &Sandbox, folder: &str) -> Connection {
    let db = Connection::open_in_memory().unwrap();
    for table in ["people", "orders"] {
        let Rows { names, rows } = Rows::read(sandbox, &format!("{folder}/{table}.csv"));
        let rows: Vec<_> = rows.iter().map(|row| format!("('{}')", row.join("', '"))).collect();
        let (names, rows) = (names.join(" numeric, "), rows.join(", "));
        db.execute_batch(&format!("create table {table} ({names} numeric); insert into {table} values {rows}"))
            .unwrap();
    }
    db.execute_batch("create index by_buyer on orders (buyer)").unwrap();
    db
}

fn result(db: &Connection, query: &str) -> Vec<String> {
    let mut statement = db.prepare(query).unwrap();
    let width = statement.column_count();
    let rows = statement
        .query_map([], |row| Ok((0..width).map(|at| format!("{:?}", row.get_unwrap::<_, Value>(at))).collect()));
    let mut rows: Vec<String> = rows.unwrap().map(Result::unwrap).collect();
    rows.sort();
    rows
}

#[test]
fn queries_give_rows_on_their_sample_and_their_bugs_show() {
    let sandbox = Sandbox::new();
    write_tables(&sandbox);
    sandbox.write("sql/all.sql", QUERIES.map(|query| query.0).join(";\n-- next; one\n"));
    let report = sample(&sandbox, "*.csv --for sql --out out --ignore buyer,amount,kind,city --threads 3");
    assert_eq!((&report["verdict"], &report["warnings"]), (&"pass".into(), &serde_json::json!([])));
    let (all, few) = (load(&sandbox, "."), load(&sandbox, "out"));
    assert!(result(&few, "select id from orders").len() < 600);
    let mut shown = 0;
    for (at, (query, bugs)) in QUERIES.into_iter().enumerate() {
        assert_eq!(report["queries"][at]["rows"], result(&few, query).len());
        for bug in bugs.iter().map(|(part, other)| query.replacen(part, other, 1)) {
            let [by_all, by_few] = [&all, &few].map(|db| result(db, &bug) != result(db, query));
            assert!(by_few || !by_all, "only all the rows show the bug in {bug}");
            shown += usize::from(by_all);
        }
    }
    assert!(shown > 20, "the data shows only {shown} bugs");
}

#[test]
fn the_rows_for_a_query_are_the_same_on_one_thread_and_after_an_update() {
    let sandbox = Sandbox::new();
    write_tables(&sandbox);
    sandbox.write("q.sql", [QUERIES[1].0, QUERIES[7].0].join(";"));
    sample(&sandbox, "*.csv --for q.sql --out out --threads 4");
    sample(&sandbox, "*.csv --for q.sql --out again --threads 1");
    assert_eq!(sandbox.read("out/orders.csv"), sandbox.read("again/orders.csv"));
    sandbox.run("(head -n 1 orders.csv; tail -n +2 orders.csv | sort -r) > turned && mv turned orders.csv");
    let report = sample(&sandbox, "*.csv --for q.sql --out again --update");
    assert_eq!(report["sampled"][0]["reasons"]["earlier"], report["sampled"][0]["rows_written"]);
}

#[test]
fn a_query_that_cannot_be_served_is_told() {
    let sandbox = Sandbox::new();
    write_tables(&sandbox);
    sandbox.write("none.sql", "select id from orders where amount > 5000");
    sandbox.write(
        "deep.sql",
        "with recursive n(i) as (select 1 union all select i + 1 from n where i < 3) select * from n",
    );
    let report = sample(&sandbox, "orders.csv --for none.sql --for deep.sql --out out");
    assert_eq!(
        (&report["verdict"], &report["warnings"][0]),
        (&"warn".into(), &"none.sql gives no rows on the sample".into())
    );
    assert!(report["queries"][0]["not_covered"].to_string().contains("amount > 5000"));
    assert!(report["warnings"][1].as_str().unwrap().contains("cannot follow WITH RECURSIVE"));

    for (query, words) in [
        ("select amuont from orders", "`amount`"),
        ("select 1 from order_lines", "no table"),
        ("drop table orders", "only queries"),
        ("-- nothing", "holds none"),
    ] {
        sandbox.write("bad.sql", query);
        let error = refusal(&sandbox, "orders.csv --for bad.sql --out bad");
        assert!(error.contains(words) && error.contains("bad.sql"), "{error}");
    }
}

#[test]
fn a_comment_ends_with_its_line_however_lines_end() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "n\n1\n2\n");
    for end in ["\n", "\r\n", "\r"] {
        sandbox.write("q.sql", ["\u{feff}select n from t;", "-- and", "select n from t where n > 1;"].join(end));
        assert_eq!(sample(&sandbox, "t.csv --for q.sql --out out")["queries"].as_array().unwrap().len(), 2, "{end:?}");
    }
}
