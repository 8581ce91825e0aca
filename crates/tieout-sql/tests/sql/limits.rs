//! Results that are long, that exceed the memory limit, or that are cancelled.

use std::time::Duration;

use crate::folder::{Folder, rows_of};

const ROWS: u64 = 400_000;

fn long() -> Folder {
    let rows: String = (0..ROWS).map(|id| format!("{id},the text of row {:07}\n", id * 7919 % ROWS)).collect();
    let mut folder = Folder::of(&format!("id,text\n{rows}"));
    folder.context.memory_limit = 16 << 20;
    folder
}

#[test]
fn rows_keep_their_order_and_are_all_counted() {
    let folder = long();
    folder.gives(&[
        ("select id from t limit 3", "0; 1; 2"),
        ("select id from t where id % 100000 = 99999", "99999; 199999; 299999; 399999"),
    ]);
    let report = folder.run("select id from t", None).unwrap();
    assert_eq!((report.row_count, report.rows.len(), report.rows[999][0].as_deref()), (ROWS, 1000, Some("999")));
}

#[test]
fn sorts_groupings_and_joins_spill() {
    let mut folder = long();
    let sorted = folder.run("select * from t order by text", None).unwrap();
    assert_eq!(sorted.row_count, ROWS);
    assert!(rows_of(&sorted).starts_with("0,the text of row 0000000; "));
    folder.gives(&[
        ("select count(*), sum(n) from (select text, count(*) as n from t group by text)", "400000,400000"),
        ("select count(*), sum(a.id - b.id) from t a join t b using (text)", "400000,0"),
    ]);
    folder.refuses(&[("select array_agg(text || text || text) from t", "--memory-limit")]);
    folder.context.threads = 1;
    folder.gives(&[("select count(*) from t a join t b using (text)", "400000")]);
}

#[test]
fn a_query_that_reads_nothing_can_be_cancelled() {
    let folder = Folder::new();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(Duration::from_millis(200));
            folder.context.cancel();
        });
        folder.refuses(&[("select max(value % 7) from generate_series(1, 1000000000000000)", "cancelled")]);
    });
}

#[test]
fn a_very_long_expression_does_not_exhaust_the_stack() {
    let tests: Vec<String> = (0..500).map(|id| format!("a = {id}")).collect();
    Folder::of("a,b\n499,x\n500,y\n").gives(&[(&format!("select b from t where {}", tests.join(" or ")), "x")]);
}
