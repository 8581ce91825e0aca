//! The best rows of a probe. Which they are does not depend on the order in which rows come.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Float64Type, Int64Type};
use arrow::row::{RowConverter, Rows, SortField};
use tieout_dataset::arrow_error;
use tieout_dataset::sample::lot;
use tieout_model::Result;
use xxhash_rust::xxh3::xxh3_64;

use super::cases::{Node, Outcome, Outcomes};
use super::probe::{Aim, Plan};
use crate::selection::RowId;
use crate::truth;

/// How many rows that meet all conditions are kept, for subqueries to find their cases among.
const POOL: usize = 2_000;
/// The most groups that are each covered.
pub const MOST_GROUPS: usize = 12;

/// One joined row.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Joined {
    pub seed: usize,
    pub rows: Vec<RowId>,
    /// For each frame that is to be probed next, the values that it refers to.
    pub carried: Vec<Box<[u8]>>,
}

/// How good a row is; the less the better. It is how far the row is from an edge, whether it is new to the sample, how
/// late it comes in the result, how many rows it calls for, and a lot.
type Rank = (u64, bool, u64, u64, u64);

/// The best so many rows.
#[derive(Default)]
pub struct Best {
    pub rows: BTreeSet<(Rank, Joined)>,
    /// How many were offered.
    pub offered: usize,
}

impl Best {
    #[inline]
    fn offer(&mut self, most: usize, rank: Rank, joined: impl FnOnce() -> Joined) {
        self.offered += 1;
        if self.rows.len() < most || self.rows.last().is_some_and(|worst| rank <= worst.0) {
            self.rows.insert((rank, joined()));
            if self.rows.len() > most {
                self.rows.pop_last();
            }
        }
    }

    /// The rows, the best first.
    pub fn into_rows(self) -> impl Iterator<Item = Joined> {
        self.rows.into_iter().map(|row| row.1)
    }
}

pub struct Sieve<'p> {
    pub plan: &'p Plan<'p>,
    /// What encodes each set of carried columns, and the keys of groups. It is none for no columns, or for odd types.
    pub converters: Vec<Option<RowConverter>>,
    keys: Option<RowConverter>,
    pub goals: Vec<Best>,
    pub pool: Best,
    /// The groups whose hashes are least, one more than are covered.
    pub groups: BTreeMap<u64, Best>,
    pub members: BTreeMap<usize, Best>,
}

/// A number in the order of the floats.
fn ordered(float: f64) -> u64 {
    let bits = (float + 0.0).to_bits();
    if bits >> 63 == 1 { !bits } else { bits | 1 << 63 }
}

/// The sizes of numbers, dates and times.
fn sizes(array: &ArrayRef) -> Option<Float64Array> {
    let plain = match array.data_type() {
        DataType::Date32 | DataType::Time32(_) => cast(array, &DataType::Int32).ok()?,
        own if own.is_temporal() => cast(array, &DataType::Int64).ok()?,
        own => Some(array.clone()).filter(|_| own.is_numeric())?,
    };
    Some(cast(&plain, &DataType::Float64).ok()?.as_primitive::<Float64Type>().clone())
}

/// Where each node of some conditions is true, and where it is false.
struct Truths<'b> {
    batch: &'b RecordBatch,
    nodes: &'b [Node],
    known: Vec<[BooleanBuffer; 2]>,
}

impl<'b> Truths<'b> {
    fn new(batch: &'b RecordBatch, nodes: &'b [Node]) -> Self {
        let mut truths = Self { batch, nodes, known: Vec::new() };
        let (all, none) = (BooleanBuffer::new_set(batch.num_rows()), BooleanBuffer::new_unset(batch.num_rows()));
        for (at, node) in nodes.iter().enumerate() {
            let every = |parts: &[usize], way: usize| {
                parts.iter().fold(all.clone(), |so_far, &part| &so_far & &truths.known[part][way])
            };
            let some = |parts: &[usize], way: usize| {
                parts.iter().fold(none.clone(), |so_far, &part| &so_far | &truths.known[part][way])
            };
            let known = match node {
                Node::All(parts) => [every(parts, 0), some(parts, 1)],
                Node::Any(parts) => [some(parts, 0), every(parts, 1)],
                Node::Not(part) => [1, 0].map(|way| truths.known[*part][way].clone()),
                Node::Holds(column) => truths.column(*column),
                Node::Compare { holds, .. } => {
                    let ways = [Outcome::Less, Outcome::Equal, Outcome::Greater].map(|outcome| truths.of(at, outcome));
                    let when = |wanted: bool| {
                        ways.iter()
                            .zip(holds)
                            .filter(|way| *way.1 == wanted)
                            .fold(none.clone(), |so_far, way| &so_far | way.0)
                    };
                    [when(true), when(false)]
                }
            };
            truths.known.push(known);
        }
        truths
    }

    fn column(&self, column: usize) -> [BooleanBuffer; 2] {
        let Some(array) = self.batch.column(column).as_boolean_opt() else {
            return [(); 2].map(|()| BooleanBuffer::new_unset(self.batch.num_rows()));
        };
        let is_false = !array.values();
        [truth(array), array.nulls().map_or(is_false.clone(), |known| known.inner() & &is_false)]
    }

    fn of(&self, node: usize, outcome: Outcome) -> BooleanBuffer {
        match (outcome, &self.nodes[node]) {
            (Outcome::Less, Node::Compare { less, .. }) => self.column(*less)[0].clone(),
            (Outcome::Equal, Node::Compare { equal, .. }) => self.column(*equal)[0].clone(),
            (Outcome::Greater, Node::Compare { less, equal, .. }) => &self.column(*less)[1] & &self.column(*equal)[1],
            (Outcome::NotTrue, _) => !&self.known[node][0],
            (Outcome::Null, _) => !&(&self.known[node][0] | &self.known[node][1]),
            _ => self.known[node][0].clone(),
        }
    }

    fn all(&self, outcomes: &Outcomes) -> BooleanBuffer {
        let all = BooleanBuffer::new_set(self.batch.num_rows());
        outcomes.iter().fold(all, |all, &(node, outcome)| &all & &self.of(node, outcome))
    }
}

/// The rows of a batch, as far as telling good ones from others goes.
struct Rater<'b> {
    plan: &'b Plan<'b>,
    batch: &'b RecordBatch,
    carried: Vec<Option<Rows>>,
    order: Option<(Float64Array, bool)>,
}

impl Rater<'_> {
    #[inline]
    fn number(&self, column: usize, row: usize) -> Option<u64> {
        let numbers = self.batch.column(column).as_primitive_opt::<Int64Type>()?;
        numbers.is_valid(row).then(|| numbers.value(row) as u64)
    }

    fn seed(&self, row: usize) -> usize {
        self.plan.seed.and_then(|column| self.number(column, row)).unwrap_or(0) as usize
    }

    /// Each `salt` draws other lots, so that cases do not share rows: one could hide what the other would show.
    fn rank(&self, row: usize, distance: u64, salt: usize) -> Rank {
        let mix = |hash: u64, word: u64| lot((hash ^ word) >> 1);
        let (mut hash, mut is_new) = (mix(lot(salt as u64), self.seed(row) as u64 * 2), false);
        for (position, earlier) in self.plan.positions.iter().filter_map(|own| Some((self.number(own.1, row)?, own.2)))
        {
            (hash, is_new) = (mix(hash, position * 2), is_new || !earlier.contains(position));
        }
        if self.plan.positions.is_empty() {
            hash = self.carried.iter().flatten().fold(hash, |hash, rows| mix(hash, xxh3_64(rows.row(row).data())));
        }
        let late = self.order.as_ref().map_or(0, |(sizes, is_descending)| match sizes.is_valid(row) {
            true => ordered(if *is_descending { -sizes.value(row) } else { sizes.value(row) }),
            false => u64::MAX,
        });
        (distance, is_new, late, self.plan.weights.iter().filter_map(|&column| self.number(column, row)).sum(), hash)
    }

    fn joined(&self, row: usize) -> Joined {
        let rows = self.plan.positions.iter().filter_map(|own| Some((own.0, self.number(own.1, row)?))).collect();
        let carried = self.carried.iter().map(|rows| rows.as_ref().map_or(&[][..], |rows| rows.row(row).data()).into());
        Joined { seed: self.seed(row), rows, carried: carried.collect() }
    }
}

impl<'p> Sieve<'p> {
    pub fn new(plan: &'p Plan<'p>, fields: &[Field]) -> Self {
        let converter = |columns: &Vec<usize>| {
            let fields = columns.iter().map(|&column| SortField::new(fields[column].data_type().clone()));
            RowConverter::new(fields.collect()).ok().filter(|_| !columns.is_empty())
        };
        Self {
            plan,
            converters: plan.carried.iter().map(converter).collect(),
            keys: converter(&plan.groups),
            goals: plan.cases.goals.iter().map(|_| Best::default()).collect(),
            pool: Best::default(),
            groups: BTreeMap::new(),
            members: BTreeMap::new(),
        }
    }

    fn add_groups(&mut self, rater: &Rater, truths: &Truths, passing: &BooleanBuffer) -> Result<()> {
        let Some(keys) = encoded(self.keys.as_ref(), &self.plan.groups, rater.batch)? else { return Ok(()) };
        for row in passing.set_indices() {
            // Within a group, each branch counts as one of its own: what it adds shows only beside the others.
            let taken = self.plan.cases.branches.iter().map(|&node| u64::from(truths.known[node][0].value(row)));
            let hash = taken.fold(xxh3_64(keys.row(row).data()), |hash, taken| lot((hash >> 1) ^ taken));
            if self.groups.len() <= MOST_GROUPS || self.groups.last_key_value().is_some_and(|last| hash <= *last.0) {
                self.groups.entry(hash).or_default().offer(2, rater.rank(row, 0, usize::MAX / 2), || rater.joined(row));
                if self.groups.len() > MOST_GROUPS + 1 {
                    self.groups.pop_last();
                }
            }
        }
        Ok(())
    }
}

fn encoded(converter: Option<&RowConverter>, columns: &[usize], batch: &RecordBatch) -> Result<Option<Rows>> {
    let arrays: Vec<ArrayRef> = columns.iter().map(|&column| Arc::clone(batch.column(column))).collect();
    converter.map(|converter| converter.convert_columns(&arrays).map_err(arrow_error)).transpose()
}

impl tieout_sql::Sink for Sieve<'_> {
    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let (plan, truths) = (self.plan, Truths::new(batch, &self.plan.cases.nodes));
        let rows: Vec<BooleanBuffer> = plan.cases.goals.iter().map(|goal| truths.all(&goal.outcomes)).collect();
        if rows.iter().all(|rows| rows.count_set_bits() == 0) {
            return Ok(());
        }
        let carried =
            self.converters.iter().zip(&plan.carried).map(|(own, columns)| encoded(own.as_ref(), columns, batch));
        let order = plan.order.and_then(|(column, is_descending)| Some((sizes(batch.column(column))?, is_descending)));
        let rater = Rater { plan, batch, carried: carried.collect::<Result<_>>()?, order };
        if let Aim::Members(most) = plan.aim {
            for row in 0..batch.num_rows() {
                self.members
                    .entry(rater.seed(row))
                    .or_default()
                    .offer(most, rater.rank(row, 0, 0), || rater.joined(row));
            }
            return Ok(());
        }

        for (number, (goal, best)) in plan.cases.goals.iter().zip(&mut self.goals).enumerate() {
            if rows[number].count_set_bits() == 0 {
                continue;
            }
            let [left, right] = match goal.edge.map(|node| &plan.cases.nodes[node]) {
                Some(Node::Compare { sides, .. }) => sides.map(|side| sizes(batch.column(side?))),
                _ => [None, None],
            };
            let is_less = goal.edge.is_some_and(|node| goal.outcomes.contains(&(node, Outcome::Less)));
            let size = |sizes: &Option<Float64Array>, row: usize| sizes.as_ref().map_or(0.0, |sizes| sizes.value(row));
            for row in rows[number].set_indices() {
                let distance = ordered((size(&left, row) - size(&right, row)) * if is_less { -1.0 } else { 1.0 });
                if best.rows.first().is_none_or(|best| distance <= best.0.0) {
                    best.offer(1, rater.rank(row, distance, number), || rater.joined(row));
                }
            }
        }
        for row in rows[0].set_indices().filter(|_| !plan.carried.is_empty()) {
            self.pool.offer(POOL, rater.rank(row, 0, usize::MAX / 4), || rater.joined(row));
        }
        self.add_groups(&rater, &truths, &rows[0])
    }
}
