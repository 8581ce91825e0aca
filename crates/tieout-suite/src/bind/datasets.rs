//! Datasets as a suite gives them: by location, by name, as a query, or as rows.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tieout::arrow::array::{ArrayRef, StringArray};
use tieout::dataset::Dataset;
use tieout::yaml::{Entry, Node, Shape, at_least};
use tieout::{Data, Error, Input, Kept, ReadOptions, Result, Session, Takes, names};

use super::Binder;
use crate::tree::{Fields, is_mapping, items};

/// How deep named datasets may build on each other.
const MOST_DEPTH: usize = 64;

/// A dataset that no location can name.
#[derive(Clone)]
pub enum Source {
    /// A location with reading options or a condition.
    Located { location: String, read: Vec<String>, filter: Option<String> },
    /// A query, with the location of each table that it names.
    Query { sql: String, tables: Vec<(String, String)> },
    /// Undeclared text, each row with its line.
    Rows { columns: Vec<String>, rows: Vec<(u64, Vec<String>)> },
}

/// The sources of one step, each under the location that stands for it.
#[derive(Clone, Default)]
pub struct Sources {
    pub all: Vec<(String, Arc<Source>)>,
    /// The names that are being bound, the innermost last.
    open: Vec<String>,
    /// Paths in the scratch folder whose names were taken for those of files beside the suite.
    pub shadowed: Vec<PathBuf>,
}

impl Sources {
    pub fn get(&self, location: &str) -> Option<&Source> {
        self.all.iter().find(|source| source.0 == location).map(|source| &*source.1)
    }

    /// Which rows they leave out.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        self.all.iter().filter_map(|(name, source)| match &**source {
            Source::Located { filter: Some(filter), .. } => Some(format!("{name}: only rows where {filter}")),
            _ => None,
        })
    }

    /// `session`, in which they can be opened.
    pub fn given_to(&self, session: &Session) -> Session {
        self.all.iter().cloned().fold(session.clone(), |session, (name, source)| {
            session.with_dataset(&name.clone(), move |session, options| source.open(&name, session, options))
        })
    }
}

impl Source {
    fn open(&self, name: &str, session: &Session, options: &ReadOptions) -> Result<Arc<dyn Dataset>> {
        match self {
            Self::Located { location, read, filter } => {
                let mut data = Data::from(location.as_str());
                (data.read, data.filter) = (options.clone(), filter.clone());
                read.iter().try_for_each(|option| data.read.set(option))?;
                session.open_table(&data)
            }
            Self::Query { sql, tables } => {
                let open = |(table, location): &(String, String)| {
                    Ok((table.clone(), session.open(&location.as_str().into())?))
                };
                session.open_query(name, sql, tables.iter().map(open).collect::<Result<_>>()?, options)
            }
            Self::Rows { columns, rows } => {
                let fields = columns.iter().map(tieout::column::undeclared).collect();
                let mut kept = Kept::new(Input::new(name, "rows"), fields, &session.context);
                (kept.options, kept.lines) = (options.clone(), rows.iter().map(|row| row.0).collect());
                let column =
                    |at: usize| Arc::new(StringArray::from_iter_values(rows.iter().map(|row| &row.1[at]))) as ArrayRef;
                kept.push((0..columns.len()).map(column).collect())?;
                Ok(Arc::new(kept))
            }
        }
    }
}

/// The path in a location, unless it is the address of a server or a store.
pub fn path_in(location: &str) -> Option<&str> {
    let after = |scheme: &str| location.strip_prefix(scheme).map(|path| path.strip_prefix("//").unwrap_or(path));
    let scheme =
        location.split_once(':').filter(|(scheme, _)| scheme.chars().all(|own| own.is_alphanumeric() || own == '+'));
    let is_address = scheme.is_some_and(|(scheme, rest)| rest.starts_with("//") || ["odbc", "adbc"].contains(&scheme));
    after("sqlite:").or_else(|| after("file:")).or((!is_address).then_some(location))
}

impl Binder {
    /// The names that the suite and the test give to datasets.
    pub fn dataset_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.datasets.iter().map(|dataset| dataset.0.name.as_str())
    }

    /// The location of the dataset that a scalar gives.
    pub fn location(&self, node: &Node) -> Result<String> {
        self.location_of(node.text("a location")?).map_err(|error| at_least(node.line, error))
    }

    /// The location of the dataset that `node` gives in any way. Reports call one without a name `label`.
    pub fn dataset(&self, node: &Node, label: &str) -> Result<String> {
        if !is_mapping(node) {
            return self.location(node);
        }
        let source = self.source(node)?;
        let label =
            if matches!(source, Source::Query { .. }) { label.replace(" rows", " query") } else { label.to_owned() };
        let mut sources = self.sources.borrow_mut();
        let mut labels = (1..).map(|number| if number == 1 { label.clone() } else { format!("{label} ({number})") });
        let label = labels.find(|label| sources.get(label).is_none()).unwrap_or_default();
        sources.all.push((label.clone(), source.into()));
        Ok(label)
    }

    pub fn location_of(&self, written: &str) -> Result<String> {
        if self.sources.borrow().get(written).is_some() {
            return Ok(written.to_owned());
        }
        let (folder, location) = self.starting_point(written)?;
        let (name, choice) = location.split_at(location.find('#').unwrap_or(location.len()));
        if let Some(named) = self.named(name)? {
            return Ok(named + choice);
        }
        self.say(&location);
        match path_in(&location) {
            Some("-" | "") => Err(Error::new(format!("`{location}` is not a dataset that a test can read"))),
            Some(_) if self.session.resolve(&location)? != location => {
                self.unless_path(name).map(|()| location.clone())
            }
            Some(path) if !path.starts_with("~/") => {
                Ok(format!("{}{}", &location[..location.len() - path.len()], folder.join(path).display()))
            }
            _ => Ok(location),
        }
    }

    fn unless_path(&self, name: &str) -> Result<()> {
        match self.folder.join(name).exists() {
            true => Err(Error::new(format!("`{name}` is both a name and a path"))
                .help(format!("write ./{name} for the path, or choose another name"))),
            false => Ok(()),
        }
    }

    /// The location of the dataset called `name`, if there is one. Inside its own definition, the word is a path.
    fn named(&self, name: &str) -> Result<Option<String>> {
        let found = self.datasets.iter().rfind(|dataset| dataset.0.name == name);
        let open = self.sources.borrow().open.clone();
        let Some((Entry { line, value, .. }, file, folder)) =
            found.filter(|_| open.last().is_none_or(|last| last != name))
        else {
            return Ok(None);
        };
        if open.iter().any(|other| other == name) || open.len() >= MOST_DEPTH {
            return Err(Error::new(format!("the dataset `{name}` is defined by way of itself")));
        }
        let inner = Self { file: file.clone(), folder: folder.clone(), ..self.clone() };
        inner.sources.borrow_mut().open.push(name.to_owned());
        let location = inner.dataset(value, name).map_err(|error| file.locate(at_least(*line, error)))?;
        let mut sources = inner.sources.take();
        // The name and the path may be one thing, as in `raw: raw/`.
        let own =
            if let Some(Source::Located { location, .. }) = sources.get(&location) { location } else { &location };
        if !Path::new(own).starts_with(self.folder.join(name)) {
            self.unless_path(name)?;
        }
        sources.open.pop();
        self.sources.replace(sources);
        Ok(Some(location))
    }

    fn source(&self, node: &Node) -> Result<Source> {
        let fields = Fields::of(node, &["data", "sql", "rows", "read", "where"])?;
        let sql = |node: &Node| self.variables.sql(node.text("SQL")?, false);
        match (fields.get("data"), fields.entries.len()) {
            (Some(data), _) if fields.get("sql").or(fields.get("rows")).is_none() => {
                let read = |node: &Node| {
                    let options = node.as_flags("read", Takes::Assignment, &|text| self.variables.text(text))?;
                    options.iter().try_for_each(|option| ReadOptions::default().set(option)).map(|()| options)
                };
                let filter =
                    fields.read("where", |node| sql(node).and_then(|sql| tieout_sql::tables_in(&sql).map(|_| sql)))?;
                let (location, read) =
                    (self.dataset(data, "the rows")?, fields.read("read", read)?.unwrap_or_default());
                Ok(Source::Located { location, read, filter })
            }
            (None, 1) if fields.get("sql").is_some() => fields.needed("sql", |node| {
                let sql = sql(node)?;
                Ok(Source::Query { tables: self.tables(tieout_sql::tables_of(&sql)?)?, sql })
            }),
            (None, 1) if fields.get("rows").is_some() => fields.needed("rows", |node| self.rows(node)),
            _ => Err(Error::new("a dataset has one of `data`, `sql` and `rows`")
                .help("`read` and `where` go with `data`")
                .at_line(node.line)),
        }
    }

    /// The location of each table that some SQL names, by a dataset's name or by a path in quotes.
    pub fn tables(&self, named: Vec<(String, bool)>) -> Result<Vec<(String, String)>> {
        let mut tables: Vec<(String, String)> = Vec::new();
        for (name, is_path) in named {
            let known = names::find(&name, self.dataset_names()).and_then(|index| self.dataset_names().nth(index));
            let (name, written) = match known {
                _ if is_path => (name.clone(), crate::tree::literal(&name)),
                Some(known) => (known.to_owned(), known.to_owned()),
                None if self.datasets.is_empty() => {
                    let help = "name it under `datasets:`, or write a path in single quotes";
                    return Err(Error::new(format!("there is no dataset `{name}`")).help(help));
                }
                None => {
                    let help = names::suggest(&name, self.dataset_names());
                    return Err(Error::new(format!("there is no dataset `{name}`")).help(help));
                }
            };
            if tables.iter().all(|table| table.0 != name) {
                tables.push((name, self.location_of(&written)?));
            }
        }
        Ok(tables)
    }

    /// Rows as mappings from names, or as lists of which the first holds the names.
    fn rows(&self, node: &Node) -> Result<Source> {
        let cell = |node: &Node| {
            if let Shape::Nothing = node.shape { Ok(String::new()) } else { self.text(node, "one value") }
        };
        let wanted = "rows, such as [{id: 1, status: open}], or [[id, status], [1, open]]";
        let (mut columns, mut rows) = (Vec::<String>::new(), Vec::new());
        match &node.shape {
            Shape::List(all) if all.first().is_some_and(is_mapping) => {
                for row in all {
                    let mut cells = vec![String::new(); columns.len()];
                    for Entry { name, value, .. } in row.entries(wanted)? {
                        let at = columns.iter().position(|column| column == name).unwrap_or(columns.len());
                        columns.extend((at == columns.len()).then(|| name.clone()));
                        cells.resize(columns.len(), String::new());
                        cells[at] = cell(value)?;
                    }
                    rows.push((row.line, cells));
                }
                rows.iter_mut().for_each(|row| row.1.resize(columns.len(), String::new()));
            }
            Shape::List(all) if !all.is_empty() => {
                columns = items(&all[0]).iter().map(cell).collect::<Result<_>>()?;
                for row in &all[1..] {
                    if items(row).len() != columns.len() {
                        let message = format!("this row has {} values for {} names", items(row).len(), columns.len());
                        return Err(Error::new(message).at_line(row.line));
                    }
                    rows.push((row.line, items(row).iter().map(cell).collect::<Result<_>>()?));
                }
            }
            _ => {}
        }
        if columns.is_empty() { Err(node.is_not(wanted)) } else { Ok(Source::Rows { columns, rows }) }
    }
}
