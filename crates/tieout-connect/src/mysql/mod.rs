//! MySQL and MariaDB.

mod catalog;
mod connection;
mod hashing;
mod settings;
mod types;

use std::sync::{Arc, Mutex};

use tieout_base::Result;
use tieout_dataset::Context;
use tieout_dataset::storage::lock;

use self::connection::Connection;
use self::settings::Target;
use crate::server::{Chosen, Column, Description, Encoding, Gatherer, Hashing, Reader, Served, Server};
use crate::{Database, TableName};

/// Connects to the database at a `mysql://` or `mariadb://` URL.
pub fn connect(address: &str, context: &Context) -> Result<Arc<dyn Database>> {
    let target = Target::of(address)?;
    let mut first = Connection::open(&target, context)?;
    let is_mariadb = first.texts("select version() limit 1")?.concat().concat().contains("MariaDB");
    Ok(Served::at(address, Mysql { target, context: context.clone(), is_mariadb, idle: Mutex::new(vec![first]) }))
}

/// Runs statements that may change the database, under the server's own settings.
pub fn execute(address: &str, statements: &str, context: &Context) -> Result<()> {
    Connection::plain(&Target::of(address)?, context)?.execute(statements)
}

struct Mysql {
    target: Target,
    context: Context,
    is_mariadb: bool,
    /// Connections that are in no transaction.
    idle: Mutex<Vec<Connection>>,
}

impl Mysql {
    fn transaction(&self) -> Result<Transaction<'_>> {
        const BEGIN: &str = "start transaction with consistent snapshot, read only";
        let begin = |mut connection: Connection| {
            connection.texts(BEGIN).map(|_| Transaction { server: self, connection, computes: false })
        };
        // The server may have closed one while it was idle.
        let idle = std::iter::from_fn(|| lock(&self.idle).pop()).find_map(|idle| begin(idle).ok());
        idle.map_or_else(|| begin(Connection::open(&self.target, &self.context)?), Ok)
    }

    /// Does `work` in a transaction of its own.
    fn briefly<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut transaction = Box::new(self.transaction()?);
        let result = work(&mut transaction.connection);
        transaction.finish();
        result
    }
}

impl Server for Mysql {
    fn format(&self) -> &'static str {
        if self.is_mariadb { "mariadb" } else { "mysql" }
    }

    fn tables(&self) -> Result<Vec<TableName>> {
        self.briefly(catalog::tables)
    }

    fn table(&self, name: &TableName) -> Result<Description> {
        self.briefly(|connection| catalog::table(connection, name, self.is_mariadb))
    }

    fn query(&self, query: &str) -> Result<Description> {
        self.briefly(|connection| catalog::query(connection, query))
    }

    fn begin(&self, relations: &[&Description]) -> Result<Box<dyn Reader<'_> + '_>> {
        let computes = relations.iter().any(|relation| !relation.is_heap);
        Ok(Box::new(Transaction { computes, ..self.transaction()? }))
    }

    fn encode(&self, column: &Column, encoding: Encoding) -> String {
        hashing::encode(column, encoding)
    }

    fn checksums(&self, from: &str, hashing: &Hashing) -> String {
        hashing::checksums(from, hashing)
    }

    fn chosen(&self, relation: &Description, hashing: &Hashing, chosen: &Chosen) -> String {
        hashing::chosen(relation, hashing, chosen)
    }
}

/// No other connection can join it without a lock that stops all writers.
struct Transaction<'a> {
    server: &'a Mysql,
    connection: Connection,
    /// Whether it reads a view or a query, whose values the server works out.
    computes: bool,
}

impl<'a> Reader<'a> for Transaction<'a> {
    fn read(&mut self, query: &str, rows: &mut Gatherer) -> Result<()> {
        self.connection.texts(hashing::RESET)?;
        self.connection.read(query, rows)?;
        if self.computes { self.connection.check_whole() } else { Ok(()) }
    }

    fn finish(mut self: Box<Self>) {
        if self.connection.texts("rollback").is_ok() {
            lock(&self.server.idle).push(self.connection);
        }
    }
}
