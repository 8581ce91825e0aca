//! The lists that `sha256sum`, `md5sum` and their kin write.

use std::collections::BTreeMap;
use std::path::Path;

use tieout_model::{Checksum, Error, Result};

use crate::stored::{Entry, Manifest, check_digits};

/// Reads lines of the form `HEX  NAME` or `SHA256 (NAME) = HEX`.
pub fn parse(text: &str) -> Result<Manifest> {
    // Under `--zero`, a name may hold line ends, and nothing is escaped.
    let end = ['\0', '\n', '\r'].into_iter().find(|&end| text.contains(end)).unwrap_or('\n');
    let mut entries = BTreeMap::<String, Entry>::new();
    for (line, number) in text.split(end).zip(1..) {
        let line = if end == '\n' { line.trim_end_matches('\r') } else { line };
        // Lists that were joined keep their byte order marks.
        let line = line.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}');
        if line.is_empty() || line == "\x1a" || line.starts_with(['#', ';']) {
            continue;
        }
        let (checksum, value, name) = parse_line(line).map_err(|error| error.at_line(number))?;
        let entry = entries.entry(name).or_insert_with_key(|name| Entry::named(name));
        if entry.set(checksum, value).is_some_and(|before| !before.eq_ignore_ascii_case(value)) {
            return Err(Error::new("the list gives this file another checksum on an earlier line")
                .at_line(number)
                .help("it may have been added to rather than written anew; make it again"));
        }
    }
    if entries.is_empty() {
        return Err(
            Error::new("the manifest names no file").help("it may be cut off; get it again from whoever made it")
        );
    }
    Ok(Manifest { files: entries.into_values().collect(), is_list: true, ..Manifest::new(&[]) })
}

fn parse_line(line: &str) -> Result<(Checksum, &str, String)> {
    let (is_escaped, line) = line.strip_prefix('\\').map_or((false, line), |rest| (true, rest));
    let unknown = |what: &str| {
        Error::new(format!("the line has {what}, which tieout does not check"))
            .help("make the list with sha256sum or md5sum")
    };
    let (first, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
    let (checksum, value, name) = if first.len() >= 8 && first.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        let checksum = match first.len() {
            32 => Checksum::Md5,
            64 => Checksum::Sha256,
            8 => {
                return Err(Error::new("eight digits could be a CRC32 or a CRC32C")
                    .help("write the line as `CRC32 (NAME) = HEX` or `CRC32C (NAME) = HEX`"));
            }
            40 => return Err(unknown("a SHA-1")),
            128 => return Err(unknown("a SHA-512 or a BLAKE2")),
            digits => return Err(unknown(&format!("a checksum of {digits} digits"))),
        };
        (checksum, first, rest.strip_prefix([' ', '*']).unwrap_or(rest))
    } else {
        let (tag, name, value) = tagged(line).ok_or_else(|| {
            Error::new("the line is neither `HEX  NAME` nor `SHA256 (NAME) = HEX`")
                .help("name the data first, and then a manifest or a list from sha256sum or md5sum")
        })?;
        // OpenSSL 3 writes `SHA2-256`.
        let checksum = tag.replace("SHA2-", "SHA").parse().map_err(|_| unknown(&format!("a checksum called {tag}")))?;
        (checksum, value, name)
    };
    check_digits(checksum, value)?;
    let name = if is_escaped { unescaped(name)? } else { name.to_owned() };
    Ok((checksum, value, name.trim_start_matches("./").to_owned()))
}

/// The tag, the name and the value of `TAG (NAME) = VALUE`.
fn tagged(line: &str) -> Option<(&str, &str, &str)> {
    let (tag, rest) = line.split_once('(')?;
    let (name, value) = rest.rsplit_once('=')?;
    let tag =
        Some(tag.trim_end()).filter(|tag| tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'))?;
    Some((tag, name.trim_end().strip_suffix(')')?, value.trim()))
}

fn unescaped(name: &str) -> Result<String> {
    let (mut plain, mut letters) = (String::new(), name.chars());
    while let Some(letter) = letters.next() {
        plain.push(match (letter == '\\').then(|| letters.next()) {
            None => letter,
            Some(Some('\\')) => '\\',
            Some(Some('n')) => '\n',
            Some(Some('r')) => '\r',
            Some(_) => return Err(Error::new("the name has a backslash that escapes nothing").help("write it as \\\\")),
        });
    }
    Ok(plain)
}

/// The checksum of the list that a file of this name holds, as `SHA256SUMS` and `orders.md5` do.
pub fn named_for(path: &Path) -> Option<Checksum> {
    let name = path.file_name()?.to_str()?.to_lowercase();
    let word = name.strip_suffix(".txt").unwrap_or(&name).rsplit('.').next()?;
    let word = word.trim_end_matches('s').trim_end_matches("sum");
    [Checksum::Md5, Checksum::Sha256].into_iter().find(|checksum| checksum.name() == word)
}

/// The list that `sha256sum --check` or `md5sum --check` reads.
pub fn write(files: &[Entry]) -> String {
    let lines = files.iter().flat_map(|entry| {
        let name = entry.name.replace('\\', "\\\\").replace('\n', "\\n").replace('\r', "\\r");
        let mark = if name == entry.name { "" } else { "\\" };
        entry.checksums().map(move |(_, value)| format!("{mark}{value}  {name}\n"))
    });
    lines.collect()
}
