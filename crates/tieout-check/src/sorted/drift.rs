//! `drift`: the exact distance between the distributions of two columns.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tieout_model::rules::{Drift, DriftMeasure};
use tieout_model::{Error, Result, Side, Sides, words};
use tieout_values::{Form, Number, Value};

use super::key;
use super::sorter::{Entry, Next, Pile, Sorter};
use crate::column::{Column, Source};
use crate::measure::{Measure, Rows, Worker, scan};
use crate::outcome::{Failures, Outcome};
use crate::plan::Planner;
use crate::reader::{share, typed};

/// The data under test is the source, and the other dataset the target.
struct Drifting {
    columns: Sides<Column>,
    form: Arc<Form>,
    sorter: Sorter,
    values: Sides<AtomicU64>,
    rows: AtomicU64,
    max: Number,
    measure: Option<DriftMeasure>,
}

pub fn drift(planner: &mut Planner, rule: &Drift) -> Result<Box<dyn Measure>> {
    let (ours, max) = (planner.subject()?, share(&rule.max)?);
    let other = Source::new(planner.run.others.get(&rule.data)?)?;
    let theirs = other.column(rule.column.as_ref().unwrap_or(&ours.name))?;
    let drifting = Drifting {
        form: planner.pair(&ours, &other, &theirs, typed)?,
        columns: Sides { source: ours, target: theirs },
        sorter: Sorter::new(true, &planner.context),
        values: Sides::default(),
        rows: AtomicU64::new(0),
        max,
        measure: rule.measure,
    };
    let (start, column) = (|| drifting.counter(Side::Target), [drifting.columns.target.index]);
    let (counters, _) = scan(&*other.dataset, column, &planner.context, start, |counter, rows| counter.add(&rows))?;
    counters.into_iter().try_for_each(|mut counter| counter.pile.flush())?;
    if drifting.values.target.load(Relaxed) == 0 {
        return Err(Error::new(format!("{} has no values to compare with", other.dataset.input().name)));
    }
    Ok(Box::new(drifting))
}

struct Counter<'a> {
    drifting: &'a Drifting,
    side: Side,
    pile: Pile<'a>,
}

impl Drifting {
    fn counter(&self, side: Side) -> Counter<'_> {
        Counter { drifting: self, side, pile: self.sorter.pile() }
    }
}

impl Worker for Counter<'_> {
    fn add(&mut self, rows: &Rows) -> Result<()> {
        let (Drifting { columns, form, values, .. }, side) = (self.drifting, self.side);
        let (cells, mut first, mut counted, mut last_row) = (rows.cells(&columns[side])?, Vec::new(), [0, 0], None);
        for index in 0..cells.array.len() {
            let (value, row) = (form.canonical(side, form.cell(side, &cells.array, index)), cells.row(index));
            if value != Value::Null && rows.is_chosen(row) {
                first.clear();
                key::put(&value, &mut first);
                self.pile.add(Entry { group: &[], first: &first, second: &[side as u8], number: 1 })?;
                counted = [counted[0] + 1, counted[1] + u64::from(last_row.replace(row) != Some(row))];
            }
        }
        values[side].fetch_add(counted[0], Relaxed);
        if side == Side::Source {
            self.drifting.rows.fetch_add(counted[1], Relaxed);
        }
        Ok(())
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        self.pile.flush()
    }
}

/// Both distances, in units of one over the product of the two sides' counts.
#[derive(Default)]
struct Distances {
    /// By how much the source leads at the current value, and up to the one before it.
    here: i128,
    so_far: i128,
    ks: i128,
    shares: i128,
}

impl Distances {
    fn end_value(&mut self) {
        self.so_far += self.here;
        self.ks = self.ks.max(self.so_far.abs());
        self.shares += std::mem::take(&mut self.here).max(0);
    }
}

impl Measure for Drifting {
    fn worker(&self) -> Option<Box<dyn Worker + '_>> {
        Some(Box::new(self.counter(Side::Source)))
    }

    fn finish(self: Box<Self>, _: u64) -> Result<Outcome> {
        let (counts, rows) = (self.values.map(|count| i128::from(count.into_inner())), Some(self.rows.into_inner()));
        if counts.source == 0 {
            return Ok(Outcome::new(Failures::Whole(None), rows, None));
        }
        let (mut distances, mut last, mut all_measures) = (Distances::default(), Vec::new(), true);
        self.sorter.walk(|next| {
            if let Next::Entry(entry) = next {
                if entry.first != last {
                    distances.end_value();
                    entry.first.clone_into(&mut last);
                }
                let weight = if entry.second == [Side::Source as u8] { counts.target } else { -counts.source };
                distances.here += i128::from(entry.number) * weight;
                all_measures &= key::is_measure(entry.first);
            }
            Ok(())
        })?;
        distances.end_value();
        let (name, distance) = match self.measure.map_or(all_measures, |measure| measure == DriftMeasure::Ks) {
            true => ("ks", distances.ks),
            false => ("shares", distances.shares),
        };
        let unit = counts.source * counts.target;
        let passes = Number::new(distance, 0) <= &self.max * &Number::new(unit, 0);
        let detail = format!("the distance by `{name}` is {}", words::percent(distance as f64 / unit as f64));
        Ok(Outcome::new(Failures::Whole(Some(passes)), rows, Some(detail)))
    }
}
