//! Totals as the lines of a table.

use tieout_model::{Balance, ColumnTotals, GroupTotals, Groups};

use crate::show::{Phrase, Piece, phrase};
use crate::view::{Column, Kind, Table};

/// One total, in each dataset.
pub(super) struct Line<'a> {
    pub label: Phrase<'a>,
    /// The source's, the target's and, if there is one, that of the rejects.
    pub amounts: Vec<Phrase<'a>>,
    pub difference: String,
    pub agrees: bool,
}

impl<'a> Line<'a> {
    fn new<T>(label: Phrase<'a>, balance: &'a Balance<T>, show: fn(&'a T) -> Phrase<'a>) -> Self {
        let difference = &balance.difference;
        let is_positive = !difference.starts_with('-') && difference.contains(|digit| matches!(digit, '1'..='9'));
        Self {
            label,
            amounts: [&balance.source, &balance.target].into_iter().chain(&balance.rejected).map(show).collect(),
            difference: format!("{}{}", if is_positive { "+" } else { "" }, grouped(difference)),
            agrees: balance.agrees,
        }
    }

    pub fn of_rows(rows: &'a Balance<u64>) -> Self {
        Self::new("rows".into(), rows, |&count| Piece::Count(count).into())
    }

    /// The sum of a column, and then its counts.
    pub fn of_column(column: &'a ColumnTotals) -> impl Iterator<Item = Self> {
        let name = || Piece::Name(&column.name);
        let sum =
            column.sum.iter().map(move |sum| Self::new(phrase!["sum of ", name()], sum, |sum| grouped(sum).into()));
        sum.chain(column.counts().map(move |(what, count)| {
            Self::new(phrase![what, " in ", name()], count, |&count| Piece::Count(count).into())
        }))
    }

    fn of_group(group: &'a GroupTotals) -> impl Iterator<Item = Self> {
        [Self::of_rows(&group.rows)].into_iter().chain(group.columns.iter().flat_map(Self::of_column))
    }

    /// `sum of amount -12.50`.
    pub fn change(&self) -> Phrase<'a> {
        phrase![self.label.clone(), " ", self.difference.clone()]
    }

    fn cells(self, with_verdict: bool) -> impl Iterator<Item = Phrase<'a>> {
        let verdict = with_verdict.then(|| if self.agrees { "agrees" } else { "differs" }.into());
        [self.label].into_iter().chain(self.amounts).chain([self.difference.into()]).chain(verdict)
    }
}

/// `-1234.50` as `-1,234.50`. Anything but a plain number is left as it is.
pub(super) fn grouped(number: &str) -> String {
    let (sign, rest) = number.split_at(usize::from(number.starts_with('-')));
    let (whole, fraction) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
    if !whole.bytes().all(|byte| byte.is_ascii_digit()) {
        return number.to_owned();
    }
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{sign}{}{fraction}", groups.join(","))
}

fn amount_columns<'a>(has_rejects: bool) -> impl Iterator<Item = Column<'a>> {
    ["source", "target", "rejected"].into_iter().take(2 + usize::from(has_rejects)).map(|name| Kind::Count.named(name))
}

fn line_columns<'a>(has_rejects: bool, with_verdict: bool) -> impl Iterator<Item = Column<'a>> {
    let last = [Kind::Count.named("difference")].into_iter().chain(with_verdict.then(|| Kind::Text.named("verdict")));
    [Kind::Text.named("total")].into_iter().chain(amount_columns(has_rejects)).chain(last)
}

/// A line for each total. It says which agree if any does.
pub(super) fn table<'a>(title: &'static str, lines: impl IntoIterator<Item = Line<'a>>) -> Option<Table<'a>> {
    let lines: Vec<_> = lines.into_iter().collect();
    let (has_rejects, with_verdict) = (lines.first()?.amounts.len() > 2, lines.iter().any(|line| line.agrees));
    let rows = lines.into_iter().map(|line| line.cells(with_verdict).collect());
    Table::new(title, "total", line_columns(has_rejects, with_verdict), rows)
}

/// `region EU, day 2024-03-31`.
pub(super) fn key<'a>(groups: &'a Groups, group: &'a GroupTotals) -> Phrase<'a> {
    let parts = groups.by.iter().zip(&group.key);
    Phrase::list(parts.map(|(name, value)| phrase![Piece::Name(name), " ", Piece::Value(value.as_deref())]))
}

/// A line for each group that breaks, with how.
pub(super) fn broken_groups(groups: &Groups) -> Option<Table<'_>> {
    let names = groups.by.iter().map(|name| Kind::Text.named(Piece::Name(name)));
    let rows = groups.examples.iter().filter(|group| !group.agrees).map(|group| {
        let (source, others) = (group.rows.source, group.rows.target + group.rows.rejected.unwrap_or(0));
        let how = match (source, others) {
            (_, 0) => "missing from the target".into(),
            (0, _) => "extra in the target".into(),
            _ => Phrase::list(Line::of_group(group).filter(|line| !line.agrees).map(|line| line.change())),
        };
        let key = group.key.iter().map(|value| Piece::Cell(value.as_deref()).into());
        key.chain([Piece::Count(if source > 0 { source } else { others }).into(), how]).collect()
    });
    let columns = names.chain([Kind::Count.named("rows"), Kind::Text.named("difference")]);
    let table = Table::new("Groups that break", "group", columns, rows)?;
    Some(Table { is_main: true, ..table.first_of(groups.broken()) })
}

/// A line for each of the `wanted` totals of each listed group.
pub(super) fn by_group<'a>(title: &'static str, groups: &'a Groups, wanted: fn(&Line) -> bool) -> Option<Table<'a>> {
    let has_rejects = groups.examples.first()?.rows.rejected.is_some();
    let names = groups.by.iter().map(|name| Kind::Text.named(Piece::Name(name)));
    let rows = groups.examples.iter().flat_map(|group| {
        let key = group.key.iter().map(|value| Piece::Cell(value.as_deref()).into());
        Line::of_group(group).filter(wanted).map(move |line| key.clone().chain(line.cells(true)).collect())
    });
    Table::new(title, "total", names.chain(line_columns(has_rejects, true)), rows)
}
