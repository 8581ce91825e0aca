//! `order`, `no_gaps` and `no_overlap`: each row against those before it in its group.

use tieout_dataset::RowSet;
use tieout_model::rules::{Direction, Ranges};
use tieout_model::{Error, Result, ValueType};
use tieout_values::calendar::{self, DAY, Zone};
use tieout_values::column::Kind;
use tieout_values::{Number, Value, text};

use super::sorter::{Entry, Next};
use super::{Keyed, Layout, Sorted, key, sorting};
use crate::measure::Measure;
use crate::outcome::Outcome;
use crate::plan::Planner;
use crate::reader::is_open;

/// Gives each group a fresh state, and fails the rows whose entries `passes` refuses.
fn walk<S: Default>(sorted: &Sorted, mut passes: impl FnMut(&mut S, Entry) -> bool) -> Result<Outcome> {
    let (failed, mut state) = (RowSet::new(sorted.end), S::default());
    sorted.sorter.walk(|next| {
        match next {
            Next::Entry(entry) => failed.extend((!passes(&mut state, entry)).then_some(entry.number)),
            Next::End(_) => state = S::default(),
        }
        Ok(())
    })?;
    Ok(Outcome::of_rows(failed, sorted.evaluated))
}

pub fn order(planner: &mut Planner, direction: Direction, along: &[String]) -> Result<Box<dyn Measure>> {
    let values = Keyed::plan(planner, &planner.check.columns, None)?;
    let keys = [Keyed::plan(planner, along, None)?, values];
    // Rows that `along` does not tell apart then stand in the order that passes, whatever their order in the file.
    let inverted = matches!(direction, Direction::Decreasing | Direction::NotIncreasing);
    let strict = matches!(direction, Direction::Increasing | Direction::Decreasing);
    sorting(planner, keys, Layout::Along { inverted }, move |sorted| {
        walk(&sorted, |last: &mut Vec<u8>, Entry { second: value, .. }| {
            if !key::is_ordered(&[if inverted { !value[0] } else { value[0] }]) {
                return false;
            }
            let follows = |last: &[u8]| last[0] == value[0] && (value > last || (value == last && !strict));
            let passes = last.is_empty() || follows(last);
            value.clone_into(last);
            passes
        })
    })
}

/// How far a value may lie from the one below it.
enum Step {
    Number(Number),
    Nanos(i128),
    Months(i64),
}

impl Step {
    fn of(scalar: &str) -> Result<Self> {
        match (text::plain_number(scalar), text::interval(scalar)) {
            (Some(step), _) if step > 0.into() => Ok(Step::Number(step)),
            (None, Some(Value::Interval(0, nanos @ 1..))) => Ok(Step::Nanos(nanos)),
            (None, Some(Value::Interval(months @ 1.., 0))) => Ok(Step::Months(months)),
            _ => Err(Error::new(format!("`{scalar}` is not a step")).help("write it like 1, 15m, 1d or 1 month")),
        }
    }

    /// Whether `value` is within the step of `last`; `None` if they are not of its kind. Days and months are those of
    /// the `zone`, which need not all be as long.
    fn reaches(&self, last: &Value, value: &Value, zone: Option<&Zone>) -> Option<bool> {
        let local = |nanos| zone.map_or(nanos, |zone| zone.to_local(nanos));
        let month = |nanos| {
            let (year, month, _) = calendar::date_of(calendar::split(local(nanos)).0);
            year * 12 + i64::from(month)
        };
        Some(match (self, last, value) {
            (Step::Number(step), Value::Number(last), Value::Number(value)) => value - last <= *step,
            (&Step::Nanos(step), &Value::Instant(last), &Value::Instant(value)) if step % DAY == 0 => {
                local(value) - local(last) <= step
            }
            (Step::Nanos(step), Value::Instant(last), Value::Instant(value))
            | (Step::Nanos(step), Value::Time(last), Value::Time(value)) => value - last <= *step,
            (&Step::Months(step), &Value::Instant(last), &Value::Instant(value)) => month(value) - month(last) <= step,
            _ => return None,
        })
    }
}

pub fn no_gaps(planner: &mut Planner, written: &str) -> Result<Box<dyn Measure>> {
    let step = Step::of(written)?;
    let numeric = matches!(step, Step::Number(_));
    let needs = if numeric { ValueType::Number } else { ValueType::Timestamp };
    let keyed = Keyed::plan(planner, &planner.check.columns, Some(needs))?;
    let (column, reader) = &keyed.0[0];
    let (kind, zone) = (Kind::of(&column.field), reader.zone.clone());
    if !is_open(kind) && kind.is_number() != numeric {
        let error = Error::new(format!("`{written}` is not a step between the values of `{}`", column.name));
        return Err(error.help("a step between numbers is a number, and one between dates is a time such as 1d"));
    }
    sorting(planner, [keyed, Keyed::default()], Layout::Placed, move |sorted| {
        let mut detail = None;
        // The last value, and whether its rows pass.
        let outcome = walk(&sorted, |last: &mut Option<(Value, bool)>, entry| {
            let (value, zone) = (key::value(entry.first), zone.as_ref());
            let passes = match last.take() {
                before if step.reaches(&value, &value, zone).is_none() => {
                    *last = before;
                    return false;
                }
                Some((before, passes)) if before == value => passes,
                Some((before, _)) if step.reaches(&before, &value, zone) != Some(true) => {
                    let [from, to] = [before, value.clone()].map(key::shown);
                    detail.get_or_insert_with(|| format!("the first gap is between {from} and {to}"));
                    false
                }
                _ => true,
            };
            *last = Some((value, passes));
            passes
        })?;
        Ok(Outcome { detail, ..outcome })
    })
}

pub fn no_overlap(planner: &mut Planner, ranges: &Ranges) -> Result<Box<dyn Measure>> {
    /// Sorts after the key of any value.
    const ENDLESS: &[u8] = &[u8::MAX];
    let mut keyed = |name: &String| Keyed::plan(planner, std::slice::from_ref(name), None);
    let (keys, inclusive) = ([keyed(&ranges.from)?, keyed(&ranges.to)?], ranges.inclusive);
    sorting(planner, keys, Layout::Placed, move |sorted| {
        walk(&sorted, |furthest: &mut Vec<u8>, Entry { first: from, second: to, .. }| {
            let to = if key::is_null(to) { ENDLESS } else { to };
            if !(key::is_ordered(from) && (to == ENDLESS || key::are_comparable(from, to)) && from <= to) {
                return false;
            }
            // A range that holds nothing overlaps nothing.
            if from == to && !inclusive {
                return true;
            }
            let alike = furthest.is_empty() || key::are_comparable(from, furthest);
            let passes = alike && (from > &furthest[..] || (from == &furthest[..] && !inclusive));
            if to > &furthest[..] {
                to.clone_into(furthest);
            }
            passes
        })
    })
}
