//! Where in which database the rows are: `ADDRESS#table`, `ADDRESS#sql:QUERY`, or `ADDRESS` for all of it.

use std::fmt;
use std::str::FromStr;

use tieout_base::{Error, Result, names};

/// A database, and what to read of it. It has no `Debug`, since the address may hold a password.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// What stands before the first `#`: a URL, or the path of a database file.
    pub address: String,
    /// What stands after it.
    pub choice: Choice,
}

/// What to read of a database.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Choice {
    /// Every table.
    Whole,
    /// One table or view.
    Table(TableName),
    /// The result of a query in the database's own SQL.
    Query(String),
}

impl Location {
    /// Splits a location at its first `#`.
    pub fn parse(location: &str) -> Result<Self> {
        let (address, choice) = location.split_once('#').unwrap_or((location, ""));
        // The start of a password would pass for a port, and be shown.
        let authority = address.split_once("://").map_or("", |(_, rest)| rest);
        let hosted = choice.split_once('@').is_some_and(|(before, _)| !before.to_ascii_lowercase().starts_with("sql:"));
        if hosted && authority.contains(':') && !authority.contains(['@', '/']) {
            return Err(Error::new("the password seems to hold a #").help("write it as %23"));
        }
        Ok(Self { address: address.to_owned(), choice: choice.parse()? })
    }
}

impl FromStr for Choice {
    type Err = Error;

    /// Reads what follows a `#`.
    fn from_str(text: &str) -> Result<Self> {
        let query = text.split_at_checked(4).filter(|(prefix, _)| prefix.eq_ignore_ascii_case("sql:"));
        match query.map(|(_, query)| query.trim().trim_end_matches([';', ' ', '\t', '\r', '\n'])) {
            Some("") => Err(Error::new("the query after `#sql:` is empty")),
            Some(query) => Ok(Choice::Query(query.to_owned())),
            None if text.trim().is_empty() => Ok(Choice::Whole),
            None => text.parse().map(Choice::Table),
        }
    }
}

/// The name of a table, with those of the schema and the catalogue that it stands in, if they are given.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TableName {
    parts: Vec<String>,
}

impl TableName {
    /// The table `name` within `outer`, which runs from the outermost name inwards and may be empty.
    pub fn new(outer: impl IntoIterator<Item = String>, name: impl Into<String>) -> Self {
        Self { parts: outer.into_iter().chain([name.into()]).collect() }
    }

    /// Its names, the outermost first. There is at least one.
    pub fn parts(&self) -> &[String] {
        &self.parts
    }

    /// The table's own name.
    pub fn name(&self) -> &str {
        self.parts.last().map_or("", String::as_str)
    }

    /// The name as SQL, with each part between these quotes.
    pub fn quoted(&self, mark: char) -> String {
        self.parts.iter().map(|part| quote(part, mark)).collect::<Vec<_>>().join(".")
    }

    /// Where this name stands among `tables`: exactly, else ignoring case if only one fits. The error says that the
    /// database has no such table, and offers the closest.
    pub fn find_in(&self, tables: &[TableName]) -> Result<usize> {
        let loose = |name: &TableName| name.parts.iter().map(|part| names::loose(part)).collect::<Vec<_>>();
        let alike: Vec<usize> = (0..tables.len()).filter(|&index| loose(&tables[index]) == loose(self)).collect();
        match (tables.iter().position(|table| table == self), &alike[..]) {
            (Some(index), _) | (None, &[index]) => Ok(index),
            (None, []) => Err(self.missing(tables)),
            (None, _) => {
                let alike: Vec<String> = alike.iter().map(|&index| format!("`{}`", tables[index])).collect();
                Err(Error::new(format!("`{self}` may be any of {}", alike.join(", "))).help("write it in its own case"))
            }
        }
    }

    /// The error for a database that has `tables`, but not this one.
    pub fn missing(&self, tables: &[TableName]) -> Error {
        let error = Error::new(format!("the database has no table `{self}`"));
        let tables: Vec<String> = tables.iter().map(TableName::to_string).collect();
        match tables.is_empty() {
            true => error.help("it has no table that this user can see"),
            false => error.help(names::suggest(&self.to_string(), tables.iter().map(String::as_str))),
        }
    }
}

impl FromStr for TableName {
    type Err = Error;

    /// Reads names with points between them. A name in double quotes may hold anything; `""` in it is one quote.
    fn from_str(text: &str) -> Result<Self> {
        let (mut parts, mut start, mut quoted) = (Vec::new(), 0, false);
        for (index, letter) in text.char_indices().chain([(text.len(), '.')]) {
            quoted ^= letter == '"';
            if letter == '.' && !quoted {
                parts.push(names::unquote(&text[start..index]).unwrap_or_default());
                start = index + 1;
            }
        }
        // The text is not repeated, since a `#` in a password makes the rest of the password look like a name.
        if quoted || parts.iter().any(|part| part.is_empty() || part.contains('\0')) {
            return Err(Error::new("what follows `#` is not the name of a table")
                .help(r#"write #table, #schema.table or #"any name", or #sql: and a query"#));
        }
        Ok(Self { parts })
    }
}

impl fmt::Display for TableName {
    /// Writes the name as it is typed after a `#`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = |part: &str| !part.contains(['.', '"', ':', ',']) && part.trim() == part;
        let parts = self.parts.iter().map(|part| if plain(part) { part.clone() } else { quote(part, '"') });
        f.write_str(&parts.collect::<Vec<_>>().join("."))
    }
}

/// `name` between two of `mark`, which is doubled inside it. This is how SQL quotes a name.
pub fn quote(name: &str, mark: char) -> String {
    format!("{mark}{}{mark}", name.replace(mark, &format!("{mark}{mark}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choice(location: &str) -> Result<Choice> {
        Location::parse(location).map(|location| location.choice)
    }

    #[test]
    fn what_follows_the_first_hash_chooses() {
        assert_eq!(choice("postgres://h/db"), Ok(Choice::Whole));
        assert_eq!(choice("postgres://h/db#sql: select '#' ;"), Ok(Choice::Query("select '#'".into())));
        assert_eq!(choice("a.db#s.t"), Ok(Choice::Table(TableName::new(["s".into()], "t"))));
        for location in ["mysql://ann:pass#word@db/shop#t", "a.db#sql:", "a.db#s.", "a.db#\"s", "a.db#\"s\"t"] {
            assert!(choice(location).is_err(), "{location}");
        }
    }

    #[test]
    fn any_name_is_typed_as_it_is_shown() {
        let name = TableName::new(["sql:a.b".into()], " x\"`y");
        assert_eq!(name.to_string().parse(), Ok(name.clone()));
        assert_eq!(name.quoted('`'), "`sql:a.b`.` x\"``y`");
    }

    #[test]
    fn case_matters_only_where_it_tells_tables_apart() {
        let tables = ["Album", "track", "Track"].map(|name| TableName::new([], name));
        let find = |name: &str| TableName::new([], name).find_in(&tables).map_err(|error| error.to_string());
        assert_eq!((find("album"), find("Track")), (Ok(0), Ok(2)));
        assert_eq!(find("TRACK"), Err("`TRACK` may be any of `track`, `Track`".into()));
        assert_eq!(find("albun"), Err("the database has no table `albun`".into()));
    }
}
