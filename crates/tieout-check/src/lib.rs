//! Holds a dataset against rules.
//!
//! Each declared check is planned as a *measure*. One scan hands every batch to all of them, and each then gives its
//! *outcome*, or an error that spoils no other. Only SQL that needs a whole query reads the data again.

mod attempt;
mod breaches;
mod cluster;
mod column;
mod contract;
mod describe;
mod file;
mod keys;
mod measure;
mod needs;
mod others;
mod outcome;
mod plan;
mod reader;
mod results;
mod run;
mod schema;
mod sieve;
mod sorted;
mod sql;
mod streamed;
mod values;
mod write;

use std::sync::Arc;

use tieout_dataset::{Context, Dataset};
use tieout_model::{CheckRequest, Data, Findings, Report, ReportKind, Result};

pub use crate::breaches::{breaches, is_of_rows};
pub use crate::cluster::{Adding, Cluster, Judged, RowCheck, RowTest, Wanted, check_on};
pub use crate::column::{Cells, Column, Source};
pub use crate::file::{RuleFile, from_yaml, parse};
pub use crate::reader::{Reader, compare, keyed, type_of_bound, typed};
use crate::run::Run;
pub use crate::run::time_of_run;
pub use crate::sieve::Sieve;
pub use crate::values::spark::{comparable, written};
pub use crate::write::FAILED_FILE;

/// Opens another dataset that the rules name, with only the rows that its filter chooses.
pub type Opener<'a> = &'a (dyn Fn(&Data) -> Result<Arc<dyn Dataset>> + Sync);

/// Holds the rows of `dataset` that the request's filter chooses against the rules of `file`.
///
/// The columns in `mask` are checked by their real values, which appear nowhere.
pub fn check(
    request: &CheckRequest,
    file: &RuleFile,
    dataset: Arc<dyn Dataset>,
    open: Opener,
    mask: &[String],
    context: &Context,
) -> Result<Report> {
    let file = &file.fitted(request, &*dataset)?;
    write::refuse_inputs(request, file, [request.data.location.as_str()])?;
    let run = Run::new(request, file, dataset, open, mask, context)?;
    let files = write::Files::create(&run)?;
    let (outcomes, read) = attempt::settle(&run)?;
    let broken = results::broken_rows(&run, &outcomes, read.end);
    let (verdict, mut findings) = results::report(&run, &outcomes, &read, broken.count())?;
    findings.data.notes.extend(file.notes.iter().cloned());
    files.write(&run, &outcomes, (&broken, read.end), &mut findings)?;
    Ok(Report::new(ReportKind::Check, verdict, Findings::Check(Box::new(findings))))
}
