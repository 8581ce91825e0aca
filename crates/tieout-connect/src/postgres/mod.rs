//! PostgreSQL.

mod catalog;
mod connection;
mod copy;
mod hashing;
mod settings;
mod tls;
mod transaction;
mod types;

use std::sync::{Arc, Mutex, OnceLock};

use tieout_base::Result;
use tieout_dataset::Context;
use tieout_dataset::storage::lock;

use self::catalog::Listed;
use self::connection::Connection;
use self::settings::Target;
use self::transaction::Transaction;
use crate::server::{Chosen, Column, Description, Encoding, Hashing, Reader, Served, Server};
use crate::{Database, TableName};

/// Connects to the database at a `postgres://` URL.
pub fn connect(address: &str, context: &Context) -> Result<Arc<dyn Database>> {
    let target = Target::of(address)?;
    let first = Connection::open(&target, context)?;
    let (version, is_utf8, context) = (first.version, first.is_utf8, context.clone());
    let server = Postgres { target, context, version, is_utf8, idle: Mutex::new(vec![first]), listed: OnceLock::new() };
    Ok(Served::at(address, server))
}

/// Runs statements that may change the database.
pub fn execute(address: &str, statements: &str, context: &Context) -> Result<()> {
    Connection::open(&Target::of(address)?, context)?.execute(statements)
}

struct Postgres {
    target: Target,
    context: Context,
    /// The major version.
    version: u32,
    /// Whether the database keeps its text as UTF-8.
    is_utf8: bool,
    /// Connections that are in no transaction.
    idle: Mutex<Vec<Connection>>,
    listed: OnceLock<Vec<Listed>>,
}

impl Postgres {
    /// A connection on which a transaction has begun that can only read, and has no snapshot yet.
    fn connection(&self) -> Result<Connection> {
        const BEGIN: &str = "begin isolation level repeatable read, read only";
        // The server may have closed one while it was idle.
        let idle = std::iter::from_fn(|| lock(&self.idle).pop()).find(|idle| idle.execute(BEGIN).is_ok());
        idle.map_or_else(
            || Connection::open(&self.target, &self.context).and_then(|new| new.execute(BEGIN).map(|()| new)),
            Ok,
        )
    }

    fn release(&self, connection: Connection) {
        if connection.execute("rollback").is_ok() {
            lock(&self.idle).push(connection);
        }
    }

    /// Does `work` in a transaction of its own.
    fn briefly<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let connection = self.connection()?;
        let result = connection.execute(transaction::SETTINGS).and_then(|()| work(&connection));
        self.release(connection);
        result
    }

    fn listed(&self) -> Result<&[Listed]> {
        match self.listed.get() {
            Some(listed) => Ok(listed),
            None => self.briefly(catalog::list).map(|listed| &self.listed.get_or_init(|| listed)[..]),
        }
    }
}

impl Server for Postgres {
    fn format(&self) -> &'static str {
        "postgresql"
    }

    fn tables(&self) -> Result<Vec<TableName>> {
        let mut tables: Vec<_> = self.listed()?.iter().filter(|listed| listed.is_table).map(Listed::short).collect();
        tables.sort();
        Ok(tables)
    }

    fn table(&self, name: &TableName) -> Result<Description> {
        let listed = catalog::find(name, self.listed()?)?;
        self.briefly(|connection| catalog::table(connection, listed))
    }

    fn query(&self, query: &str) -> Result<Description> {
        self.briefly(|connection| catalog::query(connection, query))
    }

    fn begin(&self, relations: &[&Description]) -> Result<Box<dyn Reader<'_> + '_>> {
        Ok(Box::new(Transaction::begin(self, relations)?))
    }

    fn encode(&self, column: &Column, encoding: Encoding) -> String {
        hashing::encode(column, encoding, self.is_utf8)
    }

    fn checksums(&self, from: &str, hashing: &Hashing) -> String {
        hashing::checksums(from, hashing)
    }

    fn chosen(&self, relation: &Description, hashing: &Hashing, chosen: &Chosen) -> String {
        hashing::chosen(relation, hashing, chosen)
    }
}
