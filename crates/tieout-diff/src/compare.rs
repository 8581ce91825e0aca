//! Compares the cells of paired rows, a column at a time.
//!
//! A pair's gap is the sum of its columns' gaps. Once the columns seen so far account for all of it, the others are
//! equal and are never gathered. So where one column is wrong in every row, only that column is read.

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::take;
use tieout_dataset::{Context, Held, Picked, arrow_error};
use tieout_model::{Result, Side, Sides};
use tieout_values::{Grain, Likeness, Printer};

use crate::Tally;
use crate::doubts::{Doubts, Pair};
use crate::sieve::Job;

impl Job<'_> {
    /// Compares the pairs of `doubts`, which can differ only in `columns`.
    pub fn compare(
        &self,
        held: Sides<&Held>,
        columns: &[usize],
        mut doubts: Vec<Doubts>,
        context: &Context,
    ) -> Result<Tally> {
        let tasks = Doubts::take_pairs(&mut doubts, self.engine.chunk_rows(context), context);
        let start = || Comparer::new(self, held, columns);
        let comparers = context.each(tasks.len(), start, |comparer, task| comparer.compare(&mut tasks[task].take()))?;
        Ok(comparers.into_iter().map(|comparer| comparer.tally).collect())
    }
}

struct Comparer<'a> {
    job: &'a Job<'a>,
    held: Sides<&'a Held>,
    /// Each column with its printers, those that differed in the most pairs last time first.
    columns: Vec<(usize, Sides<Printer<'a>>)>,
    tally: Tally,
}

/// The state of one chunk of pairs.
struct Chunk<'a> {
    pairs: &'a mut [Pair],
    /// The pairs that may still differ in a column not yet seen.
    open: Vec<u32>,
    changed: Vec<bool>,
    /// Without a key: the cells that match without being alike, which count only if their rows do.
    lenient: Vec<(usize, u32, Likeness)>,
}

impl<'a> Comparer<'a> {
    fn new(job: &'a Job<'a>, held: Sides<&'a Held>, columns: &[usize]) -> Self {
        let printers = |column| (column, Sides::from_fn(|side| job.engine.printer(side, column, Grain::AsWritten)));
        Self { job, held, columns: columns.iter().copied().map(printers).collect(), tally: Tally::default() }
    }

    fn pick(&self, chunk: &Chunk) -> Result<Sides<Picked<'a>>> {
        Sides::try_from_fn(|side| {
            self.held[side].pick(chunk.open.iter().map(|&pair| chunk.pairs[pair as usize].positions[side]))
        })
    }

    fn compare(&mut self, pairs: &mut [Pair]) -> Result<()> {
        let open = (0..pairs.len() as u32).filter(|&pair| pairs[pair as usize].gap != 0).collect();
        let mut chunk = Chunk { changed: vec![false; pairs.len()], pairs, open, lenient: Vec::new() };
        let mut picked = self.pick(&chunk)?;
        let mut differed = vec![0; self.job.engine.columns().len()];
        for index in 0..self.columns.len() {
            let column = self.columns[index].0;
            differed[column] =
                self.compare_column(index, Sides::try_from_fn(|side| picked[side].column(column))?, &mut chunk)?;
            let is_open = |pair: &u32| chunk.pairs[*pair as usize].gap != 0;
            match chunk.open.iter().filter(|pair| is_open(pair)).count() {
                0 => break,
                open if open * 2 <= chunk.open.len() => {
                    chunk.open.retain(is_open);
                    picked = self.pick(&chunk)?;
                }
                _ => {}
            }
        }
        self.columns.sort_by_key(|column| std::cmp::Reverse(differed[column.0]));
        self.conclude(&chunk)
    }

    /// Compares one column of the open pairs, and says in how many its cells are not alike.
    fn compare_column(&mut self, index: usize, cells: Sides<ArrayRef>, chunk: &mut Chunk) -> Result<usize> {
        let (column, printers) = &mut self.columns[index];
        let (column, form, keyed) = (*column, self.job.engine.form(*column), !self.job.engine.key.is_empty());
        let prints = Sides::from_fn(|side| printers[side].prints(&cells[side]));
        let decisive = !form.has_spellings() && !form.is_tolerant();
        let (mut unlike, mut changed) = (0, Vec::new());
        for (row, ((source, target), &pair)) in prints.source.iter().zip(&prints.target).zip(&chunk.open).enumerate() {
            if source == target {
                continue;
            }
            unlike += 1;
            // The gap of raw records is no sum, so it never closes, and every column is compared.
            let gap = &mut chunk.pairs[pair as usize].gap;
            *gap = gap.wrapping_sub(source.wrapping_sub(*target));
            let stored = |side| form.cell(side, &cells[side], row);
            match if decisive { Likeness::Changed } else { form.judge(stored(Side::Source), stored(Side::Target)) } {
                Likeness::Changed => {
                    chunk.changed[pair as usize] = true;
                    changed.push(row as u32);
                }
                likeness if keyed => self.tally.count(column, likeness, 1),
                likeness => chunk.lenient.push((column, pair, likeness)),
            }
        }
        if keyed && !changed.is_empty() {
            self.tally.count(column, Likeness::Changed, changed.len());
            let rows = Sides::from_fn(|side| {
                changed.iter().map(|&row| chunk.pairs[chunk.open[row as usize] as usize].positions[side]).collect()
            });
            let (all, changed) = (changed.len() == chunk.open.len(), UInt32Array::from(changed));
            let cells = if all {
                cells
            } else {
                Sides::try_from_fn(|side| take(&cells[side], &changed, None).map_err(arrow_error))?
            };
            self.job.sink.changed_cells(column, rows, cells)?;
        }
        Ok(unlike)
    }

    fn conclude(&mut self, chunk: &Chunk) -> Result<()> {
        let changed = chunk.pairs.iter().zip(&chunk.changed).filter(|(_, changed)| **changed);
        let rows = Sides::from_fn(|side| changed.clone().map(|(pair, _)| pair.positions[side]).collect::<Vec<_>>());
        self.tally.matched += (chunk.pairs.len() - rows.source.len()) as u64;
        for &(column, _, likeness) in chunk.lenient.iter().filter(|cell| !chunk.changed[cell.1 as usize]) {
            self.tally.count(column, likeness, 1);
        }
        if self.job.engine.key.is_empty() {
            // Without a key, rows that differ are not partners.
            return Side::BOTH.into_iter().try_for_each(|side| self.job.only_in(side, &rows[side], &mut self.tally));
        }
        Side::BOTH.into_iter().for_each(|side| self.tally.note_broken(side, &rows[side]));
        self.tally.changed += rows.source.len() as u64;
        self.job.sink.changed_rows(rows.as_ref().map(Vec::as_slice))
    }
}
