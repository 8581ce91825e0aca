//! Random rows, the least changes to them, and their forms as Arrow, text, JSON and SQL.

use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray, RecordBatch, StructArray};
use arrow::datatypes::{Field, Int64Type};
use serde_json::{Value, json};

use crate::support::{Random, tables};

/// Each column is its own kind of value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Column {
    /// The key. It counts from 1, and the row that has 1 has no NULL.
    Id,
    /// One of a few words, as a dictionary or a partition has them.
    Region,
    /// An integer of 32 bits.
    Units,
    /// An integer that no float holds.
    Big,
    /// A decimal of two places.
    Amount,
    /// A float of 17 digits.
    Ratio,
    Flag,
    Day,
    /// A timestamp with microseconds.
    Stamp,
    /// Up to 16 letters.
    Word,
    /// Up to 300 bytes, with quotes, separators, line ends and outer spaces. It is never empty.
    Note,
    /// A list of integers.
    Tags,
    /// A struct of a text and an integer.
    Home,
}

use Column::*;

pub const COLUMNS: [Column; 13] = [Id, Region, Units, Big, Amount, Ratio, Flag, Day, Stamp, Word, Note, Tags, Home];
pub const NESTED: [Column; 2] = [Tags, Home];

impl Column {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// A type that holds it in most dialects of SQL. Nested values are JSON in text.
    pub fn sql_type(self) -> &'static str {
        match self {
            Id | Big => "BIGINT",
            Units => "INTEGER",
            Amount => "DECIMAL(12, 2)",
            Ratio => "DOUBLE PRECISION",
            Flag => "BOOLEAN",
            Day => "DATE",
            Stamp => "TIMESTAMP(6)",
            Region | Word | Note | Tags | Home => "TEXT",
        }
    }

    /// Whether JSON and SQL write it in quotes.
    fn is_quoted(self) -> bool {
        matches!(self, Region | Day | Stamp | Word | Note)
    }

    pub fn any(self, random: &mut Random) -> String {
        let text = |pieces: &[&str], most: usize, random: &mut Random| -> String {
            (0..=random.below(most)).map(|_| random.pick(pieces)).collect()
        };
        match self {
            Id | Units => random.within(-40_000..40_000).to_string(),
            Region => random.pick(&["north", "south", "east"]).to_owned(),
            Big => (random.pick(&[1, -1]) * random.within(1 << 53..1 << 62)).to_string(),
            Amount => cents(random.within(-9_999_999..9_999_999)),
            Ratio => format!("{:?}", random.within(1..1 << 52) as f64 / random.pick(&[3e9, -7e15, 1.1e19])),
            Flag => random.percent(50).to_string(),
            Day => format!("{}-{:02}-{:02}", random.within(1950..2030), random.within(1..13), random.within(1..28)),
            Stamp => {
                let (day, minute) = (random.within(10..29), random.within(10..60));
                format!("2024-03-{day} 02:{minute}:59.{:06}", random.below(999_999))
            }
            Word => text(&["a", "b", "q", "é", "日"], 12, random),
            Note => {
                let pieces = ["a", "B", " ", "é", "😀", "\"", "'", ",", ";", "\t", "\n", "<&>", "some longer words"];
                ["x".to_owned(), text(&pieces, random.pick(&[3, 16]), random)].concat()
            }
            Tags => json!(Vec::from_iter((0..random.below(4)).map(|_| random.below(9)))).to_string(),
            Home => json!({"city": Word.any(random), "zip": random.below(9999)}).to_string(),
        }
    }

    /// A value as near to `value` as another can be.
    pub fn next_to(self, value: &str, random: &mut Random) -> String {
        let last = |digits: usize| {
            let (start, end) = value.split_at(value.len() - digits);
            format!("{start}{:0digits$}", end.parse::<u32>().unwrap() + 1)
        };
        match self {
            Id | Units | Big => (value.parse::<i64>().unwrap() + 1).to_string(),
            Region => if value == "north" { "south" } else { "north" }.to_owned(),
            Amount => cents(value.replace('.', "").parse::<i64>().unwrap() + 1),
            Ratio => format!("{:?}", value.parse::<f64>().unwrap().next_up()),
            Flag => (value == "false").to_string(),
            Day => last(2),
            Stamp => last(6),
            Word => format!("{value}a"),
            Note => match random.below(4) {
                0 => format!("{value} "),
                1 => value.replacen('x', "X", 1),
                _ => {
                    let mut letters: Vec<char> = value.chars().collect();
                    let at = random.below(letters.len());
                    letters[at] = 'z';
                    letters.into_iter().collect()
                }
            },
            Tags => {
                let tags: Vec<u64> = serde_json::from_str(value).unwrap();
                let reversed = Vec::from_iter(tags.iter().rev().copied());
                json!(if reversed == tags { [tags, vec![0]].concat() } else { reversed }).to_string()
            }
            Home => {
                let mut home: Value = serde_json::from_str(value).unwrap();
                home["zip"] = if random.percent(50) { Value::Null } else { json!(home["zip"].as_u64().unwrap() + 1) };
                home.to_string()
            }
        }
    }

    fn array(self, cells: Vec<Option<&str>>) -> ArrayRef {
        let parsed = || cells.iter().map(|cell| cell.map(|cell| serde_json::from_str::<Value>(cell).unwrap()));
        let arrow_type = match self {
            Id | Big => "Int64",
            Units => "Int32",
            Amount => "Decimal128(12, 2)",
            Ratio => "Float64",
            Flag => "Boolean",
            Day => "Date32",
            Stamp => "Timestamp(µs)",
            Region | Word | Note => "Utf8",
            Tags => {
                let list = |tags: Value| Vec::from_iter(tags.as_array().unwrap().iter().map(Value::as_i64));
                return Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(parsed().map(|it| it.map(list))));
            }
            Home => {
                let cities = parsed().map(|home| home?["city"].as_str().map(str::to_owned));
                let zips = parsed().map(|home| home?["zip"].as_u64().map(|zip| zip.to_string()));
                let arrays = vec![tables::typed("Utf8", cities), tables::typed("Int64", zips)];
                let field = |(name, array): (&str, &ArrayRef)| Field::new(name, array.data_type().clone(), true);
                let fields = ["city", "zip"].into_iter().zip(&arrays).map(field).collect();
                return Arc::new(StructArray::new(fields, arrays, Some(cells.iter().map(Option::is_some).collect())));
            }
        };
        tables::typed(arrow_type, cells)
    }
}

fn cents(cents: i64) -> String {
    format!("{}{}.{:02}", if cents < 0 { "-" } else { "" }, cents.abs() / 100, cents.abs() % 100)
}

/// A value for each column, as text. Nested values are JSON.
pub type Row = Vec<Option<String>>;

#[derive(Clone)]
pub struct Table {
    /// The first is [`Column::Id`], and the second [`Column::Region`].
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
}

impl Table {
    pub fn any(columns: Vec<Column>, count: usize, random: &mut Random) -> Self {
        let row = |id: usize| {
            let others = columns[1..].iter().map(|own| Some(own.any(random)).filter(|_| id == 1 || random.percent(90)));
            std::iter::once(Some(id.to_string())).chain(others).collect()
        };
        let mut rows: Vec<Row> = (1..=count).map(row).collect();
        random.shuffle(&mut rows);
        Self { columns, rows }
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name()).collect()
    }

    pub fn index(&self, column: Column) -> usize {
        self.columns.iter().position(|&own| own == column).unwrap()
    }

    pub fn cells(&self, column: Column) -> Vec<Option<&str>> {
        self.rows.iter().map(|row| row[self.index(column)].as_deref()).collect()
    }

    pub fn batch(&self) -> RecordBatch {
        let arrays = self.columns.iter().map(|&own| (own.name(), own.array(self.cells(own)), true));
        RecordBatch::try_from_iter_with_nullable(arrays).unwrap()
    }

    /// The rows, with this word for NULL.
    pub fn texts(&self, null: &str) -> Vec<Vec<String>> {
        self.rows
            .iter()
            .map(|row| row.iter().map(|cell| cell.as_deref().unwrap_or(null).to_owned()).collect())
            .collect()
    }

    pub fn delimited(&self, dialect: &csv::WriterBuilder) -> Vec<u8> {
        tables::csv(&[vec![self.names()], self.texts("")].concat(), dialect)
    }

    pub fn csv(&self) -> Vec<u8> {
        self.delimited(&csv::WriterBuilder::new())
    }

    /// A JSON object for each row.
    pub fn objects(&self) -> Vec<String> {
        let field = |(column, cell): (&Column, &Option<String>)| match cell {
            Some(text) if !column.is_quoted() => format!("\"{}\":{text}", column.name()),
            _ => format!("\"{}\":{}", column.name(), json!(cell)),
        };
        let object = |row: &Row| format!("{{{}}}", Vec::from_iter(self.columns.iter().zip(row).map(field)).join(","));
        self.rows.iter().map(object).collect()
    }

    /// Statements that make the table `name` with the types that `type_of` gives, and fill it. No text has a backslash.
    pub fn sql(&self, name: &str, type_of: impl Fn(Column) -> &'static str) -> String {
        let literal = |(column, cell): (&Column, &Option<String>)| match cell {
            None => "NULL".to_owned(),
            Some(text) if column.is_quoted() || NESTED.contains(column) => format!("'{}'", text.replace('\'', "''")),
            Some(text) => text.clone(),
        };
        let values = |row: &Row| format!("({})", Vec::from_iter(self.columns.iter().zip(row).map(literal)).join(", "));
        let columns = Vec::from_iter(self.columns.iter().map(|&own| format!("{} {}", own.name(), type_of(own))));
        let rows = Vec::from_iter(self.rows.iter().map(values));
        format!("CREATE TABLE {name} ({}); INSERT INTO {name} VALUES {}", columns.join(", "), rows.join(", "))
    }
}
