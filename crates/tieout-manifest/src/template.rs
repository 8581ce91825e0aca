//! A header or trailer record as the user describes it: the line itself, with placeholders for what varies.

use tieout_model::{Error, Result};

/// The widest field, and the most decimal places.
const WIDEST: usize = 100_000;
const MOST_PLACES: usize = 76;
const FORMS: &str = "write the line with {count}, {sum(COLUMN)} and {_} in it, as in 'TRL,{_},{count}' or \
    'T{count:9}{sum(amount):15.2}'";

/// What a field of the record says of the body.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Claim {
    /// Its rows, plus so many other lines.
    Count(u64),
    Sum(String),
    /// The last digits of a sum, as many as the field has.
    Hash(String),
}

/// A placeholder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Slot {
    /// `None` for text that is passed over.
    pub claim: Option<Claim>,
    /// In characters. Without one, the field goes up to the text that follows it.
    pub width: Option<usize>,
    /// The decimal places of a number that is written without its point.
    pub places: usize,
    /// The text that follows it, up to the next placeholder.
    after: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Template {
    /// `header` or `trailer`.
    pub role: &'static str,
    pub text: String,
    start: String,
    pub slots: Vec<Slot>,
}

impl Template {
    pub fn parse(role: &'static str, text: &str) -> Result<Self> {
        let wrong = |what: String| Error::new(format!("--{role} {what}")).help(FORMS);
        let (mut start, mut slots, mut rest) = (String::new(), Vec::<Slot>::new(), text.trim_end());
        while let Some(letter) = rest.chars().next() {
            let is_doubled = rest.starts_with("{{") || rest.starts_with("}}");
            if letter != '{' || is_doubled {
                slots.last_mut().map_or(&mut start, |slot| &mut slot.after).push(letter);
                rest = &rest[letter.len_utf8() + usize::from(is_doubled)..];
                continue;
            }
            let (inside, after) =
                rest[1..].split_once('}').ok_or_else(|| wrong("has a { that is never closed".into()))?;
            if slots.last().is_some_and(|slot| slot.width.is_none() && slot.after.is_empty()) {
                return Err(wrong(format!("needs a width or a separator before {{{inside}}}")));
            }
            slots.push(Slot::parse(inside).ok_or_else(|| wrong(format!("has {{{inside}}}, which is no placeholder")))?);
            rest = after;
        }
        if start.is_empty() && slots.is_empty() {
            return Err(wrong("is empty".into()));
        }
        Ok(Self { role, text: text.to_owned(), start, slots })
    }

    /// The text in each slot, if `line` is such a record. Spaces at its end may have been dropped.
    pub fn fit<'a>(&self, line: &'a str) -> Option<Vec<&'a str>> {
        let strip =
            |rest: &'a str, text: &str| rest.strip_prefix(text).or((rest.trim_end() == text.trim_end()).then_some(""));
        let (mut fields, mut rest) = (Vec::new(), strip(line, &self.start)?);
        for (index, slot) in self.slots.iter().enumerate() {
            let end = match slot.width {
                Some(width) => rest.char_indices().nth(width).map_or(rest.len(), |(end, _)| end),
                None if index + 1 == self.slots.len() => rest.trim_end().strip_suffix(&slot.after)?.len(),
                // A number in quotes may hold the separator.
                None => {
                    let quoted = rest.strip_prefix('"').and_then(|inner| inner.find('"'));
                    let from = quoted.filter(|_| !slot.after.starts_with('"')).map_or(0, |end| end + 2);
                    from + rest[from..].find(&slot.after)?
                }
            };
            fields.push(&rest[..end]);
            rest = strip(&rest[end..], &slot.after)?;
        }
        rest.trim().is_empty().then_some(fields)
    }
}

impl Slot {
    fn parse(inside: &str) -> Option<Self> {
        let (what, size) = inside.rsplit_once(':').filter(|(_, size)| !size.contains(')')).unwrap_or((inside, ""));
        let (width, places) = size.split_once('.').unwrap_or((size, "0"));
        let number = |text: &str, most| text.trim().parse::<usize>().ok().filter(|&number| number <= most);
        let width = if width.is_empty() { None } else { Some(number(width, WIDEST).filter(|&width| width > 0)?) };
        let (what, places) = (what.trim(), number(places, MOST_PLACES)?);
        let column = |word: &str| Some(what.strip_prefix(word)?.strip_suffix(')')?.trim().to_owned());
        let claim = match (column("sum("), column("hash("), what.split_once('+').unwrap_or((what, "0"))) {
            (Some(column), ..) => Some(Claim::Sum(column)),
            (_, Some(column), _) if width.is_some() => Some(Claim::Hash(column)),
            (.., (word, others)) if word.trim() == "count" && places == 0 => {
                Some(Claim::Count(number(others, WIDEST)? as u64))
            }
            _ if what == "_" && places == 0 => None,
            _ => return None,
        };
        Some(Self { claim, width, places, after: String::new() })
    }
}
