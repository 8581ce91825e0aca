//! A side that is a small file on this machine.
//!
//! Only its keys are sent up, in the types of the table's. The table's rows with those keys come back, and the one
//! comparator holds them against the file as it is. The cluster counts the others.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema};
use tieout_dataset::{Context, ScanRequest, arrow_error, in_order};
use tieout_diff::{Plan, Spellings};
use tieout_model::{Error, Result, Side, Sides};
use tieout_sql::spark::{Attempt, MOST_BYTES_SENT, cannot, refuse_large};
use tieout_values::build::build;
use tieout_values::column::Kind;
use tieout_values::{Form, Value};

use crate::canon::Canon;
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
        let (mut batches, mut bytes) = (Vec::new(), 0);
        in_order(file, ScanRequest::new(columns.iter().copied(), context), |batch| {
            let convert = |(&column, array): (&usize, _)| converted(&pairings[column].form, here, array);
            let mut arrays = columns.iter().zip(&batch.columns).map(convert).collect::<Result<Vec<_>>>()?;
            arrays.push(Arc::new(BooleanArray::new_null(batch.len())));
            let batch = RecordBatch::try_new(schema.clone(), arrays).map_err(arrow_error)?;
            bytes += batch.get_array_memory_size();
            batches.push(batch);
            Ok(bytes <= MOST_BYTES_SENT)
        })?;
        if bytes > MOST_BYTES_SENT {
            return cannot(format!("{} is too large to send up", file.input().name));
        }
        if spellings.confirm(&pairings, context)? {
            break batches;
        }
        pairings = spellings.pairings(key, false);
    };

    let mut canons = vec![None; pairings.len()];
    for &column in &columns {
        let (form, mut cell) = (&pairings[column].form, table.cell(&plan.columns[column].selectors[there]));
        if form.kind(there).is_text() && form.canonical(there, Value::text("")) == Value::Null {
            cell = format!("nullif(CAST({cell} AS STRING), '')");
        }
        let canon = canons[column].insert(Canon::alone(&cell, form.field(there), None)?);
        canon.value[here] = Canon::alone(&format!("k{column}"), form.field(there), None)?.value.source;
    }
    let mut from = Sides::from_fn(|_| table.from.clone());
    from[here] = table.cluster.upload(&schema, &batches, context)?;
    Ok((from, canons))
}

/// Whether each of the file's values equals at most one of the table's type.
fn converts(form: &Form, here: Side) -> bool {
    let is_exact = |kind| matches!(kind, Kind::Integer { .. } | Kind::Decimal { .. });
    match (form.kind(here), form.kind(here.other())) {
        (Kind::Undeclared | Kind::Text, Kind::Text) => true,
        (ours, theirs) if theirs.is_number() || theirs.is_instant() || theirs == Kind::Boolean => {
            matches!(ours, Kind::Undeclared | Kind::Text | Kind::Null)
                || ours == theirs
                || (is_exact(ours) && is_exact(theirs))
                || (ours.is_instant() && theirs.is_instant())
        }
        _ => false,
    }
}

/// The file's cells in the table's type. One that the type cannot hold has no partner, and goes as NULL.
fn converted(form: &Form, here: Side, array: &ArrayRef) -> Result<ArrayRef> {
    let to = form.field(here.other()).data_type();
    let value = |row| Some(form.canonical(here, form.cell(here, array, row)));
    let fits = |value: &Value| build(std::iter::once(Some(value.clone())), to).is_ok();
    let fitted = |_| build((0..array.len()).map(|row| value(row).filter(fits).or(Some(Value::Null))), to);
    build((0..array.len()).map(value), to).or_else(fitted).map_err(|_| Error::internal("a key does not convert"))
}
