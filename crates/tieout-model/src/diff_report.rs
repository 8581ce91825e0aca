//! The findings of a diff.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Cell, Input, Place, Side, Sides, TypeChange};

/// How two datasets differ, and why.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct DiffReport {
    /// The source, and how it was read.
    pub source: Input,
    /// The target, and how it was read.
    pub target: Input,
    /// The columns by which rows paired; empty when there was no key.
    pub key: Vec<String>,
    /// Where the key, or its absence, came from.
    pub key_origin: KeyOrigin,
    /// What became of each row.
    pub rows: RowCounts,
    /// Keys that more than one row has. They are not in themselves a difference.
    pub repeated_keys: Sides<RepeatedKeys>,
    /// Columns and nested fields that the target lacks. Any fails the diff.
    pub columns_only_in_source: Vec<String>,
    /// Columns and nested fields that the source lacks. Any fails the diff.
    pub columns_only_in_target: Vec<String>,
    /// Columns and nested fields that were left out.
    pub columns_ignored: Vec<String>,
    /// Columns whose values are replaced by `[masked]`.
    pub columns_masked: Vec<String>,
    /// Every compared column, key included, in the source's order.
    pub columns: Vec<ColumnDiff>,
    /// The first rows that only one side has, and the first that share a key.
    pub examples: RowExamples,
    /// Where the breaks concentrate. Empty when they are spread evenly.
    pub segments: Vec<Segment>,
    /// What happened to whole rows.
    pub patterns: Vec<RowPattern>,
    /// How much is broken, and what to do.
    pub health: Health,
    /// Why the verdict is `fail`; empty otherwise.
    pub failures: Vec<Failure>,
    /// Why a run that did not fail is `warn`, as sentences.
    pub warnings: Vec<String>,
    /// What the options relaxed for all columns, such as `letter case is ignored`.
    pub relaxations: Vec<String>,
    /// The allowance for broken rows, such as `10` or `0.5%`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allow: Option<String>,
    /// The folder that holds every break.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub breaks: Option<String>,
}

/// Where a key came from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum KeyOrigin {
    /// The user named it, or asked for none.
    #[default]
    Given,
    /// It is the source's or the target's primary key.
    Declared,
    /// tieout found it, or looked and found none.
    Inferred,
}

/// A reason for the verdict `fail`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Failure {
    /// More rows are broken than are allowed.
    Rows,
    /// A column is on one side only.
    Columns,
    /// A column's declared types are of different kinds.
    Types,
    /// Neither side has a row.
    Empty,
}

/// What became of each row: `source = matched + changed + only_in_source`, and likewise for the target.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RowCounts {
    /// Rows in the source.
    pub source: u64,
    /// Rows in the target.
    pub target: u64,
    /// Pairs in which every cell is equal.
    pub matched: u64,
    /// Pairs in which a cell differs.
    pub changed: u64,
    /// Source rows without a partner.
    pub only_in_source: u64,
    /// Target rows without a partner.
    pub only_in_target: u64,
}

impl RowCounts {
    /// The counts that follow from the pairs and the rows without a partner.
    pub fn new(matched: u64, changed: u64, only_in: Sides<u64>) -> Self {
        let total = only_in.map(|alone| matched + changed + alone);
        let (only_in_source, only_in_target) = (only_in.source, only_in.target);
        Self { source: total.source, target: total.target, matched, changed, only_in_source, only_in_target }
    }

    /// How many rows have this kind of break.
    pub fn of(&self, kind: BreakKind) -> u64 {
        match kind {
            BreakKind::Changed => self.changed,
            BreakKind::OnlyInSource => self.only_in_source,
            BreakKind::OnlyInTarget => self.only_in_target,
        }
    }
}

/// How many keys repeat on one side.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RepeatedKeys {
    /// Keys that more than one row has.
    pub keys: u64,
    /// The rows that have them.
    pub rows: u64,
}

/// How one pair of columns differs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ColumnDiff {
    /// The name in the source. A repeated name has its occurrence after it: `q (2)`.
    pub name: String,
    /// The name in the target, where it is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_name: Option<String>,
    /// How the declared type changed.
    pub types: TypeChange,
    /// The declared type in the source, if any.
    pub source_type: Option<String>,
    /// The declared type in the target, if any.
    pub target_type: Option<String>,
    /// The tolerances in force, such as `within 0.01`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<String>,
    /// Cells that differ.
    pub changed: u64,
    /// Cells that spell one value in two ways, such as `1.50` and `1.5`. They match.
    pub respelled: u64,
    /// Cells that match only through a tolerance, `--trim` or `--ignore-case`.
    pub tolerated: u64,
    /// Why the cells differ, commonest first. Their counts add up to `changed`.
    pub causes: Vec<CauseCount>,
    /// The commonest changes from one value to another, among those that occur more than once.
    pub commonest: Vec<CommonChange>,
    /// The first changed cells, with at least one for each cause.
    pub examples: Vec<CellExample>,
}

/// Why a cell differs. A cell takes the first that fits, in this order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// The target is NULL.
    BecameNull,
    /// The source is NULL.
    WasNull,
    /// One side's text does not read as the other side's kind.
    Unreadable,
    /// Only white space differs.
    Whitespace,
    /// Only letter case differs.
    LetterCase,
    /// The same characters are composed in another way.
    UnicodeForm,
    /// One side was decoded with the wrong encoding.
    WrongEncoding,
    /// Only leading zeros differ.
    LeadingZeros,
    /// The target is the date that a spreadsheet makes of the source.
    SpreadsheetDate,
    /// Only the sign differs.
    SignFlipped,
    /// Day and month changed places.
    DayMonthSwapped,
    /// The target is the source rounded to one precision.
    Rounded,
    /// The target is the source cut to one precision or length.
    Truncated,
    /// The target is the source moved by one duration or zone.
    TimeShifted,
    /// The target is the source times one factor.
    Scaled,
    /// The target is the source plus one amount.
    Offset,
    /// The target is another column of the source.
    ColumnsSwapped,
    /// One value stands for many.
    Constant,
    /// Each old value has one new value.
    Recoded,
    /// None of these.
    #[default]
    Unexplained,
}

impl Cause {
    /// The name in JSON and in break files, such as `became_null`.
    pub fn name(self) -> &'static str {
        match self {
            Cause::BecameNull => "became_null",
            Cause::WasNull => "was_null",
            Cause::Unreadable => "unreadable",
            Cause::Whitespace => "whitespace",
            Cause::LetterCase => "letter_case",
            Cause::UnicodeForm => "unicode_form",
            Cause::WrongEncoding => "wrong_encoding",
            Cause::LeadingZeros => "leading_zeros",
            Cause::SpreadsheetDate => "spreadsheet_date",
            Cause::SignFlipped => "sign_flipped",
            Cause::DayMonthSwapped => "day_month_swapped",
            Cause::Rounded => "rounded",
            Cause::Truncated => "truncated",
            Cause::TimeShifted => "time_shifted",
            Cause::Scaled => "scaled",
            Cause::Offset => "offset",
            Cause::ColumnsSwapped => "columns_swapped",
            Cause::Constant => "constant",
            Cause::Recoded => "recoded",
            Cause::Unexplained => "unexplained",
        }
    }
}

/// One cause in one column. A cause with two details, such as two shifts, stands twice.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CauseCount {
    /// The cause.
    pub cause: Cause,
    /// How many cells it explains: exactly, unless `estimated`.
    pub cells: u64,
    /// Whether that is worked out from a sample, since a cluster found too many changed cells to fetch.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
    /// A phrase that stands alone, such as `cut to 40 characters`, `shifted by -5 hours` or `became NULL`.
    pub detail: String,
    /// The first cell that it explains.
    pub example: CellExample,
}

/// One changed cell.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CellExample {
    /// The row's key, one value for each key column.
    pub key: Vec<Cell>,
    /// The whole value in the source.
    pub source: Cell,
    /// The whole value in the target.
    pub target: Cell,
    /// Why they differ.
    pub cause: Cause,
    /// Where the row stands on each side.
    pub at: Sides<Place>,
}

/// One old value that became one new value in several rows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CommonChange {
    /// Exactly how many cells changed so.
    pub cells: u64,
    /// The first of them.
    #[serde(flatten)]
    pub example: CellExample,
}

/// Example rows. Each has one value for each of the report's `columns`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RowExamples {
    /// The first source rows without a partner.
    pub only_in_source: Vec<RowExample>,
    /// The first target rows without a partner.
    pub only_in_target: Vec<RowExample>,
    /// The first row of each of the first repeated keys.
    pub repeated: Vec<RepeatedExample>,
}

/// One row.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RowExample {
    /// Its values.
    pub values: Vec<Cell>,
    /// Where it stands.
    pub at: Place,
}

impl RowExample {
    /// A row and its place.
    pub fn new(values: Vec<Cell>, at: Place) -> Self {
        Self { values, at }
    }
}

/// A key that several rows of one side have.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RepeatedExample {
    /// The side on which it repeats.
    pub side: Side,
    /// The key, one value for each key column.
    pub key: Vec<Cell>,
    /// How many rows have it there.
    pub rows: u64,
    /// Where the first of them stands.
    pub at: Place,
}

impl RepeatedExample {
    /// A key that `rows` rows of `side` have, the first of them `at` a place.
    pub fn new(side: Side, key: Vec<Cell>, rows: u64, at: Place) -> Self {
        Self { side, key, rows, at }
    }
}

/// A way in which a row is broken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BreakKind {
    /// A cell differs.
    #[default]
    Changed,
    /// The target lacks the row.
    OnlyInSource,
    /// The source lacks the row.
    OnlyInTarget,
}

impl BreakKind {
    /// The break of a row that only `side` has.
    pub fn only_in(side: Side) -> Self {
        match side {
            Side::Source => BreakKind::OnlyInSource,
            Side::Target => BreakKind::OnlyInTarget,
        }
    }

    /// The side whose rows stand for breaks of this kind.
    pub fn side(self) -> Side {
        if self == BreakKind::OnlyInTarget { Side::Target } else { Side::Source }
    }
}

/// A condition under which breaks concentrate. It is on the target for `only_in_target`, else on the source.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Segment {
    /// The kind of break.
    pub breaks: BreakKind,
    /// For `changed`, the column whose changes concentrate; absent where it is changed rows as a whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    /// The condition, in SQL.
    #[serde(rename = "where")]
    pub condition: String,
    /// How many of those breaks meet it: exactly, unless a cluster found too many to fetch.
    pub rows: u64,
    /// The share of all that side's rows that meet it, from 0 to 1.
    pub share_of_all_rows: f64,
    /// Whether that share is a repeatable estimate from a sample.
    pub estimated: bool,
}

/// Something that happened to whole rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RowPattern {
    /// What happened.
    pub pattern: RowPatternKind,
    /// Exactly how many rows it explains.
    pub rows: u64,
    /// A sentence, such as `212 extra rows are copies of rows that matched: a batch was loaded twice.`
    pub detail: String,
}

impl RowPattern {
    /// A pattern that explains `rows` rows.
    pub fn new(pattern: RowPatternKind, rows: u64, detail: String) -> Self {
        Self { pattern, rows, detail }
    }
}

/// What can happen to whole rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RowPatternKind {
    /// Extra rows in the target are copies of rows that matched.
    LoadedTwice,
    /// Missing rows are copies of rows that matched.
    CopiesDropped,
    /// Missing rows are in the target under another key.
    KeyAltered,
}

/// How much of the data is broken, and what to do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Health {
    /// Rows lost, doubled, nulled or changed.
    pub broken_rows: u64,
    /// Their share of matched and broken rows together, from 0 to 1.
    pub broken_share: f64,
    /// What to do.
    pub recommendation: Recommendation,
}

impl Health {
    /// The health of a run with these counts. Only a run that `passed` is accepted.
    pub fn new(sound_rows: u64, broken_rows: u64, passed: bool, remigrate_from: crate::Percent) -> Self {
        let total = sound_rows + broken_rows;
        let recommendation = if passed {
            Recommendation::Accept
        } else if broken_rows > 0 && remigrate_from.compare(broken_rows, total).is_ge() {
            Recommendation::Remigrate
        } else {
            Recommendation::Repair
        };
        Self { broken_rows, broken_share: broken_rows as f64 / total.max(1) as f64, recommendation }
    }
}

/// What to do with the target.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Recommendation {
    /// It passed.
    Accept,
    /// Mend what is broken.
    #[default]
    Repair,
    /// So much is broken that loading it again is the better course.
    Remigrate,
}
