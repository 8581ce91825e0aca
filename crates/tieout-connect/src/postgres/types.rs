//! From PostgreSQL's types to Arrow's.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, IntervalUnit, TimeUnit};
use tieout_values::build::Digits;
use tieout_values::column::Mark;
use tokio_postgres::types::{Kind, Type};

use crate::server::{Column, decimal};

/// The column `name`, which SQL knows as `stored`. A type that Arrow lacks is read as the server shows it.
pub fn column(name: &str, stored: &str, declared: &Type, modifier: i32) -> Column {
    let declared = base(declared);
    let cast =
        |cast: &str, list: &str| if cast.is_empty() { stored.to_owned() } else { format!("{stored}::{cast}{list}") };
    match (declared.kind(), native(name, declared, modifier)) {
        (_, Some((field, to))) => Column { field, selected: cast(to, "") },
        (Kind::Array(element), _) if !matches!(base(element).kind(), Kind::Array(_) | Kind::Pseudo) => {
            let (element, to) = native("item", base(element), modifier).unwrap_or_else(|| (text("item"), "text"));
            Column { field: Field::new(name, DataType::List(Arc::new(element)), true), selected: cast(to, "[]") }
        }
        // A cast to text need not give what the server shows, and a row of NULLs `is null`.
        _ => Column {
            field: text(name),
            selected: format!("case when num_nulls({stored}) = 0 then concat({stored}) end"),
        },
    }
}

fn base(declared: &Type) -> &Type {
    if let Kind::Domain(inner) = declared.kind() { base(inner) } else { declared }
}

fn text(name: &str) -> Field {
    Field::new(name, DataType::Utf8, true)
}

/// The field for a type whose binary form is read, and the type to which it is cast first, if any.
fn native(name: &str, declared: &Type, modifier: i32) -> Option<(Field, &'static str)> {
    let plain = |data_type| (Field::new(name, data_type, true), "");
    let micros = TimeUnit::Microsecond;
    Some(match *declared {
        Type::BOOL => plain(DataType::Boolean),
        Type::INT2 => plain(DataType::Int16),
        Type::INT4 => plain(DataType::Int32),
        Type::INT8 => plain(DataType::Int64),
        Type::OID => (plain(DataType::Int64).0, "int8"),
        Type::FLOAT4 => plain(DataType::Float32),
        Type::FLOAT8 => plain(DataType::Float64),
        Type::NUMERIC => (decimal(name, room(modifier)), ""),
        Type::MONEY => (decimal(name, None), "numeric"),
        Type::TEXT | Type::VARCHAR => (text(name), ""),
        Type::NAME => (text(name), "text"),
        Type::BPCHAR => (Mark::Char.put_on(text(name)), ""),
        Type::JSON | Type::JSONB => (Mark::Json.put_on(text(name)), "text"),
        Type::BYTEA => plain(DataType::Binary),
        Type::UUID => (Mark::Uuid.put_on(plain(DataType::FixedSizeBinary(16)).0), ""),
        Type::DATE => plain(DataType::Date32),
        Type::TIME => plain(DataType::Time64(micros)),
        Type::TIMESTAMP => plain(DataType::Timestamp(micros, None)),
        Type::TIMESTAMPTZ => plain(DataType::Timestamp(micros, Some("UTC".into()))),
        Type::INTERVAL => plain(DataType::Interval(IntervalUnit::MonthDayNano)),
        _ if matches!(declared.kind(), Kind::Enum(_)) => (text(name), "text"),
        _ => return None,
    })
}

/// The room that the modifier of a `numeric` declares. Its scale may be negative, or exceed its precision.
fn room(modifier: i32) -> Option<Digits> {
    let packed = modifier.checked_sub(4).filter(|&packed| packed >= 0)?;
    let (precision, scale) = (packed >> 16, ((packed & 0x7ff) ^ 0x400) - 0x400);
    Some(Digits { whole: (precision - scale).max(0), places: scale.max(0) })
}
