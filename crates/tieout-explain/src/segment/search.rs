//! The search for conditions that hold for many breaks and few other rows.
//!
//! A condition is judged by the likelihood ratio of its counts among a sample of breaks and a sample of sound rows.
//! It must beat what the best of all the conditions tried would reach by chance.

use std::collections::BTreeMap;

use tieout_model::Side;
use tieout_values::Value;
use tieout_values::calendar::DAY;
use tieout_values::column::Kind;

use super::condition::{Condition, Feature, Test};
use super::files::Files;
use crate::Case;
use crate::rows::Sample;

/// A segment holds at least one in so many breaks.
const LEAST_PART: usize = 5;
const MOST_SEGMENTS: usize = 3;
/// The ends of a range are tried at so many of the breaks' values.
const GRID: usize = 48;
/// Chance beats this once in about e^`MARGIN` runs at most.
const MARGIN: f64 = 9.0;

type Values = Vec<Option<Value<'static>>>;

/// The features of the rows of a sample.
pub struct Table {
    columns: Vec<Vec<Column>>,
}

struct Column {
    feature: Feature,
    values: Values,
    /// Whether ranges are tried.
    ranged: bool,
}

impl Table {
    /// For each of `columns`, its features: the values, or for timestamps the values and the days. Undeclared
    /// columns have both their values and their text, since only both samples together say which SQL would see.
    pub fn new(case: &Case, side: Side, columns: &[usize], sample: &Sample) -> Self {
        let features = |(&column, array): (&usize, &arrow::array::ArrayRef)| {
            let kind = case.form(column).kind(side);
            let is_key = case.outcome.key.first().map_or(column == 0, |&first| first == column);
            let read = |by_day, as_text| {
                let feature = Feature { column, by_day, as_text };
                let values: Values =
                    (0..sample.positions.len()).map(|row| feature.value(case, side, array, row)).collect();
                let dated = values.iter().flatten().any(|value| matches!(value, Value::Date(_) | Value::Instant(_)));
                Column { feature, ranged: is_key || (dated && (by_day || kind == Kind::Date)), values }
            };
            let mut features = vec![read(false, false)];
            if features[0].values.iter().flatten().any(|value| matches!(value, Value::Instant(_))) {
                features.push(read(true, false));
            }
            if kind == Kind::Undeclared {
                features.push(read(false, true));
            }
            features
        };
        Self { columns: columns.iter().zip(&sample.columns).map(features).collect() }
    }

    /// The same with the file of each row as a last column, so that a column that tells as much is preferred.
    pub fn with_files(mut self, files: Option<&Files>, sample: &Sample) -> Self {
        let column = |files: &Files| {
            let values = sample.positions.iter().map(|&position| files.at(position).cloned()).collect();
            vec![Column { feature: Feature::FILE, values, ranged: false }]
        };
        self.columns.extend(files.map(column));
        self
    }

    /// Whether some condition on the column at `index` could hold enough of `rows`.
    pub fn may_bunch(&self, index: usize, rows: &[usize]) -> bool {
        self.columns[index]
            .iter()
            .any(|column| column.ranged || !common_values(&column.values, rows, rows.len()).is_empty())
    }

    /// Only the columns at these `indices`.
    pub fn only(mut self, indices: &[usize]) -> Self {
        Self { columns: indices.iter().map(|&index| std::mem::take(&mut self.columns[index])).collect() }
    }
}

/// One feature of the breaks and of the sound rows.
#[derive(Clone, Copy)]
struct Pair<'a> {
    feature: Feature,
    ranged: bool,
    broken: &'a Values,
    sound: &'a Values,
}

/// The features that SQL has, for both samples.
fn pairs<'a>(broken: &'a Table, sound: &'a Table) -> Vec<Pair<'a>> {
    static NOTHING: Values = Vec::new();
    let mut pairs = Vec::new();
    for (ours, theirs) in broken.columns.iter().zip(&sound.columns) {
        let values = || ours[0].values.iter().chain(&theirs[0].values).flatten().filter(|value| **value != Value::Null);
        let mixed = values()
            .next()
            .is_some_and(|first| values().any(|value| std::mem::discriminant(value) != std::mem::discriminant(first)));
        let only_days = values().all(|value| matches!(value, Value::Instant(nanos) if nanos % DAY == 0));
        for column in ours {
            let Column { feature, ranged, values } = column;
            let as_text = mixed && ours.iter().any(|column| column.feature.as_text);
            if feature.as_text == as_text && !(feature.by_day && only_days) {
                let sound =
                    theirs.iter().find(|other| other.feature == *feature).map_or(&NOTHING, |other| &other.values);
                pairs.push(Pair { feature: *feature, ranged: *ranged || only_days, broken: values, sound });
            }
        }
    }
    pairs
}

/// Conditions, with how many rows of each sample meet them.
pub struct Found {
    pub conditions: Vec<Condition>,
    pub breaks: usize,
    pub controls: usize,
    /// The sound rows' values of the first condition's feature.
    pub sound: Values,
}

impl Found {
    /// Its feature and its ends, if it is one range.
    pub fn range(&self) -> Option<(Feature, &Value<'static>, &Value<'static>)> {
        let [Condition { feature, test: Test::Between(low, high) }] = &self.conditions[..] else { return None };
        Some((*feature, low, high))
    }

    /// Moves the ends of the one range that it is.
    pub fn stretch(&mut self, ends: Option<(Value<'static>, Value<'static>)>) {
        if let Some((low, high)) = ends {
            self.conditions[0].test = Test::Between(low, high);
            self.controls = self.sound.iter().filter(|value| self.conditions[0].test.holds(value.as_ref())).count();
        }
    }
}

/// Some rows of each sample.
#[derive(Clone)]
struct Rows {
    broken: Vec<usize>,
    sound: Vec<usize>,
}

impl Rows {
    /// The rows for which the test gives `wanted`.
    fn filter(&self, pair: Pair, test: &Test, wanted: bool) -> Rows {
        let keep = |rows: &[usize], values: &Values| {
            rows.iter().copied().filter(|&row| test.holds(values.get(row).and_then(Option::as_ref)) == wanted).collect()
        };
        Rows { broken: keep(&self.broken, pair.broken), sound: keep(&self.sound, pair.sound) }
    }
}

/// The segments of the `members` of `broken`, against the `controls` of `sound`, that do not use the column `except`.
pub fn segments(
    broken: &Table,
    members: Vec<usize>,
    sound: &Table,
    controls: Vec<usize>,
    except: Option<usize>,
) -> Vec<Found> {
    let mut pairs = pairs(broken, sound);
    pairs.retain(|pair| Some(pair.feature.column) != except);
    let all = Rows { broken: members, sound: controls };
    let (mut left, mut found) = (all.clone(), Vec::new());
    while found.len() < MOST_SEGMENTS
        && let Some((pair, test)) = best(&pairs, &left, all.broken.len(), 0.0)
    {
        let mut parts = vec![(pair, test)];
        // A second condition must keep nearly all the breaks of the first, and shed most of its other rows.
        let inside = left.filter(pair, &parts[0].1, true);
        let others: Vec<Pair> =
            pairs.iter().copied().filter(|other| other.feature.column != pair.feature.column).collect();
        parts.extend(best(&others, &inside, inside.broken.len(), 0.9));

        let meeting =
            |rows: &Rows| parts.iter().fold(rows.clone(), |rows, (pair, test)| rows.filter(*pair, test, true));
        let (met, newly) = (meeting(&all), meeting(&left));
        left.broken.retain(|row| newly.broken.binary_search(row).is_err());
        left.sound.retain(|row| newly.sound.binary_search(row).is_err());
        found.push(Found {
            sound: all.sound.iter().map(|&row| pair.sound.get(row).cloned().flatten()).collect(),
            conditions: parts.into_iter().map(|(pair, test)| Condition { feature: pair.feature, test }).collect(),
            breaks: met.broken.len(),
            controls: met.sound.len(),
        });
    }
    found
}

/// The condition that sets `rows`' breaks apart the most clearly, if any does. It holds a fair part of the `total`
/// breaks, and at least the `least_share` of those in `rows`.
fn best<'a>(pairs: &[Pair<'a>], rows: &Rows, total: usize, least_share: f64) -> Option<(Pair<'a>, Test)> {
    let (breaks, controls) = (rows.broken.len(), rows.sound.len());
    let score = |hits: usize, misfires: usize, rivals: usize| {
        let (share, background) = (hits as f64 / breaks as f64, misfires as f64 / controls.max(1) as f64);
        let telling = hits >= 3
            && hits * LEAST_PART >= total
            && share >= least_share
            && (share - background >= 0.3 || share >= 4.0 * background);
        let score = likelihood_ratio([hits, breaks - hits], [misfires, controls - misfires])
            - ((pairs.len() * rivals) as f64).ln();
        Some(score).filter(|&score| telling && score > MARGIN)
    };
    let mut best: Option<(f64, Pair, Test)> = None;
    for &pair in pairs {
        let mut offer = |score: Option<f64>, test: &dyn Fn() -> Test| {
            if let Some(score) = score.filter(|&score| best.as_ref().is_none_or(|best| score > best.0)) {
                best = Some((score, pair, test()));
            }
        };
        for (value, hits) in common_values(pair.broken, &rows.broken, total) {
            let misfires = present(pair.sound, &rows.sound).filter(|other| *other == value).count();
            offer(score(hits, misfires, LEAST_PART), &|| Test::Is(value.clone()));
        }
        if !pair.ranged {
            continue;
        }
        let sorted = |values, rows| {
            let mut values: Vec<&Value<'static>> =
                present(values, rows).filter(|value| Feature::is_ordered(value)).collect();
            values.sort_unstable();
            values
        };
        let (broken, sound) = (sorted(pair.broken, &rows.broken), sorted(pair.sound, &rows.sound));
        let steps = broken.len().min(GRID);
        let mut ends: Vec<&Value> =
            (0..steps).map(|step| broken[step * (broken.len() - 1) / (steps - 1).max(1)]).collect();
        ends.dedup();
        // For each end, how many values of each sample lie below it, and how many not above it.
        let ranks = |values: &[&Value], end: &Value| {
            (values.partition_point(|value| *value < end), values.partition_point(|value| *value <= end))
        };
        let ranks: Vec<_> = ends.iter().map(|end| (ranks(&broken, end), ranks(&sound, end))).collect();
        for (low, high) in (0..ends.len()).flat_map(|low| (low + 1..ends.len()).map(move |high| (low, high))) {
            let (hits, misfires) = (ranks[high].0.1 - ranks[low].0.0, ranks[high].1.1 - ranks[low].1.0);
            // The ends of a range are chosen to fit the breaks, which is worth as much as two more hits.
            offer(score(hits, misfires, (controls + breaks) * GRID), &|| {
                Test::Between(ends[low].clone(), ends[high].clone())
            });
        }
    }
    best.map(|(_, pair, test)| (pair, test))
}

fn present<'a>(values: &'a Values, rows: &'a [usize]) -> impl Iterator<Item = &'a Value<'static>> {
    rows.iter().filter_map(|&row| values.get(row)?.as_ref())
}

/// The values that a fair part of `total` rows have among `rows`, with their counts.
fn common_values<'a>(values: &'a Values, rows: &'a [usize], total: usize) -> Vec<(&'a Value<'static>, usize)> {
    let mut counts: BTreeMap<&Value, usize> = BTreeMap::new();
    present(values, rows).for_each(|value| *counts.entry(value).or_default() += 1);
    counts.into_iter().filter(|&(_, count)| count >= 3 && count * LEAST_PART >= total).collect()
}

/// The log of how much likelier two pairs of counts are with a share each than with one share for both.
fn likelihood_ratio(first: [usize; 2], second: [usize; 2]) -> f64 {
    let fit = |counts: [usize; 2]| {
        let total = (counts[0] + counts[1]) as f64;
        counts.iter().filter(|&&count| count > 0).map(|&count| count as f64 * (count as f64 / total).ln()).sum::<f64>()
    };
    fit(first) + fit(second) - fit([first[0] + second[0], first[1] + second[1]])
}
