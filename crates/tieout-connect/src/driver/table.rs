//! A table behind a driver, of which only the columns that are used are fetched.

use std::sync::{Arc, OnceLock};

use arrow::datatypes::{Schema, SchemaRef};
use tieout_base::{Error, Input, Place, ReadOptions, Result};
use tieout_dataset::{Context, Dataset, Remote, Scan, ScanRequest, Size, Wanted, slots_of, spool};

use super::{Asked, Driver, quoted};
use crate::gathered::About;

/// A table whose columns are known, and whose rows are not yet.
pub(super) struct Table<D> {
    driver: Arc<D>,
    /// Its name in SQL.
    name: String,
    about: About,
    schema: SchemaRef,
    /// The copy of a caller that scans without asking for one.
    scanned: OnceLock<Result<Arc<dyn Dataset>>>,
}

impl<D: Driver> Table<D> {
    pub fn open(driver: Arc<D>, name: String, about: About, context: &Context) -> Result<Arc<dyn Dataset>> {
        if !driver.declares_types() {
            return driver.read(&format!("SELECT * FROM {name}"), Asked::Table, about, context);
        }
        let schema = driver
            .read(&format!("SELECT * FROM {name} WHERE 1 = 0"), Asked::Table, about.clone(), context)?
            .schema()
            .clone();
        Ok(Arc::new(Self { driver, name, about, schema, scanned: OnceLock::new() }))
    }
}

impl<D: Driver> Remote for Table<D> {
    fn copy(&self, wanted: &Wanted, context: &Context) -> Result<Arc<dyn Dataset>> {
        let copy = || {
            let name = |&column: &usize| quoted(self.schema.field(column).name(), self.driver.quote());
            let names = wanted.columns.iter().map(name).collect::<Result<Vec<_>>>()?;
            let list = if names.is_empty() { "1".to_owned() } else { names.join(", ") };
            let query = format!("SELECT {list} FROM {}", self.name);
            spool(self.driver.read(&query, Asked::Table, self.about.clone(), context)?, context)
        };
        let rows = copy().map_err(|error| error.in_file(&self.about.input.name))?;
        let mut fields = self.schema.fields().to_vec();
        for (&column, fetched) in wanted.columns.iter().zip(rows.schema().fields()) {
            fields[column] = Arc::new((**fetched).clone().with_name(fields[column].name()));
        }
        Ok(Arc::new(Copied { rows, columns: wanted.columns.clone(), schema: Arc::new(Schema::new(fields)) }))
    }
}

impl<D: Driver> Dataset for Table<D> {
    fn input(&self) -> Input {
        self.about.input.clone()
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        Size::default()
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        let copy = self.scanned.get_or_init(|| self.copy(&Wanted::all(self), request.context));
        let copy = copy.as_ref().map_err(Clone::clone)?;
        match request.columns.iter().find(|&&column| copy.schema().field(column) != self.schema.field(column)) {
            Some(&column) => {
                let name = self.schema.field(column).name();
                let error = Error::new(format!("a value in the column `{name}` does not fit its declared type"));
                Err(error.in_file(&self.about.input.name).help("read the table with #sql: and a query"))
            }
            None => copy.scan(request),
        }
    }

    fn place(&self, position: u64) -> Place {
        Place::at(position + 1)
    }

    fn options(&self) -> &ReadOptions {
        &self.about.options
    }

    fn is_repeatable(&self) -> bool {
        false
    }

    fn remote(&self) -> Option<&dyn Remote> {
        Some(self)
    }

    fn primary_key(&self) -> Option<Vec<String>> {
        self.about.key.clone()
    }
}

/// Some columns of a table, under the table's own numbers.
struct Copied {
    rows: Arc<dyn Dataset>,
    columns: Vec<usize>,
    schema: SchemaRef,
}

impl Dataset for Copied {
    fn input(&self) -> Input {
        self.rows.input()
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        self.rows.size()
    }

    fn scan<'a>(&'a self, mut request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        request.columns = slots_of(&request.columns, &self.columns)?;
        self.rows.scan(request)
    }

    fn place(&self, position: u64) -> Place {
        self.rows.place(position)
    }

    fn options(&self) -> &ReadOptions {
        self.rows.options()
    }

    fn primary_key(&self) -> Option<Vec<String>> {
        self.rows.primary_key()
    }
}
