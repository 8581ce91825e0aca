//! An ORC file's types, and the fields that they become.

use arrow::datatypes::{DataType, Field, IntervalUnit, TimeUnit};
use orc_rust::proto::Type;
use orc_rust::proto::r#type::Kind;
use tieout_base::{Error, Result};
use tieout_values::column::{Mark, WIDE_TIMESTAMP};

use crate::binary::columns::{field, list_field, map_field, union_field};
use crate::binary::{check_schema, damaged};

/// The columns of a file in a transactional table, where later files update and delete the rows of earlier ones.
const ACID: [&str; 6] = ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"];

/// One type of a schema.
pub struct Node {
    /// The number by which stripes know its streams.
    pub id: u32,
    pub kind: Kind,
    pub field: Field,
    pub children: Vec<Node>,
}

/// The type of a whole row. Unless it is a struct, it is the file's one column, `value`.
pub fn root(types: &[Type]) -> Result<Node> {
    let names = types.first().map_or(&[][..], |root| &root.field_names);
    if names.len() == ACID.len() && names.iter().zip(ACID).all(|(name, acid)| name.eq_ignore_ascii_case(acid)) {
        return Err(Error::new("the file belongs to a Hive ACID table, so it holds changes to rows rather than rows")
            .help("have Hive export the table, as with CREATE EXTERNAL TABLE ... STORED AS ORC AS SELECT"));
    }
    check_schema(types.len().saturating_sub(1), 0)?;
    node("value", types, &mut 0, 0)
}

/// The type numbered `next`. Types are numbered in the order in which a walk from the root meets them.
fn node(name: &str, types: &[Type], next: &mut u32, depth: usize) -> Result<Node> {
    check_schema(0, depth)?;
    let malformed = || damaged("its schema is malformed");
    let (id, own) = (*next, types.get(*next as usize).ok_or_else(malformed)?);
    *next += 1;
    let child = |(index, &id): (usize, &u32)| {
        let name = own.field_names.get(index).map_or(name, String::as_str);
        if id == *next { node(name, types, next, depth + 1) } else { Err(malformed()) }
    };
    let children = own.subtypes.iter().enumerate().map(child).collect::<Result<Vec<_>>>()?;
    let kind = Kind::try_from(own.kind.unwrap_or(0)).map_err(|_| {
        Error::new(format!("the column `{name}` has an ORC type that tieout does not know, such as geometry"))
            .help("export it as binary or as text")
    })?;
    let fields = children.iter().map(|child| &child.field);
    let field = match (kind, &children[..]) {
        (Kind::Struct, _) => field(name, DataType::Struct(fields.cloned().collect())),
        (Kind::List, [item]) => list_field(name, item.field.clone()),
        (Kind::Map, [key, value]) => map_field(name, key.field.clone(), value.field.clone()),
        (Kind::Union, _) => union_field(name, fields),
        _ => leaf(name, kind, own).ok_or_else(malformed)?,
    };
    Ok(Node { id, kind, field, children })
}

fn leaf(name: &str, kind: Kind, own: &Type) -> Option<Field> {
    // Spark and Iceberg store some types as others, and say so.
    let attribute = |key: &str| own.attributes.iter().find(|pair| pair.key() == key).map_or("", |pair| pair.value());
    let spark = attribute("spark.sql.catalyst.type");
    let marked = |mark: Mark, data_type| mark.put_on(field(name, data_type));
    let data_type = match kind {
        Kind::Boolean => DataType::Boolean,
        Kind::Byte => DataType::Int8,
        Kind::Short => DataType::Int16,
        Kind::Int if spark.starts_with("interval") => DataType::Interval(IntervalUnit::YearMonth),
        Kind::Int => DataType::Int32,
        Kind::Long if spark.starts_with("interval") => DataType::Duration(TimeUnit::Microsecond),
        Kind::Long if spark == "timestamp_ntz" => DataType::Timestamp(TimeUnit::Microsecond, None),
        Kind::Long if attribute("iceberg.long-type") == "TIME" => DataType::Time64(TimeUnit::Microsecond),
        Kind::Long => DataType::Int64,
        Kind::Float => DataType::Float32,
        Kind::Double => DataType::Float64,
        Kind::String | Kind::Varchar => DataType::Utf8,
        Kind::Char => return Some(marked(Mark::Char, DataType::Utf8)),
        Kind::Binary if attribute("iceberg.binary-type") == "UUID" => {
            return Some(marked(Mark::Uuid, DataType::FixedSizeBinary(16)));
        }
        Kind::Binary => DataType::Binary,
        Kind::Date => DataType::Date32,
        Kind::Timestamp => return Some(marked(Mark::WideTimestamp, WIDE_TIMESTAMP)),
        Kind::TimestampInstant => return Some(Mark::Utc.put_on(marked(Mark::WideTimestamp, WIDE_TIMESTAMP))),
        Kind::Decimal => match (own.precision(), own.scale()) {
            // Hive 0.11 declared neither. A value that does not fit this is an error.
            (0, _) => DataType::Decimal128(38, 18),
            (precision @ ..=38, scale) if scale <= precision => DataType::Decimal128(precision as u8, scale as i8),
            _ => return None,
        },
        Kind::Struct | Kind::List | Kind::Map | Kind::Union => return None,
    };
    Some(field(name, data_type))
}
