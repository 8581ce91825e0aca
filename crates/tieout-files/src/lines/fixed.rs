//! Text whose fields have fixed widths.

use std::ops::Range;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use tieout_base::words::counted;
use tieout_base::{Error, ReadOptions, Result};
use tieout_dataset::{Context, Dataset};
use tieout_values::column::{Mark, undeclared};

use super::layout::{self, OPEN};
use super::text::Text;
use super::{Fate, Grammar, Line, LineFile, Span};
use crate::source::Source;

/// What stands in a stretch of the line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    Column,
    Filler,
    /// The layout says nothing of it, so it must be spaces.
    Gap,
}

/// What widths count.
#[derive(Debug, Clone, Copy)]
enum Unit {
    Characters,
    Bytes(&'static Encoding),
    /// Characters, unless a line reads otherwise in bytes.
    Unsaid(&'static Encoding),
}

#[derive(Debug)]
struct Fixed {
    /// The whole line from left to right, each stretch with its end. The last has none.
    stretches: Vec<(Role, usize)>,
    /// The length of a full line, and of one that only just reaches its last column.
    full: usize,
    least: usize,
    unit: Unit,
    scales: Vec<Option<usize>>,
    decimal_mark: u8,
}

/// Opens a file by the layout in `options`.
pub fn open(source: Source, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
    let layout = options.layout.as_deref().ok_or_else(|| {
        Error::new("fixed-width text needs a layout").help("give one, as in --read layout=id:6,name:20,amount:9")
    })?;
    let slots = layout::read(layout, context)?;
    let (mut stretches, mut full) = (Vec::new(), 0);
    for slot in &slots {
        stretches.extend((slot.places.start > full).then_some((Role::Gap, slot.places.start)));
        full = slot.places.end;
        stretches.push((if slot.is_filler() { Role::Filler } else { Role::Column }, full));
    }
    stretches.extend((full != OPEN).then_some((Role::Gap, OPEN)));
    let (fillers, columns): (Vec<_>, Vec<_>) = slots.into_iter().partition(layout::Slot::is_filler);

    let mut text = Text::open(source, "fixed-width", options, context)?;
    let encoding = Encoding::for_label(text.input.read["encoding"].as_bytes()).unwrap_or(UTF_8);
    let unit = match options.widths_in_bytes {
        _ if encoding.is_single_byte() || !encoding.is_ascii_compatible() => Unit::Characters,
        Some(false) => Unit::Characters,
        Some(true) => Unit::Bytes(encoding),
        None => Unit::Unsaid(encoding),
    };
    let reach = |last: &layout::Slot| last.places.start + usize::from(last.places.end != OPEN && columns.len() > 1);
    let grammar = Fixed {
        stretches,
        full,
        least: columns.last().filter(|_| !options.pad_short_lines).map_or(0, reach),
        unit,
        scales: columns.iter().map(|column| column.scale).collect(),
        decimal_mark: if options.decimal == Some(',') { b',' } else { b'.' },
    };
    let mut names = options.names.clone().unwrap_or_else(|| columns.into_iter().map(|slot| slot.name).collect());
    if names.len() != grammar.scales.len() {
        let (given, columns) = (counted(names.len() as u64, "name"), counted(grammar.scales.len() as u64, "column"));
        return Err(Error::new(format!("there are {given} for a layout of {columns}")).help("name each column once"));
    }
    text.take_header(&grammar, &mut names, options)?;
    text.input.read.insert("layout".to_owned(), layout.to_owned());
    text.input.read.extend(matches!(unit, Unit::Bytes(_)).then(|| ("widths".to_owned(), "bytes".to_owned())));
    if !fillers.is_empty() {
        text.input.notes.push(format!("left out {}", counted(fillers.len() as u64, "filler field")));
    }
    let fields = names.into_iter().map(|name| Mark::Padded.put_on(undeclared(name))).collect();
    Ok(Arc::new(LineFile::new(text, grammar, fields, options)))
}

impl Fixed {
    /// Lists the offset at which each stretch ends, and gives the line's width; or `None` if one ends in a character.
    fn cut(&self, line: &str, width_of: impl Fn(char) -> usize, offsets: &mut Vec<usize>) -> Option<usize> {
        let (mut ends, mut width) = (self.stretches.iter().map(|stretch| stretch.1).peekable(), 0);
        offsets.clear();
        for (offset, letter) in line.char_indices() {
            offsets.extend(ends.next_if_eq(&width).map(|_| offset));
            width += if letter.is_ascii() { 1 } else { width_of(letter) };
            ends.peek().filter(|&&end| end >= width)?;
        }
        offsets.resize(self.stretches.len(), line.len());
        Some(width)
    }

    /// As [`Fixed::cut`], in the file's unit.
    fn cut_wide(&self, line: &str, [offsets, others]: &mut [Vec<usize>; 2]) -> Result<usize> {
        let bytes_in =
            |encoding: &'static Encoding| move |letter: char| encoding.encode(letter.encode_utf8(&mut [0; 4])).0.len();
        let width = match self.unit {
            Unit::Bytes(encoding) => self.cut(line, bytes_in(encoding), offsets),
            _ => self.cut(line, |_| 1, offsets),
        };
        let width = width.ok_or_else(|| {
            Error::new("a field ends in the middle of a character").help("check the layout, and --read widths=bytes")
        })?;
        if let Unit::Unsaid(encoding) = self.unit
            && width < self.full
            && self.cut(line, bytes_in(encoding), others).is_some_and(|bytes| bytes <= self.full)
            && !pieces(line, offsets).eq(pieces(line, others))
        {
            return Err(Error::new("the line's fields depend on whether the layout counts bytes or characters")
                .help("say --read widths=bytes or --read widths=characters"));
        }
        Ok(width)
    }

    /// Sets the spans from the offsets at which the stretches end.
    #[inline(always)]
    fn assign(&self, line: &str, offsets: impl Iterator<Item = usize>, spans: &mut [Span]) -> Result<()> {
        let (mut spans, mut start) = (spans.iter_mut(), 0);
        for (&(role, last), end) in self.stretches.iter().zip(offsets) {
            match role {
                Role::Column if let Some(span) = spans.next() => *span = start as u32..end as u32,
                Role::Gap if !trimmed(&line.as_bytes()[start..end]).is_empty() => return Err(self.stray(last)),
                _ => {}
            }
            start = end;
        }
        Ok(())
    }

    /// The error for text in the gap that has this `end`.
    fn stray(&self, end: usize) -> Error {
        match end {
            OPEN => Error::new(format!(
                "the line goes on after the {} of the layout",
                counted(self.full as u64, "place")
            ))
            .help("correct the layout, or end it with _:* to pass over the rest; --read skip=N passes over titles"),
            _ => Error::new(format!("the line has text before place {}, where the layout has no field", end + 1))
                .help("correct the layout, or add a field named _ to pass over that text"),
        }
    }
}

/// The trimmed text between `offsets`.
fn pieces<'a>(line: &'a str, offsets: &'a [usize]) -> impl Iterator<Item = &'a [u8]> {
    offsets
        .iter()
        .scan(0, |start, &end| Some(trimmed(&line.as_bytes()[Range { start: std::mem::replace(start, end), end }])))
}

#[inline(always)]
fn trimmed(mut field: &[u8]) -> &[u8] {
    while let [rest @ .., b' '] = field {
        field = rest;
    }
    while let [b' ', rest @ ..] = field {
        field = rest;
    }
    field
}

impl Grammar for Fixed {
    type Scratch = [Vec<usize>; 2];

    #[inline]
    fn split(&self, line: &Line, scratch: &mut Self::Scratch, spans: &mut [Span]) -> Result<Fate> {
        let line = line.text;
        if spans.len() > 1 && line.bytes().all(|byte| byte == b' ') {
            return Ok(if line.len() < self.least.max(1) { Fate::Skipped } else { Fate::Blank });
        }
        let width = if line.is_ascii() {
            self.assign(line, self.stretches.iter().map(|stretch| stretch.1.min(line.len())), spans)?;
            line.len()
        } else {
            let width = self.cut_wide(line, scratch)?;
            self.assign(line, scratch[0].iter().copied(), spans)?;
            width
        };
        if width < self.least {
            let width = counted(width as u64, "place");
            return Err(Error::new(format!("the line ends after {width}, before the last field of the layout")).help(
                "if spaces at the ends of lines were dropped, say --read short-lines=pad; skip=N and footer=N pass over \
                 other lines",
            ));
        }
        Ok(Fate::Row)
    }

    #[inline]
    fn value<'a>(&self, column: usize, raw: &'a [u8], spare: &'a mut Vec<u8>) -> &'a [u8] {
        let value = trimmed(raw);
        self.scales[column].and_then(|scale| with_point(value, scale, self.decimal_mark, spare)).unwrap_or(value)
    }

    fn dialect(&self) -> String {
        format!("{self:?}")
    }
}

/// Digits with a sign before, after or, as COBOL has it, punched over the last, as a number with `scale` places.
pub fn with_point<'a>(field: &[u8], scale: usize, mark: u8, number: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    let (negative, digits, punched) = match field {
        [sign @ (b'+' | b'-'), digits @ ..] | [digits @ .., sign @ (b'+' | b'-')] => {
            (*sign == b'-', trimmed(digits), None)
        }
        [digits @ .., last] => match b"{ABCDEFGHI}JKLMNOPQR".iter().position(|punch| punch == last) {
            Some(punch) => (punch >= 10, digits, Some(b'0' + punch as u8 % 10)),
            None => (false, field, None),
        },
        [] => return None,
    };
    if !digits.iter().all(u8::is_ascii_digit) || (digits.is_empty() && punched.is_none()) {
        return None;
    }
    let digits = digits.iter().copied().chain(punched).skip_while(|&digit| digit == b'0');
    let length = digits.clone().count();
    number.clear();
    number.extend((negative && length > 0).then_some(b'-'));
    number.extend(std::iter::repeat_n(b'0', (scale + 1).saturating_sub(length)).chain(digits));
    if scale > 0 {
        number.insert(number.len() - scale, mark);
    }
    Some(number)
}
