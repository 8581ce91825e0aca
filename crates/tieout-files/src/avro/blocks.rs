//! The container of an Avro file: a header, then blocks of rows that each end with the header's marker.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;

use tieout_base::{Error, Result};
use tieout_dataset::storage::lock;

use crate::binary::codec::{Codec, Unpacker};
use crate::binary::cursor::Cursor;
use crate::binary::{after_rows, damaged};
use crate::source::Source;

/// The most bytes that a block may hold, packed or not.
const MAX_BLOCK: usize = 1 << 30;
const MAX_HEADER: u64 = 64 << 20;
/// About how many bytes of the file make one part.
const STRETCH: u64 = 1 << 20;

/// The entries of a header.
pub type Metadata = HashMap<String, Vec<u8>>;

/// The blocks of a file.
pub struct Blocks {
    codec: Codec,
    marker: [u8; 16],
    /// Where the first block starts.
    start: u64,
    /// The stretches found so far. Only reading the blocks before a stretch tells where it starts.
    known: Mutex<Vec<Stretch>>,
}

/// Some whole blocks.
#[derive(Clone)]
pub struct Stretch {
    pub bytes: Range<u64>,
    pub positions: Range<u64>,
}

/// A block as it is stored.
pub struct Block<'a> {
    pub rows: usize,
    packed: &'a [u8],
}

fn cut_off() -> Error {
    damaged("it ends in the middle of a block")
}

fn metadata(bytes: &mut Cursor) -> Result<Metadata> {
    let mut entries = Metadata::new();
    loop {
        let count = match bytes.long()? {
            0 => return Ok(entries),
            count @ ..0 => bytes.long().map(|_| count.unsigned_abs())?,
            count => count as u64,
        };
        for _ in 0..count {
            entries.insert(String::from_utf8_lossy(bytes.counted()?).into_owned(), bytes.counted()?.to_vec());
        }
    }
}

impl Blocks {
    /// Reads the header.
    pub fn open(source: &Source) -> Result<(Self, Metadata)> {
        let mut size = 16 << 10;
        let (entries, marker, start) = loop {
            let head = source.read(0..source.len().min(size))?;
            let rest =
                head.strip_prefix(b"Obj\x01").ok_or_else(|| damaged("it does not start as an Avro file does"))?;
            let mut bytes = Cursor(rest);
            match metadata(&mut bytes).and_then(|entries| Ok((entries, bytes.array()?))) {
                Ok((entries, marker)) => break (entries, marker, (head.len() - bytes.0.len()) as u64),
                Err(_) if size < source.len().min(MAX_HEADER) => size *= 8,
                Err(_) => return Err(damaged("its header does not end")),
            }
        };
        let codec = match entries.get("avro.codec").map_or(&b"null"[..], Vec::as_slice) {
            b"null" | b"" => Codec::None,
            b"deflate" => Codec::Deflate,
            b"snappy" => Codec::Snappy,
            b"zstandard" => Codec::Zstd,
            b"bzip2" => Codec::Bzip2,
            b"xz" => Codec::Xz,
            other => {
                return Err(Error::new(format!("the Avro codec `{}` is not a standard one", other.escape_ascii()))
                    .help("write the file with deflate, snappy, zstandard, bzip2 or xz"));
            }
        };
        Ok((Self { codec, marker, start, known: Mutex::default() }, entries))
    }

    /// The bytes that all blocks take.
    pub fn size(&self, source: &Source) -> u64 {
        source.len() - self.start
    }

    /// The stretch with this number, or `None` past the last. If it had to be found, its bytes come with it.
    pub fn stretch(&self, number: usize, source: &Source) -> Result<Option<(Stretch, Option<Vec<u8>>)>> {
        let (mut known, mut read) = (lock(&self.known), None);
        while known.len() <= number {
            let (start, position) = known.last().map_or((self.start, 0), |last| (last.bytes.end, last.positions.end));
            if start == source.len() {
                return Ok(None);
            }
            let (bytes, end) = self.whole_blocks(source, start, position)?;
            known.push(Stretch { bytes: start..start + bytes.len() as u64, positions: position..end });
            read = Some(bytes);
        }
        Ok(Some((known[number].clone(), read)))
    }

    /// One or more blocks from `start` on, and the position after their rows.
    fn whole_blocks(&self, source: &Source, start: u64, mut position: u64) -> Result<(Vec<u8>, u64)> {
        let mut bytes = source.read(start..source.len().min(start + STRETCH))?;
        let mut first = Cursor(&bytes);
        let size = first.count().and_then(|_| first.count()).map_err(|_| cut_off())?;
        let end = (bytes.len() - first.0.len() + self.marker.len()).saturating_add(size) as u64;
        if end > source.len() - start {
            return Err(cut_off());
        } else if size > MAX_BLOCK {
            return Err(Error::new("a block of the file is larger than 1 GB").help("write it with smaller blocks"));
        } else if end > bytes.len() as u64 {
            bytes = source.read(start..start + end)?;
        }
        let mut rest = Cursor(&bytes);
        while let Some(block) = self.next(&mut rest)? {
            position = after_rows(position, block.rows)?;
        }
        bytes.truncate(bytes.len() - rest.0.len());
        Ok((bytes, position))
    }

    /// The first block of `bytes`, if they hold all of it.
    pub fn next<'a>(&self, bytes: &mut Cursor<'a>) -> Result<Option<Block<'a>>> {
        let mut rest = *bytes;
        let mut read = || Ok::<_, Error>((Block { rows: rest.count()?, packed: rest.counted()? }, rest.array()?));
        match read() {
            Ok((block, marker)) if marker == self.marker => {
                *bytes = rest;
                Ok(Some(block))
            }
            Ok(_) => Err(damaged("a block does not end with the file's marker")),
            Err(_) => Ok(None),
        }
    }

    /// Puts the contents of `block` in `out`.
    pub fn unpack(&self, block: &Block, unpacker: &mut Unpacker, out: &mut Vec<u8>) -> Result<()> {
        out.clear();
        if self.codec != Codec::Snappy {
            return unpacker.unpack(self.codec, block.packed, MAX_BLOCK, out);
        }
        let (packed, sum) = block.packed.split_last_chunk().ok_or_else(cut_off)?;
        unpacker.unpack(self.codec, packed, MAX_BLOCK, out)?;
        if crc_fast::crc32_iso_hdlc(out) == u32::from_be_bytes(*sum) {
            return Ok(());
        }
        Err(damaged("a block does not match its checksum"))
    }
}
