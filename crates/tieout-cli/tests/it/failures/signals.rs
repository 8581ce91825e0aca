//! A signal in the middle of the work.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use super::{COMMANDS, SPILLING_QUERY, contents, sandbox, sound_outputs, strays};
use crate::support::Sandbox;

/// Starts the command with no signal ignored but these, and with the temporary folder `tmp`.
fn start(sandbox: &Sandbox, command: &str, ignored: &str) -> Child {
    let script = format!("mkdir -p tmp; TMPDIR=$PWD/tmp exec env --default-signal {ignored} \"$0\" {command}");
    sandbox.shell(&script).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn send(signal: &str, id: u32) {
    Command::new("sh").args(["-c", &format!("kill -s {signal} {id}")]).status().unwrap();
}

/// Waits until `is_due`, and says whether the child still runs then.
fn wait_for(child: &mut Child, is_due: impl Fn() -> bool) -> bool {
    while child.try_wait().unwrap().is_none() {
        if is_due() {
            return true;
        }
        std::thread::sleep(Duration::from_micros(100));
    }
    false
}

/// Waits until the child has a file open in `folder`.
fn wait_for_a_file(child: &mut Child, folder: &Path) -> bool {
    let handles = format!("/proc/{}/fd", child.id());
    wait_for(child, || {
        let mut all = std::fs::read_dir(&handles).into_iter().flatten().flatten();
        all.any(|handle| handle.path().read_link().is_ok_and(|path| path.starts_with(folder)))
    })
}

/// Runs `command` until `signal` has caught it with a file open in `folder`, and gives what it left there and in `tmp`.
fn left_by(sandbox: &Sandbox, command: (&str, i32), signal: &str, folder: &str) -> Vec<String> {
    let sound = sound_outputs(sandbox, command);
    for _ in 0..50 {
        // The shell is ready beforehand, since it takes longer to start than some files take to write.
        let mut child = start(sandbox, command.0, "");
        let script = format!("read go && kill -s {signal} {}", child.id());
        let mut killer = Command::new("sh").args(["-c", &script]).stdin(Stdio::piped()).spawn().unwrap();
        if wait_for_a_file(&mut child, &sandbox.path(folder)) {
            std::io::Write::write_all(killer.stdin.as_mut().unwrap(), b"go\n").unwrap();
        }
        killer.wait().unwrap();
        let status = child.wait().unwrap();
        let left = [strays(sandbox, &sound), contents(&sandbox.path("tmp")).into_keys().collect()].concat();
        if status.signal().is_some() {
            return left;
        }
        assert_eq!((status.code(), left), (Some(command.1), Vec::new()), "{}", command.0);
    }
    panic!("{signal} never caught {}", command.0)
}

/// The commands that write for long enough to be caught at it.
fn writers() -> impl Iterator<Item = (&'static str, i32)> {
    COMMANDS.into_iter().filter(|own| !["totals", "profile", "man"].iter().any(|brief| own.0.starts_with(brief)))
}

#[test]
fn a_command_that_is_asked_to_end_leaves_no_draft() {
    let sandbox = sandbox();
    for (command, signal) in writers().zip(["TERM", "INT", "HUP"].into_iter().cycle()) {
        assert_eq!(left_by(&sandbox, command, signal, "out"), [""; 0], "{signal} to {}", command.0);
    }
}

#[test]
fn a_command_that_is_killed_leaves_no_half_of_a_file() {
    let sandbox = sandbox();
    for command in writers() {
        let left = left_by(&sandbox, command, "KILL", "out");
        assert!(left.iter().all(|path| path.contains("/.tieout-")), "{}: {left:?}", command.0);
    }
    // A draft has a name only for the instant before it takes its place.
    let command = ("dedupe a/t.csv --out out/t.xlsx", 0);
    assert!((0..3).any(|_| left_by(&sandbox, command, "KILL", "out").is_empty()));
}

#[test]
fn a_command_that_is_killed_leaves_nothing_that_it_spilled() {
    let sandbox = sandbox();
    for command in [
        ("diff a/t.csv b/t.csv --no-key --memory-limit 50kB", 1),
        ("totals a/t.csv b/t.csv --by id --memory-limit 50kB", 1),
        ("check a/t.csv rules.yml --memory-limit 50kB", 1),
        (SPILLING_QUERY, 0),
    ] {
        assert_eq!(left_by(&sandbox, command, "KILL", "tmp"), [""; 0], "{}", command.0);
    }
}

#[test]
fn no_earlier_report_passes_for_that_of_a_killed_run() {
    let (sandbox, reports) =
        (sandbox(), "--report r.html --report r.xml --report r.json --report r.md --report r.xlsx");
    assert_eq!(sandbox.run(&format!("tieout diff a/t.csv a/t.csv {reports}")).exit, Some(0));
    let mut child = start(&sandbox, &format!("diff - b/t.csv {reports}"), "");
    assert!(wait_for_a_file(&mut child, &sandbox.path("tmp")));
    child.kill().and_then(|()| child.wait()).unwrap();
    let run = sandbox.run("tieout sql \"select * from 'r.xlsx#Summary'\" --read header=false --format json > r.sheet");
    for name in ["r.html", "r.xml", "r.json", "r.md", "r.sheet"] {
        let text = String::from_utf8(sandbox.read(name)).unwrap();
        assert!(text.contains("has not come to its end") && !text.contains("PASS"), "{name}: {text} {run:?}");
    }
}

#[test]
fn a_signal_that_was_ignored_stays_ignored() {
    let sandbox = sandbox();
    let mut child = start(&sandbox, "diff - a/t.csv", "--ignore-signal=HUP");
    assert!(wait_for_a_file(&mut child, &sandbox.path("tmp")));
    send("HUP", child.id());
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), &sandbox.read("a/t.csv")).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

/// Starts a test that passes, and then one that does not end by itself, nor does its teardown.
fn start_tests(sandbox: &Sandbox) -> Child {
    let suite = "tests:
      - {name: quick, steps: [{run: 'true'}]}
      - name: slow
        steps: [{run: 'echo $$ > step; exec sleep 60'}]
        teardown: [{run: 'echo $$ > teardown; exec sleep 60'}]";
    sandbox.write("s.tieout.yml", suite);
    start(sandbox, "test", "")
}

/// Waits for a job to write its number into the file `name`.
fn job(sandbox: &Sandbox, child: &mut Child, name: &str) -> u32 {
    let number = || std::fs::read_to_string(sandbox.path(name)).ok()?.strip_suffix('\n')?.parse().ok();
    assert!(wait_for(child, || number().is_some()));
    number().unwrap()
}

#[test]
fn a_second_signal_ends_the_jobs_and_removes_the_scratch_folder() {
    let sandbox = Sandbox::new();
    let mut child = start_tests(&sandbox);
    let jobs = ["step", "teardown"].map(|name| {
        let id = job(&sandbox, &mut child, name);
        send("INT", child.id());
        id
    });
    assert_eq!((child.wait().unwrap().signal(), sandbox.list("tmp")), (Some(2), Vec::new()));
    let has_ended = |id: &u32| std::fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default().is_empty();
    let mut looks = (0..2000).inspect(|_| std::thread::sleep(Duration::from_millis(5)));
    assert!(looks.any(|_| jobs.iter().all(has_ended)));
}
