//! The tables and joins after `FROM`.

use datafusion::sql::sqlparser::ast::{JoinConstraint, JoinOperator, TableAlias, TableFactor, TableWithJoins};
use tieout_model::{Error, Result, names};

use super::bind::Place;
use super::select::{Binder, Bound, Relation, not_followed};
use super::{Frame, Origin, Source, Term, Test, column_name};

impl Binder<'_> {
    fn scope(&mut self) -> &mut Vec<Relation> {
        self.scopes.last_mut().expect("a SELECT is being read")
    }

    /// The frame of a table and those that are joined to it. Their relations are added to the scope.
    pub(super) fn joined(&mut self, tables: &TableWithJoins) -> Result<Frame> {
        use JoinOperator::*;
        let first = self.scope().len();
        let mut frame = self.factor(&tables.relation)?;
        for join in &tables.joins {
            let split = self.scope().len();
            let mut other = self.factor(&join.relation)?;
            let (is_outer, constraint) = match &join.join_operator {
                Join(on) | Inner(on) | CrossJoin(on) | StraightJoin(on) => (false, on),
                Semi(on) | LeftSemi(on) | RightSemi(on) => (false, on),
                Left(on) | LeftOuter(on) | FullOuter(on) | Anti(on) | LeftAnti(on) => (true, on),
                Right(on) | RightOuter(on) | RightAnti(on) => {
                    std::mem::swap(&mut frame, &mut other);
                    (true, on)
                }
                _ => return Err(not_followed(format_args!("`{}`", join.to_string().trim()))),
            };
            match constraint {
                JoinConstraint::On(condition) => self.require(condition, &mut Place::plain(&mut other))?,
                constraint => other.conditions.extend(self.by_name(constraint, first, split)?),
            }
            if is_outer {
                frame.branches.append(&mut other.branches);
                frame.optional.push(other);
            } else {
                frame.merge(other);
            }
        }
        Ok(frame)
    }

    /// The equalities of `USING` or `NATURAL`, between the relations from `first` on and those from `split` on.
    fn by_name(&mut self, constraint: &JoinConstraint, first: usize, split: usize) -> Result<Vec<Test>> {
        let (left, right) = self.scope()[first..].split_at(split - first);
        let find = |relations: &[Relation], name: &str| {
            relations.iter().find_map(|relation| {
                let index = names::find(name, relation.columns.iter().map(|column| column.0.as_str()))?;
                let shown = relation.name.iter().fold(name.to_owned(), |name, table| format!("{table}.{name}"));
                Some(Term { shown, sql: relation.columns[index].1.sql.clone() })
            })
        };
        let equal = |name: &str| Some(Test::Compare(find(left, name)?, "=", find(right, name)?));
        match constraint {
            JoinConstraint::Using(columns) => {
                let names = columns.iter().filter_map(|column| column.0.last()?.as_ident());
                let missing = |name| Error::new(format!("`{name}` is not on both sides of its join"));
                names.map(|name| equal(&name.value).ok_or_else(|| missing(name))).collect()
            }
            JoinConstraint::Natural => {
                Ok(right.iter().flat_map(|relation| &relation.columns).filter_map(|column| equal(&column.0)).collect())
            }
            _ => Ok(Vec::new()),
        }
    }

    fn factor(&mut self, factor: &TableFactor) -> Result<Frame> {
        let (Bound { frame, outputs }, own, alias) = match factor {
            TableFactor::Table { name, alias, args: None, .. } => {
                let parts: Vec<&str> = name.0.iter().filter_map(|part| Some(&*part.as_ident()?.value)).collect();
                (self.table(&parts)?, parts.last().map(|name| (*name).to_owned()), alias)
            }
            TableFactor::Derived { lateral: false, subquery, alias, .. } => {
                let beside = self.scopes.pop();
                let bound = self.query(subquery);
                self.scopes.extend(beside);
                (bound?, None, alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => return self.joined(table_with_joins),
            _ => return Err(not_followed(format_args!("`{factor}` after FROM"))),
        };
        let name = alias.as_ref().map(|alias| alias.name.value.clone()).or(own);
        self.scope().push(Relation { name, columns: renamed(outputs, alias.as_ref()) });
        Ok(frame)
    }

    fn table(&mut self, parts: &[&str]) -> Result<Bound> {
        let name = parts.join(".");
        let is_it = |defined: &String| names::loose(defined) == names::loose(&name);
        if let Some(index) = self.defined.iter().rposition(|table| is_it(&table.alias.name.value)) {
            // It sees only the tables that were defined before it, and no columns from outside.
            let (later, scopes) = (self.defined.split_off(index), std::mem::take(&mut self.scopes));
            let bound = self.query(&later[0].query);
            let bound = bound.map(|bound| Bound { outputs: renamed(bound.outputs, Some(&later[0].alias)), ..bound });
            self.defined.extend(later);
            self.scopes = scopes;
            return bound;
        }
        let known = self.tables.iter().map(|table| table.0.as_str());
        let index = names::find(&name, known.clone()).or_else(|| names::find(parts.last()?, known.clone()));
        let index = index
            .ok_or_else(|| Error::new(format!("there is no table `{name}`")).help(names::suggest(&name, known)))?;
        let id = self.new_id()?;
        let output =
            |(at, name): (usize, &String)| (name.clone(), Term { sql: column_name(id, at), shown: name.clone() });
        Ok(Bound {
            frame: Frame { sources: vec![Source { id, kind: Origin::Table(index) }], ..Frame::default() },
            outputs: self.tables[index].1.iter().enumerate().map(output).collect(),
        })
    }
}

fn renamed(mut columns: Vec<(String, Term)>, alias: Option<&TableAlias>) -> Vec<(String, Term)> {
    let names = alias.into_iter().flat_map(|alias| &alias.columns);
    columns.iter_mut().zip(names).for_each(|(column, given)| column.0.clone_from(&given.name.value));
    columns
}
