//! The whole report, for programs.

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
