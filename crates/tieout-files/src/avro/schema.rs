//! An Avro schema, as what its bytes hold and as the fields that they become.

use std::collections::HashMap;

use arrow::array::{ArrayRef, StringArray};
use arrow::datatypes::{DataType, Field, IntervalUnit, TimeUnit};
use serde_json::Value as Json;
use tieout_base::{Error, Result};
use tieout_values::column::Mark;

use crate::binary::columns::{field, list_field, map_field, mixed_field, union_field};
use crate::binary::{check_schema, damaged};

/// One type of a schema.
pub struct Node {
    pub field: Field,
    pub stored: Stored,
    /// For a union of this type and null: which of its two branches is the null.
    pub null: Option<usize>,
}

/// How a type is stored. Where bytes have a size, it is fixed; otherwise their count comes first.
pub enum Stored {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Bytes(Option<usize>),
    Decimal(Option<usize>),
    /// A decimal that carries its own scale.
    BigDecimal,
    Duration,
    Enum(ArrayRef),
    /// The element of an array, or the key and the value of a map.
    Repeated(Vec<Node>),
    Record(Vec<Node>),
    Union(Vec<Node>),
}

/// The columns of a schema. One that is not a record has a single column, `value`.
pub fn columns(text: &[u8]) -> Result<Vec<Node>> {
    let json: Json =
        serde_json::from_slice(text).map_err(|error| damaged(format!("its schema is no JSON: {error}")))?;
    let root = Parser::default().node("value", &json, "", 0)?;
    Ok(match root {
        Node { stored: Stored::Record(members), null: None, .. } => members,
        root => vec![root],
    })
}

#[derive(Default)]
struct Parser<'a> {
    /// The named types by their full names, each with the namespace in which it stood.
    named: HashMap<String, (&'a Json, String)>,
    /// The records that are being read.
    open: Vec<String>,
    fields: usize,
}

fn malformed(what: &str) -> Error {
    damaged(format!("its schema has {what}"))
}

fn plain(field: Field, stored: Stored) -> Node {
    Node { field, stored, null: None }
}

fn full_name(name: &str, space: &str) -> String {
    if name.contains('.') || space.is_empty() { name.to_owned() } else { format!("{space}.{name}") }
}

impl<'a> Parser<'a> {
    fn node(&mut self, name: &str, json: &'a Json, space: &str, depth: usize) -> Result<Node> {
        check_schema(self.fields / 4, depth)?;
        // A column that may be NULL counts three times.
        self.fields += 1;
        let kind = match (json, &json["type"]) {
            (Json::Array(branches), _) => return self.union(name, branches, space, depth),
            (Json::String(kind), _) | (_, Json::String(kind)) => kind.as_str(),
            (_, Json::Null) => return Err(malformed("a type without a name")),
            (_, inner) => return self.node(name, inner, space, depth + 1),
        };
        if let Some(node) = primitive(name, kind, json) {
            return Ok(node);
        }
        match kind {
            "array" => {
                let item = self.node(name, &json["items"], space, depth + 1)?;
                Ok(plain(list_field(name, item.field.clone()), Stored::Repeated(vec![item])))
            }
            "map" => {
                let key = plain(field(name, DataType::Utf8), Stored::Bytes(None));
                let value = self.node(name, &json["values"], space, depth + 1)?;
                Ok(plain(map_field(name, key.field.clone(), value.field.clone()), Stored::Repeated(vec![key, value])))
            }
            "record" | "error" | "enum" | "fixed" if json.is_object() => self.definition(name, json, space, depth),
            _ => {
                let found = self.named.get(&full_name(kind, space)).or_else(|| self.named.get(kind)).cloned();
                let (json, space) = found.ok_or_else(|| malformed(&format!("the unknown type `{kind}`")))?;
                self.definition(name, json, &space, depth)
            }
        }
    }

    /// A named type.
    fn definition(&mut self, name: &str, json: &'a Json, outer: &str, depth: usize) -> Result<Node> {
        let own = full_name(json["name"].as_str().unwrap_or_default(), json["namespace"].as_str().unwrap_or(outer));
        if self.open.contains(&own) && std::ptr::eq(self.named[&own].0, json) {
            return Err(Error::new(format!("the Avro schema is recursive: the record `{own}` holds itself"))
                .help("tieout does not read recursive schemas; convert the file to JSON Lines"));
        }
        self.named.insert(own.clone(), (json, outer.to_owned()));
        let listed = |key: &str| json[key].as_array().ok_or_else(|| malformed(&format!("a type without its {key}")));
        match json["type"].as_str() {
            Some("enum") => {
                let symbols: StringArray = listed("symbols")?.iter().map(Json::as_str).collect();
                Ok(plain(field(name, DataType::Utf8), Stored::Enum(std::sync::Arc::new(symbols))))
            }
            Some("fixed") => {
                let size = whole(&json["size"]).ok_or_else(|| malformed("a fixed type without its size"))?;
                Ok(bytes(name, json, Some(size)))
            }
            _ => {
                let space = own.rsplit_once('.').map_or("", |parts| parts.0).to_owned();
                self.open.push(own);
                let member = |member: &'a Json| {
                    let name = member["name"].as_str().ok_or_else(|| malformed("a field without a name"))?;
                    self.node(name, &member["type"], &space, depth + 1)
                };
                let members = listed("fields")?.iter().map(member).collect::<Result<Vec<_>>>()?;
                self.open.pop();
                let fields = members.iter().map(|member| member.field.clone()).collect();
                Ok(plain(field(name, DataType::Struct(fields)), Stored::Record(members)))
            }
        }
    }

    fn union(&mut self, name: &str, branches: &'a [Json], space: &str, depth: usize) -> Result<Node> {
        let branches = branches.iter().map(|branch| self.node(name, branch, space, depth + 1));
        let mut branches = branches.collect::<Result<Vec<_>>>()?;
        let null = branches.iter().position(|branch| matches!(branch.stored, Stored::Null));
        Ok(match (&branches[..], null) {
            ([Node { null: None, .. }, Node { null: None, .. }], Some(null)) => {
                Node { null: Some(null), ..branches.swap_remove(1 - null) }
            }
            ([only], _) => plain(only.field.clone(), Stored::Union(branches)),
            _ => plain(union_field(name, branches.iter().map(|branch| &branch.field)), Stored::Union(branches)),
        })
    }
}

/// Some writers put a size or a scale in quotes.
fn whole(json: &Json) -> Option<usize> {
    json.as_u64().and_then(|number| number.try_into().ok()).or_else(|| json.as_str()?.parse().ok())
}

/// A type that has no parts and no name. A logical type that does not fit it is ignored, as the specification says.
fn primitive(name: &str, kind: &str, json: &Json) -> Option<Node> {
    let logical = json["logicalType"].as_str().unwrap_or_default();
    let (data_type, stored) = match (kind, logical) {
        ("null", _) => (DataType::Null, Stored::Null),
        ("boolean", _) => (DataType::Boolean, Stored::Boolean),
        ("int", "date") => (DataType::Date32, Stored::Int),
        ("int", "time-millis") => (DataType::Time32(TimeUnit::Millisecond), Stored::Int),
        ("int", _) => match json["spark.sql.catalyst.type"].as_str() {
            Some(spark) if spark.starts_with("interval") => (DataType::Interval(IntervalUnit::YearMonth), Stored::Int),
            _ => (DataType::Int32, Stored::Int),
        },
        ("long", _) => (long_type(logical, json), Stored::Long),
        ("float", _) => (DataType::Float32, Stored::Float),
        ("double", _) => (DataType::Float64, Stored::Double),
        ("bytes", _) => return Some(bytes(name, json, None)),
        // As Hive writes it.
        ("string", "char") => return Some(plain(Mark::Char.put_on(field(name, DataType::Utf8)), Stored::Bytes(None))),
        ("string", _) => (DataType::Utf8, Stored::Bytes(None)),
        _ => return None,
    };
    Some(plain(field(name, data_type), stored))
}

fn long_type(logical: &str, json: &Json) -> DataType {
    let (what, unit) = logical.rsplit_once('-').unwrap_or_default();
    let units = [("millis", TimeUnit::Millisecond), ("micros", TimeUnit::Microsecond), ("nanos", TimeUnit::Nanosecond)];
    match (what, units.into_iter().find(|known| known.0 == unit)) {
        ("timestamp", Some((_, unit))) => DataType::Timestamp(unit, Some("UTC".into())),
        ("local-timestamp", Some((_, unit))) => DataType::Timestamp(unit, None),
        ("time", Some(("micros" | "nanos", unit))) => DataType::Time64(unit),
        _ if json["spark.sql.catalyst.type"].as_str().is_some_and(|spark| spark.starts_with("interval")) => {
            DataType::Duration(TimeUnit::Microsecond)
        }
        _ => DataType::Int64,
    }
}

fn bytes(name: &str, json: &Json, size: Option<usize>) -> Node {
    let digits = (whole(&json["precision"]).unwrap_or(0), whole(&json["scale"]).unwrap_or(0));
    let (field, stored) = match (json["logicalType"].as_str().unwrap_or_default(), size, digits) {
        ("decimal", _, (precision @ 1..=38, scale)) if scale <= precision => {
            (field(name, DataType::Decimal128(precision as u8, scale as i8)), Stored::Decimal(size))
        }
        // BigQuery declares 77 digits, and its values fit.
        ("decimal", _, (precision @ 39.., scale)) if scale <= precision.min(76) => {
            (field(name, DataType::Decimal256(precision.min(76) as u8, scale as i8)), Stored::Decimal(size))
        }
        ("big-decimal", None, _) => (mixed_field(name), Stored::BigDecimal),
        ("uuid", Some(16), _) => (Mark::Uuid.put_on(field(name, DataType::FixedSizeBinary(16))), Stored::Bytes(size)),
        ("duration", Some(12), _) => (field(name, DataType::Interval(IntervalUnit::MonthDayNano)), Stored::Duration),
        _ => (field(name, DataType::Binary), Stored::Bytes(size)),
    };
    plain(field, stored)
}
