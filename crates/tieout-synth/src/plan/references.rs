//! Columns that take their values from other datasets.

use std::cmp::Reverse;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray};
use arrow::compute::filter;
use arrow::datatypes::Field;
use tieout_cover::chance::salted;
use tieout_dataset::{Context, arrow_error};
use tieout_files::write::as_text;
use tieout_model::rules::{Reference, Rule};
use tieout_model::{Error, Result, names};
use tieout_values::column::Mark;

use super::duties::Cure;
use super::{BASE, FILLED, Plan, Shape, WIDE};
use crate::values::{Kind, Source, Spread};

/// Some columns of another table.
pub struct Keys {
    pub columns: Vec<(Field, ArrayRef)>,
    /// They are those of the table itself, row for row.
    pub are_own: bool,
    /// They were generated, rather than read from real data.
    pub are_made: bool,
}

/// Gives the named columns of the dataset that a reference is to.
pub type Parents<'a> = &'a dyn Fn(&Reference, &[String]) -> Result<Keys>;

/// The values that one check takes from elsewhere.
pub struct Borrowed {
    check: usize,
    pub nodes: Vec<usize>,
    keys: Keys,
}

impl Plan<'_> {
    /// Reads what the checks refer to, and gives its kind to each node that has none of its own.
    pub(super) fn load(&mut self, parents: Parents, context: &Context) -> Result<Vec<Borrowed>> {
        let mut wanted = Vec::new();
        for (index, check) in self.checks.iter().enumerate() {
            match &check.rule {
                Rule::References(reference) => wanted.push((index, reference.clone())),
                Rule::Drift(drift) if drift.data != "data" => {
                    wanted.push((index, Reference::new(&drift.data, &drift.column)))
                }
                _ => {}
            }
        }
        // Where references share a column, the widest is drawn from, since it mostly implies the others.
        wanted.sort_by_key(|(index, _)| Reverse(self.checks[*index].columns.len()));
        let mut all: Vec<Borrowed> = Vec::new();
        for (index, reference) in wanted {
            let (check, nodes) = (&self.checks[index], self.all(&self.checks[index].columns));
            let is_taken = |it: &Borrowed| {
                self.checks[it.check].when.is_none() && it.nodes.iter().any(|node| nodes.contains(node))
            };
            if check.when.is_none() && all.iter().any(is_taken) {
                continue;
            }
            let given = reference.column.iter().chain(reference.columns.iter().flat_map(|names| names.iter()));
            let theirs =
                Some(Vec::from_iter(given.cloned())).filter(|it| !it.is_empty()).unwrap_or(check.columns.clone());
            let located = |error| self.file.locate(check.line, error);
            if theirs.len() != nodes.len() || nodes.iter().any(|&node| !self.nodes[node].children.is_empty()) {
                return Err(located(
                    Error::new("the two sides of the reference do not have like columns").help("give each one value"),
                ));
            }
            let keys = parents(&reference, &theirs).map_err(located)?;
            let is_masked =
                |&node: &usize| names::find(&self.nodes[node].path, context.mask.iter().map(String::as_str)).is_some();
            if !keys.are_made && nodes.iter().any(is_masked) {
                return Err(located(
                    Error::new("a masked column would hold real values").help("generate the other table too"),
                ));
            }
            for (&node, (field, array)) in nodes.iter().zip(&keys.columns) {
                let of_values = || Kind::of_values(as_text(array, field).iter().flatten()).unwrap_or(Kind::Text);
                let theirs = if Mark::Undeclared.is_on(field) { of_values() } else { Kind::of_field(field) };
                let own = self
                    .declared_type(node)
                    .map(Kind::of_type)
                    .filter(|own| own.with_places(0) != theirs.with_places(0));
                self.nodes[node].shape = Shape::Leaf(own.unwrap_or(theirs));
            }
            all.push(Borrowed { check: index, nodes, keys });
        }
        Ok(all)
    }

    /// Makes the nodes draw from what was read. A reference with a `when` gives ways that its rows must take.
    pub(super) fn refer(&mut self, all: Vec<Borrowed>) -> Result<Vec<Cure>> {
        let mut cures = Vec::new();
        for borrowed in all {
            let (check, nodes) = (self.checks[borrowed.check].clone(), &borrowed.nodes);
            let columns = self.usable(&borrowed).map_err(|error| self.file.locate(check.line, error))?;
            let salt = salted(self.seed, &self.nodes[nodes[0]].path);
            let hints = self.nodes[nodes[0]].hints.clone();
            for (&node, members) in nodes.iter().zip(columns) {
                let mut source = self.subject(node, &hints).skewed(Source::of(members.clone()));
                if borrowed.keys.are_own {
                    source.spread = Spread::Earlier(members.len() as u64);
                }
                self.nodes[node].tied.clone_from(nodes);
                if check.when.is_some() {
                    let way = self.add_way(node, source)?;
                    self.nodes[node].ways[usize::from(way)].salt = salt;
                    cures.push(Cure { check: borrowed.check, node, way });
                    continue;
                }
                let (source, beat) = (Arc::new(source), self.nodes[nodes[0]].ways[0].beat);
                self.nodes[node].plain = Some(source.clone());
                for index in [BASE, FILLED, WIDE] {
                    let way = &mut self.nodes[node].ways[usize::from(index)];
                    (way.source, way.salt) = (source.clone(), salt);
                    way.beat = if index == WIDE { way.beat } else { beat };
                }
            }
        }
        Ok(cures)
    }

    /// The keys in the kinds of their nodes, without those that have a NULL.
    fn usable(&self, Borrowed { nodes, keys, .. }: &Borrowed) -> Result<Vec<ArrayRef>> {
        let convert = |(&node, (field, array)): (&usize, &(Field, ArrayRef))| {
            let kind = self.subject(node, &self.nodes[node].hints).kind;
            let is_alike = !kind.is_text() && kind.field("").data_type() == array.data_type();
            if is_alike { array.clone() } else { kind.read(as_text(array, field).iter()) }
        };
        let columns: Vec<ArrayRef> = nodes.iter().zip(&keys.columns).map(convert).collect();
        let mut kept: Vec<bool> = (0..columns[0].len()).map(|row| columns.iter().all(|it| it.is_valid(row))).collect();
        if let ([node], [column]) = (&nodes[..], &columns[..])
            && self.nodes[*node].key.is_unique()
        {
            let (texts, mut seen) = (as_text(column, &self.field(*node)), foldhash::HashSet::default());
            kept.iter_mut().zip(&texts).for_each(|(kept, text)| *kept &= seen.insert(text));
        }
        if !kept.contains(&true) {
            return Err(
                Error::new("the other dataset has no value that this column can hold").help("check the types of both")
            );
        }
        let kept = BooleanArray::from(kept);
        columns.iter().map(|column| filter(column, &kept).map_err(arrow_error)).collect()
    }
}
