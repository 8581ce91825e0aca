//! The rows of a result, on their way to a file or a report.

use std::collections::HashMap;
use std::path::Path;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::logical_expr::LogicalPlan;
use tieout_dataset::Context;
use tieout_diff::display_names;
use tieout_files::write::TableWriter;
use tieout_model::{Cell, Error, Result, SqlReport, names};
use tieout_values::column::Mark;
use tieout_values::{Value, cell};

use crate::lineage::origin_of;
use crate::query::Sink;
use crate::rules::QUOTIENT_PLACES;

/// How many rows a report holds.
pub const REPORTED_ROWS: usize = 1000;

/// Whether any step of `plan` is `wanted`.
pub fn has_node(plan: &LogicalPlan, wanted: impl Fn(&LogicalPlan) -> bool) -> bool {
    let visit =
        |node: &LogicalPlan| Ok(if wanted(node) { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue });
    matches!(plan.apply_with_subqueries(visit), Ok(TreeNodeRecursion::Stop))
}

/// The columns of the result, under the `headings` that the user wrote and the names that the data has.
pub fn fields_of(plan: &LogicalPlan, headings: &HashMap<String, String>) -> Vec<Field> {
    let field = |(index, planned): (usize, &std::sync::Arc<Field>)| {
        let origin = origin_of(plan, index).filter(|_| !planned.data_type().is_null());
        let own =
            origin.as_ref().map(|column| &column.name).filter(|own| names::loose(own) == names::loose(planned.name()));
        let field = planned.as_ref().clone().with_name(headings.get(planned.name()).or(own).unwrap_or(planned.name()));
        // Text that passes through keeps its meaning in a file that can record it.
        let text = origin.filter(|column| column.data_type == DataType::Utf8 && !column.masked);
        let marks = [Mark::Undeclared, Mark::Json].into_iter();
        marks
            .filter(|mark| text.as_ref().is_some_and(|column| mark.is_on(&column.stored)))
            .fold(field, |field, mark| mark.put_on(field))
    };
    let schema = Schema::new(plan.schema().fields().iter().enumerate().map(field).collect::<Vec<_>>());
    schema
        .fields()
        .iter()
        .zip(display_names(&schema))
        .map(|(field, name)| field.as_ref().clone().with_name(name))
        .collect()
}

/// Takes in a result.
pub struct Collector {
    fields: Vec<Field>,
    writer: Option<TableWriter>,
    rows: Vec<Vec<Value<'static>>>,
    /// The order of the rows is an accident of timing.
    unordered: bool,
    report: SqlReport,
}

impl Collector {
    pub fn new(fields: Vec<Field>, out: Option<&Path>, plan: &LogicalPlan, context: &Context) -> Result<Self> {
        use LogicalPlan::*;
        if fields.is_empty() {
            return Err(Error::new("the query selects no columns"));
        }
        let mut report = SqlReport::default();
        report.columns = fields.iter().map(|field| field.name().clone()).collect();
        report.out = out.map(|out| out.display().to_string());
        let shuffles =
            |node: &LogicalPlan| matches!(node, Aggregate(_) | Distinct(_) | Join(_) | Union(_) | Subquery(_));
        let partitioned = |node: &LogicalPlan| matches!(node, Window(_));
        Ok(Self {
            writer: out.map(|out| TableWriter::create(out, fields.clone(), context)).transpose()?,
            unordered: has_node(plan, |node| shuffles(node) || partitioned(node)) && !is_sorted(plan),
            rows: Vec::new(),
            fields,
            report,
        })
    }

    pub fn finish(mut self) -> Result<SqlReport> {
        if let Some(writer) = self.writer {
            writer.finish()?.commit()?;
        }
        if self.unordered {
            self.rows.sort();
        }
        self.report.rows = self.rows.into_iter().map(|row| row.into_iter().map(shown).collect()).collect();
        Ok(self.report)
    }
}

impl Sink for Collector {
    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        self.report.row_count += batch.num_rows() as u64;
        if let Some(writer) = &mut self.writer {
            return writer.write(batch.columns());
        }
        for row in 0..batch.num_rows().min(REPORTED_ROWS - self.rows.len()) {
            let cells = batch.columns().iter().zip(&self.fields);
            self.rows.push(cells.map(|(array, field)| cell(array, row, field).into_owned()).collect());
        }
        Ok(())
    }
}

/// A value of a result as reports show it.
pub fn shown(value: Value) -> Cell {
    match value {
        Value::Null => None,
        // The zeros at the end of a quotient say nothing about the data.
        Value::Number(number) if number.scale() >= QUOTIENT_PLACES => Some(number.trimmed().to_string()),
        value => Some(value.to_string()),
    }
}

/// Whether the last step that bears on the order of rows is an `ORDER BY`.
fn is_sorted(plan: &LogicalPlan) -> bool {
    use LogicalPlan::*;
    match plan {
        Sort(_) => true,
        Distinct(datafusion::logical_expr::Distinct::On(distinct)) => distinct.sort_expr.is_some(),
        Projection(_) | Limit(_) | Filter(_) | SubqueryAlias(_) | Unnest(_) => plan.inputs().into_iter().all(is_sorted),
        _ => false,
    }
}
