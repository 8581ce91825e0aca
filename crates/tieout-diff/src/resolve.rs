//! Settles doubts by the values of their rows.

use tieout_dataset::{Context, Held};
use tieout_model::{Error, Result, Side, Sides};

use crate::Tally;
use crate::doubts::{Doubts, Row};
use crate::engine::Summer;
use crate::ledger::Ledger;
use crate::sieve::{Job, Round, Sieved};

impl Sieved {
    /// The doubts of a later round, which always keeps them.
    pub fn kept(self, tally: &mut Tally) -> Result<Vec<Doubts>> {
        tally.add(&self.tally);
        self.doubts.map_err(|_| Error::internal("a later sieve dropped its doubts"))
    }
}

impl Job<'_> {
    /// Gives every row of `doubts`, all of which are `held`, its fate.
    pub fn resolve(&self, held: Sides<&Held>, mut doubts: Vec<Doubts>, context: &Context) -> Result<Tally> {
        let mut tally = Tally::default();
        self.untangle(held, &mut doubts, context)?;
        let mut lone = take_lone(&mut doubts);
        if self.engine.regroups() && lone.iter().all(|rows| !rows.is_empty()) {
            let mut regrouped = self.regroup(held, &lone, context)?.kept(&mut tally)?;
            self.untangle(held, &mut regrouped, context)?;
            lone = take_lone(&mut regrouped);
            doubts.append(&mut regrouped);
        }
        tally.add(&self.compare(held, &self.engine.columns().collect::<Vec<_>>(), doubts, context)?);
        for side in Side::BOTH {
            let chunks: Vec<&[Row]> = lone[side].chunks(self.engine.chunk_rows(context)).collect();
            let tallies = context.each(chunks.len(), Tally::default, |tally, chunk| {
                let positions: Vec<u64> = chunks[chunk].iter().map(|row| row.position).collect();
                self.observe(side, held[side], &positions)?;
                self.only_in(side, &positions, tally)
            })?;
            tally.add(&tallies.into_iter().collect());
        }
        Ok(tally)
    }

    /// Groups rows that found no partner as written, by value.
    fn regroup(&self, held: Sides<&Held>, lone: &Sides<Vec<Row>>, context: &Context) -> Result<Sieved> {
        let ledger = Ledger::new(lone.source.len().max(lone.target.len()) as u64, context);
        let columns = self.engine.grouping();
        for side in Side::BOTH {
            let chunks: Vec<&[Row]> = lone[side].chunks(self.engine.chunk_rows(context)).collect();
            let start = || {
                (
                    Summer::new(self.engine, side, columns.iter().copied().enumerate(), self.engine.last_grain()),
                    ledger.writer(side),
                )
            };
            let states = context.each(chunks.len(), start, |(summer, writer), chunk| {
                let rows = chunks[chunk];
                let (picked, mut keys) = (held[side].pick(rows.iter().map(|row| row.position))?, vec![0; rows.len()]);
                summer
                    .add(&columns.iter().map(|&column| picked.column(column)).collect::<Result<Vec<_>>>()?, &mut keys);
                keys.into_iter().zip(rows).try_for_each(|(key, row)| writer.push(key, row.print, row.position))
            })?;
            states.into_iter().try_for_each(|(_, mut writer)| writer.flush())?;
        }
        self.sieve(&ledger, Round::Later, context)
    }

    /// Reads the text of rows that only one side has. It may show that the two sides spell differently, in which
    /// case the rows that cancelled as bytes proved nothing.
    fn observe(&self, side: Side, held: &Held, positions: &[u64]) -> Result<()> {
        if self.ends[side.other()] == 0 {
            return Ok(());
        }
        let picked = held.pick(positions.iter().copied())?;
        for column in self.engine.columns() {
            let form = self.engine.form(column);
            if Side::BOTH.iter().all(|&side| form.spelled(side) != Default::default()) {
                form.note(side, tieout_dataset::survey::evidence(&picked.column(column)?, form.field(side)));
            }
        }
        Ok(())
    }

    pub fn only_in(&self, side: Side, positions: &[u64], tally: &mut Tally) -> Result<()> {
        tally.note_broken(side, positions);
        tally.only_in[side] += positions.len() as u64;
        tally.copies[side] += positions.iter().filter(|&&position| self.copies[side].contains(position)).count() as u64;
        self.sink.only_in(side, positions)
    }
}

/// Removes the rows without a partner, and gives them in order, in which they are quickest to gather.
fn take_lone(doubts: &mut [Doubts]) -> Sides<Vec<Row>> {
    Sides::from_fn(|side| {
        let mut rows: Vec<Row> = doubts.iter_mut().flat_map(|doubts| std::mem::take(&mut doubts.lone[side])).collect();
        rows.sort_unstable_by_key(|row| row.position);
        rows
    })
}
