//! The rows of an earlier sample, found again in today's data by their values.

use std::sync::Arc;

use foldhash::HashMap;
use tieout_check::{Column, Source};
use tieout_dataset::{Batch, Context, Dataset, ScanRequest, for_each_batch};
use tieout_files::write::as_text;
use tieout_model::{Result, Side, Sides, ValueType};
use tieout_values::column::{Kind, undeclared};

use crate::key::Key;
use crate::pseudonym::Pseudonyms;
use crate::table::Prepared;

/// The positions of the rows of `table` that `earlier` has, and how many of its rows are no longer there.
///
/// Columns that only one of them has do not count, so that a new column does not make every row new.
pub fn find_again(
    table: &Prepared,
    earlier: Arc<dyn Dataset>,
    pseudonyms: Option<&Pseudonyms>,
    context: &Context,
) -> Result<(Vec<u64>, u64)> {
    let (today, earlier) = (&table.source, Source::new(earlier)?);
    let partner =
        |column: usize| Some(earlier.whole(earlier.names.iter().position(|name| *name == today.names[column])?));
    // Most formats hold a column of several kinds as its text.
    let was_spelt = |&column: &usize| {
        Kind::of(&today.whole(column).field) == Kind::Mixed
            && partner(column).is_some_and(|it| Kind::of(&it.field).is_text())
    };
    let spelt = Vec::from_iter((0..today.names.len()).filter(was_spelt));
    let key_without = |left_out: &[usize]| {
        let columns = (0..today.names.len()).filter(|column| !left_out.contains(column));
        let pair = |column: usize| {
            let mut own = today.whole(column);
            if spelt.contains(&column) {
                own.field = undeclared(own.field.name());
            }
            Some((own, partner(column)?))
        };
        let (source, target) = columns.filter_map(pair).unzip();
        let type_of = |own: &Column| spelt.contains(&own.index).then_some(ValueType::Text);
        Key::new(Sides { source: today, target: &earlier }, Sides { source, target }, type_of, context)
    };
    // Pseudonyms are slow to make, so the other columns sift the rows first.
    let (plain, whole) = (key_without(&table.hidden)?, key_without(&table.masked)?);
    let count = |key: &Key| -> Result<HashMap<u128, usize>> {
        let request = key.request(Side::Target, context);
        let columns = request.columns.clone();
        let start = || (key.printers(Side::Target, &columns), Vec::new());
        let found = for_each_batch(vec![(&*earlier.dataset, request)], start, |(printers, prints), _, batch| {
            prints.extend(printers.prints(&batch.without_blank()?)?.into_iter().map(|key| key.print));
            Ok(())
        })?;
        let mut counts = HashMap::default();
        found.into_iter().flat_map(|found| found.1).for_each(|print| *counts.entry(print).or_insert(0) += 1);
        Ok(counts)
    };
    let (likely, mut copies) = (count(&plain)?, count(&whole)?);
    let all = copies.values().sum::<usize>() as u64;
    if whole.columns.source.is_empty() {
        return Ok((Vec::new(), all));
    }

    let columns = crate::indices(&whole.columns.source);
    let start =
        || ([&plain, &whole].map(|key| key.printers(Side::Source, &columns)), HashMap::<u128, Vec<u64>>::default());
    let as_written = |batch: &Batch| {
        let mut batch = batch.clone();
        for (array, &column) in batch.columns.iter_mut().zip(&columns).filter(|own| spelt.contains(own.1)) {
            *array = Arc::new(as_text(array, today.dataset.schema().field(column)));
        }
        batch
    };
    context.progress().begin("finding the earlier rows", today.dataset.size().rows);
    let scan = vec![(&*today.dataset, ScanRequest::new(columns.iter().copied(), context))];
    let found = for_each_batch(scan, start, |([plain, whole], found), _, batch: Batch| {
        let batch = batch.without_blank()?;
        let rows = (0..).zip(plain.prints(&as_written(&batch))?).filter(|(_, key)| likely.contains_key(&key.print));
        let mut batch = batch.take(&rows.map(|row| row.0).collect::<Vec<u32>>())?;
        pseudonyms.iter().try_for_each(|pseudonyms| pseudonyms.apply(table, &columns, &mut batch.columns))?;
        for key in whole.prints(&as_written(&batch))? {
            // A thread meets rows in order, so the first that it finds are the earliest.
            if copies.get(&key.print).is_some_and(|&copies| copies > found.get(&key.print).map_or(0, Vec::len)) {
                found.entry(key.print).or_default().push(key.position);
            }
        }
        Ok(())
    })?;
    let found = found.into_iter().flat_map(|found| found.1);
    let mut found: Vec<(u64, u128)> =
        found.flat_map(|(print, rows)| rows.into_iter().map(move |row| (row, print))).collect();
    found.sort_unstable();
    found.retain(|(_, print)| copies.get_mut(print).filter(|left| **left > 0).map(|left| *left -= 1).is_some());
    let gone = all - found.len() as u64;
    Ok((found.into_iter().map(|row| row.0).collect(), gone))
}
