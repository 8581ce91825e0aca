//! The end of an ORC file, which describes the rest.

use std::ops::Range;

use orc_rust::proto::{CalendarKind, CompressionKind, Footer, PostScript};
use prost::Message;
use tieout_base::{Error, Result};

use super::clock::Habits;
use super::stream::{Packing, Streams};
use crate::binary::codec::Codec;
use crate::binary::{after_rows, damaged};
use crate::source::Source;

/// The most bytes that a footer may hold.
const MAX_FOOTER: usize = 256 << 20;
/// The largest chunk that a chunk's header can describe.
const MAX_CHUNK: u64 = 1 << 23;

/// What a file says about itself.
pub struct Tail {
    pub footer: Footer,
    pub packing: Packing,
    pub habits: Habits,
    pub stripes: Vec<StripePlace>,
}

/// Where a stripe lies.
pub struct StripePlace {
    pub streams: Range<u64>,
    pub footer: Range<u64>,
    pub positions: Range<u64>,
}

/// The message that lies packed at `range`.
pub fn message<M: Message + Default>(source: &Source, packing: Packing, range: Range<u64>) -> Result<M> {
    Streams::new(source, packing, 1 << 20).at(range).with(MAX_FOOTER + 1, |bytes| match bytes.0.len() {
        ..=MAX_FOOTER => M::decode(bytes.0).map_err(damaged),
        _ => Err(damaged("a footer is larger than 256 MB")),
    })
}

/// The last thing in a file, and where it starts.
fn postscript(source: &Source) -> Result<(PostScript, u64)> {
    let end = source.read(source.len().saturating_sub(256)..source.len())?;
    let found = end.split_last().and_then(|(&length, rest)| {
        let script = PostScript::decode(&rest[rest.len().checked_sub(length.into())?..]).ok()?;
        // Hive 0.11 wrote the magic only at the start.
        let sound = script.footer_length.is_some() && script.magic.as_ref().is_none_or(|magic| magic == "ORC");
        sound.then(|| (script, source.len() - 1 - u64::from(length)))
    });
    found.ok_or_else(|| damaged("it does not end as an ORC file does"))
}

fn packing(script: &PostScript) -> Result<Packing> {
    let codec = match CompressionKind::try_from(script.compression.unwrap_or(0)) {
        Ok(CompressionKind::None) => Codec::None,
        Ok(CompressionKind::Zlib) => Codec::Deflate,
        Ok(CompressionKind::Snappy) => Codec::Snappy,
        Ok(CompressionKind::Lzo) => Codec::Lzo,
        Ok(CompressionKind::Lz4) => Codec::Lz4,
        Ok(CompressionKind::Zstd) => Codec::Zstd,
        Err(_) => {
            return Err(Error::new("the ORC file is compressed with Brotli or a later codec")
                .help("write it with zlib, zstd, snappy, lz4 or lzo"));
        }
    };
    Ok(Packing { codec, chunk: script.compression_block_size.unwrap_or(256 << 10).min(MAX_CHUNK) as usize })
}

impl Tail {
    pub fn read(source: &Source) -> Result<Self> {
        let (script, script_start) = postscript(source)?;
        if script.version.first().is_some_and(|&major| major > 0) {
            return Err(Error::new("the file is in the unfinished version 2 of ORC").help("write it as version 0.12"));
        }
        let packing = packing(&script)?;
        let start = script_start.checked_sub(script.footer_length());
        let start = start.ok_or_else(|| damaged("its footer is longer than the file"))?;
        let footer: Footer = message(source, packing, start..script_start)?;
        // Without the keys, such columns would read as the masked copies that stand in for them.
        if footer.encryption.as_ref().is_some_and(|encryption| !encryption.variants.is_empty()) {
            return Err(Error::new("the ORC file has encrypted columns").help("compare a decrypted copy"));
        }

        let (mut stripes, mut offset, mut rows) = (Vec::new(), 0, 0);
        for stripe in &footer.stripes {
            let end = stripe.offset().saturating_add(stripe.index_length()).saturating_add(stripe.data_length());
            if stripe.offset() < offset {
                return Err(damaged("its stripes overlap"));
            }
            let positions = rows..after_rows(rows, stripe.number_of_rows())?;
            (offset, rows) = (end.saturating_add(stripe.footer_length()), positions.end);
            stripes.push(StripePlace { streams: stripe.offset()..end, footer: end..offset, positions });
        }
        if footer.number_of_rows.is_some_and(|total| total != rows) {
            return Err(damaged("its stripes do not have as many rows as its footer says"));
        }
        // Of files that were joined end to end, the last footer would describe the first file's bytes.
        if start.checked_sub(script.metadata_length()).is_none_or(|end| end != offset.max(end.min(3))) {
            return Err(damaged("its footer does not follow its last stripe, as when files are joined end to end"));
        }

        // Java's library is the writer that has no number, and keeps the old calendar unless it says otherwise.
        let java = footer.writer() == 0;
        let julian = match footer.calendar() {
            CalendarKind::UnknownCalendar => java,
            calendar => calendar == CalendarKind::JulianGregorian,
        };
        Ok(Self { footer, packing, habits: Habits { julian, java }, stripes })
    }
}
