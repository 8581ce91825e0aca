//! Pieces of SQL and of regular expressions.

use tieout_model::Result;

use crate::yaml::Node;

/// Words that do not read as names without quotes.
const RESERVED: &str = "all and any array as between both by case cast check column constraint cross current_catalog \
    current_date current_time current_timestamp current_user default desc distinct else end except exists false fetch for \
    from full group having in inner intersect interval into is join leading left like limit localtime localtimestamp \
    natural not null offset on or order outer right select session_user some table then top trailing trim true union \
    user using values when where window with";

/// A name. It is quoted only where it must be, since only a bare name ignores case.
pub(crate) fn name(name: &str) -> String {
    let is_bare = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
        && !RESERVED.split_whitespace().any(|word| word.eq_ignore_ascii_case(name));
    if is_bare { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// Whether `text` is a number as SQL writes it.
pub(crate) fn is_number(text: &str) -> bool {
    text.parse::<f64>().is_ok() && text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte))
}

/// The number that a node is.
pub(crate) fn number(node: &Node) -> Result<&str> {
    node.scalar().filter(|text| is_number(text)).ok_or_else(|| node.error("a number is needed here"))
}

/// The condition that `column` is one of `values`.
pub(crate) fn one_of(column: &str, values: &[&str]) -> String {
    let is_code = |value: &&str| value.len() > 1 && value.starts_with('0') && !value.contains('.');
    if values.is_empty() {
        "false".to_owned()
    } else if values.iter().all(|value| is_number(value) && !is_code(value)) {
        format!("{column} in ({})", values.join(", "))
    } else {
        format!(
            "cast({column} as varchar) in ({})",
            values.iter().map(|value| quoted(value)).collect::<Vec<_>>().join(", ")
        )
    }
}

/// All of some conditions; `None` if there is none.
pub(crate) fn all(conditions: &[String]) -> Option<String> {
    match conditions {
        [] => None,
        [only] => Some(only.clone()),
        // The line end closes any comment.
        _ => Some(
            conditions
                .iter()
                .map(|one| format!("({one}{})", if one.contains("--") { "\n" } else { "" }))
                .collect::<Vec<_>>()
                .join(" and "),
        ),
    }
}

/// An expression that is sought anywhere in a value, as one that matches the whole of such a value. As in JavaScript
/// and most databases, `\d` and `\w` are of ASCII.
pub(crate) fn sought(pattern: &str) -> String {
    let (mut ascii, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        match (character, (character == '\\').then(|| characters.next()).flatten()) {
            (_, Some('d')) => ascii.push_str("[0-9]"),
            (_, Some('D')) => ascii.push_str("[^0-9]"),
            (_, Some('w')) => ascii.push_str("[0-9A-Za-z_]"),
            (_, Some('W')) => ascii.push_str("[^0-9A-Za-z_]"),
            (character, escaped) => ascii.extend([character].into_iter().chain(escaped)),
        }
    }
    let is_whole =
        pattern.starts_with('^') && pattern.ends_with('$') && !pattern.ends_with("\\$") && !pattern.contains('|');
    if is_whole { ascii } else { format!("(?s:.*)(?:{ascii})(?s:.*)") }
}

/// Text as an expression that matches just that.
pub(crate) fn escaped(text: &str) -> String {
    text.chars()
        .flat_map(|character| r"\.+*?()|[]{}^$".contains(character).then_some('\\').into_iter().chain([character]))
        .collect()
}
