//! Drawn text, which is drawn again a few times if it does not fit.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use arrow::buffer::OffsetBuffer;
use regex::Regex;
use tieout_cover::chance::{Chance, salted};
use tieout_dataset::arrow_error;
use tieout_model::rules::Fake;
use tieout_model::{Error, Result};

use super::pattern::Pattern;
use super::{ATTEMPT_SHIFT, fake};

/// How many times a cell is drawn before the rules are left to judge it.
const TRIES: usize = 24;
/// From this attempt on, a name that must be unique gets a number.
const CROWDED: u64 = 40;

#[derive(Clone)]
pub enum Writer {
    Pattern(Pattern),
    /// Each place of the text, with the characters that may stand there. The last so many spell a number.
    Places(Vec<Vec<char>>, usize),
    Fake(Fake),
    /// Words, cut to a length.
    Words,
    /// A small JSON document.
    Document,
}

#[derive(Clone)]
pub struct Text {
    pub writer: Writer,
    /// The salt of the person whose name it is, for the columns that must agree on that.
    pub person: u64,
    pub lengths: [u64; 2],
    /// Patterns, each with whether it must match.
    pub tests: Vec<(Regex, bool)>,
}

/// A regular expression that matches whole values only.
pub fn whole(pattern: &str) -> Result<Regex> {
    let anchored = |end: &str| Regex::new(&format!(r"\A(?:{pattern}{end})\z"));
    // Under `(?x)` it may end in a comment.
    anchored("").or_else(|_| anchored("\n")).map_err(|_| {
        Error::new("the pattern is not a regular expression, or is too large")
            .help("write it in single quotes, without look-around or back-references")
    })
}

impl Text {
    pub fn fits(&self, text: &str) -> bool {
        let ([least, most], bytes) = (self.lengths, text.len() as u64);
        let has_length =
            (bytes <= most && bytes.div_ceil(4) >= least) || (least..=most).contains(&(text.chars().count() as u64));
        has_length && self.tests.iter().all(|(pattern, wanted)| pattern.is_match(text) == *wanted)
    }

    fn samples(&self, count: u64) -> impl Iterator<Item = String> {
        (0..count).map(|place| {
            let mut text = String::new();
            self.write(&mut Chance::at(0, place), 0, self.lengths[0].max(8), &mut text);
            text
        })
    }

    /// Whether what it writes fits often enough to go on with it.
    pub fn is_likely(&self) -> bool {
        self.samples(64).filter(|text| self.fits(text)).count() >= 32
    }

    /// About how many bytes a value takes.
    pub fn bytes(&self) -> u64 {
        4 + self.samples(4).map(|text| text.len() as u64).max().unwrap_or(0).max(self.lengths[0])
    }

    /// The same kind of text, different for each of so many numbers, if there is such a one that always fits.
    pub fn numbered(&self) -> Option<(Self, i64)> {
        let places = match &self.writer {
            _ if !self.tests.is_empty() => return None,
            &Writer::Fake(fake) => {
                let fits =
                    if fake == Fake::Uuid { self.is_likely() } else { self.lengths[0] <= 3 && self.lengths[1] >= 64 };
                return (fake::takes_number(fake) && fits).then(|| (self.clone(), i64::MAX));
            }
            Writer::Pattern(pattern) => pattern.places()?,
            Writer::Words => vec![('A'..='Z').collect(); 10.min(self.lengths[1]).max(self.lengths[0]) as usize],
            _ => return None,
        };
        let counts = places.iter().rev().scan(1i64, |count, class| {
            *count = count.checked_mul(class.len() as i64)?;
            Some(*count)
        });
        let (last, count) = counts.enumerate().last()?;
        let fits = (self.lengths[0]..=self.lengths[1]).contains(&(places.len() as u64));
        fits.then(|| (Self { writer: Writer::Places(places, last + 1), ..self.clone() }, count))
    }

    #[inline]
    fn write(&self, chance: &mut Chance, attempt: u64, length: u64, out: &mut String) {
        match &self.writer {
            Writer::Pattern(pattern) => {
                let reach = (7 + attempt / 8).max(self.lengths[0].saturating_mul(2).min(self.lengths[1]));
                pattern.write(chance, reach as u32, out);
            }
            Writer::Places(places, _) => places.iter().for_each(|class| out.push(*chance.pick(class))),
            &Writer::Fake(fake) => {
                let number = (attempt >= CROWDED).then(|| chance.below(10u64.pow((attempt / 10).min(12) as u32)));
                let is_prose =
                    matches!(fake, Fake::Word | Fake::Company | Fake::City | Fake::Job) || fake::is_personal(fake);
                fake::write(fake, chance, number.filter(|_| is_prose || fake::takes_number(fake)), out);
            }
            Writer::Words => {
                let end = out.len() + length as usize;
                while out.len() < end {
                    out.extend([fake::word(chance), " "]);
                }
                out.truncate(out.floor_char_boundary(end));
                if length > 0 && out.ends_with(' ') {
                    out.pop();
                    out.push('s');
                }
            }
            Writer::Document => out.extend(["{\"", fake::word(chance), "\": ", &chance.below(1000).to_string(), "}"]),
        }
    }

    fn salt(&self, own: u64) -> u64 {
        if matches!(self.writer, Writer::Fake(fake) if fake::is_personal(fake)) {
            self.person
        } else {
            salted(own, "text")
        }
    }

    /// Text for each place. Words have the length that stands beside it.
    pub fn draw(&self, salt: u64, places: &[u64], lengths: &[i64]) -> Result<ArrayRef> {
        let salt = self.salt(salt);
        gather(places.len(), |cell, out| {
            let (mut chance, start) = (Chance::at(salt, places[cell]), out.len());
            for _ in 0..TRIES {
                out.truncate(start);
                self.write(&mut chance, places[cell] >> ATTEMPT_SHIFT, lengths[cell] as u64, out);
                if self.fits(&out[start..]) {
                    break;
                }
            }
        })
    }

    /// Text for each number, after [`Text::numbered`].
    pub fn draw_numbered(&self, salt: u64, numbers: &[i64]) -> Result<ArrayRef> {
        let (salt, mut digits) = (self.salt(salt), Vec::new());
        gather(numbers.len(), |cell, out| match &self.writer {
            Writer::Places(places, spelled) => {
                let mut rest = numbers[cell] as u64;
                let digit = |(back, class): (usize, &Vec<char>)| {
                    let base = if back < *spelled { class.len() as u64 } else { 1 };
                    let digit = class[(rest % base) as usize];
                    rest /= base;
                    digit
                };
                digits.extend(places.iter().rev().enumerate().map(digit));
                out.extend(digits.drain(..).rev());
            }
            &Writer::Fake(fake) => {
                // A UUID shows no number, so that its own can be one that no other column has.
                let (number, mask) = (numbers[cell] as u64, if fake == Fake::Uuid { salt } else { 0 });
                fake::write(fake, &mut Chance::at(salt, number), Some(number ^ mask), out);
            }
            _ => {}
        })
    }
}

fn gather(count: usize, mut write: impl FnMut(usize, &mut String)) -> Result<ArrayRef> {
    let (mut text, mut offsets) = (String::with_capacity(16 * count), Vec::with_capacity(count + 1));
    offsets.push(0);
    for cell in 0..count {
        write(cell, &mut text);
        let too_long = |_| Error::new("the text of a few rows takes over 2 GB").help("give the column a `max_length`");
        offsets.push(i32::try_from(text.len()).map_err(too_long)?);
    }
    let texts = StringArray::try_new(OffsetBuffer::new(offsets.into()), text.into_bytes().into(), None);
    Ok(Arc::new(texts.map_err(arrow_error)?))
}
