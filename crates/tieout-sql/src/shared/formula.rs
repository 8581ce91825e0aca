//! Expressions that give a value for each row, and what a condition says of single columns.

use std::ops::ControlFlow;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::TreeNode;
use datafusion::physical_plan::PhysicalExpr;
use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, UnaryOperator, visit_expressions};
use tieout_dataset::{Context, Dataset};
use tieout_model::{Error, Result};

use super::{Blame, Planner};
use crate::condition::{one_row_only, refuse_unsteady};
use crate::engine;
use crate::error::{Planned, carry};
use crate::names::Names;
use crate::syntax::Tokens;
use crate::table::{Chosen, Table};

/// An expression on single rows.
pub struct Formula {
    /// The type of its values.
    pub data_type: DataType,
    chosen: Chosen,
    expr: Arc<dyn PhysicalExpr>,
    blame: Blame,
}

impl Formula {
    /// Makes `text` ready for batches of `dataset`, whose columns declare their types.
    pub fn new(dataset: &Arc<dyn Dataset>, text: &str, context: &Context) -> Result<Self> {
        engine::run(context, || async {
            let names = Names::new(&Tokens::of(text)?, Vec::new(), std::iter::once(&**dataset.schema()));
            let table = Arc::new(Table::new(dataset.clone(), &names, false, &[], context)?);
            let blame = Blame { data: dataset.input().name, discreet: false };
            let compile = || -> Planned<Self> {
                let planner = Planner::new(table.clone(), names, context)?;
                let expr = planner.plan(planner.parse(text)?.ok_or_else(|| carry(one_row_only()))?)?;
                expr.exists(|part| refuse_unsteady(part).map(|()| false).map_err(carry))?;
                let expr = planner.ruled(expr)?;
                let chosen = table.choose(planner.columns_of(&expr)).map_err(carry)?;
                let expr = planner.lower(expr, &Arc::new(DFSchema::try_from(chosen.schema.clone())?))?;
                Ok(Self { data_type: expr.data_type(&chosen.schema)?, chosen, expr, blame: blame.clone() })
            };
            compile().map_err(|error| blame.plain(&error))
        })
    }

    /// Its value in each row, from an array for every column of the dataset.
    pub fn evaluate(&self, columns: &[ArrayRef]) -> Result<ArrayRef> {
        let convert = |&index: &usize| {
            let converted = self.chosen.table.columns[index].convert_guessed(&columns[index])?;
            converted.ok_or_else(|| Error::internal("a column is not of its declared type"))
        };
        let rows = columns.first().map_or(0, |column| column.len());
        let batch = self.chosen.batch_of(self.chosen.indices.iter().map(convert).collect::<Result<_>>()?, rows)?;
        self.expr.evaluate(&batch).and_then(|values| values.into_array(rows)).map_err(|error| self.blame.plain(&error))
    }
}

/// The columns that an expression names, each with the constants that it is compared with. A field is named `a.b`.
pub fn mentions_in(text: &str) -> Vec<(String, Vec<String>)> {
    let mut mentions: Vec<(String, Vec<String>)> = Vec::new();
    let _ = visit_expressions(&parsed(text), |expr| {
        let (subject, others): (&Expr, Vec<&Expr>) = match expr {
            Expr::BinaryOp { left, op, right } if is_comparison(op) && name_of(left).is_some() => (left, vec![right]),
            Expr::BinaryOp { left, op, right } if is_comparison(op) => (right, vec![left]),
            Expr::IsDistinctFrom(left, right) | Expr::IsNotDistinctFrom(left, right) => (left, vec![right]),
            Expr::Between { expr, low, high, .. } => (expr, vec![low, high]),
            Expr::InList { expr, list, .. } => (expr, list.iter().collect()),
            _ => (expr, Vec::new()),
        };
        if let Some(name) = name_of(subject) {
            let at = mentions.iter().position(|mention| mention.0 == name).unwrap_or(mentions.len());
            mentions.extend((at == mentions.len()).then(|| (name, Vec::new())));
            mentions[at].1.extend(others.into_iter().filter_map(constant));
        }
        ControlFlow::<()>::Continue(())
    });
    mentions
}

/// For a condition `a = b`: each side that is just a column, with the other side.
pub fn equations_in(text: &str) -> Vec<(String, String)> {
    let Some(Expr::BinaryOp { left, op: BinaryOperator::Eq, right }) = parsed(text) else { return Vec::new() };
    let solved = |(column, value): (&Expr, &Expr)| Some((name_of(column)?, value.to_string()));
    [(&*left, &*right), (&*right, &*left)].into_iter().filter_map(solved).collect()
}

fn parsed(text: &str) -> Option<Expr> {
    Tokens::of(text).ok().filter(|tokens| !tokens.has_query())?.expression().ok()
}

fn is_comparison(operator: &BinaryOperator) -> bool {
    use BinaryOperator::*;
    matches!(operator, Eq | NotEq | Lt | LtEq | Gt | GtEq)
}

fn name_of(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Identifier(name) => Some(name.value.clone()),
        Expr::CompoundIdentifier(names) => Some(Vec::from_iter(names.iter().map(|name| &*name.value)).join(".")),
        _ => None,
    }
}

fn constant(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Value(value) => Some(value.value.clone().into_string().unwrap_or_else(|| value.to_string())),
        Expr::TypedString(typed) => typed.value.value.clone().into_string(),
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => Some(format!("-{}", constant(expr)?)),
        Expr::Cast { expr, .. } | Expr::Nested(expr) => constant(expr),
        _ => None,
    }
    .filter(|constant| constant != "NULL")
}
