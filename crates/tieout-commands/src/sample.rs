//! The options of `tieout sample`.

use std::path::{Path, PathBuf};

use tieout::{Error, PseudonymKey, Result, RuleSource, SampleRequest, names};

use crate::scope::Scope;
use crate::words::{columns, data};

const EXAMPLES: &str = "Examples:
  tieout sample orders.parquet --out fixtures
  tieout sample postgres://reader@db/shop --out fixtures --for queries/ --pseudonymize email,name
  tieout sample exports/*.csv --rules rules/ --out fixtures --update";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_args = for_a_sample)]
pub struct SampleArgs {
    /// The tables, or a whole database
    #[arg(required = true)]
    data: Vec<String>,
    /// Write the sample to this folder, and each table's blocks to _model in it
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Take blocks and references from these rules: FILE, TABLE=FILE, or a folder of TABLE.yml
    #[arg(long, value_name = "RULES")]
    rules: Vec<String>,
    /// Cover every block (1), every pair of blocks (2) or every triple (3)
    #[arg(long, value_name = "T", default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=3))]
    strength: u8,
    /// Add rows until the largest table has so many, keeping the distributions
    #[arg(long, value_name = "N")]
    rows: Option<u64>,
    /// Also cover the conditions, joins and groups of the queries in this file or folder
    #[arg(long = "for", value_name = "SQL_FILE")]
    queries: Vec<PathBuf>,
    /// Keep the rows of the sample that is in DIR, and add only what it lacks
    #[arg(long)]
    update: bool,
    /// Replace the values of these columns by others of the same form, under the key in $TIEOUT_PSEUDONYM_KEY
    #[arg(long, value_name = "COLS")]
    pseudonymize: Vec<String>,
    /// Sample these tables of a database, a folder or a workbook: * is all, and !NAME leaves one out
    #[arg(long, value_name = "NAMES")]
    tables: Vec<String>,
    #[command(flatten)]
    pub scope: Scope,
}

/// Says what the options of a [`Scope`] mean here.
fn for_a_sample(option: clap::Arg) -> clap::Arg {
    match option.get_long() {
        Some("columns") => option.help("Cover only these columns. All are written"),
        Some("ignore") => option.help("Do not cover these columns"),
        Some("where") => option.help("Sample only the rows of the one table for which this condition is true"),
        _ => option,
    }
}

/// The table and the file of one `--rules`.
fn rules(text: &str) -> Result<(Option<String>, &str)> {
    if Path::new(text).exists() { Ok((None, text)) } else { names::split_assignment(text) }
}

impl SampleArgs {
    pub fn locations(&self) -> Vec<&str> {
        let rules = self.rules.iter().filter_map(|text| Some(rules(text).ok()?.1));
        let queries = self.queries.iter().filter_map(|path| path.to_str());
        self.data.iter().map(String::as_str).chain(rules).chain(queries).collect()
    }

    pub fn request(&self) -> Result<SampleRequest> {
        let all = self.data.iter().map(|location| data(location, &self.scope.read)).collect::<Result<Vec<_>>>()?;
        let mut request = SampleRequest::new(all, &self.out);
        match &mut request.data[..] {
            [only] => only.filter.clone_from(&self.scope.filter),
            _ if self.scope.filter.is_some() => return Err(Error::new("--where is for one table")),
            _ => {}
        }
        let source = |text: &String| rules(text).map(|(table, path)| (table, RuleSource::from(path)));
        request.rules = self.rules.iter().map(source).collect::<Result<_>>()?;
        (request.strength, request.rows, request.queries) = (self.strength, self.rows, self.queries.clone());
        (request.update, request.allow_empty, request.tables) =
            (self.update, self.scope.allow_empty, columns(&self.tables)?);
        (request.columns, request.ignore) = self.scope.columns()?;
        request.pseudonymize = columns(&self.pseudonymize)?;
        request.pseudonym_key = std::env::var(PseudonymKey::VARIABLE).ok().map(PseudonymKey);
        Ok(request)
    }
}
