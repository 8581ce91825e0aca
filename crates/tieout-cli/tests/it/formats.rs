//! Files of every format, which other programs wrote: see `tests/formats/make`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tieout::dataset::{Dataset, RowSet, ScanRequest, collect};
use tieout::{Data, DiffRequest, Key, Session, Sides, Verdict};

use crate::support::{Random, Sandbox, any_session, fates, for_seeds, tables};

/// The files in a folder of `tests/formats` whose names have this start.
pub fn files(folder: &str, start: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats").join(folder)).unwrap();
    let mut paths: Vec<_> =
        entries.map(|entry| entry.unwrap().path()).filter(|path| name(path).starts_with(start)).collect();
    paths.sort();
    assert!(!paths.is_empty());
    paths
}

fn name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

fn open(session: &Session, path: &Path) -> tieout::Result<Arc<dyn Dataset>> {
    session.open(&Data::from(path))
}

/// What is wrong with the diff of each source with each target.
fn faults(sources: &[PathBuf], targets: &[PathBuf], verdict: Verdict, rows: [u64; 4]) -> Vec<String> {
    let (session, mut request, mut faults) = (Session::default(), DiffRequest::new("", ""), Vec::new());
    request.key = Key::of(["id"]);
    let [sources, targets] =
        [sources, targets].map(|paths| paths.iter().map(|path| open(&session, path).unwrap()).collect::<Vec<_>>());
    for (source, target) in sources.iter().flat_map(|source| targets.iter().map(move |target| (source, target))) {
        let report = session.diff_datasets(&request, Sides { source: source.clone(), target: target.clone() });
        if !report.as_ref().is_ok_and(|report| report.verdict == verdict && report.diff().map(fates) == Some(rows)) {
            let shown = report.map(|report| tieout::render::text(&report, Default::default()));
            faults.push(shown.unwrap_or_else(|error| error.to_string()));
        }
    }
    faults
}

#[test]
fn awkward_values_tie_out_in_every_pairing() {
    let faults = faults(&files("awkward", "same"), &files("awkward", "same"), Verdict::Pass, [6, 0, 0, 0]);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn one_changed_cell_is_found_in_every_pairing() {
    let faults = faults(&files("awkward", "same"), &files("awkward", "changed"), Verdict::Fail, [5, 1, 0, 0]);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_content_tells_the_format() {
    let sandbox = Sandbox::new();
    let copy = |path: &PathBuf| sandbox.write(&name(path).replace('.', "-"), std::fs::read(path).unwrap());
    let unnamed: Vec<_> = files("awkward", "same").iter().map(copy).collect();
    let faults = faults(&unnamed, &files("awkward", "same.parquet"), Verdict::Pass, [6, 0, 0, 0]);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn nested_values_and_every_run_tie_out_under_any_limits() {
    for_seeds(2, |random, _| {
        for path in files("rich", "") {
            let mut request = DiffRequest::new(&*path, &*files("rich", "table.parquet")[0]);
            request.key = Key::of(["id"]);
            let report = any_session(random).diff(&request).unwrap();
            let shown = tieout::render::text(&report, Default::default());
            assert_eq!((report.verdict, report.diff().map(fates)), (Verdict::Pass, Some([1300, 0, 0, 0])), "{shown}");
        }
    });
}

/// Each row's position, and its cells as text.
fn rows(dataset: &dyn Dataset, request: ScanRequest) -> tieout::Result<Vec<(u64, Vec<String>)>> {
    let mut rows = Vec::new();
    for batch in collect(dataset, request)? {
        let columns: Vec<_> = batch.columns.iter().map(|column| tables::texts(column)).collect();
        let cells = |row: usize| columns.iter().map(|column| column[row].clone()).collect();
        rows.extend(batch.positions.iter().enumerate().map(|(row, position)| (position, cells(row))));
    }
    Ok(rows)
}

fn is_binary(path: &Path) -> bool {
    !["csv", "tsv", "json", "xml", "parquet"].iter().any(|format| name(path).contains(format))
}

#[test]
fn chosen_rows_and_columns_are_those_of_a_whole_scan() {
    let mut random = Random::new(0);
    let paths = [files("rich", ""), files("awkward", "same"), files("features", "types")].concat();
    for path in paths.iter().filter(|path| is_binary(path)) {
        let (whole, session) = (Session::default(), any_session(&mut random));
        let dataset = open(&whole, path).unwrap();
        let all = rows(&*dataset, ScanRequest::all(&*dataset, &whole.context)).unwrap();
        let mut columns: Vec<usize> = (0..dataset.schema().fields().len()).rev().collect();
        columns.retain(|_| random.percent(40));
        let kept: Vec<_> = all.iter().filter(|_| random.percent(30)).collect();
        let wanted = RowSet::of(&kept.iter().map(|row| row.0).collect::<Vec<_>>());
        let expected: Vec<_> =
            kept.iter().map(|row| (row.0, columns.iter().map(|&column| row.1[column].clone()).collect())).collect();
        let found = rows(&*dataset, ScanRequest::new(columns, &session.context).only(&wanted)).unwrap();
        assert_eq!(found, expected, "{path:?}");
    }
}

/// How many rows the bytes read as, under the name of `path`.
fn count(sandbox: &Sandbox, path: &Path, bytes: &[u8]) -> tieout::Result<usize> {
    let session = Session::default();
    let dataset = open(&session, &sandbox.write(name(path), bytes))?;
    Ok(collect(&*dataset, ScanRequest::all(&*dataset, &session.context))?.iter().map(|batch| batch.len()).sum())
}

#[test]
fn a_file_that_is_cut_off_is_an_error() {
    let sandbox = Sandbox::new();
    for path in files("awkward", "same").iter().filter(|path| is_binary(path)) {
        let bytes = std::fs::read(path).unwrap();
        // The end of an xls file is padding, and nothing in Avro says that a block is the last.
        let end = if name(path) == "same.xls" { bytes.len() - 512 } else { bytes.len() };
        for length in (8..end).step_by(end / 40).chain(end - 20..end) {
            let cut = &bytes[..length];
            assert!(cut.ends_with(b"marker of blocks") || count(&sandbox, path, cut).is_err(), "{path:?} at {length}");
        }
    }
}

#[test]
fn files_joined_end_to_end_are_an_error() {
    for extension in ["orc", "null.avro", "arrow", "arrows"] {
        let [path, other] =
            ["same", "changed"].map(|start| files("awkward", &format!("{start}.{extension}")).remove(0));
        let joined = [&path, &other].map(|path| std::fs::read(path).unwrap()).concat();
        assert!(count(&Sandbox::new(), &path, &joined).is_err(), "{path:?}");
    }
}

#[test]
fn damage_is_never_taken_for_a_fault_in_tieout() {
    let paths = [files("rich", "uncompressed"), files("awkward", "same"), files("features", "types")].concat();
    for_seeds(10, |random, sandbox| {
        for path in paths.iter().filter(|path| is_binary(path)) {
            let mut bytes = std::fs::read(path).unwrap();
            let at = random.below(bytes.len());
            bytes[at] ^= random.pick(&[1, 4, 0x40, 0x80, 0xff]);
            let message = count(sandbox, path, &bytes).err().map(|error| error.to_string()).unwrap_or_default();
            assert!(!message.contains("internal error"), "{path:?} at {at}: {message}");
        }
    });
}
