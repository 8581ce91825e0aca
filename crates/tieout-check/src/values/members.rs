//! `in` and `not_in`.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::Array;
use arrow::buffer::BooleanBuffer;
use foldhash::HashSet;
use tieout_model::rules::Scalar;
use tieout_sql::spark::{Attempt, cannot};
use tieout_values::Value;
use tieout_values::column::Kind;

use super::{Test, each_text, plain_text};
use crate::reader::Reader;

#[derive(Clone)]
pub struct Members {
    reader: Reader,
    /// Text that is written just as a member is one, however else it could be read.
    written: Arc<HashSet<Box<[u8]>>>,
    /// Those of them that fit in a word, which are quicker to look up.
    short: Arc<HashSet<u64>>,
    values: Arc<BTreeSet<Value<'static>>>,
    /// Whether every member is text, which has no other spelling.
    all_text: bool,
    /// Whether members pass, rather than all others.
    wanted: bool,
}

impl Members {
    pub fn new(reader: Reader, members: &[Scalar], wanted: bool) -> Self {
        let values = reader.scalars(members.iter().map(|member| &**member), false);
        let all_text = !values.is_empty() && values.iter().all(|value| matches!(value, Some(Value::Text(_))));
        let written = Arc::new(members.iter().map(|member| member.as_bytes().into()).collect());
        let short = members.iter().filter_map(|member| packed(&[member.as_bytes(), &[0; 8]].concat(), member.len()));
        Self {
            reader,
            written,
            short: Arc::new(short.collect()),
            values: Arc::new(values.into_iter().flatten().collect()),
            all_text,
            wanted,
        }
    }
}

impl Test for Members {
    fn in_spark(&self, cell: &str) -> Attempt<String> {
        let texts: Vec<Value> =
            self.written.iter().map(|member| Value::Text(String::from_utf8_lossy(member))).collect();
        let mut values: Vec<&Value> = match Kind::of(self.reader.field()) {
            _ if !self.reader.reads_as_stored() => return cannot("it reads text as another type"),
            Kind::Text => texts.iter().collect(),
            _ => self.values.iter().collect(),
        };
        values.sort();
        let (cell, values) = super::spark::comparable(cell, self.reader.field(), &values)?;
        let is_member =
            if values.is_empty() { "false".to_owned() } else { format!("({cell} IN ({}))", values.join(", ")) };
        Ok(format!("({is_member} = {})", self.wanted))
    }

    fn passes(&self, stored: Value) -> bool {
        let is_written = matches!(&stored, Value::Text(text) if self.written.contains(text.as_bytes()));
        let values: &BTreeSet<Value> = &self.values;
        match self.reader.read(stored) {
            _ if is_written => self.wanted,
            Value::Unreadable(_) => false,
            value => values.contains(&value) == self.wanted,
        }
    }

    fn kernel(&self, array: &dyn Array) -> Option<BooleanBuffer> {
        let field = self.reader.field();
        let texts = plain_text(array, field).filter(|_| self.all_text)?;
        Some(each_text(texts, field, self, |rest, length| {
            let is_member = match packed(rest, length) {
                Some(word) => self.short.contains(&word),
                None => self.written.contains(&rest[..length]),
            };
            Some(is_member == self.wanted)
        }))
    }
}

/// The first `length` bytes of `rest` and that length as one word, if they fit.
#[inline(always)]
fn packed(rest: &[u8], length: usize) -> Option<u64> {
    let word = u64::from_le_bytes(*rest.first_chunk().filter(|_| length < 8)?);
    Some(word & ((1 << (8 * length)) - 1) | (length as u64) << 56)
}
