//! Queries in tieout's SQL, over tables on a cluster.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use tieout_dataset::{Context, Dataset};
use tieout_model::{Error, ReadOptions, Result, SqlReport, SqlRequest};
use tieout_sql::spark::{Attempt, Destination, cannot, type_in_sql};

use crate::client::Cluster;
use crate::output::Folder;
use crate::table::Table;

/// The report for the `result` of a [`query`]. Its rows come here only if they go to a file here.
pub fn answer(
    request: &SqlRequest,
    result: &Arc<dyn Dataset>,
    out: Option<&Folder>,
    context: &Context,
) -> Result<SqlReport> {
    let table = Table::of(&**result).ok_or_else(|| Error::internal("the result is not on a cluster"))?;
    let mut whole = SqlRequest::new("SELECT * FROM result");
    whole.out = request.out.clone().filter(|_| out.is_none());
    let report = |rows: Table| {
        let no_paths = |_: &str| Err(Error::internal("the query names no path"));
        tieout_sql::query(&whole, vec![("result".to_owned(), Arc::new(rows))], &no_paths, &[], context)
    };
    let mut report = match (out, &whole.out) {
        (None, Some(_)) => return report(table.clone()),
        (None, None) => report(table.head(tieout_sql::REPORTED_ROWS))?,
        (Some(_), _) => report(table.head(0))?,
    };
    match out {
        Some(out) => (report.row_count, report.out) = (out.create(table)?.count(context)?, Some(out.name.clone())),
        None if report.row_count as usize == tieout_sql::REPORTED_ROWS => report.row_count = table.count(context)?,
        None => {}
    }
    Ok(report)
}

/// The result of a query in tieout's SQL, as a dataset of the cluster that holds some of its `tables`.
pub fn query(
    query: &str,
    tables: &[(String, Arc<dyn Dataset>)],
    (name, options): (&str, &ReadOptions),
    mask: &[String],
    context: &Context,
) -> Attempt<Arc<dyn Dataset>> {
    let first = tables.iter().find_map(|table| Table::of(&*table.1));
    let cluster = &first.ok_or_else(|| Error::internal("no table of the query is on a cluster"))?.cluster;
    let sql = tieout_sql::spark::query(query, tables, &There { cluster, context }, mask, context)?;
    Ok(Arc::new(Table::of_query(cluster, &sql, name, options, context)?))
}

struct There<'a> {
    cluster: &'a Arc<Cluster>,
    context: &'a Context,
}

impl Destination for There<'_> {
    fn has(&self, dataset: &dyn Dataset) -> Option<String> {
        Table::of(dataset).filter(|table| Arc::ptr_eq(&table.cluster, self.cluster)).map(|table| table.from.clone())
    }

    fn send(&self, schema: Schema, batches: Vec<RecordBatch>) -> Attempt<String> {
        use arrow::datatypes::{DataType::*, TimeUnit::*};
        let mut fields = Vec::new();
        for field in schema.fields() {
            type_in_sql(field.data_type())?;
            let data_type = match field.data_type() {
                Timestamp(Nanosecond, _) | Decimal256(..) | UInt64 => {
                    return cannot("a file has a type that Spark lacks");
                }
                Timestamp(_, zone) => Timestamp(Microsecond, zone.clone()),
                UInt8 | UInt16 | UInt32 => Int64,
                data_type => data_type.clone(),
            };
            fields.push(field.as_ref().clone().with_data_type(data_type));
        }
        let schema = Arc::new(Schema::new(fields));
        let convert = |batch: &RecordBatch| {
            let arrays = batch.columns().iter().zip(schema.fields());
            let arrays = arrays.map(|(array, field)| tieout_values::conform(array, field)).collect::<Result<_>>()?;
            RecordBatch::try_new(schema.clone(), arrays).map_err(tieout_dataset::arrow_error)
        };
        let batches = batches.iter().map(convert).collect::<Result<Vec<_>>>()?;
        Ok(self.cluster.upload(&schema, &batches, self.context)?)
    }
}
