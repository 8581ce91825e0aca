//! The checks that each row must pass, and which cells to draw again when one does not.

use tieout_check::Sieve;
use tieout_model::Result;
use tieout_model::rules::{Drawing, Rule, ValueRule};

use super::tree::conditions;
use super::{FILLED, NULL, Plan, Shape};
use crate::values::{Form, Kind, Source};

/// The most constants of SQL that a column is tried with.
const MOST_CONSTANTS: usize = 200;

/// A way of a node that should make a row pass a check.
#[derive(Clone, Copy)]
pub struct Cure {
    pub check: usize,
    pub node: usize,
    pub way: u16,
}

/// One check on single rows.
#[derive(Clone)]
pub struct Duty {
    pub check: usize,
    /// The node whose values it judges, unless it is SQL.
    pub subject: Option<usize>,
    /// The drawn nodes that its outcome depends on, the first to draw again last.
    pub suspects: Vec<usize>,
    /// The same for its `when`.
    pub choosers: Vec<usize>,
    /// The worked-out nodes that it judges.
    pub worked: Vec<usize>,
    pub cures: Vec<Cure>,
    /// It cannot be judged here: a row that it looks at passes just if it takes the cures.
    pub is_forced: bool,
    /// The base ways keep it, so that it need be judged only for others.
    pub is_trusted: bool,
    /// Its SQL asks whether something is NULL.
    pub minds_nulls: bool,
}

/// Nodes that no two rows share.
pub struct Unique {
    pub check: usize,
    pub nodes: Vec<usize>,
}

/// The way that meets a condition which only says that a column is NULL, or that it is not.
fn way_asked_by(sql: &str) -> Option<u16> {
    match Vec::from_iter(sql.to_lowercase().split_whitespace().skip(1))[..] {
        ["is", "null"] => Some(NULL),
        ["is", "not", "null"] => Some(FILLED),
        _ => None,
    }
}

impl Plan<'_> {
    pub(super) fn assign_duties(&mut self, cures: &[Cure]) -> Result<()> {
        (0..self.nodes.len()).try_for_each(|node| self.add_spares(node))?;
        for (index, check) in self.checks.clone().iter().enumerate() {
            let mut cures: Vec<Cure> = cures.iter().filter(|cure| cure.check == index).copied().collect();
            if !Sieve::takes(check) && cures.is_empty() {
                continue;
            }
            let (mut subject, mut is_trusted) = (None, false);
            let mut direct =
                if let Rule::Row(sql) = &check.rule { self.read_by(sql) } else { self.all(&check.columns) };
            if let (Rule::Values(rules), &[node]) = (&check.rule, &direct[..]) {
                (subject, is_trusted) =
                    (Some(node), check.when.is_none() && rules.iter().all(|rule| self.keeps(node, rule)));
                cures.extend(self.cure(index, node)?);
            } else {
                if let (Rule::Row(sql), &[node]) = (&check.rule, &direct[..]) {
                    cures.extend(way_asked_by(sql).map(|way| Cure { check: index, node, way }));
                }
                direct = self.with_insides(direct);
            }
            let choosers =
                self.drawn(self.with_insides(check.when.as_deref().map_or(Vec::new(), |when| self.read_by(when))));
            let worked = direct.iter().copied().filter(|&node| self.nodes[node].ways[0].formula.is_some()).collect();
            let mut suspects = self.drawn(direct);
            suspects.sort_by_key(|node| (!choosers.contains(node), *node));
            let minds_nulls = conditions(check)
                .any(|sql| ["null", "coalesce", "distinct"].iter().any(|it| sql.to_lowercase().contains(it)));
            let is_forced = !Sieve::takes(check);
            self.duties.push(Duty {
                check: index,
                subject,
                suspects,
                choosers,
                worked,
                cures,
                is_forced,
                is_trusted,
                minds_nulls,
            });
        }
        Ok(())
    }

    fn with_insides(&self, nodes: Vec<usize>) -> Vec<usize> {
        (0..self.nodes.len())
            .filter(|node| nodes.contains(node) || self.ancestors(*node).any(|it| nodes.contains(&it)))
            .collect()
    }

    /// `nodes`, with those that each is worked out from in its place.
    pub fn drawn(&self, mut nodes: Vec<usize>) -> Vec<usize> {
        for (index, worked) in self.formulas.iter().enumerate().rev() {
            if nodes.contains(&worked.node) {
                nodes.retain(|&node| node != worked.node || self.nodes[node].ways[0].formula != Some(index));
                nodes.extend(self.with_insides(worked.inputs.clone()));
            }
        }
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// Whether the base way of a node is sure to keep a rule that is slow to judge.
    fn keeps(&self, node: usize, rule: &ValueRule) -> bool {
        let (own, limits) = (&self.nodes[node], self.limits(node, &[]));
        let is_own = own.tied.is_empty() && own.ways[0].formula.is_none() && matches!(own.shape, Shape::Leaf(_));
        let is_unhinted = own.hints.fake.is_none() && own.hints.pattern.is_none() && limits.patterns.is_empty();
        let is_made = is_unhinted && matches!(own.ways[0].source.form, Form::Text(..));
        is_own
            && match rule {
                ValueRule::In(_) => true,
                ValueRule::Type(wanted) => {
                    is_made
                        && own.shape == Shape::Leaf(Kind::Uuid)
                        && Kind::of_type(*wanted) == Kind::Uuid
                        && limits.format.is_none()
                }
                // A key may get a number, which no format minds that takes one.
                ValueRule::Format(format) => {
                    is_made && limits.format == Some(*format) && crate::values::has_fake(*format)
                }
                _ => false,
            }
    }

    /// For a rule with a `when`: a way that keeps it, and the node's other rules under that `when`.
    fn cure(&mut self, check: usize, node: usize) -> Result<Option<Cure>> {
        let (when, own) = (&self.checks[check].when, &self.nodes[node]);
        if when.is_none() || !own.tied.is_empty() || own.ways[0].formula.is_some() {
            return Ok(None);
        }
        let alike = self.checks_of(node).filter(|(_, other)| other.when == *when);
        let rules =
            alike.flat_map(|(_, other)| if let Rule::Values(rules) = &other.rule { rules.clone() } else { Vec::new() });
        // If no value keeps them, rows must pass by not being chosen.
        let Ok(source) = self.narrowed(node, &self.limits(node, &rules.collect::<Vec<_>>())) else { return Ok(None) };
        Ok(Some(Cure { check, node, way: self.add_way(node, source)? }))
    }

    /// The constants that SQL compares a node with, and the values on either side of them, that its rules allow.
    pub fn edges(&self, node: usize) -> Vec<String> {
        let (own, Shape::Leaf(kind)) = (&self.nodes[node], self.nodes[node].shape) else { return Vec::new() };
        let around = |constant: &String| match kind.around(constant) {
            Some([below, above]) => {
                (above - 1..=below + 1).filter_map(|it| Some(kind.written(it.try_into().ok()?))).collect()
            }
            None => vec![constant.clone()],
        };
        own.constants
            .iter()
            .take(MOST_CONSTANTS)
            .flat_map(around)
            .filter(|value| self.constant(node, value).is_some())
            .collect()
    }

    /// A source of just one value, if the node's rules allow it as far as can be told here.
    pub fn constant(&self, node: usize, value: &str) -> Option<Source> {
        let mut limits = self.limits(node, &[]);
        let kind = self.subject(node, &self.nodes[node].hints).kind;
        let is_same =
            |member: &String| member == value || kind.exactly(member).is_some_and(|it| kind.exactly(value) == Some(it));
        let member =
            limits.members.take().map_or(Some(value.to_owned()), |members| members.into_iter().find(is_same))?;
        limits.members = Some(vec![member]);
        self.source(node, &limits, &Drawing::default()).ok()
    }

    fn add_spares(&mut self, node: usize) -> Result<()> {
        if self.nodes[node].tied.is_empty() {
            for source in self.edges(node).iter().filter_map(|value| self.constant(node, value)).collect::<Vec<_>>() {
                let way = self.add_way(node, source)?;
                self.nodes[node].spares.push(way);
            }
        }
        Ok(())
    }
}
