//! Copying just what a comparison needs of datasets that can be read only once.

use std::sync::Arc;

use tieout_connect::{Compared, Narrowed, Pair};
use tieout_dataset::{Dataset, Held, Wanted, spool_only};
use tieout_diff::{Origin, Plan, Proven};
use tieout_model::{DiffRequest, Narrowing, Result, Side, Sides};
use tieout_values::column::Kind;

use crate::Session;

type Datasets = Sides<Arc<dyn Dataset>>;

impl Session {
    /// The plan of a diff, whose datasets can be read again.
    pub(crate) fn plan(&self, request: &DiffRequest, datasets: Datasets) -> Result<Plan> {
        let filters = Sides { source: request.source.filter.as_deref(), target: request.target.filter.as_deref() };
        let plan = |origins| Plan::new(request, &self.mask, origins, &self.context);
        if datasets.iter().all(|dataset| dataset.is_repeatable()) {
            return plan(self.filtered(datasets, filters)?);
        }
        let outline = plan(without_rows(&datasets))?;
        let mut wanted = Sides::try_from_fn(|side| wanted(&outline, side, filters[side]))?;
        // Break files have every column of a row.
        for side in Side::BOTH.into_iter().filter(|_| request.breaks.is_some()) {
            wanted[side].columns = Wanted::all(&*datasets[side]).columns;
        }
        let (copies, narrowed) = self.copies(&datasets, &wanted, request.narrowing, compared(request, &outline))?;
        let Some(narrowed) = narrowed else { return plan(self.filtered(copies, filters)?) };
        let origin = |side| Origin { dataset: copies[side].clone(), rows: Some(narrowed.doubted[side].clone()) };
        let mut plan = plan(Sides::from_fn(origin))?;
        plan.proven = Some(Proven::new(narrowed.equal, narrowed.sizes));
        Ok(plan)
    }

    /// All rows that count of both sides, with at least the columns of the plan that `outline` makes.
    pub(crate) fn origins(
        &self,
        datasets: Datasets,
        filters: Sides<Option<&str>>,
        outline: impl FnOnce(Sides<Origin>) -> Result<Plan>,
    ) -> Result<Sides<Origin>> {
        if datasets.iter().all(|dataset| dataset.is_repeatable()) {
            return self.filtered(datasets, filters);
        }
        let outline = outline(without_rows(&datasets))?;
        let wanted = Sides::try_from_fn(|side| wanted(&outline, side, filters[side]))?;
        self.filtered(self.copies(&datasets, &wanted, Narrowing::Never, Err(String::new()))?.0, filters)
    }

    fn copies(
        &self,
        datasets: &Datasets,
        wanted: &Sides<Wanted>,
        narrowing: Narrowing,
        compared: Result<Compared, String>,
    ) -> Result<(Datasets, Option<Narrowed>)> {
        match Pair::of(datasets.as_ref().map(|dataset| &**dataset)) {
            Some(pair) => pair.fetch(wanted.as_ref(), narrowing, compared, &self.context),
            None => Ok((self.on_both(|side| spool_only(datasets[side].clone(), &wanted[side], &self.context))?, None)),
        }
    }

    fn filtered(&self, datasets: Datasets, filters: Sides<Option<&str>>) -> Result<Sides<Origin>> {
        Sides::try_from_fn(|side| self.origin(datasets[side].clone(), filters[side]))
    }
}

/// The datasets' columns, with which a plan can be made before anything is read.
fn without_rows(datasets: &Datasets) -> Sides<Origin> {
    datasets.as_ref().map(|dataset| Origin::from(Arc::new(Held::new(dataset.clone(), Vec::new())) as Arc<dyn Dataset>))
}

/// What `plan` and `filter` use of one side.
fn wanted(plan: &Plan, side: Side, filter: Option<&str>) -> Result<Wanted> {
    let schema = plan.origins[side].dataset.schema();
    let mut wanted = filter.map(|filter| tieout_sql::wanted_by(filter, schema)).transpose()?.unwrap_or_default();
    // Where text is read as numbers or dates, all its rows settle how, whether they count or not.
    let kind = |side: Side, column| Kind::of(plan.views[side].schema().field(column));
    let is_spelled = |column: usize| {
        let other = kind(side.other(), column);
        let typed = other.is_number() || other.is_instant() || other == Kind::Mixed;
        kind(side, column).is_text() && (typed || plan.columns[column].rules.value_type.is_some())
    };
    if (0..plan.columns.len()).any(is_spelled) {
        wanted.tests.clear();
    }
    Ok(wanted.and(plan.columns.iter().map(|column| column.selectors[side].column)))
}

/// What servers must compare to prove rows equal, or why their word would not be enough.
fn compared(request: &DiffRequest, plan: &Plan) -> Result<Compared, String> {
    let tolerant = [&request.abs_tol, &request.rel_tol, &request.time_tol].iter().any(|given| !given.is_empty());
    let reason = match &plan.key {
        _ if request.source.filter.is_some() || request.target.filter.is_some() => {
            "servers cannot be trusted with --where; put the condition in a #sql: query"
        }
        _ if !request.types.is_empty() => "servers cannot read text as --type does",
        _ if plan.columns.is_empty() => "no column is on both sides",
        None => "there is no primary key; give --key or --no-key",
        Some(key) if key.is_empty() && tolerant => "a tolerance needs a key",
        Some(key) => {
            let columns = plan.columns.iter().map(|column| column.selectors.as_ref().map(|selector| selector.column));
            return Ok(Compared::new(columns.collect(), key.clone()));
        }
    };
    Err(reason.to_owned())
}
