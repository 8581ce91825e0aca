//! How far two values may lie apart and still match.

use tieout_base::{Error, Result};

use crate::text::{interval, plain_number};
use crate::{Number, Value};

/// The tolerances on one column. Each is inclusive, and a value within any of them matches.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Margins {
    absolute: Option<Amount>,
    relative: Option<Amount>,
    /// In nanoseconds, and as it was written.
    time: Option<(i128, String)>,
}

#[derive(Debug, Clone, PartialEq)]
struct Amount {
    exact: Number,
    near: f64,
}

impl Amount {
    fn parse(text: &str, scale: i32, examples: &str) -> Result<Self> {
        let exact = plain_number(text).filter(|number| !number.is_negative()).ok_or_else(|| {
            Error::new(format!("the tolerance `{text}` is not a number from 0 up"))
                .help(format!("write it like {examples}"))
        })?;
        let exact = &exact * &Number::new(1, scale);
        Ok(Self { near: exact.to_f64(), exact })
    }
}

impl Margins {
    /// Sets the largest difference between numbers.
    pub fn set_absolute(&mut self, amount: &str) -> Result<()> {
        self.absolute = Some(Amount::parse(amount, 0, "0.01")?);
        Ok(())
    }

    /// Sets the largest difference as a share of the source value: `0.01` or `1%`.
    pub fn set_relative(&mut self, amount: &str) -> Result<()> {
        let (amount, scale) = amount.strip_suffix('%').map_or((amount, 0), |percent| (percent, 2));
        self.relative = Some(Amount::parse(amount, scale, "1e-6 or 0.5%")?);
        Ok(())
    }

    /// Sets the largest difference between dates, timestamps, times of day or intervals.
    pub fn set_time(&mut self, amount: &str) -> Result<()> {
        let Some(Value::Interval(0, nanos @ 0..)) = interval(amount) else {
            return Err(Error::new(format!("the tolerance `{amount}` is not a length of time"))
                .help("write it with a unit of at most weeks, like 500ms, 2s, 5m, 1h or 1d"));
        };
        self.time = Some((nanos, amount.to_owned()));
        Ok(())
    }

    /// These tolerances, with those of `outer` wherever none is set.
    pub(crate) fn within(&self, outer: &Self) -> Self {
        Self {
            absolute: self.absolute.clone().or_else(|| outer.absolute.clone()),
            relative: self.relative.clone().or_else(|| outer.relative.clone()),
            time: self.time.clone().or_else(|| outer.time.clone()),
        }
    }

    /// Only the tolerances on `numbers`, on `times`, or on both.
    pub(crate) fn only(mut self, numbers: bool, times: bool) -> Self {
        if !numbers {
            (self.absolute, self.relative) = (None, None);
        }
        self.time = self.time.filter(|_| times);
        self
    }

    /// Whether there is no tolerance.
    pub fn is_empty(&self) -> bool {
        !self.on_numbers() && !self.on_times()
    }

    /// Whether there is a tolerance on numbers.
    pub fn on_numbers(&self) -> bool {
        self.absolute.is_some() || self.relative.is_some()
    }

    /// Whether there is a tolerance on times.
    pub fn on_times(&self) -> bool {
        self.time.is_some()
    }

    /// Whether two different integers could match.
    pub fn blurs_integers(&self) -> bool {
        self.relative.is_some() || self.absolute.as_ref().is_some_and(|amount| amount.exact >= 1.into())
    }

    /// The tolerances in words, such as `within 0.01 or 2s`.
    pub fn describe(&self) -> Option<String> {
        let relative = self.relative.as_ref().map(|share| format!("{}%", (&share.exact * &100.into()).trimmed()));
        let absolute = self.absolute.as_ref().map(|amount| amount.exact.to_string());
        let parts: Vec<_> = [absolute, relative, self.time.clone().map(|time| time.1)].into_iter().flatten().collect();
        (!parts.is_empty()).then(|| format!("within {}", parts.join(" or ")))
    }

    /// Whether a tolerance applies to `value` itself.
    pub(crate) fn covers(&self, value: &Value) -> bool {
        match value {
            Value::Number(_) => self.on_numbers(),
            Value::Float(float) => self.on_numbers() && float.value().is_finite(),
            Value::Date(_) | Value::Instant(_) | Value::Time(_) | Value::Interval(..) => self.on_times(),
            _ => false,
        }
    }

    /// Whether two values that hold no others are close enough.
    pub fn allows(&self, source: &Value, target: &Value) -> bool {
        let near_in_time = |a: i128, b: i128| self.time.as_ref().is_some_and(|(limit, _)| (a - b).abs() <= *limit);
        match (source, target) {
            _ if !self.covers(source) || !self.covers(target) => false,
            (&Value::Instant(a), &Value::Instant(b)) | (&Value::Time(a), &Value::Time(b)) => near_in_time(a, b),
            (Value::Date(_), Value::Date(_)) => {
                source.as_nanos().zip(target.as_nanos()).is_some_and(|(a, b)| near_in_time(a, b))
            }
            (&Value::Interval(months, a), &Value::Interval(others, b)) => months == others && near_in_time(a, b),
            (Value::Float(a), Value::Float(b))
                if let Some(clear) = self.clearly(a.value(), b.value(), a.error().max(b.error())) =>
            {
                clear
            }
            _ => source.as_decimal().zip(target.as_decimal()).is_some_and(|(a, b)| self.exactly(&a, &b)),
        }
    }

    fn exactly(&self, source: &Number, target: &Number) -> bool {
        let gap = (source - target).abs();
        self.absolute.as_ref().is_some_and(|limit| gap <= limit.exact)
            || self.relative.as_ref().is_some_and(|share| gap <= &share.exact * &source.abs())
    }

    /// The answer for two floats where it is too clear for their shortest decimals, each within `error` of its
    /// float, to change it.
    fn clearly(&self, source: f64, target: f64, error: f64) -> Option<bool> {
        let near = |amount: &Option<Amount>| amount.as_ref().map_or(0.0, |amount| amount.near);
        let limit = near(&self.absolute).max(near(&self.relative) * source.abs());
        let (gap, doubt) = ((source - target).abs(), error * (4.0 + near(&self.relative)) + limit * 1e-12);
        ((gap - limit).abs() > doubt && gap.is_finite()).then_some(gap < limit)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{Float, Width};

    #[test]
    fn floats_are_judged_by_their_shortest_decimals() {
        let mut margins = Margins::default();
        margins.set_absolute("0.01").unwrap();
        let float = |value| Value::Float(Float::new(value, Width::Double));
        assert!(margins.allows(&float(1.10), &float(1.11)));
        assert!(!margins.allows(&float(1.10), &float(1.1100000000000003)));
        assert!(!margins.allows(&float(f64::INFINITY), &float(f64::MAX)));
    }

    proptest! {
        #[test]
        fn the_short_cut_agrees_with_exact_arithmetic(cents in -9999..9999, step in -3..3, scale in -8..8i32, single: bool) {
            let mut margins = Margins::default();
            margins.set_absolute(&format!("2e{}", -scale)).unwrap();
            margins.set_relative("0.1%").unwrap();
            let width = if single { Width::Single } else { Width::Double };
            let [a, b] = [cents, cents + step].map(|digits: i32| Number::new(digits.into(), scale));
            let [x, y] = [&a, &b].map(|number| Value::Float(Float::nearest(number, width)));
            prop_assert_eq!(margins.allows(&x, &y), margins.exactly(&a, &b));
        }
    }
}
