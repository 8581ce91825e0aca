//! Exact shares, and how many breaks a run may have.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// A percentage held exactly, so that a threshold is judged on counts and never on a rounded share.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Percent {
    /// In units of 10^-[`Percent::PLACES`] percent.
    units: u64,
}

impl Percent {
    const PLACES: usize = 12;
    const ONE: u64 = 10u64.pow(Self::PLACES as u32);

    /// A whole number of percent.
    pub const fn whole(percent: u8) -> Self {
        Self { units: percent as u64 * Self::ONE }
    }

    /// How `part` of `whole` stands to this percentage.
    pub fn compare(self, part: u64, whole: u64) -> std::cmp::Ordering {
        (u128::from(part) * u128::from(100 * Self::ONE)).cmp(&(u128::from(whole) * u128::from(self.units)))
    }
}

impl FromStr for Percent {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let number = text.trim().strip_suffix('%')?.trim_end();
            let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
            let digits = format!("{whole}{fraction:0<places$}", places = Self::PLACES);
            let sound = number.bytes().any(|byte| byte.is_ascii_digit())
                && digits.bytes().all(|byte| byte.is_ascii_digit())
                && fraction.len() <= Self::PLACES;
            digits.parse().ok().filter(|&units| sound && units <= 100 * Self::ONE)
        };
        let refusal = || Error::new(format!("`{text}` is not a share from 0% to 100%")).help("write it like 0.5%");
        parse().map(|units| Self { units }).ok_or_else(refusal)
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}.{:0places$}", self.units / Self::ONE, self.units % Self::ONE, places = Self::PLACES);
        write!(f, "{}%", text.trim_end_matches('0').trim_end_matches('.'))
    }
}

/// How many broken rows still pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Allowance {
    /// At most this many.
    Rows(u64),
    /// At most this share of matched and broken rows together.
    Share(Percent),
}

impl Allowance {
    /// Whether `broken` of `total` rows is within the allowance.
    pub fn covers(self, broken: u64, total: u64) -> bool {
        match self {
            Allowance::Rows(rows) => broken <= rows,
            Allowance::Share(share) => share.compare(broken, total).is_le(),
        }
    }
}

impl FromStr for Allowance {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.contains('%') {
            return text.parse().map(Allowance::Share);
        }
        text.trim().parse().map(Allowance::Rows).map_err(|_| {
            Error::new(format!("`{text}` is neither a number of rows nor a share")).help("write it like 10 or 0.5%")
        })
    }
}

impl fmt::Display for Allowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Allowance::Rows(rows) => rows.fmt(f),
            Allowance::Share(share) => share.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_inclusive_and_exact() {
        let allowance: Allowance = "0.1%".parse().unwrap();
        assert!(allowance.covers(100, 100_000));
        assert!(!allowance.covers(101, 100_000));
        assert!(!allowance.covers(u64::MAX / 1000 + 1, u64::MAX));
        assert_eq!(allowance.to_string(), "0.1%");
        assert_eq!(Percent::whole(30).to_string(), "30%");
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["-1", "0.5", "101%", "%", ".%", "+1%", "1e2%"] {
            assert!(text.parse::<Allowance>().is_err(), "{text}");
        }
    }
}
