//! The reference of rules and the schema of a rule file, which are made from the model. `UPDATE=1` writes them anew.

use serde_json::{Map, Value};
use tieout::rules::Rules;
use tieout::{RuleFile, RuleSource};

use super::ROOT;
use crate::support::Sandbox;

const INTRODUCTION: &str = "# Rules

<!-- Made from the comments in crates/tieout-model/src/rules. Edit those, and run the tests with UPDATE=1. -->

Every field of a rule file. [check.md](check.md) says how rules are judged, and [rules.schema.json](rules.schema.json)
is the same for editors.
";

/// The fields that say how a rule applies, rather than being one.
const TERMS: [&str; 9] = ["name", "column", "columns", "when", "by", "along", "allow", "severity", "description"];

fn assert_current(name: &str, made: &str) {
    let path = format!("{ROOT}/docs/{name}");
    if std::env::var_os("UPDATE").is_some_and(|value| value == "1") {
        std::fs::write(&path, made).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap_or_default() == made,
        "docs/{name} is stale; run the test with UPDATE=1"
    );
}

/// A comment on one line, and the example that it ends in.
fn words(field: &Value) -> (String, Option<String>) {
    let text = field["description"].as_str().unwrap_or_default().replace('\n', " ");
    match text.strip_suffix('`').and_then(|text| text.rsplit_once(" `")) {
        Some((words, example)) => (words.to_owned(), Some(example.to_owned())),
        None => (text, None),
    }
}

fn section<'a>(title: &str, lead: &str, fields: impl IntoIterator<Item = (&'a String, &'a Value)>) -> String {
    let fields: Vec<_> = fields.into_iter().map(|(name, field)| (name, words(field))).collect();
    let shown = fields.iter().any(|field| field.1.1.is_some());
    let head = if shown { "| Name | Meaning | Example |\n|---|---|---|" } else { "| Name | Meaning |\n|---|---|" };
    let rows = fields.iter().map(|(name, (words, example))| {
        format!(
            "| `{name}` | {words} |{}\n",
            example.as_ref().map(|example| format!(" `{example}` |")).unwrap_or_default()
        )
    });
    format!("\n{title}\n\n{lead}\n\n{head}\n{}", rows.collect::<String>())
}

fn fields_of<'a>(schema: &'a Value, name: &str) -> &'a Map<String, Value> {
    schema["$defs"][name]["properties"].as_object().unwrap()
}

fn reference(schema: &Value) -> String {
    let (column, check) = (fields_of(schema, "ColumnRules"), fields_of(schema, "Check"));
    let is_rule = |field: &(&String, &Value)| !TERMS.contains(&field.0.as_str());
    let of_checks = check.iter().filter(is_rule).filter(|(name, field)| column.get(*name) != Some(field));
    let beside = "Each may stand under a name in `columns`. All but `present` and `unique` may also stand in a check, \
                  beside `column`.";
    let mut page = INTRODUCTION.to_owned()
        + &section("## The file", &words(schema).0, schema["properties"].as_object().unwrap())
        + &section("## Rules of a column", beside, column.iter().filter(is_rule))
        + &section("## Rules of a check", "Each stands in an item of `checks`.", of_checks)
        + &section(
            "## Beside a rule",
            "The first three are only for checks.",
            check.iter().filter(|field| !is_rule(field)),
        )
        + "\n## Options\n";
    let options = [
        ("`blocks` of a column", "Block"),
        ("`blocks` of the file", "RowBlock"),
        ("`datasets`", "Source"),
        ("`references`", "Reference"),
        ("`rows`, `distinct` and `value`", "Bounds"),
        ("`quantile`", "Quantile"),
        ("`no_overlap`", "Ranges"),
        ("`drift`", "Drift"),
        ("`generate`", "Drawing"),
    ];
    for (title, name) in options {
        page += &section(&format!("### {title}"), &words(&schema["$defs"][name]).0, fields_of(schema, name));
    }
    let words_of_rules = [("`measure`", "DriftMeasure"), ("`order`", "Direction"), ("`format`", "TextFormat")];
    for (title, name) in words_of_rules.into_iter().chain([("`distribution`", "Distribution"), ("`fake`", "Fake")]) {
        let choices = schema["$defs"][name]["oneOf"].as_array().unwrap();
        let choices: Vec<_> =
            choices.iter().map(|choice| (choice["const"].as_str().unwrap().to_owned(), choice)).collect();
        let lead = words(&schema["$defs"][name]).0;
        page += &section(&format!("### {title}"), &lead, choices.iter().map(|(name, choice)| (name, *choice)));
    }
    let types =
        schema["$defs"]["Type"]["enum"].as_array().unwrap().iter().map(|name| format!("`{}`", name.as_str().unwrap()));
    page + &format!("\n### `type`\n\nOne of {}.\n", types.collect::<Vec<_>>().join(", "))
}

#[test]
fn the_reference_and_the_schema_are_current() {
    let schema = tieout::render::rules_schema();
    assert_current("rules.schema.json", &schema);
    assert_current("rules.md", &reference(&serde_json::from_str(&schema).unwrap()));
}

fn load(text: &str) -> Rules {
    let sandbox = Sandbox::new();
    let source = RuleSource::from(&*sandbox.write("rules.yml", text));
    RuleFile::load(&source).unwrap_or_else(|error| panic!("{error} in\n{text}")).rules
}

#[test]
fn every_field_has_an_example_that_loads_and_is_written_back() {
    let schema: Value = serde_json::from_str(&tieout::render::rules_schema()).unwrap();
    for (kind, start) in [("ColumnRules", "columns:\n  a:\n    "), ("Check", "checks:\n  - ")] {
        for (name, field) in fields_of(&schema, kind) {
            let example = words(field).1.filter(|example| example.starts_with(&format!("{name}: ")));
            let rules = load(&format!("{start}{}\n", example.unwrap_or_else(|| panic!("`{name}` has no example"))));
            let written = serde_json::to_string(&rules).unwrap();
            assert!(written.contains(&format!("\"{name}\":")), "{written}");
            assert_eq!(serde_json::to_string(&load(&written)).unwrap(), written);
        }
    }
}
