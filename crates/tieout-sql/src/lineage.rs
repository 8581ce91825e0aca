//! Which column of which table an expression is, where it is just that.

use std::sync::Arc;

use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Distinct, Expr, LogicalPlan};

use crate::column::Column;
use crate::scan::Provider;

/// The column that `expr` is, among those of `inputs`.
pub fn origin(expr: &Expr, inputs: &[&LogicalPlan]) -> Option<Arc<Column>> {
    match expr {
        Expr::Alias(alias) => origin(&alias.expr, inputs),
        Expr::Column(column) => {
            inputs.iter().find_map(|input| Some(origin_of(input, input.schema().maybe_index_of_column(column)?)))?
        }
        _ => None,
    }
}

/// The column that `plan` gives at `index`.
pub fn origin_of(plan: &LogicalPlan, index: usize) -> Option<Arc<Column>> {
    match plan {
        LogicalPlan::TableScan(scan) => {
            let provider = source_as_provider(&scan.source).ok()?;
            let index = scan.projection.as_ref().map_or(Some(&index), |projection| projection.get(index))?;
            provider.downcast_ref::<Provider>()?.table.columns.get(*index).cloned()
        }
        LogicalPlan::Projection(projection) => origin(projection.expr.get(index)?, &[&projection.input]),
        LogicalPlan::Distinct(Distinct::On(distinct)) => origin(distinct.select_expr.get(index)?, &[&distinct.input]),
        LogicalPlan::SubqueryAlias(alias) => origin_of(&alias.input, index),
        LogicalPlan::Union(_) | LogicalPlan::RecursiveQuery(_) | LogicalPlan::Unnest(_) => None,
        _ => origin(&Expr::Column(plan.schema().qualified_field(index).into()), &plan.inputs()),
    }
}
