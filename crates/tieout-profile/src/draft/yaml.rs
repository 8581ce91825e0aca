//! Text from the data as YAML. A serializer would write no comments, and a draft is read for them.

/// Whether a character may stand as it is in a line of YAML.
fn is_printable(character: char) -> bool {
    !character.is_control() && !matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Whether a rule file can hold this text. `${` would start a variable, and YAML limits the length of a name.
pub fn is_writable(text: &str) -> bool {
    !text.contains("${") && scalar(text).len() < 1000
}

/// The text as a scalar that any YAML reader takes for text, in a list as well as alone.
pub fn scalar(text: &str) -> String {
    const WORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "y", "n", "on", "off"];
    let is_plain = text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && !text.ends_with(' ')
        && text.chars().all(|character| character.is_alphanumeric() || "_-. ".contains(character))
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_plain {
        text.to_owned()
    } else if text.chars().all(is_printable) {
        format!("'{}'", text.replace('\'', "''"))
    } else {
        let escaped = |character: char| match character {
            '"' | '\\' => format!("\\{character}"),
            _ if is_printable(character) => character.to_string(),
            _ => format!("\\u{:04x}", u32::from(character)),
        };
        format!("\"{}\"", text.chars().map(escaped).collect::<String>())
    }
}

/// One line of comment.
pub fn comment(text: &str) -> String {
    format!("# {}\n", text.replace(|character| !is_printable(character), " ").replace("${", "$ {"))
}
