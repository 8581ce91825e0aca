//! What PostgreSQL and MySQL share. Each describes its tables and speaks its SQL, and the rest is done here.

mod cells;
mod encoding;
mod fetched;
mod link;
mod narrowing;
mod pair;
mod pushdown;
mod relation;
pub mod settings;
mod snapshot;

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use tieout_base::{ReadOptions, Result};
use tieout_dataset::{Context, Dataset, Size};
use tieout_values::build::Digits;
use tieout_values::column::Mark;

pub use self::cells::{Cells, Gatherer};
pub use self::encoding::Encoding;
pub use self::link::{Runner, causes, lost};
pub use self::narrowing::{Compared, Narrowed};
pub use self::pair::Pair;
use self::relation::Relation;
use crate::{Database, TableName};

/// A database server.
pub trait Server: Send + Sync {
    /// What reports call this kind of server.
    fn format(&self) -> &'static str;

    /// See [`Database::tables`].
    fn tables(&self) -> Result<Vec<TableName>>;

    /// Describes a table or a view, and reads none of its rows.
    fn table(&self, name: &TableName) -> Result<Description>;

    /// Describes the result of a query, and does not run it.
    fn query(&self, query: &str) -> Result<Description>;

    /// Starts a transaction that can only read, and sees `relations` as they are now.
    fn begin(&self, relations: &[&Description]) -> Result<Box<dyn Reader<'_> + '_>>;

    /// SQL for a cell as text under `encoding`, or as empty text if it is NULL.
    fn encode(&self, column: &Column, encoding: Encoding) -> String;

    /// A query with four integers for each bucket that has rows: its number, how many rows it has, and the two sums of
    /// their hashes, each modulo 2^64 and less 2^63. The count is negative if a key repeats or a row has no hash.
    fn checksums(&self, from: &str, hashing: &Hashing) -> String;

    /// A query for some rows, in the order of a whole scan. Each has its position, its bucket, and then its columns.
    fn chosen(&self, relation: &Description, hashing: &Hashing, chosen: &Chosen) -> String;
}

/// One connection inside a transaction.
pub trait Reader<'a>: Send {
    /// Conditions that divide the rows of `relation`, in the order of a whole scan. None if they cannot be divided.
    fn parts(&mut self, _relation: &Description) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Another connection that sees exactly the same rows, if one can be had.
    fn join(&mut self) -> Result<Option<Box<dyn Reader<'a> + 'a>>> {
        Ok(None)
    }

    /// Runs `query` to its end.
    fn read(&mut self, query: &str, rows: &mut Gatherer) -> Result<()>;

    /// Ends the transaction, and keeps the connection for later. A reader that is only dropped closes it.
    fn finish(self: Box<Self>);
}

/// A table, a view or a query.
#[derive(Default)]
pub struct Description {
    /// What follows `FROM`.
    pub from: String,
    /// The same, for a scan of all rows whose order must not depend on which columns it reads.
    pub whole: String,
    pub columns: Vec<Column>,
    pub primary_key: Option<Vec<String>>,
    /// Whether the server makes sure that the primary key does not repeat.
    pub is_key_unique: bool,
    /// The server's estimate.
    pub size: Size,
    /// Whether it has a name, rather than being a query.
    pub is_named: bool,
    /// What the session may lock against a change of its definition: itself, or what a query reads.
    pub lockable: Vec<String>,
    /// Whether it is a table that holds its rows itself, rather than a view of others.
    pub is_heap: bool,
}

/// A column of a [`Description`].
#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    pub field: Field,
    /// The SQL that selects it as the field's type.
    pub selected: String,
}

/// How rows are hashed and put in buckets.
///
/// A hash is SHA-256 of the salt and the cells, with a comma before each cell. A row's bucket is the first 56 bits of
/// its key's hash, modulo the number of buckets. Its two words are the first 128 bits of the whole row's hash.
pub struct Hashing {
    /// Hexadecimal digits that are new for each run.
    pub salt: String,
    pub buckets: u64,
    /// The key's cells, as [`Server::encode`] gave them.
    pub key: Vec<String>,
    /// All the compared cells.
    pub row: Vec<String>,
    /// Whether a key could repeat.
    pub may_repeat: bool,
}

/// The rows that narrowing fetches: those in some buckets, and those at some positions.
pub struct Chosen<'a> {
    /// The SQL of each column.
    pub columns: Vec<&'a str>,
    /// Numbers with commas between them. There is at least one.
    pub buckets: String,
    /// The same.
    pub positions: String,
}

/// A column of decimals with this room, or with whatever room its values need.
pub fn decimal(name: &str, room: Option<Digits>) -> Field {
    match room.filter(|room| room.total() <= Digits::MAX) {
        Some(room) if room.total() <= 18 => {
            Field::new(name, DataType::Decimal64(room.total().max(1) as u8, room.places as i8), true)
        }
        Some(room) => Field::new(name, room.decimal(), true),
        None => Mark::Unbounded.put_on(Field::new(name, Digits { whole: 38, places: 38 }.decimal(), true)),
    }
}

/// A server as a [`Database`].
#[derive(Clone)]
pub struct Served {
    server: Arc<dyn Server>,
    address: String,
}

impl Served {
    pub fn at(address: &str, server: impl Server + 'static) -> Arc<dyn Database> {
        Arc::new(Self { server: Arc::new(server), address: address.to_owned() })
    }
}

impl Database for Served {
    fn tables(&self) -> Result<Vec<TableName>> {
        self.server.tables()
    }

    fn table(&self, name: &TableName, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
        context.check()?;
        Relation::open(self, &name.to_string(), self.server.table(name), options)
    }

    fn query(&self, query: &str, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
        context.check()?;
        Relation::open(self, &format!("sql:{query}"), self.server.query(query), options)
    }
}
