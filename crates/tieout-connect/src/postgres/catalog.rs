//! What a database says about its tables.

use tieout_base::{Error, Result};
use tieout_dataset::Size;

use super::connection::Connection;
use super::types::column;
use crate::server::{Column, Description};
use crate::{TableName, quote};

/// Where a table has not been analysed, its rows are taken to be of this size.
const USUAL_ROW: u64 = 128;

/// Something with a name that has rows.
pub struct Listed {
    id: String,
    full: TableName,
    /// Whether its bare name finds it.
    is_visible: bool,
    /// Whether it is a table, and no part of another.
    pub is_table: bool,
}

impl Listed {
    /// The shortest name that finds it.
    pub fn short(&self) -> TableName {
        if self.is_visible { TableName::new([], self.full.name()) } else { self.full.clone() }
    }
}

pub fn list(connection: &Connection) -> Result<Vec<Listed>> {
    let rows = connection.texts(
        "select c.oid, n.nspname, c.relname, pg_table_is_visible(c.oid), \
           c.relkind in ('r', 'p', 'f') and not c.relispartition \
         from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace \
         where c.relkind in ('r', 'p', 'f', 'v', 'm') and n.nspname !~ '^pg_' and n.nspname <> 'information_schema' \
         order by 2, 3",
    )?;
    let listed = |row: Vec<String>| {
        let [id, schema, name, visible, table] = row.try_into().ok()?;
        Some(Listed { id, full: TableName::new([schema], name), is_visible: visible == "t", is_table: table == "t" })
    };
    Ok(rows.into_iter().filter_map(listed).collect())
}

pub fn find<'a>(name: &TableName, listed: &'a [Listed]) -> Result<&'a Listed> {
    let bare = name.parts().len() == 1;
    let names: Vec<_> = listed.iter().map(|listed| if bare { listed.short() } else { listed.full.clone() }).collect();
    Ok(&listed[name.find_in(&names)?])
}

pub fn table(connection: &Connection, listed: &Listed) -> Result<Description> {
    let (from, id) = (listed.full.quoted('"'), &listed.id);
    let columns = columns(connection, &from, false)?;
    let facts = connection.texts(&format!(
        "select c.relkind, c.relhassubclass, has_table_privilege(c.oid, 'select'), \
           coalesce(sum(greatest(p.reltuples, 0)), 0)::int8, coalesce(sum(pg_table_size(p.oid)), 0)::int8 \
         from pg_catalog.pg_class c left join pg_catalog.pg_class p on p.relkind in ('r', 'm') \
           and p.oid in (select c.oid union select relid from pg_partition_tree(c.oid)) \
         where c.oid = {id} group by 1, 2, 3"
    ))?;
    let Some([kind, has_heirs, readable, rows, bytes]) = facts.first().map(Vec::as_slice) else {
        return Err(Error::new("the table was replaced while it was being opened").help("run again"));
    };
    let key = connection.texts(&format!(
        "select a.attname from pg_catalog.pg_constraint c cross join unnest(c.conkey) with ordinality k(number, place) \
           join pg_catalog.pg_attribute a on a.attrelid = c.conrelid and a.attnum = k.number \
         where c.conrelid = {id} and c.contype = 'p' order by k.place"
    ))?;
    let (rows, bytes): (u64, u64) = (rows.parse().unwrap_or(0), bytes.parse().unwrap_or(0));
    let is_heap = kind == "r" && has_heirs == "f";
    Ok(Description {
        whole: from.clone(),
        lockable: Vec::from_iter((readable == "t" && matches!(&**kind, "r" | "p" | "v")).then(|| from.clone())),
        from,
        columns,
        primary_key: (!key.is_empty()).then(|| key.concat()),
        // A key does not reach the tables that inherit from its own.
        is_key_unique: is_heap || kind == "p",
        size: Size { rows: if rows == 0 { bytes / USUAL_ROW } else { rows }, bytes },
        is_named: true,
        is_heap,
    })
}

pub fn query(connection: &Connection, query: &str) -> Result<Description> {
    // Alone, the text must be one whole statement. Inside another, it must be a query.
    let statement = connection.prepare(query)?;
    if statement.columns().is_empty() || !statement.params().is_empty() {
        return Err(Error::new("tieout runs only queries, without parameters").help("start with SELECT or WITH"));
    }
    let aliases: Vec<String> = (0..statement.columns().len()).map(alias).collect();
    let from = format!("({query}\n) as query({})", aliases.join(", "));
    let mut columns = columns(connection, &from, true)?;
    for (column, own) in columns.iter_mut().zip(statement.columns()) {
        column.field.set_name(own.name());
    }
    // Checking the query has locked what it reads. The last condition leaves out what only this lookup does.
    let locked = connection.texts(
        "select format('%I.%I', n.nspname, c.relname) from pg_catalog.pg_locks l \
           join pg_catalog.pg_class c on c.oid = l.relation join pg_catalog.pg_namespace n on n.oid = c.relnamespace \
         where l.pid = pg_backend_pid() and c.relkind in ('r', 'p', 'v') and has_table_privilege(c.oid, 'select') \
           and has_schema_privilege(n.oid, 'usage') and n.nspname !~ '^pg_' order by 1",
    )?;
    Ok(Description { whole: from.clone(), from, columns, lockable: locked.concat(), ..Description::default() })
}

/// A query's columns go by their place, since their names may repeat.
fn alias(index: usize) -> String {
    format!("c{index}")
}

fn columns(connection: &Connection, from: &str, aliased: bool) -> Result<Vec<Column>> {
    let statement = connection.prepare(&format!("select * from {from}"))?;
    let describe = |(index, own): (usize, &tokio_postgres::Column)| {
        let stored = if aliased { alias(index) } else { quote(own.name(), '"') };
        column(own.name(), &stored, own.type_(), own.type_modifier())
    };
    Ok(statement.columns().iter().enumerate().map(describe).collect())
}

/// Whether `relation` still has the columns that it had. Binary values say nothing of their type.
pub fn is_as_described(connection: &Connection, relation: &Description) -> Result<bool> {
    let now = columns(connection, &relation.from, !relation.is_named)?;
    let same = |(now, then): (&Column, &Column)| {
        now.selected == then.selected && now.field.clone().with_name(then.field.name()) == then.field
    };
    Ok(now.len() == relation.columns.len() && now.iter().zip(&relation.columns).all(same))
}
