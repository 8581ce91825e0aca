//! What follows the `#` of a cluster's address: a table, a query or a path.

use std::sync::Arc;

use arrow::array::AsArray;
use tieout_connect::{Choice, Database, Location, TableName};
use tieout_dataset::{Context, Dataset};
use tieout_model::{Error, Format, ReadOptions, Result};
use tieout_sql::spark::identifier;

use crate::client::Cluster;
use crate::table::Table;

/// The stores that a cluster may reach by itself, each with the scheme by which Hadoop knows it.
const STORES: [(&str, &str); 8] = [
    ("hdfs", "hdfs"),
    ("s3", "s3a"),
    ("s3a", "s3a"),
    ("gs", "gs"),
    ("abfs", "abfs"),
    ("abfss", "abfss"),
    ("wasb", "wasb"),
    ("wasbs", "wasbs"),
];

/// Something on a cluster.
pub enum Place {
    Chosen(Choice),
    Path(String),
}

impl Place {
    /// The address in `location`, and the place there.
    pub fn parse(location: &str) -> Result<(&str, Self)> {
        let (address, place) = location.split_once('#').unwrap_or((location, ""));
        let scheme =
            place.split_once(":/").map(|(scheme, _)| scheme).filter(|scheme| !scheme.eq_ignore_ascii_case("sql"));
        if place.starts_with('/') || scheme.is_some_and(|scheme| scheme.chars().all(char::is_alphanumeric)) {
            return Ok((address, Place::Path(place.to_owned())));
        }
        Ok((address, Place::Chosen(Location::parse(&format!("#{place}"))?.choice)))
    }

    /// The path for a `location` in an object store or in HDFS, unless it holds a credential.
    pub fn in_store(location: &str) -> Option<Self> {
        let (scheme, rest) =
            location.split_once("://").filter(|_| tieout_model::location::shown(location) == location)?;
        let (_, scheme) = STORES.iter().find(|store| store.0.eq_ignore_ascii_case(scheme))?;
        Some(Place::Path(format!("{scheme}://{rest}")))
    }

    /// Its rows as Spark reads them, under a `name` for reports. A path is taken for a plain folder of Parquet.
    pub fn open(&self, cluster: &Arc<Cluster>, name: &str, options: &ReadOptions, context: &Context) -> Result<Table> {
        self.refuse(options)?;
        let from = match self {
            Place::Chosen(Choice::Table(name)) => quoted(name),
            // Only a query can stand here, so nothing is ever changed. The line end closes a comment.
            Place::Chosen(Choice::Query(query)) => format!("({query}\n)"),
            Place::Path(path) => format!("parquet.{}", identifier(path)),
            Place::Chosen(_) => {
                return Err(Error::new("this is a whole cluster, and one table is needed")
                    .help("add #db.table, #sql: and a query, or # and a path that the cluster can read"));
            }
        };
        let mut table = Table::of_query(cluster, &format!("SELECT * FROM {from}"), name, options, context)?;
        if matches!(self, Place::Chosen(Choice::Table(_))) && table.has_instants() {
            let note = "Spark reads timestamps to the microsecond; name the table's folder to see finer ones";
            table.input.notes.push(note.to_owned());
        }
        Ok(table)
    }

    /// An error for any of `options` that Spark would not follow.
    pub fn refuse(&self, options: &ReadOptions) -> Result<()> {
        let mut others = options.clone();
        (others.timezone, others.decimal, others.date_format) = (None, None, None);
        others.format.take_if(|_| matches!(self, Place::Path(_)));
        if others != ReadOptions::default() {
            return Err(Error::new(
                "Spark does the reading, so --read can give only timezone, decimal, date-format and a path's format",
            )
            .help("say the rest in a #sql: query, or with --read-source or --read-target for the other side"));
        }
        Ok(())
    }
}

pub fn quoted(name: &TableName) -> String {
    name.quoted('`')
}

/// The format of a path, as its options or its name give it.
pub fn named_format(path: &str, options: &ReadOptions) -> Option<Format> {
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    options.format.or_else(|| name.split('.').skip(1).filter_map(|ending| ending.parse().ok()).last())
}

/// Whether the cluster sees anything at `path`.
pub fn exists(cluster: &Arc<Cluster>, path: &str, context: &Context) -> Result<bool> {
    Ok(crate::paths::find(cluster, path, context)?.is_some())
}

/// The catalog of a cluster.
pub struct Catalog {
    pub cluster: Arc<Cluster>,
    pub context: Context,
}

impl Catalog {
    /// One column of text of a statement's result.
    fn words(&self, statement: &str, column: usize) -> Result<Vec<String>> {
        let batch = self.cluster.query_quietly(statement, &self.context)?.whole()?;
        Ok(batch.column(column).as_string::<i32>().iter().flatten().map(str::to_owned).collect())
    }

    fn open_place(
        &self,
        choice: Choice,
        name: &str,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Arc<dyn Dataset>> {
        let name = format!("{}#{name}", self.cluster.address.name);
        Ok(Arc::new(Place::Chosen(choice).open(&self.cluster, &name, options, context)?))
    }
}

impl Database for Catalog {
    fn tables(&self) -> Result<Vec<TableName>> {
        let mut tables = Vec::new();
        for schema in self.words("SHOW NAMESPACES", 0)? {
            let within =
                |what: &str| self.words(&format!("SHOW {what} IN {}", identifier(schema.trim_matches('`'))), 1);
            // The session's own views are in both lists.
            let (all, views) = (within("TABLES")?, within("VIEWS")?);
            let own = all.into_iter().filter(|name| !views.contains(name));
            tables.extend(own.map(|name| TableName::new([schema.trim_matches('`').to_owned()], name)));
        }
        tables.sort();
        Ok(tables)
    }

    fn table(&self, name: &TableName, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
        self.open_place(Choice::Table(name.clone()), &name.to_string(), options, context)
    }

    fn query(&self, query: &str, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
        self.open_place(Choice::Query(query.to_owned()), &format!("sql:{query}"), options, context)
    }
}
