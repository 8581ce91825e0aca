//! A run that cannot tell ends with exit status 2, says what, where and what to try, and harms no file.

use tieout::{Session, Verdict};

use crate::support::{Run, Sandbox, for_seeds, tables};
use crate::twin::{Format, Pair};

/// Makes every write past the first 512 bytes of a file fail, as on a full disk.
const FULL_DISK: &str = "ulimit -f 1;";

/// Two files of 20,000 rows, all of which differ.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, factor) in [("a.csv", 3), ("b.csv", 7)] {
        let rows = (1..=20_000).map(|id| format!("{id},{}\n", id * factor));
        sandbox.write(name, std::iter::once("id,amount\n".to_owned()).chain(rows).collect::<String>());
    }
    sandbox
}

/// Runs `script`, whose last command must fail in `file` and say `words`.
#[track_caller]
fn assert_error(sandbox: &Sandbox, script: &str, file: &str, words: &str) -> Run {
    let run = sandbox.run(&format!("{script} --format json"));
    let json = run.json();
    let text = |field: &str| json["error"][field].as_str().unwrap_or_else(|| panic!("no {field} in {run:?}"));
    assert_eq!((run.exit, &json["verdict"]), (Some(2), &"error".into()), "{run:?}");
    assert!(text("file").contains(file) && format!("{} {}", text("message"), text("help")).contains(words), "{run:?}");
    assert!(run.stderr.starts_with("error: ") && run.stderr.contains("help: "), "{run:?}");
    run
}

#[test]
fn a_file_that_cannot_be_read() {
    let sandbox = sandbox();
    assert_error(&sandbox, "tieout diff a.csv gone.csv", "gone.csv", "check the path");
    // Permissions would not stop the superuser, but a loop of links stops anyone.
    assert_error(&sandbox, "ln -s loop.csv loop.csv; tieout diff loop.csv a.csv", "loop.csv", "cannot open");
    sandbox.write("packed.csv", b"\x1f\x8b\x08\x00\x00\x00");
    assert_error(&sandbox, "tieout diff a.csv packed.csv", "packed.csv", "cut off");
    assert_error(&sandbox, "cp a.csv text.parquet; tieout diff a.csv text.parquet", "text.parquet", "Parquet");
    assert_error(&sandbox, ": | tieout diff - a.csv", "standard input", "empty");
}

#[test]
fn a_bad_row_is_named_by_its_line_under_any_settings() {
    let sandbox = sandbox();
    for (row, words) in
        [(&b"7"[..], "1 field"), (b"7,8,9", "3 fields"), (b"7,\"8", "never closed"), (b"7,\xff\n", "UTF-8")]
    {
        sandbox.write("bad.csv", [&sandbox.read("a.csv"), row].concat());
        for settings in ["--threads 1", "--threads 8", "--memory-limit 20kB"] {
            let script = format!("tieout diff a.csv bad.csv --read encoding=utf-8 {settings}");
            let run = assert_error(&sandbox, &script, "bad.csv", words);
            assert!(run.json()["error"]["line"] == 20_002 && run.stderr.contains("bad.csv:20002"), "{run:?}");
        }
    }
}

#[test]
fn any_option_that_names_an_unknown_column() {
    let sandbox = sandbox();
    let options = "--key @|--columns @|--ignore @|--mask @|--map @=amount|--type @=text|--abs-tol @=1|--rel-tol @=1|--time-tol @=1s";
    for option in options.split('|') {
        assert_error(
            &sandbox,
            &format!("tieout diff a.csv b.csv {}", option.replace('@', "amuont")),
            "a.csv",
            "`amount`",
        );
    }
    assert_error(&sandbox, "tieout diff a.csv b.csv --map amount=amuont", "b.csv", "`amount`");
}

#[test]
fn a_malformed_command_line_still_gives_json() {
    let sandbox = sandbox();
    for options in ["--frobnicate", "--allow lots", "--key id --no-key", "--read delimeter=x", "--threads 0"] {
        let run = sandbox.run(&format!("tieout diff a.csv a.csv {options} --format json"));
        assert_eq!((run.exit, &run.json()["verdict"]), (Some(2), &"error".into()), "{options}");
    }
}

#[test]
fn no_temporary_space() {
    let sandbox = sandbox();
    let spill = "tieout diff a.csv b.csv --memory-limit 50kB";
    assert_eq!(sandbox.run(spill).exit, Some(1));
    assert_error(&sandbox, &format!("export TMPDIR=nowhere; {spill}"), "nowhere", "TMPDIR");
    assert_error(&sandbox, &format!("{FULL_DISK} {spill}"), "", "TMPDIR");
    assert_error(&sandbox, &format!("{FULL_DISK} cat a.csv | tieout diff - b.csv"), "", "TMPDIR");
}

#[test]
fn a_full_disk_leaves_no_draft_and_no_stale_pass() {
    let sandbox = sandbox();
    assert_error(&sandbox, &format!("{FULL_DISK} tieout diff a.csv b.csv --breaks out"), "out/", "room");
    assert_eq!(sandbox.list("out"), [""; 0]);
    assert_eq!(sandbox.run("tieout diff a.csv a.csv --report out/r.html").exit, Some(0));
    assert_error(&sandbox, &format!("{FULL_DISK} tieout diff a.csv b.csv --report out/r.html"), "r.html", "room");
    assert_eq!(sandbox.list("out"), [""; 0]);
}

#[test]
#[cfg(target_os = "linux")]
fn standard_output_is_full() {
    let run = sandbox().run("tieout diff a.csv a.csv > /dev/full");
    assert!(run.exit == Some(2) && run.stderr.contains("standard output"), "{run:?}");
}

#[test]
fn an_error_replaces_an_earlier_report() {
    let sandbox = sandbox();
    let run = sandbox.run("tieout diff a.csv a.csv --report r.json && tieout diff a.csv gone.csv --report r.json");
    let report: serde_json::Value = serde_json::from_slice(&sandbox.read("r.json")).unwrap();
    assert_eq!((run.exit, &report["verdict"]), (Some(2), &"error".into()));
}

#[test]
fn no_output_replaces_an_input() {
    let sandbox = sandbox();
    sandbox.run("mkdir out; cp a.csv in.md; ln -s in.md link.md; tieout diff a.csv b.csv --breaks out");
    let inputs = || ["in.md", "out/delta.parquet"].map(|name| sandbox.read(name));
    let before = inputs();
    for rest in [
        "in.md b.csv --report in.md",
        "b.csv in.md --report out/../in.md",
        "in.md b.csv --report link.md",
        "link.md b.csv --report in.md",
        "in.md b.csv --report new/../in.md",
        "- b.csv --report in.md < in.md",
        "out/delta.parquet b.csv --breaks out",
        "out/delta.parquet b.csv --breaks out --mask id",
        "out/delta.parquet b.csv --breaks newer/../out",
    ] {
        assert_error(&sandbox, &format!("tieout diff {rest}"), "", "would replace the input");
        assert!(inputs() == before, "{rest}");
    }
}

#[test]
fn a_parquet_file_that_is_cut_off_is_an_error() {
    let sandbox = Sandbox::new();
    let whole = sandbox.save("whole.parquet", &tables::table([("id", tables::typed("Int64", [Some("1"), None]))]));
    let bytes = sandbox.read("whole.parquet");
    for length in 0..bytes.len() {
        let cut = sandbox.write("cut.parquet", &bytes[..length]);
        let error = tieout::diff(&tieout::DiffRequest::new(&*whole, &*cut)).unwrap_err();
        assert!(error.detail().file.as_deref() == cut.to_str() && error.detail().help.is_some(), "{error}");
    }
}

#[test]
fn a_damaged_parquet_file_gives_a_verdict_or_names_the_file() {
    for_seeds(40, |random, sandbox| {
        let mut pair = Pair::equal(random);
        pair.formats = pair.formats.map(|_| Format::Parquet);
        pair.rows.source.truncate(100);
        pair.rows.target.truncate(100);
        let request = pair.request(sandbox, random);
        assert_eq!(Session::default().diff(&request).unwrap().verdict, Verdict::Pass);
        let sound = sandbox.read("target");
        for _ in 0..15 {
            let (mut bytes, at) = (sound.clone(), random.below(sound.len()));
            match random.below(4) {
                0 => drop(bytes.drain(at..sound.len().min(at + 1 + random.below(40)))),
                1 => bytes[at..sound.len().min(at + 5)].fill(random.pick(&[0, 0x7f, 0xff])),
                _ => bytes[at] ^= 1 << random.below(8),
            }
            sandbox.write("damaged.parquet", bytes);
            // A limit on processor time turns an endless loop into a signal.
            let run = sandbox.run("ulimit -t 20; tieout diff source damaged.parquet --no-key");
            let explained = run.stderr.contains("damaged.parquet") && run.stderr.contains("help: ");
            let is_sound = matches!(run.exit, Some(0 | 1)) && run.stderr.is_empty();
            assert!(is_sound || (run.exit == Some(2) && explained && !run.stderr.contains("internal")), "{run:?}");
        }
    });
}
