//! Runs every case in `tests/cases`, whose README gives their form.

use std::collections::BTreeMap;
use std::path::Path;

use parquet::file::metadata::ParquetMetaDataReader;
use serde::Deserialize;
use serde_json::{Value, json};
use tieout::Report;

use crate::support::{Sandbox, fates, tables, why};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    source: Side,
    target: Side,
    args: Option<String>,
    exit: i32,
    rows: Option<[u64; 4]>,
    line: Option<u64>,
    says: Option<String>,
    #[serde(default)]
    causes: BTreeMap<String, String>,
    #[serde(default)]
    why: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    report: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Side {
    Csv(String),
    Recipe(Box<Recipe>),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Recipe {
    text: String,
    lines: Vec<(usize, String)>,
    parquet: Vec<String>,
    encoding: Option<String>,
    name: Option<String>,
    stdin: bool,
    file: Option<String>,
    sql: Option<String>,
    writer: Option<String>,
    gzip: Vec<String>,
    files: Option<BTreeMap<String, Side>>,
    glob: String,
}

impl Side {
    fn bytes(&self, fixture: &str) -> Vec<u8> {
        match self {
            Side::Csv(text) => text.clone().into_bytes(),
            Side::Recipe(recipe) => recipe.bytes(fixture),
        }
    }
}

impl Recipe {
    fn bytes(&self, fixture: &str) -> Vec<u8> {
        if let Some(file) = &self.file {
            return std::fs::read(Path::new(FOLDER).join(file)).unwrap();
        }
        if let Some(sql) = &self.sql {
            return read_fixture(fixture, &format!("{}: {sql}", self.writer.as_deref().unwrap_or("duckdb")));
        }
        if !self.gzip.is_empty() {
            return self.gzip.iter().flat_map(tables::gzip).collect();
        }
        let templates = self.lines.iter().flat_map(|(count, template)| std::iter::repeat_n(template, *count));
        let mut text = self.text.clone();
        text.extend(templates.enumerate().map(|(index, line)| line.replace("{i}", &index.to_string()) + "\n"));
        match self.encoding.as_deref() {
            Some("utf-16le") => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Some(label) => encoding_rs::Encoding::for_label(label.as_bytes()).unwrap().encode(&text).0.into_owned(),
            None if self.parquet.is_empty() => text.into_bytes(),
            None => as_parquet(&text, &self.parquet, None),
        }
    }
}

fn read_fixture(name: &str, recipe: &str) -> Vec<u8> {
    let path = Path::new(FOLDER).join("fixtures").join(name);
    let made_from = std::fs::File::open(&path).ok().and_then(|file| {
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&file).unwrap();
        metadata.file_metadata().key_value_metadata()?.iter().find(|entry| entry.key == "recipe")?.value.clone()
    });
    assert_eq!(made_from.as_deref(), Some(recipe), "{name} is stale: run make_fixtures.py");
    std::fs::read(path).unwrap()
}

/// CSV as Parquet, in which the fields that are just `null` are NULL.
pub fn as_parquet(text: &str, types: &[String], null: Option<&str>) -> Vec<u8> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
    let column = |index: usize| {
        tables::typed(&types[index], rows.iter().map(|row| row.get(index).filter(|&field| Some(field) != null)))
    };
    let columns = reader.headers().unwrap().iter().enumerate().map(|(index, name)| (name, column(index)));
    tables::parquet(&tables::table(columns), Default::default())
}

/// The part of `value` at a path of fields, indices and names.
pub fn part<'a>(value: &'a Value, path: &str) -> &'a Value {
    path.split('/').fold(value, |value, step| match (value.as_array(), step.parse::<usize>()) {
        (Some(_), Ok(index)) => &value[index],
        (Some(items), Err(_)) => items.iter().find(|item| item["name"] == step).unwrap_or(&Value::Null),
        (None, _) => &value[step],
    })
}

impl Case {
    /// Writes both sides, and gives the command line that compares them.
    pub fn prepare(&self, name: &str, sandbox: &Sandbox) -> String {
        let mut pipe = String::new();
        let [source, target] = [("source", &self.source), ("target", &self.target)].map(|(side, content)| {
            let recipe = match content {
                Side::Csv(text) => &Recipe { text: text.clone(), ..Recipe::default() },
                Side::Recipe(recipe) => &**recipe,
            };
            if let Some(files) = &recipe.files {
                for (file, content) in files {
                    sandbox.write(&format!("{side}/{file}"), content.bytes("no fixture"));
                }
                return format!("'{side}/{}'", recipe.glob);
            }
            let extension = if recipe.sql.is_some() || !recipe.parquet.is_empty() { "parquet" } else { "csv" };
            let file = recipe.name.clone().unwrap_or_else(|| format!("{side}.{extension}"));
            sandbox.write(&file, recipe.bytes(&format!("{name}.{side}.parquet")));
            if recipe.stdin {
                pipe = format!("cat {file} | ");
                return "-".to_owned();
            }
            file
        });
        format!("{pipe}tieout diff {source} {target} {} --format json", self.args.as_deref().unwrap_or("--key id"))
    }

    /// What is wrong with tieout's answer.
    fn faults(&self, name: &str) -> Vec<String> {
        let sandbox = Sandbox::new();
        let run = sandbox.run(&self.prepare(name, &sandbox));
        let (json, mut faults) = (run.json(), Vec::new());
        let report: Report = serde_json::from_value(json.clone()).unwrap();
        let mut expect = |what: &str, found: &Value, wanted: &Value| {
            if found != wanted {
                faults.push(format!("{name}: {what} is {found}, not {wanted}. {}", run.stderr));
            }
        };
        expect("the exit status", &json!(run.exit), &json!(self.exit));
        if let Some(rows) = self.rows {
            expect("rows", &json!(report.diff().map(fates)), &json!(rows));
        }
        if let Some(line) = self.line {
            expect("the line", part(&json, "error/line"), &json!(line));
        }
        if let Some(words) = &self.says {
            expect(&format!("saying {words:?}"), &json!(json["error"].to_string().contains(words)), &json!(true));
        }
        for (column, cause) in &self.causes {
            expect(column, part(&json, &format!("columns/{column}/causes/0/cause")), &json!(cause));
        }
        for (column, causes) in &self.why {
            let found = report.diff().and_then(|diff| diff.columns.iter().find(|found| found.name == *column));
            expect(column, &json!(found.map(why)), &json!(causes));
        }
        self.report.iter().for_each(|(path, wanted)| expect(path, part(&json, path), wanted));
        faults
    }
}

/// Every case, by its name.
pub fn all() -> BTreeMap<String, Case> {
    let paths = std::fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path());
    let mut cases = BTreeMap::new();
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "toml")) {
        let found = toml::from_str::<BTreeMap<String, Case>>(&std::fs::read_to_string(&path).unwrap());
        for (name, case) in found.unwrap_or_else(|error| panic!("{}: {error}", path.display())) {
            assert!(cases.insert(name.clone(), case).is_none(), "two cases are named {name}");
        }
    }
    assert!(!cases.is_empty());
    cases
}

#[test]
fn every_case_gives_its_answer() {
    let cases = all();
    let faults: Vec<String> = cases.iter().flat_map(|(name, case)| case.faults(name)).collect();
    assert!(faults.is_empty(), "among {} cases:\n{}", cases.len(), faults.join("\n"));
}
