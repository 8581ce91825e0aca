//! A mapping from its tree, wherever that stands.

use std::sync::Arc;

use tieout::yaml::{Entry, Node, Shape, at_least};
use tieout::{Error, Result, RuleSource, names};
use tieout_connect::quote;

use super::{How, Join, Lookup, Mapping, Rule, grid, sheet};
use crate::bind::Binder;
use crate::steps::inline_rules;
use crate::tree::{At, Fields, File, is_mapping, items, literal};

/// The fields of a column that say how it is made. Any other is a rule of `check`.
const MAKING: [&str; 7] = ["rule", "lookup", "by", "on", "take", "where", "otherwise"];

/// The mapping that `node` is, or names. Where only its checks are run, `shallow` has any key that the step gives.
pub fn mapping(node: &Node, shallow: Option<&[String]>, binder: &Binder) -> Result<Mapping> {
    if is_mapping(node) {
        return Reader::read(node, shallow, binder);
    }
    let path = binder.path(node)?;
    let file = RuleSource::split(&path).0;
    if !file.is_file() {
        return Err(Error::new(format!("there is no mapping at {}", file.display())));
    }
    let is_yaml =
        file.extension().is_some_and(|own| ["yml", "yaml", "json"].iter().any(|kind| own.eq_ignore_ascii_case(kind)));
    let file = if is_yaml { File::read(&path)? } else { Arc::new(File { path: path.clone(), text: String::new() }) };
    let mut inner = binder.clone();
    (inner.file, inner.folder) = (file.clone(), file.folder().to_owned());
    let mut passed_over = Vec::new();
    let root = match is_yaml {
        true => Node::parse(&file.text),
        false => grid::read(&path, &binder.session).and_then(|(rows, others)| {
            passed_over = others;
            sheet::tree(&rows)
        }),
    };
    let mapping = root.and_then(|root| Reader::read(&root, shallow, &inner)).map_err(|error| file.locate(error))?;
    binder.sources.replace(inner.sources.take());
    Ok(Mapping { is_apart: true, passed_over, ..mapping })
}

struct Reader<'a> {
    binder: &'a Binder,
    mapping: Mapping,
}

impl<'a> Reader<'a> {
    fn read(node: &Node, shallow: Option<&[String]>, binder: &'a Binder) -> Result<Mapping> {
        // The columns may stand alone, and one of them may be called `columns`.
        let holds_columns = |own: &Entry| {
            own.name == "columns"
                && own
                    .value
                    .entries("")
                    .is_ok_and(|all| !all.iter().any(|inner| ["rule", "lookup"].contains(&&*inner.name)))
        };
        let is_whole = node.entries("target columns, each with its rule")?.iter().any(holds_columns);
        let whole = if is_whole { node.clone() } else { At(node.line).fields([("columns", node.clone())]) };
        let fields = Fields::of(&whole, &["columns", "key", "join", "where", "group-by", "having", "description"])?;

        let mut reader = Self { binder, mapping: Mapping { file: binder.file.clone(), ..Mapping::default() } };
        let shaping = ["join", "where", "group-by"].iter().find_map(|name| fields.entry(name));
        reader.mapping.line = shaping.map_or(node.line, |entry| entry.line);
        for join in fields.get("join").map_or(&[][..], items) {
            let join = reader.join(join).map_err(|error| at_least(join.line, error))?;
            reader.mapping.joins.push(join);
        }
        reader.mapping.filter = fields.read("where", |node| reader.sql(node))?;
        reader.mapping.having = fields.read("having", |node| reader.sql(node))?;
        reader.mapping.group_by = fields.read("group-by", |node| reader.terms(node))?.unwrap_or_default();
        reader.mapping.key = fields.read("key", |node| binder.names(node))?.unwrap_or_default();

        let mut checks = Vec::new();
        for column in fields.under("columns", "target columns, each with its rule")? {
            checks.extend(reader.column(column).map_err(|error| at_least(column.line, error))?);
        }
        if let Some(first) = checks.first() {
            let (at, mut others) = (At(first.line), Vec::new());
            // No diff will find a column missing, or a key repeated.
            if let Some(given) = shallow {
                let list = |names: &[String]| at.list(names.iter().map(|name| at.text(literal(name))));
                let key = if given.is_empty() { &reader.mapping.key } else { given };
                let columns = Vec::from_iter(reader.mapping.columns.iter().map(|column| column.0.clone()));
                others.push(at.fields([("name", at.text("every column is there")), ("present", list(&columns))]));
                others.extend(
                    (!key.is_empty())
                        .then(|| at.fields([("name", at.text("the key is unique")), ("unique", list(key))])),
                );
                let filled =
                    |name: &String| at.fields([("column", at.text(literal(name))), ("required", at.text("true"))]);
                let has_own = |name: &&String| {
                    checks.iter().any(|own| {
                        own.name == **name
                            && Fields::any(&own.value, &[]).is_ok_and(|own| own.get("required").is_some())
                    })
                };
                others.extend(key.iter().filter(|name| !has_own(name)).map(filled));
            }
            let all = at.fields([("checks", at.list(others)), ("columns", at.entries(checks.clone()))]);
            let (rules, text) = inline_rules(&all, binder)?;
            let referred = binder.dataset_names().filter(|name| text.contains(&format!("\"data\": \"{name}\"")));
            reader.note(referred.map(|name| (name.to_owned(), false)).collect())?;
            reader.mapping.checks = Some(rules);
        }
        Ok(reader.mapping)
    }

    fn note(&mut self, named: Vec<(String, bool)>) -> Result<()> {
        let mut tables = self.binder.tables(named)?;
        tables.retain(|table| self.mapping.tables.iter().all(|known| known.0 != table.0));
        self.mapping.tables.extend(tables);
        Ok(())
    }

    /// A condition.
    fn sql(&mut self, node: &Node) -> Result<String> {
        let sql = self.binder.variables.sql(node.text("SQL")?.trim(), false)?;
        let named = tieout_sql::tables_in(&sql).map_err(|error| match sql.contains(['‘', '’', '“', '”']) {
            true => error.help("write quotes as ' and \", not as curly ones"),
            false => error,
        })?;
        self.note(named).map(|()| sql)
    }

    /// An expression, or the name of a column without quotes. Only the data can tell whether words are such a name.
    fn term(&mut self, node: &Node) -> Result<String> {
        let text = self.binder.text(node, "an expression")?;
        let could_be_name = text.chars().all(|letter| letter.is_alphanumeric() || " _-#".contains(letter));
        self.sql(node).or_else(|error| if could_be_name { Ok(text.trim().to_owned()) } else { Err(error) })
    }

    fn terms(&mut self, node: &Node) -> Result<Vec<String>> {
        match (&node.shape, self.binder.names(node)) {
            (Shape::Scalar(text), Ok(names)) if !text.contains(['(', '\'']) => Ok(names),
            _ => items(node).iter().map(|item| self.term(item)).collect(),
        }
    }

    /// The name of a dataset that the mapping reads. A location gets the name of its file or table.
    fn table(&mut self, node: &Node, alias: Option<String>) -> Result<String> {
        let location = self.binder.dataset(node, "the table")?;
        let written = node.text("").unwrap_or("table");
        let stem = written.trim_end_matches('/').rsplit(['/', '#']).next().unwrap_or_default();
        let stem =
            if written.contains('#') { stem.rsplit('.').next() } else { stem.split('.').next() }.unwrap_or_default();
        let is_free = |name: &String| {
            self.mapping.tables.iter().all(|own| names::loose(&own.0) != names::loose(name) || own.1 == location)
        };
        let numbered = (2..).map(|number| format!("{stem}_{number}"));
        let name = alias.into_iter().chain([stem.to_owned()]).chain(numbered).find(is_free).unwrap_or_default();
        if self.mapping.tables.iter().all(|own| own.0 != name) {
            self.mapping.tables.push((name.clone(), location));
        }
        Ok(name)
    }

    fn join(&mut self, node: &Node) -> Result<Join> {
        let fields = Fields::of(node, &["data", "on", "by", "kind", "as"])?;
        let alias = fields.read("as", |node| self.binder.text(node, "a name"))?;
        let table = self.table(fields.need("data")?, alias)?;
        let kind = |node: &Node| {
            names::choose(
                "kind of join",
                &self.binder.text(node, "inner or left")?,
                &[("inner", false), ("left", true)],
            )
        };
        let is_left = fields.read("kind", kind)?.unwrap_or(false);
        let condition =
            match (fields.read("on", |node| self.sql(node))?, fields.read("by", |node| self.binder.names(node))?) {
                (Some(condition), None) => format!("ON ({condition}\n)"),
                (None, Some(columns)) => {
                    format!("USING ({})", Vec::from_iter(columns.iter().map(|name| quote(name, '"'))).join(", "))
                }
                _ => return Err(Error::new("a join takes one of `on`, a condition, and `by`, columns of both sides")),
            };
        Ok(Join { table, is_left, condition })
    }

    /// Takes in a column's rule, and gives what is to be checked of its values.
    fn column(&mut self, Entry { name, line, value }: &Entry) -> Result<Option<Entry>> {
        if names::find(name, self.mapping.columns.iter().map(|column| &*column.0)).is_some() {
            return Err(Error::new(format!("the mapping gives `{name}` twice"))
                .help("in a workbook, give each target a sheet of its own"));
        }
        self.mapping.columns.push((name.clone(), *line));
        let is_bare = matches!(value.shape, Shape::Scalar(_));
        let whole = if is_bare { At(*line).fields([("rule", value.clone())]) } else { value.clone() };
        let fields = Fields::any(&whole, &MAKING)?;
        let stray = MAKING[2..].iter().find(|name| fields.get(name).is_some());
        let how = match (fields.get("rule"), fields.get("lookup"), stray) {
            (Some(rule), None, None) => Some(How::Expression(self.term(rule)?)),
            (None, Some(table), _) => Some(How::Lookup(self.lookup(table, name, fields)?)),
            (None, None, None) => None,
            (Some(_), Some(_), _) => return Err(Error::new("a column has a `rule` or a `lookup`, not both")),
            (_, None, Some(stray)) => {
                return Err(Error::new(format!("`{stray}` belongs to a `lookup`, and there is none")));
            }
        };
        self.mapping.rules.extend(how.map(|how| Rule { column: name.clone(), line: *line, how }));
        let checks = fields.without(&[&MAKING[..], &["description"]].concat());
        Ok((!checks.is_empty()).then(|| At(*line).entry(name, At(*line).entries(checks))))
    }

    fn lookup(&mut self, table: &Node, column: &str, fields: Fields) -> Result<Lookup> {
        let by = fields.needed("by", |node| self.terms(node))?;
        let on = fields.read("on", |node| self.terms(node))?.unwrap_or_else(|| by.clone());
        if on.len() != by.len() || by.is_empty() {
            return Err(Error::new("`by` and `on` must name equally many columns"));
        }
        Ok(Lookup {
            table: self.table(table, None)?,
            by,
            on,
            take: fields.read("take", |node| self.term(node))?.unwrap_or_else(|| column.to_owned()),
            filter: fields.read("where", |node| self.sql(node))?,
            otherwise: fields.read("otherwise", |node| self.term(node))?,
        })
    }
}
