//! The rows that have been chosen from each table, with all that they refer to.

use std::collections::{BTreeMap, BTreeSet};

use tieout_dataset::Context;
use tieout_model::Result;

use crate::Studied;
use crate::cover::cover;
use crate::links::{Index, Link};
use crate::table::Prepared;
use crate::witnesses::describe;

/// After so many scans to follow one link, all its keys are read at once.
const MOST_SCANS: usize = 24;

/// Why a row was first chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Earlier,
    Query,
    Blocks,
    Reference,
    Filling,
}

/// A table's index, and a position in it.
pub type RowId = (usize, u64);

pub struct Chosen {
    pub reason: Reason,
    /// Its blocks, once they are known.
    pub blocks: Option<Vec<u32>>,
    /// The rows that it refers to, and the links by which it refers to none.
    parents: Vec<RowId>,
    pub orphan_of: Vec<usize>,
}

pub struct Selection<'a> {
    tables: &'a [Prepared],
    studied: &'a [Studied],
    links: &'a [Link],
    context: &'a Context,
    pub rows: Vec<BTreeMap<u64, Chosen>>,
    /// For each table, the rows whose references have not been followed.
    pending: Vec<Vec<u64>>,
    indices: Vec<Option<Index>>,
}

impl<'a> Selection<'a> {
    pub fn new(tables: &'a [Prepared], studied: &'a [Studied], links: &'a [Link], context: &'a Context) -> Self {
        let (rows, pending) = tables.iter().map(|_| Default::default()).unzip();
        Self { tables, studied, links, context, rows, pending, indices: vec![None; links.len()] }
    }

    /// Adds a row, unless it is there.
    pub fn add(&mut self, (table, position): RowId, reason: Reason, blocks: Option<Vec<u32>>) {
        self.rows[table].entry(position).or_insert_with(|| {
            self.pending[table].push(position);
            Chosen { reason, blocks, parents: Vec::new(), orphan_of: Vec::new() }
        });
    }

    /// The tables, each before those that it refers to as far as cycles allow.
    pub fn order(&self) -> Vec<usize> {
        let (mut order, mut left) = (Vec::new(), Vec::from_iter(0..self.tables.len()));
        while !left.is_empty() {
            let leads_to = |table: usize, link: &Link| {
                link.tables.target == table && link.tables.source != table && left.contains(&link.tables.source)
            };
            let free = left.iter().position(|&table| !self.links.iter().any(|link| leads_to(table, link)));
            order.push(left.remove(free.unwrap_or(0)));
        }
        order
    }

    /// Adds the rows that the chosen ones refer to, and those that these do.
    pub fn close(&mut self) -> Result<()> {
        let (order, mut scans) = (self.order(), vec![0; self.links.len()]);
        while let Some(&table) = order.iter().find(|&&table| !self.pending[table].is_empty()) {
            let rows = std::mem::take(&mut self.pending[table]);
            for (number, link) in self.links.iter().enumerate().filter(|link| link.1.tables.source == table) {
                scans[number] += 1;
                if scans[number] > MOST_SCANS && self.indices[number].is_none() {
                    self.indices[number] = Some(link.follow_all(self.tables, self.context)?);
                }
                let target = link.tables.target;
                let mut found: Index = match &self.indices[number] {
                    Some(index) => rows.iter().filter_map(|row| Some((*row, index.get(row)?.clone()))).collect(),
                    None => {
                        link.follow(&rows, |row| self.rows[target].contains_key(&row), self.tables, self.context)?
                    }
                };
                for (row, parents) in rows.iter().filter_map(|row| found.remove_entry(row)) {
                    parents.iter().flatten().for_each(|&parent| self.add((target, parent), Reason::Reference, None));
                    let chosen = self.rows[table].get_mut(&row).expect("a pending row is chosen");
                    chosen.parents.extend(parents.iter().flatten().map(|&parent| (target, parent)));
                    chosen.orphan_of.extend((parents.contains(&None) && !link.is_twin).then_some(number));
                }
            }
        }
        Ok(())
    }

    /// Finds the blocks of each chosen row of a table.
    pub fn describe(&mut self, table: usize) -> Result<()> {
        let unknown: Vec<u64> =
            self.rows[table].iter().filter(|row| row.1.blocks.is_none()).map(|row| *row.0).collect();
        for row in describe(&*self.tables[table].source.dataset, &self.studied[table].model, &unknown, self.context)? {
            self.rows[table].entry(row.position).and_modify(|chosen| chosen.blocks = Some(row.blocks));
        }
        Ok(())
    }

    /// The blocks of each chosen row of a table that has been described.
    pub fn blocks(&self, table: usize) -> impl Iterator<Item = &[u32]> {
        self.rows[table].values().filter_map(|row| row.blocks.as_deref())
    }

    /// Adds rows until each table's combinations are covered. Rows that are referred to count towards that.
    pub fn cover(&mut self) -> Result<()> {
        for table in self.order() {
            self.close()?;
            self.describe(table)?;
            self.context.progress().begin("choosing rows", 0);
            let found = &self.studied[table].witnesses;
            for index in cover(&found.tuples, &found.candidates, self.blocks(table), self.context)? {
                let row = &found.candidates[index];
                self.add((table, row.position), Reason::Blocks, Some(row.blocks.clone()));
            }
        }
        self.close()?;
        self.prune()
    }

    /// Removes each row that nothing refers to, and whose combinations others have too: those that references brought
    /// in after it may.
    fn prune(&mut self) -> Result<()> {
        if self.links.is_empty() {
            return Ok(());
        }
        let mut holders = Vec::new();
        for table in 0..self.tables.len() {
            self.describe(table)?;
            let tuples = &self.studied[table].witnesses.tuples;
            let mut counts = vec![0u32; tuples.count()];
            self.blocks(table).for_each(|blocks| tuples.each(blocks, |number, _| counts[number] += 1));
            holders.push(counts);
        }
        let all = || {
            self.rows.iter().enumerate().flat_map(|(table, rows)| rows.iter().map(move |row| ((table, *row.0), row.1)))
        };
        let mut referrers = BTreeMap::<RowId, usize>::new();
        for (id, row) in all() {
            row.parents
                .iter()
                .filter(|&&parent| parent != id)
                .for_each(|&parent| *referrers.entry(parent).or_insert(0) += 1);
        }
        let mut open: BTreeSet<RowId> = all().map(|row| row.0).collect();
        while let Some(id @ (table, position)) = open.pop_last() {
            let (tuples, row) = (&self.studied[table].witnesses.tuples, &self.rows[table][&position]);
            let mut is_needed = !matches!(row.reason, Reason::Blocks | Reason::Reference)
                || referrers.get(&id).is_some_and(|&count| count > 0);
            let blocks = row.blocks.as_deref().unwrap_or_default();
            tuples.each(blocks, |number, _| is_needed |= holders[table][number] == 1);
            if !is_needed {
                tuples.each(blocks, |number, _| holders[table][number] -= 1);
                for &parent in row.parents.iter().filter(|&&parent| parent != id) {
                    referrers.entry(parent).and_modify(|count| *count -= 1);
                    open.insert(parent);
                }
                self.rows[table].remove(&position);
            }
        }
        Ok(())
    }
}
