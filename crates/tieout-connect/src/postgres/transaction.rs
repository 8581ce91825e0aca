//! Connections that share one snapshot.

use tieout_base::{Error, Result};

use super::connection::Connection;
use super::{Postgres, catalog};
use crate::server::{Description, Gatherer, Reader};

/// Whatever could change how a value or a query reads. They end with the transaction, as a pooler needs.
pub const SETTINGS: &str = "set local timezone = 'UTC'; set local datestyle = 'ISO, MDY'; \
    set local intervalstyle = 'postgres'; set local extra_float_digits = 3; set local bytea_output = 'hex'; \
    set local standard_conforming_strings = on; set local synchronize_seqscans = off; \
    set local idle_in_transaction_session_timeout = 0";
/// A table is read in the order in which it is stored, and a policy that hides rows of it is an error.
const FOR_TABLES: &str = "set local row_security = off; set local enable_indexonlyscan = off; \
    set local max_parallel_workers_per_gather = 0; set local jit = off";
/// The pages of one part, which are 16 MB as a rule.
const PART: u64 = 2048;
/// The first version that reads a range of pages without reading the others.
const RANGE_SCANS: u32 = 14;

pub struct Transaction<'a> {
    server: &'a Postgres,
    connection: Connection,
    /// The statement that locks the relations, unless one of them cannot be locked.
    lock: Option<String>,
    settings: String,
    /// The snapshot's name, once it has one.
    exported: Option<String>,
    /// A connection has failed to join, as it does past a limit on connections.
    is_full: bool,
}

/// A query may also read through a function, or what the user may not lock.
fn is_locked_whole(relation: &Description) -> bool {
    relation.is_named && !relation.lockable.is_empty()
}

impl<'a> Transaction<'a> {
    pub fn begin(server: &'a Postgres, relations: &[&Description]) -> Result<Self> {
        let connection = server.connection()?;
        let lockable: Vec<&str> =
            relations.iter().flat_map(|relation| &relation.lockable).map(String::as_str).collect();
        let lock = format!("lock table {} in access share mode", lockable.join(", "));
        let named = relations.iter().any(|relation| relation.is_named);
        let settings = if named { format!("{SETTINGS}; {FOR_TABLES}") } else { SETTINGS.to_owned() };
        // The lock comes before the snapshot: to an older snapshot, a table that was truncated and loaded is empty.
        connection.execute(&if lockable.is_empty() { settings.clone() } else { format!("{settings}; {lock}") })?;
        for relation in relations {
            if !catalog::is_as_described(&connection, relation)? {
                return Err(Error::new("its columns changed while it was being opened").help("run again"));
            }
        }
        let lock = relations.iter().all(|relation| is_locked_whole(relation)).then_some(lock);
        Ok(Self { server, connection, lock, settings, exported: None, is_full: false })
    }

    fn one(&self, query: &str) -> Result<String> {
        let cell = self.connection.texts(query)?.into_iter().flatten().next();
        cell.ok_or_else(|| Error::new(format!("the server gave no answer to `{query}`")))
    }
}

impl<'a> Reader<'a> for Transaction<'a> {
    fn parts(&mut self, relation: &Description) -> Result<Vec<String>> {
        if !(relation.is_heap && is_locked_whole(relation) && self.server.version >= RANGE_SCANS) {
            return Ok(Vec::new());
        }
        let name = relation.from.replace('\'', "''");
        let pages = self.one(&format!("select pg_relation_size('{name}') / current_setting('block_size')::int8"))?;
        let parts = pages.parse::<u64>().map_err(Error::internal)?.div_ceil(PART);
        // The last part has no end, so that every row is in one whatever the size was.
        let part = |part: u64| match (part * PART, part + 1 == parts) {
            (first, true) => format!("ctid >= '({first},0)'::tid"),
            (first, false) => format!("ctid >= '({first},0)'::tid and ctid < '({},0)'::tid", first + PART),
        };
        Ok((0..parts).filter(|_| parts > 1).map(part).collect())
    }

    fn join(&mut self) -> Result<Option<Box<dyn Reader<'a> + 'a>>> {
        let Some(lock) = self.lock.clone().filter(|_| !self.is_full) else { return Ok(None) };
        let exported = self.exported.clone().map_or_else(|| self.one("select pg_export_snapshot()"), Ok)?;
        // Were it to wait behind a writer that waits for the first connection, none of them would ever go on.
        let start = format!("set transaction snapshot '{exported}'; {}; {lock} nowait", self.settings);
        let joined = self.server.connection().and_then(|connection| connection.execute(&start).map(|()| connection));
        (self.exported, self.is_full) = (Some(exported), joined.is_err());
        let (server, settings) = (self.server, String::new());
        let other = |connection| Self { server, connection, lock: None, settings, exported: None, is_full: true };
        Ok(joined.ok().map(|connection| Box::new(other(connection)) as Box<dyn Reader<'a>>))
    }

    fn read(&mut self, query: &str, rows: &mut Gatherer) -> Result<()> {
        self.connection.copy(query, rows)
    }

    fn finish(self: Box<Self>) {
        self.server.release(self.connection);
    }
}
