//! A translation in the making.

use tieout_model::rules::{Check, Scalar};
use tieout_model::{Error, Result, names};

use crate::neighbours::{self, Wanted};
use crate::{Subject, Translation};

/// How the error for a table that a file lacks starts.
pub(crate) const NO_TABLE: &str = "the file describes no table";

/// The name by which rules know the data under test.
pub(crate) const DATA: &str = "data";

/// A check with the fields that `fill` sets.
pub(crate) fn check(fill: impl FnOnce(&mut Check)) -> Check {
    let mut check = Check::default();
    fill(&mut check);
    check
}

/// The same, about one column.
pub(crate) fn on(column: &str, fill: impl FnOnce(&mut Check)) -> Check {
    check(|check| {
        check.column = Some(column.to_owned());
        fill(check);
    })
}

pub(crate) fn scalars(texts: &[&str]) -> Vec<Scalar> {
    texts.iter().map(|&text| text.into()).collect()
}

/// Keeps `${` in a contract's values and SQL from being taken for one of tieout's variables.
fn keep_dollars(check: &mut Check) {
    let filter = check.references.iter_mut().flat_map(|reference| &mut reference.filter);
    let sql = [&mut check.when, &mut check.row, &mut check.table, &mut check.sql].into_iter().flatten().chain(filter);
    let bounds = [&mut check.min, &mut check.max, &mut check.above, &mut check.below, &mut check.freshness];
    let members = [&mut check.one_of, &mut check.not_in].into_iter().flatten().flatten();
    for text in bounds.into_iter().flatten().chain(members).map(|scalar| &mut scalar.0).chain(sql) {
        *text = text.replace("${", "$${");
    }
}

/// Which of some tables the data is. Each is given by its names, the one to show first.
pub(crate) fn choose(tables: &[Vec<String>], subject: &Subject) -> Result<usize> {
    let called = |wanted: &str| -> Vec<usize> {
        let has_name = |&at: &usize| tables[at].iter().any(|name| names::loose(name) == names::loose(wanted));
        (0..tables.len()).filter(has_name).collect()
    };
    let shown = || tables.iter().map(|names| names[0].as_str());
    let found = match &subject.table {
        _ if tables.is_empty() => return Err(Error::new(NO_TABLE)),
        Some(wanted) => match shown().position(|name| name == wanted).map_or_else(|| called(wanted), |at| vec![at]) {
            none if none.is_empty() => {
                return Err(Error::new(format!("{NO_TABLE} `{wanted}`")).help(names::suggest(wanted, shown())));
            }
            found => found,
        },
        None if tables.len() == 1 => vec![0],
        None => neighbours::names_in(&subject.location)
            .into_iter()
            .map(called)
            .find(|found| !found.is_empty())
            .unwrap_or_default(),
    };
    match found[..] {
        [only] => Ok(only),
        _ => {
            let choices: Vec<&str> =
                if found.is_empty() { shown().collect() } else { found.iter().map(|&at| &*tables[at][0]).collect() };
            let listed = choices[..choices.len().min(12)].join(", ") + if choices.len() > 12 { ", ..." } else { "" };
            Err(Error::new(format!(
                "the file describes several tables, and the name of the data does not say which it is: {listed}"
            ))
            .help(format!("name one after the file, as in FILE#{}", choices[0])))
        }
    }
}

/// The rules of one table, as they are gathered.
pub(crate) struct Book<'a> {
    pub subject: &'a Subject,
    /// The names of that table.
    own: Vec<String>,
    pub translation: Translation,
}

impl<'a> Book<'a> {
    pub fn new(subject: &'a Subject, own: Vec<String>) -> Self {
        Self { subject, own, translation: Translation::default() }
    }

    /// Adds a check or, if it could not be made, one that is an error for that reason.
    pub fn add(&mut self, name: impl Into<String>, line: u64, made: Result<Check>) {
        let mut check = made.unwrap_or_else(|error| {
            let detail = error.detail();
            let help = detail.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
            check(|check| (check.unsupported, check.line) = (Some(format!("{}{help}", detail.message)), detail.line))
        });
        (check.name, check.line) = (Some(name.into()), check.line.or(Some(line)));
        keep_dollars(&mut check);
        self.translation.rules.checks.push(check);
    }

    /// The translation, which must have a check: one that asked nothing would pass whatever the data.
    pub fn finish(self) -> Result<Translation> {
        if self.translation.rules.checks.is_empty() {
            let error = Error::new(format!("the file asks nothing of the table `{}`", self.own[0]));
            return Err(error.help("give it some tests or properties, or name another table as in FILE#TABLE"));
        }
        Ok(self.translation)
    }

    /// Whether the data has this column and, if so, whether it is text.
    pub fn is_text(&self, column: &str) -> Option<bool> {
        let columns = &self.subject.columns;
        names::find(column, columns.iter().map(|column| column.0.as_str())).map(|at| columns[at].1)
    }

    /// The name by which rules reach another table.
    pub fn table(&mut self, wanted: &Wanted) -> Result<String> {
        let given = |name: &String| names::find(name, self.subject.given.iter().map(String::as_str));
        if let Some(at) = wanted.names.iter().find_map(given) {
            return Ok(self.subject.given[at].clone());
        }
        let (found, shown) = (&mut self.translation.found, &wanted.names[0]);
        let location = neighbours::find(wanted, &self.own, self.subject).ok_or_else(|| {
            Error::new(format!("the table `{shown}` is not beside the data"))
                .help(format!("say where it is with --table {shown}=DATA"))
        })?;
        if let Some((name, _)) = found.iter().find(|known| known.1 == location) {
            return Ok(name.clone());
        }
        let mut name = shown.replace(|character: char| !character.is_alphanumeric(), "_");
        let is_taken = |name: &str| {
            names::find(
                name,
                [DATA]
                    .into_iter()
                    .chain(found.iter().map(|known| &*known.0))
                    .chain(self.subject.given.iter().map(String::as_str)),
            )
            .is_some()
        };
        while is_taken(&name) {
            name.push('_');
        }
        found.push((name.clone(), location));
        Ok(name)
    }
}
