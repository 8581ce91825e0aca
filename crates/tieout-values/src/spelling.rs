//! How a column of text spells its numbers and dates, and what its values prove about that.

use std::ops::{BitOr, BitOrAssign};
use std::sync::Arc;

use tieout_base::{Error, ReadOptions, Result};

use crate::text;

/// Whether the day or the month comes first in a date such as `03/04/2021`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Order {
    /// `03/04/2021` is in April.
    #[default]
    DayFirst,
    /// `03/04/2021` is in March.
    MonthFirst,
    /// `21/04/03` is in April 2021. Values never prove this; a user says it.
    YearFirst,
}

/// One way to read the numbers and dates of a column.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spelling {
    /// Whether the decimal mark is a comma.
    pub decimal_comma: bool,
    /// Whether spaces and apostrophes group digits.
    pub spaced: bool,
    /// The order of day and month.
    pub order: Order,
    /// A `strftime` pattern that is tried before the usual spellings.
    pub pattern: Option<Arc<str>>,
}

/// What some values show about their spelling: a set of the constants below.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Evidence(pub(crate) u16);

impl Evidence {
    /// A number reads only with a decimal point: `1.5`, `1,234,567`.
    pub const POINT: Self = Self(1);
    /// A number reads only with a decimal comma: `1,5`, `1.234.567`.
    pub const COMMA: Self = Self(1 << 1);
    /// A number such as `1.234` reads both ways.
    pub const MAYBE_POINT: Self = Self(1 << 2);
    /// A number such as `1,234` reads both ways.
    pub const MAYBE_COMMA: Self = Self(1 << 3);
    /// A number with decimals is grouped by spaces: `1 234,50`.
    pub const SPACED: Self = Self(1 << 4);
    /// Digits are grouped by spaces, as those of a telephone number are too: `123 456`.
    pub const MAYBE_SPACED: Self = Self(1 << 5);
    /// A date reads only with the day first.
    pub const DAY_FIRST: Self = Self(1 << 6);
    /// A date reads only with the month first.
    pub const MONTH_FIRST: Self = Self(1 << 7);
    /// A date reads as two different days.
    pub const EITHER_ORDER: Self = Self(1 << 8);

    /// Everything that bears on the decimal mark.
    pub const MARKS: Self = Self(0b1111);
    /// Everything that bears on the order of dates.
    pub const ORDERS: Self = Self(0b111 << 6);
    /// Everything that bears on numbers.
    pub const NUMBERS: Self = Self(0b11_1111);

    /// What one value shows.
    pub fn of(value: &str) -> Self {
        let mut seen = Self::default();
        let (value, spelling) = (value.trim(), Spelling::default());
        if value.bytes().next().is_some_and(|first| first.is_ascii_digit() || b"-+.,".contains(&first))
            && text::number(value, &spelling, true, &mut seen).is_none()
        {
            text::stamp(value, &spelling, false, &mut seen);
        }
        seen
    }

    /// Whether any of `flags` was seen.
    pub fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    /// Only the evidence among `flags`.
    pub fn only(self, flags: Self) -> Self {
        Self(self.0 & flags.0)
    }

    /// Whether values that showed this could read otherwise once the rest of the column is known, given that
    /// `known` has been seen in it. A proven point is final, since it outranks a comma.
    pub fn hangs_on_the_rest(self, known: Self) -> bool {
        let known = known | self;
        self.has(Self::ORDERS)
            || (self.has(Self::MAYBE_SPACED) && !known.has(Self::SPACED))
            || (self.has(Self::MARKS) && (known.has(Self::COMMA) || !known.has(Self::POINT)))
    }
}

impl BitOr for Evidence {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Evidence {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// What the user said about the spelling of a dataset.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Given {
    decimal_comma: Option<bool>,
    order: Option<Order>,
    pattern: Option<Arc<str>>,
}

impl Given {
    /// The `decimal` and `date-format` reading options.
    pub fn new(options: &ReadOptions) -> Result<Self> {
        let format = options.date_format.as_deref();
        Ok(Self {
            decimal_comma: options.decimal.map(|mark| mark == ','),
            order: format.map(order_of).transpose()?,
            pattern: format.filter(|format| format.contains('%')).map(Arc::from),
        })
    }

    /// The spelling of a column whose values showed `evidence`.
    pub fn settle(&self, evidence: Evidence) -> Settled {
        let comma = !evidence.has(Evidence::POINT) && evidence.has(Evidence::COMMA);
        let mark_open = !evidence.has(Evidence::POINT | Evidence::COMMA) && evidence.has(Evidence::MAYBE_COMMA);
        let (order, order_open) = match (evidence.has(Evidence::DAY_FIRST), evidence.has(Evidence::MONTH_FIRST)) {
            (true, false) => (Order::DayFirst, false),
            (false, true) => (Order::MonthFirst, false),
            _ => (Order::DayFirst, evidence.has(Evidence::ORDERS)),
        };
        Settled {
            spelling: Spelling {
                decimal_comma: self.decimal_comma.unwrap_or(comma),
                spaced: evidence.has(Evidence::SPACED),
                order: self.order.unwrap_or(order),
                pattern: self.pattern.clone(),
            },
            mark_open: mark_open && self.decimal_comma.is_none(),
            order_open: order_open && self.order.is_none(),
        }
    }
}

/// The order in which a date format names its day, month and year.
fn order_of(format: &str) -> Result<Order> {
    let letters = format.to_lowercase().replace("%e", "%d").replace("%b", "%m").replace("%f", "y m d");
    match ['d', 'm', 'y'].map(|letter| letters.find(letter)) {
        [Some(day), Some(month), Some(year)] if year < month && month < day => Ok(Order::YearFirst),
        [Some(day), Some(month), Some(year)] if day < month && month < year => Ok(Order::DayFirst),
        [Some(day), Some(month), Some(year)] if month < day && day < year => Ok(Order::MonthFirst),
        _ if format.contains('%') => Ok(Order::DayFirst),
        _ => Err(Error::new(format!("`{format}` is not a date format"))
            .help("write an order such as dmy, mdy or dd/mm/yyyy, or a strftime pattern such as %d%m%Y")),
    }
}

/// A column's spelling, and whether its values left part of it open.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settled {
    /// The spelling, with the usual choice for whatever is open.
    pub spelling: Spelling,
    /// Its commas could be decimal marks or grouping marks.
    pub mark_open: bool,
    /// Its dates could have either order, or have both.
    pub order_open: bool,
}

impl Settled {
    /// Whether part of the spelling is a guess.
    pub fn is_open(&self) -> bool {
        self.mark_open || self.order_open
    }

    /// Takes the other choice for whatever is open.
    pub fn flip(&mut self) {
        self.spelling.decimal_comma |= self.mark_open;
        if self.order_open {
            self.spelling.order = Order::MonthFirst;
        }
    }

    /// Follows the `other` text column of a pair where this one's own values, which showed `ours`, say nothing
    /// or are written in the same doubtful way as the other's.
    pub fn follow(&mut self, ours: Evidence, other: &Settled, theirs: Evidence) {
        let alike = self.mark_open && !other.mark_open && theirs.has(Evidence::MAYBE_COMMA);
        if alike {
            (self.spelling.decimal_comma, self.mark_open) = (other.spelling.decimal_comma, false);
        }
        let undecided = self.order_open && !ours.has(Evidence::DAY_FIRST | Evidence::MONTH_FIRST);
        if undecided && !other.order_open && theirs.has(Evidence::ORDERS) {
            (self.spelling.order, self.order_open) = (other.spelling.order, false);
        }
        self.spelling.spaced |= other.spelling.spaced;
    }

    /// The error for a `column` whose spelling is open and matters. `option` is the flag that sets it.
    pub fn ambiguity(&self, column: &str, option: &str) -> Error {
        if self.order_open {
            Error::new(format!(
                "the dates in the column `{column}` do not settle whether the day or the month is first"
            ))
            .help(format!("say which with {option} date-format=dmy or {option} date-format=mdy"))
        } else {
            Error::new(format!("the commas in the column `{column}` could be decimal marks or could group thousands"))
                .help(format!("say which is the decimal mark with {option} decimal=, or {option} decimal=."))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settle(values: &[&str]) -> Settled {
        Given::default().settle(values.iter().fold(Evidence::default(), |seen, value| seen | Evidence::of(value)))
    }

    #[test]
    fn the_mark_is_a_point_unless_values_prove_a_comma() {
        for (values, comma, open) in [
            (&["1.234", "7"][..], false, false),
            (&["1.234", "0,5"], true, false),
            (&["1.234.567"], true, false),
            (&["1,234"], false, true),
            (&["1,234", "1,234.5"], false, false),
            (&["0,123"], true, false),
            (&["1,5", "2.5"], false, false),
            (&["31.03.2024", "a,b"], false, false),
        ] {
            let settled = settle(values);
            assert_eq!((settled.spelling.decimal_comma, settled.mark_open), (comma, open), "{values:?}");
        }
    }

    #[test]
    fn one_date_proves_the_order() {
        assert_eq!(settle(&["03/04/2021", "04/25/2021"]).spelling.order, Order::MonthFirst);
        assert!(settle(&["03/04/2021"]).order_open);
        assert!(settle(&["25/04/2021", "04/25/2021"]).order_open);
        assert!(!settle(&["04/04/2021", "2021-03-04", "3 Apr 2021"]).order_open);
    }
}
