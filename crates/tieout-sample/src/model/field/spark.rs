//! A value's [`Standing`], in Spark's SQL.

use std::str::FromStr;

use arrow::datatypes::Schema;
use tieout_check::{comparable, written};
use tieout_sql::spark::{Attempt, cannot, pattern, text};
use tieout_values::Value;
use tieout_values::column::Kind;

use super::{Field, Standing};

impl Field {
    /// Text that reads as the standing of a cell, and that is empty for NULL.
    pub fn standing_in_spark(&self, schema: &Schema) -> Attempt<String> {
        let (cell, field) = (self.column.in_spark(schema)?, &self.column.field);
        let is_stored = self.reader.as_ref().map_or(Kind::of(field) == Kind::Text, |reader| reader.reads_as_stored());
        let is_float = matches!(Kind::of(field), Kind::Float(_));
        let compared = |values: &[Value]| match is_stored {
            true => comparable(&cell, field, &values.iter().collect::<Vec<_>>()),
            false => cannot("Spark does not read its values as tieout does"),
        };
        let (mut point, mut bound) = ("0".to_owned(), "0".to_owned());
        if !self.points.is_empty() {
            // To add 0 makes 0 of -0.
            let (cell, points) = compared(&self.points)?;
            point =
                format!("array_position(array({}), {cell}{})", points.join(", "), if is_float { " + 0D" } else { "" });
        }
        if !self.bounds.is_empty() {
            let (cell, bounds) = compared(&self.bounds)?;
            let case = |(at, bound)| {
                format!(" WHEN {cell} < {bound} THEN {} WHEN {cell} = {bound} THEN {}", 2 * at, 2 * at + 1)
            };
            let unordered = if is_float { format!(" WHEN isnan({cell}) THEN -1") } else { String::new() };
            let cases: String = bounds.iter().enumerate().map(case).collect();
            bound = format!("CASE{unordered}{cases} ELSE {} END", 2 * bounds.len());
        }

        let (tests, is_bytes) = (&self.tests, Kind::of(field) == Kind::Binary);
        let spelled =
            || if Kind::of(field) == Kind::Json { cannot("it holds documents") } else { written(&cell, field) };
        let mut passed = Vec::new();
        for (lengths, bit) in &tests.lengths {
            let [least, most] = [lengths.start(), lengths.end()].map(|&end| end.min(i32::MAX as u64));
            passed.push(match least == 0 && most == i32::MAX as u64 {
                true => (*bit, "true".to_owned()),
                false => (
                    *bit,
                    format!("length({}) BETWEEN {least} AND {most}", if is_bytes { cell.clone() } else { spelled()? }),
                ),
            });
        }
        let wholes = tests.wholes.patterns().iter().map(String::as_str).zip(&tests.whole_bits);
        for (regex, bit) in
            wholes.chain(tests.characters.iter().chain(&tests.searches).map(|test| (test.0.as_str(), &test.1)))
        {
            passed.push((*bit, format!("{} RLIKE {}", spelled()?, text(&pattern(regex)?))));
        }
        passed.sort_unstable();
        let bits: String = passed.iter().rev().map(|test| format!(", IF({}, '1', '0')", test.1)).collect();
        Ok(format!("IF({cell} IS NULL, '', concat(CAST({point} AS STRING), ' ', CAST({bound} AS STRING), ' 0'{bits}))"))
    }
}

/// The number of its point from 1, or 0; its place among the bounds, or -1; and the bits of the tests that it passes.
impl FromStr for Standing {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let [point, bound, passed] = text.split(' ').collect::<Vec<_>>()[..] else { return Err(()) };
        let point = (2 * point.parse::<u32>().map_err(drop)?).saturating_sub(1);
        Ok(Self { point, bound: bound.parse().ok(), passed: u128::from_str_radix(passed, 2).map_err(drop)? })
    }
}
