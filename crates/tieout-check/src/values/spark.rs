//! What the tests of single values share, to say themselves in Spark's SQL.

use arrow::datatypes::{DataType, Field, TimeUnit};
use tieout_sql::spark::{Attempt, cannot, literal};
use tieout_values::Value;
use tieout_values::build::Digits;
use tieout_values::column::Kind;

/// `cell` and `values` as expressions that Spark compares without loss.
pub fn comparable(cell: &str, field: &Field, values: &[&Value]) -> Attempt<(String, Vec<String>)> {
    let kind = Kind::of(field);
    let fits = |value: &&Value| match value {
        Value::Number(_) => matches!(kind, Kind::Integer { .. } | Kind::Decimal { .. }),
        Value::Float(_) => matches!(kind, Kind::Float(_)),
        Value::Date(_) | Value::Instant(_) => kind.is_instant(),
        Value::Text(_) => kind == Kind::Text,
        value => matches!(value, Value::Bool(_)) && kind == Kind::Boolean,
    };
    let numbers = values.iter().filter_map(|value| if let Value::Number(number) = value { Some(number) } else { None });
    let room = numbers.map(Digits::of).fold(Digits::of_type(field.data_type()), Digits::or);
    let to = match kind {
        _ if !values.iter().all(fits) || room.total() > 38 => return cannot("its values are not of the column's type"),
        Kind::Float(_) => DataType::Float64,
        _ if kind.is_number() => room.decimal(),
        _ if kind.is_instant() => DataType::Timestamp(TimeUnit::Microsecond, None),
        _ => field.data_type().clone(),
    };
    let values = values.iter().map(|value| literal(value, &to)).collect::<Attempt<_>>()?;
    Ok((format!("CAST({cell} AS {})", tieout_sql::spark::type_in_sql(&to)?), values))
}

/// `cell` as the text that a report shows for it.
pub fn written(cell: &str, field: &Field) -> Attempt<String> {
    match Kind::of(field) {
        Kind::Text | Kind::Json | Kind::Integer { .. } | Kind::Boolean => Ok(format!("CAST({cell} AS STRING)")),
        _ => cannot("Spark writes its values in another way"),
    }
}
