//! The blocks of a column, learned from its profile.

use tieout_model::rules::{Block, Blocks, Scalar};
use tieout_model::{Error, Result, ValueType};
use tieout_profile::{Column, KEPT};
use tieout_values::Value;
use tieout_values::column::Kind;

use super::bands::{self, Point, size_of};
use super::shapes::Census;

/// Up to so many values are each a block.
const MOST_CATEGORIES: u64 = 25;
/// Up to so many texts are each a block that stands alone, and the commonest of them are combined with others.
const MOST_ALONE: u64 = 250;
const COMMONEST: usize = 5;
/// The most values that are blocks for being rare, and how many times commoner than they the usual value is.
const MOST_RARE: usize = 32;
const RARITY: u64 = 20;

/// The block that `set` makes.
pub fn block(set: impl FnOnce(&mut Block)) -> Block {
    let mut block = Block::default();
    set(&mut block);
    block
}

/// The same block, which is not combined with others.
pub fn alone(mut block: Block) -> Block {
    block.alone = true;
    block
}

/// A value as a rule would give it.
fn written(column: &Column, value: &Value) -> Option<Scalar> {
    let zone = if matches!(value, Value::Instant(_)) && column.habits.zone.is_some() { "Z" } else { "" };
    (!matches!(value, Value::Unreadable(_))).then(|| format!("{value}{zone}").into())
}

fn of_value(column: &Column, value: &Value) -> Option<Block> {
    written(column, value).map(|value| block(|block| block.value = Some(value)))
}

/// Whether its values are at most so many, are all known, and repeat.
fn has_categories(column: &Column, most: u64) -> bool {
    let is_whole = column.counted && !column.values.iter().any(|value| matches!(value.0, Value::Unreadable(_)));
    is_whole && column.distinct <= most && (column.filled() >= 2 * column.distinct || column.distinct <= 2)
}

fn is_ordered(column: &Column) -> bool {
    use ValueType::*;
    matches!(column.value_type, Some(Integer | Number | Date | Timestamp | Time))
}

/// Whether [`learn`] needs a census of its text.
pub fn needs_census(column: &Column) -> bool {
    let kind = Kind::of(&column.field);
    let is_text = matches!(column.value_type, Some(ValueType::Text | ValueType::Json)) || kind == Kind::Mixed;
    is_text && !has_categories(column, MOST_ALONE)
}

/// The blocks of a column. The size of a value that `is_key` means nothing, so it gets no bands.
pub fn learn(column: &Column, is_key: bool, census: Option<&Census>) -> Blocks {
    let kind = Kind::of(&column.field);
    let mut blocks = match () {
        () if kind == Kind::Struct => vec![named("present", block(|block| block.min_length = Some(0)))],
        () if kind.is_nested() => sizes(column),
        () if has_categories(column, MOST_CATEGORIES) || column.value_type == Some(ValueType::Boolean) => {
            Blocks::each().0
        }
        () if is_ordered(column) => ordered(column, is_key),
        () if has_categories(column, MOST_ALONE) => {
            let commonest = column.commonest.iter().take(COMMONEST).filter_map(|value| of_value(column, &value.0));
            commonest.chain([alone(block(|block| block.each = true))]).collect()
        }
        () => texts(column, census),
    };
    if blocks.is_empty() {
        blocks.push(named("present", block(|block| block.min_length = Some(0))));
    }
    Blocks(blocks)
}

fn named(name: &str, mut block: Block) -> Block {
    block.name = Some(name.to_owned());
    block
}

/// For a list or a map: empty, one element, several, and the most.
fn sizes(column: &Column) -> Vec<Block> {
    let Some([least, most]) = column.lengths() else { return Vec::new() };
    let exactly = |length| block(|block| block.length = Some(length));
    let mut blocks: Vec<_> = (least..=most.min(1)).map(exactly).collect();
    blocks.extend((most > 1).then(|| block(|block| block.min_length = Some(2))));
    blocks.extend((most > least.max(2)).then(|| alone(exactly(most))));
    blocks
}

fn texts(column: &Column, census: Option<&Census>) -> Vec<Block> {
    let mut blocks = census.map(Census::blocks).unwrap_or_default();
    blocks.extend(standing_out(column));
    let ends = column.lengths().filter(|[least, most]| least < most).into_iter().flatten().filter(|&length| length > 0);
    blocks.extend(ends.map(|length| alone(block(|block| block.length = Some(length)))));
    blocks
}

/// The values that are far commoner than the usual one, as a stand-in for "unknown" often is, and those far rarer.
fn standing_out(column: &Column) -> Vec<Block> {
    let mut by_count: Vec<_> = column.values.iter().collect();
    by_count.sort_by_key(|value| value.1);
    let Some(usual) = by_count.get(by_count.len() / 2).map(|value| value.1) else { return Vec::new() };
    let total: u64 = by_count.iter().map(|value| value.1).sum();
    let common = by_count.iter().rev().take(COMMONEST).filter(|value| value.1 >= (total / 50).max(10 * usual));
    // A rare day or amount is just the thin end of a range.
    let are_codes = column.counted && matches!(column.value_type, Some(ValueType::Text | ValueType::Integer));
    let rare = by_count.iter().take(MOST_RARE).filter(|value| are_codes && value.1 * RARITY <= usual);
    let rare = rare.filter_map(|value| of_value(column, &value.0).map(alone));
    common.filter_map(|value| of_value(column, &value.0)).chain(rare).collect()
}

fn ordered(column: &Column, is_key: bool) -> Vec<Block> {
    let mut blocks = standing_out(column);
    let is_number = matches!(column.value_type, Some(ValueType::Integer | ValueType::Number));
    let Some([least, most]) = &column.range else { return blocks };
    let (low, high) = (size_of(least).unwrap_or(0.0), size_of(most).unwrap_or(0.0));
    let mut add = |new: Block| {
        if blocks.iter().all(|known| known.value != new.value) {
            blocks.push(new);
        }
    };
    let has_zero = |block: &Block| block.value.as_ref().is_some_and(|value| value.parse() == Ok(0.0));
    let mut specials = Vec::from_iter((is_number && low <= 0.0 && high >= 0.0).then_some("0"));
    if matches!(Kind::of(&column.field), Kind::Float(_)) {
        specials.extend(["NaN", "Infinity", "-Infinity"]);
    }
    let is_zero_known = standing_out(column).iter().any(has_zero);
    for special in specials.into_iter().filter(|special| *special != "0" || !is_zero_known) {
        add(block(|block| (block.value, block.alone) = (Some(special.into()), special != "0")));
    }
    let ends =
        [least, most].into_iter().filter_map(|end| of_value(column, end)).filter(|end| !is_number || !has_zero(end));
    ends.map(alone).for_each(add);

    // The ends are exact, where the rest may be a sample.
    let is_own_block = |value: &Value| blocks.iter().any(|block| !block.alone && block.value == written(column, value));
    let inner = column.values.iter().filter(|value| !is_own_block(&value.0)).map(|(value, count)| (value, *count));
    let sized = [(least, 0)].into_iter().chain(inner).chain([(most, 0)]);
    let mut sized: Vec<(&Value, Point)> =
        sized.filter_map(|(value, count)| Some((value, (size_of(value)?, count)))).collect();
    sized.dedup_by(|later, first| (later.1.0 <= first.1.0).then(|| first.1.1 += later.1.1).is_some());
    let points: Vec<Point> = sized.iter().map(|value| value.1).collect();
    let starts = if is_key { Vec::new() } else { bands::starts(&points) };
    let mut starts: Vec<(f64, Option<Scalar>)> = [0]
        .into_iter()
        .chain(starts)
        .filter_map(|at| Some((sized.get(at)?.1.0, written(column, sized[at].0))))
        .collect();
    // No band holds both signs, or zero.
    if is_number && low <= 0.0 && high >= 0.0 {
        starts.retain(|start| start.0 != 0.0);
        starts.insert(starts.partition_point(|start| start.0 < 0.0), (0.0, Some("0".into())));
    }
    let is_zero = |size: f64| is_number && size == 0.0;
    for (at, (size, start)) in starts.iter().enumerate().filter(|(_, start)| !is_zero(start.0) || high > 0.0) {
        blocks.push(block(|band| {
            *(if is_zero(*size) { &mut band.above } else { &mut band.min }) = start.clone();
            match starts.get(at + 1) {
                Some(next) => band.below.clone_from(&next.1),
                None => band.max = written(column, most),
            }
        }));
    }
    blocks
}

/// The blocks of an earlier sample, and those of today's that stand for something new. Bands stay as they were, or each
/// new row would move them and call for other rows.
pub fn refine(earlier: &Blocks, today: Blocks) -> Blocks {
    let has_each = |blocks: &Blocks| blocks.0.iter().any(|block| block.each);
    if earlier.0.is_empty() || has_each(earlier) {
        return earlier.clone();
    }
    let is_new = |block: &Block| block.min.is_none() && block.above.is_none() && !earlier.0.contains(block);
    Blocks(earlier.0.iter().cloned().chain(today.0.into_iter().filter(is_new)).collect())
}

/// The same blocks, with one for each value in place of any that stands for `each`.
pub fn spelled_out(blocks: &Blocks, column: &Column) -> Result<Vec<Block>> {
    let Some(each) = blocks.0.iter().find(|block| block.each) else { return Ok(blocks.0.clone()) };
    if *each != block(|plain| (plain.each, plain.alone) = (true, each.alone)) {
        return Err(Error::new("`each` goes only with `alone`").help("give the other conditions a block of their own"));
    }
    if !column.counted || Kind::of(&column.field).is_nested() {
        let error =
            Error::new(format!("`{}` does not have up to {KEPT} plain values, to be a block each", column.name));
        return Err(error.help("list its blocks, or leave them out to have them learned"));
    }
    let mut all: Vec<Block> = blocks.0.iter().filter(|block| !block.each).cloned().collect();
    let own: Vec<Scalar> = all.iter().filter_map(|block| block.value.clone()).collect();
    let values =
        column.values.iter().filter_map(|value| written(column, &value.0)).filter(|value| !own.contains(value));
    all.extend(values.map(|value| block(|block| (block.value, block.alone) = (Some(value), each.alone))));
    Ok(all)
}
