//! Column names as users type them.

use crate::{Error, Result};

/// Splits a comma-separated list. A name in double quotes may hold anything; `""` in it is one quote.
pub fn split_list(text: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    let mut rest = Some(text);
    while let Some(remaining) = rest {
        let (name, after) = take_name(remaining, ',')?;
        if name.is_empty() && !remaining.trim_start().starts_with('"') {
            return Err(Error::new(format!("the list `{text}` has an empty name")).help("remove the extra comma"));
        }
        names.push(name);
        rest = after;
    }
    Ok(names)
}

/// Splits `NAME=VALUE` into the name and the value. Text without `=` is all value.
pub fn split_assignment(text: &str) -> Result<(Option<String>, &str)> {
    Ok(match take_name(text, '=')? {
        (name, Some(value)) => (Some(name), value),
        (_, None) => (None, text),
    })
}

/// One name, without the double quotes that it may stand in.
pub fn unquote(text: &str) -> Result<String> {
    Ok(take_name(text, '\0')?.0)
}

/// The first name of `text`, and what follows the `separator` after it.
fn take_name(text: &str, separator: char) -> Result<(String, Option<&str>)> {
    let Some(mut rest) = text.trim_start().strip_prefix('"') else {
        let (name, rest) = text.split_once(separator).map_or((text, None), |(name, rest)| (name, Some(rest)));
        return Ok((name.trim().to_owned(), rest));
    };
    let malformed = || {
        Error::new(format!("the quotes in `{text}` do not enclose a whole name"))
            .help(r#"write a name as "a,b", and a quote inside it as """#)
    };
    let mut name = String::new();
    loop {
        let (piece, after) = rest.split_once('"').ok_or_else(malformed)?;
        name.push_str(piece);
        let Some(after) = after.strip_prefix('"') else {
            return match after.trim_start() {
                "" => Ok((name, None)),
                after => Ok((name, Some(after.strip_prefix(separator).ok_or_else(malformed)?))),
            };
        };
        name.push('"');
        rest = after;
    }
}

/// The form in which names pair when they do not pair exactly: without case and outer spaces.
pub fn loose(name: &str) -> String {
    name.trim().to_lowercase()
}

/// Where `name` stands among `names`: exactly, else ignoring case and outer spaces.
pub fn find<'a>(name: &str, mut names: impl Iterator<Item = &'a str> + Clone) -> Option<usize> {
    let wanted = loose(name);
    names.clone().position(|other| other == name).or_else(|| names.position(|other| loose(other) == wanted))
}

/// The first of the `names` that are most like `name`, if they are much like it.
pub fn closest<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let distance = |other: &str| 1.0 - strsim::normalized_damerau_levenshtein(&loose(name), &loose(other));
    names.min_by(|a, b| distance(a).total_cmp(&distance(b))).filter(|closest| distance(closest) <= 0.5)
}

/// Advice for a name that is not among `names`: the closest one, else the first few.
pub fn suggest<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> String {
    const LISTED: usize = 12;
    let names: Vec<&str> = names.collect();
    match closest(name, names.iter().copied()) {
        Some(closest) => format!("the closest name is `{closest}`"),
        _ if names.len() > LISTED => format!("the names are {}, ...", names[..LISTED].join(", ")),
        _ => format!("the names are {}", names.join(", ")),
    }
}

/// The error for an option that names a column which `data` lacks.
pub fn unknown_column<'a>(data: &str, name: &str, names: impl Iterator<Item = &'a str>) -> Error {
    Error::new(format!("{data} has no column `{name}`")).in_file(data).help(suggest(name, names))
}

/// The value that `text` names among `choices`, which are each a `what`.
pub fn choose<T: Copy>(what: &str, text: &str, choices: &[(&str, T)]) -> Result<T> {
    let names = choices.iter().map(|choice| choice.0);
    match find(text, names.clone()) {
        Some(index) => Ok(choices[index].1),
        None => Err(Error::new(format!("there is no {what} `{text}`")).help(suggest(text, names))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_name_holds_anything() {
        assert_eq!(split_list(r#"a, b c,"x,""y"" ""#).unwrap(), ["a", "b c", "x,\"y\" "]);
        assert_eq!(split_assignment(r#""a=b"=0.1"#).unwrap(), (Some("a=b".into()), "0.1"));
        assert_eq!(split_assignment("0.1").unwrap(), (None, "0.1"));
    }

    #[test]
    fn broken_lists_are_refused() {
        for text in ["a,,b", "", "\"a", "\"a\"b"] {
            assert!(split_list(text).is_err(), "{text}");
        }
    }

    #[test]
    fn an_exact_name_wins() {
        assert_eq!(find("id", ["ID", "id"].into_iter()), Some(1));
        assert_eq!(find("id", ["x", " ID "].into_iter()), Some(1));
        assert_eq!(suggest("amuont", ["id", "amount"].into_iter()), "the closest name is `amount`");
    }
}
