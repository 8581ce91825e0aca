//! Limits that hold all values of a column, with room to spare.

use tieout_model::ValueType;
use tieout_values::calendar::{date_of, split};
use tieout_values::{Number, Value};

use super::Line;
use crate::Column;
use crate::facts::Sort;
use crate::histogram::size;
use crate::round::{Step, whole_digits};

/// A column whose values come so many times each, on average, has probably shown its whole range.
const SETTLED: u64 = 20;

/// Round limits on numbers. They never cross zero where the values do not, and a column that `grows`, as an
/// identifier does, has no limit but that.
pub(super) fn of_numbers(column: &Column, grows: bool) -> Vec<Line> {
    let Some([Some(least), Some(most)]) = column.range.as_ref().map(|range| range.each_ref().map(size)) else {
        return Vec::new();
    };
    let is_plain = |number: &Number| number.places() <= 30 && whole_digits(number) <= 30;
    if column.count(&[Sort::NotFinite]) > 0 || !is_plain(&least) || !is_plain(&most) {
        return Vec::new();
    }
    let (zero, span) = (Number::from(0), &most - &least);
    if grows || span.is_zero() {
        return Vec::from_iter((!least.is_negative()).then(|| Line::new("min", 0).seen(&least)));
    }
    let is_settled = column.counted && column.filled() >= SETTLED * column.distinct;
    let margin = &span * &Number::new(if is_settled { 1 } else { 5 }, 1);
    let step = Step::from(&(&margin * &Number::new(5, 1)), column.value_type == Some(ValueType::Integer));
    let (mut low, mut high) = (step.floor(&(&least - &margin)), step.ceil(&(&most + &margin)));
    if least >= zero && (low < zero || least < span) {
        low = zero;
    } else if most < zero && high > zero {
        high = zero;
    }
    vec![Line::new("min", low).seen(least), Line::new("max", high).seen(most)]
}

/// A first year for dates. They get no last one, since time moves on.
pub(super) fn of_instants(column: &Column) -> Option<Line> {
    let [least, most] = column.range.as_ref()?;
    let year = |value: &Value| Some(date_of(split(value.as_nanos()?).0).0);
    // The whole year before also leaves room for any time zone.
    let first = year(least)? - 1 - (year(most)? - year(least)?).min(100) / 2;
    (1000..=9999).contains(&first).then(|| Line::new("min", format!("{first}-01-01")).seen(least))
}
