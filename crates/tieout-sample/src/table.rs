//! The tables of a sample, with their rules and the columns that the options name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tieout_check::{Column, RuleFile, Source};
use tieout_dataset::Dataset;
use tieout_diff::masked_by;
use tieout_model::rules::{Declared, Rules};
use tieout_model::{CheckRequest, Data, Error, MASKED, Result, RuleSource, SampleRequest, names};
use tieout_profile::Scope;

/// The folder of a sample that holds its rule files. Readers of a folder pass over a name that starts so.
const MODELS: &str = "_model";

/// One table to sample.
#[derive(Clone)]
#[non_exhaustive]
pub struct Table {
    /// The name by which queries, rules and reports know it.
    pub name: String,
    /// Where it is.
    pub data: Data,
    /// Its rows, which must be repeatable.
    pub dataset: Arc<dyn Dataset>,
    /// The name of its file or folder, if it is one.
    pub file: Option<String>,
    /// Its rules.
    pub rules: Option<RuleFile>,
    /// The references that its database declares.
    pub declared: Vec<ForeignKey>,
}

impl Table {
    /// A table with no file, rules or references.
    pub fn new(name: impl Into<String>, data: Data, dataset: Arc<dyn Dataset>) -> Self {
        Self { name: name.into(), data, dataset, file: None, rules: None, declared: Vec::new() }
    }
}

/// A reference that a database declares.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ForeignKey {
    /// The columns that refer.
    pub columns: Vec<String>,
    /// The [`Table::name`] of the table that they refer to.
    pub to_table: String,
    /// Its columns; none for its primary key.
    pub to_columns: Vec<String>,
}

/// A name of a file without its endings, or that of the table after a `#`.
pub fn table_name(location: &str) -> String {
    if let Some((_, table)) = location.split_once('#').filter(|_| !Path::new(location).exists()) {
        return table.replace('"', "");
    }
    let name = location.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or_default();
    let name = name.rsplit_once('.').filter(|parts| tieout_files::is_packed(parts.1)).map_or(name, |parts| parts.0);
    name.rsplit_once('.').filter(|parts| !parts.0.is_empty()).map_or(name, |parts| parts.0).to_owned()
}

/// A table's name as that of a file.
pub fn safe(name: &str) -> String {
    let name = name.replace(|letter: char| letter.is_control() || r#"/\:*?"<>|#"#.contains(letter), "_");
    if tieout_files::location::is_hidden(&name) || name.is_empty() { format!("table{name}") } else { name }
}

/// A table, with what the request says of it.
pub struct Prepared {
    pub table: Table,
    pub source: Source,
    /// The rules that the user gave, or else those of the earlier sample.
    pub rules: Option<RuleFile>,
    pub earlier: Option<RuleFile>,
    /// What its rules are checked with.
    pub check: CheckRequest,
    /// The columns of which no real value may be shown, and those among them that are masked.
    pub hidden: Vec<usize>,
    pub masked: Vec<usize>,
    pub pseudonymized: Vec<Column>,
    /// Only these have blocks, if any table's columns were chosen; and these have none.
    pub chosen: Option<Vec<Column>>,
    pub ignored: Vec<Column>,
}

/// Whether the field with this `name` is `outer`, or is inside it.
pub fn is_within(name: &str, outer: &str) -> bool {
    name.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// Where the rule file of a table stands in a sample.
pub fn model_path(table: &str) -> PathBuf {
    Path::new(MODELS).join(format!("{}.yml", safe(table)))
}

impl Prepared {
    pub fn all(tables: Vec<Table>, request: &SampleRequest, mask: &[String]) -> Result<Vec<Self>> {
        let sources = tables.iter().map(|table| Source::new(table.dataset.clone())).collect::<Result<Vec<_>>>()?;
        let find = |names: &[String]| columns_named(names, &tables, &sources);
        let [chosen, ignored, replaced, masked] =
            [&request.columns[..], &request.ignore, &request.pseudonymize, mask].map(find);
        let (chosen, ignored, replaced, masked) = (chosen?, ignored?, replaced?, masked?);
        let named: Vec<(String, Data)> = tables.iter().map(|table| (table.name.clone(), table.data.clone())).collect();

        let mut all = Vec::new();
        for (at, (table, source)) in tables.into_iter().zip(sources).enumerate() {
            let path = request.out.join(model_path(&table.name));
            let discreet = |error: Error| if mask.is_empty() { error } else { error.quoting("") };
            let earlier = (request.update && path.is_file()).then(|| RuleFile::load(&RuleSource::File(path)));
            let earlier = earlier.transpose().map_err(discreet)?;
            let mut check = CheckRequest::new(table.data.clone(), Rules::default());
            check.data.filter = None;
            let file = table.rules.as_ref().or(earlier.as_ref());
            let listed = file.iter().flat_map(|file| file.rules.datasets.iter().map(|dataset| dataset.0.as_str()));
            let is_free = |own: &&(String, Data)| names::find(&own.0, listed.clone().chain(["data"])).is_none();
            check.tables = named.iter().filter(is_free).cloned().collect();
            let rules = file.map(|file| file.fitted(&check, &*table.dataset)).transpose()?;
            let masked: Vec<usize> =
                masked[at].iter().flat_map(|column| masked_by(&column.name, table.dataset.schema())).collect();
            let mut prepared = Self {
                hidden: masked.clone(),
                masked,
                pseudonymized: Vec::new(),
                chosen: (!request.columns.is_empty()).then(|| chosen[at].clone()),
                ignored: ignored[at].clone(),
                table,
                source,
                rules,
                earlier,
                check,
            };
            replaced[at].iter().for_each(|column| _ = prepared.pseudonymize(column));
            all.push(prepared);
        }
        Ok(all)
    }

    /// Has the values of a column replaced, and says whether they were not already.
    pub fn pseudonymize(&mut self, column: &Column) -> bool {
        let is_new = !self.is_pseudonymized(column);
        if is_new {
            self.pseudonymized.push(column.clone());
            self.hidden.push(column.index);
        }
        is_new
    }

    pub fn is_pseudonymized(&self, column: &Column) -> bool {
        self.pseudonymized.iter().any(|own| is_within(&column.name, &own.name))
    }

    /// The rules, if they are the user's.
    pub fn given_rules(&self) -> Option<&Rules> {
        self.table.rules.as_ref().and(self.rules.as_ref()).map(|file| &file.rules)
    }

    /// Whether the field with this name is to have no blocks.
    pub fn is_ignored(&self, name: &str) -> bool {
        let is_among = |columns: &Vec<Column>| columns.iter().any(|column| is_within(name, &column.name));
        is_among(&self.ignored) || self.chosen.as_ref().is_some_and(|chosen| !is_among(chosen))
    }

    /// The names of the whole columns that hold a field that may have blocks.
    pub fn modelled(&self) -> Vec<String> {
        let is_modelled = |&(index, name): &(usize, &String)| {
            !self.ignored.iter().any(|column| column.name == *name)
                && self.chosen.as_ref().is_none_or(|chosen| chosen.iter().any(|column| column.index == index))
        };
        self.source.names.iter().enumerate().filter(is_modelled).map(|(_, name)| name.clone()).collect()
    }

    /// What its profile must show.
    pub fn scope(&self) -> Scope {
        let (modelled, mut scope) = (self.modelled(), Scope::default());
        scope.ignore = self.source.names.iter().filter(|name| !modelled.contains(name)).cloned().collect();
        (scope.mask, scope.values) = (self.names_of(&self.hidden), true);
        scope
    }

    pub fn names_of(&self, columns: &[usize]) -> Vec<String> {
        columns.iter().map(|&column| self.source.names[column].clone()).collect()
    }

    /// `error` at a line of its rules.
    pub fn locate(&self, line: Option<u64>, error: Error) -> Error {
        let error = self.rules.iter().fold(error, |error, file| file.locate(line, error));
        if self.hidden.is_empty() { error } else { error.quoting("") }
    }

    /// Whether `text` could name a hidden column, and so hold one of its values.
    pub fn mentions_hidden(&self, text: &str) -> bool {
        let (text, is_letter) = (names::loose(text), |letter: char| letter.is_alphanumeric() || letter == '_');
        self.hidden.iter().map(|&column| names::loose(&self.source.names[column])).any(|name| {
            let stands_alone =
                |at: usize| !text[..at].ends_with(is_letter) && !text[at + name.len()..].starts_with(is_letter);
            text.match_indices(&name).any(|found| stands_alone(found.0))
        })
    }

    /// `words`, unless they are about some `sql` that could hold a hidden value.
    pub fn shown(&self, words: &str, sql: &str) -> String {
        if self.mentions_hidden(sql) { MASKED } else { words }.to_owned()
    }

    /// The name of a check. One that is about a column is named for its rule, and holds no value.
    pub fn shown_check(&self, check: &Declared) -> String {
        let is_plain = check.name.strip_prefix(&check.columns.join(",")).is_some_and(|rule| rule.starts_with('.'));
        self.shown(&check.name, if is_plain { "" } else { &check.name })
    }
}

/// For each table, its columns that have these `names`. A name may start with that of its table.
fn columns_named(names: &[String], tables: &[Table], sources: &[Source]) -> Result<Vec<Vec<Column>>> {
    let mut found = vec![Vec::new(); tables.len()];
    for name in names {
        let within = |table: &Table| {
            let (start, rest) = name.split_at_checked(table.name.len())?;
            rest.strip_prefix('.').filter(|_| names::loose(start) == names::loose(&table.name))
        };
        let column = |(table, source): (&Table, &Source)| source.find(name).or_else(|| source.find(within(table)?));
        let columns: Vec<_> = tables.iter().zip(sources).map(column).collect();
        if columns.iter().all(Option::is_none) {
            let known = sources.iter().flat_map(|source| source.names.iter().map(String::as_str));
            return Err(Error::new(format!("no table has a column `{name}`")).help(names::suggest(name, known)));
        }
        found.iter_mut().zip(columns).for_each(|(found, column)| found.extend(column));
    }
    Ok(found)
}
