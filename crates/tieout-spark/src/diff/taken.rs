//! The rows that have been fetched, and the counts of those that have not.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array, RecordBatch};
use tieout_dataset::{Dataset, RowSet, Wanted, arrow_error};
use tieout_diff::{Counted, Origin, Plan, Tally};
use tieout_model::words::counted;
use tieout_model::{Error, Result, Side, Sides};
use tieout_sql::spark::{Attempt, cannot};

use super::census::{Figures, Listed};
use super::job::Job;
use crate::changed_meanwhile;
use crate::fetched::Fetched;

/// Some keys.
pub enum Lots {
    Listed(Vec<Listed>),
    /// Too many to list: a query for their lots, and their counts.
    Query(String, Figures),
}

/// What has come back of one side.
struct Rows {
    fetched: Arc<Fetched>,
    /// The rows of the keys that were asked for. Others are only in the baseline.
    asked: Vec<u64>,
    sample: Vec<u64>,
    baseline: Vec<u64>,
}

pub struct Taken<'a> {
    job: &'a Job<'a>,
    sides: Sides<Option<Rows>>,
    /// The relations of the lots that have been fetched.
    pub lots: Vec<String>,
    /// The counts of all other keys.
    pub left: Figures,
    /// Columns, each with its changed cells among those.
    pub cells: Vec<(usize, u64)>,
}

impl<'a> Taken<'a> {
    pub fn new(job: &'a Job<'a>, all: Figures) -> Self {
        let rows = |side: Side| {
            let table = job.tables[side]?;
            // Break files have every column of a row.
            let wanted = match job.request.breaks {
                Some(_) => Wanted::all(table),
                None => Wanted::of(job.plan.columns.iter().map(|column| column.selectors[side].column)),
            };
            let fetched = Fetched::new(table, wanted.columns, job.context);
            Some(Rows { fetched, asked: Vec::new(), sample: Vec::new(), baseline: Vec::new() })
        };
        Self { job, sides: Sides::from_fn(rows), lots: Vec::new(), left: all, cells: Vec::new() }
    }

    /// How many rows have come back.
    pub fn rows(&self) -> u64 {
        self.sides.iter().flatten().map(|rows| rows.fetched.size().rows).sum()
    }

    /// Fetches the rows of some keys, and with them those whose lots are up to a `baseline`.
    pub fn fetch(&mut self, lots: Lots, baseline: Option<i64>) -> Attempt<()> {
        let job = self.job;
        let (relation, hint, figures) = match lots {
            Lots::Listed(keys) if keys.is_empty() && baseline.is_none() => return Ok(()),
            Lots::Listed(keys) => {
                let mut figures = Figures::default();
                keys.iter().for_each(|key| figures.add(key.figures));
                (self.upload(&keys)?, "/*+ BROADCAST(asked) */ ", figures)
            }
            Lots::Query(_, figures) if figures.rows() > job.cluster.limits().stream => {
                return cannot(format!("{} would have to be fetched and judged here", counted(figures.rows(), "row")));
            }
            Lots::Query(query, figures) => (format!("(SELECT l1, l2, false AS is_sample FROM ({query}))"), "", figures),
        };
        job.context.progress().begin("fetching rows", figures.rows());
        let fetch = |side: Side, rows: &mut Option<Rows>| {
            let Some((rows, table)) = rows.as_mut().zip(job.tables[side]) else { return Ok(()) };
            let in_baseline = baseline.map_or("false".to_owned(), |end| format!("l1 <= {end}L"));
            let query = format!(
                "SELECT {hint}{}, is_sample, {in_baseline} FROM (SELECT *, {} FROM {})
  LEFT JOIN {relation} AS asked USING (l1, l2) WHERE is_sample IS NOT NULL OR {in_baseline}",
                table.columns(rows.fetched.columns.iter().copied()),
                job.lots(side),
                table.from,
            );
            let before = rows.asked.len();
            if figures.sides[side] > 0 || baseline.is_some() {
                rows.fetched.fetch(&query, job.context, |marks, first| {
                    let (asked, in_baseline) = (marks.column(0).as_boolean(), marks.column(1).as_boolean());
                    for ((asked, in_baseline), position) in asked.iter().zip(in_baseline).zip(first..) {
                        rows.asked.extend(asked.map(|_| position));
                        rows.sample.extend((asked == Some(true)).then_some(position));
                        rows.baseline.extend((in_baseline == Some(true)).then_some(position));
                    }
                    Ok(())
                })?;
            }
            if (rows.asked.len() - before) as u64 == figures.sides[side] { Ok(()) } else { Err(changed_meanwhile()) }
        };
        let Sides { source, target } = &mut self.sides;
        std::thread::scope(|scope| {
            let other = scope.spawn(|| fetch(Side::Target, target));
            fetch(Side::Source, source).and(other.join().unwrap_or_else(|_| Err(Error::internal("a panic"))))
        })?;
        self.left.remove(figures);
        self.lots.push(relation);
        Ok(())
    }

    fn upload(&self, keys: &[Listed]) -> Result<String> {
        let half = |at: usize| Arc::new(Int64Array::from_iter_values(keys.iter().map(|key| key.lot[at]))) as ArrayRef;
        let samples = Arc::new(BooleanArray::from(keys.iter().map(|key| key.is_sample).collect::<Vec<_>>()));
        let batch = RecordBatch::try_from_iter([("l1", half(0)), ("l2", half(1)), ("is_sample", samples)]);
        let batch = batch.map_err(arrow_error)?;
        self.job.cluster.upload(&batch.schema(), &[batch], self.job.context)
    }

    /// The plan for what has come back.
    pub fn plan(&self) -> Result<Plan> {
        let (job, set) = (self.job, |positions: &[u64]| Arc::new(RowSet::of(positions)));
        let origin = |side: Side| match &self.sides[side] {
            Some(rows) => Origin { dataset: rows.fetched.clone(), rows: Some(set(&rows.asked)) },
            None => job.plan.origins[side].clone(),
        };
        let mut plan = Plan::new(job.request, job.mask, Sides::from_fn(origin), job.context)?;
        plan.key = Some(job.key.clone());
        let mut tally = self.left.tally();
        self.cells.iter().for_each(|&(column, cells)| tally.cells_mut(column).changed = cells);
        plan.counted = Some(Counted {
            tally,
            baseline: self.sides.as_ref().map(|rows| rows.as_ref().map(|rows| set(&rows.baseline))),
            sample: set(self.sides.source.as_ref().map_or(&[], |rows| &rows.sample)),
        });
        Ok(plan)
    }

    /// What the one comparator makes of the rows that have come back.
    pub fn tally(&self) -> Result<Tally> {
        Ok(tieout_diff::diff(&self.plan()?, self.job.context, |_| ())?.tally)
    }
}
