//! From a text file's bytes to UTF-8.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{DecoderResult, Encoding, UTF_8};
use tieout_base::{Error, Input, Result};
use tieout_dataset::Context;
use tieout_dataset::storage::Scratch;

use crate::source::Source;

/// The encoding is named from this much of the file.
const HEAD: u64 = 4 << 20;
const BLOCK: u64 = 1 << 18;

/// The error for bytes that are not text in `encoding`.
pub fn undecodable(encoding: &str, line: u64) -> Error {
    Error::new(format!("the text is not valid {encoding}"))
        .at_line(line)
        .help("name the file's encoding, as in --read encoding=windows-1252")
}

/// `source` as UTF-8, and where its text starts after any byte order mark.
pub fn as_utf8(source: Source, label: Option<&str>, input: &mut Input, context: &Context) -> Result<(Source, u64)> {
    let head = source.read(0..source.len().min(HEAD))?;
    let named = |label: &str| {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Error::new(format!("there is no encoding `{label}`"))
                .help("name one like utf-8, utf-16le, windows-1252 or shift_jis")
        })
    };
    let (encoding, start) = match (label.map(named).transpose()?, Encoding::for_bom(&head)) {
        (_, Some(marked)) => marked,
        (Some(encoding), None) => (encoding, 0),
        (None, None) => (guess(&head, head.len() as u64 == source.len()), 0),
    };
    input.read.insert("encoding".to_owned(), encoding.name().to_lowercase());
    if encoding == UTF_8 {
        return Ok((source, start as u64));
    }
    if label.is_none() {
        input.notes.push(format!("read as {}", encoding.name()));
    }
    Ok((decode(&source, start as u64, encoding, context)?, 0))
}

fn guess(head: &[u8], whole: bool) -> &'static Encoding {
    // The detector says UTF-8 for any valid UTF-8, but takes a hundred times as long to.
    let Err(error) = simdutf8::compat::from_utf8(head) else { return UTF_8 };
    let from = Encoding::ascii_valid_up_to(head).saturating_sub(16);
    let to = (from + (1 << 16)).min(head.len());
    if error.error_len().is_none() && !whole {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&head[from..to], whole && to == head.len());
    detector.guess(None, Utf8Detection::Allow)
}

fn decode(source: &Source, start: u64, encoding: &'static Encoding, context: &Context) -> Result<Source> {
    let (scratch, mut decoder) = (Scratch::new()?, encoding.new_decoder_without_bom_handling());
    let (mut text, mut line) = (String::with_capacity(BLOCK as usize * 4), 1);
    for from in (start..source.len()).step_by(BLOCK as usize) {
        context.check()?;
        let to = source.len().min(from + BLOCK);
        text.clear();
        let (result, _) =
            decoder.decode_to_string_without_replacement(&source.read(from..to)?, &mut text, to == source.len());
        line += memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64;
        if result != DecoderResult::InputEmpty {
            return Err(undecodable(encoding.name(), line));
        }
        scratch.append(text.as_bytes())?;
    }
    source.check_unchanged()?;
    Source::of(source.name(), scratch.into_file())
}
