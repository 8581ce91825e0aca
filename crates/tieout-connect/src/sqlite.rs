//! SQLite files. A column's declared type binds nothing there, so its type is found from its values.

use std::io::Read;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use tieout_base::{Error, ReadOptions, Result};
use tieout_dataset::storage::lock;
use tieout_dataset::{Context, Dataset, Needs};
use tieout_values::column::Mark;
use tieout_values::{Float, Number, Value, Width};

use crate::gathered::{About, Gatherer};
use crate::{Database, TableName, quote};

const MAGIC: &[u8; 16] = b"SQLite format 3\0";

/// Whether `address` is a file that starts as SQLite's do. A pipe is not looked into, since that would use it up.
pub fn is_file(address: &str) -> bool {
    let mut start = [0; MAGIC.len()];
    Path::new(address).is_file()
        && std::fs::File::open(address).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *MAGIC
}

/// The path in an address, which may have `sqlite:` before it.
fn path_in(address: &str) -> &str {
    match address.split_once(':') {
        Some((scheme, path)) if scheme.eq_ignore_ascii_case("sqlite") => path.strip_prefix("//").unwrap_or(path),
        _ => address,
    }
}

/// Runs statements that may change the file, which is made if it is not there.
pub fn execute(address: &str, statements: &str) -> Result<()> {
    let execute = || -> std::result::Result<(), Box<dyn std::error::Error>> {
        let path = std::path::absolute(path_in(address))?;
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let connection = Connection::open(path)?;
        // Only this file is known to be one that may be changed. Others can be attached to be read.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_ATTACH_WRITE, false)?;
        Ok(connection.execute_batch(statements)?)
    };
    execute().map_err(|error| match error.downcast_ref() {
        Some(rusqlite::Error::SqlInputError { msg, .. }) => Error::new(format!("SQLite says: {msg}")),
        Some(cause) if matches!(cause.sqlite_error_code(), Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen)) => {
            Error::new(format!("SQLite says: {cause}"))
                .help("check that you may write the file; one that is attached must be there, and is only read")
        }
        _ => Error::new(format!("SQLite says: {error}")),
    })
}

/// Opens a file to read it.
pub fn connect(address: &str, _: &Context) -> Result<Arc<dyn Database>> {
    let path = path_in(address);
    // A whole path cannot be taken for a URI, or for the database in memory.
    let path = Path::new(path).canonicalize().map_err(|error| {
        Error::new(format!("cannot open {path}: {error}")).help("check the path; it starts from the current folder")
    })?;
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags).map_err(failed)?;
    // All that is read from now on is of one moment.
    connection.execute_batch("BEGIN; SELECT count(*) FROM sqlite_schema").map_err(failed)?;
    Ok(Arc::new(Sqlite { address: address.to_owned(), connection: Mutex::new(connection) }))
}

struct Sqlite {
    address: String,
    connection: Mutex<Connection>,
}

impl Sqlite {
    fn texts(&self, query: &str, parameters: impl rusqlite::Params) -> Result<Vec<String>> {
        let connection = lock(&self.connection);
        let texts = || connection.prepare(query)?.query_map(parameters, |row| row.get(0))?.collect::<Result<_, _>>();
        texts().map_err(failed)
    }

    /// The names of the tables that meet `condition`.
    fn names(&self, condition: &str) -> Result<Vec<TableName>> {
        let query = format!("SELECT name FROM pragma_table_list WHERE schema = 'main' AND {condition} ORDER BY name");
        Ok(self.texts(&query, [])?.into_iter().map(|name| TableName::new([], name)).collect())
    }

    /// The result of `query`, which gives no values for the `unfetched` columns.
    fn read(&self, query: &str, unfetched: &[usize], about: About, context: &Context) -> Result<Arc<dyn Dataset>> {
        let connection = lock(&self.connection);
        let mut statement = connection.prepare(query).map_err(failed)?;
        let width = statement.column_count();
        if width == 0 || !statement.readonly() {
            return Err(crate::driver::not_a_query());
        }
        let mut gatherer = Gatherer::new(context);
        statement.column_names().try_for_each(|name| gatherer.add_column(name).map(drop))?;
        unfetched.iter().for_each(|&column| gatherer.leave_unfetched(column));
        let fetched: Vec<usize> = (0..width).filter(|column| !unfetched.contains(column)).collect();
        let mut rows = statement.query([]).map_err(failed)?;
        while let Some(row) = rows.next().map_err(failed)? {
            for &column in &fetched {
                gatherer.set(column, value(row.get_ref(column).map_err(failed)?));
            }
            gatherer.end_row()?;
        }
        gatherer.finish(about, |_, field| Mark::Sqlite.put_on(field))
    }
}

impl Database for Sqlite {
    fn tables(&self) -> Result<Vec<TableName>> {
        // The shadow tables of an index are another form of their virtual table.
        self.names(r"type IN ('table', 'virtual') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'")
    }

    fn table(&self, name: &TableName, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
        self.table_for(name, &Needs::all(), options, context)
    }

    fn table_for(
        &self,
        name: &TableName,
        needs: &Needs,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Arc<dyn Dataset>> {
        let tables = self.names("name <> 'sqlite_schema'")?;
        // SQLite has no schemas, so a point is part of the name.
        let parts = name.parts().strip_prefix(&["main".to_owned()]).filter(|rest| !rest.is_empty());
        let table = &tables[TableName::new([], parts.unwrap_or(name.parts()).join(".")).find_in(&tables)?];
        let mut about = About::new(&self.address, table, "sqlite", options);
        let key = self.texts("SELECT name FROM pragma_table_info(?1) WHERE pk > 0 ORDER BY pk", [table.name()])?;
        // What `*` gives: all but the hidden columns of a virtual table.
        let columns =
            self.texts("SELECT name FROM pragma_table_xinfo(?1) WHERE hidden <> 1 ORDER BY cid", [table.name()])?;
        let is_needed = |name: &String| needs.has(name) || key.contains(name);
        let unfetched: Vec<usize> = (0..columns.len()).filter(|&column| !is_needed(&columns[column])).collect();
        let select = |name: &String| format!("{}{}", if is_needed(name) { "" } else { "NULL AS " }, quote(name, '"'));
        let list = if unfetched.is_empty() {
            "*".to_owned()
        } else {
            columns.iter().map(select).collect::<Vec<_>>().join(", ")
        };
        about.key = (!key.is_empty()).then_some(key);
        // An index that has all the needed columns would give the rows in its own order.
        self.read(&format!("SELECT {list} FROM {} NOT INDEXED", table.quoted('"')), &unfetched, about, context)
    }

    fn query(&self, query: &str, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
        // SQLite would take a misspelt "name" for a text, which is the same in every row.
        lock(&self.connection).set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false).map_err(failed)?;
        self.read(query, &[], About::new(&self.address, format_args!("sql:{query}"), "sqlite", options), context)
    }
}

fn value(stored: ValueRef) -> Value<'static> {
    match stored {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(integer) => Value::Number(Number::new(integer.into(), 0)),
        ValueRef::Real(real) => Value::Float(Float::new(real, Width::Double)),
        // SQLite stores any bytes as text without looking at them.
        ValueRef::Text(bytes) => match String::from_utf8(bytes.to_vec()) {
            Ok(text) => Value::Text(text.into()),
            Err(error) => Value::Bytes(error.into_bytes().into()),
        },
        ValueRef::Blob(bytes) => Value::Bytes(bytes.to_vec().into()),
    }
}

fn failed(error: rusqlite::Error) -> Error {
    let cause = match &error {
        rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
        rusqlite::Error::MultipleStatement => return crate::driver::not_a_query(),
        error => error.to_string(),
    };
    let failure = Error::new(format!("SQLite cannot read this: {cause}"));
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => failure.help("run again once the writer is done"),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            failure.help("the file is probably damaged, cut off or encrypted; copy it again")
        }
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly) => {
            failure.help("check that you may read the file, and the -wal or -journal file beside it")
        }
        _ => failure,
    }
}
