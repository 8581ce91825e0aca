//! The rules that each row meets or fails by itself, for rows that are still being made.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::buffer::BooleanBuffer;
use tieout_dataset::{Batch, Context, Dataset, Positions};
use tieout_model::rules::{Declared, Rule};
use tieout_model::{CheckRequest, Data, Error, Result};
use tieout_sql::shared::Condition;

use crate::RuleFile;
use crate::attempt::chosen_by;
use crate::measure::{Measure, Rows};
use crate::plan::Planner;
use crate::run::Run;
use crate::sql::Compiled;

/// A check's measure, if it judges single rows, and its `when`.
type Planned<'a> = (Option<Box<dyn Measure + 'a>>, Option<&'a Condition>);

/// Says which rows of a batch fail a check, just as a run would.
pub struct Sieve<'a> {
    run: &'a Run<'a>,
    compiled: &'a Compiled,
    checks: Vec<Planned<'a>>,
    columns: Vec<usize>,
}

impl Sieve<'_> {
    /// Whether a check judges each row by itself.
    pub fn takes(check: &Declared) -> bool {
        matches!(check.rule, Rule::Values(_) | Rule::Row(_))
    }

    /// Gives `work` a sieve for batches that have the columns of `dataset`. It knows the checks by their places in
    /// [`RuleFile::declared`].
    pub fn with<T>(
        request: &CheckRequest,
        file: &RuleFile,
        dataset: Arc<dyn Dataset>,
        context: &Context,
        work: impl FnOnce(&Sieve) -> Result<T>,
    ) -> Result<T> {
        let open = |_: &Data| Err(Error::internal("a rule for single rows names another dataset"));
        let columns = (0..dataset.schema().fields().len()).collect();
        let run = Run::new(request, file, dataset, &open, &[], context)?;
        let compiled = Compiled::new(&run, run.checks.iter().flatten(), false)?;
        let plan = |index: usize| {
            let check = run.checks[index].as_ref().map_err(Clone::clone)?;
            let measure =
                Self::takes(check).then(|| Planner::new(&run, check, &[], context.clone()).measure(&compiled));
            Ok((measure.transpose()?, check.when.as_deref().map(|when| compiled.condition(when)).transpose()?))
        };
        let located = |index: usize| plan(index).map_err(|error| file.locate(run.declared[index].line, error));
        let checks = (0..run.checks.len()).map(located).collect::<Result<_>>()?;
        work(&Sieve { run: &run, compiled: &compiled, checks, columns })
    }

    /// For each of `checks`, the rows that fail it. For one that does not judge single rows: those that it looks at.
    pub fn sift(&self, columns: &[ArrayRef], checks: &[usize]) -> Result<Vec<BooleanBuffer>> {
        let count = columns.first().map_or(0, |column| column.len());
        let batch = Batch::new(columns.to_vec(), Positions::Run(0..count as u64));
        let rows = Rows::new(&batch, &self.columns);
        let has_sql = |&at: &usize| self.checks[at].1.is_some() || matches!(self.run.declared[at].rule, Rule::Row(_));
        let typed = if checks.iter().any(has_sql) { self.compiled.convert(&rows, || ())? } else { None };
        let rows = Rows { typed: typed.as_ref(), ..rows };
        let sift = |index: usize| {
            let (measure, when) = &self.checks[index];
            let chosen = when.map(|when| chosen_by(when, &rows)).transpose()?;
            let rows = Rows { chosen: chosen.as_ref(), ..rows };
            let failing = measure.as_ref().map(|measure| measure.failing(&rows)).transpose()?;
            Ok(rows.chosen_of(failing.unwrap_or_else(|| BooleanBuffer::new_set(count))))
        };
        let located = |&at: &usize| sift(at).map_err(|error| self.run.file.locate(self.run.declared[at].line, error));
        checks.iter().map(located).collect()
    }
}
