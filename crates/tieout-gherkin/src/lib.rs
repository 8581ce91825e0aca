//! Reads Gherkin feature files.
//!
//! Gherkin passes over some text in silence: whatever follows the last `|` of a row, and any line before a scenario's
//! first step. Either may be a mistyped expectation, so this reader keeps both for its caller to judge.

mod language;
mod lines;
mod read;

pub use read::read;

/// One feature file.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Feature {
    /// What follows its keyword.
    pub name: String,
    /// Its scenarios, those under its rules included.
    pub scenarios: Vec<Scenario>,
    /// Each line of free text, wherever it stands, with its number.
    pub descriptions: Vec<(u64, String)>,
}

/// A scenario or an outline, with what it takes from its feature and its rule.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Scenario {
    /// What follows its keyword.
    pub name: String,
    /// The line of its keyword.
    pub line: u64,
    /// Its tags and those above it, without the `@`.
    pub tags: Vec<String>,
    /// The steps of the backgrounds that it stands under.
    pub background: Vec<Step>,
    /// Its own steps.
    pub steps: Vec<Step>,
    /// The values for its `<placeholders>`.
    pub examples: Vec<Examples>,
}

/// One step.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// Such as `Given `, with the space that it may end in.
    pub keyword: String,
    /// What follows the keyword.
    pub text: String,
    /// Its line.
    pub line: u64,
    /// The table under it.
    pub table: Vec<Row>,
    /// The text between triple quotes under it.
    pub document: Option<String>,
}

/// A table of values for an outline.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Examples {
    /// The line of its keyword.
    pub line: u64,
    /// Its own tags.
    pub tags: Vec<String>,
    /// The names, and then a row for each case.
    pub table: Vec<Row>,
}

/// One row of a table. All rows of a table have equally many cells.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Row {
    /// Its line.
    pub line: u64,
    /// Its cells, without their outer spaces.
    pub cells: Vec<String>,
    /// What follows its last `|`.
    pub rest: String,
}
