//! Makes any text visible, harmless and short enough. Every format gets its text from here, as [`Span`]s.

mod glyph;
mod phrase;
mod value;

pub(crate) use glyph::{is_invisible, width};
pub(crate) use phrase::{Phrase, Piece, phrase};
use tieout_model::Side;

/// Text of one style, free of control characters and of anything else that cannot be seen. It is never empty.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Span {
    pub text: String,
    pub style: Style,
}

/// What a [`Span`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// Prose, which may wrap at its spaces. It can still quote the data.
    Words,
    /// The name of a column or a dataset, SQL, or a command.
    Name,
    /// A value from the data.
    Value,
    /// The absence of a value.
    Null,
    /// The part of one side's value that the other side's lacks.
    Differs(Side),
}

/// How much a format has room for. Lengths are in terminal columns.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Room {
    /// For a value.
    pub value: usize,
    /// For each side of a changed value.
    pub change: usize,
    /// For a name.
    pub name: usize,
    /// For a run of prose, SQL or a command.
    pub words: usize,
    /// How many items of a list are named.
    pub items: usize,
}

/// Adds text to a line, joined to the last span if that has the same style.
pub(crate) fn append(spans: &mut Vec<Span>, text: &str, style: Style) {
    match spans.last_mut() {
        _ if text.is_empty() => {}
        Some(last) if last.style == style => last.text.push_str(text),
        _ => spans.push(Span { text: text.to_owned(), style }),
    }
}

/// The text of a line, without its styles.
pub(crate) fn plain(spans: &[Span]) -> String {
    spans.iter().map(|span| span.text.as_str()).collect()
}

/// The terminal columns that a line takes.
pub(crate) fn line_width(spans: &[Span]) -> usize {
    spans.iter().map(|span| width(&span.text)).sum()
}
