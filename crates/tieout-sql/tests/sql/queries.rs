//! What may be asked, and where the answer goes.

use std::fs;

use crate::folder::{Folder, rows_of, told};

#[test]
fn only_one_query_runs() {
    let folder = Folder::of("a,b\n1,2\n");
    let copy = format!("copy t to '{}'", folder.path("copy.csv"));
    let others = [
        &copy,
        "create table u as select 1",
        "drop table t",
        "insert into t values (1, 2)",
        "set x = 1",
        "select * into u from t",
        "with u as (select 1) insert into t select 1, 2",
    ];
    folder.refuses(&others.map(|sql| (sql, "only queries")));
    folder.refuses(&[
        ("select 1; select 2", "one query"),
        ("", "one query"),
        ("select (1", "does not parse"),
        ("select 'a", "does not parse"),
        ("select lenght('a')", "lenght"),
        ("select upper(a, b) from t", "upper"),
        ("select a, count(*) from t", "GROUP BY"),
        ("select * from t tablesample (10 percent)", "TABLESAMPLE"),
    ]);
}

#[test]
fn copies_are_not_miscounted() {
    let folder = Folder::of("a,b\n1,\n1,\n2,x\n").csv("u", "a,b\n1.0,\n3,y\n");
    folder.refuses(&[
        ("select * from t except all select * from u", "EXCEPT ALL"),
        ("select * from (select * from t intersect all select * from u)", "INTERSECT ALL"),
    ]);
    folder.gives(&[
        ("select * from t except select * from u", "2,x"),
        ("select * from t intersect select * from u", "1,NULL"),
        ("select a from t union all select a from u", "1.0; 1.0; 1.0; 2.0; 3.0"),
    ]);
}

#[test]
fn the_usual_sql_works() {
    Folder::of("id,g,n\n1,b,1.5\n2,a,\n3,b,2\n").gives(&[
        ("select g, count(*), count(n), sum(n) from t group by g", "a,1,0,NULL; b,2,2,3.5"),
        ("select id from t order by n desc nulls last", "3; 1; 2"),
        (
            "select id, row_number() over (partition by g order by id desc), lag(n) over (order by id) from t",
            "1,2,NULL; 2,1,1.5; 3,1,NULL",
        ),
        ("select id from t where n > (select avg(n) from t)", "3"),
        ("select id from t where id not in (select n from t where n is not null)", "1; 3"),
        ("select id from t where id > all (select n from t where g = 'b')", "3"),
        ("select id from t o where n = (select max(n) from t where g = o.g)", "3"),
        (
            "select case g when 'a' then 0 else n end, coalesce(n, -1), upper(g) || id from t",
            "1.5,1.5,B1; 0.0,-1.0,A2; 2.0,2.0,B3",
        ),
        ("select distinct on (g) g, id from t order by g desc, id", "b,1; a,2"),
        ("select sum(x) from t v(x, y, z)", "6"),
        ("select count(*) from t where g like 'b%' and g ~ '^b'", "2"),
        ("with recursive r(k) as (select 1 union all select k + 1 from r where k < 3) select sum(k) from r", "6"),
        ("select sum(value) from generate_series(1, 2 * 2)", "10"),
        ("select unnest([1, 2.5]) * 2", "2.0; 5.0"),
        ("select string_agg(g, '' order by id) from t limit 1 + 1", "bab"),
    ]);
}

#[test]
fn a_path_in_quotes_is_a_table() {
    let folder = Folder::new();
    fs::write(folder.path("Some.File.csv"), "a,b\n1,2\n").unwrap();
    let report = folder.run("select x.a + y.b from 'Some.File.csv' x, 'Some.File.csv' y", None).unwrap();
    assert_eq!((rows_of(&report).as_str(), report.inputs.len()), ("3", 1));
    folder.refuses(&[("select * from 'none.csv'", "cannot open"), ("select * from none.csv", "single quotes")]);

    let error = folder.run("select a from 'Some.File.csv'", Some("Some.File.csv")).unwrap_err();
    assert!(told(&error).contains("would replace the input"));
}

#[test]
fn a_result_is_written_whole_or_not_at_all() {
    let folder = Folder::of("id,zip,n\n1,007,1.50\n2,,0\n").csv("unused", "a,b\n1,2\n");
    let report = folder.run("select * from t", Some("out.parquet")).unwrap();
    assert_eq!((report.row_count, report.rows.len(), report.out), (2, 0, Some(folder.path("out.parquet"))));
    folder.run("select *, n * 2 as twice from 'out.parquet'", Some("out.csv")).unwrap();
    assert_eq!(fs::read_to_string(folder.path("out.csv")).unwrap(), "id,zip,n,twice\n1,007,1.50,3.00\n2,,0.00,0.00\n");

    folder.run("select null as a, 'x' as b, avg(id), min(zip) from t", Some("mixed.parquet")).unwrap();
    folder.gives(&[("select * from 'mixed.parquet'", "NULL,x,1.5,007")]);

    assert!(folder.run("select 1 / n from t", Some("failed.csv")).is_err());
    assert!(!fs::exists(folder.path("failed.csv")).unwrap());
    assert!(told(&folder.run("select * from t", Some("unused.csv")).unwrap_err()).contains("would replace the input"));
}

#[test]
fn an_error_of_a_reader_keeps_its_place() {
    let folder = Folder::of(&format!("a,b\n{}1,2,3\n", "1,2\n".repeat(50_000)));
    for sql in ["select count(*) from t", "select a from t", "select count(*) from t x, t y"] {
        let error = folder.run(sql, None).unwrap_err();
        assert_eq!((error.detail().file.clone(), error.detail().line), (Some(folder.path("t.csv")), Some(50_002)));
    }
}

#[test]
fn blank_rows_are_not_data() {
    let report = Folder::of("a,b\n1,\n,\n,2\n").run("select count(*) from t", None).unwrap();
    assert_eq!(rows_of(&report), "2");
    assert!(report.inputs[0].notes.contains(&"skipped 1 blank row".to_owned()));
}

#[test]
fn masked_values_appear_nowhere() {
    let mut folder = Folder::of("id,SSN,SSN\n1,secret,secret\n2,,\n");
    folder.mask = vec!["ssn".to_owned()];
    folder.gives(&[
        ("select * from t", "1,[masked],[masked]; 2,[masked],[masked]"),
        ("select upper(ssn) from 't.csv' where id = 1", "[MASKED]"),
        ("select id from t where ssn like 's%'", ""),
    ]);
    folder.refuses(&[("select cast(ssn as int) from t", "`[masked]`"), ("select sum(ssn) from t", "it is masked")]);
    folder.mask = vec!["sn".to_owned()];
    folder.refuses(&[("select id from t", "no table has a column `sn`")]);
}
