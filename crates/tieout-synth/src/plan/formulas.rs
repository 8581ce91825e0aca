//! Columns that are worked out from others: by a hint, or because a rule says what they equal.

use tieout_dataset::Context;
use tieout_model::rules::Rule;
use tieout_model::{Error, Result, variables};
use tieout_sql::shared::{Formula, at_instant, equations_in, mentions_in};

use super::duties::Cure;
use super::{BASE, FILLED, Plan, Shape};
use crate::values::Kind;

/// A formula for one whole column.
pub struct Worked {
    pub node: usize,
    pub formula: Formula,
    /// The nodes that it reads.
    pub inputs: Vec<usize>,
    /// The check that it comes from, unless it is a hint.
    check: Option<usize>,
}

struct Wanted {
    node: usize,
    sql: String,
    inputs: Vec<usize>,
    check: Option<usize>,
}

/// Whether `node` is one of `inputs`, or is read in working one of them out.
fn reaches(wanted: &[Wanted], inputs: &[usize], node: usize) -> bool {
    let mut all = inputs.to_vec();
    for _ in 0..wanted.len() {
        let more =
            wanted.iter().filter(|it| all.contains(&it.node)).flat_map(|it| &it.inputs).filter(|it| !all.contains(it));
        all.extend(more.copied().collect::<Vec<_>>());
    }
    all.contains(&node)
}

impl Plan<'_> {
    /// The nodes that some SQL names.
    pub(super) fn read_by(&self, sql: &str) -> Vec<usize> {
        self.all(mentions_in(sql).iter().map(|mention| &mention.0))
    }

    fn wanted(&self) -> Result<Vec<Wanted>> {
        let mut wanted: Vec<Wanted> = Vec::new();
        let is_column = |node: usize| self.nodes[node].parent.is_none() && self.nodes[node].children.is_empty();
        for (node, sql) in self.nodes.iter().enumerate().filter_map(|(at, node)| Some((at, node.hints.sql.as_ref()?))) {
            let sql = at_instant(&variables::expand(sql).map_err(|error| self.about(node, error))?, self.now);
            let inputs = self.read_by(&sql);
            if !is_column(node) || reaches(&wanted, &inputs, node) {
                let error =
                    Error::new("`sql` works out a whole column of single values, from columns that do not need it");
                return Err(self.about(node, error.help("draw it instead, and bound it with a `row` rule")));
            }
            wanted.push(Wanted { node, sql, inputs, check: None });
        }
        for (index, check) in self.checks.iter().enumerate() {
            let Rule::Row(condition) = &check.rule else { continue };
            let solved = equations_in(condition).into_iter().filter_map(|(name, sql)| {
                let inputs =
                    [self.read_by(&sql), check.when.as_deref().map_or(Vec::new(), |when| self.read_by(when))].concat();
                Some(Wanted { node: self.find(&name)?, sql, inputs, check: Some(index) })
            });
            let is_free = |it: &Wanted| {
                let is_own = |other: &Wanted| {
                    other.node == it.node && other.check.is_none_or(|at| self.checks[at].when.is_none())
                };
                let refers = self.checks.iter().any(|check| {
                    matches!(check.rule, Rule::References(_)) && self.all(&check.columns).contains(&it.node)
                });
                is_column(it.node)
                    && !self.is_key(it.node)
                    && !refers
                    && !wanted.iter().any(is_own)
                    && !reaches(&wanted, &it.inputs, it.node)
            };
            wanted.extend(solved.filter(is_free).max_by_key(|it| it.node));
        }
        Ok(wanted)
    }

    /// The formulas, each after those that it reads. A column takes its kind from its formula.
    pub(super) fn compile(&mut self, context: &Context) -> Result<Vec<Worked>> {
        let (mut wanted, mut ready) = (self.wanted()?, Vec::new());
        while let Some(at) = wanted.iter().position(|it| wanted.iter().all(|other| !it.inputs.contains(&other.node))) {
            let Wanted { node, sql, inputs, check } = wanted.remove(at);
            let line = check.map_or(self.nodes[node].line, |check| self.checks[check].line);
            let formula = Formula::new(&self.blank(), &sql, context).map_err(|error| self.file.locate(line, error))?;
            let given = Kind::of_field(&arrow::datatypes::Field::new("", formula.data_type.clone(), true));
            let own = self.subject(node, &self.nodes[node].hints).kind;
            let is_rounded = check.is_none() && self.nodes[node].hints.places.is_some();
            let is_guess =
                self.declared_type(node).is_none() && check.is_none_or(|check| self.checks[check].when.is_none());
            self.nodes[node].shape = Shape::Leaf(match (own, given) {
                _ if is_rounded && own.with_places(0) == given.with_places(0) => own,
                (Kind::Number(_), Kind::Integer) => own,
                _ if is_guess && !(is_rounded && given == Kind::Integer) => given.with_places(given.places().min(9)),
                _ => own.with_places(own.places().max(given.places().min(9))),
            });
            ready.push(Worked { node, formula, inputs, check });
        }
        Ok(ready)
    }

    /// Puts the formulas to work. One from a rule with a `when` gives a way for the rows that fail it.
    pub(super) fn attach(&mut self, formulas: Vec<Worked>) -> Vec<Cure> {
        let mut cures = Vec::new();
        for (index, &Worked { node, check, .. }) in formulas.iter().enumerate() {
            let ways = &mut self.nodes[node].ways;
            match check.filter(|&check| self.checks[check].when.is_some()) {
                Some(check) => {
                    cures.push(Cure { check, node, way: ways.len() as u16 });
                    ways.push(super::Way { formula: Some(index), ..ways[usize::from(FILLED)].clone() });
                }
                None => {
                    [BASE, FILLED].iter().for_each(|&way| ways[usize::from(way)].formula = Some(index));
                    if self.nodes[node].hints.nulls.is_none() {
                        self.nodes[node].ways[usize::from(BASE)].nulls = 0.0;
                    }
                }
            }
        }
        self.formulas = formulas;
        cures
    }
}
