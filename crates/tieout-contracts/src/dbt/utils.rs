//! The tests of the package dbt_utils.

use tieout_model::rules::{Check, Names};
use tieout_model::{Error, Result, names};

use super::Translator;
use super::test::{Test, in_sql, literal, query, row, unquoted};
use crate::book::{check, on};
use crate::sql;

/// The SQL for the least and the greatest value that pass, and whether they themselves do.
pub(super) struct Range<'a> {
    ends: [Option<&'a str>; 2],
    inclusive: bool,
}

impl<'a> Range<'a> {
    pub fn of(test: &mut Test<'a>, inclusive: bool) -> Result<Self> {
        let ends = [test.text("min_value")?, test.text("max_value")?];
        ends.iter()
            .any(Option::is_some)
            .then_some(Self { ends, inclusive })
            .ok_or_else(|| Error::new("the test needs `min_value` or `max_value`"))
    }

    /// The condition that `measure` is in the range.
    pub fn condition(&self, measure: &str) -> String {
        let operators = if self.inclusive { [">=", "<="] } else { [">", "<"] };
        // Without its quotes, a date would be a subtraction.
        let is_date = |end: &str| end.split('-').map(str::len).eq([4, 2, 2]) && end.split('-').all(sql::is_number);
        let limit = |(end, operator): (&Option<&str>, &str)| {
            end.map(|end| {
                format!("{measure} {operator} {}", if is_date(end) { sql::quoted(end) } else { end.to_owned() })
            })
        };
        self.ends.iter().zip(operators).filter_map(limit).collect::<Vec<_>>().join(" and ")
    }

    /// The check that each value of the test's column is in the range.
    pub fn of_values(&self, test: &Test) -> Result<Check> {
        let [low, high] = self.ends.map(|end| end.map(literal));
        if low == Some(None) || high == Some(None) {
            return Ok(row(self.condition(&test.sql()?)));
        }
        let [low, high] = [low, high].map(|end| end.flatten().map(Into::into));
        Ok(on(test.column()?, |check| match self.inclusive {
            true => (check.min, check.max) = (low, high),
            false => (check.above, check.below) = (low, high),
        }))
    }
}

/// The columns in the argument `name`, whose groups are each tested by themselves.
pub(super) fn groups(test: &mut Test, name: &str) -> Result<Option<Names>> {
    Ok(Some(Names::from_iter(test.list(name)?.into_iter().map(unquoted))).filter(|names| !names.is_empty()))
}

/// The check that a condition on aggregates holds, for each group of the argument `by` if that is given.
pub(super) fn aggregate(test: &mut Test, by: &str, condition: String) -> Result<Check> {
    let by = groups(test, by)?;
    Ok(check(|check| (check.table, check.by) = (Some(condition), by)))
}

/// The check that the latest value of `column` is no older than the test's `interval` and `datepart` say.
pub(super) fn recent(test: &mut Test, column: &str, by: &str) -> Result<Check> {
    let (age, by) =
        (format!("{} {}s", test.needed("interval")?, test.needed("datepart")?.to_lowercase()), groups(test, by)?);
    Ok(on(unquoted(column), |check| (check.freshness, check.by) = (Some(age.into()), by)))
}

/// The query that gives a row unless the number of the test's rows stands so to that of `other`.
pub(super) fn row_counts(test: &Test, operator: &str, other: &str) -> Check {
    query(format!(
        "select * from (select count(*) as own_rows from {}) as own, (select count(*) as other_rows from {other}) as other \
         where not (own_rows {operator} other_rows)",
        test.rows(&[])
    ))
}

/// The query for the rows that only one of two queries gives.
fn differences(one: &str, other: &str) -> Check {
    query(format!("({one} except {other}) union all ({other} except {one})"))
}

impl Translator<'_> {
    /// The check for the test with this `name`, or `None` if there is none.
    pub(super) fn of_utils(&mut self, name: &str, test: &mut Test) -> Result<Option<Check>> {
        const BY: &str = "group_by_columns";
        Ok(Some(match name {
            "expression_is_true" => {
                test.narrow("condition")?;
                row(format!("{} {}", test.sql().unwrap_or_default(), test.needed("expression")?).trim().to_owned())
            }
            "accepted_range" => {
                let inclusive = test.flag("inclusive", true)?;
                Range::of(test, inclusive)?.of_values(test)?
            }
            "not_accepted_values" => test.accepted(false)?,
            "not_empty_string" => {
                let empty = if test.flag("trim_whitespace", true)? { " *" } else { "(?:)" };
                on(test.column()?, |check| check.not_matches = Some(empty.to_owned()))
            }
            "unique_combination_of_columns" => {
                let columns: Vec<_> = test.items("combination_of_columns")?.into_iter().map(in_sql).collect();
                test.repeats(&columns, &[])
            }
            "at_least_one" => aggregate(test, BY, format!("count({}) > 0", test.sql()?))?,
            "not_constant" => aggregate(test, BY, format!("count(distinct {}) <> 1", test.sql()?))?,
            "not_null_proportion" => {
                let (least, most) = (test.needed("at_least")?, test.text("at_most")?.unwrap_or("1"));
                aggregate(test, BY, format!("count({}) between {least} * count(*) and {most} * count(*)", test.sql()?))?
            }
            "recency" if !test.flag("ignore_time_component", false)? => {
                let column = test.needed("field")?;
                recent(test, column, BY)?
            }
            "recency" => return Err(Error::new("tieout cannot run `dbt_utils.recency` with `ignore_time_component`")),
            "relationships_where" => {
                test.narrow("from_condition")?;
                let filter = test.text("to_condition")?;
                self.relationship(test, filter)?
            }
            "equal_rowcount" | "fewer_rows_than" => {
                let other = sql::name(&self.reference(test.node("compare_model")?)?);
                row_counts(test, if name == "equal_rowcount" { "=" } else { "<" }, &other)
            }
            "equality" => {
                let (other, left_out) =
                    (sql::name(&self.reference(test.node("compare_model")?)?), test.list("exclude_columns")?);
                let mut columns = test.list("compare_columns")?;
                if columns.is_empty() {
                    let all = self.book.subject.columns.iter().map(|column| column.0.as_str());
                    columns.extend(all.filter(|name| names::find(name, left_out.iter().copied()).is_none()));
                }
                let columns = columns.into_iter().map(|name| sql::name(unquoted(name))).collect::<Vec<_>>().join(", ");
                differences(
                    &format!("select {columns} from {}", test.rows(&[])),
                    &format!("select {columns} from {other}"),
                )
            }
            "cardinality_equality" => {
                let (other, field) = (sql::name(&self.reference(test.node("to")?)?), in_sql(test.needed("field")?));
                let counts = |column: &str, rows: &str| {
                    format!("select {column} as _value, count(*) as _rows from {rows} group by 1")
                };
                differences(&counts(&test.sql()?, &test.rows(&[])), &counts(&field, &other))
            }
            "sequential_values" => {
                let (column, interval) = (test.sql()?, test.text("interval")?.unwrap_or("1"));
                let step = test.text("datepart")?.map_or(interval.to_owned(), |unit| {
                    format!("interval {}", sql::quoted(&format!("{interval} {unit}")))
                });
                query(format!(
                    "select * from (select {column} as _value, lag({column}) over ({} order by {column}) as _previous from {}) \
                     where _value <> _previous + {step}",
                    partition(&test.list(BY)?),
                    test.rows(&[])
                ))
            }
            "mutually_exclusive_ranges" => ranges(test)?,
            _ => return Ok(None),
        }))
    }
}

fn partition(columns: &[&str]) -> String {
    if columns.is_empty() { String::new() } else { format!("partition by {}", columns.join(", ")) }
}

/// As in dbt_utils, a range with a NULL at either end fails.
fn ranges(test: &mut Test) -> Result<Check> {
    let (lower, upper) = (in_sql(test.needed("lower_bound_column")?), in_sql(test.needed("upper_bound_column")?));
    let ends = if test.flag("zero_length_range_allowed", false)? { "<=" } else { "<" };
    let gap = match test.text("gaps")?.unwrap_or("allowed") {
        "allowed" => "<=",
        "not_allowed" => "=",
        "required" => "<",
        other => {
            return Err(Error::new(format!("`gaps` cannot be `{other}`")).help("use allowed, not_allowed or required"));
        }
    };
    Ok(query(format!(
        "select * from (select {lower} as _lower, {upper} as _upper, lead({lower}) over ({} order by {lower}, {upper}) as _next from {}) \
         where (_lower {ends} _upper) is not true or (_upper {gap} _next) is false",
        partition(&test.list("partition_by")?),
        test.rows(&[])
    )))
}
