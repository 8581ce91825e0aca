//! Why cells differ.

mod census;
mod change;
mod learn;
mod pattern;
mod plain;
mod precision;
mod swapped;

use std::collections::BTreeMap;

use foldhash::HashSet;
use tieout_dataset::RowSet;
use tieout_model::{Cause, Result, Side};

use self::census::{Census, Count};
use self::change::Change;
use self::pattern::Pattern;
use self::plain::Plain;
use crate::Case;
use crate::collector::Cells;
use crate::rows::sampler;

/// Patterns are learnt from about so many cells of a column at a time.
const SAMPLE_CELLS: usize = 512;
/// Each round looks for rarer patterns among the cells that are still unexplained.
const ROUNDS: usize = 3;

/// What explains a cell, within one column.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Label {
    Plain(Plain),
    /// An index into the column's patterns.
    Pattern(usize),
    /// The index of the source column that the new value is from.
    Swapped(usize),
    Recoded,
    Unexplained,
}

/// Everything that explains the changed cells of one column.
pub struct Explainer<'a> {
    case: Case<'a>,
    pub column: usize,
    /// In the order of their causes.
    patterns: Vec<Pattern>,
    /// Other source columns, each with the rows in which this column's new value is theirs.
    swaps: Vec<(usize, RowSet)>,
    /// The fingerprints of the old values that were recoded.
    recoded: HashSet<u128>,
}

/// A column's causes, with their exact counts.
pub struct Explained<'a> {
    pub explainer: Explainer<'a>,
    pub labels: BTreeMap<Label, Count>,
    /// The recodings and the commonest changes, each with the most cells first.
    pub recodings: Vec<Count>,
    pub commonest: Vec<Count>,
    /// The source positions of the first cells.
    pub first: Vec<u64>,
}

/// Explains each column that has changed cells.
pub fn explain<'a>(case: &Case<'a>) -> Result<Vec<Explained<'a>>> {
    let columns: Vec<usize> = case.columns().filter(|&column| case.changed_cells(column) > 0).collect();
    let started = case.context.each(columns.len(), Vec::new, |started, index| {
        let mut explainer = Explainer {
            case: *case,
            column: columns[index],
            patterns: Vec::new(),
            swaps: Vec::new(),
            recoded: HashSet::default(),
        };
        let wanted = sampler(case.sample_size(Side::Source, SAMPLE_CELLS), case.changed_cells(explainer.column));
        let sample = case.outcome.sink.cells_where(explainer.column, wanted)?;
        if let Some(sample) = &sample {
            explainer.learn(sample, learn::arithmetic);
        }
        started.push((explainer, sample));
        Ok(())
    })?;
    let mut started: Vec<(Explainer, Option<Cells>)> = started.into_iter().flatten().collect();
    started.sort_by_key(|(explainer, _)| explainer.column);
    swapped::find(case, &mut started)?;
    started.into_iter().map(|(explainer, sample)| explainer.finish(sample)).collect()
}

impl<'a> Explainer<'a> {
    fn change<'c>(&self, cells: &'c Cells, row: usize) -> Change<'c>
    where
        'a: 'c,
    {
        Change::of(self.case.form(self.column), cells, row)
    }

    /// The source column whose value the cell at this source position took.
    fn swap_at(&self, position: u64) -> Option<usize> {
        self.swaps.iter().find(|(_, rows)| rows.contains(position)).map(|swap| swap.0)
    }

    /// The first label that fits a cell, short of recoding.
    fn label_of(&self, change: &Change, swap: Option<usize>) -> Label {
        if let Some(plain) = Plain::of(change) {
            return Label::Plain(plain);
        }
        let fitting = self.patterns.iter().position(|pattern| pattern.fits(change));
        match (fitting, swap) {
            (Some(index), _) if self.patterns[index].cause() < Cause::ColumnsSwapped => Label::Pattern(index),
            (_, Some(column)) => Label::Swapped(column),
            (fitting, None) => fitting.map_or(Label::Unexplained, Label::Pattern),
        }
    }

    /// The label of each cell.
    pub fn labels(&self, cells: &Cells) -> Vec<Label> {
        let olds = census::printers(self).source.prints(cells.values(Side::Source));
        let label = |(row, &position)| match self.label_of(&self.change(cells, row), self.swap_at(position)) {
            Label::Unexplained if self.recoded.contains(&olds[row]) => Label::Recoded,
            label => label,
        };
        cells.positions(Side::Source).iter().enumerate().map(label).collect()
    }

    /// The rows of `cells` that nothing explains yet.
    fn unexplained<'c>(&'c self, cells: &'c Cells) -> impl Iterator<Item = (usize, Change<'c>)> + 'c {
        let changes = (0..cells.len()).map(move |row| (row, self.change(cells, row)));
        changes.filter(|(row, change)| {
            self.label_of(change, self.swap_at(cells.positions(Side::Source)[*row])) == Label::Unexplained
        })
    }

    /// Adds the patterns that `learner` finds in the unexplained cells of `sample`, and says whether there were any.
    fn learn(&mut self, sample: &Cells, learner: fn(Vec<Change>) -> Vec<Pattern>) -> bool {
        let mut found = learner(self.unexplained(sample).map(|(_, change)| change).collect());
        // How far a date moved cannot be told while the order of its day and month is a guess.
        if Side::BOTH.iter().any(|&side| self.case.form(self.column).settled(side).is_open()) {
            found.retain(|pattern| pattern.cause() == Cause::Constant);
        }
        let any = !found.is_empty();
        self.patterns.extend(found);
        self.patterns.sort_by_key(Pattern::cause);
        any
    }

    fn finish(mut self, mut sample: Option<Cells>) -> Result<Explained<'a>> {
        let first = sample.as_ref().map(|sample| census::changes_in(&self, sample)).unwrap_or_default();
        if let Some(sample) = &sample {
            self.learn(sample, learn::constants);
        }
        let mut census = Census::take(&self, &first)?;
        for _ in 1..ROUNDS {
            let seen = sample.as_ref().map_or(0, |sample| self.unexplained(sample).count()) as u64;
            let Some(unseen) = census.unexplained_sample(seen) else { break };
            sample = self.case.outcome.sink.cells_where(self.column, |position| unseen.contains(position))?;
            if !sample
                .as_ref()
                .is_some_and(|sample| self.learn(sample, learn::arithmetic) | self.learn(sample, learn::constants))
            {
                break;
            }
            census = Census::take(&self, &first)?;
        }
        let recodings = census.recode(&mut self.recoded);
        Ok(Explained {
            commonest: census.commonest(&first),
            first: census.first(),
            labels: census.labels,
            recodings,
            explainer: self,
        })
    }

    /// Whether the target's column holds values of a masked column of the source.
    pub fn exposes_masked_values(&self) -> bool {
        self.swaps.iter().any(|swap| self.case.is_masked(swap.0))
    }

    pub fn cause(&self, label: Label) -> Cause {
        match label {
            Label::Plain(plain) => plain.cause(),
            Label::Pattern(index) => self.patterns[index].cause(),
            Label::Swapped(_) => Cause::ColumnsSwapped,
            Label::Recoded => Cause::Recoded,
            Label::Unexplained => Cause::Unexplained,
        }
    }

    /// The phrase for any label but a recoding, which takes its examples to describe.
    pub fn detail(&self, label: Label, masked: bool) -> String {
        match label {
            Label::Plain(plain) => plain.detail().to_owned(),
            Label::Pattern(index) => self.patterns[index].detail(masked),
            Label::Swapped(other) => format!("has the source's {}", self.case.plan.columns[other].name()),
            Label::Recoded => "recoded".to_owned(),
            Label::Unexplained => "unexplained".to_owned(),
        }
    }
}

/// A value short enough for a phrase.
pub fn clipped(text: &str) -> String {
    match text.char_indices().nth(24) {
        _ if text.is_empty() || text.trim() != text => format!("{:?}", text.chars().take(24).collect::<String>()),
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
