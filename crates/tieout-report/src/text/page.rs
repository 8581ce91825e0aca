//! Lines of text that keep within the terminal's width.

use tieout_model::Side;

use super::TextStyle;
use crate::show::{Phrase, Room, Span, Style, append, line_width, width};

pub(super) const BOLD: &str = "1";
pub(super) const FAINT: &str = "2";

/// Text in the making.
pub(crate) struct Page {
    text: String,
    color: bool,
    pub(super) width: usize,
    pub(super) room: Room,
    /// Where on its line the next text will stand, once the spaces that lead to it are written.
    pub(super) at: usize,
    /// Spaces that are written only if text follows, so that no line ends in them.
    pending: usize,
    wants_gap: bool,
}

impl Page {
    pub fn new(style: TextStyle) -> Self {
        let width = style.width.clamp(40, 10_000);
        // In 80 columns a UUID is whole, so that a key can be looked up.
        let room = Room { value: width / 2, change: width / 3, name: width - 10, words: 4_000, items: 8 };
        Self { text: String::new(), color: style.color, width, room, at: 0, pending: 0, wants_gap: false }
    }

    pub fn finish(self) -> String {
        self.text
    }

    /// Asks for one empty line, if anything stands before it and anything follows.
    pub fn gap(&mut self) {
        self.wants_gap = !self.text.is_empty();
    }

    /// Whatever `write` puts on a narrower page, moved right by `indent`.
    pub(super) fn indented(&mut self, indent: usize, write: impl FnOnce(&mut Self)) {
        let mut inner = Self::new(TextStyle { color: self.color, width: self.width - indent });
        write(&mut inner);
        for line in inner.text.lines() {
            self.move_to(indent);
            self.put(line, "");
            self.end_line();
        }
    }

    pub(super) fn end_line(&mut self) {
        self.text.push('\n');
        (self.at, self.pending) = (0, 0);
    }

    /// Moves right to `column`, on the next line if this one is already past it.
    pub(super) fn move_to(&mut self, column: usize) {
        if self.at > column {
            self.end_line();
        }
        self.pending += column - self.at;
        self.at = column;
    }

    /// Writes text in the ANSI style with this `code`, or in none if that is empty.
    fn put(&mut self, text: &str, code: &str) {
        let inked = text.trim_end_matches(' ');
        if !inked.is_empty() {
            if std::mem::take(&mut self.wants_gap) {
                self.text.push('\n');
            }
            self.text.extend(std::iter::repeat_n(' ', std::mem::take(&mut self.pending)));
            if self.color && !code.is_empty() {
                self.text.extend(["\x1b[", code, "m", inked, "\x1b[0m"]);
            } else {
                self.text.push_str(inked);
            }
        }
        self.pending += text.len() - inked.len();
        self.at += width(text);
    }

    /// Writes spans where the line stands. Those without a style of their own take `code`.
    pub(super) fn put_spans(&mut self, spans: &[Span], code: &str) {
        for span in spans {
            let code = match span.style {
                Style::Null => "3",
                Style::Differs(Side::Source) => "1;36",
                Style::Differs(Side::Target) => "1;31",
                _ => code,
            };
            self.put(&span.text, code);
        }
    }

    /// Writes spans from where the line stands, going on at `indent` whenever a line is full.
    pub(super) fn flow(&mut self, spans: &[Span], indent: usize, code: &str) {
        for word in words(spans) {
            let needed = line_width(&word) - usize::from(word.last().is_some_and(|span| span.text.ends_with(' ')));
            if self.at + needed <= self.width {
                self.put_spans(&word, code);
            } else if indent + needed <= self.width {
                self.move_to(indent);
                self.put_spans(&word, code);
            } else {
                self.break_up(&word, indent, code);
            }
        }
    }

    /// Writes a word that no line can hold.
    fn break_up(&mut self, word: &[Span], indent: usize, code: &str) {
        for span in word {
            for character in span.text.chars() {
                let text = character.to_string();
                if self.at + width(&text) > self.width {
                    self.move_to(indent);
                }
                self.put_spans(&[Span { text, style: span.style }], code);
            }
        }
    }

    /// One line of any length, after a label in the style `code`.
    pub(super) fn unwrapped(&mut self, label: &str, code: &str, spans: &[Span]) {
        self.put(label, code);
        self.put_spans(spans, "");
        self.end_line();
    }

    /// A phrase that hangs from a label in the style `code`.
    pub(super) fn paragraph(&mut self, label: &str, code: &str, phrase: &Phrase) {
        self.put(label, code);
        self.flow(&phrase.spans(self.room), self.at, "");
        self.end_line();
    }

    /// An indented sentence, whose later lines are indented further to tell it from the next.
    pub fn sentence(&mut self, phrase: &Phrase) {
        self.move_to(2);
        self.flow(&phrase.spans(self.room), 4, "");
        self.end_line();
    }

    /// Short phrases side by side, each kept on one line if it can be.
    pub(super) fn figures<'a>(&mut self, indent: &str, figures: impl Iterator<Item = Phrase<'a>>) {
        for figure in figures {
            let spans = figure.spans(self.room);
            let fits = self.at > 0 && self.at + 3 + line_width(&spans) <= self.width;
            self.move_to(if fits { self.at + 3 } else { indent.len() });
            self.flow(&spans, indent.len(), "");
        }
        if self.at > 0 {
            self.end_line();
        }
    }
}

/// The runs between which a line may break, each with the space that follows it. Names and values stay whole.
fn words(spans: &[Span]) -> Vec<Vec<Span>> {
    let mut words = Vec::new();
    let mut word = Vec::new();
    for span in spans {
        for piece in span.text.split_inclusive(' ') {
            append(&mut word, piece, span.style);
            if span.style == Style::Words && piece.ends_with(' ') {
                words.push(std::mem::take(&mut word));
            }
        }
    }
    words.extend((!word.is_empty()).then_some(word));
    words
}
