//! Synthetic rows from rules and from PICT models.
//!
//! Rules become a *plan*: for each column some *ways* to draw it, of which the first follows all its rules and hints. The
//! checks themselves then judge each batch, and the cells of a row that fails are drawn again. A covering array and the
//! invalid rows are the same work with some cells held to a way. What rows were not made to keep is checked in the
//! written draft, so that a table either keeps its rules or is not written.

mod draw;
mod family;
mod findings;
mod invalid;
mod levels;
mod pict;
mod plan;
mod rules;
mod settle;
mod target;
mod values;
mod verify;

use std::path::{Path, PathBuf};

use arrow::datatypes::Field;
use tieout_check::{Opener, RuleFile, time_of_run};
use tieout_dataset::Context;
use tieout_files::write::{TableWriter, refuse_inputs};
use tieout_model::words::{count, counted};
use tieout_model::{CheckRequest, Error, GenerateReport, GenerateRequest, Generated, Result, RuleSource, names};

use crate::family::Family;

/// The column that names the rule that a row breaks.
const INVALID: &str = "_invalid";

enum Model {
    Rules(Box<RuleFile>),
    Pict(Box<tieout_cover::pict::Model>),
}

/// One table that is asked for.
struct Table {
    name: String,
    model: Model,
    /// The file of its model.
    path: Option<PathBuf>,
    out: PathBuf,
    /// How many valid rows were asked for.
    rows: Option<u64>,
}

/// Writes the tables that `request` asks for. `may_write` is asked about each file, once all inputs have been opened.
pub fn generate(
    request: &GenerateRequest,
    open: Opener,
    may_write: &dyn Fn(&Path) -> Result<()>,
    context: &Context,
) -> Result<GenerateReport> {
    if request.strength == Some(0) {
        return Err(Error::new("the strength is at least 1").help("2 covers every pair of values"));
    }
    // A line that does not read may hold a masked value.
    let discreet = |error: Error| if context.mask.is_empty() { error } else { error.quoting("") };
    let (tables, now) = (tables(request).map_err(discreet)?, time_of_run(request.as_of.as_deref(), None)?);
    let mut family = Family { request, tables, drafts: Vec::new(), now, open, context };
    family.write().and_then(|()| family.verify()).map_err(discreet)?;
    family.tables.iter().try_for_each(|table| may_write(&table.out))?;

    let mut report = GenerateReport::default();
    report.seed = request.seed;
    let outputs;
    (outputs, report.generated) = family.drafts.into_iter().flatten().map(|own| (own.output, own.findings)).unzip();
    tieout_files::write::Output::commit_all(outputs).map(|()| report)
}

fn tables(request: &GenerateRequest) -> Result<Vec<Table>> {
    let all: Vec<String> = request.models.iter().map(target::table_name).collect();
    let known = || all.iter().map(String::as_str);
    if let Some((name, _)) = request.table_rows.iter().find(|(name, _)| names::find(name, known()).is_none()) {
        return Err(Error::new(format!("--rows names no table `{name}`")).help(names::suggest(name, known())));
    }
    let (mut tables, mut rules) = (Vec::<Table>::new(), Vec::new());
    for (index, (model, name)) in request.models.iter().zip(&all).enumerate() {
        if tables.iter().any(|table| names::loose(&table.name) == names::loose(name)) {
            return Err(Error::new(format!("two models are for a table `{name}`"))
                .help("a table is named as its model's file is"));
        }
        let path = if let RuleSource::File(path) = model { Some(RuleSource::split(path).0.to_owned()) } else { None };
        let out = target::file_of(&request.out, name, all.len() > 1)?;
        let model = match path.as_deref().map(pict::load).transpose()?.flatten() {
            Some(model) => Model::Pict(Box::new(model)),
            None => {
                // A contract must know which of the tables that it refers to are provided for.
                let mut fitted = CheckRequest::new(out.as_path(), "");
                let made = known().filter(|name| names::loose(name) != "data").map(|name| (name.to_owned(), "".into()));
                fitted.tables = request.tables.iter().cloned().chain(made).collect();
                let mut file = RuleFile::load(model)?.for_new_data(&fitted)?;
                file.tables.retain(|table| !table.1.location.is_empty());
                let declared = Vec::from_iter(file.declared().into_iter().map(|check| check.name));
                file.left_out = declared.iter().filter(|name| request.skip.contains(name)).cloned().collect();
                rules.extend(declared);
                Model::Rules(Box::new(file))
            }
        };
        let own = request.table_rows.iter().rfind(|(name, _)| names::find(name, known()) == Some(index));
        tables.push(Table { name: name.clone(), model, path, out, rows: own.map(|own| own.1).or(request.rows) });
    }
    if let Some(name) = request.skip.iter().find(|name| !rules.contains(name)) {
        let help = names::suggest(name, rules.iter().map(String::as_str));
        return Err(Error::new(format!("there is no rule `{name}` to skip")).help(help));
    }
    let models = || tables.iter().filter_map(|table| table.path.as_deref()?.to_str());
    tables.iter().try_for_each(|table| refuse_inputs(&table.out, models()))?;
    if tables.is_empty() {
        Err(Error::new("no model was given").help("name a rule file or a PICT model"))
    } else {
        Ok(tables)
    }
}

impl Table {
    /// Starts its file, so that a name or a place that will not do is known before any work.
    fn writer(&self, fields: Vec<Field>, findings: &mut Generated, context: &Context) -> Result<TableWriter> {
        findings.columns = fields.iter().map(|field| field.name().clone()).collect();
        TableWriter::create(&self.out, fields, context)
    }

    /// How many valid rows it has, if so many make a covering array and so many were `planned`.
    fn rows_with(&self, covering: usize, planned: u64) -> Result<u64> {
        match self.rows.filter(|&rows| rows < covering as u64) {
            Some(rows) => Err(Error::new(format!(
                "the covering array has {}, more than {}",
                counted(covering as u64, "row"),
                count(rows)
            ))
            .help("raise --rows or leave it out, or lower --strength")),
            None => Ok(planned.max(covering as u64)),
        }
    }
}
