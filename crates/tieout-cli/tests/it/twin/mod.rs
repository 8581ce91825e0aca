//! The slow, obvious twin of the diff. It works on the values that tables were made from, and reads no file.

mod files;
mod pairs;

use std::collections::BTreeMap;

pub use files::{Format, rows_of};
pub use pairs::{Keys, Pair};
use tieout::{DiffReport, Side, Sides};

use crate::support::fates;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Integer,
    Decimal,
    Float,
    Text,
    Boolean,
    Date,
    Timestamp,
    /// Of integers.
    List,
    /// Of a decimal and a text.
    Struct,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Null,
    Boolean(bool),
    Hundredths(i64),
    /// Since 1970.
    Seconds(i64),
    Text(String),
    Nested(Vec<Value>),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    pub value: Value,
    /// Whether a text file spells it in the less usual way.
    pub respelled: bool,
}

pub type Row = Vec<Cell>;

/// What both diffs must agree on.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Answer {
    /// Matched, changed, only in the source, only in the target.
    pub fates: [u64; 4],
    pub changed_cells: Vec<u64>,
    /// Keys and rows.
    pub repeated: Sides<(u64, u64)>,
}

impl Answer {
    pub fn of(diff: &DiffReport) -> Self {
        Self {
            fates: fates(diff),
            changed_cells: diff.columns.iter().map(|column| column.changed).collect(),
            repeated: diff.repeated_keys.map(|repeated| (repeated.keys, repeated.rows)),
        }
    }
}

fn is_null(row: &Row) -> bool {
    row.iter().all(|cell| cell.value == Value::Null)
}

fn groups<K: Ord>(rows: Sides<Vec<Row>>, key: impl Fn(&Row) -> K) -> impl Iterator<Item = Sides<Vec<Row>>> {
    let mut groups: BTreeMap<K, Sides<Vec<Row>>> = BTreeMap::new();
    for side in Side::BOTH {
        rows[side].iter().for_each(|row| groups.entry(key(row)).or_default()[side].push(row.clone()));
    }
    groups.into_values()
}

impl Pair {
    /// The answer that the rules give.
    pub fn answer(&self) -> Answer {
        let mut answer = Answer { changed_cells: vec![0; self.kinds.len()], ..Answer::default() };
        let mut rows = Sides::from_fn(|side| self.rows[side].iter().map(|row| self.as_read(row)).collect::<Vec<_>>());
        let is_text = self.formats.map(Format::is_text);
        let key = self.key_columns();
        let written = |row: &Row| row[..key].to_vec();
        for group in groups(rows.clone(), written).filter(|_| key > 0) {
            for side in Side::BOTH {
                let count = group[side].iter().filter(|row| !(is_text[side] && is_null(row))).count() as u64;
                if count > 1 {
                    answer.repeated[side] = (answer.repeated[side].0 + 1, answer.repeated[side].1 + count);
                }
            }
        }
        // In a text file a row of NULLs is only separators, of which a surplus is skipped.
        let nulls = rows.as_ref().map(|rows| rows.iter().filter(|row| is_null(row)).count());
        for side in Side::BOTH.into_iter().filter(|&side| is_text[side]) {
            let surplus = nulls[side].saturating_sub(nulls[side.other()]);
            rows[side].sort_by_key(|row| !is_null(row));
            rows[side].drain(..surplus);
        }

        let left = if key == 0 {
            self.pair_off(
                groups(rows, |row| row.iter().map(|cell| self.blur(&cell.value)).collect::<Vec<_>>()),
                &mut answer,
            )
        } else {
            let left = self.pair_off(groups(rows, written), &mut answer);
            self.pair_off(
                groups(left, |row| row[..key].iter().map(|cell| cell.value.clone()).collect::<Vec<_>>()),
                &mut answer,
            )
        };
        (answer.fates[2], answer.fates[3]) = (left.source.len() as u64, left.target.len() as u64);
        answer
    }

    /// Opposite a text file empty text is NULL, and only between two of them does a spelling show.
    pub fn as_read(&self, row: &Row) -> Row {
        let text_files = self.formats.iter().filter(|format| format.is_text()).count();
        let read = |cell: &Cell| match &cell.value {
            Value::Text(text) if text.is_empty() && text_files > 0 => Cell { value: Value::Null, respelled: false },
            value => Cell { value: value.clone(), respelled: cell.respelled && text_files == 2 },
        };
        row.iter().map(read).collect()
    }

    /// Matches and pairs the rows of each group, and gives those left over.
    fn pair_off(&self, groups: impl Iterator<Item = Sides<Vec<Row>>>, answer: &mut Answer) -> Sides<Vec<Row>> {
        let (key, mut surplus) = (self.key_columns(), Sides::<Vec<Row>>::default());
        let mut columns: Vec<usize> = (key..self.kinds.len()).collect();
        columns.sort_by_key(|&column| self.is_tolerant(self.kinds[column]));
        let order = |row: &Row| columns.iter().map(|&column| row[column].value.clone()).collect::<Vec<_>>();
        let differing = |a: &Row, b: &Row| {
            columns
                .iter()
                .copied()
                .filter(|&column| !self.is_near(&a[column].value, &b[column].value))
                .collect::<Vec<_>>()
        };
        for group in groups {
            let mut queues = group.map(|mut rows| {
                rows.sort_by_cached_key(order);
                std::collections::VecDeque::from(rows)
            });
            let mut left = Sides::<Vec<Row>>::default();
            while let (Some(source), Some(target)) = (queues.source.front(), queues.target.front()) {
                if differing(source, target).is_empty() {
                    answer.fates[0] += 1;
                    Side::BOTH.into_iter().for_each(|side| drop(queues[side].pop_front()));
                } else {
                    let lower = if order(source) < order(target) { Side::Source } else { Side::Target };
                    left[lower].extend(queues[lower].pop_front());
                }
            }
            Side::BOTH.into_iter().for_each(|side| left[side].extend(queues[side].drain(..)));
            let pairs = if key == 0 { 0 } else { left.source.len().min(left.target.len()) };
            for (source, target) in left.source.iter().zip(&left.target).take(pairs) {
                let changed = differing(source, target);
                answer.fates[usize::from(!changed.is_empty())] += 1;
                changed.into_iter().for_each(|column| answer.changed_cells[column] += 1);
            }
            Side::BOTH.into_iter().for_each(|side| surplus[side].extend(left[side].drain(pairs..)));
        }
        surplus
    }

    /// Whether a tolerance applies to a column. Between two text files, any column could hold a number.
    fn is_tolerant(&self, kind: Kind) -> bool {
        self.formats.iter().all(|format| format.is_text())
            || !matches!(kind, Kind::Text | Kind::Boolean | Kind::Date | Kind::Timestamp) && self.tolerance.is_some()
    }

    fn is_near(&self, source: &Value, target: &Value) -> bool {
        match (source, target) {
            (Value::Hundredths(a), Value::Hundredths(b)) => (a - b).abs() <= self.tolerance.unwrap_or(0),
            (Value::Nested(a), Value::Nested(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.is_near(a, b))
            }
            _ => source == target,
        }
    }

    /// A value without what the tolerance covers.
    fn blur(&self, value: &Value) -> Value {
        match value {
            Value::Hundredths(_) if self.tolerance.is_some() => Value::Hundredths(0),
            Value::Nested(parts) => Value::Nested(parts.iter().map(|part| self.blur(part)).collect()),
            value => value.clone(),
        }
    }
}
