//! A Delta table's columns, and where each stands in a file that was written under an earlier schema.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, new_null_array};
use arrow::datatypes::{DataType, Decimal128Type, Field, Fields, Schema, TimeUnit, TimestampMicrosecondType};
use delta_kernel::engine::arrow_conversion::TryIntoArrow;
use delta_kernel::schema::{self as delta, MetadataValue, PrimitiveType, StructField};
use delta_kernel::table_features::ColumnMappingMode as Mapping;
use tieout_base::{Error, Result, names};
use tieout_dataset::arrow_error;
use tieout_values::column::{Kind, Mark, type_name};
use tieout_values::conform;

use crate::folder::Feed;

/// Under these keys the log, and our fields too, have a column's name or id in the files.
const NAME: &str = "delta.columnMapping.physicalName";
const ID: &str = "delta.columnMapping.id";
/// On our field for a type that tieout does not read, its name.
const UNREAD: &str = "delta.unread";
/// Under this key the Parquet library gives a column's id.
const STORED_ID: &str = "PARQUET:field_id";

/// The name that the files and the partition values have for `declared`.
pub fn stored_name(declared: &StructField, mapping: Mapping) -> &str {
    match declared.metadata.get(NAME) {
        Some(MetadataValue::String(name)) if mapping != Mapping::None => name,
        _ => declared.name(),
    }
}

/// The field for a column of the table, or for a field inside one.
pub fn field(declared: &StructField, mapping: Mapping) -> Result<Field> {
    let mut field = typed(declared.name(), declared.data_type(), mapping)?;
    let key = match (mapping, declared.metadata.get(ID)) {
        (Mapping::None, _) => None,
        (Mapping::Id, Some(MetadataValue::Number(id))) => Some((ID.to_owned(), id.to_string())),
        _ => Some((NAME.to_owned(), stored_name(declared, mapping).to_owned())),
    };
    field.metadata_mut().extend(key);
    Ok(match declared.metadata.get("__CHAR_VARCHAR_TYPE_STRING") {
        Some(MetadataValue::String(sql)) if sql.starts_with("char(") => Mark::Char.put_on(field),
        _ => field,
    })
}

fn typed(name: &str, declared: &delta::DataType, mapping: Mapping) -> Result<Field> {
    let unread =
        |what: &str| Field::new(name, DataType::Utf8, true).with_metadata([(UNREAD.into(), what.into())].into());
    let data_type = match declared {
        delta::DataType::Struct(members) => {
            DataType::Struct(members.fields().map(|member| field(member, mapping)).collect::<Result<_>>()?)
        }
        delta::DataType::Array(list) => DataType::List(Arc::new(typed("element", list.element_type(), mapping)?)),
        delta::DataType::Map(map) => {
            let (key, value) = (typed("key", map.key_type(), mapping)?, typed("value", map.value_type(), mapping)?);
            let entries = DataType::Struct(vec![key.with_nullable(false), value].into());
            DataType::Map(Arc::new(Field::new("key_value", entries, false)), false)
        }
        delta::DataType::Variant(_) => return Ok(unread("variant")),
        delta::DataType::Primitive(PrimitiveType::IntervalYearMonth | PrimitiveType::IntervalDayTime) => {
            return Ok(unread("interval"));
        }
        plain => plain.try_into_arrow().map_err(arrow_error)?,
    };
    Ok(Field::new(name, data_type, true))
}

/// Where a file of these `stored` columns has the table's column `wanted`.
pub fn feed(stored: &Schema, wanted: &Field) -> Result<Feed> {
    let Some(column) = find(stored.fields(), wanted)? else { return Ok(Feed::default()) };
    let (from, to) = (stored.field(column).clone(), wanted.clone());
    let mut feed = Feed { column: Some(column), ..Feed::default() };
    if !is_same(&from, &to) {
        feed.convert = Some(Box::new(move |array| adapt(array, &from, &to)));
    }
    Ok(feed)
}

/// The index of `wanted` among a file's columns or fields. One that was added after the file was written has none.
fn find(stored: &Fields, wanted: &Field) -> Result<Option<usize>> {
    let ids = || stored.iter().map(|field| field.metadata().get(STORED_ID));
    match wanted.metadata().get(ID) {
        Some(_) if ids().all(|id| id.is_none()) => {
            Err(Error::new("the table finds its columns by id, and the file has no ids").help("rewrite the file"))
        }
        Some(id) => Ok(ids().position(|other| other == Some(id))),
        None => {
            let name = wanted.metadata().get(NAME).unwrap_or(wanted.name());
            Ok(names::find(name, stored.iter().map(|field| &**field.name())))
        }
    }
}

fn is_same(from: &Field, to: &Field) -> bool {
    let is_plain =
        !to.data_type().is_nested() && !to.metadata().contains_key(UNREAD) && !Mark::WideTimestamp.is_on(from);
    is_plain && from.data_type() == to.data_type()
}

/// An array of the file's field `from` as one of exactly the table's field `to`.
fn adapt(array: &ArrayRef, from: &Field, to: &Field) -> Result<ArrayRef> {
    if let Some(what) = to.metadata().get(UNREAD) {
        return Err(Error::new(format!("`{}` has Delta's type {what}, which tieout does not read", to.name()))
            .help("leave its column out with --ignore"));
    }
    let misfit = || {
        let [stored, declared] = [from, to].map(|field| type_name(field).unwrap_or_default());
        Error::new(format!("the file has `{}` as {stored}, with values that are not the table's {declared}", to.name()))
            .help("the file was not written as the table's schema says; rewrite it")
    };
    let array = conform(array, from)?;
    let adapted: ArrayRef = match (from.data_type(), to.data_type()) {
        (DataType::Null, _) => new_null_array(to.data_type(), array.len()),
        (DataType::Struct(stored), DataType::Struct(members)) => {
            let member = |wanted: &Arc<Field>| match find(stored, wanted)? {
                Some(index) => adapt(array.as_struct().column(index), &stored[index], wanted),
                None => Ok(new_null_array(wanted.data_type(), array.len())),
            };
            let (columns, nulls) = (members.iter().map(member).collect::<Result<_>>()?, array.nulls().cloned());
            Arc::new(
                StructArray::try_new_with_length(members.clone(), columns, nulls, array.len()).map_err(arrow_error)?,
            )
        }
        (DataType::List(stored), DataType::List(element)) => {
            let lists = array.as_list::<i32>();
            let values = adapt(lists.values(), stored, element)?;
            Arc::new(ListArray::new(element.clone(), lists.offsets().clone(), values, lists.nulls().cloned()))
        }
        (DataType::Map(..), DataType::Map(entry, _)) => {
            let (maps, DataType::Struct(members)) = (array.as_map(), entry.data_type()) else { return Err(misfit()) };
            let stored = maps.entries().columns().iter().zip(maps.entries().fields());
            let columns =
                stored.zip(members).map(|((array, from), to)| adapt(array, from, to)).collect::<Result<_>>()?;
            let entries = StructArray::try_new(members.clone(), columns, None).map_err(|_| misfit())?;
            Arc::new(MapArray::new(entry.clone(), maps.offsets().clone(), entries, maps.nulls().cloned(), false))
        }
        _ if is_same(from, to) => array,
        // Spark writes timestamps as INT96 unless it is told otherwise.
        (_, DataType::Timestamp(TimeUnit::Microsecond, zone)) if Mark::WideTimestamp.is_on(from) => {
            let micros =
                |nanos: i128| i64::try_from(nanos / 1000).ok().filter(|&micros| i128::from(micros) * 1000 == nanos);
            let stamps = array.as_primitive::<Decimal128Type>();
            let stamps =
                stamps.try_unary::<_, TimestampMicrosecondType, _>(|nanos| micros(nanos).ok_or_else(misfit))?;
            Arc::new(stamps.with_timezone_opt(zone.clone()))
        }
        // A type was widened, or a writer chose another form of it. What comes back unchanged has lost nothing.
        _ if is_akin(from, to) => {
            let widened = conform(&array, to).map_err(|_| misfit())?;
            conform(&widened, from).ok().filter(|back| *back == array).map(|_| widened).ok_or_else(misfit)?
        }
        _ => return Err(misfit()),
    };
    Ok(adapted)
}

fn is_akin(from: &Field, to: &Field) -> bool {
    let families: [fn(Kind) -> bool; 3] =
        [Kind::is_number, Kind::is_instant, |kind| matches!(kind, Kind::Text | Kind::Json | Kind::Binary)];
    !Mark::WideTimestamp.is_on(from) && families.iter().any(|is_in| is_in(Kind::of(from)) && is_in(Kind::of(to)))
}
