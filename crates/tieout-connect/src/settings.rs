//! The settings after the `?` of an address.

use percent_encoding::percent_decode_str;
use tieout_base::{Error, Result};

/// What stands before the `?` of `address`, and each `NAME=VALUE` after it. A `uri` stays as it was written, and if it
/// has a `?` of its own, all that follows is part of it.
pub fn split(address: &str) -> Result<(&str, Vec<(String, String)>)> {
    let (start, mut rest) = address.split_once('?').unwrap_or((address, ""));
    let mut settings = Vec::new();
    while !rest.is_empty() {
        let (setting, after) = match rest.split_once('&') {
            Some((setting, _)) if setting.starts_with("uri=") && setting.contains('?') => (rest, ""),
            split => split.unwrap_or((rest, "")),
        };
        // The text is not repeated, since it may be the end of a password that holds `&`.
        let (name, value) = setting.split_once('=').ok_or_else(|| {
            Error::new("a setting after `?` has no value")
                .help("write NAME=VALUE&NAME=VALUE, and `&` in a value as %26")
        })?;
        settings.push((name.to_owned(), if name == "uri" { value.to_owned() } else { decoded(value) }));
        rest = after;
    }
    Ok((start, settings))
}

/// `text` without its `%XX` escapes.
pub fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
