//! How the cells of a column are spread over a range of whole numbers.

use std::sync::Arc;

use tieout_cover::chance::{Chance, Weighted, shuffled};
use tieout_values::calendar::day_of;

use super::ATTEMPT_SHIFT;

/// Gives each place a number.
#[derive(Debug, Clone)]
pub enum Spread {
    /// Any of so many from `least`.
    Even { least: i64, count: u64 },
    /// The index of a weight.
    Weighted(Arc<Weighted>),
    /// Anywhere in one of some stretches, each with its start and its width, and never outside a range.
    Pieces(Arc<(Weighted, Vec<[f64; 2]>)>, [i64; 2]),
    /// One after another.
    Steps { first: i64, step: i64 },
    /// The ticks of the first day of one month after another.
    Months { first: i64, step: i64, day: i64 },
    /// In order, each somewhere in its own part of so many numbers. A place has `each` parts, and takes its `own`.
    Slots { least: i64, count: u64, slots: u64, each: u64, own: u64, falling: bool },
    /// Each of so many once, in no order.
    Shuffled { least: i64, count: u64 },
    /// Any number below the place itself, and below this.
    Earlier(u64),
    /// As another, but for one place that has this number.
    Except(Box<Spread>, u64, i64),
}

impl Spread {
    pub fn even([least, most]: [i64; 2]) -> Self {
        Spread::Even { least, count: most.abs_diff(least) + 1 }
    }

    /// Stretches, each with its start, its end and its weight, cut to `range`; `None` if they all lie outside it.
    pub fn of_pieces(pieces: impl Iterator<Item = [f64; 3]>, range: [i64; 2]) -> Option<Self> {
        let cut = |[start, end, weight]: [f64; 3]| {
            let (from, to) = (start.max(range[0] as f64), end.min(range[1] as f64 + 1.0));
            (from < to && weight > 0.0).then(|| (weight * (to - from) / (end - start), [from, to - from]))
        };
        let (weights, pieces): (Vec<f64>, Vec<_>) = pieces.filter_map(cut).unzip();
        (!weights.is_empty()).then(|| Spread::Pieces(Arc::new((Weighted::new(&weights), pieces)), range))
    }

    /// A curve through the normal distribution: `value` gives the number at so many deviations from the mean.
    pub fn bell(value: impl Fn(f64) -> f64, range: [i64; 2]) -> Option<Self> {
        const STEP: f64 = 0.05;
        let piece = |step: i32| {
            let from = f64::from(step) * STEP;
            [value(from) + 0.5, value(from + STEP) + 0.5, (-(from + STEP / 2.0).powi(2) / 2.0).exp()]
        };
        Self::of_pieces((-120..120).map(piece), range)
    }

    pub fn exponential(start: f64, scale: f64, range: [i64; 2]) -> Option<Self> {
        let piece = |step: i32| {
            let from = f64::from(step) / 16.0;
            [start + 0.5 + scale * from, start + 0.5 + scale * (from + 1.0 / 16.0), (-from).exp()]
        };
        Self::of_pieces((0..320).map(piece), range)
    }

    pub fn zipf(range: [i64; 2]) -> Option<Self> {
        let next = |rank: f64| (rank * 1.05).floor() + 1.0;
        let piece = |rank: f64| {
            let before = range[0] as f64 - 1.0;
            [before + rank, before + next(rank), 2.0 * (next(rank) - rank) / (rank + next(rank) - 1.0)]
        };
        Self::of_pieces(std::iter::successors(Some(1.0), |&rank| (rank < 2e19).then(|| next(rank))).map(piece), range)
    }

    pub fn draw(&self, salt: u64, places: &[u64]) -> Vec<i64> {
        fn each(salt: u64, places: &[u64], number: impl Fn(u64, &mut Chance) -> i64) -> Vec<i64> {
            const INDEX: u64 = (1 << ATTEMPT_SHIFT) - 1;
            places.iter().map(|&place| number(place & INDEX, &mut Chance::at(!salt, place))).collect()
        }
        match *self {
            Spread::Even { least, count: 1 } => vec![least; places.len()],
            Spread::Even { least, count } => {
                each(salt, places, |_, chance| least.wrapping_add_unsigned(chance.below(count)))
            }
            Spread::Weighted(ref weights) => each(salt, places, |_, chance| weights.draw(chance) as i64),
            Spread::Pieces(ref pieces, [least, most]) => each(salt, places, |_, chance| {
                let [start, width] = pieces.1[pieces.0.draw(chance)];
                let real = start + width * ((chance.word() >> 11) as f64 / (1u64 << 53) as f64);
                (real as i64).saturating_sub(i64::from(real < 0.0 && real != (real as i64) as f64)).clamp(least, most)
            }),
            Spread::Steps { first, step } => {
                each(salt, places, |at, _| first.saturating_add(step.saturating_mul(at as i64)))
            }
            Spread::Months { first, step, day } => each(salt, places, |at, _| {
                let month = first.saturating_add(step.saturating_mul(at as i64)).clamp(12, 12 * 9999);
                day_of(month / 12, (month % 12) as u32 + 1, 1).unwrap_or_default() * day
            }),
            Spread::Slots { least, count, slots, each: parts, own, falling } => each(salt, places, |at, chance| {
                let edge = |slot: u64| u128::from(count) * u128::from(slot) / u128::from(slots);
                let (start, end) = (edge(at * parts + own), edge(at * parts + own + 1));
                let offset = (start + u128::from(chance.below((end - start) as u64))) as i128;
                let number = i128::from(least) + if falling { i128::from(count) - 1 - offset } else { offset };
                number.clamp(i64::MIN.into(), i64::MAX.into()) as i64
            }),
            Spread::Shuffled { least, count } => {
                each(salt, places, |at, _| least.wrapping_add_unsigned(shuffled(at, count, salt)))
            }
            Spread::Earlier(count) => each(salt, places, |at, chance| chance.below(at.min(count)) as i64),
            Spread::Except(ref other, place, number) => {
                let mut numbers = other.draw(salt, places);
                numbers.iter_mut().zip(places).filter(|cell| *cell.1 == place).for_each(|cell| *cell.0 = number);
                numbers
            }
        }
    }
}
