//! Exact decimal numbers of any size.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Mul, Neg, Sub};

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, RoundingMode, Signed, ToPrimitive, Zero};

/// An exact decimal number. It keeps its scale for display, and compares by value.
#[derive(Debug, Clone)]
pub struct Number(Repr);

#[derive(Debug, Clone)]
enum Repr {
    /// `digits` x 10^-`scale`.
    Small { digits: i128, scale: i32 },
    /// A number whose significant digits do not fit the small form.
    Big(Box<BigDecimal>),
}

/// The powers of ten that fit 128 bits.
const POWERS: [i128; 39] = {
    let mut powers = [1; 39];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// 10^`exponent`, if it is whole and fits.
#[inline]
pub(crate) fn power_of_ten(exponent: i32) -> Option<i128> {
    POWERS.get(usize::try_from(exponent).ok()?).copied()
}

impl Number {
    /// `digits` x 10^-`scale`.
    #[inline]
    pub const fn new(digits: i128, scale: i32) -> Self {
        Self(Repr::Small { digits, scale })
    }

    /// ASCII `digits` x 10^-`scale`, however many they are.
    pub(crate) fn from_digits(negative: bool, digits: impl Iterator<Item = u8> + Clone, scale: i32) -> Self {
        let small =
            digits.clone().try_fold(0i128, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()));
        let magnitude = match small {
            Some(digits) => Self::new(digits, scale),
            None => {
                let whole = BigInt::parse_bytes(&digits.collect::<Vec<_>>(), 10).expect("digits make an integer");
                BigDecimal::new(whole, scale.into()).into()
            }
        };
        if negative { -&magnitude } else { magnitude }
    }

    fn big(&self) -> BigDecimal {
        match &self.0 {
            Repr::Small { digits, scale } => BigDecimal::new((*digits).into(), (*scale).into()),
            Repr::Big(big) => (**big).clone(),
        }
    }

    /// The number as a count of 10^-`to`, if that is whole and fits.
    #[inline]
    pub fn at_scale(&self, to: i32) -> Option<i128> {
        let &Repr::Small { digits, scale } = &self.0 else { return None };
        match to.cmp(&scale) {
            Ordering::Equal => Some(digits),
            _ if digits == 0 => Some(0),
            Ordering::Greater => digits.checked_mul(power_of_ten(to - scale)?),
            Ordering::Less => power_of_ten(scale - to).filter(|unit| digits % unit == 0).map(|unit| digits / unit),
        }
    }

    /// The digits without trailing zeros and their scale, if they fit. Equal numbers give equal parts.
    pub fn parts(&self) -> Option<(i128, i32)> {
        let &Repr::Small { mut digits, mut scale } = &self.0 else { return None };
        if digits == 0 {
            return Some((0, 0));
        }
        // 128-bit division is several times slower, and rarely needed.
        if let Ok(mut short) = i64::try_from(digits) {
            while short % 10 == 0 {
                (short, scale) = (short / 10, scale - 1);
            }
            return Some((short.into(), scale));
        }
        while digits % 10 == 0 {
            (digits, scale) = (digits / 10, scale - 1);
        }
        Some((digits, scale))
    }

    /// The same number without trailing zeros.
    pub fn trimmed(&self) -> Self {
        self.parts().map_or_else(|| self.clone(), |(digits, scale)| Self::new(digits, scale))
    }

    /// How many decimal places it is shown with, trailing zeros included.
    pub fn scale(&self) -> i32 {
        if let Repr::Small { scale, .. } = self.0 { scale } else { self.places() }
    }

    /// How many decimal places it needs; negative for a multiple of ten.
    pub fn places(&self) -> i32 {
        self.parts().map_or_else(|| self.big().fractional_digit_count() as i32, |(_, scale)| scale)
    }

    /// How many digits it has from its first to its last that is not zero.
    pub fn significant_digits(&self) -> u32 {
        match self.parts() {
            Some((digits, _)) => digits.unsigned_abs().checked_ilog10().map_or(0, |log| log + 1),
            None => self.big().digits() as u32,
        }
    }

    /// Whether it is 0.
    pub fn is_zero(&self) -> bool {
        matches!(self.0, Repr::Small { digits: 0, .. })
    }

    /// Whether it is below 0.
    pub fn is_negative(&self) -> bool {
        match &self.0 {
            Repr::Small { digits, .. } => *digits < 0,
            Repr::Big(big) => big.is_negative(),
        }
    }

    /// The number without its sign.
    pub fn abs(&self) -> Self {
        if self.is_negative() { -self } else { self.clone() }
    }

    /// The number with everything after `places` decimal places cut off.
    pub fn truncated(&self, places: i32) -> Self {
        if let Repr::Small { digits, scale } = self.0
            && let Some(unit) = power_of_ten(scale - places)
        {
            return Self::new(digits / unit, places);
        }
        if places >= self.places() {
            return self.clone();
        }
        self.big().with_scale_round(places.into(), RoundingMode::Down).into()
    }

    /// `self / divisor` to `digits` significant digits, or `None` for a divisor of 0.
    pub fn divided(&self, divisor: &Self, digits: std::num::NonZeroU64) -> Option<Self> {
        let quotient = || (self.big() / divisor.big()).with_precision_round(digits, RoundingMode::HalfEven);
        (!divisor.is_zero()).then(|| Self::from(quotient()).trimmed())
    }

    /// The nearest 64-bit float.
    pub fn to_f64(&self) -> f64 {
        // Both operands are exact, so the one rounding of the division gives the nearest float.
        if let Repr::Small { digits, scale: scale @ 0..=18 } = self.0
            && digits.unsigned_abs() < 1 << 53
        {
            return digits as i64 as f64 / POWERS[scale as usize] as i64 as f64;
        }
        fast_float2::parse(self.scientific()).expect("a number in scientific notation reads as a float")
    }

    /// The number as digits and an exponent, which any float parser reads.
    pub(crate) fn scientific(&self) -> String {
        match &self.0 {
            Repr::Small { digits, scale } => format!("{digits}e{}", -scale),
            Repr::Big(big) => big.to_scientific_notation(),
        }
    }

    /// The exact value of a finite float.
    pub(crate) fn exactly(float: f64) -> Self {
        BigDecimal::try_from(float).expect("the float is finite").into()
    }

    /// Both numbers as counts of one unit, and its scale.
    #[inline]
    fn aligned(&self, other: &Self) -> Option<(i128, i128, i32)> {
        let (Repr::Small { scale: a, .. }, Repr::Small { scale: b, .. }) = (&self.0, &other.0) else { return None };
        let scale = *a.max(b);
        Some((self.at_scale(scale)?, other.at_scale(scale)?, scale))
    }
}

impl From<BigDecimal> for Number {
    fn from(big: BigDecimal) -> Self {
        if big.is_zero() {
            return Self::new(0, 0);
        }
        let big = big.normalized();
        let (digits, scale) = big.as_bigint_and_scale();
        match digits.to_i128() {
            Some(digits) => Self::new(digits, scale as i32),
            None => Self(Repr::Big(Box::new(big))),
        }
    }
}

impl From<i64> for Number {
    fn from(integer: i64) -> Self {
        Self::new(integer.into(), 0)
    }
}

impl Ord for Number {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.aligned(other).map_or_else(|| self.big().cmp(&other.big()), |(a, b, _)| a.cmp(&b))
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl Neg for &Number {
    type Output = Number;

    fn neg(self) -> Number {
        match self.0 {
            Repr::Small { digits, scale } if digits != i128::MIN => Number::new(-digits, scale),
            _ => (-self.big()).into(),
        }
    }
}

impl Add for &Number {
    type Output = Number;

    fn add(self, other: Self) -> Number {
        let small = self.aligned(other).and_then(|(a, b, scale)| Some(Number::new(a.checked_add(b)?, scale)));
        small.unwrap_or_else(|| (self.big() + other.big()).into())
    }
}

impl Sub for &Number {
    type Output = Number;

    fn sub(self, other: Self) -> Number {
        self + &-other
    }
}

impl Mul for &Number {
    type Output = Number;

    fn mul(self, other: Self) -> Number {
        if let (&Repr::Small { digits: a, scale: a_scale }, &Repr::Small { digits: b, scale: b_scale }) =
            (&self.0, &other.0)
            && let Some(product) = a.checked_mul(b)
        {
            return Number::new(product, a_scale + b_scale);
        }
        (self.big() * other.big()).into()
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Small { digits, scale: 0 } => digits.fmt(f),
            Repr::Small { digits, scale: scale @ 1..=80 } => {
                let (sign, places) = (if *digits < 0 { "-" } else { "" }, *scale as usize);
                let padded = format!("{:0width$}", digits.unsigned_abs(), width = places + 1);
                let (whole, fraction) = padded.split_at(padded.len() - places);
                write!(f, "{sign}{whole}.{fraction}")
            }
            _ if self.places().abs() <= 80 => self.big().write_plain_string(f),
            // Without a sign or a point, an exponent would be read back as part of a code.
            _ => f.write_str(&self.big().to_scientific_notation().replace('e', "e+").replace("e+-", "e-")),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn any_number() -> impl Strategy<Value = Number> {
        let digits = prop_oneof![-1000i128..1000, any::<i64>().prop_map(i128::from), any::<i128>()];
        (digits, -45..45).prop_map(|(digits, scale)| Number::new(digits, scale))
    }

    proptest! {
        #[test]
        fn small_arithmetic_agrees_with_big(a in any_number(), b in any_number(), places in -5..40) {
            prop_assert_eq!(a.cmp(&b), a.big().cmp(&b.big()));
            prop_assert_eq!((&a - &b).big(), a.big() - b.big());
            prop_assert_eq!((&a * &b).big(), a.big() * b.big());
            prop_assert_eq!(a.truncated(places).big(), a.big().with_scale_round(places.into(), RoundingMode::Down));
            prop_assert_eq!(a.to_string().parse::<BigDecimal>().unwrap(), a.big());
            prop_assert_eq!(a.to_f64(), a.to_string().parse::<f64>().unwrap());
        }
    }

    #[test]
    fn equal_numbers_have_equal_parts() {
        let long = Number::from_digits(false, format!("15{}", "0".repeat(60)).bytes(), 61);
        assert_eq!(long.parts(), Some((15, 1)));
        assert_eq!(Number::new(1500, 3).parts(), Some((15, 1)));
        assert_eq!(Number::new(-5, 3).to_string(), "-0.005");
    }
}
