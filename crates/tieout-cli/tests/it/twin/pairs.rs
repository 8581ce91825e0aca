//! Random pairs of tables.

use tieout::{DiffRequest, Key, Side, Sides};

use super::{Cell, Format, Kind, Row, Value};
use crate::support::{Random, Sandbox};

/// Text that is no number, date or boolean, and that is hard on a reader of CSV.
const TEXTS: [&str; 12] =
    ["", "a", "A", " a", "a,b", "x;y|z", "\"", "say \"hi\"", "two\nlines", "cr\r\nlf", "NA", "żółć 東京"];

/// The first columns of a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keys {
    Unique,
    /// Two columns, with NULLs.
    Composite,
    Repeated,
    /// Most rows have one key.
    Skewed,
    Absent,
}

#[derive(Clone)]
pub struct Pair {
    pub formats: Sides<Format>,
    pub keys: Keys,
    pub kinds: Vec<Kind>,
    pub rows: Sides<Vec<Row>>,
    /// The absolute tolerance in hundredths.
    pub tolerance: Option<i64>,
    /// About how many different values a column has.
    variety: i64,
    /// The percentage of cells that text files spell in the less usual way.
    respelling: usize,
}

impl Pair {
    /// Two sides that hold the same values.
    pub fn equal(random: &mut Random) -> Self {
        use Kind::*;
        let source = Format::any(random);
        let formats = Sides { source, target: if random.percent(30) { source } else { Format::any(random) } };
        let keys = random.pick(&[Keys::Unique, Keys::Composite, Keys::Repeated, Keys::Skewed, Keys::Absent]);
        let all = [Integer, Decimal, Float, Text, Text, Boolean, Date, Timestamp, List, Struct];
        // Between two text files a document is just text.
        let choices = &all[..all.len() - if formats.iter().all(|format| format.is_text()) { 2 } else { 0 }];
        let mut kinds = vec![random.pick(&[Integer, Integer, Decimal, Text, Date]), random.pick(choices)];
        kinds.extend((0..1 + random.below(4)).map(|_| random.pick(choices)));
        let (variety, respelling) = (random.pick(&[2, 6, 1000]), random.pick(&[0, 0, 5, 50]));
        let mut pair = Self { formats, keys, kinds, rows: Sides::default(), tolerance: None, variety, respelling };
        let count = random.pick(&[1, 3, 20, 20, 150, 150, 1500]);
        pair.rows.source = (0..count).map(|index| pair.row(index, count, random)).collect();
        pair.rows.target = pair.rows.source.clone();
        pair
    }

    /// Two sides that differ in any way, perhaps under a tolerance.
    pub fn any(random: &mut Random) -> Self {
        let mut pair = Self::equal(random);
        pair.tolerance = random.pick(&[None, None, None, Some(1), Some(100)]);
        let (count, damage) = (pair.rows.source.len() as i64, random.pick(&[0, 3, 30, 100]));
        for mut row in std::mem::take(&mut pair.rows.target) {
            let column = random.below(row.len());
            row[column] = pair.spell(row[column].value.clone(), random);
            match random.percent(damage).then(|| random.below(6)) {
                Some(0) => continue,
                Some(1) => pair.rows.target.push(row.clone()),
                Some(2) => pair.rows.target.push(pair.row(random.within(0..2 * count), count, random)),
                Some(_) => row[column] = pair.spell(pair.value(pair.kinds[column], random), random),
                None => {}
            }
            pair.rows.target.push(row);
        }
        pair
    }

    pub fn key_columns(&self) -> usize {
        match self.keys {
            Keys::Absent => 0,
            Keys::Composite => 2,
            _ => 1,
        }
    }

    fn row(&self, index: i64, count: i64, random: &mut Random) -> Row {
        let mut values: Vec<Value> = self.kinds.iter().map(|&kind| self.value(kind, random)).collect();
        let number = match self.keys {
            Keys::Unique => Some(index),
            Keys::Composite => Some(index / 3).filter(|_| random.percent(90)),
            Keys::Repeated => Some(random.within(0..count / 3 + 1)),
            Keys::Skewed => Some(if random.percent(80) { 0 } else { index }),
            Keys::Absent => None,
        };
        if let Some(number) = number {
            values[0] = self.nth(self.kinds[0], number, random);
        }
        values.into_iter().map(|value| self.spell(value, random)).collect()
    }

    fn spell(&self, value: Value, random: &mut Random) -> Cell {
        let has_spellings = matches!(value, Value::Boolean(_) | Value::Hundredths(_) | Value::Seconds(_));
        Cell { value, respelled: has_spellings && random.percent(self.respelling) }
    }

    pub fn value(&self, kind: Kind, random: &mut Random) -> Value {
        if random.percent(12) { Value::Null } else { self.nth(kind, random.within(0..self.variety), random) }
    }

    fn nth(&self, kind: Kind, number: i64, random: &mut Random) -> Value {
        match kind {
            Kind::Integer => Value::Hundredths((number - 1) * 100),
            Kind::Decimal | Kind::Float => Value::Hundredths(number - 1),
            Kind::Boolean => Value::Boolean(number % 2 == 0),
            Kind::Date => Value::Seconds((number - 1) * 86_400),
            Kind::Timestamp => Value::Seconds((number - 1) * 43_200 + number / 3),
            Kind::Text => Value::Text(TEXTS.get(number as usize).map_or_else(
                || format!("text {number}{}", "-".repeat(number as usize % 70)),
                |text| (*text).to_owned(),
            )),
            Kind::List => Value::Nested((0..number % 4).map(|_| self.value(Kind::Integer, random)).collect()),
            Kind::Struct => {
                Value::Nested(vec![self.nth(Kind::Decimal, number, random), self.value(Kind::Text, random)])
            }
        }
    }

    /// Writes both sides, each in a new order, and gives the request that compares them.
    pub fn request(&mut self, sandbox: &Sandbox, random: &mut Random) -> DiffRequest {
        let paths = Sides::from_fn(|side: Side| {
            if random.percent(70) {
                random.shuffle(&mut self.rows[side]);
            }
            sandbox.write(side.name(), self.formats[side].bytes(&self.kinds, &self.rows[side], random))
        });
        let mut request = DiffRequest::new(&*paths.source, &*paths.target);
        request.key = match self.key_columns() {
            0 => Key::None,
            columns => Key::of((0..columns).map(|column| format!("c{column}"))),
        };
        request.abs_tol.extend(self.tolerance.map(|hundredths| format!("{hundredths}e-2").parse().unwrap()));
        request
    }

    pub fn describe(&self) -> String {
        let (rows, Self { formats, keys, kinds, tolerance, .. }) = (self.rows.as_ref().map(Vec::len), self);
        format!("{rows:?} {formats:?} {keys:?} {kinds:?} tolerance {tolerance:?}")
    }
}
