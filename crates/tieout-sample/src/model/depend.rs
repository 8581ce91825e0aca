//! How the columns of a table depend on each other.

use std::cmp::Ordering;

use tieout_check::{Source, compare};
use tieout_dataset::{Context, ScanRequest, head};
use tieout_model::rules::{Check, RowBlock, Scalar};
use tieout_model::{Allowance, Percent, Result, ValueType};
use tieout_profile::Column;
use tieout_profile::yaml::is_writable;
use tieout_sql::shape::quoted;
use tieout_values::column::Kind;
use tieout_values::{Value, cell};

use super::Model;
use super::field::reader_of;
use crate::witnesses::Witnesses;

/// How many rows are looked at for columns that keep an order, and the fewest that show one.
const GLANCE: usize = 1000;
const EVIDENCE: usize = 50;
/// The most columns that are held against each other, and the most orders that are taken up.
const MOST_COLUMNS: usize = 24;
const MOST_ORDERS: usize = 8;
/// A combination is ruled out only if it would otherwise be expected in so many rows.
const EXPECTED: f64 = 20.0;
const MOST_RULES: usize = 100;

/// Two columns of which the first is, in the first rows, hardly ever the greater.
pub struct Order(String, String);

impl Order {
    /// The orders among `columns` that do not just follow from their ranges.
    pub fn find(source: &Source, columns: &[&Column], context: &Context) -> Result<Vec<Self>> {
        use ValueType::*;
        let is_ordered =
            |column: &&&Column| column.top && matches!(column.value_type, Some(Integer | Number | Date | Timestamp));
        let columns: Vec<&Column> = columns.iter().filter(is_ordered).take(MOST_COLUMNS).copied().collect();
        if columns.len() < 2 {
            return Ok(Vec::new());
        }
        let mut values: Vec<Vec<Value>> = vec![Vec::new(); columns.len()];
        for batch in head(&*source.dataset, ScanRequest::new(columns.iter().map(|own| own.index), context), GLANCE)? {
            for ((values, own), array) in values.iter_mut().zip(&columns).zip(&batch.columns) {
                let column = source.whole(own.index);
                let Some(reader) = reader_of(&column, own.value_type, &own.habits) else { continue };
                values.extend((0..batch.len()).map(|row| reader.read(cell(array, row, &column.field)).into_owned()));
            }
        }
        // How many rows have the first greater, and how many have both, with the second's rows moved on by `shift`.
        let greater = |first: &[Value], second: &[Value], shift: usize| {
            let orders = first.iter().zip(second.iter().cycle().skip(shift)).filter_map(|(a, b)| compare(a, b));
            orders.fold((0, 0), |(greater, all), order| (greater + usize::from(order == Ordering::Greater), all + 1))
        };
        let mut orders = Vec::new();
        for (a, b) in (0..columns.len()).flat_map(|a| (0..columns.len()).map(move |b| (a, b))).filter(|(a, b)| a != b) {
            let (real, all) = greater(&values[a], &values[b], 0);
            let is_kept = all >= EVIDENCE && real * 100 <= all && orders.len() < MOST_ORDERS;
            if is_kept && greater(&values[a], &values[b], values[b].len() / 2).0 * 10 >= all {
                orders.push(Self(quoted(&columns[a].name), quoted(&columns[b].name)));
            }
        }
        orders.retain(|order| is_writable(&order.0) && is_writable(&order.1));
        Ok(orders)
    }

    fn condition(&self, operator: &str) -> String {
        format!("{} {operator} {}", self.0, self.1)
    }

    /// The rows that keep it, those at its edge, and those that break it.
    pub fn blocks(&self) -> [RowBlock; 3] {
        ["<", "=", ">"].map(|operator| {
            let mut block = RowBlock::default();
            block.condition = self.condition(operator);
            block
        })
    }

    /// The check that it is, if all the rows bear it out.
    fn check(&self, model: &Model, counts: &[u64]) -> Option<Check> {
        let count = |block: RowBlock| {
            Some(counts[model.blocks.iter().position(|own| own.field.is_none() && own.label == block.condition)?])
        };
        let [less, equal, greater] = self.blocks().map(count);
        let (less, equal, greater, mut check) = (less?, equal?, greater?, Check::default());
        let row = self.condition(if less == 0 {
            "="
        } else if equal == 0 {
            "<"
        } else {
            "<="
        });
        check.name = Some(format!("{row}{}", if greater > 0 { ", in all but a few rows" } else { "" }));
        (check.row, check.allow) = (Some(row), (greater > 0).then_some(Allowance::Share(Percent::whole(1))));
        (greater * 100 <= less + equal + greater).then_some(check)
    }
}

/// What all rows show, as checks: the orders that hold, and what a category of one column rules out in another.
pub fn dependencies(model: &Model, found: &Witnesses) -> Vec<Check> {
    let mut checks: Vec<Check> = model.orders.iter().filter_map(|order| order.check(model, &found.counts)).collect();
    let count = |block: u32| found.counts[block as usize];
    let paired = |ids: &[Option<u32>]| -> Vec<u32> {
        ids.iter().flatten().copied().filter(|&id| !model.blocks[id as usize].alone && count(id) > 0).collect()
    };
    let value = |block: u32| model.blocks[block as usize].value.as_ref().filter(|value| is_writable(value));
    let plain = model
        .fields
        .iter()
        .zip(&model.specs)
        .filter(|((field, _), spec)| spec.is_top && !spec.is_hidden && !Kind::of(&field.column.field).is_nested());
    let plain: Vec<_> = plain.map(|((field, ids), spec)| (spec, paired(ids), ids[field.null()])).collect();
    for (cause, own, _) in plain.iter().filter(|_| found.tuples.strength > 1) {
        let literal = |value: &Scalar| match cause.value_type? {
            ValueType::Text => Some(format!("'{}'", value.replace('\'', "''"))),
            ValueType::Integer | ValueType::Boolean => Some(value.0.clone()),
            _ => None,
        };
        for (block, literal) in own.iter().filter_map(|&block| Some((block, literal(value(block)?)?))) {
            let when = format!("{} = {literal}", quoted(&cause.name));
            for (effect, theirs, null) in plain.iter().filter(|other| other.0.name != cause.name) {
                let (seen, unseen): (Vec<u32>, Vec<u32>) =
                    theirs.iter().partition(|&&other| found.has_pair(block, other));
                let is_telling = |rows: u64| count(block) as f64 * rows as f64 >= EXPECTED * found.rows as f64;
                let is_null = |block: &&u32| Some(**block) == *null;
                let ruled_out = unseen.iter().filter(|block| !is_null(block)).map(|&block| count(block)).sum();
                let mut add = |words: String, set: &dyn Fn(&mut Check)| {
                    let mut check = Check::default();
                    (check.name, check.when) =
                        (Some(format!("where {when}, {} {words}", effect.name)), Some(when.clone()));
                    check.column = Some(effect.name.clone());
                    set(&mut check);
                    checks.push(check);
                };
                if unseen.iter().find(is_null).is_some_and(|&null| is_telling(count(null))) {
                    add("is never NULL".to_owned(), &|check| check.required = Some(true));
                }
                let values: Option<Vec<Scalar>> =
                    seen.iter().filter(|block| !is_null(block)).map(|&block| value(block).cloned()).collect();
                match values.filter(|_| is_telling(ruled_out)) {
                    Some(values) if values.is_empty() => add("is NULL".to_owned(), &|check| {
                        (check.column, check.row) = (None, Some(format!("{} is null", quoted(&effect.name))));
                    }),
                    Some(values) => {
                        let words =
                            format!("is {}", values.iter().map(|value| &**value).collect::<Vec<_>>().join(" or "));
                        add(words, &|check| check.one_of = Some(values.clone()));
                    }
                    None => {}
                }
            }
        }
    }
    checks.truncate(MOST_RULES);
    checks
}
