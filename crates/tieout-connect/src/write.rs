//! Changing a database, as a test does to set one up. All else in this crate only reads.

use tieout_base::location::shown;
use tieout_base::{Error, Result};
use tieout_dataset::Context;

use crate::{mysql, postgres, sqlite};

/// A kind of database that tieout can change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// PostgreSQL.
    Postgres,
    /// MySQL or MariaDB.
    Mysql,
    /// A SQLite file, which need not be there yet.
    Sqlite,
}

impl Dialect {
    /// The kind of the database at `address`.
    pub fn of(address: &str) -> Result<Self> {
        let scheme = address.split_once(':').map_or("", |parts| parts.0).to_ascii_lowercase();
        match scheme.as_str() {
            "postgres" | "postgresql" => Ok(Self::Postgres),
            "mysql" | "mariadb" => Ok(Self::Mysql),
            "sqlite" => Ok(Self::Sqlite),
            _ if !address.contains("://") && !["odbc", "adbc"].contains(&scheme.as_str()) => Ok(Self::Sqlite),
            _ => Err(Error::new(format!("tieout cannot write to {}", shown(address)))
                .help("it writes to PostgreSQL, MySQL and SQLite; for any other, `run` the database's own client")),
        }
    }
}

/// Runs statements at `address`, up to the first that fails.
pub fn execute(address: &str, statements: &str, context: &Context) -> Result<()> {
    let executed = match Dialect::of(address)? {
        Dialect::Postgres => postgres::execute(address, statements, context),
        Dialect::Mysql => mysql::execute(address, statements, context),
        Dialect::Sqlite => sqlite::execute(address, statements),
    };
    executed.map_err(|error| error.in_file(shown(address)))
}
