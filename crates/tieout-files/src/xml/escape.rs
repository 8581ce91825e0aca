//! What the start of a document declares, and the references in its text. No file that it names is ever opened.

use std::collections::HashMap;

use memchr::memmem;
use tieout_base::{Error, Result};

use crate::MAX_RECORD;

/// The longest entity, in bytes. Since none may use another, that bounds what text can grow to.
const MAX_ENTITY: usize = 1024;

/// The encoding that a document's declaration names, if that can be true of text that reads as ASCII.
pub fn declared_encoding(head: &[u8]) -> Option<String> {
    let declaration = head.trim_ascii_start().strip_prefix(b"<?xml")?;
    let declaration = &declaration[..memmem::find(declaration, b"?>")?];
    let rest = &declaration[memmem::find(declaration, b"encoding")?..];
    let label = String::from_utf8_lossy(rest.split(|byte| b"\"'".contains(byte)).nth(1)?).to_lowercase();
    // A document that was built in memory often says UTF-16 and is then saved as something else.
    (!label.starts_with("utf-16") && label != "unicode").then_some(label)
}

/// What a `DOCTYPE` declares.
#[derive(Default)]
pub struct Doctype {
    /// Each entity's text, or `None` for one that is not expanded.
    entities: HashMap<Vec<u8>, Option<Vec<u8>>>,
    /// Whether it gives attributes default values.
    pub has_defaults: bool,
}

impl Doctype {
    /// The declarations in a document that starts with `head`, and the offset after them.
    pub fn read(head: &[u8]) -> Result<(Self, usize)> {
        let (mut doctype, mut rest) = (Self::default(), head.trim_ascii_start());
        while let Some(after) = after_remark(rest) {
            rest = after.trim_ascii_start();
        }
        let Some(rest) = rest.strip_prefix(b"<!DOCTYPE") else { return Ok((doctype, 0)) };
        let after = doctype.read_declarations(rest).ok_or_else(|| {
            Error::new("the DOCTYPE is malformed, or longer than 1 MB").at_line(1).help("correct it or remove it")
        })?;
        Ok((doctype, head.len() - after.len()))
    }

    fn read_declarations<'a>(&mut self, text: &'a [u8]) -> Option<&'a [u8]> {
        let (_, mut rest) = split_unquoted(text, b"[>")?;
        if rest[0] == b'[' {
            rest = rest[1..].trim_ascii_start();
            while *rest.first()? != b']' {
                let after = after_remark(rest).or_else(|| {
                    let (declaration, end) = split_unquoted(rest, if rest[0] == b'%' { b";" } else { b">" })?;
                    self.declare(declaration);
                    Some(&end[1..])
                });
                rest = after?.trim_ascii_start();
            }
            rest = rest[1..].trim_ascii_start();
        }
        rest.strip_prefix(b">")
    }

    fn declare(&mut self, declaration: &[u8]) {
        self.has_defaults |=
            declaration.starts_with(b"<!ATTLIST") && memchr::memchr2(b'"', b'\'', declaration).is_some();
        let Some(entity) = declaration.strip_prefix(b"<!ENTITY").map(<[u8]>::trim_ascii) else { return };
        let (name, value) = entity.split_at(entity.iter().position(u8::is_ascii_whitespace).unwrap_or(0));
        let text = match value.trim_ascii() {
            [b'"', text @ .., b'"'] | [b'\'', text @ .., b'\''] if text.len() <= MAX_ENTITY => Some(text),
            _ => None,
        };
        // XML reads an entity's text once more, so one that spells markup or another reference is more than text.
        let is_plain = |text: &&[u8]| {
            ![&b"<"[..], b"&#38;", b"&#x26;", b"&#60;"].iter().any(|it| memmem::find(text, it).is_some())
        };
        let expanded = text.filter(is_plain).and_then(|text| {
            let mut expanded = Vec::new();
            Self::default().decode(text, false, &mut expanded).ok().map(|()| expanded)
        });
        self.entities.entry(name.to_vec()).or_insert(expanded);
    }

    /// Writes the text that `raw` stands for to `text`. In an `attribute`, tabs and line ends are spaces.
    pub fn decode(&self, mut raw: &[u8], attribute: bool, text: &mut Vec<u8>) -> Result<()> {
        text.clear();
        loop {
            let (plain, rest) = raw.split_at(memchr::memchr(b'&', raw).unwrap_or(raw.len()));
            let start = text.len();
            push_lines(plain, text);
            text[start..]
                .iter_mut()
                .filter(|byte| attribute && matches!(byte, b'\n' | b'\t'))
                .for_each(|it| *it = b' ');
            if rest.is_empty() {
                return Ok(());
            }
            let end = rest.iter().take(256).position(|&byte| byte == b';').ok_or_else(unknown_reference)?;
            self.push_reference(&rest[1..end], text)?;
            if text.len() as u64 > MAX_RECORD {
                return Err(Error::new(format!("entities make a value longer than {} MB", MAX_RECORD >> 20)));
            }
            raw = &rest[end + 1..];
        }
    }

    fn push_reference(&self, name: &[u8], text: &mut Vec<u8>) -> Result<()> {
        let coded = |digits: &[u8], radix| {
            let digits = std::str::from_utf8(digits).ok().filter(|digits| !digits.starts_with('+'));
            digits
                .and_then(|digits| char::from_u32(u32::from_str_radix(digits, radix).ok()?))
                .ok_or_else(unknown_reference)
        };
        let letter = match name {
            b"amp" => '&',
            b"lt" => '<',
            b"gt" => '>',
            b"quot" => '"',
            b"apos" => '\'',
            [b'#', b'x', digits @ ..] => coded(digits, 16)?,
            [b'#', digits @ ..] => coded(digits, 10)?,
            _ => {
                text.extend(self.entities.get(name).ok_or_else(unknown_reference)?.as_ref().ok_or_else(|| {
                    Error::new("an entity is external, holds markup or other entities, or is longer than 1 kB")
                        .help("tieout expands no such entity; if you trust the file, `xmllint --noent` does")
                })?);
                return Ok(());
            }
        };
        text.extend(letter.encode_utf8(&mut [0; 4]).bytes());
        Ok(())
    }
}

fn unknown_reference() -> Error {
    Error::new("an & starts no character or entity that the document declares")
        .help("a plain & must be written &amp;, and HTML's names such as &nbsp; as numbers")
}

/// Appends `raw`, with every line end as a line feed.
pub fn push_lines(mut raw: &[u8], text: &mut Vec<u8>) {
    while let Some(end) = memchr::memchr(b'\r', raw) {
        text.extend_from_slice(&raw[..end]);
        text.push(b'\n');
        raw = raw[end + 1..].strip_prefix(b"\n").unwrap_or(&raw[end + 1..]);
    }
    text.extend_from_slice(raw);
}

/// What follows the comment or processing instruction that `text` starts with, if it has all of one.
pub fn after_remark(text: &[u8]) -> Option<&[u8]> {
    let (inside, end): (_, &[u8]) = match text {
        [b'<', b'!', b'-', b'-', inside @ ..] => (inside, b"-->"),
        [b'<', b'?', inside @ ..] => (inside, b"?>"),
        _ => return None,
    };
    Some(&inside[memmem::find(inside, end)? + end.len()..])
}

/// `text` split before the first of `stops` that is not in quotes.
fn split_unquoted<'a>(text: &'a [u8], stops: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let mut quote = None;
    let stop = text.iter().position(|byte| {
        match quote {
            Some(open) => quote = Some(open).filter(|&open| open != byte),
            None => quote = Some(byte).filter(|byte| matches!(byte, b'"' | b'\'')),
        }
        quote.is_none() && stops.contains(byte)
    });
    Some(text.split_at(stop?))
}
