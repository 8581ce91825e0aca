//! Conditions on tags, such as `smoke and not (slow or spark)`.

use std::iter::Peekable;

use tieout::{Error, Result};

/// A longer condition is refused, so that its nesting is bounded.
const MOST_WORDS: usize = 1000;

pub enum Condition {
    Tag(String),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

type Words<'a> = Peekable<std::str::SplitWhitespace<'a>>;

impl Condition {
    /// A comma means `or`, and the `@` before a tag may be left out.
    pub fn parse(text: &str) -> Result<Self> {
        let spaced = text.to_lowercase().replace('(', " ( ").replace(')', " ) ").replace(',', " or ");
        let mut words = spaced.split_whitespace().peekable();
        let condition = (words.clone().count() <= MOST_WORDS).then(|| any(&mut words)).flatten();
        condition.filter(|_| words.next().is_none()).ok_or_else(|| {
            Error::new(format!("`{text}` is not a condition on tags")).help("write it like `smoke and not slow`")
        })
    }

    /// The tags by which it chooses tests, rather than leaves them out.
    pub fn wanted(&self) -> Vec<&str> {
        match self {
            Self::Tag(tag) => vec![tag],
            Self::Not(_) => Vec::new(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::wanted).collect(),
        }
    }

    pub fn holds(&self, tags: &[String]) -> bool {
        match self {
            Self::Tag(wanted) => tags.iter().any(|tag| tag.to_lowercase() == *wanted),
            Self::Not(inner) => !inner.holds(tags),
            Self::All(all) => all.iter().all(|inner| inner.holds(tags)),
            Self::Any(any) => any.iter().any(|inner| inner.holds(tags)),
        }
    }
}

fn joined(words: &mut Words, by: &str, part: fn(&mut Words) -> Option<Condition>) -> Option<Vec<Condition>> {
    let mut parts = vec![part(words)?];
    while words.next_if_eq(&by).is_some() {
        parts.push(part(words)?);
    }
    Some(parts)
}

fn any(words: &mut Words) -> Option<Condition> {
    joined(words, "or", |words| joined(words, "and", one).map(Condition::All)).map(Condition::Any)
}

fn one(words: &mut Words) -> Option<Condition> {
    match words.next()? {
        "not" => one(words).map(|inner| Condition::Not(inner.into())),
        "(" => any(words).filter(|_| words.next() == Some(")")),
        ")" | "and" | "or" => None,
        tag => Some(Condition::Tag(tag.trim_start_matches('@').to_owned())),
    }
}
