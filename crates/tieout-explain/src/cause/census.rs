//! The pass over all changed cells of a column that makes every count exact.

use std::collections::{BTreeMap, BinaryHeap};

use foldhash::{HashMap, HashSet};
use tieout_dataset::RowSet;
use tieout_model::{Result, Side, Sides};
use tieout_values::{Grain, Printer, Seed};

use super::{Explainer, Label, SAMPLE_CELLS};
use crate::collector::Cells;
use crate::rows::lot;

/// So many different changes are counted one by one, among the explained and again among the unexplained.
const MOST_CHANGES: usize = 50_000;
const COMMONEST: usize = 5;

/// How many cells there are of some kind, and the source position of the first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Count {
    pub cells: u64,
    pub first: u64,
}

impl Count {
    const NONE: Self = Self { cells: 0, first: u64::MAX };

    #[inline]
    fn add(&mut self, other: Count) {
        *self = Self { cells: self.cells + other.cells, first: self.first.min(other.first) };
    }
}

/// The cells that went from one value to another. They have one label unless some are from another column.
#[derive(Clone, Copy)]
struct Known {
    label: Label,
    old: u128,
    change: u128,
    count: Count,
}

/// The least few of many numbers.
struct Least(BinaryHeap<(u64, u64)>, usize);

impl Least {
    #[inline]
    fn offer(&mut self, rank: u64, position: u64) {
        if self.0.len() < self.1 {
            self.0.push((rank, position));
        } else if let Some(mut worst) = self.0.peek_mut().filter(|worst| rank < worst.0) {
            *worst = (rank, position);
        }
    }
}

/// The changed cells of a column, counted. The result does not depend on how they were split among threads.
pub struct Census {
    pub labels: BTreeMap<Label, Count>,
    /// It also spares working out the label of a change twice.
    known: HashMap<u128, Known>,
    /// How many different changes have been met, explained and unexplained. Past the most, not all are known.
    met: [usize; 2],
    first: Least,
    unexplained: Least,
}

/// The fingerprints here only sort cells into heaps, so they need no fresh seed.
pub fn printers<'a>(explainer: &Explainer<'a>) -> Sides<Printer<'a>> {
    Sides::from_fn(|side| {
        Printer::new(explainer.case.form(explainer.column), side, Grain::AsWritten, Seed::new(side as u128))
    })
}

/// For each cell the fingerprint of its old value, and of the old and the new together.
fn prints(printers: &mut Sides<Printer>, cells: &Cells) -> (Vec<u128>, Vec<u128>) {
    let olds = printers.source.prints(cells.values(Side::Source));
    let mut changes = olds.clone();
    printers.target.add(cells.values(Side::Target), &mut changes);
    (olds, changes)
}

/// The fingerprints of the changes in `sample`. These are counted however many others there are.
pub fn changes_in(explainer: &Explainer, sample: &Cells) -> HashSet<u128> {
    prints(&mut printers(explainer), sample).1.into_iter().collect()
}

impl Census {
    fn new(explainer: &Explainer) -> Self {
        let least = |count| Least(BinaryHeap::new(), count);
        let sample = explainer.case.sample_size(Side::Source, SAMPLE_CELLS);
        Self {
            labels: BTreeMap::new(),
            known: HashMap::default(),
            met: [0; 2],
            first: least(explainer.case.request.examples),
            unexplained: least(sample),
        }
    }

    pub fn take(explainer: &Explainer, sampled: &HashSet<u128>) -> Result<Self> {
        let (sink, start) = (&explainer.case.outcome.sink, || (Self::new(explainer), printers(explainer)));
        let parts =
            explainer.case.context.each(sink.blocks(explainer.column), start, |(census, printers), block| {
                let cells = sink.block(explainer.column, block)?;
                census.count(explainer, &cells, prints(printers, &cells), sampled);
                Ok(())
            })?;
        let mut whole = Self::new(explainer);
        parts.into_iter().for_each(|(part, _)| whole.merge(part));
        for known in whole.known.values() {
            whole.labels.entry(known.label).or_insert(Count::NONE).add(known.count);
        }
        Ok(whole)
    }

    fn count(
        &mut self,
        explainer: &Explainer,
        cells: &Cells,
        (olds, changes): (Vec<u128>, Vec<u128>),
        sampled: &HashSet<u128>,
    ) {
        for (row, (&position, &change)) in cells.positions(Side::Source).iter().zip(&changes).enumerate() {
            let (swap, count) = (explainer.swap_at(position), Count { cells: 1, first: position });
            let key = change.wrapping_add(swap.map_or(0, |column| column as u128 + 1));
            let label = if let Some(known) = self.known.get_mut(&key) {
                known.count.add(count);
                known.label
            } else {
                let label = explainer.label_of(&explainer.change(cells, row), swap);
                let met = &mut self.met[usize::from(label == Label::Unexplained)];
                *met += 1;
                if *met <= MOST_CHANGES || sampled.contains(&change) {
                    self.known.insert(key, Known { label, old: olds[row], change, count });
                } else {
                    self.labels.entry(label).or_insert(Count::NONE).add(count);
                }
                label
            };
            self.first.offer(position, position);
            if label == Label::Unexplained {
                self.unexplained.offer(lot(position), position);
            }
        }
    }

    fn merge(&mut self, part: Census) {
        part.labels.into_iter().for_each(|(label, count)| self.labels.entry(label).or_insert(Count::NONE).add(count));
        for (key, theirs) in part.known {
            let met = &mut self.met[usize::from(theirs.label == Label::Unexplained)];
            self.known.entry(key).and_modify(|ours| ours.count.add(theirs.count)).or_insert_with(|| {
                *met += 1;
                theirs
            });
        }
        self.met = [0, 1].map(|heap| self.met[heap].max(part.met[heap]));
        part.first.0.into_iter().for_each(|(rank, position)| self.first.offer(rank, position));
        part.unexplained.0.into_iter().for_each(|(rank, position)| self.unexplained.offer(rank, position));
    }

    /// A sample of the unexplained cells, if it is much larger than the `seen` ones that were learnt from.
    pub fn unexplained_sample(&self, seen: u64) -> Option<RowSet> {
        let positions: Vec<u64> = self.unexplained.0.iter().map(|entry| entry.1).collect();
        (positions.len() as u64 * 4 > seen * 5).then(|| RowSet::of(&positions))
    }

    /// The source positions of the first cells.
    pub fn first(&self) -> Vec<u64> {
        self.first.0.clone().into_sorted_vec().into_iter().map(|entry| entry.1).collect()
    }

    /// Relabels the unexplained cells whose old value repeats and always has one new value, if that is no accident.
    /// Adds those old values to `recoded`, and gives the count of each.
    pub fn recode(&mut self, recoded: &mut HashSet<u128>) -> Vec<Count> {
        let Some(all) =
            self.labels.get(&Label::Unexplained).map(|count| count.cells).filter(|_| self.met[1] <= MOST_CHANGES)
        else {
            return Vec::new();
        };
        let mut by_old: HashMap<u128, Vec<Count>> = HashMap::default();
        self.known
            .values()
            .filter(|known| known.label == Label::Unexplained)
            .for_each(|known| by_old.entry(known.old).or_default().push(known.count));
        let cells = |news: &Vec<Count>| news.iter().map(|count| count.cells).sum::<u64>();
        let steady = || by_old.values().filter(|news| news.len() == 1).map(cells).filter(|&cells| cells > 1);
        let (covered, repeats) = (steady().sum::<u64>(), steady().map(|cells| cells - 1).sum::<u64>());
        let repeating: u64 = by_old.values().map(cells).filter(|&cells| cells > 1).sum();
        // Where recoding is the rule, two cells show it for one value. Elsewhere it takes many.
        let the_rule =
            covered * 10 >= repeating * 9 && covered * 2 >= all && repeats >= if covered == all { 2 } else { 4 };
        let least = if the_rule { 2 } else { 20 };

        let (mut recodings, mut counts) = (Vec::new(), [Count::NONE; 2]);
        for (old, news) in &by_old {
            let is_recoded = news.len() == 1 && news[0].cells >= least;
            news.iter().for_each(|&count| counts[usize::from(is_recoded)].add(count));
            if is_recoded {
                recoded.insert(*old);
                recodings.push(news[0]);
            }
        }
        self.labels.extend([Label::Unexplained, Label::Recoded].into_iter().zip(counts));
        self.labels.retain(|_, count| count.cells > 0);
        by_count(recodings)
    }

    /// The commonest changes. If there are too many different ones, they are sought among the `sampled`.
    pub fn commonest(&self, sampled: &HashSet<u128>) -> Vec<Count> {
        let mut counts: HashMap<u128, Count> = HashMap::default();
        let exact = |known: &&Known| {
            self.met[usize::from(known.label == Label::Unexplained)] <= MOST_CHANGES || sampled.contains(&known.change)
        };
        self.known
            .values()
            .filter(exact)
            .for_each(|known| counts.entry(known.change).or_insert(Count::NONE).add(known.count));
        by_count(counts.into_values().filter(|count| count.cells > 1).collect()).into_iter().take(COMMONEST).collect()
    }
}

fn by_count(mut counts: Vec<Count>) -> Vec<Count> {
    counts.sort_unstable_by_key(|count| (std::cmp::Reverse(count.cells), count.first));
    counts
}
