//! The sums of very many groups, with those of each group side by side.
//!
//! Once sums outgrow the caches, adding one costs a fetch from memory. Here a row costs one for all of its columns.

use arrow::buffer::ScalarBuffer;
use tieout_dataset::vector::prefetch;
use tieout_values::Number;
use tieout_values::sum::Addends;

use crate::figures::Figures;

/// The sums of fewer groups stay in a core's own cache, a column at a time.
pub const MANY_GROUPS: usize = 1 << 15;
/// How many rows ahead a group's sums are fetched.
const AHEAD: usize = 16;

/// Sums that have yet to be added to some [`Figures`].
pub struct Abreast {
    /// Each summed column of the figures, with the decimal places of its sums here.
    columns: Vec<(usize, Option<i32>)>,
    /// For each group, a sum for each of those.
    sums: Vec<i64>,
    /// The numbers of the batch in hand, each with the index of its column among those.
    taken: Vec<(usize, ScalarBuffer<i64>)>,
}

impl Abreast {
    /// No sums as yet of these `columns`.
    pub fn new(columns: impl Iterator<Item = usize>) -> Self {
        Self { columns: columns.map(|column| (column, None)).collect(), sums: Vec::new(), taken: Vec::new() }
    }

    /// Takes over as many of the `addends` of the column with this `index` as it can.
    pub fn take(&mut self, index: usize, addends: &mut Addends) {
        self.taken.extend(addends.take_short(&mut self.columns[index].1).map(|digits| (index, digits)));
    }

    /// Adds what has been taken to the groups of `members`, which are below `groups`. A sum that is full is moved on.
    pub fn add(&mut self, members: &[u32], groups: usize, figures: &mut Figures) {
        let (taken, width) = (std::mem::take(&mut self.taken), self.columns.len());
        if taken.is_empty() {
            return;
        }
        self.sums.resize(groups * width, 0);
        for (row, &group) in members.iter().enumerate() {
            if let Some(&later) = members.get(row + AHEAD) {
                let sums = &self.sums[later as usize * width..][..width];
                sums.iter().step_by(8).chain(sums.last()).for_each(|sum| prefetch(sum));
            }
            let sums = &mut self.sums[group as usize * width..][..width];
            for (index, digits) in &taken {
                let sum = &mut sums[*index];
                *sum = sum.checked_add(digits[row]).unwrap_or_else(|| {
                    let (column, scale) = self.columns[*index];
                    figures.columns[column].sums.add_number(group, &Number::new((*sum).into(), scale.unwrap_or(0)));
                    digits[row]
                });
            }
        }
    }

    /// Moves all sums to `figures`.
    pub fn settle(&mut self, figures: &mut Figures) {
        let (sums, width) = (std::mem::take(&mut self.sums), self.columns.len());
        let groups: Vec<u32> = (0..(sums.len() / width.max(1)) as u32).collect();
        for (index, (column, scale)) in self.columns.iter_mut().enumerate() {
            if let Some(scale) = scale.take() {
                let own: Vec<i64> = sums.iter().skip(index).step_by(width).copied().collect();
                figures.columns[*column].sums.add_short(&own, scale, &groups, groups.len());
            }
        }
    }

    /// The memory that it takes.
    pub fn size(&self) -> usize {
        self.sums.capacity() * 8
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::Int64Array;
    use arrow::datatypes::{DataType, Field};

    use super::*;

    #[test]
    fn sums_are_exact_past_64_bits() {
        let (mut abreast, mut figures) = (Abreast::new([2, 0].into_iter()), Figures::new(3));
        for _ in 0..3 {
            for (index, cells) in [[Some(i64::MAX), Some(-1), Some(1)], [None, Some(5), Some(7)]].iter().enumerate() {
                let mut addends =
                    Addends::stored(&Int64Array::from(cells.to_vec()), &Field::new("", DataType::Int64, true));
                abreast.take(index, &mut addends);
                assert_eq!(addends.total(), Number::new(0, 0));
            }
            abreast.add(&[1, 0, 1], 2, &mut figures);
        }
        abreast.settle(&mut figures);
        let sums = [(2, 0), (2, 1), (0, 0), (0, 1)].map(|(column, group)| figures.columns[column].sums.get(group));
        assert_eq!(sums, [-3, 3 << 63, 15, 21].map(|sum| Number::new(sum, 0)));
    }
}
