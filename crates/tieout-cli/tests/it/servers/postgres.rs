//! PostgreSQL.

use tieout::{DiffRequest, Session};

use super::sql::{Db, Engine, narrowed, read_in_full, request, tests_of};
use crate::support::{Sandbox, fates, findings};

tests_of!(Engine::Postgres);

#[test]
#[ignore = "needs a server"]
fn values_that_arrow_lacks_equal_their_own_text() {
    let (db, sandbox) = (Db::new(Engine::Postgres), Sandbox::new());
    let csv = "id,amount,day,at,span,list\n1,NaN,infinity,-infinity,1 year 2 mons 03:00:00,\"[[1,2],[3,4]]\"\n\
               2,1.50,2024-01-01,2024-01-01 09:00:00+01,-1 days,\n";
    db.run(
        "create table t (id int, amount numeric(5, 2), day date, at timestamptz, span interval, list int[]); \
         insert into t values (1, 'NaN', 'infinity', '-infinity', '14 months 3 hours', '{{1,2},{3,4}}'), \
           (2, 1.5, '2024-01-01', '2024-01-01 08:00', '-24 hours', null)",
    );
    let mut request = request(&db.at("#t"), sandbox.write("t.csv", csv).to_str().unwrap());
    let diff = read_in_full(&request);
    assert_eq!(fates(&diff), [2, 0, 0, 0], "{diff:?}");
    assert_eq!(diff.columns[1].source_type.as_deref(), Some("decimal(5, 2)"));
    (request.source.filter, request.target.filter) = (Some("at <= '2024-01-01'".into()), Some("id = 1".into()));
    assert_eq!(fates(&read_in_full(&request)), [1, 0, 0, 0]);
}

#[test]
#[ignore = "needs a server"]
fn every_kind_of_relation_is_read_whole() {
    let db = Db::new(Engine::Postgres);
    db.run(
        "create schema sales; create table sales.plain (id int primary key, n int); \
         insert into sales.plain select n, n from generate_series(1, 100) n; \
         create table parted (id int primary key, n int) partition by hash (id); \
         create table parted_0 partition of parted for values with (modulus 2, remainder 0); \
         create table parted_1 partition of parted for values with (modulus 2, remainder 1); \
         create table parent (id int primary key, n int); create table heir () inherits (parent); \
         insert into parted table sales.plain; insert into heir table sales.plain; \
         create view shown as table sales.plain; create materialized view kept as table sales.plain",
    );
    for name in ["#parted", "#parent", "#shown", "#kept", "#sql:select * from parted order by n desc -- all"] {
        let request = DiffRequest::new(db.at("#sales.plain"), db.at(name));
        assert_eq!(
            [read_in_full(&request), narrowed(&request)].map(|diff| fates(&diff)),
            [[100, 0, 0, 0]; 2],
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs a server"]
fn a_table_that_is_being_loaded_anew_is_never_empty() {
    let (db, session) = (Db::new(Engine::Postgres), Session::default());
    db.run("create table t as select 1 as id");
    for name in ["#t", "#sql:select id from t"] {
        let opened = session.open(&db.at(name).into()).unwrap();
        std::thread::scope(|scope| {
            // It commits once the reader waits for it.
            let until = |lock: &str| {
                format!(
                    "do $$ begin for i in 1..3000 loop \
                       exit when exists (select from pg_locks where relation = 't'::regclass and {lock}); \
                       perform pg_sleep(0.01); end loop; end $$"
                )
            };
            let load = format!("begin; truncate t; insert into t values (2), (3); {}; commit", until("not granted"));
            let db = &db;
            scope.spawn(move || db.run(&load));
            db.run(&until("mode = 'AccessExclusiveLock'"));
            assert_eq!(tieout::dataset::spool(opened, &session.context).unwrap().size().rows, 2, "{name}");
        });
    }
}

#[test]
#[ignore = "needs a server"]
fn a_user_who_sees_only_some_rows_is_told_and_one_connection_is_enough() {
    let db = Db::new(Engine::Postgres);
    let user = &db.name;
    db.run(&format!(
        "create table big as select n as id, repeat('x', 1000) as filler from generate_series(1, 20000) n; \
         create table guarded as select 1 as id; alter table guarded enable row level security; \
         create user {user} password 'x' connection limit 1; grant select on big, guarded to {user}"
    ));
    let [big, guarded] = ["#big", "#guarded"].map(|name| db.url_as(&format!("{user}:x"), db.port) + name);
    let mut session = Session::default();
    session.context.threads = 4;
    let (read, refused) = (findings(&session, &request(&big, &db.at("#big"))), {
        db.run(&format!("alter user {user} connection limit 2"));
        session.diff(&request(&guarded, &db.at("#guarded")))
    });
    db.run(&format!("drop owned by {user}; drop user {user}"));
    assert_eq!(fates(&read), [20_000, 0, 0, 0]);
    assert!(refused.unwrap_err().to_string().contains("row-level security"));
}

#[test]
#[ignore = "needs a server"]
fn every_command_takes_values_that_arrow_lacks() {
    let (db, sandbox) = (Db::new(Engine::Postgres), Sandbox::new());
    db.run(
        "create table a (id int primary key, amount numeric(5, 2), day date); \
         insert into a values (1, 'NaN', 'infinity'), (2, 1.5, '2024-01-01'), (3, null, null); \
         create table b as table a; update b set amount = 1.51 where id = 2; \
         create table c as select id, amount, 'soon' as day from a",
    );
    let [a, b, c] = ["#a", "#b", "#c"].map(|name| format!("'{}'", db.at(name)));
    for (command, exit) in [
        (format!("totals {a} {a} --by day"), 0),
        (format!("totals {a} {b} --by day"), 1),
        (format!("manifest write {a} a.manifest"), 0),
        (format!("manifest verify {a} a.manifest"), 0),
        (format!("manifest verify {b} a.manifest"), 1),
        (format!("profile {a}"), 0),
        (format!("diff {a} {c} --breaks breaks"), 1),
    ] {
        let run = sandbox.run(&format!("tieout {command}"));
        assert_eq!(run.exit, Some(exit), "{command}: {run:?}");
    }
    let delta = sandbox.lines("breaks/delta.parquet").join("\n");
    assert!(delta.contains("infinity") && delta.contains("soon") && !delta.contains("u0000"), "{delta}");
}
