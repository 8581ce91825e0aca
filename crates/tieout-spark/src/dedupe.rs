//! One copy of each row, chosen on a cluster.

use std::sync::Arc;

use arrow::datatypes::Schema;
use tieout_dataset::{Context, Dataset};
use tieout_dedupe::{Layout, ROW_COUNT};
use tieout_files::write::TableWriter;
use tieout_model::{DedupeReport, DedupeRequest, Error, Keep, MASKED};
use tieout_sql::spark::{Attempt, cannot, column_name, text, without_rows};
use tieout_values::column::Kind;

use crate::canon::Canon;
use crate::output::Folder;
use crate::table::{Table, number};

/// Writes one copy of each row of a `dataset` on a cluster: to `folder` if there is one, else to the request's file.
pub fn dedupe(
    request: &DedupeRequest,
    dataset: &Arc<dyn Dataset>,
    folder: Option<&Folder>,
    mask: &[String],
    context: &Context,
) -> Attempt<DedupeReport> {
    let table = Table::of(&**dataset).ok_or_else(|| Error::internal("the data is not on a cluster"))?;
    let layout = Layout::new(without_rows(dataset), &request.key, mask)?;
    let (fields, cluster) = (layout.written_fields(), &table.cluster);
    let mut by = Vec::new();
    for selector in &layout.key {
        let canon =
            Canon::alone(&table.cell(selector), selector.field(&table.schema), table.options().timezone.as_deref())?;
        by.push(if canon.exact {
            canon.value.source
        } else {
            return cannot("only tieout's rules can compare its key");
        });
    }
    let weight = layout.counts.map_or("1".to_owned(), |column| table.column(column));
    if let Some(column) = layout.counts {
        let is_integer = matches!(Kind::of(table.schema.field(column)), Kind::Integer { .. });
        if !is_integer || table.only(&format!("({weight} > 0) IS NOT TRUE")).count(context)? > 0 {
            return cannot(format!("not every {ROW_COUNT} is a count"));
        }
    }
    if by.is_empty() {
        return cannot("it has no column to compare");
    }
    let (choose, end) = if request.keep == Keep::First { ("min_by", "min") } else { ("max_by", "max") };
    let kept = format!(
        "(SELECT {choose}(struct({}), place) AS kept, {end}(place) AS place, count(*) AS copies, sum({weight}) AS total
  FROM (SELECT *, monotonically_increasing_id() AS place FROM {}) GROUP BY {})",
        table.columns(layout.copied.iter().copied()),
        table.from,
        by.join(", ")
    );
    let cells =
        layout.copied.iter().map(|&column| format!("kept.{}", table.column(column))).chain(["total".to_owned()]);
    let cell = |(at, (cell, &masked)): (usize, (String, &bool))| {
        format!("{} AS {}", if masked { text(MASKED) } else { cell }, column_name(at, fields[at].name()))
    };
    let cells = cells.zip(&layout.masked).enumerate().map(cell).collect::<Vec<_>>().join(", ");

    let mut report = DedupeReport::default();
    context.progress().begin("choosing rows on the cluster", 0);
    if let Some(folder) = folder {
        let mut rows = table.with_rows(&format!("SELECT {cells} FROM {kept}"));
        rows.schema = Arc::new(Schema::new(fields.clone()));
        let written = folder.create(&rows)?;
        // Masked counts have to be worked out again.
        let (total, from) = match layout.masked.last() {
            Some(true) => ("total".to_owned(), &kept),
            _ => (written.column(fields.len() - 1), &written.from),
        };
        let found = cluster.query(&format!("SELECT count(*), count_if({total} > 1) FROM {from}"), context)?.whole()?;
        (report.rows_written, report.rows_repeated) = (number(&found, 0, 0) as u64, number(&found, 1, 0) as u64);
        (report.rows_read, report.out) = (table.count(context)?, folder.name.clone());
    } else {
        let mut writer = TableWriter::create(&request.out, fields.clone(), context)?;
        for batch in cluster.query(&format!("SELECT {cells}, copies, total FROM {kept} ORDER BY place"), context)? {
            let (batch, width) = (batch?, fields.len());
            writer.write(&batch.columns()[..width])?;
            report.rows_written += batch.num_rows() as u64;
            for row in 0..batch.num_rows() {
                report.rows_read += number(&batch, width, row) as u64;
                report.rows_repeated += u64::from(number(&batch, width + 1, row) > 1);
            }
        }
        writer.finish()?.commit()?;
        report.out = request.out.display().to_string();
    }
    report.data = table.input();
    report.data.notes.push(format!("copies were found on {}", cluster.address.name));
    report.data.notes.extend(layout.counts.map(|_| format!("added up the {ROW_COUNT} that it already had")));
    if !request.key.is_empty() {
        report.key = layout.key_names;
        report.data.notes.push("first and last are by the order in which Spark reads the rows".to_owned());
    }
    Ok(report)
}
