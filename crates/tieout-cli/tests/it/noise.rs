//! Evenly random damage has no pattern and no place, and none may be invented.

use arrow::temporal_conversions::timestamp_s_to_datetime;
use tieout::Cause;

use crate::support::{Random, by_id, for_seeds, tables};

/// A column's name and type, how many values it has, and the text of each.
type Column = (&'static str, &'static str, i64, fn(i64) -> String);

fn time(seconds: i64, pattern: &str) -> String {
    timestamp_s_to_datetime(1_700_000_000 + seconds).unwrap().format(pattern).to_string()
}

const COLUMNS: [Column; 9] = [
    ("quantity", "Int32", 50, |n| n.to_string()),
    ("account", "Int64", 1_000_000_000, |n| n.to_string()),
    ("amount", "Decimal128(12, 2)", 100_000, |n| format!("{:.2}", n as f64 / 100.0)),
    ("ratio", "Float64", 1 << 40, |n| (n as f64 / 7e9).to_string()),
    ("day", "Date32", 400, |n| time(n * 86_400, "%F")),
    ("seen", "Timestamp(Microsecond, None)", 30_000_000, |n| time(n, "%F %T")),
    ("region", "Utf8", 6, |n| format!("region {n}")),
    ("product", "Utf8", 300, |n| format!("p{n:04}")),
    ("token", "Utf8", 1 << 40, |n| format!("t{n:011x}")),
];

#[derive(Debug, Clone, Copy)]
enum Damage {
    /// A cell gets any other value.
    Replaced,
    /// A cell moves by up to so many steps, either way.
    Nudged(i64),
    Lost,
    Added,
}

fn damaged(rows: &[Vec<i64>], damage: Damage, percent: usize, random: &mut Random) -> Vec<Vec<i64>> {
    let (mut damaged, only) = (Vec::new(), random.percent(50).then(|| random.below(COLUMNS.len())));
    for row in rows {
        let (mut row, column) = (row.clone(), only.unwrap_or_else(|| random.below(COLUMNS.len())));
        let values = COLUMNS[column].2;
        match random.percent(percent).then_some(damage) {
            Some(Damage::Replaced) => row[column + 1] = random.within(0..values),
            Some(Damage::Nudged(steps)) => row[column + 1] += random.within(1..steps + 1) * random.pick(&[-1, 1]),
            Some(Damage::Lost) => continue,
            Some(Damage::Added) => damaged.push(any_row(row[0] + 1, random)),
            None => {}
        }
        damaged.push(row);
    }
    damaged
}

fn any_row(id: i64, random: &mut Random) -> Vec<i64> {
    std::iter::once(id).chain(COLUMNS.iter().map(|column| random.within(0..column.2))).collect()
}

#[test]
fn no_pattern_and_no_segment_is_seen_in_noise() {
    for_seeds(240, |random, sandbox| {
        let source: Vec<_> =
            (0..random.pick(&[30, 300, 300, 2_000, 8_000])).map(|row| any_row(2 * row, random)).collect();
        let damage = random.pick(&[
            Damage::Replaced,
            Damage::Replaced,
            Damage::Nudged(5),
            Damage::Nudged(200),
            Damage::Lost,
            Damage::Added,
        ]);
        let target = damaged(&source, damage, random.pick(&[1, 5, 30, 80]), random);
        let extension = random.pick(&["csv", "parquet"]);
        let [source, target] = [("source", source), ("target", target)].map(|(name, rows)| {
            let id: Column = ("id", "Int64", 0, |n| n.to_string());
            let columns = std::iter::once(id).chain(COLUMNS).enumerate().map(|(index, (name, arrow_type, _, text))| {
                (name, tables::typed(arrow_type, rows.iter().map(|row| Some(text(row[index])))))
            });
            sandbox.save(&format!("{name}.{extension}"), &tables::table(columns))
        });
        let diff = by_id(&source, &target);
        // A cause that one cell shows by itself, such as a flipped sign, is true of that cell even by chance.
        let is_pattern = |cause: Cause| (Cause::Rounded..Cause::Unexplained).contains(&cause);
        for column in &diff.columns {
            let invented = column.causes.iter().any(|cause| is_pattern(cause.cause));
            assert!(!invented, "{damage:?} in {}: {:?}", column.name, crate::support::why(column));
        }
        assert_eq!((diff.segments, diff.patterns), (Vec::new(), Vec::new()), "{damage:?}");
    });
}
