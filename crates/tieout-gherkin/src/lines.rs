//! The lines that have a syntax of their own: tags, rows and documents.

use tieout_base::{Error, Result};

use crate::Row;

/// The tags of a line that starts with `@`.
pub fn tags(line: &str) -> Result<Vec<String>> {
    let comment = line.match_indices('#').find(|&(at, _)| line[..at].ends_with(char::is_whitespace));
    let tags =
        line[..comment.map_or(line.len(), |found| found.0)].split('@').map(str::trim).filter(|tag| !tag.is_empty());
    let checked = |tag: &str| match tag.contains(char::is_whitespace) {
        true => Err(Error::new("a tag cannot hold a space").help("start each tag with @")),
        false => Ok(tag.to_owned()),
    };
    tags.map(checked).collect()
}

/// The row that follows the `|` at the start of a line.
pub fn row(line: u64, text: &str) -> Row {
    let (mut cells, mut start, mut is_escaped) = (Vec::new(), 0, false);
    for (at, letter) in text.char_indices() {
        if letter == '|' && !is_escaped {
            cells.push(unescaped(text[start..at].trim()));
            start = at + 1;
        }
        is_escaped = letter == '\\' && !is_escaped;
    }
    Row { line, cells, rest: text[start..].trim().to_owned() }
}

/// A backslash before anything but `n`, `|` or another backslash is itself.
fn unescaped(cell: &str) -> String {
    let (mut text, mut letters) = (String::new(), cell.chars().peekable());
    while let Some(letter) = letters.next() {
        let escaped = letters.next_if(|next| letter == '\\' && matches!(next, 'n' | '|' | '\\'));
        text.push(escaped.map_or(letter, |escaped| if escaped == 'n' { '\n' } else { escaped }));
    }
    text
}

/// The mark that opens a document on this line, if one does.
pub fn fence(line: &str) -> Option<&'static str> {
    ["\"\"\"", "```"].into_iter().find(|fence| line.trim_start().starts_with(fence))
}

/// The document that `opening` starts, taken from `lines` up to its closing mark.
pub fn document<'a>(opening: &str, mark: &str, lines: impl Iterator<Item = &'a str>) -> Result<String> {
    let indent = |line: &str| line.chars().take_while(|letter| letter.is_whitespace()).count();
    let escaped: String = mark.chars().flat_map(|letter| ['\\', letter]).collect();
    let mut body = Vec::new();
    for line in lines {
        if line.trim_start().starts_with(mark) {
            return Ok(body.join("\n"));
        }
        body.push(line.chars().skip(indent(opening).min(indent(line))).collect::<String>().replace(&escaped, mark));
    }
    Err(Error::new(format!("the text after {mark} is not closed")).help(format!("end it with a line of {mark}")))
}
