//! From expressions to terms and tests.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    AccessExpr, BinaryOperator, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, Query,
    UnaryOperator, Visit, VisitMut, Visitor, VisitorMut, WindowType,
};
use tieout_model::{Error, Result, names};

use super::select::{Binder, Relation, not_followed};
use super::{Frame, Summary, Term, Test, column_name, sources_in, summary};

/// The longest SQL of one term. A column of a derived table is written out wherever it is used.
const LONGEST_TERM: usize = 1 << 16;

/// Where an expression stands.
pub struct Place<'p> {
    pub frame: &'p mut Frame,
    /// Where it sees groups rather than rows.
    pub grouping: Option<&'p mut Grouping>,
}

impl<'p> Place<'p> {
    pub fn plain(frame: &'p mut Frame) -> Self {
        Self { frame, grouping: None }
    }
}

/// A summary that is being gathered from a `SELECT`.
pub struct Grouping {
    id: usize,
    summary: Summary,
    /// Each key as it was written, in small letters.
    written: Vec<String>,
}

impl Grouping {
    pub fn new(binder: &mut Binder, mut frame: Frame, exprs: &[&Expr]) -> Result<Self> {
        let (mut keys, mut written) = (Vec::<Term>::new(), Vec::new());
        for expr in exprs {
            let key = binder.term(expr, &mut Place::plain(&mut frame))?;
            if !sources_in(&key.sql).is_empty() && keys.iter().all(|known| known.sql != key.sql) {
                written.push(expr.to_string().to_lowercase());
                keys.push(key);
            }
        }
        Ok(Self { id: binder.new_id()?, summary: Summary { frame, keys, ..Summary::default() }, written })
    }

    /// Makes the summary the source of `frame`.
    pub fn finish(self, frame: &mut Frame) {
        summary::attach(self.id, self.summary, frame);
    }

    fn key(&self, index: usize) -> String {
        column_name(self.id, format_args!("k{index}"))
    }

    fn value(&mut self, call: String, argument: Option<Term>) -> String {
        let values = &mut self.summary.values;
        let index = values.iter().position(|known| known.0 == call).unwrap_or_else(|| {
            values.push((call, argument));
            values.len() - 1
        });
        column_name(self.id, format_args!("v{index}"))
    }
}

fn arguments(call: &Function) -> Vec<&Expr> {
    let FunctionArguments::List(list) = &call.args else { return Vec::new() };
    let mut found = Vec::new();
    for argument in &list.args {
        if let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = argument {
            found.push(expr);
        }
    }
    found
}

fn comparison(operator: &BinaryOperator) -> Option<&'static str> {
    use BinaryOperator::*;
    let known = [(Eq, "="), (NotEq, "<>"), (Lt, "<"), (LtEq, "<="), (Gt, ">"), (GtEq, ">=")];
    known.into_iter().find(|known| known.0 == *operator).map(|known| known.1)
}

/// Whether an expression is a condition by its form.
fn is_test(expr: &Expr) -> bool {
    use Expr::*;
    match expr {
        BinaryOp { op, .. } => comparison(op).is_some() || matches!(op, BinaryOperator::And | BinaryOperator::Or),
        UnaryOp { op, .. } => *op == UnaryOperator::Not,
        _ => matches!(expr, Between { .. } | InList { .. } | Like { .. } | ILike { .. } | IsNull(_) | IsNotNull(_)),
    }
}

impl Binder<'_> {
    fn is_aggregate(&self, call: &Function) -> bool {
        call.over.is_none() && self.aggregates.contains(&call.name.to_string().to_lowercase())
    }

    /// Whether `expr` calls an aggregate outside its subqueries.
    pub(super) fn is_summed(&self, expr: &Expr) -> bool {
        struct Search<'b>(&'b Binder<'b>, usize);
        impl Visitor for Search<'_> {
            type Break = ();

            fn pre_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
                self.1 += 1;
                ControlFlow::Continue(())
            }

            fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
                self.1 -= 1;
                ControlFlow::Continue(())
            }

            fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
                match expr {
                    Expr::Function(call) if self.1 == 0 && self.0.is_aggregate(call) => ControlFlow::Break(()),
                    _ => ControlFlow::Continue(()),
                }
            }
        }
        Visit::visit(expr, &mut Search(self, 0)).is_break()
    }

    /// The SQL of a column, or of a field in one.
    pub(super) fn resolve(&self, parts: &[Ident]) -> Option<String> {
        let inside = |relation: &Relation, parts: &[Ident]| {
            let (name, members) = parts.split_first()?;
            let index = names::find(&name.value, relation.columns.iter().map(|column| column.0.as_str()))?;
            let member = |sql, member: &Ident| format!("{sql}['{}']", member.value.replace('\'', "''"));
            Some(members.iter().fold(relation.columns[index].1.sql.clone(), member))
        };
        let qualified = |relation: &Relation| {
            let name = names::loose(relation.name.as_deref()?);
            let at = parts.iter().position(|part| names::loose(&part.value) == name)?;
            inside(relation, &parts[at + 1..])
        };
        self.scopes.iter().rev().find_map(|scope| {
            scope.iter().find_map(qualified).or_else(|| scope.iter().find_map(|relation| inside(relation, parts)))
        })
    }

    /// Adds a condition to those of the frame.
    pub(super) fn require(&mut self, expr: &Expr, place: &mut Place) -> Result<()> {
        let test = self.test(expr, place)?;
        place.frame.conditions.extend(conjuncts(test));
        Ok(())
    }

    fn test(&mut self, expr: &Expr, place: &mut Place) -> Result<Test> {
        let unless = |negated: bool, test: Test| if negated { Test::Not(Box::new(test)) } else { test };
        Ok(match expr {
            Expr::Nested(inner) => self.test(inner, place)?,
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => unless(true, self.test(expr, place)?),
            Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => {
                // A long chain is a deep tree, so it is not walked by recursion.
                let (mut left, mut tests) = (vec![expr], Vec::new());
                while let Some(part) = left.pop() {
                    match part {
                        Expr::BinaryOp { left: first, op: own, right } if own == op => {
                            left.extend([&**right, &**first])
                        }
                        part => tests.push(self.test(part, place)?),
                    }
                }
                if *op == BinaryOperator::And { Test::All(tests) } else { Test::Any(tests) }
            }
            Expr::BinaryOp { left, op, right } if let Some(operator) = comparison(op) => {
                Test::Compare(self.term(left, place)?, operator, self.term(right, place)?)
            }
            Expr::Between { expr, negated, low, high } => {
                let value = self.term(expr, place)?;
                let low = Test::Compare(value.clone(), ">=", self.term(low, place)?);
                unless(*negated, Test::All(vec![low, Test::Compare(value, "<=", self.term(high, place)?)]))
            }
            Expr::InList { expr, list, negated } => {
                let (value, mut members) = (self.term(expr, place)?, Vec::new());
                for member in list {
                    let Term { sql, shown } = self.term(member, place)?;
                    let (sql, shown) = (format!("({} = {sql})", value.sql), format!("{} = {shown}", value.shown));
                    members.push(Test::Holds(Term { sql, shown }));
                }
                unless(*negated, Test::Any(members))
            }
            _ => Test::Holds(self.bound(expr, place, false)?),
        })
    }

    pub(super) fn term(&mut self, expr: &Expr, place: &mut Place) -> Result<Term> {
        self.bound(expr, place, true)
    }

    /// `expr` in the names of the shape. If it is a condition and `may_branch`, it is a branch too.
    fn bound(&mut self, expr: &Expr, place: &mut Place, may_branch: bool) -> Result<Term> {
        let mut copy = expr.clone();
        let mut rewriter = Rewriter { binder: self, place, may_branch };
        if let ControlFlow::Break(error) = VisitMut::visit(&mut copy, &mut rewriter) {
            return Err(error);
        }
        let is_bare = matches!(copy, Expr::Identifier(_) | Expr::Value(_) | Expr::Nested(_) | Expr::Interval(_));
        let sql = if is_bare { copy.to_string() } else { format!("({copy})") };
        if sql.len() > LONGEST_TERM {
            return Err(not_followed("an expression that is so long once its columns are written out"));
        }
        Ok(Term { sql, shown: expr.to_string() })
    }

    /// The SQL that stands for all of `expr`, or `None` if its parts are to be looked at.
    fn replacement(&mut self, expr: &Expr, place: &mut Place, may_branch: bool) -> Result<Option<String>> {
        if let Some(grouping) = &place.grouping {
            let written = expr.to_string().to_lowercase();
            if let Some(index) = grouping.written.iter().position(|key| *key == written) {
                return Ok(Some(grouping.key(index)));
            }
        }
        Ok(Some(match expr {
            Expr::Identifier(name) => self.column(std::slice::from_ref(name), place)?,
            Expr::CompoundIdentifier(parts) => self.column(parts, place)?,
            Expr::CompoundFieldAccess { root, access_chain } => {
                let steps = access_chain.iter().map(AccessExpr::to_string).collect::<String>();
                format!("{}{steps}", self.term(root, place)?.sql)
            }
            Expr::Subquery(query) => self.scalar(query, place.frame)?,
            Expr::Exists { subquery, negated } => self.exists(subquery, None, *negated, place.frame)?,
            Expr::InSubquery { expr, subquery, negated } => {
                let value = self.term(expr, place)?;
                self.exists(subquery, Some(value), *negated, place.frame)?
            }
            Expr::Case { operand, conditions, else_result, .. } => {
                let operand = operand.as_ref().map(|operand| self.term(operand, place)).transpose()?;
                let (mut sql, mut tests) = ("CASE".to_owned(), Vec::new());
                for when in conditions {
                    let test = match &operand {
                        Some(operand) => Test::Compare(operand.clone(), "=", self.term(&when.condition, place)?),
                        None => self.test(&when.condition, place)?,
                    };
                    sql += &format!(" WHEN {} THEN {}", test.sql(), self.term(&when.result, place)?.sql);
                    tests.push(test);
                }
                if let Some(otherwise) = else_result {
                    sql += &format!(" ELSE {}", self.term(otherwise, place)?.sql);
                }
                branch(place.frame, tests);
                format!("({sql} END)")
            }
            Expr::Function(call) => return self.call(call, place),
            test if may_branch && is_test(test) => {
                let test = self.test(test, place)?;
                branch(place.frame, vec![test.clone()]);
                test.sql()
            }
            _ => return Ok(None),
        }))
    }

    fn call(&mut self, call: &Function, place: &mut Place) -> Result<Option<String>> {
        let name = call.name.to_string().to_lowercase();
        if self.is_aggregate(call)
            && let Some(grouping) = &mut place.grouping
        {
            let mut rows = Place::plain(&mut grouping.summary.frame);
            let sql = self.term(&Expr::Function(call.clone()), &mut rows)?.sql;
            // Binding the argument again must not add its subqueries again.
            let argument =
                arguments(call).first().map(|first| self.term(first, &mut Place::plain(&mut Frame::default())));
            let argument = argument.transpose()?.filter(|term| sql.contains(&term.sql));
            let value = grouping.value(sql, argument);
            // A subquery that finds no group still counts.
            return Ok(Some(if name == "count" { format!("coalesce({value}, 0)") } else { value }));
        }
        if matches!(&*name, "coalesce" | "nvl" | "ifnull") {
            let (mut terms, mut tests) = (Vec::new(), Vec::new());
            for argument in arguments(call) {
                let Term { sql, shown } = self.term(argument, place)?;
                tests.push(Test::Holds(Term {
                    sql: format!("({sql} IS NOT NULL)"),
                    shown: format!("{shown} IS NOT NULL"),
                }));
                terms.push(sql);
            }
            tests.pop();
            branch(place.frame, tests);
            return Ok(Some(format!("coalesce({})", terms.join(", "))));
        }
        match &call.over {
            Some(WindowType::WindowSpec(window)) if !window.partition_by.is_empty() => {
                let keys = window.partition_by.iter().map(|key| self.term(key, place)).collect::<Result<_>>()?;
                place.frame.groups = keys;
            }
            Some(WindowType::NamedWindow(_)) => return Err(not_followed("a window that has a name")),
            _ => {}
        }
        Ok(None)
    }

    fn column(&self, parts: &[Ident], place: &mut Place) -> Result<String> {
        let name = parts.iter().map(|part| part.value.as_str()).collect::<Vec<_>>().join(".");
        let sql = self.resolve(parts).ok_or_else(|| {
            let known = self.scopes.iter().flatten().flat_map(|relation| &relation.columns);
            let help = names::suggest(&name, known.map(|column| column.0.as_str()));
            Error::new(format!("there is no column `{name}`")).help(help)
        })?;
        let Some(grouping) = &mut place.grouping else { return Ok(sql) };
        Ok(match grouping.summary.keys.iter().position(|key| key.sql == sql) {
            Some(index) => grouping.key(index),
            None if sources_in(&sql).into_iter().any(|id| grouping.summary.frame.has(id)) => {
                grouping.value(format!("min({sql})"), None)
            }
            None => sql,
        })
    }
}

fn branch(frame: &mut Frame, tests: Vec<Test>) {
    if !tests.is_empty() && !frame.branches.contains(&tests) {
        frame.branches.push(tests);
    }
}

/// The conditions that together are `test`. What all the sides of an `OR` ask stands apart, since it may be a join.
fn conjuncts(test: Test) -> Vec<Test> {
    match test {
        Test::All(tests) => tests.into_iter().flat_map(conjuncts).collect(),
        Test::Any(tests) => {
            let mut sides: Vec<Vec<Test>> = tests.into_iter().map(conjuncts).collect();
            let mut shared = sides.first().cloned().unwrap_or_default();
            shared.retain(|test| test.sql().contains(" = ") && sources_in(&test.sql()).len() > 1);
            shared.retain(|test| sides.iter().all(|side| side.contains(test)));
            sides.iter_mut().for_each(|side| side.retain(|test| !shared.contains(test)));
            if sides.iter().all(|side| !side.is_empty()) {
                shared.push(Test::Any(sides.into_iter().map(Test::All).collect()));
            }
            shared
        }
        test => vec![test],
    }
}

/// Puts SQL in the names of the shape in place of the parts of an expression.
struct Rewriter<'r, 'a, 'p> {
    binder: &'r mut Binder<'a>,
    place: &'r mut Place<'p>,
    may_branch: bool,
}

impl VisitorMut for Rewriter<'_, '_, '_> {
    type Break = Error;

    fn pre_visit_query(&mut self, _: &mut Query) -> ControlFlow<Error> {
        ControlFlow::Break(not_followed("a subquery in such a place"))
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        match self.binder.replacement(expr, self.place, std::mem::replace(&mut self.may_branch, true)) {
            // A name without quotes is written as it stands.
            Ok(Some(sql)) => *expr = Expr::Identifier(Ident::new(sql)),
            Ok(None) => {}
            Err(error) => return ControlFlow::Break(error),
        }
        ControlFlow::Continue(())
    }
}
