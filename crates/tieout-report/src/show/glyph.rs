//! How single characters are shown.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_width::UnicodeWidthChar;

/// The terminal columns that text takes.
pub(crate) fn width(text: &str) -> usize {
    text.chars().map(|character| character.width().unwrap_or(0)).sum()
}

/// Whether a character shows as nothing, passes for a plain space, or acts on the display.
pub(crate) fn is_invisible(character: char) -> bool {
    match character {
        ' '..='~' => false,
        // Marks and fillers that have no shape.
        '\u{34f}' | '\u{115f}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}' | '\u{2800}' => true,
        '\u{fe00}'..='\u{fe0f}' | '\u{fff9}'..='\u{fffc}' => true,
        // Private use, tags, and noncharacters, of which XML forbids two.
        '\u{e000}'..='\u{f8ff}' | '\u{e0000}'.. | '\u{fdd0}'..='\u{fdef}' => true,
        _ if u32::from(character) & 0xfffe == 0xfffe => true,
        _ if character.is_control() || character.is_whitespace() => true,
        _ => character.width() == Some(0) && !is_combining_mark(character),
    }
}

/// Whether the character at byte `at` of `text` must be shown by its code.
///
/// Many scripts are written with combining marks, so a mark is hidden only where it has nothing to sit on, or turns
/// an ASCII letter into the double of a composed one.
pub(super) fn is_hidden(text: &str, at: usize, character: char) -> bool {
    let is_poor_base = |base: char| base.is_ascii() || is_invisible(base);
    let is_mark = || !character.is_ascii() && is_combining_mark(character);
    is_invisible(character) || (is_mark() && text[..at].chars().next_back().is_none_or(is_poor_base))
}

/// The escape for a character, as Python writes it.
pub(super) fn code(character: char) -> String {
    match character {
        '\n' | '\r' | '\t' | '\\' => character.escape_default().to_string(),
        ..='\u{ffff}' => format!("\\u{:04X}", u32::from(character)),
        _ => format!("\\U{:08X}", u32::from(character)),
    }
}

/// Each character of `text` with its byte offset: itself, or its code if it is hidden or `reveal` picks it.
pub(super) fn glyphs<'a>(
    text: &'a str,
    range: std::ops::Range<usize>,
    reveal: impl Fn(usize, char) -> bool,
) -> impl DoubleEndedIterator<Item = (usize, Cow<'a, str>)> {
    text[range.clone()].char_indices().map(move |(offset, character)| {
        let at = range.start + offset;
        let is_coded = is_hidden(text, at, character) || reveal(at, character);
        (at, if is_coded { code(character).into() } else { text[at..at + character.len_utf8()].into() })
    })
}

/// What a glyph takes of the room. Never nothing, so that room also bounds a run of combining marks.
pub(super) fn cost(glyph: &str) -> usize {
    width(glyph).max(1)
}

/// The first of `glyphs` that fit in `room`.
pub(super) fn fitting<'a>(
    glyphs: impl Iterator<Item = (usize, Cow<'a, str>)>,
    room: usize,
) -> impl Iterator<Item = (usize, Cow<'a, str>)> {
    let mut used = 0;
    glyphs.take_while(move |(_, glyph)| {
        used += cost(glyph);
        used <= room
    })
}

/// Visible text of about `room` columns at most. The middle goes, since names often differ only at their ends.
pub(super) fn clipped(text: &str, room: usize) -> String {
    if text.len() <= room && text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.to_owned();
    }
    let all = || glyphs(text, 0..text.len(), |_, _| false);
    if fitting(all(), room).count() == text.chars().count() {
        return all().map(|(_, glyph)| glyph).collect();
    }
    let half = room.saturating_sub(3) / 2;
    let head = fitting(all(), half).map(|(_, glyph)| glyph);
    let tail: Vec<_> = fitting(all().rev(), half).map(|(_, glyph)| glyph).collect();
    head.chain(["...".into()]).chain(tail.into_iter().rev()).collect()
}

/// Characters that pass for ASCII although Unicode does not decompose them, each followed by its double.
const DOUBLES: &str = "аaеeоoрpсcуyхxіiјjѕsԁdһhАAВBЕEКKМMНHОOРPСCТTХXІIЈJЅSΑAΒBΕEΖZΗHΙIΚKΜMΝNΟOΡPΤTΥYΧXοoνvıiɡg\
                       ‐-‒-–-—-―-−-‘'’'ʼ'′'“\"”\"‚,⁄/∕/∶:×x";

/// Whether two texts begin with what a reader would take for the same characters.
pub(super) fn begin_alike(one: &str, other: &str) -> bool {
    let shape = |text: &str| -> Vec<char> {
        let double = |character: char| match DOUBLES.split_once(character) {
            Some((_, rest)) if !character.is_ascii() => rest.chars().next().unwrap_or(character),
            _ => character,
        };
        // Three are enough for a letter with two accents, or a Hangul syllable.
        text.nfkd().take(3).map(double).collect()
    };
    shape(one) == shape(other)
}
