//! Values as an array of any field that was found or united.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field, IntervalMonthDayNano, IntervalUnit};
use tieout_base::{Error, Result};

use super::mixed;
use crate::build::build;
use crate::calendar::DAY;
use crate::column::{Kind, Mark, entry_of};
use crate::{Value, conform};

/// `values` as an array of `field`, which must be able to hold them.
pub fn array(field: &Field, values: &[Value]) -> Result<ArrayRef> {
    let misfit = || {
        Error::new(format!("a value in the column `{}` does not fit the type of the others", field.name()))
            .help("if the data was being written to, run again once it is not")
    };
    store(field, &values.iter().collect::<Vec<_>>()).ok_or_else(misfit)
}

fn store(field: &Field, values: &[&Value]) -> Option<ArrayRef> {
    let nulls = || Some(values.iter().map(|value| !matches!(value, Value::Null)).collect::<NullBuffer>());
    let array: ArrayRef = match (Kind::of(field), field.data_type()) {
        (Kind::Mixed, _) => {
            let (mut cells, mut text) = (StringBuilder::new(), String::new());
            for value in values {
                text.clear();
                mixed::encode(value, &mut text);
                cells.append_option((!matches!(value, Value::Null)).then_some(&text));
            }
            Arc::new(cells.finish())
        }
        (Kind::Uuid, DataType::FixedSizeBinary(_)) => {
            let uuids =
                each(values, |value| if let Value::Uuid(uuid) = value { Some(uuid.to_be_bytes()) } else { None });
            Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(uuids?.into_iter(), 16).ok()?)
        }
        (Kind::Text | Kind::Undeclared | Kind::Json, _) => {
            let texts = each(values, |value| if let Value::Text(text) = value { Some(&**text) } else { None });
            Arc::new(StringArray::from(texts?))
        }
        (Kind::Binary, _) => Arc::new(BinaryArray::from(each(values, |value| match value {
            Value::Text(text) => Some(text.as_bytes()),
            Value::Bytes(bytes) => Some(&**bytes),
            _ => None,
        })?)),
        (_, DataType::Decimal128(..)) if Mark::WideTimestamp.is_on(field) => {
            Arc::new(Decimal128Array::from(each(values, Value::as_nanos)?).with_data_type(field.data_type().clone()))
        }
        (_, DataType::Interval(IntervalUnit::MonthDayNano)) => {
            let span = |value: &Value| {
                if let &Value::Interval(months, nanos) = value { interval(months, nanos) } else { None }
            };
            Arc::new(IntervalMonthDayNanoArray::from(each(values, span)?))
        }
        (Kind::Float(_), _) => Arc::new(Float64Array::from(each(values, |value| match value {
            Value::Float(float) => Some(float.value()),
            value => Some(value.as_decimal()?.to_f64()),
        })?)),
        (_, DataType::List(item)) => {
            let lists = each(values, |value| if let Value::List(items) = value { Some(&items[..]) } else { None })?;
            let items: Vec<&Value> = lists.iter().flatten().copied().flatten().collect();
            Arc::new(ListArray::try_new(item.clone(), offsets(&lists), store(item, &items)?, nulls()).ok()?)
        }
        (_, DataType::Map(pair, _)) => {
            let (maps, (key, value)) = (records(values)?, entry_of(field)?);
            let (keys, items): (Vec<_>, Vec<_>) = maps.iter().flatten().copied().flatten().map(|(a, b)| (a, b)).unzip();
            let fields = vec![key.clone(), value.clone()].into();
            let entries = StructArray::try_new(fields, vec![store(key, &keys)?, store(value, &items)?], None).ok()?;
            Arc::new(MapArray::try_new(pair.clone(), offsets(&maps), entries, nulls(), false).ok()?)
        }
        (_, DataType::Struct(members)) => {
            let indices: HashMap<&str, usize> = members.iter().map(|member| member.name().as_str()).zip(0..).collect();
            let mut columns = vec![vec![&Value::Null; values.len()]; members.len()];
            for (row, entries) in records(values)?.into_iter().enumerate() {
                for (key, value) in entries.unwrap_or_default() {
                    let Value::Text(name) = key else { return None };
                    columns[*indices.get(&**name)?][row] = value;
                }
            }
            let columns = members.iter().zip(&columns).map(|(member, values)| store(member, values));
            Arc::new(StructArray::try_new(members.clone(), columns.collect::<Option<_>>()?, nulls()).ok()?)
        }
        (kind, data_type) if !kind.is_nested() && kind != Kind::Interval => {
            build(values.iter().map(|&value| Some(value.clone())), data_type).ok()?
        }
        _ => return None,
    };
    conform(&array, field).ok()
}

/// `read` of each value that is not NULL, unless one does not read.
fn each<'a, 'v, T>(values: &[&'a Value<'v>], read: impl Fn(&'a Value<'v>) -> Option<T>) -> Option<Vec<Option<T>>> {
    values.iter().map(|&value| if let Value::Null = value { Some(None) } else { read(value).map(Some) }).collect()
}

type Entries<'a, 'v> = &'a [(Value<'v>, Value<'v>)];

fn records<'a, 'v>(values: &[&'a Value<'v>]) -> Option<Vec<Option<Entries<'a, 'v>>>> {
    each(values, |value| if let Value::Record(entries) = value { Some(&entries[..]) } else { None })
}

fn offsets<T>(runs: &[Option<&[T]>]) -> OffsetBuffer<i32> {
    OffsetBuffer::from_lengths(runs.iter().map(|run| run.map_or(0, <[T]>::len)))
}

pub(super) fn interval(months: i64, nanos: i128) -> Option<IntervalMonthDayNano> {
    Some(IntervalMonthDayNano::new(months.try_into().ok()?, (nanos / DAY).try_into().ok()?, (nanos % DAY) as i64))
}
