//! Cells whose new value is that of another column of the source.

use tieout_dataset::RowSet;
use tieout_model::{Result, Side, Sides};
use tieout_values::{Habits, Pairing, Rules, Value};

use super::Explainer;
use crate::Case;
use crate::collector::Cells;
use crate::rows::{Sample, fetch, lot};

/// Gives each explainer the source columns that its unexplained cells come from.
pub fn find(case: &Case, columns: &mut [(Explainer, Option<Cells>)]) -> Result<()> {
    let probes_each = (case.sample_size(Side::Source, 4096) / columns.len().max(1)).clamp(8, 64);
    let probes_of = |(explainer, sample): &(Explainer, Option<Cells>)| -> Vec<(u64, Value<'static>)> {
        let Some(sample) = sample else { return Vec::new() };
        let probe = |row: usize| {
            (
                sample.positions(Side::Source)[row],
                rough(case, Side::Target, explainer.column, sample.values(Side::Target), row),
            )
        };
        let mut rows: Vec<usize> = explainer.unexplained(sample).map(|(row, _)| row).collect();
        rows.sort_by_key(|&row| lot(sample.positions(Side::Source)[row]));
        if rows.len() < 3 { Vec::new() } else { rows.into_iter().take(probes_each).map(probe).collect() }
    };
    let probes: Vec<_> = columns.iter().map(probes_of).collect();
    let positions: Vec<u64> = probes.iter().flatten().map(|probe| probe.0).collect();
    if positions.is_empty() {
        return Ok(());
    }
    let rows = Sample::of(
        &case.outcome.rereads.source.broken,
        &case.columns().collect::<Vec<_>>(),
        &RowSet::of(&positions),
        case.context,
    )?;
    for other in case.columns() {
        let theirs: Vec<Value> =
            (0..rows.positions.len()).map(|row| rough(case, Side::Source, other, &rows.columns[other], row)).collect();
        let at = |position: &u64| rows.positions.binary_search(position).ok().map(|row| &theirs[row]);
        for ((explainer, _), probes) in
            columns.iter_mut().zip(&probes).filter(|((explainer, _), _)| explainer.column != other)
        {
            if explainer.swaps.len() < 2
                && is_more_than_chance(
                    &probes.iter().filter_map(|(position, new)| Some((at(position)?, new))).collect::<Vec<_>>(),
                )
            {
                explainer.swaps.push((other, rows_swapped(case, explainer.column, other)?));
            }
        }
    }
    Ok(())
}

/// A cell's value in a form that is alike across columns of different types.
fn rough(case: &Case, side: Side, column: usize, array: &arrow::array::ArrayRef, row: usize) -> Value<'static> {
    let form = case.form(column);
    match form.canonical(side, form.cell(side, array, row)) {
        Value::Unreadable(text) => Value::Text(text).into_owned(),
        value => {
            value.as_decimal().map_or_else(|| value.clone().into_owned(), |number| Value::Number(number.into_owned()))
        }
    }
}

/// Whether the values of each pair are equal far more often than those of different pairs are.
fn is_more_than_chance(pairs: &[(&Value, &Value)]) -> bool {
    let (count, hits) = (pairs.len() as f64, pairs.iter().filter(|(theirs, new)| theirs == new).count() as f64);
    if hits < 3.0 {
        return false;
    }
    let across = pairs.iter().map(|(theirs, _)| pairs.iter().filter(|(_, new)| new == theirs).count()).sum::<usize>()
        as f64
        - hits;
    let (share, chance) = (hits / count, across / (count * (count - 1.0)));
    let surprise = |share: f64, chance: f64| if share > 0.0 { share * (share / chance).ln() } else { 0.0 };
    (across == 0.0 && share >= 0.5)
        || (share > chance && count * (surprise(share, chance.max(1e-3)) + surprise(1.0 - share, 1.0 - chance)) > 15.0)
}

/// Exactly the rows in which the new value of `column` is the source's value of `other`.
fn rows_swapped(case: &Case, column: usize, other: usize) -> Result<RowSet> {
    let (sink, forms) = (&case.outcome.sink, Sides { source: case.form(other), target: case.form(column) });
    let habits = Sides::from_fn(|side| Habits { settled: forms[side].settled(side).clone(), ..Habits::default() });
    let form = Pairing::new(Sides::from_fn(|side| forms[side].field(side)), &Rules::default(), habits.as_ref()).form;
    let (swapped, mut blocks) = (RowSet::new(sink.ends.source), sink.cells(column).peekable());
    // The other column is fetched for as many blocks at a time as fit in memory.
    let most = case.context.share(10) / case.plan.views.source.size().per_row();
    while blocks.peek().is_some() {
        let (mut group, wanted, mut rows) = (Vec::new(), RowSet::new(sink.ends.source), 0);
        while rows <= most
            && let Some(cells) = blocks.next().transpose()?
        {
            wanted.extend(cells.positions(Side::Source).iter().copied());
            rows += cells.len();
            group.push(cells);
        }
        let held = fetch(&case.outcome.rereads.source.broken, &[other], &wanted, case.context)?;
        case.context.each(
            group.len(),
            || (),
            |(), index| {
                let positions = group[index].positions(Side::Source);
                let arrays = Sides {
                    source: &held.pick(positions.iter().copied())?.column(0)?,
                    target: group[index].values(Side::Target),
                };
                let value = |side, row| form.canonical(side, form.cell(side, arrays[side], row));
                swapped.extend(
                    (0..positions.len())
                        .filter(|&row| value(Side::Source, row) == value(Side::Target, row))
                        .map(|row| positions[row]),
                );
                Ok(())
            },
        )?;
    }
    Ok(swapped)
}
