//! What holds tables: a database, one schema of it, a folder or a workbook.

use std::collections::BTreeMap;
use std::sync::Arc;

use tieout_connect::{Choice, Database, Location, TableName};
use tieout_dataset::{Dataset, Needs};
use tieout_lake::Entry;
use tieout_model::location::shown;
use tieout_model::{Data, Error, Format, ReadOptions, Result, names};

use crate::Session;

/// One table of a [`Holder`].
#[derive(Clone)]
pub struct Table {
    /// The name by which it pairs, with a point after its schema's.
    pub name: String,
    /// Where its own name starts in that.
    bare_from: usize,
    place: Place,
}

#[derive(Clone)]
enum Place {
    InDatabase(Choice),
    /// The files, folders or sheets of this name. There must be just one.
    InFiles(Vec<String>),
}

impl Table {
    fn in_database(parts: &[String], choice: Choice) -> Self {
        let name = parts.join(".");
        Self { bare_from: name.len() - parts.last().map_or(0, String::len), name, place: Place::InDatabase(choice) }
    }

    /// The location of its file, folder or sheet.
    pub fn file(&self) -> Option<&str> {
        if let Place::InFiles(locations) = &self.place { locations.first().map(String::as_str) } else { None }
    }

    /// Its name without that of its schema.
    pub fn bare_name(&self) -> &str {
        &self.name[self.bare_from..]
    }
}

pub struct Holder {
    /// Its location, as it may be shown.
    name: String,
    content: Content,
}

enum Content {
    /// The tables within `schema`, which is empty for all of them.
    Database {
        address: String,
        database: Arc<dyn Database>,
        schema: Vec<String>,
    },
    Files {
        location: String,
        tables: Vec<Table>,
    },
}

/// The address, and the schema before `.*`, of a location that means many tables of a database.
fn database_of(location: &str) -> Option<(String, Vec<String>)> {
    let Location { address, choice, .. } = Location::parse(location)
        .ok()
        .filter(|_| tieout_connect::has_tables(location) || tieout_spark::handles(location))?;
    match choice {
        Choice::Whole => Some((address, Vec::new())),
        Choice::Table(name) if location.ends_with('*') && name.name() == "*" && !location.contains("#/") => {
            Some((address, name.parts().split_last()?.1.to_vec()))
        }
        _ => None,
    }
}

/// Whether `location` is a whole database, or a schema of one.
pub fn is_database(location: &str) -> bool {
    database_of(location).is_some()
}

impl Holder {
    pub fn open(location: &str, session: &Session) -> Result<Self> {
        let name = shown(location);
        if session.is_given(location) {
            return Err(Error::new(format!("{name} is one table, and holds no others")).help("leave out --tables"));
        }
        session.note_opened(location);
        let content = match database_of(location) {
            Some((address, schema)) if tieout_spark::handles(&address) => {
                Content::Database { database: session.engine.catalog(&address, &session.context)?, address, schema }
            }
            Some((address, schema)) => {
                Content::Database { database: tieout_connect::connect(&address, &session.context)?, address, schema }
            }
            None => Content::Files { location: location.to_owned(), tables: in_files(location, session)? },
        };
        Ok(Self { name, content })
    }

    pub fn tables(&self) -> Result<Vec<Table>> {
        let (database, schema) = match &self.content {
            Content::Database { database, schema, .. } => (database, schema),
            Content::Files { tables, .. } => return Ok(tables.clone()),
        };
        let all = database.tables().map_err(|error| error.in_file(&self.name))?;
        let outer = |name: &TableName| name.parts().split_last().map_or(Vec::new(), |(_, outer)| outer.to_vec());
        let within = |form: fn(&str) -> String| {
            let formed = |parts: &[String]| parts.iter().map(|part| form(part)).collect::<Vec<_>>();
            let within = all.iter().filter(|name| schema.is_empty() || formed(&outer(name)) == formed(schema));
            let table =
                |name: &TableName| Table::in_database(&name.parts()[schema.len()..], Choice::Table(name.clone()));
            Some(within.map(table).collect::<Vec<_>>()).filter(|tables| !tables.is_empty())
        };
        match within(str::to_owned).or_else(|| within(names::loose)) {
            Some(tables) => Ok(tables),
            None if schema.is_empty() => Ok(Vec::new()),
            None => Err(Error::new(format!("no table is listed in the schema `{}`", schema.join(".")))
                .in_file(&self.name)
                .help(
                    "check its name; tables that a bare name reaches are listed without their schema, so leave it out",
                )),
        }
    }

    /// Whether `choice` is a query here.
    pub fn is_query(&self, choice: &str) -> bool {
        matches!((&self.content, choice.parse()), (Content::Database { .. }, Ok(Choice::Query(_))))
    }

    /// A view, a query or a path that [`Holder::tables`] does not list. Whether it exists shows when it is read.
    pub fn unlisted(&self, name: &str) -> Result<Table> {
        let place = match &self.content {
            Content::Database { schema, .. } => Place::InDatabase(match name.parse()? {
                Choice::Table(own) if own.parts().len() == 1 => {
                    Choice::Table(TableName::new(schema.clone(), own.name()))
                }
                choice => choice,
            }),
            Content::Files { location, .. } => {
                Place::InFiles(vec![format!("{}/{name}", location.trim_end_matches('/'))])
            }
        };
        Ok(Table { name: name.to_owned(), bare_from: 0, place })
    }

    /// The rows of one of its tables, for work that reads only the columns that it `needs`.
    pub fn read(
        &self,
        table: &Table,
        needs: &Needs,
        options: &ReadOptions,
        session: &Session,
    ) -> Result<Arc<dyn Dataset>> {
        match (&self.content, &table.place) {
            (Content::Database { address, database, .. }, Place::InDatabase(choice)) => {
                database.open(choice, needs, options, &session.context).map_err(|error| error.in_file(shown(address)))
            }
            (_, Place::InFiles(locations)) if locations.len() == 1 => {
                let mut data = Data::from(&*locations[0]);
                data.read = options.clone();
                session.open_for(&data, needs)
            }
            (_, Place::InFiles(locations)) => {
                let locations: Vec<_> = locations.iter().map(|location| shown(location)).collect();
                Err(Error::new(format!("it may be any of {}", locations.join(", ")))
                    .help("keep one, or name it as the table's `source` or `target` in tieout.yml"))
            }
            _ => Err(Error::internal("a table of a database was sought in a folder")),
        }
    }
}

/// The tables of a folder, or the sheets of a workbook.
fn in_files(location: &str, session: &Session) -> Result<Vec<Table>> {
    let context = &session.context;
    if !tieout_connect::handles(location) {
        if let Some(entries) = tieout_lake::entries(location, context)? {
            return Ok(in_folder(entries));
        }
        let listing = tieout_lake::list(location, context)?;
        let is_one_file = !listing.is_folder && tieout_files::location::split(location).1.is_none();
        if let Some(file) = listing.files.first().filter(|_| is_one_file)
            && let Some(sheets) = tieout_files::sheets(&file.open(context))?
        {
            let table =
                |name: String| Table { place: Place::InFiles(vec![format!("{location}#{name}")]), bare_from: 0, name };
            return Ok(sheets.into_iter().map(table).collect());
        }
    }
    Err(Error::new(format!("{} is one table, where a database, a folder or a workbook is needed", shown(location)))
        .help("to compare one table, name it on both sides, as in shop.db#orders, and give no --tables"))
}

/// Each file of a folder is a table, called by its name without the ending. So is each folder in it.
fn in_folder(entries: Vec<Entry>) -> Vec<Table> {
    let mut tables = BTreeMap::<String, Vec<String>>::new();
    for Entry { name, location, is_folder, .. } in entries {
        let is_packed = |(_, ending): &(&str, &str)| tieout_files::is_packed(ending);
        let unpacked = name.rsplit_once('.').filter(is_packed).map_or(&*name, |(stem, _)| stem);
        // Spark gives a folder of parts the ending of their format.
        let has_ending = |(_, ending): &(&str, &str)| !is_folder || ending.parse::<Format>().is_ok();
        let stem = unpacked.rsplit_once('.').filter(has_ending).map_or(unpacked, |(stem, _)| stem);
        tables.entry(stem.to_owned()).or_default().push(location);
    }
    let table = |(name, locations): (String, _)| Table {
        bare_from: name.rfind('.').map_or(0, |point| point + 1),
        name,
        place: Place::InFiles(locations),
    };
    tables.into_iter().map(table).collect()
}
