//! Each limit that the manual states, and the least input that is past it.

use crate::support::{Sandbox, tables};

fn assert_refused(sandbox: &Sandbox, command: &str, file: &str, words: &str) {
    let run = sandbox.run(&format!("tieout {command}"));
    assert!(run.exit == Some(2) && run.stderr.contains(file) && run.stderr.contains(words), "{command}: {run:?}");
    assert!(super::take_outputs(sandbox).is_empty(), "{command}");
}

#[test]
fn data_past_a_limit_is_refused_by_every_command() {
    let sandbox = Sandbox::new();
    sandbox.write("rules.yml", "checks: [{rows: {min: 1}}]");
    let packed = |layers| (0..layers).fold(b"id\n1\n".to_vec(), |bytes, _| tables::gzip(bytes));
    let json = |depth| format!("{{\"a\":{}1{}}}", "[".repeat(depth), "]".repeat(depth)).into_bytes();
    let xml = |depth| format!("<r><a/>{}1{}</r>", "<a>".repeat(depth), "</a>".repeat(depth)).into_bytes();
    for (name, within, past, words) in [
        ("t.csv.gz", Some(packed(3)), packed(4), "more than 3 times"),
        ("t.json", Some(json(100)), json(101), "more than 100 deep"),
        ("t.xml", Some(xml(99)), xml(100), "more than 100 deep"),
        ("t.jsonl", Some(b"{\"a\":1e9999}".into()), b"{\"a\":1e10000}".into(), "exponent past 9999"),
        ("t.csv", None, vec!["a"; 100_001].join(",").into(), "more than 100,000 columns"),
    ] {
        if let Some(bytes) = within {
            sandbox.write(name, bytes);
            assert_eq!(sandbox.run(&format!("tieout diff {name} {name}")).exit, Some(0), "{name}");
        }
        sandbox.write(name, past);
        for command in [
            "diff @ @ --breaks out",
            "totals @ @",
            "check @ rules.yml --out out/t.csv",
            "profile @ --suggest out/rules.yml",
            "dedupe @ --out out/t.csv",
            "sql \"select * from '@'\" --out out/t.csv",
            "sample @ --out out",
        ] {
            assert_refused(&sandbox, &command.replace('@', name), name, words);
        }
    }
}

#[test]
fn a_description_past_a_limit_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "id\n1\n");
    let (long, values) =
        (vec![b'#'; (16 << 20) + 1], Vec::from_iter((0..100).map(|value| value.to_string())).join(","));
    let nested = |inner: &str| format!("{}{inner}{}", "(".repeat(2000), ")".repeat(2000));
    let factors = String::from_iter((0..70).map(|factor| format!("p{factor}: {values}\n")));
    for (name, bytes, command, words) in [
        ("r.yml", &long[..], "check t.csv r.yml", "over 16 MB"),
        ("r.yml", &long, "generate r.yml --out out/t.csv", "over 16 MB"),
        ("s.tieout.yml", &long, "test s.tieout.yml", "over 16 MB"),
        ("f.feature", &long, "test f.feature", "over 16 MB"),
        ("q.sql", &long[..(4 << 20) + 1], "sample t.csv --for q.sql --out out", "over 4 MB"),
        ("q.sql", format!("select {}", nested("1")).as_bytes(), "sample t.csv --for q.sql --out out", "too deeply"),
        ("m.pict", factors.as_bytes(), "generate m.pict --out out/t.csv", "over 20,000,000"),
        (
            "m.pict",
            format!("a: 1,2\nb: 1,2\n{};", nested("[a]=1")).as_bytes(),
            "generate m.pict --out out/t.csv",
            "100 deep",
        ),
    ] {
        sandbox.write(name, bytes);
        assert_refused(&sandbox, command, name, words);
        std::fs::remove_file(sandbox.path(name)).unwrap();
    }
}
