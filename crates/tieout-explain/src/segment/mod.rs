//! Where breaks concentrate.

mod condition;
mod files;
mod search;

use std::collections::BTreeMap;
use std::sync::Arc;

use tieout_dataset::{RowSet, ScanRequest, for_each_batch};
use tieout_model::{BreakKind, Result, Segment, Side};
use tieout_values::Value;

use self::condition::{Condition, Feature};
use self::files::Files;
use self::search::{Found, Table};
use crate::Case;
use crate::estimate::scaled;
use crate::rows::{Sample, sampler};

/// Fewer breaks than this concentrate anywhere by chance.
const LEAST_BREAKS: u64 = 3;
const SAMPLE_BREAKS: usize = 2048;
/// The changes of so many columns are looked at apart from changed rows as a whole.
const COLUMNS_APART: usize = 12;

/// Some breaks that may concentrate.
struct Breaks<'a> {
    kind: BreakKind,
    /// For the changes of one column.
    column: Option<usize>,
    rows: &'a RowSet,
    count: u64,
    /// The same with those that a cluster only counted.
    whole: u64,
}

/// The segments of each kind of break.
pub fn find(case: &Case) -> Result<Vec<Segment>> {
    let (sink, tally) = (&case.outcome.sink, &case.outcome.tally);
    // Where nearly every row is broken, so is nearly every row of any segment.
    let may_concentrate = |side, count: u64| count >= LEAST_BREAKS && count * 10 <= case.rows(side) * 9;
    let mut changed: Vec<usize> = case.columns().filter(|&column| case.changed_cells(column) > 0).collect();
    let only_column = changed.first().copied().filter(|_| changed.len() == 1);
    changed.retain(|&column| {
        let cells = case.whole.cells(column).changed;
        cells < case.whole.changed && may_concentrate(Side::Source, cells)
    });
    changed.sort_by_key(|&column| std::cmp::Reverse(case.changed_cells(column)));
    let rows_of = |&column: &usize| {
        let rows = RowSet::new(sink.ends.source);
        sink.cells(column)
            .try_for_each(|cells| cells.map(|cells| rows.extend(cells.positions(Side::Source).iter().copied())))?;
        Ok((column, rows))
    };
    let apart = changed.iter().take(COLUMNS_APART).map(rows_of).collect::<Result<Vec<_>>>()?;

    let only_in = Side::BOTH.map(|side| Breaks {
        kind: BreakKind::only_in(side),
        column: None,
        rows: &sink.only_in[side],
        count: tally.only_in[side],
        whole: case.whole.only_in[side],
    });
    let whole = Breaks {
        kind: BreakKind::Changed,
        column: None,
        rows: &sink.changed.source,
        count: tally.changed,
        whole: case.whole.changed,
    };
    let by_column = apart.iter().map(|(column, rows)| Breaks {
        kind: BreakKind::Changed,
        column: Some(*column),
        rows,
        count: case.changed_cells(*column),
        whole: case.whole.cells(*column).changed,
    });
    let sets: Vec<Breaks> = only_in
        .into_iter()
        .chain([whole])
        .chain(by_column)
        .filter(|set| set.count >= LEAST_BREAKS && may_concentrate(set.kind.side(), set.whole))
        .collect();

    let by_side = case.context.each(2, Vec::new, |found, index| {
        let sets: Vec<&Breaks> = sets.iter().filter(|set| set.kind.side() == Side::BOTH[index]).collect();
        found.push((index, of_side(case, Side::BOTH[index], &sets, only_column)?));
        Ok(())
    })?;
    let mut segments: Vec<Segment> = Vec::new();
    for found in by_side.into_iter().flatten().collect::<BTreeMap<_, _>>().into_values() {
        for (set, segment) in found {
            // A column's segment adds nothing to one of all changed rows that is the same, or picks the same rows.
            let extent = |segment: &Segment| (segment.rows, segment.share_of_all_rows);
            let known = |other: &Segment| {
                other.column.is_none()
                    && other.breaks == set.kind
                    && (other.condition == segment.condition || extent(other) == extent(&segment))
            };
            if set.column.is_none() || !segments.iter().any(known) {
                segments.push(segment);
            }
        }
    }
    segments.sort_by_key(|segment| segment.breaks == BreakKind::Changed);
    Ok(segments)
}

fn of_side<'s>(
    case: &Case,
    side: Side,
    sets: &[&'s Breaks<'s>],
    only_column: Option<usize>,
) -> Result<Vec<(&'s Breaks<'s>, Segment)>> {
    let usable: Vec<usize> =
        case.columns().filter(|&column| !case.is_masked(column) && !case.form(column).kind(side).is_nested()).collect();
    if sets.is_empty() || usable.is_empty() {
        return Ok(Vec::new());
    }
    // One fetch serves the samples of all sets.
    let (wanted, size) =
        (RowSet::new(case.outcome.sink.ends[side]), case.sample_size(side, SAMPLE_BREAKS * 4) / sets.len().max(4));
    sets.iter().for_each(|set| {
        wanted.extend(set.rows.iter().filter({
            let sampled = sampler(size.max(32), set.count);
            move |&position| sampled(position)
        }))
    });
    let broken = Sample::of(&case.outcome.rereads[side].broken, &usable, &wanted, case.context)?;
    let files = Files::of(case, side);
    let broken_table = Table::new(case, side, &usable, &broken).with_files(files.as_ref(), &broken);
    let members = |set: &Breaks| -> Vec<usize> {
        let sampled = sampler(size.max(32), set.count);
        (0..broken.positions.len())
            .filter(|&row| set.rows.contains(broken.positions[row]) && sampled(broken.positions[row]))
            .collect()
    };

    // Only columns in which the breaks themselves bunch up are worth reading for all rows.
    let members: Vec<Vec<usize>> = sets.iter().map(|set| members(set)).collect();
    let bunched = |index: &usize| members.iter().any(|rows| broken_table.may_bunch(*index, rows));
    let indices: Vec<usize> = (0..usable.len() + usize::from(files.is_some())).filter(bunched).collect();
    let columns: Vec<usize> = indices.iter().filter_map(|&index| usable.get(index).copied()).collect();
    let files = files.as_ref().filter(|_| indices.len() > columns.len());
    if indices.is_empty() {
        return Ok(Vec::new());
    }
    let (broken_table, baseline) = (broken_table.only(&indices), case.baseline(side, &columns, usize::MAX)?);
    let baseline_table = Table::new(case, side, &columns, &baseline).with_files(files, &baseline);

    let mut segments = Vec::new();
    for (&set, members) in sets.iter().zip(members) {
        let sound: Vec<usize> =
            (0..baseline.positions.len()).filter(|&row| !set.rows.contains(baseline.positions[row])).collect();
        // That a column changed where it had the values that changed is for its causes to say.
        let itself = set.column.or(only_column.filter(|_| set.kind == BreakKind::Changed));
        let (sampled, controls) = (members.len() as u64, sound.len() as u64);
        for mut found in search::segments(&broken_table, members, &baseline_table, sound, itself) {
            let is_exact = sampled == set.count && (found.breaks as u64 == sampled || found.range().is_none());
            let rows =
                if is_exact { found.breaks as u64 } else { count_exactly(case, set, files, &mut found, sampled)? };
            let (rows, others) = (scaled(rows, set.count, set.whole), case.rows(side) - set.whole);
            let mut segment = Segment::default();
            segment.breaks = set.kind;
            segment.column = set.column.map(|column| case.plan.columns[column].name().to_owned());
            segment.condition =
                found.conditions.iter().map(|condition| condition.to_sql(case, side)).collect::<Vec<_>>().join(" AND ");
            segment.rows = rows;
            segment.estimated = controls < others || set.count < set.whole;
            let alike = (found.controls as f64 * others as f64 / controls.max(1) as f64).min(others as f64);
            segment.share_of_all_rows = (rows as f64 + alike) / case.rows(side) as f64;
            segments.push((set, segment));
        }
    }
    Ok(segments)
}

/// How many of all the breaks meet the conditions. A range is first stretched: over all of them if it held the whole
/// sample, else over those that no sound row of the sample parts from it.
fn count_exactly(case: &Case, set: &Breaks, files: Option<&Files>, found: &mut Found, sampled: u64) -> Result<u64> {
    let side = set.kind.side();
    let dataset: &Arc<dyn tieout_dataset::Dataset> = &case.outcome.rereads[side].broken;
    let scan = |conditions: &[Condition]| {
        // A condition on the file needs no column, and any may stand in its place.
        let column =
            |condition: &Condition| if condition.feature == Feature::FILE { 0 } else { condition.feature.column };
        vec![(&**dataset, ScanRequest::new(conditions.iter().map(column), case.context).only(set.rows))]
    };
    if let Some((feature, low, high)) = found.range() {
        let sound = || found.sound.iter().flatten().filter(|_| (found.breaks as u64) < sampled);
        let (below, above) = (sound().filter(|value| *value < low).max(), sound().filter(|value| *value > high).min());
        let is_near =
            |value: &Value| below.is_none_or(|below| value > below) && above.is_none_or(|above| value < above);
        let ends = for_each_batch(
            scan(&found.conditions),
            || (low.clone(), high.clone()),
            |(low, high), _, batch| {
                for value in
                    (0..batch.len()).filter_map(|row| feature.value(case, side, &batch.columns[0], row)).filter(is_near)
                {
                    if std::mem::discriminant(&value) == std::mem::discriminant(low) {
                        (*low, *high) = (value.clone().min(low.clone()), value.max(high.clone()));
                    }
                }
                Ok(())
            },
        )?;
        let (lows, highs): (Vec<Value>, Vec<Value>) = ends.into_iter().unzip();
        found.stretch(lows.into_iter().min().zip(highs.into_iter().max()));
    }
    let counts = for_each_batch(
        scan(&found.conditions),
        || 0,
        |count, _, batch| {
            let meets = |row: &usize| {
                let mut conditions = found.conditions.iter().zip(&batch.columns);
                conditions.all(|(Condition { feature, test }, array)| {
                    match files.filter(|_| *feature == Feature::FILE) {
                        Some(files) => test.holds(files.at(batch.positions.get(*row))),
                        None => test.holds(feature.value(case, side, array, *row).as_ref()),
                    }
                })
            };
            *count += (0..batch.len()).filter(meets).count() as u64;
            Ok(())
        },
    )?;
    Ok(counts.into_iter().sum())
}
