//! A rule file. The comments on its fields are the reference that users read, and each rule's has an example.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::written::given;
use super::{
    Bounds, Direction, Drift, Named, Names, Quantile, Ranges, Reference, Scalar, Severity, Source, TextFormat,
};
use crate::{Allowance, ValueType};

/// What must be true of one table.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(title = "tieout rules")]
#[non_exhaustive]
pub struct Rules {
    /// Where an editor finds the JSON Schema of a rule file.
    #[serde(rename = "$schema", skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    /// What the table is, for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Other datasets, by the names that `references`, `drift` and `sql` use for them.
    #[serde(skip_serializing_if = "Named::is_empty")]
    pub datasets: Named<Source>,
    /// The rules of each column, or of a field inside one, such as `address.zip` or `items[].price`.
    #[serde(skip_serializing_if = "Named::is_empty")]
    pub columns: Named<ColumnRules>,
    /// Checks that have a name of their own, or that concern several columns or the whole table.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    /// Not rules: kinds of row that `tieout sample` covers, beside the blocks of each column.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<super::RowBlock>,
}

/// Defines a struct with fields of its own, around the fields that columns and checks share. Serde's `flatten` would
/// neither refuse unknown fields nor keep scalars as written.
macro_rules! with_column_rules {
    ($(#[$doc:meta])* $name:ident { $($own:tt)* }) => {
        with_column_rules! { @define $(#[$doc])* $name {
            $($own)*

            /// Every value is of this type. Text passes where it reads as the type, unless its format declares types, as
            /// Parquet does: a column that declares another kind fails. The column's other rules read its values as this type. `type: integer`
            #[serde(rename = "type")]
            value_type: ValueType,
            /// No value is NULL. An empty field of a text file is NULL; NaN and declared empty text are values.
            /// `required: true`
            required: bool,
            /// Every value is one of these. `in: [open, closed]`
            #[serde(rename = "in")]
            one_of: Vec<Scalar>,
            /// No value is one of these. `not_in: [unknown, N/A]`
            not_in: Vec<Scalar>,
            /// No value is less than this number, date or time. NaN fails. `min: 0`
            min: Scalar,
            /// No value is greater than this. NaN fails. Any bound may be `now` or `today`. `max: 2030-12-31`
            max: Scalar,
            /// Every value is greater than this. NaN fails. `above: 0`
            above: Scalar,
            /// Every value is less than this. NaN fails. `below: 1000`
            below: Scalar,
            /// Every value has just this many characters; for a list, elements; for binary, bytes. `length: 2`
            length: u64,
            /// No value is shorter than this. `min_length: 1`
            min_length: u64,
            /// No value is longer than this. `max_length: 200`
            max_length: u64,
            /// This regular expression matches the whole of every value. `matches: '[A-Z]{2}\d+'`
            matches: String,
            /// This regular expression matches the whole of no value. `not_matches: '(?i).*test.*'`
            not_matches: String,
            /// Every value is text of this named format. `format: email`
            format: TextFormat,
            /// Every value is found in a column of another dataset. With several `columns`, a row that has a NULL in any
            /// is passed over. `references: {data: countries.csv, column: code}`
            references: Reference,
            /// Each value stands so to the one before it, in the order of the file or of `along`. `order: increasing`
            order: Direction,
            /// From the least value to the greatest, each is at most this step from the one below it: a number, or a
            /// time such as `1d`, `15m` or `1 month`. The rows after a gap fail. `no_gaps: 1`
            no_gaps: Scalar,
            /// The latest value is at most this old, at the time of the run or of `--as-of`. `freshness: 36h`
            freshness: Scalar,
            /// The exact number of different values, without NULL, is within these bounds. `distinct: {min: 2, max: 50}`
            distinct: Bounds,
            /// A quantile is within these bounds. It is exact: the least value that the share `at` of all values does not
            /// exceed. `quantile: {at: 0.95, max: 300}`
            quantile: Quantile,
            /// The values are distributed much as those of another dataset. `drift: {data: last-week.csv, max: 10%}`
            drift: Drift,

            /// A SQL condition. Only the rows for which it is true are checked. `when: status = 'closed'`
            when: String,
            /// Checks each group of rows that share these columns by itself. It goes with `order`, `no_gaps`,
            /// `no_overlap`, `rows`, `table`, `freshness`, `distinct` and `quantile`. `by: [region]`
            by: Names,
            /// The columns that put rows in sequence for `order`, in place of their order in the file.
            /// `along: [read_at]`
            along: Names,
            /// How many failures still pass: a count, or a share of the rows that were evaluated. Where a check judges
            /// groups or columns, it counts those. One measure of the whole table has nothing to allow. `allow: 0.5%`
            allow: Allowance,
            /// With `warn`, a failure is reported but the run passes. `severity: warn`
            severity: Severity,
            /// Why the rule holds, for the report. `description: Agreed with Finance`
            description: String,
        } }
    };
    (@define $(#[$doc:meta])* $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, default)]
        #[non_exhaustive]
        pub struct $name {
            $(
                $(#[$attribute])*
                #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
                pub $field: Option<$type>,
            )*
            /// The line on which it starts in its file, for errors.
            #[serde(skip)]
            pub line: Option<u64>,
            /// The line of each field that was written, by its name.
            #[serde(skip)]
            pub field_lines: Vec<(String, u64)>,
        }
    };
}

with_column_rules! {
    /// The rules of one column. Each gives a result of its own, named `COLUMN.RULE`.
    ColumnRules {
        /// The column is there or, with `false`, is not. A column that is listed with no rule must be there.
        /// `present: true`
        present: bool,
        /// Not a rule: how `tieout generate` draws the column's values. `generate: {nulls: 10%, fake: city}`
        generate: super::Drawing,
        /// No value stands in two rows. Every row of a repeated value fails. `unique: true`
        unique: bool,
        /// Not a rule: the kinds of value that `tieout sample` covers. It is a list, `each` for every value, or `none`.
        /// `blocks: [{value: 0}, {above: 0, below: 100}, {min: 100}]`
        blocks: super::Blocks,
    }
}

with_column_rules! {
    /// One check, which gives one result. It holds one rule, or several rules for the values of one `column`.
    Check {
        /// The name of its result. By default, the rule itself. `name: one row a day`
        name: String,
        /// The column that a column's rule is about. `column: age`
        column: String,
        /// The columns, where `references` or `distinct` is about several. `columns: [country, city]`
        columns: Names,
        /// These columns are there. `present: [id, day]`
        present: Names,
        /// These columns are not there. `absent: [password]`
        absent: Names,
        /// No column is there but these. `only: [id, day, amount]`
        only: Names,
        /// These columns are there, in this order. Others may stand between them. `in_order: [id, day, amount]`
        in_order: Names,
        /// No two rows share these columns. Every row of a repeated key fails. A row that has a NULL in any of them is
        /// passed over. `unique: [id, day]`
        unique: Names,
        /// This SQL condition is not false for any row. A row for which it is NULL is passed over.
        /// `row: shipped <= received`
        row: String,
        /// No row's range starts inside that of another. `no_overlap: {from: valid_from, to: valid_to}`
        no_overlap: Ranges,
        /// The number of rows is within these bounds. `rows: {min: 1000, max: 2000}`
        rows: Bounds,
        /// This SQL condition on aggregates is true. NULL fails. `table: sum(debit) = sum(credit)`
        table: String,
        /// This query returns no rows: each that it returns is a failure. The dataset under test is the table `data`.
        /// `sql: select day from data group by day having count(*) < 10`
        sql: String,
        /// With `sql`: the query returns one value, and it is within these bounds. `value: {max: 0}`
        value: Bounds,
        /// The check cannot be run, for this reason. Its result is an error, so that it is never passed over in
        /// silence. `unsupported: needs a person to read the notes`
        unsupported: String,
    }
}
