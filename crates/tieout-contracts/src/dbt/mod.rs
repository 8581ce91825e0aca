//! The tests, constraints and source freshness of a dbt properties file.

mod contract;
mod expectations;
mod test;
mod utils;

use tieout_model::rules::Severity;
use tieout_model::{Result, names};

use crate::book::{Book, DATA, choose, on};
use crate::neighbours::Wanted;
use crate::yaml::Node;
use crate::{Subject, Translation};

/// The fields that hold rules. One that is nearly such a field is taken for a misspelling, since dbt has too many
/// others, and too many new ones, to list.
const RULE_FIELDS: [&str; 5] = ["tests", "data_tests", "columns", "constraints", "freshness"];

/// A model, a seed, a snapshot or a table of a source.
struct Table<'a> {
    node: &'a Node,
    name: &'a str,
    source: Option<&'a Node>,
    is_seed: bool,
}

/// A setting that may stand under `config` or, as it used to, beside it. It may be null.
fn setting<'a>(node: &'a Node, name: &str) -> Option<&'a Node> {
    node.get("config").and_then(|config| config.field(name)).or(node.field(name))
}

impl Table<'_> {
    fn source_name(&self) -> Option<&str> {
        self.source?.word("name")
    }

    fn wanted(&self) -> Wanted {
        let is_plain = |name: &&str| !name.contains("{{");
        let stored = self.node.word("identifier").or(setting(self.node, "alias").and_then(Node::scalar));
        let stored = stored.filter(is_plain).unwrap_or(self.name).to_owned();
        let schema = self.source.and_then(|source| source.word("schema").filter(is_plain).or(source.word("name")));
        let qualified = self.source_name().map(|source| format!("{source}.{}", self.name));
        let names = qualified.into_iter().chain([self.name.to_owned(), stored.clone()]).collect();
        Wanted { names, stored, schema: schema.map(str::to_owned), is_seed: self.is_seed }
    }
}

/// The translation of one table.
struct Translator<'a> {
    book: Book<'a>,
    tables: &'a [Table<'a>],
    table: &'a Table<'a>,
}

pub(crate) fn translate(top: &Node, subject: &Subject) -> Result<Translation> {
    let mut tables = Vec::new();
    for section in ["models", "seeds", "snapshots"] {
        for node in top.list(section)? {
            tables.push(Table { node, name: node.needed("name")?, source: None, is_seed: section == "seeds" });
        }
    }
    for source in top.list("sources")? {
        for node in source.list("tables")? {
            tables.push(Table { node, name: node.needed("name")?, source: Some(source), is_seed: false });
        }
    }
    let names: Vec<_> = tables.iter().map(|table| table.wanted().names).collect();
    let at = choose(&names, subject)?;
    let mut translator =
        Translator { book: Book::new(subject, names[at].clone()), tables: &tables, table: &tables[at] };
    translator.all()?;

    let mut translation = translator.book.finish()?;
    let of_model = top.list("unit_tests")?.iter().filter(|test| test.word("model") == Some(tables[at].name));
    let unit_tests: Vec<_> = of_model.filter_map(|test| test.word("name")).collect();
    let note =
        format!("unit tests are of a model's SQL rather than of its rows, and were not run: {}", unit_tests.join(", "));
    translation.notes.extend((!unit_tests.is_empty()).then_some(note));
    Ok(translation)
}

impl Translator<'_> {
    fn all(&mut self) -> Result<()> {
        let node = self.table.node;
        self.contract()?;
        for column in node.list("columns")? {
            self.refuse_misspelled(column, &format!("{}.", column.needed("name")?))?;
            self.constraints(column, Some(column.needed("name")?))?;
            self.tests(column, Some(column))?;
        }
        self.refuse_misspelled(node, "")?;
        self.constraints(node, None)?;
        self.tests(node, None)?;
        self.freshness()?;
        for version in
            node.list("versions")?.iter().filter(|version| RULE_FIELDS.iter().any(|field| version.has(field)))
        {
            let error = version.error("tieout does not run the columns and tests of one version of a model");
            self.book.add(format!("v{}", version.word("v").unwrap_or_default()), version.line, Err(error));
        }
        Ok(())
    }

    fn refuse_misspelled(&mut self, node: &Node, prefix: &str) -> Result<()> {
        const OTHERS: [&str; 4] = ["data_type", "contract", "column_types", "column_name"];
        for (field, value) in node.entries()?.iter().filter(|entry| !RULE_FIELDS.contains(&&*entry.0)) {
            let closest = names::closest(field, RULE_FIELDS.into_iter().chain(OTHERS));
            if let Some(closest) = closest.filter(|closest| RULE_FIELDS.contains(closest) && value.scalar().is_none()) {
                let error =
                    value.error(format!("dbt has no field `{field}`")).help(format!("the closest name is `{closest}`"));
                self.book.add(format!("{prefix}{field}"), value.line, Err(error));
            }
        }
        for (field, value) in node.get("config").map_or(Ok(&[][..]), Node::entries)? {
            if matches!(&**field, "tests" | "data_tests" | "constraints") {
                let error = value.error(format!("`{field}` does not belong under `config`")).help("indent it less");
                self.book.add(format!("{prefix}{field}"), value.line, Err(error));
            }
        }
        Ok(())
    }

    /// The name by which rules reach the table of `ref('name')` or `source('source', 'name')`.
    fn reference(&mut self, node: &Node) -> Result<String> {
        let text = node.text()?;
        let call = text.trim().trim_start_matches("{{").trim_end_matches("}}").trim().strip_suffix(')');
        let (function, arguments) = call.and_then(|call| call.split_once('(')).unwrap_or_default();
        let unquoted = |argument: &str| {
            let name = argument.trim().strip_prefix(['\'', '"'])?.strip_suffix(['\'', '"'])?;
            (!name.contains(['\'', '"'])).then(|| name.to_owned())
        };
        match (function.trim(), arguments.split(',').map(unquoted).collect::<Option<Vec<_>>>().as_deref()) {
            ("ref", Some([name] | [_, name])) => self.named(None, name),
            ("source", Some([source, name])) => self.named(Some(source), name),
            _ => Err(node.error(format!("`{text}` is not a plain ref() or source()"))),
        }
    }

    fn named(&mut self, source: Option<&str>, name: &str) -> Result<String> {
        match self.tables.iter().find(|table| table.name == name && table.source_name() == source) {
            Some(table) if std::ptr::eq(table, self.table) => Ok(DATA.to_owned()),
            Some(table) => self.book.table(&table.wanted()),
            None => {
                let names =
                    source.map(|source| format!("{source}.{name}")).into_iter().chain([name.to_owned()]).collect();
                self.book.table(&Wanted {
                    names,
                    stored: name.to_owned(),
                    schema: source.map(str::to_owned),
                    is_seed: false,
                })
            }
        }
    }

    /// A table's freshness is its source's, but for what it says itself.
    fn freshness(&mut self) -> Result<()> {
        let Some(source) = self.table.source else { return Ok(()) };
        let levels = [self.table.node, source].map(|node| setting(node, "freshness"));
        let levels: Vec<&Node> = levels.into_iter().flatten().take_while(|level| !level.is_null()).collect();
        let inherited = |name: &str| levels.iter().find_map(|level| level.field(name)).filter(|value| !value.is_null());
        let field = [self.table.node, source].into_iter().find_map(|node| setting(node, "loaded_at_field"));
        for (limit, severity) in [("error_after", Severity::Fail), ("warn_after", Severity::Warn)] {
            let Some(age) = inherited(limit).filter(|age| age.get("count").is_some()) else { continue };
            let made = || {
                let lacking = || age.error("freshness needs a `loaded_at_field`, since tieout reads only the rows");
                let column = field.and_then(Node::scalar).ok_or_else(lacking)?;
                let age = format!("{} {}s", age.needed("count")?, age.needed("period")?);
                let when = inherited("filter").map(test::plain).transpose()?.map(str::to_owned);
                Ok(on(column, |check| {
                    (check.freshness, check.when, check.severity) = (Some(age.into()), when, Some(severity))
                }))
            };
            self.book.add(format!("freshness.{limit}"), age.line, made());
        }
        Ok(())
    }
}
