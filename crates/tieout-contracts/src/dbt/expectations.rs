//! The tests of the package dbt_expectations.

use tieout_model::rules::{Check, Direction, Names};
use tieout_model::{Error, Result};

use super::Translator;
use super::contract::value_type;
use super::test::{Test, in_sql, query, row, unquoted};
use super::utils::{Range, aggregate, groups, recent, row_counts};
use crate::book::{check, on, scalars};
use crate::sql;

const BY: &str = "group_by";

fn range<'a>(test: &mut Test<'a>) -> Result<Range<'a>> {
    let strictly = test.flag("strictly", false)?;
    Range::of(test, !strictly)
}

impl Translator<'_> {
    /// The check for the test with this `name`, or `None` if there is none.
    pub(super) fn of_expectations(&mut self, name: &str, test: &mut Test) -> Result<Option<Check>> {
        test.narrow("row_condition")?;
        let Some(name) = name.strip_prefix("expect_") else { return Ok(None) };
        match name.strip_prefix("column_values_to_") {
            Some(name) => of_values(name, test),
            None if let Some(measure) = measure(name, test)? => {
                let condition = range(test)?.condition(&measure);
                aggregate(test, BY, condition).map(Some)
            }
            None if name.starts_with("table_") || name.contains("row_values") => self.of_table(name, test),
            None => of_columns(name, test),
        }
    }

    fn of_table(&mut self, name: &str, test: &mut Test) -> Result<Option<Check>> {
        let mut columns = || {
            // Names ignore case here, so there is nothing to transform.
            test.take("transform");
            test.items("column_list").map(|names| Some(Names::from_iter(names.into_iter().map(unquoted))))
        };
        Ok(Some(match name {
            "table_columns_to_contain_set" => columns().map(|names| check(|check| check.present = names))?,
            "table_columns_to_not_contain_set" => columns().map(|names| check(|check| check.absent = names))?,
            "table_columns_to_match_set" | "table_columns_to_match_ordered_list" => {
                // Each asks two things, and gives one result: that of whichever is not so.
                let names = columns()?;
                let is_listed = |column: &str| {
                    tieout_model::names::find(column, names.iter().flat_map(|names| names.iter()).map(String::as_str))
                        .is_some()
                };
                let has_others = self.book.subject.columns.iter().any(|column| !is_listed(&column.0));
                check(|check| match () {
                    () if has_others => check.only = names,
                    () if name.ends_with("set") => check.present = names,
                    () => check.in_order = names,
                })
            }
            "table_row_count_to_equal" => {
                let condition = format!("count(*) = {}", test.needed("value")?);
                aggregate(test, BY, condition)?
            }
            "table_row_count_to_equal_other_table" | "table_row_count_to_equal_other_table_times_factor" => {
                let mut other = sql::name(&self.reference(test.node("compare_model")?)?);
                other.extend(test.text("compare_row_condition")?.map(|condition| format!(" where {condition}\n")));
                let operator = test.text("factor")?.map_or("=".to_owned(), |factor| format!("= {factor} *"));
                row_counts(test, &operator, &other)
            }
            "row_values_to_have_recent_data" => recent(test, test.column()?, "")?,
            "grouped_row_values_to_have_recent_data" => {
                let column = test.needed("timestamp_column")?;
                recent(test, column, BY)?
            }
            _ => return Ok(None),
        }))
    }
}

/// The aggregate that a test holds against a range, if it is such a test.
fn measure(name: &str, test: &mut Test) -> Result<Option<String>> {
    let of_column = match name.strip_suffix("_to_be_between").unwrap_or_default() {
        "table_row_count" => return Ok(Some("count(*)".to_owned())),
        "column_min" => "min(@)",
        "column_max" => "max(@)",
        "column_sum" => "sum(@)",
        "column_mean" => "avg(@)",
        "column_stdev" => "stddev(@)",
        "column_median" => "percentile_cont(0.5) within group (order by @)",
        "column_quantile_values" => &format!("percentile_cont({}) within group (order by @)", test.needed("quantile")?),
        "column_unique_value_count" => "count(distinct @)",
        "column_proportion_of_unique_values" => "count(distinct @) / nullif(count(@), 0)",
        _ => return Ok(None),
    };
    Ok(Some(of_column.replace('@', &test.sql()?)))
}

/// The tests named `expect_column_values_to_...`.
fn of_values(name: &str, test: &mut Test) -> Result<Option<Check>> {
    let mut made = on(test.column()?, |_| {});
    match name {
        "not_be_null" => made = test.not_null()?,
        "be_null" => made = row(format!("{} is null", test.sql()?)),
        "be_unique" => made = test.unique()?,
        "be_between" => made = range(test)?.of_values(test)?,
        // Unlike dbt's own test, this one fails on NULL.
        "be_in_set" => {
            (made.required, made.one_of) = (Some(true), Some(scalars(&test.values("value_set", "quote_values")?)))
        }
        "not_be_in_set" => made.not_in = Some(scalars(&test.values("value_set", "quote_values")?)),
        "be_of_type" => made.value_type = Some(value_type(test.node("column_type")?)?),
        "be_in_type_list" => {
            let mut types =
                test.node("column_type_list")?.one_or_more().iter().map(value_type).collect::<Result<Vec<_>>>()?;
            types.dedup();
            let [only] = types[..] else {
                return Err(Error::new("tieout can hold a column only to types of one kind"));
            };
            made.value_type = Some(only);
        }
        "be_increasing" | "be_decreasing" => {
            made.order = Some(match (name == "be_increasing", test.flag("strictly", true)?) {
                (true, true) => Direction::Increasing,
                (true, false) => Direction::NotDecreasing,
                (false, true) => Direction::Decreasing,
                (false, false) => Direction::NotIncreasing,
            });
            let along = test.text("sort_column")?.unwrap_or(test.column()?);
            (made.along, made.by) =
                (Some(along.split(',').map(|name| unquoted(name.trim())).collect()), groups(test, BY)?);
        }
        _ => return of_patterns(name, test),
    }
    Ok(Some(made))
}

/// The tests that hold text against one pattern or a list of them.
fn of_patterns(name: &str, test: &mut Test) -> Result<Option<Check>> {
    let (wanted, name) = name.strip_prefix("not_").map_or((true, name), |name| (false, name));
    let patterns = match name.strip_prefix("match_") {
        Some(argument @ ("regex" | "regex_list")) => {
            test.take("is_raw");
            let flags = match test.text("flags")?.unwrap_or_default() {
                "" | "c" => "",
                "i" => "(?i)",
                other => return Err(Error::new(format!("tieout cannot follow the flags `{other}`"))),
            };
            Vec::from_iter(test.items(argument)?.into_iter().map(|pattern| format!("{flags}{}", sql::sought(pattern))))
        }
        Some(argument @ ("like_pattern" | "like_pattern_list")) => {
            let like = |pattern: &str| format!("(?s){}", sql::escaped(pattern).replace('%', ".*").replace('_', "."));
            test.items(argument)?.into_iter().map(like).collect()
        }
        _ => return Ok(None),
    };
    let of_all = match test.text("match_on")?.unwrap_or("any") {
        choice @ ("any" | "all") => choice == "all",
        other => return Err(Error::new(format!("`match_on` cannot be `{other}`")).help("use any or all")),
    };
    // To match any pattern, or to miss all, is to match or miss their union.
    if patterns.len() == 1 || wanted != of_all {
        let union = if let [only] = &patterns[..] { only.clone() } else { format!("(?:{})", patterns.join(")|(?:")) };
        return Ok(Some(on(test.column()?, |check| {
            if wanted { check.matches = Some(union) } else { check.not_matches = Some(union) }
        })));
    }
    let column = test.sql()?;
    let matches = |pattern: &String| {
        format!("regexp_like(cast({column} as varchar), {})", sql::quoted(&format!("^(?:{pattern})$")))
    };
    let all = patterns.iter().map(matches).collect::<Vec<_>>().join(" and ");
    Ok(Some(row(if wanted { all } else { format!("not ({all})") })))
}

/// The other tests of one column, and those of several.
fn of_columns(name: &str, test: &mut Test) -> Result<Option<Check>> {
    let pair = |test: &mut Test, operator: &str| {
        Ok::<_, Error>(row(format!("{} {operator} {}", test.needed("column_A")?, test.needed("column_B")?)))
    };
    Ok(Some(match name {
        "column_to_exist" => {
            test.take("transform");
            test.column().map(|column| check(|check| check.present = Some(Names::from_iter([column]))))?
        }
        "column_value_lengths_to_be_between" => {
            let strictly = u64::from(test.flag("strictly", false)?);
            let (least, most) = (length(test, "min_value")?, length(test, "max_value")?);
            let ends =
                (least.map(|least| least.saturating_add(strictly)), most.map(|most| most.saturating_sub(strictly)));
            on(test.column()?, |check| (check.min_length, check.max_length) = ends)
        }
        "column_value_lengths_to_equal" => {
            let length = length(test, "value")?;
            on(test.column()?, |check| check.length = length)
        }
        "column_distinct_count_to_equal"
        | "column_distinct_count_to_be_greater_than"
        | "column_distinct_count_to_be_less_than" => {
            let operator = if name.ends_with("equal") {
                "="
            } else if name.contains("greater") {
                ">"
            } else {
                "<"
            };
            let condition = format!("count(distinct {}) {operator} {}", test.sql()?, test.needed("value")?);
            test.take("quote_values");
            aggregate(test, BY, condition)?
        }
        "column_distinct_values_to_be_in_set"
        | "column_distinct_values_to_contain_set"
        | "column_distinct_values_to_equal_set" => {
            let (column, values) = (test.sql()?, test.values("value_set", "quote_values")?);
            let others = test.rows(&[format!("({}) is not true", sql::one_of(&column, &values))]);
            let others =
                format!("select distinct cast({column} as varchar) as _value, 'not in the set' as _why from {others}");
            let lacking = |&value: &&str| {
                let rows = test.rows(&[sql::one_of(&column, &[value])]);
                format!(
                    "select {} as _value, 'missing' as _why from (select count(*) as _rows from {rows}) where _rows = 0",
                    sql::quoted(value)
                )
            };
            let queries = values.iter().filter(|_| !name.ends_with("be_in_set")).map(lacking);
            query(
                queries
                    .chain((!name.ends_with("contain_set")).then_some(others))
                    .collect::<Vec<_>>()
                    .join(" union all "),
            )
        }
        "column_pair_values_A_to_be_greater_than_B" => {
            let operator = if test.flag("or_equal", false)? { ">=" } else { ">" };
            pair(test, operator)?
        }
        "column_pair_values_to_be_equal" => pair(test, "=")?,
        "compound_columns_to_be_unique" => {
            let columns: Vec<_> = test.items("column_list")?.into_iter().map(in_sql).collect();
            let joint = match test.text("ignore_row_if")?.unwrap_or("all_values_are_missing") {
                "all_values_are_missing" => " or ",
                "any_value_is_missing" => " and ",
                other => return Err(Error::new(format!("`ignore_row_if` cannot be `{other}`"))),
            };
            let filled: Vec<_> = columns.iter().map(|column| format!("{column} is not null")).collect();
            test.repeats(&columns, &[filled.join(joint)])
        }
        "multicolumn_sum_to_equal" => {
            let sums: Vec<_> =
                test.items("column_list")?.into_iter().map(|column| format!("sum({})", in_sql(column))).collect();
            let condition = format!("{} = {}", sums.join(" + "), test.needed("sum_total")?);
            aggregate(test, BY, condition)?
        }
        _ => return Ok(None),
    }))
}

fn length(test: &mut Test, name: &str) -> Result<Option<u64>> {
    test.text(name)?
        .map(|text| text.parse().map_err(|_| Error::new(format!("`{name}` must be a whole number"))))
        .transpose()
}
