//! Spark, with a master, two workers and a Hive metastore. Each command must find there what it finds here.

mod cases;
mod checks;
mod client;
mod commands;
mod diffs;
mod paths;
mod random;
mod sample;
mod sql;
mod suites;

use std::sync::{Arc, Mutex};

use clap::Parser;
use serde_json::{Value, json};
use tieout::dataset::Dataset;
use tieout::{Report, Session, Settings};
use tieout_commands::Command;

use crate::support::Sandbox;

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run this through scripts/servers spark"))
}

/// Runs statements through Spark's own client.
fn prepare(statements: &str) {
    let script = "import sys; from pyspark.sql import SparkSession
spark = SparkSession.builder.remote(sys.argv[1].replace('127.0.0.1', 'localhost')).getOrCreate()
for statement in sys.argv[2].split(';'): spark.sql(statement).collect()
spark.stop()";
    let mut python = std::process::Command::new(variable("TIEOUT_SPARK_BIN") + "/python");
    let output = python.args(["-c", script, &variable("TIEOUT_SPARK"), statements]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[derive(Parser)]
struct Line {
    #[command(subcommand)]
    command: Command,
    #[arg(long, global = true)]
    mask: Vec<String>,
}

/// Runs command lines on files in a sandbox. `@NAME` is such a file as the cluster reads it, and `./NAME` as this
/// machine does.
struct Twin {
    sandbox: Sandbox,
    address: String,
    session: Session,
    statements: Arc<Mutex<Vec<String>>>,
    /// It keeps one Spark session open, which saves much time.
    _table: Arc<dyn Dataset>,
}

impl Twin {
    /// `settings` follow the cluster's address.
    fn new(settings: &str) -> Self {
        let (address, statements) = (variable("TIEOUT_SPARK") + settings, Arc::<Mutex<Vec<String>>>::default());
        let sent = statements.clone();
        let session = Session::default().explaining(move |sql| sent.lock().unwrap().push(sql.to_owned())).unwrap();
        let _table = session.open(&format!("{address}#ready").into()).unwrap();
        Self { sandbox: Sandbox::new(), address, session, statements, _table }
    }

    fn run(&self, line: &str, prefix: &str) -> Value {
        let folder = self.sandbox.path("").display().to_string();
        let word = |word: String| match word.split_once('@') {
            Some((name, file)) if name.is_empty() || name.ends_with('=') => format!("{name}{prefix}{folder}{file}"),
            _ if word.starts_with('/') => word,
            _ => word.replacen("./", &folder, 1).replace("SPARK#", &format!("{}#", self.address)),
        };
        let words = shlex::split(line).unwrap().into_iter().map(word);
        let line = Line::try_parse_from(std::iter::once("tieout".to_owned()).chain(words)).unwrap();
        let mut settings = Settings::default();
        settings.mask = line.mask;
        let session = if settings.mask.is_empty() { self.session.clone() } else { Session::new(&settings) };
        json!(line.command.run(&session).unwrap_or_else(|error| Report::error(line.command.kind(), &error)))
    }

    fn there(&self, line: &str) -> Value {
        self.run(line, &format!("{}#", self.address))
    }

    fn here(&self, line: &str) -> Value {
        self.run(line, "")
    }

    /// Both engines must give the same `essence` of a report, and the cluster must have done the work. Gives its report.
    fn agree(&self, line: &str, essence: fn(&Value) -> Value) -> Value {
        let report = self.agree_anyhow(line, essence);
        assert!(!is_streamed(&report), "`{line}` did not run on the cluster: {report}");
        report
    }

    /// The same, where the cluster must have turned the work down for this `reason`.
    fn stream(&self, line: &str, essence: fn(&Value) -> Value, reason: &str) {
        let report = self.agree_anyhow(line, essence);
        assert!(is_streamed(&report) && report.to_string().contains(reason), "`{line}` gave {report}");
    }

    fn agree_anyhow(&self, line: &str, essence: fn(&Value) -> Value) -> Value {
        let (here, there) = (self.here(line), self.there(line));
        assert!(here["error"].is_null(), "`{line}` gave {here}");
        assert_eq!(essence(&there), essence(&here), "for `{line}`, where the cluster gave {there}");
        there
    }
}

fn is_streamed(report: &Value) -> bool {
    report.to_string().contains("from the cluster, since")
}

/// `value` without the fields of these `names`, at any depth.
fn without(value: &Value, names: &[&str]) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| without(item, names)).collect(),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(name, _)| !names.contains(&name.as_str()));
            Value::Object(kept.map(|(name, value)| (name.clone(), without(value, names))).collect())
        }
        value => value.clone(),
    }
}

/// The verdict and the counts of a diff.
fn counts(report: &Value) -> Value {
    let columns = report["columns"].as_array().into_iter().flatten();
    let columns: Vec<_> =
        columns.map(|column| json!(["name", "changed", "tolerated"].map(|field| &column[field]))).collect();
    let copies = report["patterns"].as_array().into_iter().flatten().filter(|found| found["pattern"] != "key_altered");
    let fields = ["verdict", "key", "rows", "repeated_keys", "failures", "health", "columns_only_in_source"];
    json!([fields.map(|field| &report[field]), columns, copies.collect::<Vec<_>>()])
}

/// The same with the leading cause in each column.
fn counts_and_causes(report: &Value) -> Value {
    let columns = report["columns"].as_array().into_iter().flatten();
    json!([counts(report), columns.map(|column| &column["causes"][0]["cause"]).collect::<Vec<_>>()])
}
