//! The `quality` rules of an object or a property.

use tieout_model::rules::{Bounds, Check, Names, Severity};
use tieout_model::{Allowance, Error, Result};

use super::{Property, Translator, among, names_of};
use crate::book::{DATA, check, on, scalars};
use crate::sql;
use crate::yaml::Node;

const FIELDS: &str = "id name description type metric rule arguments unit query engine implementation dimension method \
    severity businessImpact customProperties tags authoritativeDefinitions scheduler schedule validValues \
    mustBe mustNotBe mustBeGreaterThan mustBeGreaterOrEqualTo mustBeLessThan mustBeLessOrEqualTo mustBeBetween \
    mustNotBeBetween";

const OPERATORS: [(&str, &str); 6] = [
    ("mustBe", "="),
    ("mustNotBe", "<>"),
    ("mustBeGreaterThan", ">"),
    ("mustBeGreaterOrEqualTo", ">="),
    ("mustBeLessThan", "<"),
    ("mustBeLessOrEqualTo", "<="),
];

/// What a measure must meet: all of some choices, each of which is any of some comparisons.
struct Limits<'a>(Vec<Vec<(&'static str, &'a str)>>);

impl<'a> Limits<'a> {
    fn of(rule: &'a Node) -> Result<Self> {
        let mut limits = Vec::new();
        for (field, operator) in OPERATORS {
            if let Some(limit) = rule.get(field) {
                limits.push(vec![(operator, if limit.flag().is_ok() { limit.text()? } else { sql::number(limit)? })]);
            }
        }
        let ends = |field: &str| match rule.get(field).map(|ends| (ends, ends.one_or_more())) {
            None => Ok(None),
            Some((_, [low, high])) => Ok(Some((sql::number(low)?, sql::number(high)?))),
            Some((ends, _)) => Err(ends.error(format!("`{field}` takes two numbers"))),
        };
        // The standard defines "between" as greater than and less than.
        limits.extend(ends("mustBeBetween")?.into_iter().flat_map(|(low, high)| [vec![(">", low)], vec![("<", high)]]));
        limits.extend(ends("mustNotBeBetween")?.map(|(low, high)| vec![("<", low), (">", high)]));
        if limits.is_empty() && rule.word("rule") == Some("validValues") {
            limits.push(vec![("=", "0")]);
        }
        if limits.is_empty() {
            return Err(rule.error("the rule has nothing to compare with").help("give `mustBe` or another operator"));
        }
        Ok(Self(limits))
    }

    /// The condition on a `measure`, with each limit followed by `unit`.
    fn condition(&self, measure: &str, unit: &str) -> String {
        let any = |choice: &Vec<(&str, &str)>| {
            choice
                .iter()
                .map(|(operator, limit)| format!("{measure} {operator} {limit}{unit}"))
                .collect::<Vec<_>>()
                .join(" or ")
        };
        sql::all(&self.0.iter().map(any).collect::<Vec<_>>()).unwrap_or_default()
    }

    fn bounds(&self) -> Option<Bounds> {
        let mut bounds = Bounds::default();
        for choice in &self.0 {
            let (bound, limit) = match choice[..] {
                [(_, limit)] if !sql::is_number(limit) => return None,
                [("=", limit)] => (&mut bounds.equals, limit),
                [(">", limit)] => (&mut bounds.above, limit),
                [(">=", limit)] => (&mut bounds.min, limit),
                [("<", limit)] => (&mut bounds.below, limit),
                [("<=", limit)] => (&mut bounds.max, limit),
                _ => return None,
            };
            bound.replace(limit.into()).is_none().then_some(())?;
        }
        Some(bounds)
    }

    /// The most bad rows that pass, if that is all that the limits say.
    fn allowance(&self, in_percent: bool) -> Option<Allowance> {
        match (&self.0.concat()[..], in_percent) {
            ([("=" | "<=", limit)], _) if limit.parse() == Ok(0.0) => Some(Allowance::Rows(0)),
            ([("<=", limit)], false) => limit.parse().ok().map(Allowance::Rows),
            ([("<", limit)], false) => limit.parse::<u64>().ok()?.checked_sub(1).map(Allowance::Rows),
            _ => None,
        }
    }
}

impl Translator<'_> {
    /// Adds the quality rules of `element`, which is this `property` or else the object.
    pub(super) fn quality(&mut self, element: &Node, property: Option<&Property>) -> Result<()> {
        for rule in element.list("quality")? {
            let kind =
                ["metric", "rule", "engine", "type"].iter().find_map(|field| rule.word(field)).unwrap_or("quality");
            let by_kind = property.map_or(kind.to_owned(), |property| format!("{}.{kind}", property.path));
            let made = self.rule(rule, property).map(|mut made| {
                let is_mild = |severity: &str| matches!(&*severity.to_lowercase(), "info" | "warn" | "warning");
                made.severity = rule.word("severity").is_some_and(is_mild).then_some(Severity::Warn);
                made.description = rule.word("description").map(str::to_owned);
                made
            });
            self.book.add(rule.word("name").or(rule.word("id")).map_or(by_kind, str::to_owned), rule.line, made);
        }
        Ok(())
    }

    fn rule(&mut self, rule: &Node, property: Option<&Property>) -> Result<Check> {
        let metric = rule.word("metric").or(rule.word("rule"));
        match (rule.word("type").unwrap_or("library"), metric) {
            ("custom", _) => {
                let engine = rule.word("engine").unwrap_or("another tool");
                return Err(rule
                    .error(format!("this rule is for {engine}"))
                    .help("write it as a `library` or `sql` rule"));
            }
            ("text", _) | ("library", None) if !rule.has("query") => {
                return Err(rule.error("this rule is only in words").help("write it as a `library` or `sql` rule"));
            }
            _ => {}
        }
        rule.entries()?.iter().try_for_each(|(field, value)| among(field, value, &[FIELDS]))?;
        match (rule.word("type").unwrap_or("library"), metric) {
            ("library", Some(metric)) => self.library(rule, metric, property),
            ("sql", _) => self.query(rule, property),
            _ => Err(rule
                .error("the `type` of a rule with a `query` is `sql`, and that of one with a `metric` is `library`")),
        }
    }

    fn library(&self, rule: &Node, metric: &str, property: Option<&Property>) -> Result<Check> {
        let limits = Limits::of(rule)?;
        let in_percent = match rule.word("unit") {
            None | Some("rows" | "row") => false,
            Some("percent" | "%") => true,
            Some(other) => return Err(rule.error(format!("there is no unit `{other}`")).help("use rows or percent")),
        };
        let arguments = rule.get("arguments").map_or(Ok(&[][..]), Node::entries)?;
        let takes = |known: &str| arguments.iter().try_for_each(|(name, value)| among(name, value, &[known]));
        let argument = |name: &str| rule.get("arguments").and_then(|all| all.get(name)).or(rule.get(name));
        let of_property = || property.ok_or_else(|| rule.error(format!("`{metric}` belongs under a property")));
        let allowance = limits.allowance(in_percent);
        // A rule on values names the rows that fail, so it is used wherever it can say the same as a count.
        let (of_values, is_bad) = match metric {
            "rowCount" if !in_percent => {
                takes("")?;
                return Ok(check(|check| match limits.bounds() {
                    Some(bounds) => check.rows = Some(bounds),
                    None => check.table = Some(limits.condition("count(*)", "")),
                }));
            }
            "duplicateValues" | "duplicateCount" => {
                takes("properties")?;
                return self.duplicates(argument("properties"), property, &limits, in_percent);
            }
            "nullValues" | "nullCheck" | "nullCount" | "missingValues" | "missingCount" => {
                takes(if metric.starts_with("missing") { "missingValues" } else { "" })?;
                let (property, words) =
                    (of_property()?, argument("missingValues").map_or(Ok(Vec::new()), Node::texts)?);
                let not_in = Some(scalars(&words)).filter(|words| !words.is_empty());
                let is_bad =
                    property.sql().map(|column| format!("{column} is null or {}", sql::one_of(column, &words)));
                (on(&property.path, |check| (check.required, check.not_in) = (Some(true), not_in)), is_bad)
            }
            "invalidValues" | "validValues" => {
                takes("validValues pattern")?;
                let (property, valid) = (of_property()?, argument("validValues").map(Node::texts).transpose()?);
                let pattern = argument("pattern").map(Node::text).transpose()?.map(sql::sought);
                if valid.is_none() && pattern.is_none() {
                    return Err(rule
                        .error("the rule does not say what is valid")
                        .help("give `validValues` or `pattern` under `arguments`"));
                }
                let is_bad = property.sql().map(|column| {
                    let matches = |pattern| format!("regexp_like(cast({column} as varchar), {})", sql::quoted(pattern));
                    let is_valid =
                        valid.iter().map(|valid| sql::one_of(column, valid)).chain(pattern.as_deref().map(matches));
                    format!("{column} is not null and ({}) is not true", is_valid.collect::<Vec<_>>().join(" and "))
                });
                (
                    on(&property.path, |check| {
                        (check.one_of, check.matches) = (valid.as_deref().map(scalars), pattern)
                    }),
                    is_bad,
                )
            }
            _ => {
                return Err(rule.error(format!(
                    "tieout does not know the metric `{metric}`{}",
                    if in_percent { " in percent" } else { "" }
                )));
            }
        };
        Ok(match allowance {
            Some(allowance) => allowing(of_values, allowance),
            None => {
                let condition =
                    measured(&limits, &format!("count(case when {} then 1 end)", is_bad?), "count(*)", in_percent);
                check(|check| check.table = Some(condition))
            }
        })
    }

    /// The duplicates are the rows that repeat an earlier one. Only a NULL in a single column is passed over.
    fn duplicates(
        &self,
        listed: Option<&Node>,
        property: Option<&Property>,
        limits: &Limits,
        in_percent: bool,
    ) -> Result<Check> {
        let is_strict = limits.allowance(in_percent) == Some(Allowance::Rows(0));
        let listed = match (listed, property) {
            (Some(listed), _) => {
                listed.texts()?.into_iter().map(|name| self.own_column(name)).collect::<Result<_>>()?
            }
            (None, Some(property)) if is_strict => {
                return Ok(check(|check| check.unique = Some(Names::from_iter([&property.path]))));
            }
            (None, Some(property)) => {
                let extra = format!("(count({0}) - count(distinct {0}))", property.sql()?);
                return Ok(check(|check| check.table = Some(measured(limits, &extra, "count(*)", in_percent))));
            }
            (None, None) => Vec::from_iter(self.book.subject.columns.iter().map(|column| column.0.clone())),
        };
        let columns = listed.iter().map(|name| sql::name(name)).collect::<Vec<_>>().join(", ");
        let query = match is_strict {
            true => format!("select {columns}, count(*) as _rows from {DATA} group by {columns} having count(*) > 1"),
            false => format!(
                "select * from (select coalesce(sum(_rows - 1), 0) as duplicates, coalesce(sum(_rows), 0) as all_rows from \
                 (select count(*) as _rows from {DATA} group by {columns})) where not ({})",
                measured(limits, "duplicates", "all_rows", in_percent)
            ),
        };
        Ok(check(|check| check.sql = Some(query)))
    }

    /// A query, which may call the tables of the contract by their own names.
    fn query(&mut self, rule: &Node, property: Option<&Property>) -> Result<Check> {
        let (limits, mut query) = (Limits::of(rule)?, rule.needed("query")?.trim().trim_end_matches(';').to_owned());
        for word in ["object", "table", "model", "property", "column", "field"] {
            for placeholder in [format!("${{{word}}}"), format!("{{{word}}}")]
                .iter()
                .filter(|one| query.contains(*one))
                .collect::<Vec<_>>()
            {
                let outside = || Error::new(format!("`{placeholder}` belongs under a property"));
                let name = if matches!(word, "object" | "table" | "model") {
                    DATA
                } else {
                    property.ok_or_else(outside)?.sql()?
                };
                query = query.replace(&format!("\"{placeholder}\""), name).replace(placeholder, name);
            }
        }
        let lower = query.to_lowercase();
        let words: Vec<&str> =
            lower.split(|character: char| character.is_whitespace() || "(),\"`".contains(character)).collect();
        let mut tables = Vec::new();
        for object in self.objects {
            let mut names = names_of(object)?;
            names.dedup_by(|a, b| a.eq_ignore_ascii_case(b));
            for name in names.iter().filter(|name| words.contains(&&*name.to_lowercase())) {
                // A word that only looks like a table's name needs none, and a table that is missing fails the query.
                if let Some(table) = self.table(name).ok().filter(|table| !table.eq_ignore_ascii_case(name)) {
                    tables.push(format!("{} as (select * from {})", sql::name(name), sql::name(&table)));
                }
            }
        }
        if !tables.is_empty() {
            query = format!("with {} select * from ({query}\n)", tables.join(", "));
        }
        let mut one = Bounds::default();
        one.equals = Some("1".into());
        let (query, bounds) = match limits.bounds() {
            Some(bounds) => (query, bounds),
            None => (
                format!(
                    "select count(*) from ({query}\n) as result(measure) where {}",
                    limits.condition("measure", "")
                ),
                one,
            ),
        };
        Ok(check(|check| (check.sql, check.value) = (Some(query), Some(bounds))))
    }
}

fn allowing(mut check: Check, allowance: Allowance) -> Check {
    check.allow = Some(allowance).filter(|&allowance| allowance != Allowance::Rows(0));
    check
}

/// The condition that a `count`, or its share of `all` rows, is within the limits.
fn measured(limits: &Limits, count: &str, all: &str, in_percent: bool) -> String {
    match in_percent {
        true => limits.condition(&format!("100 * {count}"), &format!(" * greatest({all}, 1)")),
        false => limits.condition(count, ""),
    }
}
