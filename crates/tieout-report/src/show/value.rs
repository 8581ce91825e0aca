//! How values are shown: alone, and as the two sides of a change.

use std::collections::BTreeSet;
use std::ops::Range;

use tieout_model::{MASKED, Side, Sides};
use unicode_normalization::char::is_combining_mark;

use super::glyph::{begin_alike, cost, fitting, glyphs, is_hidden};
use super::{Span, Style, append};

/// Where a value stands, which decides whether it needs quotes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Setting {
    /// Among words: all but numbers, dates and the like are quoted.
    Sentence,
    /// In a cell of its own: only what could be misread is quoted.
    Cell,
}

/// Whether text without quotes could be taken for NULL, for nothing, or for other text.
pub(super) fn is_ambiguous(text: &str) -> bool {
    text.is_empty()
        || text.eq_ignore_ascii_case("null")
        || text.starts_with([' ', '"'])
        || text.ends_with(' ')
        || text.contains("  ")
}

fn needs_quotes(text: &str, setting: Setting) -> bool {
    let is_figure = || {
        text.trim_start_matches(['-', '+']).starts_with(|first: char| first.is_ascii_digit())
            && text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.:/ TZe".contains(&byte))
    };
    is_ambiguous(text)
        || (setting == Setting::Sentence && !matches!(text, "true" | "false" | MASKED) && !is_figure())
        || text.char_indices().any(|(at, character)| character == '\\' || is_hidden(text, at, character))
}

/// A value and the part of it that must be seen.
struct Excerpt<'a> {
    text: &'a str,
    differing: Range<usize>,
    style: Style,
    /// Characters of the differing part to show by their codes, because they pass for the other side's.
    revealed: BTreeSet<char>,
}

impl<'a> Excerpt<'a> {
    fn glyphs(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = (usize, std::borrow::Cow<'a, str>)> {
        glyphs(self.text, range, |at, character| {
            character == '\\' || (self.differing.contains(&at) && self.revealed.contains(&character))
        })
    }

    /// The room that the text from the differing part onwards would take, counted no further than `room`.
    fn rest_cost(&self, room: usize) -> usize {
        self.glyphs(self.differing.start..self.text.len()).take(room).map(|(_, glyph)| cost(&glyph)).sum()
    }

    /// The text from byte `start`, as far as it fits, and in any case as far as the first differing character.
    fn spans(&self, start: usize, room: usize, quoted: bool) -> Vec<Span> {
        let quote = if quoted { "\"" } else { "" };
        let mut spans = Vec::new();
        append(&mut spans, quote, Style::Value);
        append(&mut spans, if start > 0 { "..." } else { "" }, Style::Value);
        let mut used = 0;
        for (at, glyph) in self.glyphs(start..self.text.len()) {
            used += cost(&glyph);
            // The dots would be no shorter than the last three bytes.
            if used > room && at > self.differing.start && self.text.len() - at > 3 {
                append(&mut spans, "...", Style::Value);
                break;
            }
            append(&mut spans, &glyph, if self.differing.contains(&at) { self.style } else { Style::Value });
        }
        append(&mut spans, quote, Style::Value);
        spans
    }
}

/// One value, from its start.
pub(super) fn single(value: Option<&str>, setting: Setting, room: usize) -> Vec<Span> {
    let Some(text) = value else {
        return vec![Span { text: "NULL".to_owned(), style: Style::Null }];
    };
    let excerpt = Excerpt { text, differing: 0..0, style: Style::Value, revealed: BTreeSet::new() };
    excerpt.spans(0, room, needs_quotes(text, setting))
}

/// Both sides of a change, cut to the same window around the place where they first differ.
pub(super) fn changed(values: Sides<Option<&str>>, setting: Setting, room: usize) -> Sides<Vec<Span>> {
    let texts = match (values.source, values.target) {
        (Some(source), Some(target)) if source != target => Sides { source, target },
        _ => return values.map(|value| single(value, setting, room)),
    };
    let texts = if setting == Setting::Sentence { without_shared_date(texts) } else { texts };
    let prefix = shared_length(texts.source.chars(), texts.target.chars());
    let rests = texts.map(|text| &text[prefix..]);
    let suffix = shared_length(rests.source.chars().rev(), rests.target.chars().rev());
    let parts = rests.map(|rest| &rest[..rest.len() - suffix]);
    let alike = begin_alike(rests.source, rests.target);
    let excerpts = Sides::from_fn(|side| Excerpt {
        text: texts[side],
        differing: prefix..prefix + parts[side].len(),
        style: Style::Differs(side),
        revealed: to_reveal(parts, side, alike),
    });

    let longest_rest = excerpts.iter().map(|excerpt| excerpt.rest_cost(room)).max().unwrap_or(0);
    let lead = fitting(excerpts.source.glyphs(0..prefix).rev(), room.saturating_sub(longest_rest).max(room / 2));
    let start = tidy_start(&texts.source[..prefix], lead.last().map_or(prefix, |(at, _)| at));
    let quoted = excerpts.iter().any(|excerpt| !excerpt.revealed.is_empty() || needs_quotes(excerpt.text, setting));
    excerpts.map(|excerpt| excerpt.spans(start, room, quoted))
}

/// Where to start showing `shared`, which fits from byte `from`: at a word if one is near, or at its very start if
/// dots would save nothing.
fn tidy_start(shared: &str, from: usize) -> usize {
    if from <= 3 {
        return 0;
    }
    let next_word = shared.as_bytes()[from - 1..].iter().position(|&byte| byte == b' ');
    from + next_word.filter(|&skip| skip <= (shared.len() - from) / 2).unwrap_or(0)
}

/// The bytes that two runs of characters share at their start.
fn shared_length(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).map(|(shared, _)| shared.len_utf8()).sum()
}

/// The characters of one side's differing part that would not show as a difference.
fn to_reveal(parts: Sides<&str>, side: Side, alike: bool) -> BTreeSet<char> {
    let first = parts[side].chars().next();
    if !alike {
        return first.filter(|&first| is_combining_mark(first)).into_iter().collect();
    }
    let others: BTreeSet<char> = parts[side.other()].chars().collect();
    let unshared = parts[side].chars().filter(|character| !others.contains(character));
    unshared.chain(first).filter(|character| !character.is_ascii()).collect()
}

/// Two timestamps of one day as their times, which is all that a line has room for.
fn without_shared_date(texts: Sides<&str>) -> Sides<&str> {
    const SHAPE: &[u8] = b"0000-00-00 00:00";
    const DATE: usize = "0000-00-00 ".len();
    let fits = |(&shape, byte): (&u8, u8)| match shape {
        b'0' => byte.is_ascii_digit(),
        b' ' => matches!(byte, b' ' | b'T'),
        _ => byte == shape,
    };
    let is_timestamp = |text: &&str| text.len() >= SHAPE.len() && SHAPE.iter().zip(text.bytes()).all(fits);
    if texts.iter().all(is_timestamp) && texts.source[..DATE] == texts.target[..DATE] {
        return texts.map(|text| &text[DATE..]);
    }
    texts
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::show::{is_invisible, line_width, plain};

    fn shown(source: &str, target: &str, room: usize) -> String {
        let sides = changed(Sides { source: Some(source), target: Some(target) }, Setting::Sentence, room);
        format!("{} -> {}", plain(&sides.source), plain(&sides.target))
    }

    #[test]
    fn nothing_passes_for_something_else() {
        let values = [None, Some(""), Some("NULL"), Some(" a"), Some("a"), Some("\"a\""), Some("\n"), Some("\\n")];
        let cells = values.map(|value| plain(&single(value, Setting::Cell, 20)));
        assert_eq!(cells, ["NULL", r#""""#, r#""NULL""#, r#"" a""#, "a", r#"""a"""#, r#""\n""#, r#""\\n""#]);
    }

    #[test]
    fn differences_that_cannot_be_seen_are_shown_by_code() {
        for (source, target, expected) in [
            ("a b", "a\u{a0}b", r#""a b" -> "a\u00A0b""#),
            ("ab", "a\u{200b}b", r#""ab" -> "a\u200Bb""#),
            ("café", "cafe\u{301}", r#""caf\u00E9" -> "cafe\u0301""#),
            ("pay", "p\u{430}y", r#""pay" -> "p\u0430y""#),
            ("1-2", "1–2", r#""1-2" -> "1\u20132""#),
            ("가", "\u{1100}\u{1161}", r#""\uAC00" -> "\u1100\u1161""#),
            ("กา", "ก\u{e48}า", r#""กา" -> "ก\u0E48า""#),
        ] {
            assert_eq!(shown(source, target, 40), expected);
        }
    }

    #[test]
    fn differences_that_can_be_seen_stay_as_written() {
        assert_eq!(shown("café", "cafe", 40), r#""café" -> "cafe""#);
        assert_eq!(shown("हिन्दी", "Москва", 40), r#""हिन्दी" -> "Москва""#);
        assert_eq!(shown("2024-03-01 09:00:00", "2024-03-01 04:00:00", 40), "09:00:00 -> 04:00:00");
        assert_eq!(shown("2024-03-01 09:00", "2024-03-02 09:00", 40), "2024-03-01 09:00 -> 2024-03-02 09:00");
    }

    fn long_text() -> impl Strategy<Value = String> {
        let repeats = prop_oneof![4 => 0..4usize, 4 => 0..60usize, 1 => Just(14_000)];
        (proptest::collection::vec(any::<char>(), 0..6), repeats)
            .prop_map(|(unit, repeats)| String::from_iter(unit).repeat(repeats))
    }

    proptest! {
        #[test]
        fn the_place_where_long_values_differ_is_shown(
            head in long_text(), tail in long_text(), old in "[A-M]", new in "[N-Z]", room in 4..80usize,
        ) {
            let texts = Sides { source: &old, target: &new }.map(|letter| format!("{head}{letter}{tail}"));
            let sides = changed(texts.as_ref().map(|text| Some(text.as_str())), Setting::Cell, room);
            for (side, letter) in [(Side::Source, old), (Side::Target, new)] {
                let marked = Span { text: letter, style: Style::Differs(side) };
                prop_assert!(sides[side].contains(&marked));
                // Beyond the room: quotes, dots, and up to three escapes at either end.
                prop_assert!(line_width(&sides[side]) <= room + 46);
            }
        }

        #[test]
        fn different_values_never_look_the_same(
            head in long_text(), old in long_text(), new in long_text(), tail in long_text(), room in 4..80usize,
        ) {
            prop_assume!(old != new);
            let texts = Sides { source: old, target: new }.map(|part| format!("{head}{part}{tail}"));
            let sides = changed(texts.as_ref().map(|text| Some(text.as_str())), Setting::Sentence, room);
            let sides = sides.map(|spans| plain(&spans));
            prop_assert_ne!(&sides.source, &sides.target);
            prop_assert!(!sides.iter().any(|text| text.chars().any(is_invisible)));
        }
    }
}
