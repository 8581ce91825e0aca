//! The totals of one dataset for many groups, a column at a time.

use tieout_values::sum::Sums;

/// Where each count stands in [`ColumnFigures::counts`]. NaN and the two infinities come last.
pub const NULLS: usize = 0;
pub const NOT_NUMBERS: usize = 1;
pub const COUNTS: usize = 5;

/// A count for each group. Most counts are 0 for all groups, and then take no memory.
#[derive(Debug, Clone, Default)]
pub struct Counts(pub Vec<u64>);

impl Counts {
    #[inline]
    pub fn get(&self, group: u32) -> u64 {
        self.0.get(group as usize).copied().unwrap_or(0)
    }

    /// Adds each amount to its group, which must be below `groups`.
    #[inline]
    pub fn add(&mut self, amounts: impl ExactSizeIterator<Item = (u32, u64)>, groups: usize) {
        if amounts.len() > 0 {
            self.0.resize(self.0.len().max(groups), 0);
            amounts.for_each(|(group, amount)| self.0[group as usize] += amount);
        }
    }

    fn merge(&mut self, other: &Self, members: &[u32], groups: usize) {
        self.add(members.iter().copied().zip(other.0.iter().copied()), groups);
    }

    fn add_total(&mut self, other: &Self) {
        self.add([(0, other.0.iter().sum())].into_iter(), 1);
    }

    fn pick(&self, groups: &[u32]) -> Self {
        Self(if self.0.is_empty() { Vec::new() } else { groups.iter().map(|&group| self.get(group)).collect() })
    }
}

#[derive(Debug, Clone, Default)]
pub struct ColumnFigures {
    pub counts: [Counts; COUNTS],
    pub sums: Sums,
}

#[derive(Debug, Clone)]
pub struct Figures {
    pub rows: Counts,
    /// The position of each group's first row. It means nothing for a group without rows.
    pub first: Vec<u64>,
    /// One for each of the plan's columns.
    pub columns: Vec<ColumnFigures>,
}

impl Figures {
    pub fn new(columns: usize) -> Self {
        Self { rows: Counts::default(), first: Vec::new(), columns: vec![ColumnFigures::default(); columns] }
    }

    /// Adds each group of `other` to the group that `members` has for it, which must be below `groups`.
    pub fn merge(&mut self, other: &Self, members: &[u32], groups: usize) {
        self.rows.merge(&other.rows, members, groups);
        self.first.resize(groups, u64::MAX);
        for (&group, &first) in members.iter().zip(&other.first) {
            self.first[group as usize] = self.first[group as usize].min(first);
        }
        for (ours, theirs) in self.columns.iter_mut().zip(&other.columns) {
            ours.counts.iter_mut().zip(&theirs.counts).for_each(|(ours, theirs)| ours.merge(theirs, members, groups));
            ours.sums.merge(&theirs.sums, members, groups);
        }
    }

    /// Adds all groups of `other` to group 0.
    pub fn add_total(&mut self, other: &Self) {
        self.rows.add_total(&other.rows);
        for (ours, theirs) in self.columns.iter_mut().zip(&other.columns) {
            ours.counts.iter_mut().zip(&theirs.counts).for_each(|(ours, theirs)| ours.add_total(theirs));
            ours.sums.add_number(0, &theirs.sums.total());
        }
    }

    /// The figures of these groups, numbered anew in this order.
    pub fn pick(&self, groups: &[u32]) -> Self {
        let column = |column: &ColumnFigures| ColumnFigures {
            counts: column.counts.each_ref().map(|counts| counts.pick(groups)),
            sums: column.sums.pick(groups),
        };
        Self {
            rows: self.rows.pick(groups),
            first: groups.iter().map(|&group| self.first.get(group as usize).copied().unwrap_or(u64::MAX)).collect(),
            columns: self.columns.iter().map(column).collect(),
        }
    }

    /// About how much memory it takes.
    pub fn size(&self) -> usize {
        let column = |column: &ColumnFigures| {
            column.sums.size() + column.counts.iter().map(|counts| 24 + counts.0.capacity() * 8).sum::<usize>()
        };
        (self.rows.0.capacity() + self.first.capacity()) * 8 + self.columns.iter().map(column).sum::<usize>()
    }
}
