//! What a database says about its tables.

use arrow::datatypes::{DataType, Field};
use tieout_base::{Error, Result};
use tieout_dataset::Size;
use tieout_values::column::Mark;

use super::connection::Connection;
use super::types::column;
use crate::server::{Column, Description};
use crate::{TableName, quote};

/// The tables and views of `database`, or of the one in use, each with whether it is a table.
fn list(connection: &mut Connection, database: Option<&String>) -> Result<Vec<(TableName, bool)>> {
    let from = database.map(|database| format!(" from {}", quote(database, '`'))).unwrap_or_default();
    let rows = connection.texts(&format!("show full tables{from}")).map_err(|error| match database {
        None if error.to_string().contains("No database") => error.help("name one in the URL: mysql://host/DATABASE"),
        _ => error,
    })?;
    let listed = |row: Vec<String>| {
        let [name, kind] = row.try_into().ok()?;
        Some((TableName::new(database.cloned(), name), kind == "BASE TABLE" || kind == "SYSTEM VERSIONED"))
    };
    Ok(rows.into_iter().filter_map(listed).collect())
}

pub fn tables(connection: &mut Connection) -> Result<Vec<TableName>> {
    let mut tables: Vec<_> =
        list(connection, None)?.into_iter().filter(|listed| listed.1).map(|listed| listed.0).collect();
    tables.sort();
    Ok(tables)
}

pub fn table(connection: &mut Connection, name: &TableName, is_mariadb: bool) -> Result<Description> {
    let database = name.parts().first().filter(|_| name.parts().len() > 1);
    let (names, kinds): (Vec<_>, Vec<_>) = list(connection, database)?.into_iter().unzip();
    let found = name.find_in(&names)?;
    let (name, is_table, from) = (&names[found], kinds[found], names[found].quoted('`'));
    // This fails if the user may not read every column. The list has those too that `*` passes over.
    connection.describe(&format!("select * from {from}"))?;
    let declared = connection.texts(&format!("show columns from {from}"))?;
    let stored: Vec<String> = declared.iter().map(|row| quote(&row[0], '`')).collect();
    let sent = connection.describe(&format!("select {} from {from}", stored.join(", ")))?;
    let mut columns: Vec<Column> = sent.iter().zip(&stored).map(|(sent, stored)| column(sent, stored)).collect();

    // MariaDB sends both UUIDs and JSON as plain text.
    let may_be_json = is_mariadb && is_table && declared.iter().any(|row| row[1] == "longtext");
    let definition = if may_be_json {
        connection.texts(&format!("show create table {from}"))?.concat().concat()
    } else {
        String::new()
    };
    for ((column, row), stored) in columns.iter_mut().zip(&declared).zip(&stored) {
        let is_checked = |name: &String| definition.contains(&format!("CHECK (json_valid({name}))"));
        if row[1] == "uuid" {
            column.field = Mark::Uuid.put_on(Field::new(&row[0], DataType::FixedSizeBinary(16), true));
        } else if row[1] == "longtext" && [stored, &quote(&row[0], '"')].into_iter().any(is_checked) {
            column.field = Mark::Json.put_on(column.field.clone());
        }
    }

    let key = connection.texts(&format!("show keys from {from} where Key_name = 'PRIMARY'"))?;
    let key: Vec<String> = key.into_iter().filter_map(|row| row.into_iter().nth(4)).collect();
    let size = connection.texts(&format!(
        "select table_rows, data_length from information_schema.tables where table_schema = {} and table_name = {}",
        database.map_or("database()".to_owned(), |database| literal(database)),
        literal(name.name()),
    ))?;
    let size = |index: usize| size.first().and_then(|row| row[index].parse().ok()).unwrap_or(0);
    Ok(Description {
        // An index that has all the wanted columns would give the rows in its own order.
        whole: if is_table { format!("{from} use index ()") } else { from.clone() },
        from,
        // A table with a history has a hidden column in its key, which its present rows do not need.
        primary_key: Some(
            key.into_iter().filter(|name| declared.iter().any(|row| row[0] == *name)).collect::<Vec<_>>(),
        )
        .filter(|key| !key.is_empty()),
        columns,
        is_key_unique: true,
        size: Size { rows: size(0), bytes: size(1) },
        is_named: true,
        is_heap: is_table,
        ..Description::default()
    })
}

/// In hexadecimal, which reads alike whether or not a backslash escapes.
fn literal(text: &str) -> String {
    format!("_utf8mb4 x'{}'", text.bytes().map(|byte| format!("{byte:02x}")).collect::<String>())
}

pub fn query(connection: &mut Connection, query: &str) -> Result<Description> {
    // Alone, the text must be one whole statement. Inside another, it must be a query.
    if connection.describe(query)?.is_empty() {
        return Err(Error::new("tieout runs only queries").help("start with SELECT or WITH"));
    }
    let from = format!("({query}\n) as `query`");
    let sent = connection.describe(&format!("select * from {from}"))?;
    let columns = sent.iter().map(|sent| column(sent, &quote(&sent.name_str(), '`'))).collect();
    Ok(Description { whole: from.clone(), from, columns, ..Description::default() })
}
