//! The precisions to which values are rounded or cut.

use tieout_model::words::counted;
use tieout_values::calendar::{DAY, SECOND};
use tieout_values::{Float, Number, Value, Width};

use super::change::Change;

const TIME_UNITS: [(i128, &str); 6] = [
    (DAY, "days"),
    (3600 * SECOND, "hours"),
    (60 * SECOND, "minutes"),
    (SECOND, "seconds"),
    (1_000_000, "milliseconds"),
    (1_000, "microseconds"),
];

/// Of two precisions that explain the same cells, the earlier is the plainer account.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    /// Decimal places; negative for tens, hundreds and so on.
    Places(i32),
    /// That of a 32-bit float.
    Single,
    /// Significant digits.
    Digits(i32),
    /// An index into [`TIME_UNITS`].
    Time(usize),
    Characters(usize),
    Bytes(usize),
}

/// How a new value stands to the old one under some precision.
#[derive(Clone, Copy, Default)]
pub struct Fit {
    /// It is less than one unit away, or is text of that length.
    pub near: bool,
    pub rounded: bool,
    pub cut: bool,
}

impl Precision {
    /// The precisions that could explain `change`.
    pub fn candidates(change: &Change) -> Vec<Precision> {
        let mut found = Vec::new();
        if let Some(numbers) = &change.numbers {
            let least = if numbers.target.is_zero() { 0 } else { numbers.target.places() };
            let digits = numbers.target.significant_digits() as i32;
            found.extend((least..numbers.source.places()).take(6).map(Precision::Places));
            found.extend((digits.max(1)..numbers.source.significant_digits() as i32).take(3).map(Precision::Digits));
            found.push(Precision::Single);
        }
        found.extend(change.times.iter().flat_map(|_| (0..TIME_UNITS.len()).map(Precision::Time)));
        if let Some(texts) =
            change.texts.as_ref().filter(|texts| !texts.target.is_empty() && texts.source.starts_with(&*texts.target))
        {
            found.push(Precision::Characters(texts.target.chars().count()));
            found.extend((!texts.source.is_ascii()).then_some(Precision::Bytes(texts.target.len())));
        }
        found
    }

    pub fn fit(self, change: &Change) -> Fit {
        let on_numbers = |fit: &dyn Fn(&Number, &Number) -> Fit| {
            change.numbers.as_ref().map(|numbers| fit(&numbers.source, &numbers.target))
        };
        let on_text = |cut: &dyn Fn(&str) -> usize| {
            let texts = change.texts.as_ref()?;
            let kept = &texts.source[..cut(&texts.source)];
            // Spaces at the end of what was kept are often dropped with the rest.
            let cut = kept.len() < texts.source.len() && (texts.target == kept || texts.target == kept.trim_end());
            // Noise in the last digits of a number leaves the first ones too.
            let is_blurred = || {
                change.numbers.is_some()
                    && texts.target.starts_with(&kept[..kept.floor_char_boundary(kept.len().saturating_sub(1))])
            };
            let near = kept.len() < texts.source.len() && (cut || texts.target.len() == kept.len() || is_blurred());
            Some(Fit { near, rounded: false, cut })
        };
        let fit = match self {
            Precision::Places(places) => on_numbers(&|old, new| at_places(old, new, places)),
            Precision::Digits(digits) => {
                on_numbers(&|old, new| at_places(old, new, old.places() - old.significant_digits() as i32 + digits))
            }
            Precision::Single => on_numbers(&|old, new| {
                let single = Float::nearest(old, Width::Single);
                let widened = Float::new(single.value(), Width::Double);
                let rounded = single.value().is_finite()
                    && [single, widened].iter().any(|float| Value::Float(*float).as_decimal().as_deref() == Some(new));
                Fit { near: (old - new).abs().to_f64() <= single.error(), rounded, cut: false }
            }),
            Precision::Time(unit) => change.times.map(|times| {
                let (unit, gap) = (TIME_UNITS[unit].0, times.source - times.target);
                let whole = times.target.rem_euclid(unit) == 0 && gap != 0;
                Fit {
                    near: gap.abs() < unit,
                    rounded: whole && 2 * gap.abs() <= unit,
                    cut: whole && (0..unit).contains(&gap),
                }
            }),
            Precision::Characters(length) => {
                on_text(&|text| text.char_indices().nth(length).map_or(text.len(), |(end, _)| end))
            }
            Precision::Bytes(length) => on_text(&|text| text.floor_char_boundary(length)),
        };
        fit.unwrap_or_default()
    }

    pub fn is_length(self) -> bool {
        matches!(self, Precision::Characters(_) | Precision::Bytes(_))
    }

    pub fn describe(self) -> String {
        match self {
            Precision::Places(0) => "whole numbers".to_owned(),
            Precision::Places(places @ 1..) => counted(places as u64, "place"),
            Precision::Places(places) => format!("multiples of {}", Number::new(1, places)),
            Precision::Single => "32-bit floats".to_owned(),
            Precision::Digits(digits) => counted(digits as u64, "significant digit"),
            Precision::Time(unit) => TIME_UNITS[unit].1.to_owned(),
            Precision::Characters(length) => counted(length as u64, "character"),
            Precision::Bytes(length) => counted(length as u64, "byte"),
        }
    }
}

/// A half may have gone either way, since systems round it differently.
fn at_places(old: &Number, new: &Number, places: i32) -> Fit {
    let gap = (old - new).abs();
    if gap >= Number::new(1, places) {
        return Fit::default();
    }
    let whole = !gap.is_zero() && (new.is_zero() || new.places() <= places);
    Fit { near: true, rounded: whole && gap <= Number::new(5, places + 1), cut: whole && new.abs() < old.abs() }
}

/// A length of time with its sign, in the largest units that it has: `-5 hours`, `+5 hours 30 minutes`.
pub fn duration(nanos: i128) -> String {
    let (mut parts, mut rest) = (Vec::new(), nanos.abs());
    for (unit, name) in TIME_UNITS.into_iter().chain([(1, "nanoseconds")]) {
        if rest >= unit {
            parts.push(counted((rest / unit) as u64, &name[..name.len() - 1]));
            rest %= unit;
        }
    }
    format!("{}{}", if nanos < 0 { '-' } else { '+' }, parts.join(" "))
}
