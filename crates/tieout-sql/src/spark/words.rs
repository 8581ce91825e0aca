//! Names, constants and types, as Spark writes them.

use std::fmt::Write;

use arrow::datatypes::{DataType, Schema, TimeUnit};
use tieout_dataset::Selector;
use tieout_values::Value;
use tieout_values::build::Digits;
use tieout_values::column::members_of;

use super::{Attempt, cannot};
use crate::types::name_of;

/// The most digits that a decimal has.
pub const DIGITS: i32 = 38;
/// A decimal that had to give up whole digits keeps at least so many.
const LEAST_WHOLE: i32 = 14;

/// The name in SQL of a table's column. It needs no quotes, and no two are alike in any letter case.
pub fn column_name(index: usize, name: &str) -> String {
    let letters = name.chars().filter(|letter| letter.is_ascii_alphanumeric() || *letter == '_').take(24);
    format!("c{index}_{}", letters.collect::<String>().to_ascii_lowercase())
}

/// A column of a table that has this `schema`, or a field inside one.
pub fn cell(selector: &Selector, schema: &Schema) -> String {
    let field = schema.field(selector.column);
    let step = |(sql, field): (String, _), &index: &usize| {
        let member = members_of(field)[index];
        (format!("{sql}.{}", identifier(member.name())), member)
    };
    selector.members.iter().fold((column_name(selector.column, field.name()), field), step).0
}

/// Any name, in quotes.
pub fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// Any text, in quotes.
pub fn text(text: &str) -> String {
    let mut quoted = String::from('\'');
    for letter in text.chars() {
        match letter {
            '\'' | '\\' => quoted.extend(['\\', letter]),
            // `${` could name a variable.
            '$' | '\0'..' ' => write!(quoted, "\\u{:04x}", letter as u32).expect("a string takes any text"),
            letter => quoted.push(letter),
        }
    }
    quoted + "'"
}

/// The type that holds the values of `data_type`. Where a decimal needs more digits than Spark has, it gives up whole
/// ones, and a value that needs those is an error.
pub fn type_in_sql(data_type: &DataType) -> Attempt<String> {
    use DataType::*;
    let Digits { whole, places } = Digits::of_type(data_type);
    Ok(match data_type {
        Null => "VOID",
        Boolean => "BOOLEAN",
        Int8 => "TINYINT",
        Int16 | UInt8 => "SMALLINT",
        Int32 | UInt16 => "INT",
        Int64 | UInt32 | UInt64 => "BIGINT",
        Float32 => "FLOAT",
        Float64 => "DOUBLE",
        Utf8 | LargeUtf8 | Utf8View => "STRING",
        Binary | LargeBinary | BinaryView => "BINARY",
        Date32 => "DATE",
        Timestamp(_, None) => "TIMESTAMP_NTZ",
        Timestamp(_, Some(zone)) if matches!(&**zone, "UTC" | "+00:00") => "TIMESTAMP_LTZ",
        _ if data_type.is_decimal() && places + whole.min(LEAST_WHOLE) <= DIGITS => {
            return Ok(format!("DECIMAL({}, {places})", (whole + places).clamp(1, DIGITS)));
        }
        _ => return cannot(format!("Spark has no type like {}", name_of(data_type))),
    }
    .to_owned())
}

/// A value that `data_type` holds, as a constant of that type.
pub fn literal(value: &Value, data_type: &DataType) -> Attempt<String> {
    let name = type_in_sql(data_type)?;
    let micros = value.as_nanos().filter(|nanos| nanos % 1000 == 0).and_then(|nanos| i64::try_from(nanos / 1000).ok());
    let written = match (value, micros) {
        (Value::Null, _) => "NULL".to_owned(),
        (Value::Bool(truth), _) => return Ok(truth.to_string()),
        (Value::Text(words), _) if name == "STRING" => return Ok(text(words)),
        (Value::Number(number), _) => match number.at_scale(number.places().max(0)) {
            Some(digits) => format!("'{digits}E-{}'", number.places().max(0)),
            None => return cannot("a number has more digits than Spark's do"),
        },
        (Value::Float(float), _) => format!("'{:?}'", float.value()),
        (Value::Date(_) | Value::Instant(_), Some(micros)) => format!("timestamp_micros(CAST('{micros}' AS BIGINT))"),
        _ => return cannot(format!("Spark has no constant like one of {}", name_of(data_type))),
    };
    let written = if data_type.is_integer() { written.replace("E-0", "") } else { written };
    Ok(format!("CAST({written} AS {name})"))
}

/// The quotient of two exact numbers of up to so many `places`, rounded half away from zero to 18 places. Those are
/// the places that Spark gives to a quotient of two of its widest decimals.
pub fn quotient(dividend: &str, divisor: &str, places: i32) -> String {
    format!("(CAST({dividend} AS DECIMAL({DIGITS}, {places})) / CAST({divisor} AS DECIMAL({DIGITS}, {places})))")
}

/// Whether the type is of timestamps that are at least as fine as Spark's.
pub fn has_microseconds(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Timestamp(TimeUnit::Microsecond | TimeUnit::Nanosecond, _))
}
