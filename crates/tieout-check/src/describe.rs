//! What a check asks, in words.

use tieout_model::location;
use tieout_model::rules::{Bounds, Declared, Direction, Rule, Scalar, ValueRule};

/// How many members of a set are named.
const MEMBERS: usize = 12;

pub fn describe(check: &Declared) -> String {
    let columns = check.columns.join(", ");
    let mut words = match &check.rule {
        Rule::Present => format!("has {columns}"),
        Rule::Absent => format!("has no {columns}"),
        Rule::Only => format!("has no column but {columns}"),
        Rule::InOrder => format!("has {columns} in this order"),
        Rule::Values(rules) => format!("{columns} {}", rules.iter().map(of_value).collect::<Vec<_>>().join(" and ")),
        Rule::Unique => format!("no two rows share {columns}"),
        Rule::Row(sql) | Rule::Table(sql) => one_line(sql),
        Rule::References(reference) => format!("{columns} is found in {}", location::shown(&reference.data)),
        Rule::Order(direction, along) => {
            let runs = match direction {
                Direction::Increasing => "increases",
                Direction::NotDecreasing => "never decreases",
                Direction::Decreasing => "decreases",
                Direction::NotIncreasing => "never increases",
            };
            format!("{columns} {runs}{}", listed(" along", along))
        }
        Rule::NoGaps(step) => format!("{columns} has no gap of over {step}"),
        Rule::NoOverlap(ranges) => format!("no two ranges from {} to {} overlap", ranges.from, ranges.to),
        Rule::Rows(bounds) => format!("row count {bounds}"),
        Rule::Freshness(age) => format!("the latest {columns} is at most {age} old"),
        Rule::Quantile(quantile) => {
            let mut bounds = Bounds::default();
            (bounds.min, bounds.max) = (quantile.min.clone(), quantile.max.clone());
            format!("{} quantile of {columns} {bounds}", quantile.at)
        }
        Rule::Distinct(bounds) => format!("distinct count of {columns} {bounds}"),
        Rule::Drift(drift) => format!("{columns} drifts at most {} from {}", drift.max, location::shown(&drift.data)),
        Rule::Sql(sql, None) => format!("no rows from {}", location::shown(&one_line(sql))),
        Rule::Sql(sql, Some(bounds)) => format!("({}) {bounds}", location::shown(&one_line(sql))),
        Rule::Broken(_) => return "cannot be run".to_owned(),
    };
    words += &listed(", by", &check.by);
    words.extend(check.when.as_deref().map(|when| format!(", when {}", one_line(when))));
    words
}

fn of_value(rule: &ValueRule) -> String {
    match rule {
        ValueRule::Type(value_type) => format!("is of type {}", value_type.name()),
        ValueRule::Required => "is not NULL".to_owned(),
        ValueRule::In(members) => format!("is in [{}]", some_of(members)),
        ValueRule::NotIn(members) => format!("is not in [{}]", some_of(members)),
        ValueRule::Min(bound) => format!(">= {bound}"),
        ValueRule::Max(bound) => format!("<= {bound}"),
        ValueRule::Above(bound) => format!("> {bound}"),
        ValueRule::Below(bound) => format!("< {bound}"),
        ValueRule::Length(length) => format!("has length {length}"),
        ValueRule::MinLength(length) => format!("has length >= {length}"),
        ValueRule::MaxLength(length) => format!("has length <= {length}"),
        ValueRule::Matches(pattern) => format!("matches {pattern}"),
        ValueRule::NotMatches(pattern) => format!("does not match {pattern}"),
        ValueRule::Format(format) => {
            format!("has the format {}", serde_saphyr::to_string(format).unwrap_or_default().trim())
        }
    }
}

fn some_of(members: &[Scalar]) -> String {
    let named = members.iter().take(MEMBERS).map(|member| &**member);
    named.chain((members.len() > MEMBERS).then_some("...")).collect::<Vec<_>>().join(", ")
}

fn listed(lead: &str, names: &[String]) -> String {
    if names.is_empty() { String::new() } else { format!("{lead} {}", names.join(", ")) }
}

pub fn one_line(sql: &str) -> String {
    sql.split_whitespace().collect::<Vec<_>>().join(" ")
}
