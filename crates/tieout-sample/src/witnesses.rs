//! The scan of all rows, which leaves few: for each combination of blocks that occurs, a row that has it.
//!
//! It keeps the first row of each combination, the first few of each block, and rows drawn by lot, so that the cover has
//! a choice. None of that depends on which thread reads what. Once a combination has its row, it costs a batch one look.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tieout_dataset::sample::lot;
use tieout_dataset::{Batch, Context, Dataset, RowSet, ScanRequest, for_each_batch};
use tieout_model::Result;

use crate::model::{Marks, Model, Sorter, ones};
use crate::tuples::Tuples;

/// How many of the first rows of each block are kept.
const FIRST_ROWS: u64 = 48;
/// About how many rows are drawn by lot: as many as have so many combinations, within these bounds.
const DRAWN_TUPLES: usize = 12_000_000;
const DRAWN: [usize; 2] = [1_000, 80_000];

/// A row, by its position, with its blocks in rising order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row {
    /// Its position.
    pub position: u64,
    /// Its blocks.
    pub blocks: Vec<u32>,
}

/// What a scan has found.
pub struct Witnesses {
    pub tuples: Tuples,
    /// How many rows there are, and how many each block has.
    pub rows: u64,
    pub counts: Vec<u64>,
    /// Whether each combination occurs.
    pub occurs: Vec<bool>,
    /// Rows that together have every combination that occurs, in order of position.
    pub candidates: Vec<Row>,
}

struct Worker<'a> {
    sorter: Sorter<'a>,
    counts: Vec<u64>,
    kept: Vec<Row>,
}

impl Witnesses {
    /// Scans a dataset that has so many `rows`, and is one of so many `tables` whose candidates are all held at once.
    pub fn find(
        dataset: &dyn Dataset,
        rows: u64,
        model: &Model,
        strength: usize,
        tables: usize,
        context: &Context,
    ) -> Result<Self> {
        let tuples = Tuples::new(model.blocks.len(), model.groups(), strength, context)
            .map_err(|error| error.in_file(dataset.input().name))?;
        let first: Vec<AtomicU64> = (0..tuples.count()).map(|_| AtomicU64::new(u64::MAX)).collect();
        let drawn = (DRAWN_TUPLES / tuples.per_row(model.specs.len())).min(DRAWN[1]);
        let drawn = (drawn / tables.div_ceil(4)).max(DRAWN[0]);
        let luck = (u64::MAX / rows.max(1)).saturating_mul(drawn as u64);
        let is_paired = |block: u32| (block as usize) < tuples.groups.len();

        let start = || Worker { sorter: Sorter::new(model), counts: vec![0; tuples.blocks], kept: Vec::new() };
        let work = |worker: &mut Worker, _, batch: Batch| {
            let batch = batch.without_blank()?;
            let marks = worker.sorter.sort(&batch)?;
            let mut kept = vec![0u64; marks.words];
            let mut keep = |row: usize| kept[row / 64] |= 1 << (row % 64);
            batch.positions.iter().enumerate().filter(|row| lot(row.1) <= luck).for_each(|(row, _)| keep(row));
            for (block, bits) in marks.present() {
                let count = &mut worker.counts[block as usize];
                let wanted = if is_paired(block) { FIRST_ROWS.saturating_sub(*count) } else { 0 };
                rows_of(bits).take(wanted as usize).for_each(&mut keep);
                *count += bits.iter().map(|word| u64::from(word.count_ones())).sum::<u64>();
            }
            note_firsts(&tuples, &first, marks, &batch, keep);
            let row = |(row, blocks)| Row { position: batch.positions.get(row), blocks };
            worker.kept.extend(marks.rows(&kept).into_iter().map(row));
            Ok(())
        };
        context.progress().begin("finding combinations", rows);
        let workers =
            for_each_batch(vec![(dataset, ScanRequest::new(model.columns.iter().copied(), context))], start, work)?;

        let (mut counts, mut candidates) = (vec![0; tuples.blocks], Vec::new());
        for worker in workers {
            counts.iter_mut().zip(worker.counts).for_each(|(count, more)| *count += more);
            candidates.extend(worker.kept);
        }
        // A thread also keeps rows that were only the first that it saw.
        let first: Vec<u64> = first.into_iter().map(AtomicU64::into_inner).collect();
        let firsts: foldhash::HashSet<u64> = first.iter().copied().collect();
        let mut seen = vec![0; tuples.groups.len()];
        candidates.sort_unstable_by_key(|row| row.position);
        candidates.retain(|row| {
            let mut is_early = false;
            for &block in row.blocks.iter().filter(|&&block| is_paired(block)) {
                seen[block as usize] += 1;
                is_early |= seen[block as usize] <= FIRST_ROWS;
            }
            is_early || lot(row.position) <= luck || firsts.contains(&row.position)
        });
        Ok(Self {
            occurs: first.into_iter().map(|position| position != u64::MAX).collect(),
            tuples,
            rows,
            counts,
            candidates,
        })
    }

    /// Whether any row has both of two blocks that are combined.
    pub fn has_pair(&self, a: u32, b: u32) -> bool {
        self.occurs[self.tuples.pair(a.min(b), a.max(b))]
    }
}

fn rows_of(bits: &[u64]) -> impl Iterator<Item = usize> {
    bits.iter().enumerate().flat_map(|(word, &bits)| ones(bits).map(move |bit| word * 64 + bit))
}

/// Notes the first row of each combination in a batch, and keeps it if no earlier one is known.
fn note_firsts(tuples: &Tuples, first: &[AtomicU64], marks: &Marks, batch: &Batch, mut keep: impl FnMut(usize)) {
    let start = batch.positions.span().start;
    let is_open = |number: usize| first[number].load(Relaxed) > start;
    let mut note = |number: usize, found: Option<(usize, u64)>| {
        if let Some(row) = found.map(|(word, bits)| word * 64 + bits.trailing_zeros() as usize)
            && first[number].fetch_min(batch.positions.get(row), Relaxed) > batch.positions.get(row)
        {
            keep(row);
        }
    };
    let is_filled = |word: &(usize, u64)| word.1 != 0;
    let mut paired: Vec<(u32, &[u64])> = Vec::new();
    for (block, bits) in marks.present() {
        note(block as usize, bits.iter().copied().enumerate().find(is_filled));
        paired.extend(((block as usize) < tuples.groups.len() && tuples.strength > 1).then_some((block, bits)));
    }
    let mut shared: Vec<(usize, u64)> = Vec::new();
    for (at, &(b, of_b)) in paired.iter().enumerate() {
        for &(a, of_a) in paired[..at].iter().filter(|other| tuples.go_together(other.0, b)) {
            let both = || of_a.iter().zip(of_b).map(|(a, b)| a & b).enumerate().filter(is_filled);
            if is_open(tuples.pair(a, b)) {
                note(tuples.pair(a, b), both().next());
            }
            let mut is_worked_out = false;
            for &(c, of_c) in if tuples.strength > 2 { &paired[at + 1..] } else { &[] } {
                if tuples.go_together(a, c) && tuples.go_together(b, c) && is_open(tuples.triple(a, b, c)) {
                    if !std::mem::replace(&mut is_worked_out, true) {
                        shared.clear();
                        shared.extend(both());
                    }
                    note(
                        tuples.triple(a, b, c),
                        shared.iter().map(|&(word, bits)| (word, bits & of_c[word])).find(is_filled),
                    );
                }
            }
        }
    }
}

/// The rows of a dataset at these positions, in order of position.
pub fn describe(dataset: &dyn Dataset, model: &Model, positions: &[u64], context: &Context) -> Result<Vec<Row>> {
    if positions.is_empty() {
        return Ok(Vec::new());
    }
    let wanted = RowSet::of(positions);
    let request = ScanRequest::new(model.columns.iter().copied(), context).only(&wanted);
    let found = for_each_batch(
        vec![(dataset, request)],
        || (Sorter::new(model), Vec::new()),
        |(sorter, rows), _, batch| {
            let marks = sorter.sort(&batch)?;
            let all = marks.rows(&vec![u64::MAX; marks.words]).into_iter().take(batch.len());
            rows.extend(all.map(|(row, blocks)| Row { position: batch.positions.get(row), blocks }));
            Ok(())
        },
    )?;
    let mut rows: Vec<Row> = found.into_iter().flat_map(|found| found.1).collect();
    rows.sort_unstable_by_key(|row| row.position);
    Ok(rows)
}
