//! The steps of a plan, each as a query over those before it. No two columns share a name, so none needs a table's.

use std::cell::Cell;
use std::sync::Arc;

use datafusion::common::NullEquality;
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Distinct, Expr, FetchType, Join, JoinType, LogicalPlan, SkipType};

use super::expression::Scope;
use super::words::type_in_sql;
use super::{Attempt, cannot};
use crate::scan::Provider;
use crate::table::Table;

/// One of the query's tables, as the cluster has it.
pub struct Source {
    pub table: Arc<Table>,
    pub from: String,
    /// The expression for each of its columns.
    pub cells: Vec<String>,
}

/// A query, and the names of its columns.
pub struct Relation {
    pub sql: String,
    pub names: Vec<String>,
}

/// Writes the SQL of one plan.
pub struct Writer {
    sources: Vec<Source>,
    named: Cell<usize>,
}

impl Writer {
    pub fn new(sources: Vec<Source>) -> Self {
        Self { sources, named: Cell::new(0) }
    }

    /// A query for these `cells`, under new names.
    fn select(&self, cells: Vec<String>, rest: &str) -> Relation {
        let first = self.named.replace(self.named.get() + cells.len());
        let names: Vec<String> = (first..first + cells.len()).map(|number| format!("v{number}")).collect();
        let items: Vec<String> = cells.iter().zip(&names).map(|(cell, name)| format!("{cell} AS {name}")).collect();
        let items = if items.is_empty() { "true".to_owned() } else { items.join(", ") };
        Relation { sql: format!("SELECT {items} {rest}"), names }
    }

    pub fn relation(&self, plan: &LogicalPlan, outer: Option<&Scope>) -> Attempt<Relation> {
        match (plan, &plan.inputs()[..]) {
            (LogicalPlan::TableScan(scan), _) if scan.projection.is_none() && scan.filters.is_empty() => {
                let provider = source_as_provider(&scan.source).ok();
                let table = provider.as_ref().and_then(|provider| provider.downcast_ref::<Provider>());
                let is_it = |source: &&Source| table.is_some_and(|found| Arc::ptr_eq(&found.table, &source.table));
                let Some(source) = self.sources.iter().find(is_it) else {
                    return cannot("the SQL has a table function");
                };
                Ok(self.select(source.cells.clone(), &format!("FROM {}", source.from)))
            }
            (LogicalPlan::EmptyRelation(empty), _) if empty.produce_one_row => Ok(self.select(Vec::new(), "")),
            (LogicalPlan::Join(join), _) => self.join(join, outer),
            (LogicalPlan::Union(_), inputs) => {
                let parts = inputs.iter().map(|input| self.relation(input, outer)).collect::<Attempt<Vec<_>>>()?;
                let sql = parts.iter().map(|part| format!("({})", part.sql)).collect::<Vec<_>>().join(" UNION ALL ");
                Ok(self.select(parts[0].names.clone(), &format!("FROM ({sql})")))
            }
            (_, [input]) => self.step(plan, input, outer),
            _ => cannot("the SQL has VALUES or a recursive query"),
        }
    }

    fn step(&self, plan: &LogicalPlan, input: &LogicalPlan, outer: Option<&Scope>) -> Attempt<Relation> {
        let Relation { sql, names } = self.relation(input, outer)?;
        let (scope, from) = (Scope::new(input.schema().clone(), names.clone(), outer), format!("FROM ({sql})"));
        let each = |exprs: &[Expr]| exprs.iter().map(|expr| self.expression(expr, &scope)).collect::<Attempt<Vec<_>>>();
        let same = |rest: String| Relation { sql: format!("SELECT * {from} {rest}"), names: names.clone() };
        Ok(match plan {
            LogicalPlan::SubqueryAlias(_) | LogicalPlan::Subquery(_) => Relation { sql, names },
            LogicalPlan::Projection(projection) => self.select(each(&projection.expr)?, &from),
            LogicalPlan::Filter(filter) => same(format!("WHERE {}", self.expression(&filter.predicate, &scope)?)),
            LogicalPlan::Sort(sort) if sort.fetch.is_none() => {
                same(format!("ORDER BY {}", self.order(&sort.expr, &scope)?))
            }
            LogicalPlan::Window(window) => self.select([names.clone(), each(&window.window_expr)?].concat(), &from),
            LogicalPlan::Limit(limit) => match (limit.get_fetch_type(), limit.get_skip_type()) {
                (Ok(FetchType::Literal(Some(rows @ ..0x4000_0000))), Ok(SkipType::Literal(skip @ ..0x4000_0000))) => {
                    same(format!("LIMIT {rows} OFFSET {skip}"))
                }
                _ => return cannot("LIMIT is not a small number"),
            },
            LogicalPlan::Distinct(Distinct::All(_)) => {
                input.schema().fields().iter().try_for_each(|field| type_in_sql(field.data_type()).map(drop))?;
                Relation { sql: format!("SELECT DISTINCT * {from}"), names }
            }
            LogicalPlan::Aggregate(totals)
                if !totals.group_expr.iter().any(|by| matches!(by, Expr::GroupingSet(_))) =>
            {
                let by = self.list(&totals.group_expr, &scope)?;
                let from = if by.is_empty() { from } else { format!("{from} GROUP BY {by}") };
                self.select([each(&totals.group_expr)?, each(&totals.aggr_expr)?].concat(), &from)
            }
            _ => return cannot("the SQL has unnest, DISTINCT ON or a grouping set"),
        })
    }

    fn join(&self, join: &Join, outer: Option<&Scope>) -> Attempt<Relation> {
        let (left, right) = (self.relation(&join.left, outer)?, self.relation(&join.right, outer)?);
        let scope =
            |plan: &LogicalPlan, relation: &Relation| Scope::new(plan.schema().clone(), relation.names.clone(), outer);
        let scopes = [scope(&join.left, &left), scope(&join.right, &right)];
        let equals = if join.null_equality == NullEquality::NullEqualsNull { "<=>" } else { "=" };
        let mut tests = Vec::new();
        for (ours, theirs) in &join.on {
            tests.push(format!("{} {equals} {}", self.plain(ours, &scopes[0])?, self.plain(theirs, &scopes[1])?));
        }
        let both = [left.names.clone(), right.names].concat();
        if let Some(filter) = &join.filter {
            let Ok(schema) = join.left.schema().join(join.right.schema()) else {
                return cannot("a join repeats a name");
            };
            tests.push(self.expression(filter, &Scope::new(Arc::new(schema), both.clone(), outer))?);
        }
        let (kind, names) = match join.join_type {
            JoinType::Inner => ("INNER", both),
            JoinType::Left => ("LEFT", both),
            JoinType::Right => ("RIGHT", both),
            JoinType::Full => ("FULL", both),
            JoinType::LeftSemi => ("LEFT SEMI", left.names),
            JoinType::LeftAnti if !join.null_aware => ("LEFT ANTI", left.names),
            _ => return cannot("the SQL has a join of a kind that Spark lacks"),
        };
        let test = if tests.is_empty() { "true".to_owned() } else { tests.join(" AND ") };
        Ok(Relation { sql: format!("SELECT * FROM ({}) {kind} JOIN ({}) ON {test}", left.sql, right.sql), names })
    }
}
