//! Merging the partial totals of each partition, and judging its groups.

use std::collections::BTreeMap;

use tieout_dataset::Context;
use tieout_model::Result;
use tieout_values::{Number, Pairing, Value};

use crate::figures::{COUNTS, Counts, Figures, NULLS};
use crate::gather::Read;
use crate::index::Index;
use crate::job::Job;
use crate::leg::{Leg, REJECTS, SOURCE, TARGET};
use crate::shelf::Shelf;

/// So few groups are merged in memory whatever the limit.
const FEW_GROUPS: usize = 256;

/// The figures of the source, the target and the rejects, for the same groups.
pub type Books = [Figures; 3];

/// The order in which groups are chosen for the report. No two share one, and it does not depend on the seed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub agrees: bool,
    /// The first dataset that has the group, and its first row there.
    pub leg: usize,
    pub position: u64,
}

/// In how many groups a column's totals differ.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Breaks {
    pub any: u64,
    pub nulls: u64,
    /// Sums that differ within the tolerance.
    pub tolerated: u64,
}

impl Breaks {
    fn add(&mut self, other: Self) {
        self.any += other.any;
        self.nulls += other.nulls;
        self.tolerated += other.tolerated;
    }
}

/// Everything that one attempt found.
pub struct Outcome {
    /// The totals of all rows, as group 0.
    pub whole: Books,
    /// How many groups are matched, changed, only in the source, and only in the target.
    pub fates: [u64; 4],
    pub breaks: Vec<Breaks>,
    /// The groups that the report lists, each as group 0.
    pub listed: BTreeMap<Rank, Books>,
    pub read: [Read; 3],
    /// For each column, whether it can be judged. It cannot if there are rejected rows that lack it.
    pub judged: Vec<bool>,
    /// For each column, whether its totals over all rows differ.
    differs: Vec<bool>,
}

impl Outcome {
    /// All that the verdict owes to one column.
    pub fn breaks_in(&self, column: usize) -> (u64, bool) {
        (self.breaks[column].any, self.differs[column])
    }
}

/// Whether a count in the source is the target's plus the rejected.
#[inline]
pub fn balances(counts: [u64; 3]) -> bool {
    counts[SOURCE] == counts[TARGET] + counts[REJECTS]
}

/// Whether a sum in the source is the target's plus the rejected, and whether only a tolerance makes it so.
#[inline]
pub fn sums_agree(pairing: &Pairing, [source, target, rejected]: [Number; 3]) -> (bool, bool) {
    let others = if rejected.is_zero() { target } else { &target + &rejected };
    if source == others {
        return (true, false);
    }
    let tolerated = pairing.form.margins().allows(&Value::Number(source), &Value::Number(others));
    (tolerated, tolerated)
}

struct Judge<'a> {
    job: &'a Job<'a>,
    pairings: &'a [Pairing],
    judged: Vec<bool>,
    context: &'a Context,
}

/// Judges everything on `shelf`.
pub fn judge(
    job: &Job,
    pairings: &[Pairing],
    legs: &[Leg],
    shelf: &Shelf,
    read: [Read; 3],
    context: &Context,
) -> Result<Outcome> {
    let has = |leg: &Leg, column| leg.index_of(column).is_some() || read[leg.number].rows == 0;
    let judged = (0..pairings.len()).map(|column| legs.iter().all(|leg| has(leg, column))).collect();
    let judge = Judge { job, pairings, judged, context };
    context.progress().begin("comparing totals", 0);
    let filled: Vec<usize> = (0..shelf.pieces.partitions()).filter(|&at| shelf.pieces.blocks(at) > 0).collect();
    let parts = context.each(filled.len(), || judge.nothing(), |found, at| judge.merge(shelf, filled[at], found))?;

    let mut all = Outcome { read, ..judge.nothing() };
    for part in parts {
        all.whole.iter_mut().zip(&part.whole).for_each(|(all, part)| all.add_total(part));
        all.fates.iter_mut().zip(part.fates).for_each(|(all, part)| *all += part);
        all.breaks.iter_mut().zip(part.breaks).for_each(|(all, part)| all.add(part));
        all.listed.extend(part.listed);
    }
    all.listed = all.listed.into_iter().take(job.request.examples).collect();
    all.differs = (0..pairings.len()).map(|column| judge.column(&all.whole, column, &mut [false]).any > 0).collect();
    Ok(all)
}

impl Judge<'_> {
    fn no_books(&self) -> Books {
        std::array::from_fn(|_| Figures::new(self.pairings.len()))
    }

    fn nothing(&self) -> Outcome {
        Outcome {
            whole: self.no_books(),
            fates: [0; 4],
            breaks: vec![Breaks::default(); self.pairings.len()],
            listed: BTreeMap::new(),
            read: Default::default(),
            judged: self.judged.clone(),
            differs: Vec::new(),
        }
    }

    /// Merges and judges one partition, or the parts of it if it has too many groups for the memory.
    fn merge(&self, shelf: &Shelf, partition: usize, found: &mut Outcome) -> Result<()> {
        let (mut index, mut books, mut finer) = (Index::default(), self.no_books(), None);
        let (mut members, mut new) = (Vec::new(), Vec::new());
        let spill = |finer: &Shelf, index: Index, books: Books| {
            books.iter().enumerate().try_for_each(|(leg, figures)| finer.put(leg, &index.keys, figures))
        };
        for piece in shelf.pieces.take(partition) {
            let piece = self.context.check().and(piece)?;
            index.number(&piece.keys, &mut members, &mut new);
            books[piece.leg].merge(&piece.figures, &members, index.keys.len());
            let size = index.size() + books.iter().map(Figures::size).sum::<usize>();
            if index.keys.len() > FEW_GROUPS && size > (self.context.share(25) / self.context.threads).min(1 << 30) {
                let full = std::mem::replace(&mut books, self.no_books());
                spill(finer.get_or_insert_with(|| shelf.finer()), std::mem::take(&mut index), full)?;
            }
        }
        let Some(finer) = finer else {
            self.groups(&books, index.keys.len(), found);
            return Ok(());
        };
        spill(&finer, index, books)?;
        (0..finer.pieces.partitions()).try_for_each(|partition| self.merge(&finer, partition, found))
    }

    /// Marks the groups in which a total of `column` differs.
    fn column(&self, books: &Books, column: usize, broken: &mut [bool]) -> Breaks {
        let mut breaks = Breaks::default();
        if !self.judged[column] {
            return breaks;
        }
        let figures = books.each_ref().map(|figures| &figures.columns[column]);
        let counts = (0..COUNTS).map(|kind| (kind, figures.map(|figures| &figures.counts[kind])));
        let counts: Vec<(usize, [&Counts; 3])> =
            counts.filter(|(_, counts)| counts.iter().any(|counts| !counts.0.is_empty())).collect();
        let is_summed = self.job.roles[column].is_summed();
        // Most sums are seen to be equal without making numbers of them.
        let short = match figures.map(|figures| figures.sums.as_short()) {
            [Some((source, scale)), Some((target, other)), Some(([], _))] if scale == other => Some((source, target)),
            _ => None,
        };
        let is_equal = |group: usize| short.is_some_and(|(source, target)| source.get(group) == target.get(group));
        for (group, broken) in (0..).zip(broken).take_while(|_| is_summed || !counts.is_empty()) {
            let unequal = counts.iter().find(|(_, counts)| !balances(counts.map(|counts| counts.get(group))));
            let (agrees, tolerated) = match is_summed && !is_equal(group as usize) {
                true => sums_agree(&self.pairings[column], figures.map(|figures| figures.sums.get(group))),
                false => (true, false),
            };
            let differs = unequal.is_some() || !agrees;
            *broken |= differs;
            breaks.any += u64::from(differs);
            breaks.nulls += u64::from(unequal.is_some_and(|(kind, _)| *kind == NULLS));
            breaks.tolerated += u64::from(tolerated);
        }
        breaks
    }

    /// Judges groups whose figures are complete.
    fn groups(&self, books: &Books, groups: usize, found: &mut Outcome) {
        found.whole.iter_mut().zip(books).for_each(|(whole, figures)| whole.add_total(figures));
        if self.job.by.is_empty() {
            return;
        }
        let rows = |group: u32| books.each_ref().map(|figures| figures.rows.get(group));
        let mut broken: Vec<bool> = (0..groups as u32).map(|group| !balances(rows(group))).collect();
        for (column, all) in found.breaks.iter_mut().enumerate() {
            all.add(self.column(books, column, &mut broken));
        }
        let most = self.job.request.examples;
        let bar = found.listed.last_key_value().filter(|_| found.listed.len() >= most).map(|last| *last.0);
        let mut candidates = Vec::new();
        for (group, broken) in (0..).zip(broken) {
            let rows = rows(group);
            found.fates[match rows {
                _ if !broken => 0,
                [_, 0, 0] => 2,
                [0, _, _] => 3,
                _ => 1,
            }] += 1;
            let leg = rows.iter().position(|&rows| rows > 0).unwrap_or(SOURCE);
            let rank = Rank { agrees: !broken, leg, position: books[leg].first[group as usize] };
            if bar.is_none_or(|bar| rank < bar) {
                candidates.push((rank, group));
            }
        }
        candidates.sort_unstable();
        for (rank, group) in candidates.into_iter().take(most) {
            found.listed.insert(rank, books.each_ref().map(|figures| figures.pick(&[group])));
            if found.listed.len() > most {
                found.listed.pop_last();
            }
        }
    }
}
