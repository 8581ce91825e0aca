//! `tieout.yml`: named connections, and the options of each table.
//!
//! A variable is looked up only when what holds it is used, so that one file can serve runs that have different ones.

mod fields;

use std::path::{Path, PathBuf};

use tieout_model::location::shown;
use tieout_model::{DiffRequest, Error, Result, Side, variables};

use crate::yaml::{Entry, Node, at_least, read, refuse_unknown};

/// The files that are looked for in the current folder.
const NAMES: [&str; 2] = ["tieout.yml", "tieout.yaml"];

/// What a `tieout.yml` says; nothing, if there is none.
#[derive(Default)]
pub struct Config {
    path: PathBuf,
    text: String,
    connections: Vec<Entry>,
    tables: Vec<Entry>,
}

impl std::fmt::Debug for Config {
    /// Its text may hold passwords.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Config").field("path", &self.path).finish_non_exhaustive()
    }
}

impl Config {
    /// The file that `folder` has, if any.
    pub fn find_in(folder: &Path) -> Result<Option<PathBuf>> {
        let mut found = NAMES.iter().map(|name| folder.join(name)).filter(|path| path.exists());
        match (found.next(), found.next()) {
            (first, None) => Ok(first),
            _ => Err(Error::new("there is both a tieout.yml and a tieout.yaml").help("keep one")),
        }
    }

    /// Reads the file that was `given`, or else the one in the current folder.
    pub fn load(given: Option<&Path>) -> Result<Self> {
        let found = given.map_or_else(|| Self::find_in(Path::new("")), |path| Ok(Some(path.to_owned())))?;
        let Some(path) = &found else { return Ok(Self::default()) };
        let text = read(path).map_err(|error| error.in_file(path.display()))?;
        let mut config = Self { path: path.to_owned(), text, ..Self::default() };
        let root = Node::parse(&config.text).map_err(|error| config.locate(error, false))?;
        [config.connections, config.tables] = sections(&root).map_err(|error| config.locate(error, false))?;
        for table in config.tables() {
            let is_for_one = |option: &tieout_model::DiffOption| !["tables", "breaks"].contains(&option.name);
            let known = fields::refuse_unknown(table.fields()?, is_for_one, &["source", "target", "mask"]);
            known.map_err(|error| config.locate(error, false))?;
        }
        Ok(config)
    }

    /// `error` in this file, with the text of its line. Of a line that may hold a credential, it quotes only as much
    /// as is known not to.
    fn locate(&self, error: Error, is_harmless: bool) -> Error {
        let line = error.detail().line.and_then(|line| self.text.lines().nth(line.checked_sub(1)? as usize));
        let line = line.unwrap_or_default().split(" #").next().unwrap_or_default().trim();
        let is_name = |name: &&str| name.chars().all(|letter| letter.is_alphanumeric() || "_-. ".contains(letter));
        let quote = match line.split_once(": ") {
            _ if is_harmless || line.strip_suffix(':').filter(is_name).is_some() => shown(line),
            Some((name, value)) if is_name(&name) && is_address(value.trim_start_matches([' ', '"', '\''])) => {
                shown(line)
            }
            Some((name, _)) if is_name(&name) => format!("{name}: ..."),
            _ => String::new(),
        };
        error.in_file(self.path.display()).quoting(&quote)
    }

    /// `location`, with the address of a connection in place of its name.
    pub fn resolve(&self, location: &str) -> Result<String> {
        let (name, choice) = location.split_at(location.find('#').unwrap_or(location.len()));
        let Some(entry) = self.connections.iter().find(|entry| entry.name == name) else {
            return Ok(location.to_owned());
        };
        let address = self.address(entry, choice).map_err(|error| self.locate(error.at_line(entry.line), false))?;
        Ok(address + choice)
    }

    fn address(&self, Entry { name, value, .. }: &Entry, choice: &str) -> Result<String> {
        if Path::new(name).exists() {
            return Err(Error::new(format!("`{name}` is both a connection and a path"))
                .help(format!("write ./{name} for the path, or give the connection another name")));
        }
        let address = variables::expand_address(value.text("an address")?)?;
        let place = address.split('#').next().unwrap_or_default();
        if place != address && !choice.is_empty() {
            return Err(Error::new(format!("the connection `{name}` already has a `#`"))
                .help("leave the table out of it; in a password, write `#` as %23"));
        }
        let sqlite = place.strip_prefix("sqlite:").map(|path| path.strip_prefix("//").unwrap_or(path));
        if sqlite.is_none() && is_address(place) {
            return Ok(address);
        }
        let path = self.path.parent().unwrap_or(Path::new("")).join(sqlite.unwrap_or(place));
        match path.exists() {
            true => Ok(format!("{}{}", path.display(), &address[place.len()..])),
            // It is not repeated, since it may be a mistyped address with a password.
            false => Err(Error::new(format!("the connection `{name}` is neither an address nor a path that exists"))
                .help("an address starts like postgres://, and a path starts from the folder of this file")),
        }
    }

    /// The tables that have options of their own.
    pub fn tables(&self) -> impl Iterator<Item = TableOptions<'_>> {
        self.tables.iter().map(|entry| TableOptions { config: self, entry })
    }
}

/// The options of one table.
#[derive(Clone, Copy)]
pub struct TableOptions<'a> {
    config: &'a Config,
    entry: &'a Entry,
}

impl<'a> TableOptions<'a> {
    /// The name that they stand under.
    pub fn name(&self) -> &'a str {
        &self.entry.name
    }

    /// `error` at the line of that name.
    pub fn locate(&self, error: Error) -> Error {
        self.config.locate(at_least(self.entry.line, error), true)
    }

    fn fields(&self) -> Result<&'a [Entry]> {
        let fields = self.entry.value.entries("the table's options, such as `key: [id]`");
        fields.map_err(|error| self.config.locate(error, false))
    }

    fn field(&self, name: &str) -> Result<Option<&'a Entry>> {
        Ok(self.fields()?.iter().find(|field| field.name == name))
    }

    /// What one side is to read in place of the table of this name: another table, or `sql:` and a query.
    pub fn choice(&self, side: Side) -> Result<Option<String>> {
        let choice = |field: &Entry| {
            let choice = field.value.text("a table's name, or sql: and a query").and_then(variables::expand);
            choice.map_err(|error| self.locate(at_least(field.line, error)))
        };
        self.field(side.name())?.map(choice).transpose()
    }

    /// The columns to mask.
    pub fn mask(&self) -> Result<Vec<String>> {
        self.field("mask")?.map_or(Ok(Vec::new()), fields::names).map_err(|error| self.locate(error))
    }

    /// Sets the options of a diff.
    pub fn apply(&self, request: &mut DiffRequest) -> Result<()> {
        fields::apply(self.fields()?, request).map_err(|error| self.locate(error))
    }
}

/// The connections and the tables.
fn sections(root: &Node) -> Result<[Vec<Entry>; 2]> {
    let sections = root.entries("`connections:` or `tables:`")?;
    refuse_unknown(sections, &["connections", "tables"])?;
    let section = |name: &str, wanted| {
        sections.iter().find(|section| section.name == name).map_or(Ok(&[][..]), |own| own.value.entries(wanted))
    };
    let connections = section("connections", "names, each with an address")?;
    for Entry { name, line, value } in connections {
        let is_word = name.starts_with(char::is_alphanumeric)
            && name.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter));
        if !is_word {
            return Err(
                Error::new("the name of a connection may have only letters, digits, `_`, `-` and `.`").at_line(*line)
            );
        }
        value.text("an address, such as postgres://user:${PASSWORD}@host/db").map_err(|error| error.at_line(*line))?;
    }
    Ok([connections.to_vec(), section("tables", "names of tables, each with its options")?.to_vec()])
}

/// Whether `text` starts as a URL or a driver's address does.
fn is_address(text: &str) -> bool {
    let is_scheme = |scheme: &str| scheme.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '+');
    let (scheme, rest) = text.split_once(':').unwrap_or_default();
    is_scheme(scheme) && (rest.starts_with("//") || ["odbc", "adbc"].contains(&scheme))
}
