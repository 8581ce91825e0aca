//! What the values of a dataset's text columns show about their spelling.

use arrow::array::{Array, AsArray};
use arrow::datatypes::Field;
use tieout_base::Result;
use tieout_values::calendar::Zone;
use tieout_values::spelling::{Evidence, Given};
use tieout_values::{Habits, Value, cell};

use crate::{Batch, Context, Dataset, ScanRequest, for_each_batch, head};

/// The habits that the user gave for `dataset`, before any of its values is known.
pub fn habits(dataset: &dyn Dataset) -> Result<Habits> {
    let given = Given::new(dataset.options())?;
    let zone = dataset.options().timezone.as_deref().map(Zone::named).transpose()?;
    Ok(Habits { zone, settled: given.settle(Evidence::default()), given })
}

/// The evidence of the first rows of each of `columns`. It is good for a guess.
pub fn glance(dataset: &dyn Dataset, columns: &[usize], context: &Context) -> Result<Vec<Evidence>> {
    let mut seen = vec![Evidence::default(); columns.len()];
    if !columns.is_empty() {
        let mut context = context.clone();
        context.batch_rows = context.batch_rows.min(512);
        for batch in head(dataset, ScanRequest::new(columns.iter().copied(), &context), 200)? {
            observe(&mut seen, dataset, columns, &batch);
        }
    }
    Ok(seen)
}

/// The evidence of all rows of each of `columns`.
pub fn survey(dataset: &dyn Dataset, columns: &[usize], context: &Context) -> Result<Vec<Evidence>> {
    let nothing = || vec![Evidence::default(); columns.len()];
    if columns.is_empty() {
        return Ok(Vec::new());
    }
    context.progress().begin("settling spellings", dataset.size().rows);
    let scans = vec![(dataset, ScanRequest::new(columns.iter().copied(), context))];
    let seen = for_each_batch(scans, nothing, |seen, _, batch| {
        observe(seen, dataset, columns, &batch);
        Ok(())
    })?;
    Ok(seen.into_iter().fold(nothing(), |all, seen| all.into_iter().zip(seen).map(|(a, b)| a | b).collect()))
}

fn observe(seen: &mut [Evidence], dataset: &dyn Dataset, columns: &[usize], batch: &Batch) {
    for ((seen, array), &column) in seen.iter_mut().zip(&batch.columns).zip(columns) {
        *seen |= evidence(array, dataset.schema().field(column));
    }
}

/// The evidence of every text in `array`.
pub fn evidence(array: &dyn Array, field: &Field) -> Evidence {
    let of_cell =
        |row| if let Value::Text(text) = cell(array, row, field) { Evidence::of(&text) } else { Evidence::default() };
    match array.as_string_opt::<i32>() {
        Some(texts) => {
            // Most text is told from a number or a date by its first byte.
            let unsure = texts
                .iter()
                .flatten()
                .filter(|text| !text.bytes().next().is_some_and(|first| first.is_ascii_alphabetic()));
            unsure.fold(Evidence::default(), |seen, text| seen | Evidence::of(text))
        }
        None => (0..array.len()).fold(Evidence::default(), |seen, row| seen | of_cell(row)),
    }
}
