//! ODBC drivers: `odbc:DSN`, or `odbc:` and a connection string.
//!
//! Drivers misstate the length and the precision of columns. So each value is fetched by itself, whole, and a column
//! keeps its declared type only if every value fits it.

use std::sync::{Arc, Mutex};

use arrow::datatypes::{DataType, Field, TimeUnit};
use odbc_api::handles::ColumnDescription;
use odbc_api::sys::SqlDataType;
use odbc_api::{Connection, ConnectionOptions, Cursor, CursorRow, DataType as Declared, Nullable, ResultSetMetadata};
use tieout_base::{Error, Result};
use tieout_dataset::storage::lock;
use tieout_dataset::{Context, Dataset};
use tieout_values::build::Digits;
use tieout_values::column::{Kind, Mark};
use tieout_values::spelling::{Evidence, Spelling};
use tieout_values::{Float, Number, Value, Width, text};

use super::{Asked, Driven, Driver, Listed, guards, not_a_query};
use crate::gathered::{About, Gatherer};
use crate::{Database, secrets};

const LOGIN_SECONDS: u32 = 30;
/// Room for most values. The library clears a whole buffer before each, so one that has grown is not kept.
const BUFFER: usize = 256;
/// SQL Server's own types for a time of day with a fraction, and for a timestamp with an offset.
const SS_TIME: SqlDataType = SqlDataType(-154);
const SS_TIMESTAMP_OFFSET: SqlDataType = SqlDataType(-155);

/// Connects through the system's driver manager.
pub fn connect(address: &str, _: &Context) -> Result<Arc<dyn Database>> {
    let failed = |error| failed(address, error);
    // A `#` would end the address, so it has an escape.
    let target = address["odbc:".len()..].replace("%23", "#").replace("%25", "%");
    let is_named = target.split(';').next().is_some_and(|first| !first.contains('='));
    let target = if is_named { format!("DSN={target}") } else { target };
    let options = ConnectionOptions { login_timeout_sec: Some(LOGIN_SECONDS), ..Default::default() };
    let connection = odbc_api::environment().and_then(|odbc| odbc.connect_with_connection_string(&target, options));
    let connection = connection.map_err(failed)?;
    let vendor = connection.database_management_system_name().map_err(failed)?.to_lowercase();
    let quote = connection.identifier_quote_char().map_err(failed)?.unwrap_or('"');
    if let Some((_, setting)) = SESSION.iter().find(|(name, _)| vendor.contains(name)) {
        connection.execute(setting, (), None).map_err(failed)?;
    }
    // A database without transactions, such as Hive, refuses this.
    let has_transactions = connection.set_autocommit(false).is_ok();
    let (address, connection) = (address.to_owned(), Mutex::new(connection));
    let driver = Odbc {
        address: address.clone(),
        quote,
        is_oracle: vendor.contains("oracle"),
        vendor,
        has_transactions,
        connection,
    };
    Ok(Arc::new(Driven { address, driver: Arc::new(driver) }))
}

/// ODBC has no timestamp with a zone, so some databases give one in the session's zone. Others cut long values, without a
/// word, at a length that FreeTDS and Sybase may set to a few kilobytes.
const SESSION: [(&str, &str); 6] = [
    ("sql server", "SET TEXTSIZE 2147483647"),
    ("adaptive server", "SET TEXTSIZE 2147483647"),
    ("postgresql", "SET TIME ZONE 'UTC'"),
    ("oracle", "ALTER SESSION SET TIME_ZONE = '+00:00'"),
    ("mysql", "SET time_zone = '+00:00'"),
    ("mariadb", "SET time_zone = '+00:00'"),
];

struct Odbc {
    address: String,
    /// The name of the database's product, in lower case.
    vendor: String,
    quote: char,
    /// Oracle's driver declares a `NUMBER` of 38 digits to be a float.
    is_oracle: bool,
    has_transactions: bool,
    connection: Mutex<Connection<'static>>,
}

impl Odbc {
    fn gather(
        &self,
        connection: &Connection,
        query: &str,
        about: About,
        context: &Context,
    ) -> Result<Arc<dyn Dataset>> {
        let failed = |error| failed(&self.address, error);
        let mut cursor = connection.execute(query, (), None).map_err(failed)?.ok_or_else(not_a_query)?;
        let (mut gatherer, mut columns) = (Gatherer::new(context), Vec::new());
        for number in 1..=cursor.num_result_cols().map_err(failed)? as u16 {
            let mut described = ColumnDescription::default();
            cursor.describe_col(number, &mut described).map_err(failed)?;
            let name = described.name_to_string().map_err(|_| not_unicode("the name of a column"))?;
            gatherer.add_column(&name)?;
            let field = self.declared(&name, described.data_type);
            columns.push(Column { number, kind: Kind::of(&field), field, fits: true });
        }
        let mut units = Vec::new();
        while let Some(mut row) = cursor.next_row().map_err(failed)? {
            for (index, column) in columns.iter_mut().enumerate() {
                let value = self.fetch(&mut row, column, &mut units)?;
                column.fits &= holds(column.kind, &value);
                gatherer.set(index, value);
            }
            gatherer.end_row()?;
        }
        gatherer.finish(about, |index, found| if columns[index].fits { columns[index].field.clone() } else { found })
    }

    fn declared(&self, name: &str, declared: Declared) -> Field {
        let field = |data_type| Field::new(name, data_type, true);
        let unit = |places| if places <= 3 { TimeUnit::Millisecond } else { TimeUnit::Microsecond };
        match declared {
            Declared::Bit => field(DataType::Boolean),
            Declared::TinyInt => field(DataType::Int8),
            Declared::SmallInt => field(DataType::Int16),
            Declared::Integer => field(DataType::Int32),
            Declared::BigInt => field(DataType::Int64),
            Declared::Numeric { precision, scale } | Declared::Decimal { precision, scale } => {
                let places = i32::from(scale).max(0);
                field(Digits { whole: (precision.min(1000) as i32 - places).max(0), places }.decimal())
            }
            Declared::Double | Declared::Float { .. } if self.is_oracle => field(DataType::Decimal128(38, 0)),
            Declared::Real | Declared::Float { precision: 24 } => field(DataType::Float32),
            Declared::Double | Declared::Float { .. } => field(DataType::Float64),
            Declared::Date => field(DataType::Date32),
            Declared::Time { .. } | Declared::Other { data_type: SS_TIME, .. } => {
                field(DataType::Time64(TimeUnit::Microsecond))
            }
            Declared::Timestamp { precision } => field(DataType::Timestamp(unit(precision), None)),
            Declared::Other { data_type: SS_TIMESTAMP_OFFSET, .. } => {
                field(DataType::Timestamp(TimeUnit::Microsecond, Some("+00:00".into())))
            }
            Declared::Binary { .. } | Declared::Varbinary { .. } | Declared::LongVarbinary { .. } => {
                field(DataType::Binary)
            }
            Declared::Char { .. } | Declared::WChar { .. } => Mark::Char.put_on(field(DataType::Utf8)),
            Declared::Other { data_type: SqlDataType::EXT_GUID, .. } => {
                Mark::Uuid.put_on(field(DataType::FixedSizeBinary(16)))
            }
            Declared::Varchar { .. }
            | Declared::WVarchar { .. }
            | Declared::LongVarchar { .. }
            | Declared::WLongVarchar { .. } => field(DataType::Utf8),
            // An interval, or a type of the database's own. Its text is read as the kind opposite it.
            _ => Mark::Untyped.put_on(field(DataType::Utf8)),
        }
    }

    fn fetch(&self, row: &mut CursorRow, column: &Column, units: &mut Vec<u16>) -> Result<Value<'static>> {
        let failed = |error| failed(&self.address, error);
        // Drivers leave out a float's last digits when they write it as text.
        Ok(match column.kind {
            Kind::Float(Width::Single) => {
                let mut float = Nullable::<f32>::null();
                row.get_data(column.number, &mut float).map_err(failed)?;
                float.into_opt().map_or(Value::Null, |float| Value::Float(Float::new(float.into(), Width::Single)))
            }
            Kind::Float(width) => {
                let mut float = Nullable::<f64>::null();
                row.get_data(column.number, &mut float).map_err(failed)?;
                float.into_opt().map_or(Value::Null, |float| Value::Float(Float::new(float, width)))
            }
            Kind::Binary => {
                let mut bytes = Vec::new();
                let is_there = row.get_binary(column.number, &mut bytes).map_err(failed)?;
                if is_there { Value::Bytes(bytes.into()) } else { Value::Null }
            }
            // Narrow text would be in the encoding of the machine's locale.
            kind => {
                if units.capacity() != BUFFER {
                    *units = Vec::with_capacity(BUFFER);
                }
                if !row.get_wide_text(column.number, units).map_err(failed)? {
                    return Ok(Value::Null);
                }
                let written = String::from_utf16(units)
                    .map_err(|_| not_unicode(&format!("a value in the column `{}`", column.field.name())))?;
                read(kind, &written).unwrap_or(Value::Text(written.into()))
            }
        })
    }
}

impl Driver for Odbc {
    const FORMAT: &str = "odbc";

    fn quote(&self) -> char {
        self.quote
    }

    fn list(&self) -> Result<Vec<Listed>> {
        let connection = lock(&self.connection);
        let list = || {
            let catalog = connection.current_catalog().unwrap_or_default();
            let listed = connection.tables(&catalog, "%", "%", "")?.map(|row| {
                let row = row?;
                let [schema, name, kind] =
                    [row.schema.as_bytes(), row.table.as_bytes(), row.table_type.as_bytes()].map(lossy);
                Ok(Listed { is_current: schema.is_empty(), schema, name, kind })
            });
            listed.collect::<Result<_, odbc_api::Error>>()
        };
        list().map_err(|error| failed(&self.address, error))
    }

    fn key(&self, table: &Listed) -> Vec<String> {
        let connection = lock(&self.connection);
        let rows = connection.primary_keys(None, Some(&*table.schema).filter(|schema| !schema.is_empty()), &table.name);
        let mut rows = rows.and_then(Iterator::collect::<Result<Vec<_>, _>>).unwrap_or_default();
        rows.sort_by_key(|row| row.key_seq);
        rows.iter().map(|row| lossy(row.column.as_bytes())).collect()
    }

    fn read(&self, query: &str, asked: Asked, about: About, context: &Context) -> Result<Arc<dyn Dataset>> {
        let connection = lock(&self.connection);
        // A rollback that fails changes nothing that was read, and nothing is ever committed.
        let end = || drop(self.has_transactions.then(|| connection.rollback()));
        end();
        for guard in guards(&self.vendor, asked).filter(|_| self.has_transactions) {
            if connection.execute(guard, (), None).is_err() {
                end();
            }
        }
        let gathered = self.gather(&connection, query, about, context);
        end();
        gathered
    }
}

struct Column {
    /// Counted from 1.
    number: u16,
    /// What the driver declares.
    field: Field,
    kind: Kind,
    /// Whether every value so far is of that type.
    fits: bool,
}

/// The value of this kind that the driver wrote, if it wrote one.
fn read(kind: Kind, written: &str) -> Option<Value<'static>> {
    let stamp = || text::stamp(written, &Spelling::default(), false, &mut Evidence::default());
    match kind {
        Kind::Boolean => text::boolean(written, true).map(Value::Bool),
        Kind::Integer { .. } | Kind::Decimal { .. } => {
            // A driver may take its decimal mark from the locale, but never groups digits.
            let number = text::plain_number(&written.trim().replace(',', ".")).map(Value::Number);
            number.or_else(|| text::not_finite(written, true).map(Value::Float))
        }
        Kind::Date | Kind::Timestamp { .. } => stamp().map(|stamp| match (kind, stamp.time) {
            (Kind::Date, None) => Value::Date(stamp.day),
            _ => Value::Instant(stamp.instant(None)),
        }),
        Kind::Time(_) => text::time_of_day(written).map(|nanos| Value::Time(nanos.into())),
        Kind::Uuid => text::uuid(written).map(Value::Uuid),
        _ => None,
    }
}

/// Whether a column of this kind holds `value` exactly.
fn holds(kind: Kind, value: &Value) -> bool {
    let is_within = |number: &Number, scale: i32, bound: Option<i128>| {
        number.at_scale(scale).is_some_and(|digits| bound.is_none_or(|bound| (-bound..bound).contains(&digits)))
    };
    match (kind, value) {
        (Kind::Integer { bits, .. }, Value::Number(number)) => is_within(number, 0, Some(1 << (bits - 1))),
        (Kind::Decimal { precision, scale }, Value::Number(number)) => {
            is_within(&number.abs(), scale.into(), 10i128.checked_pow(precision.into()))
        }
        (Kind::Timestamp { places, .. }, Value::Instant(nanos)) | (Kind::Time(places), Value::Time(nanos)) => {
            nanos % 10i128.pow(9 - u32::from(places)) == 0
        }
        (_, Value::Null)
        | (Kind::Boolean, Value::Bool(_))
        | (Kind::Float(_), Value::Float(_))
        | (Kind::Date, Value::Date(_))
        | (Kind::Uuid, Value::Uuid(_))
        | (Kind::Binary, Value::Bytes(_))
        | (Kind::Text, Value::Text(_)) => true,
        _ => false,
    }
}

fn lossy(bytes: Option<&[u8]>) -> String {
    String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned()
}

fn not_unicode(what: &str) -> Error {
    Error::new(format!("the driver gave {what} in something other than Unicode"))
        .help("use the Unicode version of the driver")
}

fn failed(address: &str, error: odbc_api::Error) -> Error {
    let cause = match error {
        odbc_api::Error::Diagnostics { record, .. } => record.to_string(),
        error => error.to_string(),
    };
    Error::new(format!("ODBC: {}", secrets::without(address, &cause)))
}
