//! Random tables, checked at any batch size and memory limit, against answers worked out in the plainest way.

use std::collections::{BTreeMap, BTreeSet};

use super::findings;
use crate::support::{Random, any_session, for_seeds, tables};

struct Row {
    group: i64,
    key: Option<i64>,
    /// In hundredths.
    amount: Option<i64>,
    /// Days after 2024-01-01.
    day: Option<i64>,
    word: Option<&'static str>,
}

fn rows(random: &mut Random) -> Vec<Row> {
    let (count, keys) = (random.pick(&[1, 40, 700]), random.pick(&[3, 600, 100_000]));
    let row = |_| Row {
        group: random.within(0..4),
        key: Some(random.within(-keys..keys)).filter(|_| random.percent(95)),
        amount: Some(random.within(-300..300)).filter(|_| random.percent(90)),
        day: Some(random.within(0..28)).filter(|_| random.percent(90)),
        word: random.pick(&[None, Some("a"), Some("ab"), Some("é"), Some("éé"), Some("Abc")]),
    };
    (0..count).map(row).collect()
}

fn hundredths(amount: i64) -> String {
    format!("{}{}.{:02}", if amount < 0 { "-" } else { "" }, amount.abs() / 100, amount.abs() % 100)
}

fn date(day: i64) -> String {
    format!("2024-01-{:02}", day + 1)
}

/// A rule, and for each row whether it passes; `None` where it is passed over.
type Expected = (String, Vec<Option<bool>>);

fn expected(rows: &[Row], known: &BTreeSet<i64>, random: &mut Random) -> Vec<Expected> {
    let (bound, day) = (random.within(-300..300), random.within(0..28));
    let each = |rule: &str, passes: &dyn Fn(usize, &Row) -> Option<bool>| {
        (rule.to_owned(), rows.iter().enumerate().map(|(at, row)| passes(at, row)).collect())
    };
    let fellows = |row: &Row| {
        let group = row.group;
        rows.iter().enumerate().filter(move |other| other.1.group == group)
    };
    let (limit, latest) = (hundredths(bound), date(day));
    vec![
        each("column: amount, required: true", &|_, row| Some(row.amount.is_some())),
        each(&format!("column: amount, min: {limit}"), &|_, row| Some(row.amount? >= bound)),
        each(&format!("column: amount, above: {limit}"), &|_, row| Some(row.amount? > bound)),
        each(&format!("column: amount, max: {limit}, when: g = 1"), &|_, row| {
            (row.group == 1).then_some(row.amount? <= bound)
        }),
        each(&format!("column: key, below: {limit}"), &|_, row| Some(row.key? * 100 < bound)),
        each("column: amount, type: integer", &|_, row| Some(row.amount? % 100 == 0)),
        each(&format!("column: day, below: {latest}"), &|_, row| Some(row.day? < day)),
        each("column: key, not_in: [0, 1.0, -2]", &|_, row| Some(![0, 1, -2].contains(&row.key?))),
        each("column: word, in: [a, éé]", &|_, row| Some(["a", "éé"].contains(&row.word?))),
        each("column: word, length: 2", &|_, row| Some(row.word?.chars().count() == 2)),
        each("column: word, matches: '[a-z]+'", &|_, row| {
            Some(row.word?.bytes().all(|byte| byte.is_ascii_lowercase()))
        }),
        each(
            &format!("row: amount < key or day > '{latest}', when: amount + key is not null and day is not null"),
            &|_, row| Some((row.amount? < row.key? * 100) | (row.day? > day)),
        ),
        each("unique: [g, key]", &|_, row| {
            row.key.map(|_| fellows(row).filter(|other| other.1.key == row.key).count() == 1)
        }),
        each("column: key, references: {data: known.csv}", &|_, row| Some(known.contains(&row.key?))),
        each("column: amount, order: not_increasing, by: g", &|at, row| {
            let before = fellows(row).take_while(|other| other.0 < at).filter_map(|other| other.1.amount).last();
            row.amount.map(|amount| before.is_none_or(|before| amount <= before))
        }),
        each("column: key, no_gaps: 2, by: g", &|_, row| {
            let key = row.key?;
            Some(
                fellows(row)
                    .filter_map(|other| other.1.key)
                    .filter(|&other| other < key)
                    .max()
                    .is_none_or(|below| key - below <= 2),
            )
        }),
    ]
}

/// Rules of the whole table that hold exactly.
fn measures(rows: &[Row]) -> Vec<String> {
    let mut amounts: Vec<i64> = rows.iter().filter_map(|row| row.amount).collect();
    amounts.sort_unstable();
    let mut sizes = BTreeMap::new();
    rows.iter().for_each(|row| *sizes.entry(row.group).or_insert(0) += 1);
    let (least, most) = (sizes.values().min().unwrap(), sizes.values().max().unwrap());
    let mut rules = vec![
        format!("column: amount, distinct: {{equals: {}}}", BTreeSet::from_iter(&amounts).len()),
        format!("rows: {{min: {least}, max: {most}}}, by: g"),
    ];
    if !amounts.is_empty() {
        let quantile = hundredths(amounts[(amounts.len() * 3).div_ceil(10) - 1]);
        rules.push(format!("column: amount, quantile: {{at: 0.3, min: {quantile}, max: {quantile}}}"));
        rules.push(format!("table: 'sum(amount) = {}'", hundredths(amounts.iter().sum())));
    }
    rules
}

#[test]
fn every_rule_agrees_with_its_slow_twin() {
    for_seeds(12, |random, sandbox| {
        let rows = rows(random);
        let known: BTreeSet<i64> =
            rows.iter().filter_map(|row| row.key).filter(|_| random.percent(70)).chain(1000..1600).collect();
        sandbox.write("known.csv", known.iter().fold("key\n".to_owned(), |text, key| format!("{text}{key}\n")));
        let column =
            |arrow_type: &str, text: fn(&Row) -> Option<String>| tables::typed(arrow_type, rows.iter().map(text));
        let table = tables::table([
            ("g", column("Int8", |row| Some(row.group.to_string()))),
            ("key", column(random.pick(&["Int32", "Int64"]), |row| Some(row.key?.to_string()))),
            (
                "amount",
                column(random.pick(&["Decimal128(9, 2)", "Decimal128(30, 4)", "Float64", "Float32"]), |row| {
                    row.amount.map(hundredths)
                }),
            ),
            ("day", column(random.pick(&["Date32", "Timestamp(ms)"]), |row| row.day.map(date))),
            ("word", column("Utf8", |row| row.word.map(str::to_owned))),
        ]);
        sandbox.save("data.csv", &table);
        sandbox.write("data.parquet", tables::parquet(&table, tables::any_properties(random)));

        let (expected, measures) = (expected(&rows, &known, random), measures(&rows));
        let rules = expected.iter().map(|rule| &rule.0).chain(&measures).map(|rule| format!("  - {{{rule}}}\n"));
        let rules = format!("checks:\n{}", rules.collect::<String>());
        for (data, first_line) in [("data.csv", 2), ("data.parquet", 1)] {
            let report = findings(&any_session(random), sandbox, data, &rules);
            for (check, (rule, passes)) in report.checks.iter().zip(&expected) {
                let failed = (first_line..).zip(passes).filter(|row| *row.1 == Some(false)).map(|row| row.0);
                let lines = check.examples.iter().map(|example| example.at.as_ref().unwrap().line);
                assert_eq!(
                    (&check.error, lines.collect::<Vec<_>>(), check.evaluated_rows),
                    (&None, failed.collect(), Some(passes.iter().flatten().count() as u64)),
                    "{rule} on {data}"
                );
            }
            for check in &report.checks[expected.len()..] {
                assert_eq!(check.verdict, tieout::Verdict::Pass, "{check:?} on {data}");
            }
        }
    });
}

#[test]
fn patterns_match_alike_in_large_batches_and_row_by_row() {
    let patterns =
        ["a+", "a|ab", "[a-b]+( [a-b]+)*", "a*?b?", "(?i)é.", "[^a]*", "a{3}b{9}", r"a\b.*", "(?m)a$.*", "^a$|b"];
    let rules: String =
        patterns.iter().map(|pattern| format!("  - {{column: word, matches: '{pattern}'}}\n")).collect();
    for_seeds(1, |random, sandbox| {
        let word =
            |_| (0..1 + random.below(4)).map(|_| random.pick(&["a", "a", "b", " ", "é", "É"])).collect::<String>();
        let words = (0..400).map(word).chain(["aaabbbbbbbbb".to_owned()]);
        sandbox.write("data.csv", words.fold("id,word\n".to_owned(), |text, word| format!("{text}0,\"{word}\"\n")));
        let [large, single] = [1000, 1].map(|rows| {
            let mut session = tieout::Session::default();
            session.context.batch_rows = rows;
            findings(&session, sandbox, "data.csv", &format!("checks:\n{rules}")).checks
        });
        assert!(large.iter().all(|check| matches!(check.failed_rows, Some(1..=400))), "{large:?}");
        assert_eq!(large, single);
    });
}
