//! Bands of numbers and times, learned from how thickly their values lie.

use std::ops::Range;

use tieout_values::Value;

/// The shares of the values at which quantile bands start.
const QUARTILES: [f64; 3] = [0.25, 0.5, 0.75];
/// How many slices of equal weight the values are cut into, to measure their density.
const SLICES: f64 = 40.0;
/// The fewest different values in a slice. Fewer would show chance rather than density.
const SLICE_POINTS: usize = 5;
/// A slice is a valley if the values lie so many times more thickly somewhere on each side.
const DEPTH: f64 = 6.0;
const MOST_VALLEYS: usize = 5;
/// Values that lie more than so many interquartile ranges beyond a quartile are outliers.
const FENCE: f64 = 3.0;

/// A value's size, and how many cells have it.
pub type Point = (f64, u64);

/// The size of a finite number, a date or a time.
pub fn size_of(value: &Value) -> Option<f64> {
    let size = match value {
        Value::Number(number) => number.to_f64(),
        Value::Float(float) => float.value(),
        value => value.as_nanos()? as f64,
    };
    size.is_finite().then_some(size)
}

/// The indices of the `points`, which rise, at which a new band starts: after a valley between two clusters, at the
/// edges of the outliers, and at each quartile that has no other start near it.
pub fn starts(points: &[Point]) -> Vec<usize> {
    let mut before = vec![0.0];
    points.iter().for_each(|point| before.push(before[before.len() - 1] + point.1 as f64));
    let total = before[points.len()];
    let quantile = |share: f64| before.partition_point(|&weight| weight <= share * total).saturating_sub(1);
    let quartiles = QUARTILES.map(quantile);
    let [Some(low), _, Some(high)] = quartiles.map(|at| points.get(at).map(|point| point.0)) else { return Vec::new() };

    let mut starts = valleys(points, &before);
    if high > low {
        starts.push(points.partition_point(|point| point.0 < low - FENCE * (high - low)));
        starts.push(points.partition_point(|point| point.0 <= high + FENCE * (high - low)));
    }
    for at in quartiles {
        if starts.iter().all(|&start| (before[start] - before[at]).abs() > total / 8.0) {
            starts.push(at);
        }
    }
    starts.retain(|&start| 0 < start && start < points.len());
    starts.sort_unstable();
    starts.dedup();
    starts
}

/// The point after the widest gap of each valley, the deepest first.
fn valleys(points: &[Point], before: &[f64]) -> Vec<usize> {
    let mut slices: Vec<(Range<usize>, f64)> = Vec::new();
    let mut first = 0;
    for last in 1..points.len() {
        let weight = before[last] - before[first];
        if last - first >= SLICE_POINTS && weight >= before[points.len()] / SLICES {
            slices.push((first..last, weight / (points[last].0 - points[first].0).max(f64::MIN_POSITIVE)));
            first = last;
        }
    }
    // How much thicker the values get on one side, before they get thinner than here.
    let rise = |side: &mut dyn Iterator<Item = &(Range<usize>, f64)>, here: f64| {
        side.map(|slice| slice.1).take_while(|&density| density >= here).fold(here, f64::max) / here
    };
    let depth = |at: usize| {
        let here = slices[at].1;
        rise(&mut slices[..at].iter().rev(), here).min(rise(&mut slices[at + 1..].iter(), here))
    };
    let mut deep: Vec<_> = (0..slices.len()).map(|at| (depth(at), at)).filter(|valley| valley.0 >= DEPTH).collect();
    deep.sort_by(|a, b| b.0.total_cmp(&a.0));
    let gap = |&at: &usize| points[at + 1].0 - points[at].0;
    let widest = |&(_, at): &(f64, usize)| Some(slices[at].0.clone().max_by(|a, b| gap(a).total_cmp(&gap(b)))? + 1);
    deep.iter().take(MOST_VALLEYS).filter_map(widest).collect()
}
