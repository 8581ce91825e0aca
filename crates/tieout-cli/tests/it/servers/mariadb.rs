//! MariaDB.

use tieout::DiffRequest;

use super::sql::{Db, Engine, narrowed, read_in_full, tests_of};
use crate::connectors::{assert_refused, quoted};
use crate::support::{Sandbox, fates};

tests_of!(Engine::Mariadb);

#[test]
#[ignore = "needs a server"]
fn types_that_are_sent_as_text_and_hidden_columns_are_known() {
    let (db, sandbox) = (Db::new(Engine::Mariadb), Sandbox::new());
    db.run(
        r#"create table t (id uuid primary key, doc json, day date, hidden int invisible);
           insert into t (id, doc, day, hidden) values ('123e4567-e89b-12d3-a456-426614174000', '{"a":1,"b":2}', '0000-00-00', 7)"#,
    );
    let csv = "id,doc,day,hidden\n123E4567E89B12D3A456426614174000,\"{\"\"b\"\": 2.0, \"\"a\"\": 1}\",0000-00-00,7\n";
    let diff = read_in_full(&DiffRequest::new(db.at("#t"), &*sandbox.write("t.csv", csv)));
    assert_eq!((fates(&diff), diff.columns.len()), ([1, 0, 0, 0], 4));
    assert_eq!(fates(&narrowed(&DiffRequest::new(db.at("#t"), db.at("#t")))), [1, 0, 0, 0]);
}

#[test]
#[ignore = "needs a server"]
fn a_row_too_long_for_the_server_to_hash_is_fetched() {
    let db = Db::new(Engine::Mariadb);
    for (table, end) in [("a", "a"), ("b", "b")] {
        db.run(&format!(
            "create table {table} (id int primary key, x longblob); insert into {table} select n, '' from {}; \
             update {table} set x = concat(repeat('x', @@max_allowed_packet * 0.6), '{end}') where id = 1",
            db.numbers(500)
        ));
    }
    assert_eq!(fates(&narrowed(&DiffRequest::new(db.at("#a"), db.at("#b")))), [499, 1, 0, 0]);
}

#[test]
#[ignore = "needs a server"]
fn a_result_that_the_server_cuts_short_is_an_error() {
    let (db, sandbox) = (Db::new(Engine::Mariadb), Sandbox::new());
    for query in [
        "with recursive r(n) as (select 1 union all select n + 1 from r where n < 5000) select n from r",
        "select repeat(user(), 1e9) as v",
    ] {
        let location = quoted(&db.at(&format!("#sql:{query}")));
        assert_refused(&sandbox.run(&format!("tieout diff {location} {location}")), "cut the result short");
    }
}
