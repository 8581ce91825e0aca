//! Causes for the changed cells that a cluster counted, from a sample of them.

use std::collections::BTreeMap;

use tieout_model::Result;

use crate::Case;
use crate::cause::{Explained, Label};

/// How many of a column's cells that were never fetched each label stands for. Together they are all of those.
pub fn shares(case: &Case, explained: &Explained) -> Result<BTreeMap<Label, u64>> {
    let column = explained.explainer.column;
    let unseen = case.whole.cells(column).changed - case.changed_cells(column);
    let Some(counted) = case.plan.counted.as_ref().filter(|_| unseen > 0) else { return Ok(BTreeMap::new()) };
    let mut seen: BTreeMap<Label, u64> = BTreeMap::new();
    match case.outcome.sink.cells_where(column, |position| counted.sample.contains(position))? {
        Some(cells) => explained.explainer.labels(&cells).into_iter().for_each(|it| *seen.entry(it).or_default() += 1),
        None => seen.extend(explained.labels.iter().map(|(&label, count)| (label, count.cells))),
    }
    // Each share is the step between two running totals, so that rounding loses nothing.
    let (total, mut so_far) = (seen.values().sum::<u64>(), 0);
    let share = |(label, cells): (Label, u64)| {
        so_far += cells;
        (label, scaled(so_far, total, unseen) - scaled(so_far - cells, total, unseen))
    };
    Ok(seen.into_iter().map(share).collect())
}

/// What `part` of a `sample` stands for in the `whole`.
pub fn scaled(part: u64, sample: u64, whole: u64) -> u64 {
    (u128::from(part) * u128::from(whole) / u128::from(sample.max(1))) as u64
}
