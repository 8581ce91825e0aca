//! From text to a tree.

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{MessageFormatter, Spanned, UserMessageFormatter};
use tieout_model::location::shown;
use tieout_model::{Error, Result};

use super::{Entry, Node, Shape};

impl Node {
    /// Reads a document. An error has its line.
    pub fn parse(text: &str) -> Result<Self> {
        let mut options = serde_saphyr::Options::default();
        (options.strict_booleans, options.null_as_string, options.with_snippet) = (true, true, false);
        let parsed: Parsed = serde_saphyr::from_str_with_options(text, options).map_err(|error| {
            let cause = shown(&UserMessageFormatter.format_message(error.original_error()));
            let explained = Error::new(format!("the YAML does not read: {cause}")).help(
                "indent with spaces, and put a value in quotes if it holds any of , : # [ ] { } or starts with * or !",
            );
            error.location().map(|location| location.line()).into_iter().fold(explained, Error::at_line)
        })?;
        Ok(parsed.into_node(text))
    }
}

/// A part as the library gives it.
struct Parsed(Spanned<Content>);

enum Content {
    Text(String),
    /// A number, a boolean or a null, whose spelling is still to be taken from the document: `1.10` is not `1.1`.
    Typed,
    List(Vec<Parsed>),
    Mapping(Vec<(Spanned<String>, Parsed)>),
}

impl Parsed {
    fn into_node(self, document: &str) -> Node {
        let Spanned { value, referenced, defined } = self.0;
        let shape = match value {
            Content::Text(text) => Shape::Scalar(text),
            Content::Typed => {
                let span = defined.span().byte_offset().zip(defined.span().byte_len());
                let written = span.and_then(|(start, length)| document.get(start as usize..(start + length) as usize));
                let is_word = |written: &&str| written.contains(|letter: char| letter.is_ascii_alphanumeric());
                written.filter(is_word).map_or(Shape::Nothing, |written| Shape::Scalar(written.to_owned()))
            }
            Content::List(items) => Shape::List(items.into_iter().map(|item| item.into_node(document)).collect()),
            Content::Mapping(entries) => {
                let entry = |(name, value): (Spanned<String>, Parsed)| Entry {
                    line: name.defined.line(),
                    name: name.value,
                    value: value.into_node(document),
                };
                Shape::Mapping(entries.into_iter().map(entry).collect())
            }
        };
        Node { line: referenced.line(), shape }
    }
}

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Spanned::deserialize(deserializer).map(Parsed)
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Content::Typed)
    }
}

macro_rules! visit_typed {
    ($($visit:ident($($type:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $type)?) -> Result<Self, E> {
            Ok(Content::Typed)
        })*
    };
}

impl<'de> Visitor<'de> for Content {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a value, a list or a mapping")
    }

    visit_typed!(visit_unit(), visit_none(), visit_bool(bool), visit_f64(f64));
    visit_typed!(visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128));

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Content::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).collect::<Result<_, _>>().map(Content::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Content::Mapping)
    }
}
