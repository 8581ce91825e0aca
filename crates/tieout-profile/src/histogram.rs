//! Histograms whose bars start at round numbers, or at round times of the calendar.

use tieout_model::{Bin, ValueType};
use tieout_values::calendar::{DAY, SECOND, date_of, day_of};
use tieout_values::{Number, Value};

use crate::round::Step;

/// A range is cut into at most about so many bars.
const BARS: i128 = 25;
/// A range of times may have more, so that a month is cut into days.
const TIME_BARS: i128 = 31;

/// The widths that a bar of less than a month may have, in seconds.
const SECONDS: [i128; 14] = [1, 5, 15, 30, 60, 300, 900, 1800, 3600, 10_800, 21_600, 43_200, 86_400, 7 * 86_400];

/// Where a finite number, a date or a time stands on a line. Dates and times are in nanoseconds.
pub(crate) fn size(value: &Value) -> Option<Number> {
    value.as_nanos().map(|nanos| Number::new(nanos, 0)).or_else(|| Some(value.as_decimal()?.into_owned()))
}

/// Whether it has a [`size`], which for a float takes far longer to work out.
pub(crate) fn has_size(value: &Value) -> bool {
    if let Value::Float(float) = value { float.value().is_finite() } else { size(value).is_some() }
}

/// What `count` of `total` is of `all`.
pub(crate) fn scaled(count: u64, total: u64, all: u64) -> u64 {
    ((u128::from(count) * u128::from(all) + u128::from(total / 2)) / u128::from(total)) as u64
}

/// The bars for `all` values within a `range`, of which these, in order and with their counts, are all or a sample.
pub(crate) fn bins(values: &[&(Value, u64)], range: [&Number; 2], value_type: ValueType, all: u64) -> Vec<Bin> {
    let edges = match value_type {
        _ if range[0] == range[1] => None,
        ValueType::Integer | ValueType::Number => Some(round_numbers(range, value_type == ValueType::Integer)),
        _ => round_times(range, value_type),
    };
    let (edges, total) = (edges.unwrap_or_default(), values.iter().map(|value| value.1).sum());
    let below = |edge: &Number| values.partition_point(|value| size(&value.0).is_some_and(|size| size < *edge));
    let bin = |(at, pair): (usize, &[(Number, String)])| {
        let count = values[below(&pair[0].0)..below(&pair[1].0)].iter().map(|value| value.1).sum();
        // A sample may miss the least and the greatest value, which are known to be there.
        let at_an_end = at == 0 || at + 2 == edges.len();
        Bin::new(pair[0].1.clone(), pair[1].1.clone(), scaled(count, total, all).max(at_an_end.into()))
    };
    edges.windows(2).enumerate().map(bin).collect()
}

/// The edges, each with its label, from the first to the one that is past `most`.
fn up_to(most: &Number, edges: impl Iterator<Item = (Number, String)>) -> Vec<(Number, String)> {
    let mut past = false;
    edges.take_while(|edge| !std::mem::replace(&mut past, edge.0 > *most)).collect()
}

fn round_numbers([least, most]: [&Number; 2], whole: bool) -> Vec<(Number, String)> {
    let step = Step::from(&(&(most - least) * &Number::new(100 / BARS, 2)), whole);
    let edges = std::iter::successors(Some(step.floor(least)), |edge| Some((edge + &step.size()).trimmed()));
    up_to(most, edges.map(|edge| (edge.clone(), edge.to_string())))
}

fn round_times(range: [&Number; 2], value_type: ValueType) -> Option<Vec<(Number, String)>> {
    let (least, most) = (range[0].at_scale(0)?, range[1].at_scale(0)?);
    let narrowest = ((most - least) / TIME_BARS).max(if value_type == ValueType::Date { DAY } else { 1 });
    let edge = |nanos: i128, in_days: bool| {
        let value = match value_type {
            ValueType::Time => Value::Time(nanos),
            _ if in_days => Value::Date((nanos / DAY) as i64),
            _ => Value::Instant(nanos),
        };
        (Number::new(nanos, 0), value.to_string())
    };
    let round = |size: i128| Step::from(&Number::new(size, 0), true).size().at_scale(0);
    let width = match narrowest < SECOND {
        true => round(narrowest),
        false => SECONDS.iter().map(|seconds| seconds * SECOND).find(|&width| width >= narrowest),
    };
    if let Some(width) = width {
        // Weeks start on a Monday, as 5 January 1970 was.
        let origin = if width > DAY { 4 * DAY } else { 0 };
        let first = least - (least - origin).rem_euclid(width);
        return Some(up_to(range[1], (0..).map(|index| edge(first + index * width, width >= DAY))));
    }
    let months = match narrowest / (31 * DAY) + 1 {
        months @ ..=3 => months,
        ..=6 => 6,
        months => 12 * round((months + 11) / 12)?,
    } as i64;
    let (year, month, _) = date_of(least.div_euclid(DAY).try_into().ok()?);
    let first = (year * 12 + i64::from(month) - 1).div_euclid(months) * months;
    let start = |month: i64| day_of(month.div_euclid(12), month.rem_euclid(12) as u32 + 1, 1);
    let edges = (0..).map_while(|index| Some(edge(i128::from(start(first + index * months)?) * DAY, true)));
    Some(up_to(range[1], edges)).filter(|edges| edges.last().is_some_and(|last| last.0 > *range[1]))
}
