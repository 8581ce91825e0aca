//! Runs every case in `tests/suites`, whose README gives their form.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use tieout::Report;

use super::verdicts;
use crate::cases::part;
use crate::support::Sandbox;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suites");

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    suite: Option<String>,
    feature: Option<String>,
    files: BTreeMap<String, String>,
    run: Option<String>,
    exit: Option<i32>,
    verdicts: Option<String>,
    line: Option<u64>,
    says: Vec<String>,
    hides: Vec<String>,
    report: BTreeMap<String, Value>,
    leaves: BTreeMap<String, String>,
}

impl Case {
    /// What is wrong with tieout's answer.
    fn faults(&self, name: &str) -> Option<String> {
        let sandbox = Sandbox::new();
        let named = [("s.tieout.yml", &self.suite), ("f.feature", &self.feature)];
        let named = named.into_iter().filter_map(|(name, text)| Some((name, text.as_ref()?)));
        named
            .chain(self.files.iter().map(|(name, text)| (&**name, text)))
            .for_each(|(name, text)| _ = sandbox.write(name, text));
        let script = self.run.as_deref().unwrap_or("tieout test").replace("tieout test", "tieout test --report r.json");
        let run = sandbox.run(&format!("export TIEOUT=\"$0\" CASES='{FOLDER}'; {script}"));
        let written = std::fs::read_to_string(sandbox.path("r.json")).unwrap_or_default();
        let report: Value = serde_json::from_str(&written).unwrap_or_default();
        let said = format!("{}{}", run.stdout, run.stderr);

        let mut faults = Vec::new();
        let mut expect = |what: &str, found: Value, wanted: Value| {
            // TOML has no null.
            if found != serde_json::from_str::<Value>(&wanted.to_string().replace("\"null\"", "null")).unwrap() {
                faults.push(format!("{what} is {found}, not {wanted}"));
            }
        };
        let again = serde_json::from_str::<Report>(&written).map(|report| json!(report)).unwrap_or_default();
        expect("whether the report opens whole", json!(again == report), json!(true));
        expect("the exit status", json!(run.exit), json!(self.exit.expect("an exit status")));
        self.verdicts.iter().for_each(|wanted| expect("the verdicts", json!(verdicts(&report)), json!(wanted)));
        if let Some(line) = self.line {
            expect(
                "the line and whether a job ran",
                json!((&report["error"]["line"], sandbox.path("ran").exists())),
                json!((line, false)),
            );
        }
        let flowed = said.split_whitespace().collect::<Vec<_>>().join(" ");
        self.says
            .iter()
            .for_each(|words| expect(&format!("saying {words:?}"), json!(flowed.contains(words)), json!(true)));
        let shows = |words: &String| said.contains(words) || written.contains(words);
        self.hides.iter().for_each(|words| expect(&format!("showing {words:?}"), json!(shows(words)), json!(false)));
        self.report.iter().for_each(|(path, wanted)| expect(path, part(&report, path).clone(), wanted.clone()));
        let left = |file: &String| std::fs::read_to_string(sandbox.path(file)).ok();
        self.leaves.iter().for_each(|(file, text)| expect(file, json!(left(file)), json!(text)));
        (!faults.is_empty()).then(|| format!("{name}: {}\n{said}", faults.join("; ")))
    }
}

fn run(file: &str) {
    let path = format!("{FOLDER}/{file}.toml");
    let cases: BTreeMap<String, Case> = toml::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    assert!(!cases.is_empty());
    let faults: Vec<String> = cases.iter().filter_map(|(name, case)| case.faults(name)).collect();
    assert!(faults.is_empty(), "among {} cases:\n{}", cases.len(), faults.join("\n"));
}

macro_rules! files {
    ($($file:ident),*) => {
        $(#[test]
        fn $file() {
            run(stringify!($file));
        })*
    };
}

files!(steps, jobs, mistakes, scenarios, mappings, drills, history);
