//! A side that is a small file on this machine.
//!
//! Only its keys are sent up, in the types of the table's. The table's rows with those keys come back, and the one
//! comparator holds them against the file as it is. The cluster counts the others.

use std::sync::Arc;

use arrow::array::BooleanArray;
use arrow::datatypes::{DataType, Field, Schema};
use tieout_dataset::{Context, ScanRequest};
use tieout_diff::{Plan, Spellings};
use tieout_model::{Side, Sides};
use tieout_sql::spark::{Attempt, cannot, refuse_large};

use crate::canon::Canon;
use crate::keys::{converted, converts, gathered, opposite_file};
use crate::table::Table;

/// Gives what stands after `FROM` for each side, and the canons of the columns that were sent.
pub fn send_keys(
    plan: &Plan,
    key: &[usize],
    here: Side,
    table: &Table,
    context: &Context,
) -> Attempt<(Sides<String>, Vec<Option<Canon>>)> {
    let (file, there) = (&*plan.views[here], here.other());
    refuse_large(file)?;
    let mut spellings = Spellings::guess(plan, context)?;
    let mut pairings = spellings.pairings(key, false);
    let name = |column: usize| plan.columns[column].name();
    if let Some(column) = pairings.iter().position(|pairing| pairing.form.spelled(there) != Default::default()) {
        return cannot(format!("all rows of the table settle how the text of `{}` is read", name(column)));
    }
    let has_zone = plan.views.iter().any(|view| view.options().timezone.is_some());
    let can_send = |column: &usize| {
        let (form, rules) = (&pairings[*column].form, &plan.columns[*column].rules);
        let is_tidied = form.kind(there).is_text() && (rules.trim || rules.ignore_case || rules.value_type.is_some());
        let is_zoned = has_zone && form.kind(there).is_instant();
        converts(form, here) && !form.is_tolerant() && !is_tidied && !is_zoned
    };
    if let Some(&column) = key.iter().find(|column| !can_send(column)) {
        return cannot(format!("the cluster cannot pair the file's rows by `{}`", name(column)));
    }
    let columns: Vec<usize> =
        if key.is_empty() { (0..pairings.len()).filter(can_send).collect() } else { key.to_vec() };

    let field = |&column: &usize| pairings[column].form.field(there).clone().with_name(format!("k{column}"));
    let fields = columns.iter().map(field).chain([Field::new("sent", DataType::Boolean, true)]);
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let batches = loop {
        let batches = gathered((file, ScanRequest::new(columns.iter().copied(), context)), &schema, |batch| {
            let convert = |(&column, array): (&usize, _)| converted(&pairings[column].form, here, array);
            let sent = Ok(Arc::new(BooleanArray::new_null(batch.len())) as _);
            columns.iter().zip(&batch.columns).map(convert).chain([sent]).collect()
        })?;
        if spellings.confirm(&pairings, context)? {
            break batches;
        }
        pairings = spellings.pairings(key, false);
    };

    let mut canons = vec![None; pairings.len()];
    for &column in &columns {
        let cell = table.cell(&plan.columns[column].selectors[there]);
        canons[column] = Some(opposite_file(&cell, &format!("k{column}"), &pairings[column].form, here)?);
    }
    let mut from = Sides::from_fn(|_| table.from.clone());
    from[here] = table.cluster.upload(&schema, &batches, context)?;
    Ok((from, canons))
}
