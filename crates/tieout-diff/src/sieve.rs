//! Groups a ledger by key, and cancels the rows whose fingerprints are equal.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use tieout_dataset::sample::lot;
use tieout_dataset::{Context, RowSet};
use tieout_model::{Result, Side, Sides};

use crate::chains::Chains;
use crate::doubts::{Doubts, Pair, Row};
use crate::engine::Engine;
use crate::ledger::{Entry, Ledger, scramble};
use crate::{Repeat, Sink, Tally, skew};

/// About so many source rows are candidates for a probe, and so many of those that differ are taken.
const PROBED: usize = 4096;
pub const PROBES: usize = 128;
/// So few rows of one key are sorted at once.
const FEW: usize = 8;

/// What the stages of one attempt share.
pub struct Job<'a> {
    pub engine: &'a Engine<'a>,
    pub sink: &'a dyn Sink,
    /// A position beyond the last row of each side.
    pub ends: Sides<u64>,
    /// Rows that are copies of a row that matched.
    pub copies: Sides<RowSet>,
}

/// The result of a sieve.
pub struct Sieved {
    pub tally: Tally,
    /// One set of doubts from each thread; or if they were too many to keep, just their rows.
    pub doubts: Result<Vec<Doubts>, Sides<RowSet>>,
    /// The positions of a few pairs, if very many differ.
    pub probes: Vec<Sides<u64>>,
}

/// The first sieve sees every row, and so counts repeated keys. It alone may run out of memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Round {
    First,
    Later,
}

impl Job<'_> {
    pub fn new_doubts(&self, context: &Context) -> Doubts {
        Doubts::new(
            self.ends.source,
            self.engine.plan.views.source.size().rows as usize / self.engine.chunk_rows(context),
        )
    }

    pub fn sieve(&self, ledger: &Ledger, round: Round, context: &Context) -> Result<Sieved> {
        let wanted = self.ends.map(RowSet::new);
        let (kept, overflowed) = (AtomicUsize::new(0), AtomicBool::new(false));
        let start = || Sifter::new(self, round, context);
        let sifters = context.each(ledger.partitions(), start, |sifter, partition| {
            let size = ledger.size(partition, Side::Source) + ledger.size(partition, Side::Target);
            let before = sifter.doubts.size;
            if round == Round::First && size > (context.share(10) / context.threads).min(1 << 36) {
                overflowed.store(true, Relaxed);
                skew::sift(sifter, ledger, partition, &wanted, context)?;
            } else {
                sifter.sift(ledger, partition)?;
            }
            let added = sifter.doubts.size - before;
            if round == Round::First
                && (kept.fetch_add(added, Relaxed) + added > context.share(10) || overflowed.load(Relaxed))
            {
                overflowed.store(true, Relaxed);
                sifter.doubts.drain_into(&wanted);
            }
            sifter.report_repeats()
        })?;
        let mut probes: Vec<Sides<u64>> = sifters.iter().flat_map(|sifter| &sifter.probes).copied().collect();
        // The first in the source are the quickest to read, unless it can seek.
        let seeks = self.engine.plan.views.source.seeks_cheaply();
        probes.sort_unstable_by_key(|pair| if seeks { lot(pair.source) } else { pair.source });
        // Narrowing pays from a hundredth of the rows, and from a few batches of them.
        let pairs: usize = sifters.iter().map(|sifter| sifter.pairs).sum();
        probes.truncate(if probes.len() * 100 >= PROBED.min(pairs) && pairs >= 4 * context.batch_rows {
            PROBES
        } else {
            0
        });
        let (tallies, mut doubts): (Vec<_>, Vec<_>) =
            sifters.into_iter().map(|sifter| (sifter.tally, sifter.doubts)).unzip();
        let tally = tallies.into_iter().collect();
        if !overflowed.into_inner() {
            return Ok(Sieved { tally, doubts: Ok(doubts), probes });
        }
        doubts.iter_mut().for_each(|doubts| doubts.drain_into(&wanted));
        Ok(Sieved { tally, doubts: Err(wanted), probes })
    }
}

/// The rows of one key that have one fingerprint, and how many of them cancel.
#[derive(Clone, Copy, Default)]
pub struct Run {
    pub real: Sides<u64>,
    pub blank: Sides<u64>,
}

impl Run {
    pub fn count(&mut self, side: Side, entry: &Entry) {
        (if entry.is_blank() { &mut self.blank } else { &mut self.real })[side] += 1;
    }

    /// Cancels as many rows as both sides have, real ones before blank ones, and skips the other blank ones.
    /// Gives how many real rows of each side that used up. Under a tolerance an equal row may be the only partner of
    /// another, so unless told `always` it cancels only rows of NULLs, to which no other row is near.
    pub fn cancel(&self, always: bool, tally: &mut Tally) -> Sides<u64> {
        if !always && self.blank == Sides::default() {
            return Sides::default();
        }
        let all = Sides::from_fn(|side| self.real[side] + self.blank[side]);
        let matched = all.source.min(all.target);
        tally.matched += matched;
        Sides::from_fn(|side| {
            tally.skipped[side] += all[side] - matched.max(self.real[side]);
            matched.min(self.real[side])
        })
    }
}

/// One thread's part of a sieve.
pub struct Sifter<'a> {
    pub job: &'a Job<'a>,
    pub tally: Tally,
    doubts: Doubts,
    /// How many keys had one row on each side that differed, and those whose lot is within the bound.
    pairs: usize,
    probes: Vec<Sides<u64>>,
    probe_bound: u64,
    counts_repeats: bool,
    repeats: Sides<Vec<Repeat>>,
    /// The entries of a partition: the source's, and then the target's.
    entries: Vec<Entry>,
    /// How many of them are the source's.
    sources: u32,
    /// The entries of one key, and among many of those, the chains of equal rows.
    members: Vec<u32>,
    by_key: Chains,
    by_row: Chains,
    group: Vec<(Side, Entry)>,
    left: Sides<Vec<Row>>,
}

fn row_of(entry: &Entry) -> Row {
    Row { position: entry.position(), print: entry.row }
}

impl<'a> Sifter<'a> {
    fn new(job: &'a Job<'a>, round: Round, context: &Context) -> Self {
        Self {
            job,
            tally: Tally::default(),
            doubts: job.new_doubts(context),
            pairs: 0,
            probes: Vec::new(),
            probe_bound: (u64::MAX / job.engine.plan.views.source.size().rows.max(1)).saturating_mul(PROBED as u64),
            counts_repeats: round == Round::First && !job.engine.key.is_empty(),
            repeats: Sides::default(),
            entries: Vec::new(),
            sources: 0,
            members: Vec::new(),
            by_key: Chains::default(),
            by_row: Chains::default(),
            group: Vec::new(),
            left: Sides::default(),
        }
    }

    fn sift(&mut self, ledger: &Ledger, partition: usize) -> Result<()> {
        self.entries.clear();
        for side in Side::BOTH {
            self.sources = self.entries.len() as u32;
            ledger
                .take(partition, side)
                .try_for_each(|block| block.map(|block| self.entries.extend_from_slice(&block)))?;
        }
        let (entries, mut chains) = (std::mem::take(&mut self.entries), std::mem::take(&mut self.by_key));
        chains.link(entries.len(), |index| entries[index].key());
        for &head in chains.heads() {
            // Nearly always a key has one row on each side.
            if let Some(other) = chains.only_other(head).filter(|&other| head < self.sources && other >= self.sources) {
                let (first, second) = (&entries[head as usize], &entries[other as usize]);
                if first.row == second.row {
                    self.tally.matched += 1;
                    continue;
                } else if !first.is_blank() && !second.is_blank() {
                    let pair = Pair::of(row_of(first), row_of(second));
                    self.doubts.add_pair(pair);
                    self.pairs += 1;
                    self.probes.extend((lot(pair.positions.source) <= self.probe_bound).then_some(pair.positions));
                    continue;
                }
            }
            self.members.clear();
            self.members.extend(chains.members(head));
            self.gather(&entries);
            self.sift_group();
        }
        (self.entries, self.by_key) = (entries, chains);
        Ok(())
    }

    /// Counts the rows of one key, and makes them the group. Of many, those that simply match are left out, since
    /// hashing is quicker than the group's sort.
    fn gather(&mut self, entries: &[Entry]) {
        let sources = self.sources;
        let sided = |index: u32| (if index < sources { Side::Source } else { Side::Target }, entries[index as usize]);
        let mut keys = Sides::from_fn(|_| Repeat { first: u64::MAX, rows: 0 });
        for (side, entry) in self.members.iter().map(|&index| sided(index)).filter(|(_, entry)| !entry.is_blank()) {
            keys[side] = Repeat { first: keys[side].first.min(entry.position()), rows: keys[side].rows + 1 };
        }
        Side::BOTH.into_iter().for_each(|side| self.count_key(side, keys[side]));

        let (members, chains) = (&self.members, &mut self.by_row);
        self.group.clear();
        if members.len() <= FEW || self.job.engine.tolerant {
            return self.group.extend(members.iter().map(|&index| sided(index)));
        }
        chains.link(members.len(), |at| {
            let row = entries[members[at] as usize].row;
            ((scramble(row) >> 64) as u64, row)
        });
        for &head in chains.heads() {
            let is_source = |at: u32| members[at as usize] < sources;
            match chains.only_other(head) {
                Some(other) if is_source(head) != is_source(other) => self.tally.matched += 1,
                _ => self.group.extend(chains.members(head).map(|at| sided(members[at as usize]))),
            }
        }
    }

    /// Any key, with any number of rows.
    fn sift_group(&mut self) {
        let mut group = std::mem::take(&mut self.group);
        group.sort_unstable_by_key(|(_, entry)| (entry.row, entry.position()));
        Side::BOTH.into_iter().for_each(|side| self.left[side].clear());
        let runs = group.chunk_by(|a, b| a.1.row == b.1.row).map(|members| {
            let mut run = Run::default();
            members.iter().for_each(|(side, entry)| run.count(*side, entry));
            (run, members)
        });
        let always = !self.job.engine.tolerant || runs.clone().all(|(run, _)| run.real.source == run.real.target);
        for (run, members) in runs {
            let used = run.cancel(always, &mut self.tally);
            for side in Side::BOTH {
                let real = members.iter().filter(|(own, entry)| *own == side && !entry.is_blank());
                for (_, entry) in real.skip(used[side] as usize) {
                    if used[side] > 0 {
                        self.job.copies[side].insert(entry.position());
                    }
                    self.left[side].push(row_of(entry));
                }
            }
        }
        self.doubts.add_group(self.left.as_ref().map(Vec::as_slice));
        self.group = group;
    }

    /// Counts the rows that one side has of one key.
    pub fn count_key(&mut self, side: Side, key: Repeat) {
        if self.counts_repeats && key.rows > 1 {
            self.tally.repeated[side].keys += 1;
            self.tally.repeated[side].rows += key.rows;
            self.repeats[side].push(key);
        }
    }

    fn report_repeats(&mut self) -> Result<()> {
        for side in Side::BOTH {
            if !self.repeats[side].is_empty() {
                self.job.sink.repeated(side, std::mem::take(&mut self.repeats[side]))?;
            }
        }
        Ok(())
    }
}
