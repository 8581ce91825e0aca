//! More rows, which bring a sample's distributions near to those of the data.

use tieout_dataset::sample::lot;
use tieout_dataset::{Context, ScanRequest, for_each_batch};
use tieout_model::words::count;
use tieout_model::{Error, Result};

use crate::Studied;
use crate::selection::{Reason, Selection};
use crate::table::Prepared;
use crate::witnesses::{Row, describe};

/// Up to so many rows are each the best of several. A cover holds more than its share of rare values, and they make up
/// for that. Any others are drawn by lot alone.
const MOST_BALANCED: usize = 5_000;
const CHOICES: usize = 12;
/// The bytes that a chosen row takes, and each of its blocks.
const ROW_BYTES: usize = 250;
const BLOCK_BYTES: usize = 8;

/// Fills the largest table up to so many `rows`, and each other one up to the same share of its own.
pub fn fill(
    selection: &mut Selection,
    tables: &[Prepared],
    studied: &[Studied],
    rows: u64,
    context: &Context,
) -> Result<()> {
    let largest = studied.iter().map(|table| table.witnesses.rows).max().unwrap_or(0).max(1);
    let goal = |table: &Studied| {
        (u128::from(table.witnesses.rows) * u128::from(rows.min(largest)) / u128::from(largest)) as usize
    };
    let bytes: usize =
        studied.iter().map(|table| goal(table) * (ROW_BYTES + BLOCK_BYTES * table.model.specs.len())).sum();
    if bytes > context.share(50).max(16 << 20) {
        let error = Error::new(format!("a sample of {} rows does not fit the memory limit", count(rows)));
        return Err(error.help("raise --memory-limit, or lower --rows"));
    }
    for table in selection.order() {
        let wanted = goal(&studied[table]).saturating_sub(selection.rows[table].len());
        if wanted > 0 {
            selection.describe(table)?;
            let rows = draw(selection, table, &tables[table], &studied[table], wanted, context)?;
            rows.into_iter().for_each(|row| selection.add((table, row.position), Reason::Filling, Some(row.blocks)));
            selection.close()?;
        }
    }
    Ok(())
}

/// How many rows to draw by lot, of which so many are `wanted`.
pub fn to_draw(wanted: u64) -> u64 {
    (wanted.saturating_add(wanted.min(MOST_BALANCED as u64) * (CHOICES as u64 - 1)) / 10 + 20).saturating_mul(11)
}

/// So many rows of a table that are not chosen yet.
fn draw(
    selection: &Selection,
    index: usize,
    table: &Prepared,
    studied: &Studied,
    wanted: usize,
    context: &Context,
) -> Result<Vec<Row>> {
    let (dataset, found, chosen) = (&*table.source.dataset, &studied.witnesses, &selection.rows[index]);
    let balanced = wanted.min(MOST_BALANCED);
    let enough = wanted + balanced * (CHOICES - 1);
    // Another lot than that of the candidates, some of which were chosen.
    let own_lot = |position: u64| lot(lot(position) >> 1);
    let luck = (u64::MAX / found.rows).saturating_mul(((enough + chosen.len()) as u64 / 10 + 20) * 11);
    context.progress().begin("filling up", found.rows);
    let scan = || {
        for_each_batch(vec![(dataset, ScanRequest::new([], context))], Vec::new, |drawn, _, batch| {
            drawn.extend(batch.without_blank()?.positions.iter().filter(|position| own_lot(*position) <= luck));
            Ok(())
        })
    };
    let mut drawn: Vec<u64> = studied.drawn.clone().map_or_else(|| scan().map(|drawn| drawn.concat()), Ok)?;
    drawn.retain(|position| !chosen.contains_key(position));
    drawn.sort_unstable_by_key(|&position| (own_lot(position), position));
    drawn.truncate(enough);
    let mut rows = describe(dataset, &studied.model, &drawn, context)?;
    rows.sort_unstable_by_key(|row| (own_lot(row.position), row.position));
    let choices = rows.split_off((wanted - balanced).min(rows.len()));

    let mut held = vec![0.0; found.counts.len()];
    let all = selection.blocks(index).chain(rows.iter().map(|row| &row.blocks[..]));
    all.flatten().for_each(|&block| held[block as usize] += 1.0);
    for group in choices.chunks((choices.len() / balanced).max(1)).take(balanced) {
        let share = (chosen.len() + rows.len() + 1) as f64 / found.rows as f64;
        // How far a block is behind, in standard deviations.
        let behind = |&block: &u32| {
            let expected = share * found.counts[block as usize] as f64;
            (expected - held[block as usize] - 0.5) / (expected + 1.0).sqrt()
        };
        let worth = |row: &Row| row.blocks.iter().map(behind).sum::<f64>();
        let best = group.iter().max_by(|a, b| worth(a).total_cmp(&worth(b))).cloned();
        best.iter().flat_map(|row| &row.blocks).for_each(|&block| held[block as usize] += 1.0);
        rows.extend(best);
    }
    Ok(rows)
}
