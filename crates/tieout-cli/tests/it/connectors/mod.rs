//! Connectors that need no server of their own, the diff of every table, and `tieout.yml`.

mod broker;
mod config;
pub mod kafka;
pub mod needs;
pub mod shop;
mod spark;
mod sqlite;
mod tables;

use serde_json::{Value, json};
use tieout::{DiffRequest, Key};

use crate::support::{Run, Sandbox, any_session, fates, findings, for_seeds};

/// A row of `id`, `name` and `amount`.
pub type Row = (i64, String, f64);

/// Loads seeded rows as they are, and with one row altered, dropped and doubled. `load` is given a name that no other
/// load has, and gives the location of the rows. Each is compared with a file of the rows as they were.
pub fn finds_each_fault(seeds: u64, load: impl Fn(&Sandbox, &str, &[Row]) -> String) {
    for_seeds(seeds, |random, sandbox| {
        let count = random.within(2..60);
        let words = ["plain", "Zoë 🦀", "it's", "a,b", "say \"hi\"", "two\nlines"];
        let row = |id| (id, format!("{} {id}", random.pick(&words)), random.within(-99_999..99_999) as f64 / 100.0);
        let rows: Vec<Row> = (0..count).map(row).collect();
        let source =
            sandbox.write("source.csv", format!("id,name,amount\n{}", rows.iter().map(as_csv).collect::<String>()));
        let all = count as u64;
        for (fault, expected) in [
            ("none", [all, 0, 0, 0]),
            ("altered", [all - 1, 1, 0, 0]),
            ("dropped", [all - 1, 0, 1, 0]),
            ("doubled", [all, 0, 0, 1]),
        ] {
            let (mut loaded, at) = (rows.clone(), random.below(rows.len()));
            match fault {
                "altered" if random.percent(50) => loaded[at].1.push(' '),
                "altered" => loaded[at].2 = (loaded[at].2 + 0.001).next_up(),
                "dropped" => drop(loaded.remove(at)),
                "doubled" => loaded.push(rows[at].clone()),
                _ => {}
            }
            random.shuffle(&mut loaded);
            let mut request = DiffRequest::new(&*source, load(sandbox, &unique(fault), &loaded));
            request.key = random.pick(&[Key::Infer, Key::of(["id"])]);
            assert_eq!(fates(&findings(&any_session(random), &request)), expected, "{fault}");
        }
    });
}

/// A name that starts with `prefix`, and that no earlier run has used.
pub fn unique(prefix: &str) -> String {
    format!("{prefix}_{}", std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos())
}

pub fn as_csv((id, name, amount): &Row) -> String {
    format!("{id},\"{}\",{amount}\n", name.replace('"', "\"\""))
}

pub fn as_json((id, name, amount): &Row) -> Value {
    json!({"id": id, "name": name, "amount": amount})
}

/// Statements that SQLite and PostgreSQL both take.
pub fn as_sql(table: &str, rows: &[Row]) -> String {
    let values = rows.iter().map(|(id, name, amount)| format!("({id}, '{}', {amount:?})", name.replace('\'', "''")));
    let values = values.collect::<Vec<_>>().join(", ");
    format!(
        "create table {table} (id bigint, name text, amount double precision); insert into {table} values {values};"
    )
}

/// Runs `sql` in the SQLite file `name`, and gives its path.
pub fn sqlite(sandbox: &Sandbox, name: &str, sql: &str) -> String {
    let connection = rusqlite::Connection::open(sandbox.path(name)).unwrap();
    connection.execute_batch(&format!("pragma synchronous = off; {sql}")).unwrap();
    sandbox.path(name).display().to_string()
}

/// Asserts that a run could not tell, and said `words`.
#[track_caller]
pub fn assert_refused(run: &Run, words: &str) {
    assert!(run.exit == Some(2) && run.stderr.contains(words), "`{words}` was expected of {run:?}");
}

/// The rows of a dataset as `tieout sql` shows them.
#[track_caller]
pub fn rows_of(sandbox: &Sandbox, location: &str) -> Value {
    let run = sandbox
        .run(&format!("tieout sql 'select * from t' --table {} --format json", quoted(&format!("t={location}"))));
    assert_eq!(run.exit, Some(0), "{run:?}");
    run.json()["rows"].take()
}

/// `word` for a shell.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap().into_owned()
}
