//! The parts into which `sample` and `generate` split a column's values.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Scalar;
use super::written::given;

/// The blocks of one column. NULL is always a block too, and so is whatever fits no other. A column with an empty list
/// has no blocks at all.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Blocks(pub Vec<Block>);

impl Blocks {
    /// A block for each value.
    pub fn each() -> Self {
        Self(vec![Block { each: true, ..Block::default() }])
    }
}

/// Values that a program is likely to treat alike. A value is in every block whose conditions it all meets.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Block {
    /// What reports call it. By default, its conditions.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// With `true`, it stands for one block for each value that no other block gives as its `value`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub each: bool,
    /// The value is this one.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub value: Option<Scalar>,
    /// The value is one of these.
    #[serde(rename = "in", deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub one_of: Option<Vec<Scalar>>,
    /// The value is at least this.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub min: Option<Scalar>,
    /// The value is greater than this.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub above: Option<Scalar>,
    /// The value is at most this.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub max: Option<Scalar>,
    /// The value is less than this.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub below: Option<Scalar>,
    /// The value has just this many characters; for a list, elements.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub length: Option<u64>,
    /// The value is at least this long.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub min_length: Option<u64>,
    /// The value is at most this long.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub max_length: Option<u64>,
    /// This regular expression matches the whole value.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub matches: Option<String>,
    /// This regular expression matches some part of the value.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub contains: Option<String>,
    /// This regular expression matches no part of the value.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub lacks: Option<String>,
    /// With `true`, one row of it is enough: it is not combined with the blocks of other columns.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub alone: bool,
}

/// Rows that a program is likely to treat alike.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RowBlock {
    /// What reports call it. By default, its condition.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The SQL condition that is true of its rows.
    #[serde(rename = "where")]
    pub condition: String,
    /// With `true`, one row of it is enough: it is not combined with other blocks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub alone: bool,
}

impl Serialize for Blocks {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0[..] {
            [] => serializer.serialize_str("none"),
            _ if *self == Self::each() => serializer.serialize_str("each"),
            blocks => blocks.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Blocks {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct WordOrList;
        impl<'de> Visitor<'de> for WordOrList {
            type Value = Blocks;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("`each`, `none`, or a list such as [{value: 0}, {above: 0}]")
            }

            fn visit_str<E: de::Error>(self, word: &str) -> Result<Blocks, E> {
                match word {
                    "each" => Ok(Blocks::each()),
                    "none" => Ok(Blocks::default()),
                    _ => Err(E::invalid_value(de::Unexpected::Str(word), &self)),
                }
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Blocks, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(list)).map(Blocks)
            }
        }
        deserializer.deserialize_any(WordOrList)
    }
}

impl JsonSchema for Blocks {
    fn schema_name() -> Cow<'static, str> {
        "Blocks".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"enum": ["each", "none"]}, generator.subschema_for::<Vec<Block>>()]})
    }
}
