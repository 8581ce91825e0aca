//! Under `--mask`, a column's values appear nowhere.

use std::fmt::Write;

use crate::support::Sandbox;

const SECRET: &str = "zq7";

/// Runs a diff with every kind of output, and looks for the secret in all of it.
fn shows_the_secret(source: &str, target: &str, options: &str) -> Vec<String> {
    let (sandbox, mut outputs) = (Sandbox::new(), Vec::new());
    sandbox.write("a.csv", source);
    sandbox.write("b.csv", target);
    for format in ["text", "json", "markdown"] {
        let reports = "--report out/r.html --report out/r.xml --report out/r.json --report out/r.md";
        let run = sandbox.run(&format!("tieout diff a.csv b.csv {options} --format {format} --breaks out {reports}"));
        assert!(matches!(run.exit, Some(1 | 2)), "{run:?}");
        outputs.push((format.to_owned(), run.stdout + &run.stderr));
    }
    for name in sandbox.list("out") {
        let path = format!("out/{name}");
        let cells = if name.ends_with(".parquet") { sandbox.lines(&path).concat() } else { String::new() };
        outputs.push((name, cells + &String::from_utf8_lossy(&sandbox.read(&path))));
    }
    outputs.into_iter().filter(|(_, text)| text.to_lowercase().contains(SECRET)).map(|(name, _)| name).collect()
}

/// The secret must show without the mask, or the test would prove nothing.
#[track_caller]
fn assert_hidden(source: &str, target: &str, options: &str, mask: &str) {
    assert_ne!(shows_the_secret(source, target, options), [""; 0]);
    assert_eq!(shows_the_secret(source, target, &format!("{options} --mask {mask}")), [""; 0]);
}

fn table(header: &str, row: impl Fn(usize) -> Option<String>) -> String {
    (0..300).filter_map(row).fold(format!("{header}\n"), |mut text, row| {
        writeln!(text, "{row}").unwrap();
        text
    })
}

#[test]
fn in_examples_details_and_segments() {
    let source = table("id,v,w", |id| Some(format!("{id},zq7-{},zq7-{id}", id % 3)));
    let target = table("id,v,w", |id| match id % 3 {
        0 => None,
        1 => Some(format!("{id},zq7-recoded,zq7-constant")),
        _ => Some(format!("{id},zq7-2,ZQ7-{id}\n{id},zq7-extra,")),
    });
    assert_hidden(&source, &target, "--key id", "v,w");
}

#[test]
fn in_a_key() {
    let source = table("id,v", |id| Some(format!("zq7-{id:03},a")));
    let target = table("id,v", |id| (id > 99).then(|| format!("zq7-{id:03},b\nzq7-{id:03},c")));
    assert_hidden(&source, &target, "--key id", "id");
    assert_hidden(&source, &target, "--no-key", "ID");
}

#[test]
fn in_a_mapped_column() {
    assert_hidden("id,v\n1,zq7-a\n", "id,w\n1,zq7-b\n2,zq7-c\n", "--key id --map v=w", "v");
}

#[test]
fn in_a_column_that_is_not_compared() {
    assert_hidden("id,v\n1,zq7-a\n", "id,v,w\n2,zq7-b,zq7-c\n", "--key id --ignore v", "v,w");
}

#[test]
fn in_a_namesake() {
    assert_hidden("id,v,v\n1,zq7-a,zq7-b\n", "id,v,v\n2,zq7-c,zq7-d\n", "--key id", "v");
    assert_hidden("id,v\n1,zq7-a\n", "id,v,w\n2,zq7-b,zq7-c\n", "--key id --map v=w", "v");
}

#[test]
fn in_the_column_that_took_its_values() {
    let source = table("id,v,w", |id| Some(format!("{id},zq7-{id},plain-{id}")));
    let target = table("id,v,w", |id| Some(format!("{},plain-{id},zq7-{id}", id + id / 290 * 100)));
    assert_hidden(&source, &target, "--key id", "v");
}

#[test]
fn in_errors() {
    for broken in ["id,v\n1,zq7,zq7\n", "id,v\n1,\"zq7\n", "id,v\n1,\"zq7\"zq7\n", "1,zq7\n2,zq7\n"] {
        for (source, target) in [(broken, "id,v\n1,zq7\n"), ("id,v\n1,zq7\n", broken)] {
            assert_eq!(shows_the_secret(source, target, "--key id --mask v"), [""; 0], "{broken:?}");
        }
    }
}

#[test]
fn no_delta_is_written_or_left() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "id,v\n1,a\n");
    sandbox.run("tieout diff a.csv a.csv --breaks out && tieout diff a.csv a.csv --breaks out --mask v");
    assert_eq!(
        sandbox.list("out"),
        ["changed.parquet", "only_in_source.parquet", "only_in_target.parquet", "repeated.parquet"]
    );
}
