//! The whole report, for programs.

use schemars::Schema;
use schemars::transform::Transform;
use serde_json::Value;
use tieout_model::Report;

use crate::show::is_invisible;

/// The report as one indented JSON document that ends with a newline. Values are whole and exact.
pub fn json(report: &Report) -> String {
    let plain = serde_json::to_string_pretty(report).expect("a report has only text for map keys");
    // JSON lets bidi and C1 controls stand as they are, but this text often goes to a terminal.
    let mut document = String::with_capacity(plain.len() + 1);
    for character in plain.chars() {
        if character != '\n' && is_invisible(character) {
            document.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            document.push(character);
        }
    }
    document + "\n"
}

/// The JSON Schema of what [`json`] writes.
pub fn json_schema() -> String {
    format!("{:#}\n", schemars::schema_for!(Report).as_value())
}

/// The JSON Schema of a rule file.
pub fn rules_schema() -> String {
    let mut schema = schemars::schema_for!(tieout_model::rules::Rules);
    // A field may be left out, but one that is written must have a value.
    schemars::transform::RecursiveTransform(without_null).transform(&mut schema);
    format!("{:#}\n", schema.as_value())
}

fn without_null(schema: &mut Schema) {
    for key in ["type", "anyOf"] {
        let Some(Value::Array(choices)) = schema.get_mut(key) else { continue };
        choices.retain(|choice| choice != "null" && choice["type"] != "null");
        match &choices.clone()[..] {
            [Value::Object(only)] => {
                schema.remove(key);
                schema.ensure_object().extend(only.clone());
            }
            [only] => _ = schema.insert(key.to_owned(), only.clone()),
            _ => {}
        }
    }
}
