//! Seeded tables with awkward values and every kind of fault.

use arrow::array::RecordBatch;
use serde_json::json;

use super::{Twin, counts, counts_and_causes, is_streamed};
use crate::support::{Random, tables};

/// Each column's name, its type in the source, another that the target may have, and its values.
const COLUMNS: [(&str, &str, &str, &[&str]); 8] = [
    ("n", "Int32", "Decimal128(12, 2)", &["0", "-1", "7", "100", "2147483647"]),
    ("amount", "Decimal128(12, 2)", "Float64", &["0", "0.10", "-12.34", "1234567890.12", "3"]),
    ("x", "Float64", "Float64", &["0", "-0", "NaN", "inf", "0.1", "0.30000000000000004", "1e300", "2.5"]),
    ("word", "Utf8", "Utf8", &["", " ", "a", "A", "a ", "é", "e\u{301}", "it's", "${x}\\", "😀", "line\nend"]),
    ("day", "Date32", "Timestamp(µs)", &["1970-01-01", "2024-02-29", "9999-12-31", "1900-01-01"]),
    (
        "at",
        "Timestamp(µs)",
        "Timestamp(µs, \"UTC\")",
        &["2024-04-07 02:50:00", "2024-09-29 03:00:00.000001", "1969-12-31 23:59:59"],
    ),
    ("flag", "Boolean", "Boolean", &["true", "false"]),
    ("region", "Utf8", "Utf8", &["north", "south", "east"]),
];

type Row = Vec<Option<String>>;

fn cell(column: usize, random: &mut Random) -> Option<String> {
    Some(random.pick(COLUMNS[column].3).to_owned()).filter(|_| !random.percent(12))
}

pub fn rows(count: usize, random: &mut Random) -> Vec<Row> {
    let row = |id: usize| (0..COLUMNS.len()).map(|column| cell(column, random)).chain([Some(id.to_string())]).collect();
    (0..count).map(row).collect()
}

/// The table of `rows`, in the other types if `retyped`.
pub fn table(rows: &[Row], retyped: bool) -> RecordBatch {
    let types =
        COLUMNS.iter().map(|column| (column.0, if retyped { column.2 } else { column.1 })).chain([("id", "Int64")]);
    tables::table(
        types.enumerate().map(|(at, (name, of))| (name, tables::typed(of, rows.iter().map(|row| row[at].as_ref())))),
    )
}

/// `rows` with some lost, doubled, changed, or under another key.
pub fn spoiled(rows: &[Row], random: &mut Random) -> Vec<Row> {
    let (mut spoiled, favourite) = (Vec::new(), random.below(COLUMNS.len()));
    for mut row in rows.iter().cloned() {
        match random.below(40) {
            0..3 => continue,
            3..5 => spoiled.push(row.clone()),
            5..15 => row[favourite] = cell(favourite, random),
            15..18 => {
                let column = random.below(COLUMNS.len());
                row[column] = cell(column, random);
            }
            18 => row[COLUMNS.len()] = Some(random.below(2 * rows.len()).to_string()),
            19 => row[COLUMNS.len()] = None,
            _ => {}
        }
        spoiled.push(row);
    }
    random.shuffle(&mut spoiled);
    spoiled
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn random_tables_give_the_same_counts_whether_breaks_are_fetched_or_counted() {
    const OPTIONS: [&str; 8] = [
        "-k id",
        "-k id",
        "--no-key",
        "",
        "-k region,n --ignore id",
        "-k id,word --trim --ignore-case --where 'n <> 7 or flag'",
        "-k id --abs-tol amount=0.1 --time-tol 1s",
        "--no-key --abs-tol x=0.3 --columns x,region,flag",
    ];
    let times: usize = std::env::var("TIEOUT_SEEDS").map_or(1, |times| times.parse().unwrap());
    let (fetching, counting) = (Twin::new(""), Twin::new(";tieout_fetch_rows=8"));
    for seed in 0..OPTIONS.len() * times {
        let (twin, random) = (if seed % 8 == 0 { &fetching } else { &counting }, &mut Random::new(seed as u64));
        let source = rows(400, random);
        let target = spoiled(&source, random);
        let source = if seed % 8 != 3 && random.percent(50) { spoiled(&source, random) } else { source };
        twin.sandbox.save(&format!("{seed}a.parquet"), &table(&source, false));
        twin.sandbox.save(&format!("{seed}b.parquet"), &table(&target, random.percent(50)));
        let line = format!("diff @{seed}a.parquet @{seed}b.parquet {}", OPTIONS[seed % 8]);
        twin.agree(&line, if seed % 8 == 0 { counts_and_causes } else { counts });
    }
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn one_fault_among_random_rows_is_found_and_nothing_else() {
    let times: u64 = std::env::var("TIEOUT_SEEDS").map_or(1, |times| times.parse().unwrap());
    let twin = Twin::new("");
    for seed in 0..6 * times {
        let (random, is_keyed) = (&mut Random::new(1000 + seed), seed % 2 == 0);
        let source = rows(200, random);
        let (mut target, row) = (source.clone(), random.below(source.len()));
        // Changed, only in the source, and only in the target.
        let wanted = match seed % 3 {
            0 => {
                let column = random.below(COLUMNS.len());
                // Only 0 and -0 are two spellings of one value.
                let value = |cell: &Option<String>| cell.clone().map(|cell| cell.replace("-0", "0"));
                while value(&target[row][column]) == value(&source[row][column]) {
                    target[row][column] = cell(column, random);
                }
                if is_keyed { [1, 0, 0] } else { [0, 1, 1] }
            }
            1 => {
                target.remove(row);
                [0, 1, 0]
            }
            _ => {
                target.push(source[row].clone());
                [0, 0, 1]
            }
        };
        random.shuffle(&mut target);
        twin.sandbox.save(&format!("{seed}a.parquet"), &table(&source, false));
        twin.sandbox.save(&format!("{seed}b.parquet"), &table(&target, random.percent(50)));
        let options = if is_keyed { "-k id" } else { "--no-key" };
        let report = twin.there(&format!("diff @{seed}a.parquet @{seed}b.parquet --ignore-types {options}"));
        let found = ["changed", "only_in_source", "only_in_target"].map(|fate| &report["rows"][fate]);
        assert_eq!(
            json!([found, report["verdict"], is_streamed(&report)]),
            json!([wanted, "fail", false]),
            "{seed}: {report}"
        );
    }
}
