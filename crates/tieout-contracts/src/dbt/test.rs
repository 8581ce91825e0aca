//! One data test: its arguments, its configuration, and the four that dbt has built in.

use tieout_model::rules::{Check, Names, Reference, Severity};
use tieout_model::{Allowance, Error, Result};

use super::Translator;
use crate::book::{DATA, check, on, scalars};
use crate::sql;
use crate::yaml::Node;

/// The settings that have no bearing on whether a test passes, or could only make it pass more often.
const IDLE: [&str; 12] = [
    "tags",
    "meta",
    "limit",
    "store_failures",
    "store_failures_as",
    "schema",
    "database",
    "alias",
    "group",
    "sql_header",
    "static_analysis",
    "quote_columns",
];

/// The text of a node, which must need no dbt to fill it in.
pub(super) fn plain(node: &Node) -> Result<&str> {
    let text = node.text()?;
    match text.contains("{{") || text.contains("{%") || text.starts_with("var(") || text.starts_with("env_var(") {
        true => Err(node.error(format!("`{text}` is Jinja, which tieout does not run")).help("write the value itself")),
        false => Ok(text),
    }
}

/// A test that is being translated. Each argument is taken as it is used, and any that is left over is an error.
pub(super) struct Test<'a> {
    node: &'a Node,
    arguments: Vec<(&'a str, &'a Node)>,
    /// Its column, and whether that is said to need quotes.
    column: Option<(&'a str, bool)>,
    /// The conditions that choose its rows.
    conditions: Vec<String>,
    /// Whether a threshold hangs on how many failures there are. dbt counts a bad value once where tieout's rule would
    /// count each of its rows.
    pub is_counted: bool,
}

impl<'a> Test<'a> {
    /// The name of the test that `entry` is, and the test with all its arguments and settings, wherever they stand.
    fn new(entry: &'a Node, column: Option<&'a Node>) -> Result<(&'a str, Self)> {
        let (kind, body) = match (entry.scalar(), entry.word("test_name")) {
            (Some(kind), _) => (kind, None),
            (_, Some(kind)) => (kind, Some(entry)),
            _ => match entry.entries()? {
                [(kind, body)] => (&**kind, Some(body)),
                _ => return Err(entry.error("a test is one name, with its arguments indented below it")),
            },
        };
        let mut arguments = Vec::new();
        for (name, value) in body.map_or(Ok(&[][..]), Node::entries)? {
            match &**name {
                "config" | "arguments" => {
                    arguments.extend(value.entries()?.iter().map(|(name, value)| (&**name, value)))
                }
                "test_name" => {}
                name => arguments.push((name, value)),
            }
        }
        arguments.retain(|(name, value)| !IDLE.contains(name) && !value.is_null());
        let mut test = Self { node: entry, arguments, column: None, conditions: Vec::new(), is_counted: false };
        test.column = match column {
            Some(column) => Some((column.needed("name")?, column.is("quote")?)),
            None => test.text("column_name")?.map(|name| (name, false)),
        };
        Ok((kind, test))
    }

    pub fn take(&mut self, name: &str) -> Option<&'a Node> {
        let at = self.arguments.iter().position(|argument| argument.0 == name)?;
        Some(self.arguments.remove(at).1)
    }

    pub fn node(&mut self, name: &str) -> Result<&'a Node> {
        self.take(name).ok_or_else(|| self.node.error(format!("the test needs `{name}`")))
    }

    pub fn text(&mut self, name: &str) -> Result<Option<&'a str>> {
        self.take(name).map(plain).transpose()
    }

    pub fn needed(&mut self, name: &str) -> Result<&'a str> {
        plain(self.node(name)?)
    }

    pub fn flag(&mut self, name: &str, usual: bool) -> Result<bool> {
        self.take(name).map_or(Ok(usual), |node| plain(node).and_then(|_| node.flag()))
    }

    /// The items of a list, which may be missing.
    pub fn list(&mut self, name: &str) -> Result<Vec<&'a str>> {
        let items = self.take(name).map_or(&[][..], Node::one_or_more);
        items.iter().filter(|item| !item.is_null()).map(plain).collect()
    }

    /// The items of a list that must have some.
    pub fn items(&mut self, name: &str) -> Result<Vec<&'a str>> {
        Some(self.list(name)?)
            .filter(|items| !items.is_empty())
            .ok_or_else(|| self.node.error(format!("the test needs `{name}`")))
    }

    /// A list of values. Under the flag `quote` being false, they are as SQL writes them.
    pub fn values(&mut self, name: &str, quote: &str) -> Result<Vec<&'a str>> {
        let (values, is_text) = (self.items(name)?, self.flag(quote, true)?);
        Ok(values.into_iter().map(|value| if is_text { value } else { literal(value).unwrap_or(value) }).collect())
    }

    /// Its column as rules name it.
    pub fn column(&self) -> Result<&'a str> {
        let (name, _) = self.column.ok_or_else(|| self.node.error("the test needs a column, or `column_name`"))?;
        Ok(unquoted(name))
    }

    /// Whether what stands for its column is an expression.
    fn has_expression(&self) -> bool {
        self.column.is_some_and(|(name, quote)| !quote && is_expression(name))
    }

    /// Its column in SQL.
    pub fn sql(&self) -> Result<String> {
        self.column()
            .map(|name| if self.column.is_some_and(|column| column.1) { sql::name(name) } else { in_sql(name) })
    }

    /// Chooses its rows by the condition in an argument, if that is given.
    pub fn narrow(&mut self, name: &str) -> Result<()> {
        let condition = self.text(name)?;
        self.conditions.extend(condition.map(str::to_owned));
        Ok(())
    }

    /// The rows that it tests and that meet any further `conditions`, to follow `from`.
    pub fn rows(&self, conditions: &[String]) -> String {
        let all = sql::all(&[&self.conditions, conditions].concat());
        all.map_or(DATA.to_owned(), |all| format!("{DATA} where {all}{}", if all.contains("--") { "\n" } else { "" }))
    }

    /// The check that no value of `columns` stands in two of the rows that meet `conditions`.
    pub fn repeats(&self, columns: &[String], conditions: &[String]) -> Check {
        let (columns, rows) = (columns.join(", "), self.rows(conditions));
        query(format!("select {columns}, count(*) as _rows from {rows} group by {columns} having count(*) > 1"))
    }

    pub fn unique(&self) -> Result<Check> {
        if self.is_counted || self.has_expression() {
            return Ok(self.repeats(&[self.sql()?], &[format!("{} is not null", self.sql()?)]));
        }
        self.column().map(|column| check(|check| check.unique = Some(Names::from_iter([column]))))
    }

    pub fn not_null(&self) -> Result<Check> {
        match self.has_expression() {
            true => Ok(row(format!("{} is not null", self.sql()?))),
            false => Ok(on(self.column()?, |check| check.required = Some(true))),
        }
    }

    /// The check that the values are among some that are `accepted`, or are not among some that are not.
    pub fn accepted(&mut self, accepted: bool) -> Result<Check> {
        let (values, column) = (self.values("values", "quote")?, self.sql()?);
        if self.is_counted || self.has_expression() {
            let is_bad = format!("({}) is {}true", sql::one_of(&column, &values), if accepted { "not " } else { "" });
            return Ok(query(format!(
                "select distinct {column} from {}",
                self.rows(&[format!("{column} is not null"), is_bad])
            )));
        }
        let values = Some(scalars(&values));
        Ok(on(self.column()?, |check| if accepted { check.one_of = values } else { check.not_in = values }))
    }

    /// How many failures the threshold in the setting `name` lets pass.
    fn threshold(&mut self, name: &str) -> Result<u64> {
        let Some(written) = self.text(name)? else { return Ok(0) };
        let bare: String = written.split_whitespace().collect();
        let (operator, number) = bare.split_at(bare.find(|first: char| first.is_ascii_digit()).unwrap_or(0));
        let allowed = match (operator, number.parse::<u64>()) {
            ("!=" | "<>", Ok(0)) => Some(0),
            (">", Ok(number)) => Some(number),
            (">=", Ok(number)) => number.checked_sub(1),
            _ => None,
        };
        allowed.ok_or_else(|| Error::new(format!("tieout cannot follow `{name}: {written}`")).help("write it like >10"))
    }
}

/// The value of a SQL literal that is a number or is in quotes.
pub(super) fn literal(text: &str) -> Option<&str> {
    let inner = text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).filter(|inner| !inner.contains('\''));
    inner.or(sql::is_number(text).then_some(text))
}

/// A name without the quotes of any warehouse.
pub(super) fn unquoted(name: &str) -> &str {
    name.strip_prefix(['"', '`'])
        .and_then(|rest| rest.strip_suffix(['"', '`']))
        .filter(|inner| !inner.contains(['"', '`']))
        .unwrap_or(name)
}

fn is_expression(name: &str) -> bool {
    let is_call = name.ends_with(')') && name.split('(').next().is_some_and(|function| !function.contains(' '));
    is_call || ["||", "::", " + ", " * ", " - "].iter().any(|operator| name.contains(operator))
}

/// What dbt would paste into SQL as a column.
pub(super) fn in_sql(name: &str) -> String {
    if is_expression(name) { format!("({name})") } else { sql::name(unquoted(name)) }
}

pub(super) fn row(condition: String) -> Check {
    check(|check| check.row = Some(condition))
}

pub(super) fn query(query: String) -> Check {
    check(|check| check.sql = Some(query))
}

impl<'a> Translator<'a> {
    /// Adds the tests of `node`, which is this `column` or else the table.
    pub(super) fn tests(&mut self, node: &'a Node, column: Option<&'a Node>) -> Result<()> {
        for entry in node.list("tests")?.iter().chain(node.list("data_tests")?) {
            let prefix = |column: Option<&str>| column.map(|column| format!("{column}.")).unwrap_or_default();
            let (kind, mut test) = match Test::new(entry, column) {
                Ok(test) => test,
                Err(error) => {
                    self.book.add(
                        prefix(column.and_then(|column| column.word("name"))) + "test",
                        entry.line,
                        Err(error),
                    );
                    continue;
                }
            };
            let by_kind = prefix(test.column().ok()) + kind.rsplit('.').next().unwrap_or(kind);
            let name = test.take("name").and_then(Node::scalar).map_or(by_kind, str::to_owned);
            match self.test(kind, test) {
                Ok(checks) if checks.is_empty() => {
                    self.book.translation.notes.push(format!("the test {name} is disabled"))
                }
                Ok(checks) => {
                    let names = [name.clone(), format!("{name}.warn_if")];
                    names.into_iter().zip(checks).for_each(|(name, check)| self.book.add(name, entry.line, Ok(check)));
                }
                Err(error) => self.book.add(name, entry.line, Err(error)),
            }
        }
        Ok(())
    }

    /// The checks of one test: none if it is disabled, and two if it warns sooner than it fails.
    fn test(&mut self, kind: &str, mut test: Test<'a>) -> Result<Vec<Check>> {
        if !test.flag("enabled", true)? {
            return Ok(Vec::new());
        }
        let description = test.take("description").and_then(Node::scalar).map(str::to_owned);
        let (fails_past, warns_past) = (test.threshold("error_if")?, test.threshold("warn_if")?);
        let levels = match test.text("severity")?.map(str::to_lowercase).as_deref() {
            Some("warn") => vec![(Severity::Warn, warns_past)],
            None | Some("error") if warns_past < fails_past => {
                vec![(Severity::Fail, fails_past), (Severity::Warn, warns_past)]
            }
            None | Some("error") => vec![(Severity::Fail, fails_past)],
            Some(other) => return Err(Error::new(format!("there is no severity `{other}`")).help("use error or warn")),
        };
        if test.text("fail_calc")?.is_some_and(|calculation| !calculation.eq_ignore_ascii_case("count(*)")) {
            return Err(Error::new("tieout cannot follow `fail_calc`"));
        }
        test.is_counted = levels.iter().any(|level| level.1 > 0);
        test.narrow("where")?;

        let unknown = || {
            Error::new(format!("tieout cannot run the test `{kind}`")).help("docs/contracts.md lists those that it can")
        };
        let mut made = match kind.split_once('.').unwrap_or(("dbt", kind)) {
            ("dbt", "unique") => test.unique()?,
            ("dbt", "not_null") => test.not_null()?,
            ("dbt", "accepted_values") => test.accepted(true)?,
            ("dbt", "relationships") => self.relationship(&mut test, None)?,
            ("dbt_utils", name) => self.of_utils(name, &mut test)?.ok_or_else(unknown)?,
            ("dbt_expectations", name) => self.of_expectations(name, &mut test)?.ok_or_else(unknown)?,
            _ => return Err(unknown()),
        };
        if let Some((name, value)) = test.arguments.first() {
            return Err(value.error(format!("tieout cannot run `{kind}` with `{name}`")));
        }
        // A query has the conditions inside it, and no row bears on the columns that there are.
        let has_rows = made.sql.is_none()
            && [&made.present, &made.absent, &made.only, &made.in_order].iter().all(|names| names.is_none());
        (made.when, made.description) = (sql::all(&test.conditions).filter(|_| has_rows), description);
        let at_level = |(severity, allowed): (Severity, u64)| {
            let mut check = made.clone();
            (check.severity, check.allow) = (Some(severity), (allowed > 0).then_some(Allowance::Rows(allowed)));
            check
        };
        Ok(levels.into_iter().map(at_level).collect())
    }

    /// The check that a test's column is found in the rows of its parent for which `filter` is true.
    pub(super) fn relationship(&mut self, test: &mut Test, filter: Option<&str>) -> Result<Check> {
        let mut reference = Reference::new(self.reference(test.node("to")?)?, [unquoted(test.needed("field")?)]);
        reference.filter = filter.map(str::to_owned);
        Ok(on(test.column()?, |check| check.references = Some(reference)))
    }
}
