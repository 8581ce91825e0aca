//! A topic as a database, which holds nothing but its messages.

use std::sync::Arc;

use tieout_base::{Error, ReadOptions, Result};
use tieout_dataset::{Context, Dataset, Needs};

use super::rows;
use crate::{Choice, Database, TableName};

pub fn connect(address: &str, _: &Context) -> Result<Arc<dyn Database>> {
    Ok(Arc::new(Messages { address: address.to_owned() }))
}

struct Messages {
    address: String,
}

fn no_tables() -> Error {
    Error::new("a topic has no tables, and takes no query").help("write kafka://HOST:PORT/TOPIC")
}

impl Database for Messages {
    fn tables(&self) -> Result<Vec<TableName>> {
        Err(no_tables())
    }

    fn table(&self, name: &TableName, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
        rows::read(&format!("{}#{}", self.address, name.parts().join(".")), options, context)
    }

    fn query(&self, _: &str, _: &ReadOptions, _: &Context) -> Result<Arc<dyn Dataset>> {
        Err(no_tables())
    }

    fn open(&self, choice: &Choice, _: &Needs, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
        match choice {
            Choice::Whole => rows::read(&self.address, options, context),
            Choice::Table(name) => self.table(name, options, context),
            _ => Err(no_tables()),
        }
    }
}
