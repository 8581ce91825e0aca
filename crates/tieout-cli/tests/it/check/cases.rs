//! Runs every case in `tests/checks`, whose README gives their form.

use std::collections::BTreeMap;

use serde::Deserialize;
use tieout::{Findings, Report};

use super::told;
use crate::cases::as_parquet;
use crate::support::Sandbox;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    data: String,
    #[serde(default)]
    parquet: Vec<String>,
    name: Option<String>,
    #[serde(default)]
    files: BTreeMap<String, String>,
    rules: String,
    #[serde(default)]
    args: String,
    exit: i32,
    results: String,
}

impl Case {
    /// The exit status, and a line for each result.
    fn run(&self) -> (Option<i32>, String) {
        let sandbox = Sandbox::new();
        let name = self.name.as_deref().unwrap_or(if self.parquet.is_empty() { "data.csv" } else { "data.parquet" });
        sandbox.write(
            name,
            if self.parquet.is_empty() {
                self.data.clone().into()
            } else {
                as_parquet(&self.data, &self.parquet, Some(""))
            },
        );
        sandbox.write("rules.yml", &self.rules);
        self.files.iter().for_each(|(name, text)| _ = sandbox.write(name, text));
        let run = sandbox.run(&format!("export LIMIT=5; tieout check {name} rules.yml {} --format json", self.args));
        let lines: Vec<String> = match serde_json::from_value::<Report>(run.json()).unwrap().findings {
            Findings::Check(report) => report.checks.iter().map(told).collect(),
            _ => run.stderr.lines().map(str::to_owned).collect(),
        };
        (run.exit, lines.join("\n"))
    }
}

#[test]
fn every_case_gives_its_results() {
    let paths = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/checks")).unwrap();
    let (mut faults, mut count) = (Vec::new(), 0);
    for path in
        paths.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "toml"))
    {
        let cases = toml::from_str::<BTreeMap<String, Case>>(&std::fs::read_to_string(&path).unwrap());
        for (name, case) in cases.unwrap_or_else(|error| panic!("{}: {error}", path.display())) {
            let (exit, results) = case.run();
            count += 1;
            if (exit, results.as_str()) != (Some(case.exit), case.results.trim()) {
                faults.push(format!("{name} exits with {exit:?} and gives\n{results}\nnot\n{}", case.results));
            }
        }
    }
    assert!(count > 0 && faults.is_empty(), "among {count} cases:\n{}", faults.join("\n"));
}
