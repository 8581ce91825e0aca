//! Rules that each value meets or fails by itself.
//!
//! Each test says in a slow and obvious way whether one value passes. For the commonest arrays it also has a kernel,
//! which gives the same answers. A dictionary is tested once, whatever the number of rows that use it.

mod automaton;
mod formats;
mod members;
mod range;
pub mod spark;
mod text;
mod types;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{ArrowNativeType, Field};
use arrow::downcast_dictionary_array;
use tieout_dataset::RowSet;
use tieout_model::rules::ValueRule;
use tieout_model::{Error, Result};
use tieout_sql::spark::Attempt;
use tieout_values::column::{Kind, Mark};
use tieout_values::{Value, cell};

use self::members::Members;
use self::range::Range;
use self::text::{Formatted, Length, Pattern};
use self::types::OfType;
use crate::Cluster;
use crate::column::{Column, filled};
use crate::measure::{Measure, Rows, Tally, Worker};
use crate::outcome::{Failures, Outcome};
use crate::plan::Planner;

/// What one value must meet. Each thread has a copy of its own, as a regular expression needs to be quick.
trait Test: Copied + Send + Sync {
    /// Whether a stored value, which is not NULL, passes.
    fn passes(&self, stored: Value) -> bool;

    /// The same for each cell of `array`, if there is a kernel for it. What it gives for a NULL has no meaning.
    fn kernel(&self, _array: &dyn Array) -> Option<BooleanBuffer> {
        None
    }

    /// The same for a `cell` in Spark's SQL. What it gives for a NULL has no meaning.
    fn in_spark(&self, cell: &str) -> Attempt<String>;
}

trait Copied {
    fn copied(&self) -> Box<dyn Test>;
}

impl<T: Test + Clone + 'static> Copied for T {
    fn copied(&self) -> Box<dyn Test> {
        Box::new(self.clone())
    }
}

struct Values {
    column: Column,
    required: bool,
    tests: Vec<Box<dyn Test>>,
    /// Why the column fails whatever its values are.
    refuted: Option<String>,
    tally: Tally,
}

pub fn plan(planner: &mut Planner, rules: &[ValueRule]) -> Result<Box<dyn Measure>> {
    let column = planner.subject()?;
    let (field, mut tests, mut refuted) = (&column.field, Vec::<Box<dyn Test>>::new(), None);
    for rule in rules {
        tests.push(match rule {
            ValueRule::Required => continue,
            ValueRule::Type(value_type) => {
                let test = OfType::new(planner.reader(&column, Some(*value_type))?, *value_type);
                refuted = test.refutation();
                Box::new(test)
            }
            ValueRule::In(members) | ValueRule::NotIn(members) if members.is_empty() => {
                return Err(Error::new("the rule lists no value").help("write the values like [open, closed]"));
            }
            ValueRule::Matches(pattern) | ValueRule::NotMatches(pattern) if pattern.is_empty() => {
                return Err(Error::new("the pattern is empty").help("write it in single quotes"));
            }
            ValueRule::In(members) => Box::new(Members::new(planner.reader(&column, None)?, members, true)),
            ValueRule::NotIn(members) => Box::new(Members::new(planner.reader(&column, None)?, members, false)),
            ValueRule::Min(bound) => Box::new(Range::plan(planner, &column, ">=", bound)?),
            ValueRule::Max(bound) => Box::new(Range::plan(planner, &column, "<=", bound)?),
            ValueRule::Above(bound) => Box::new(Range::plan(planner, &column, ">", bound)?),
            ValueRule::Below(bound) => Box::new(Range::plan(planner, &column, "<", bound)?),
            &ValueRule::Length(length) => Box::new(Length::new(field, length..=length)),
            &ValueRule::MinLength(length) => Box::new(Length::new(field, length..=u64::MAX)),
            &ValueRule::MaxLength(length) => Box::new(Length::new(field, 0..=length)),
            ValueRule::Matches(pattern) => Box::new(Pattern::new(field, pattern, true)?),
            ValueRule::NotMatches(pattern) => Box::new(Pattern::new(field, pattern, false)?),
            ValueRule::Format(format) => Box::new(Formatted::new(field, *format)?),
        });
    }
    let (required, tally) = (rules.contains(&ValueRule::Required), Tally::new(&planner.context));
    Ok(Box::new(Values { column, required, tests, refuted, tally }))
}

impl Values {
    fn judge(&self) -> Judge<'_> {
        let tests = self.tests.iter().map(|test| test.copied()).collect();
        Judge { field: &self.column.field, tests, dictionary: None }
    }

    /// The rows that are evaluated, and those that fail.
    fn fates(&self, judge: &mut Judge, rows: &Rows) -> Result<[BooleanBuffer; 2]> {
        let cells = rows.cells(&self.column)?;
        let Judged { filled, passing } = judge.judge(&cells.array);
        let fates = match self.required {
            true => [BooleanBuffer::new_set(filled.len()), !&(&filled & &passing)],
            false => [filled.clone(), &filled & &!&passing],
        };
        Ok(fates.map(|values| cells.rows_with(values, rows.len())))
    }
}

impl Measure for Values {
    fn worker(&self) -> Option<Box<dyn Worker + '_>> {
        let mut judge = self.judge();
        Some(Box::new(move |rows: &Rows| {
            let [evaluated, failed] = self.fates(&mut judge, rows)?;
            self.tally.evaluate(rows, evaluated);
            self.tally.fail(rows, failed)
        }))
    }

    fn failing(&self, rows: &Rows) -> Result<BooleanBuffer> {
        self.fates(&mut self.judge(), rows).map(|[_, failed]| failed)
    }

    fn finish(self: Box<Self>, end: u64) -> Result<Outcome> {
        let mut outcome = self.tally.finish(RowSet::new(end))?;
        if self.refuted.is_some() && outcome.evaluated_rows == Some(0) {
            outcome.failures = Failures::Whole(Some(false));
        }
        Ok(Outcome { detail: self.refuted, ..outcome })
    }

    fn on_cluster(&self, cluster: &dyn Cluster, _: &str) -> Attempt<Option<String>> {
        let cell = self.column.in_spark(cluster.data(false).schema())?;
        let tests = self.tests.iter().map(|test| test.in_spark(&cell)).chain([Ok("true".to_owned())]);
        let (passes, missing) =
            (tests.collect::<Attempt<Vec<_>>>()?.join(" AND "), if self.required { "false" } else { "NULL" });
        Ok(Some(format!("IF({cell} IS NULL, {missing}, {passes})")))
    }
}

/// Which cells are not NULL, and which pass.
struct Judged {
    filled: BooleanBuffer,
    passing: BooleanBuffer,
}

struct Judge<'a> {
    field: &'a Field,
    tests: Vec<Box<dyn Test>>,
    /// The last dictionary, with what became of its entries.
    dictionary: Option<(ArrayRef, Judged)>,
}

impl Judge<'_> {
    fn judge(&mut self, array: &dyn Array) -> Judged {
        let Some(entries) = array.as_any_dictionary_opt().map(|array| array.values()) else {
            return self.judge_plain(array);
        };
        let known = self.dictionary.take().filter(|(known, _)| Arc::ptr_eq(known, entries));
        let known = known.unwrap_or_else(|| (entries.clone(), self.judge(entries)));
        let Judged { filled, passing } = &self.dictionary.insert(known).1;
        let filled = array.nulls().iter().fold(by_key(array, filled), |filled, keyed| &filled & keyed.inner());
        Judged { filled, passing: by_key(array, passing) }
    }

    fn judge_plain(&self, array: &dyn Array) -> Judged {
        let (field, all) = (self.field, BooleanBuffer::new_set(array.len()));
        let filled = filled(array, field);
        let passing = self.tests.iter().fold(all, |passing, test| {
            let passes = |row| !filled.value(row) || test.passes(cell(array, row, field));
            &passing & &test.kernel(array).unwrap_or_else(|| BooleanBuffer::collect_bool(array.len(), passes))
        });
        Judged { filled, passing }
    }
}

/// For each row of a dictionary array, the bit of its entry.
fn by_key(array: &dyn Array, bits: &BooleanBuffer) -> BooleanBuffer {
    if bits.count_set_bits() == bits.len() {
        return BooleanBuffer::new_set(array.len());
    }
    // The key under a NULL may be anything.
    let bit = |key: usize| key < bits.len() && bits.value(key);
    downcast_dictionary_array!(
        array => {
            let keys = array.keys().values();
            BooleanBuffer::collect_bool(keys.len(), |row| bit(keys[row].as_usize()))
        },
        other => unreachable!("{other} is not a dictionary")
    )
}

/// `array` as text, if its bytes are just what the values of `field` are.
fn plain_text<'a>(array: &'a dyn Array, field: &Field) -> Option<&'a StringArray> {
    array.as_string_opt().filter(|_| Kind::of(field).is_text() && !Mark::Char.is_on(field))
}

/// For each of `texts`, what `quick` says from the array's bytes from its start on and its length, or else what the
/// `test` says.
#[inline(always)]
fn each_text(
    texts: &StringArray,
    field: &Field,
    test: &impl Test,
    mut quick: impl FnMut(&[u8], usize) -> Option<bool>,
) -> BooleanBuffer {
    let (offsets, bytes, undeclared) = (texts.value_offsets(), texts.value_data(), Mark::Undeclared.is_on(field));
    BooleanBuffer::collect_bool(
        texts.len(),
        #[inline(always)]
        |row| {
            let (start, length) = (offsets[row] as usize, (offsets[row + 1] - offsets[row]) as usize);
            (length == 0 && undeclared)
                || texts.is_null(row)
                || quick(&bytes[start..], length).unwrap_or_else(|| test.passes(Value::text(texts.value(row))))
        },
    )
}
