//! `rows`, `distinct`, `quantile` and `freshness`: one measure of the table, or of each group.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tieout_model::rules::{Bounds, Quantile};
use tieout_model::{Error, Result, ValueType};
use tieout_sql::spark::Attempt;
use tieout_values::column::Kind;
use tieout_values::{Number, Value, text};

use super::sorter::{Entry, Next};
use super::{Keyed, Layout, Sorted, counts, key, sorting};
use crate::Cluster;
use crate::measure::{Measure, Rows, Worker};
use crate::outcome::{Failures, Listing, Outcome};
use crate::plan::Planner;
use crate::reader::{Limit, counted, is_open, share, type_of_bound};
use crate::run::Run;

/// What to do with the measure of each group.
struct Judge<'a> {
    run: &'a Run<'a>,
    by: &'a [String],
    /// What the measure is called.
    label: String,
    limits: Vec<Limit>,
}

impl<'a> Judge<'a> {
    fn new(planner: &Planner<'a>, label: impl Into<String>, limits: Vec<Limit>) -> Self {
        Self { run: planner.run, by: &planner.check.by, label: label.into(), limits }
    }

    fn admits(&self, measure: &Value) -> bool {
        self.limits.iter().all(|limit| limit.admits(measure))
    }

    fn whole(&self, measure: Option<Value>, rows: u64) -> Outcome {
        let passes = measure.as_ref().map(|measure| self.admits(measure));
        let detail = measure.map(|measure| match key::shown(measure) {
            Value::Unreadable(text) => format!("`{text}` does not read as the rule's type"),
            measure => format!("the {} is {measure}", self.label),
        });
        Outcome::new(Failures::Whole(passes), Some(rows), detail)
    }

    /// Gives each group a state that `add` takes its entries into, and from which `measure` gives its measure, or
    /// `None` if it has nothing to judge.
    fn walk<S: Default>(
        &self,
        sorted: &Sorted,
        mut add: impl FnMut(&mut S, Entry),
        mut measure: impl FnMut(S) -> Option<Value<'static>>,
    ) -> Result<Outcome> {
        let columns = self.by.iter().chain([&self.label]).cloned().collect();
        let (mut state, mut failed, mut groups) = (S::default(), Listing::new(columns, self.run), 0);
        sorted.sorter.walk(|next| {
            match next {
                Next::Entry(entry) => add(&mut state, entry),
                Next::End(_) if self.by.is_empty() => {}
                Next::End(group) => {
                    let Some(measure) = measure(std::mem::take(&mut state)) else { return Ok(()) };
                    groups += 1;
                    if !self.admits(&measure) {
                        failed.add(key::values(group).chain([measure]).map(key::shown).collect())?;
                    }
                }
            }
            Ok(())
        })?;
        Ok(match self.by {
            [] => self.whole(measure(state), sorted.evaluated),
            _ => Outcome::new(Failures::Groups(failed, groups), Some(sorted.evaluated), None),
        })
    }
}

struct RowCount<'a>(Judge<'a>, AtomicU64);

impl Measure for RowCount<'_> {
    fn worker(&self) -> Option<Box<dyn Worker + '_>> {
        Some(Box::new(|rows: &Rows| {
            self.1.fetch_add(rows.count_chosen(), Relaxed);
            Ok(())
        }))
    }

    fn finish(self: Box<Self>, _: u64) -> Result<Outcome> {
        let rows = self.1.into_inner();
        Ok(self.0.whole(Some(counted(rows)), rows))
    }

    fn on_cluster(&self, cluster: &dyn Cluster, when: &str) -> Attempt<Option<String>> {
        cluster.groups(&["count(*)".to_owned()], when, &[], &mut |batch| {
            self.1.fetch_add(counts(batch).sum(), Relaxed);
            Ok(())
        })?;
        Ok(None)
    }
}

pub fn rows<'a>(planner: &mut Planner<'a>, bounds: &Bounds) -> Result<Box<dyn Measure + 'a>> {
    let judge = Judge::new(planner, "row count", Limit::on_count(bounds)?);
    if judge.by.is_empty() {
        return Ok(Box::new(RowCount(judge, AtomicU64::new(0))));
    }
    sorting(planner, Default::default(), Layout::Counted, move |sorted| {
        judge.walk(&sorted, |rows: &mut u64, entry| *rows += entry.number, |rows| Some(counted(rows)))
    })
}

pub fn distinct<'a>(planner: &mut Planner<'a>, bounds: &Bounds) -> Result<Box<dyn Measure + 'a>> {
    let judge = Judge::new(planner, "distinct count", Limit::on_count(bounds)?);
    let keyed = Keyed::plan(planner, &planner.check.columns, None)?;
    sorting(planner, [keyed, Keyed::default()], Layout::Counted, move |sorted| {
        let add = |values: &mut u64, entry: Entry| *values += u64::from(!entry.first.is_empty());
        judge.walk(&sorted, add, |values| Some(counted(values)))
    })
}

pub fn quantile<'a>(planner: &mut Planner<'a>, rule: &Quantile) -> Result<Box<dyn Measure + 'a>> {
    let (at, mut bounds) = (share(&rule.at)?, Bounds::default());
    (bounds.min, bounds.max) = (rule.min.clone(), rule.max.clone());
    let needs = bounds.limits().next().and_then(|limit| type_of_bound(limit.1));
    let keyed = Keyed::plan(planner, &planner.check.columns, needs)?;
    let limits = Limit::all(&bounds, |scalar| keyed.0[0].1.bound(scalar, planner.run.now))?;
    let judge = Judge::new(planner, format!("{} quantile", rule.at), limits);
    sorting(planner, [keyed, Keyed::default()], Layout::Counted, move |sorted| {
        // A first walk counts the values of each group that has any.
        let (mut counts, mut count) = (Vec::new(), 0);
        sorted.sorter.walk(|next| {
            match next {
                Next::Entry(entry) if !entry.first.is_empty() => count += entry.number,
                Next::End(_) if count > 0 => counts.push(std::mem::take(&mut count)),
                _ => {}
            }
            Ok(())
        })?;
        let mut ranks = counts.into_iter().map(|count| rank(&at, count));
        // The values still to pass, and the quantile. A value that has no place in the order spoils it.
        let add = |(left, found): &mut (Option<u64>, Option<Value<'static>>), entry: Entry| {
            if !entry.first.is_empty() {
                let left = left.get_or_insert_with(|| ranks.next().unwrap_or(1));
                if (1..=entry.number).contains(left) || !key::is_ordered(entry.first) {
                    *found = Some(key::value(entry.first));
                }
                *left = left.saturating_sub(entry.number);
            }
        };
        judge.walk(&sorted, add, |state| state.1)
    })
}

/// Which of `count` values, from 1, is the least that the share `at` of them does not exceed.
fn rank(at: &Number, count: u64) -> u64 {
    let exact = at * &Number::new(count.into(), 0);
    let whole = exact.truncated(0);
    (whole.at_scale(0).unwrap_or(0) as u64 + u64::from(whole < exact)).max(1)
}

pub fn freshness<'a>(planner: &mut Planner<'a>, age: &str) -> Result<Box<dyn Measure + 'a>> {
    let Some(Value::Interval(0, age @ 0..)) = text::interval(age) else {
        let error = Error::new(format!("`{age}` is not an age in days, hours or less"));
        return Err(error.help("write it like 36h, 2d or 15m"));
    };
    let keyed = Keyed::plan(planner, &planner.check.columns, Some(ValueType::Timestamp))?;
    let (column, now) = (&keyed.0[0].0, planner.run.now);
    if !(is_open(Kind::of(&column.field)) || Kind::of(&column.field).is_instant()) {
        return Err(Error::new(format!("the column `{}` holds no dates or timestamps", column.name)));
    }
    let judge = Judge::new(planner, "latest value", vec![Limit::new(">=", Value::Instant(now - age))]);
    sorting(planner, [keyed, Keyed::default()], Layout::Greatest, move |sorted| {
        let add = |latest: &mut Vec<u8>, entry: Entry| entry.first.clone_into(latest);
        judge.walk(&sorted, add, |latest| Some(key::value(&latest)))
    })
}
