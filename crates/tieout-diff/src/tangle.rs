//! Pairs rows that share a key: sorted by value, merged, and the rest paired in order.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use arrow::array::ArrayRef;
use tieout_dataset::{Context, Held};
use tieout_model::{Result, Side, Sides};
use tieout_values::{Form, Grain, Value};

use crate::doubts::{Doubts, Pair, Row, Tangles};
use crate::engine::Summer;
use crate::sieve::Job;

impl Job<'_> {
    /// Turns the tangles of `doubts` into pairs and rows without a partner.
    pub fn untangle(&self, held: Sides<&Held>, doubts: &mut Vec<Doubts>, context: &Context) -> Result<()> {
        let tangles: Vec<Tangles> = doubts.iter_mut().map(|doubts| std::mem::take(&mut doubts.tangles)).collect();
        let per_chunk = self.engine.chunk_rows(context);
        let chunks: Vec<_> = tangles
            .iter()
            .flat_map(|tangles| {
                let chunk_of =
                    move |group: &Sides<std::ops::Range<usize>>| (group.source.start + group.target.start) / per_chunk;
                tangles.groups.chunk_by(move |a, b| chunk_of(a) == chunk_of(b)).map(move |groups| (tangles, groups))
            })
            .collect();
        if chunks.is_empty() {
            return Ok(());
        }
        // Values under a tolerance sort last, so that rows which could match stand together.
        let mut columns: Vec<usize> =
            self.engine.columns().filter(|column| !self.engine.key.contains(column)).collect();
        columns.sort_by_key(|&column| self.engine.form(column).is_tolerant());

        doubts.extend(context.each(
            chunks.len(),
            || self.new_doubts(context),
            |doubts, chunk| {
                let (tangles, groups) = chunks[chunk];
                let span = Sides::from_fn(|side| groups[0][side].start..groups[groups.len() - 1][side].end);
                let mut rows = Sides::from_fn(|side| tangles.rows[side][span[side].clone()].to_vec());
                let picked = Sides::try_from_fn(|side| held[side].pick(rows[side].iter().map(|row| row.position)))?;
                for side in Side::BOTH.into_iter().filter(|_| self.engine.raw) {
                    let (all, mut prints) = (self.engine.columns().enumerate(), vec![0; rows[side].len()]);
                    Summer::new(self.engine, side, all, Grain::AsWritten).add(&picked[side].columns()?, &mut prints);
                    rows[side].iter_mut().zip(prints).for_each(|(row, print)| row.print = print);
                }
                let gather = |&column: &usize| {
                    Ok((self.engine.form(column), Sides::try_from_fn(|side| picked[side].column(column))?))
                };
                let gathered: Vec<(&Form, Sides<ArrayRef>)> = columns.iter().map(gather).collect::<Result<_>>()?;
                let hints = |(&column, (_, arrays)): (&usize, &(&Form, Sides<ArrayRef>))| {
                    let prints = Sides::from_fn(|side| {
                        self.engine.printer(side, column, Grain::AsWritten).prints(&arrays[side])
                    });
                    prints.map(|prints| prints.into_iter().map(|print| (print >> 64) as u64).collect())
                };
                let table =
                    Table { rows, hints: columns.iter().zip(&gathered).map(hints).collect(), columns: gathered };
                for group in groups {
                    self.merge(
                        &table,
                        Sides::from_fn(|side| group[side].clone().map(|row| row - span[side].start).collect()),
                        doubts,
                    );
                }
                Ok(())
            },
        )?);
        Ok(())
    }

    /// Pairs off the rows with the same cells, as the sieve would have if their records were not quoted differently.
    fn cancel(&self, table: &Table, members: &mut Sides<Vec<usize>>, doubts: &mut Doubts) {
        let mut alike: BTreeMap<u128, Sides<Vec<usize>>> = BTreeMap::new();
        for side in Side::BOTH {
            members[side].sort_unstable_by_key(|&member| table.rows[side][member].position);
            members[side]
                .iter()
                .for_each(|&member| alike.entry(table.rows[side][member].print).or_default()[side].push(member));
        }
        if self.engine.tolerant && alike.values().any(|run| run.source.len() != run.target.len()) {
            return;
        }
        *members = Sides::default();
        for run in alike.into_values() {
            let pairs = run.source.iter().zip(&run.target);
            let used = pairs.len();
            pairs.for_each(|(&a, &b)| doubts.add_pair(Pair::of(table.rows.source[a], table.rows.target[b])));
            for side in Side::BOTH {
                members[side].extend(&run[side][used..]);
                if used > 0 {
                    self.copies[side].extend(run[side][used..].iter().map(|&member| table.rows[side][member].position));
                }
            }
        }
    }

    fn merge(&self, table: &Table, mut members: Sides<Vec<usize>>, doubts: &mut Doubts) {
        if self.engine.raw {
            self.cancel(table, &mut members, doubts);
        }
        for side in Side::BOTH {
            table.sort(side, &mut members[side]);
        }
        let row = |side: Side, member: usize| table.rows[side][member];
        let (mut next, mut left, mut last_matched) =
            (Sides::<usize>::default(), Sides::<Vec<Row>>::default(), Sides::<Option<u128>>::default());
        loop {
            let behind = match (members.source.get(next.source), members.target.get(next.target)) {
                (None, None) => break,
                (Some(&source), Some(&target)) => match table.order(source, target) {
                    Some(Ordering::Greater) => Side::Target,
                    Some(_) => Side::Source,
                    None => {
                        let pair = Sides { source: row(Side::Source, source), target: row(Side::Target, target) };
                        doubts.add_pair(Pair::of(pair.source, pair.target));
                        (last_matched, next) = (pair.map(|row| Some(row.print)), next.map(|next| next + 1));
                        continue;
                    }
                },
                (Some(_), None) => Side::Source,
                (None, Some(_)) => Side::Target,
            };
            let passed = row(behind, members[behind][next[behind]]);
            if last_matched[behind] == Some(passed.print) {
                self.copies[behind].insert(passed.position);
            }
            left[behind].push(passed);
            next[behind] += 1;
        }
        let pairs = if self.engine.key.is_empty() { 0 } else { left.source.len().min(left.target.len()) };
        (0..pairs).for_each(|index| doubts.add_pair(Pair::of(left.source[index], left.target[index])));
        Side::BOTH.into_iter().for_each(|side| left[side][pairs..].iter().for_each(|&row| doubts.add_lone(side, row)));
    }
}

/// The rows of some tangles. Values are read as they are needed, since most comparisons end at the first column.
struct Table<'a> {
    rows: Sides<Vec<Row>>,
    columns: Vec<(&'a Form, Sides<ArrayRef>)>,
    /// Half of each cell's fingerprint, to pass over equal cells. Every pair that they suggest is compared in full.
    hints: Vec<Sides<Vec<u64>>>,
}

impl Table<'_> {
    fn value(&self, column: usize, (side, row): (Side, usize)) -> Value<'_> {
        let (form, arrays) = &self.columns[column];
        form.identity(side, form.cell(side, &arrays[side], row))
    }

    /// The columns in which a source row and a target row are not written alike, with their values.
    fn unlike(&self, source: usize, target: usize) -> impl Iterator<Item = (usize, Sides<Value<'_>>)> {
        let columns = (0..self.columns.len())
            .filter(move |&column| self.hints[column].source[source] != self.hints[column].target[target]);
        let rows = Sides { source, target };
        columns.map(move |column| (column, Sides::from_fn(|side| self.value(column, (side, rows[side])))))
    }

    /// How a source row stands to a target row, or `None` if they match.
    fn order(&self, source: usize, target: usize) -> Option<Ordering> {
        let mut order = Ordering::Equal;
        for (column, values) in self.unlike(source, target) {
            order = order.then_with(|| values.source.cmp_by_size(&values.target));
            if !self.columns[column].0.matches(&values.source, &values.target) {
                return Some(order);
            }
        }
        None
    }

    /// Sorts by one column at a time, and only the rows that the columns before left equal.
    fn sort(&self, side: Side, members: &mut [usize]) {
        members.sort_unstable_by_key(|&member| self.rows[side][member].position);
        let mut pending = vec![(0..members.len(), 0)];
        while let Some((span, column)) = pending.pop() {
            if span.len() < 2 || column == self.columns.len() {
                continue;
            }
            let mut values: Vec<(Value, usize)> =
                members[span.clone()].iter().map(|&member| (self.value(column, (side, member)), member)).collect();
            values.sort_by(|a, b| a.0.cmp_by_size(&b.0));
            members[span.clone()].iter_mut().zip(&values).for_each(|(member, value)| *member = value.1);
            let mut start = span.start;
            for equal in values.chunk_by(|a, b| a.0 == b.0) {
                pending.extend((equal.len() > 1).then_some((start..start + equal.len(), column + 1)));
                start += equal.len();
            }
        }
    }
}
