//! `${NAME}`, which stands for an environment variable. `$${` is a plain `${`.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{Error, Result};

/// `text` with the value of each variable. One that is not set is an error.
pub fn expand(text: &str) -> Result<String> {
    expand_with(text, |_, value, _| value)
}

/// As [`expand`], for an address. A variable that stands for a user, a password or a setting may hold anything.
pub fn expand_address(address: &str) -> Result<String> {
    expand_with(address, |before, value, after| {
        if before.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("odbc:")) {
            let is_whole = before.ends_with('=') && (after.is_empty() || after.starts_with([';', '#']));
            let needs_braces = is_whole && (value.contains([';', '{', '}', '+']) || value.trim() != value);
            let value = if needs_braces { format!("{{{}}}", value.replace('}', "}}")) } else { value };
            return value.replace('%', "%25").replace('#', "%23");
        }
        let in_authority = before.rsplit_once("://").is_some_and(|(_, authority)| !authority.contains(['/', '?', '@']));
        let is_credential = in_authority && after.split(['/', '?']).next().is_some_and(|rest| rest.contains('@'));
        let setting = before.rsplit_once(['?', '&']).and_then(|(_, setting)| setting.split_once('='));
        match is_credential || setting.is_some_and(|(name, _)| name != "uri") {
            true => utf8_percent_encode(&value, NON_ALPHANUMERIC).to_string(),
            false => value,
        }
    })
}

/// `escape` is given the text so far, a value, and the text after the variable.
fn expand_with(text: &str, escape: impl Fn(&str, String, &str) -> String) -> Result<String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        expanded.push_str(before);
        if before.ends_with('$') {
            expanded.push('{');
            rest = after;
            continue;
        }
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|own| own.is_ascii_alphanumeric() || own == '_');
        let (name, after) = after.split_once('}').filter(|(name, _)| is_name(name)).ok_or_else(|| {
            Error::new("`${` is not followed by the name of a variable and `}`").help("write $${ for a plain ${")
        })?;
        let value = std::env::var(name).map_err(|error| {
            let why = if error == std::env::VarError::NotPresent { "is not set" } else { "is not Unicode" };
            Error::new(format!("the environment variable `{name}` {why}")).help(format!("export {name}=... first"))
        })?;
        expanded.push_str(&escape(&expanded, value, after));
        rest = after;
    }
    Ok(expanded + rest)
}
