//! What the report says of a covering array.

use tieout_cover::Array;
use tieout_dataset::Context;
use tieout_model::{BrokenRule, Cell, Covering, Factor, MASKED, names};

/// The findings for an array, from the name of each factor and the labels of its levels.
pub fn covering<'a>(array: &Array, labels: impl Iterator<Item = (&'a str, Vec<Cell>)>, context: &Context) -> Covering {
    let factor = |(index, (name, values)): (usize, (&str, Vec<Cell>))| {
        let (mut factor, mut is_used) = (Factor::default(), vec![false; values.len()]);
        array.rows.iter().for_each(|row| is_used[usize::from(row[index])] = true);
        let is_masked = context.mask.iter().any(|masked| names::loose(name).starts_with(&names::loose(masked)));
        factor.values =
            values.into_iter().map(|value| if is_masked { Some(MASKED.to_owned()) } else { value }).collect();
        factor.ruled_out =
            factor.values.iter().zip(is_used).filter(|value| !value.1).map(|value| value.0.clone()).collect();
        name.clone_into(&mut factor.name);
        factor
    };
    let mut covering = Covering::default();
    (covering.strength, covering.rows, covering.least_rows) =
        (array.strength as u64, array.rows.len() as u64, array.least as u64);
    (covering.covered, covering.ruled_out) = (array.covered, array.ruled_out);
    covering.factors = labels.enumerate().map(factor).collect();
    covering
}

/// A rule that so many rows break or, if none does, why not.
pub fn broken(name: &str, rows: usize, why_not: &str) -> BrokenRule {
    let mut rule = BrokenRule::default();
    (rule.name, rule.rows, rule.why_not) = (name.to_owned(), rows as u64, (rows == 0).then(|| why_not.to_owned()));
    rule
}
