//! The request and the findings of `tieout totals`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::options::{add, assignment, put, restrict, switch};
use crate::{Cell, Data, Error, Findings, Input, Place, Report, Result, Sides, Tolerance, ValueType, names};

/// Reconcile the counts and sums of two datasets.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct TotalsRequest {
    /// The data as it was, or as it should be.
    pub source: Data,
    /// The data under test.
    pub target: Data,
    /// The rows of the source that were kept out of the target. Each total must be the target's plus theirs.
    pub rejects: Option<Data>,
    /// Also reconcile each group of rows that are equal in these columns.
    pub by: Vec<String>,
    /// Sum only these columns, all of whose values must be numbers. Empty means every column that holds numbers.
    pub sum: Vec<String>,
    /// Reconcile only these columns, and those of `by` and `sum`. Empty means all.
    pub columns: Vec<String>,
    /// Leave these columns out.
    pub ignore: Vec<String>,
    /// Source names, each with the name of its partner in the target.
    pub map: Vec<(String, String)>,
    /// The largest difference between sums that still agree.
    pub abs_tol: Vec<Tolerance>,
    /// The same as a share of the source's sum: `0.01` or `1%`.
    pub rel_tol: Vec<Tolerance>,
    /// What columns of text hold.
    pub types: Vec<(String, ValueType)>,
    /// Pass when there is no row.
    pub allow_empty: bool,
    /// How many groups the report lists.
    pub examples: usize,
}

impl TotalsRequest {
    /// The totals of all columns, over all rows.
    pub fn new(source: impl Into<Data>, target: impl Into<Data>) -> Self {
        Self {
            source: source.into(),
            target: target.into(),
            rejects: None,
            by: Vec::new(),
            sum: Vec::new(),
            columns: Vec::new(),
            ignore: Vec::new(),
            map: Vec::new(),
            abs_tol: Vec::new(),
            rel_tol: Vec::new(),
            types: Vec::new(),
            allow_empty: false,
            examples: 100,
        }
    }

    /// Sets the option that the flag `--NAME` sets. `rejects` must come before the options that apply to it.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let (option, dataset) = name.split_once('-').unwrap_or((name, ""));
        match name {
            "rejects" => put(&mut self.rejects, Some(value.into())),
            "by" => add(&mut self.by, value),
            "sum" => add(&mut self.sum, value),
            "columns" => add(&mut self.columns, value),
            "ignore" => add(&mut self.ignore, value),
            "map" => {
                let (source, target) = assignment(value, "--map SOURCE=TARGET")?;
                names::unquote(target).map(|target| self.map.push((source, target)))
            }
            "type" => {
                let (column, named) = assignment(value, "--type COL=TYPE")?;
                named.parse().map(|named| self.types.push((column, named)))
            }
            "abs-tol" => value.parse().map(|tolerance| self.abs_tol.push(tolerance)),
            "rel-tol" => value.parse().map(|tolerance| self.rel_tol.push(tolerance)),
            "allow-empty" => put(&mut self.allow_empty, switch(value)?),
            _ => {
                let all = [&mut self.source, &mut self.target].into_iter().chain(&mut self.rejects);
                let chosen = all.zip(["source", "target", "rejects"]).filter(|(_, own)| ["", own].contains(&dataset));
                let mut chosen = chosen.map(|(data, _)| data).peekable();
                match (option, chosen.peek()) {
                    ("where", Some(_)) => chosen.try_for_each(|data| restrict(data, value)),
                    ("read", Some(_)) => chosen.try_for_each(|data| data.read.set(value)),
                    _ => Err(Error::new(format!("there is no option `{name}`")).help("see tieout totals --help")),
                }
            }
        }
    }
}

/// The findings of `tieout totals`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TotalsReport {
    /// How the source was read.
    pub source: Input,
    /// How the target was read.
    pub target: Input,
    /// How the rejected rows were read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejects: Option<Input>,
    /// How many rows there are.
    pub rows: Balance<u64>,
    /// How many columns each side has, ignored ones included.
    pub column_counts: Sides<u64>,
    /// Columns that the target lacks. They fail the run.
    pub columns_only_in_source: Vec<String>,
    /// Columns that the source lacks. They fail the run.
    pub columns_only_in_target: Vec<String>,
    /// Columns that were left out.
    pub columns_ignored: Vec<String>,
    /// Columns whose values and sums are hidden.
    pub columns_masked: Vec<String>,
    /// The totals of each column over all rows.
    pub columns: Vec<TotalledColumn>,
    /// The totals by group, if they were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub groups: Option<Groups>,
    /// Every reason for the verdict `fail`.
    pub failures: Vec<TotalsFailure>,
    /// Every reason for the verdict `warn`.
    pub warnings: Vec<String>,
}

impl Report {
    /// The findings of `tieout totals`, if this is a run of it that came to its end.
    pub fn totals(&self) -> Option<&TotalsReport> {
        match &self.findings {
            Findings::Totals(totals) => Some(totals),
            _ => None,
        }
    }
}

/// A reason for which totals fail.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TotalsFailure {
    /// A total over all rows differs.
    Totals,
    /// A total of a group differs.
    Groups,
    /// A column that must hold numbers holds something else.
    NotNumbers,
    /// A column is on one side only.
    Columns,
    /// There is no row.
    Empty,
}

/// One total, in each dataset.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BalanceOf{T}")]
#[non_exhaustive]
pub struct Balance<T> {
    /// In the source.
    pub source: T,
    /// In the target.
    pub target: T,
    /// In the rejected rows, if there is such a dataset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejected: Option<T>,
    /// The target's plus the rejected, less the source's, as an exact number.
    pub difference: String,
    /// Whether the difference is 0, or within a tolerance.
    pub agrees: bool,
}

/// The totals of one column over some rows. Counts other than `nulls` are left out where they are all 0.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ColumnTotals {
    /// Its name in the source.
    pub name: String,
    /// How many of its cells are NULL.
    pub nulls: Balance<u64>,
    /// The exact sum of its finite numbers, if it was summed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sum: Option<Balance<String>>,
    /// How many cells of a summed column are neither NULL nor a number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_numbers: Option<Balance<u64>>,
    /// How many are NaN.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nan: Option<Balance<u64>>,
    /// How many are infinite and above 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub infinite: Option<Balance<u64>>,
    /// How many are infinite and below 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub negative_infinite: Option<Balance<u64>>,
}

impl ColumnTotals {
    /// Each count that it has, with what it counts.
    pub fn counts(&self) -> impl Iterator<Item = (&'static str, &Balance<u64>)> {
        let rare = [&self.not_numbers, &self.nan, &self.infinite, &self.negative_infinite];
        let rare = ["non-numbers", "NaNs", "infinities", "negative infinities"].into_iter().zip(rare);
        [("NULLs", &self.nulls)].into_iter().chain(rare.filter_map(|(what, count)| Some((what, count.as_ref()?))))
    }

    /// Whether all its totals agree.
    pub fn agrees(&self) -> bool {
        self.counts().all(|(_, count)| count.agrees) && self.sum.iter().all(|sum| sum.agrees)
    }
}

/// A column with its totals over all rows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct TotalledColumn {
    /// The totals.
    #[serde(flatten)]
    pub totals: ColumnTotals,
    /// Its name in the target, where that is another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_name: Option<String>,
    /// The tolerance on its sums, such as `within 0.01`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<String>,
    /// How many of its sums, over all rows or of a group, agree only through the tolerance.
    pub tolerated: u64,
    /// In how many groups one of its totals differs.
    pub broken_groups: u64,
    /// Whether it was named as a column of numbers, and the target holds something else in it.
    pub lacks_numbers: bool,
    /// The first value that its sum leaves out for being no number, in the target if there is one there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_not_number: Option<StrayValue>,
}

/// A value, and where it stands.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct StrayValue {
    /// The name of its dataset.
    pub dataset: String,
    /// Its row.
    pub at: Place,
    /// The value as it was written.
    pub value: Cell,
}

/// How the groups of a roll-up fared: each is counted once.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Groups {
    /// The columns that make the groups.
    pub by: Vec<String>,
    /// Groups whose totals all agree.
    pub matched: u64,
    /// Groups on both sides in which a total differs.
    pub changed: u64,
    /// Groups that neither the target nor the rejects have.
    pub only_in_source: u64,
    /// Groups that the source lacks.
    pub only_in_target: u64,
    /// The first groups that break and then, if there is room, the first that do not.
    pub examples: Vec<GroupTotals>,
}

impl Groups {
    /// How many groups break.
    pub fn broken(&self) -> u64 {
        self.changed + self.only_in_source + self.only_in_target
    }
}

/// The totals of one group.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct GroupTotals {
    /// Its value in each of the columns that make the groups.
    pub key: Vec<Cell>,
    /// Whether all its totals agree.
    pub agrees: bool,
    /// How many rows it has.
    pub rows: Balance<u64>,
    /// The totals of each column.
    pub columns: Vec<ColumnTotals>,
}
