//! Round numbers.

use tieout_values::Number;

/// How many digits a number has before its point; 0 or less for one below 1.
pub(crate) fn whole_digits(number: &Number) -> i32 {
    number.significant_digits() as i32 - number.places()
}

/// 1, 2 or 5 times a power of ten.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Step {
    digit: i128,
    exponent: i32,
}

impl Step {
    /// The least step that is at least `size`, which is above 0, and is whole if it must be.
    pub fn from(size: &Number, whole: bool) -> Self {
        let exponent = whole_digits(size) - 1;
        let exponent = if whole { exponent.max(0) } else { exponent };
        let mut steps = [1, 2, 5].into_iter().map(|digit| Self { digit, exponent });
        steps.find(|step| step.size() >= *size).unwrap_or(Self { digit: 1, exponent: exponent + 1 })
    }

    pub fn size(self) -> Number {
        Number::new(self.digit, -self.exponent)
    }

    /// The greatest multiple of the step that is not above `number`.
    pub fn floor(self, number: &Number) -> Number {
        let steps = number * &Number::new(10 / self.digit, self.exponent + 1);
        let cut = steps.truncated(0);
        let steps = if cut > steps { &cut - &1.into() } else { cut };
        (&steps * &self.size()).trimmed()
    }

    /// The least multiple of the step that is not below `number`.
    pub fn ceil(self, number: &Number) -> Number {
        -&self.floor(&-number)
    }
}
