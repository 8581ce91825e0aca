//! What a query asks of the rows that it reads, as plain joins and conditions.
//!
//! Names are resolved, and derived tables are merged into the queries that read them. A grouping or a subquery becomes a
//! [`Summary`], which is joined like a table. This serves to find rows that matter to a query, never to answer it:
//! limits are passed over, and what has no plain equal is taken loosely.

mod bind;
mod from;
mod joins;
mod select;
mod summary;

use std::collections::BTreeSet;

use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::keywords::ALL_KEYWORDS;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};
use tieout_model::Result;

pub use self::joins::{Edge, Joins};
use self::select::Binder;
use crate::syntax::{Tokens, malformed};

/// How the name of each source and of each of its columns starts.
const PREFIX: &str = "tieout_";

/// The name by which SQL made from a shape knows the source with this `id`.
pub fn table_name(id: usize) -> String {
    format!("{PREFIX}{id}")
}

/// The name of one of its columns. A table's are called by their indices, and it has one more, [`POSITION`].
pub fn column_name(id: usize, column: impl std::fmt::Display) -> String {
    format!("{PREFIX}{id}_{column}")
}

/// The column of a table that holds the position of each row.
pub const POSITION: &str = "row";
/// The column of a summary that counts the rows of each group.
pub const COUNT: &str = "n";

fn ends_word(letter: char) -> bool {
    !letter.is_alphanumeric() && letter != '_'
}

/// The columns in some SQL, each with the id of its source.
pub fn columns_in(sql: &str) -> BTreeSet<(usize, String)> {
    let words = sql.split(ends_word);
    words
        .filter_map(|word| Some((word.strip_prefix(PREFIX)?.split_once('_')?.0.parse().ok()?, word.to_owned())))
        .collect()
}

/// The ids of the sources in some SQL.
pub fn sources_in(sql: &str) -> BTreeSet<usize> {
    columns_in(sql).into_iter().map(|column| column.0).collect()
}

/// An expression.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Term {
    /// In the names of the shape.
    pub sql: String,
    /// As it was written.
    pub shown: String,
}

impl Term {
    /// One that the user did not write.
    pub fn made(sql: String) -> Self {
        Self { shown: String::new(), sql }
    }
}

/// A condition.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Test {
    /// All of these.
    All(Vec<Test>),
    /// Any of these.
    Any(Vec<Test>),
    /// Not this.
    Not(Box<Test>),
    /// Two values, and the SQL operator between them.
    Compare(Term, &'static str, Term),
    /// Anything else that is true or false.
    Holds(Term),
}

/// The operator by which NULL equals NULL.
pub const SAME: &str = "IS NOT DISTINCT FROM";

impl Test {
    /// In the names of the shape.
    pub fn sql(&self) -> String {
        let list = |tests: &[Test], word| tests.iter().map(Test::sql).collect::<Vec<_>>().join(word);
        match self {
            Test::All(tests) => format!("({})", list(tests, " AND ")),
            Test::Any(tests) => format!("({})", list(tests, " OR ")),
            Test::Not(test) => format!("(NOT {})", test.sql()),
            Test::Compare(left, operator, right) => format!("({} {operator} {})", left.sql, right.sql),
            Test::Holds(term) => term.sql.clone(),
        }
    }

    fn rename(&mut self, new: &dyn Fn(&str) -> Option<String>) {
        let rename = |term: &mut Term| {
            let piece = |piece: &str| {
                let word = piece.trim_end_matches(ends_word);
                new(word).map_or_else(|| piece.to_owned(), |name| name + &piece[word.len()..])
            };
            term.sql = term.sql.split_inclusive(ends_word).map(piece).collect();
        };
        match self {
            Test::All(tests) | Test::Any(tests) => tests.iter_mut().for_each(|test| test.rename(new)),
            Test::Not(test) => test.rename(new),
            Test::Compare(left, _, right) => [left, right].into_iter().for_each(rename),
            Test::Holds(term) => rename(term),
        }
    }

    /// The sides of an equality, first the one that reads only sources of which `is_near` is true. The other reads
    /// none of those.
    pub fn across(&self, is_near: impl Fn(usize) -> bool) -> Option<(&Term, &Term)> {
        let Test::Compare(left, "=" | SAME, right) = self else { return None };
        let reads_only = |term: &Term, near: bool| {
            let sources = sources_in(&term.sql);
            !sources.is_empty() && sources.into_iter().all(|id| is_near(id) == near)
        };
        [(left, right), (right, left)].into_iter().find(|(near, far)| reads_only(near, true) && reads_only(far, false))
    }
}

/// Sources that are joined, and what is asked of their rows.
#[derive(Debug, Clone, Default)]
pub struct Frame {
    /// Each row is made of one row of each.
    pub sources: Vec<Source>,
    /// What a row must meet. In an optional frame, some tie it to the frame around.
    pub conditions: Vec<Test>,
    /// The other sides of outer joins.
    pub optional: Vec<Frame>,
    /// Whether it is optional because it stands for a subquery.
    pub is_subquery: bool,
    /// The conditions of each `CASE` and the like, in order.
    pub branches: Vec<Vec<Test>>,
    /// What its rows are grouped by.
    pub groups: Vec<Term>,
    /// What makes a row more likely to show in the result, and whether that is being great rather than small.
    pub order: Option<(Term, bool)>,
}

impl Frame {
    /// Its sources, and those of its optional frames.
    pub fn all_sources(&self) -> Vec<&Source> {
        self.sources.iter().chain(self.optional.iter().flat_map(Frame::all_sources)).collect()
    }

    /// Whether the source with this `id` is one of [`Frame::all_sources`].
    pub fn has(&self, id: usize) -> bool {
        self.sources.iter().any(|source| source.id == id) || self.optional.iter().any(|frame| frame.has(id))
    }

    /// Its conditions and branches as SQL, and those of its optional frames.
    pub fn tests_sql(&self) -> String {
        let own = self.conditions.iter().chain(self.branches.iter().flatten()).map(Test::sql);
        own.chain(self.optional.iter().map(Frame::tests_sql)).collect::<Vec<_>>().join(" ")
    }

    /// A column that is NULL just where this frame, if optional, has no row.
    pub fn marker(&self) -> Option<String> {
        self.sources.first().map(|source| match source.kind {
            Origin::Table(_) => column_name(source.id, POSITION),
            _ => column_name(source.id, COUNT),
        })
    }

    /// Gives columns the names that `new` has for them, in its conditions and in those of all the frames inside it.
    pub fn rename(&mut self, new: &dyn Fn(&str) -> Option<String>) {
        self.conditions.iter_mut().chain(self.branches.iter_mut().flatten()).for_each(|test| test.rename(new));
        self.optional.iter_mut().for_each(|frame| frame.rename(new));
        for source in &mut self.sources {
            if let Origin::Summary(summary) = &mut source.kind {
                summary.frame.rename(new);
                summary.ties.iter_mut().for_each(|test| test.rename(new));
            }
        }
    }

    /// Adds the sources of another frame, and all that it asks.
    pub fn merge(&mut self, other: Frame) {
        self.sources.extend(other.sources);
        self.conditions.extend(other.conditions);
        self.optional.extend(other.optional);
        self.branches.extend(other.branches);
        if self.groups.is_empty() {
            self.groups = other.groups;
        }
    }
}

/// One reading of a table or a summary.
#[derive(Debug, Clone)]
pub struct Source {
    /// A number that no other source of the shape has. It is never 0.
    pub id: usize,
    /// What it reads.
    pub kind: Origin,
}

/// What a [`Source`] reads.
#[derive(Debug, Clone)]
pub enum Origin {
    /// The table with this index.
    Table(usize),
    /// One row for each group of another frame.
    Summary(Box<Summary>),
    /// So many rows that the caller provides.
    Given(u64),
}

/// The groups of a frame. Its columns are `k0`, `k1`... for the keys, `v0`, `v1`... for the values, and [`COUNT`].
#[derive(Debug, Clone, Default)]
pub struct Summary {
    /// The rows that are grouped.
    pub frame: Frame,
    /// What they are grouped by.
    pub keys: Vec<Term>,
    /// The calls of aggregates, each with its first argument.
    pub values: Vec<(String, Option<Term>)>,
    /// What ties a row of `frame` to a row of the frame that reads the summary.
    pub ties: Vec<Test>,
    /// Whether all that is asked is whether a group has a row.
    pub is_existence: bool,
}

/// The shapes of a query over `tables`, each of which is a name with those of its columns. There is one shape for each
/// branch of a `UNION` or the like.
pub fn shapes(query: &str, tables: &[(String, Vec<String>)]) -> Result<Vec<Frame>> {
    let (query, mut shapes, mut branches) = (Tokens::of(query)?.query()?, Vec::new(), 1);
    while shapes.len() < branches {
        let mut binder = Binder::new(tables, shapes.len());
        shapes.push(summary::unwrapped(binder.query(&query)?.frame));
        branches = branches.max(binder.branches);
    }
    Ok(shapes)
}

/// A column's name in SQL, in quotes if it could need them.
pub fn quoted(name: &str) -> String {
    let is_plain = !name.starts_with(|first: char| first.is_ascii_digit())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        && ALL_KEYWORDS.binary_search(&&*name.to_uppercase()).is_err();
    if is_plain && !name.is_empty() { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

/// The statements of a script, each as text.
pub fn statements(script: &str) -> Result<Vec<String>> {
    let tokens = Tokenizer::new(&GenericDialect, script).with_unescape(false).tokenize();
    let tokens = tokens.map_err(|error| malformed(&error.into()))?;
    let is_filled = |tokens: &&[Token]| tokens.iter().any(|token| !matches!(token, Token::Whitespace(_)));
    let text = |tokens: &[Token]| tokens.iter().map(Token::to_string).collect();
    Ok(tokens.split(|token| *token == Token::SemiColon).filter(is_filled).map(text).collect())
}
