//! The foreign keys that a server declares, as a sample follows them.

use super::{Db, Engine};
use crate::support::Sandbox;

/// Samples a database whose keys are composite and refer to their own table.
pub fn a_sample_follows_foreign_keys(engine: Engine) {
    let (db, sandbox) = (Db::new(engine), Sandbox::new());
    let numbers = db.numbers(300);
    db.run(&format!(
        "create table shops (area int, id int, primary key (area, id));
         create table staff (id int primary key, boss int, shop int, area int,
           foreign key (boss) references staff (id), foreign key (area, shop) references shops (area, id));
         insert into shops select n % 3, n from {numbers};
         insert into staff select n, nullif(floor(n / 2), 0), 301 - n, (301 - n) % 3 from {numbers} order by n"
    ));
    let run = sandbox.run(&format!("tieout sample '{}' --out out --format json", db.at("")));
    assert_eq!(run.json()["references"].as_array().map(Vec::len), Some(2), "{run:?}");
    assert!(run.json()["sampled"][1]["rows_written"].as_u64().is_some_and(|rows| rows < 100));
    assert_eq!(sandbox.run("tieout check out/staff.parquet out/_model/staff.yml").exit, Some(0));
    assert!(!String::from_utf8(sandbox.read("out/_model/staff.yml")).unwrap().contains(super::PASSWORD));
}
