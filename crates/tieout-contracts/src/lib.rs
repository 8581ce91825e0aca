//! ODCS contracts and dbt's `schema.yml`, translated into tieout's rules.
//!
//! Whatever such a file asks of a table becomes a check. What cannot be translated becomes a check too, one that is
//! [`unsupported`](tieout_model::rules::Check::unsupported), so that it is an error by name and never passed over.

mod book;
mod dbt;
mod neighbours;
mod odcs;
mod sql;
mod types;
mod yaml;

use std::path::PathBuf;

use tieout_model::rules::Rules;
use tieout_model::{Error, Result};

pub use crate::types::type_named;
use crate::yaml::Node;

/// The data that a contract is to be held against.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Subject {
    /// Where it is. The tables that it refers to are sought beside it.
    pub location: String,
    /// Which of the file's tables it is, where the user has said.
    pub table: Option<String>,
    /// Its columns, each with whether it is text.
    pub columns: Vec<(String, bool)>,
    /// The zone that it is read in, where the user has given one.
    pub timezone: Option<String>,
    /// The names of the other tables whose places the user has given.
    pub given: Vec<String>,
    /// The folder of the contract.
    pub folder: PathBuf,
}

/// What a contract asks of one table.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Translation {
    /// Its rules, each with its line in the contract.
    pub rules: Rules,
    /// The other tables that the rules name and the user has not given, each with where it was found.
    pub found: Vec<(String, String)>,
    /// What a report should say, such as which tests are disabled.
    pub notes: Vec<String>,
}

/// An ODCS contract or a dbt `schema.yml`.
#[derive(Debug, Clone)]
pub struct Contract(Node);

/// The fields that show a file to be a contract, none of which a file of tieout's rules has.
const SIGNS: [&str; 8] =
    ["apiVersion", "kind", "schema", "models", "sources", "seeds", "snapshots", "dataContractSpecification"];

impl Contract {
    /// The contract that `text` is, or `None` if it is some other file.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let seems_one = || text.lines().any(|line| line.split_once(':').is_some_and(|(key, _)| SIGNS.contains(&key)));
        match yaml::parse(text) {
            Ok(top) if top.get("dataContractSpecification").is_some() => {
                Err(Error::new("this is a Data Contract Specification, not an ODCS contract").help("export it as ODCS"))
            }
            Ok(top) => Ok(SIGNS.iter().any(|sign| top.has(sign)).then_some(Self(top))),
            Err(error) if seems_one() => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// Whether it describes a table of this name.
    pub fn has_table(&self, name: &str) -> bool {
        let subject = Subject { table: Some(name.to_owned()), ..Subject::default() };
        !self.translate(&subject).is_err_and(|error| error.detail().message.starts_with(book::NO_TABLE))
    }

    /// The rules for one of its tables: the one that the user chose, else the only one, else the one that is named
    /// as the data is.
    pub fn translate(&self, subject: &Subject) -> Result<Translation> {
        match SIGNS[..3].iter().any(|sign| self.0.has(sign)) {
            true => odcs::translate(&self.0, subject),
            false => dbt::translate(&self.0, subject),
        }
    }
}
