//! The elements, attributes and text in a stretch of a document, checked for shape and handed to a [`Visitor`].

use std::hash::BuildHasher;
use std::ops::Range;

use tieout_base::{Error, Result};

use super::escape::{Doctype, after_remark, push_lines};
use crate::{MAX_COLUMNS, too_many_columns};

/// How deep elements may lie, and how many namespaces may be declared around one.
const MAX_DEPTH: usize = 100;
const MAX_BINDINGS: usize = 1024;
const SCHEMA: &[u8] = b"http://www.w3.org/2001/XMLSchema";
const INSTANCE: &[u8] = b"http://www.w3.org/2001/XMLSchema-instance";

/// A hash that is the same on every thread.
pub fn hash(value: impl std::hash::Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// The name of an element or an attribute.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    /// The hash of its namespace, or 0 if it has none.
    pub space: u64,
    pub prefix: &'a [u8],
    pub local: &'a [u8],
    pub attribute: bool,
}

/// What is told of a document's parts. Offsets count in the text that is walked.
pub trait Visitor {
    /// Whether the innermost open element is a row.
    fn is_at_row(&self) -> bool;

    /// An element starts with this `tag`. `false` pauses the walk before it.
    fn open(&mut self, name: Name, tag: Range<usize>) -> Result<bool>;

    fn attribute(&mut self, name: Name, value: &[u8]) -> Result<()>;

    /// A piece of the innermost element's text.
    fn text(&mut self, text: &[u8]) -> Result<()>;

    /// The innermost element ends with this `tag` of the `document`, which is empty if it has no tag of its own.
    fn close(&mut self, document: &[u8], tag: Range<usize>) -> Result<()>;
}

/// All that the text before some place means for the text after it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Scope {
    /// The names of the open elements as they are written, one after another.
    names: Vec<u8>,
    /// For each open element, where its name and its bindings start.
    open: Vec<(usize, usize)>,
    /// The hashes of each prefix that is declared and of its namespace. No prefix, and no namespace, is 0.
    bindings: Vec<(u64, u64)>,
}

impl Scope {
    /// How many elements are open.
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// The innermost open element's name.
    pub fn innermost(&self) -> Option<&[u8]> {
        self.open.last().map(|open| &self.names[open.0..])
    }

    #[inline(always)]
    fn name<'a>(&self, written: Written<'a>, attribute: bool) -> Name<'a> {
        let colon = if written.has_colon { memchr::memchr(b':', written.text) } else { None };
        let (prefix, local) =
            colon.map_or((&[][..], written.text), |colon| (&written.text[..colon], &written.text[colon + 1..]));
        let space = if attribute && prefix.is_empty() { 0 } else { self.space_of(prefix) };
        Name { space, prefix, local, attribute }
    }

    /// A prefix that is not declared, as in a piece cut out of a document, has its usual meaning or else its own.
    #[inline(always)]
    fn space_of(&self, prefix: &[u8]) -> u64 {
        let key = key_of(prefix);
        self.bindings.iter().rfind(|binding| binding.0 == key).map(|binding| binding.1).unwrap_or_else(
            || match prefix {
                b"xsi" => key_of(INSTANCE),
                b"xs" | b"xsd" => key_of(SCHEMA),
                _ => key,
            },
        )
    }

    /// Whether an attribute is about the document and not its data. `xsi:nil` says no more than an empty element does.
    fn is_markup(&self, name: Name, value: &[u8]) -> bool {
        match (name.prefix, name.local) {
            (b"", b"xmlns") | (b"xmlns", _) | (b"xml", b"space") => true,
            (b"", _) => false,
            (_, b"nil" | b"schemaLocation" | b"noNamespaceSchemaLocation") => name.space == key_of(INSTANCE),
            (_, b"type") => {
                let prefix = &value[..memchr::memchr(b':', value).unwrap_or(0)];
                name.space == key_of(INSTANCE) && self.space_of(prefix) == key_of(SCHEMA)
            }
            _ => false,
        }
    }
}

#[inline(always)]
fn key_of(text: &[u8]) -> u64 {
    if text.is_empty() { 0 } else { hash(text) }
}

/// A name as it stands in a tag.
#[derive(Clone, Copy)]
struct Written<'a> {
    text: &'a [u8],
    has_colon: bool,
}

/// 1 for the bytes of names, and 3 for the colon among them.
static NAME_BYTES: [u8; 256] = {
    let (mut table, mut byte) = ([0; 256], 0);
    while byte < 256 {
        table[byte] = match byte as u8 {
            b':' => 3,
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' | b'.' | 0x80.. => 1,
            _ => 0,
        };
        byte += 1;
    }
    table
};

/// Why a walk does not go on.
enum Halt {
    /// The text ends within a tag, or the like.
    Incomplete,
    Paused,
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Halt::Failed(error)
    }
}

#[cold]
fn malformed(what: impl std::fmt::Display) -> Halt {
    let help = "correct it or export it again; in text, a plain < must be written &lt;";
    Halt::Failed(Error::new(format!("the XML is malformed: {what}")).help(help))
}

/// A walk through some text.
pub struct Walk<'a> {
    text: &'a [u8],
    /// Whether nothing follows the text.
    whole: bool,
    doctype: &'a Doctype,
    /// The offset of the first part that the visitor has not had, or of a fault.
    pub at: usize,
    attributes: Vec<(Written<'a>, &'a [u8])>,
    decoded: Vec<u8>,
}

impl<'a> Walk<'a> {
    pub fn new(text: &'a [u8], whole: bool, doctype: &'a Doctype) -> Self {
        Self { text, whole, doctype, at: 0, attributes: Vec::new(), decoded: Vec::new() }
    }

    /// Goes on as far as the text has whole parts, unless the visitor pauses. Says whether it did.
    pub fn go(&mut self, scope: &mut Scope, visitor: &mut impl Visitor) -> Result<bool> {
        loop {
            let step = match self.text[self.at..] {
                [] | [b'<'] => Err(Halt::Incomplete),
                [b'<', b'/', ..] => self.end_tag(scope, visitor),
                [b'<', b'!' | b'?', ..] => self.other_markup(scope, visitor),
                [b'<', ..] => self.start_tag(scope, visitor),
                _ => self.characters(scope, visitor),
            };
            match step {
                Ok(()) => {}
                Err(Halt::Incomplete) => return Ok(false),
                Err(Halt::Paused) => return Ok(true),
                Err(Halt::Failed(error)) => return Err(error),
            }
        }
    }

    #[inline(always)]
    fn byte(&self, at: usize) -> Result<u8, Halt> {
        self.text.get(at).copied().ok_or(Halt::Incomplete)
    }

    /// The first byte from `at` on that is not white space, to which `at` moves.
    #[inline(always)]
    fn after_space(&self, at: &mut usize) -> Result<u8, Halt> {
        while self.byte(*at)?.is_ascii_whitespace() {
            *at += 1;
        }
        self.byte(*at)
    }

    #[inline(always)]
    fn name(&self, at: &mut usize) -> Result<Written<'a>, Halt> {
        let (rest, mut kinds) = (&self.text[*at..], 0);
        let is_end = |&byte: &u8| {
            kinds |= NAME_BYTES[usize::from(byte)];
            NAME_BYTES[usize::from(byte)] == 0
        };
        match rest.iter().position(is_end).ok_or(Halt::Incomplete)? {
            0 => Err(malformed("a tag has no name where one should be")),
            length => {
                *at += length;
                Ok(Written { text: &rest[..length], has_colon: kinds == 3 })
            }
        }
    }

    #[inline(always)]
    fn characters(&mut self, scope: &Scope, visitor: &mut impl Visitor) -> Result<(), Halt> {
        let rest = &self.text[self.at..];
        let first = next_mark(rest);
        let is_plain = rest.get(first) == Some(&b'<');
        let length = if is_plain { Some(first) } else { memchr::memchr(b'<', rest) };
        let raw = &rest[..length.or(self.whole.then_some(rest.len())).ok_or(Halt::Incomplete)?];
        if scope.open.is_empty() {
            // DOS ends a file with a mark of its own.
            if let Some(stray) = raw.iter().position(|&byte| !byte.is_ascii_whitespace() && byte != 0x1a) {
                self.at += stray;
                return Err(malformed("there is text outside every element"));
            }
        } else if is_plain {
            visitor.text(raw)?;
        } else {
            self.doctype.decode(raw, false, &mut self.decoded)?;
            visitor.text(&self.decoded)?;
        }
        self.at += raw.len();
        Ok(())
    }

    fn other_markup(&mut self, scope: &Scope, visitor: &mut impl Visitor) -> Result<(), Halt> {
        const CDATA: &[u8] = b"<![CDATA[";
        let rest = &self.text[self.at..];
        if let Some(inside) = rest.strip_prefix(CDATA).filter(|_| !scope.open.is_empty()) {
            let length = memchr::memmem::find(inside, b"]]>").ok_or(Halt::Incomplete)?;
            self.decoded.clear();
            push_lines(&inside[..length], &mut self.decoded);
            visitor.text(&self.decoded)?;
            self.at += CDATA.len() + length + 3;
        } else if rest.starts_with(b"<!--") || rest[1] == b'?' || rest.len() < CDATA.len() {
            self.at = self.text.len() - after_remark(rest).ok_or(Halt::Incomplete)?.len();
        } else {
            return Err(malformed("a <! starts no comment, or a DOCTYPE or CDATA is out of place"));
        }
        Ok(())
    }

    #[inline(always)]
    fn end_tag(&mut self, scope: &mut Scope, visitor: &mut impl Visitor) -> Result<(), Halt> {
        let mut at = self.at + 2;
        let name = self.name(&mut at)?.text;
        if self.after_space(&mut at)? != b'>' || scope.innermost() != Some(name) {
            return Err(match scope.innermost() {
                Some(open) => malformed(format!("an end tag should close <{}>", String::from_utf8_lossy(open))),
                None => malformed("an end tag closes nothing"),
            });
        }
        let (names, bindings) = scope.open.pop().unwrap_or_default();
        scope.names.truncate(names);
        scope.bindings.truncate(bindings);
        visitor.close(self.text, self.at..at + 1)?;
        self.at = at + 1;
        Ok(())
    }

    #[inline(always)]
    fn start_tag(&mut self, scope: &mut Scope, visitor: &mut impl Visitor) -> Result<(), Halt> {
        let (mut at, bindings) = (self.at + 1, scope.bindings.len());
        let written = self.name(&mut at)?;
        if scope.open.len() == MAX_DEPTH {
            return Err(Error::new(format!("elements lie more than {MAX_DEPTH} deep"))
                .help("flatten the document")
                .into());
        }
        let mut empty = false;
        let opened = if self.text[at] == b'>' {
            at += 1;
            visitor.open(scope.name(written, false), self.at..at)?
        } else {
            empty = self.read_attributes(&mut at)?;
            self.open_with_attributes(written, at, scope, visitor)?
        };
        if !opened {
            scope.bindings.truncate(bindings);
            return Err(Halt::Paused);
        }
        self.at = at;
        let mut end_tag = empty.then_some(at..at);
        if !empty {
            // Most elements hold a little plain text and no more, and need never be put in the scope.
            let (end, name) = (at + next_mark(&self.text[at..]), written.text);
            if let Some([b'<', b'/', closed @ .., b'>']) = self.text.get(end..end + name.len() + 3)
                && closed == name
            {
                visitor.text(&self.text[at..end])?;
                end_tag = Some(end..end + name.len() + 3);
            }
        }
        match end_tag {
            Some(tag) => {
                self.at = tag.end;
                scope.bindings.truncate(bindings);
                visitor.close(self.text, tag)?;
            }
            None => {
                scope.open.push((scope.names.len(), bindings));
                scope.names.extend_from_slice(written.text);
            }
        }
        Ok(())
    }

    /// Reads the rest of a start tag, and says whether it ends its element too.
    fn read_attributes(&mut self, at: &mut usize) -> Result<bool, Halt> {
        self.attributes.clear();
        loop {
            match self.after_space(at)? {
                b'>' => {
                    *at += 1;
                    return Ok(false);
                }
                b'/' if self.byte(*at + 1)? == b'>' => {
                    *at += 2;
                    return Ok(true);
                }
                _ if self.attributes.len() > MAX_COLUMNS => return Err(too_many_columns().into()),
                _ => {}
            }
            let name = self.name(at)?;
            let has_value = self.after_space(at)? == b'=';
            *at += 1;
            let quote = if has_value { self.after_space(at)? } else { 0 };
            if !matches!(quote, b'"' | b'\'') {
                return Err(malformed("an attribute has no value in quotes"));
            }
            let rest = &self.text[*at + 1..];
            let length = memchr::memchr2(quote, b'<', rest).ok_or(Halt::Incomplete)?;
            if rest[length] != quote {
                return Err(malformed("an attribute holds a <, or its quote is never closed"));
            }
            self.attributes.push((name, &rest[..length]));
            *at += length + 2;
        }
    }

    fn open_with_attributes(
        &mut self,
        written: Written,
        end: usize,
        scope: &mut Scope,
        visitor: &mut impl Visitor,
    ) -> Result<bool> {
        for (name, space) in &self.attributes {
            if let Some([] | [b':', ..]) = name.text.strip_prefix(b"xmlns") {
                scope.bindings.push((key_of(name.text.get(6..).unwrap_or_default()), key_of(space)));
            }
        }
        if scope.bindings.len() > MAX_BINDINGS {
            return Err(Error::new(format!("more than {MAX_BINDINGS} namespaces are declared around one element")));
        }
        let mut name = scope.name(written, false);
        // Database dumps write a row's columns as `<field name="id">`.
        let is_generic = matches!(name.local, b"field" | b"column") && visitor.is_at_row();
        let naming =
            self.attributes.iter().position(|(name, value)| is_generic && name.text == b"name" && !value.is_empty());
        if let Some(naming) = naming {
            self.doctype.decode(self.attributes.remove(naming).1, true, &mut self.decoded)?;
            name.local = &self.decoded;
        }
        if !visitor.open(name, self.at..end)? {
            return Ok(false);
        }
        for &(written, raw) in &self.attributes {
            let name = scope.name(written, true);
            if scope.is_markup(name, raw) {
                continue;
            }
            if raw.iter().fold(false, |special, &byte| special | (byte == b'&') | (byte < b' ')) {
                self.doctype.decode(raw, true, &mut self.decoded)?;
                visitor.attribute(name, &self.decoded)?;
            } else {
                visitor.attribute(name, raw)?;
            }
        }
        Ok(true)
    }
}

/// The offset of the first `<`, `&` or carriage return, or the length. Values are short, so it looks at a word at a time.
#[inline(always)]
fn next_mark(text: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let mut done = 0;
    for word in text.as_chunks::<8>().0.iter().take(4) {
        let equal = |byte: u8| {
            let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
            differences.wrapping_sub(ONES) & !differences & (ONES * 0x80)
        };
        match equal(b'<') | equal(b'&') | equal(b'\r') {
            0 => done += 8,
            marks => return done + marks.trailing_zeros() as usize / 8,
        }
    }
    memchr::memchr3(b'<', b'&', b'\r', &text[done..]).map_or(text.len(), |offset| done + offset)
}
