//! Databases that are reached through a driver of their makers', by ADBC or ODBC.

pub mod adbc;
#[cfg(feature = "odbc")]
pub mod odbc;
mod table;

use std::sync::Arc;

use tieout_base::{Error, ReadOptions, Result, names};
use tieout_dataset::{Context, Dataset};

use self::table::Table;
use crate::gathered::About;
use crate::{Database, TableName};

/// Schemas that hold the system's own tables, in one database or another.
const SYSTEM_SCHEMAS: [&str; 8] =
    ["information_schema", "pg_catalog", "pg_toast", "sys", "sysibm", "syscat", "systools", "dbc"];

/// What is read through a driver.
#[derive(Clone, Copy, PartialEq)]
enum Asked {
    Table,
    Query,
}

/// The statements that start a transaction on the database of a `vendor`, in lower case. It may refuse any of them.
fn guards(vendor: &str, asked: Asked) -> impl Iterator<Item = &'static str> {
    // A policy that hides rows of a table is then an error.
    let all_rows = (asked == Asked::Table && vendor.contains("postgresql")).then_some("SET LOCAL row_security = off");
    all_rows.into_iter().chain(["SET TRANSACTION READ ONLY"])
}

/// What ADBC and ODBC both offer.
trait Driver: Send + Sync + 'static {
    /// The format of its datasets.
    const FORMAT: &str;

    /// The mark that quotes a name.
    fn quote(&self) -> char;

    /// Whether a result without rows has the types that one with rows would.
    fn declares_types(&self) -> bool {
        true
    }

    /// The tables and views of the current catalogue.
    fn list(&self) -> Result<Vec<Listed>>;

    /// The columns of a table's primary key; none if it has none, or if the driver cannot tell.
    fn key(&self, table: &Listed) -> Vec<String>;

    /// The result of a query, in a transaction that is never committed.
    fn read(&self, query: &str, asked: Asked, about: About, context: &Context) -> Result<Arc<dyn Dataset>>;
}

/// A table or a view that a driver lists.
struct Listed {
    /// Empty in a database that has no schemas.
    schema: String,
    name: String,
    /// In the driver's words, such as `BASE TABLE` or `VIEW`.
    kind: String,
    /// Whether its bare name is known to reach it.
    is_current: bool,
}

impl Listed {
    fn is_users_table(&self) -> bool {
        let kind = self.kind.to_lowercase();
        let others = ["view", "system", "temporary", "index", "synonym", "alias", "sequence", "toast"];
        !others.iter().any(|other| kind.contains(other)) && !SYSTEM_SCHEMAS.contains(&&*self.schema.to_lowercase())
    }

    fn named(&self, with_schema: bool) -> TableName {
        TableName::new((with_schema && !self.schema.is_empty()).then(|| self.schema.clone()), &self.name)
    }
}

/// A driver as a database.
struct Driven<D> {
    address: String,
    driver: Arc<D>,
}

impl<D: Driver> Database for Driven<D> {
    fn tables(&self) -> Result<Vec<TableName>> {
        let listed = self.driver.list()?.into_iter().filter(Listed::is_users_table);
        let mut tables: Vec<_> = listed.map(|table| table.named(!table.is_current)).collect();
        tables.sort();
        Ok(tables)
    }

    fn table(&self, name: &TableName, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
        // A quoted name must be in its own case. No schema is ever added, so that the database chooses as it always does.
        // What the driver does not list, such as a table of another catalogue, is asked for as it was typed.
        let listed = self.driver.list().unwrap_or_default();
        let as_typed = |table: &Listed| table.named(name.parts().len() > 1);
        let mut known: Vec<_> = listed.iter().map(as_typed).collect();
        known.sort();
        known.dedup();
        let is_listed = known.iter().any(|other| names::loose(&other.to_string()) == names::loose(&name.to_string()));
        let name = if is_listed { &known[name.find_in(&known)?] } else { name };

        let mut about = About::new(&self.address, name, D::FORMAT, options);
        let namesakes: Vec<_> = listed.iter().filter(|table| as_typed(table) == *name).collect();
        let table = namesakes.iter().find(|table| table.is_current || namesakes.len() == 1);
        about.key = table.map(|table| self.driver.key(table)).filter(|key| !key.is_empty());
        let parts = name.parts().iter().map(|part| quoted(part, self.driver.quote())).collect::<Result<Vec<_>>>()?;
        Table::open(self.driver.clone(), parts.join("."), about, context).map_err(|error| {
            let own =
                listed.iter().filter(|table| !is_listed && !SYSTEM_SCHEMAS.contains(&&*table.schema.to_lowercase()));
            let own: Vec<_> = own.map(|table| as_typed(table).to_string()).collect();
            let closest = names::closest(&name.to_string(), own.iter().map(String::as_str));
            closest.into_iter().fold(error, |error, closest| error.help(format!("the closest name is `{closest}`")))
        })
    }

    fn query(&self, query: &str, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
        if !is_one_query(query) {
            return Err(not_a_query().help("write one SELECT, with no semicolon in it, not even between quotes"));
        }
        self.driver.read(
            query,
            Asked::Query,
            About::new(&self.address, format_args!("sql:{query}"), D::FORMAT, options),
            context,
        )
    }
}

/// `name` between two of `mark`. Where that is not the standard's, some databases take a backslash for an escape.
fn quoted(name: &str, mark: char) -> Result<String> {
    if mark != '"' && name.contains('\\') {
        return Err(Error::new(format!("`{name}` cannot be quoted safely")).help("read it with #sql: and a query"));
    }
    Ok(crate::quote(name, mark))
}

/// The error for a statement that might write.
pub fn not_a_query() -> Error {
    Error::new("this is not one query, and tieout only reads").help("write one SELECT after #sql:")
}

/// Whether `sql` is one statement that starts as a query does. Several databases commit a `DROP` at once, whatever the
/// transaction. Dialects disagree on how a quote is escaped, so a semicolon counts even between quotes.
fn is_one_query(sql: &str) -> bool {
    let mut rest = sql;
    let start = loop {
        rest = rest.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '(');
        let comment = |open, close| Some(rest.strip_prefix(open)?.split_once(close).map_or("", |(_, after)| after));
        match comment("--", "\n").or_else(|| comment("/*", "*/")) {
            Some(after) => rest = after,
            None => break rest.split(|letter: char| !letter.is_ascii_alphabetic()).next().unwrap_or_default(),
        }
    };
    !sql.contains(';') && ["select", "sel", "with", "values", "table", "from"].contains(&&*start.to_lowercase())
}

/// Stands in for ODBC in a build that lacks it.
#[cfg(not(feature = "odbc"))]
pub mod odbc {
    use super::*;

    pub fn connect(_: &str, _: &Context) -> Result<Arc<dyn Database>> {
        Err(Error::new("this build of tieout has no ODBC")
            .help("install unixODBC, and build with `cargo build --release --features odbc`"))
    }
}
