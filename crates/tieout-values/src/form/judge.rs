//! Whether two values are equal, or near enough.

use tieout_base::Side;

use super::{Form, Shape};
use crate::Value;

/// How two cells that are not written alike stand to each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    /// They are equal.
    Same,
    /// They are two spellings of one value.
    Respelled,
    /// They match only through a tolerance, trimming or ignoring case.
    Tolerated,
    /// They differ.
    Changed,
}

impl Form {
    /// How two cells stand to each other, given that their fingerprints as written differ.
    pub fn judge(&self, source: Value, target: Value) -> Likeness {
        let loosely_mixed = self.is_loose() && self.has_mixed_side();
        if loosely_mixed && source == target {
            return Likeness::Same;
        }
        let (source, target) = (self.identity(Side::Source, source), self.identity(Side::Target, target));
        let equal = source == target;
        if !equal && !self.matches(&source, &target) {
            return Likeness::Changed;
        }
        let tidied = (self.trim || self.ignore_case) && (matches!(source, Value::Text(_)) || !self.is_loose());
        match self.shape {
            _ if (!equal && self.is_tolerant()) || tidied => Likeness::Tolerated,
            Shape::Loose if !loosely_mixed => Likeness::Respelled,
            _ => Likeness::Same,
        }
    }

    /// Whether the identities of a source cell and a target cell are equal, or within the tolerances.
    pub fn matches(&self, source: &Value, target: &Value) -> bool {
        match (source, target) {
            _ if source == target => true,
            (Value::List(a), Value::List(b)) => {
                let element = if let Shape::List(element) = &self.shape { element } else { self };
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| element.matches(a, b))
            }
            (Value::Record(a), Value::Record(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|((x, a), (y, b))| x == y && self.inside(x).matches(a, b))
            }
            (&Value::Date(day), Value::Instant(_)) => self.matches(&self.midnight(Side::Source, day), target),
            (Value::Instant(_), &Value::Date(day)) => self.matches(source, &self.midnight(Side::Target, day)),
            _ => self.margins.allows(source, target),
        }
    }

    /// An identity with one token in place of every value that a tolerance covers.
    pub fn blur<'a>(&self, value: Value<'a>) -> Value<'a> {
        match value {
            Value::List(items) => {
                let element = if let Shape::List(element) = &self.shape { element } else { self };
                Value::List(items.into_iter().map(|item| element.blur(item)).collect())
            }
            Value::Record(entries) => {
                let blur = |(key, value)| {
                    let value = self.inside(&key).blur(value);
                    (key, value)
                };
                Value::Record(entries.into_iter().map(blur).collect())
            }
            value if self.margins.covers(&value) => Value::Bool(true),
            value => value,
        }
    }

    /// The form of the entry with this `key`. Inside a document it is the document's own.
    fn inside(&self, key: &Value) -> &Form {
        match (&self.shape, key) {
            (Shape::Map(entry), _) => &entry[1],
            (Shape::Record(members), Value::Text(name)) => members
                .iter()
                .find(|member| member.name == *name)
                .and_then(|member| member.form.as_ref())
                .unwrap_or(self),
            _ => self,
        }
    }
}
