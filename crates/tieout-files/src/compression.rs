//! Compressed files, which are unpacked to a temporary file so that many threads can read them, and more than once.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::{Arc, mpsc};

use arrow::datatypes::SchemaRef;
use tieout_base::{Error, Input, Place, ReadOptions, Result};
use tieout_dataset::storage::Scratch;
use tieout_dataset::{Context, Dataset, Scan, ScanRequest, Size};

use crate::source::Source;

/// How often a file may have been compressed. An archive can be made to unpack to itself.
const MAX_LAYERS: usize = 3;
/// What a decoder may use under any memory limit. The highest usual level of each codec needs no more.
const LEAST_WINDOW: usize = 128 << 20;
const BLOCK: usize = 1 << 19;

/// A way to compress a whole file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
}

impl Codec {
    /// The codec of a file that starts with these bytes.
    fn of_content(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Codec::Gzip),
            // The second is a frame to be skipped, with which `pzstd` starts.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Codec::Zstd),
            [b'B', b'Z', b'h', b'1'..=b'9', block @ ..] if b"1AY&SY".starts_with(block) || block[0] == 0x17 => {
                Some(Codec::Bzip2)
            }
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Some(Codec::Xz),
            _ => None,
        }
    }

    /// The codec that a file's extension, in lower case, names.
    pub fn of_extension(extension: &str) -> Option<Self> {
        match extension {
            "gz" | "gzip" | "bgz" => Some(Codec::Gzip),
            "zst" | "zstd" => Some(Codec::Zstd),
            "bz2" | "bzip2" => Some(Codec::Bzip2),
            "xz" => Some(Codec::Xz),
            _ => None,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Codec::Gzip => "gzip",
            Codec::Zstd => "zstd",
            Codec::Bzip2 => "bzip2",
            Codec::Xz => "xz",
        }
    }

    /// A decoder of every member of `packed`, which takes about `memory` bytes at most.
    fn decoder<'a>(self, packed: impl BufRead + 'a, memory: usize) -> io::Result<Box<dyn Read + 'a>> {
        use liblzma::stream::{CONCATENATED, Stream};
        Ok(match self {
            Codec::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            Codec::Xz => {
                let stream = Stream::new_stream_decoder(memory as u64, CONCATENATED)?;
                Box::new(liblzma::bufread::XzDecoder::new_stream(packed, stream))
            }
            Codec::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(packed)?;
                decoder.window_log_max(memory.ilog2().min(31))?;
                Box::new(decoder)
            }
        })
    }

    /// The error for data that stops decoding on this line of its text.
    fn error(self, error: io::Error, line: u64) -> Error {
        let name = self.name();
        let error = match error.downcast::<Error>() {
            Ok(own) => return own,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Error::new(format!("the {name} data is cut off")).help("copy or export the file again")
            }
            Err(error) => Error::new(format!("the {name} data cannot be unpacked: {error}")).help(
                "the file is probably damaged, so copy or export it again; if it needs more memory, raise --memory-limit",
            ),
        };
        error.at_line(line)
    }
}

/// What `source` holds, and the codecs that it was packed with. `named` is the codec that its name promises.
pub fn unpack(mut source: Source, named: Option<Codec>, context: &Context) -> Result<(Source, Vec<Codec>)> {
    let mut codecs = Vec::new();
    while let Some(codec) = Codec::of_content(&source.read(0..source.len().min(10))?) {
        if codecs.len() == MAX_LAYERS {
            return Err(
                Error::new(format!("the file is compressed more than {MAX_LAYERS} times")).help("unpack it first")
            );
        }
        source = unpack_once(&source, codec, context)?;
        codecs.push(codec);
    }
    // Too little is left to show what it was. Anything longer was unpacked on its way here, as browsers do.
    match named.filter(|_| codecs.is_empty() && source.len() < 5) {
        Some(codec) => Err(codec.error(io::ErrorKind::UnexpectedEof.into(), 1)),
        None => Ok((source, codecs)),
    }
}

fn unpack_once(source: &Source, codec: Codec, context: &Context) -> Result<Source> {
    let packed = BufReader::with_capacity(BLOCK.min(source.len() as usize), Stream { source, offset: 0 });
    let mut decoder =
        codec.decoder(packed, context.share(50).max(LEAST_WINDOW)).map_err(|error| codec.error(error, 1))?;
    let (scratch, mut line) = (Scratch::new()?, 1);
    let copied = std::thread::scope(|scope| {
        // Writing takes about as long as unpacking does, so the two go on side by side.
        let (send, receive) = mpsc::sync_channel::<Vec<u8>>(2);
        let writer = scope.spawn(|| receive.into_iter().try_for_each(|block| scratch.append(&block).map(drop)));
        loop {
            context.check()?;
            let mut block = Vec::with_capacity(BLOCK);
            let read = decoder.by_ref().take(BLOCK as u64).read_to_end(&mut block);
            line += memchr::memchr_iter(b'\n', &block).count() as u64;
            if read.map_err(|error| codec.error(error, line))? == 0 || send.send(block).is_err() {
                drop(send);
                return writer.join().unwrap_or_else(|_| Err(Error::internal("a thread failed while unpacking")));
            }
        }
    });
    // A change to the file explains any other error.
    source.check_unchanged().and(copied)?;
    Source::of(source.name(), scratch.into_file())
}

/// A file from its start to its end.
struct Stream<'a> {
    source: &'a Source,
    offset: u64,
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let end = self.source.len().min(self.offset + buffer.len() as u64);
        let bytes = self.source.read(self.offset..end).map_err(io::Error::other)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.offset = end;
        Ok(bytes.len())
    }
}

/// `dataset`, which says in reports that it was packed with `codecs`.
pub fn described(dataset: Arc<dyn Dataset>, codecs: Vec<Codec>) -> Arc<dyn Dataset> {
    if codecs.is_empty() { dataset } else { Arc::new(Unpacked { dataset, codecs }) }
}

struct Unpacked {
    dataset: Arc<dyn Dataset>,
    codecs: Vec<Codec>,
}

impl Dataset for Unpacked {
    fn input(&self) -> Input {
        let mut input = self.dataset.input();
        let names: Vec<_> = self.codecs.iter().map(|codec| codec.name()).collect();
        input.read.insert("compression".to_owned(), names.join(", "));
        input
    }

    fn schema(&self) -> &SchemaRef {
        self.dataset.schema()
    }

    fn size(&self) -> Size {
        self.dataset.size()
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        self.dataset.scan(request)
    }

    fn place(&self, position: u64) -> Place {
        self.dataset.place(position)
    }

    fn end(&self) -> Result<Option<u64>> {
        self.dataset.end()
    }

    fn options(&self) -> &ReadOptions {
        self.dataset.options()
    }

    fn is_repeatable(&self) -> bool {
        self.dataset.is_repeatable()
    }

    fn seeks_cheaply(&self) -> bool {
        self.dataset.seeks_cheaply()
    }

    fn primary_key(&self) -> Option<Vec<String>> {
        self.dataset.primary_key()
    }

    fn record_dialect(&self) -> Option<String> {
        self.dataset.record_dialect()
    }
}
