//! The rows for which a condition is true.

use std::sync::Arc;

use arrow::array::AsArray;
use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, Volatility};
use datafusion::physical_plan::PhysicalExpr;
use tieout_dataset::{Batch, Context, Dataset, RowSet, for_each_batch};
use tieout_model::{Error, Result};

use crate::engine;
use crate::error::{Planned, carry, explain};
use crate::names::Names;
use crate::shared::Planner;
use crate::syntax::Tokens;
use crate::table::{Chosen, Table};

/// The positions of the rows of `dataset` for which the SQL `condition` is true. The dataset must be repeatable.
///
/// Only the columns that the condition names are read. It sees real values whatever the `mask`, but under any mask
/// its errors quote no data.
pub fn select_rows(dataset: &Arc<dyn Dataset>, condition: &str, mask: &[String], context: &Context) -> Result<RowSet> {
    engine::run(context, || async {
        let (tokens, data) = (Tokens::of(condition)?, dataset.input().name);
        let names = Names::new(&tokens, Vec::new(), std::iter::once(&**dataset.schema()));
        names.respell(&tokens).expression()?;
        let mut table = Table::new(dataset.clone(), &names, false, &[], context)?;
        table.order_irregular_dates();
        if !mask.is_empty() {
            table.forget_null_words();
        }
        let (chosen, test) =
            compile(condition, Arc::new(table), names, context).map_err(|error| explain(&error, Some(&data)))?;

        let select = |found: &mut Vec<(u64, u64)>, _, batch: Batch| {
            let rows = chosen.convert(&batch)?;
            let truth = test.evaluate(&rows).and_then(|truth| truth.into_array(batch.len())).map_err(|error| {
                let discreet = Error::new(format!("the condition `{condition}` fails on a row"))
                    .help("the reason could quote data; run it without --mask to see it");
                if mask.is_empty() { explain(&error, Some(&data)) } else { discreet }.in_file(&data)
            })?;
            let chosen = batch.positions.iter().zip(truth.as_boolean()).filter(|row| row.1 == Some(true));
            chosen.for_each(|(position, _)| note(found, position));
            Ok(())
        };
        context.progress().begin("choosing rows", dataset.size().rows);
        Ok(row_set(&for_each_batch(vec![(&**dataset, chosen.request(context))], Vec::new, select)?))
    })
}

/// A [`RowSet`] must know its last position from the start. Until that is known, positions are kept as a first
/// position and one bit for each of the 64 from there.
fn note(found: &mut Vec<(u64, u64)>, position: u64) {
    match found.last_mut() {
        Some((first, bits)) if position.wrapping_sub(*first) < 64 => *bits |= 1 << (position - *first),
        _ => found.push((position, 1)),
    }
}

fn row_set(found: &[Vec<(u64, u64)>]) -> RowSet {
    let rows = RowSet::new(found.iter().flatten().map(|(first, _)| first + 64).max().unwrap_or(0));
    for &(first, bits) in found.iter().flatten() {
        rows.extend((0..64).filter(|bit| bits >> bit & 1 == 1).map(|bit| first + bit));
    }
    rows
}

/// The columns that the condition needs, and the condition over batches of them.
fn compile(
    condition: &str,
    table: Arc<Table>,
    names: Names,
    context: &Context,
) -> Planned<(Chosen, Arc<dyn PhysicalExpr>)> {
    let planner = Planner::new(table.clone(), names, context)?;
    let expr = planner.condition(condition)?;
    let chosen = table.choose(planner.columns_of(&expr)).map_err(carry)?;
    let test = planner.lower(expr, &Arc::new(DFSchema::try_from(chosen.schema.clone())?))?;
    Ok((chosen, test))
}

/// A verdict must not depend on chance, on the clock or on other rows.
pub fn refuse_unsteady(part: &Expr) -> Result<()> {
    match part {
        Expr::ScalarFunction(call) if call.func.signature().volatility != Volatility::Immutable => {
            Err(Error::new(format!("a condition cannot use {}(), whose value changes from run to run", call.name()))
                .help("write the value itself"))
        }
        Expr::AggregateFunction(_) | Expr::WindowFunction(_) | Expr::Unnest(_) => Err(one_row_only()),
        _ => Ok(()),
    }
}

pub fn one_row_only() -> Error {
    Error::new("a condition sees one row at a time, so it cannot hold an aggregate, a window or a subquery")
        .help("choose the rows first with `tieout sql --out FILE`")
}
