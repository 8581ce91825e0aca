//! The twin's tables as files.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, RecordBatch, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::kernels::cast_utils::string_to_timestamp_nanos;
use arrow::datatypes::{DataType, Field};
use arrow::temporal_conversions::timestamp_s_to_datetime;
use csv::{QuoteStyle, Terminator};

use super::{Cell, Kind, Row, Value};
use crate::support::{Random, tables};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Csv { delimiter: u8, crlf: bool, quote_all: bool },
    Parquet,
}

impl Format {
    pub fn any(random: &mut Random) -> Self {
        let (delimiter, crlf, quote_all) = (random.pick(b",,;\t|"), random.percent(30), random.percent(20));
        random.pick(&[Format::Csv { delimiter, crlf, quote_all }, Format::Parquet])
    }

    pub fn is_text(self) -> bool {
        self != Format::Parquet
    }

    pub fn bytes(self, kinds: &[Kind], rows: &[Row], random: &mut Random) -> Vec<u8> {
        let names = (0..kinds.len()).map(|column| format!("c{column}"));
        let Format::Csv { delimiter, crlf, quote_all } = self else {
            let column =
                |(index, &kind): (usize, _)| array(kind, rows.iter().map(|row| &row[index].value).collect(), random);
            let table = tables::table(names.zip(kinds.iter().enumerate().map(column)));
            return tables::parquet(&table, tables::any_properties(random));
        };
        let record = |row: &Row| {
            kinds
                .iter()
                .zip(row)
                .map(|(&kind, cell)| text(kind, &cell.value, cell.respelled).unwrap_or_default())
                .collect()
        };
        let mut dialect = csv::WriterBuilder::new();
        dialect
            .delimiter(delimiter)
            .terminator(if crlf { Terminator::CRLF } else { Terminator::Any(b'\n') })
            .quote_style(if quote_all { QuoteStyle::Always } else { QuoteStyle::Necessary });
        tables::csv(&std::iter::once(names.collect()).chain(rows.iter().map(record)).collect::<Vec<_>>(), &dialect)
    }
}

fn text(kind: Kind, value: &Value, respelled: bool) -> Option<String> {
    Some(match value {
        Value::Null => return None,
        Value::Text(text) => text.clone(),
        Value::Boolean(value) if respelled => value.to_string().to_uppercase(),
        Value::Boolean(value) => value.to_string(),
        Value::Hundredths(number) if respelled => format!("{:.4}", *number as f64 / 100.0),
        Value::Hundredths(number) => (*number as f64 / 100.0).to_string(),
        Value::Seconds(seconds) => {
            let pattern = match (kind, respelled) {
                (Kind::Date, false) => "%F",
                (Kind::Date, true) => "%F 00:00:00",
                (_, false) => "%F %T",
                (_, true) => "%FT%T.000Z",
            };
            timestamp_s_to_datetime(*seconds)?.format(pattern).to_string()
        }
        Value::Nested(parts) => {
            let json = |part: &Value| match part {
                Value::Text(text) => serde_json::to_string(text).unwrap(),
                part => text(Kind::Decimal, part, false).unwrap_or_else(|| "null".to_owned()),
            };
            match kind {
                Kind::List => format!("[{}]", parts.iter().map(json).collect::<Vec<_>>().join(", ")),
                _ => format!("{{\"b\": {}, \"a\": {}}}", json(&parts[1]), json(&parts[0])),
            }
        }
    })
}

/// The values in any type that holds them.
fn array(kind: Kind, values: Vec<&Value>, random: &mut Random) -> ArrayRef {
    let nulls = Some(values.iter().map(|value| **value != Value::Null).collect::<NullBuffer>());
    let parts = values.iter().map(|value| if let Value::Nested(parts) = value { &parts[..] } else { &[] });
    let field = |name: &str, array: &ArrayRef| Arc::new(Field::new(name, array.data_type().clone(), true));
    let types: &[&str] = match kind {
        Kind::Integer => &["Int16", "Int32", "Int64", "Decimal128(20, 0)"],
        Kind::Decimal => &["Decimal128(9, 2)", "Decimal128(18, 4)", "Decimal128(38, 10)"],
        Kind::Float => &["Float32", "Float64"],
        Kind::Text => &["Utf8", "Binary"],
        Kind::Boolean => &["Boolean"],
        Kind::Date => &["Date32", "Timestamp(Microsecond, None)"],
        Kind::Timestamp => &["Timestamp(Millisecond, None)", "Timestamp(Nanosecond, Some(\"+00:00\"))"],
        Kind::List => {
            let items = array(Kind::Integer, parts.clone().flatten().collect(), random);
            let offsets = OffsetBuffer::from_lengths(parts.map(<[_]>::len));
            return Arc::new(ListArray::new(field("item", &items), offsets, items, nulls));
        }
        Kind::Struct => {
            let [a, b] = [(0, Kind::Decimal), (1, Kind::Text)].map(|(index, kind)| {
                array(kind, parts.clone().map(|parts| parts.get(index).unwrap_or(&Value::Null)).collect(), random)
            });
            return Arc::new(StructArray::new([field("a", &a), field("b", &b)].into(), vec![a, b], nulls));
        }
    };
    tables::typed(random.pick(types), values.iter().map(|value| text(kind, value, false)))
}

/// The rows in the first columns of a table that tieout wrote, where each column has its type or is text.
pub fn rows_of(table: &RecordBatch, kinds: &[Kind]) -> Vec<Row> {
    let cell = |row, (&kind, array): (&Kind, &ArrayRef)| Cell { value: value_at(kind, array, row), respelled: false };
    let row = |row| kinds.iter().zip(table.columns()).map(|column| cell(row, column)).collect();
    (0..table.num_rows()).map(row).collect()
}

fn value_at(kind: Kind, array: &dyn Array, row: usize) -> Value {
    match array.data_type() {
        _ if array.is_null(row) => Value::Null,
        DataType::List(_) => {
            let items = array.as_list::<i32>().value(row);
            Value::Nested((0..items.len()).map(|item| value_at(Kind::Integer, &items, item)).collect())
        }
        DataType::Struct(_) => {
            let members = [Kind::Decimal, Kind::Text].into_iter().zip(array.as_struct().columns());
            Value::Nested(members.map(|(kind, member)| value_at(kind, member, row)).collect())
        }
        DataType::Binary => parse(kind, std::str::from_utf8(array.as_binary::<i32>().value(row)).unwrap()),
        _ => parse(kind, &tables::texts(&array.slice(row, 1))[0]),
    }
}

fn parse(kind: Kind, text: &str) -> Value {
    let part = |part: &serde_json::Value| match part {
        serde_json::Value::Null => Value::Null,
        serde_json::Value::String(text) => parse(Kind::Text, text),
        number => parse(Kind::Decimal, &number.to_string()),
    };
    let document = || serde_json::from_str::<serde_json::Value>(text).unwrap();
    match kind {
        Kind::Text => Value::Text(text.to_owned()),
        Kind::Boolean => Value::Boolean(text.to_lowercase().parse().unwrap()),
        Kind::Date | Kind::Timestamp => Value::Seconds(string_to_timestamp_nanos(text).unwrap() / 1_000_000_000),
        Kind::List => Value::Nested(document().as_array().unwrap().iter().map(part).collect()),
        Kind::Struct => Value::Nested(vec![part(&document()["a"]), part(&document()["b"])]),
        _ => Value::Hundredths((text.parse::<f64>().unwrap() * 100.0).round() as i64),
    }
}
