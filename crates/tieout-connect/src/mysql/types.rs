//! From MySQL's types and values to Arrow's.

use arrow::datatypes::{DataType, Field, TimeUnit};
use mysql_async::Value as Sent;
use mysql_async::consts::{ColumnFlags, ColumnType};
use tieout_values::build::Digits;
use tieout_values::calendar::day_of;
use tieout_values::column::Mark;
use tieout_values::{Value, text};

use crate::server::{Cells, Column, decimal};

/// The character set of bytes that are not text.
const BINARY: u16 = 63;

/// The column that the server describes as `sent`, and SQL knows as `stored`.
pub fn column(sent: &mysql_async::Column, stored: &str) -> Column {
    use ColumnType::*;
    use DataType::*;
    let (name, flags, micros) = (sent.name_str(), sent.flags(), TimeUnit::Microsecond);
    let unsigned = flags.contains(ColumnFlags::UNSIGNED_FLAG);
    let plain = |data_type| Field::new(&*name, data_type, true);
    let integer = |signed, without_sign| plain(if unsigned { without_sign } else { signed });
    let field = match sent.column_type() {
        MYSQL_TYPE_TINY => integer(Int8, UInt8),
        MYSQL_TYPE_SHORT => integer(Int16, UInt16),
        MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG => integer(Int32, UInt32),
        MYSQL_TYPE_LONGLONG => integer(Int64, UInt64),
        MYSQL_TYPE_YEAR => plain(Int16),
        MYSQL_TYPE_BIT => plain(if sent.column_length() <= 8 { UInt8 } else { UInt64 }),
        MYSQL_TYPE_FLOAT => plain(Float32),
        MYSQL_TYPE_DOUBLE => plain(Float64),
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => {
            // The length counts the sign and the point.
            let places = i32::from(sent.decimals());
            let whole = sent.column_length() as i32 - places - i32::from(places > 0) - i32::from(!unsigned);
            decimal(&name, Some(Digits { whole: whole.max(0), places }))
        }
        MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE => plain(Date32),
        MYSQL_TYPE_DATETIME | MYSQL_TYPE_DATETIME2 => plain(Timestamp(micros, None)),
        MYSQL_TYPE_TIMESTAMP | MYSQL_TYPE_TIMESTAMP2 => plain(Timestamp(micros, Some("UTC".into()))),
        MYSQL_TYPE_TIME | MYSQL_TYPE_TIME2 => plain(Time64(micros)),
        MYSQL_TYPE_JSON => Mark::Json.put_on(plain(Utf8)),
        _ if sent.character_set() == BINARY => plain(Binary),
        MYSQL_TYPE_STRING if !flags.intersects(ColumnFlags::ENUM_FLAG | ColumnFlags::SET_FLAG) => {
            Mark::Char.put_on(plain(Utf8))
        }
        _ => plain(Utf8),
    };
    // As they stand, bits are sent as bytes, and the year 2020 equals 20.
    let counted = matches!(sent.column_type(), MYSQL_TYPE_BIT | MYSQL_TYPE_YEAR);
    Column { field, selected: if counted { format!("cast({stored} as unsigned)") } else { stored.to_owned() } }
}

/// Adds a value, unless it is not of the column's type.
pub fn push(sent: Sent, cells: &mut Cells) -> Option<()> {
    use DataType::*;
    match (cells.data_type(), sent) {
        (_, Sent::NULL) => cells.null(),
        (_, Sent::Int(integer)) => push_integer(integer.into(), cells)?,
        (_, Sent::UInt(integer)) => push_integer(integer.into(), cells)?,
        (Float32, Sent::Float(float)) => cells.push(float),
        (Float64, Sent::Double(float)) => cells.push(float),
        (Utf8, Sent::Bytes(bytes)) if std::str::from_utf8(&bytes).is_err() => {
            cells.push_odd(Value::Bytes(bytes.into()))
        }
        (Utf8 | Binary, Sent::Bytes(bytes)) => cells.push_bytes(&bytes),
        (FixedSizeBinary(_), Sent::Bytes(bytes)) => {
            cells.push_bytes(&text::uuid(std::str::from_utf8(&bytes).ok()?)?.to_be_bytes());
        }
        (Decimal64(..) | Decimal128(..) | Decimal256(..), Sent::Bytes(bytes)) => {
            cells.push_number(text::plain_number(std::str::from_utf8(&bytes).ok()?)?);
        }
        // A date with a zero in it, or the 30th of February, stands as the server writes it.
        (Date32, Sent::Date(year, month, day, 0, 0, 0, 0)) => match day_of(year.into(), month.into(), day.into()) {
            Some(day) => cells.push(day as i32),
            None => cells.push_odd(Value::Text(format!("{year:04}-{month:02}-{day:02}").into())),
        },
        (Timestamp(..), Sent::Date(year, month, day, hour, minute, second, micros)) => {
            if let Some(day) = day_of(year.into(), month.into(), day.into()) {
                cells.push(micros_in(day, hour, minute, second, micros));
            } else {
                let fraction = if micros == 0 { String::new() } else { format!(".{micros:06}") };
                let written = format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}{fraction}");
                cells.push_odd(Value::Text(written.into()));
            }
        }
        (Time64(_), Sent::Time(negative, days, hour, minute, second, micros)) => {
            cells.push(micros_in(days.into(), hour, minute, second, micros) * if negative { -1 } else { 1 });
        }
        _ => return None,
    }
    Some(())
}

fn push_integer(integer: i128, cells: &mut Cells) -> Option<()> {
    match cells.data_type() {
        DataType::Int8 => cells.push(i8::try_from(integer).ok()?),
        DataType::Int16 => cells.push(i16::try_from(integer).ok()?),
        DataType::Int32 => cells.push(i32::try_from(integer).ok()?),
        DataType::Int64 => cells.push(i64::try_from(integer).ok()?),
        DataType::UInt8 => cells.push(u8::try_from(integer).ok()?),
        DataType::UInt16 => cells.push(u16::try_from(integer).ok()?),
        DataType::UInt32 => cells.push(u32::try_from(integer).ok()?),
        DataType::UInt64 => cells.push(u64::try_from(integer).ok()?),
        _ => return None,
    }
    Some(())
}

fn micros_in(days: i64, hours: u8, minutes: u8, seconds: u8, micros: u32) -> i64 {
    (((days * 24 + i64::from(hours)) * 60 + i64::from(minutes)) * 60 + i64::from(seconds)) * 1_000_000
        + i64::from(micros)
}
