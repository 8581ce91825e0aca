//! A condition on aggregates, worked out from batches in any order.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter_record_batch;
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, DFSchemaRef, ScalarValue};
use datafusion::logical_expr::utils::find_aggregate_exprs;
use datafusion::logical_expr::{Accumulator, Expr};
use datafusion::physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion::physical_plan::PhysicalExpr;
use tieout_model::{Cell, Error, Result};
use tieout_values::cell;

use super::{Blame, Planner, aggregates_in};
use crate::condition::refuse_unsteady;
use crate::error::{Planned, carry};
use crate::result::shown;
use crate::types::unnamed;

/// The aggregates whose state is small, and whose result does not depend on how the rows were shared out.
const STEADY: [&str; 9] = ["count", "sum", "total", "avg", "mean", "min", "max", "bool_and", "bool_or"];

/// The condition, and then each aggregate that is written in it.
pub(super) struct Plan(pub Vec<Expr>);

impl Planner {
    pub(super) fn summary(&self, text: &str) -> Planned<Option<Plan>> {
        let mut outputs = Vec::new();
        for text in std::iter::once(text.to_owned()).chain(aggregates_in(text)) {
            let Some(written) = self.parse(&text)? else { return Ok(None) };
            let expr = self.plan(written)?;
            let is_call = |part: &Expr| matches!(part, Expr::ScalarFunction(_));
            expr.exists(
                |part| if is_call(part) { refuse_unsteady(part).map(|()| false).map_err(carry) } else { Ok(false) },
            )?;
            outputs.push(self.ruled(expr)?);
        }
        let aggregates = find_aggregate_exprs(&outputs);
        let condition = over_results(self.truth(outputs[0].clone())?, &aggregates)?;
        let outside = condition.column_refs().into_iter().filter(|column| self.scan.schema().has_column(column));
        if let Some(name) = outside.map(|column| &column.name).min() {
            let error = Error::new(format!("the column `{name}` stands outside any aggregate"));
            return Err(carry(error.help("write a condition on each row with `row`")));
        }
        let is_steady = |expr: &Expr| {
            matches!(expr, Expr::AggregateFunction(call)
                if STEADY.contains(&call.func.name()) && !call.params.distinct && call.params.order_by.is_empty())
        };
        Ok(aggregates.iter().all(is_steady).then_some(Plan(outputs)))
    }
}

fn result_name(index: usize) -> String {
    format!("\0aggregate {index}")
}

/// `expr` with a column in place of each of `aggregates`.
fn over_results(expr: Expr, aggregates: &[Expr]) -> Planned<Expr> {
    let replace = |part: Expr| {
        Ok(match aggregates.iter().position(|aggregate| *aggregate == part) {
            Some(index) => Transformed::yes(Expr::Column(Column::new_unqualified(result_name(index)))),
            None => Transformed::no(part),
        })
    };
    Ok(expr.transform_down(replace)?.data)
}

struct Aggregate {
    function: AggregateFunctionExpr,
    filter: Option<Arc<dyn PhysicalExpr>>,
}

/// A condition on aggregates.
pub struct Summary {
    aggregates: Vec<Aggregate>,
    results: SchemaRef,
    outputs: Vec<Arc<dyn PhysicalExpr>>,
    blame: Blame,
}

/// The aggregates of a [`Summary`] over the rows so far.
pub struct Summing(Vec<Box<dyn Accumulator>>);

impl Summary {
    pub(super) fn new(plan: Plan, planner: &Planner, schema: &DFSchemaRef, blame: Blame) -> Planned<Self> {
        let calls = find_aggregate_exprs(&plan.0);
        let aggregate = |(index, call): (usize, &Expr)| {
            let Expr::AggregateFunction(call) = call else { return Err(carry(Error::internal("not an aggregate"))) };
            let lower = |expr: &Expr| planner.lower(expr.clone(), schema);
            let arguments = call.params.args.iter().map(lower).collect::<Planned<_>>()?;
            let builder = AggregateExprBuilder::new(call.func.clone(), arguments);
            let function = builder.schema(schema.inner().clone()).alias(result_name(index)).build()?;
            Ok(Aggregate { function, filter: call.params.filter.as_deref().map(lower).transpose()? })
        };
        let aggregates = calls.iter().enumerate().map(aggregate).collect::<Planned<Vec<_>>>()?;
        let field = |Aggregate { function, .. }: &Aggregate| {
            Field::new(function.name(), function.field().data_type().clone(), true)
        };
        let results = Arc::new(Schema::new(aggregates.iter().map(field).collect::<Vec<_>>()));
        let over = Arc::new(DFSchema::try_from(results.clone())?);
        let outputs = plan.0.into_iter().map(|expr| planner.lower(over_results(expr, &calls)?, &over));
        Ok(Self { outputs: outputs.collect::<Planned<_>>()?, aggregates, results, blame })
    }

    /// The aggregates over no rows.
    pub fn start(&self) -> Result<Summing> {
        let accumulators = self.aggregates.iter().map(|aggregate| aggregate.function.create_accumulator());
        accumulators.collect::<Planned<_>>().map(Summing).map_err(|error| self.blame.plain(&error))
    }

    /// Adds the `rows` that are `chosen`.
    pub fn add(&self, summing: &mut Summing, rows: &RecordBatch, chosen: Option<&BooleanBuffer>) -> Result<()> {
        let mut add = || -> Planned<()> {
            let only = |chosen: &BooleanBuffer| filter_record_batch(rows, &BooleanArray::new(chosen.clone(), None));
            let rows = chosen.map(only).transpose()?.unwrap_or_else(|| rows.clone());
            for (aggregate, accumulator) in self.aggregates.iter().zip(&mut summing.0) {
                let rows = match &aggregate.filter {
                    Some(filter) => filter_record_batch(&rows, array_of(filter, &rows)?.as_boolean())?,
                    None => rows.clone(),
                };
                let arguments = aggregate.function.expressions();
                let arguments = arguments.iter().map(|argument| array_of(argument, &rows));
                accumulator.update_batch(&arguments.collect::<Planned<Vec<_>>>()?)?;
            }
            Ok(())
        };
        add().map_err(|error| self.blame.about_data(&error))
    }

    /// The truth of the condition over the rows of all `parts`, and the value of each of its [`aggregates_in`].
    pub fn finish(&self, parts: Vec<Summing>) -> Result<(Option<bool>, Vec<Cell>)> {
        let mut all = self.start()?;
        let finish = || -> Planned<Vec<ArrayRef>> {
            for part in parts {
                for (all, mut part) in all.0.iter_mut().zip(part.0) {
                    all.merge_batch(&part.state()?.iter().map(ScalarValue::to_array).collect::<Planned<Vec<_>>>()?)?;
                }
            }
            let results = all.0.iter_mut().map(|accumulator| accumulator.evaluate()?.to_array());
            let options = arrow::array::RecordBatchOptions::new().with_row_count(Some(1));
            let results =
                RecordBatch::try_new_with_options(self.results.clone(), results.collect::<Planned<_>>()?, &options)?;
            self.outputs.iter().map(|output| array_of(output, &results)).collect()
        };
        let outputs = finish().map_err(|error| self.blame.about_data(&error))?;
        let truth = outputs[0].as_boolean_opt().and_then(|truth| truth.iter().next()?);
        Ok((truth, outputs[1..].iter().map(|array| shown(cell(array, 0, &unnamed(array.data_type())))).collect()))
    }
}

fn array_of(expr: &Arc<dyn PhysicalExpr>, rows: &RecordBatch) -> Planned<ArrayRef> {
    expr.evaluate(rows)?.into_array(rows.num_rows())
}
