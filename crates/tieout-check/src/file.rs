//! From a rule file to the checks that it declares.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny, MapAccess, Visitor};
use serde_saphyr::{MessageFormatter, Spanned, UserMessageFormatter};
use tieout_contracts::Contract;
use tieout_model::rules::{Declared, Rules};
use tieout_model::{Data, Error, Result, RuleSource, location, names};

use crate::run::filled_in;

/// The longest rule file. A longer one is most likely the data, named in its place.
const MOST_BYTES: u64 = 16 << 20;

/// Rules, with the file that they came from.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct RuleFile {
    /// What it says. A contract says nothing until it is held against some data.
    pub rules: Rules,
    /// Where it is, if the rules are in a file.
    pub path: Option<PathBuf>,
    pub(crate) text: String,
    /// The contract that it is, with the table that was named after it.
    pub(crate) contract: Option<(Contract, Option<String>)>,
    /// Other datasets by name, which come before those of `datasets`.
    pub tables: Vec<(String, Data)>,
    /// What the report should say about it.
    pub(crate) notes: Vec<String>,
    /// The names of the checks that are not to be run.
    pub left_out: Vec<String>,
}

impl RuleFile {
    /// Reads the rules.
    pub fn load(source: &RuleSource) -> Result<Self> {
        match source {
            RuleSource::File(path) => {
                let (path, table) = RuleSource::split(path);
                let text = read_text(path).map_err(|error| error.in_file(path.display()))?;
                let mut file = Self { path: Some(path.to_owned()), text, ..Self::default() };
                let located = |error: Error| file.locate(error.detail().line, error);
                match (Contract::parse(&file.text).map_err(located)?, table) {
                    (Some(contract), table) => file.contract = Some((contract, table.map(str::to_owned))),
                    (None, None) => file.rules = parse(&file.text).map_err(located)?,
                    (None, Some(table)) => {
                        let error = Error::new("tieout's own rules are for one table");
                        return Err(located(error.help(format!("leave out #{table}"))));
                    }
                }
                Ok(file)
            }
            RuleSource::Given(rules) => Ok(Self { rules: (**rules).clone(), ..Self::default() }),
            _ => Err(Error::internal("the rules are of an unknown kind")),
        }
    }

    /// Rules that stand inside the file at `path`, whose whole text is `text`. `yaml` has them on the same lines.
    pub fn inside(path: &Path, text: &str, yaml: &str) -> Result<Self> {
        let file = Self { path: Some(path.to_owned()), text: text.to_owned(), ..Self::default() };
        Ok(Self { rules: parse(yaml).map_err(|error| file.locate(error.detail().line, error))?, ..file })
    }

    /// The checks that are to be run, as they were written.
    pub fn declared(&self) -> Vec<Declared> {
        self.rules.declared().into_iter().filter(|check| !self.left_out.contains(&check.name)).collect()
    }

    /// The same with the environment filled in, and with the time `now` in their SQL.
    pub fn filled_in(&self, now: i128) -> Result<Vec<Declared>> {
        let filled = |check: Declared| filled_in(check.clone(), now).map_err(|error| self.locate(check.line, error));
        self.declared().into_iter().map(filled).collect()
    }

    /// Whether it is a contract or a dbt file, which may speak of several tables.
    pub fn is_contract(&self) -> bool {
        self.contract.is_some()
    }

    /// Whether it is a contract or a dbt file that has a table of this name.
    pub fn speaks_of(&self, table: &str) -> bool {
        self.contract.as_ref().is_some_and(|contract| contract.0.has_table(table))
    }

    /// The folder from which the file's paths start.
    pub fn folder(&self) -> &Path {
        self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""))
    }

    /// `error` at `line` of the file, quoting it. One that is about a line of other data stays there.
    pub fn locate(&self, line: Option<u64>, error: Error) -> Error {
        let detail = error.detail();
        let Some(path) = self.path.as_ref().filter(|_| detail.file.is_none() || detail.line.is_none()) else {
            return error;
        };
        let mut located = Error::new(location::shown(&detail.message)).in_file(path.display());
        if let Some(line) = line {
            let text = self.text.lines().nth(line.saturating_sub(1) as usize).unwrap_or_default();
            located = located.at_line(line).quoting(&location::shown(text.trim()));
        }
        detail.help.iter().fold(located, Error::help)
    }
}

/// The text of a file, as any editor saves it.
fn read_text(path: &Path) -> Result<String> {
    use std::io::Read;
    let mut bytes = Vec::new();
    std::fs::File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes)).map_err(|error| {
        Error::new(format!("cannot read the rules: {error}")).help("name the data first, and then the rule file")
    })?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(Error::new("the rule file is over 16 MB").help("name the data first, and then the rule file"));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = text.split('\u{fffd}').next().unwrap_or_default().matches('\n').count() as u64 + 1;
        return Err(Error::new("the rule file is not UTF-8 text").at_line(line).help("save it as UTF-8"));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The rules that `text` holds, each with its line.
pub fn parse(text: &str) -> Result<Rules> {
    let mut rules: Rules = from_yaml(text)?;
    let outline: Outline = from_yaml(text)?;
    for ((_, column), (line, _, fields)) in rules.columns.iter_mut().zip(outline.columns.0) {
        column.line = Some(line);
        column.field_lines = fields.0.into_iter().map(|(line, field, _)| (field, line)).collect();
    }
    for (check, fields) in rules.checks.iter_mut().zip(outline.checks) {
        let beside = ["name", "description", "severity", "allow", "when", "by", "along", "column", "columns"];
        let rule = fields.0.iter().find(|field| !beside.contains(&field.1.as_str()));
        check.line = rule.or(fields.0.first()).map(|field| field.0);
    }
    Ok(rules)
}

/// Reads YAML or JSON with its scalars as they were written. An error has its line.
pub fn from_yaml<T: DeserializeOwned>(text: &str) -> Result<T> {
    let mut options = serde_saphyr::Options::default();
    (options.strict_booleans, options.leading_zero_numbers_as_strings, options.null_as_string) = (true, true, true);
    options.with_snippet = false;
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let explained = match error.original_error() {
            serde_saphyr::Error::SerdeUnknownField { field, expected, .. } => {
                let closest = names::closest(field, expected.iter().copied());
                Error::new(format!("there is no field `{field}` here")).help(match closest {
                    Some(closest) => format!("the closest name is `{closest}`"),
                    None => format!("the fields are {}", expected.join(", ")),
                })
            }
            cause => {
                let help = match cause {
                    serde_saphyr::Error::DuplicateMappingKey { .. } => "write it once, with all that belongs under it",
                    serde_saphyr::Error::MultipleDocuments { .. } => "remove the `---` before it",
                    _ if !text.contains(": ") && !text.contains(":\n") => "name the data first, and then the rule file",
                    _ => "indent with spaces, and put SQL or a pattern in quotes if it holds any of , : # [ ] { }",
                };
                Error::new(format!("the rules do not read: {}", UserMessageFormatter.format_message(cause))).help(help)
            }
        };
        error.location().map(|location| location.line()).into_iter().fold(explained, Error::at_line)
    })
}

/// Where the parts of a rule file stand.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Outline {
    columns: Lines<Lines<IgnoredAny>>,
    checks: Vec<Lines<IgnoredAny>>,
}

/// The line, name and value of each entry of a mapping.
struct Lines<T>(Vec<(u64, String, T)>);

impl<T> Default for Lines<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Lines<T> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a mapping")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, value)) = map.next_entry::<Spanned<String>, T>()? {
            self.0.push((name.referenced.line(), name.value, value));
        }
        Ok(self)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Lines<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}
