//! A table of every type ties out, and the smallest change to any one of its cells is found.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray};
use tieout::{DiffReport, Session, SqlRequest};

use super::cells::{LONG, NULL, TYPES, Type};
use super::{Db, Engine, narrowed, read_in_full, request};
use crate::support::tables::{table, typed};
use crate::support::{Sandbox, fates};

/// The types that some engines all have. Each row of their table has one pair's value, and NULL elsewhere.
pub struct Grid {
    types: Vec<&'static Type>,
    /// For each row, its column and the pair.
    rows: Vec<(usize, [&'static str; 2])>,
}

fn text(value: &str) -> Option<String> {
    (value != NULL).then(|| value.strip_prefix(LONG).map_or(value.to_owned(), |end| "\u{e9}".repeat(1 << 19) + end))
}

impl Grid {
    pub fn of(engines: &[Engine]) -> Self {
        let has = |own: &&Type| engines.iter().all(|engine| !engine.either(own.0, own.1).is_empty());
        let types: Vec<&Type> = TYPES.iter().filter(has).collect();
        let rows = types.iter().enumerate().flat_map(|(column, own)| own.3.iter().map(move |&pair| (column, pair)));
        Self { rows: rows.collect(), types }
    }

    /// A database whose table `cells` has each row twice: as it was, and `changed`.
    pub fn load(&self, engine: Engine) -> Db {
        let db = Db::new(engine);
        if engine == Engine::Postgres {
            db.run("create type mood as enum ('sad', 'glad'); create type pair as (a int, b text)");
            db.run("create domain price as numeric(7, 2)");
        }
        let declare = |(column, own): (usize, &&Type)| format!(", c{column} {}", engine.either(own.0, own.1));
        let columns: String = self.types.iter().enumerate().map(declare).collect();
        let mut sql = format!("create table cells (id int, changed int{columns}); begin;");
        for (id, &(column, pair)) in self.rows.iter().enumerate() {
            for (changed, value) in pair.into_iter().enumerate() {
                let literal = match (text(value), engine.either(self.types[column].0, self.types[column].1)) {
                    (None, _) => NULL.to_owned(),
                    (Some(text), "bytea") => format!("'\\x{text}'"),
                    (Some(text), "blob" | "binary(2)") => format!("x'{text}'"),
                    (Some(text), "bit(1)" | "bit(64)") => text,
                    (Some(text), _) => format!("'{}'", text.replace('\'', "''")),
                };
                sql += &format!("insert into cells (id, changed, c{column}) values ({id}, {changed}, {literal});");
            }
        }
        db.run(&(sql + "commit"));
        db
    }

    /// The table in which the rows that meet `condition` are changed, without the rows that do not meet `only`.
    fn location(&self, db: &Db, condition: &str, only: &str) -> String {
        let columns: String = (0..self.types.len()).map(|column| format!(", c{column}")).collect();
        let changed = format!("case when {condition} then 1 else 0 end");
        db.at(&format!("#sql:select id{columns} from cells where changed = {changed} and {only}"))
    }

    fn unchanged(&self, db: &Db) -> String {
        self.location(db, "false", "true")
    }

    /// Every cell that was changed, and no other, was found.
    fn assert_all_found(&self, diff: &DiffReport, is_compared: impl Fn(&Type) -> bool) {
        let expected = self.types.iter().enumerate().filter(|(_, own)| is_compared(own));
        let expected: Vec<_> = expected.map(|(column, own)| (format!("c{column}"), own.3.len() as u64)).collect();
        let found: Vec<_> = diff.columns[1..].iter().map(|column| (column.name.clone(), column.changed)).collect();
        assert_eq!(found, expected);
    }

    /// The unchanged values of the types that Arrow has, as Arrow itself reads them.
    fn arrays(&self) -> Vec<(String, ArrayRef)> {
        let ids = typed("Int32", (0..self.rows.len()).map(|id| Some(id.to_string())));
        let columns = self.types.iter().enumerate().filter(|(_, own)| !own.2.is_empty()).map(|(column, own)| {
            let texts = self.rows.iter().map(|&(own, pair)| text(pair[0]).filter(|_| own == column));
            let byte = |hex: &[u8]| u8::from_str_radix(std::str::from_utf8(hex).unwrap(), 16).unwrap();
            let bytes = |hex: String| hex.as_bytes().chunks(2).map(byte).collect::<Vec<u8>>();
            let array = match own.2 {
                "Binary" => Arc::new(texts.map(|hex| hex.map(bytes)).collect::<BinaryArray>()),
                other => typed(other, texts),
            };
            (format!("c{column}"), array)
        });
        [("id".to_owned(), ids)].into_iter().chain(columns).collect()
    }

    /// Between two databases, by the full read and by narrowing.
    pub fn assert_each_change_is_found(&self, source: &Db, target: &Db) {
        let same = request(&self.unchanged(source), &self.unchanged(target));
        let diff = read_in_full(&same);
        assert_ties_out(&diff, self.rows.len());
        assert_eq!(narrowed(&same), diff);
        let all = request(&self.unchanged(source), &self.location(target, "true", "true"));
        self.assert_all_found(&read_in_full(&all), |_| true);

        // One at a time, so that no other change in its bucket can bring it to light.
        for (id, &(column, pair)) in self.rows.iter().enumerate() {
            let only = format!("(id = {id} or id < 16)");
            let one =
                request(&self.location(source, "false", &only), &self.location(target, &format!("id = {id}"), &only));
            let diff = narrowed(&one);
            assert_eq!((diff.rows.changed, diff.columns[column + 1].changed), (1, 1), "{pair:?} in c{column}");
        }
    }
}

#[track_caller]
fn assert_ties_out(diff: &DiffReport, rows: usize) {
    let wrong =
        diff.columns.iter().filter(|column| column.changed > 0 || column.types == tieout::TypeChange::Different);
    let wrong: Vec<String> = wrong.map(|column| format!("{column:?}").chars().take(900).collect()).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert_eq!(fates(diff), [rows as u64, 0, 0, 0]);
}

pub fn every_type_ties_out_with_parquet(engine: Engine) {
    let (grid, sandbox) = (Grid::of(&[engine]), Sandbox::new());
    let (db, arrays) = (grid.load(engine), grid.arrays());
    let (names, file) =
        (arrays.iter().map(|array| array.0.clone()).collect(), sandbox.save("own.parquet", &table(arrays)));
    let mut own = request(file.to_str().unwrap(), &grid.unchanged(&db));
    own.columns = names;
    assert_ties_out(&read_in_full(&own), grid.rows.len());
    own.target = grid.location(&db, "true", "true").into();
    grid.assert_all_found(&read_in_full(&own), |own| !own.2.is_empty());

    // Parquet has no type for the rest, so they go there as tieout writes them.
    let mut export = SqlRequest::new("select * from t");
    (export.tables, export.out) = (vec![("t".into(), grid.unchanged(&db).into())], Some(sandbox.path("all.parquet")));
    Session::default().sql(&export).unwrap();
    let mut all = request(sandbox.path("all.parquet").to_str().unwrap(), &grid.unchanged(&db));
    let mut diff = read_in_full(&all);
    diff.columns.iter_mut().for_each(|column| column.types = tieout::TypeChange::Same);
    assert_ties_out(&diff, grid.rows.len());
    all.target = grid.location(&db, "true", "true").into();
    grid.assert_all_found(&read_in_full(&all), |_| true);
}

pub fn the_smallest_change_is_found(engine: Engine) {
    let grid = Grid::of(&[engine]);
    let db = grid.load(engine);
    grid.assert_each_change_is_found(&db, &db);
}
