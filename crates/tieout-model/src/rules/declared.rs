//! A rule file as a flat list, with one entry for each result.

use std::collections::HashMap;

use super::{
    Bounds, Check, ColumnRules, Direction, Drift, Names, Quantile, Ranges, Reference, Rules, Scalar, Severity,
    TextFormat,
};
use crate::{Allowance, ValueType};

/// One check, however it was written.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Declared {
    /// The name of its result, which no other check of the file has.
    pub name: String,
    /// What must hold.
    pub rule: Rule,
    /// The columns that a column's rule, a rule of the schema or `unique` is about.
    pub columns: Vec<String>,
    /// A SQL condition that chooses the rows to check.
    pub when: Option<String>,
    /// The columns whose groups are each checked by themselves.
    pub by: Vec<String>,
    /// How many failures still pass.
    pub allow: Option<Allowance>,
    /// What a failure means for the run.
    pub severity: Severity,
    /// Why the rule holds.
    pub description: Option<String>,
    /// Where it stands in its file.
    pub line: Option<u64>,
}

/// What a check asks. Each is told in full at the field of [`Check`] that has its name.
#[derive(Debug, Clone, PartialEq)]
pub enum Rule {
    /// The columns are there.
    Present,
    /// The columns are not there.
    Absent,
    /// No other column is there.
    Only,
    /// The columns are there, in this order.
    InOrder,
    /// Each value of the column meets all of these.
    Values(Vec<ValueRule>),
    /// No two rows share the columns.
    Unique,
    /// A SQL condition is not false for any row.
    Row(String),
    /// The columns' values are found in another dataset.
    References(Reference),
    /// The column runs in a direction, along these columns or else the file.
    Order(Direction, Vec<String>),
    /// The column's values lie at most a step apart.
    NoGaps(Scalar),
    /// No two ranges overlap.
    NoOverlap(Ranges),
    /// The number of rows is within bounds.
    Rows(Bounds),
    /// The column's latest value is at most so old.
    Freshness(Scalar),
    /// A SQL condition on aggregates is true.
    Table(String),
    /// A quantile of the column is within bounds.
    Quantile(Quantile),
    /// The number of different values of the columns is within bounds.
    Distinct(Bounds),
    /// The column is distributed much as another.
    Drift(Drift),
    /// A query returns no rows or, with bounds, one value within them.
    Sql(String, Option<Bounds>),
    /// The check cannot be run, for this reason.
    Broken(String),
}

/// What one value, by itself, must meet.
#[derive(Debug, Clone, PartialEq)]
pub enum ValueRule {
    /// It is of a type.
    Type(ValueType),
    /// It is not NULL.
    Required,
    /// It is one of these.
    In(Vec<Scalar>),
    /// It is none of these.
    NotIn(Vec<Scalar>),
    /// It is at least this.
    Min(Scalar),
    /// It is at most this.
    Max(Scalar),
    /// It is greater than this.
    Above(Scalar),
    /// It is less than this.
    Below(Scalar),
    /// It is just this long.
    Length(u64),
    /// It is at least this long.
    MinLength(u64),
    /// It is at most this long.
    MaxLength(u64),
    /// A regular expression matches the whole of it.
    Matches(String),
    /// A regular expression does not match the whole of it.
    NotMatches(String),
    /// It is text of a named format.
    Format(TextFormat),
}

impl Rule {
    /// Whether the rule can be checked for each group of rows by itself.
    fn takes_groups(&self) -> bool {
        use Rule::*;
        matches!(self, Order(..) | NoGaps(_) | NoOverlap(_) | Rows(_) | Freshness(_) | Table(_))
            || matches!(self, Quantile(_) | Distinct(_))
    }
}

/// The rules that are set among the fields that columns and checks share, each after its field's name.
macro_rules! column_rules {
    ($from:expr) => {{
        let from = $from;
        let value = |rule: Option<ValueRule>| rule.map(|rule| Rule::Values(vec![rule]));
        let rules = [
            ("type", value(from.value_type.map(ValueRule::Type))),
            ("required", value((from.required == Some(true)).then_some(ValueRule::Required))),
            ("in", value(from.one_of.clone().map(ValueRule::In))),
            ("not_in", value(from.not_in.clone().map(ValueRule::NotIn))),
            ("min", value(from.min.clone().map(ValueRule::Min))),
            ("max", value(from.max.clone().map(ValueRule::Max))),
            ("above", value(from.above.clone().map(ValueRule::Above))),
            ("below", value(from.below.clone().map(ValueRule::Below))),
            ("length", value(from.length.map(ValueRule::Length))),
            ("min_length", value(from.min_length.map(ValueRule::MinLength))),
            ("max_length", value(from.max_length.map(ValueRule::MaxLength))),
            ("matches", value(from.matches.clone().map(ValueRule::Matches))),
            ("not_matches", value(from.not_matches.clone().map(ValueRule::NotMatches))),
            ("format", value(from.format.map(ValueRule::Format))),
            ("references", from.references.clone().map(Rule::References)),
            ("order", from.order.map(|direction| Rule::Order(direction, listed(&from.along)))),
            ("no_gaps", from.no_gaps.clone().map(Rule::NoGaps)),
            ("freshness", from.freshness.clone().map(Rule::Freshness)),
            ("distinct", from.distinct.clone().map(Rule::Distinct)),
            ("quantile", from.quantile.clone().map(Rule::Quantile)),
            ("drift", from.drift.clone().map(Rule::Drift)),
        ];
        let terms = Declared {
            name: String::new(),
            rule: Rule::Present,
            columns: Vec::new(),
            when: from.when.clone(),
            by: listed(&from.by),
            allow: from.allow,
            severity: from.severity.unwrap_or_default(),
            description: from.description.clone(),
            line: from.line,
        };
        (rules.into_iter().filter_map(|(word, rule)| Some((word, rule?))).collect::<Vec<_>>(), terms)
    }};
}

fn listed(names: &Option<Names>) -> Vec<String> {
    names.clone().unwrap_or_default().0
}

const STRAY_ALONG: &str = "`along` goes only with `order`";

impl Rules {
    /// One entry for each result, in the order of the file. A check whose fields do not go together is
    /// [`Rule::Broken`], so that it spoils no other.
    pub fn declared(&self) -> Vec<Declared> {
        let columns = self.columns.iter().flat_map(|(name, rules)| rules.declared(name));
        let mut declared: Vec<_> = columns.chain(self.checks.iter().map(Check::declared)).collect();
        let mut uses = HashMap::new();
        for check in &mut declared {
            let written = check.name.clone();
            while uses.contains_key(&check.name) {
                let count = uses.entry(written.clone()).or_insert(1);
                *count += 1;
                check.name = format!("{written} ({count})");
            }
            uses.insert(check.name.clone(), 1);
        }
        declared
    }
}

impl ColumnRules {
    fn declared(&self, column: &str) -> Vec<Declared> {
        let (mut rules, terms) = column_rules!(self);
        if self.unique == Some(true) {
            let at = rules.iter().take_while(|rule| matches!(rule.0, "type" | "required")).count();
            rules.insert(at, ("unique", Rule::Unique));
        }
        if self.present.is_some() || rules.is_empty() {
            rules.insert(0, ("present", if self.present == Some(false) { Rule::Absent } else { Rule::Present }));
        }
        if self.by.is_some() && !rules.iter().any(|rule| rule.1.takes_groups()) {
            rules.push(("by", Rule::Broken("none of this column's rules takes `by`".into())));
        }
        if self.along.is_some() && self.order.is_none() {
            rules.push(("along", Rule::Broken(STRAY_ALONG.into())));
        }
        let declare = |(word, rule): (&str, Rule)| Declared {
            name: format!("{column}.{word}"),
            columns: vec![column.to_owned()],
            by: if rule.takes_groups() { terms.by.clone() } else { Vec::new() },
            when: terms.when.clone().filter(|_| word != "present"),
            allow: terms.allow.filter(|_| word != "present"),
            line: self.field_lines.iter().find(|field| field.0 == word).map(|field| field.1).or(self.line),
            rule,
            ..terms.clone()
        };
        rules.into_iter().map(declare).collect()
    }
}

impl Check {
    fn declared(&self) -> Declared {
        let (of_column, terms) = column_rules!(self);
        let columns: Vec<String> = self.column.iter().cloned().chain(listed(&self.columns)).collect();
        let mut rules: Vec<(&str, Rule, Vec<String>)> = Vec::new();
        for (word, rule) in of_column {
            match (rules.last_mut(), rule) {
                (Some((first, Rule::Values(all), _)), Rule::Values(more)) => {
                    *first = "values";
                    all.extend(more);
                }
                (_, rule) => rules.push((word, rule, columns.clone())),
            }
        }
        let about_columns = !rules.is_empty();
        let lists = [
            ("present", Rule::Present, &self.present),
            ("absent", Rule::Absent, &self.absent),
            ("only", Rule::Only, &self.only),
            ("in_order", Rule::InOrder, &self.in_order),
            ("unique", Rule::Unique, &self.unique),
        ];
        rules.extend(lists.into_iter().filter_map(|(word, rule, names)| Some((word, rule, names.clone()?.0))));
        let others = [
            ("row", self.row.clone().map(Rule::Row)),
            ("no_overlap", self.no_overlap.clone().map(Rule::NoOverlap)),
            ("rows", self.rows.clone().map(Rule::Rows)),
            ("table", self.table.clone().map(Rule::Table)),
            ("sql", self.sql.clone().map(|query| Rule::Sql(query, self.value.clone()))),
        ];
        rules.extend(others.into_iter().filter_map(|(word, rule)| Some((word, rule?, Vec::new()))));

        let fault = self.unsupported.clone().or_else(|| self.fault(&rules, about_columns, columns.len()));
        let (word, rule, columns) = rules.into_iter().next().unwrap_or(("check", Rule::Present, Vec::new()));
        let name = self.name.clone().unwrap_or_else(|| match &rule {
            Rule::Row(text) | Rule::Table(text) => text.split_whitespace().collect::<Vec<_>>().join(" "),
            _ if columns.is_empty() => word.to_owned(),
            _ => format!("{}.{word}", columns.join(",")),
        });
        Declared { name, rule: fault.map_or(rule, Rule::Broken), columns, ..terms }
    }

    /// Why the fields do not go together, if they do not.
    fn fault(&self, rules: &[(&str, Rule, Vec<String>)], about_columns: bool, columns: usize) -> Option<String> {
        let (word, rule) = match rules {
            [] => return Some("the check has no rule".into()),
            [(word, rule, _)] => (word, rule),
            [first, second, ..] => {
                return Some(format!("`{}` and `{}` need a check each", first.0, second.0));
            }
        };
        let several = matches!(rule, Rule::References(_) | Rule::Distinct(_));
        let of_schema = matches!(rule, Rule::Present | Rule::Absent | Rule::Only | Rule::InOrder);
        Some(match () {
            () if self.column.is_some() && self.columns.is_some() => "give `column` or `columns`, not both".into(),
            () if about_columns && columns == 0 => format!("`{word}` needs a `column`"),
            () if about_columns && columns > 1 && !several => format!("`{word}` is about one column"),
            () if !about_columns && columns > 0 => format!("`{word}` takes no `column`"),
            () if self.by.is_some() && !rule.takes_groups() => format!("`{word}` takes no `by`"),
            () if self.when.is_some() && of_schema => format!("`{word}` takes no `when`"),
            () if self.along.is_some() && self.order.is_none() => STRAY_ALONG.into(),
            () if self.value.is_some() && self.sql.is_none() => "`value` goes only with `sql`".into(),
            () => return None,
        })
    }
}
