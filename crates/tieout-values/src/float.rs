//! Binary floats, and the decimals that stand for them.

use std::cmp::Ordering;
use std::fmt;

use half::f16;

use crate::Number;
use crate::text::plain_number;

/// How many bits a float has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    /// 16 bits.
    Half,
    /// 32 bits.
    Single,
    /// 64 bits.
    Double,
}

impl Width {
    /// Every decimal of at most this many digits is the shortest spelling of its nearest normal float.
    pub(crate) fn safe_digits(self) -> u32 {
        match self {
            Width::Half => 3,
            Width::Single => 6,
            Width::Double => 15,
        }
    }

    /// This many digits tell any two floats apart.
    fn full_digits(self) -> usize {
        match self {
            Width::Half => 5,
            Width::Single => 9,
            Width::Double => 17,
        }
    }

    fn least_normal(self) -> f64 {
        match self {
            Width::Half => f16::MIN_POSITIVE.to_f64(),
            Width::Single => f32::MIN_POSITIVE.into(),
            Width::Double => f64::MIN_POSITIVE,
        }
    }

    fn round(self, value: f64) -> f64 {
        match self {
            Width::Half => f16::from_f64(value).to_f64(),
            Width::Single => (value as f32).into(),
            Width::Double => value,
        }
    }
}

/// A float of some width. NaN equals NaN, and -0 equals 0.
#[derive(Debug, Clone, Copy)]
pub struct Float {
    value: f64,
    width: Width,
}

impl Float {
    /// A float of `width`, widened exactly to `value`.
    #[inline]
    pub fn new(value: f64, width: Width) -> Self {
        Self { value, width }
    }

    /// The exact value.
    pub fn value(self) -> f64 {
        self.value
    }

    /// An upper bound on the distance to the next float of its width.
    pub fn error(self) -> f64 {
        let epsilon = [f16::EPSILON.to_f64(), f32::EPSILON.into(), f64::EPSILON][self.width as usize];
        self.value.abs().max(self.width.least_normal()) * epsilon
    }

    /// The bits of `value`, with one pattern for every NaN and one for both zeros.
    #[inline]
    pub(crate) fn bits(value: f64) -> u64 {
        if value.is_nan() { f64::NAN.to_bits() } else { (value + 0.0).to_bits() }
    }

    /// The shortest decimal that reads back as this float, if it is finite.
    pub fn shortest(self) -> Option<Number> {
        if !self.value.is_finite() {
            return None;
        }
        match self.width {
            Width::Double => plain_number(zmij::Buffer::new().format_finite(self.value)),
            Width::Single => plain_number(zmij::Buffer::new().format_finite(self.value as f32)),
            Width::Half => (1..=Width::Half.full_digits())
                .filter_map(|digits| self.to_digits(digits))
                .find(|number| Width::Half.round(number.to_f64()) == self.value),
        }
    }

    fn to_digits(self, digits: usize) -> Option<Number> {
        plain_number(&format!("{:.*e}", digits - 1, self.value))
    }

    /// The float of `width` that is nearest to `number`.
    pub fn nearest(number: &Number, width: Width) -> Self {
        let wide = number.to_f64();
        // Rounding twice goes wrong only where the first rounding lands halfway between two narrow floats.
        let value = match width {
            Width::Single if wide.to_bits().trailing_zeros() == 28 || wide.abs() < width.least_normal() => {
                fast_float2::parse::<f32, _>(number.scientific()).map_or(wide, f64::from)
            }
            _ => width.round(wide),
        };
        Self { value, width }
    }

    /// The float of `width` whose exact value is `number`.
    pub(crate) fn exactly(number: &Number, width: Width) -> Option<Self> {
        let float = Self::nearest(number, width);
        let exact = match number.at_scale(0) {
            Some(integer) if integer.unsigned_abs() < 1 << 126 => float.value as i128 == integer,
            _ => float.value.is_finite() && Number::exactly(float.value) == *number,
        };
        exact.then_some(float)
    }

    /// The float of `width` that `number` stands for: as its exact value, as its shortest decimal or, where the
    /// number was `written` as text, to 17 digits (9 for 32 bits).
    pub fn spelled_by(number: &Number, width: Width, written: bool) -> Option<Self> {
        let float = Self::nearest(number, width);
        if !float.value.is_finite() {
            return None;
        }
        let short = number.significant_digits() <= width.safe_digits() && float.value.abs() >= width.least_normal();
        let spelled = short
            || float.shortest().as_ref() == Some(number)
            || (written && float.to_digits(width.full_digits()).as_ref() == Some(number))
            || Number::exactly(float.value) == *number;
        spelled.then_some(float)
    }

    /// The float of the narrower `width` that this one stands for: exactly, or as the shortest decimal of it.
    pub(crate) fn narrowed(self, width: Width) -> Option<Self> {
        let narrow = Self { value: width.round(self.value), width };
        let widened = || narrow.shortest().map(|decimal| Self::nearest(&decimal, self.width));
        (narrow == self || widened() == Some(self)).then_some(narrow)
    }
}

impl Ord for Float {
    fn cmp(&self, other: &Self) -> Ordering {
        f64::from_bits(Self::bits(self.value)).total_cmp(&f64::from_bits(Self::bits(other.value)))
    }
}

impl PartialOrd for Float {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Float {
    fn eq(&self, other: &Self) -> bool {
        Self::bits(self.value) == Self::bits(other.value)
    }
}

impl Eq for Float {}

impl fmt::Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.width, self.value.is_finite()) {
            (Width::Single, _) => f.write_str(zmij::Buffer::new().format(self.value as f32)),
            (Width::Half, true) => self.shortest().map_or(Ok(()), |number| number.fmt(f)),
            _ => f.write_str(zmij::Buffer::new().format(self.value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn spelled(text: &str, width: Width, written: bool) -> Option<f64> {
        Float::spelled_by(&plain_number(text).unwrap(), width, written).map(Float::value)
    }

    #[test]
    fn only_three_decimals_stand_for_a_float() {
        let exact = "0.1000000000000000055511151231257827021181583404541015625";
        assert_eq!(spelled("0.1", Width::Double, false), Some(0.1));
        assert_eq!(spelled(exact, Width::Double, false), Some(0.1));
        assert_eq!(spelled("0.10000000000000001", Width::Double, true), Some(0.1));
        assert_eq!(spelled("0.10000000000000001", Width::Double, false), None);
        assert_eq!(spelled("0.100000000000000006", Width::Double, true), None);
        assert_eq!(spelled("1234567.89", Width::Single, true), None);
        assert_eq!(spelled("1e-400", Width::Double, true), None);
        assert_eq!(spelled("1e400", Width::Double, true), None);
        assert_eq!(spelled("0", Width::Half, true), Some(0.0));
    }

    #[test]
    fn a_wider_float_is_the_exact_or_the_shortest_value() {
        let narrowed = |value: f64| Float::new(value, Width::Double).narrowed(Width::Single).map(Float::value);
        assert_eq!(narrowed(0.1), Some(0.1f32.into()));
        assert_eq!(narrowed(0.1f32.into()), Some(0.1f32.into()));
        assert_eq!(narrowed(0.100000001), None);
        assert_eq!(narrowed(1e300), None);
    }

    proptest! {
        #[test]
        fn the_short_cut_agrees_with_printing(digits in -999_999i128..999_999, scale in -40..50) {
            let number = Number::new(digits, scale);
            let float = Float::nearest(&number, Width::Single);
            prop_assert_eq!(float.value, f64::from(number.scientific().parse::<f32>().unwrap()));
            let slow = float.shortest() == Some(number.clone()) || Float::exactly(&number, Width::Single).is_some();
            prop_assert_eq!(Float::spelled_by(&number, Width::Single, false).is_some(), slow);
        }
    }
}
