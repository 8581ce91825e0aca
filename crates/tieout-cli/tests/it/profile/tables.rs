//! Random columns for profiles.

use arrow::array::ArrayRef;

use crate::support::Random;
use crate::support::tables::typed;

/// The Arrow types of the columns that [`column`] makes.
pub const TYPES: [&str; 10] = [
    "Int8",
    "Int64",
    "UInt64",
    "Decimal128(12, 2)",
    "Decimal128(38, 2)",
    "Float64",
    "Boolean",
    "Date32",
    "Timestamp(µs)",
    "Utf8",
];

/// So many cells of one type, each made from one of `spread` numbers. With them come those numbers, which are in the
/// order of the cells and are equal where the cells are.
pub fn column(random: &mut Random, arrow_type: &str, rows: usize, spread: i64) -> (ArrayRef, Vec<Option<i64>>) {
    let spread = spread.min(match arrow_type {
        "Boolean" => 2,
        "Int8" => 200,
        _ => 100_000,
    });
    let nulls = random.pick(&[0, 0, 10, 90]);
    let numbers: Vec<_> = (0..rows).map(|_| (!random.percent(nulls)).then(|| random.within(0..spread))).collect();
    let date = |n: i64| format!("{}-{:02}-{:02}", 1900 + n / 336, n / 28 % 12 + 1, n % 28 + 1);
    let text = |n: i64| match arrow_type {
        "Boolean" => (n > 0).to_string(),
        "UInt64" => (u64::MAX - 200_000 + n as u64).to_string(),
        "Decimal128(12, 2)" => format!("{}.{:02}", n / 100, n % 100),
        "Decimal128(38, 2)" => format!("9{n:035}.25"),
        "Float64" => ((n - 50) as f64 / 8.0).to_string(),
        "Date32" => date(n),
        "Timestamp(µs)" => format!("{}T{:02}:30:00", date(n / 20), n % 20 + 1),
        "Utf8" => format!("v{n:06}{}", "é".repeat(if n % 7 == 3 { 200 } else { 0 })),
        _ => (n - 100).to_string(),
    };
    (typed(arrow_type, numbers.iter().map(|number| number.map(text))), numbers)
}
