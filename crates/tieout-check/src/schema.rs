//! Rules about which columns there are.

use tieout_model::rules::{Declared, Rule};
use tieout_values::column::Mark;

use crate::column::Source;
use crate::outcome::{Failures, Outcome};

pub fn judge(check: &Declared, data: &Source) -> Outcome {
    let named: Vec<(&String, Option<usize>)> =
        check.columns.iter().map(|name| (name, data.find(name).map(|column| column.index))).collect();
    let those = |found: bool| named.iter().filter(|named| named.1.is_some() == found).map(|named| named.0).collect();
    let (faults, judged): (Vec<(&str, Vec<&String>)>, usize) = match check.rule {
        Rule::Absent => (vec![("found", those(true))], named.len()),
        Rule::Only => {
            let is_listed = |index: usize| named.iter().any(|named| named.1 == Some(index));
            let is_own = |index: usize| !Mark::Incidental.is_on(data.dataset.schema().field(index));
            let others = (0..data.names.len()).filter(|&index| is_own(index) && !is_listed(index));
            (vec![("not listed", others.map(|index| &data.names[index]).collect())], data.names.len())
        }
        Rule::InOrder => {
            let found: Vec<_> = named.iter().filter(|named| named.1.is_some()).collect();
            let early = found.windows(2).filter(|pair| pair[1].1 < pair[0].1).map(|pair| pair[1].0);
            (vec![("missing", those(false)), ("too early", early.collect())], named.len())
        }
        _ => (vec![("missing", those(false))], named.len()),
    };
    let failed: usize = faults.iter().map(|fault| fault.1.len()).sum();
    let told = faults.into_iter().filter(|fault| !fault.1.is_empty()).map(|(what, names)| {
        format!("{what}: {}", names.into_iter().map(String::as_str).collect::<Vec<_>>().join(", "))
    });
    let detail = (failed > 0).then(|| told.collect::<Vec<_>>().join("; "));
    Outcome::new(Failures::Columns(failed as u64, judged as u64), None, detail)
}
