//! Rules about how a value is written: its length, its pattern and its format.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use arrow::array::Array;
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::Field;
use regex::Regex;
use tieout_model::rules::TextFormat;
use tieout_model::{Error, Result};
use tieout_sql::spark::{self, Attempt, cannot};
use tieout_values::Value;
use tieout_values::column::{Kind, Mark};

use super::automaton::Shifting;
use super::formats::{self, Proof};
use super::{Test, each_text, plain_text};

/// Text as it is, and any other value as reports show it.
fn written<'a>(stored: &'a Value, field: &Field) -> Cow<'a, str> {
    match stored {
        Value::Text(text) if Mark::Char.is_on(field) => text.trim_end_matches(' ').into(),
        Value::Text(text) => Cow::Borrowed(text),
        value => value.to_string().into(),
    }
}

#[derive(Clone)]
pub struct Length {
    field: Field,
    lengths: RangeInclusive<u64>,
}

impl Length {
    pub fn new(field: &Field, lengths: RangeInclusive<u64>) -> Self {
        Self { field: field.clone(), lengths }
    }
}

impl Test for Length {
    fn in_spark(&self, cell: &str) -> Attempt<String> {
        let length = match Kind::of(&self.field) {
            Kind::List | Kind::Map => format!("size({cell})"),
            Kind::Binary => format!("octet_length({cell})"),
            _ => format!("char_length({})", super::spark::written(cell, &self.field)?),
        };
        let [least, most] = [self.lengths.start(), self.lengths.end()].map(|&end| end.min(i64::MAX as u64));
        Ok(format!("({length} BETWEEN {least} AND {most})"))
    }

    fn passes(&self, stored: Value) -> bool {
        let length = match &stored {
            Value::List(items) => items.len(),
            Value::Record(entries) => entries.len(),
            Value::Bytes(bytes) => bytes.len(),
            Value::Text(text) if Kind::of(&self.field) == Kind::Binary => text.len(),
            stored => written(stored, &self.field).chars().count(),
        };
        self.lengths.contains(&(length as u64))
    }

    fn kernel(&self, array: &dyn Array) -> Option<BooleanBuffer> {
        let (texts, least, most) = (plain_text(array, &self.field)?, *self.lengths.start(), *self.lengths.end());
        // A character takes from one to four bytes.
        Some(each_text(texts, &self.field, self, |rest, length| match length as u64 {
            bytes if bytes <= most && bytes.div_ceil(4) >= least => Some(true),
            bytes => rest[..length].is_ascii().then(|| self.lengths.contains(&bytes)),
        }))
    }
}

#[derive(Clone)]
pub struct Pattern {
    field: Field,
    whole: Regex,
    /// The same, where it is simple. It is made once there are enough rows to repay that.
    shifting: Arc<OnceLock<Option<Shifting>>>,
    /// Whether matches pass, rather than all others.
    wanted: bool,
}

impl Pattern {
    pub fn new(field: &Field, pattern: &str, wanted: bool) -> Result<Self> {
        let anchored = |end: &str| Regex::new(&format!(r"\A(?:{pattern}{end})\z"));
        // By itself first, or `a)|(b` would pass for sound. Under `(?x)` it may end in a comment.
        let whole = Regex::new(pattern).and_then(|_| anchored("").or_else(|_| anchored("\n"))).map_err(|error| {
            let reason = error.to_string();
            let reason = reason.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::new(format!("the pattern is not a regular expression: {reason}"))
                .help("write it in single quotes, without look-around or back-references")
        })?;
        Ok(Self { field: field.clone(), whole, shifting: Arc::default(), wanted })
    }
}

impl Test for Pattern {
    fn in_spark(&self, cell: &str) -> Attempt<String> {
        let (cell, pattern) = (super::spark::written(cell, &self.field)?, spark::pattern(self.whole.as_str())?);
        Ok(format!("(({cell} RLIKE {}) = {})", spark::text(&pattern), self.wanted))
    }

    fn passes(&self, stored: Value) -> bool {
        self.whole.is_match(&written(&stored, &self.field)) == self.wanted
    }

    fn kernel(&self, array: &dyn Array) -> Option<BooleanBuffer> {
        let texts = plain_text(array, &self.field)?;
        if texts.len() >= 64
            && let Some(shifting) = self.shifting.get_or_init(|| Shifting::new(self.whole.as_str()))
        {
            let matches = |row| shifting.matches(texts.value(row).as_bytes()) == self.wanted;
            return Some(BooleanBuffer::collect_bool(texts.len(), matches));
        }
        Some(BooleanBuffer::collect_bool(texts.len(), |row| self.whole.is_match(texts.value(row)) == self.wanted))
    }
}

#[derive(Clone)]
pub struct Formatted {
    shape: Pattern,
    proof: Proof,
    format: TextFormat,
}

impl Formatted {
    pub fn new(field: &Field, format: TextFormat) -> Result<Self> {
        let (shape, proof) = formats::of(format).ok_or_else(|| Error::internal("the format is not known"))?;
        Ok(Self { shape: Pattern::new(field, &shape, true)?, proof, format })
    }
}

impl Test for Formatted {
    fn in_spark(&self, cell: &str) -> Attempt<String> {
        use TextFormat::*;
        match self.format {
            Uuid | Url | Uri | Phone | Trimmed => self.shape.in_spark(cell),
            Email => {
                Ok(format!("({} AND octet_length({cell}) <= {})", self.shape.in_spark(cell)?, formats::LONGEST_EMAIL))
            }
            _ => cannot("its format needs more than a pattern"),
        }
    }

    fn passes(&self, stored: Value) -> bool {
        let text = written(&stored, &self.shape.field);
        self.shape.whole.is_match(&text) && (self.proof)(&text)
    }
}
