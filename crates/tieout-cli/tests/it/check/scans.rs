//! How often a check reads its data, and that it does read it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use tieout::arrow::datatypes::SchemaRef;
use tieout::dataset::{Dataset, Part, Scan, ScanRequest, Size};
use tieout::{CheckRequest, Input, Place, ReadOptions, Result, RuleFile, Session};

use super::{findings, told};
use crate::support::{Sandbox, tables};

const ROWS: usize = 20_000;

/// Counts the rows that are read from another dataset.
struct Counted(Arc<dyn Dataset>, AtomicUsize);

struct Counting<'a>(Box<dyn Scan + 'a>, &'a AtomicUsize);

impl Scan for Counting<'_> {
    fn next_part(&self) -> Option<Part<'_>> {
        let Part { number, batches } = self.0.next_part()?;
        let batches =
            batches.inspect(|batch| _ = self.1.fetch_add(batch.as_ref().map_or(0, |batch| batch.len()), Relaxed));
        Some(Part { number, batches: Box::new(batches) })
    }
}

impl Dataset for Counted {
    fn input(&self) -> Input {
        self.0.input()
    }

    fn schema(&self) -> &SchemaRef {
        self.0.schema()
    }

    fn size(&self) -> Size {
        self.0.size()
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        Ok(Box::new(Counting(self.0.scan(request)?, &self.1)))
    }

    fn place(&self, position: u64) -> Place {
        self.0.place(position)
    }

    fn options(&self) -> &ReadOptions {
        self.0.options()
    }
}

/// The results for rows of `id,n,day` and then a `last` one, and how many whole scans they took.
fn scans(last: &str, rules: &str) -> (Vec<String>, usize) {
    let (sandbox, session) = (Sandbox::new(), Session::default());
    let rows: String = (0..ROWS).map(|id| format!("{id},{},0{}/01/2024\n", id % 7, id % 9 + 1)).collect();
    let data = sandbox.write("data.csv", format!("id,n,day\n{rows}{last}\n"));
    let request = CheckRequest::new(&*data, &*sandbox.write("rules.yml", rules));
    let counted = Arc::new(Counted(session.open(&request.data).unwrap(), AtomicUsize::new(0)));
    let report = session.check_dataset(&request, &RuleFile::load(&request.rules).unwrap(), counted.clone()).unwrap();
    (report.check().unwrap().checks.iter().map(told).collect(), counted.1.load(Relaxed) / ROWS)
}

#[test]
fn any_number_of_rules_take_one_scan() {
    let mut rules =
        "columns:\n  id: {type: integer, unique: true, order: increasing, no_gaps: 1}\nchecks:\n".to_owned();
    for index in 0..10 {
        rules += &format!("  - {{column: n, max: {}, when: id >= {index}}}\n", 6 + index);
        rules += &format!("  - row: id + {index} >= n\n  - table: sum(n) > {index}\n");
    }
    let (results, scans) = scans("20000,7,01/01/2024", &rules);
    let failed: Vec<_> = results.iter().filter(|result| !result.contains(": pass")).collect();
    assert_eq!((results.len(), scans, failed), (34, 1, vec![&"n.max: fail 1/20001 @20002".to_owned()]));
}

#[test]
fn a_last_row_overturns_the_guess_at_a_type() {
    let rules = "checks: [{name: row, row: n <= 6}, {name: sum, table: sum(n) > 0}]";
    assert_eq!(scans("0,6.5,", rules).0, ["row: fail 1/20001 @20002", "sum: pass; sum(n) is 60003.5"]);
    assert_eq!(scans("0,99999999999999999999,", rules).0[0], "row: fail 1/20001 @20002");
    assert_eq!(scans("0,NA,", rules).0[0], "row: error; the column `n` is text, but is used as a number");
}

#[test]
fn a_last_row_settles_a_spelling() {
    let rules = "columns: {day: {max: 2024-01-31}, n: {max: 6.4}}";
    assert_eq!(scans("0,6,31/01/2024", rules).0, ["day.max: pass 0/20001", "n.max: pass 0/20001"]);
    let (results, _) = scans("0,\"6,3\",01/31/2024", rules);
    assert!(
        results[0].starts_with("day.max: fail 17777/20001 @3 @4") && results[1] == "n.max: pass 0/20001",
        "{results:?}"
    );
}

#[test]
fn no_answer_comes_from_parquet_statistics() {
    let (sandbox, numbers) = (Sandbox::new(), [1_000_001i64, 1_000_002, 1_000_003]);
    let floats = tables::typed("Float64", ["1", "NaN", "2"].map(Some));
    let table = tables::table([("n", tables::typed("Int64", numbers.map(|n| Some(n.to_string())))), ("f", floats)]);
    let plain = WriterProperties::builder().set_dictionary_enabled(false).set_compression(Compression::UNCOMPRESSED);
    let mut bytes = tables::parquet(&table, plain.build());
    // The middle value is in no statistic, so they go on saying that all is within bounds. They leave NaN out too.
    let at = bytes.windows(8).position(|word| word == numbers[1].to_le_bytes()).unwrap();
    bytes[at..at + 8].copy_from_slice(&(-5i64).to_le_bytes());
    sandbox.write("data.parquet", bytes);
    let rules =
        "columns: {n: {min: 0}, f: {max: 2}}\nchecks: [{name: row, row: n > 0}, {name: least, table: min(n) > 0}]";
    let results: Vec<_> =
        findings(&Session::default(), &sandbox, "data.parquet", rules).checks.iter().map(told).collect();
    assert_eq!(results, ["n.min: fail 1/3 @2", "f.max: fail 1/3 @2", "row: fail 1/3 @2", "least: fail; min(n) is -5"]);
}
