//! What a front end asks for. Column names are the source's, and may be paths such as `a.b` or `a[].b`.

use std::path::PathBuf;
use std::str::FromStr;

use crate::names::choose;
use crate::{Allowance, Error, Narrowing, Percent, ReadOptions, Result, ValueType, names};

/// A dataset: where it is, how to read it, and which of its rows count.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Data {
    /// A path, or `-` for standard input.
    pub location: String,
    /// How to read it.
    pub read: ReadOptions,
    /// A SQL condition. Only rows for which it is true are used.
    pub filter: Option<String>,
}

impl From<&str> for Data {
    fn from(location: &str) -> Self {
        location.to_owned().into()
    }
}

impl From<String> for Data {
    fn from(location: String) -> Self {
        Self { location, ..Self::default() }
    }
}

impl From<&std::path::Path> for Data {
    fn from(path: &std::path::Path) -> Self {
        path.display().to_string().into()
    }
}

/// How rows find their partners.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Key {
    /// Take a declared primary key, else find a key, else use none.
    #[default]
    Infer,
    /// Use no key: the sides are multisets.
    None,
    /// Pair rows by these columns.
    Columns(Vec<String>),
}

impl Key {
    /// A key of the named columns.
    pub fn of(columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Key::Columns(columns.into_iter().map(Into::into).collect())
    }
}

/// How far two values may lie apart, kept as written so that `0.09` is exact.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tolerance {
    /// The column that it covers, or `None` for every column that has none of its own.
    pub column: Option<String>,
    /// A number, or for time a duration such as `500ms`.
    pub amount: String,
}

impl FromStr for Tolerance {
    type Err = Error;

    /// Reads `[COLUMN=]AMOUNT`.
    fn from_str(text: &str) -> Result<Self> {
        let (column, amount) = names::split_assignment(text)?;
        Ok(Self { column, amount: amount.trim().to_owned() })
    }
}

/// Compare every row and cell of two datasets.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct DiffRequest {
    /// The data as it was, or as it should be.
    pub source: Data,
    /// The data under test.
    pub target: Data,
    /// Compare these tables of two databases or folders. With a whole database, empty means all of them.
    pub tables: Vec<String>,
    /// How rows pair.
    pub key: Key,
    /// Compare only these columns, and the key. Empty means all.
    pub columns: Vec<String>,
    /// Leave these columns out.
    pub ignore: Vec<String>,
    /// Source names, each with the name of its partner in the target.
    pub map: Vec<(String, String)>,
    /// The largest difference between numbers that still match.
    pub abs_tol: Vec<Tolerance>,
    /// The same as a share of the source value: `0.01` or `1%`.
    pub rel_tol: Vec<Tolerance>,
    /// The largest difference between dates, timestamps or times that still match.
    pub time_tol: Vec<Tolerance>,
    /// Compare text without regard to letter case.
    pub ignore_case: bool,
    /// Compare text without its outer white space.
    pub trim: bool,
    /// Count two spellings of one value, such as `1.50` and `1.5`, as a difference.
    pub exact: bool,
    /// Accept columns whose declared types are of different kinds.
    pub ignore_types: bool,
    /// What columns of text hold.
    pub types: Vec<(String, ValueType)>,
    /// How many broken rows still pass.
    pub allow: Option<Allowance>,
    /// Pass when neither side has a row.
    pub allow_empty: bool,
    /// A folder to write every break to.
    pub breaks: Option<PathBuf>,
    /// The share of broken rows from which to recommend `remigrate` rather than `repair`.
    pub remigrate_from: Percent,
    /// Whether to narrow a diff between two servers. The findings are the same either way.
    pub narrowing: Narrowing,
    /// How many examples the report keeps of each kind of break.
    pub examples: usize,
}

impl DiffRequest {
    /// A diff of all columns, with a key that tieout finds.
    pub fn new(source: impl Into<Data>, target: impl Into<Data>) -> Self {
        Self {
            source: source.into(),
            target: target.into(),
            tables: Vec::new(),
            key: Key::Infer,
            columns: Vec::new(),
            ignore: Vec::new(),
            map: Vec::new(),
            abs_tol: Vec::new(),
            rel_tol: Vec::new(),
            time_tol: Vec::new(),
            ignore_case: false,
            trim: false,
            exact: false,
            ignore_types: false,
            types: Vec::new(),
            allow: None,
            allow_empty: false,
            breaks: None,
            remigrate_from: Percent::whole(30),
            narrowing: Narrowing::Measured,
            examples: 20,
        }
    }
}

/// Which of the rows that share a key to keep.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Keep {
    /// The one that stands first in the data.
    #[default]
    First,
    /// The one that stands last.
    Last,
}

impl FromStr for Keep {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        choose("row to keep", text, &[("first", Keep::First), ("last", Keep::Last)])
    }
}

/// Write one copy of each row, with its `_row_count`.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct DedupeRequest {
    /// The rows.
    pub data: Data,
    /// The file to write. Its name gives the format.
    pub out: PathBuf,
    /// Rows are copies when these columns are equal. Empty means all columns.
    pub key: Vec<String>,
    /// Which copy to keep.
    pub keep: Keep,
}

impl DedupeRequest {
    /// Keeps the first copy of each whole row.
    pub fn new(data: impl Into<Data>, out: impl Into<PathBuf>) -> Self {
        Self { data: data.into(), out: out.into(), key: Vec::new(), keep: Keep::First }
    }
}

/// Run a SQL query over datasets.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SqlRequest {
    /// One query.
    pub query: String,
    /// The datasets that it names.
    pub tables: Vec<(String, Data)>,
    /// How to read the files that the query names by their paths.
    pub read: ReadOptions,
    /// A file to write the result to, in place of the report. Its name gives the format.
    pub out: Option<PathBuf>,
}

impl SqlRequest {
    /// A query with no tables yet.
    pub fn new(query: impl Into<String>) -> Self {
        Self { query: query.into(), tables: Vec::new(), read: ReadOptions::default(), out: None }
    }
}
