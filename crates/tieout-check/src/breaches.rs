//! The rows that break each rule, for work that needs them rather than a verdict.

use std::sync::Arc;

use tieout_dataset::{Context, Dataset, RowSet};
use tieout_model::rules::{Declared, Rule};
use tieout_model::{CheckRequest, Error, Result};

use crate::outcome::Failures;
use crate::run::Run;
use crate::{Opener, RuleFile, attempt};

/// Whether single rows fail `check`.
pub fn is_of_rows(check: &Declared) -> bool {
    use Rule::*;
    matches!(check.rule, Values(_) | Unique | Row(_) | References(_) | Order(..) | NoGaps(_) | NoOverlap(_))
}

/// Each check of single rows that any row of `dataset` fails, with those rows. `file` must have been
/// [fitted](RuleFile::fitted). Such a check that cannot be run is an error; other checks are passed over.
pub fn breaches(
    request: &CheckRequest,
    file: &RuleFile,
    dataset: Arc<dyn Dataset>,
    open: Opener,
    mask: &[String],
    context: &Context,
) -> Result<Vec<(Declared, RowSet)>> {
    if !file.rules.declared().iter().any(is_of_rows) {
        return Ok(Vec::new());
    }
    let mut run = Run::new(request, file, dataset, open, mask, context)?;
    for (check, _) in run.checks.iter_mut().zip(&run.declared).filter(|(_, declared)| !is_of_rows(declared)) {
        *check = Err(Error::new("it is not about single rows"));
    }
    let mut found = Vec::new();
    for (check, outcome) in run.declared.iter().zip(attempt::settle(&run)?.0).filter(|(check, _)| is_of_rows(check)) {
        if let Failures::Rows(rows, 1..) = outcome.map_err(|error| file.locate(check.line, error))?.failures {
            found.push((check.clone(), rows));
        }
    }
    Ok(found)
}
