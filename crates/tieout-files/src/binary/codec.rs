//! Blocks that are compressed one by one.

use std::io::Read;

use flate2::{Decompress, FlushDecompress, Status};
use tieout_base::{Error, Result};

use super::damaged;

/// How a block is compressed.
#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    None,
    Deflate,
    Snappy,
    Zstd,
    Bzip2,
    Xz,
    Lz4,
    Lzo,
}

/// Unpacks blocks, and keeps the state that is dear to make.
#[derive(Default)]
pub struct Unpacker {
    deflate: Option<Decompress>,
    zstd: Option<zstd::zstd_safe::DCtx<'static>>,
}

fn too_large(most: usize) -> Error {
    Error::new(format!("a block of the file holds more than {} KB", most >> 10))
        .help("if the file is not damaged, write it again with smaller blocks")
}

impl Unpacker {
    /// Appends the contents of `block` to `out`. They may be `most` bytes long.
    pub fn unpack(&mut self, codec: Codec, block: &[u8], most: usize, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        let drain = |reader: &mut dyn Read, out: &mut Vec<u8>| {
            reader.take(most as u64 + 1).read_to_end(out).map(drop).map_err(damaged)
        };
        match codec {
            Codec::None => out.extend_from_slice(block),
            Codec::Deflate => self.inflate(block, start + most, out)?,
            Codec::Snappy => {
                let length = snap::raw::decompress_len(block).map_err(damaged)?;
                if length > most {
                    return Err(too_large(most));
                }
                out.resize(start + length, 0);
                snap::raw::Decoder::new().decompress(block, &mut out[start..]).map_err(damaged)?;
            }
            Codec::Zstd => {
                let state = self.zstd.get_or_insert_default();
                drain(&mut zstd::Decoder::with_context(block, state), out)?;
            }
            Codec::Bzip2 => drain(&mut bzip2::bufread::MultiBzDecoder::new(block), out)?,
            Codec::Xz => drain(&mut liblzma::bufread::XzDecoder::new_multi_decoder(block), out)?,
            Codec::Lz4 => {
                out.resize(start + most, 0);
                let length = lz4_flex::block::decompress_into(block, &mut out[start..]).map_err(damaged)?;
                out.truncate(start + length);
            }
            Codec::Lzo => out.extend(lzokay_native::decompress_all(block, None).map_err(damaged)?),
        }
        if out.len() - start > most { Err(too_large(most)) } else { Ok(()) }
    }

    /// Stops once `out` is longer than `end`.
    fn inflate(&mut self, block: &[u8], end: usize, out: &mut Vec<u8>) -> Result<()> {
        let state = self.deflate.get_or_insert_with(|| Decompress::new(false));
        state.reset(false);
        while out.len() <= end {
            out.reserve((4 * block.len()).clamp(1 << 10, 1 << 20));
            let before = (state.total_in(), state.total_out());
            match state.decompress_vec(&block[before.0 as usize..], out, FlushDecompress::None).map_err(damaged)? {
                Status::StreamEnd => break,
                _ if before == (state.total_in(), state.total_out()) => return Err(damaged("a block ends early")),
                _ => {}
            }
        }
        Ok(())
    }
}
