//! The blocks of one column, made ready to be held against its values.

mod spark;

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use regex::{Regex, RegexSet};
use regex_syntax::hir::HirKind;
use tieout_check::{Column, Reader, compare, type_of_bound};
use tieout_model::rules::{Block, Scalar};
use tieout_model::{Error, Result, ValueType};
use tieout_profile::yaml::scalar;
use tieout_values::column::{Kind, Mark};
use tieout_values::{Habits, Value};

/// The most conditions on text that the blocks of one column may have: a bit for each.
const MOST_TESTS: usize = u128::BITS as usize;

/// Where a value stands among all that the blocks of its column mention. Values that stand alike are in the same blocks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Standing {
    /// Among the points: odd at one, and even between two.
    point: u32,
    /// The same among the bounds; `None` if it has no order with them.
    bound: Option<u32>,
    /// The tests of its text that it passes.
    passed: u128,
}

/// What one block asks.
#[derive(Clone)]
struct Terms {
    /// Whether it lists its values.
    is_listed: bool,
    bounds: Option<RangeInclusive<u32>>,
    passes: u128,
    fails: u128,
    alone: bool,
}

/// The conditions on text, each with its bit.
#[derive(Clone)]
struct Tests {
    count: usize,
    lengths: Vec<(RangeInclusive<u64>, u128)>,
    wholes: RegexSet,
    whole_bits: Vec<u128>,
    /// Searches for one character, which `by_byte` answers for ASCII text.
    characters: Vec<(Regex, u128)>,
    by_byte: [u128; 128],
    searches: Vec<(Regex, u128)>,
}

/// A column or a nested field, with its blocks. They are numbered as they were given; NULL is next, and last whatever
/// is in no block that is combined with others.
#[derive(Clone)]
pub struct Field {
    pub column: Column,
    /// `None` where its values are taken as they are written.
    pub reader: Option<Reader>,
    is_undeclared: bool,
    is_padded: bool,
    points: Vec<Value<'static>>,
    /// The blocks that list each point.
    at_point: Vec<Vec<usize>>,
    bounds: Vec<Value<'static>>,
    tests: Tests,
    terms: Vec<Terms>,
    /// The blocks that list no values.
    unlisted: Vec<usize>,
}

fn members(block: &Block) -> impl Iterator<Item = &Scalar> {
    block.value.iter().chain(block.one_of.iter().flatten())
}

fn ends(block: &Block) -> [&Option<Scalar>; 4] {
    [&block.min, &block.above, &block.max, &block.below]
}

/// The reader of a column whose values are of `value_type`, unless they are best taken as they are written.
pub fn reader_of(column: &Column, value_type: Option<ValueType>, habits: &Habits) -> Option<Reader> {
    let is_typed = !matches!(value_type, None | Some(ValueType::Text | ValueType::Json));
    (is_typed && !Kind::of(&column.field).is_nested()).then(|| Reader::new(&column.field, value_type, None, habits))
}

impl Field {
    /// None of the `blocks` may stand for `each` value.
    pub fn new(column: Column, value_type: Option<ValueType>, habits: &Habits, blocks: &[Block]) -> Result<Self> {
        let all_ends = || blocks.iter().flat_map(ends).flatten();
        // One word among numbers makes text of a column. Its bounds then say what the rest of it is.
        let is_open = value_type.is_none_or(|own| own == ValueType::Text);
        let of_bounds = all_ends().next().filter(|_| is_open).and_then(|bound| type_of_bound(bound));
        let reader = reader_of(&column, of_bounds.or(value_type), habits);
        let read = |scalars: Vec<&Scalar>, is_bound: bool| -> Result<Vec<Value<'static>>> {
            let as_text = |scalar: &Scalar| Value::Text(scalar.0.clone().into());
            let Some(reader) = &reader else { return Ok(scalars.into_iter().map(as_text).collect()) };
            let values = reader.scalars(scalars.iter().map(|scalar| &***scalar), true).into_iter().zip(scalars);
            let read = |(value, scalar): (Option<Value<'static>>, &Scalar)| match value {
                Some(value) => Ok(value),
                None if !is_bound && Kind::of(&column.field).is_text() => {
                    Ok(Value::Unreadable(scalar.0.clone().into()))
                }
                None => Err(Error::new(format!("`{scalar}` cannot be a value of `{}`", column.name))
                    .help("write a number as 1234.5 and a date as 2024-03-31")),
            };
            values.map(read).collect()
        };
        let (listed, limits) =
            (read(blocks.iter().flat_map(members).collect(), false)?, read(all_ends().collect(), true)?);
        let [points, bounds] = [&listed, &limits].map(|values| {
            let mut values = values.clone();
            values.sort_by(Value::cmp_by_size);
            values.dedup();
            values
        });
        if bounds.iter().any(|bound| compare(bound, &bounds[0]).is_none()) {
            return Err(Error::new(format!("the bounds of the blocks of `{}` have no order", column.name)));
        }

        let (mut listed, mut limits) = (listed.iter(), limits.iter());
        let (mut at_point, mut terms, mut tests) = (vec![Vec::new(); points.len()], Vec::new(), Tests::new());
        for (index, block) in blocks.iter().enumerate() {
            for value in listed.by_ref().take(members(block).count()) {
                at_point[slot(&points, value) as usize / 2].push(index);
            }
            let [min, above, max, below] =
                ends(block).map(|end| Some(slot(&bounds, end.as_ref().and_then(|_| limits.next())?)));
            let least = min.unwrap_or(0).max(above.map_or(0, |slot| slot + 1));
            let most = max.unwrap_or(u32::MAX).min(below.map_or(u32::MAX, |slot| slot - 1));
            let (passes, fails) = tests.add(block)?;
            let is_listed = block.value.is_some() || block.one_of.is_some();
            let bounds = ends(block).into_iter().any(Option::is_some).then_some(least..=most);
            if !is_listed && bounds.is_none() && passes | fails == 0 {
                let error = Error::new(format!("a block of `{}` has no condition", column.name));
                return Err(error.help("give it a `value`, a `min` or a `matches`"));
            }
            terms.push(Terms { is_listed, bounds, passes, fails, alone: block.alone });
        }
        tests.finish(blocks)?;
        let unlisted = (0..terms.len()).filter(|&index| !terms[index].is_listed).collect();
        let (is_undeclared, is_padded) = (Mark::Undeclared.is_on(&column.field), Mark::Char.is_on(&column.field));
        Ok(Self { column, reader, is_undeclared, is_padded, points, at_point, bounds, tests, terms, unlisted })
    }

    /// The number of the block of NULL.
    pub fn null(&self) -> usize {
        self.terms.len()
    }

    /// Whether all that lie between two values that stand alike do so too, in the order in which they are stored.
    pub fn follows_stored_order(&self) -> bool {
        self.tests.count == 0 && self.reader.as_ref().is_some_and(|reader| reader.zone.is_none())
    }

    /// Where a value stands, unless it is NULL.
    pub fn standing(&self, stored: Value) -> Option<Standing> {
        let (text, length) = match &stored {
            Value::Null => return None,
            Value::Text(text) => return self.standing_of_text(text),
            Value::List(items) => (None, items.len()),
            Value::Record(entries) => (None, entries.len()),
            Value::Bytes(bytes) => (Some(stored.to_string()), bytes.len()),
            _ if self.reader.is_some() && self.tests.count == 0 => (None, 0),
            _ => return self.standing_of_text(&stored.to_string()).map(|text| self.reread(stored, text)),
        };
        let text = text.unwrap_or_default();
        let passed = self.tests.passed(&text, Some(length as u64));
        Some(self.place(&self.reader.as_ref().map_or(Value::text(&text), |reader| reader.read(stored)), passed))
    }

    /// The standing of a value that is not text, from that of its spelling.
    fn reread(&self, stored: Value, of_text: Standing) -> Standing {
        self.reader.as_ref().map_or(of_text, |reader| self.place(&reader.read(stored), of_text.passed))
    }

    /// The same for text.
    #[inline]
    pub fn standing_of_text(&self, text: &str) -> Option<Standing> {
        if text.is_empty() && self.is_undeclared {
            return None;
        }
        let text = if self.is_padded { text.trim_end_matches(' ') } else { text };
        let passed = if self.tests.count == 0 { 0 } else { self.tests.passed(text, None) };
        Some(match &self.reader {
            Some(reader) => self.place(&reader.read(Value::text(text)), passed),
            None => self.place(&Value::text(text), passed),
        })
    }

    #[inline]
    fn place(&self, value: &Value, passed: u128) -> Standing {
        let below = self.bounds.partition_point(|bound| compare(bound, value) == Some(Ordering::Less));
        let bound = match self.bounds.get(below).map(|bound| compare(bound, value)) {
            Some(None) => None,
            next => Some(2 * below as u32 + u32::from(next == Some(Some(Ordering::Equal)))),
        };
        Standing { point: slot(&self.points, value), bound, passed }
    }

    /// The numbers of the blocks of values that stand so.
    pub fn blocks(&self, Standing { point, bound, passed }: Standing) -> Vec<usize> {
        let listing = self.at_point.get(point as usize / 2).filter(|_| point % 2 == 1);
        let fits = |&index: &usize| {
            let Terms { bounds, passes, fails, .. } = &self.terms[index];
            bounds.as_ref().is_none_or(|bounds| bound.is_some_and(|bound| bounds.contains(&bound)))
                && passed & (passes | fails) == *passes
        };
        let mut blocks: Vec<usize> =
            listing.into_iter().flatten().chain(&self.unlisted).copied().filter(fits).collect();
        if blocks.iter().all(|&index| self.terms[index].alone) {
            blocks.push(self.null() + 1);
        }
        blocks
    }
}

#[inline]
fn slot(points: &[Value], value: &Value) -> u32 {
    points.binary_search_by(|point| point.cmp_by_size(value)).map_or_else(|before| 2 * before, |at| 2 * at + 1) as u32
}

fn refusal(pattern: &str, error: regex::Error) -> Error {
    let cause = error.to_string();
    let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
    Error::new(format!("`{pattern}` is not a regular expression: {cause}")).help("write it in single quotes")
}

impl Tests {
    fn new() -> Self {
        let (lengths, whole_bits, characters, searches) = Default::default();
        Self { count: 0, lengths, wholes: RegexSet::empty(), whole_bits, characters, by_byte: [0; 128], searches }
    }

    fn bit(&mut self) -> Result<u128> {
        self.count += 1;
        if self.count > MOST_TESTS {
            return Err(Error::new(format!("the blocks of one column may have {MOST_TESTS} patterns and lengths")));
        }
        Ok(1 << (self.count - 1))
    }

    /// Adds the tests of a block, and gives the bits of those that its values pass and of those that they fail.
    fn add(&mut self, block: &Block) -> Result<(u128, u128)> {
        let mut passes = 0;
        if block.length.or(block.min_length).or(block.max_length).is_some() {
            let most = block.length.into_iter().chain(block.max_length).min().unwrap_or(u64::MAX);
            passes = self.bit()?;
            self.lengths.push((block.length.max(block.min_length).unwrap_or(0)..=most, passes));
        }
        if let Some(pattern) = &block.matches {
            Regex::new(pattern).map_err(|error| refusal(pattern, error))?;
            let bit = self.bit()?;
            self.whole_bits.push(bit);
            passes |= bit;
        }
        Ok((passes | self.search(block.contains.as_deref())?, self.search(block.lacks.as_deref())?))
    }

    fn search(&mut self, pattern: Option<&str>) -> Result<u128> {
        let Some(pattern) = pattern else { return Ok(0) };
        let (regex, bit) = (Regex::new(pattern).map_err(|error| refusal(pattern, error))?, self.bit()?);
        let is_one_character = regex_syntax::parse(pattern).is_ok_and(|tree| match tree.kind() {
            HirKind::Literal(literal) => literal.0.len() == 1,
            kind => matches!(kind, HirKind::Class(_)),
        });
        if is_one_character {
            let found = (0..128u8).filter(|&byte| regex.is_match(char::from(byte).encode_utf8(&mut [0; 4])));
            found.for_each(|byte| self.by_byte[usize::from(byte)] |= bit);
        }
        if is_one_character { &mut self.characters } else { &mut self.searches }.push((regex, bit));
        Ok(bit)
    }

    fn finish(&mut self, blocks: &[Block]) -> Result<()> {
        let wholes = blocks.iter().filter_map(|block| Some(format!("^(?:{})$", block.matches.as_ref()?)));
        self.wholes = RegexSet::new(wholes).map_err(|error| refusal("matches", error))?;
        Ok(())
    }

    #[inline]
    fn passed(&self, text: &str, length: Option<u64>) -> u128 {
        let (is_ascii, mut passed) = (text.is_ascii(), 0);
        let length = length.unwrap_or_else(|| if is_ascii { text.len() } else { text.chars().count() } as u64);
        self.lengths.iter().filter(|test| test.0.contains(&length)).for_each(|test| passed |= test.1);
        if !self.whole_bits.is_empty() {
            self.wholes.matches(text).iter().for_each(|index| passed |= self.whole_bits[index]);
        }
        if is_ascii && !self.characters.is_empty() {
            passed = text.bytes().fold(passed, |passed, byte| passed | self.by_byte[usize::from(byte & 127)]);
        }
        let slow = self.characters.iter().filter(|_| !is_ascii).chain(&self.searches);
        slow.filter(|test| test.0.is_match(text)).fold(passed, |passed, test| passed | test.1)
    }
}

/// What reports call a block.
pub fn label(block: &Block) -> String {
    let is_plain = |text: &str| type_of_bound(text).is_some() || matches!(text, "true" | "false");
    let shown = |value: &Scalar| if is_plain(value) { value.0.clone() } else { scalar(value) };
    let mut parts: Vec<String> = block.value.iter().map(shown).collect();
    parts.extend(block.one_of.iter().map(|all| all.iter().map(shown).collect::<Vec<_>>().join(" or ")));
    let limits = [">=", ">", "<=", "<"].into_iter().zip(ends(block));
    parts.extend(limits.filter_map(|(operator, end)| Some(format!("{operator} {}", shown(end.as_ref()?)))));
    let lengths = [("", block.length), (">= ", block.min_length), ("<= ", block.max_length)];
    parts.extend(lengths.into_iter().filter_map(|(operator, length)| Some(format!("length {operator}{}", length?))));
    let patterns = [("matches", &block.matches), ("contains", &block.contains), ("lacks", &block.lacks)];
    parts.extend(patterns.into_iter().filter_map(|(word, pattern)| Some(format!("{word} {}", pattern.as_ref()?))));
    block.name.clone().unwrap_or_else(|| parts.join(" and "))
}
