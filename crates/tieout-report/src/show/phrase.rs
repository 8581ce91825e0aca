//! Sentences and table cells that know which of their parts came from the data.

use std::borrow::Cow;

use tieout_model::words::count;
use tieout_model::{Side, Sides};

use super::glyph::clipped;
use super::value::{Setting, changed, is_ambiguous, single};
use super::{Room, Span, Style, append, plain};

/// A sentence or a cell. It holds values whole, so that each format can cut them to its own [`Room`].
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Phrase<'a>(Vec<Piece<'a>>);

/// A part of a [`Phrase`].
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Piece<'a> {
    /// Prose.
    Words(Cow<'a, str>),
    /// The name of a column, a type, a file or a dataset.
    Name(&'a str),
    /// SQL, an option or a command.
    Code(&'a str),
    /// A number of things.
    Count(u64),
    /// A value among words.
    Value(Option<&'a str>),
    /// A value in a cell of its own.
    Cell(Option<&'a str>),
    /// `old -> new` among words.
    Change(Sides<Option<&'a str>>),
    /// One side of a change in a cell of its own.
    ChangedCell(Sides<Option<&'a str>>, Side),
    /// Items between commas, of which a format may name only the first.
    List(Vec<Phrase<'a>>),
}

/// Joins text, [`Piece`]s and other phrases into a [`Phrase`].
macro_rules! phrase {
    ($($part:expr),+ $(,)?) => { $crate::show::Phrase::default()$(.then($part))+ };
}
pub(crate) use phrase;

impl<'a> Phrase<'a> {
    /// A list of these items.
    pub fn list(items: impl IntoIterator<Item = impl Into<Phrase<'a>>>) -> Self {
        Piece::List(items.into_iter().map(Into::into).collect()).into()
    }

    /// A list of these names.
    pub fn names(names: &'a [String]) -> Self {
        Self::list(names.iter().map(|name| Piece::Name(name)))
    }

    /// This phrase and then another.
    pub fn then(mut self, next: impl Into<Phrase<'a>>) -> Self {
        self.0.extend(next.into().0);
        self
    }

    /// The number, if the phrase is nothing else.
    pub fn as_count(&self) -> Option<u64> {
        match self.0[..] {
            [Piece::Count(number)] => Some(number),
            _ => None,
        }
    }

    /// The phrase as one safe line.
    pub fn spans(&self, room: Room) -> Vec<Span> {
        let mut spans = Vec::new();
        self.write(&mut spans, room);
        spans
    }

    /// The phrase as one safe line without styles.
    pub fn plain(&self, room: Room) -> String {
        plain(&self.spans(room))
    }

    fn write(&self, out: &mut Vec<Span>, room: Room) {
        for piece in &self.0 {
            match piece {
                Piece::Words(words) => append(out, &clipped(words, room.words), Style::Words),
                Piece::Name(name) => {
                    let quote = if is_ambiguous(name) || name.contains(", ") { "\"" } else { "" };
                    append(out, &format!("{quote}{}{quote}", clipped(name, room.name)), Style::Name);
                }
                Piece::Code(code) => append(out, &clipped(code, room.words), Style::Name),
                Piece::Count(number) => append(out, &count(*number), Style::Words),
                Piece::Value(value) => out.extend(single(*value, Setting::Sentence, room.value)),
                Piece::Cell(value) => out.extend(single(*value, Setting::Cell, room.value)),
                Piece::Change(values) => {
                    let sides = changed(*values, Setting::Sentence, room.change);
                    out.extend(sides.source);
                    append(out, " -> ", Style::Words);
                    out.extend(sides.target);
                }
                Piece::ChangedCell(values, side) => {
                    out.append(&mut changed(*values, Setting::Cell, room.change)[*side]);
                }
                Piece::List(items) => {
                    for (index, item) in items.iter().take(room.items).enumerate() {
                        append(out, if index > 0 { ", " } else { "" }, Style::Words);
                        item.write(out, room);
                    }
                    if items.len() > room.items {
                        append(out, &format!(" and {} more", count((items.len() - room.items) as u64)), Style::Words);
                    }
                }
            }
        }
    }
}

impl<'a> From<Piece<'a>> for Phrase<'a> {
    fn from(piece: Piece<'a>) -> Self {
        Self(vec![piece])
    }
}

impl<'a> From<&'a str> for Phrase<'a> {
    fn from(words: &'a str) -> Self {
        Piece::Words(words.into()).into()
    }
}

impl From<String> for Phrase<'_> {
    fn from(words: String) -> Self {
        Piece::Words(words.into()).into()
    }
}

impl<'a, T: Into<Phrase<'a>>> From<Option<T>> for Phrase<'a> {
    fn from(part: Option<T>) -> Self {
        part.map(Into::into).unwrap_or_default()
    }
}
