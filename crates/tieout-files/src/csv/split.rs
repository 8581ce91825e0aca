//! Where the fields and records of delimited text end, found 64 bytes at a time.

use std::ops::Range;

use tieout_dataset::vector::{find_all, first_of, offsets_of, widened};

/// The bytes that give delimited text its shape.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Syntax {
    /// The same as `newline` in a file that has no separator.
    pub delimiter: u8,
    pub quote: Option<u8>,
    /// A line feed, or a carriage return in a file that ends its lines with only that.
    pub newline: u8,
    /// A space follows every separator.
    pub padded: bool,
    /// Inside quotes, a backslash escapes a quote or a backslash.
    pub backslash: bool,
}

/// For 64 bytes: where separators, line ends and quotes stand.
pub type Masks = [u64; 3];

impl Syntax {
    pub fn masks(&self, text: &[u8]) -> Vec<Masks> {
        // No UTF-8 has this byte.
        find_all(text, [self.delimiter, self.newline, self.quote.unwrap_or(0xff)])
    }

    /// The value of a field that stands in the text as `raw`. It is not the `first` if a separator is before it.
    pub fn unquote(&self, raw: &[u8], first: bool) -> Vec<u8> {
        let mut value = Vec::new();
        self.pieces(raw, first, |piece| value.extend(piece));
        value
    }

    /// Whether that value has any bytes.
    pub fn is_filled(&self, raw: &[u8], first: bool) -> bool {
        let mut filled = false;
        self.pieces(raw, first, |piece| filled |= !piece.is_empty());
        filled
    }

    /// Hands that value to `take`, in the pieces between its escapes.
    #[inline]
    pub fn pieces(&self, raw: &[u8], first: bool, mut take: impl FnMut(&[u8])) {
        let raw = if self.padded && !first { raw.strip_prefix(b" ").unwrap_or(raw) } else { raw };
        let (quote, inner) = match raw {
            [open, inner @ .., close] if Some(*open) == self.quote && open == close => (*open, inner),
            _ => return take(raw),
        };
        // The piece that is open starts at `from`.
        let (mut from, mut at) = (0, 0);
        let escape = if self.backslash { b'\\' } else { quote };
        loop {
            at += first_of(&inner[at..], [quote, escape, quote]);
            let Some(&next) = inner.get(at + 1) else { break };
            if next == quote || next == inner[at] {
                take(&inner[from..at]);
                (from, at) = (at + 1, at + 1);
            }
            at += 1;
        }
        take(&inner[from..]);
    }
}

/// Whether the text is inside quotes, carried from each 64 bytes to the next.
#[derive(Debug, Clone, Copy)]
pub struct Quoting {
    /// All ones if the last byte was inside quotes.
    inside: u64,
    /// 1 if a quote that came next would open: after a separator, a line end or a closing quote.
    may_open: u64,
    /// 1 if the last byte closed quotes.
    closed: u64,
}

impl Quoting {
    pub const AT_RECORD_START: Self = Self { inside: 0, may_open: 1, closed: 0 };

    /// For the 64 bytes at `offset` of `text`: those inside quotes, and those that follow a closing quote.
    #[inline(always)]
    pub fn advance(
        &mut self,
        syntax: &Syntax,
        text: &[u8],
        offset: usize,
        [delimiters, newlines, quotes]: Masks,
    ) -> (u64, u64) {
        let separators = delimiters | newlines;
        let (mut inside, mut closing) = (self.inside, 0);
        if quotes != 0 {
            // Most quotes pair up. One that would open in the middle of a field does not, and needs a closer look.
            inside ^= prefix_xor(quotes);
            closing = quotes & !inside;
            if syntax.backslash || quotes & inside & !((separators | closing) << 1 | self.may_open) != 0 {
                let toggles = self.toggles(syntax, text, offset, separators, quotes);
                inside = self.inside ^ prefix_xor(toggles);
                closing = toggles & !inside;
            }
        }
        let after_closing = closing << 1 | self.closed;
        *self = Self {
            inside: ((inside as i64) >> 63) as u64,
            may_open: (separators | closing) >> 63,
            closed: closing >> 63,
        };
        (inside, after_closing)
    }

    /// The quotes that open or close, taken one at a time.
    fn toggles(&self, syntax: &Syntax, text: &[u8], offset: usize, separators: u64, quotes: u64) -> u64 {
        let (mut toggles, mut inside, mut may_open) = (0, self.inside != 0, separators << 1 | self.may_open);
        for bit in bits(quotes) {
            let before = &text[..offset + bit as usize];
            let toggle = if inside {
                !syntax.backslash || before.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0
            } else {
                may_open >> bit & 1 == 1 || (syntax.padded && before.ends_with(&[syntax.delimiter, b' ']))
            };
            if toggle {
                toggles |= 1 << bit;
                may_open |= (u64::from(inside) << bit) << 1;
                inside = !inside;
            }
        }
        toggles
    }
}

/// Each bit becomes the parity of itself and all lower bits.
#[inline(always)]
fn prefix_xor(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(bits, |bits, shift| bits ^ (bits << shift))
}

/// The index of each bit that is set.
#[inline(always)]
fn bits(mut mask: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros());
        mask &= mask.wrapping_sub(1);
        bit
    })
}

/// Why the rest of some text has no records.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    /// The text ends inside quotes.
    Unclosed,
    /// Something other than a separator follows a closing quote.
    AfterQuote,
}

/// The fields and records of some text.
pub struct Split {
    /// The offset just past each field.
    pub ends: Vec<u32>,
    /// For each record, the index in `ends` of its last field.
    pub lasts: Vec<u32>,
    /// Whether any record has several lines.
    pub multiline: bool,
    /// What is wrong with the record after the last.
    pub flaw: Option<Flaw>,
}

impl Split {
    /// Splits `text`, which starts with a record and is shorter than 4 GB.
    pub fn of(text: &[u8], syntax: &Syntax) -> Self {
        let mut masks = syntax.masks(text);
        let mut split = widened(
            #[inline(always)]
            || {
                let (multiline, flaw) = drop_quoted(&mut masks, text, syntax);
                let (ends, lasts) = list_ends(&masks);
                Self { ends, lasts, multiline, flaw }
            },
        );
        let finished = split.lasts.last().map_or(0, |&last| split.ends[last as usize] as usize + 1);
        if split.flaw.is_none() && finished < text.len() {
            split.lasts.push(split.ends.len() as u32);
            split.ends.push(text.len() as u32);
        }
        split
    }

    /// The bytes of the record with this index, without its line end, and its fields' indices in `ends`.
    #[inline(always)]
    pub fn record(&self, index: usize, text: &[u8]) -> (Range<usize>, Range<usize>) {
        let first = if index == 0 { 0 } else { self.lasts[index - 1] as usize + 1 };
        let start = if index == 0 { 0 } else { self.ends[first - 1] as usize + 1 };
        let last = self.lasts[index] as usize;
        let mut end = self.ends[last] as usize;
        while end > start && text[end - 1] == b'\r' {
            end -= 1;
        }
        (start..end, first..last + 1)
    }

    /// Each field of a record as it stands in the text.
    pub fn raw_fields<'a>(&'a self, index: usize, text: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let (bytes, fields) = self.record(index, text);
        self.ends[fields].iter().scan(bytes.start, move |start, &end| {
            Some(&text[std::mem::replace(start, end as usize + 1).min(bytes.end)..bytes.end.min(end as usize)])
        })
    }

    /// The offset just past the first `records` records.
    pub fn offset_after(&self, records: usize) -> usize {
        records.checked_sub(1).map_or(0, |last| self.ends[self.lasts[last] as usize] as usize + 1)
    }
}

/// Leaves in `masks` the ends of fields and the ends of records, up to the first flaw.
#[inline(always)]
fn drop_quoted(masks: &mut Vec<Masks>, text: &[u8], syntax: &Syntax) -> (bool, Option<Flaw>) {
    let (mut quoting, mut quoted_newlines) = (Quoting::AT_RECORD_START, 0);
    for index in 0..masks.len() {
        let [delimiters, newlines, quotes] = masks[index];
        let (inside, after_closing) = quoting.advance(syntax, text, index * 64, masks[index]);
        quoted_newlines |= newlines & inside;
        masks[index] = [(delimiters | newlines) & !inside, newlines & !inside, 0];
        let is_stray = |bit: &u32| {
            let next = text.iter().skip(index * 64 + *bit as usize).find(|&&byte| byte != b'\r');
            next.is_some_and(|&byte| byte != syntax.newline)
        };
        if let Some(stray) = bits(after_closing & !(delimiters | newlines | quotes)).find(is_stray) {
            masks.truncate(index + 1);
            masks[index] = masks[index].map(|mask| mask & ((1 << stray) - 1));
            return (quoted_newlines != 0, Some(Flaw::AfterQuote));
        }
    }
    (quoted_newlines != 0, (quoting.inside != 0).then_some(Flaw::Unclosed))
}

#[inline(always)]
fn list_ends(masks: &[Masks]) -> (Vec<u32>, Vec<u32>) {
    let records: u32 = masks.iter().map(|masks| masks[1].count_ones()).sum();
    let (mut lasts, mut field, mut record) = (vec![0; records as usize + 1], 0, 0);
    for &[separators, mut newlines, _] in masks {
        // The first is written whether or not there is one, to spare a branch.
        loop {
            lasts[record] = field + (separators & (newlines.wrapping_sub(1) & !newlines)).count_ones();
            record += usize::from(newlines != 0);
            newlines &= newlines.wrapping_sub(1);
            if newlines == 0 {
                break;
            }
        }
        field += separators.count_ones();
    }
    lasts.truncate(record);
    (offsets_of(masks, field as usize), lasts)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SYNTAX: Syntax =
        Syntax { delimiter: b',', quote: Some(b'"'), newline: b'\n', padded: false, backslash: false };

    fn fields(text: &[u8], syntax: &Syntax) -> (Vec<Vec<Vec<u8>>>, Option<Flaw>) {
        let split = Split::of(text, syntax);
        let record =
            |index| split.raw_fields(index, text).enumerate().map(|(at, raw)| syntax.unquote(raw, at == 0)).collect();
        ((0..split.lasts.len()).map(record).collect(), split.flaw)
    }

    proptest! {
        #[test]
        fn sound_text_splits_as_the_csv_crate_splits_it(
            records in prop::collection::vec(prop::collection::vec(r#"(a["a ]{0,9})?|"([a,\n]|""){0,40}""#, 2..9), 1..20),
        ) {
            let text = records.iter().map(|record| record.join(",")).collect::<Vec<_>>().join("\r\n");
            let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
            let expected: Vec<Vec<Vec<u8>>> = reader.byte_records().map(|record| record.unwrap().iter().map(Vec::from).collect()).collect();
            prop_assert_eq!(fields(text.as_bytes(), &SYNTAX), (expected, None));
        }
    }

    #[test]
    fn records_end_at_a_flaw() {
        assert_eq!(fields(b"a\n\"b\"c\nd\n", &SYNTAX), (vec![vec![b"a".to_vec()]], Some(Flaw::AfterQuote)));
        assert_eq!(fields(b"a\n\"b\nd\n", &SYNTAX), (vec![vec![b"a".to_vec()]], Some(Flaw::Unclosed)));
    }

    #[test]
    fn backslashes_and_padding_are_dialect() {
        let syntax = Syntax { padded: true, backslash: true, ..SYNTAX };
        let expected = [&br#"a", b\"#[..], b"c, d", br"e\n"].map(Vec::from).to_vec();
        assert_eq!(fields(br#""a\", b\\", "c, d", "e\n""#, &syntax), (vec![expected], None));
    }
}
