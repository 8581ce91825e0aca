//! ADBC drivers, which hand over Arrow arrays: `adbc:DRIVER?OPTION=VALUE`, or `adbc:` and a URI that names its driver.

use std::sync::{Arc, Mutex};

use adbc_core::options::{AdbcVersion, InfoCode, ObjectDepth, OptionConnection, OptionDatabase, OptionValue};
use adbc_core::{Connection as _, Database as _, Driver as _, LOAD_FLAG_DEFAULT, Optionable, Statement as _};
use adbc_driver_manager::{ManagedConnection, ManagedDatabase, ManagedDriver, ManagedStatement};
use arrow::array::{Array, RecordBatch, RecordBatchReader, StructArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use tieout_base::{Error, Input, Place, ReadOptions, Result};
use tieout_dataset::storage::lock;
use tieout_dataset::{Batch, Context, Dataset, Parts, Positions, Scan, ScanRequest, Size};
use tieout_files::{adapt_arrow, arrow_column};
use tieout_values::column::Mark;
use tieout_values::{Value, cell};

use super::{Asked, Driven, Driver, Listed, guards};
use crate::gathered::About;
use crate::{Database, secrets, settings};

/// Databases that take a name in double quotes for a text.
const BACKTICKED: [&str; 6] = ["bigquery", "databricks", "spark", "hive", "mysql", "mariadb"];

type Reader = Box<dyn RecordBatchReader + Send>;

/// Loads the driver, and connects.
pub fn connect(address: &str, _: &Context) -> Result<Arc<dyn Database>> {
    let (target, version) = (&address["adbc:".len()..], AdbcVersion::V110);
    let is_uri = target.split_once("://").is_some_and(|(scheme, _)| !scheme.contains('?'));
    let database = if is_uri {
        ManagedDatabase::from_uri(target, None, version, LOAD_FLAG_DEFAULT, None)
    } else {
        let (name, mut options) = settings::split(target)?;
        let entrypoint = options.iter().position(|option| option.0 == "entrypoint").map(|at| options.remove(at).1);
        let entrypoint = entrypoint.as_deref().map(str::as_bytes);
        let load = |version| ManagedDriver::load_from_name(name, entrypoint, version, LOAD_FLAG_DEFAULT, None);
        let mut driver = load(version).or_else(|_| load(AdbcVersion::V100)).map_err(|error| {
            failed(address, error.message).help("name an installed ADBC driver, or give the path of its library")
        })?;
        let option = |(name, value): (String, String)| (OptionDatabase::Other(name), OptionValue::String(value));
        driver.new_database_with_opts(options.into_iter().map(option))
    };
    let database = database.map_err(|error| failed(address, error.message))?;
    let connection = database.new_connection().map_err(|error| failed(address, error.message))?;
    let vendor = connection.get_info(Some([InfoCode::VendorName].into())).ok().and_then(|info| rows(info).ok());
    let vendor = vendor.iter().flatten().map(|row| text(row, "info_value")).collect::<String>().to_lowercase();
    let current = |option| connection.get_option_string(option).ok().filter(|name| !name.is_empty());
    let (catalog, schema) = (current(OptionConnection::CurrentCatalog), current(OptionConnection::CurrentSchema));
    let driver = Adbc { address: address.to_owned(), vendor, catalog, schema, connection, database };
    Ok(Arc::new(Driven { address: address.to_owned(), driver: Arc::new(driver) }))
}

struct Adbc {
    address: String,
    /// The name of the database's product, in lower case.
    vendor: String,
    /// The current catalogue and schema, where the driver tells them.
    catalog: Option<String>,
    schema: Option<String>,
    /// For questions about tables. Each result has a connection of its own.
    connection: ManagedConnection,
    database: ManagedDatabase,
}

impl Adbc {
    /// The name of the schema, and the driver's description, of each table; or of those that are named like `table`.
    fn objects(&self, table: Option<&Listed>) -> Result<Vec<(String, Value<'static>)>> {
        let depth = if table.is_some() { ObjectDepth::All } else { ObjectDepth::Tables };
        let schema = table.map(|table| &*table.schema).filter(|schema| !schema.is_empty());
        let name = table.map(|table| &*table.name);
        let found = self.connection.get_objects(depth, self.catalog.as_deref(), schema, name, None, None);
        let catalogs = rows(found.map_err(|error| failed(&self.address, error.message))?);
        let catalogs = catalogs.map_err(|error| failed(&self.address, error))?;
        // The names that were given are patterns, in which `_` stands for any letter.
        let is_current = |own: &&Value| self.catalog.as_ref().is_none_or(|name| text(own, "catalog_name") == *name);
        let schemas = catalogs.iter().filter(is_current).flat_map(|catalog| items(catalog, "catalog_db_schemas"));
        let tables = schemas.flat_map(|schema| {
            items(schema, "db_schema_tables").iter().map(|table| (text(schema, "db_schema_name"), table.clone()))
        });
        Ok(tables.collect())
    }

    fn execute(&self, query: &str, asked: Asked) -> adbc_core::error::Result<Running> {
        let mut connection = self.database.new_connection()?;
        // Drivers differ in which of these guards they have.
        let _ = connection.set_option(OptionConnection::ReadOnly, "true".into());
        if connection.set_option(OptionConnection::AutoCommit, "false".into()).is_ok() {
            for guard in guards(&self.vendor, asked) {
                let mut statement = connection.new_statement()?;
                if statement.set_sql_query(guard).and_then(|()| statement.execute_update()).is_err() {
                    let _ = connection.rollback();
                }
            }
        }
        let mut statement = connection.new_statement()?;
        statement.set_sql_query(query)?;
        Ok(Running { reader: statement.execute()?, _statement: statement })
    }
}

impl Driver for Adbc {
    const FORMAT: &str = "adbc";

    fn quote(&self) -> char {
        if BACKTICKED.iter().any(|name| self.vendor.contains(name)) { '`' } else { '"' }
    }

    fn declares_types(&self) -> bool {
        !self.vendor.contains("sqlite")
    }

    fn list(&self) -> Result<Vec<Listed>> {
        let listed = |(schema, table): (String, Value)| Listed {
            is_current: schema.is_empty() || self.schema.as_ref() == Some(&schema),
            schema,
            name: text(&table, "table_name"),
            kind: text(&table, "table_type"),
        };
        Ok(self.objects(None)?.into_iter().map(listed).collect())
    }

    fn key(&self, table: &Listed) -> Vec<String> {
        let objects = self.objects(Some(table)).unwrap_or_default();
        let own =
            objects.iter().filter(|(schema, own)| *schema == table.schema && text(own, "table_name") == table.name);
        let mut constraints = own.flat_map(|(_, own)| items(own, "table_constraints"));
        let key = constraints.find(|constraint| text(constraint, "constraint_type") == "PRIMARY KEY");
        key.iter().flat_map(|key| items(key, "constraint_column_names")).map(Value::to_string).collect()
    }

    fn read(&self, query: &str, asked: Asked, about: About, _: &Context) -> Result<Arc<dyn Dataset>> {
        let running = self.execute(query, asked).map_err(|error| failed(&self.address, error.message))?;
        let fields: Vec<_> = running.reader.schema().fields().iter().map(|field| marked(field)).collect();
        let (schema, running) = (Arc::new(Schema::new(fields)), Mutex::new(Some(running)));
        Ok(Arc::new(Stream { address: self.address.clone(), about, schema, running }))
    }
}

/// The field with the marks that the driver's description of it calls for.
fn marked(field: &Field) -> Field {
    let plain = arrow_column(field);
    let named = ["POSTGRESQL:type", "ADBC:postgresql:typname"].iter().find_map(|key| field.metadata().get(*key));
    match (named.map_or("", String::as_str), plain.data_type()) {
        ("uuid", DataType::Binary | DataType::FixedSizeBinary(16)) => {
            Mark::Uuid.put_on(plain.with_data_type(DataType::FixedSizeBinary(16)))
        }
        ("json" | "jsonb", DataType::Utf8) => Mark::Json.put_on(plain),
        ("bpchar", DataType::Utf8) => Mark::Char.put_on(plain),
        // Arrow has no type for a number of any size, so it comes as text.
        ("numeric", DataType::Utf8) => Mark::Undeclared.put_on(plain),
        _ => plain,
    }
}

/// A result that is being read. Its statement, which keeps its connection open, must outlive its reader.
struct Running {
    reader: Reader,
    _statement: ManagedStatement,
}

/// A result that can be read once.
struct Stream {
    address: String,
    about: About,
    schema: SchemaRef,
    running: Mutex<Option<Running>>,
}

impl Dataset for Stream {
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
        Ok(Parts::scan(1, move |_| {
            let running = lock(&self.running).take().ok_or_else(|| Error::internal("a result was read twice"))?;
            Ok(Batches { stream: self, request: request.clone(), running, rest: None, position: 0 })
        }))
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

    fn primary_key(&self) -> Option<Vec<String>> {
        self.about.key.clone()
    }
}

/// The driver's batches, cut to the size that was asked for.
struct Batches<'a> {
    stream: &'a Stream,
    request: ScanRequest<'a>,
    running: Running,
    rest: Option<RecordBatch>,
    position: u64,
}

impl Iterator for Batches<'_> {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let whole = match self.rest.take().map(Ok).or_else(|| self.running.reader.next())? {
            Ok(whole) => whole,
            Err(error) => return Some(Err(failed(&self.stream.address, error).in_file(&self.stream.about.input.name))),
        };
        let length = whole.num_rows().min(self.request.context.batch_rows);
        self.rest = (length < whole.num_rows()).then(|| whole.slice(length, whole.num_rows() - length));
        let column = |&column: &usize| {
            let stored = whole.schema_ref().field(column);
            adapt_arrow(whole.column(column).slice(0, length), stored, self.stream.schema.field(column))
        };
        let columns = self.request.columns.iter().map(column).collect::<Result<_>>();
        let positions = Positions::Run(self.position..self.position + length as u64);
        self.position += length as u64;
        Some(columns.and_then(|columns| Batch::new(columns, positions).only(self.request.rows)))
    }
}

/// Each row of a small result, as a record.
fn rows(reader: Reader) -> Result<Vec<Value<'static>>, arrow::error::ArrowError> {
    let mut rows = Vec::new();
    for batch in reader {
        let batch = StructArray::from(batch?);
        let field = Field::new("", batch.data_type().clone(), true);
        rows.extend((0..batch.len()).map(|row| cell(&batch, row, &field).into_owned()));
    }
    Ok(rows)
}

fn member<'a, 'v>(record: &'a Value<'v>, name: &str) -> Option<&'a Value<'v>> {
    let Value::Record(entries) = record else { return None };
    entries.iter().find(|(key, _)| matches!(key, Value::Text(key) if key == name)).map(|(_, value)| value)
}

fn text(record: &Value, name: &str) -> String {
    if let Some(Value::Text(text)) = member(record, name) { text.to_string() } else { String::new() }
}

fn items<'a, 'v>(record: &'a Value<'v>, name: &str) -> &'a [Value<'v>] {
    if let Some(Value::List(items)) = member(record, name) { items } else { &[] }
}

fn failed(address: &str, cause: impl ToString) -> Error {
    Error::new(format!("ADBC: {}", secrets::without(address, &cause.to_string())))
}
