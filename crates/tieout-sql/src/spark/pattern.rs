//! Regular expressions in Java's dialect.
//!
//! The dialects differ in what `\d`, `\w`, `.`, `$` and ignoring case mean. So the expression is written from its
//! parsed form, in which every class lists its characters.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

use super::{Attempt, cannot};

/// A Java expression that matches just what `regex` does.
pub fn pattern(regex: &str) -> Attempt<String> {
    let Ok(parsed) = regex_syntax::parse(regex) else { return cannot("a pattern does not parse") };
    write(&parsed).map_or_else(|| cannot("a pattern has a word boundary, a line anchor or a repeat of a repeat"), Ok)
}

fn letter(letter: char) -> String {
    if letter.is_ascii_alphanumeric() { letter.to_string() } else { format!("\\x{{{:x}}}", letter as u32) }
}

fn write(part: &Hir) -> Option<String> {
    let all = |parts: &[Hir]| parts.iter().map(write).collect::<Option<Vec<_>>>();
    Some(match part.kind() {
        HirKind::Empty => String::new(),
        HirKind::Literal(literal) => std::str::from_utf8(&literal.0).ok()?.chars().map(letter).collect(),
        HirKind::Class(Class::Bytes(bytes)) if bytes.ranges().is_empty() => "(?!)".to_owned(),
        HirKind::Class(class) => {
            let class = match class {
                Class::Unicode(class) => class.clone(),
                Class::Bytes(bytes) => bytes.to_unicode_class()?,
            };
            let ranges = class.iter().map(|range| match (letter(range.start()), letter(range.end())) {
                (first, last) if first == last => first,
                (first, last) => format!("{first}-{last}"),
            });
            format!("[{}]", ranges.collect::<String>())
        }
        HirKind::Look(Look::Start) => r"\A".to_owned(),
        HirKind::Look(Look::End) => r"\z".to_owned(),
        HirKind::Look(_) => return None,
        HirKind::Capture(capture) => write(&capture.sub)?,
        HirKind::Concat(parts) => all(parts)?.concat(),
        HirKind::Alternation(parts) => format!("(?:{})", all(parts)?.join("|")),
        // Java backtracks, and would take for ever over one such as `(a+)+`.
        HirKind::Repetition(repeat) if repeat.max.is_none() && repeats_unanchored(&repeat.sub) => return None,
        HirKind::Repetition(repeat) => {
            let most = repeat.max.map(|most| most.to_string()).unwrap_or_default();
            format!("(?:{}){{{},{most}}}", write(&repeat.sub)?, repeat.min)
        }
    })
}

/// Whether `part` holds a repeat without an end, and no plain text that parts one round of it from the next.
fn repeats_unanchored(part: &Hir) -> bool {
    match part.kind() {
        HirKind::Repetition(repeat) => repeat.max.is_none() || repeats_unanchored(&repeat.sub),
        HirKind::Concat(parts) if parts.iter().any(|part| matches!(part.kind(), HirKind::Literal(_))) => false,
        kind => kind.subs().iter().any(repeats_unanchored),
    }
}
