//! Rules that need values in order, or group by group.
//!
//! Each row becomes an entry of keys that sort as its values do. Once all are sorted, one walk over them judges.

mod drift;
mod key;
mod measures;
mod sequence;
mod sorter;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use tieout_model::{Result, ValueType};
use tieout_sql::spark::{Attempt, cannot};
use tieout_values::column::Kind;
use tieout_values::{Value, cell};

pub use self::drift::drift;
pub use self::measures::{distinct, freshness, quantile, rows};
pub use self::sequence::{no_gaps, no_overlap, order};
use self::sorter::{Entry, Pile, Sorter};
use crate::Cluster;
use crate::column::Column;
use crate::measure::{Measure, Rows, Worker};
use crate::outcome::Outcome;
use crate::plan::Planner;
use crate::reader::Reader;

/// Columns whose values make one key.
#[derive(Default)]
struct Keyed(Vec<(Column, Reader)>);

impl Keyed {
    fn plan(planner: &mut Planner, names: &[String], needs: Option<ValueType>) -> Result<Self> {
        let mut plan = |name: &String| {
            let column = planner.column(name)?.single()?;
            Ok((column.clone(), planner.reader(&column, needs)?))
        };
        names.iter().map(&mut plan).collect::<Result<_>>().map(Self)
    }

    fn arrays(&self, rows: &Rows) -> Result<Vec<ArrayRef>> {
        self.0.iter().map(|(column, _)| Ok(rows.cells(column)?.array)).collect()
    }

    /// Makes `out` the key of `row`, and says whether it is free of NULL.
    fn key(&self, arrays: &[ArrayRef], row: usize, out: &mut Vec<u8>) -> bool {
        out.clear();
        self.0.iter().zip(arrays).fold(true, |filled, ((column, reader), array)| {
            let value = reader.read(cell(array, row, &column.field));
            key::put(&value, out);
            filled && value != Value::Null
        })
    }
}

/// What a row's entry holds, beside its group.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// Its first key, or none if that has a NULL, and a count of 1.
    Counted,
    /// The same, where only the greatest first key of each group matters.
    Greatest,
    /// Both keys and its position. A row whose first key has a NULL has no entry.
    Placed,
    /// The same, and nor has a row whose second key has one. That key may be `inverted`. A first key of no columns is
    /// the position.
    Along { inverted: bool },
}

/// The sorted entries of all rows, and how many rows were not passed over.
struct Sorted {
    sorter: Sorter,
    evaluated: u64,
    /// A position beyond the last row.
    end: u64,
}

/// A measure that sorts, and then lets `judge` walk.
struct Sorting<J> {
    keys: [Keyed; 3],
    layout: Layout,
    sorter: Sorter,
    evaluated: AtomicU64,
    judge: J,
}

fn sorting<'a>(
    planner: &mut Planner,
    [first, second]: [Keyed; 2],
    layout: Layout,
    judge: impl FnOnce(Sorted) -> Result<Outcome> + Sync + 'a,
) -> Result<Box<dyn Measure + 'a>> {
    let keys = [Keyed::plan(planner, &planner.check.by, None)?, first, second];
    let sorter = Sorter::new(matches!(layout, Layout::Counted | Layout::Greatest), &planner.context);
    Ok(Box::new(Sorting { keys, layout, sorter, evaluated: AtomicU64::new(0), judge }))
}

impl<J: FnOnce(Sorted) -> Result<Outcome> + Sync> Measure for Sorting<J> {
    fn worker(&self) -> Option<Box<dyn Worker + '_>> {
        let (keys, layout, evaluated) = (&self.keys, self.layout, &self.evaluated);
        Some(Box::new(Piler { keys, layout, evaluated, pile: self.sorter.pile(), greatest: None }))
    }

    fn finish(self: Box<Self>, end: u64) -> Result<Outcome> {
        (self.judge)(Sorted { sorter: self.sorter, evaluated: self.evaluated.into_inner(), end })
    }

    /// The cluster gives each entry once, with its count.
    fn on_cluster(&self, cluster: &dyn Cluster, when: &str) -> Attempt<Option<String>> {
        let (data, [group, first, _]) = (cluster.data(false), &self.keys);
        let cell = |(column, reader): &(Column, Reader)| match Kind::of(&column.field).is_nested()
            || !reader.reads_as_stored()
        {
            true => cannot("it reads nested values, or text as another type"),
            false => column.in_spark(data.schema()),
        };
        let (mut by, values) = (
            group.0.iter().map(cell).collect::<Attempt<Vec<_>>>()?,
            first.0.iter().map(cell).collect::<Attempt<Vec<_>>>()?,
        );
        let mut cells = by.clone();
        match (self.layout, &values[..]) {
            (Layout::Greatest, [value]) => cells.extend([format!("max({value})"), format!("count({value})")]),
            (Layout::Counted, _) => {
                by.extend(values);
                cells = [&by[..], &["count(*)".to_owned()]].concat();
            }
            _ => return cannot("it sorts every row"),
        }
        let (mut pile, mut keys) = (self.sorter.pile(), <[Vec<u8>; 2]>::default());
        cluster.groups(&cells, when, &by, &mut |batch| {
            let arrays = batch.columns().split_at(group.0.len());
            for (row, number) in counts(batch).enumerate() {
                group.key(arrays.0, row, &mut keys[0]);
                match first.key(arrays.1, row, &mut keys[1]) {
                    true => _ = self.evaluated.fetch_add(number, Relaxed),
                    false => keys[1].clear(),
                }
                pile.add(Entry { group: &keys[0], first: &keys[1], second: &[], number: number.max(1) })?;
            }
            Ok(())
        })?;
        Ok(pile.flush().map(|()| None)?)
    }
}

/// The last column of a cluster's result.
fn counts(batch: &RecordBatch) -> impl Iterator<Item = u64> {
    batch
        .columns()
        .last()
        .into_iter()
        .flat_map(|counts| counts.as_primitive::<Int64Type>().values())
        .map(|&count| count as u64)
}

struct Piler<'a> {
    keys: &'a [Keyed; 3],
    layout: Layout,
    evaluated: &'a AtomicU64,
    pile: Pile<'a>,
    /// The group and the first key of the last entry.
    greatest: Option<(Vec<u8>, Vec<u8>)>,
}

impl Worker for Piler<'_> {
    fn add(&mut self, rows: &Rows) -> Result<()> {
        let arrays = self.keys.iter().map(|keyed| keyed.arrays(rows)).collect::<Result<Vec<_>>>()?;
        let (mut keys, mut evaluated) = (<[Vec<u8>; 3]>::default(), 0);
        for row in 0..rows.len() {
            // Rows that are not chosen are read too, since all values of a column settle its spelling.
            let filled = [0, 1, 2].map(|part| self.keys[part].key(&arrays[part], row, &mut keys[part]));
            if !rows.is_chosen(row) {
                continue;
            }
            let ([group, first, second], position) = (&mut keys, rows.batch.positions.get(row));
            let number = match self.layout {
                Layout::Counted | Layout::Greatest => 1,
                _ if !filled[1] => continue,
                Layout::Placed => position,
                Layout::Along { .. } if !filled[2] => continue,
                Layout::Along { inverted } => {
                    if first.is_empty() {
                        first.extend(position.to_be_bytes());
                    }
                    if inverted {
                        key::invert(second);
                    }
                    position
                }
            };
            evaluated += u64::from(filled[1]);
            if !filled[1] {
                first.clear();
            }
            if self.layout == Layout::Greatest {
                if self.greatest.as_ref().is_some_and(|last| last.0 == *group && last.1 >= *first) {
                    continue;
                }
                self.greatest = Some((group.clone(), first.clone()));
            }
            self.pile.add(Entry { group, first, second, number })?;
        }
        self.evaluated.fetch_add(evaluated, Relaxed);
        Ok(())
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        self.pile.flush()
    }
}
