//! A profile agrees with plain counting, and is the same however the data is stored and shared out.

use std::collections::BTreeMap;

use tieout::{ColumnProfile, Estimated, ProfileReport, ProfileRequest, Session};

use super::tables::{TYPES, column};
use crate::support::tables::{any_properties, parquet, table, texts};
use crate::support::{Random, Sandbox, any_session, for_seeds};

fn findings(session: &Session, path: &std::path::Path) -> ProfileReport {
    session.profile(&ProfileRequest::new(path)).unwrap().profile().unwrap().clone()
}

/// A cell as Arrow prints it and as a report does, in one form.
fn plain(text: &str) -> String {
    text.trim_end_matches(".0").replace('T', " ").chars().take(50).collect()
}

/// Holds a column's profile against its cells, which are given as text and by the numbers that they were made from.
fn assert_agrees(profile: &ColumnProfile, cells: &[String], numbers: &[Option<i64>]) {
    let mut sorted: Vec<_> =
        numbers.iter().zip(cells).filter_map(|(number, cell)| Some(((*number)?, plain(cell)))).collect();
    sorted.sort();
    let mut counts = BTreeMap::new();
    sorted.iter().for_each(|(_, cell)| *counts.entry(cell.clone()).or_insert(0u64) += 1);
    assert_eq!(profile.nulls as usize, cells.len() - sorted.len());
    let ends = [sorted.first(), sorted.last()].map(|end| end.map(|end| end.1.clone()));
    assert_eq!([&profile.min, &profile.max].map(|end| end.as_deref().map(plain)), ends);

    let (is_exact, distinct) = (counts.len() <= 10_000, profile.distinct.unwrap() as f64);
    assert_eq!(profile.estimated.is_empty(), is_exact);
    let margin = if profile.estimated.contains(&Estimated::Distinct) { 0.04 } else { 0.0 };
    assert!((distinct - counts.len() as f64).abs() <= margin * distinct, "{distinct} for {}", counts.len());
    let slack = if is_exact { 0 } else { sorted.len() / 50 };
    for quantile in &profile.quantiles {
        let rank = (sorted.len() * usize::from(quantile.percent)).div_ceil(100) - 1;
        let near = &sorted[rank.saturating_sub(slack)..sorted.len().min(rank + slack + 1)];
        assert!(near.iter().any(|cell| cell.1 == plain(&quantile.value)), "{quantile:?}");
    }
    let in_bars: u64 = profile.histogram.iter().map(|bin| bin.count).sum();
    assert!(profile.histogram.is_empty() || (in_bars as usize).abs_diff(sorted.len()) <= slack);
    if is_exact && profile.value_type != "integer" {
        profile.commonest.iter().for_each(|one| assert_eq!(one.count, counts[&plain(&one.value)]));
    }
    if is_exact && let Some(first) = profile.commonest.first() {
        assert_eq!(Some(&first.count), counts.values().max());
    }
    if let Some(mean) = &profile.mean {
        let all: Vec<f64> =
            numbers.iter().zip(cells).filter(|cell| cell.0.is_some()).map(|cell| cell.1.parse().unwrap()).collect();
        let plain_mean = all.iter().sum::<f64>() / all.len() as f64;
        assert!(
            (mean.parse::<f64>().unwrap() - plain_mean).abs() <= 1e-6 * plain_mean.abs() + 1e-9,
            "{mean} for {plain_mean}"
        );
    }
}

fn check(random: &mut Random, sandbox: &Sandbox, types: &[&str], rows: usize, spread: i64) {
    let columns: Vec<_> = types.iter().map(|arrow_type| column(random, arrow_type, rows, spread)).collect();
    let ids = crate::support::tables::typed("Int32", (0..rows).map(|row| Some(row.to_string())));
    let named = columns.iter().enumerate().map(|(at, column)| (format!("c{at}"), column.0.clone()));
    let data = table(named.chain([("id".to_owned(), ids)]));
    sandbox.write("a.parquet", parquet(&data, any_properties(random)));
    for path in [sandbox.path("a.parquet"), sandbox.save("a.csv", &data)] {
        let (found, mut other) = (findings(&Session::default(), &path), any_session(random));
        for (profile, (array, numbers)) in found.columns.iter().zip(&columns) {
            assert_agrees(profile, &texts(array), numbers);
        }
        other.context.batch_rows = other.context.batch_rows.max(rows / 100);
        assert_eq!(found, findings(&other, &path), "under {:?}", other.context);
    }
}

#[test]
fn few_values_are_counted_exactly() {
    for_seeds(20, |random, sandbox| {
        let (rows, spread) = (random.pick(&[1, 2, 30, 400]), random.pick(&[1, 5, 300, 100_000]));
        check(random, sandbox, &TYPES, rows, spread);
    });
}

#[test]
fn estimates_are_near_marked_and_repeatable() {
    for_seeds(1, |random, sandbox| check(random, sandbox, &["Int64", "Float64", "Utf8"], 40_000, 100_000));
}
