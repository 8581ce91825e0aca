//! The types of warehouses.

use tieout_model::ValueType;

/// The names that warehouses give to each type, without their sizes.
const TYPES: [(ValueType, &str); 9] = [
    (ValueType::Text, "text string varchar char character nvarchar nchar varchar2 nvarchar2 bpchar citext"),
    (
        ValueType::Integer,
        "int integer bigint smallint tinyint hugeint byteint long short int2 int4 int8 int16 int32 int64 serial bigserial",
    ),
    (
        ValueType::Number,
        "number numeric decimal bignumeric bigdecimal float float4 float8 float32 float64 double real money",
    ),
    (ValueType::Boolean, "boolean bool bit"),
    (ValueType::Date, "date"),
    (
        ValueType::Timestamp,
        "timestamp timestamptz timestamp_ntz timestamp_ltz timestamp_tz datetime datetime2 datetimeoffset",
    ),
    (ValueType::Time, "time"),
    (ValueType::Uuid, "uuid uniqueidentifier"),
    (ValueType::Json, "json jsonb object struct record array list map"),
];

/// The type that a warehouse's type, such as `DECIMAL(18, 2)`, stands for.
pub fn type_named(written: &str) -> Option<ValueType> {
    let written = written.trim().to_lowercase();
    let first = if written.ends_with("[]") { "array" } else { written.split(['(', '<', ' ']).next()? };
    TYPES.iter().find(|(_, names)| names.split(' ').any(|name| name == first)).map(|found| found.0)
}
