//! The sums of many groups.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::addends::{Addends, Digits};
use super::shortest::PLACES;
use crate::Number;
use crate::number::power_of_ten;

/// The sum of the finite numbers of each of many groups, which are numbered from 0. Most take 8 bytes.
#[derive(Debug, Clone, Default)]
pub struct Sums {
    /// Counts of 10^-`scale`. A group past the end has 0.
    short: Vec<i64>,
    /// More such counts, for what does not fit 64 bits.
    digits: Vec<i128>,
    scale: i32,
    /// Whatever did not fit `digits`.
    rest: BTreeMap<u32, Number>,
}

impl Sums {
    /// The sum of `group`.
    #[inline]
    pub fn get(&self, group: u32) -> Number {
        let short = Number::new(self.short.get(group as usize).copied().unwrap_or(0).into(), self.scale);
        let most =
            self.digits.get(group as usize).map(|&long| &short + &Number::new(long, self.scale)).unwrap_or(short);
        self.rest.get(&group).map(|rest| &most + rest).unwrap_or(most)
    }

    /// The sums as counts of 10^-scale, and that scale, if all are kept in 64 bits. A group past the end has 0.
    pub fn as_short(&self) -> Option<(&[i64], i32)> {
        (self.digits.is_empty() && self.rest.is_empty()).then_some((&self.short, self.scale))
    }

    /// The sum of all groups.
    pub fn total(&self) -> Number {
        let others = self.rest.iter().map(|(&group, number)| (group, number.clone())).collect();
        let digits = Digits::Long(self.digits.clone().into());
        let short = Number::new(self.short.iter().map(|&digits| i128::from(digits)).sum(), self.scale);
        &short + &Addends { digits, scale: self.scale, others, ..Addends::default() }.total()
    }

    /// Adds each row of `addends` to the group that `members` has for it, which must be below `groups`.
    pub fn add(&mut self, addends: &Addends, members: &[u32], groups: usize) {
        match &addends.digits {
            Digits::None => {}
            Digits::Short(digits) => self.add_short(digits, addends.scale, members, groups),
            Digits::Long(digits) => self.add_digits(digits, addends.scale, members, groups),
        }
        addends.others.iter().for_each(|(row, number)| self.add_number(members[*row as usize], number));
    }

    /// Adds each group of `other` to the group that `members` has for it, which must be below `groups`.
    pub fn merge(&mut self, other: &Self, members: &[u32], groups: usize) {
        self.add_short(&other.short, other.scale, members, groups);
        self.add_digits(&other.digits, other.scale, members, groups);
        other.rest.iter().for_each(|(group, number)| self.add_number(members[*group as usize], number));
    }

    /// Adds one number.
    pub fn add_number(&mut self, group: u32, number: &Number) {
        if number.scale() <= PLACES {
            self.refine(number.scale());
        }
        self.digits.resize(self.digits.len().max(group as usize + 1), 0);
        let sum = &mut self.digits[group as usize];
        match number.at_scale(self.scale).and_then(|digits| sum.checked_add(digits)) {
            Some(digits) => *sum = digits,
            None => set_aside(&mut self.rest, group, number.clone()),
        }
    }

    /// Adds counts of 10^-`scale`, each to the group that `members` has for it, which must be below `groups`.
    pub fn add_short(&mut self, digits: &[i64], scale: i32, members: &[u32], groups: usize) {
        if digits.is_empty() || scale < self.scale {
            return self.add_digits(digits, scale, members, groups);
        }
        self.refine(scale);
        self.short.resize(self.short.len().max(groups), 0);
        let (sums, mut full) = (&mut self.short[..], Vec::new());
        for (&digits, &group) in digits.iter().zip(members) {
            let sum = &mut sums[group as usize];
            match sum.checked_add(digits) {
                Some(digits) => *sum = digits,
                None => full.push((std::mem::replace(sum, digits), group)),
            }
        }
        let (digits, members): (Vec<i64>, Vec<u32>) = full.into_iter().unzip();
        self.add_digits(&digits, scale, &members, groups);
    }

    fn add_digits<T: Copy + Into<i128>>(&mut self, digits: &[T], scale: i32, members: &[u32], groups: usize) {
        if digits.is_empty() {
            return;
        }
        self.refine(scale);
        self.digits.resize(self.digits.len().max(groups), 0);
        let (sums, own) = (&mut self.digits[..], self.scale);
        let rows = digits.iter().map(|&digits| digits.into()).zip(members);
        let mut add = |digits: i128, group: u32| {
            let sum = &mut sums[group as usize];
            match sum.checked_add(digits) {
                Some(digits) => *sum = digits,
                None => set_aside(&mut self.rest, group, Number::new(std::mem::replace(sum, digits), own)),
            }
        };
        if own == scale {
            return rows.for_each(|(digits, &group)| add(digits, group));
        }
        let (factor, mut unfit) = (power_of_ten(own - scale), Vec::new());
        for (digits, &group) in rows {
            match factor.and_then(|factor| digits.checked_mul(factor)) {
                Some(digits) => add(digits, group),
                None => unfit.push((group, Number::new(digits, scale))),
            }
        }
        unfit.into_iter().for_each(|(group, number)| set_aside(&mut self.rest, group, number));
    }

    /// Makes the unit at most 10^-`scale`.
    fn refine(&mut self, scale: i32) {
        if scale <= self.scale {
            return;
        }
        let short = std::mem::take(&mut self.short);
        self.add_digits(&short, self.scale, &(0..short.len() as u32).collect::<Vec<_>>(), short.len());
        for (group, sum) in (0..).zip(&mut self.digits) {
            let number = Number::new(*sum, self.scale);
            *sum = number.at_scale(scale).unwrap_or_else(|| {
                set_aside(&mut self.rest, group, number);
                0
            });
        }
        self.scale = scale;
    }

    /// The sums of these groups, numbered anew in this order.
    pub fn pick(&self, groups: &[u32]) -> Self {
        fn picked<T: Copy + Default>(sums: &[T], groups: &[u32]) -> Vec<T> {
            let groups = if sums.is_empty() { &[] } else { groups };
            groups.iter().map(|&group| sums.get(group as usize).copied().unwrap_or_default()).collect()
        }
        let rest = (0..).zip(groups).filter_map(|(new, group)| Some((new, self.rest.get(group)?.clone())));
        Self {
            short: picked(&self.short, groups),
            digits: picked(&self.digits, groups),
            scale: self.scale,
            rest: if self.rest.is_empty() { BTreeMap::new() } else { rest.collect() },
        }
    }

    /// About how much memory it takes.
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.short.capacity() * 8 + self.digits.capacity() * 16 + self.rest.len() * 192
    }

    /// The whole of it as runs of bytes, which [`Sums::from_bytes`] reads back on the same machine.
    pub fn to_bytes(&self) -> [Cow<'_, [u8]>; 3] {
        let rest: Vec<_> = self.rest.iter().map(|(group, number)| (group, number.scientific())).collect();
        let rest = serde_json::json!([self.scale, rest]).to_string().into_bytes();
        [
            Cow::Borrowed(bytemuck::cast_slice(&self.short)),
            Cow::Borrowed(bytemuck::cast_slice(&self.digits)),
            rest.into(),
        ]
    }

    /// The sums that [`Sums::to_bytes`] wrote.
    pub fn from_bytes([short, digits, rest]: [&[u8]; 3]) -> Option<Self> {
        let (scale, rest): (i32, Vec<(u32, String)>) = serde_json::from_slice(rest).ok()?;
        let read = |(group, text): (u32, String)| Some((group, text.parse::<bigdecimal::BigDecimal>().ok()?.into()));
        let rest = rest.into_iter().map(read).collect::<Option<_>>()?;
        Some(Self {
            short: bytemuck::pod_collect_to_vec(short),
            digits: bytemuck::pod_collect_to_vec(digits),
            scale,
            rest,
        })
    }
}

#[cold]
fn set_aside(rest: &mut BTreeMap<u32, Number>, group: u32, number: Number) {
    rest.entry(group).and_modify(|sum| *sum = &*sum + &number).or_insert(number);
}
