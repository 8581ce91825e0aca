//! Narrowing gives the report of the full read, for fewer bytes.

use tieout::{DiffRequest, Key};

use super::{Db, Engine, Relay, narrowed, read_in_full, request, try_narrowed};
use crate::support::{Sandbox, fates};

/// A table of orders, whose rows are stored in the same order on every engine.
pub fn orders(db: &Db, name: &str, rows: u32) {
    let (amount, day) = db.engine.either(
        ("numeric", "date '2024-01-01' + n % 300"),
        ("decimal(12, 3)", "date '2024-01-01' + interval n % 300 day"),
    );
    db.run(&format!(
        "create table {name} (id int primary key, region varchar(9), amount {amount}, day date, note text); \
         insert into {name} select n, concat('r', n % 40), n * 0.125, {day}, concat('note ', n, repeat('.', 200)) from {}; \
         create index {name}_by_region on {name} (region, amount)",
        db.numbers(rows)
    ));
}

/// Plants faults of each kind in `b`, and compares it with `a` in both ways.
pub fn assert_same_report(source: &Db, target: &Db) {
    orders(source, "a", 20_000);
    orders(target, "b", 20_000);
    target.run(
        "update b set amount = round(amount, 1) where id % 997 = 0; update b set note = null where id in (5, 19999); \
         delete from b where region = 'r7' and id < 1200; insert into b values (20001, 'r1', 1, null, 'new')",
    );
    let (sandbox, relays) = (Sandbox::new(), [source, target].map(|db| Relay::to(db.port)));
    let mut request = DiffRequest::new(source.via(relays[0].port, "#a"), target.via(relays[1].port, "#b"));
    let (full, all) = relays[0].count(|| read_in_full(&request));
    let (narrow, few) = relays[0].count(|| narrowed(&request));
    assert_eq!(fates(&full), [19_953, 17, 30, 1]);
    assert!(!full.segments.is_empty());
    assert_eq!(narrow, full);
    assert!(few * 2 < all, "{few} of {all} bytes");

    // An index has all these columns, and gives the rows in another order.
    request.columns = vec!["amount".to_owned(), "region".to_owned()];
    request.abs_tol = vec!["amount=0.03".parse().unwrap()];
    request.breaks = Some(sandbox.path("breaks"));
    let files =
        || sandbox.list("breaks").iter().map(|name| sandbox.lines(&format!("breaks/{name}"))).collect::<Vec<_>>();
    assert_eq!((narrowed(&request), files()), (read_in_full(&request), files()));
    request.breaks = None;
    assert_eq!(narrowed(&request), read_in_full(&request));
}

pub fn the_report_is_that_of_the_full_read(engine: Engine) {
    let db = Db::new(engine);
    assert_same_report(&db, &db);
    db.run("create view odd as select * from b where id % 2 = 1");
    let request = request(&db.at("#odd"), &db.at("#sql:select a.* from a join a as twin using (id) where id % 2 = 1"));
    assert_eq!(fates(&narrowed(&request)), fates(&read_in_full(&request)));
}

pub fn assert_any_key_will_do(source: &Db, target: &Db) {
    for (db, name) in [(source, "a"), (target, "b")] {
        db.run(&format!(
            "create table {name} (code varchar(20), price decimal(9, {}), ratio double precision, note varchar(9)); \
             insert into {name} select concat('k', n), n * 0.5, n * 0.25, 'x' from {}; \
             insert into {name} values (null, null, null, 'x'), ('twin', -1, -1, 'x'), ('twin', -1, -1, 'x'), ('K1', 0, 0, 'x')",
            if name == "a" { 2 } else { 4 },
            db.numbers(3000)
        ));
    }
    // Two more copies of a row would cancel out under exclusive or.
    target.run("update b set note = 'y' where price = 40 or code is null; insert into b values ('k9', 4.5, 2.25, 'x'), ('k9', 4.5, 2.25, 'x')");
    let mut request = DiffRequest::new(source.at("#a"), target.at("#b"));
    for key in [&["code"][..], &["price"], &["ratio"], &["code", "price"], &[]] {
        request.key = if key.is_empty() { Key::None } else { Key::of(key.iter().copied()) };
        let full = read_in_full(&request);
        assert_eq!(fates(&full), if key.is_empty() { [3002, 0, 2, 4] } else { [3002, 2, 0, 2] });
        assert_eq!(narrowed(&request), full, "{key:?}");
    }
}

pub fn any_key_will_do(engine: Engine) {
    let db = Db::new(engine);
    assert_any_key_will_do(&db, &db);
}

pub fn rows_that_only_look_alike_are_told_apart(engine: Engine) {
    let db = Db::new(engine);
    db.run(&format!(
        "create table t (id int, x varchar(9), y varchar(9)); insert into t select n + 1, '', '' from {}",
        db.numbers(500)
    ));
    let with = |cells: &str| db.at(&format!("#sql:select * from t union all select 1, {cells}"));
    for (ours, theirs) in [
        ("'ab', 'c'", "'a', 'bc'"),
        ("'a,1:b', ''", "'a', 'b,0:'"),
        ("null, 'a'", "'a', null"),
        ("'', null", "null, ''"),
    ] {
        assert_eq!(fates(&narrowed(&request(&with(ours), &with(theirs)))), [500, 1, 0, 0], "{ours}");
    }
}

pub fn it_falls_back_and_says_why(engine: Engine) {
    let db = Db::new(engine);
    orders(&db, "a", 1000);
    let outcome = |request: &DiffRequest| {
        let (diff, notes) = try_narrowed(request);
        assert_eq!(diff, read_in_full(request));
        notes
    };
    let changed = db.at("#sql:select id, region, amount + 1 as amount, day, note from a");
    assert_eq!(outcome(&request(&db.at("#a"), &changed)), "not narrowed: most buckets differ");
    let retyped = db.at("#sql:select id, region, concat(amount) as amount, day, note from a");
    assert!(outcome(&request(&db.at("#a"), &retyped)).contains("cannot compare `amount`"));
    assert!(outcome(&DiffRequest::new(&*changed, &*changed)).contains("no primary key"));
    let mut filtered = request(&db.at("#a"), &db.at("#a"));
    filtered.target.filter = Some("id > 1".to_owned());
    assert!(outcome(&filtered).contains("--where"));
}
