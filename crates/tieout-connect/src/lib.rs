//! Databases and Kafka topics as tieout datasets.
//!
//! A [`Location`] is an address and a [`Choice`]. [`connect`] opens the [`Database`] at an address, and [`open`] goes
//! from a location to its rows.

mod database;
mod driver;
mod gathered;
pub mod kafka;
mod location;
mod mongo;
mod mysql;
mod postgres;
mod secrets;
mod server;
mod settings;
mod sqlite;
pub mod write;

use std::sync::Arc;

use tieout_base::location::shown;
use tieout_base::{Error, ReadOptions, Result};
use tieout_dataset::{Context, Dataset, Needs};

pub use database::Database;
pub use location::{Choice, Location, TableName, quote};
pub use server::{Compared, Narrowed, Pair};

/// Opens the database at an address.
type Connect = fn(&str, &Context) -> Result<Arc<dyn Database>>;

/// How each kind of address starts, in any case.
const SCHEMES: &[(&str, Connect)] = &[
    ("mariadb://", mysql::connect),
    ("mysql://", mysql::connect),
    ("postgres://", postgres::connect),
    ("postgresql://", postgres::connect),
    ("adbc:", driver::adbc::connect),
    (kafka::SCHEME, kafka::connect),
    ("mongodb://", mongo::connect),
    ("mongodb+srv://", mongo::connect),
    ("odbc:", driver::odbc::connect),
    ("sqlite:", sqlite::connect),
];

fn connector(address: &str) -> Option<Connect> {
    let starts = |scheme: &str| address.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme));
    SCHEMES
        .iter()
        .find(|(scheme, _)| starts(scheme))
        .map(|&(_, connect)| connect)
        .or_else(|| sqlite::is_file(address).then_some(sqlite::connect))
}

/// Whether `location` is this crate's to open. No connection is made.
pub fn handles(location: &str) -> bool {
    connector(location.split_once('#').map_or(location, |(address, _)| address)).is_some()
}

/// Whether `location` is in a database that has tables, which a Kafka topic has not.
pub fn has_tables(location: &str) -> bool {
    handles(location) && !kafka::handles(location)
}

/// Opens the database at `address`, which is a location without its `#` and what follows.
pub fn connect(address: &str, context: &Context) -> Result<Arc<dyn Database>> {
    let connect = connector(address).ok_or_else(|| Error::new("this is not the address of a database"));
    connect.and_then(|connect| connect(address, context)).map_err(|error| error.in_file(shown(address)))
}

/// Opens the table or the query at `location`, for work that reads only the columns that it `needs`.
pub fn open(location: &str, needs: &Needs, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
    let open = |Location { address, choice }| connect(&address, context)?.open(&choice, needs, options, context);
    Location::parse(location).and_then(open).map_err(|error| error.in_file(shown(location)))
}
