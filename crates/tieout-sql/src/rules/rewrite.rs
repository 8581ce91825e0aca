//! The walk over a plan that puts the rules in place.

use std::mem::take;
use std::sync::Arc;

use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRewriter};
use datafusion::logical_expr::expr::{InSubquery, SetComparison};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{
    AggregateUDF, BinaryExpr, Cast, Expr, ExprSchemable, LogicalPlan, Operator, Projection, TryCast, Union,
    WindowFunctionDefinition, lit,
};
use datafusion::optimizer::analyzer::type_coercion::TypeCoercionRewriter;

use super::arithmetic::Arithmetic;
use super::convert::Cause;
use super::operand::{Operand, Purpose, unify};
use super::total::{self, Total};
use crate::error::Planned;
use crate::lineage::origin;
use crate::types::{Digits, Family};

/// `plan` under tieout's rules, with the types that it will finally have.
pub fn apply(plan: LogicalPlan) -> Planned<LogicalPlan> {
    Ok(plan.transform_up_with_subqueries(|step| apply_to_step(step).map(Transformed::yes))?.data)
}

/// `expr`, which is over the columns of `input`, under tieout's rules.
pub fn apply_to(expr: Expr, input: &LogicalPlan) -> Planned<Expr> {
    Scope::new(vec![input]).rewrite(expr)
}

fn apply_to_step(step: LogicalPlan) -> Planned<LogicalPlan> {
    let inputs: Vec<LogicalPlan> = step.inputs().into_iter().cloned().collect();
    let (scope, names) = (Scope::new(inputs.iter().collect()), NamePreserver::new(&step));
    let rewrite = |expr: Expr| Ok(Transformed::yes(names.save(&expr).restore(scope.rewrite(expr)?)));
    // Each part of a `ROLLUP` is a column with a name of its own.
    let each = |expr: Expr| if let Expr::GroupingSet(_) = expr { expr.map_children(rewrite) } else { rewrite(expr) };
    let mut step = step.map_expressions(each)?.data;
    match &mut step {
        LogicalPlan::Sort(sort) => {
            sort.expr.iter().try_for_each(|key| scope.operand(key.expr.clone())?.check_order())?
        }
        LogicalPlan::Join(join) => {
            let [left, right] = [&join.left, &join.right].map(|side| Scope::new(vec![side]));
            for (ours, theirs) in &mut join.on {
                let operands = vec![left.operand(take(ours))?, right.operand(take(theirs))?];
                put(unify(operands, Purpose::Equality)?, [ours, theirs]);
            }
        }
        LogicalPlan::Union(union) => *union = Union::try_new_with_loose_types(stackable(&union.inputs)?)?,
        _ => {}
    }
    TypeCoercionRewriter::new(&scope.schema).coerce_plan(step)?.recompute_schema()
}

/// The inputs of a union, with one type for each column.
fn stackable(inputs: &[Arc<LogicalPlan>]) -> Planned<Vec<Arc<LogicalPlan>>> {
    let scopes: Vec<Scope> = inputs.iter().map(|input| Scope::new(vec![input])).collect();
    let mut columns = vec![Vec::new(); inputs.len()];
    for index in 0..inputs.first().map_or(0, |first| first.schema().fields().len()) {
        let operands = scopes.iter().map(|scope| scope.operand(scope.schema.qualified_field(index).into()));
        let unified = unify(operands.collect::<Planned<_>>()?, Purpose::Choice)?;
        columns.iter_mut().zip(unified).for_each(|(columns, expr)| columns.push(expr));
    }
    inputs.iter().zip(columns).map(|(input, columns)| project(input, columns)).collect()
}

/// `input` with `columns` in place of its own, under the same names.
fn project(input: &Arc<LogicalPlan>, columns: Vec<Expr>) -> Planned<Arc<LogicalPlan>> {
    if columns.iter().all(|expr| matches!(expr, Expr::Column(_))) {
        return Ok(input.clone());
    }
    let named = columns
        .into_iter()
        .zip(input.schema().columns())
        .map(|(expr, own)| expr.alias_qualified(own.relation, own.name));
    Ok(Arc::new(LogicalPlan::Projection(Projection::try_new(named.collect(), input.clone())?)))
}

fn put<'a>(exprs: Vec<Expr>, slots: impl IntoIterator<Item = &'a mut Expr>) {
    slots.into_iter().zip(exprs).for_each(|(slot, expr)| *slot = expr);
}

fn purpose_of(operator: Operator) -> Option<Purpose> {
    use Operator::*;
    match operator {
        Eq | NotEq | IsDistinctFrom | IsNotDistinctFrom => Some(Purpose::Equality),
        Lt | LtEq | Gt | GtEq => Some(Purpose::Order),
        _ => None,
    }
}

/// The columns that the expressions of one step can name.
struct Scope<'a> {
    inputs: Vec<&'a LogicalPlan>,
    schema: DFSchema,
}

impl<'a> Scope<'a> {
    fn new(inputs: Vec<&'a LogicalPlan>) -> Self {
        Self { schema: merge_schema(&inputs), inputs }
    }

    fn operand(&self, expr: Expr) -> Planned<Operand> {
        Ok(Operand { data_type: expr.get_type(&self.schema)?, origin: origin(&expr, &self.inputs), expr })
    }

    /// From the leaves up, tieout's rules go first and DataFusion's then do what is left. Every cast that the user
    /// wrote has by then become a function, so a cast among the operands is one that has just been added.
    fn rewrite(&self, expr: Expr) -> Planned<Expr> {
        let rewrite = |expr| {
            let coerced = TypeCoercionRewriter::new(&self.schema).f_up(self.rule(expr)?)?.data;
            Ok(Transformed::yes(coerced.map_children(|operand| self.vet(operand).map(Transformed::yes))?.data))
        };
        Ok(expr.transform_up(rewrite)?.data)
    }

    fn rule(&self, mut expr: Expr) -> Planned<Expr> {
        match &mut expr {
            Expr::Cast(Cast { expr, field }) => {
                return Ok(self.operand(take(expr))?.cast(field.data_type(), Cause::Cast));
            }
            Expr::TryCast(TryCast { expr, field }) => {
                return Ok(self.operand(take(expr))?.cast(field.data_type(), Cause::TryCast));
            }
            Expr::Negative(inner) => {
                let data_type = inner.get_type(&self.schema)?;
                if data_type.is_integer() {
                    return self.rule(Arithmetic(Operator::Minus).of([lit(0i64), take(inner)], [&data_type; 2]));
                }
            }
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                let types = [&left.get_type(&self.schema)?, &right.get_type(&self.schema)?];
                if op.is_numerical_operators() && Arithmetic::takes(types) {
                    return self.rule(Arithmetic(*op).of([take(left), take(right)], types));
                }
                if let Some(purpose) = purpose_of(*op) {
                    self.unify(vec![left, right], purpose)?;
                }
            }
            Expr::Between(range) => {
                self.unify(vec![&mut range.expr, &mut range.low, &mut range.high], Purpose::Order)?
            }
            Expr::InList(test) => {
                self.unify([&mut *test.expr].into_iter().chain(&mut test.list).collect(), Purpose::Equality)?
            }
            Expr::InSubquery(InSubquery { expr, subquery, .. }) => {
                self.against(expr, &mut subquery.subquery, Operator::Eq)?
            }
            Expr::SetComparison(SetComparison { expr, subquery, op, .. }) => {
                self.against(expr, &mut subquery.subquery, *op)?
            }
            Expr::Case(case) => {
                let (tests, mut results): (Vec<_>, Vec<_>) =
                    case.when_then_expr.iter_mut().map(|(test, result)| (&mut **test, &mut **result)).unzip();
                if let Some(subject) = case.expr.as_deref_mut() {
                    self.unify([subject].into_iter().chain(tests).collect(), Purpose::Equality)?;
                }
                results.extend(case.else_expr.as_deref_mut());
                self.unify(results, Purpose::Choice)?;
            }
            Expr::ScalarFunction(call) if call.func.inner().is::<Arithmetic>() => {
                for slot in &mut call.args {
                    *slot = self.operand(take(slot))?.expect(Family::Number)?.expr;
                }
            }
            Expr::ScalarFunction(call) => match call.func.name() {
                "coalesce" | "nvl" | "nullif" | "make_array" => {
                    self.unify(call.args.iter_mut().collect(), Purpose::Choice)?
                }
                "nvl2" => self.unify(call.args.iter_mut().skip(1).collect(), Purpose::Choice)?,
                // DataFusion would take an integer through a float, which holds only 53 bits of it.
                "floor" | "ceil" | "trunc" => call.args.iter_mut().take(1).try_for_each(|slot| self.widen(slot, 0))?,
                "greatest" | "least" => self.unify(call.args.iter_mut().collect(), Purpose::Order)?,
                _ => {}
            },
            Expr::AggregateFunction(call) => {
                call.params.order_by.iter().try_for_each(|key| self.operand(key.expr.clone())?.check_order())?;
                self.aggregate(&mut call.func, &mut call.params.args)?;
            }
            Expr::WindowFunction(call) => {
                call.params.order_by.iter().try_for_each(|key| self.operand(key.expr.clone())?.check_order())?;
                match (&mut call.fun, &mut call.params.args[..]) {
                    (WindowFunctionDefinition::AggregateUDF(function), arguments) => {
                        self.aggregate(function, arguments)?
                    }
                    (function, [value, _, default]) if matches!(function.name(), "lag" | "lead") => {
                        self.unify(vec![value, default], Purpose::Choice)?;
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        Ok(expr)
    }

    fn unify(&self, mut slots: Vec<&mut Expr>, purpose: Purpose) -> Planned<()> {
        let operands = slots.iter_mut().map(|slot| self.operand(take(slot))).collect::<Planned<_>>()?;
        put(unify(operands, purpose)?, slots);
        Ok(())
    }

    /// Unifies `expr` with the one column of `subquery`.
    fn against(&self, expr: &mut Expr, subquery: &mut Arc<LogicalPlan>, operator: Operator) -> Planned<()> {
        let [column] = &subquery.schema().columns()[..] else { return Ok(()) };
        let mut theirs = Expr::Column(column.clone());
        let operands = vec![self.operand(take(expr))?, Scope::new(vec![subquery]).operand(take(&mut theirs))?];
        put(unify(operands, purpose_of(operator).unwrap_or(Purpose::Order))?, [expr, &mut theirs]);
        *subquery = project(subquery, vec![theirs])?;
        Ok(())
    }

    fn aggregate(&self, function: &mut Arc<AggregateUDF>, arguments: &mut [Expr]) -> Planned<()> {
        let [slot] = arguments else { return Ok(()) };
        let operand = self.operand(slot.clone())?;
        match function.name() {
            _ if function.inner().is::<Total>() => (*function, *slot) = total::plan(function, operand)?,
            "min" | "max" => operand.check_order()?,
            // The middle of two numbers may need one more place.
            "median" => self.widen(slot, 1)?,
            _ => {}
        }
        Ok(())
    }

    /// Makes an exact number a decimal with so many `more` places.
    fn widen(&self, slot: &mut Expr, more: i32) -> Planned<()> {
        let operand = self.operand(slot.clone())?;
        if operand.data_type.is_integer() || operand.data_type.is_decimal() {
            let Digits { whole, places } = Digits::of_type(&operand.data_type);
            *slot = operand.cast(&Digits { whole, places: places + more }.decimal(), Cause::Implied);
        }
        Ok(())
    }

    /// Replaces a cast that DataFusion added, if it could lose something or read text by other rules.
    fn vet(&self, expr: Expr) -> Planned<Expr> {
        let Expr::Cast(Cast { expr: inner, field }) = &expr else { return Ok(expr) };
        let (operand, to) = (self.operand((**inner).clone())?, field.data_type());
        Ok(match (Family::of(&operand.data_type), Family::of(to)) {
            (Family::Text, family) if family.is_read() => operand.expect(family)?.cast(to, Cause::Implied),
            (from, Family::Text) if from.is_read() => operand.cast(to, Cause::Implied),
            (from, family) if from == family && from.is_read() => operand.cast(to, Cause::Implied),
            _ => expr,
        })
    }
}
