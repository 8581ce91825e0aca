//! Too little disk, memory or handles, and pipes that close.

use super::{COMMANDS, SPILLING_QUERY, sandbox, sound_outputs, strays};
use crate::support::{Sandbox, tables};

/// Runs each command after `limit`. Any that cannot give its answer must say one of `causes`. Gives how many could not.
fn under(limit: &str, causes: &[&str]) -> usize {
    let sandbox = sandbox();
    let is_stopped = |&command: &(&str, i32)| {
        let (sound, run) = (sound_outputs(&sandbox, command), sandbox.run(&format!("{limit}; tieout {}", command.0)));
        let said = format!("{}{}", run.stderr, run.stdout).split_whitespace().collect::<Vec<_>>().join(" ");
        let is_explained = causes.iter().any(|cause| said.contains(cause)) && !said.contains("ZipWriter");
        assert!(run.exit == Some(command.1) || (run.exit == Some(2) && is_explained), "{}: {run:?}", command.0);
        assert_eq!(strays(&sandbox, &sound), [""; 0], "{}: {run:?}", command.0);
        run.exit == Some(2)
    };
    COMMANDS.into_iter().filter(is_stopped).count()
}

#[test]
fn no_command_leaves_half_a_file_on_a_full_disk() {
    assert_eq!(under("ulimit -f 1", &["File too large"]), COMMANDS.len());
    assert!(under("ulimit -f 30", &["File too large"]) > 0);
}

#[test]
fn no_command_is_wrong_for_lack_of_handles() {
    // Libraries in other tests open handles that a child inherits.
    let limit = |handles| format!("exec 3>&- 4>&- 5>&- 6>&- 7>&-; ulimit -n {handles}");
    assert!((6..=8).map(|handles| under(&limit(handles), &["Too many open files"])).sum::<usize>() > 0);
}

#[test]
fn a_query_that_cannot_spill_says_where() {
    let run = sandbox().run(&format!("ulimit -f 1; tieout {SPILLING_QUERY}"));
    assert!(run.exit == Some(2) && run.stderr.contains("TMPDIR"), "{run:?}");
}

#[test]
fn a_history_that_cannot_be_written_stays_whole() {
    let sandbox = Sandbox::new();
    sandbox.write("s.tieout.yml", "tests: [{name: quick, steps: [{run: 'true'}]}]");
    assert_eq!(sandbox.run("tieout test").exit, Some(0));
    let run = sandbox.run("ulimit -f 1; tieout test --history .tieout/../.tieout/history.db");
    assert!(run.exit == Some(2) && run.stderr.contains("cannot use the history"), "{run:?}");
    assert_eq!(
        sandbox.run("tieout sql 'select * from t' --table t=.tieout/history.db#tests --format json").json()["row_count"],
        1
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_lack_of_memory_is_an_error_that_leaves_no_draft() {
    let sandbox = Sandbox::new();
    // One record is held whole, and this one is a hole of 200 MB.
    std::fs::File::options()
        .append(true)
        .open(sandbox.write("a/t.csv", "id\n".repeat(2 << 20)))
        .unwrap()
        .set_len(200 << 20)
        .unwrap();
    let run = sandbox.run("ulimit -d 150000; tieout diff a a --tables t --no-key --breaks out");
    assert!(run.exit == Some(2) && run.stderr.contains("ran out of memory"), "{run:?}");
    assert_eq!(sandbox.list("out"), [""; 0]);
}

#[test]
fn a_reader_that_has_left_changes_no_verdict() {
    let sandbox = sandbox();
    let others = [("test missing", 2), ("completions bash", 0), ("init out/new --format json", 0), ("--help", 0)];
    for (command, exit) in COMMANDS.into_iter().chain(others) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut shell = sandbox.shell(&format!("tieout {command}"));
        let status = shell.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(exit), "{command}");
    }
}

#[test]
fn a_pipe_that_is_cut_is_no_pass() {
    let sandbox = sandbox();
    sandbox.write("t.csv.gz", tables::gzip(sandbox.read("a/t.csv")));
    sandbox.run("for kind in parquet json xlsx; do tieout sql \"select * from 'a/t.csv'\" --out t.$kind; done");
    for command in ["diff - a/t.csv", "totals - a/t.csv", "check - rules.yml", "profile -", "dedupe - --out out/t.csv"]
    {
        for file in ["t.csv.gz", "t.parquet", "t.json", "t.xlsx"] {
            let run = sandbox.run(&format!("head -c {} {file} | tieout {command}", sandbox.read(file).len() - 3));
            assert!(run.exit == Some(2) && run.stderr.contains("standard input"), "{file} to {command}: {run:?}");
        }
    }
    assert!(!sandbox.path("out/t.csv").exists());
    // Nothing marks the end of plain text, but the other side shows what is missing.
    assert_eq!(sandbox.run("head -c -2 a/t.csv | tieout diff - a/t.csv").exit, Some(1));
}
