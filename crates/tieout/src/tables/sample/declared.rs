//! The foreign keys that SQLite, PostgreSQL and MySQL declare.

use tieout_connect::{Choice, Location};
use tieout_dataset::{Context, ScanRequest, collect, spool};
use tieout_model::{ReadOptions, Result, names};
use tieout_sample::{ForeignKey, Table};
use tieout_values::show;

// Each gives a row for each column of each key, in order: the key, then for the table that refers and the one that is
// referred to the whole name, the name that reaches it if its schema is left out, and the column.
const SQLITE: &str = r#"select k.id, 'main.' || t.name, t.name, k."from", 'main.' || k."table", k."table", k."to"
    from sqlite_schema t join pragma_foreign_key_list(t.name) k where t.type = 'table' order by t.name, k.id, k.seq"#;
const POSTGRES: &str = "select k.oid::text as a, \
      cs.nspname || '.' || c.relname as b, case when pg_table_is_visible(c.oid) then c.relname::text end as c, \
      ca.attname::text as d, \
      ps.nspname || '.' || p.relname as e, case when pg_table_is_visible(p.oid) then p.relname::text end as f, \
      pa.attname::text as g \
    from pg_catalog.pg_constraint k cross join unnest(k.conkey, k.confkey) with ordinality as u(own, other, place) \
    join pg_catalog.pg_class c on c.oid = k.conrelid join pg_catalog.pg_namespace cs on cs.oid = c.relnamespace \
    join pg_catalog.pg_class p on p.oid = k.confrelid join pg_catalog.pg_namespace ps on ps.oid = p.relnamespace \
    join pg_catalog.pg_attribute ca on ca.attrelid = c.oid and ca.attnum = u.own \
    join pg_catalog.pg_attribute pa on pa.attrelid = p.oid and pa.attnum = u.other \
    where k.contype = 'f' order by 2, k.conname, u.place";
const MYSQL: &str = "select constraint_name as a, \
      concat(table_schema, '.', table_name) as b, if(table_schema = database(), table_name, null) as c, column_name as d, \
      concat(referenced_table_schema, '.', referenced_table_name) as e, \
      if(referenced_table_schema = database(), referenced_table_name, null) as f, referenced_column_name as g \
    from information_schema.key_column_usage where referenced_table_name is not null order by 2, 1, ordinal_position";

/// A table's database, and its name there.
pub struct Place {
    address: String,
    name: String,
}

impl Place {
    /// That of the table with this `name` at `location`, if that is in a database.
    pub fn of(location: &str, name: &str) -> Option<Self> {
        let Location { address, choice, .. } =
            Location::parse(location).ok().filter(|_| tieout_connect::has_tables(location))?;
        let name = match choice {
            Choice::Whole => name.to_owned(),
            Choice::Table(own) => own.parts().join(".").replace('*', name),
            _ => return None,
        };
        Some(Self { address, name })
    }
}

/// Gives the `tables`, which are at these `places`, the keys by which they refer to each other.
pub fn add(tables: &mut [Table], places: &[Option<Place>], context: &Context) -> Result<()> {
    for (first, place) in places.iter().enumerate().filter_map(|(at, place)| Some((at, place.as_ref()?))) {
        let is_there = |other: &&Option<Place>| other.as_ref().is_some_and(|other| other.address == place.address);
        if places[..first].iter().any(|other| is_there(&other)) {
            continue;
        }
        let query = match &*tables[first].dataset.input().format {
            "sqlite" => SQLITE,
            "postgresql" => POSTGRES,
            "mysql" | "mariadb" => MYSQL,
            _ => continue,
        };
        let known = places
            .iter()
            .map(|other| Some(other).filter(is_there).and_then(Option::as_ref).map_or("", |own| &*own.name));
        let table = |names: &[Option<String>]| names.iter().flatten().find_map(|name| names::find(name, known.clone()));
        for key in rows(&place.address, query, context)?.chunk_by(|a, b| a[..2] == b[..2]) {
            let Some((from, to)) = table(&key[0][1..3]).zip(table(&key[0][4..6])) else { continue };
            let [columns, to_columns] = [3, 6].map(|at| key.iter().filter_map(|row| row[at].clone()).collect());
            tables[from].declared.push(ForeignKey { columns, to_table: tables[to].name.clone(), to_columns });
        }
    }
    Ok(())
}

fn rows(address: &str, query: &str, context: &Context) -> Result<Vec<Vec<Option<String>>>> {
    let dataset =
        spool(tieout_connect::connect(address, context)?.query(query, &ReadOptions::default(), context)?, context)?;
    let mut rows = Vec::new();
    for batch in collect(&*dataset, ScanRequest::all(&*dataset, context))? {
        let cells = |row| {
            batch.columns.iter().zip(dataset.schema().fields()).map(|(array, field)| show(array, row, field)).collect()
        };
        rows.extend((0..batch.len()).map(cells));
    }
    Ok(rows)
}
