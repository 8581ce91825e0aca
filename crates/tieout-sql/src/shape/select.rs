//! From a query to its frame.

use std::collections::HashSet;

use datafusion::functions_aggregate::all_default_aggregate_functions;
use datafusion::sql::sqlparser::ast::{
    Cte, Expr, GroupByExpr, OrderByKind, Query, Select, SelectItem, SelectItemQualifiedWildcardKind, SetExpr,
};
use tieout_model::{Error, Result, names};

use super::bind::{Grouping, Place};
use super::{Frame, Term, sources_in};

/// The most sources that a shape may have. Each use of a `WITH` table counts anew, which can double at every level.
const MOST_SOURCES: usize = 500;

/// A table, as the expressions of one `SELECT` see it.
#[derive(Clone, Default)]
pub struct Relation {
    pub name: Option<String>,
    pub columns: Vec<(String, Term)>,
}

/// A query's frame, and the columns of its result.
pub struct Bound {
    pub frame: Frame,
    pub outputs: Vec<(String, Term)>,
}

/// Resolves the names of one query.
pub struct Binder<'a> {
    pub tables: &'a [(String, Vec<String>)],
    pub defined: Vec<Cte>,
    /// The relations of each `SELECT` that is being read, the innermost last.
    pub scopes: Vec<Vec<Relation>>,
    pub aggregates: HashSet<String>,
    /// Which branch of each set operation to follow.
    branch: usize,
    /// The most branches that one has had.
    pub branches: usize,
    last_id: usize,
}

pub fn not_followed(what: impl std::fmt::Display) -> Error {
    Error::new(format!("tieout cannot follow {what}"))
}

impl<'a> Binder<'a> {
    pub fn new(tables: &'a [(String, Vec<String>)], branch: usize) -> Self {
        let functions = all_default_aggregate_functions();
        let own = functions.iter().map(|function| function.name().to_owned());
        let aggregates = own.chain(functions.iter().flat_map(|function| function.aliases().to_vec())).collect();
        Self { tables, defined: Vec::new(), scopes: Vec::new(), aggregates, branch, branches: 1, last_id: 0 }
    }

    pub fn new_id(&mut self) -> Result<usize> {
        self.last_id += 1;
        if self.last_id > MOST_SOURCES {
            return Err(not_followed(format_args!("a query that reads tables more than {MOST_SOURCES} times")));
        }
        Ok(self.last_id)
    }

    pub fn query(&mut self, query: &Query) -> Result<Bound> {
        if query.with.as_ref().is_some_and(|with| with.recursive) || !query.pipe_operators.is_empty() {
            return Err(not_followed("WITH RECURSIVE or a pipe operator"));
        }
        let known = self.defined.len();
        self.defined.extend(query.with.iter().flat_map(|with| with.cte_tables.clone()));
        let mut leaves = Vec::new();
        gather_leaves(&query.body, &mut leaves);
        self.branches = self.branches.max(leaves.len());
        let chosen = self.branch.min(leaves.len() - 1);
        let mut bound = self.leaf(leaves[chosen], query, leaves.len() == 1)?;
        if chosen > 0 {
            // The first branch names the columns.
            let first = self.leaf(leaves[0], query, false)?.outputs;
            bound.outputs.iter_mut().zip(first).for_each(|(output, first)| output.0 = first.0);
        }
        self.defined.truncate(known);
        Ok(bound)
    }

    fn leaf(&mut self, leaf: &SetExpr, query: &Query, is_whole: bool) -> Result<Bound> {
        let is_limited = is_whole && (query.limit_clause.is_some() || query.fetch.is_some());
        let order = query.order_by.as_ref().filter(|_| is_limited).and_then(|order| match &order.kind {
            OrderByKind::Expressions(all) => all.first().map(|first| (&first.expr, first.options.asc == Some(false))),
            OrderByKind::All(_) => None,
        });
        match leaf {
            SetExpr::Select(select) => {
                self.scopes.push(Vec::new());
                let bound = self.select(select, order);
                self.scopes.pop();
                bound
            }
            SetExpr::Query(inner) => self.query(inner),
            _ => Err(not_followed("a query that is not a SELECT")),
        }
    }

    fn select(&mut self, select: &Select, order: Option<(&Expr, bool)>) -> Result<Bound> {
        let mut frame = Frame::default();
        for tables in &select.from {
            frame.merge(self.joined(tables)?);
        }
        if let Some(condition) = &select.selection {
            self.require(condition, &mut Place::plain(&mut frame))?;
        }
        let items: Vec<_> = select.projection.iter().filter_map(expr_of).collect();
        let keys: Vec<&Expr> = match &select.group_by {
            GroupByExpr::All(_) => items.iter().map(|item| item.0).filter(|expr| !self.is_summed(expr)).collect(),
            GroupByExpr::Expressions(keys, _) => {
                keys.iter().flat_map(members).map(|key| self.meant(key, &items, false)).collect()
            }
        };
        let is_grouped = !keys.is_empty()
            || select.having.is_some()
            || items.iter().map(|item| item.0).any(|expr| self.is_summed(expr));
        let mut grouping = match is_grouped {
            true => Some(Grouping::new(self, std::mem::take(&mut frame), &keys)?),
            false => None,
        };

        let mut place = Place { frame: &mut frame, grouping: grouping.as_mut() };
        let mut outputs = Vec::new();
        for item in &select.projection {
            match expr_of(item) {
                Some((expr, name)) => outputs.push((name, self.term(expr, &mut place)?)),
                None if is_grouped => return Err(not_followed("`*` beside GROUP BY")),
                None => outputs.extend(self.starred(item)),
            }
        }
        // These may use the names of the result's columns too.
        self.scopes.insert(self.scopes.len() - 1, vec![Relation { name: None, columns: outputs.clone() }]);
        let later = select.having.iter().chain(&select.qualify).try_for_each(|test| self.require(test, &mut place));
        self.scopes.remove(self.scopes.len() - 2);
        later?;
        if let Some((expr, is_descending)) = order {
            // The order only makes some rows better than others.
            let term = self.term(self.meant(expr, &items, true), &mut place).ok();
            frame.order = term.map(|term| (term, is_descending));
        }
        if let Some(grouping) = grouping {
            grouping.finish(&mut frame);
        } else if select.distinct.is_some() {
            let terms = outputs.iter().map(|output| output.1.clone());
            frame.groups = terms.filter(|term| !sources_in(&term.sql).is_empty()).collect();
        }
        Ok(Bound { frame, outputs })
    }

    /// What a number or a name in `GROUP BY` or `ORDER BY` stands for.
    fn meant<'e>(&self, expr: &'e Expr, items: &[(&'e Expr, String)], result_first: bool) -> &'e Expr {
        let index = match expr {
            Expr::Value(value) => value.to_string().parse::<usize>().ok().and_then(|number| number.checked_sub(1)),
            Expr::Identifier(name) if result_first || self.resolve(std::slice::from_ref(name)).is_none() => {
                names::find(&name.value, items.iter().map(|item| item.1.as_str()))
            }
            _ => None,
        };
        index.and_then(|index| items.get(index)).map_or(expr, |item| item.0)
    }

    fn starred(&self, item: &SelectItem) -> Vec<(String, Term)> {
        let wanted = match item {
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), _) => {
                name.0.last().and_then(|part| part.as_ident()).map(|name| names::loose(&name.value))
            }
            _ => None,
        };
        let is_wanted = |relation: &&Relation| wanted.is_none() || relation.name.as_deref().map(names::loose) == wanted;
        self.scopes
            .last()
            .into_iter()
            .flatten()
            .filter(is_wanted)
            .flat_map(|relation| relation.columns.clone())
            .collect()
    }
}

fn gather_leaves<'q>(body: &'q SetExpr, leaves: &mut Vec<&'q SetExpr>) {
    let mut left = vec![body];
    while let Some(body) = left.pop() {
        match body {
            SetExpr::SetOperation { left: first, right: second, .. } => left.extend([&**second, &**first]),
            leaf => leaves.push(leaf),
        }
    }
}

/// The expression of an item that is no `*`, with the name of its column.
fn expr_of(item: &SelectItem) -> Option<(&Expr, String)> {
    match item {
        SelectItem::ExprWithAlias { expr, alias } => Some((expr, alias.value.clone())),
        SelectItem::UnnamedExpr(expr @ Expr::Identifier(name)) => Some((expr, name.value.clone())),
        SelectItem::UnnamedExpr(expr @ Expr::CompoundIdentifier(parts)) => Some((expr, parts.last()?.value.clone())),
        SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAliases { expr, .. } => Some((expr, expr.to_string())),
        _ => None,
    }
}

/// The keys in one item of `GROUP BY`. The finest grouping of a rollup stands for all.
fn members(key: &Expr) -> Vec<&Expr> {
    match key {
        Expr::Rollup(sets) | Expr::Cube(sets) | Expr::GroupingSets(sets) => sets.iter().flatten().collect(),
        key => vec![key],
    }
}
