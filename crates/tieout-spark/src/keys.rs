//! The keys of a file on this machine, in the types of a table's.

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use tieout_dataset::{Batch, Dataset, ScanRequest, arrow_error, in_order};
use tieout_model::{Error, Result, Side};
use tieout_sql::spark::{Attempt, MOST_BYTES_SENT, cannot};
use tieout_values::build::build;
use tieout_values::column::Kind;
use tieout_values::{Form, Value};

use crate::canon::Canon;

/// The rows of a scan as `convert` makes them fit a `schema`, unless they are too many to send up.
pub fn gathered(
    (file, request): (&dyn Dataset, ScanRequest),
    schema: &SchemaRef,
    convert: impl Fn(&Batch) -> Result<Vec<ArrayRef>>,
) -> Attempt<Vec<RecordBatch>> {
    let (mut batches, mut bytes) = (Vec::new(), 0);
    in_order(file, request, |batch| {
        let batch = RecordBatch::try_new(schema.clone(), convert(&batch)?).map_err(arrow_error)?;
        bytes += batch.get_array_memory_size();
        batches.push(batch);
        Ok(bytes <= MOST_BYTES_SENT)
    })?;
    if bytes > MOST_BYTES_SENT { cannot(format!("{} is too large to send up", file.input().name)) } else { Ok(batches) }
}

/// Whether each of the file's values equals at most one of the table's type.
pub fn converts(form: &Form, here: Side) -> bool {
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
pub fn converted(form: &Form, here: Side, array: &ArrayRef) -> Result<ArrayRef> {
    let to = form.field(here.other()).data_type();
    let value = |row| Some(form.canonical(here, form.cell(here, array, row)));
    let fits = |value: &Value| build(std::iter::once(Some(value.clone())), to).is_ok();
    let fitted = |_| build((0..array.len()).map(|row| value(row).filter(fits).or(Some(Value::Null))), to);
    build((0..array.len()).map(value), to).or_else(fitted).map_err(|_| Error::internal("a key does not convert"))
}

/// The canon of a table's `cell` opposite one of a file, which was `sent` up.
pub fn opposite_file(cell: &str, sent: &str, form: &Form, here: Side) -> Attempt<Canon> {
    let (there, field) = (here.other(), form.field(here.other()));
    let empty_is_null = form.kind(there).is_text() && form.canonical(there, Value::text("")) == Value::Null;
    let cell = if empty_is_null { &format!("nullif(CAST({cell} AS STRING), '')") } else { cell };
    let mut canon = Canon::alone(cell, field, None)?;
    canon.value[here] = Canon::alone(sent, field, None)?.value.source;
    Ok(canon)
}
