//! `tieout manifest` as a user runs it.

mod feeds;
mod lists;

use std::sync::Arc;

use serde_json::{Value, json};
use tieout::{Session, Verdict, VerifyManifestRequest, WriteManifestRequest};

use crate::support::Sandbox;
use crate::support::tables::{table, typed};

/// A sandbox with the files that `cases/manifest/files.json` describes, in `out`.
fn with_files() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.path("out/day=1")).unwrap();
    sandbox.write("out/check.txt", "123456789");
    sandbox.write("out/day=1/a.csv", "id,note\n1,\"two\nlines\"\n2,x\n");
    sandbox.write("out/_SUCCESS", "");
    sandbox
}

/// The verdict, and then `FATE NAME` for each file that is wrong, with the measures that differ.
fn verify(sandbox: &Sandbox, arguments: &str) -> String {
    let run = sandbox.run(&format!("tieout manifest verify {arguments} --format json"));
    let report: tieout::Report = serde_json::from_value(run.json()).unwrap();
    assert_eq!(run.exit, Some(report.verdict.exit_code().into()));
    let wrong = report
        .manifest()
        .iter()
        .flat_map(|found| &found.entries)
        .map(|entry| {
            let differing =
                entry.measures.iter().filter(|measure| !measure.agrees).map(|measure| measure.name.as_str());
            format!("{:?} {} {}", entry.fate, entry.name, differing.collect::<Vec<_>>().join("+")).trim().to_owned()
        })
        .filter(|line| !line.starts_with("Matched"))
        .collect::<Vec<_>>();
    [format!("{:?}", report.verdict)].into_iter().chain(wrong).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_committed_manifest_of_files_is_what_is_written_and_verifies() {
    let (sandbox, committed) = (with_files(), include_str!("../../cases/manifest/files.json"));
    sandbox.write("committed.json", committed);
    assert_eq!(verify(&sandbox, "out committed.json"), "Pass");
    assert_eq!(sandbox.run("tieout manifest write out new.json --checksum crc32,crc32c,md5,sha256").exit, Some(0));
    assert_eq!(String::from_utf8(sandbox.read("new.json")).unwrap(), committed);
}

#[test]
fn missing_altered_and_extra_files_are_named_in_every_report() {
    let sandbox = with_files();
    sandbox.write("out/lost.bin", [0, 1]);
    assert_eq!(sandbox.run("tieout manifest write out out/manifest.json").exit, Some(0));
    assert_eq!(verify(&sandbox, "out out/manifest.json"), "Pass");
    sandbox.run("mv out/lost.bin out/new.bin; printf 123456780 > out/check.txt; echo 3,y >> out/day=1/a.csv");
    assert_eq!(
        verify(&sandbox, "out out/manifest.json"),
        "Fail, Missing lost.bin, Altered check.txt sha256, Altered day=1/a.csv bytes+records+sha256, Extra new.bin"
    );
    let reports = "--report r.html --report r.xml --report r.md --report r.xlsx";
    let run = sandbox.run(&format!("tieout manifest verify out out/manifest.json --mask day {reports}"));
    let files = ["r.html", "r.xml", "r.md"].map(|name| String::from_utf8(sandbox.read(name)).unwrap());
    for text in files.iter().chain([&run.stdout]) {
        assert!(["lost.bin", "check.txt", "new.bin"].iter().all(|name| text.contains(name)), "{text}");
        assert!(!text.contains("day=1"), "{text}");
    }
}

#[test]
fn missing_and_extra_files_pass_only_when_allowed() {
    let sandbox = with_files();
    sandbox.run("tieout manifest write out m.json; mv out/check.txt out/other.txt; mkdir none");
    assert_eq!(verify(&sandbox, "out m.json --allow-extra"), "Fail, Missing check.txt");
    assert_eq!(verify(&sandbox, "out m.json --allow-extra --allow-missing"), "Pass");
    assert_eq!(verify(&sandbox, "none m.json --allow-missing"), "Fail, Missing check.txt, Missing day=1/a.csv");
    assert_eq!(verify(&sandbox, "typo m.json"), "Error");
}

#[test]
fn hidden_files_count_when_asked_for_and_in_a_delta_table() {
    let sandbox = with_files();
    sandbox.run("tieout manifest write out plain.json; tieout manifest write out all.json --hidden; rm out/_SUCCESS");
    assert_eq!(verify(&sandbox, "out plain.json"), "Pass");
    assert_eq!(verify(&sandbox, "out all.json"), "Fail, Missing _SUCCESS");
    sandbox.run("mkdir out/_delta_log; echo {} > out/_delta_log/0.json; tieout manifest write out delta.json");
    sandbox.write("out/_delta_log/1.json", "{}");
    assert_eq!(verify(&sandbox, "out delta.json"), "Fail, Extra _delta_log/1.json");
}

#[test]
fn records_are_counted_as_the_manifest_says_they_were() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "1,a\n2,b\n");
    sandbox.write("ragged.csv", "id,x\n1,a\n2\n");
    let written = sandbox.run("tieout manifest write a.csv m.json --read header=false --format json").json();
    assert_eq!((&written["records"], verify(&sandbox, "a.csv m.json").as_str()), (&json!(2), "Pass"));
    assert_eq!(sandbox.run("tieout manifest write ragged.csv r.json --format json").json()["verdict"], "warn");
    sandbox.write("theirs.json", r#"{"format_version": 1, "files": [{"name": "a.csv", "records": 2}]}"#);
    assert_eq!(verify(&sandbox, "a.csv theirs.json"), "Fail, Altered a.csv records");
    assert_eq!(verify(&sandbox, "ragged.csv theirs.json"), "Error");
}

#[test]
fn a_manifest_that_asks_for_anything_unknown_is_refused() {
    let sandbox = with_files();
    for (manifest, says) in [
        (r#"{"format_version": 2, "blocks": []}"#, "format version 2"),
        (r#"{"format_version": 1, "files": [{"name": "check.txt", "sha1": "00"}]}"#, "sha1"),
        (r#"{"format_version": 1, "files": [{"name": "check.txt", "md5": "00"}]}"#, "malformed md5"),
        (r#"{"format_version": 1, "files": [{"name": "a"}, {"name": "a"}]}"#, "twice"),
        (r#"{"format_version": 1, "file_count": 2, "files": [{"name": "a"}]}"#, "counts 2 files"),
        (r#"{"format_version": 1, "files": []}"#, "must have files"),
        (r#"{"format_version": 1, "files": [{"name": "check.t"#, "does not read"),
        ("", "names no file"),
    ] {
        sandbox.write("m.json", manifest);
        let run = sandbox.run("tieout manifest verify out m.json");
        assert!(run.exit == Some(2) && run.stderr.contains(says), "{manifest}: {run:?}");
    }
}

#[test]
fn a_manifest_never_replaces_data() {
    let sandbox = with_files();
    assert_eq!(sandbox.run("tieout manifest write out m.json && tieout manifest write out m.json").exit, Some(0));
    for arguments in ["out out/check.txt", "m.json out/check.txt", "m.json m.json", "out m.json --report m.json"] {
        assert_eq!(sandbox.run(&format!("tieout manifest write {arguments}")).exit, Some(2), "{arguments}");
    }
    assert_eq!(verify(&sandbox, "out m.json"), "Pass");
}

#[test]
fn waiting_ends_when_all_has_come_or_time_is_up() {
    let sandbox = with_files();
    sandbox.run("tieout manifest write out m.json");
    assert_eq!(verify(&sandbox, "in m.json --wait 50ms"), "Fail, Missing check.txt, Missing day=1/a.csv");
    assert_eq!(verify(&sandbox, "out m.json --wait 2001-01-01T06:00:00+01:00"), "Pass");
    for wait in ["06:00:00", "2031-01-01T06:00:00", "30"] {
        assert_eq!(verify(&sandbox, &format!("out m.json --wait {wait}")), "Error", "{wait}");
    }
    let send = "sleep 0.1; mkdir in; cp m.json in; printf 123 > in/check.txt; sleep 0.2; cp -r out/* in";
    assert_eq!(sandbox.run(&format!("({send}) & tieout manifest verify in in/m.json --wait 1m")).exit, Some(0));
}

#[test]
fn a_committed_manifest_of_rows_verifies_them_in_any_order_and_type() {
    let (sandbox, session, committed) =
        (Sandbox::new(), Session::default(), include_str!("../../cases/manifest/rows.json"));
    let open = |name: &str, [ids, amounts]: [&str; 2], rows: [[Option<&str>; 4]; 2]| {
        let types = [("ID", ids), ("amount", amounts), ("note", "Utf8"), ("at", "Timestamp(Microsecond, None)")];
        let columns = types.iter().enumerate().map(|(at, (name, kind))| (name, typed(kind, rows.map(|row| row[at]))));
        session.open(&sandbox.save(name, &table(columns)).as_path().into()).unwrap()
    };
    let [first, second] =
        [[Some("1"), Some("1.50"), Some("é"), Some("2024-03-31 09:00:00.25")], [Some("2"), None, Some(""), None]];
    let sent = open("sent.parquet", ["Int64", "Decimal128(9, 2)"], [first, second]);
    session.write_manifest_of(&WriteManifestRequest::new("orders", sandbox.path("new.json")), sent).unwrap();
    assert_eq!(String::from_utf8(sandbox.read("new.json")).unwrap(), committed);

    let mut request = VerifyManifestRequest::new("orders");
    request.manifest = Some(sandbox.write("committed.json", committed).display().to_string());
    let verdict = |dataset: Arc<_>| session.verify_manifest_of(&request, dataset).unwrap().verdict;
    assert_eq!(verdict(open("came.parquet", ["Int32", "Float64"], [second, first])), Verdict::Pass);
    assert_eq!(
        verdict(open("nulled.parquet", ["Int32", "Float64"], [[Some("2"), None, None, None], first])),
        Verdict::Fail
    );
    assert_eq!(verify(&sandbox, "came.parquet committed.json"), "Pass");
}

/// The measures of the first file, each as `EXPECTED/FOUND`.
fn measures(report: &Value) -> Vec<String> {
    let show =
        |measure: &Value| format!("{}/{}", measure["expected"].as_str().unwrap(), measure["found"].as_str().unwrap());
    report["entries"][0]["measures"].as_array().unwrap().iter().map(show).collect()
}
