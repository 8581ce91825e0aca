//! `dedupe` on real files.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int32Array, StructArray};
use arrow::datatypes::Field;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;
use tieout_dataset::Context;
use tieout_dedupe::dedupe;
use tieout_files::write::TableWriter;
use tieout_model::{DedupeReport, DedupeRequest, Keep, Result};

#[derive(Default)]
struct Run<'a> {
    key: &'a [&'a str],
    keep: Keep,
    mask: &'a [&'a str],
    read: &'a [&'a str],
    context: Context,
}

impl Run<'_> {
    fn between(&self, data: &Path, out: &Path) -> Result<DedupeReport> {
        let owned = |names: &[&str]| names.iter().map(|name| name.to_string()).collect::<Vec<_>>();
        let mut request = DedupeRequest::new(data, out);
        (request.key, request.keep) = (owned(self.key), self.keep);
        self.read.iter().try_for_each(|option| request.data.read.set(option))?;
        let dataset = tieout_files::open(&request.data.location, &request.data.read, &self.context)?;
        dedupe(&request, dataset, &owned(self.mask), &self.context)
    }

    fn on_file(&self, data: &Path) -> Result<(String, DedupeReport)> {
        let out = data.with_file_name("out.csv");
        let report = self.between(data, &out).inspect_err(|_| assert!(!out.exists()))?;
        Ok((fs::read_to_string(out).unwrap(), report))
    }

    fn on(&self, csv: &str) -> Result<(String, DedupeReport)> {
        let folder = TempDir::new().unwrap();
        let data = folder.path().join("data.csv");
        fs::write(&data, csv).unwrap();
        self.on_file(&data)
    }

    fn writes(&self, csv: &str) -> String {
        self.on(csv).unwrap().0
    }
}

fn by<'a>(key: &'a [&'a str]) -> Run<'a> {
    Run { key, ..Run::default() }
}

/// The figures are those of table 4.2 in doi:10.21203/rs.3.rs-1216297/v1 (CC BY 4.0).
#[test]
fn the_published_population_table_keeps_eight_rows() {
    let (written, report) =
        by(&["locid"]).on(include_str!("../../tieout-cli/tests/cases/population/source.csv")).unwrap();
    let ends = |line: &str| format!("{}:{}", line.split(',').next().unwrap(), line.rsplit(',').next().unwrap());
    let counts: Vec<String> = written.lines().skip(1).map(ends).collect();
    assert_eq!(counts, ["4:3", "8:1", "50:2", "356:3", "51:1", "36:1", "52:1", "764:1"]);
    assert_eq!((report.rows_read, report.rows_written, report.rows_repeated), (13, 8, 3));
    assert_eq!(report.key, ["LocID"]);
}

#[test]
fn rows_are_equal_by_value_and_kept_as_written() {
    let csv = "n,day\n1.50,2024-03-01\n007,x\n1.5,1 March 2024\n7,x\nNA,x\n,x\n";
    assert_eq!(by(&[]).writes(csv), "n,day,_row_count\n1.50,2024-03-01,2\n007,x,1\n7,x,1\nNA,x,1\n,x,1\n");
    let last = Run { keep: Keep::Last, read: &["nulls=NA"], ..Run::default() };
    assert_eq!(last.writes(csv), "n,day,_row_count\n007,x,1\n1.5,1 March 2024,2\n7,x,1\n,x,2\n");
}

#[test]
fn a_time_that_clocks_skipped_is_not_the_hour_after() {
    let zoned = Run { read: &["timezone=America/New_York"], ..Run::default() };
    let csv = "at\n2023-03-12 02:30:00\n2023-03-12 03:30:00\n2023-03-12T02:30\n";
    assert_eq!(zoned.writes(csv), "at,_row_count\n2023-03-12 02:30:00,2\n2023-03-12 03:30:00,1\n");
}

#[test]
fn values_do_not_slide_between_columns() {
    assert_eq!(by(&[]).on("a,b\nx,y\ny,x\nxy,\n,xy\n").unwrap().1.rows_written, 4);
}

#[test]
fn a_late_value_settles_the_spelling() {
    let csv = format!("n;x\n1.234;a\n1234;a\n{}0,5;a\n", "7;a\n".repeat(5000));
    assert_eq!(by(&["n"]).writes(&csv), "n,x,_row_count\n1.234,a,2\n7,a,5000\n\"0,5\",a,1\n");
}

#[test]
fn an_open_spelling_is_an_error_only_where_it_matters() {
    assert_eq!(by(&[]).on("day,x\n03/04/2021,a\n3/4/2021,a\n04/03/2021,a\n").unwrap().1.rows_written, 2);
    let csv = "day,x\n03/04/2021,a\n2021-04-03,a\n";
    let error = by(&[]).on(csv).unwrap_err();
    assert!(error.to_string().contains("`day`") && error.detail().help.as_ref().unwrap().contains("date-format"));
    assert_eq!(by(&["x"]).on(csv).unwrap().1.rows_written, 1);
    for (order, rows) in [("date-format=dmy", 1), ("date-format=mdy", 2)] {
        assert_eq!(Run { read: &[order], ..Run::default() }.on(csv).unwrap().1.rows_written, rows);
    }
}

#[test]
fn counts_that_the_data_has_are_added_up() {
    assert_eq!(by(&[]).writes("_row_count,a\n2,x\n3,x\n1,y\n4,z\n"), "a,_row_count\nx,5\ny,1\nz,4\n");
    let error = by(&[]).on("a,_row_count\nx,1\nx,0\n").unwrap_err();
    assert_eq!(error.detail().line, Some(3));
    assert!(by(&["_row_count"]).on("a,_row_count\nx,1\n").is_err());
    assert!(by(&[]).on("a,_row_count\nx,9223372036854775807\nx,1\n").is_err());
}

#[test]
fn blank_rows_are_skipped_and_noted() {
    let (written, report) = by(&["a"]).on("a,b\n,\n,1\n,\n").unwrap();
    assert_eq!((written.as_str(), report.rows_read), ("a,b,_row_count\n,1,1\n", 1));
    assert!(report.data.notes.contains(&"skipped 2 blank rows".to_owned()));
    assert_eq!(by(&[]).writes("a,b\n"), "a,b,_row_count\n");
}

#[test]
fn masked_columns_count_but_are_not_written() {
    let masked = Run { mask: &["ssn"], ..Run::default() };
    let written = masked.writes("id,ssn,ssn\n1,a,c\n1,b,c\n1,a,c\n");
    assert_eq!(written, "id,ssn,ssn,_row_count\n1,[masked],[masked],2\n1,[masked],[masked],1\n");
    assert!(masked.on("id,snn\n1,2\n").unwrap_err().to_string().contains("no column `ssn`"));
}

#[test]
fn an_unknown_key_offers_the_nearest_name() {
    let error = by(&["amuont"]).on("id,amount\n1,2\n").unwrap_err();
    assert_eq!(error.detail().help.as_deref(), Some("the closest name is `amount`"));
}

#[test]
fn declared_values_and_nested_keys_follow_the_value_rules() {
    let folder = TempDir::new().unwrap();
    let data = folder.path().join("data.parquet");
    let ids: ArrayRef = Arc::new(Int32Array::from(vec![1, 1, 2, 1]));
    let columns: [ArrayRef; 2] = [
        Arc::new(Float64Array::from(vec![0.0, -0.0, f64::NAN, -f64::NAN])),
        Arc::new(StructArray::try_from(vec![("id", ids)]).unwrap()),
    ];
    let fields =
        ["f", "s"].iter().zip(&columns).map(|(name, array)| Field::new(*name, array.data_type().clone(), true));
    let mut writer = TableWriter::create(&data, fields.collect(), &Context::default()).unwrap();
    writer.write(&columns).unwrap();
    writer.finish().unwrap().commit().unwrap();

    let rows = |key| by(key).on_file(&data).unwrap().1.rows_written;
    assert_eq!([rows(&[]), rows(&["f"]), rows(&["s.id"])], [3, 2, 2]);
    assert!(by(&[]).between(&data, &data).unwrap_err().to_string().contains("would replace the input"));
}

#[test]
fn one_key_may_have_far_more_rows_than_memory_holds() {
    let mut run = by(&[]);
    run.context.memory_limit = 100_000;
    assert_eq!(run.writes(&format!("a,b\n{}", "x,y\n".repeat(200_000))), "a,b,_row_count\nx,y,200000\n");
}

/// A row's number, the places that it is written with, and its letter.
type Row = (u32, usize, char);

fn line((number, places, letter): Row) -> String {
    format!("{:.places$},{letter}", f64::from(number))
}

fn naive(rows: &[Row], keyed: bool, keep: Keep) -> String {
    let mut text = "n,x,_row_count\n".to_owned();
    for (index, row) in rows.iter().enumerate() {
        let copies: Vec<usize> =
            (0..rows.len()).filter(|&other| rows[other].0 == row.0 && (keyed || rows[other].2 == row.2)).collect();
        if Some(&index) == if keep == Keep::First { copies.first() } else { copies.last() } {
            text += &format!("{},{}\n", line(*row), copies.len());
        }
    }
    text
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_setting_agrees_with_the_naive_way(
        rows in prop::collection::vec((0..150u32, 0..3usize, prop::char::range('a', 'c')), 0..600),
        keyed: bool,
        last: bool,
        threads in 1..5usize,
        batch_rows in prop::sample::select(vec![1, 7, 8192]),
        memory_limit in prop::sample::select(vec![0, 20_000, 1 << 30]),
    ) {
        let mut run = Run { keep: if last { Keep::Last } else { Keep::First }, ..by(if keyed { &["n"] } else { &[] }) };
        (run.context.threads, run.context.batch_rows, run.context.memory_limit) = (threads, batch_rows, memory_limit);
        let csv = rows.iter().fold("n,x\n".to_owned(), |csv, &row| csv + &line(row) + "\n");
        prop_assert_eq!(run.writes(&csv), naive(&rows, keyed, run.keep));
    }
}
