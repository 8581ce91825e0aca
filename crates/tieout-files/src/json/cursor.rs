//! The grammar of JSON, with `NaN` and `Infinity` as Python writes them.

use std::borrow::Cow;

use tieout_dataset::vector::first_of;
use tieout_values::{Value, text};

/// How deep values may lie within a record.
pub const MAX_DEPTH: usize = 100;

/// Why the text is not JSON. It never quotes the text, whose values may be masked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    Expected(&'static str),
    /// Something that people write in JSON, and that it does not allow.
    Foreign(&'static str),
    /// The text ends in the middle of a value.
    Unfinished,
    Escape,
    Number,
    Deep,
    NotAnObject,
    RepeatedKey,
    Wide,
}

pub type Parsed<T> = Result<T, Flaw>;

/// What a value starts with.
pub enum Start {
    Text,
    Number,
    List,
    Object,
    Word,
}

/// A number as it is written.
pub struct Numeral {
    pub start: usize,
    /// Its digits before and after the point, unless it has an exponent.
    pub digits: Option<(usize, usize)>,
}

/// How many digits `word` starts with.
#[inline(always)]
pub fn digits_in(word: &[u8; 8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let digits = u64::from_le_bytes(*word) ^ (ONES * u64::from(b'0'));
    ((digits | digits.wrapping_add(ONES * 0x76)) & (ONES * 0x80)).trailing_zeros() as usize / 8
}

/// A place in JSON text.
pub struct Cursor<'a> {
    pub text: &'a str,
    pub at: usize,
    /// How many line ends it has passed.
    pub lines: u64,
    /// Strings that mean NULL.
    pub nulls: &'a [String],
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, nulls: &'a [String]) -> Self {
        Self { text, at: 0, lines: 0, nulls }
    }

    #[inline(always)]
    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// The next byte that is not white space, which the cursor is left at.
    #[inline(always)]
    pub fn peek(&mut self) -> Parsed<u8> {
        loop {
            match self.byte().ok_or(Flaw::Unfinished)? {
                byte @ b'!'.. => return Ok(byte),
                b'\n' => self.lines += 1,
                b' ' | b'\t' | b'\r' => {}
                byte => return Ok(byte),
            }
            self.at += 1;
        }
    }

    /// `flaw`, which the cursor has stopped at, or the slip behind it if that is a common one.
    pub fn cause_of(&self, flaw: Flaw) -> Flaw {
        let (before, after) = self.text.as_bytes().split_at(self.at);
        Flaw::Foreign(match (flaw, before.trim_ascii_end(), after) {
            (Flaw::Expected(_), _, [b'/', b'/' | b'*', ..] | [b'#', ..]) => "comments",
            (Flaw::Expected(_), _, [b'`', ..]) => "a Markdown fence",
            (Flaw::Expected(_), _, [b'\'', ..]) => "single quotes",
            (Flaw::Expected(_), [.., b','], [b']' | b'}', ..]) => "a comma after the last item",
            (Flaw::Expected(_), [.., b'}'], [b',', ..]) => "a comma between records that are not in a list",
            _ => return flaw,
        })
    }

    /// Steps over `byte` if it comes next.
    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> Parsed<bool> {
        let found = self.peek()? == byte;
        self.at += usize::from(found);
        Ok(found)
    }

    #[inline(always)]
    pub fn start(&mut self) -> Parsed<Start> {
        Ok(match self.peek()? {
            b'"' => Start::Text,
            b'0'..=b'9' => Start::Number,
            b'-' if self.text.as_bytes().get(self.at + 1) != Some(&b'I') => Start::Number,
            b'[' => Start::List,
            b'{' => Start::Object,
            _ => Start::Word,
        })
    }

    /// The string whose quote the cursor is at, or `None` if it is a word for NULL.
    #[inline(always)]
    pub fn text(&mut self) -> Parsed<Option<Cow<'a, str>>> {
        let text = self.string()?;
        Ok((!self.nulls.iter().any(|word| *word == text)).then_some(text))
    }

    #[inline(always)]
    fn string(&mut self) -> Parsed<Cow<'a, str>> {
        let quote = self.at;
        self.at += 1;
        self.seek_in_string();
        if self.byte() != Some(b'"') {
            return self.escaped_string(quote).map(Cow::Owned);
        }
        self.at += 1;
        Ok(Cow::Borrowed(&self.text[quote + 1..self.at - 1]))
    }

    #[inline(always)]
    fn seek_in_string(&mut self) {
        self.at += first_of(&self.text.as_bytes()[self.at..], *b"\"\\\n");
    }

    #[inline(never)]
    fn escaped_string(&mut self, quote: usize) -> Parsed<String> {
        while self.byte() == Some(b'\\') {
            self.at = (self.at + 2).min(self.text.len());
            self.seek_in_string();
        }
        if self.byte().ok_or(Flaw::Unfinished)? != b'"' {
            return Err(Flaw::Expected("the quote that closes a string"));
        }
        self.at += 1;
        serde_json::from_str(&self.text[quote..self.at]).map_err(|_| Flaw::Escape)
    }

    /// Steps over digits, eight at a time, and gives how many they were.
    #[inline(always)]
    fn digits(&mut self) -> usize {
        let start = self.at;
        while let Some(word) = self.text.as_bytes()[self.at..].first_chunk() {
            let digits = digits_in(word);
            self.at += digits;
            if digits < 8 {
                return self.at - start;
            }
        }
        while self.byte().is_some_and(|byte| byte.is_ascii_digit()) {
            self.at += 1;
        }
        self.at - start
    }

    /// The number that the cursor is at.
    #[inline(always)]
    pub fn numeral(&mut self) -> Parsed<Numeral> {
        let start = self.at;
        self.at += usize::from(self.byte() == Some(b'-'));
        let zero = self.byte() == Some(b'0');
        let (whole, mut places) = (self.digits(), 0);
        let mut sound = (whole == 1) | (whole > 1) & !zero;
        if self.byte() == Some(b'.') {
            self.at += 1;
            places = self.digits();
            sound &= places > 0;
        }
        let exponent = matches!(self.byte(), Some(b'e' | b'E'));
        if exponent {
            self.at += 1;
            self.at += usize::from(matches!(self.byte(), Some(b'+' | b'-')));
            sound &= self.digits() > 0;
        }
        match self.byte() {
            None => Err(Flaw::Unfinished),
            Some(_) if sound => Ok(Numeral { start, digits: (!exponent).then_some((whole, places)) }),
            Some(_) => Err(Flaw::Number),
        }
    }

    /// The value of the number that has just been passed.
    pub fn number(&self, numeral: &Numeral) -> Parsed<Value<'static>> {
        text::plain_number(&self.text[numeral.start..self.at]).map(Value::Number).ok_or(Flaw::Number)
    }

    /// The word that the cursor is at.
    pub fn word(&mut self) -> Parsed<Value<'static>> {
        const WORDS: [&str; 6] = ["null", "true", "false", "NaN", "Infinity", "-Infinity"];
        let rest = &self.text[self.at..];
        let Some(word) = WORDS.into_iter().find(|word| rest.starts_with(word)) else {
            let cut = WORDS.iter().any(|word| word.starts_with(rest));
            return Err(if cut { Flaw::Unfinished } else { Flaw::Expected("a value") });
        };
        self.at += word.len();
        Ok(match word.as_bytes()[0] {
            b'n' => Value::Null,
            first @ (b't' | b'f') => Value::Bool(first == b't'),
            _ => text::not_finite(word, false).map_or(Value::Null, Value::Float),
        })
    }

    /// Steps into the list that the cursor is at if `first`, or else past an item. Gives whether another follows.
    #[inline(always)]
    pub fn item(&mut self, first: bool) -> Parsed<bool> {
        self.next_part(first, b']', "a comma or ]")
    }

    /// As [`Cursor::item`] for an object. Gives the next key, and steps past its colon.
    #[inline(always)]
    pub fn key(&mut self, first: bool) -> Parsed<Option<Cow<'a, str>>> {
        if !self.next_part(first, b'}', "a comma or }")? {
            return Ok(None);
        }
        if self.peek()? != b'"' {
            return Err(Flaw::Expected("a name in double quotes"));
        }
        let key = self.string()?;
        if self.eat(b':')? { Ok(Some(key)) } else { Err(Flaw::Expected("a colon")) }
    }

    #[inline(always)]
    fn next_part(&mut self, first: bool, close: u8, expected: &'static str) -> Parsed<bool> {
        self.at += usize::from(first);
        if self.eat(close)? {
            return Ok(false);
        }
        if first || self.eat(b',')? { Ok(true) } else { Err(Flaw::Expected(expected)) }
    }

    /// The next value, which lies `depth` levels inside a record.
    pub fn value(&mut self, depth: usize) -> Parsed<Value<'a>> {
        match self.start()? {
            Start::Text => Ok(self.text()?.map_or(Value::Null, Value::Text)),
            Start::Number => self.numeral().and_then(|numeral| self.number(&numeral)),
            Start::Word => self.word(),
            _ if depth >= MAX_DEPTH => Err(Flaw::Deep),
            Start::List => {
                let mut items = Vec::new();
                while self.item(items.is_empty())? {
                    items.push(self.value(depth + 1)?);
                }
                Ok(Value::List(items))
            }
            Start::Object => {
                let mut entries = Vec::new();
                while let Some(key) = self.key(entries.is_empty())? {
                    entries.push((Value::Text(key), self.value(depth + 1)?));
                }
                Ok(Value::Record(entries))
            }
        }
    }

    /// Steps over the next value.
    #[inline(always)]
    pub fn skip(&mut self, depth: usize) -> Parsed<()> {
        match self.start()? {
            Start::Text => self.string().map(drop),
            Start::Number => self.numeral().map(drop),
            Start::Word => self.word().map(drop),
            start => self.skip_nested(matches!(start, Start::List), depth),
        }
    }

    /// Steps over the record that the cursor is at.
    pub fn skip_record(&mut self) -> Parsed<()> {
        let mut first = true;
        while self.key(std::mem::take(&mut first))?.is_some() {
            self.skip(0)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn skip_nested(&mut self, list: bool, depth: usize) -> Parsed<()> {
        if depth >= MAX_DEPTH {
            return Err(Flaw::Deep);
        }
        let mut first = true;
        while if list { self.item(first)? } else { self.key(first)?.is_some() } {
            self.skip(depth + 1)?;
            first = false;
        }
        Ok(())
    }
}
