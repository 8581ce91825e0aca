//! The hunt for false passes, in whole reads and narrowed ones.

use std::cell::Cell;

use tieout::{DiffRequest, Narrowing};

use super::{Db, Engine, try_narrowed};
use crate::hunt::{Column, Hunt, Spot, Table};

fn put(db: &Db, table: &Table, spot: &Spot) -> tieout::Data {
    db.run(&table.sql(&spot.name, |column| match column {
        Column::Tags | Column::Home => db.engine.either("jsonb", "json"),
        Column::Stamp => db.engine.either("timestamp", "datetime(6)"),
        Column::Word | Column::Note => db.engine.either("text", "text character set utf8mb4"),
        _ => column.sql_type(),
    }));
    db.at(&format!("#{}", spot.name)).into()
}

pub fn each_fault_is_found(engine: Engine) {
    let db = Db::new(engine);
    Hunt { is_table: true, ..Hunt::of(&|table, spot| put(&db, table, spot)) }.run(1);
}

pub fn each_fault_is_found_by_narrowing(engine: Engine) {
    let (db, narrowed) = (Db::new(engine), Cell::new(0));
    let request = |request: &mut DiffRequest, _: &mut _| {
        request.narrowing = Narrowing::Always;
        // Where every row differs it falls back, so it must be seen to narrow at all.
        if narrowed.get() < 2 && try_narrowed(request).1.starts_with("narrowed") {
            narrowed.update(|count| count + 1);
        }
    };
    Hunt { sizes: &[150], request: &request, ..Hunt::of(&|table, spot| put(&db, table, spot)) }.run(1);
    assert_eq!(narrowed.get(), 2);
}
