//! A mapping as one query.

use std::sync::Arc;

use tieout::arrow::array::Array;
use tieout::column::Mark;
use tieout::dataset::{Dataset, ScanRequest, Selector, View, head, spool};
use tieout::{Error, ReadOptions, Result, Session, names};
use tieout_connect::quote;
use tieout_diff::display_names;
use tieout_files::write::as_text;

use super::{How, Lookup, Mapping, Rule};

/// The datasets of a mapping, each of which can be read again.
pub struct Tables {
    name: String,
    pub source: Arc<dyn Dataset>,
    others: Vec<(String, Arc<dyn Dataset>)>,
}

impl Tables {
    pub fn open(mapping: &Mapping, name: &str, source: Arc<dyn Dataset>, session: &Session) -> Result<Self> {
        let others = mapping.tables.iter().filter(|table| names::loose(&table.0) != names::loose(name));
        let mut tables = Self { name: name.to_owned(), source, others: Vec::new() };
        for (name, location) in others {
            if tables.others.iter().all(|known| known.0 != *name) {
                tables.others.push((name.clone(), spool(session.open(&location.as_str().into())?, &session.context)?));
            }
        }
        Ok(tables)
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<dyn Dataset>> {
        self.others.iter().map(|table| &table.1).chain([&self.source])
    }

    fn get(&self, name: &str) -> &Arc<dyn Dataset> {
        self.others.iter().find(|table| table.0 == name).map_or(&self.source, |table| &table.1)
    }

    /// Where the column called `name` stands in `table`, and its own spelling.
    fn column(&self, table: &str, name: &str) -> Option<(usize, String)> {
        let columns = display_names(self.get(table).schema());
        names::find(name, columns.iter().map(String::as_str)).map(|index| (index, columns[index].clone()))
    }

    /// `term` as SQL: the column of that name in the first of `tables` to have one, or else itself.
    fn sql<'t>(&self, term: &str, mut tables: impl Iterator<Item = &'t str>) -> String {
        let column = tables.find_map(|table| Some((table, self.column(table, term)?.1)));
        column.map_or_else(
            || format!("({term}\n)"),
            |(table, name)| format!("{}.{}", quote(table, '"'), quote(&name, '"')),
        )
    }
}

/// A mapping that has been held against the columns of its datasets.
pub struct Compiled<'a> {
    pub mapping: &'a Mapping,
    pub tables: &'a Tables,
    /// The mapping's own rules, and then one for each column of `by_name`.
    pub rules: Vec<Rule>,
    pub by_name: Vec<String>,
    pub uncovered: Vec<String>,
}

impl<'a> Compiled<'a> {
    pub fn new(mapping: &'a Mapping, tables: &'a Tables, target: &[String]) -> Self {
        let mut compiled = Self { mapping, tables, rules: mapping.rules.clone(), by_name: vec![], uncovered: vec![] };
        let among = |name: &str, list: &[String]| names::find(name, list.iter().map(String::as_str)).is_some();
        let lacking = mapping.columns.iter().map(|column| &column.0).filter(|name| !among(name, target));
        for name in target.iter().chain(lacking) {
            if names::find(name, mapping.rules.iter().map(|rule| &*rule.column)).is_some() {
                continue;
            }
            let is_there = compiled.joined().any(|table| tables.column(table, name).is_some());
            if (is_there && (mapping.group_by.is_empty() || among(name, &mapping.group_by))) || !among(name, target) {
                let line = mapping.columns.iter().find(|own| own.0 == *name).map_or(mapping.line, |own| own.1);
                compiled.rules.push(Rule { column: name.clone(), line, how: How::Expression(name.clone()) });
                compiled.by_name.push(name.clone());
            } else {
                compiled.uncovered.push(name.clone());
            }
        }
        compiled
    }

    /// The source, and then the tables that are joined to it.
    fn joined(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        [&*self.tables.name].into_iter().chain(self.mapping.joins.iter().map(|join| &*join.table))
    }

    fn term(&self, term: &str) -> String {
        self.tables.sql(term, self.joined())
    }

    /// The source's column that `rule` only copies, if SQL would give that a type of its own choosing.
    fn copied_text(&self, rule: &Rule) -> Option<usize> {
        let How::Expression(term) = &rule.how else { return None };
        let (index, _) = self.tables.column(&self.tables.name, &names::unquote(term).ok()?)?;
        let field = self.tables.source.schema().field(index);
        (self.mapping.group_by.is_empty() && (Mark::Undeclared.is_on(field) || Mark::Mixed.is_on(field)))
            .then_some(index)
    }

    /// The rows of a lookup's table that differ: each key as `_0`, `_1` and so on, and its value as `_take`.
    fn choices(&self, Lookup { table, on, take, filter, .. }: &Lookup) -> String {
        let term = |term: &str| self.tables.sql(term, [table.as_str()].into_iter());
        let keys: String = on.iter().enumerate().map(|(index, key)| format!("{} AS _{index}, ", term(key))).collect();
        let filter = filter.as_ref().map_or(String::new(), |filter| format!(" WHERE ({filter}\n)"));
        format!("(SELECT DISTINCT {keys}{} AS _take FROM {}{filter})", term(take), quote(table, '"'))
    }

    fn value(&self, index: usize) -> String {
        match &self.rules[index].how {
            _ if self.copied_text(&self.rules[index]).is_some() => format!("_copied_{index}"),
            How::Expression(term) => self.term(term),
            How::Lookup(Lookup { otherwise: None, .. }) => format!("_lookup_{index}._take"),
            How::Lookup(Lookup { otherwise: Some(other), .. }) => {
                format!("CASE WHEN _lookup_{index}._0 IS NULL THEN {} ELSE _lookup_{index}._take END", self.term(other))
            }
        }
    }

    /// The query that gives the columns of the `chosen` rules.
    fn query(&self, chosen: &[usize]) -> String {
        let Mapping { joins, filter, group_by, having, .. } = self.mapping;
        let rule_of = |name: &String| names::find(name, self.rules.iter().map(|rule| &*rule.column));
        let selected: Vec<_> =
            chosen.iter().map(|&index| format!("{} AS _column_{index}", self.value(index))).collect();
        let selected = if selected.is_empty() { "1".to_owned() } else { selected.join(", ") };
        let mut query = format!("SELECT {selected} FROM {}", quote(&self.tables.name, '"'));
        for join in joins {
            query += &format!(
                " {} JOIN {} {}",
                if join.is_left { "LEFT" } else { "INNER" },
                quote(&join.table, '"'),
                join.condition
            );
        }
        let is_used =
            |index: &usize| chosen.contains(index) || group_by.iter().any(|name| rule_of(name) == Some(*index));
        for index in (0..self.rules.len()).filter(is_used) {
            let How::Lookup(lookup) = &self.rules[index].how else { continue };
            let keys =
                lookup.by.iter().enumerate().map(|(key, by)| format!("{} = _lookup_{index}._{key}", self.term(by)));
            query += &format!(
                " LEFT JOIN {} AS _lookup_{index} ON {}",
                self.choices(lookup),
                Vec::from_iter(keys).join(" AND ")
            );
        }
        let groups =
            group_by.iter().map(|name| rule_of(name).map_or_else(|| self.term(name), |index| self.value(index)));
        let groups = (!group_by.is_empty()).then(|| Vec::from_iter(groups).join(", "));
        let clauses = [("WHERE", filter.as_ref()), ("GROUP BY", groups.as_ref()), ("HAVING", having.as_ref())];
        query.extend(clauses.into_iter().filter_map(|(word, clause)| Some(format!(" {word} {}\n", clause?))));
        query
    }

    fn run(&self, name: &str, query: &str, session: &Session) -> Result<Arc<dyn Dataset>> {
        let Tables { name: source_name, source, others } = self.tables;
        let copied: Vec<_> =
            self.rules.iter().enumerate().filter_map(|(rule, own)| Some((rule, self.copied_text(own)?))).collect();
        let (mut source, mut options) = (source.clone(), ReadOptions::default());
        if !copied.is_empty() {
            // Such a column goes through the query a second time as plain text, and so keeps its spelling.
            let own = source.schema().fields().len();
            options = source.options().clone();
            let selectors = (0..own).chain(copied.iter().map(|copy| copy.1)).map(Selector::from).collect();
            source = Arc::new(View::new(source, selectors).marked(|index, field| {
                if let Some((rule, _)) = index.checked_sub(own).map(|index| copied[index]) {
                    field.set_name(format!("_copied_{rule}"));
                    field.metadata_mut().clear();
                }
            }));
        }
        let tables = others.iter().cloned().chain([(source_name.clone(), source)]).collect();
        session.open_query(name, query, tables, &options)
    }

    /// The rows that the target should have.
    pub fn open(&self, name: &str, session: &Session) -> Result<Arc<dyn Dataset>> {
        if self.rules.is_empty() {
            return Err(self.at(self.mapping.line, Error::new("the mapping covers no column of the target")));
        }
        for rule in &self.rules {
            self.check(rule, session).map_err(|error| self.at(rule.line, error))?;
        }
        let result = self.run(name, &self.query(&Vec::from_iter(0..self.rules.len())), session)?;
        Ok(Arc::new(View::whole(result).marked(|index, field| {
            if let Some(column) = self.copied_text(&self.rules[index]) {
                *field = self.tables.source.schema().field(column).clone().with_nullable(true);
            }
            field.set_name(self.rules[index].column.clone());
        })))
    }

    /// An error if a rule is prose, or if its lookup has two values for one key and so would double rows.
    fn check(&self, rule: &Rule, session: &Session) -> Result<()> {
        let lookup = match &rule.how {
            How::Lookup(lookup) => lookup,
            How::Expression(term) => {
                let error = Error::new(format!("the rule for `{}` is neither a column nor SQL", rule.column));
                let help = "write it as an expression, such as `quantity * price`";
                return tieout_sql::tables_in(&self.term(term)).map(drop).map_err(|_| error.help(help));
            }
        };
        let keys = Vec::from_iter((0..lookup.on.len()).map(|key| format!("_{key}")));
        let known = Vec::from_iter(keys.iter().map(|key| format!("{key} IS NOT NULL"))).join(" AND ");
        let (keys, choices) = (keys.join(", "), self.choices(lookup));
        let query = format!(
            "SELECT {keys} FROM {choices} WHERE {known} GROUP BY {keys} HAVING count(*) > 1 ORDER BY {keys} LIMIT 1"
        );
        let repeated = self.run("the repeated keys", &query, session)?;
        let Some(batch) = head(&*repeated, ScanRequest::all(&*repeated, &session.context), 1)?.pop() else {
            return Ok(());
        };
        let texts = batch.columns.iter().zip(repeated.schema().fields()).map(|(array, field)| as_text(array, field));
        let key = texts
            .filter(|texts| texts.is_valid(0))
            .map(|texts| texts.value(0).to_owned())
            .collect::<Vec<_>>()
            .join(", ");
        Err(Error::new(format!(
            "{} has more than one {} for the {} {key}",
            lookup.table,
            lookup.take,
            lookup.on.join(", ")
        ))
        .help("mend the table, or choose among its rows with `where`"))
    }

    /// `error` at a line of the mapping, unless it is at one of the data.
    fn at(&self, line: u64, error: Error) -> Error {
        let detail = error.detail();
        if detail.file.is_some() && detail.line.is_some() {
            return error;
        }
        self.mapping.file.locate(detail.help.iter().fold(Error::new(&detail.message), Error::help).at_line(line))
    }

    /// `error` of the whole query, as that of the first rule to give one by itself.
    pub fn blame(&self, error: Error, session: &Session) -> Error {
        let alone = |chosen: &[usize]| self.run("", &self.query(chosen), session).err();
        let rules = self.rules.iter().enumerate().map(|(index, rule)| (vec![index], rule.line));
        let mut parts = [(Vec::new(), self.mapping.line)].into_iter().chain(rules);
        match error.detail().line {
            Some(_) => error,
            None => parts.find_map(|(chosen, line)| Some(self.at(line, alone(&chosen)?))).unwrap_or(error),
        }
    }
}
