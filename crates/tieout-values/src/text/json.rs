//! JSON documents, with numbers kept exact.

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::plain_number;
use crate::Value;

/// Deeper documents are compared as text.
const MAX_DEPTH: usize = 128;

/// The document in `text`. Objects keep their order, and their repeated keys.
pub fn json(text: &str) -> Option<Value<'static>> {
    read(serde_json::from_str(text).ok()?, 0)
}

fn read(raw: &RawValue, depth: usize) -> Option<Value<'static>> {
    let text = raw.get();
    Some(match text.as_bytes().first()? {
        _ if depth > MAX_DEPTH => return None,
        b'n' => Value::Null,
        b't' => Value::Bool(true),
        b'f' => Value::Bool(false),
        b'"' => Value::Text(serde_json::from_str::<String>(text).ok()?.into()),
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
            Value::List(items.into_iter().map(|item| read(item, depth + 1)).collect::<Option<_>>()?)
        }
        b'{' => {
            let Entries(entries) = serde_json::from_str(text).ok()?;
            let entry = |(key, value): (String, _)| Some((Value::Text(key.into()), read(value, depth + 1)?));
            Value::Record(entries.into_iter().map(entry).collect::<Option<_>>()?)
        }
        _ => Value::Number(plain_number(text)?),
    })
}

/// An object's entries. A map type would drop all but one of a repeated key.
#[derive(Default)]
struct Entries<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries::default())
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
