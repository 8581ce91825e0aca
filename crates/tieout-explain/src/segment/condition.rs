//! A condition on one column, and how SQL writes it.

use arrow::array::Array;
use tieout_model::Side;
use tieout_values::Value;
use tieout_values::calendar::{DAY, split};
use tieout_values::column::Kind;

use super::files::FILE_COLUMN;
use crate::Case;

/// Longer text makes no short condition.
const LONGEST_TEXT: usize = 60;

/// What a condition looks at: a column, or the day of its timestamps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Feature {
    pub column: usize,
    pub by_day: bool,
    /// Whether an undeclared column has values of several kinds, and so is text to SQL.
    pub as_text: bool,
}

impl Feature {
    /// The file that a row is in, where a side has several.
    pub const FILE: Self = Self { column: usize::MAX, by_day: false, as_text: false };

    /// The feature of one cell, unless no short condition can name it.
    pub fn value(self, case: &Case, side: Side, array: &dyn Array, row: usize) -> Option<Value<'static>> {
        let form = case.form(self.column);
        let stored = form.cell(side, array, row);
        let declared = form.kind(side) != Kind::Undeclared;
        let value = match form.canonical(side, stored.clone()) {
            Value::Null if !declared && stored == Value::text("") => Value::Null,
            Value::Null | Value::Text(_) | Value::Unreadable(_) => stored,
            _ if self.as_text || (declared && !matches!(stored, Value::Instant(_))) => stored,
            value => value,
        };
        Some(match value {
            Value::Instant(nanos) if self.by_day => Value::Date(split(nanos).0),
            Value::Float(float) => Value::Number(float.shortest()?),
            Value::Text(text) if text.len() > LONGEST_TEXT || text.contains(char::is_control) => return None,
            Value::Bytes(_) | Value::List(_) | Value::Record(_) | Value::Interval(..) => return None,
            value => value.into_owned(),
        })
    }

    /// Whether a range can start or end at `value`.
    pub fn is_ordered(value: &Value) -> bool {
        matches!(value, Value::Number(_) | Value::Date(_) | Value::Instant(_) | Value::Text(_))
    }
}

/// What a condition asks of its feature.
#[derive(Debug, Clone, PartialEq)]
pub enum Test {
    Is(Value<'static>),
    Between(Value<'static>, Value<'static>),
}

impl Test {
    pub fn holds(&self, value: Option<&Value>) -> bool {
        value.is_some_and(|value| match self {
            Test::Is(wanted) => value == wanted,
            Test::Between(low, high) => low <= value && value <= high,
        })
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Condition {
    pub feature: Feature,
    pub test: Test,
}

impl Condition {
    pub fn to_sql(&self, case: &Case, side: Side) -> String {
        if let (Feature::FILE, Test::Is(name)) = (self.feature, &self.test) {
            return format!("{FILE_COLUMN} = {}", literal(name));
        }
        let column = &case.plan.columns[self.feature.column];
        let name = &column.names[side];
        let name = if column.selectors[side].members.is_empty() {
            identifier(name)
        } else {
            name.split('.').map(identifier).collect::<Vec<_>>().join(".")
        };
        let subject = if self.feature.by_day { format!("CAST({name} AS DATE)") } else { name.clone() };
        match &self.test {
            Test::Is(Value::Null) => format!("{name} IS NULL"),
            Test::Is(value) => format!("{subject} = {}", literal(value)),
            Test::Between(low, high) => format!("{subject} BETWEEN {} AND {}", literal(low), literal(high)),
        }
    }
}

fn identifier(name: &str) -> String {
    const RESERVED: &str = "all and any array as asc between both by case cast check column constraint create cross current_date \
        current_time current_user default desc distinct else end except exists false fetch for from full group having in inner \
        intersect interval into is join leading left like limit natural not null offset on or order outer primary references \
        right select some table then to trailing true union unique user using values when where window with";
    let plain = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && !RESERVED.split(' ').any(|word| word.eq_ignore_ascii_case(name));
    if plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

fn literal(value: &Value) -> String {
    match value {
        // Which of its spellings was met first must not show.
        Value::Number(number) => number.trimmed().to_string(),
        Value::Bool(_) => value.to_string(),
        Value::Instant(nanos) if nanos % DAY == 0 => literal(&Value::Date(split(*nanos).0)),
        _ => format!("'{}'", value.to_string().replace('\'', "''")),
    }
}
