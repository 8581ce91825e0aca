//! Finding patterns in a sample of changed cells, without seeing any in noise.
//!
//! Each cell proposes the patterns that would explain it. Under noise, many rival patterns of one family get much the
//! same support. So a pattern counts only if it stands far above its rivals, and the best supported is taken first.

use std::collections::{BTreeMap, BTreeSet};

use tieout_model::Side;
use tieout_values::calendar::{DAY, SECOND};
use tieout_values::{Number, Value};

use super::change::Change;
use super::pattern::{Pattern, Scale, ZONES, half_unit};
use super::precision::Precision;

/// The fewest cells that make a pattern.
const SEVERAL: usize = 3;
const MOST_PATTERNS: usize = 8;

/// The patterns of rounding, cutting, shifting, scaling and adding in `changes`.
pub fn arithmetic(mut changes: Vec<Change>) -> Vec<Pattern> {
    let mut patterns = Vec::new();
    while patterns.len() < MOST_PATTERNS && changes.len() >= SEVERAL {
        let mut candidates = precisions(&changes);
        candidates.extend(shifts(&changes));
        candidates.extend(scales(&changes));
        candidates.extend(outstanding(changes.iter().filter_map(offset), 3).into_iter().map(Pattern::Plus));
        let supported = candidates
            .into_iter()
            .filter_map(|pattern| Some((std::cmp::Reverse(support(&pattern, &changes)?), pattern)));
        let Some((_, best)) = supported.min() else { break };
        changes.retain(|change| !best.fits(change));
        patterns.push(best);
    }
    patterns
}

/// The values that stand for many old ones, unless it explains more that each old value has its own new one.
pub fn constants(changes: Vec<Change>) -> Vec<Pattern> {
    let mut news_of_old: BTreeMap<&Value, Vec<&Value>> = BTreeMap::new();
    changes.iter().for_each(|change| news_of_old.entry(&change.values.source).or_default().push(&change.values.target));
    let recoded: usize = news_of_old
        .values()
        .filter(|news| news.len() > 1 && news.iter().all(|new| *new == news[0]))
        .map(Vec::len)
        .sum();
    let news = outstanding(changes.iter().map(|change| &change.values.target), 2);
    let patterns = news.into_iter().map(|value| Pattern::Constant(value.clone().into_owned()));
    patterns
        .filter(|pattern| {
            support(pattern, &changes).is_some_and(|cells| cells >= recoded || cells * 2 <= changes.len() - recoded)
        })
        .collect()
}

/// How many cells `pattern` explains, if they are enough and have enough different old values. With one old value,
/// any change is an offset and a factor and a constant.
fn support(pattern: &Pattern, changes: &[Change]) -> Option<usize> {
    let (least_cells, least_olds) = match pattern {
        Pattern::Rounded(_) | Pattern::Cut(_) => (SEVERAL, 1),
        Pattern::Shift(nanos) if nanos.abs() < DAY && nanos % (900 * SECOND) == 0 => (SEVERAL, 1),
        Pattern::Shift(_) | Pattern::Zone { .. } => (SEVERAL, 2),
        Pattern::Scaled(scale) if scale.factor.parts().is_some_and(|(digits, _)| digits == 1) => (SEVERAL, 2),
        Pattern::Scaled(_) | Pattern::Constant(_) => (SEVERAL, 3),
        Pattern::Plus(_) => (SEVERAL + 1, 3),
        Pattern::RoughlyScaled(..) => (SEVERAL + 2, 5),
    };
    let olds: Vec<&Value> =
        changes.iter().filter(|change| pattern.fits(change)).map(|change| &change.values.source).collect();
    let mut different = BTreeSet::new();
    let varied = olds.iter().any(|old| different.insert(old) && different.len() >= least_olds);
    (varied && olds.len() >= least_cells).then_some(olds.len())
}

/// The at `most` proposals that stand far above all others.
fn outstanding<T: Ord>(proposals: impl Iterator<Item = T>, most: usize) -> Vec<T> {
    let mut counts: BTreeMap<T, usize> = BTreeMap::new();
    proposals.for_each(|proposal| *counts.entry(proposal).or_default() += 1);
    let mut ranked: Vec<(T, usize)> = counts.into_iter().collect();
    ranked.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let count = |rank: usize| ranked.get(rank).map_or(0, |entry| entry.1);
    // Several may stand out together only on more evidence, and only if they do not split the cells evenly as
    // small random steps would.
    let stands_out = |&leaders: &usize| {
        let even = leaders > 2 && count(0) < 2 * count(leaders - 1);
        count(leaders - 1) >= (4 * count(leaders) + if leaders == 1 { SEVERAL } else { 8 }) && !even
    };
    let leaders = (1..=most).find(stands_out).unwrap_or(0);
    ranked.into_iter().take(leaders).map(|entry| entry.0).collect()
}

fn precisions(changes: &[Change]) -> Vec<Pattern> {
    let mut proposals: BTreeMap<Pattern, usize> = BTreeMap::new();
    let mut lengths = Vec::new();
    for change in changes {
        for precision in Precision::candidates(change) {
            let fit = precision.fit(change);
            lengths.extend((precision.is_length() && fit.cut).then_some(precision));
            let patterns = [
                (fit.rounded, Pattern::Rounded(precision)),
                (fit.cut && !precision.is_length(), Pattern::Cut(precision)),
            ];
            patterns
                .into_iter()
                .filter(|(fits, _)| *fits)
                .for_each(|(_, pattern)| *proposals.entry(pattern).or_default() += 1);
        }
    }
    // Noise lands on a round value now and then. Rounding does so nearly every time that it moves a value a little.
    let is_usual = |precision: Precision, cells: usize| {
        cells * 5 >= changes.iter().filter(|change| precision.fit(change).near).count() * 3
    };
    let is_real = |&(ref pattern, cells): &(Pattern, usize)| {
        let (Pattern::Rounded(precision) | Pattern::Cut(precision)) = pattern else { return false };
        cells >= SEVERAL && (cells >= 12 || cells * 4 >= changes.len()) && is_usual(*precision, cells)
    };
    let (characters, bytes): (Vec<_>, Vec<_>) =
        lengths.into_iter().partition(|length| matches!(length, Precision::Characters(_)));
    // Likewise a short random text is now and then the start of the old one.
    let lengths = [characters, bytes]
        .into_iter()
        .flat_map(longest_cut)
        .filter(|&length| is_usual(length, changes.iter().filter(|change| length.fit(change).cut).count()));
    proposals.into_iter().filter(is_real).map(|proposal| proposal.0).chain(lengths.map(Pattern::Cut)).collect()
}

/// The lengths that texts were cut to. A cut that falls after spaces or inside a character leaves a little less.
fn longest_cut(lengths: Vec<Precision>) -> Vec<Precision> {
    let size =
        |length: &Precision| if let Precision::Characters(size) | Precision::Bytes(size) = *length { size } else { 0 };
    let Some(&longest) = lengths.iter().max() else { return Vec::new() };
    let mostly = lengths.iter().filter(|&&length| length == longest).count() * 5 >= lengths.len() * 3;
    outstanding(
        lengths.iter().map(|&length| if mostly && size(&length) + 3 >= size(&longest) { longest } else { length }),
        2,
    )
}

fn shifts(changes: &[Change]) -> Vec<Pattern> {
    let shifts = changes.iter().filter_map(|change| change.times.map(|times| times.target - times.source));
    let leaders = outstanding(shifts.clone().filter(|&shift| shift != 0), 3);
    // Summer time makes two shifts an hour apart.
    let hour = 3600 * SECOND;
    let seasonal =
        leaders.iter().any(|&leader| leader.abs() < DAY && shifts.clone().any(|shift| (shift - leader).abs() == hour));
    let zones = (0..if seasonal { ZONES.len() } else { 0 })
        .flat_map(|zone| [true, false].map(|to_local| Pattern::Zone { zone, to_local }));
    let whole = |zone: &Pattern| {
        let mut led =
            changes.iter().filter(|change| leaders.first().is_some_and(|&leader| Pattern::Shift(leader).fits(change)));
        led.all(|change| zone.fits(change))
    };
    zones.filter(whole).chain(leaders.iter().copied().map(Pattern::Shift)).collect()
}

fn scales(changes: &[Change]) -> Vec<Pattern> {
    let Some(places) = changes.iter().filter_map(|change| Some(change.numbers.as_ref()?.target.places().max(0))).max()
    else {
        return Vec::new();
    };
    let propose = |change: &Change, rounding: f64| {
        let numbers = change.numbers.as_ref().map(|numbers| numbers.as_ref().map(Number::to_f64))?;
        // A change of a few units could be any factor near 1, and a small result nearly any factor at all.
        let telling = (numbers.target - numbers.source).abs().min(numbers.target.abs()) >= 40.0 * rounding;
        let doubt = (rounding + 2.0 * change.slack(Side::Target)) / numbers.target.abs()
            + change.slack(Side::Source) / numbers.source.abs()
            + 1e-13;
        let scale =
            |divides: bool, ratio: f64| Some(Scale { divides, factor: simplest(ratio, ratio.abs() * doubt, 6)? });
        let scales = [scale(false, numbers.target / numbers.source), scale(true, numbers.source / numbers.target)];
        let rank = |scale: &Scale| (scale.factor.significant_digits(), scale.factor.places() > 0);
        scales.into_iter().flatten().min_by_key(rank).filter(|scale| telling && scale.factor != 1.into())
    };
    let exact =
        outstanding(changes.iter().filter_map(|change| propose(change, 0.0)), 3).into_iter().map(Pattern::Scaled);
    // Rounding blurs the factor of small values, so the most precise cells propose it, and most cells must agree.
    let mut rough: Vec<Scale> = changes.iter().filter_map(|change| propose(change, half_unit(places))).collect();
    let proposers = rough.len();
    rough.sort();
    let commonest = rough
        .chunk_by(|a, b| a == b)
        .max_by_key(|equal| equal.len())
        .map(|equal| Pattern::RoughlyScaled(equal[0].clone(), places));
    let agreed = |pattern: &Pattern| {
        changes.iter().filter(|change| pattern.fits(change) && propose(change, half_unit(places)).is_some()).count() * 4
            >= proposers * 3
    };
    exact.chain(commonest.filter(agreed)).collect()
}

fn offset(change: &Change) -> Option<Number> {
    let numbers = change.numbers.as_ref()?;
    let (gap, slack) = (&numbers.target - &numbers.source, change.slack(Side::Source) + change.slack(Side::Target));
    if slack > 0.0 {
        simplest(gap.to_f64(), slack, 12).filter(|_| gap.to_f64().abs() > 100.0 * slack)
    } else {
        Some(gap).filter(|gap| !gap.is_zero())
    }
}

/// The number of the fewest digits, and at `most` so many, that is within `slack` of `value`.
fn simplest(value: f64, slack: f64, most: i32) -> Option<Number> {
    let first = -(value.is_normal().then_some(value)?.abs().log10().floor() as i32);
    (first..first + most).find_map(|places| {
        let unit = 10f64.powi(places);
        ((value * unit - (value * unit).round()).abs() <= slack * unit)
            .then(|| Number::new((value * unit).round() as i128, places))
    })
}
